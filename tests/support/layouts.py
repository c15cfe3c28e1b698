"""OCI layouts as another tool, or a forger, would write them."""

import hashlib
import io
import json
import tarfile
from pathlib import Path


def digest_of(data):
    return "sha256:" + hashlib.sha256(data).hexdigest()


def member(name, content=b"", **fields):
    entry = tarfile.TarInfo(name)
    entry.size = len(content)
    for field, value in fields.items():
        setattr(entry, field, value)
    return entry, content


def tar_of(*members):
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode="w") as tar:
        for entry, content in members:
            tar.addfile(entry, io.BytesIO(content))
    return out.getvalue()


class Layout:
    """Edit `config` and `manifest`, or add layers, and then save()."""

    def __init__(self, folder):
        self.folder = Path(folder)
        self.index = json.loads((self.folder / "index.json").read_text())
        self.manifest = json.loads(self.read(self.index["manifests"][0]))
        self.config = json.loads(self.read(self.manifest["config"]))

    def path(self, descriptor):
        return self.folder / "blobs" / descriptor["digest"].replace(":", "/")

    def read(self, descriptor):
        data = self.path(descriptor).read_bytes()
        assert digest_of(data) == descriptor["digest"]
        return data

    def store(self, data):
        descriptor = {"digest": digest_of(data), "size": len(data)}
        self.path(descriptor).write_bytes(data)
        return descriptor

    def add_layer(self, *members, comment="by hand"):
        tar = tar_of(*members)
        self.manifest["layers"].append({"mediaType": "application/vnd.oci.image.layer.v1.tar", **self.store(tar)})
        self.config["rootfs"]["diff_ids"].append(digest_of(tar))
        self.config["history"].append({"created_by": comment})
        return self

    def save(self):
        self.manifest["config"] |= self.store(json.dumps(self.config).encode())
        self.index["manifests"][0] |= self.store(json.dumps(self.manifest).encode())
        (self.folder / "index.json").write_text(json.dumps(self.index))
        return f"oci:{self.folder}"


def flip_byte(path, offset=None):
    """In place, as a failing disk or a careless hand would."""
    path.chmod(0o644)
    with path.open("r+b") as file:
        file.seek(path.stat().st_size // 2 if offset is None else offset)
        byte = file.read(1)
        file.seek(-1, io.SEEK_CUR)
        file.write(bytes([byte[0] ^ 1]))
