"""Recipes whose base is someone else's image."""

import json
import shutil
from pathlib import Path

import pytest

from support.channel import File
from support.registry import write_login
from support.standin_registry import INDEX, StandinRegistry


@pytest.fixture
def registry(cudabox, tmp_path):
    cudabox.env |= write_login(tmp_path / "login")
    with StandinRegistry(tmp_path / "registry") as registry:
        yield registry


def system(glibc="2.34"):
    """As Red Hat lays it out."""
    libc = f"GNU C Library (GNU libc) stable release version {glibc}.\n"
    folders = dict.fromkeys(["etc/", "usr/", "usr/lib64/"], "")
    return folders | {"usr/lib64/libc.so.6": libc, "lib64": File(link="usr/lib64"), "etc/motd": "hello"}


def lock_of(small):
    return json.loads((small.folder / "app.lock.json").read_text())


def test_the_bases_layers_and_settings_are_kept(small, registry):
    settings = {"Env": ["PATH=/site/bin:/usr/bin", "SITE=lab"], "WorkingDir": "/srv", "Cmd": ["serve"]}
    loader = {"usr/lib64/libm.so.6": File(Path("/usr/lib/x86_64-linux-gnu/libm.so.6").read_bytes())}
    registry.put_image("os", "9", system() | loader, {"etc/.wh.motd": ""}, config=settings, docker=True)
    small.write({"note": "mine"})
    image = small(base=registry.reference("os:9"), files={"/lib64/note": "note"})
    assert [layer["digest"] for layer in image.layers[:2]] == [d["digest"] for d in registry.manifest("os", "9")["layers"]]

    with_settings = json.loads(image.blob({"digest": image.id}).read_text())["config"]
    env = dict(variable.split("=", 1) for variable in with_settings["Env"])
    assert env["PATH"].endswith("/opt/conda/bin:/site/bin:/usr/bin") and env["SITE"] == "lab"
    assert (with_settings["WorkingDir"], with_settings["Cmd"]) == ("/srv", ["serve"])
    assert image["lib64"].issym() and image.text("usr/lib64/note") == "mine" and "etc/motd" not in image
    tar, cache = image.entries["etc/ld.so.cache"]
    assert b"/usr/lib64/libm.so.6" in tar.extractfile(cache).read()


def test_the_lock_pins_the_base_until_it_is_updated(cudabox, small, registry):
    base = registry.reference("os:9")
    images = [registry.put_image("os", "x", system(), arch=arch) for arch in ("arm64", "amd64")]
    registry.put_manifest("os", "9", {"schemaVersion": 2, "mediaType": INDEX, "manifests": images})
    first = small(base=base).id
    assert lock_of(small)["target"]["base"] == f"{base}@{images[1]['digest']}"

    moved = registry.put_image("os", "9", system("2.35"))
    shutil.rmtree(small.folder / "cache")
    assert small("--locked", base=base).id == first
    small.channel.add("tool")
    small.attempt("--offline", base=base, conda=["tool"])
    assert lock_of(small)["target"]["base"] == f"{base}@{images[1]['digest']}"

    del registry.manifests["os", images[1]["digest"]]
    shutil.rmtree(small.folder / "cache")
    assert "--update base" in small.attempt(base=base, conda=["tool"], status=1)
    cudabox("lock", "app.json", "--update", "base")
    assert lock_of(small)["target"]["base"] == f"{base}@{moved['digest']}"


@pytest.mark.parametrize(("glibc", "version"), [("2.17", "1.0"), ("2.31", "2.0"), ("2.39", "3.0")])
def test_the_bases_glibc_steers_the_solver(cudabox, small, registry, glibc, version):
    for each, floor in ("1.0", "2.17"), ("2.0", "2.31"), ("3.0", "2.34"):
        small.channel.add("tool", each, depends=[f"__glibc >={floor}"])
    registry.put_image("os", "9", system(glibc))
    cudabox("lock", small.recipe(base=registry.reference("os:9"), conda=["tool"]))
    assert {p["name"]: p["version"] for p in lock_of(small)["packages"]}["tool"] == version


def test_a_base_that_cannot_work_is_refused(small, registry):
    registry.put_image("os", "musl", {"lib/ld-musl-x86_64.so.1": ""})
    registry.put_image("os", "arm", system(), arch="arm64")
    assert "no glibc" in small.attempt(base=registry.reference("os:musl"), status=2)
    assert "is for arm64" in small.attempt(base=registry.reference("os:arm"), status=2)
    assert "not an OCI layout" in small.attempt(base="oci:nowhere", status=2)
    assert not (small.folder / "app.lock.json").exists()


def test_a_layout_is_a_base_wherever_the_command_runs(cudabox, small):
    small.attempt("-o", "parent", run=["echo first >/first"])
    digest = json.loads((small.folder / "parent/report.json").read_text())["digest"]
    child = {"base": "oci:parent/oci:latest", "run": ["cat /first >/second"]}
    assert small(**child).text("second") == "first\n"
    assert lock_of(small)["target"]["base"] == f"oci:parent/oci:latest@{digest}"
    assert cudabox.json("build", "../app.json", "--no-check", cwd=small.folder / "parent")["image_id"] == small(**child).id

    cudabox("build", small.recipe("other"), "-o", "parent", "--no-check")
    assert "--update base" in small.attempt(**child, status=1)


def test_a_bundle_holds_the_base(cudabox, small, registry):
    registry.put_image("os", "9", system())
    image = small(base=registry.reference("os:9"))
    cudabox("bundle", "app.json", "-o", "app.bundle")
    assert lock_of(small)["target"]["base"] in cudabox.json("bundle", "app.json", "-o", "pins", "--public")["withheld"]
    shutil.rmtree(small.folder / "cache")
    assert cudabox.json("build", "app.bundle", "--offline", "--no-check", "-o", "again")["image_id"] == image.id
