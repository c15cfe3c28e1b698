"""`lock` beside micromamba's solve, with the same index on a loopback server."""

import json
import urllib.request
from itertools import count, islice

import zstandard

from bench.lab import Lab
from support.programs import need
from support.server import Server
from support.tool import CUDABOX

SECTIONS = ["packages", "packages.conda"]
SPECS = ["cuda-version=12.9", "cuda-cudart"]
SPECS_OF = {"S": SPECS, "M": [*SPECS, "libcublas", "cuda-nvrtc", "libcudnn=9"]}


def real_index(lab: Lab, subdir: str) -> dict:
    mirrors = {mirror["source"]: mirror["address"] for mirror in json.loads(lab.run(CUDABOX, "probe", "--json"))["mirrors"]}
    with urllib.request.urlopen(f"{mirrors['conda:conda-forge']}/{subdir}/repodata.json.zst") as packed:
        return json.load(zstandard.ZstdDecompressor().stream_reader(packed))


def pad(index: dict, records: int) -> None:
    """Adds copies of its records under other names."""
    real = [item for section in SECTIONS for item in index[section].items()]
    copies = (
        (f"copy{copy}-{file}", record | {"name": f"copy{copy}-{record['name']}"})
        for copy in count()
        for file, record in real
        if file.endswith(".conda")
    )
    index["packages.conda"].update(islice(copies, max(records - len(real), 0)))


def publish(lab: Lab, records: int) -> None:
    for subdir in "linux-64", "noarch":
        index = real_index(lab, subdir)
        pad(index, records if subdir == "linux-64" else 0)
        index["info"]["copied"] = True  # so that no cache knows these bytes
        path = lab.folder / f"channels/conda-forge/{subdir}/repodata.json.zst"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(zstandard.compress(json.dumps(index).encode()))


def race(lab: Lab, records: int) -> None:
    """cudabox also resolves the Debian base, whose index it has at hand."""

    def forget_lock() -> None:
        lab.remove("solve.lock.json")

    def forget_index() -> None:
        lab.remove("solve.lock.json", "solving", "mamba")
        lab.run("cp", "-al", "primed", "solving")

    need("micromamba")
    lock = [CUDABOX, "lock", lab.write("solve.json", lab.recipe)]
    lab.once("primed", lambda: lab.run(*lock, env={"CUDABOX_CACHE": f"{lab.folder}/primed"}))
    publish(lab, records)
    with Server(lab.folder / "channels") as server:
        env = {"CUDABOX_MIRROR_CONDA": server.url, "CUDABOX_CACHE": f"{lab.folder}/solving"}
        env |= {"CONDA_OVERRIDE_CUDA": "12.9", "CONDA_PKGS_DIRS": f"{lab.folder}/mamba/pkgs"}
        solve = ["micromamba", "create", "--dry-run", "--no-rc", "-r", lab.folder / "mamba", "-n", "app"]
        solve += ["--repodata-ttl", "3600", "-c", f"{server.url}/conda-forge", *SPECS_OF[lab.name]]
        new, warm = lab.time(*lock, before=forget_index, env=env), lab.time(*lock, before=forget_lock, env=env)
        lab.compare(new, {"micromamba": lab.time(*solve, before=forget_index, env=env)}, ", new index")
        lab.compare(warm, {"micromamba": lab.time(*solve, env=env)}, ", warm index")
    lab.remove("solving", "mamba", "channels")


def lock(lab: Lab) -> None:
    race(lab, 0)


def million(lab: Lab) -> None:
    race(lab, 1_000_000)
