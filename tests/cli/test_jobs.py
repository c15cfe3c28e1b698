"""show --slurm and --kubernetes. tests/full/test_clusters.py gives these files to the real schedulers."""

import json
import os
import re
import subprocess

import pytest

from support.registry import write_login
from support.standin_registry import StandinRegistry

AWKWARD = ["echo", "it's", "$(HOME) $HOME", 'a "b"\nc']


@pytest.fixture
def program(cudabox, tmp_path):
    """Puts a shell script on PATH."""
    (tmp_path / "bin").mkdir()
    cudabox.env["PATH"] = f"{tmp_path}/bin:{os.environ['PATH']}"

    def write(name, script):
        (tmp_path / "bin" / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / "bin" / name).chmod(0o755)

    write("sinfo", "exit 1")
    return write


def test_a_job_uses_the_image_where_it_was_pushed(cudabox, small, program, tmp_path):
    small.attempt()
    assert "push it to docker://" in cudabox("show", "out/app", "--kubernetes", status=2).stderr
    assert "--format squashfs" in cudabox("show", "out/app", "--slurm", status=2).stderr
    cudabox.env |= write_login(tmp_path / "login")
    with StandinRegistry(tmp_path / "registry") as registry:
        digest = cudabox.json("push", "out/app", registry.reference(), "--no-attach")["digest"]
        assert f"{registry.host}#app:{digest}" in cudabox("show", "out/app", "--slurm").stdout
        for target, cache in ("out/app", "cache"), (registry.reference(), "another cache"):
            job = cudabox("show", target, "--kubernetes", env={"CUDABOX_CACHE": str(tmp_path / cache)}).stdout
            assert f'image: "{registry.host}/app@{digest}"' in job


@pytest.mark.parametrize("image", ["/data/my app.sif", "/data/my app.sqsh"])
def test_the_script_runs_the_command_only_after_the_checks(cudabox, small, program, image):
    small.attempt()
    script = cudabox("show", "out/app", "--slurm", "--image", image, "--nodes", 3, "--", *AWKWARD).stdout
    assert "#SBATCH --nodes=3\n" in script
    program("srun", "printf '%s\\0' \"$@\"; printf '\\1'; exit $CHECK")

    def steps(status):
        env = cudabox.env | {"SLURM_JOB_ID": "7", "SLURM_JOB_NUM_NODES": "3", "CHECK": str(status)}
        result = subprocess.run(["sh", "-c", script], env=env, capture_output=True, text=True)
        assert result.returncode == status
        return [step.split("\0")[:-1] for step in result.stdout.split("\1")[:-1]]

    check, command = steps(0)
    assert check[:2] == ["--ntasks=3", "--ntasks-per-node=1"] and check[-1] == "cudabox-check"
    assert (image if image.endswith(".sif") else f"--container-image={image}") in check
    assert command == check[:-1] + AWKWARD
    assert steps(3) == [check]


def test_a_typed_place_is_checked_and_a_relative_file_stays_a_file(cudabox, small, program):
    job = "show", small.recipe(), "--slurm", "--image"
    assert "--container-image=./images/app.sqsh " in cudabox(*job, "images/app.sqsh").stdout
    assert "only lower case" in cudabox(*job, "docker://registry.test/App", status=2).stderr
    assert "write docker://" in cudabox(*job, "registry.test/app:1", status=2).stderr


@pytest.mark.parametrize(
    ("features", "resources", "expected"),
    [
        ("ib,gpu-a100-40g\nv100\nH100,80", "gpu:4", '--gres=gpu:1\n#SBATCH --constraint="H100|gpu-a100-40g"\n'),
        ("(null)", "gpu:v100:8(S:0-1)\ngpu:nvidia_h100_80gb_hbm3:4", "--gres=gpu:nvidia_h100_80gb_hbm3:1\n\n"),
        ("(null)", "gpu:4", "--gres=gpu:1\n\n"),
    ],
)
def test_nodes_are_selected_by_the_clusters_own_names(cudabox, small, program, features, resources, expected):
    program("sinfo", f"""case $* in *%f) echo '{features}';; *%G) echo '{resources}';; esac""")
    recipe = small.recipe(gpus=["A100", "H100"])
    assert expected in cudabox("show", recipe, "--slurm", "--image", "/app.sif").stdout


def test_a_kubernetes_job_admits_just_the_nodes_that_can_run_it(cudabox, small):
    recipe = small.recipe("My_App.2", driver="535.54.03", gpus=["A100", "H100"])
    job = cudabox("show", recipe, "--kubernetes", "--image", "docker://registry.test/app:1", "--", *AWKWARD).stdout
    terms = [re.findall(r'key: \S+?(\w+\.\w+), operator: (\w+), values: \["(\d+)"', t) for t in job.split("matchExpressions")[1:]]

    def admits(*numbers):
        node = dict(zip(["version.major", "version.minor", "compute.major", "compute.minor"], numbers))
        return any(all(node[key] > int(n) if op == "Gt" else node[key] == int(n) for key, op, n in t) for t in terms)

    assert admits(535, 54, 8, 0) and admits(550, 0, 9, 0)
    assert not admits(535, 53, 8, 0) and not admits(530, 99, 9, 0) and not admits(550, 0, 7, 0)
    assert 'name: "my-app-2"' in job
    assert json.loads(re.findall(r"command: (.*)", job)[1]) == [word.replace("$", "$$") for word in AWKWARD]
