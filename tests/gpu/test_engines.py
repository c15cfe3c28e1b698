"""Small images with a real libcudart, under nvidia-container-toolkit and without it."""

import json

import pytest

from support.gpu import BASE_CHECKS, RECIPES, check, passed
from support.nvidia import Site, files_from
from support.programs import need
from support.tool import PROJECT

ENGINES = {"builtin": [], "nvidia-cdi": ["nvidia-ctk"], "nvidia-runtime": ["nvidia-container-runtime"]}
TOOLKITS = {"12.0": {"toolkit": "12.0"}, "12.9": {}, "13.0": {}}  # the ready recipe for 12.0 is far larger


@pytest.fixture(params=ENGINES)
def engine(request):
    need(*ENGINES[request.param])
    return request.param


@pytest.mark.parametrize("toolkit", TOOLKITS)
def test_an_image_passes_with_its_own_runtime(anyone, image, engine, toolkit):
    report = check(anyone, image(f"cuda-{toolkit}", **TOOLKITS[toolkit]), "--engine", engine)
    assert report["engine"] == engine
    assert passed(report) >= BASE_CHECKS
    assert f"/libcudart.so.{toolkit}." in report["checks"]["runtime"]["loaded"]


def test_a_floor_above_the_driver_fails_with_both_versions(anyone, image, engine, host):
    result = anyone("check", image("future", toolkit="13.0", driver="999"), "--engine", engine, status=3)
    print(result.stderr)
    assert "driver>=999" in result.stderr
    assert host["driver"] in result.stderr


def test_run_lends_the_gpus_that_were_asked_for(anyone, image, engine, host):
    run = ["run", image("cuda-13.0"), "--engine", engine]
    (listed,) = anyone(*run, "--gpus", "0", "--", "nvidia-smi", "-L").stdout.splitlines()
    assert host["gpus"][0]["uuid"] in listed
    anyone(*run, "--read-only", "--", "cudabox-check", "--only", "hello")
    anyone(*run, "--gpus", "none", "--", "cudabox-check", status=4)
    anyone(*run, "--", "cudabox-check", env={"CUDA_VISIBLE_DEVICES": ""}, status=4)


def test_the_toolkit_is_chosen_where_it_is_installed(real_cudabox, image):
    need("nvidia-ctk")
    assert check(real_cudabox, image("cuda-13.0"), "--only", "hello")["engine"].startswith("nvidia")


def test_build_ends_on_the_gpu(real_cudabox, tmp_path):
    print(real_cudabox("build", PROJECT / "recipes/cuda-13.0.json", "--locked", "-o", "out").stdout)
    report = json.loads((tmp_path / "out/report.json").read_text())
    assert {entry["name"] for entry in report["checks"] if entry["status"] == "passed"} >= BASE_CHECKS


def test_an_image_from_archives_in_nvidias_layout_passes(real_cudabox, image, engine, tmp_path):
    manifest = RECIPES / "site/cuda/redist/redistrib_13.0.2.json"
    if not manifest.exists():
        real_cudabox("run", image("cuda-13.0"), "--", "cp", "-a", "/opt/conda/targets/x86_64-linux/lib", ".")
        Site(RECIPES / "site").publish("cuda", "13.0.2", {"cuda_cudart": files_from(tmp_path, "lib/libcudart.so*")})
    report = check(real_cudabox, image("archives", toolkit=str(manifest.relative_to(RECIPES))), "--engine", engine)
    assert passed(report) >= BASE_CHECKS
    assert report["checks"]["runtime"]["loaded"].startswith("/usr/local/cuda-13.0/")
