"""From the shapes of well-known papers' environment files to locks, with stand-in channels and indexes.

Those that build source packages are in tests/full/test_papers_sources.py."""

import json

import pytest

from support.channel import File
from support.index import Index
from support.papers import Paper
from support.programs import conda_forge

STYLEGAN3 = """
name: stylegan3
channels: [pytorch, nvidia]
dependencies:
  - python >= 3.8
  - numpy>=1.20
  - pytorch = 1.9.1
  - cudatoolkit=11.1
  - ninja=1.10.2
"""
DINOV2 = """
channels: [defaults, conda-forge]
dependencies:
  - python=3.9
  - xformers::xformers=0.0.18
  - pip
  - pip:
    - --extra-index-url {url}
    - torch==2.0.0
"""
NERFSTUDIO = """
channels: [nvidia/label/cuda-12.4.0, conda-forge]
dependencies:
  - python=3.10.*
  - cuda=*
"""


@pytest.fixture
def paper(small):
    paper = Paper(small.tool)
    paper.channel("conda-forge").add("make")
    for gcc in ("9.5.0", "13.3.0", "14.2.0"):
        paper.channel("conda-forge").add("gxx_impl_linux-64", gcc)
    for python in ("3.7.12", "3.9.18", "3.10.14"):
        paper.channel("conda-forge").add("python", python)
    return paper


def test_stylegan3_gets_nvcc_and_is_told_that_an_h100_is_too_new(paper, cudabox):
    paper.channel("pytorch").add("pytorch", "1.9.1", "py3.9_cuda11.1_cudnn8.0.5_0", depends=["cudatoolkit 11.1.*"])
    paper.channel("nvidia").add("cudatoolkit", "11.1.74")
    for name, version in (("numpy", "1.19.5"), ("numpy", "1.21.0"), ("ninja", "1.10.2")):
        paper.channel("conda-forge").add(name, version)
    runfile = paper.site.folder / "cuda/11.1.1/local_installers/cuda_11.1.1_455.32.00_linux.run"
    runfile.parent.mkdir(parents=True)
    runfile.touch()

    log = paper.init(STYLEGAN3, "--gpu", "H100")
    message = "toolkit 11.1 has no code for sm_90 (H100); the first toolkit that has is 11.8"
    assert message in log and message in cudabox("lock", "recipe.json", status=2).stderr

    assert "plug-ins that compile on first use" in paper.init(STYLEGAN3, "--gpu", "A100")
    expected = {"python": "3.10.14", "numpy": "1.21.0", "pytorch": "1.9.1", "cuda-toolkit": "11.1.1", "gxx_impl_linux-64": "9.5.0"}
    assert expected.items() <= paper.lock().items()


def test_dinov2_obeys_channels_in_specs_and_option_lines(paper, cudabox, tmp_path):
    paper.channel("conda-forge").add_toolkit("12.2")
    paper.channel("conda-forge").add_toolkit("11.7")
    paper.channel("conda-forge").add("pip")
    paper.channel("conda-forge").add("xformers", "0.0.18")
    uv = File(f'#!/bin/sh\nexec {conda_forge("uv=0.12")}/bin/uv "$@"\n', 0o755)
    paper.channel("conda-forge").add("uv", "0.12.0", files={"bin/uv": uv})
    paper.mirror("xformers")
    paper.channel("defaults")
    with Index(tmp_path / "pypi") as pypi, Index(tmp_path / "whl") as extra:
        cudabox.env["CUDABOX_MIRROR_PYPI"] = pypi.url
        pypi.add("torch", "2.1.0")
        extra.add("torch", "2.0.0+cu117")
        paper.init(DINOV2.format(url=extra.url))
        assert "xformers" in cudabox("lock", "recipe.json", status=None).stderr
        assert not (tmp_path / "recipe.lock.json").exists()

        paper.channel("xformers").add("xformers", "0.0.18")
        assert {"torch": "2.0.0+cu117", "cudatoolkit": "11.7.1"}.items() <= paper.lock().items()
    assert (paper["xformers"]["source"], paper["torch"]["source"]) == ("conda:xformers", f"pypi:{extra.url}")


def test_nerfstudios_label_decides_the_toolkit(paper, tmp_path):
    label, forge = paper.channel("nvidia/label/cuda-12.4.0"), paper.channel("conda-forge")
    label.add("cuda", "12.4.0", depends=["cuda-cudart >=12.4"])
    label.add("cuda-cudart", "12.4.99")
    forge.add("cuda", "12.9.1", depends=["cuda-cudart >=12.9"])
    forge.add_toolkit("12.9")
    for name in ("cuda-nvcc-impl", "cuda-cudart-dev", "cuda-driver-dev_linux-64"):
        forge.add(name, "12.4.99")
    assert "toolkit 12.4, from `nvidia/label/cuda-12.4.0`" in paper.init(NERFSTUDIO)
    assert {"cuda": "12.4.0", "cuda-cudart": "12.4.99", "gxx_impl_linux-64": "13.3.0"}.items() <= paper.lock().items()
    assert json.loads((tmp_path / "recipe.lock.json").read_text())["target"]["toolkit"] == "12.4"


def test_a_pin_that_only_a_later_channel_has_is_met_there(paper):
    """Gaussian Splatting's Python 3.7.13 was never on conda-forge."""
    paper.channel("conda-forge").add_toolkit("11.6")
    paper.channel("defaults").add("python", "3.7.13")
    paper.init("channels: [conda-forge, defaults]\ndependencies: [python=3.7.13, cudatoolkit=11.6]\n")
    assert paper.lock()["python"] == "3.7.13" and paper["python"]["source"] == "conda:defaults"
