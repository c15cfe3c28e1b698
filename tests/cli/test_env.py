"""`env`, `use` and `shell-init`, with stand-in toolkits."""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from support.channel import PLACEHOLDER, File
from support.nvidia import Site
from support.programs import run
from support.shells import DUMP, SHELLS, in_shell, variables

AWKWARD = "it's $(touch ran) `x` \\ [y] {z \"q\" =a ~ 模型"


@pytest.fixture
def host(small, tmp_path):
    small.tool.env["CUDABOX_ENVS"] = str(tmp_path / "envs")
    for version in ("12.0", "13.0"):
        files = {"bin/nvcc": File(f"#!/bin/sh\necho {version}\n", 0o755), "targets/x86_64-linux/lib/libcudart.so": version}
        small.channel.add_toolkit(version, files)
        small.recipe(version, toolkit=version, env={f"ONLY_{version[:2]}": AWKWARD, "SHARED": version})
    return small


def folder_of(host, *args):
    return Path(host.tool.json("env", *args)["folder"])


@pytest.mark.parametrize("shell", SHELLS)
def test_switching_leaves_no_trace(host, shell):
    own = {"CUDA_HOME": AWKWARD + "\n\udcff", "LD_LIBRARY_PATH": "/own::/more", "SHARED": ""}
    steps = [DUMP, "cudabox use 12.0.json", "nvcc", DUMP, "cudabox use 13.0.json", "nvcc", DUMP, "cudabox use"]
    parts = in_shell(host.tool, shell, *steps, "cudabox use --off", DUMP, "cudabox use --off", env=own)
    before, first, second, after = map(variables, parts[1::2])
    assert parts[2:5:2] == ["12.0\n", "13.0\n"] and after == before
    folder = folder_of(host, "12.0.json")
    assert first["ONLY_12"] == AWKWARD and not (host.folder / "ran").exists()
    assert first["LD_LIBRARY_PATH"] == f"{folder}/usr/local/cuda/lib64:/own::/more"
    assert first["CUDACXX"] == f"{folder}/usr/local/cuda/bin/nvcc" and "NVIDIA_VISIBLE_DEVICES" not in first.keys() - before
    assert "ONLY_12" not in second and not [value for value in second.values() if str(folder) in value]
    assert [line[:8] for line in parts[6].splitlines()] == ["  12.0  ", "* 13.0  "]


@pytest.mark.parametrize("shell", SHELLS)
def test_the_users_later_changes_and_a_failed_switch_stay(host, shell):
    edit = "set -gx PATH /mine $PATH && set -gx SHARED mine" if shell == "fish" else "export PATH=/mine:$PATH SHARED=mine"
    steps = ["cudabox use 12.0.json", edit, "! cudabox use missing.json", "cudabox use --help", "nvcc", DUMP]
    parts = in_shell(host.tool, shell, DUMP, *steps, "cudabox use --off", DUMP)
    before, after = variables(parts[1]), variables(parts[5])
    assert "--off" in parts[2] and parts[2].endswith("12.0\n")
    assert after == before | {"PATH": "/mine:" + before["PATH"], "SHARED": "mine"}


@pytest.mark.parametrize("shell", ["bash", "zsh"])
def test_an_images_user_and_prompt_do_not_reach_the_shell(host, shell):
    host.recipe(toolkit="12.0", env={"UID": "1234", "PS1": "$(touch ran)", "PROMPT_COMMAND": "touch ran"})
    steps = ["PS1=mine", "cudabox use app.json", "nvcc", 'echo "$PS1$PROMPT_COMMAND $UID"', "cudabox use --off", "echo $PS1"]
    assert in_shell(host.tool, shell, *steps) == [f"12.0\nmine {os.getuid()}\nmine\n"]


def test_env_prints_exports_or_runs_a_command(host):
    exports = host.tool("env", "12.0.json", "-o", "a folder").stdout
    assert run("sh", "-c", exports + 'nvcc; printf %s "$ONLY_12"') == "12.0\n" + AWKWARD
    host.tool("env", "13.0.json")
    assert host.tool("env", "13", "--", "sh", "-c", "nvcc; exit 7", status=7).stdout == "13.0\n"
    assert "no file, folder or environment" in host.tool("env", "11", status=2).stderr
    assert "shell-init" in host.tool("use", "13", status=2).stderr


@pytest.fixture
def relocatable(host):
    binary = f"\x7fx\0-L{PLACEHOLDER}/lib:{PLACEHOLDER}/lib64\0after\0/opt/conda/literal\0end"
    files = {"lib/a.pc": File(f"prefix={PLACEHOLDER}\n", prefix="text"), "lib/b": File(binary, 0o755, "binary")}
    files |= {"lib/m.py": File(PLACEHOLDER, prefix="text"), "lib/__pycache__/m.cpython-311.pyc": "stale"}
    files |= {"share/plain": "/opt/conda", "bin/tool": File("#!/opt/conda/bin/sh\n/opt/conda\n", 0o755)}
    files |= {"etc/conda/activate.d/a.sh": 'export FLAGS="-I$CONDA_PREFIX/include -L/x/opt/conda"'}
    host.channel.add("tool", files=files)
    return len(binary)


