"""cudabox as a user who is not root, has no account and starts with an empty home."""

import os
import shutil
import tempfile
from pathlib import Path

from support.tool import CUDABOX, Tool


class Stranger(Tool):
    """`folder` is the current folder, in `home`. Where the tests do not run as root, the user stays who it is."""

    def __init__(self, uid=54321, program=CUDABOX):
        self.top = Path(tempfile.mkdtemp(prefix="stranger-"))
        self.top.chmod(0o755)
        self.home, self.program = self.top / "home", self.top / "cudabox"
        super().__init__(self.home / "project", cache=self.home / ".cache/cudabox")
        self.folder.mkdir(parents=True)
        shutil.copy(program, self.program)
        self.uid = uid if os.geteuid() == 0 else os.geteuid()
        self.identity = {"user": uid, "group": uid, "extra_groups": []} if os.geteuid() == 0 else {}
        self.env |= {"HOME": str(self.home), "USER": "stranger", "PATH": "/usr/local/bin:/usr/bin:/bin"}
        self.give(self.home)

    def give(self, path):
        if self.identity:
            for entry in path, *path.rglob("*"):
                os.lchown(entry, self.uid, self.uid)

    def copy(self, source, name):
        """Copies a folder into the home, as the user's own."""
        shutil.copytree(source, self.home / name, symlinks=True)
        self.give(self.home / name)
        return self.home / name

    def __call__(self, *args, **options):
        return super().__call__(*args, executable=self.program, **self.identity, **options)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        shutil.rmtree(self.top)
