"""The splice on real packages. CUDABOX_TEST_EVERY=1 takes in every release, which is 25 GB of downloads."""

import json
import os
import shutil

import pytest

from support.spliced import check_layers

LIBRARIES = ["cublas", "cufft", "curand", "cusolver", "cusparse", "npp", "nvrtc", "nccl"]
CUDNN = {"12.0": "8.9", "12.6": "9", "12.9": "9.10", "13.0": "9.17", "13.2": "9.20"}
EVERY = {
    toolkit: {"toolkit": toolkit, "components": LIBRARIES} | ({"cudnn": CUDNN[toolkit]} if toolkit in CUDNN else {})
    for toolkit in ["12.0", "12.1", "12.2", "12.4", "12.6", "12.8", "12.9", "13.0", "13.1", "13.2"]
}
EVERY["pytorch"] = {"toolkit": "12.6", "conda": ["pytorch"], "bytecode": False}
SOME = {
    "12.0": {"toolkit": "12.0", "components": ["cublas", "curand", "nvrtc"]},
    "13.0": {"toolkit": "13.0", "cudnn": "9"},
}
RECIPES = EVERY if os.environ.get("CUDABOX_TEST_EVERY") else SOME


@pytest.mark.parametrize("name", RECIPES)
def test_large_packages_are_spliced_into_the_image_that_compressing_afresh_gives(cold_cudabox, name):
    build = ["build", cold_cudabox.recipe(RECIPES[name]), "--format", "oci", "--no-check", "-o", "out"]
    image_id = cold_cudabox.json(*build)["image_id"]
    spliced = check_layers(cold_cudabox.folder / "out")
    packages = json.loads((cold_cudabox.folder / "app.lock.json").read_text())["packages"]
    large = {p["name"]: p["size"] for p in packages if p["size"] > 100e6 and p["path"].endswith(".conda")}
    growth = {name: round(size / large[name], 3) for name, size in spliced.items() if name in large}
    print(f"{len(spliced)} spliced; growth of the large ones: {growth}; not spliced: {large.keys() - spliced}")
    assert "libcublas" in growth and max(growth.values()) < 1.15

    shutil.rmtree(cold_cudabox.folder / "out")
    shutil.rmtree(cold_cudabox.folder / "cache/derived")
    assert cold_cudabox.json(*build, "--compress", "gzip")["image_id"] == image_id
