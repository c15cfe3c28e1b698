"""`cache` and `cache prune`, and the limit that builds keep to."""

import fcntl
import os
import random
import subprocess
import time

import pytest

from support.server import Server
from support.tool import CUDABOX


def entries(cache, part=""):
    return [path for path in (cache / part).glob("*/*" if part else "*/*/*")]


def age(cache, seconds):
    for path in [*entries(cache), cache / "derived/trimmed"]:
        status = path.stat()
        os.utime(path, (status.st_atime - seconds, status.st_mtime - seconds * (path.name == "trimmed")))


def test_prune_keeps_the_downloads_and_the_output(small, cudabox):
    with Server(small.channel.folder) as server:
        image = small(channels=[server.url])
    cudabox("run", "out/app", "--", "true")
    before = cudabox.json("cache")
    assert before["downloads"] and before["derived"]
    assert cudabox.json("cache", "prune") == before | {"derived": 0}
    assert not entries(small.folder / "cache", "derived")
    assert all(image.blob(layer).exists() for layer in image.layers)
    assert small("--offline", channels=[server.url]).id == image.id
    cudabox("cache", "prune", "--all")
    assert not entries(small.folder / "cache")


def test_what_is_not_cudaboxs_stays(small, cudabox):
    mine = {f"cache/{path}": "mine" for path in ("notes", "downloads/papers/a.pdf", f"store/{'0' * 64}", "derived/x/y")}
    small.write(mine)
    small()
    cudabox("cache", "prune", "--all")
    assert all((small.folder / path).exists() for path in mine)


@pytest.mark.parametrize("is_automatic", [False, True])
def test_the_least_recently_used_goes_first(small, cudabox, is_automatic):
    for name in ("old", "new"):
        small.channel.add(name, files={name: random.Random(name).randbytes(6_000_000)})
    small(conda=["new"])
    kept = cudabox.json("cache")
    small(conda=["old"])
    age(small.folder / "cache", 7200)
    limit = f"{kept['downloads'] + kept['derived'] + 1_000_000} B"
    cudabox.env["CUDABOX_CACHE_LIMIT"] = limit if is_automatic else ""
    small(conda=["new"])
    assert ("Pruned" in small.log) == is_automatic
    if not is_automatic:
        cudabox("cache", "prune", "--keep", limit)
    assert "Converted" not in small.attempt(conda=["new"])
    assert "Converted 1 of" in small.attempt(conda=["old"])


def test_prune_waits_for_a_command_that_holds_the_cache(small, cudabox):
    small()
    with (small.folder / "cache/lock").open() as lock:
        fcntl.flock(lock, fcntl.LOCK_SH)
        prune = subprocess.Popen([CUDABOX, "cache", "prune"], env=cudabox.env, stderr=subprocess.PIPE, text=True)
        assert "Waiting" in prune.stderr.readline()
        time.sleep(0.1)
        assert entries(small.folder / "cache", "derived")
    assert prune.wait() == 0 and not entries(small.folder / "cache", "derived")


@pytest.mark.parametrize("size, limit", [("20GB", 20e9), ("1.5 t", 1.5e12), ("512MiB", 512 << 20), ("0", 0)])
def test_sizes_as_people_type_them(cudabox, size, limit):
    assert cudabox.json("cache", env={"CUDABOX_CACHE_LIMIT": size})["limit"] == limit


@pytest.mark.parametrize("size", ["20", "-1GB", "GB", "1e30GB", "20 gallons"])
def test_an_unclear_size_is_refused(cudabox, size):
    assert "a size such as 20GB" in cudabox("cache", "prune", f"--keep={size}", status=2).stderr


def test_the_cache_is_kept_to_its_limit_with_no_build_command(small, cudabox):
    small.write({"data": "before"})
    recipe = small.recipe(files={"/data": "data"})
    cudabox("show", recipe)
    age(small.folder / "cache", 7200)
    small.write({"data": "after"})
    assert "Pruned" in cudabox("show", recipe, env={"CUDABOX_CACHE_LIMIT": "1B"}).stderr
