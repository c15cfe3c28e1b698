"""Downloads on a bad line, mirrors, and credentials in URLs."""

import fcntl
import hashlib
import json
import random
import shutil
import signal
import subprocess
import time

import pytest

from support.server import Server
from support.stacked import Stacked, open_tar
from support.tool import CUDABOX

PACKAGE = "*/big-*.conda"


@pytest.fixture
def big(small):
    return small.channel.add("big", files={"share/big": random.Random(0).randbytes(1_000_000)})


@pytest.fixture
def server(cudabox, small, big):
    """Serves the channel as conda-forge's mirror, for app.json."""
    with Server(small.channel.folder) as server:
        cudabox.env["CUDABOX_MIRROR_CONDA_FORGE"] = server.url
        small.recipe(channels=["conda-forge"], conda=["big"])
        yield server


@pytest.fixture
def build(cudabox, big):
    def build(status=0, **env):
        log = cudabox("build", "app.json", "--no-check", "--format", "oci", status=status, env=env, timeout=100).stderr
        cached = cudabox.folder / "cache/downloads/sha256" / digest_of(big)
        assert digest_of(cached) == digest_of(big) if status == 0 else not cached.exists()
        return log

    return build


def digest_of(path):
    return hashlib.sha256(path.read_bytes()).hexdigest()


@pytest.mark.parametrize("ranges", [True, False])
@pytest.mark.threads
def test_a_cut_download_goes_on(server, build, big, ranges):
    server.ranges = ranges
    server.fault(PACKAGE, "cut", times=2)
    build()
    assert [request.status for request in server.seen(PACKAGE)] == ([200, 206, 206] if ranges else [200] * 3)
    assert not ranges or sum(request.sent for request in server.seen(PACKAGE)) == big.stat().st_size


def test_the_next_build_goes_on_after_a_kill(cudabox, server, build, big):
    server.fault(PACKAGE, "stall")
    partial, half = cudabox.folder / "cache/downloads/partial" / digest_of(big), big.stat().st_size // 2
    with subprocess.Popen([CUDABOX, "build", "app.json"], cwd=cudabox.folder, env=cudabox.env) as first:
        while first.poll() is None and not (partial.exists() and partial.stat().st_size == half):
            time.sleep(0.01)
        first.send_signal(signal.SIGKILL)
    build()
    assert server.seen(PACKAGE)[1].headers["Range"] == f"bytes={half}-"


@pytest.mark.parametrize("pattern", [PACKAGE, "/linux-64/repodata.json"])
def test_passing_faults_are_retried(server, build, pattern):
    for kind in 503, "drop", "cut":
        server.fault(pattern, kind)
    build()
    assert all(fault["times"] == 0 for fault in server.faults)


def test_retries_end_and_a_refusal_gets_none(server, build):
    server.fault(PACKAGE, 503, times=3)
    assert "status 503" in build(status=1, CUDABOX_RETRIES="2")
    server.fault(PACKAGE, 403)
    assert "~/.netrc" in build(status=1)
    assert len(server.seen(PACKAGE)) == 4


def test_wrong_bytes_get_one_clean_try(server, build):
    server.fault(PACKAGE, "corrupt", times=3)
    message = build(status=1)
    assert "big-1.0-0.conda" in message and "its SHA-256 is" in message
    build()
    assert [request.headers["Range"] for request in server.seen(PACKAGE)] == [None] * 4


def test_an_endless_download_stops_at_the_locked_size(server, build, big):
    server.fault(PACKAGE, "endless", times=None)
    assert f"longer than {big.stat().st_size} bytes" in build(status=1)


@pytest.mark.parametrize(
    ("pattern", "kind", "complaint"),
    [
        (PACKAGE, "hang", "no answer came"),
        (PACKAGE, "trickle", "no answer came"),
        (PACKAGE, "stall", "the transfer stood still"),
        ("/linux-64/repodata.json", "stall", ""),
    ],
)
def test_a_server_that_stalls_ends_in_an_error(server, build, pattern, kind, complaint):
    server.ranges = False
    server.fault(pattern, kind, times=None)
    message = build(status=1, CUDABOX_TIMEOUT="1", CUDABOX_RETRIES="1")
    assert f"has stalled: {complaint}" in message and server.url in message and "CUDABOX_TIMEOUT" in message


def test_stalls_get_three_tries_and_are_said_at_once(server, build):
    server.fault(PACKAGE, "hang", times=None)
    assert f"Waiting for {server.url}" in build(status=1, CUDABOX_TIMEOUT="1")
    assert len(server.seen(PACKAGE)) == 3


def test_a_slow_line_is_no_stall(server, build):
    server.rate = 400_000
    build(CUDABOX_TIMEOUT="2", CUDABOX_RETRIES="0")


def test_a_stopped_build_does_not_hold_up_another(cudabox, server, build, big):
    partial = cudabox.folder / "cache/downloads/partial" / digest_of(big)
    partial.parent.mkdir(parents=True)
    with partial.open("w") as held:
        fcntl.flock(held, fcntl.LOCK_EX)
        build(CUDABOX_TIMEOUT="1")


