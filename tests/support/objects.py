"""Small real ELF files, with any dependencies and device code."""

import struct
import subprocess
import tempfile
from pathlib import Path

from support.channel import File

PTX, CUBIN = 1, 2


def fatbin(*codes):
    """Each code is such as "sm_90a" or "compute_75:8.8", with its PTX version. Only the headers are real."""
    body = b""
    for code in codes:
        name, _, ptx = code.partition(":")
        major, minor = map(int, (ptx or "1.7").split("."))
        arch = name.split("_")[1]
        flags = {"a": 1 << 20, "f": 1 << 21}.get(arch[-1], 0)
        fields = (PTX if ptx else CUBIN, 0x101, 64, 8, 8, minor, major, int(arch.rstrip("af")), flags, 100_000)
        body += struct.pack("<HHIQI4xHHI8xQ8xQ8x", *fields)
    return struct.pack("<IHHQ", 0xBA55ED50, 1, 16, len(body)) + body


def link(*flags, defines=(), calls=(), needs=(), code=(), version=None):
    """`needs` are other results of this function, and `version` is that of all it defines."""
    source = "".join(f"int {name}(void);\n" for name in calls)
    source += "".join(f"int {name}(void) {{ return {' + '.join(f'{c}()' for c in calls) or 0}; }}\n" for name in defines)
    if code:
        attributes = '__attribute__((used, aligned(8), section(".nv_fatbin")))'
        source += f"static const unsigned char code[] {attributes} = {{{','.join(map(str, fatbin(*code)))}}};\n"
    with tempfile.TemporaryDirectory() as folder:
        inputs = [f"{number}.so" for number in range(len(needs))]
        for name, needed in zip(inputs, needs):
            Path(folder, name).write_bytes(needed.data)
        if version:
            Path(folder, "versions").write_text(f"{version} {{ global: *; }};")
            flags += ("-Wl,--version-script=versions",)
        lenient = "-Wl,--no-as-needed,--allow-shlib-undefined"
        argv = ["cc", "-fPIC", lenient, "-xc", "-", "-xnone", *inputs, *flags, "-o", "out"]
        subprocess.run(argv, input=source, cwd=folder, text=True, capture_output=True, check=True)
        return File(Path(folder, "out").read_bytes(), 0o755)


def library(soname, *flags, **keys):
    return link("-shared", f"-Wl,-soname,{soname}", *flags, **keys)


def program(*flags, defines=(), **keys):
    return link("-rdynamic", *flags, defines=["main", *defines], **keys)


def rpath(folder):
    return f"-Wl,--disable-new-dtags,-rpath,{folder}"


def runpath(folder):
    return f"-Wl,--enable-new-dtags,-rpath,{folder}"
