"""The recipe's `run` steps."""

import re
import signal
import subprocess

from support.server import Server
from support.stacked import open_tar
from support.tool import CUDABOX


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


def test_changes_deletions_and_owners_become_layers(small):
    image = small("--format", "rootfs", run=CHANGES)
    check_changes(image)
    assert sorted(open_tar(small.folder / "out/app/rootfs.tar.zst").getnames()) == sorted(image.entries)


def test_steps_that_would_pass_the_layer_limit_share_one(small):
    image = small(run=[f"echo {number} >>/count" for number in range(36)] + CHANGES)
    assert len(image.layers) == 40 and image.text("count").split() == [str(number) for number in range(36)]
    check_changes(image)


def test_a_step_reruns_only_for_its_inputs(small):
    small.write({"src/needs": "1", "src/code": "1"})
    steps = [{"sh": "ls >/first; echo edited >needs", "inputs": ["/app/needs"]}, {"sh": "ls >/second"}]
    keys = {"files": {"/app": "src"}, "workdir": "/app", "run": steps}
    image = small(**keys)
    assert (image.text("first"), image.text("second")) == ("needs\n", "code\nneeds\n")
    assert image.text("app/needs") == "edited\n"
    small.write({"src/needs": "1"})
    assert steps_run(small.attempt(**keys, labels={"a": "b"})) == []
    small.write({"src/code": "2"})
    assert steps_run(small.attempt(**keys)) == [2]
    small.write({"src/needs": "2"})
    assert steps_run(small.attempt(**keys)) == [1, 2]
    steps[0]["inputs"] = ["/app/typo"]
    assert "/app/typo" in small.attempt(**keys, status=2)


def test_gzip_gives_the_same_image_without_running_again(small):
    keys = {"run": ["head -c 9 /dev/urandom >/noise; mkdir -m 700 /empty; rm /bin/tac"]}
    assert small(**keys).id == small("--compress", "gzip", **keys).id


def test_a_failure_shows_its_output_and_keeps_earlier_steps(small):
    log = small.attempt("--quiet", run=["touch /one", "echo no $((6 * 7)) >&2\nfalse\ntrue"], status=1)
    assert "no 42" in log and "status 1" in log and "step 2" in log
    assert steps_run(small.attempt(run=["touch /one", "true"])) == [2]


def test_a_step_sees_nothing_of_the_user(small):
    small.tool.env["PRIVATE_TOKEN"] = "decoy"
    script = f"env >/seen; cat /proc/[0-9]*/environ >>/seen || true; test ! -e {small.folder}; ls -A /root /home >/homes"
    image = small(run=[script], env={"OWN": "value"})
    assert "OWN=value" in image.text("seen") and "decoy" not in image.text("seen")
    assert image.text("homes").split() == ["/home:", "/root:", ".bashrc", ".profile"]


def test_a_path_that_is_extended_as_in_a_dockerfile_is_warned_of_before_the_steps_fail(small):
    log = small.attempt(env={"PATH": "/app/bin:$PATH"}, run=["ls"], status=1)
    assert re.search(r"\$PATH as plain text.*/usr/local/cuda/bin", log)


def test_a_user_that_no_step_has_added_is_warned_of(small):
    assert "no user `app`" in small.attempt(user="app:users")
    assert "no user" not in small.attempt(user="1000")
    assert "no user" not in small.attempt(user="app", run=["echo app:x:1000:100::/: >>/etc/passwd"])


def test_a_step_has_the_network_unless_offline(small):
    small.attempt()
    with Server() as server:
        keys = {"run": [f"echo >/dev/tcp/{server.host.replace(':', '/')}"]}
        assert "refused" in small.attempt("--offline", **keys, status=1)
        small.attempt(**keys)


def test_a_secret_is_lent_and_reaches_neither_image_nor_log(small):
    small.write({"src/token": "very-private-text\n", "src/code": ""})
    keys = {"files": {"/app": "src"}}
    image = small("--secret", "key=src/token", run=["cat /run/secrets/key; wc -c </run/secrets/key >/size"], **keys)
    assert image.text("size") == "18\n" and image.below("app") == ["code"] and image.below("run") == []
    assert "*****" in small.log and "very-private" not in small.log
    log = small.attempt("--secret", "src/token", run=["echo x $(cat /run/secrets/token) >/.netrc"], **keys, status=2)
    assert "/.netrc" in log and "very-private" not in log
    assert "very-private" not in small.attempt("--secret", "key=very-private-text", status=2)


def test_a_secrets_values_and_a_urls_password_are_guarded_too(small):
    small.write({"settings": 'REGION=somewhere-in-the-north\nexport HF_TOKEN="very-private-token"\n'})
    steps = [". /run/secrets/settings; echo $REGION >/region", ". /run/secrets/settings; echo $HF_TOKEN >/saved; cat /saved"]
    log = small.attempt("--secret", "settings", run=["echo https://me:very-private@localhost", *steps], status=2)
    assert "`/saved`" in log and "*****" in log and "very-private" not in log


def test_ctrl_c_ends_a_step(small):
    small.attempt()
    recipe = small.recipe(run=["echo $((6 * 7)) sheep; sleep 99"])
    command = [CUDABOX, "build", recipe, "--no-check"]
    with subprocess.Popen(command, cwd=small.folder, env=small.tool.env, stderr=subprocess.PIPE, text=True) as process:
        assert any("42 sheep" in line for line in process.stderr)
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == 130


def test_libraries_that_a_step_makes_known_to_the_loader_stay_known(small):
    step = """mkdir /opt/extra; cp /lib/x86_64-linux-gnu/libm.so.6 /opt/extra; echo /opt/extra >>/etc/ld.so.conf
    echo MINE=1 >>/etc/environment"""
    image = small(run=[step])
    tar, cache = image.entries["etc/ld.so.cache"]
    assert b"/opt/extra/libm.so.6\0" in tar.extractfile(cache).read()
    assert {"MINE=1", "CUDA_HOME=/usr/local/cuda"} <= {*image.text("etc/environment").splitlines()}
