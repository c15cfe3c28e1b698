"""An output folder's image, put together from its layers by the OCI rules and not by cudabox's code."""

import gzip
import io
import json
import posixpath
import tarfile
from pathlib import Path

import zstandard


def open_tar(path):
    data = Path(path).read_bytes()
    if data.startswith(b"\x1f\x8b"):
        return tarfile.open(fileobj=io.BytesIO(gzip.decompress(data)))
    reader = zstandard.ZstdDecompressor().stream_reader(data, read_across_frames=True)
    return tarfile.open(fileobj=io.BytesIO(reader.read()))


class Stacked:
    """Maps paths to their TarInfo. It holds all layers in memory, so it suits small images."""

    def __init__(self, folder):
        self.oci = Path(folder) / "oci"
        manifest = json.loads(self.blob(json.loads((self.oci / "index.json").read_text())["manifests"][0]).read_text())
        self.id, self.layers, self.entries = manifest["config"]["digest"], manifest["layers"], {}
        for layer in self.layers:
            self.apply(open_tar(self.blob(layer)))

    def blob(self, descriptor):
        return self.oci / "blobs" / descriptor["digest"].replace(":", "/")

    def remove(self, path):
        if path in self.entries and self.entries.pop(path)[1].isdir():
            self.entries = {name: item for name, item in self.entries.items() if not name.startswith(path + "/")}

    def apply(self, tar):
        for member in tar:
            folder, name = posixpath.split(member.name)
            assert not folder or self[folder].isdir(), f"{member.name} has no parent"
            if name.startswith(".wh."):
                self.remove(posixpath.join(folder, name.removeprefix(".wh.")))
                continue
            if not (member.isdir() and member.name in self and self[member.name].isdir()):
                self.remove(member.name)
            self.entries[member.name] = (tar, member)

    def __contains__(self, path):
        return path in self.entries

    def __getitem__(self, path):
        return self.entries[path][1]

    def text(self, path):
        tar, member = self.entries[path]
        return tar.extractfile(member).read().decode()

    def below(self, folder):
        return sorted(path.removeprefix(folder + "/") for path in self.entries if path.startswith(folder + "/"))

    def owner(self, path):
        return self[path].uid, self[path].gid, self[path].mode
