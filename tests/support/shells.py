"""Scripts for a shell that has cudabox's function."""

import subprocess

from support.programs import need
from support.tool import CUDABOX

SHELLS = ["bash", "zsh", "fish"]
DUMP = "echo @@ && env -0 && echo @@"


def in_shell(tool, shell, *commands, env=None):
    """Runs the commands, up to the first that fails. Gives what they print, split before and after each DUMP."""
    need(shell)
    start = f"{CUDABOX} shell-init fish | source" if shell == "fish" else f'eval "$({CUDABOX} shell-init {shell})"'
    plain = {"bash": "--norc", "zsh": "-f", "fish": "--no-config"}[shell]
    script = " && ".join([start, *commands])
    result = subprocess.run([shell, plain, "-c", script], cwd=tool.folder, env=tool.env | (env or {}), capture_output=True)
    print(result.stderr.decode(errors="replace"))
    assert result.returncode == 0
    return result.stdout.decode(errors="surrogateescape").split("@@\n")


def variables(dump):
    return {name: value for name, value in (item.split("=", 1) for item in dump.split("\0")[:-1]) if name != "_"}
