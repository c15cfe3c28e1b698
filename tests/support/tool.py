"""Runs cudabox as a user would."""

import json
import os
import subprocess
from pathlib import Path

PROJECT = Path(__file__).resolve().parents[2]
CUDABOX = Path(os.environ.get("CUDABOX", PROJECT / "build/cudabox"))


def user_cache():
    default = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "cudabox"
    return Path(os.environ.get("CUDABOX_CACHE") or default)


class Tool:
    def __init__(self, folder, cache=None):
        self.folder = Path(folder)
        self.env = dict(os.environ)
        if cache:
            self.env["CUDABOX_CACHE"] = str(cache)

    def __call__(self, *args, status=0, env=None, **options):
        """Runs a command and checks its exit status, unless that is None."""
        result = subprocess.run(
            [CUDABOX, *map(str, args)],
            **{"cwd": self.folder, "capture_output": True, "text": True, "timeout": 1800, **options},
            env={**self.env, **(env or {})},
        )
        assert status in (None, result.returncode), f"exit {result.returncode}\n{result.stdout}\n{result.stderr}"
        return result

    def json(self, *args, **options):
        return json.loads(self(args[0], "--json", *args[1:], **options).stdout)

    def recipe(self, content, name="app"):
        """Writes NAME.json and returns its path."""
        path = self.folder / f"{name}.json"
        path.write_text(json.dumps(content))
        return path


def cold_tool(folder):
    """With only the user's downloads, so that every package is converted now and its pieces stay in `folder`."""
    (folder / "cache").mkdir()
    (user_cache() / "downloads").mkdir(parents=True, exist_ok=True)
    (folder / "cache/downloads").symlink_to(user_cache() / "downloads")
    return Tool(folder, cache=folder / "cache")
