"""NVIDIA's own downloads, in their published layout, filled with whatever files a test has at hand.

A toolkit is a dict from a component's name to its files, by their paths in a redistributable archive:

    toolkit = {"cuda_cudart": {"lib/libcudart.so.12.4.127": File(b"..."), "include/cuda.h": "..."}}
    Site(folder).publish("cuda", "12.4.1", toolkit)      # for CUDABOX_MIRROR_NVIDIA_REDIST
    Path("cuda_12.4.1_550.54.15_linux.run").write_bytes(runfile("12.4.1", toolkit))
"""

import gzip
import hashlib
import json
import lzma
import os
from pathlib import Path

from support.channel import MTIME, File, tar_bytes

LICENCE = "NVIDIA's terms\n"
PLATFORM = "targets/x86_64-linux"


def as_files(files, folder=""):
    return {folder + path: file if isinstance(file, File) else File(file) for path, file in files.items()}


def files_from(folder, *patterns, into=""):
    """The files and links below `folder` that match, by their paths there."""
    found = {}
    for path in sorted(path for pattern in patterns for path in Path(folder).glob(pattern)):
        name = into + str(path.relative_to(folder))
        if path.is_symlink() and "/" not in os.readlink(path):
            found[name] = File(link=os.readlink(path))
        elif path.is_file():
            found[name] = File(path.read_bytes(), path.stat().st_mode & 0o777)
    return found


def write_archive(folder, name, version, files, platform="linux-x86_64", variant=""):
    """NAME-PLATFORM-VERSION[_cudaN]-archive.tar.xz"""
    stem = f"{name}-{platform}-{version}{variant and '_' + variant}-archive"
    path = Path(folder) / f"{stem}.tar.xz"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(lzma.compress(tar_bytes(as_files({"LICENSE": LICENCE} | files, f"{stem}/")), preset=0))
    return path


class Site:
    """The folder that stands for NVIDIA's /compute."""

    def __init__(self, folder):
        self.folder = Path(folder)

    def publish(self, product, label, components, date="2024-04-03", platform="linux-x86_64", variant=""):
        """Writes the archives and their manifest, and gives the manifest's path."""
        folder = self.folder / product / "redist"
        manifest = {"release_date": date, "release_label": label, "release_product": product}
        for name, files in components.items():
            path = write_archive(folder / name / platform, name, label, files, platform, variant)
            data = path.read_bytes()
            record = {"relative_path": str(path.relative_to(folder)), "sha256": hashlib.sha256(data).hexdigest()}
            record |= {"md5": hashlib.md5(data).hexdigest(), "size": str(len(data))}
            manifest[name] = {"name": name, "license": "CUDA Toolkit", "version": label}
            manifest[name][platform] = {variant: record} if variant else record
        path = folder / f"redistrib_{label}.json"
        path.write_text(json.dumps(manifest))
        return path


def cpio_bytes(files):
    """In the "new ASCII" form."""
    out = b""
    for number, (path, file) in enumerate([*files.items(), ("TRAILER!!!", File())], 1):
        data, mode = (file.link.encode(), 0o120777) if file.link else (file.data, 0o100000 | file.mode)
        fields = [number, mode, 0, 0, 1, MTIME, len(data), 0, 0, 0, 0, len(path) + 1, 0]
        out += b"070701" + b"".join(b"%08X" % field for field in fields) + path.encode() + b"\0"
        out += bytes(-len(out) % 4) + data + bytes(-len(data) % 4)
    return out


def self_extracting(files, pack=tar_bytes, modern=False):
    """As makeself writes them. The script leaves a file named `executed` behind if it is ever run."""
    payload = gzip.compress(pack(as_files(files, "./")), 1)
    lines = ["#!/bin/sh", "touch executed", 'label="NVIDIA CUDA PACKAGE"', f'filesizes="{len(payload)}"']
    lines += ['skip="7"' if modern else "", f'offset=`head -n {"$skip" if modern else 7} "$0" | wc -c`', "exit 0", ""]
    return "\n".join(lines).encode() + payload


def installed(files, platform=f"{PLATFORM}/", lib="lib"):
    """A component's files where NVIDIA's installer puts them."""

    def place(path):
        first, _, rest = path.partition("/")
        return {"include": f"{platform}include/{rest}", "lib": f"{platform}{lib}/{rest}"}.get(first, path)

    return {place(path): file for path, file in files.items()}


def runfile(version, toolkit, **options):
    """Laid out as that release's is, with a driver and samples that must stay behind."""
    release = tuple(map(int, version.split(".")[:2]))
    merged = {path: file for files in toolkit.values() for path, file in files.items()}
    if release < (10, 1):
        inner = installed(merged, "", "lib64") | {"lib/libcudart.so.0": "32 bits", "bin/uninstall_cuda.pl": ""}
        parts = {f"cuda-linux.{version}-1.run": self_extracting(inner | {"doc/EULA.txt": LICENCE})}
        parts |= {"NVIDIA-Linux-x86_64-0.run": self_extracting({"lib64/libcudart.so.0": "driver"})}
        return self_extracting(as_files(parts, "run_files/") | {"cuda-installer.pl": ""}, **options)
    files = {"cuda-installer": "", "builds/EULA.txt": LICENCE, "builds/NVIDIA-Linux-x86_64-0.run": "driver"}
    files |= {"builds/cuda_samples/bin/deviceQuery": "", "builds/cuda_compat/compat/libcuda.so.1": "driver"}
    links = {"include": File(link=f"{PLATFORM}/include"), "lib64": File(link=f"{PLATFORM}/lib")}
    for name, content in ({"cuda-toolkit": merged} if release < (11, 0) else toolkit).items():
        files |= as_files(installed(content) | ({} if name.startswith("nsight") else links), f"builds/{name}/")
    return self_extracting(files, **options)
