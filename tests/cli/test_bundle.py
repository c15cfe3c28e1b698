"""`bundle`, and `build` from one."""

import json
import shutil
import tarfile

import pytest

from support.layouts import digest_of, flip_byte, member, tar_of
from support.server import Server
from support.stacked import Stacked, open_tar
from support.tool import Tool


@pytest.fixture
def elsewhere(tmp_path_factory):
    """Another machine: an empty folder, an empty cache and no mirror of the stand-ins."""
    folder = tmp_path_factory.mktemp("elsewhere")
    return Tool(folder, cache=folder / "cache")


@pytest.fixture
def bundle(small, cudabox):
    small.channel.add("tool")
    small.write({"source/main.py": "print()"})
    cudabox("bundle", small.recipe(conda=["tool"], files={"/app": "source"}), "-o", "app.bundle")
    return small.folder / "app.bundle"


def read_members(path):
    with tarfile.open(path) as tar:
        return {entry.name: tar.extractfile(entry).read() for entry in tar}


def rewrite(path, members):
    """With a manifest that fits the new members."""
    manifest = json.loads(members.pop("cudabox-bundle.json"))
    manifest["files"] = [{"sha256": digest_of(data)[7:]} for data in members.values()]
    members = {"cudabox-bundle.json": json.dumps(manifest).encode(), **members}
    path.write_bytes(tar_of(*(member(name, data) for name, data in members.items())))


def test_a_bundle_needs_nothing_else(small, cudabox, elsewhere, tmp_path_factory):
    outside = tmp_path_factory.mktemp("outside") / "notes.txt"
    outside.write_text("by its absolute path")
    small.channel.add("tool")
    small.write({"s/run.sh": "", "s/data.big": "", "s/.git/config": "", "s/token": "hush", ".dockerignore": "**/*.big"})
    (small.folder / "s/run.sh").chmod(0o755)
    (small.folder / "s/empty").mkdir()
    (small.folder / "s/link").symlink_to("/etc/passwd")
    keys = {"conda": ["tool"], "files": {"/app": "s", "/notes": str(outside)}, "run": ["cat /notes >/copy"]}
    image = small("--secret", "s/token", **keys)
    path = elsewhere.folder / "paper.bundle"
    cudabox("bundle", "app.json", "-o", path, "--secret", "s/token")
    (elsewhere.folder / "local").write_bytes(read_members(path)["local.tar.zst"])
    assert sorted(open_tar(elsewhere.folder / "local").getnames()) == ["0", "0/empty", "0/link", "0/run.sh", "1"]

    outside.unlink()
    shutil.rmtree(small.folder / "channel")
    (elsewhere.folder / ".dockerignore").write_text("*")
    assert elsewhere.json("build", path, "--offline", "--no-check")["image_id"] == image.id
    assert Stacked(elsewhere.folder / "out/app").text("copy") == "by its absolute path"


def test_a_bundle_is_the_same_every_time_and_never_holds_itself(small, cudabox):
    small.write({"source/main.py": ""})
    recipe, path = small.recipe(files={"/app": "source"}), small.folder / "source/app.bundle"
    cudabox("bundle", recipe, "-o", path)
    first = path.read_bytes()
    cudabox("bundle", recipe, "-o", path)
    assert path.read_bytes() == first
    assert "is not a bundle" in cudabox("bundle", recipe, "-o", recipe, status=2).stderr


@pytest.mark.threads
def test_upstream_deletes_one_file_and_alters_another(small, cudabox, elsewhere):
    deleted, altered = small.channel.add("deleted"), small.channel.add("altered")
    with Server(small.channel.folder) as server:
        image = small(channels=[server.url], conda=["deleted", "altered"])
        cudabox("bundle", "app.json", "-o", "app.bundle")
        deleted.unlink()
        flip_byte(altered)
        shutil.rmtree(small.folder / "cache")
        log = cudabox("build", "app.json", status=1, env={"CUDABOX_RETRIES": "0"}).stderr
    assert deleted.name in log and altered.name in log and "bundle" in log
    assert elsewhere.json("build", small.folder / "app.bundle", "--no-check")["image_id"] == image.id


