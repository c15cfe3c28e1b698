"""A paper's folder, with stand-ins for the channels that its environment file names and for NVIDIA's site."""

import json
import re

from support.channel import Channel
from support.nvidia import Site


class Paper:
    def __init__(self, tool):
        self.tool, self.folder, self.channels = tool, tool.folder, {}
        self.site = Site(self.folder / ".mirrors/site")
        tool.env["CUDABOX_MIRROR_NVIDIA_REDIST"] = str(self.site.folder)

    def mirror(self, name):
        """Points that channel at a folder, which does not exist yet."""
        variable = re.sub(r"\W", "_", name.removeprefix("conda-")).upper()
        self.tool.env[f"CUDABOX_MIRROR_CONDA_{variable}"] = str(self.folder / ".mirrors" / name)
        return self.folder / ".mirrors" / name

    def channel(self, name):
        if name not in self.channels:
            self.channels[name] = Channel(self.mirror(name))
        return self.channels[name]

    def init(self, environment, *args):
        """Makes recipe.json afresh, and gives what went to stderr."""
        (self.folder / "environment.yml").write_text(environment)
        (self.folder / "recipe.json").unlink(missing_ok=True)
        return self.tool("init", "environment.yml", *args).stderr

    def packages(self):
        return json.loads((self.folder / "recipe.lock.json").read_text())["packages"]

    def lock(self):
        """Gives name → version for all but Debian's packages."""
        self.tool("lock", "recipe.json")
        return {package["name"]: package["version"] for package in self.packages() if package["kind"] != "deb"}

    def __getitem__(self, name):
        return next(package for package in self.packages() if package["name"] == name)
