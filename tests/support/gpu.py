"""What the tests in tests/gpu share."""

import json
import time

from support.tool import PROJECT

RECIPES = PROJECT / "build/gpu"

# What every image passes on any one GPU from Volta on.
# fmt: off
BASE_CHECKS = {"driver", "floor", "device", "driver-api", "runtime", "hello", "native", "ptx", "vector", "matrix",
               "shared-memory", "atomics", "streams", "tensor-cores", "pinned", "memory", "bandwidth"}
# fmt: on


def check(cudabox, target, *options, status=0):
    """Runs `cudabox check`, prints its time, and gives the report with its checks by name."""
    start = time.monotonic()
    report = json.loads(cudabox("check", target, "--json", *options, status=status).stdout)
    print(f"{report['engine']}: suite {report['seconds']:.2f} s, whole command {time.monotonic() - start:.2f} s")
    return report | {"checks": {entry["name"]: entry for entry in reversed(report["checks"])}}


def passed(report):
    return {name for name, entry in report["checks"].items() if entry["status"] == "passed"}
