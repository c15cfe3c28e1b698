"""What is installed on a GPU host, as a recipe's `files`. Each function skips the test if its part is missing."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from support.programs import need, run

SYSTEM_LIBRARIES = Path("/usr/lib/x86_64-linux-gnu")
LIBRARIES = ["cublas", "cudnn", "cufft", "curand", "cusolver", "cusparse", "nvrtc", "nccl"]

LIST_TORCH = """
import json, sys, pathlib, torch
torch.cuda.is_available()
site = pathlib.Path(torch.__file__).parents[1]
files = [pathlib.Path(vars(module).get("__file__") or "") for module in list(sys.modules.values()) if module]
tops = {"nvidia"} | {file.relative_to(site).parts[0] for file in files if file.is_relative_to(site)}
print(json.dumps([str(path) for path in site.iterdir() if path.name.removesuffix(".libs") in tops]))
"""


def home():
    need("nvcc")
    return Path(shutil.which("nvcc")).resolve().parents[1]


def release():
    need("nvcc")
    return re.search(r"release (\d+\.\d+)", run("nvcc", "-V"))[1]


def packages(folder, *names):
    """Copies these Debian or Ubuntu packages into `folder`, with all that they depend on."""
    need("dpkg-query", *names)
    rows = run("dpkg-query", "-Wf", "${Package}\t${Pre-Depends},${Depends}\n").splitlines()
    needs = {name: re.findall(r"[,|] ?([^ ,:]+)", "," + rest) for name, rest in (row.split("\t") for row in rows)}
    chosen = list(names)
    for name in chosen:
        chosen += {other for other in needs[name] if other in needs and other not in chosen}

    for listed in map(Path, run("dpkg-query", "-L", *chosen).splitlines()):
        path = listed.parent.resolve() / listed.name
        if listed.is_absolute() and path.is_relative_to("/usr") and not path.is_relative_to("/usr/share"):
            copy = folder / path.relative_to("/usr")
            if path.is_file() and not copy.is_symlink():
                copy.parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(path, copy, follow_symlinks=False)
    return {"/usr": str(folder)}


def tools():
    """nvcc with what it links by default, and the debugging tools that the host's toolkit has."""
    target = "targets/x86_64-linux"
    parts = ["bin", "nvvm", "compute-sanitizer", f"{target}/include", f"{target}/lib/libcuda*.a"]
    found = [path for part in parts for path in home().glob(part)]
    return {f"/usr/local/cuda-{release()}/{path.relative_to(home())}": str(path) for path in found}


def profiler():
    found = [*home().glob("nsight-compute-*/ncu"), *Path("/opt/nvidia/nsight-compute").glob("*/ncu")]
    if not found:
        pytest.skip("needs Nsight Compute")
    return {"/opt/nsight-compute": str(found[0].parent)}


def libraries():
    """Each under its soname, in a folder that does not shadow a wheel's own copies."""
    sonames = {}
    for stem in [*LIBRARIES, "nvJitLink"]:
        found = [path for folder in (home() / "lib64", SYSTEM_LIBRARIES) for path in folder.glob(f"lib{stem}*.so.*")]
        if not found:
            pytest.skip(f"needs lib{stem}")
        for path in sorted(found, key=lambda path: len(path.name)):
            sonames.setdefault(path.resolve(), path.name)
    return {str(SYSTEM_LIBRARIES / soname): str(path) for path, soname in sonames.items()}


def pytorch():
    """The one that `python3` imports, with the packages that it loads."""
    listing = subprocess.run(["python3", "-c", LIST_TORCH], capture_output=True, text=True)
    if listing.returncode != 0:
        pytest.skip(f"needs PyTorch: {listing.stderr.splitlines()[-1]}")
    return {f"/usr/lib/python3/dist-packages/{Path(path).name}": path for path in json.loads(listing.stdout)}
