"""A fresh minimal Debian 12, as debootstrap makes it, to run commands in."""

import shutil
import tempfile
from contextlib import ExitStack
from pathlib import Path

from support.programs import daemon, made_once, need, need_root, run, wait_until
from support.tool import PROJECT, Tool

# pivot_root, because the kernel allows no user namespace in a chroot.
ENTER = """mount -t overlay -o "lowerdir=$1,upperdir=upper,workdir=work" none root
cd root; mount -t proc proc proc; mount --rbind /dev dev; mount --rbind /sys sys
pivot_root . mnt; umount -l mnt; touch /ready; exec sleep infinity"""


def mirrors():
    """This host's, by the names of their sources."""
    with tempfile.TemporaryDirectory() as folder:
        return {mirror["source"]: mirror["address"] for mirror in Tool(folder).json("probe")["mirrors"]}


def mirror_variables(addresses):
    names = {"conda:conda-forge": "CONDA_FORGE", "debian": "DEBIAN", "debian-security": "DEBIAN_SECURITY", "pypi": "PYPI"}
    return [f"CUDABOX_MIRROR_{name}={addresses[source]}" for source, name in names.items()]


class FreshDebian(ExitStack):
    """It has this host's name servers and local certificate authorities, and knows its mirrors by their variables."""

    def __init__(self):
        super().__init__()
        need_root()
        need("debootstrap")
        addresses = mirrors()
        lower = made_once("minbase", lambda root: run("debootstrap", "--variant=minbase", "bookworm", root, addresses["debian"]))
        top = Path(self.enter_context(tempfile.TemporaryDirectory()))
        for name in ("upper", "work", "root"):
            (top / name).mkdir()
        self.holder = self.enter_context(daemon("unshare", "-m", "sh", "-ec", ENTER, "-", lower, cwd=top))
        wait_until((top / "upper/ready").exists, self.holder)
        self.root = Path(f"/proc/{self.holder.pid}/root")
        for name in ("etc/resolv.conf", "etc/hosts"):
            shutil.copy(Path("/", name), self.root / name)
        with (self.root / "etc/apt/sources.list").open("a") as sources:  # as Debian's installer and images have it
            sources.write(f"deb {addresses['debian-security']} bookworm-security main\n")
        authorities = "usr/local/share/ca-certificates"
        shutil.copytree(Path("/", authorities), self.root / authorities)
        self.env = mirror_variables(addresses)

    def __call__(self, script, user="root", **options):
        home = "/root" if user == "root" else f"/home/{user}"
        env = ["env", "-i", f"HOME={home}", "PATH=/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin", *self.env]
        become = ["setpriv", "--reuid", user, "--regid", user, "--init-groups"]
        return run("nsenter", "-m", "-t", self.holder.pid, *become, *env, "sh", "-ec", f"cd; {script}", **options)

    def add_user_with_sudo(self, name):
        self(f"apt-get update; apt-get install -y sudo; useradd -m {name}")
        self(f"echo '{name} ALL=(ALL) NOPASSWD: ALL' >/etc/sudoers.d/{name}")

    def add_checkout(self, user="root"):
        """The project's files, as ~/cudabox."""
        names = run("git", "ls-files", "--cached", "--others", "--exclude-standard", cwd=PROJECT)
        files = run("tar", "-cT-", input=names.encode(), text=False, cwd=PROJECT)
        self("mkdir cudabox; tar -xC cudabox", user, input=files, text=False)
