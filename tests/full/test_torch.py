"""Real PyTorch, from PyPI and from conda-forge. No GPU is needed. Each image takes about 10 GB while its test runs."""

import re
import shutil

import pytest

from support.locks import Locker
from support.tool import PROJECT

pytestmark = pytest.mark.slow

REPORT = "import torch; print(torch.version.cuda.split('.')[0], torch.backends.cuda.is_built(), torch.ones(3).sum().item())"
SETUP = """from setuptools import setup
from torch.utils.cpp_extension import BuildExtension, CUDAExtension
setup(name="scale", version="1.0", ext_modules=[CUDAExtension("scale", ["scale.cu"])], cmdclass={"build_ext": BuildExtension})
"""
KERNEL = """#include <ATen/cuda/CUDAContext.h>
#include <torch/library.h>
__global__ void twice(float *x) { x[threadIdx.x] *= 2; }
void scale(at::Tensor x) { twice<<<1, x.numel(), 0, at::cuda::getCurrentCUDAStream()>>>(x.data_ptr<float>()); }
TORCH_LIBRARY(scale, library) { library.def("scale", scale); }
"""


def build(tool, recipe="app.json"):
    tool("build", recipe, "--locked", "--no-check", "--format", "oci", "-o", "image")


def inside(tool, *command):
    return tool("run", "image", "--", *command).stdout.strip()


def test_pips_torch_suits_driver_535_and_is_not_shadowed_by_an_older_toolkit(cold_cudabox):
    """The toolkit's libnvJitLink is older than the wheels', whose libcusparse needs the newer one's symbols."""
    found = Locker(cold_cudabox)(driver="535", pip=["torch"], conda=["libnvjitlink=12.2"])
    assert found["libnvjitlink"] < found["nvidia-nvjitlink-cu12"]
    build(cold_cudabox)
    assert inside(cold_cudabox, "python", "-c", REPORT) == "12 True 3.0"


@pytest.mark.parametrize("toolkit", ["12.6", "11.2"])
def test_condas_pytorch_has_cuda(cold_cudabox, toolkit):
    Locker(cold_cudabox, toolkit=toolkit, conda=["pytorch"])(env={"CONDA_OVERRIDE_CUDA": ""})
    build(cold_cudabox)
    assert inside(cold_cudabox, "python", "-c", REPORT) == f"{toolkit[:2]} True 3.0"


def test_an_extension_is_built_for_the_recipes_gpus(cold_cudabox, tmp_path):
    (tmp_path / "scale").mkdir()
    (tmp_path / "scale/setup.py").write_text(SETUP)
    (tmp_path / "scale/scale.cu").write_text(KERNEL)
    Locker(cold_cudabox, driver="535", gpus=["A100"], components=["nvcc"], pip=["torch", "./scale"])()
    build(cold_cudabox)
    probe = "import importlib.util as u, torch; torch.ops.load_library(u.find_spec('scale').origin); print(torch.ops.scale.scale)"
    assert inside(cold_cudabox, "python", "-c", probe) == "scale.scale"
    audit = cold_cudabox("check", "image", "--static", "--gpu", "V100", status=3).stdout
    assert re.search(r"/scale\..* has code only for sm_80, compute_80 ", audit)


def test_opennmt_starts(cold_cudabox, tmp_path):
    for file in PROJECT.glob("recipes/opennmt-py.*"):
        shutil.copy(file, tmp_path)
    build(cold_cudabox, "opennmt-py.json")
    for tool in "onmt_build_vocab", "onmt_train", "onmt_translate":
        assert f"usage: {tool}" in inside(cold_cudabox, tool, "--help")
