"""Small stand-in Python packages, and an index that holds them."""

import hashlib
import io
import json
import zipfile
from pathlib import Path

from support.server import Server


def metadata(name, version, requires=(), extras=()):
    fields = [("Metadata-Version", "2.1"), ("Name", name), ("Version", version)]
    fields += [("Requires-Dist", spec) for spec in requires] + [("Provides-Extra", extra) for extra in extras]
    return "".join(f"{key}: {value}\n" for key, value in fields)


def wheel(folder, name, version="1.0", *, tag="py3-none-any", files=None, **fields):
    """Writes a wheel, by default of one module that has its `version`, and returns its path."""
    module = name.replace("-", "_")
    info = f"{module}-{version}.dist-info"
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w") as archive:
        members = {f"{info}/METADATA": metadata(name, version, **fields), f"{info}/RECORD": ""}
        members[f"{info}/WHEEL"] = f"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: {tag}\n"
        for path, text in ((files or {f"{module}.py": f"version = {version!r}\n"}) | members).items():
            archive.writestr(zipfile.ZipInfo(path), text)
    path = Path(folder) / f"{module}-{version}-{tag}.whl"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(out.getvalue())
    return path


class Index(Server):
    """Serves a folder with a subfolder for each project, as JSON with upload times or as HTML."""

    def __init__(self, folder, **options):
        super().__init__(folder, **options)
        self.dates = {}

    def add(self, name, version="1.0", *, date="2020-01-01", **options):
        path = wheel(self.folder / name, name, version, **options)
        self.dates[path] = date
        return path

    def describe(self, path):
        digest = hashlib.sha256(path.read_bytes()).hexdigest()
        uploaded = self.dates.get(path, "2020-01-01") + "T12:00:00Z"
        return {"filename": path.name, "url": path.name, "hashes": {"sha256": digest}, "upload-time": uploaded}

    def answer(self, handler, fault):
        project = self.folder / handler.record.path.strip("/")
        if not project.is_dir() or self.password and not handler.headers["Authorization"]:
            return super().answer(handler, fault)
        files = [self.describe(path) for path in sorted(project.iterdir())]
        kind = "application/vnd.pypi.simple.v1+json"
        if kind in handler.headers.get("Accept", ""):
            return handler.reply(200, json.dumps({"files": files}).encode(), {"Content-Type": kind})
        links = "".join(f'<a href="{file["url"]}">{file["filename"]}</a>' for file in files)
        return handler.reply(200, links.encode(), {"Content-Type": "text/html"})
