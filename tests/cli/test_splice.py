"""Packages of large files keep their own zstd blocks, however those were made."""

import random

import pytest
import zstandard

from support.channel import PLACEHOLDER, File
from support.spliced import check_layers

MIB = 1 << 20


def library(rng, size):
    """Noise, runs and text, with repeats from near and far."""
    words = [bytes(rng.choices(b"etaoinshrdlu\0", k=rng.randint(2, 12))) for _ in range(rng.randint(20, 2000))]
    data = bytearray()
    while len(data) < size:
        length, start = rng.randint(1, 60_000), rng.randint(0, len(data))
        text = b"".join(rng.choices(words, k=length // 20))
        data += rng.choice([text, text, rng.randbytes(length // 8), bytes(length), data[start : start + length]])
    return bytes(data[:size])


def packer(rng, window_log):
    """Ends blocks, and sometimes frames, anywhere."""
    settings = {"window_log": window_log, "write_checksum": rng.random() < 0.5}
    parameters = zstandard.ZstdCompressionParameters.from_level(rng.choice([-3, 1, 3, 5, 7]), **settings)
    longest, frame_end = rng.choice([5_000, 100_000, 8 * MIB]), rng.choice([0, 0, 0.05])

    def pack(data):
        compressor = zstandard.ZstdCompressor(compression_params=parameters)
        frame, parts, at = compressor.compressobj(), [], 0
        while at < len(data):
            parts.append(frame.compress(data[at : (at := at + rng.randint(1, longest))]))
            if rng.random() < frame_end:
                parts.append(frame.flush())
                frame = compressor.compressobj()
            else:
                parts.append(frame.flush(zstandard.COMPRESSOBJ_FLUSH_BLOCK))
        return b"".join(parts) + frame.flush()

    return pack


def add_package(channel, name, rng, window_log):
    first = library(rng, rng.randint(2 * MIB, 3 * MIB))
    files = {
        f"lib/lib{name}.so.1": first,
        f"lib/lib{name}.so": File(link=f"lib{name}.so.1"),
        f"lib/{name}.pc": File(f"prefix={PLACEHOLDER}\n" * rng.randint(1, 99), prefix="text"),
        f"lib/{name}.bin": File(library(rng, 9000) + PLACEHOLDER.encode() + b"/lib\0", prefix="binary"),
        f"share/{name}/{'deep/' * rng.randint(0, 60)}file": library(rng, rng.randint(0, 300_000)),
        f"lib/lib{name}_again.so": first[-MIB:] + first,
    }
    channel.add(name, files=dict(rng.sample(list(files.items()), len(files))), pack=packer(rng, window_log))


@pytest.mark.parametrize("seed", range(4))
def test_generated_frames_give_the_image_that_compressing_afresh_gives(small, seed):
    rng = random.Random(seed)
    names = [f"large{number}" for number in range(4)]
    for name in names:
        add_package(small.channel, name, rng, rng.randint(10, 23))
    spliced = small(conda=names)
    assert check_layers(small.folder / "out/app").keys() & set(names)
    assert small("--compress", "gzip", conda=names).id == spliced.id


def test_a_window_that_runtimes_might_refuse_is_compressed_afresh(small):
    add_package(small.channel, "wide", random.Random(0), 27)
    assert "opt/conda/lib/libwide.so.1" in small(conda=["wide"])
    assert not check_layers(small.folder / "out/app")


def test_the_threads_do_not_change_a_spliced_layer(small):
    add_package(small.channel, "large", random.Random(0), 21)
    alone = small("-j", "1", conda=["large"])
    small.tool.env["CUDABOX_CACHE"] += "-empty"
    assert small("-j", "8", conda=["large"]).layers == alone.layers


@pytest.mark.parametrize("damage", [lambda packed: packed[: len(packed) // 2], lambda packed: packed[:9] + packed[99:]])
def test_a_damaged_payload_is_refused(small, damage):
    files = {"lib/libbroken.so": library(random.Random(0), 3 * MIB)}
    small.channel.add("broken", files=files, pack=lambda data: damage(zstandard.compress(data)))
    assert "converting broken" in small.attempt(conda=["broken"], status=1)
