"""What every command-line test shares: the tool under test, and a cache of its own."""

import pytest

from support.tool import Tool


@pytest.fixture
def cudabox(tmp_path):
    """The tool, run in an empty folder with an empty cache."""
    return Tool(tmp_path, cache=tmp_path / "cache")


@pytest.fixture
def real_cudabox(tmp_path):
    """The same with the user's own cache, so that real packages are downloaded only once."""
    return Tool(tmp_path)
