"""`verify`."""

import os

import pytest

from support.channel import MTIME
from support.layouts import Layout, flip_byte, member


@pytest.fixture
def built(small):
    small.channel.add("tool", files={"share/data": "right", "share/other": "kept"})
    return small(conda=["tool"])


@pytest.mark.parametrize("target", ["out/app", "oci:out/app/oci", "app.json"])
def test_an_untouched_image_is_identical(built, cudabox, target):
    assert cudabox("verify", target, "--offline").stdout == f"identical: {built.id}\n"


@pytest.mark.threads
def test_one_changed_byte_is_caught_when_the_digests_were_forged_too(built, cudabox):
    forged = member("opt/conda/share/data", b"light", mtime=MTIME, mode=0o644)
    same = member("opt/conda/share/other", b"kept", mtime=MTIME, mode=0o644)
    target = Layout(built.oci).add_layer(forged, same, comment="cudabox 0.0.1").save()
    verdict = cudabox.json("verify", target, status=3)
    assert verdict["files"] == [{"name": "/opt/conda/share/data", "what": "content"}]


def test_one_changed_byte_in_a_blob_is_caught_whatever_its_times(built, cudabox):
    blob = built.blob(built.layers[1])
    before = blob.stat()
    flip_byte(blob)
    os.utime(blob, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert blob.name in cudabox("verify", "out/app", status=3).stderr


def test_a_changed_setting_is_caught(built, cudabox):
    layout = Layout(built.oci)
    layout.config["config"]["Env"].append("LD_PRELOAD=/tmp/x")
    assert "env LD_PRELOAD: added" in cudabox("verify", layout.save(), status=3).stdout


def test_across_releases_cudaboxs_own_files_are_reported_apart(built, cudabox):
    older = member("usr/local/bin/cudabox-check", b"an older suite", mode=0o755)
    verdict = cudabox.json("verify", Layout(built.oci).add_layer(older, comment="cudabox 0.0.1").save())
    assert (verdict["identical"], verdict["other_release"], verdict["files"]) == (False, "0.0.1", [])
    assert [difference["name"] for difference in verdict["own"]] == ["/usr/local/bin/cudabox-check"]


def test_steps_run_again_and_what_varies_is_listed(small, cudabox):
    small(run=["echo steady >/steady; head -c 16 /dev/urandom >/varies"])
    assert cudabox.json("verify", "out/app", status=3)["files"] == [{"name": "/varies", "what": "content"}]


def test_local_files_are_read_only_from_where_the_user_says(small, cudabox):
    small.write({"source/main.py": "1"})
    image = small(files={"/app": "source"})
    assert "--from FILE" in cudabox("verify", "out/app", status=2).stderr
    cudabox("bundle", "app.json", "-o", "app.bundle")
    small.write({"source/main.py": "2"})
    assert image.id in cudabox("verify", "out/app", "--from", "app.bundle").stdout
    assert "/app/main.py: content" in cudabox("verify", "out/app", "--from", "app.json", status=3).stdout
