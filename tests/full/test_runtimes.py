"""Other people's tools read and run what cudabox writes."""

import json
import os
import re
import shlex
from pathlib import Path

import pytest

from support.engines import Docker, Podman
from support.programs import need, need_root, run
from support.tool import Tool

SHOW = ("bash", "-c", "echo $CUDA_HOME $CUDA_VERSION $GREETING; ldconfig -p | grep -c 'libcudart.so.12 '")
SHOWN = "/usr/local/cuda 12.9 hello\n1\n"
ENGINES = {"podman": Podman, "docker-classic": Docker, "docker-containerd": lambda: Docker(containerd_store=True)}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """The tool, with a real image in out/app."""
    tool = Tool(tmp_path_factory.mktemp("runtimes"))
    tool("build", tool.recipe({"toolkit": "12.9", "env": {"GREETING": "hello"}}), "--format", "oci,rootfs,docker")
    return tool


@pytest.fixture(params=ENGINES)
def engine(request):
    with ENGINES[request.param]() as started:
        yield started


def test_the_docker_format_loads_and_runs(built, engine):
    engine("load", "--input", built.folder / "out/app/image.tar")
    assert engine.run("--pull=never", "app", *SHOW) == SHOWN


def test_push_names_the_image_and_prints_a_line_that_runs_it(built, engine):
    pushed = built.json("push", "out/app", f"{engine.program}:lab/app:1", env=engine.env)
    assert engine.run("--pull=never", "lab/app:1", *SHOW) == SHOWN
    without_gpus = re.sub(r" -it (--gpus all|--device \S+)", " --network=none", pushed["run"][0])
    assert engine(*shlex.split(without_gpus)[1:], *SHOW) == SHOWN
    assert built.json("push", "out/app", f"{engine.program}:", env=engine.env)["sent"] == 0
    assert sorted(name.split("/")[-1] for name in engine("images", "--format", "{{.Repository}}:{{.Tag}}").split()) == [
        "app:1",
        "app:latest",
    ]


def test_skopeo_copies_the_layout(built, tmp_path):
    need("skopeo")
    run("skopeo", "copy", f"oci:{built.folder}/out/app/oci:latest", f"oci:{tmp_path}/copy:1")
    report = json.loads((built.folder / "out/app/report.json").read_text())
    assert json.loads(run("skopeo", "inspect", f"oci:{tmp_path}/copy:1"))["Digest"] == report["digest"]


def describe(root):
    def facts(path):
        status = path.lstat()
        content = os.readlink(path) if path.is_symlink() else hash(path.read_bytes()) if path.is_file() else None
        return status.st_mode, status.st_uid, status.st_gid, int(status.st_mtime), content

    return {str(path.relative_to(root)): facts(path) for path in root.rglob("*")}


def test_the_rootfs_is_the_tree_that_podman_stacks(built, tmp_path):
    need_root()
    run("tar", "-xf", built.folder / "out/app/rootfs.tar.zst", "--numeric-owner", "--delay-directory-restore", "-C", tmp_path)
    with Podman() as podman:
        image = podman("pull", "--quiet", "oci:out/app/oci", cwd=built.folder).strip()
        try:
            stacked = describe(Path(podman("image", "mount", image).strip()))
        finally:
            podman("image", "unmount", image)
    assert len(stacked) > 500
    assert describe(tmp_path) == stacked
