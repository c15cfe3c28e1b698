"""Quick builds: Debian's real base under a stand-in toolkit."""

from support.channel import Channel
from support.stacked import Stacked


class SmallBuilds:
    def __init__(self, tool):
        self.tool, self.folder, self.log = tool, tool.folder, ""
        Channel(self.folder / "channel").add_toolkit("12.9")

    def write(self, files):
        for path, text in files.items():
            (self.folder / path).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / path).write_text(text)

    def attempt(self, *args, status=0, **keys):
        """Builds app.json with these keys, and gives what went to stderr."""
        recipe = self.tool.recipe({"toolkit": "12.9", "channels": ["./channel"], **keys})
        self.log = self.tool("build", recipe, "--no-check", "--format", "oci", *args, status=status).stderr
        return self.log

    def __call__(self, *args, **keys):
        self.attempt(*args, **keys)
        return Stacked(self.folder / "out/app")
