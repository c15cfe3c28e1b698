"""`ide`, with a stand-in nvcc that prints its arguments."""

import pytest

from support.channel import File
from support.editor import Editor, read_jsonc
from support.sshd import Sshd

NVCC = "cudabox: nvcc, active file"
OWN_TASKS = """\ufeff// mine\r
{\r
\t"version": "2.0.0", /* "tasks": [ */\r
\t"tasks": [\r
\t\t{"label": "a // b", "args": ["]", "\\"",],} // last\r
\t], // 模型\r
}\r
"""


@pytest.fixture
def project(small, tmp_path):
    small.tool.env |= {"CUDABOX_ENVS": str(tmp_path / "envs"), "XDG_STATE_HOME": str(tmp_path / "state")}
    nvcc = File('#!/bin/sh\nprintf "%s\\n" "$CUDA_HOME" "$@"\n', 0o755)
    small.channel.add_toolkit("13.0", {"bin/nvcc": nvcc})
    small.tool.folder = small.folder = tmp_path / "it's a $project"
    small.folder.mkdir()
    small.recipe(toolkit="13.0", gpus=["A100", "H100"], channels=["../channel"])
    return small


def test_the_task_compiles_for_the_recipes_gpus(project):
    assert 'add "gdb"' in project.tool("ide", "app.json").stderr
    toolkit, *words = Editor(project.tool, "a b.cu").task(NVCC).stdout.splitlines()
    assert (project.folder / ".cudabox/cuda").samefile(toolkit)
    assert words[2:5] == [str(project.folder / "a b.cu"), "-o", str(project.folder / "a b")]
    assert words[5:] == ["-gencode=arch=compute_80,code=sm_80", "-gencode=arch=compute_90,code=[sm_90,compute_90]"]
    assert project.tool.json("ide", "app.json")["written"] == []
    for shared in [*project.folder.glob(".vscode/*"), project.folder / ".devcontainer/devcontainer.json"]:
        assert str(project.folder.parent) not in shared.read_text()


def test_a_server_takes_over_and_only_untouched_entries_follow(project, tmp_path):
    project.tool("ide", "app.json")
    tasks = project.folder / ".vscode/tasks.json"
    tasks.write_text(tasks.read_text().replace('"-G",', '"-G", "-lmine",'))
    with Sshd(tmp_path / "sshd") as far:
        project.tool.env |= far.env
        result = project.tool.json("ide", "app.json", "--on", "far")
        toolkit, *words = Editor(project.tool, "a.cu").task(NVCC).stdout.splitlines()
    assert toolkit == "/usr/local/cuda" and "-lmine" in words
    assert (result["written"], result["kept"]) == ([".vscode/launch.json"], [f"your `{NVCC}` in .vscode/tasks.json"])
    assert ["pipeTransport" in item for item in read_jsonc(tasks.with_name("launch.json"))["configurations"]] == [False, True]


def test_the_users_entries_and_comments_survive(project):
    own = {"dotfiles/tasks.json": OWN_TASKS, ".vscode/launch.json": "// nothing yet", ".clangd": "Index: {Background: Skip}"}
    own |= {".vscode/extensions.json": '{"recommendations": ["mine", "ms-vscode.cpptools"]}'}
    own |= {".devcontainer/devcontainer.json": '{"build": {}}', "CMakeUserPresets.json": '{"version": 6}'}
    project.write(own)
    tasks = project.folder / ".vscode/tasks.json"
    tasks.symlink_to("../dotfiles/tasks.json")
    tasks.chmod(0o660)
    project.tool("ide", "app.json")
    assert project.tool.json("ide", "app.json")["written"] == []
    for path, text in own.items():
        after = iter((project.folder / path).read_bytes().decode())
        assert all(character in after for character in text), path
    assert tasks.is_symlink() and tasks.stat().st_mode & 0o777 == 0o660
    assert b'",],}, // last\r\n\t\t{\r\n\t\t\t"label": "cudabox: nvcc' in tasks.read_bytes()
    assert [task["label"] for task in read_jsonc(tasks)["tasks"]][:2] == ["a // b", NVCC]
    assert len(read_jsonc(project.folder / ".vscode/extensions.json")["recommendations"]) == 3
    assert read_jsonc(project.folder / "CMakeUserPresets.json")["version"] == 6
    container = read_jsonc(project.folder / ".devcontainer/cudabox/devcontainer.json")
    assert container["initializeCommand"] == "cudabox push ./app.json docker:" + container["image"]


def test_a_clangd_part_without_its_end_mark_is_the_users(project):
    project.tool("ide", "app.json")
    clangd = project.folder / ".clangd"
    edited = clangd.read_text().replace("# end of cudabox's part", "Index: {Background: Skip}")
    clangd.write_text(edited)
    assert [project.tool.json("ide", "app.json")["written"] for _ in range(2)] == [[".clangd"], []]
    assert clangd.read_text().startswith(edited)


@pytest.mark.parametrize("text", ['{\n"a": }', "[]", "{} /* open", "{,}"])
def test_a_broken_file_stops_everything(project, text):
    project.write({".vscode/launch.json": text})
    assert ".vscode/launch.json" in project.tool("ide", "app.json", status=1).stderr
    assert [path.read_text() for path in project.folder.glob(".*/*")] == [text]
