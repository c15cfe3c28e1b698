"""The README's commands, exactly as it prints them."""

import re

import pytest

from support.programs import run
from support.roots import FreshDebian
from support.tool import CUDABOX, PROJECT

GETTING_STARTED, TOUR = re.findall(r"```sh\n(.*?)```", (PROJECT / "README.md").read_text(), re.DOTALL)


def test_the_tour(real_cudabox):
    env = real_cudabox.env | {"PATH": f"{CUDABOX.parent}:{real_cudabox.env['PATH']}"}
    printed = run("sh", "-ec", TOUR, cwd=real_cudabox.folder, env=env)
    assert "ripgrep 1" in printed and "the recipe asks for `ripgrep`" in printed and "identical" in printed


@pytest.mark.parametrize("user", ["root", "guest"])
def test_the_two_commands_on_a_fresh_debian(user):
    with FreshDebian() as debian:
        if user != "root":
            debian.add_user_with_sudo(user)
        debian.add_checkout(user)
        printed = debian(f"cd cudabox\n{GETTING_STARTED}", user, timeout=1800)
    assert "CUDA 12.9\n" in printed and "libcudart.so.12\n" in printed
    print(re.search(r"\d+ passed.*", printed)[0])
