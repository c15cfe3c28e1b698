"""Locks recipes, and reads the result."""

import json


class Locker:
    """`base` holds the keys that every recipe has, unless it sets them to None."""

    def __init__(self, tool, **base):
        self.tool, self.base, self.path = tool, base, tool.folder / "app.lock.json"

    def attempt(self, *args, status=0, env=None, **keys):
        """Gives what went to stderr."""
        recipe = self.tool.recipe({key: value for key, value in (self.base | keys).items() if value is not None})
        return self.tool("lock", recipe, *args, status=status, env=env).stderr

    def refusal(self, *args, **keys):
        return self.attempt(*args, status=2, **keys)

    def __call__(self, *args, **keys):
        """Gives name → version for all but Debian's packages."""
        self.attempt(*args, **keys)
        return {package["name"]: package["version"] for package in self.packages()}

    def afresh(self, **keys):
        self.path.unlink(missing_ok=True)
        return self(**keys)

    def document(self):
        return json.loads(self.path.read_text())

    def packages(self, kind=None):
        return [p for p in self.document()["packages"] if (p["kind"] == kind if kind else p["kind"] != "deb")]

    def __getitem__(self, name):
        return next(package for package in self.packages() if package["name"] == name)