@pytest.mark.parametrize("steps", [[], ["ln -s /opt/conda/share/plain /usr/local/bin/link"]], ids=["packages", "image"])
def test_the_prefix_moves_to_the_folder(host, relocatable, steps):
    made = host.tool.json("env", host.recipe(conda=["tool"], run=steps))
    prefix = Path(made["folder"], "opt/conda")
    assert (prefix / "lib/a.pc").read_text() == f"prefix={prefix}\n"
    binary = (prefix / "lib/b").read_text()
    assert [*filter(None, binary.split("\0"))] == ["\x7fx", f"-L{prefix}/lib:{prefix}/lib64", "after", "/opt/conda/literal", "end"]
    assert len(binary) == relocatable and (prefix / "share/plain").read_text() == "/opt/conda"
    assert (prefix / "bin/tool").read_text() == f"#!{prefix}/bin/sh\n/opt/conda\n"
    assert not [*prefix.glob("lib/__pycache__/*")] and not Path(made["folder"], "etc").exists()
    assert made["variables"]["FLAGS"] == f"-I{prefix}/include -L/x/opt/conda"
    assert not steps or Path(made["folder"], "usr/local/bin/link").resolve() == prefix / "share/plain"


@pytest.mark.parametrize("name, words", [("a b", "space"), ("$(x)", "sign"), ("x" * 200, "too long"), ("a:b", "colon")])
def test_a_folder_that_packages_cannot_name_is_refused(host, relocatable, name, words):
    assert words in host.tool("env", host.recipe(conda=["tool"]), "-o", f"new/{name}", status=2).stderr
    assert not [*host.folder.glob("new/*")]


def test_files_are_shared_and_an_edit_reaches_no_image_or_new_environment(host):
    path = "opt/conda/targets/x86_64-linux/lib/libcudart.so"
    first, second = (folder_of(host, "12.0.json", "-o", name) / path for name in "ab")
    assert first.samefile(second) and first.stat().st_mode & 0o222 == 0
    first.chmod(0o644)
    first.write_text("edit")
    assert (folder_of(host, "12.0.json", "-o", "c") / path).read_text() == "12.0"
    assert host(toolkit="12.0").text(path) == "12.0"
    assert (folder_of(host, "b", "--force") / path).read_text() == "12.0"
    shutil.rmtree(host.folder / "cache")
    assert host.tool("env", "c", "--", "nvcc").stdout == "12.0\n"


def test_nothing_of_the_users_is_replaced(host):
    folder = folder_of(host, host.recipe(toolkit="12.0"))
    host.write({folder / "opt/conda/mine": "", folder / "opt/conda/__pycache__/x.pyc": "", "project/file": ""})
    assert folder_of(host, "app.json") == folder
    assert "1 added or changed file, such as `opt/conda/mine`" in host.tool("env", host.recipe(toolkit="13.0"), status=1).stderr
    (folder / "opt/conda/mine").unlink()
    assert host.tool("env", "app.json", "--", "nvcc").stdout == "13.0\n"
    assert "neither empty" in host.tool("env", "app.json", "-o", "project", "--force", status=2).stderr
    assert "works only in" in host.tool("env", folder.rename(host.folder / "moved"), status=1).stderr


def test_nvidias_own_archives_give_the_same_layout(host):
    Site(host.folder / "site").publish("cuda", "12.4.1", {"cuda_cudart": {"lib/libcudart.so.12": "NVIDIA's"}})
    host.tool.env["CUDABOX_MIRROR_NVIDIA_REDIST"] = str(host.folder / "site")
    made = host.tool.json("env", host.recipe(toolkit="12.4", toolkit_from="nvidia"))["variables"]
    assert made["LD_LIBRARY_PATH"] == made["CUDA_HOME"] + "/lib64"
    assert Path(made["LD_LIBRARY_PATH"], "libcudart.so.12").read_text() == "NVIDIA's"


def test_several_may_make_one_environment_at_once(host):
    with ThreadPoolExecutor(4) as pool:
        assert {*pool.map(lambda _: host.tool("env", "12.0.json", "--", "nvcc").stdout, range(4))} == {"12.0\n"}


def test_a_bundle_is_a_target(host):
    host.tool("bundle", "12.0.json", "-o", "old.bundle")
    assert host.tool("env", "old.bundle", "--", "nvcc").stdout == "12.0\n"
