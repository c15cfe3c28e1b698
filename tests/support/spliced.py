"""Checks spliced layers with 7-Zip, whose zstd decoder shares no code with libzstd."""

import hashlib
import json
import subprocess
from pathlib import Path

from support.programs import conda_forge

SPLICED_FRAME = bytes.fromhex("28b52ffd0068")  # the ordinary encoder's frames state their size


def decoded_digest(path):
    with subprocess.Popen([conda_forge("7zip") / "bin/7zz", "e", "-so", "-tzstd", path], stdout=subprocess.PIPE) as decoder:
        digest = hashlib.file_digest(decoder.stdout, "sha256").hexdigest()
    assert decoder.returncode == 0
    return f"sha256:{digest}"


def check_layers(folder):
    """Every layer must decode to its diff ID. Gives the sizes of the spliced ones, by their first package."""

    def blob(descriptor):
        return Path(folder, "oci/blobs", descriptor["digest"].replace(":", "/"))

    manifest = json.loads(blob(json.loads(Path(folder, "oci/index.json").read_text())["manifests"][0]).read_text())
    config = json.loads(blob(manifest["config"]).read_text())
    spliced = {}
    for layer, diff_id, step in zip(manifest["layers"], config["rootfs"]["diff_ids"], config["history"], strict=True):
        assert decoded_digest(blob(layer)) == diff_id, step
        with blob(layer).open("rb") as file:
            if SPLICED_FRAME in file.read(1 << 16):
                spliced[step["created_by"].split()[0]] = layer["size"]
    return spliced
