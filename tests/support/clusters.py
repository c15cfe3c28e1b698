"""Real Apptainer and enroot, each with folders of its own. `env` puts the program on PATH for cudabox too.

    assert Apptainer(tmp_path).exec("out/app/image.sif", "echo", "hello") == "hello\\n"
    assert Enroot(tmp_path).start("out/app/rootfs.sqsh", "echo", "hello") == "hello\\n"
"""

import os
from pathlib import Path

from support.programs import conda_forge, need, run


class Runtime:
    def __init__(self, program, folder, path):
        self.program, self.folder = program, Path(folder) / program
        self.folder.mkdir(exist_ok=True)
        self.env = {"PATH": f"{path}:{os.environ['PATH']}"}

    def __call__(self, *args, env=None, **options):
        return run(self.program, *args, env=os.environ | self.env | (env or {}), cwd=self.folder.parent, **options)


class Apptainer(Runtime):
    """Always in a user namespace, as on a cluster with no setuid helper."""

    def __init__(self, folder):
        super().__init__("apptainer", folder, conda_forge("apptainer") / "bin")
        self.env |= {f"APPTAINER_{name}DIR": str(self.folder) for name in ("CACHE", "CONFIG", "TMP")}
        self.env["APPTAINER_USERNS"] = "1"
        if not os.access("/dev/fuse", os.W_OK):
            self.env["APPTAINER_UNSQUASH"] = "1"

    def exec(self, *args, **options):
        return self("--silent", "exec", *args, **options)


class Enroot(Runtime):
    """The one on PATH, since no distribution has it. Its GPU hook gets a tool that does nothing."""

    def __init__(self, folder):
        need("enroot", "unsquashfs")
        super().__init__("enroot", folder, Path(folder) / "enroot")
        names = ("RUNTIME", "CONFIG", "CACHE", "DATA")
        self.env |= {f"ENROOT_{name}_PATH": str(self.folder / name.lower()) for name in names}
        tool = self.folder / "nvidia-container-cli"
        tool.write_text("#!/bin/sh\n")
        tool.chmod(0o755)

    def start(self, image, *command, flags=(), **options):
        """Unpacks the image first, as pyxis does."""
        self("create", "--force", "--name", "job", image)
        return self("start", *flags, "job", *command, **options)

    def start_like_pyxis(self, image, *command, **options):
        """With the hook by which pyxis skips the entrypoint, and with no login shell to set variables."""
        configuration = self.folder / "pyxis.conf"
        configuration.write_text("""hooks() { echo 'exec "$@"' > "${ENROOT_ROOTFS}/etc/rc.local"; }\n""")
        options["env"] = {"ENROOT_LOGIN_SHELL": "n", **options.get("env", {})}
        return self.start(image, *command, flags=["--conf", configuration], **options)
