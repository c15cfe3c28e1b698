"""The static audit's result, by name."""

import json


class Audit:
    def __init__(self, report):
        self.checks = {check["name"]: check for check in report["checks"]}
        self.findings = {f["id"]: f for check in report["checks"] for f in check.get("findings", [])}
        self.libraries = {item["file"]: item for item in self.checks["device code"].get("libraries", [])}

    def ids(self, severity):
        return {name for name, finding in self.findings.items() if finding["severity"] == severity}

    def text(self, name):
        return f"{self.findings[name]['message']}\n{self.findings[name]['hint']}"


def audit(tool, target, *args):
    """Also checks that the exit status follows the findings."""
    result = tool("check", "--static", "--json", target, *args, status=None)
    assert result.returncode in (0, 3), result.stderr
    found = Audit(json.loads(result.stdout))
    assert (result.returncode == 3) == bool(found.ids("error"))
    return found
