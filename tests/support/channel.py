"""Small stand-in conda packages, and channels that hold them."""

import hashlib
import io
import json
import tarfile
import zipfile
from dataclasses import dataclass
from pathlib import Path

import zstandard

PLACEHOLDER = "/opt/placeholder" + "_placehold" * 20
MTIME = 1700000000


@dataclass
class File:
    """A file with more to it than its content. `prefix` is "text" or "binary" if it holds PLACEHOLDER."""

    content: bytes | str = b""
    mode: int = 0o644
    prefix: str | None = None
    link: str | None = None

    @property
    def data(self):
        return self.content.encode() if isinstance(self.content, str) else self.content


def tar_bytes(files, mode="w"):
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode=mode) as tar:
        for path, file in files.items():
            entry = tarfile.TarInfo(path)
            entry.mode, entry.mtime, entry.size = file.mode, MTIME, len(file.data)
            if file.link:
                entry.type, entry.linkname = tarfile.SYMTYPE, file.link
            if path.endswith("/"):
                entry.type, entry.mode = tarfile.DIRTYPE, 0o755
            tar.addfile(entry, io.BytesIO(file.data))
    return out.getvalue()


def paths_entry(path, file):
    entry = {
        "_path": path,
        "path_type": "softlink" if file.link else "hardlink",
        "sha256": hashlib.sha256(file.data).hexdigest(),
        "size_in_bytes": len(file.data),
    }
    return entry | ({"prefix_placeholder": PLACEHOLDER, "file_mode": file.prefix} if file.prefix else {})


def package_bytes(stem, extension, index, files, pack=None):
    """`files` maps paths to text, bytes or a File. Those under info/ are metadata. `pack` compresses the rest."""
    files = {path: file if isinstance(file, File) else File(file) for path, file in files.items()}
    payload = {path: file for path, file in files.items() if not path.startswith("info/")}
    paths = {"paths": [paths_entry(*item) for item in payload.items()], "paths_version": 1}
    info = {"info/index.json": File(json.dumps(index)), "info/paths.json": File(json.dumps(paths))}
    info |= {path: file for path, file in files.items() if path not in payload}
    if extension == ".tar.bz2":
        return tar_bytes(info | payload, "w:bz2")
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w") as archive:
        archive.writestr(zipfile.ZipInfo("metadata.json"), '{"conda_pkg_format_version": 2}')
        for part, members, compress in (("pkg", payload, pack), ("info", info, None)):
            packed = (compress or zstandard.compress)(tar_bytes(members))
            archive.writestr(zipfile.ZipInfo(f"{part}-{stem}.tar.zst"), packed)
    return out.getvalue()


class Channel:
    """A channel in a folder. Its repodata is current after every change, and str() gives its path."""

    def __init__(self, folder, subdir="linux-64"):
        self.folder, self.subdir = Path(folder), subdir
        self.records = {subdir: {}, "noarch": {}}
        self.write()

    def __str__(self):
        return str(self.folder)

    def add(self, name, version="1.0", build="0", *, files=None, extension=".conda", pack=None, **fields):
        """`fields` go into the record: depends, constrains, noarch, timestamp... Returns the package's path."""
        subdir = "noarch" if fields.get("noarch") else self.subdir
        index = {"name": name, "version": version, "build": build, "build_number": 0, "depends": []}
        index |= {"license": "MIT", "subdir": subdir, "timestamp": MTIME * 1000, **fields}
        stem = f"{name}-{version}-{build}"
        data = package_bytes(stem, extension, index, {f"share/{name}": stem} if files is None else files, pack)
        path = self.folder / subdir / (stem + extension)
        path.write_bytes(data)
        digests = {"sha256": hashlib.sha256(data).hexdigest(), "md5": hashlib.md5(data).hexdigest()}
        self.records[subdir][path.name] = {"size": len(data), **digests, **index}
        self.write()
        return path

    def add_toolkit(self, version="12.9", files=None):
        """The least that a recipe with this toolkit needs."""
        major = version.split(".")[0]
        self.add("cuda-version", version, noarch="generic", constrains=[f"__cuda >={major}"])
        name = "cuda-cudart" if int(major) >= 12 else "cudatoolkit"
        return self.add(name, f"{version}.1", depends=[f"cuda-version {version}.*"], files=files)

    def remove(self, path):
        del self.records[path.parent.name][path.name]
        path.unlink()
        self.write()

    def write(self):
        for subdir, records in self.records.items():
            repodata = {"info": {"subdir": subdir}, "packages": {}, "packages.conda": {}}
            for file, record in records.items():
                repodata["packages.conda" if file.endswith(".conda") else "packages"][file] = record
            (self.folder / subdir).mkdir(parents=True, exist_ok=True)
            (self.folder / subdir / "repodata.json").write_text(json.dumps(repodata))
