"""The commands that take a built image or a locked recipe."""

from bench import building, peers
from bench.lab import Lab
from support.engines import Podman
from support.registry import Registry
from support.sshd import Sshd
from support.tool import CUDABOX


def check(lab: Lab) -> None:
    """No peer audits an image. Its verdict is not left in the cache."""
    ours = lab.time(CUDABOX, "check", lab.image, "--static", before=lambda: lab.remove("cache/derived/audits"))
    lab.timing("cudabox", ours)
    lab.figure("% of a cold build", 100 * ours.wall / building.to_layout(lab).wall)


def run(lab: Lab) -> None:
    ours = [CUDABOX, "run", lab.image, "--engine", "builtin", "--", "true"]
    first, warm = lab.time_once(*ours), lab.time(*ours)
    with Podman() as podman:
        theirs = ["podman", "run", "--rm", "--network=none"]
        their_first = lab.time_once(*theirs, f"oci:{lab.image}/oci:latest", "true", env=podman.env)
        their_warm = lab.time(*theirs, podman("images", "--quiet").strip(), "true", env=podman.env)
    lab.compare(first, {"podman": their_first}, ", first run")
    lab.compare(warm, {"podman": their_warm})
    lab.figure("seconds", warm.wall)


def remote(lab: Lab) -> None:
    """The second run on another machine, beside what logging in alone takes."""

    def edit() -> None:
        with (lab.folder / "work/main.cu").open("a") as source:
            source.write("// one more line\n")

    lab.write("work/main.cu", "int main() {}\n")
    with Sshd(lab.folder / "sshd") as far:
        command = ["env", "-C", "work", CUDABOX, "run", f"../{lab.image}", "--on", far.host, "--", "true"]
        lab.timing("cudabox, first run", lab.time_once(*command, env=far.env))
        ours = lab.time(*command, before=edit, env=far.env)
        lab.timing("cudabox", ours)
        lab.timing("ssh, logging in alone", lab.time("ssh", far.host, "true", env=far.env))
    lab.remove("sshd")
    lab.figure("seconds after a one-line edit", ours.wall)


def push(lab: Lab) -> None:
    """To an empty registry, with TLS and a password."""
    commands = {"cudabox": [CUDABOX, "push", lab.image], "skopeo": ["skopeo", "copy", f"oci:{lab.image}/oci"]}
    usages = {}
    for tool, command in commands.items():
        with Registry(lab.folder / "registry") as registry:
            usages[tool] = lab.time_once(*command, f"docker://{registry.host}/app:1", env=registry.env)
        lab.remove("registry")
    lab.compare(usages.pop("cudabox"), usages)


def bundle(lab: Lab) -> None:
    ours = lab.cold("bundle", "app.json", "-o", "out", output="out")
    lab.provide(lab.packages, lambda package: f"inputs/{package['sha256']}")
    script = "openssl dgst -sha256 inputs/* >sums && tar -cf inputs.tar sums inputs"
    theirs = lab.time("sh", "-c", script, before=lambda: lab.remove("inputs.tar"), output="inputs.tar")
    lab.remove("inputs", "inputs.tar")
    lab.compare(ours, {"checksums and tar": theirs})


def verify(lab: Lab) -> None:
    """Without it, one builds again and compares."""
    lab.compare(lab.time(CUDABOX, "verify", lab.image, "--offline"), {"buildah": peers.buildah(lab)})


def env(lab: Lab) -> None:
    lab.compare(lab.cold("env", "app.json"), {"micromamba": peers.install(lab)})


def diff(lab: Lab) -> None:
    """Without it, one lists the layers that differ."""
    lab.once("add", lambda: building.add_ripgrep(lab))
    script = "for image in image more; do for blob in $image/oci/blobs/sha256/*; do "
    script += "[ -e image/${blob#*/} -a -e more/${blob#*/} ] || tar -tvf $blob; done >$image.list; done; "
    script += "! diff image.list more.list"
    lab.compare(lab.time(CUDABOX, "diff", "image", "more", "--files"), {"tar and diff": lab.time("sh", "-c", script)})
