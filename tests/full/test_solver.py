"""conda's half of a lock beside micromamba's answer to the same request, on conda-forge."""

import json
import os

import pytest

from support.locks import Locker
from support.programs import need, run

REQUESTS = [
    "python",
    "python=3.8 numpy",
    "python=3.10 scipy pandas matplotlib",
    "python=3.7 numpy<1.20",
    "python>=3.9,<3.12 scikit-learn",
    "numpy=1.26 libblas=*=*mkl",
    "python=3.11 jupyterlab",
    "python=3.12 pyarrow polars",
    "ripgrep fd-find bat",
    "git make cmake ninja",
    "gxx_linux-64=12",
    "rust",
    "go",
    "nodejs=20",
    "openjdk=17",
    "r-base",
    "postgresql",
    "ffmpeg",
    "py-opencv",
    "openmpi mpi4py",
    "hdf5=*=nompi* h5py",
    "openssl=1.1.1 python",
    "python=3.9 flask sqlalchemy requests",
    "pytest ruff mypy",
    "numba",
    "cupy",
    "libcublas cuda-nvrtc",
    "cudnn=9 nccl",
    "pytorch=*=cuda*",
    "pytorch=*=cpu*",
    "jaxlib=*=cuda*",
    "python=3.11 transformers",
    "zlib=1.2.13|1.3.1 xz!=5.6.4",
    "python~=3.10.0 pillow[version='>=9,<11']",
]
MORE_CUDA = "libarrow has CUDA builds, which micromamba passes over for newer CPU builds"
DIFFERENCES = {
    "python=3.12 pyarrow polars": MORE_CUDA,
    "openmpi mpi4py": "the best libxml2 needs ICU and the best libsqlite forbids it, so one of them must give way",
}


def micromamba(specs):
    target = {"CONDA_OVERRIDE_CUDA": "12.6", "CONDA_OVERRIDE_GLIBC": "2.36", "CONDA_OVERRIDE_LINUX": "4.18"}
    options = ["--dry-run", "--json", "--override-channels", "-c", "conda-forge", "--strict-channel-priority"]
    env = os.environ | target | {"CONDA_OVERRIDE_ARCHSPEC": "x86_64"}
    answer = json.loads(run("micromamba", "create", "-n", "oracle", *options, *specs, env=env, status=None))
    return {p["name"]: (p["version"], p["build"]) for p in answer["actions"]["LINK"]} if answer["success"] else None


@pytest.mark.parametrize("request_", REQUESTS)
def test_the_lock_is_micromambas_answer(real_cudabox, request_):
    need("micromamba")
    lock, specs = Locker(real_cudabox, toolkit="12.6"), request_.split()
    theirs = micromamba([*specs, "cuda-cudart=12.6", "cuda-version=12.6"])
    assert theirs
    lock(conda=specs)
    ours = {package["name"]: (package["version"], package["build"]) for package in lock.packages("conda")}
    if request_ in DIFFERENCES:  # then ours must at least be a whole and consistent answer in its eyes
        theirs = micromamba([*specs, *(f"{name}=={version}={build}" for name, (version, build) in ours.items())])
    assert ours == theirs


@pytest.mark.parametrize("name", ["pytorch", "xgboost"])
def test_where_micromamba_takes_a_cpu_build_we_never_do(real_cudabox, name):
    lock = Locker(real_cudabox)
    message = lock.attempt(toolkit="12.9", conda=[name], status=None)
    assert "cuda" in lock[name]["build"] if lock.path.exists() else "with toolkit" in message


def test_driver_535_gets_a_torch_for_cuda_12(real_cudabox):
    assert "nvidia-cuda-runtime-cu12" in Locker(real_cudabox)(driver="535", pip=["torch"])


def test_as_of_gives_an_old_torch_the_mkl_of_its_day(real_cudabox):
    found = Locker(real_cudabox)(toolkit="11.2", conda=["pytorch"], as_of="2023-06-01")
    assert found["mkl"] < "2024.1"
