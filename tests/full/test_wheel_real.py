"""Real wheels, against what the real pip makes of them in the same image."""

import csv
import json
import posixpath
import shutil

from support.stacked import Stacked
from support.tool import user_cache

# Between them they have extensions, bundled libraries, headers, data, scripts, entry points and a namespace.
WHEELS = ["numpy", "greenlet", "sympy", "jupyter-core", "ninja", "jmespath", "protobuf", "nvidia-cuda-runtime-cu12"]
BASE = {"toolkit": "12.9", "conda": ["python=3.12", "pip"], "bytecode": False}
INSTALL = "python -B -m pip install --no-index --no-deps --no-compile --no-cache-dir /wheels/*.whl"
INSTALLERS_OWN = {"INSTALLER", "RECORD", "REQUESTED", "direct_url.json"}


def build(tool, name, **keys):
    tool("build", tool.recipe(BASE | keys, name), "--format", "oci", "--no-check")
    return Stacked(tool.folder / "out" / name)


def installed(image):
    """The mode and content of each file, and for a RECORD the files that it lists."""
    found = {}
    for path, (tar, member) in image.entries.items():
        name = posixpath.basename(path)
        if not path.startswith("opt/conda/") or not member.isfile() or name in INSTALLERS_OWN - {"RECORD"}:
            continue
        data = tar.extractfile(member).read()
        if name == "RECORD":
            data = {row[0] for row in csv.reader(data.decode().splitlines())}
            data = {listed for listed in data if posixpath.basename(listed) not in INSTALLERS_OWN}
        elif path.startswith("opt/conda/bin/") and data.startswith(b"#!"):
            # Launchers differ in how they tidy argv[0], and in which of Python's names they use.
            data = [line for line in data.splitlines()[1:] if line.startswith(b"from ") or b"sys.exit" in line]
        found[path] = (member.mode, data)
    return found


def test_wheels_are_installed_as_pip_installs_them(real_cudabox, tmp_path):
    ours = installed(build(real_cudabox, "ours", pip=WHEELS))
    (tmp_path / "wheels").mkdir()
    for package in json.loads((tmp_path / "ours.lock.json").read_text())["packages"]:
        if package["kind"] == "wheel":
            file = user_cache() / "downloads/sha256" / package["sha256"]
            shutil.copy(file, tmp_path / "wheels" / posixpath.basename(package["path"]))
    theirs = installed(build(real_cudabox, "theirs", files={"/wheels": "wheels"}, run=[INSTALL]))
    assert "opt/conda/include/python3.12/greenlet/greenlet.h" in theirs
    assert [path for path in {*ours, *theirs} if ours.get(path) != theirs.get(path)] == []
    assert "jupyter_core" in real_cudabox("run", "out/ours", "--", "jupyter", "--version").stdout
