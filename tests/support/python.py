"""What `pip` needs in a small image: the real uv, an index, and this machine's Python as a conda package."""

import functools
import importlib.util
import marshal
import re
import sys
import sysconfig
from pathlib import Path

from support.channel import File
from support.index import Index
from support.programs import conda_forge, run

PYTHON = "{}.{}".format(*sys.version_info)
SITE = f"opt/conda/lib/python{PYTHON}/site-packages"
MODULES = "email.message email.parser encodings.cp437 encodings.utf_8_sig json pathlib site socket subprocess tarfile tempfile tomllib zipfile gzip"


def launcher(program):
    return File(f'#!/bin/sh\nexec {program} "$@"\n', 0o755)


@functools.cache
def whole_python():
    """Enough of it to run in an image whose LD_LIBRARY_PATH has /opt/conda/lib."""
    listing = f"import sys, {', '.join(MODULES.split())}; print(*(getattr(m, '__file__', '') for m in sys.modules.values()))"
    library = Path(sysconfig.get_path("stdlib"))
    files = {"bin/python": File(Path(sys.executable).read_bytes(), 0o755), f"lib/python{PYTHON}/lib-dynload/README": ""}
    for path in map(Path, run(sys.executable, "-I", "-S", "-c", listing).split()):
        if path.suffix == ".py":
            code = marshal.dumps(compile(path.read_bytes(), path.name, "exec"))
            files[f"lib/python{PYTHON}/{path.relative_to(library)}c"] = importlib.util.MAGIC_NUMBER + bytes(12) + code
    for path in map(Path, re.findall(r"=> (/\S+)", run("ldd", sys.executable))):
        files[f"lib/{path.name}"] = path.read_bytes()
    return files


def serve_pip(small, runs_in_image=False):
    """Gives the index, which the caller closes."""
    small.channel.add("uv", "0.12.0", files={"bin/uv": launcher(conda_forge("uv=0.12") / "bin/uv")})
    files = whole_python() if runs_in_image else {f"bin/python{PYTHON}": launcher(sys.executable)}
    small.channel.add("python", f"{PYTHON}.0", files=files)
    index = Index(small.folder / "index")
    small.tool.env |= {"CUDABOX_MIRROR_PYPI": index.url, "CUDABOX_MIRROR_CONDA_FORGE": str(small.channel)}
    return index
