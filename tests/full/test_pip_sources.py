"""Source packages, built by conda-forge's Python and compiler with the real setuptools."""

import json
import shutil
import tarfile

import pytest

from support.channel import Channel
from support.locks import Locker
from support.repository import commit, git, write
from support.tool import Tool

SETUP = "from setuptools import Extension, setup\nsetup(name={name!r}, version='1.0', {more})\n"
MODULE = """#include <Python.h>
static struct PyModuleDef module = {PyModuleDef_HEAD_INIT, "fast", "compiled in the image", -1};
PyMODINIT_FUNC PyInit_fast(void) { return PyModule_Create(&module); }
"""
PRYING = """import os, socket
assert "TOKEN" not in os.environ and os.environ["FROM_RECIPE"] == "yes"
assert not os.path.exists({secret!r}) and not os.path.exists(".git")
assert [name for _, name in socket.if_nameindex()] == ["lo"]
assert not os.access("/opt/conda/bin", os.W_OK)
"""


def package(folder, name, more="", files=None, prologue=""):
    write(folder, {"setup.py": prologue + SETUP.format(name=name, more=more), **(files or {})})


@pytest.fixture
def lock(real_cudabox):
    return Locker(real_cudabox, toolkit="12.9", conda=["python=3.11"], bytecode=False)


def python(tool, code):
    tool("build", "app.json", "--locked", "--no-check", "--format", "oci")
    return tool("run", "out/app", "--", "python", "-c", code).stdout.strip()


def test_archives_and_folders_build_in_isolation_and_again_from_a_bundle(lock, real_cudabox, tmp_path):
    write(tmp_path, {"secret": "hunter2"})
    extension = "ext_modules=[Extension('fast', ['fast.c'])], install_requires=['docopt'], extras_require={'x': ['six']}"
    stale = {"build/lib.linux-x86_64-cpython-311/stale.py": "", ".git/HEAD": ""}
    package(tmp_path / "fast", "fast", extension, {"fast.c": MODULE, **stale}, PRYING.format(secret=f"{tmp_path}/secret"))
    flit = "[build-system]\nrequires = ['flit_core']\nbuild-backend = 'flit_core.buildapi'\n"
    project = "[project]\nname = 'packed'\nversion = '2'\ndescription = ''\n"
    write(tmp_path / "packed-2", {"pyproject.toml": flit + project, "packed.py": ""})
    with tarfile.open(tmp_path / "packed.tar.gz", "w:gz") as archive:
        archive.add(tmp_path / "packed-2", "packed-2")

    real_cudabox.env["TOKEN"] = "hunter2"
    lock.base["env"] = {"FROM_RECIPE": "yes"}
    assert {"fast", "packed", "docopt", "six"} <= lock(pip=["./fast[x]", "./packed.tar.gz"]).keys()
    tools = {tool["name"] for tool in lock.document()["build_packages"]}
    assert {"flit-core", "gxx_impl_linux-64"} <= tools
    assert not tools & {found["name"] for found in lock.packages()}
    assert str(tmp_path) not in lock.path.read_text()
    probe = "import docopt, fast, packed, importlib.util as u; print(fast.__doc__, u.find_spec('stale'))"
    assert python(real_cudabox, probe) == "compiled in the image None"
    first = real_cudabox.json("build", "app.json", "--no-check", "--format", "oci")

    real_cudabox("bundle", "app.json", "-o", "app.bundle")
    shutil.rmtree(tmp_path / "fast")
    (tmp_path / "packed.tar.gz").unlink()
    elsewhere = Tool(tmp_path, cache=tmp_path / "cache")
    again = elsewhere.json("build", "app.bundle", "--offline", "--no-check", "--format", "oci", "-o", "again")
    assert again["image_id"] == first["image_id"]
    shutil.rmtree(tmp_path / "cache")


def test_editable_branches_are_locked_to_the_commits_of_their_day(lock, real_cudabox, tmp_path):
    """Stable Diffusion's: `taming` has no __init__.py, so only an editable install can import it."""
    repository = tmp_path / "taming"
    commit(tmp_path / "inner", {"nested.py": "found = True\n"})
    commit(repository, {"README": ""})
    git(repository, "submodule", "add", "../inner", "taming/inner")
    package(repository, "taming-transformers", "packages=[], install_requires=['numpy']")
    then = commit(repository, {"taming/model.py": "year = 2022\n"}, "2022-08-22")
    commit(repository, {"taming/model.py": "year = 2023\n"}, "2022-08-23")
    package(tmp_path / "paper", "paper", "py_modules=['paper']", {"paper.py": ""})

    real_cudabox.env |= {"GIT_CONFIG_COUNT": "1", "GIT_CONFIG_KEY_0": "protocol.file.allow", "GIT_CONFIG_VALUE_0": "always"}
    pip = [f"-e git+file://{repository}@main#egg=taming-transformers", "-e ./paper", "einops"]
    Channel(tmp_path / "toolkit").add("cudatoolkit", "11.3.1", timestamp=1600000000000)  # spares a gigabyte
    lock.base["channels"] = ["./toolkit", "conda-forge"]
    found = lock(toolkit="11.3", conda=["python=3.8", "pip=20.3", "setuptools=59", "numpy"], pip=pip, as_of="2022-08-22")
    assert (found["einops"], lock["numpy"]["kind"], lock["taming-transformers"]["path"]) == ("0.4.1", "conda", then)
    probe = "import paper, taming.model as m, taming.inner.nested as n; print(m.year, n.found, paper.__file__)"
    assert python(real_cudabox, probe) == "2022 True /opt/conda/src/paper/paper.py"


def test_an_editable_project_that_holds_its_recipe_is_locked_by_env_and_bundled_as_it_is_built(real_cudabox, tmp_path):
    package(tmp_path / "paper", "paper", "py_modules=['paper']", {"paper.py": ""})
    recipe = {"toolkit": "12.9", "conda": ["python=3.11"], "bytecode": False, "pip": ["-e ."]}
    write(tmp_path, {"paper/app.json": json.dumps(recipe)})
    assert real_cudabox("env", "paper/app.json", "-o", "env", "--", "python", "-V").stdout.startswith("Python 3.11")
    real_cudabox("bundle", "paper/app.json", "-o", "app.bundle")
    assert real_cudabox.json("show", "app.bundle")["image_id"] == real_cudabox.json("show", "paper/app.json")["image_id"]
