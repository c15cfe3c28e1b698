"""The suite against real libraries, which `files` brings in from the host, and its rates against a plain program's."""

import json
from pathlib import Path

import pytest

from support import host_cuda
from support.gpu import BASE_CHECKS, check, passed
from support.programs import need, run


def test_every_library_passes(real_cudabox, image, compiler):
    folder = image("libraries", **compiler | {"files": compiler["files"] | host_cuda.libraries()})
    report = check(real_cudabox, folder, "--no-audit")
    assert passed(report) >= BASE_CHECKS | {*host_cuda.LIBRARIES, "nvcc"}


def test_pytorch_passes_beside_them(real_cudabox, image, compiler):
    files = compiler["files"] | host_cuda.libraries() | host_cuda.pytorch()
    folder = image("pytorch", **compiler | {"files": files})
    assert "pytorch" in passed(check(real_cudabox, folder, "--no-audit"))
    # Packages come with bytecode and `files` does not, so this is the time that users see.
    print(real_cudabox("run", folder, "--", "sh", "-c", "python3 -c 'import torch' && cudabox-check").stdout)


def test_bandwidth_agrees_with_a_plain_program(real_cudabox, image, tmp_path):
    """The best of ten turns each: the rate with the host varies by half with its other work and where pages land."""
    need("nvcc")
    run("nvcc", "-o", tmp_path / "bandwidth", Path(__file__).with_name("bandwidth.cu"))
    ours, plain = [], []
    for _ in range(10):
        report = check(real_cudabox, image("cuda-13.0"), "--only", "bandwidth")
        ours.append({rate["name"]: rate["value"] for rate in report["checks"]["bandwidth"]["rates"]})
        plain.append(json.loads(run(tmp_path / "bandwidth")))
        print(f"the suite: {ours[-1]}\nplain: {plain[-1]}")
    ours, plain = ({name: max(turn[name] for turn in turns) for name in turns[0]} for turns in (ours, plain))
    assert ours == pytest.approx(plain, rel=0.05)
