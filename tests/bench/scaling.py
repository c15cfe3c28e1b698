"""How a build scales with the cores. It needs no network: the input is this host's own CUDA libraries, packed with
tar and zstd in the layout of NVIDIA's redistributable archives, on a base that has only the host's libc."""

import hashlib
import json
import os
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from bench.lab import Lab
from support.tool import CUDABOX

FOLDERS = [Path(os.environ.get("CUDA_HOME", "/usr/local/cuda"), "lib64"), Path("/usr/lib/x86_64-linux-gnu")]
FOLDERS += [Path(folder) for folder in os.environ.get("LD_LIBRARY_PATH", "").split(":") if folder]
COMPONENTS = ["cublas", "cufft", "curand", "cusolver", "cusparse", "nvrtc"]
ARCHIVES = {f"lib{name}": f"lib{name}" for name in COMPONENTS[:-1]}
ARCHIVES |= {"cuda_nvrtc": "libnvrtc", "libnvjitlink": "libnvJitLink", "cuda_cudart": "libcudart", "cudnn": "libcudnn"}
TOOLKIT, CUDNN = "13.0.0", "9.13.0"  # what the manifests call them


def libraries(stem: str) -> dict[str, Path]:
    """Each file once, under its soname."""
    found = [path for folder in FOLDERS for path in folder.glob(f"{stem}*.so.*")]
    files = {re.sub(r"(\.so\.\d+).*", r"\1", path.resolve().name): path.resolve() for path in reversed(found)}
    if not files:
        raise RuntimeError(f"needs {stem} in {' or '.join(map(str, FOLDERS))}")
    return files


def pack(lab: Lab, name: str) -> dict:
    """Gives the archive's entry in a manifest."""
    product, version = ("cudnn", CUDNN) if name == "cudnn" else ("cuda", TOOLKIT)
    folder = Path(lab.write(f"{name}-archive/LICENSE", "NVIDIA's\n")).parent
    (lab.folder / folder / "lib").mkdir()
    lab.write(f"{folder}/include/{name}.h", "")
    for soname, file in libraries(ARCHIVES[name]).items():
        (lab.folder / folder / "lib" / soname).symlink_to(file)
    archive = lab.folder / f"redist/{product}/redist/{folder}.tar.zst"
    archive.parent.mkdir(parents=True, exist_ok=True)
    lab.run("tar", "--dereference", "--use-compress-program", "zstd -T0", "-cf", archive, folder)
    content = archive.read_bytes()
    record = {"relative_path": archive.name, "sha256": hashlib.sha256(content).hexdigest(), "size": str(len(content))}
    return {"version": version, "linux-x86_64": record}


def write_base(lab: Lab) -> None:
    def blob(kind: str, content: bytes) -> dict:
        digest = hashlib.sha256(content).hexdigest()
        (lab.folder / "base/blobs/sha256" / digest).write_bytes(content)
        return {"mediaType": f"application/vnd.oci.image.{kind}", "digest": f"sha256:{digest}", "size": len(content)}

    (lab.folder / "base/blobs/sha256").mkdir(parents=True)
    lab.run("tar", "--dereference", "-cf", "base.tar", "-C", "/", "usr/lib/x86_64-linux-gnu/libc.so.6")
    layer = blob("layer.v1.tar", (lab.folder / "base.tar").read_bytes())
    config = {"architecture": "amd64", "os": "linux", "rootfs": {"type": "layers", "diff_ids": [layer["digest"]]}}
    manifest = {"schemaVersion": 2, "config": blob("config.v1+json", json.dumps(config).encode()), "layers": [layer]}
    manifests = [blob("manifest.v1+json", json.dumps(manifest).encode())]
    lab.write("base/index.json", {"schemaVersion": 2, "manifests": manifests})
    lab.write("base/oci-layout", {"imageLayoutVersion": "1.0.0"})


def cores(lab: Lab) -> None:
    with ThreadPoolExecutor() as threads:
        entries = dict(zip(ARCHIVES, threads.map(lambda name: pack(lab, name), ARCHIVES)))
    lab.write(f"redist/cudnn/redist/redistrib_{CUDNN}.json", {"cudnn": entries.pop("cudnn")})
    lab.write(f"redist/cuda/redist/redistrib_{TOOLKIT}.json", entries)
    write_base(lab)
    recipe = {"toolkit": TOOLKIT, "toolkit_from": "nvidia", "cudnn": CUDNN, "components": COMPONENTS, "base": "oci:base"}
    env = {"CUDABOX_MIRROR_NVIDIA_REDIST": f"{lab.folder}/redist"}
    lab.run(CUDABOX, "lock", lab.write("app.json", recipe), env=env)

    # The checks are left out because they would run kernels on a host with a GPU.
    build = [CUDABOX, "build", "app.json", "--format", "oci", "-o", "out", "--no-check", "-j"]
    most = len(os.sched_getaffinity(0))
    lab.run(*build, most, env=env)  # a virtual machine is slow to touch its memory for the first time
    usages, digests = {}, set()
    for jobs in most, 1:
        usages[jobs] = lab.time(*build, jobs, before=lambda: lab.remove("cache", "out"), output="out/oci", env=env)
        lab.timing(f"cudabox -j {jobs}", usages[jobs])
        digests.add(json.loads((lab.folder / "out/report.json").read_text())["digest"])
    assert len(digests) == 1, "the image depends on the number of threads"
    lab.figure(f"speed of {most} cores against one", usages[1].wall / usages[most].wall)
