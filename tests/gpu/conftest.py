"""Tests that need a real GPU. They skip what the host lacks, and print what they measure.

Recipes and their locks stay in build/gpu, so a host with no network can run them with that folder and a cache.
"""

import json
import os
import shutil
import tempfile
from pathlib import Path

import pytest

from support import host_cuda
from support.programs import need_root
from support.tool import CUDABOX, PROJECT, Tool


class NobodysTool(Tool):
    """A copy of the tool, run by the user `nobody` with `folder` as their home."""

    ID = 65534

    def __init__(self, folder):
        super().__init__(folder, cache=folder / "cache")
        os.chown(folder, self.ID, self.ID)
        self.program = shutil.copy(CUDABOX, folder)
        self.env.update(HOME=str(folder), USER="nobody", LOGNAME="nobody")

    def __call__(self, *args, **options):
        return super().__call__(*args, executable=self.program, user=self.ID, group=self.ID, extra_groups=[], **options)


@pytest.fixture(scope="session")
def public():
    """A folder that every user can read."""
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        yield Path(folder)


@pytest.fixture(scope="session", autouse=True)
def host(public):
    found = Tool(public).json("probe")
    if not found["driver"] or not found["gpus"]:
        pytest.skip("needs a GPU")
    return found


@pytest.fixture(scope="session")
def image(public):
    """Builds a recipe once, and gives its output folder. With no keys, it is the one of that name in recipes/."""

    def build(name, **keys):
        recipe = PROJECT / ("build/gpu" if keys else "recipes") / f"{name}.json"
        if not (public / name).exists():
            if keys:
                recipe.parent.mkdir(parents=True, exist_ok=True)
                recipe.write_text(json.dumps(keys))
            Tool(public)("build", recipe, "-o", name, "--format", "oci", "--no-check")
        return public / name

    return build


@pytest.fixture(scope="session")
def compiler(public):
    """The keys of a recipe that has the host's nvcc, debuggers, g++ and Python."""
    files = host_cuda.packages(public / "packages", "g++", "python3") | host_cuda.tools()
    return {"toolkit": host_cuda.release(), "files": files}


@pytest.fixture(params=["root", "user"])
def anyone(request, public):
    """The tool, run by root and by an ordinary user, in a folder of their own."""
    home = Path(tempfile.mkdtemp(dir=public))
    if request.param == "root":
        need_root()
    return NobodysTool(home) if request.param == "user" and os.geteuid() == 0 else Tool(home)
