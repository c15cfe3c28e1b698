"""The recipe's `files`."""

import os
import shutil

import pytest


def test_only_names_content_and_the_executable_bit_matter(small, tmp_path_factory):
    small.write({"src/a b/模型.py": "model", "src/tool": "#!/bin/sh", "real.conf": "x"})
    (small.folder / "src/tool").chmod(0o700)
    (small.folder / "src/empty").mkdir()
    (small.folder / "src/outside").symlink_to("../real.conf")
    (small.folder / "link.conf").symlink_to("real.conf")
    os.mkfifo(small.folder / "src/pipe")
    files = {"/app": "src", "/etc/app.conf": "link.conf"}
    image = small(files=files)
    assert image.below("app") == ["a b", "a b/模型.py", "empty", "outside", "tool"]
    assert (image.owner("app/tool"), image.owner("app/a b/模型.py")) == ((0, 0, 0o755), (0, 0, 0o644))
    assert image["app/outside"].linkname == "../real.conf" and image["etc/app.conf"].isfile()

    (small.folder / "src/pipe").unlink()
    elsewhere = tmp_path_factory.mktemp("elsewhere") / "copy"
    shutil.copytree(small.folder, elsewhere, symlinks=True)
    for path in (elsewhere / "src/tool", elsewhere / "src/a b", elsewhere / "real.conf"):
        path.chmod(path.stat().st_mode | 0o060)
        os.utime(path, (1e9, 1e9))
    cold = {"CUDABOX_CACHE": str(elsewhere.parent / "cache")}
    assert small.tool.json("build", "app.json", "--no-check", cwd=elsewhere, env=cold)["image_id"] == image.id


def test_an_edit_that_keeps_the_size_and_time_is_seen(small):
    for text in ("one", "two"):
        small.write({"value": text})
        os.utime(small.folder / "value", (1e9, 1e9))
        assert small(files={"/value": "value"}).text("value") == text


def test_a_project_folder_leaves_out_git_outputs_and_what_is_ignored(small):
    small.write({".dockerignore": "\ufeffchannel\r\n**/*.log\r\ndata\r\n!data/keep\r\n", ".git/config": "token"})
    small.write({"main.py": "", "sub/.git": "gitdir:", "sub/x.log": "", "sub/x.py": "", "data/big": "", "data/keep": ""})
    first = small(files={"/app": "."})
    expected = [".dockerignore", "data", "data/keep", "main.py", "sub", "sub/x.py"]
    assert first.below("app") == expected
    small.attempt("-o", "builds/other", files={"/app": "."})
    assert small(files={"/app": "."}).id == first.id


@pytest.mark.parametrize(
    "files, words",
    [
        ({"/app": "missing"}, "missing"),
        ({"/app/": "*.py"}, "not expanded"),
        ({"./media": "/media"}, "absolute path in the image"),
        ({"/app/.env": ".env"}, "left out by .dockerignore"),
        ({"/usr/bin": "tool"}, "where the image has a folder"),
        ({"/tmp": "tool"}, 'write "/tmp/"'),
        ({"/bin": "tool"}, "where the image has a folder"),
    ],
)
def test_says_what_is_wrong_with_an_entry(small, files, words):
    small.write({".dockerignore": ".env", ".env": "", "tool": ""})
    assert words in small.attempt(files=files, status=2)


def test_a_folder_of_the_users_called_out_is_taken(small):
    small.write({"out/model.pt": "weights"})
    first = small(files={"/app": "."})
    assert first.below("app/out") == ["model.pt"]
    assert small(files={"/app": "."}).id == first.id
    assert small(files={"/model": "out"}).below("model") == ["model.pt"]


def test_a_file_goes_into_a_key_that_ends_with_a_slash(small):
    small.write({"src/setup.sh": "text"})
    image = small(files={"/tmp/": "src/setup.sh", "/": "src/setup.sh", "/new/": "src/setup.sh", "/all/": "src"})
    assert [image.text(f"{folder}setup.sh") for folder in ("tmp/", "", "new/", "all/")] == ["text"] * 4


def test_the_recipe_brings_no_token_and_its_edits_repeat_no_step(small):
    keys = {"files": {"/app": "."}}
    small(run=["touch /one"], **keys)
    image = small(run=["touch /one", "echo https://me:very-private@localhost/x >/dev/null"], **keys)
    assert "step 1" not in small.log and "step 2" in small.log
    assert not [path for path in image.below("app") if path.startswith("app.")]
    config = image.blob({"digest": image.id}).read_text()
    assert "very-private" not in config + small.log + image.text("usr/share/cudabox/recipe.json")
    assert "app.json" in small(files={"/app/app.json": "app.json"}).below("app")


def test_a_bundle_in_the_folder_is_left_out(small, cudabox):
    image = small(files={"/app": "."})
    cudabox("bundle", "app.json", "-o", "paper.tar")
    assert small(files={"/app": "."}).id == image.id


def test_a_secret_stays_out_under_commands_that_are_not_told_of_it(small, cudabox):
    small.write({"src/token": "very-private-text", "src/code": ""})
    image = small("--secret", "src/token", files={"/app": "src"}, run=[{"sh": "cat /run/secrets/token", "inputs": []}])
    assert cudabox.json("show", "app.json")["image_id"] == image.id
