"""push to a real sshd."""

import random
import shutil
import socket

import pytest

from support.sshd import Sshd
from support.stacked import Stacked

SIZE = 8_000_000


@pytest.fixture
def far(cudabox, tmp_path):
    with Sshd(tmp_path / "sshd") as far:
        cudabox.env |= far.env
        yield far


@pytest.fixture
def large(small):
    """Builds an image with one large layer, and these packages."""
    (small.folder / "data").write_bytes(random.Random(0).randbytes(SIZE))
    small.channel.add("tool")
    return lambda *packages: small(files={"/data": "data"}, conda=list(packages))


def image_in(cudabox, layout):
    return cudabox.json("show", f"oci:{layout}")["image_id"]


def test_only_missing_layers_travel_and_earlier_images_stay(cudabox, large, far):
    folder, first = "it's $a *", large()
    pushed = cudabox.json("push", "out/app", f"ssh://far-via-jump/~/{folder}")
    assert pushed["sent"] > SIZE and far.logins() == 2  # the jump host's, and one for all transfers
    second = large("tool")
    cudabox("push", "out/app", f"ssh://far-relayed{far.home}/{folder}")
    assert far.relay.sent < SIZE / 10
    assert Stacked(far.home / folder).id == second.id
    assert image_in(cudabox, pushed["places"][0].removeprefix("oci:")) == first.id


@pytest.mark.threads
def test_a_break_costs_little_and_never_leaves_half_an_image(cudabox, small, large, far):
    earlier = small()
    cudabox("push", "out/app", "ssh://far/~/images")
    image = large()
    far.relay.break_at, far.relay.stay_broken = SIZE * 0.7, True
    message = cudabox("push", "out/app", "ssh://far-relayed/~/images", status=1, env={"CUDABOX_RETRIES": "0"}).stderr
    assert "run this again" in message and image_in(cudabox, far.home / "images/oci") == earlier.id

    far.relay.sent, far.relay.break_at, far.relay.stay_broken = 0, SIZE * 0.1, False
    assert "Resuming" in cudabox("push", "out/app", "ssh://far-relayed/~/images").stderr
    assert far.relay.sent < SIZE
    assert image_in(cudabox, far.home / "images/oci") == image.id and not list(far.home.rglob("*.part"))


def test_a_host_that_never_greets_is_given_up(cudabox, small, far):
    small()
    with socket.create_server(("127.0.0.1", 0)) as silent:
        destination = f"ssh://far:{silent.getsockname()[1]}/images"
        assert "timed out" in cudabox("push", "out/app", destination, status=1, env={"CUDABOX_TIMEOUT": "1"}).stderr


def test_a_damaged_leftover_is_not_built_upon(cudabox, large, far):
    image = large()
    blobs = far.home / "images/oci/blobs/sha256"
    blobs.mkdir(parents=True)
    for layer in image.layers:
        (blobs / f"{image.blob(layer).name}.part").write_bytes(bytes(layer["size"] // 2))
    cudabox("push", "out/app", "ssh://far/~/images")
    assert all((blobs / image.blob(layer).name).read_bytes() == image.blob(layer).read_bytes() for layer in image.layers)


@pytest.mark.parametrize(("name", "file"), [("squashfs", "rootfs.sqsh"), ("sif", "image.sif")])
def test_one_file_is_left_there_and_then_patched(cudabox, large, far, name, file):
    large()
    first = cudabox.json("push", "out/app", "ssh://far/~/images", "--format", name)
    earlier = (far.home / "images" / file).read_bytes()
    large("tool")
    second = cudabox.json("push", "out/app", "ssh://far/~/images", "--format", name)
    cudabox("build", "app.json", "--no-check", "--format", f"oci,{name}")
    assert (far.home / "images" / file).read_bytes() == (cudabox.folder / "out/app" / file).read_bytes()
    assert second["sent"] < first["sent"] / 3
    assert (far.home / first["places"][0]).read_bytes() == earlier
    assert second["places"][0] in second["run"][0] and second["places"][0] in cudabox("show", "out/app", "--slurm").stdout


def test_a_file_of_the_users_is_not_replaced_by_the_link(cudabox, small, far):
    small()
    (far.home / "image.sif").write_text("last year's")
    assert "image.sif is in the way" in cudabox("push", "out/app", "ssh://far/~", "--format", "sif", status=1).stderr
    assert [path.read_text() for path in far.home.glob("image*")] == ["last year's"]


def test_the_far_side_needs_only_posix_tools_and_may_chatter(cudabox, small, tmp_path):
    tools = tmp_path / "tools"
    tools.mkdir()
    for name in "cat dd head ln mkdir mv rm sh tail tr wc".split():
        (tools / name).symlink_to(shutil.which(name))
    shell = tmp_path / "login-shell"
    shell.write_text(f'#!/bin/sh\necho Welcome; echo Quota >&2; PATH={tools} exec sh "$@"\n')
    shell.chmod(0o755)
    image = small()
    with Sshd(tmp_path / "sshd", shell=shell) as far:
        cudabox("push", "out/app", "ssh://far/~/images", env=far.env)
        assert image_in(cudabox, far.home / "images/oci") == image.id
        (far.home / "file").touch()
        message = cudabox("push", "out/app", "ssh://far/~/file/images", env=far.env, status=1).stderr
    assert "on `far`: mkdir" in message and "Quota" not in message
