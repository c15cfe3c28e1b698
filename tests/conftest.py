"""What every command-line test shares: the tool under test, and a cache of its own."""

import signal
import subprocess

import pytest

from support.archive import signer
from support.small import SmallBuilds, publish_base
from support.tool import Tool, cold_tool

pytest_plugins = ["support.runnable"]

# A shell's `&` and nohup ignore these, and the tool under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)
signal.signal(signal.SIGHUP, signal.SIG_DFL)


@pytest.fixture
def tmp_path(tmp_path, request):
    """Images are large, so only a test that fails keeps its folder."""
    failed_before = request.session.testsfailed
    yield tmp_path
    if request.session.testsfailed == failed_before:
        subprocess.run(["rm", "-rf", "--one-file-system", tmp_path], capture_output=True)


@pytest.fixture
def cudabox(tmp_path):
    """The tool, run in an empty folder with an empty cache."""
    return Tool(tmp_path, cache=tmp_path / "cache")


@pytest.fixture
def real_cudabox(tmp_path):
    """The same with the user's own cache, so that real packages are downloaded only once."""
    return Tool(tmp_path)


@pytest.fixture
def cold_cudabox(tmp_path):
    return cold_tool(tmp_path)


@pytest.fixture(scope="session")
def archive_key():
    with signer() as key:
        yield key


@pytest.fixture(scope="session")
def small_archive(archive_key, tmp_path_factory):
    return publish_base(tmp_path_factory.mktemp("archive"), archive_key)


@pytest.fixture
def small(cudabox, small_archive):
    """Builds small images with no network. It points the `cudabox` fixture at the stand-in base too."""
    cudabox.env |= small_archive.env()
    return SmallBuilds(cudabox)
