"""One small project for each way in which CMake finds CUDA."""

from pathlib import Path

MAIN = '#include <cuda_runtime.h>\n#include <stdio.h>\nint main() { int v; cudaRuntimeGetVersion(&v); printf("%d\\n", CUDART_VERSION); }\n'
KERNEL = "__global__ void fill(int *out) { *out = 1; }\n"
PROJECTS = {
    "project": "project(x CUDA)\nadd_executable(app ../main.cu)",
    "enable_language": "project(x CXX)\nenable_language(CUDA)\nadd_executable(app ../main.cu)",
    "FindCUDA": "project(x CXX)\nfind_package(CUDA REQUIRED)\ncuda_add_executable(app ../main.cu)",
    "FindCUDAToolkit": """project(x CXX)\nfind_package(CUDAToolkit REQUIRED)\nadd_executable(app ../main.cpp)
        target_link_libraries(app CUDA::cudart)""",
}


def write_projects(folder):
    """Gives a shell command which builds and runs them all at once. Each prints its toolkit's version, as in 12090."""
    for name, text in PROJECTS.items():
        Path(folder, name).mkdir(parents=True)
        version = "3.20" if name == "FindCUDA" else "3.20...4.4"  # newer policies remove that module
        Path(folder, name, "CMakeLists.txt").write_text(f"cmake_minimum_required(VERSION {version})\n{text}\n")
    Path(folder, "main.cu").write_text(KERNEL + MAIN)
    Path(folder, "main.cpp").write_text(MAIN)
    steps = [f"cmake -S {name} -B {name}/b >&2 && cmake --build {name}/b >&2 && {name}/b/app" for name in PROJECTS]
    return f"cd {folder} && ({' & '.join(steps)} & wait)"
