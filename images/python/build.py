"""Describes or builds one source package with its own backend (PEP 517, PEP 660). Runs in the sandbox.

request.json says what to do, and the report or the wheel goes to /build/result. The report lists
`build_requires`, and has `metadata` once the request has `provided` all of them. Works on Python 3.6.
"""

import email
import importlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path
from typing import Any, Dict

SOURCE, RESULT = Path("/build/source"), Path("/build/result")
REQUEST = json.loads(Path(__file__).with_name("request.json").read_text())
TOP = Path(REQUEST["folder"])
PROJECT = TOP / REQUEST.get("subdirectory", "")
COMPILED = {".c", ".cc", ".cpp", ".cxx", ".cu", ".pyx"}


def unpack() -> None:
    if SOURCE.is_dir():
        shutil.copytree(str(SOURCE), str(TOP), symlinks=True)
        for pattern in ("build/lib*", "build/temp.*", "build/bdist.*", "*.egg-info"):  # from builds on the host
            for stale in PROJECT.glob(pattern):
                shutil.rmtree(str(stale), ignore_errors=True)
        return
    scratch = Path(tempfile.mkdtemp(dir=str(TOP.parent)))
    shutil.unpack_archive(str(SOURCE), str(scratch), "zip" if zipfile.is_zipfile(str(SOURCE)) else "tar")
    inside = list(scratch.iterdir())
    (inside[0] if len(inside) == 1 and inside[0].is_dir() else scratch).rename(TOP)


def read_toml(path: Path) -> Dict[str, Any]:
    for name in ("tomllib", "pip._vendor.tomli", "pip._vendor.toml"):
        try:
            return importlib.import_module(name).loads(path.read_text(encoding="utf-8-sig"))
        except ImportError:
            continue
    sys.exit("this Python cannot read pyproject.toml")


def build_system() -> Dict[str, Any]:
    described = PROJECT / "pyproject.toml"
    if not described.exists() and not (PROJECT / "setup.py").exists():
        sys.exit("it has neither a pyproject.toml nor a setup.py")
    default = {"requires": ["setuptools>=40.8.0", "wheel"], "build-backend": "setuptools.build_meta:__legacy__"}
    return {**default, **(read_toml(described).get("build-system", {}) if described.exists() else {})}


def run(*argv: str) -> None:
    status = subprocess.call([sys.executable, *argv], cwd=str(PROJECT))
    if status:
        sys.exit(status)


def hook(name: str, *arguments: Any) -> Any:
    """Its result, or None if the backend has no such hook. Backends expect a new process for each."""
    with tempfile.NamedTemporaryFile("r") as answer:
        run(__file__, name, json.dumps(arguments), answer.name)
        return json.load(answer)


def serve_hook(name: str, arguments: str, answer: str) -> None:
    system = build_system()
    sys.path[:1] = [str(PROJECT / folder) for folder in system.get("backend-path", [])]
    module, _, attribute = system["build-backend"].partition(":")
    backend = importlib.import_module(module)
    for part in filter(None, attribute.split(".")):
        backend = getattr(backend, part)
    result = getattr(backend, name)(*json.loads(arguments)) if hasattr(backend, name) else None
    Path(answer).write_text(json.dumps(result))


def dist_info() -> Path:
    out = Path(tempfile.mkdtemp())
    if not hook("prepare_metadata_for_build_wheel", str(out)):
        shutil.unpack_archive(str(out / hook("build_wheel", str(out))), str(out), "zip")
    return next(out.glob("*.dist-info"))


def metadata() -> Dict[str, Any]:
    fields = email.message_from_string((dist_info() / "METADATA").read_text(encoding="utf-8"))
    return {
        "name": fields["Name"],
        "version": fields["Version"],
        "requires": fields.get_all("Requires-Dist", []),
        "extras": fields.get_all("Provides-Extra", []),
    }


def describe() -> Dict[str, Any]:
    suffixes = {path.suffix for path in PROJECT.rglob("*")}
    setup = (PROJECT / "setup.py").read_bytes() if (PROJECT / "setup.py").exists() else b""
    requires = list(build_system()["requires"])
    report = {
        "needs_compiler": bool(suffixes & COMPILED) or b"cffi_modules" in setup,
        "needs_nvcc": ".cu" in suffixes and b"CUDAExtension" in setup,
        "build_requires": requires,
    }
    provided = set(REQUEST["provided"])
    if provided.issuperset(requires):
        asked = hook("get_requires_for_build_editable") if REQUEST.get("editable") else None
        requires += asked or hook("get_requires_for_build_wheel") or []
    return {**report, "metadata": metadata()} if provided.issuperset(requires) else report


def add_files(wheel: zipfile.ZipFile, folder: Path, prefix: str) -> None:
    for path in sorted(folder.rglob("*")):
        if path.is_file() and folder in path.resolve().parents:
            entry = zipfile.ZipInfo(f"{prefix}/{path.relative_to(folder)}")
            entry.external_attr = path.stat().st_mode << 16
            with path.open("rb") as content, wheel.open(entry, "w", force_zip64=True) as member:
                shutil.copyfileobj(content, member)


def develop(out: Path) -> str:
    """What `setup.py develop` does, for a setuptools from before PEP 660."""
    run("setup.py", "egg_info", "build_ext", "--inplace")
    info = dist_info()
    (info / "WHEEL").write_text("Wheel-Version: 1.0\n")
    with zipfile.ZipFile(str(out / "editable.whl"), "w") as wheel:
        add_files(wheel, info, info.name)
        wheel.writestr(f"{TOP.name}.pth", f"{min(PROJECT.rglob('*.egg-info'), key=lambda p: len(p.parts)).parent}\n")
    return "editable.whl"


def build_editable(out: Path) -> str:
    """The wheel also carries the sources that it points at. Old projects rely on all of them being on the path."""
    is_setuptools = build_system()["build-backend"].startswith("setuptools")
    name = hook("build_editable", str(out), {"editable_mode": "compat"} if is_setuptools else None) or develop(out)
    for objects in PROJECT.glob("build/temp.*"):
        shutil.rmtree(str(objects))
    with zipfile.ZipFile(str(out / name), "a") as wheel:
        add_files(wheel, TOP, f"sources.data/data/{TOP.relative_to(sys.prefix)}")
    return name


def build() -> None:
    # torch's headers include those of CUDA's libraries, which its wheels bring.
    headers = sorted(map(str, Path(sys.prefix).glob("lib/python*/site-packages/nvidia/*/include")))
    if headers:
        os.environ["CPATH"] = ":".join(filter(None, [os.environ.get("CPATH"), *headers]))
    out = Path(tempfile.mkdtemp())
    name = build_editable(out) if REQUEST.get("editable") else hook("build_wheel", str(out))
    shutil.copyfile(str(out / name), str(RESULT))


if len(sys.argv) > 1:
    serve_hook(*sys.argv[1:])
else:
    unpack()
    if "provided" in REQUEST:
        RESULT.write_text(json.dumps(describe()))
    else:
        build()
