"""The static audit on real packages, against cuobjdump and the real loader."""

import json
import re
import shutil
import zipfile
from pathlib import Path

import pytest

from support.audits import audit
from support.objects import library, link
from support.programs import conda_forge, run
from support.small import SmallBuilds
from support.tool import PROJECT, cold_tool

RECIPES = sorted(path for path in (PROJECT / "recipes").glob("*.json") if not path.name.endswith(".lock.json"))
TORCH = {
    11: {"toolkit": "11.8", "pip": ["torch==2.0.1"], "bytecode": False},
    12: {"driver": "535", "pip": ["torch==2.10.0", "torchvision"], "bytecode": False},
    13: {"driver": "580", "pip": ["torch==2.11.0"], "bytecode": False},
}
SITE_PACKAGES = re.compile(r".*/site-packages/")
COMPARED = re.compile(r"/(libcublas(Lt)?|libcudnn_(ops|cnn)\w*|libnccl|libtorch_cuda)\.so[.\d]*$")

# Prints, for every ELF file, the libraries that the loader does not find for it.
ASK_THE_LOADER = """
import json, os, re, subprocess
missing = {}
for top in "/opt", "/usr":
    for folder, _, names in os.walk(top):
        for path in (os.path.join(folder, name) for name in names):
            if not os.path.islink(path) and open(path, "rb").read(4) == b"\\x7fELF":
                argv, env = ["/lib64/ld-linux-x86-64.so.2", path], os.environ | {"LD_TRACE_LOADED_OBJECTS": "1"}
                trace = subprocess.run(argv, env=env, capture_output=True, text=True).stdout
                missing[path] = re.findall(r"(\\S+) => not found", trace)
print(json.dumps(missing))
"""


@pytest.fixture(scope="module")
def tool(tmp_path_factory):
    folder = tmp_path_factory.mktemp("audits")
    yield cold_tool(folder)
    run("rm", "-rf", folder)


def assert_clean(found):
    """And not because some file's symbols went unchecked."""
    assert not found.ids("error") and not [name for name in found.findings if name.startswith("unread:")]


@pytest.mark.parametrize("recipe", RECIPES, ids=lambda path: path.stem)
def test_the_ready_recipes_pass(cold_cudabox, recipe):
    for file in recipe, recipe.with_suffix(".lock.json"):
        shutil.copy(file, cold_cudabox.folder)
    assert_clean(audit(cold_cudabox, recipe.name))


def test_condas_pytorch_passes(tool):
    found = audit(tool, tool.recipe({"toolkit": "12.9", "conda": ["pytorch"], "gpus": ["A100", "H100"]}))
    assert_clean(found)
    assert found.checks["device code"]["detail"] == "native on sm_80, sm_90"
    assert "/opt/conda/lib/libtorch_cuda.so" in found.libraries


def containers(data):
    """Each starts with a mark and its size."""
    for mark in re.finditer(bytes.fromhex("50ed55ba01001000") + b"(....)\0\0\0\0", data, re.DOTALL):
        yield data[mark.start() : mark.end() + int.from_bytes(mark[1], "little")]


def architectures(file, cuda):
    """As cuobjdump lists them, with the PTX that the driver links at load time. It misses cuBLAS's own section."""
    cuobjdump = conda_forge("cuda-cuobjdump=12.1" if cuda == 11 else "cuda-cuobjdump") / "bin/cuobjdump"  # 13 refuses sm_35
    dump, section = run(cuobjdump, "--all-fatbin", file), file.with_name("section.fatbin")
    run("objcopy", "-O", "binary", "--only-section=.cask_resource", file, section)
    if section.write_bytes(b"".join(containers(section.read_bytes()))):
        dump += run(cuobjdump, section)
    found = re.findall(r"Fatbin (elf|ptx) code:\n=+\narch = sm_(\w+)", dump)
    return {f"{'sm' if kind == 'elf' else 'compute'}_{arch}" for kind, arch in found}


@pytest.mark.parametrize("cuda", [pytest.param(11, marks=pytest.mark.slow), 12, pytest.param(13, marks=pytest.mark.slow)])
def test_pips_torch_passes_and_its_architectures_are_those_of_cuobjdump(tool, tmp_path, cuda):
    found = audit(tool, tool.recipe(TORCH[cuda], f"torch{cuda}"), "--gpu", "A100")
    assert_clean(found)
    listed = {SITE_PACKAGES.sub("", file): {*item["native"], *item["ptx"]} for file, item in found.libraries.items()}

    expected, downloads = {}, Path(tool.json("cache")["folder"], "downloads/sha256")
    for package in json.loads((tool.folder / f"torch{cuda}.lock.json").read_text())["packages"]:
        if package["kind"] == "wheel":
            with zipfile.ZipFile(downloads / package["sha256"]) as wheel:
                for name in filter(COMPARED.search, wheel.namelist()):
                    file = Path(wheel.extract(name, tmp_path))
                    expected[name] = architectures(file, cuda)
                    file.unlink()
    assert len(expected) >= 6 and all(expected.values())
    assert {name: listed.get(name) for name in expected} == expected


@pytest.mark.slow
def test_torch_for_cuda_11_7_is_known_to_fail_on_an_h100(tool):
    assert "no-device-code:libtorch_cuda.so" in audit(tool, tool.recipe(TORCH[11], "torch11"), "--gpu", "H100").ids("error")


def test_missing_libraries_are_those_that_the_real_loader_misses(tool):
    recipe = tool.recipe(TORCH[12], "torch12")
    findings = audit(tool, recipe).findings
    predicted = {name.split(":")[1]: finding["file"] for name, finding in findings.items() if "missing-library" in name}
    script = f"import torch, torchvision\nassert torchvision.extension._has_ops()\n{ASK_THE_LOADER}"
    missing = json.loads(tool("run", recipe, "--", "python", "-c", script).stdout)
    assert predicted and all(name in missing[file] for name, file in predicted.items())

    # A plug-in that is traced alone also misses what its host has loaded, and the driver's libraries.
    supplied = {Path(file).name for file in missing} | {"libcuda.so.1", "libnvidia-ml.so.1"}
    unsupplied = {name for names in missing.values() for name in names if not any(f.startswith(name) for f in supplied)}
    assert unsupplied - {"libdebconfclient.so.0"} == predicted.keys()  # that one is for dpkg's scripts


@pytest.mark.parametrize("base, loads", [("slim", True), ("debian:13", False)])
def test_an_executable_stack_is_refused_where_the_real_loader_refuses_it(real_cudabox, base, loads):
    build = SmallBuilds(real_cudabox)
    module = "lib/python3.12/site-packages/torch/_C.abi3.so"
    opener = f'void *dlopen(const char *, int); int main(void) {{ return !dlopen("/opt/conda/{module}", 2); }}'
    build.write({"opener.c": opener})
    files = {module: library("_C.abi3.so", "-Wl,-z,execstack"), "bin/python3.12": link(build.folder / "opener.c")}
    build.channel.add("old", files=files)
    recipe = build.recipe(base=base, conda=["old"])
    assert audit(real_cudabox, recipe).ids("error") == (set() if loads else {"refused:_C.abi3.so"})
    real_cudabox("run", recipe, "--", "python3.12", status=0 if loads else 1)
