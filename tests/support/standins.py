"""Builds the stand-ins in tests/standins, which play a GPU, its driver and CUDA's libraries on the CPU.

tests/standins/gpu.h lists the variables that describe the GPU and make any part of it fail.
"""

import shutil
import subprocess

from support.tool import PROJECT

SOURCES = PROJECT / "tests/standins"

# fmt: off
SONAMES = {
    10000: {"cudart": "10.0", "cublas": "10.0", "cudnn": "7", "cufft": "10.0", "curand": "10.0", "cusolver": "10.0",
            "cusparse": "10.0", "nvrtc": "10.0", "nccl": "2"},
    11080: {"cudart": "11.0", "cublas": "11", "cudnn": "8", "cufft": "10", "curand": "10", "cusolver": "11",
            "cusparse": "11", "nvrtc": "11.2", "nccl": "2"},
    13000: {"cudart": "13", "cublas": "13", "cudnn": "9", "cufft": "12", "curand": "10", "cusolver": "12",
            "cusparse": "12", "nvrtc": "13", "nccl": "2"},
}
# fmt: on


def compile_standin(source, outputs, *flags):
    first, *copies = outputs
    first.parent.mkdir(parents=True, exist_ok=True)
    sources = [SOURCES / source, SOURCES / "gpu.c"]
    compiler = subprocess.check_output(PROJECT / "scripts/compiler", text=True).strip()
    subprocess.run([compiler, "-std=gnu23", "-O1", "-shared", "-fPIC", "-o", first, *sources, *flags, "-lm"], check=True)
    for copy in copies:
        shutil.copy(first, copy)
    return first.parent


def build_driver(folder):
    """libcuda and NVML."""
    return compile_standin("driver.c", [folder / "libcuda.so.1", folder / "libnvidia-ml.so.1"])


def build_runtime(folder, version=13000):
    output = folder / f"libcudart.so.{SONAMES[version]['cudart']}"
    return compile_standin("runtime.c", [output], f"-DRUNTIME_VERSION={version}")


def build_libraries(folder, version=13000):
    outputs = [folder / f"lib{name}.so.{suffix}" for name, suffix in SONAMES[version].items() if name != "cudart"]
    return compile_standin("libraries.c", outputs, f"-DRUNTIME_VERSION={version}")
