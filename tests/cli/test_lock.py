"""`lock` on stand-in conda channels."""

import shutil

import pytest

from support.channel import Channel
from support.locks import Locker
from support.server import Server

DAY = 86400 * 1000


@pytest.fixture
def channel(small):
    return small.channel


@pytest.fixture
def lock(small):
    return Locker(small.tool, toolkit="12.9", channels=["./channel"])


def add_pytorch(channel, version, toolkit=None, **fields):
    build, depends = (f"cuda{toolkit}", ["__cuda", f"cuda-version {toolkit}.*"]) if toolkit else ("cpu_mkl", [])
    channel.add("pytorch", version, build, depends=depends, **fields)


def test_pins_stay_until_they_are_updated(lock, channel):
    for name in "a", "b":
        channel.add(name, "1")
    lock(conda=["a", "b"])
    for name in "a", "b", "c":
        channel.add(name, "2")
    assert lock(conda=["a", "b", "c"]).items() >= {"a": "1", "b": "1", "c": "2"}.items()
    assert "Changed a 1 to 2" in lock.attempt("--update", "a", conda=["a", "b", "c"])
    assert lock["b"]["version"] == "1"
    assert lock("--update", conda=["a", "b", "c"])["b"] == "2"
    assert "no package `zzz`" in lock.refusal("--update", "zzz", conda=["a", "b", "c"])


def test_a_pin_moves_only_if_it_must_and_outlives_its_record(lock, channel):
    channel.add("a", "1")
    withdrawn = channel.add("b", "1")
    lock(conda=["a", "b"])
    channel.remove(withdrawn)
    channel.add("a", "2")
    channel.add("b", "2")
    channel.add("c", depends=["a >=2"])
    assert lock(conda=["a", "b", "c"]).items() >= {"a": "2", "b": "1"}.items()


def test_locked_writes_nothing(lock, channel):
    channel.add("a")
    assert "there is no" in lock.refusal("--locked")
    assert not lock.path.exists()
    lock()
    before = lock.path.read_bytes()
    lock("--locked", labels={"not": "resolved"})
    assert "has changed since" in lock.refusal("--locked", conda=["a"])
    assert lock.path.read_bytes() == before


def test_offline_uses_the_cached_index_and_the_lock_names_no_mirror(lock, channel):
    channel.add("a")
    channel.add("b")
    with Server(channel.folder, password="me:hunter2") as server:
        lock.tool.env["CUDABOX_MIRROR_CONDA_FORGE"] = server.url.replace("://", "://me:hunter2@")
        assert "offline" in lock.attempt("--offline", channels=None, status=1)
        assert not server.requests
        lock(channels=None, conda=["a"])
        asked = len(server.requests)
        assert "b" in lock("--offline", channels=None, conda=["b"])
        assert len(server.requests) == asked
        lock("--update", channels=None, conda=["b"])
        assert {request.status for request in server.seen("*.json")[-2:]} == {304}
        assert not server.seen("*.conda")
    assert server.host not in lock.path.read_text()
    assert "hunter2" not in lock.path.read_text()


def test_a_conflict_is_explained_and_leaves_the_lock(lock, channel):
    channel.add("shared", "1")
    channel.add("shared", "2")
    channel.add("old", depends=["shared <2"])
    channel.add("new", depends=["shared >=2"])
    lock(conda=["old"])
    before = lock.path.read_bytes()
    message = lock.refusal(conda=["old", "new"])
    assert all(part in message for part in ("`conda` asks for", "shared <2", "shared >=2"))
    assert "did you mean `shared`" in lock.refusal(conda=["sharde"])
    assert "1 to 2" in lock.refusal(conda=["shared>=3"])
    assert lock.path.read_bytes() == before


def test_virtual_packages_describe_the_image(lock, channel):
    channel.add("tool", "1", depends=["__glibc >=2.17"])
    channel.add("tool", "2", depends=["__glibc >=2.99"])
    channel.add("kernels", "1", depends=["__cuda >=12"])
    channel.add("kernels", "2", depends=["__cuda >=13"])
    found = lock(conda=["tool", "kernels"], env={"CONDA_OVERRIDE_CUDA": "13.0", "CONDA_OVERRIDE_GLIBC": "2.99"})
    assert (found["tool"], found["kernels"]) == ("1", "1")
    assert "__glibc 2.36" in lock.refusal(conda=["tool=2"])


