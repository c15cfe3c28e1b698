"""An OCI layout that cudabox did not write."""

import gzip
import hashlib
import json

from support.channel import tar_bytes

MEDIA = "application/vnd.oci.image."


def write_layout(folder, layers, env=()):
    """Each layer maps paths to a File."""
    (folder / "blobs/sha256").mkdir(parents=True)

    def add(kind, data):
        digest = hashlib.sha256(data).hexdigest()
        (folder / "blobs/sha256" / digest).write_bytes(data)
        return {"mediaType": MEDIA + kind, "digest": f"sha256:{digest}", "size": len(data)}

    tars = [tar_bytes(layer) for layer in layers]
    rootfs = {"type": "layers", "diff_ids": [f"sha256:{hashlib.sha256(tar).hexdigest()}" for tar in tars]}
    config = {"architecture": "amd64", "os": "linux", "config": {"Env": list(env)}, "rootfs": rootfs}
    manifest = {"schemaVersion": 2, "config": add("config.v1+json", json.dumps(config).encode())}
    manifest["layers"] = [add("layer.v1.tar+gzip", gzip.compress(tar)) for tar in tars]
    index = {"schemaVersion": 2, "manifests": [add("manifest.v1+json", json.dumps(manifest).encode())]}
    (folder / "index.json").write_text(json.dumps(index))
    (folder / "oci-layout").write_text('{"imageLayoutVersion": "1.0.0"}')
