"""Other people's programs for tests/full. Each set is unpacked once into build/programs, or $CUDABOX_TEST_PROGRAMS,
and nothing is installed, so no service starts.

    apptainer = conda_forge("apptainer") / "bin/apptainer"
    slurmd = debian("slurmd", "slurm-wlm-basic-plugins") / "usr/sbin/slurmd-wlm"
"""

import fcntl
import os
import shutil
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

from support.tool import PROJECT, Tool

FOLDER = Path(os.environ.get("CUDABOX_TEST_PROGRAMS", PROJECT / "build/programs"))


def run(*argv, status=0, **options):
    """Runs a program, checks its exit status unless that is None, and gives what it printed on stdout."""
    options = {"capture_output": True, "text": True, "timeout": 900, **options}
    result = subprocess.run([str(word) for word in argv], **options)
    assert status in (None, result.returncode), f"{argv[0]}: exit {result.returncode}\n{result.stdout}\n{result.stderr}"
    return result.stdout


@contextmanager
def daemon(*argv, **options):
    """Runs a server until the block ends. pytest shows its output if the test fails."""
    with subprocess.Popen([str(word) for word in argv], stdin=subprocess.DEVNULL, **options) as process:
        try:
            yield process
        finally:
            process.terminate()


def closes_on_failure(init):
    """For the constructor of an ExitStack that starts daemons, since `with` never gets one that fails."""

    def guarded(self, *args, **options):
        try:
            init(self, *args, **options)
        except BaseException:
            if hasattr(self, "folder"):
                self.close()
            raise

    return guarded


def wait_until(is_ready, process, seconds=120):
    deadline = time.monotonic() + seconds
    while not is_ready():
        assert process.poll() is None and time.monotonic() < deadline, f"{process.args} did not get ready"
        time.sleep(0.02)


def need(*programs):
    """Skips the test on a host that lacks one of them."""
    for program in programs:
        if not shutil.which(program):
            pytest.skip(f"needs {program}")


def need_root():
    if os.geteuid() != 0:
        pytest.skip("needs root")


def made_once(name, make):
    folder, done = FOLDER / name, FOLDER / f"{name}.done"
    FOLDER.mkdir(parents=True, exist_ok=True)
    with (FOLDER / f"{name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not done.exists():
            shutil.rmtree(folder, ignore_errors=True)
            make(folder)
            done.touch()
    return folder


def conda_forge(*specs):
    """The prefix of an environment with these packages."""

    def create(prefix):
        need("micromamba")
        run("micromamba", "create", "--yes", "--override-channels", "-c", "conda-forge", "-p", prefix, *specs)

    return made_once("+".join(specs), create)


def debian(*packages, suite="bookworm"):
    """A root folder with the files of exactly these packages, without their dependencies."""

    def unpack(root):
        need("apt-get", "dpkg-deb")
        with tempfile.TemporaryDirectory() as scratch:
            mirrors = {mirror["source"]: mirror["address"] for mirror in Tool(scratch).json("probe")["mirrors"]}
            keys = "/usr/share/keyrings/debian-archive-keyring.gpg"
            Path(scratch, "sources.list").write_text(f"deb [signed-by={keys}] {mirrors['debian']} {suite} main\n")
            Path(scratch, "lists").mkdir()
            settings = {"Etc::SourceList": "sources.list", "Etc::SourceParts": "none", "State::Lists": "lists"}
            apt = ["apt-get", f"-oDir::Cache={scratch}", *(f"-oDir::{k}={scratch}/{v}" for k, v in settings.items())]
            run(*apt, "update")
            run(*apt, "download", *(f"{package}/{suite}" for package in packages), cwd=scratch)
            for file in Path(scratch).glob("*.deb"):
                run("dpkg-deb", "-x", file, root)

    return made_once("+".join([suite, *packages]), unpack)
