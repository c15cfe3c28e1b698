"""`init`: from each kind of file or tag to a recipe, with nothing dropped in silence."""

import json

import pytest

from support.repository import commit

DIGEST = "ab" * 32


@pytest.fixture
def init(cudabox):
    """Writes a file and gives what `init` makes of it: the recipe's keys, "notes" and "left_out"."""

    def write_and_import(name, text, *args):
        path = cudabox.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        result = cudabox.json("init", name, "-o", "-", *args)
        return result["recipe"] | {key: " | ".join(result[key]) for key in ("notes", "left_out")}

    return write_and_import


def has(result, **expected):
    assert {key: result.get(key) for key in expected} == expected


def test_a_recipe_is_written_once_and_never_overwritten(cudabox, tmp_path):
    (tmp_path / "requirements.txt").write_text("tqdm\n")
    assert "cudabox build recipe.json" in cudabox("init", "requirements.txt").stdout
    assert "overwrites nothing" in cudabox("init", "nvidia/cuda:12.4.1-base-ubuntu22.04", status=2).stderr
    assert json.loads((tmp_path / "recipe.json").read_text()) == {"driver": "535", "pip": ["tqdm"]}


@pytest.mark.parametrize(
    "tag, expected, left_out",
    [
        ("nvidia/cuda:12.4.1-cudnn-devel-ubuntu22.04", ("550", "12.4.1", "9", "devel", "ubuntu:22.04"), "compat"),
        ("nvcr.io/nvidia/cuda:11.8.0-cudnn8-runtime-ubuntu20.04", ("520", "11.8.0", "8", "runtime", "ubuntu:22.04"), "ubuntu20.04"),
        ("docker://NVIDIA/CUDA:13.0.1-base-rockylinux9", ("580", "13.0.1", None, "base", "debian:12"), "rockylinux9"),
    ],
)
def test_a_tag_of_nvidias(cudabox, tag, expected, left_out):
    result = cudabox.json("init", tag, "-o", "-")
    assert tuple(result["recipe"].get(key) for key in ("driver", "toolkit", "cudnn", "flavor", "base")) == expected
    assert left_out in " ".join(result["left_out"])


def test_what_is_neither_a_known_file_nor_a_tag_is_refused(cudabox, tmp_path):
    (tmp_path / "pyproject.toml").write_text("[project]\n")
    assert "docker://REF" in cudabox("init", "pytorch/pytorch:2.1.0", status=2).stderr
    assert "cannot read a file like" in cudabox("init", "pyproject.toml", status=2).stderr
    assert "absent.yml" in cudabox("init", "absent.yml", status=2).stderr
    assert not (tmp_path / "recipe.json").exists()


def test_an_export_from_linux_keeps_every_pin(init):
    specs = ["cudatoolkit=11.3.1=h2bc3f7f_2", "cudnn=8.2.1=cuda11.3_0", "python=3.8.13=h12debd9_0"]
    result = init("env.yml", f"name: lab\nchannels: [pytorch, defaults]\ndependencies: {specs}\nvariables:\n  SEED: 1.10\nprefix: /home/a\n")
    has(result, name="lab", driver="465", toolkit="11.3", cudnn="8.2", conda=specs, env={"SEED": "1.10"})
    has(result, channels=["pytorch", "defaults", "conda-forge"])
    assert "prefix" in result["left_out"] and "conda-forge" in result["notes"]


def test_an_export_from_windows_keeps_the_versions(init):
    result = init("env.yml", "dependencies:\n- python=3.9.7=h6244533_1\n- vc=14.2=h21ff451_1\n- pywin32  # [win]\n- pip:\n  - pywinpty==2\n")
    has(result, conda=["python==3.9.7"], pip=None)
    assert all(word in result["left_out"] for word in ("vc=14.2", "pywin32", "pywinpty", "build strings"))


def test_selectors_are_read_for_linux(init):
    selectors = {"a": "linux and not aarch64", "b": "osx and not arm64", "c": "win or unix", "d": "not linux", "e": "not win"}
    lines = "".join(f"- {name}  # [{selector}]\n" for name, selector in selectors.items())
    has(init("env.yml", f"dependencies:\n{lines}- sel(win): f\n- sel(linux): g\n"), conda=["a", "c", "e", "g"])


