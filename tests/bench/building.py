"""`build`, in each format and after each kind of change."""

from pathlib import Path

from bench import peers
from bench.lab import Lab
from bench.results import MB, Usage
from support.programs import conda_forge, need
from support.server import Server
from support.tool import CUDABOX

LARGE_PACKAGE = 100 * MB
LINE_RATE = 100 * MB


def cold_build(lab: Lab, formats: str, output: str, *options: str) -> Usage:
    return lab.cold("build", "app.json", "--format", formats, "-o", "out", *options, output=f"out/{output}")


def to_layout(lab: Lab) -> Usage:
    return lab.once("cudabox", lambda: cold_build(lab, "oci", "oci"))


def warm_build(name: str, folder: str) -> list[object]:
    return [CUDABOX, "build", f"{name}.json", "--format", "oci", "-o", folder, "--offline"]


def build(lab: Lab) -> None:
    ours = to_layout(lab)
    others = {} if lab.name == "torch" else {"by hand": peers.by_hand(lab)}
    others["buildah"] = peers.buildah(lab)
    lab.compare(ours, others)
    if lab.name != "S":
        lab.figure("% smaller than buildah's layers", 100 - 100 * ours.output / others["buildah"].output)
        lab.figure("peak memory, MB", ours.memory / MB)
        lab.figure("peak disk over the output", ours.disk / ours.output)


def again(lab: Lab) -> None:
    """Nothing has changed."""
    buildah = peers.Buildah(lab)
    buildah.from_nothing()
    ours = lab.time(*warm_build("app", lab.image))
    lab.compare(ours, {"buildah": buildah.to_zstd(lab.packages)})
    lab.figure("seconds", ours.wall)


def docker(lab: Lab) -> None:
    buildah = peers.Buildah(lab)
    buildah.from_nothing()
    theirs = lab.known["buildah build"] + buildah.push(to="docker-archive:image.tar")
    lab.remove("image.tar")
    lab.compare(cold_build(lab, "docker", "image.tar"), {"buildah": theirs})


def add_ripgrep(lab: Lab) -> Usage:
    """Into the folder `more`. The time includes changing the lock, from indexes at hand."""
    lab.known["more"] = lab.lock("more", lab.recipe | {"conda": ["ripgrep"]})
    lab.run(*warm_build("app", lab.image))
    lab.add_downloads(lab.known["more"])
    lab.run(CUDABOX, "lock", lab.write("index.json", lab.recipe))
    lab.run("cp", "app.lock.json", "more.lock.json")
    return lab.time_once(*warm_build("more", "more"))


def add(lab: Lab) -> None:
    """One small package is added to the recipe."""
    ours = lab.once("add", lambda: add_ripgrep(lab))
    earlier = {Path(file).name for file in lab.layers("image/oci")}
    ours.output = sum(size for file, size in lab.layers("more/oci").items() if Path(file).name not in earlier)
    buildah = peers.Buildah(lab)
    buildah.from_nothing()
    theirs = buildah.to_zstd(lab.known["more"])
    theirs.output = [*lab.layers("layout").values()][-1]
    buildah.clear()
    lab.compare(ours, {"buildah": theirs})
    lab.figure("MB of new layers", ours.output / MB)


def share(lab: Lab) -> None:
    """A second recipe has the same large packages."""

    def large_blobs() -> set[tuple[int, int]]:
        blobs = [blob.stat() for blob in (lab.folder / "cache/derived/blobs").iterdir()]
        return {(blob.st_ino, blob.st_mtime_ns) for blob in blobs if blob.st_size > LARGE_PACKAGE}

    lab.run(*warm_build("app", lab.image))
    lab.add_downloads(lab.lock("second", lab.recipe | {"conda": ["jq"], "gpus": ["H100"], "env": {"MODE": "serve"}}))
    earlier = large_blobs()
    lab.timing("cudabox", lab.time_once(*warm_build("second", "second")))
    lab.figure("large packages converted again", len(large_blobs() - earlier))


def gzip(lab: Lab) -> None:
    buildah = peers.Buildah(lab)
    buildah.start_over()
    theirs = buildah.build(lab.packages, "--disable-compression=false", "-t", "oci:layout")
    theirs.output = sum(lab.layers("layout").values())
    buildah.clear()
    lab.compare(cold_build(lab, "oci", "oci", "--compress", "gzip"), {"buildah": theirs})


def rootfs(lab: Lab) -> None:
    lab.compare(cold_build(lab, "rootfs", "rootfs.tar.zst"), {"by hand": peers.by_hand(lab)})


def squashfs(lab: Lab) -> None:
    need("mksquashfs")
    ours = cold_build(lab, "squashfs", "rootfs.sqsh")
    options = ["-comp", "zstd", "-Xcompression-level", "3", "-quiet", "-no-progress"]
    theirs = peers.install_and(lab, "mksquashfs", "prefix", "prefix.sqsh", *options, output="prefix.sqsh")
    lab.compare(ours, {"micromamba, mksquashfs": theirs})
    lab.figure("size over that of mksquashfs", ours.output / theirs.output)


def sif(lab: Lab) -> None:
    ours = cold_build(lab, "sif", "image.sif")
    apptainer = ["env", f"APPTAINER_CACHEDIR={lab.folder}/tmp", conda_forge("apptainer") / "bin/apptainer"]
    theirs = peers.install_and(lab, *apptainer, "build", "prefix.sif", "prefix/", output="prefix.sif")
    lab.compare(ours, {"micromamba, apptainer": theirs})


def sbom(lab: Lab) -> None:
    ours = cold_build(lab, "sbom", "sbom.spdx.json")
    syft = ["env", "SYFT_CHECK_FOR_APP_UPDATE=false", conda_forge("syft") / "bin/syft"]
    theirs = peers.install_and(lab, *syft, "dir:prefix", "-o", "spdx-json=sbom.json", output="sbom.json")
    lab.compare(ours, {"micromamba, syft": theirs})


def download(lab: Lab) -> None:
    """From an empty cache and a mirror with a limited rate."""

    def place(package: dict) -> str:
        return f"{package['source'].replace(':', '/')}/{package['path']}"

    def clear() -> None:
        lab.remove("empty", "out")

    need("curl")
    lab.provide(lab.packages, lambda package: f"mirror/{place(package)}")
    with Server(lab.folder / "mirror", rate=LINE_RATE) as server:
        sources = ["conda", "debian", "debian-security"]
        env = {f"CUDABOX_MIRROR_{name.upper().replace('-', '_')}": f"{server.url}/{name}" for name in sources}
        env["CUDABOX_CACHE"] = f"{lab.folder}/empty"
        ours = lab.time(CUDABOX, "build", "app.json", "--format", "oci", "-o", "out", before=clear, env=env)
        urls = [f"{server.url}/{place(package)}" for package in lab.packages]
        curl = ["curl", "--fail", "--parallel", "--remote-name-all", "--create-dirs", "--output-dir", "out"]
        alone = lab.time(*curl, *urls, before=clear)
    clear()
    lab.timing("cudabox", ours)
    lab.timing("curl, the download alone", alone)
    lab.figure("time over the download alone", ours.wall / alone.wall)
