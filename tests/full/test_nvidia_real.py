"""NVIDIA's layouts, filled with the real compiler, runtime, cuBLAS and cuDNN that conda-forge repackages."""

import tarfile

import pytest

from support.channel import File
from support.nvidia import PLATFORM, Site, files_from
from support.programs import conda_forge, debian, run
from support.server import Server

# conda edits this file for its own layout, so it is written here with NVIDIA's paths.
PROFILE = """
TOP = $(_HERE_)/..
NVVMIR_LIBRARY_DIR = $(TOP)/$(_NVVM_BRANCH_)/libdevice
LD_LIBRARY_PATH += $(TOP)/lib:
PATH += $(TOP)/$(_NVVM_BRANCH_)/bin:$(_HERE_):
INCLUDES += "-I$(TOP)/$(_TARGET_DIR_)/include" $(_SPACE_)
LIBRARIES =+ $(_SPACE_) "-L$(TOP)/$(_TARGET_DIR_)/lib$(_TARGET_SIZE_)/stubs" "-L$(TOP)/$(_TARGET_DIR_)/lib$(_TARGET_SIZE_)"
"""
TOOLS = [f"bin/{name}" for name in ("nvcc", "ptxas", "nvlink", "fatbinary", "cudafe++", "crt/*")] + ["nvvm/**/*"]
PROGRAM = """
#include <cstdio>
#include <cudnn.h>
__global__ void twice(float *x) { x[threadIdx.x] *= 2; }
int main() {
    cudnnTensorDescriptor_t tensor;
    printf("%d %zu %d\\n", CUDART_VERSION, cudnnGetVersion() / 100, cudnnCreateTensorDescriptor(&tensor));
}
"""
LAUNCH = "__global__ void k() {}\nint main() { k<<<1, 1>>>(); return cudaGetLastError() == cudaSuccess; }\n"


@pytest.fixture(scope="module")
def real():
    return conda_forge("cuda-version=12.0", "cuda-nvcc-impl", "cuda-nvrtc", "libcublas", "cudnn=8.9")


def compiler(real):
    return files_from(real, *TOOLS) | {"bin/nvcc.profile": File(PROFILE)}


@pytest.mark.slow
def test_a_runfile_and_a_cudnn_archive_compile_and_link_a_cudnn_program(real_cudabox, real, tmp_path):
    makeself = debian("makeself") / "usr"
    toolkit = tmp_path / "pkg/builds/cuda-toolkit"
    for path, file in compiler(real).items():
        (toolkit / path).parent.mkdir(parents=True, exist_ok=True)
        (toolkit / path).symlink_to(file.link) if file.link else (toolkit / path).write_bytes(file.data)
    (toolkit / PLATFORM).mkdir(parents=True)
    run("cp", "-a", real / PLATFORM / "include", real / PLATFORM / "lib", toolkit / PLATFORM)
    runfile = "cuda_12.0.1_525.85.12_linux.run"
    options = ["--nocomp", "--nomd5", "--nocrc", "--header", makeself / "share/makeself/makeself-header.sh"]
    run(makeself / "bin/makeself", *options, "pkg", runfile, "CUDA", "touch", tmp_path / "executed", cwd=tmp_path)
    run("rm", "-r", tmp_path / "pkg")

    # Left uncompressed, because xz would take minutes.
    stem = "cudnn-linux-x86_64-8.9.7.29_cuda12-archive"
    with tarfile.open(tmp_path / f"{stem}.tar", "w") as tar:
        for path in (*real.glob("lib/libcudnn*"), *real.glob("include/cudnn*")):
            tar.add(path, f"{stem}/{path.relative_to(real)}")

    recipe = real_cudabox.recipe({"toolkit": runfile, "cudnn": f"{stem}.tar", "components": ["nvcc"]})
    real_cudabox("build", recipe, "--format", "oci")
    (tmp_path / "x.cu").write_text(PROGRAM)
    result = real_cudabox("run", "out/app", "--", "sh", "-c", "nvcc x.cu -lcudnn && ./a.out")
    assert result.stdout == "12000 89 0\n" and not (tmp_path / "executed").exists()
    run("rm", "-r", runfile, f"{stem}.tar", "out", cwd=tmp_path)


def test_redistributable_archives_compile_a_kernel(real_cudabox, real, tmp_path):
    runtime = files_from(real / PLATFORM, "include/**/*", "lib/libcudart*", "lib/libcudadevrt.a")
    with Server(tmp_path / "site") as server:
        Site(server.folder).publish("cuda", "12.0.1", {"cuda_cudart": runtime, "cuda_nvcc": compiler(real)})
        recipe = real_cudabox.recipe({"toolkit": "12.0", "toolkit_from": "nvidia", "components": ["nvcc"]})
        real_cudabox("build", recipe, "--format", "oci", env={"CUDABOX_MIRROR_NVIDIA_REDIST": server.url})
    (tmp_path / "x.cu").write_text(LAUNCH)
    real_cudabox("run", "out/app", "--", "nvcc", "-arch=sm_90", "x.cu", "-o", "x")
    assert b".text._Z1kv" in (tmp_path / "x").read_bytes()
