"""Real toolkits on the host, with no container."""

from pathlib import Path

import pytest

from support.cmake import write_projects
from support.programs import conda_forge, debian, need, run
from support.shells import DUMP, SHELLS, in_shell, variables
from support.tool import Tool

VERSIONS = ["12.0", "12.9", "13.0"]


@pytest.fixture(scope="module")
def host(tmp_path_factory):
    tool = Tool(tmp_path_factory.mktemp("toolkits"))
    tool.env["CUDABOX_ENVS"] = str(tool.folder / "envs")
    for version in VERSIONS:
        tool.recipe({"toolkit": version, "gpus": ["A100"], "components": ["nvcc"]}, f"cuda-{version}")
    return tool


@pytest.mark.parametrize("shell", SHELLS)
def test_switching_gives_each_nvcc_and_then_the_original_environment(host, shell):
    switches = [f"cudabox use cuda-{version}.json && nvcc -V" for version in VERSIONS]
    _, before, output, after, _ = in_shell(host, shell, DUMP, *switches, "cudabox use --off", DUMP)
    assert [line.split()[4] for line in output.splitlines() if "release" in line] == [f"{version}," for version in VERSIONS]
    assert variables(after) == variables(before)


@pytest.mark.parametrize("version", VERSIONS)
def test_cmake_finds_each_toolkit_in_all_four_ways(host, tmp_path, version):
    need("cmake")
    (output,) = in_shell(host, "bash", f"cudabox use cuda-{version}.json", write_projects(tmp_path))
    assert output.split() == [version.replace(".", "0") + "0"] * 4


def test_python_and_its_scripts_work_from_the_folder(host):
    recipe = host.recipe({"toolkit": "12.9", "conda": ["python=3.11", "pip"], "pip": ["tabulate"]}, "python")
    prefix = Path(host.json("env", recipe)["folder"], "opt/conda")
    code = "import ssl, sysconfig; print(sysconfig.get_config_var('LIBDIR'), ssl.get_default_verify_paths().openssl_cafile)"
    assert run(prefix / "bin/python", "-c", code).split() == [f"{prefix}/lib", f"{prefix}/ssl/cert.pem"]
    assert str(prefix) in run(prefix / "bin/pip", "--version")
    assert run(prefix / "bin/tabulate", "-f", "tsv", input="a b") == "a\tb\n"


def lmod():
    return conda_forge("lmod") / "lmod/lmod/libexec/lmod"


def environment_modules():
    need("tclsh")
    return f"tclsh {debian('environment-modules')}/usr/lib/modulecmd.tcl"


@pytest.mark.parametrize("system", [lmod, environment_modules])
def test_the_module_loads_and_unloads(host, tmp_path, system):
    awkward = """it's $HOME [exit] {a "b" \\ `c`"""
    recipe = host.recipe({"toolkit": "12.9", "gpus": ["A100"], "components": ["nvcc"], "env": {"NOTE": awkward}}, "module")
    (tmp_path / "cuda").mkdir()
    (tmp_path / "cuda/12.9").write_text(host("env", recipe, "--modulefile").stdout)
    module = f'eval "$({system()} bash %s cuda/12.9)"'
    steps = [DUMP, module % "load", "nvcc -V", DUMP, module % "unload", DUMP]
    parts = in_shell(host, "bash", *steps, env={"PATH": "/usr/bin", "MODULEPATH": str(tmp_path), "HOME": str(tmp_path)})
    before, loaded, after = map(variables, parts[1::2])
    assert "release 12.9" in parts[2] and loaded["NOTE"] == awkward
    assert after["PATH"] == before["PATH"] and "NOTE" not in after and "CUDACXX" not in after
