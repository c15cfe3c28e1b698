"""The recipe's `run` steps."""

import re
import signal
import subprocess
import uuid

import pytest

from support.server import Server
from support.small import SmallBuilds
from support.stacked import open_tar
from support.tool import CUDABOX


@pytest.fixture
def build(real_cudabox):
    return SmallBuilds(real_cudabox)


@pytest.fixture
def fresh():
    """An environment that no cached step has had."""
    return {"FRESH": uuid.uuid4().hex}


def steps_run(log):
    return [int(number) for number in re.findall(r"Running step (\d+)", log)]


CHANGES = [
    """mkdir -p /data/old/deep /data/shared; echo 1 >/data/old/deep/file; echo 1 >/data/edited; echo 1 >/data/moved
    chown 7:8 /data/edited /data/moved; chgrp 50 /data/shared; chmod 2775 /data/shared
    cp /bin/true /data/agent; chgrp 101 /data/agent; chmod 2755 /data/agent; touch /data/closed; chmod 0 /data/closed""",
    """rm -r /data/old /usr/bin/tac; mkdir /data/old; touch /data/old/new /data/shared/member
    sed -i s/1/2/ /data/edited; mv /data/moved /data/renamed; ln /data/renamed /data/twin
    rmdir /srv; ln -s data /srv; chown -h 9 /srv; rm /etc/shells; mkdir /etc/shells; mkfifo /data/pipe""",
]


def check_changes(image):
    expected = ["agent", "closed", "edited", "old", "old/new", "renamed", "shared", "shared/member", "twin"]
    assert image.below("data") == expected
    assert "usr/bin/tac" not in image and image["etc/shells"].isdir()
    assert (image["srv"].linkname, image["srv"].uid) == ("data", 9)
    assert image.text("data/edited") == "2\n" and image["data/twin"].islnk()
    assert image.owner("data/edited") == image.owner("data/renamed") == (7, 8, 0o644)
    assert image.owner("data/agent") == (0, 101, 0o2755) and image.owner("data/closed") == (0, 0, 0)
    assert image.owner("data/shared/member") == (0, 50, 0o644)
    assert image["data/edited"].mtime > image["data/agent"].mtime


def test_changes_deletions_and_owners_become_layers(build, fresh):
    image = build("--format", "rootfs", run=CHANGES, env=fresh)
    check_changes(image)
    assert sorted(open_tar(build.folder / "out/app/rootfs.tar.zst").getnames()) == sorted(image.entries)


def test_steps_that_would_pass_the_layer_limit_share_one(build):
    image = build(run=[f"echo {number} >>/count" for number in range(36)] + CHANGES)
    assert len(image.layers) == 40 and image.text("count").split() == [str(number) for number in range(36)]
    check_changes(image)


def test_a_step_reruns_only_for_its_inputs(build, fresh):
    build.write({"src/needs": "1", "src/code": "1"})
    steps = [{"sh": "ls >/first; echo edited >needs", "inputs": ["/app/needs"]}, {"sh": "ls >/second"}]
    keys = {"files": {"/app": "src"}, "workdir": "/app", "run": steps, "env": fresh}
    image = build(**keys)
    assert (image.text("first"), image.text("second")) == ("needs\n", "code\nneeds\n")
    assert image.text("app/needs") == "edited\n"
    build.write({"src/needs": "1"})
    assert steps_run(build.attempt(**keys, labels={"a": "b"})) == []
    build.write({"src/code": "2"})
    assert steps_run(build.attempt(**keys)) == [2]
    build.write({"src/needs": "2"})
    assert steps_run(build.attempt(**keys)) == [1, 2]
    steps[0]["inputs"] = ["/app/typo"]
    assert "/app/typo" in build.attempt(**keys, status=2)


def test_gzip_gives_the_same_image_without_running_again(build, fresh):
    keys = {"run": ["head -c 9 /dev/urandom >/noise; mkdir -m 700 /empty; rm /bin/tac"], "env": fresh}
    assert build(**keys).id == build("--compress", "gzip", **keys).id


def test_a_failure_shows_its_output_and_keeps_earlier_steps(build, fresh):
    log = build.attempt("--quiet", run=["touch /one", "echo no $((6 * 7)) >&2\nfalse\ntrue"], env=fresh, status=1)
    assert "no 42" in log and "status 1" in log and "step 2" in log
    assert steps_run(build.attempt(run=["touch /one", "true"], env=fresh)) == [2]


def test_a_step_sees_nothing_of_the_user(build, fresh):
    build.tool.env["PRIVATE_TOKEN"] = "decoy"
    script = f"env >/seen; cat /proc/[0-9]*/environ >>/seen || true; test ! -e {build.folder}; ls -A /root /home >/homes"
    image = build(run=[script], env=fresh)
    assert fresh["FRESH"] in image.text("seen") and "decoy" not in image.text("seen")
    assert image.text("homes").split() == ["/home:", "/root:", ".bashrc", ".profile"]


def test_a_step_has_the_network_unless_offline(build, fresh):
    build.attempt()
    with Server() as server:
        keys = {"run": [f"echo >/dev/tcp/{server.host.replace(':', '/')}"], "env": fresh}
        assert "refused" in build.attempt("--offline", **keys, status=1)
        build.attempt(**keys)


def test_a_secret_is_lent_and_reaches_neither_image_nor_log(build, fresh):
    build.write({"src/token": "very-private-text\n", "src/code": ""})
    keys = {"files": {"/app": "src"}, "env": fresh}
    image = build("--secret", "key=src/token", run=["cat /run/secrets/key; wc -c </run/secrets/key >/size"], **keys)
    assert image.text("size") == "18\n" and image.below("app") == ["code"] and image.below("run") == []
    assert "*****" in build.log and "very-private" not in build.log
    log = build.attempt("--secret", "src/token", run=["echo x $(cat /run/secrets/token) >/.netrc"], **keys, status=2)
    assert "/.netrc" in log and "very-private" not in log
    assert "very-private" not in build.attempt("--secret", "key=very-private-text", status=2)


def test_ctrl_c_ends_a_step(build, fresh):
    build.attempt()
    recipe = build.tool.recipe({"toolkit": "12.9", "channels": ["./channel"], "run": ["echo $FRESH; sleep 99"], "env": fresh})
    command = [CUDABOX, "build", recipe, "--no-check"]
    with subprocess.Popen(command, cwd=build.folder, env=build.tool.env, stderr=subprocess.PIPE, text=True) as process:
        assert any(fresh["FRESH"] in line for line in process.stderr)
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == 130