def test_pytorch_is_a_cuda_build_or_is_refused(lock, channel):
    channel.add_toolkit("12.6")
    add_pytorch(channel, "2.5", "12.6")
    add_pytorch(channel, "2.9", build_number=100)
    for env in {}, {"CONDA_OVERRIDE_CUDA": ""}:
        assert lock.afresh(toolkit="12.6", conda=["pytorch"], env=env)["pytorch"] == "2.5"
    message = lock.refusal(conda=["pytorch"])
    assert "CPU-only" in message
    assert "with toolkit 12.6" in message
    assert lock.afresh(toolkit=None, driver="580", conda=["pytorch"])["cuda-version"] == "12.6"
    assert lock.afresh(conda=["pytorch=*=cpu*"])["pytorch"] == "2.9"


def test_a_package_that_has_left_cuda_to_its_dependencies_is_no_cpu_build(lock, channel):
    channel.add("pyarrow", "11", "0_cuda", depends=["__cuda"])
    channel.add("pyarrow", "11", "1", build_number=1)
    assert (lock(conda=["pyarrow"])["pyarrow"], lock["pyarrow"]["build"]) == ("11", "0_cuda")
    channel.add("pyarrow", "20")
    assert lock("--update", conda=["pyarrow"])["pyarrow"] == "20"


def test_a_channel_with_only_cpu_builds_yields(lock, channel):
    later = Channel(channel.folder.with_name("later"))
    add_pytorch(channel, "1.9")
    add_pytorch(later, "1.9", "12.9")
    channel.add("other", "1")
    later.add("other", "2")
    channel.add("py-cpuinfo", "1")
    assert lock(channels=["./channel", "./later"], conda=["pytorch", "other", "py-cpuinfo"])["other"] == "1"
    assert (lock["pytorch"]["source"], lock["pytorch"]["build"]) == ("conda:./later", "cuda12.9")
    assert lock(conda=["./later::other"])["other"] == "2"


def test_an_environment_file_among_the_specs_points_to_init(lock):
    assert "cudabox init environment.yml" in lock.refusal(conda=["environment.yml"])


def test_a_channel_that_is_missing_is_named(lock):
    assert "./nowhere" in lock.attempt(channels=["./channel", "./nowhere"], status=1)


def test_as_of_keeps_the_dependency_that_still_had_the_symbol(lock, channel):
    channel.add("mkl", "2024.0", timestamp=19700 * DAY + DAY - 1)  # 2023-12-09, last moment
    channel.add("mkl", "2024.1", timestamp=19701 * DAY)
    channel.add("torch", "1.13", depends=["mkl >=2018"])
    assert lock(conda=["torch"])["mkl"] == "2024.1"
    assert lock(conda=["torch"], as_of="2023-12-09")["mkl"] == "2024.0"
    assert "as_of" in lock.refusal(conda=["torch"], as_of="2023-12-08")


def test_rdma_brings_the_verbs_libraries(lock, channel):
    channel.add("nccl")
    channel.add("rdma-core")
    assert "rdma-core" not in lock(components=["nccl"])
    assert "rdma-core" in lock(components=["nccl", "rdma"])


def test_the_lock_does_not_depend_on_order_or_on_the_cache(lock, channel):
    for name in "a", "b":
        channel.add(name)
    lock(conda=["a", "b"])
    first = lock.path.read_bytes()
    shutil.rmtree(lock.tool.env["CUDABOX_CACHE"])
    lock.afresh(conda=["B", "a"])
    assert lock.path.read_bytes() == first


def test_a_cut_off_index_is_an_error(lock, channel):
    index = channel.folder / "linux-64/repodata.json"
    index.write_bytes(index.read_bytes()[:-40])
    assert "not repodata" in lock.attempt(status=1)
