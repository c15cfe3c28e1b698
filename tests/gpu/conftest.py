"""Tests that need a real GPU. They skip what the host lacks, and print what they measure.

Recipes and their locks stay in build/gpu, so a host with no network can run them with that folder and a cache.
"""

import json
import os
import tempfile
from pathlib import Path

import pytest

from support import host_cuda
from support.gpu import RECIPES
from support.programs import need_root
from support.stranger import Stranger
from support.tool import PROJECT, Tool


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
        recipe = (RECIPES if keys else PROJECT / "recipes") / f"{name}.json"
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
def anyone(request, real_cudabox):
    """The tool, run by root and by an ordinary user."""
    if request.param == "root":
        need_root()
        yield real_cudabox
    else:
        with Stranger() as stranger:
            stranger.env["PATH"] = os.environ["PATH"]
            yield stranger
