"""The recipe's `files`."""

import os
import shutil

import pytest

from support.small import SmallBuilds
from support.tool import Tool


@pytest.fixture
def build(real_cudabox):
    return SmallBuilds(real_cudabox)


def test_only_names_content_and_the_executable_bit_matter(build, tmp_path_factory):
    build.write({"src/a b/模型.py": "model", "src/tool": "#!/bin/sh", "real.conf": "x"})
    (build.folder / "src/tool").chmod(0o700)
    (build.folder / "src/empty").mkdir()
    (build.folder / "src/outside").symlink_to("../real.conf")
    (build.folder / "link.conf").symlink_to("real.conf")
    os.mkfifo(build.folder / "src/pipe")
    files = {"/app": "src", "/etc/app.conf": "link.conf"}
    image = build(files=files)
    assert image.below("app") == ["a b", "a b/模型.py", "empty", "outside", "tool"]
    assert (image.owner("app/tool"), image.owner("app/a b/模型.py")) == ((0, 0, 0o755), (0, 0, 0o644))
    assert image["app/outside"].linkname == "../real.conf" and image["etc/app.conf"].isfile()

    (build.folder / "src/pipe").unlink()
    elsewhere = tmp_path_factory.mktemp("elsewhere") / "copy"
    shutil.copytree(build.folder, elsewhere, symlinks=True)
    for path in (elsewhere / "src/tool", elsewhere / "src/a b", elsewhere / "real.conf"):
        path.chmod(path.stat().st_mode | 0o060)
        os.utime(path, (1e9, 1e9))
    assert Tool(elsewhere).json("build", "app.json", "--no-check", "--format", "oci")["image_id"] == image.id


def test_an_edit_that_keeps_the_size_and_time_is_seen(build):
    for text in ("one", "two"):
        build.write({"value": text})
        os.utime(build.folder / "value", (1e9, 1e9))
        assert build(files={"/value": "value"}).text("value") == text


def test_a_project_folder_leaves_out_git_outputs_and_what_is_ignored(build):
    build.write({".dockerignore": "\ufeffchannel\r\n**/*.log\r\ndata\r\n!data/keep\r\n", ".git/config": "token"})
    build.write({"main.py": "", "sub/.git": "gitdir:", "sub/x.log": "", "sub/x.py": "", "data/big": "", "data/keep": ""})
    first = build(files={"/app": "."})
    expected = [".dockerignore", "app.json", "app.lock.json", "data", "data/keep", "main.py", "sub", "sub/x.py"]
    assert first.below("app") == expected
    build.attempt("-o", "builds/other", files={"/app": "."})
    assert build(files={"/app": "."}).id == first.id


@pytest.mark.parametrize(
    "files, words",
    [
        ({"/app": "missing"}, "missing"),
        ({"/app/.env": ".env"}, "left out by .dockerignore"),
        ({"/usr/bin": "tool"}, "where the image has a folder"),
    ],
)
def test_says_what_is_wrong_with_an_entry(build, files, words):
    build.write({".dockerignore": ".env", ".env": "", "tool": ""})
    assert words in build.attempt(files=files, status=2)