def test_an_explicit_list_keeps_channels_builds_and_digests(init):
    urls = f"https://mirror.test/conda-forge/linux-64/cudatoolkit-11.8.0-h4_13.conda#{DIGEST}\nhttps://lab.test/x/noarch/a-b-1%212-0.tar.bz2"
    result = init("spec.txt", f"# platform: linux-64\n@EXPLICIT\n{urls}\n")
    has(result, toolkit="11.8", channels=["conda-forge", "https://lab.test/x"])
    has(result, conda=[f"conda-forge::cudatoolkit=11.8.0=h4_13[sha256={DIGEST}]", "https://lab.test/x::a-b=1!2=0"])


@pytest.mark.parametrize(
    "text",
    [
        "# $ conda create --name <env> --file <this file>\ncudatoolkit=10.2.89=hfd_1\ntqdm=4.1=pypi_0\n",
        "# packages in environment at /e:\n# Name Version Build Channel\ncudatoolkit  10.2.89  hfd_1\ntqdm  4.1  pypi_0  pypi\n",
    ],
)
def test_the_output_of_conda_list(init, text):
    has(init("requirements.txt", text), toolkit="10.2", conda=["cudatoolkit=10.2.89=hfd_1"], pip=["tqdm==4.1"])


@pytest.mark.parametrize(
    "text, expected",
    [
        ("torch==2.1.0", {"toolkit": "12.1", "driver": "530", "conda": ["python=3.11"]}),
        ("torch==1.8.0; sys_platform == 'darwin'\ntorch==2.1.0; sys_platform != 'darwin'", {"toolkit": "12.1"}),
        ("torch>=1.7", {"toolkit": None, "driver": "535", "conda": None}),
        ("torch==2.5.1\nnvidia-cuda-runtime-cu11==11.8.89", {"toolkit": "11.8"}),
        ("tensorflow-gpu==2.4.1", {"toolkit": "11.0", "cudnn": "8", "conda": ["python=3.8"]}),
        ("# conda create --name paper python=3.8\ntqdm==4.1", {"conda": None, "pip": ["tqdm==4.1"]}),
        ("cupy-cuda11x", {"toolkit": "11", "driver": "520"}),
        ("torch\nflash-attn", {"components": ["nvcc"]}),
        ("python==3.9\ncudatoolkit==10.2\ntorch==1.7.0", {"conda": ["python=3.9", "cudatoolkit=10.2"], "pip": ["torch==1.7.0"]}),
        ("Package  Version\n------- ---\ntqdm     4.1", {"pip": ["tqdm==4.1"]}),
        ("a==1 \\\n  --hash=sha256:00\nb @ file:///croot/b_1/work", {"pip": ["a==1", "b"]}),
        ("torch==1.12.1+cu113", {"pip": ["torch==1.12.1+cu113", "--extra-index-url https://download.pytorch.org/whl/cu113"]}),
    ],
)
def test_requirements_tell_what_they_need(init, text, expected):
    has(init("requirements.txt", text + "\n"), **expected)


def test_paths_are_rebased_and_included_files_are_read_once(init, tmp_path):
    (tmp_path / "paper/ops").mkdir(parents=True)
    (tmp_path / "paper/ops/kernel.cu").touch()
    (tmp_path / "paper/base.txt").write_text("-r requirements.txt\ntqdm\n")
    result = init("paper/requirements.txt", "-r base.txt\n-e .\\ops\n-c pins.txt\n")
    has(result, pip=["tqdm", "-e ./paper/ops", "-c ./paper/pins.txt"], components=["nvcc"])


def test_a_project_is_found_from_the_folder_that_pip_runs_in(init, tmp_path):
    (tmp_path / "setup.py").touch()
    has(init("requirements/dev.txt", "-e .[test]\n-e file:.#egg=paper\n"), pip=["-e .[test]", "-e .#egg=paper"])
    (tmp_path / "requirements/setup.py").touch()
    has(init("requirements/dev.txt", "-e .\n"), pip=["-e ./requirements"])


def test_the_git_date_is_offered_and_taken_only_when_asked(init, cudabox, tmp_path):
    assert "git" not in init("requirements.txt", "tqdm\n")["notes"]
    assert "has a commit" in cudabox("init", "requirements.txt", "--as-of", "git", status=2).stderr
    commit(tmp_path, {}, "2022-08-23")
    offered = init("requirements.txt", "tqdm\n")
    assert '"as_of": "2022-08-23"' in offered["notes"] and "as_of" not in offered
    has(init("requirements.txt", "tqdm\n", "--as-of", "git"), as_of="2022-08-23")
