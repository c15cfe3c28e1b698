"""The formats for clusters, under real Apptainer, enroot and the kernel, and the SBOM under its readers."""

import json
import os
import shutil

import pytest

from support.channel import Channel
from support.clusters import Apptainer, Enroot
from support.programs import conda_forge, need, run
from support.stacked import Stacked
from support.tool import Tool

AWKWARD = """it's "$HOME" ${USER} `id` $(id) \\n # 数据"""
SHOW = "import ctypes, json, os; ctypes.CDLL('libcudart.so.12'); print(json.dumps(dict(os.environ)))"


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """The tool, with a real image in out/app."""
    tool = Tool(tmp_path_factory.mktemp("clusters"))
    script = {"etc/conda/activate.d/data.sh": 'export DATA="$CONDA_PREFIX/share/data"\n'}
    Channel(tool.folder / "channel").add("activated", files=script)
    recipe = {"toolkit": "12.9", "channels": ["./channel", "conda-forge"], "conda": ["python=3.12", "activated"]}
    recipe |= {"env": {"AWKWARD": AWKWARD, "PLAIN": "a b"}, "labels": {"paper": "10.1000/x"}}
    recipe |= {"entrypoint": ["echo", "entered"], "cmd": ["by", "default"]}
    tool("build", tool.recipe(recipe), "--format", "oci,squashfs,sif,sbom")
    return tool


@pytest.fixture(scope="module")
def out(built):
    return built.folder / "out/app"


@pytest.fixture(scope="module")
def preset(out):
    stacked = Stacked(out)
    config = json.loads(stacked.blob({"digest": stacked.id}).read_text())
    return dict(variable.split("=", 1) for variable in config["config"]["Env"])


def start(runtime, out, home, *command):
    """With the entrypoint skipped and the user's home folder mounted."""
    if runtime == "pyxis":
        env = {"HOME": str(home), "ENROOT_MOUNT_HOME": "y"}
        return Enroot(home.parent).start_like_pyxis(out / "rootfs.sqsh", "env", f"HOME={home}", *command, env=env)
    return Apptainer(home.parent).exec("--home", home, out / "image.sif", *command)


@pytest.mark.parametrize("runtime", ["apptainer exec", "pyxis"])
def test_without_the_entrypoint_the_environment_is_complete_and_the_home_folder_is_ignored(out, preset, tmp_path, runtime):
    home = tmp_path / "home"
    decoy = home / ".local/lib/python3.12/site-packages/decoy.py"
    decoy.parent.mkdir(parents=True)
    decoy.touch()
    find = "python -c 'import decoy; print(1)' 2>/dev/null || echo 0"
    script = f'python -c "{SHOW}"; {find}; unset PYTHONNOUSERSITE; {find}'
    shown, *found = start(runtime, out, home, "sh", "-c", script).splitlines()

    env = json.loads(shown)
    env["LD_LIBRARY_PATH"] = env["LD_LIBRARY_PATH"].removesuffix(":/.singularity.d/libs")
    assert preset["DATA"] == "/opt/conda/share/data" and preset["AWKWARD"] == AWKWARD
    assert {name: env.get(name) for name in preset} == preset
    assert found == ["0", "1"]  # the second shows that the decoy was there to be found


def test_apptainer_runs_inspects_and_extends_the_sif(out, tmp_path):
    apptainer, sif = Apptainer(tmp_path), out / "image.sif"
    assert apptainer("--silent", "run", sif) == "entered by default\n"
    assert apptainer("--silent", "run", sif, "with", "a b") == "entered with a b\n"
    assert apptainer.exec("--env", "PLAIN=mine", sif, "sh", "-c", "echo $PLAIN") == "mine\n"
    assert apptainer.exec("--containall", out / "rootfs.sqsh", "sh", "-c", "echo $PLAIN") == "a b\n"
    assert "paper: 10.1000/x" in apptainer("inspect", sif)

    copy = shutil.copy(sif, tmp_path)
    apptainer("sif", "add", "--datatype", "7", copy, out / "report.json")
    assert apptainer.exec(copy, "sh", "-c", "echo $CUDA_VERSION") == "12.9\n"


def test_enroot_starts_the_squashfs(out, tmp_path):
    enroot = Enroot(tmp_path)
    assert enroot.start(out / "rootfs.sqsh") == "entered by default\n"
    if not os.access("/dev/fuse", os.W_OK):
        pytest.skip("starting it without unpacking needs /dev/fuse")
    need("squashfuse", "fuse-overlayfs")
    assert enroot("start", out / "rootfs.sqsh", "mounted") == "entered mounted\n"


def test_the_sbom_is_valid_spdx(out):
    run(conda_forge("spdx-tools", "python=3.12") / "bin/pyspdxtools", "--version", "SPDX-2.3", "-i", out / "sbom.spdx.json")


def test_syft_reads_back_every_package(built, out):
    env = os.environ | {"SYFT_CHECK_FOR_APP_UPDATE": "false"}
    found = run(conda_forge("syft") / "bin/syft", "convert", out / "sbom.spdx.json", "-o", "syft-json", env=env)
    artifacts = {(artifact["type"], artifact["name"], artifact["version"]) for artifact in json.loads(found)["artifacts"]}
    locked = json.loads((built.folder / "app.lock.json").read_text())["packages"]
    assert {(package["kind"], package["name"], package["version"]) for package in locked} <= artifacts
    assert ("python", "pip") in {artifact[:2] for artifact in artifacts}