def test_too_little_disk_is_said_before_the_download(cudabox, server, build):
    cudabox("lock", "app.json")
    lock = json.loads((cudabox.folder / "app.lock.json").read_text())
    next(package for package in lock["packages"] if package["name"] == "big")["size"] = 450 * 10**12
    (cudabox.folder / "app.lock.json").write_text(json.dumps(lock))
    message = build(status=1)
    assert "needs about 900 TB" in message and "CUDABOX_CACHE" in message
    assert not server.seen("*.conda")


def test_mirrors_go_by_variable_then_file_then_client_then_default(cudabox, tmp_path):
    """Nothing is contacted: probe only says what would be."""
    config, client = tmp_path / "config/cudabox/config.json", tmp_path / "bin/micromamba"
    for path in config, client:
        path.parent.mkdir(parents=True)
    config.write_text(json.dumps({"mirrors": {"conda:conda-forge": "https://file.test/forge"}}))
    client.write_text("""#!/bin/sh\necho '{"channel_alias": "https://client.test"}'\n""")
    client.chmod(0o755)
    cudabox.env = {"PATH": str(client.parent), "HOME": str(tmp_path), "XDG_CONFIG_HOME": str(tmp_path / "config")}
    cudabox.env |= {"CUDABOX_MIRROR_CONDA_FORGE": "https://me:pw@one.test/cf", "CUDABOX_MIRROR_CONDA": "https://all.test"}

    def chosen():
        mirror = next(each for each in cudabox.json("probe")["mirrors"] if each["source"] == "conda:conda-forge")
        return mirror["address"], mirror["from"]

    assert chosen() == ("https://one.test/cf", "CUDABOX_MIRROR_CONDA_FORGE")
    del cudabox.env["CUDABOX_MIRROR_CONDA_FORGE"]
    assert chosen() == ("https://all.test/conda-forge", "CUDABOX_MIRROR_CONDA")
    del cudabox.env["CUDABOX_MIRROR_CONDA"]
    assert chosen() == ("https://file.test/forge", str(config))
    config.unlink()
    assert chosen() == ("https://client.test/conda-forge", "micromamba")
    cudabox.env["PATH"] = str(tmp_path)
    assert chosen()[1] == "built-in"


def test_one_lock_gives_one_image_behind_any_mirror(cudabox, small, server, build):
    build()
    first, lock = Stacked(small.folder / "out/app").id, (small.folder / "app.lock.json").read_text()
    shutil.rmtree(small.folder / "cache")
    (small.folder / "app.lock.json").unlink()
    cudabox("build", "app.json", "--no-check", env={"CUDABOX_MIRROR_CONDA_FORGE": str(small.channel)})
    assert (Stacked(small.folder / "out/app").id, (small.folder / "app.lock.json").read_text()) == (first, lock)
    assert server.host not in lock


@pytest.mark.parametrize(
    ("form", "in_recipe"),
    [
        ("http://me:s3cret@{}/channel", False),
        ("http://me:s3cret@{}/channel", True),
        ("http://me:${{PASSWORD}}@{}/channel", True),
        ("http://{}/t/s3cret/channel", True),
        ("http://{}/channel?token=s3cret", True),
    ],
)
def test_a_token_reaches_no_lock_image_report_log_or_cache(cudabox, small, big, tmp_path_factory, form, in_recipe):
    root = tmp_path_factory.mktemp("served")
    served = root / ("t/s3cret/channel" if "/t/" in form else "channel")
    shutil.copytree(small.channel.folder, served)
    with Server(root, password="me:s3cret" if "@" in form else None) as server:
        url = form.format(server.host)
        cudabox.env["PASSWORD"] = "s3cret"
        cudabox.env["CUDABOX_MIRROR_CONDA_FORGE"] = str(root) if in_recipe else url
        recipe = small.recipe(channels=[url if in_recipe else "conda-forge"], conda=["big"])
        runs = [cudabox("lock", recipe), cudabox("probe")]
        for fault in 404, 500, "drop", f"{url}&loop" if "?" in url else 401:
            server.faults.clear()
            server.fault(PACKAGE, fault, times=None)
            runs.append(cudabox("build", recipe, status=1, env={"CUDABOX_RETRIES": "0"}))
        server.faults.clear()
        runs.append(cudabox("build", recipe, "--no-check", "--format", "oci", "--json"))
        runs.append(cudabox("bundle", recipe, "-o", "app.bundle"))
    assert not any("s3cret" in run.stdout + run.stderr for run in runs)

    image = Stacked(small.folder / "out/app")
    assert not any(b"s3cret" in open_tar(image.blob(layer)).fileobj.getvalue() for layer in image.layers)
    written = [path for path in small.folder.rglob("*") if path.is_file() and path != recipe]
    assert not [path for path in written if b"s3cret" in bytes(path) + path.read_bytes()]


@pytest.mark.parametrize("mark", "/?#@")
def test_a_password_with_a_bare_mark_is_not_quoted(cudabox, small, mark):
    with Server(small.channel.folder) as server:
        env = {"CUDABOX_MIRROR_CONDA_FORGE": f"http://me:s3cret{mark}s3cret@{server.host}"}
        log = cudabox("lock", small.recipe(channels=["conda-forge"]), status=1, env=env).stderr
    assert "%2F" in log and "s3cret" not in log
