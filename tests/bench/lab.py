"""A scratch folder for one input, in which commands are timed."""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterable
from functools import cached_property
from pathlib import Path
from typing import Any

from bench.results import Results, Usage
from support.tool import CUDABOX, user_cache

SMALL = {"toolkit": "12.9"}
MANY_FILES = ["msgraph-beta-sdk", "msgraph-sdk", "oci", "ansible", "plotly==5.24.1", "mkdocs-material"]
RECIPES = {
    "S": SMALL,
    "M": SMALL | {"cudnn": "9", "components": ["cublas", "nvrtc"]},
    "L": SMALL | {"cudnn": "9", "conda": ["cuda-toolkit"]},
    "torch": {"driver": "535", "pip": ["torch"], "bytecode": False},
    "files": SMALL | {"conda": ["python=3.12"], "pip": MANY_FILES, "bytecode": False},
}

MOST_RUNS, ENOUGH_SECONDS = 3, 5
STOPWATCH = Path(__file__).with_name("stopwatch.py")


def size_of(path: Path) -> int:
    return sum(file.stat().st_size for file in [path, *path.rglob("*")] if file.is_file())


def link(source: Path, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        os.link(source, path)
    except OSError:
        shutil.copy2(source, path)


class Lab:
    """Commands run in `folder`, and cudabox has its cache there. `case` names the one that is being measured."""

    def __init__(self, name: str, folder: Path, results: Results) -> None:
        self.name, self.folder, self.results, self.case = name, folder, results, ""
        self.recipe = RECIPES.get(name, {})
        self.known: dict[str, Any] = {}
        (folder / "tmp").mkdir()
        self.env = os.environ | {"CUDABOX_CACHE": f"{folder}/cache", "TMPDIR": f"{folder}/tmp"}
        self.env["XDG_DATA_HOME"] = f"{folder}/data"

    def run(self, *argv: object, env: dict[str, str] | None = None) -> str:
        options = {"cwd": self.folder, "stdin": subprocess.DEVNULL, "capture_output": True, "text": True}
        done = subprocess.run([str(word) for word in argv], env=self.env | (env or {}), **options)
        if done.returncode:
            raise RuntimeError(f"{' '.join(done.args)[-300:]}\n{done.stdout[-1000:]}{done.stderr[-2000:]}")
        return done.stdout

    def remove(self, *paths: str) -> None:
        self.run("rm", "-rf", "--one-file-system", *paths)

    def write(self, path: str, document: object) -> str:
        (self.folder / path).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / path).write_text(document if isinstance(document, str) else json.dumps(document))
        return path

    def time_once(self, *argv: object, output: str | None = None, env: dict[str, str] | None = None) -> Usage:
        self.run("sync", "--file-system", ".")
        self.run(sys.executable, "-IS", STOPWATCH, self.folder / "usage", *argv, env=env)
        usage = Usage(*map(float, (self.folder / "usage").read_text().split()))
        usage.output = output and size_of(self.folder / output)
        return usage

    def time(self, *argv: object, before: Callable[[], object] = lambda: None, **options: Any) -> Usage:
        """The best of a few runs. `before` readies each, and is not timed."""
        runs: list[Usage] = []
        while len(runs) < MOST_RUNS and sum(run.wall for run in runs) < ENOUGH_SECONDS:
            before()
            runs.append(self.time_once(*argv, **options))
        return min(runs, key=lambda run: run.wall)

    def once(self, key: str, measure: Callable[[], Any]) -> Any:
        """Slow things are measured once, whichever cases need them."""
        if key not in self.known:
            self.known[key] = measure()
        return self.known[key]

    def figure(self, name: str, value: float) -> None:
        self.results.add_figure(self.case, name, value)

    def timing(self, tool: str, usage: Usage) -> None:
        self.results.add_timing(self.case, tool, usage)

    def compare(self, ours: Usage, peers: dict[str, Usage], condition: str = "") -> None:
        self.timing(f"cudabox{condition}", ours)
        for peer, usage in peers.items():
            self.timing(peer + condition, usage)
            self.figure(f"speed against {peer}{condition}", usage.wall / ours.wall)

    def lock(self, name: str, recipe: dict) -> list[dict]:
        """Writes and locks NAME.json, has its packages downloaded into the user's cache, and lists them."""
        shared = {"CUDABOX_CACHE": str(user_cache())}
        self.run(CUDABOX, "lock", self.write(f"{name}.json", recipe), env=shared)
        packages = json.loads((self.folder / f"{name}.lock.json").read_text())["packages"]
        if not all(self.download(package).exists() for package in packages):
            self.run(CUDABOX, "bundle", f"{name}.json", "-o", "fetched", env=shared)
            self.remove("fetched")
        return packages

    @cached_property
    def packages(self) -> list[dict]:
        """Those of app.json, which this writes."""
        return self.lock("app", self.recipe)

    def download(self, package: dict) -> Path:
        return user_cache() / "downloads/sha256" / package["sha256"]

    def provide(self, packages: Iterable[dict], place: Callable[[dict], str]) -> None:
        """Puts each package at its place, and reads it, so that no tool waits for the disk more than another."""
        for package in packages:
            path = self.folder / place(package)
            if not path.exists():
                link(self.download(package), path)
            with path.open("rb") as file, open(os.devnull, "wb") as nowhere:
                shutil.copyfileobj(file, nowhere, 1 << 20)

    def add_downloads(self, packages: Iterable[dict], cache: str = "cache") -> None:
        self.provide(packages, lambda package: f"{cache}/downloads/sha256/{package['sha256']}")

    def cold(self, *argv: object, output: str | None = None) -> Usage:
        """Times cudabox with the packages downloaded and nothing else cached, and leaves nothing behind."""

        def clear() -> None:
            self.remove("cold", "cold-data", "out")
            self.add_downloads(self.packages, "cold")

        env = {"CUDABOX_CACHE": f"{self.folder}/cold", "XDG_DATA_HOME": f"{self.folder}/cold-data"}
        usage = self.time(CUDABOX, *argv, "--offline", before=clear, output=output, env=env)
        self.remove("cold", "cold-data", "out")
        return usage

    @cached_property
    def image(self) -> str:
        """The output folder of app.json, built with the lab's own cache, which stays warm."""
        self.add_downloads(self.packages)
        self.run(CUDABOX, "build", "app.json", "--format", "oci", "-o", "image", "--offline")
        return "image"

    def layers(self, layout: str) -> dict[str, int]:
        """Their files and sizes."""

        def blob(descriptor: dict) -> str:
            return f"{layout}/blobs/{descriptor['digest'].replace(':', '/')}"

        index = json.loads((self.folder / layout / "index.json").read_text())
        manifest = json.loads((self.folder / blob(index["manifests"][0])).read_text())
        return {blob(layer): layer["size"] for layer in manifest["layers"]}
