"""A large conda package is converted while it downloads, and nothing unverified outlives that."""

import random
import shutil

import pytest

from support.channel import MTIME, PLACEHOLDER, Channel, File
from support.server import Server

NOISE = random.Random(0).randbytes(33 << 20)


class Mirror(Server):
    """Sends `other` in place of the package for its end alone, or for its first whole download. Holds the end of a
    download back until `is_ready()`."""

    other_end = other_whole = None
    is_ready = staticmethod(lambda: True)

    def send_file(self, handler, path, fault=None):
        if path.name.startswith("large") and handler.headers["Range"]:
            path = self.other_end or path
        elif path.name.startswith("large"):
            path, self.other_whole = self.other_whole or path, None
        return super().send_file(handler, path, fault)

    def send_range(self, handler, file, start, end):
        held = end - 1 if end - start > len(NOISE) else end
        super().send_range(handler, file, start, held)
        while held < end and not self.is_ready() and not self.closed.wait(0.01):
            pass
        super().send_range(handler, file, held, end)


def add_large(channel, **fields):
    files = {"lib/liblarge.so": NOISE, "lib/large.pc": File(f"{PLACEHOLDER}\n", prefix="text")}
    return channel.add("large", files=files, **fields)


@pytest.fixture
def mirror(small):
    add_large(small.channel)
    with Mirror(small.channel.folder) as server:
        yield server


def check_build(small, mirror):
    """The layer must be the one that the whole file gives."""
    keys = {"conda": ["large"], "channels": [mirror.url]}
    early = small(**keys)
    assert early.text("opt/conda/lib/large.pc") == "/opt/conda\n"
    shutil.rmtree(small.folder / "cache/derived")
    assert small(**keys).layers == early.layers


def variant(small, **options):
    """A package of the same size that differs in a detail."""
    size = add_large(small.channel).stat().st_size
    other = Channel(small.folder / "other")
    for stamp in range(MTIME * 1000, MTIME * 1000 + 50):
        if (path := add_large(other, timestamp=stamp, **options)).stat().st_size == size:
            return path
    raise AssertionError("none has that size")


@pytest.mark.threads
def test_most_is_converted_before_the_last_byte_comes(small, mirror):
    blobs = small.folder / "cache/derived/blobs"
    mirror.is_ready = lambda: any(blob.stat().st_size > len(NOISE) // 2 for blob in blobs.glob("*") if blob.exists())
    check_build(small, mirror)
    assert len(mirror.seen("*/large-*")) == 2


def test_a_server_without_ranges_sends_the_package_once(small, mirror):
    mirror.ranges, mirror.rate = False, 100e6
    check_build(small, mirror)
    assert sorted(request.sent > len(NOISE) for request in mirror.seen("*/large-*")) == [False, True]


def test_wrong_bytes_that_were_converted_are_not_kept(small, mirror):
    mirror.other_whole = small.folder / "other"
    package = next(small.channel.folder.glob("*/large-*")).read_bytes()
    mirror.other_whole.write_bytes(package.replace(NOISE[20_000_000:20_000_016], bytes(16)))
    assert mirror.other_whole.read_bytes() != package
    check_build(small, mirror)
    assert len(mirror.seen("*/large-*")) == 3


def test_an_end_that_tells_lies_is_found_out(small, mirror):
    mirror.other_end = variant(small, license="ISC")
    check_build(small, mirror)