def test_a_public_bundle_keeps_only_the_pins_of_restricted_packages(small, cudabox, elsewhere):
    licence = "LicenseRef-NVIDIA-End-User-License-Agreement"
    compiler, library = (small.channel.add(name, license=licence) for name in ("cuda-nvcc-tools", "libcublas"))
    with Server(small.channel.folder) as server:
        image = small(channels=[server.url], conda=["cuda-nvcc-tools", "libcublas"])
        assert cudabox.json("bundle", "app.json", "-o", "b", "--public")["withheld"] == ["cuda-nvcc-tools 1.0"]
        held = read_members(small.folder / "b").values()
        assert library.read_bytes() in held and compiler.read_bytes() not in held
        assert compiler.name in elsewhere("build", small.folder / "b", "--offline", status=1).stderr
        assert elsewhere.json("build", small.folder / "b", "--no-check")["image_id"] == image.id


def test_a_token_in_a_channel_stays_out(small, cudabox):
    with Server(small.channel.folder, password="me:hush-hush") as server:
        cudabox("bundle", small.recipe(channels=[f"http://me:hush-hush@{server.host}"]), "-o", "b")
    assert b"hush-hush" not in (small.folder / "b").read_bytes()


@pytest.mark.parametrize("name", ["recipe.json", "recipe.lock.json", "local.tar.zst", "packages/conda/tool-1.0-0.conda"])
def test_a_changed_byte_is_named(bundle, elsewhere, name):
    with tarfile.open(bundle) as tar:
        offset = tar.getmember(name).offset_data
    flip_byte(bundle, offset + 10)
    assert f"`{name}` does not have its digest" in elsewhere("build", bundle, status=1).stderr


@pytest.mark.parametrize("size", [100, 512, 4096, -4096])
def test_a_cut_off_bundle_says_so(bundle, elsewhere, size):
    bundle.write_bytes(bundle.read_bytes()[:size])
    assert "cut off" in elsewhere("build", bundle, status=1).stderr


def test_a_forged_recipe_reads_no_file_of_this_host(bundle, elsewhere):
    members = read_members(bundle)
    members["recipe.json"] = members["recipe.json"].replace(b'"source"', json.dumps(str(bundle.parent)).encode())
    rewrite(bundle, members)
    assert "no copy" in elsewhere("build", bundle, status=2).stderr


def test_a_forged_link_leads_to_no_file_of_this_host(bundle, elsewhere):
    members = read_members(bundle)
    members["local.tar.zst"] = tar_of(member("0", type=tarfile.SYMTYPE, linkname=str(bundle.parent)))
    manifest = json.loads(members["cudabox-bundle.json"])
    manifest["local"]["diff_id"] = digest_of(members["local.tar.zst"])[7:]
    rewrite(bundle, members | {"cudabox-bundle.json": json.dumps(manifest).encode()})
    assert "it lacks `source`" in elsewhere("build", bundle, status=1).stderr


def test_a_forged_name_stays_inside_out(bundle, elsewhere):
    members = read_members(bundle)
    members["cudabox-bundle.json"] = members["cudabox-bundle.json"].replace(b'"name": "app"', b'"name": "../../up"')
    rewrite(bundle, members)
    elsewhere("build", bundle, "--no-check")
    assert (elsewhere.folder / "out/up/oci").is_dir()


def test_a_bundle_runs_the_steps_as_they_were_typed(small, cudabox):
    step = 'T=1; echo "https://me:$T@localhost/t/$T/x?token=${T}" https://$T@localhost http://localhost/pool/t/tar >/urls'
    image = small(run=[step])
    cudabox("bundle", "app.json", "-o", "app.bundle")
    assert cudabox.json("build", "app.bundle", "--no-check")["image_id"] == image.id
    recipe = small.recipe(run=["echo https://me:very-private@localhost"])
    log = cudabox("bundle", recipe, "-o", "app.bundle", status=2).stderr
    assert "--secret" in log and "very-private" not in log
