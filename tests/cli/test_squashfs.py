"""SquashFS and SIF outputs, read back by squashfs-tools and compared with the OCI layers."""

import json
import os
import random
import re
import shutil
import stat
import struct
import subprocess
from pathlib import Path

import pytest

from support.channel import File
from support.programs import need, need_root, run
from support.stacked import Stacked

KIB, MIB = 1 << 10, 1 << 20


def build(small, *args, formats="oci,squashfs,sif", **keys):
    small.tool("build", small.recipe(**keys), "--no-check", "--format", formats, *args)
    return small.folder / "out/app"


def listing(image):
    """Path → mode string, owner and group, as the image's own tables have them."""
    need("unsquashfs")
    lines = run("unsquashfs", "-lln", "-d", "", image).splitlines()
    rows = (re.fullmatch(r"(\S{10}) (\d+)/(\d+) +\d+ \S+ \S+ /(.*?)(?: -> .*)?", line) for line in lines)
    return {row[4]: (row[1][1:], int(row[2]), int(row[3])) for row in rows if row}


def assert_holds_the_layers(image, folder):
    stacked, root = Stacked(folder), folder.parent / "unpacked"
    expected = {path: (stat.filemode(stacked[path].mode)[1:], *stacked.owner(path)[:2]) for path in stacked.entries}
    expected |= {path: ("rwxrwxrwx", *expected[path][1:]) for path in expected if stacked[path].issym()}
    assert listing(image) == expected
    run("unsquashfs", "-quiet", "-no-progress", "-d", root, image)
    for path, (tar, member) in stacked.entries.items():
        if member.issym():
            assert os.readlink(root / path) == member.linkname
        elif member.islnk():
            assert (root / path).samefile(root / member.linkname)
        elif member.isfile():
            assert (root / path).read_bytes() == tar.extractfile(member).read(), path
            assert (root / path).stat().st_mtime == int(member.mtime)


def add_awkward_package(small):
    noise = random.Random(1).randbytes(2 * MIB + 1)
    sizes = [0, 1, 128 * KIB - 1, 128 * KIB, MIB - 1, MIB, MIB + 1, 2 * MIB + 1]
    files = {f"noise/{size}": noise[:size] for size in sizes} | {f"zeros/{size}": bytes(size) for size in sizes}
    files |= {f"many/{number:04}-{'x' * (number % 60)}": str(number) * 30 for number in range(1500)}
    files |= {"names/数据 é": "a", "names/Z": "b", f"names/{'n' * 255}": File("c", 0o700), "far": File(link="a/" * 999)}
    small.channel.add("awkward", files=files | {"lost": noise})


@pytest.mark.parametrize("codec", ["zstd", "gzip"])
def test_a_squashfs_holds_exactly_the_layers(small, codec):
    add_awkward_package(small)
    small.write({"mine/a": "replaces a file of a lower layer"})
    folder = build(small, "--compress", codec, conda=["awkward"], files={"/opt/conda/lost": "mine/a"})
    assert f"Compression {codec}" in run("unsquashfs", "-stat", folder / "rootfs.sqsh")
    assert_holds_the_layers(folder / "rootfs.sqsh", folder)


@pytest.mark.parametrize("codec", ["zstd", "gzip"])
def test_the_kernel_reads_what_the_tarball_has(small, codec):
    need_root()
    add_awkward_package(small)
    folder = build(small, "--compress", codec, formats="rootfs,squashfs", conda=["awkward"])
    mount = "mkdir -p a b && mount -t squashfs -o ro,loop rootfs.sqsh b"
    tried = subprocess.run(["unshare", "--mount", "sh", "-c", mount], cwd=folder, capture_output=True, text=True)
    if re.search("loop device|unknown filesystem|not permitted|permission denied", tried.stderr):
        pytest.skip(f"this host cannot mount it: {tried.stderr.strip()}")
    describe = "find . -mindepth 1 -printf '%p %y %m %U %G %l\\n' | sort"
    compare = f"diff -r --no-dereference a b; diff <(cd a; {describe}) <(cd b; {describe})"
    assert run("unshare", "--mount", "bash", "-ec", f"{mount}; tar -xf rootfs.tar.* -C a; {compare}", cwd=folder) == ""


def test_what_steps_link_delete_and_give_away(small):
    script = "cd /opt; echo a >a; ln a b; ln a c; echo d >d; chown 7:8 d; chmod 2750 d; mkdir empty; rm /bin/tac"
    folder = build(small, run=[script, "rm /opt/c"])
    assert_holds_the_layers(folder / "rootfs.sqsh", folder)
    found = listing(folder / "rootfs.sqsh")
    assert found["opt/d"] == ("rwxr-s---", 7, 8) and not {"opt/c", "usr/bin/tac"} & found.keys()


def test_a_sif_wraps_the_same_file_system(small):
    folder = build(small, labels={"paper": "10.1000/x"})
    sif, squashfs = (folder / "image.sif").read_bytes(), (folder / "rootfs.sqsh").read_bytes()
    magic, arch, free, total, table, _, data, data_size = struct.unpack_from("<32x10s3x3s32x6q", sif)
    assert (magic, arch, data + data_size) == (b"SIF_MAGIC\0", b"02\0", len(sif))
    objects = {}
    for index in range(total - free):
        kind, offset, size = struct.unpack_from("<I13x2q", sif, table + 585 * index)
        objects[kind] = sif[offset : offset + size]
    assert objects[0x4004] == squashfs
    assert json.loads(objects[0x4006])["data"]["attributes"]["labels"]["paper"] == "10.1000/x"


@pytest.mark.threads
def test_the_bytes_depend_on_neither_threads_nor_cache(small):
    add_awkward_package(small)
    folder, cache = small.folder / "out/app", Path(small.tool.env["CUDABOX_CACHE"])

    def rebuilt(threads):
        shutil.rmtree(folder, ignore_errors=True)
        return (build(small, "-j", threads, formats="sif", conda=["awkward"]) / "image.sif").read_bytes()

    first = rebuilt(1)
    stamps = {file: file.stat().st_mtime_ns for file in (cache / "derived/squashfs").iterdir()}
    assert rebuilt(3) == first and stamps == {file: file.stat().st_mtime_ns for file in stamps}
    for file in stamps:
        file.chmod(0o644)
        with file.open("r+b") as damaged:
            damaged.write(b"damage")
    assert rebuilt(3) == first
    shutil.rmtree(cache)
    assert rebuilt(7) == first
