"""Compiles sources to hash-checked bytecode, without touching a file.

Reads a path and a source for each, and writes its .pyc, which is empty if the source is not valid in this
Python. Every field follows its length in eight little-endian bytes.
"""

import marshal
import sys
import warnings
from importlib.util import MAGIC_NUMBER, source_hash

CHECKED_HASH = b"\x03\0\0\0"


def read_field() -> bytes:
    return sys.stdin.buffer.read(int.from_bytes(sys.stdin.buffer.read(8), "little"))


def compiled(path: bytes, source: bytes) -> bytes:
    try:
        code = compile(source, path.decode(), "exec", dont_inherit=True, optimize=0)
        return MAGIC_NUMBER + CHECKED_HASH + source_hash(source) + marshal.dumps(code)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return b""


warnings.simplefilter("ignore")
for name in iter(read_field, b""):
    result = compiled(name, read_field())
    sys.stdout.buffer.write(len(result).to_bytes(8, "little") + result)
