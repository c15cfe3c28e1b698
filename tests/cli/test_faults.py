"""Whatever happens to a build, the earlier output is whole and the next build is right."""

import random
import subprocess

import pytest

from support.faults import BUILD, Trials
from support.layouts import flip_byte
from support.server import Server
from support.tool import CUDABOX


@pytest.fixture
def trials(small):
    with Server(small.channel.folder) as server:
        yield Trials(small, server)


def test_seeded_kills_and_faults(trials):
    assert any([trials.run(seed)[1] for seed in range(18)])


def test_a_damaged_blob_that_the_output_shares_is_made_again(trials):
    for blob in (trials.cache / "derived/blobs").iterdir():
        flip_byte(blob)
    assert trials.start().wait() == 0 and trials.state() == trials.new


@pytest.mark.threads
def test_eight_builds_share_a_cache_with_a_prune(trials, cudabox):
    cudabox("cache", "prune", "--all")
    (trials.folder / "app.lock.json").unlink()
    commands = [[*BUILD, "-o", f"out/{'app' if i % 2 else i}"] for i in range(8)] + [[CUDABOX, "cache", "prune", "--all"]] * 3
    random.Random(1).shuffle(commands)
    running = [subprocess.Popen(command, cwd=trials.folder, env=cudabox.env) for command in commands]
    assert [process.wait() for process in running] == [0] * len(commands)
    for trials.output in (trials.folder / "out").iterdir():
        assert trials.state() == trials.new


@pytest.mark.parametrize("full", ["cache", "out"])
def test_a_really_full_disk(trials, full):
    """The folder moves to a file system that has 200 kB to spare, and back when the build has failed."""
    script = f"""rm -r cache out; cp -a cache.before cache; cp -a out.before out; mv {full} moved; mkdir {full}
        mount -t tmpfs -o size=$(($(du -sk moved | cut -f1) + 200))k none {full}; cp -a moved/. {full}; rm -r moved
        "$@" && exit 9; cp -a {full} moved"""
    build = trials.start("unshare", "-Urm", "sh", "-ec", script, "-")
    log = build.communicate()[1]
    assert build.returncode == 0, log
    assert "set CUDABOX_CACHE" in log if full == "cache" else "No space left" in log
    (trials.folder / "moved").replace(trials.folder / full)
    assert trials.state() == trials.old
    assert trials.start().wait() == 0 and trials.state() == trials.new


@pytest.mark.parametrize("file", ["report.json", "oci/index.json"])
def test_an_interrupted_read_is_not_taken_for_a_fault_of_the_file(trials, file):
    path = (trials.output / file).relative_to(trials.folder)
    trace = ["strace", "-f", "-o", "/dev/null", "-P", path, "-e", "inject=openat:signal=INT:when=1"]
    build = trials.start(*trace, env={"ASAN_OPTIONS": "detect_leaks=0"})
    assert "error: interrupted" in build.communicate()[1] and build.returncode == 130
