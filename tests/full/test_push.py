"""push to a real registry and a real sshd."""

import json
import os
import shutil

import pytest

from support.engines import Podman
from support.programs import conda_forge, need, run
from support.registry import Registry
from support.server import Server
from support.sshd import Sshd
from support.tool import Tool

LARGE = {"toolkit": "12.9", "cudnn": "9", "components": ["cublas", "nvrtc"]}


@pytest.fixture
def registry(real_cudabox, tmp_path):
    with Registry(tmp_path / "registry") as registry:
        real_cudabox.env |= registry.env
        yield registry
    shutil.rmtree(tmp_path / "registry")


@pytest.fixture
def pushed(real_cudabox, registry):
    real_cudabox("build", real_cudabox.recipe({"toolkit": "12.9"}), "--format", "oci")
    return real_cudabox.json("push", "out/app", f"docker://{registry.host}/lab/app:1")


def test_other_clients_pull_the_same_digest(real_cudabox, registry, pushed, tmp_path):
    need("skopeo")
    name, env = f"{registry.host}/lab/app:1", os.environ | registry.env
    run("skopeo", "copy", f"docker://{name}", f"oci:{tmp_path}/skopeo", env=env)
    run(conda_forge("crane") / "bin/crane", "pull", "--format=oci", name, tmp_path / "crane", env=env)
    for copy in "skopeo", "crane":
        assert real_cudabox.json("show", f"oci:{copy}")["digest"] == pushed["digest"]
    with Podman() as podman:
        podman.env |= registry.env
        pinned = pushed["places"][0].removeprefix("docker://")
        assert podman.run(pinned, "printenv", "CUDA_VERSION") == "12.9\n"
        assert podman("image", "inspect", "--format={{.Digest}}", pinned).strip() == pushed["digest"]


def test_crane_finds_the_attachments(registry, pushed):
    tag = pushed["digest"].replace(":", "-")
    index = run(conda_forge("crane") / "bin/crane", "manifest", f"{registry.host}/lab/app:{tag}", env=os.environ | registry.env)
    kinds = [entry["artifactType"] for entry in json.loads(index)["manifests"]]
    assert kinds == ["application/spdx+json", "application/vnd.cudabox.report.v1+json"]


def test_cosign_signs_and_verifies(registry, pushed, tmp_path):
    program, image = conda_forge("cosign") / "bin/cosign", pushed["places"][0].removeprefix("docker://")
    with Server(tmp_path) as proxy:  # it forwards nothing, which keeps cosign from Sigstore's public services
        env = {**registry.env, "HOME": str(tmp_path), "COSIGN_PASSWORD": "", "HTTPS_PROXY": proxy.url, "HTTP_PROXY": proxy.url}

        def cosign(*args, **options):
            return run(program, *args, env=env, cwd=tmp_path, **options)

        for key in "ours", "theirs":
            cosign("generate-key-pair", f"--output-key-prefix={key}")
        cosign("sign", "--key=ours.key", "--use-signing-config=false", "--new-bundle-format=false", "--tlog-upload=false", image)
        verify = "verify", "--insecure-ignore-tlog", "--new-bundle-format=false", image
        claims = json.loads(cosign(*verify, "--key=ours.pub"))
        assert claims[0]["critical"]["image"]["docker-manifest-digest"] == pushed["digest"]
        assert not cosign(*verify, "--key=theirs.pub", status=None)


def test_an_image_that_skopeo_pushed_is_a_base(real_cudabox, registry, tmp_path):
    """In Docker's format, with gzip layers."""
    need("skopeo")
    real_cudabox("build", real_cudabox.recipe({"toolkit": "12.9"}, "parent"), "--format=oci", "--compress=gzip")
    base = f"docker://{registry.host}/parent:1"
    run("skopeo", "copy", "--format=v2s2", f"oci:{tmp_path}/out/parent/oci", base, env=os.environ | registry.env)
    real_cudabox("build", real_cudabox.recipe({"toolkit": "12.9", "base": base, "conda": ["ripgrep"]}), "--format=oci")
    assert real_cudabox("run", "out/app", "--", "rg", "--version").stdout.startswith("ripgrep")
    before = registry.stored()
    sent = real_cudabox.json("push", "out/app", f"docker://{registry.host}/child:1")["sent"]
    assert sent < registry.stored() - before + 100_000  # the base's layers were mounted


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    """The output folders of a 1 GB image, and of the same with ripgrep."""
    tool = Tool(tmp_path_factory.mktemp("large"))
    for name, packages in ("before", []), ("after", ["ripgrep"]):
        tool("build", tool.recipe(LARGE | {"conda": packages}), "--no-check", "--format=oci", "-o", name)
    yield tool.folder / "before", tool.folder / "after"
    shutil.rmtree(tool.folder)


def test_a_small_change_sends_little_to_a_registry(real_cudabox, registry, large):
    real_cudabox("push", large[0], f"docker://{registry.host}/app:1")
    before = registry.stored()
    second = real_cudabox.json("push", large[1], f"docker://{registry.host}/app:2")
    print("sent", before, "and then", second["sent"])
    assert before > 1e9 and 1e6 < registry.stored() - before <= second["sent"] < 20e6


def test_a_small_change_sends_little_over_a_line_that_breaks(real_cudabox, large, tmp_path):
    with Sshd(tmp_path / "sshd") as far:
        far.relay.break_at = 500e6
        real_cudabox("push", large[0], "ssh://far-relayed/~/app", env=far.env)
        first, far.relay.sent = far.relay.sent, 0
        assert far.relay.breaks == 1 and first < real_cudabox.json("show", large[0])["size"] + 50e6
        second = real_cudabox.json("push", large[1], "ssh://far-relayed/~/app", env=far.env)
        print("sent", first, "and then", far.relay.sent)
        assert far.relay.sent < 20e6
    assert real_cudabox.json("show", second["places"][0])["digest"] == second["digest"]
    blobs = list(far.home.glob("app/oci/blobs/sha256/*"))
    assert run("sha256sum", *blobs).split()[::2] == [blob.name for blob in blobs]
    shutil.rmtree(far.home)
