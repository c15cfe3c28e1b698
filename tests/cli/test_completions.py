"""The completion scripts, each in its own shell."""

import shlex

import pytest

from support.programs import need, run
from support.terminal import Terminal

CASES = {
    "cudabox bui": "cudabox build",
    "cudabox run --read": "cudabox run --read-only",
    "cudabox run rec": "cudabox run recipe.json",
    "cudabox check recipe.json --engine app": "cudabox check recipe.json --engine apptainer",
    "cudabox build -o res": "cudabox build -o results",
    "cudabox cache p": "cudabox cache prune",
}


@pytest.fixture
def script(cudabox):
    """Writes the script for a shell."""
    (cudabox.folder / "recipe.json").touch()
    (cudabox.folder / "result.txt").touch()
    (cudabox.folder / "results").mkdir()

    def write(shell):
        need(shell)
        (cudabox.folder / "_cudabox").write_text(cudabox("completions", shell).stdout)

    return write


def test_bash(cudabox, script):
    script("bash")
    for typed, completed in CASES.items():
        words = f"COMP_WORDS=({typed}) COMP_CWORD={typed.count(' ')}"
        replies = run("bash", "-c", f'. ./_cudabox; {words}; _cudabox; echo "${{COMPREPLY[@]}}"', cwd=cudabox.folder)
        assert replies.split() == completed.split()[-1:]


def test_fish(cudabox, script):
    script("fish")
    for typed, completed in CASES.items():
        replies = run("fish", "--no-config", "-c", f"source _cudabox; complete -C {shlex.quote(typed)}", cwd=cudabox.folder)
        assert replies.split()[0].rstrip("/") == completed.split()[-1]


def test_zsh(cudabox, script):
    script("zsh")
    with Terminal(["zsh", "-f"], cwd=cudabox.folder) as terminal:
        terminal.type('fpath+=($PWD); autoload compinit; compinit -Du; cudabox() { echo "[cudabox $*]" }; echo $((6*7))\n')
        terminal.expect("42")
        for typed, completed in CASES.items():
            terminal.type(f"{typed}\t\n")
            terminal.expect(f"[{completed}]")


def test_another_shell_is_refused(cudabox):
    assert "not for `csh`" in cudabox("completions", "csh", status=2).stderr
