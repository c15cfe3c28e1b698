"""`run` and `check` under the real engines, on a real image. No GPU is lent: tests/gpu does that."""

import os
import signal
import subprocess
from contextlib import contextmanager

import pytest

from support.clusters import Apptainer, Enroot
from support.engines import Docker, Podman
from support.gpu_host import write_program
from support.programs import need, need_root
from support.tool import CUDABOX, Tool

AWKWARD = """a b, "c" 'd' $e `f` \\g"""


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """Two output folders of one image: engines for clusters start from the files that are shipped, if they are there."""
    tool = Tool(tmp_path_factory.mktemp("built"))
    recipe = tool.recipe({"toolkit": "12.9", "env": {"GREETING": AWKWARD}, "entrypoint": ["false"]})
    tool("build", recipe, "--format", "oci", "-o", "plain")
    tool("build", recipe, "--format", "oci,squashfs,sif", "-o", "shipped")
    return tool.folder


@contextmanager
def started(name, folder):
    """Gives the variables that make cudabox find the engine."""
    if name in ("podman", "docker", "docker-containerd"):
        with Podman() if name == "podman" else Docker(containerd_store=name != "docker") as engine:
            yield engine.env
    elif name in ("apptainer", "enroot"):
        yield (Apptainer if name == "apptainer" else Enroot)(folder).env
    elif name == "nvidia-runtime":  # NVIDIA's edits the bundle, and then becomes runc
        need("runc")
        need_root()
        write_program(folder / "nvidia-container-runtime", '#!/bin/sh\nexec runc "$@"\n')
        yield {"PATH": f"{folder}:{os.environ['PATH']}"}
    else:
        yield {}


NAMES = "builtin nvidia-runtime podman docker docker-containerd apptainer apptainer-shipped enroot enroot-shipped"


@pytest.fixture(scope="module", params=NAMES.split())
def under(request, built, tmp_path_factory):
    """The tool, with `target`: the image and the engine as arguments."""
    name = request.param.removesuffix("-shipped")
    tool = Tool(tmp_path_factory.mktemp("work dir, é"))
    tool.engine = name.removesuffix("-containerd")
    tool.target = built / ("plain" if name == request.param else "shipped"), "--engine", tool.engine
    with started(name, tmp_path_factory.mktemp("engine")) as env:
        tool.env |= env | {"CUDABOX_DRIVER_ROOT": str(built)}
        yield tool


def test_a_command_has_its_folder_variables_streams_and_status(under):
    script = 'printf "%s\\n" "$PWD" "$CUDA_HOME" "$GREETING" "$GIVEN" "$PASSED" "${TOKEN-unset}" "$1"; cat >made; exit 42'
    options = "-e", f"GIVEN={AWKWARD}", "-e", "PASSED"
    env = {"PASSED": "on", "TOKEN": "secret"}
    result = under("run", *under.target, *options, "--", "sh", "-c", script, "-", AWKWARD, input="in", env=env, status=42)
    assert result.stdout.splitlines() == [str(under.folder), "/usr/local/cuda", AWKWARD, AWKWARD, "on", "unset", AWKWARD]
    assert (under.folder / "made").read_text() == "in"


def test_mounts_and_shared_memory_are_the_hosts(under, tmp_path):
    (tmp_path / "set").write_text("rows\n")
    script = "cat /data/set && ! touch /data/new && test -w /tmp -a -w ~ && stat -c %d /dev/shm"
    result = under("run", *under.target, "--mount", f"{tmp_path}:/data:ro", "--", "sh", "-c", script)
    assert result.stdout == f"rows\n{os.stat('/dev/shm').st_dev}\n"


def test_a_signal_reaches_the_command(under):
    """podman passes signals on only from a moment after the container has started."""
    script = "trap 'exit 7' TERM; sleep 2; echo ready; for i in $(seq 600); do sleep 0.05; done"
    argv = [CUDABOX, "run", *under.target, "--", "sh", "-c", script]
    options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE}
    with subprocess.Popen(argv, env=under.env, cwd=under.folder, **options) as process:
        assert process.stdout.readline() == b"ready\n"
        process.send_signal(signal.SIGTERM)
        assert process.wait(60) == 7


def test_the_suite_runs_and_its_report_names_the_engine(under):
    report = under.json("check", *under.target, "--no-audit", status=4)
    assert (report["engine"], report["checks"][0]["name"]) == (under.engine, "driver")


def test_builtin_runs_the_suite_on_a_real_image_with_no_privilege(built, stranger, gpu_host):
    gpu_host()
    report = stranger.json("check", stranger.copy(built / "plain", "image"), "--only", "driver-api")
    assert {check["name"]: check["status"] for check in report["checks"]}["driver-api"] == "passed"
