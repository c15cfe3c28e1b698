"""`cudabox run` under the builtin engine, as the user who runs the tests and as one with no privilege."""

import os
import signal
import subprocess
from tarfile import SYMTYPE

import pytest

from support.layouts import Layout, member
from support.stacked import Stacked
from support.terminal import Terminal
from support.tool import CUDABOX


@pytest.fixture(params=["self", "stranger"])
def user(request, stranger):
    if request.param == "self":
        stranger.identity, stranger.uid = {}, os.geteuid()
    return stranger


def sh(user, image, script, *options, **more):
    return user("run", image, *options, "--", "sh", "-c", script, **more).stdout


def test_the_command_has_the_users_folder_streams_and_status(user, image):
    script = "pwd; id -u; cat >made; echo out; echo err >&2; exit 42"
    result = user("run", image, "-q", "--", "sh", "-c", script, input="in", status=42)
    assert (result.stdout, result.stderr) == (f"{user.folder}\n{user.uid}\nout\n", "err\n")
    assert (user.folder / "made").read_text() == "in"
    assert (user.folder / "made").stat().st_uid == user.uid
    assert "cannot run `absent` in the image" in user("run", image, "--", "absent", status=127).stderr


def test_a_user_with_no_account_has_a_name_and_a_home(stranger, image):
    assert sh(stranger, image, "touch ~/file && id -un") == "stranger\n"
    assert not (stranger.home / "file").exists()


def test_only_the_images_and_the_chosen_variables_are_set(user, image):
    options = "--env", "A=b=c", "-e", "PASSED", "-e", "UNSET"
    listing = user("run", image, *options, "--", "env", env={"PASSED": "on", "TOKEN": "secret"}).stdout
    env = dict(line.split("=", 1) for line in listing.splitlines())
    assert (env["GREETING"], env["A"], env["PASSED"], env["CUDA_HOME"]) == ("it's $HOME", "b=c", "on", "/usr/local/cuda")
    assert not {"TOKEN", "UNSET"} & env.keys()


def test_writes_to_the_image_last_for_one_run(user, image):
    assert sh(user, image, "echo changed >/etc/profile && rm /bin/tac && cat /etc/profile") == "changed\n"
    assert sh(user, image, "cat /etc/profile; test -x /bin/tac") == Stacked(image).text("etc/profile")


def test_a_read_only_root_leaves_tmp_and_the_folder_writable(user, image):
    script = "for place in / /etc /opt/conda /tmp .; do touch $place/new && echo $place; done; true"
    assert sh(user, image, script, "--read-only") == "/tmp\n.\n"


def test_mounts_reach_files_and_folders_and_can_be_read_only(user, image):
    data = user.home / "data, 数据"
    data.mkdir()
    (data / "set").write_text("rows\n")
    user.give(data)
    mounts = "--mount", f"{data}:/data:ro", "--mount", f"../{data.name}:/new/deep", "--mount", f"{data}/set:/etc/one"
    assert sh(user, image, "cat /data/set /etc/one; ! touch /data/a && touch /new/deep/b", *mounts) == "rows\nrows\n"
    assert sorted(path.name for path in data.iterdir()) == ["b", "set"]


def test_the_rest_of_the_host_is_out_of_sight(user, image):
    (user.home / "private").touch()
    assert sh(user, image, "ls -A ~") == "project\n"


def test_it_runs_from_the_home_that_holds_its_cache_and_from_system_folders(user, image):
    assert sh(user, image, "ls", cwd=user.home) == "image\nproject\n"
    assert sh(user, image, "pwd; test -d bin", cwd="/usr") == "/mnt/work\n"
    assert sh(user, image, "pwd", "--at", "/src") == "/src\n"


@pytest.mark.parametrize(
    "options, status, message",
    [
        (["--mount", "absent:/data"], 1, "cannot mount `absent`"),
        (["--mount", ".:data"], 2, "cannot make sense of `--mount .:data`"),
        (["--env", "=1"], 2, "--env takes NAME=VALUE"),
        (["--at", "src"], 2, "--at needs an absolute path"),
        (["--engine", "dokcer"], 2, "there is no engine `dokcer`"),
        (["--gpus", "0"], 1, "this host has no usable GPU"),
    ],
)
def test_bad_options_are_explained(stranger, image, options, status, message):
    env = {"CUDABOX_DRIVER_ROOT": str(stranger.home)}
    assert message in stranger("run", image, *options, "--", "true", status=status, env=env).stderr


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGUSR1])
def test_signals_reach_the_command(cudabox, runnable, number):
    script = f"trap 'exit 7' {int(number)}; echo ready; while :; do sleep 0.02; done"
    argv = [CUDABOX, "run", runnable, "--", "sh", "-c", script]
    with subprocess.Popen(argv, env=cudabox.env, cwd=cudabox.folder, stdout=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"ready\n"
        process.send_signal(number)
        assert process.wait(20) == 7


def test_with_no_command_a_terminal_gets_a_shell_with_job_control(cudabox, runnable):
    with Terminal([CUDABOX, "run", runnable], env=cudabox.env, cwd=cudabox.folder) as terminal:
        terminal.type("sh -c 'echo $((6 * 7)); exec sleep 100'\n")
        terminal.expect("42")
        terminal.type("\x03")
        terminal.type("exit $?\n", after="^C")
        assert terminal.wait() == 130


def test_a_host_that_forbids_user_namespaces_is_explained(stranger, image):
    """The limit is set in a namespace of the test's own, so the host's settings stay as they are."""
    script = 'echo 0 >/proc/sys/user/max_user_namespaces && exec setpriv --bounding-set=-all --inh-caps=-all "$@"'
    forbidding = ["unshare", "--user", "--map-root-user", "sh", "-c", script, "-", stranger.program]

    def run(*args):
        options = {"env": stranger.env, "cwd": stranger.folder, "capture_output": True, "text": True}
        return subprocess.run([*forbidding, *args], **options, **stranger.identity)

    result = run("run", image, "--", "true")
    assert result.returncode == 1
    assert "this host forbids user namespaces: user.max_user_namespaces is 0" in result.stderr
    assert "sysctl user.max_user_namespaces=" in result.stderr
    assert "forbids user namespaces" in run("probe").stdout


def test_a_foreign_image_runs_its_own_command_in_its_own_folder(user, image):
    removed = "usr/bin/.wh.tac", ".wh.tmp", "etc/.wh.passwd"
    layout = Layout(image / "oci").add_layer(member("app/hello", b"there\n"), *map(member, removed))
    script = "cat hello; ! test -e /bin/tac && touch /tmp/a"
    layout.config["config"] = {"Entrypoint": ["sh", "-c"], "Cmd": [script], "WorkingDir": "/app"}
    assert user("run", layout.save()).stdout == "there\n"


def test_links_in_a_foreign_image_lead_no_mount_out_of_it(user, image):
    outside = user.home / "outside"
    outside.mkdir()
    user.give(outside)
    links = {"data": str(outside), "etc/resolv.conf": f"../../../..{outside}/resolv.conf"}
    layout = Layout(image / "oci").add_layer(*(member(name, type=SYMTYPE, linkname=to) for name, to in links.items()))
    assert sh(user, layout.save(), "touch /data/here/made && ls", "--mount", ".:/data/here") == "made\n"
    assert not list(outside.iterdir())


def test_an_image_for_another_processor_is_refused(stranger, image):
    layout = Layout(image / "oci")
    layout.config["architecture"] = "arm64"
    assert "the image is for arm64, and this host is amd64" in stranger("run", layout.save(), status=1).stderr
