"""Papers whose environment files build source packages, from `init` to a running image.

conda-forge, its Python and compiler, and PyPI are real. Other channels, git hosts and nvcc 11.6 are stand-ins.
Gaussian Splatting pins Python 3.7.13, which only `defaults` has; tests/cli/test_papers.py locks that."""

import pytest

from support.channel import File
from support.papers import Paper
from support.repository import commit, git, write

GAUSSIAN_SPLATTING = """
name: gaussian_splatting
channels: [pytorch, conda-forge, defaults]
dependencies:
  - cudatoolkit=11.6
  - python=3.7.12
  - pip=22.3.1
  - pytorch=1.12.1
  - pip:
    - submodules/diff-gaussian-rasterization
    - submodules/simple-knn
"""
STABLE_DIFFUSION = """
name: ldm
channels: [pytorch, defaults]
dependencies:
  - python=3.8.5
  - pip=20.3
  - cudatoolkit=11.3
  - pytorch=1.11.0
  - numpy=1.19.2
  - pip:
    - einops
    - -e git+file://{host}/taming-transformers@master#egg=taming-transformers
    - -e git+file://{host}/CLIP@main#egg=clip
    - -e .
"""
NVCC = '#!/bin/sh\nexec g++ -x c++ -DNVCC=\\"11.6\\" "$@"\n'
KERNEL = 'extern "C" const char *made_by() { return "nvcc " NVCC ", GCC " __VERSION__; }\n'
EXTENSION = """
import os, subprocess, setuptools, torch
subprocess.check_call([os.environ["CUDA_HOME"] + "/bin/nvcc", "-shared", "-fPIC", "kernel.cu", "-o", "{0}/kernel.so"])
setuptools.setup(name="{0}", packages=["{0}"], package_data={{"": ["*.so"]}})
"""
LOADER = """
import ctypes
made_by = ctypes.CDLL(__path__[0] + "/kernel.so").made_by
made_by.restype = ctypes.c_char_p
"""


def add_pytorch(paper, version, python, toolkit):
    old = {"timestamp": 1640000000000}
    module = {f"lib/python{python}/site-packages/torch/__init__.py": f"__version__ = '{version}'\n"}
    depends = [f"python {python}.*", f"cudatoolkit {toolkit}.*"]
    paper.channel("pytorch").add("pytorch", version, f"py{python}_cuda{toolkit}_0", files=module, depends=depends, **old)
    paper.channel("pytorch").add("cudatoolkit", f"{toolkit}.0", **old)
    paper.channel("defaults")


@pytest.fixture
def paper(real_cudabox):
    return Paper(real_cudabox)


def python(paper, code):
    paper.tool("build", "recipe.json", "--locked", "--no-check", "--format", "oci", "-o", "out/paper")
    return paper.tool("run", "out/paper", "--", "python", "-I", "-c", code).stdout.splitlines()


def test_gaussian_splattings_extensions_are_built_by_the_images_compiler(paper):
    add_pytorch(paper, "1.12.1", "3.7", "11.6")
    paper.site.publish("cuda", "11.6.2", {"cuda_nvcc": {"bin/nvcc": File(NVCC, 0o755)}})
    modules = ["diff_gaussian_rasterization", "simple_knn"]
    for name in modules:
        files = {"setup.py": EXTENSION.format(name), "kernel.cu": KERNEL, f"{name}/__init__.py": LOADER}
        write(paper.folder / "submodules" / name.replace("_", "-"), files)
    log = paper.init(GAUSSIAN_SPLATTING)
    assert "toolkit 11.6" in log and "nvcc, because" in log and "warning" not in log

    gcc = paper.lock()["gxx_impl_linux-64"]
    assert gcc.startswith("11.")
    found = python(paper, f"for name in {modules}: print(__import__(name).made_by().decode())")
    assert found == [f"nvcc 11.6, GCC {gcc}"] * 2


def test_stable_diffusion_is_as_it_was_on_its_day(paper, tmp_path_factory):
    add_pytorch(paper, "1.11.0", "3.8", "11.3")
    setup = "import setuptools\nsetuptools.setup(name='{}', py_modules=['{}'], install_requires=['torch', 'numpy'])\n"
    host, commits = tmp_path_factory.mktemp("git"), {}
    for folder, module in (("taming-transformers", "taming"), ("CLIP", "clip")):
        files = {"setup.py": setup.format(folder.lower(), module), f"{module}.py": "year = 2022\n"}
        commits[folder.lower()] = commit(host / folder, files, "2022-01-13")
        commit(host / folder, {f"{module}.py": "year = 2023\n"}, "2023-01-01")
    git(host / "taming-transformers", "branch", "--move", "master")
    environment = STABLE_DIFFUSION.format(host=host)
    files = {"environment.yml": environment, "setup.py": setup.format("latent-diffusion", "ldm"), "ldm.py": ""}
    commit(paper.folder, files, "2022-08-22")

    paper.init(environment, "--as-of", "git")
    locked = paper.lock()
    assert {name: paper[name]["path"] for name in commits} == commits
    assert locked["einops"] == "0.4.1" and "torch" not in locked and paper["numpy"]["kind"] == "conda"
    assert all(package.get("timestamp", 0) < 1661212800000 for package in paper.packages())
    code = "import clip, taming, ldm, torch, numpy; print(clip.year, taming.year, torch.__version__, numpy.__version__)"
    years, path = python(paper, code + "; print(ldm.__file__)")
    assert years == "2022 2022 1.11.0 1.19.2" and path.startswith("/opt/conda/")
