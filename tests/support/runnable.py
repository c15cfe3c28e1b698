"""One small image with a stand-in CUDA runtime, built once for all tests of `run`, `check` and `--on`."""

import pytest

from support import standins
from support.channel import File
from support.gpu_host import GpuHost
from support.small import SmallBuilds
from support.stranger import Stranger
from support.tool import Tool

COMPAT = "580.95.05"


@pytest.fixture(scope="session")
def standin_driver(tmp_path_factory):
    return standins.build_driver(tmp_path_factory.mktemp("driver")) / "libcuda.so.1"


@pytest.fixture(scope="session")
def runnable(tmp_path_factory, small_archive, standin_driver):
    """An output folder. The image is for driver 580, and has a forward-compatibility driver off its loader's path."""
    folder = tmp_path_factory.mktemp("runnable")
    tool = Tool(folder, cache=folder / "cache")
    tool.env |= small_archive.env()
    builds = SmallBuilds(tool)
    runtime = standins.build_runtime(folder / "runtime") / "libcudart.so.13"
    files = {"lib/libcudart.so.13": File(runtime.read_bytes(), 0o755)}
    files |= {f"cuda-compat/libcuda.so.{COMPAT}": File(standin_driver.read_bytes(), 0o755)}
    builds.channel.add_toolkit("13.0", files)
    builds.attempt(toolkit="13.0", driver="580", env={"GREETING": "it's $HOME"})
    return folder / "out/app"


@pytest.fixture
def stranger():
    with Stranger() as user:
        yield user


@pytest.fixture
def gpu_host(stranger, standin_driver):
    """Makes a GpuHost, and has `stranger` use it."""

    def make(**options):
        host = GpuHost(stranger.top / "host", standin_driver, **options)
        stranger.env |= host.env
        return host

    return make


@pytest.fixture
def image(stranger, runnable):
    """`runnable`, where `stranger` can read it."""
    return stranger.copy(runnable, "image")
