"""`show` and `diff`."""

import os
from subprocess import PIPE

import pytest

from support.layouts import Layout, member

NVIDIA = "LicenseRef-NVIDIA-End-User-License-Agreement"


@pytest.fixture
def built(small):
    small.channel.add("zlib", "1.2")
    small.channel.add("python", "3.11.4", depends=["zlib >=1.2"])
    small.channel.add("numpy", "1.26", depends=["python >=3.9", "cuda-nvcc-tools"], files={"big": bytes(range(256)) * 99})
    small.channel.add("cuda-nvcc-tools", license=NVIDIA, depends=["libcublas"])
    small.channel.add("libcublas", license=NVIDIA)
    return small(conda=["numpy<2"], gpus=["A100", "H100"], bytecode=False)


def test_show_lists_layers_and_packages(built, cudabox):
    shown = cudabox.json("show", "out/app")
    assert shown["image_id"] == built.id
    assert [(layer["digest"], layer["size"]) for layer in shown["layers"]] == [
        (layer["digest"], layer["size"]) for layer in built.layers
    ]
    assert [package["name"] for package in shown["packages"] if not package["redistributable"]] == ["cuda-nvcc-tools"]
    assert cudabox.json("show", "app.lock.json")["packages"] == shown["packages"]
    text = cudabox("show", "out/app").stdout
    assert "####################  base slim" in text and "cuda-nvcc-tools 1.0 (conda:./channel) *" in text


def test_why_gives_the_chain_from_the_recipe(built, cudabox):
    expected = "numpy 1.26: the recipe asks for `numpy<2`\n  needs python 3.11.4\n    needs zlib 1.2\n"
    assert cudabox("show", "out/app", "--why", "ZLIB").stdout == expected
    assert cudabox("show", "app.lock.json", "--why", "zlib").stdout == expected
    assert cudabox.json("show", "out/app", "--why", "bash")[0]["reason"] == "the base `slim` has it"
    assert "did you mean `numpy`" in cudabox("show", "out/app", "--why", "nunpy", status=2).stderr


def test_cite_names_what_the_recipe_asked_for(built, cudabox):
    paragraph = cudabox("show", "out/app", "--cite").stdout
    assert "CUDA 12.9, Python 3.11.4 and numpy 1.26, on Debian 12" in paragraph
    assert "capability 8.0 and 9.0" in paragraph and built.id in paragraph


def test_an_image_of_anyones_cannot_steer_the_terminal(built, cudabox):
    target = Layout(built.oci).add_layer(member("usr/share/.wh.cudabox"), comment="\x1b[2Jgone").save()
    text = cudabox("show", target).stdout
    assert "\\x1b[2Jgone" in text and "Packages" not in text
    assert "cudabox did not build it" in cudabox("show", target, "--cite", status=2).stderr


def test_diff_gives_packages_settings_files_and_bytes(built, small, cudabox):
    assert cudabox("diff", "out/app", "app.json").stdout == "No differences\n"
    small.channel.add("zlib", "1.3")
    small.channel.add("extra")
    recipe = small.recipe("next", conda=["python", "extra"], env={"MODE": "fast"}, bytecode=False)
    cudabox("build", recipe, "--no-check")
    new = [layer for layer in Layout(small.folder / "out/next/oci").manifest["layers"] if layer not in built.layers]

    diff = cudabox.json("diff", "out/app", "out/next", "--files")
    assert diff["pull_size"] == sum(layer["size"] for layer in new)
    assert diff["settings"] == [{"name": "env MODE", "what": "added as `fast`"}]
    files = {file["name"]: file["what"] for file in diff["files"]}
    assert [files.get(f"/opt/conda/{path}") for path in ("share/zlib", "share/extra", "big", "share/python")] == [
        "content", "added", "removed", None
    ]
    text = cudabox("diff", "app.lock.json", "next.lock.json").stdout
    for line in ("Changed zlib 1.2 to 1.3", "Removed numpy 1.26", "Added   extra 1.0", "gpus:", "To download:"):
        assert line in text


def test_an_image_that_only_lacks_a_layer_differs(built, cudabox):
    longer = Layout(built.oci).add_layer(member("patch")).save()
    assert cudabox("diff", longer, "app.json", "--files").stdout.startswith("Files\n  /patch: removed\nTo pull: 0 B")


def test_a_result_that_cannot_be_written_is_a_failure_unless_its_reader_has_left(built, cudabox):
    long = "show", "out/app", "--slurm", "--image", "/app.sif", "--", "x" * 20_000
    with open("/dev/full", "w") as full:
        assert "cannot write" in cudabox(*long, capture_output=False, stdout=full, stderr=PIPE, status=1).stderr
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "w") as unread:
        cudabox(*long, capture_output=False, stdout=unread)


def test_bytes_that_are_not_utf_8_are_escaped_or_refused(built, cudabox):
    assert "layout in `out/app/oci`" in cudabox("show", "oci:out/app", status=2).stderr
    folder = built.oci.rename(cudabox.folder / "caf\udce9")
    assert cudabox.json("show", f"oci:{folder}")["name"] == "caf\\xe9"
    for job in ["--kubernetes"], ["--slurm", "--json"]:
        words = "show", folder, *job, "--image", "docker://registry.test/app", "--", "rm", "caf\udce9"
        assert "in UTF-8" in cudabox(*words, status=2).stderr
    envs = {"CUDABOX_ENVS": str(cudabox.folder / "envs")}
    assert "not UTF-8" in cudabox("ide", "../app.json", cwd=folder, env=envs, status=2).stderr


def test_a_file_for_an_engine_is_explained_as_a_target(small, cudabox):
    cudabox("build", small.recipe(), "--format", "sif,squashfs,docker,rootfs", "-o", "out")
    for name in "image.sif", "rootfs.sqsh", "image.tar", "rootfs.tar.zst":
        assert "an output folder" in cudabox("show", f"out/{name}", status=2).stderr
