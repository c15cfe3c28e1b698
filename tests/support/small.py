"""Quick builds with no network: a stand-in toolkit on a slim base that is made of this machine's programs."""

import re
import subprocess
from pathlib import Path

from support.archive import Archive
from support.channel import Channel, File
from support.stacked import Stacked

PROGRAMS = """bash cat chgrp chmod chown cp dash env grep head id ln ls mkdir mkfifo mv readlink rm rmdir sed sleep stat tac
    touch true false wc""".split()
TEMPLATES = {
    "usr/share/base-passwd/group.master": "root:*:0:\nnogroup:*:65534:\n",
    "usr/share/base-passwd/passwd.master": "root:*:0:0::/root:/bin/bash\nnobody:*:65534:65534::/:/bin/false\n",
    "usr/share/libc-bin/nsswitch.conf": "passwd: files\ngroup: files\nhosts: files dns\n",
    "usr/share/base-files/profile": 'for file in /etc/profile.d/*.sh; do . "$file"; done\n',
    "usr/share/base-files/dot.bashrc": "",
    "usr/share/base-files/dot.profile": "",
}


def host_files(paths):
    return {str(path).lstrip("/"): File(Path(path).read_bytes(), 0o755) for path in paths}


def publish_base(folder, key):
    programs = [f"/bin/{name}" for name in PROGRAMS]
    needed = subprocess.run(["ldd", *programs], capture_output=True, text=True, check=True).stdout
    libraries = {*re.findall(r"(/\S+) \(0x", needed)}
    libc = next(Path(path) for path in libraries if path.endswith("/libc.so.6"))
    parts = "ld-linux-x86-64.so.2", "libdl.so.2", "libm.so.6", "libpthread.so.0", "librt.so.1"
    libraries |= {str(libc.with_name(name)) for name in parts}
    archive = Archive(folder, key)
    bash = host_files(programs) | {"bin/sh": File(link="dash")}
    archive.add_base(bash=bash, libc6=host_files(sorted(libraries)) | TEMPLATES)
    archive.publish()
    return archive


class SmallBuilds:
    def __init__(self, tool):
        self.tool, self.folder, self.log = tool, tool.folder, ""
        self.channel = Channel(self.folder / "channel")
        self.channel.add_toolkit("12.9")

    def write(self, files):
        for path, text in files.items():
            (self.folder / path).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / path).write_text(text)

    def recipe(self, name="app", **keys):
        return self.tool.recipe({"toolkit": "12.9", "channels": ["./channel"], **keys}, name)

    def attempt(self, *args, status=0, **keys):
        """Builds app.json with these keys into out/app, and gives what went to stderr."""
        self.log = self.tool("build", self.recipe(**keys), "--no-check", "--format", "oci", *args, status=status).stderr
        return self.log

    def __call__(self, *args, **keys):
        self.attempt(*args, **keys)
        return Stacked(self.folder / "out/app")
