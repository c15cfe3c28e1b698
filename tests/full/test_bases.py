"""Full bases, made of Debian's real packages."""

import json
import shutil

import pytest

from support.archive import Archive
from support.channel import Channel, File
from support.cmake import write_projects
from support.small import SmallBuilds
from support.tool import user_cache



@pytest.fixture
def build(real_cudabox):
    """Real bases under a stand-in toolkit."""
    return SmallBuilds(real_cudabox)


def downloaded_debs(folder):
    """The locked Debian packages of app.json, each with its file in the cache."""
    packages = json.loads((folder / "app.lock.json").read_text())["packages"]
    debs = [package for package in packages if package["source"].startswith("debian")]
    return [(package, user_cache() / "downloads/sha256" / package["sha256"]) for package in debs]


def shell(tool, script, target="out/app"):
    result = tool("run", target, "--", "bash", "-ec", script)
    print(result.stderr)
    return result.stdout


@pytest.mark.slow
def test_a_user_without_root_builds_the_same_working_image(build, stranger):
    image = build(apt=["git", "ffmpeg", "openssh-server"])
    mirror = build.folder / "mirror"
    for package, file in downloaded_debs(build.folder):
        (mirror / package["path"]).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, mirror / package["path"])
    copy = stranger.copy(build.folder, "copy")
    stranger.env |= {f"CUDABOX_MIRROR_{source}": str(copy / "mirror") for source in ("DEBIAN", "DEBIAN_SECURITY")}
    cold = stranger.json("build", "app.json", "--locked", "--no-check", "--format", "oci", cwd=copy, umask=0o077, env={"TZ": "Asia/Tokyo"})
    assert cold["image_id"] == image.id

    script = """dpkg --audit; git init -q /tmp/r; git -C /tmp/r status -sb
        ffmpeg -v error -f lavfi -i testsrc=d=1 /tmp/test.mp4; head -c 8 /tmp/test.mp4 | tail -c 4; echo
        ssh-keygen -qN '' -f /tmp/key; mkdir -p /run/sshd; /usr/sbin/sshd -T -h /tmp/key | grep '^port'
        readlink -f /usr/bin/awk"""
    assert shell(stranger, script, copy / "out/app").splitlines() == ["## No commits yet on master", "ftyp", "port 22", "/usr/bin/mawk"]
    groups = {line.split(":")[0]: int(line.split(":")[2]) for line in image.text("etc/group").splitlines()}
    assert image.owner("usr/bin/ssh-agent") == (0, groups["_ssh"], 0o2755)
    assert image.owner("etc/shadow") == (0, groups["shadow"], 0o640)
    assert not [path for path in image.entries if image[path].mode & 0o2000 and image[path].gid == 0]
    assert not [name for name in image.below("etc/ssh") if "ssh_host" in name]


@pytest.mark.parametrize("base", ["debian:12", "debian:13"])
def test_apt_get_works_afterwards(build, base):
    image = build(base=base, run=["apt-get update && apt-get install -y hello"])
    assert shell(build.tool, "dpkg --audit; hello") == "Hello, world!\n"
    host = next(item["address"] for item in build.tool.json("probe")["mirrors"] if item["source"] == "debian").split("/")[2]
    assert not [path for path in image.entries if host in path]


@pytest.mark.parametrize("base, release, donor", [("ubuntu:22.04", "jammy", "debian:12"), ("ubuntu:24.04", "noble", "debian:13")])
def test_ubuntu_from_a_stand_in_archive(build, archive_key, base, release, donor):
    build.attempt(base=donor)
    archive = Archive(build.folder / "archive", archive_key, release)
    for _, file in downloaded_debs(build.folder):
        archive.add_file(file)
    archive.add("app", "2", "-security", "universe", files={"DEBIAN/postinst": File("#!/bin/sh\necho 42 >/answer", 0o755)})
    archive.publish()
    build.tool.env |= archive.env()
    image = build(base=base, apt=["app"])
    assert shell(build.tool, "dpkg --audit; cat /answer") == "42\n"
    assert f"Suites: {release}-security" in image.text("etc/apt/sources.list.d/ubuntu.sources")


def test_an_arm_image_builds_here_unless_something_must_run(build):
    Channel(build.folder / "channel", "linux-aarch64").add_toolkit("12.9")
    image = build(arch="arm64")
    tar, bash = image.entries["usr/bin/bash"]
    assert tar.extractfile(bash).read(20)[18:] == b"\xb7\0"  # EM_AARCH64
    assert image["usr/local/cuda-12.9/targets/sbsa-linux"].isdir() and "usr/lib/ld-linux-aarch64.so.1" in image
    assert "arm64 machine" in build.attempt(arch="arm64", run=["true"], status=1)


@pytest.mark.parametrize(
    "keys",
    [{"conda": ["cmake"]}, pytest.param({"apt": ["cmake"]}, marks=pytest.mark.slow), {"base": "debian:13", "apt": ["cmake", "g++"]}],
    ids=["conda's compiler", "Debian's compiler", "glibc 2.41"],
)
def test_cmake_finds_cuda_in_all_four_ways(real_cudabox, tmp_path, keys):
    recipe = real_cudabox.recipe({"toolkit": "12.9", "gpus": ["H100"], "components": ["nvcc"], **keys})
    assert shell(real_cudabox, write_projects(tmp_path / "projects"), recipe).split() == ["12090"] * 4
