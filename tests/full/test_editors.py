"""What `ide` writes, used with the real compilers, debuggers and CMake."""

import json
import shutil
from pathlib import Path

import jsonschema
import pytest

from support.editor import Editor
from support.programs import need, run
from support.sshd import Sshd

HOST_CODE = """#include <cuda_runtime.h>
#include <stdio.h>
int main() {
    int version = CUDART_VERSION, count;
    cudaGetDeviceCount(&count);
    printf("%d\\n", version);
}
"""


@pytest.fixture
def project(real_cudabox, tmp_path):
    real_cudabox.env |= {"CUDABOX_ENVS": str(tmp_path / "envs"), "XDG_STATE_HOME": str(tmp_path / "state")}
    real_cudabox.folder = tmp_path / "project"
    real_cudabox.folder.mkdir()
    real_cudabox.recipe({"toolkit": "12.9", "gpus": ["A100"], "components": ["nvcc", "gdb"]})
    (real_cudabox.folder / "host.cpp").write_text(HOST_CODE)
    (real_cudabox.folder / "main.cu").write_text(HOST_CODE + "__global__ void fill(int *out) { *out = 1; }\n")
    return real_cudabox


def build_run_and_debug(project):
    assert Editor(project, "main.cu").task("cudabox: run, active file").stdout == "12090\n"
    assert Editor(project, "main.cu").debug("cudabox: cuda-gdb, active file", 5, "version") == "12090"
    assert Editor(project, "host.cpp").debug("cudabox: gdb, active file", 5, "version") == "12090"


def test_on_this_host(project):
    project("ide", "app.json")
    build_run_and_debug(project)


@pytest.mark.slow
def test_on_a_server(project, tmp_path):
    with Sshd(tmp_path / "sshd") as far:
        project.env |= far.env
        project("ide", "app.json", "--on", "far")
        build_run_and_debug(project)


def test_the_cmake_preset_is_valid_and_builds(project):
    need("cmake")
    project("ide", "app.json")
    schema = next(Path(shutil.which("cmake")).resolve().parents[1].glob("share/cmake*/Help/manual/presets/schema.json"))
    jsonschema.validate(*(json.loads(path.read_text()) for path in (project.folder / "CMakeUserPresets.json", schema)))
    (project.folder / "CMakeLists.txt").write_text("project(x CXX CUDA)\nadd_executable(app main.cu)")
    run("sh", "-c", "cmake --preset cudabox && cmake --build --preset cudabox", cwd=project.folder)
    assert run(project.folder / "build/cudabox/app") == "12090\n"


def test_clangd_finds_the_toolkits_headers(project):
    need("clangd")
    (project.folder / ".clangd").write_text("CompileFlags:\n  Add: [-DMINE=12090]")
    (project.folder / "host.cpp").write_text(HOST_CODE + 'static_assert(CUDART_VERSION == MINE, "");\n')
    project("ide", "app.json")
    run("clangd", "--check=host.cpp", "--check-lines=1", cwd=project.folder)
