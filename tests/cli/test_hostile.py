"""Packages and layers are not trusted, and input past a limit is refused at once."""

import hashlib
import json
import os
import re
import resource
import tarfile
import zipfile

import pytest
import zstandard

from support.channel import File, tar_bytes
from support.layouts import Layout, member, tar_of
from support.tool import CUDABOX


def add_raw(channel, paths, payload):
    """A .conda whose list of files and whose compressed payload are given as they are."""
    path = channel.add("hostile")
    listed = {"paths": [{"_path": name, "path_type": "hardlink"} for name in paths], "paths_version": 1}
    info = {"info/index.json": File('{"name": "hostile"}'), "info/paths.json": File(json.dumps(listed))}
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("pkg-hostile-1.0-0.tar.zst", payload)
        archive.writestr("info-hostile-1.0-0.tar.zst", zstandard.compress(tar_bytes(info)))
    data = path.read_bytes()
    channel.records["linux-64"][path.name] |= {"sha256": hashlib.sha256(data).hexdigest(), "size": len(data)}
    channel.write()


def add_members(channel, *members):
    add_raw(channel, [entry.name for entry, _ in members], zstandard.compress(tar_of(*members)))


@pytest.fixture
def victim(tmp_path_factory):
    folder = tmp_path_factory.mktemp("victim")
    (folder / "private").write_text("private")
    yield folder
    assert os.listdir(folder) == ["private"] and (folder / "private").read_text() == "private"
    assert (folder / "private").stat().st_nlink == 1


def escapes(victim):
    """Archives that write into `victim` if they are unpacked carelessly."""
    up = "../" * 30 + str(victim).lstrip("/")
    return {
        "dots": [member(f"{up}/planted", b"x")],
        "absolute": [member(f"{victim}/planted", b"x")],
        "through a link": [member("door", type=tarfile.SYMTYPE, linkname=str(victim)), member("door/planted", b"x")],
        "through dots": [member("door", type=tarfile.SYMTYPE, linkname=up), member("door/private", b"x")],
        "over a link": [member("door", type=tarfile.SYMTYPE, linkname=f"{victim}/private"), member("door", b"x")],
        "hard link": [member("door", type=tarfile.LNKTYPE, linkname=f"{victim}/private")],
        "deletion": [member("door", type=tarfile.SYMTYPE, linkname=str(victim)), member("door/.wh.private")],
    }


@pytest.fixture
def capped(small, cudabox):
    """Runs a command that must fail within ten seconds of CPU time and 500 MB of memory."""

    def caps():
        resource.setrlimit(resource.RLIMIT_CPU, (10, 10))
        if not is_sanitized:  # whose shadow memory would count
            resource.setrlimit(resource.RLIMIT_DATA, (500_000_000,) * 2)

    is_sanitized = b"san_init" in CUDABOX.read_bytes()
    return lambda *args, status=1: cudabox(*args, "-j", "2", status=status, preexec_fn=caps).stderr


KINDS = list(escapes(""))


@pytest.mark.parametrize("kind", KINDS)
def test_a_package_reaches_nothing_outside(small, cudabox, victim, kind):
    add_members(small.channel, *escapes(victim)[kind])
    is_refused = kind in ("dots", "hard link", "deletion")
    log = small.attempt(conda=["hostile"], run=["true"], status=1 if is_refused else 0)
    assert not is_refused or "hostile" in log
    cudabox("run", "out/app", "--", "true", status=2 if is_refused else 0)


@pytest.mark.parametrize("kind", KINDS)
def test_a_layer_reaches_nothing_outside(small, cudabox, victim, kind):
    target = Layout(small().oci).add_layer(*escapes(victim)[kind]).save()
    cudabox("run", target, "--", "true", status=1 if kind in ("dots", "hard link") else 0)


def test_devices_and_set_id_bits_do_not_get_in(small):
    device = member("disk", type=tarfile.BLKTYPE, devmajor=8)
    add_members(small.channel, device, member("bin/su", b"x", mode=0o6777))
    image = small(conda=["hostile"])
    assert "opt/conda/disk" not in image and image["opt/conda/bin/su"].mode == 0o775


def zeros_frames(gigabytes):
    return zstandard.compress(bytes(1 << 26)) * (16 * gigabytes)


def huge_header(name, size):
    entry = tarfile.TarInfo(name)
    entry.size = size
    return zstandard.compress(entry.tobuf())


@pytest.mark.parametrize(
    "listed, size, message",
    [(["zeros"], 100 << 30, "1000 times its size"), (["zeros"], 200 << 30, "limit of 128 GiB"), ([], 100 << 30, "limit")],
)
def test_a_bomb_is_refused_before_it_is_unpacked(small, capped, listed, size, message):
    add_raw(small.channel, listed, huge_header("zeros", size) + zeros_frames(100))
    assert message in capped("build", small.recipe(conda=["hostile"]))


def test_a_bomb_after_a_layers_end_is_refused(small, capped):
    layout = Layout(small().oci).add_layer(member("file"))
    bomb = zstandard.compress(tar_of(member("file"))) + zeros_frames(100)
    layout.manifest["layers"][-1] = {"mediaType": "application/vnd.oci.image.layer.v1.tar+zstd", **layout.store(bomb)}
    assert "limit" in capped("show", layout.save())


def test_a_huge_header_is_refused(small, capped):
    record = tarfile.TarInfo("pax")
    record.type, record.size = tarfile.XHDTYPE, 4 << 30
    add_raw(small.channel, [], zstandard.compress(record.tobuf(tarfile.USTAR_FORMAT)) + zeros_frames(4))
    assert "header" in capped("build", small.recipe(conda=["hostile"]))


def test_too_many_files_are_refused(small, capped):
    add_raw(small.channel, [], zstandard.compress(tarfile.TarInfo("same").tobuf() * 10_000) * 201 + os.urandom(2 << 20))
    assert "limit of 2000000 files" in capped("build", small.recipe(conda=["hostile"]))


@pytest.mark.parametrize("text", ["[" * 100_000, '{"toolkit": "12.9"' + " " * (2 << 20) + "}"], ids=["nesting", "size"])
def test_a_recipe_past_the_limits_is_refused(small, capped, text):
    small.write({"app.json": text})
    assert re.search("limit|nest|more than|larger", capped("build", "app.json", status=2))


def test_a_name_too_long_for_a_file_system_is_refused(small):
    add_members(small.channel, member("n" * 256))
    assert "too long" in small.attempt(conda=["hostile"], status=1)


def test_a_layer_that_is_not_what_its_image_says_is_refused(small, cudabox):
    layout = Layout(small().oci).add_layer(member("file", b"promised"))
    layout.path(layout.manifest["layers"][-1]).write_bytes(tar_of(member("file", b"replaced")))
    assert "does not have the digest" in cudabox("run", layout.save(), "--", "true", status=1).stderr
