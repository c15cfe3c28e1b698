"""What users do without cudabox. Each peer installs the very packages of cudabox's lock, already downloaded."""

import os
import shutil
from pathlib import Path

from bench.lab import SMALL, Lab
from bench.results import Usage
from support.programs import conda_forge, debian, need, need_root
from support.tool import CUDABOX

# One layer with no base or config, and both digests taken on the way: the fastest way known.
PACK_BY_HAND = """set -o pipefail; mkfifo tar blob; sha256sum() { openssl dgst -sha256; }
sha256sum <tar & sha256sum <blob &
tar -c -C prefix . | tee tar | zstd -3 -T0 | tee blob >layer.tar.zst && wait"""
IN_A_CHROOT = ["--isolation=chroot", "--ulimit=nofile=1024:1024", "--ulimit=nproc=4096:4096"]


def of_kind(packages: list[dict], kind: str) -> list[dict]:
    return [package for package in packages if package["kind"] == kind]


def stock(lab: Lab, packages: list[dict], seen_as: object) -> str:
    """Fills the folder `stock`, and gives the command that installs its conda packages, but for the prefix."""
    need("micromamba")
    conda = of_kind(packages, "conda")
    lab.provide(conda, lambda package: f"stock/pkgs/{Path(package['path']).name}")
    lab.provide(of_kind(packages, "wheel"), lambda package: f"stock/wheels/{Path(package['path']).name}")
    urls = [f"https://channel.invalid/conda-forge/{package['path']}#{package['sha256']}" for package in conda]
    lab.write("stock/explicit.txt", "\n".join(["@EXPLICIT", *urls, ""]))
    return f"micromamba create -y --no-rc --offline --no-pyc -r {seen_as} -f {seen_as}/explicit.txt -p"


def unstock(lab: Lab) -> None:
    lab.remove("stock", "prefix")


def install_wheels(uv: object, prefix: object, wheels: object) -> str:
    options = "--no-index --no-deps --no-cache --no-config"
    return f"{uv}/bin/uv pip install {options} --python {prefix}/bin/python {wheels}/*.whl"


def install(lab: Lab) -> Usage:
    """Leaves the environment in the folder `prefix`, until buildah needs the stock."""
    if not (lab.folder / "prefix").exists():
        script = f"{stock(lab, lab.packages, lab.folder / 'stock')} {lab.folder}/prefix"
        if of_kind(lab.packages, "wheel"):
            script += " && " + install_wheels(conda_forge("uv"), "prefix", "stock/wheels")
        lab.known["install"] = lab.time(
            "sh", "-c", script, before=lambda: (unstock(lab), stock(lab, lab.packages, lab.folder / "stock"))
        )
    return lab.known["install"]


def install_and(lab: Lab, *argv: object, output: str) -> Usage:
    usage = install(lab) + lab.time(*argv, before=lambda: lab.remove(output, "tar", "blob"), output=output)
    lab.remove(output)
    return usage


def by_hand(lab: Lab) -> Usage:
    return lab.once("by hand", lambda: install_and(lab, "bash", "-c", PACK_BY_HAND, output="layer.tar.zst"))


class Buildah:
    """With a store of its own, in which cudabox's slim Debian is ready as the base."""

    def __init__(self, lab: Lab) -> None:
        need_root()
        self.lab = lab
        prefix, helpers = conda_forge("buildah"), debian("netavark") / "usr/lib/podman"
        settings = lab.write("containers.conf", f'[engine]\nhelper_binaries_dir = ["{helpers}"]\n')
        self.command = ["unshare", "--mount", "env", f"CONTAINERS_CONF={lab.folder / settings}"]
        self.command += [prefix / "bin/buildah", "--root", lab.folder / "store"]
        self.command += ["--runroot", lab.folder / "store/run", "--storage-driver", "overlay"]
        self.command += ["--storage-opt", "overlay.skip_mount_home=true"]
        lab.once("base", self.make_base)

    def make_base(self) -> None:
        self.lab.add_downloads(self.lab.lock("base", SMALL))
        self.lab.run(CUDABOX, "build", "base.json", "--format", "oci", "-o", "base", "--offline")
        self.lab.run("zstd", "-d", "-o", "base/base.tar", next(iter(self.lab.layers("base/oci"))))
        self.lab.write("base/Containerfile", "FROM scratch\nADD base.tar /\n")

    def clear(self) -> None:
        self.lab.remove("store", "layout")
        unstock(self.lab)

    def start_over(self) -> None:
        self.clear()
        self.lab.run(*self.command, "build", *IN_A_CHROOT, "-t", "base", "base")

    def build(self, packages: list[dict], *options: str) -> Usage:
        script = f"{stock(self.lab, packages, '/stock')} /opt/conda"
        mounts = {self.lab.folder / "stock": "/stock", os.path.realpath(shutil.which("micromamba")): "/bin/micromamba"}
        if of_kind(packages, "wheel"):
            script += " && " + install_wheels("/uv", "/opt/conda", "/stock/wheels")
            mounts[conda_forge("uv")] = "/uv"
        self.lab.write("context/Containerfile", f"FROM localhost/base\nRUN {script} # {len(packages)} packages\n")
        volumes = [f"--volume={outside}:{inside}" for outside, inside in mounts.items()]
        return self.lab.time_once(*self.command, "build", *IN_A_CHROOT, *volumes, *options, "context")

    def push(self, *options: str, to: str = "oci:layout") -> Usage:
        return self.lab.time_once(*self.command, "push", *options, "app", to, output=to.split(":")[1])

    def to_zstd(self, packages: list[dict]) -> Usage:
        """Builds on top of what the store and the stock hold, and writes the layout."""
        self.lab.known["buildah build"] = self.build(packages, "--layers", "-t", "app")
        return self.lab.known["buildah build"] + self.push("--compression-format", "zstd")

    def from_nothing(self) -> Usage:
        """Leaves the image in the store and in `layout`."""
        if not (self.lab.folder / "layout").exists():
            self.start_over()
            self.lab.known["buildah"] = self.to_zstd(self.lab.packages)
        return self.lab.known["buildah"]


def buildah(lab: Lab) -> Usage:
    return lab.once("buildah", lambda: Buildah(lab).from_nothing())
