"""Source packages, built in the real sandbox by a stand-in backend."""

import shutil
from pathlib import Path

import pytest

from support.locks import Locker
from support.python import SITE, serve_pip
from support.repository import commit, write

PYPROJECT = "[build-system]\nrequires = ['backend']\nbuild-backend = 'backend'\n"
BACKEND = """import zipfile
def build_wheel(folder):
    exec(open("about.py").read(), about := {"requires": [], "version": "1.0"})
    name, info = about["name"], "{name}-{version}.dist-info/".format(**about)
    with zipfile.ZipFile(folder + "/built.whl", "w") as wheel:
        wheel.write("about.py", name + ".py")
        wheel.writestr(info + "WHEEL", "Wheel-Version: 1.0")
        fields = [f"Name: {name}", f"Version: {about['version']}", *("Requires-Dist: " + r for r in about["requires"])]
        wheel.writestr(info + "METADATA", "\\n".join([*fields, "Provides-Extra: fast"]))
    return "built.whl"
"""
KEYS = {"bytecode": False, "env": {"LD_LIBRARY_PATH": "/opt/conda/lib", "PYTHONPATH": f"/{SITE}"}}


@pytest.fixture
def index(small):
    with serve_pip(small, runs_in_image=True) as served:
        served.add("backend", files={"backend.py": BACKEND})
        yield served


@pytest.fixture
def lock(small, index):
    return Locker(small.tool, toolkit="12.9", channels=["./channel"], **KEYS)


def project(name, code=""):
    return {"pyproject.toml": PYPROJECT, "about.py": f"name = {name!r}\n{code}\n"}


def test_a_build_sees_its_source_and_the_image_and_nothing_of_the_users(small, index, lock):
    prying = f"""import os, socket, library
assert "TOKEN" not in os.environ and not os.path.exists({str(small.folder)!r}) and not os.path.exists(".git")
assert [name for _, name in socket.if_nameindex()] == ["lo"] and not os.access("/opt/conda/bin", os.W_OK)
requires = ["packed"]"""
    write(small.folder / "local", project("local", prying) | {".git/HEAD": ""})
    write(small.folder / "packed-1.0", project("packed"))
    shutil.make_archive(index.folder / "packed/packed-1.0", "gztar", small.folder, "packed-1.0")
    index.add("library")
    small.tool.env["TOKEN"] = "hunter2"

    image = small(pip=["./local", "library"], **KEYS)
    assert {f"{SITE}/local.py", f"{SITE}/packed.py"} <= image.entries.keys()
    assert f"{SITE}/backend.py" not in image
    assert [tool["name"] for tool in lock.document()["build_packages"]] == ["backend"]
    assert (lock["packed"]["path"], lock["local"]["depends"]) == ("packed/packed-1.0.tar.gz", ["packed"])
    assert str(small.folder) not in lock.path.read_text()

    assert small("--offline", "--locked", "--compress", "gzip", pip=["./local", "library"], **KEYS).id == image.id
    assert "Building" not in small.log
    write(small.folder / "local", project("local", "edited = True"))
    assert "edited" in small("--locked", pip=["./local", "library"], **KEYS).text(f"{SITE}/local.py")


def test_a_commit_stays_until_it_is_updated_and_can_be_fetched_again(small, lock):
    repository = small.folder / "tool"
    first = commit(repository, {f"python/{path}": text for path, text in project("tool", "first = 1").items()})
    pip = [f"git+file://{repository}#subdirectory=python"]
    lock(pip=pip)
    assert lock["tool"]["path"] == first
    second = commit(repository, {"python/about.py": "name = 'tool'"}, "2021-01-01")
    Path(small.tool.env["CUDABOX_CACHE"], "downloads/sha256", lock["tool"]["sha256"]).unlink()
    assert "first" in small(pip=[*pip, "backend"], **KEYS).text(f"{SITE}/tool.py")
    lock("--update", "tool", pip=pip)
    assert lock["tool"]["path"] == second
    assert "no branch, tag or commit `gone`" in lock.attempt(pip=[f"git+file://{repository}@gone"], status=1)


def test_pips_older_forms_of_a_path_and_its_extras(small, index, lock):
    write(small.folder / "local/python", project("local", """requires = ["library; extra == 'fast'"]"""))
    small.write({"requirements.txt": "file:local#egg=local[fast]&subdirectory=python"})
    index.add("library")
    assert lock(pip=["-r file:requirements.txt"]).keys() >= {"local", "library"}


@pytest.mark.parametrize(
    ("files", "status", "message"),
    [
        (project("broken", "import absent"), 1, "No module named 'absent'"),
        (project("kernel") | {"kernel.cu": "", "setup.py": "CUDAExtension"}, 2, 'add "nvcc"'),
        (project("greedy", "requires = ['home @ file:///home']"), 2, "no remote URL"),
        ({"pyproject.toml": "[build-system]\nrequires = ['-e /home']"}, 2, "only packages from an index"),
        ({"README": ""}, 1, "neither a pyproject.toml nor a setup.py"),
    ],
)
def test_failures_name_their_cause(small, lock, files, status, message):
    write(small.folder / "local", files)
    assert message in lock.attempt(pip=["./local"], status=status)
    assert not lock.path.exists()
