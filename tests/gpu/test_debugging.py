"""NVIDIA's debugger, sanitizer and profiler through `cudabox run`."""

import shutil
from pathlib import Path

import pytest

from support import host_cuda
from support.programs import need
from support.tool import Tool


@pytest.fixture(scope="module")
def developer(image, compiler):
    return image("developer", **compiler)


@pytest.fixture(scope="module")
def program(developer, public, host):
    source = shutil.copy(Path(__file__).with_name("overrun.cu"), public)
    arch = "sm_" + host["gpus"][0]["capability"].replace(".", "")
    Tool(public)("run", developer, "--", "nvcc", "-g", "-G", f"-arch={arch}", "-o", "overrun", source)
    return public / "overrun"


@pytest.fixture
def run(anyone, program):
    """Runs a command in an image, beside the program, and gives all that it printed."""
    shutil.copy(program, anyone.folder)

    def in_image(target, *command, options=(), status=0):
        result = anyone("run", target, *options, "--", *command, status=status, timeout=120, input="")
        print(result.stdout, result.stderr)
        return result.stdout + result.stderr

    return in_image


def test_cuda_gdb_stops_in_a_kernel(run, developer):
    need("cuda-gdb")
    steps = ["break overrun.cu:5", "run", "cuda thread 7", "print square"]
    output = run(developer, "cuda-gdb", "-batch", *(f"-ex={step}" for step in steps), "./overrun")
    assert "$1 = 49" in output


@pytest.mark.parametrize("source", ["host", "component"])
def test_compute_sanitizer_finds_an_overrun(run, developer, image, source):
    if source == "host":
        need("compute-sanitizer")
    target = developer if source == "host" else image("sanitizer", toolkit="13.1", components=["sanitizer"])
    command = ["compute-sanitizer", "--error-exitcode", "9", "./overrun"]
    assert "0 errors" in run(target, *command)
    output = run(target, *command, "past the end", status=9)
    assert "Invalid __global__ write of size 4" in output
    assert "overrun.cu:5" in output


def test_ncu_profiles_a_kernel_or_says_that_the_host_forbids_it(run, anyone, image):
    target = image("profiler", toolkit=host_cuda.release(), files=host_cuda.profiler())
    ncu = "/opt/nsight-compute/ncu"
    profile = [ncu, "--clock-control", "none", "-o", "profile", "./overrun"]
    if "ERR_NVGPUCTRPERM" not in run(target, *profile, options=["--privileged"], status=None):
        assert (anyone.folder / "profile.ncu-rep").exists()
        assert "Elapsed Cycles" in run(target, ncu, "--import", "profile.ncu-rep")
