"""Times cudabox beside its peers. docs/speed.md has the method."""

import argparse
import fnmatch
import importlib
import os
import re
import sys
import tempfile
import time
from pathlib import Path

from bench.lab import Lab
from bench.results import Results

# In an order that lets each case use what an earlier one left: buildah's store first, then an installed tree.
EVERY_COMMAND = """building.build building.docker building.again building.add building.share building.gzip
    building.rootfs building.squashfs building.sif building.sbom using.env building.download using.check using.run
    using.push using.bundle using.verify using.diff locking.lock""".split()
CASES = {
    "S": [*EVERY_COMMAND, "using.remote"],
    "M": [*EVERY_COMMAND, "locking.million"],
    "files": ["building.build"],
    "torch": ["building.build"],
    "L": ["building.build"],
    "host": ["scaling.cores"],
}


def case_name(function: str, input_name: str) -> str:
    return f"{function.split('.')[1]}:{input_name}"


def describe_machine() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return f"{len(os.sched_getaffinity(0))} cores ({model[1] if model else os.uname().machine})"


def run_case(lab: Lab, function: str) -> None:
    """A case that fails, or lacks its peer, leaves the others to go on."""
    lab.case = case_name(function, lab.name)
    module, name = function.split(".")
    start = time.monotonic()
    try:
        getattr(importlib.import_module(f"bench.{module}"), name)(lab)
    except KeyboardInterrupt:
        raise
    except BaseException as error:  # the tests' helpers skip with one that is no Exception
        lab.results.not_run[lab.case] = repr(error).split("\\n")[0][:200]
        print(error, file=sys.stderr)
    print(f"{lab.case} took {time.monotonic() - start:.0f} s", file=sys.stderr)


def main() -> int:
    names = [case_name(function, name) for name, functions in CASES.items() for function in functions]
    parser = argparse.ArgumentParser("bench", description=__doc__, epilog=f"cases: {' '.join(names)}")
    parser.add_argument("patterns", nargs="*", default=["*"], metavar="CASE", help="such as build:M or '*:S'")
    parser.add_argument("--json", type=Path, help="also write the results there, after each case")
    options = parser.parse_args()
    for pattern in options.patterns:
        if not fnmatch.filter(names, pattern):
            parser.error(f"no case matches `{pattern}`; --help lists them")
    chosen = {name for pattern in options.patterns for name in fnmatch.filter(names, pattern)}

    results = Results(describe_machine())
    try:
        for name, functions in CASES.items():
            with tempfile.TemporaryDirectory(prefix="cudabox-bench-") as folder:
                lab = Lab(name, Path(folder), results)
                for function in functions:
                    if case_name(function, name) in chosen:
                        run_case(lab, function)
                    if options.json:
                        results.save(options.json)
    finally:
        print(results.markdown())
    return 1 if results.not_run else 0


sys.exit(main())
