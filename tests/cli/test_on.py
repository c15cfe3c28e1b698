"""`--on HOST`, against a real sshd on loopback."""

import json
import os
import random
import shutil
import signal
import subprocess
from contextlib import contextmanager

import pytest

from support.gpu_host import GpuHost, write_program
from support.programs import need, run
from support.sshd import Sshd
from support.terminal import Terminal
from support.tool import CUDABOX, Tool

# Stands in for Slurm's: it notes its options, and only in its job are there GPUs.
SRUN = """#!/bin/sh
while [ "${1#-}" != "$1" ]; do echo "$1"; shift; done >"$HOME/srun-options"
CUDABOX_DRIVER_ROOT=$HOME/../node SLURM_JOB_ID=7 exec "$@"
"""


@pytest.fixture(scope="module")
def far(tmp_path_factory, standin_driver):
    folder = tmp_path_factory.mktemp("far")
    GpuHost(folder / "node", standin_driver, driver="550.54.14")
    write_program(folder / "tools/srun", SRUN)
    with Sshd(folder, remote_env={"PATH": f"{folder}/tools:/usr/bin:/bin", "CUDABOX_DRIVER_ROOT": folder}) as server:
        yield server


class Project(Tool):
    def __init__(self, folder, far, image):
        super().__init__(folder / "my project", cache=folder / "cache")
        self.folder.mkdir()
        self.far, self.image = far, image
        self.env |= far.env | {"XDG_STATE_HOME": str(folder / "state")}

    def words(self, script, *options, on="far"):
        return "run", self.image, "--on", on, *options, "--", "bash", "-c", script

    def sh(self, script, *options, **more):
        return self(*self.words(script, *options), **more)

    @contextmanager
    def started(self, script, **options):
        """The script has begun, and waits for a line of input."""
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        argv = [CUDABOX, *self.words(script, **options)]
        with subprocess.Popen(argv, cwd=self.folder, env=self.env, text=True, **pipes) as process:
            assert process.stdout.readline() == "ready\n", process.stderr.read()
            yield process

    def write(self, files):
        for path, text in files.items():
            (self.folder / path).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / path).write_text(text)

    def files(self):
        found = (path for path in self.folder.rglob("*") if path.is_file() and not path.is_symlink())
        return {str(path.relative_to(self.folder)): path.read_text() for path in found}

    def copy_there(self):
        return max(self.far.home.glob(".local/share/cudabox/work/my project-*/"), key=lambda path: path.stat().st_ctime)


@pytest.fixture
def project(tmp_path, far, runnable):
    return Project(tmp_path, far, runnable)


def test_it_behaves_like_a_local_command(project):
    data = os.urandom(3 << 20)
    script = 'cat; echo "$PWD $TOKEN" >&2; exit 255'
    result = project.sh(script, "-q", "-e", "TOKEN", env={"TOKEN": "a'b"}, input=data, text=False, status=255)
    assert (result.stdout, result.stderr.decode()) == (data, f"{project.folder} a'b\n")


def test_files_go_there_and_come_back_and_then_only_changes_travel(project):
    project.write({"src/a b.cu": "one", "src/数据": "two"})
    (project.folder / "link").symlink_to("src/数据")
    project.sh("mkdir -p bin/empty; cat src/* link >bin/app; chmod 755 bin/app; ln -s app bin/alias; exit 3", status=3)
    assert project.files() == {"src/a b.cu": "one", "src/数据": "two", "bin/app": "onetwotwo"}
    assert os.access(project.folder / "bin/app", os.X_OK) and (project.folder / "bin/empty").is_dir()
    assert os.readlink(project.folder / "bin/alias") == "app"

    assert project.sh("true").stderr == ""
    project.write({"src/a b.cu": "won"})
    result = project.sh("test src/a*.cu -nt bin/app && cat src/a*")
    assert (result.stdout, result.stderr.split()) == ("won", "Sending src/a b.cu (3 B) to far".split())


def test_an_edit_made_meanwhile_is_never_overwritten(project):
    project.write({"both": "old", "here": "old", "there": "old"})
    with project.started("echo ready; read; for f in both there new; do echo -n remote >$f; done") as process:
        project.write({"both": "local", "here": "local", "new": "local"})
        assert "`both` changed both here and on far" in process.communicate("\n")[1]
    kept = {"both": "local", "here": "local", "new": "local", "there": "remote"}
    assert project.files() == kept | {"both.from-far": "remote", "new.from-far": "remote"}
    assert project.sh("cat both here new").stdout == "local" * 3


def test_it_deletes_only_what_it_created(project):
    project.write({"source": "mine", "gone": "soon"})
    project.sh("touch object edited")
    project.write({"edited": "mine now"})
    (project.folder / "gone").unlink()
    assert project.sh("ls; rm *").stdout.split() == ["edited", "object", "source"]
    assert project.files() == {"source": "mine", "edited": "mine now"}
    assert project.sh("ls").stdout.split() == ["edited", "source"]


def test_a_purged_server_costs_no_local_file(project):
    project.sh("echo -n kept >result")
    shutil.rmtree(project.copy_there())
    assert project.sh("cat result").stdout == "kept"
    assert project.files() == {"result": "kept"}


def test_gitignore_holds_in_both_directions(project):
    project.write({".gitignore": "*.key\n/build/\n*.ncu-rep\n", "a.key": "", "sub/.gitignore": "!b.key", "sub/b.key": ""})
    project.write({".git/config": ""})
    before = project.files()
    result = project.sh("shopt -s globstar; ls -A . sub; mkdir build; touch build/app build/a.o run.ncu-rep")
    assert result.stdout.split() == [".:", ".gitignore", "sub", "sub:", ".gitignore", "b.key"]
    assert "Ignored build" in result.stderr
    assert project.files() == before | {"run.ncu-rep": ""}
    project.sh("test -e build/a.o", "--sync", "build/app")
    assert project.files() == before | {"run.ncu-rep": "", "build/app": ""}


def test_cudaboxs_own_large_files_stay_here(project, small):
    recipe, own = small.recipe(), project.folder
    small.tool.env["CUDABOX_CACHE"] = str(own / "cache")
    small.tool("build", recipe, "--no-check", "--format", "sbom", "-o", own / "built")
    small.tool("bundle", recipe, "-o", own / "app.bundle")
    small.tool("env", recipe, "-o", own / "cuda")
    project.write({"results/report.json": "{}", "results/image.tar": "mine"})
    assert project.sh("echo * results/*").stdout == "results results/image.tar results/report.json\n"
    assert project.sh("echo built/*", "--sync", "built/sbom.spdx.json").stdout == "built/sbom.spdx.json\n"


def test_a_folder_that_comes_to_be_left_out_is_not_taken_for_deleted(project):
    project.sh("mkdir results; echo -n hours >results/table")
    assert "Ignored results" in project.sh("touch results/oci-layout").stderr
    assert project.files() == {"results/table": "hours"}


def test_what_is_sent_is_what_git_would_add(project):
    need("git")
    seeded = random.Random(6)
    names = ["a", "b.o", "ab", "#c", "d e"]
    parts = [*names, "*", "**", "*.o", "a*", "?b", "[ab]*", "\\#c"]

    def rule():
        pattern = "/".join(seeded.choices(parts, k=seeded.randint(1, 3)))
        return seeded.choice(["", "", "!", "/", "!/"]) + pattern + seeded.choice(["", "", "/", " ", "\r"])

    for case in range(60):
        for _ in range(6):
            project.write({f"{case}/{'/'.join(seeded.choices(names[:3], k=2))}/{seeded.choice(names)}": ""})
        project.write({f"{case}/{folder}.gitignore": "\n".join(rule() for _ in range(3)) for folder in ("", "a/")})
    project.env["XDG_CONFIG_HOME"] = str(project.folder / "config")
    project.write({"config/git/ignore": "/config/\n/7/"})
    run("git", "init", cwd=project.folder)
    added = run("git", "ls-files", "-z", "--others", "--exclude-standard", cwd=project.folder, env=project.env).split("\0")
    sent = project.sh('shopt -s globstar dotglob; for f in **; do test -d "$f" || echo "$f"; done').stdout.split("\n")
    assert sorted(sent) == sorted(added) and 100 < len(added) < len(list(project.folder.glob("[0-9]*/**/*")))


def test_a_file_and_a_folder_can_trade_places(project):
    project.write({"a": "file", "b/inner": "file"})
    project.sh("true")
    (project.folder / "a").unlink()
    shutil.rmtree(project.folder / "b")
    project.write({"a/inner": "1", "b": "2"})
    assert project.sh("cat a/inner b").stdout == "12"
    assert project.files() == {"a/inner": "1", "b": "2"}


def test_the_command_may_put_a_link_in_place_of_a_folder_of_its_own(project):
    project.sh("mkdir -p latest/logs; echo -n 1 >latest/logs/loss")
    assert "warning" not in project.sh("mv latest run-1; ln -s run-1 latest").stderr
    assert project.files() == {"run-1/logs/loss": "1"} and os.readlink(project.folder / "latest") == "run-1"


def test_a_files_name_cannot_steer_the_terminal(project):
    assert "Fetched \\x1b[2J " in project.sh("touch $'\\e[2J'").stderr


def test_nothing_is_written_through_a_link(project, tmp_path):
    (tmp_path / "outside").mkdir()
    (project.folder / "data").symlink_to(tmp_path / "outside")
    project.sh("rm data; mkdir data; touch data/file")
    assert not list((tmp_path / "outside").iterdir())


def test_mounts_are_the_servers(project):
    (project.far.home / "sets").mkdir()
    (project.far.home / "sets/train").write_text("rows")
    assert project.sh("cat /data/train", "--mount", "~/sets:/data:ro").stdout == "rows"


def test_a_variable_for_the_command_does_not_steer_the_agent(project, tmp_path):
    elsewhere = tmp_path / "only here"
    result = project.sh("echo $XDG_CACHE_HOME", "-e", "XDG_CACHE_HOME", env={"XDG_CACHE_HOME": str(elsewhere)})
    assert result.stdout == f"{elsewhere}\n" and not elsewhere.exists()


def test_a_signal_reaches_the_command_and_its_files_still_come_back(project):
    with project.started("trap 'echo -n saved >checkpoint; exit 9' TERM; echo ready; read") as process:
        process.send_signal(signal.SIGTERM)
        assert process.wait(30) == 9
    assert project.files() == {"checkpoint": "saved"}


def test_a_terminal_has_its_size_and_ctrl_c(project):
    script = "trap 'echo resized' WINCH; test -t 0 -a -t 1 -a -t 2 && echo ready; while :; do sleep 0.02; done"
    with Terminal([CUDABOX, *project.words(script)], env=project.env, cwd=project.folder) as terminal:
        terminal.expect("ready")
        terminal.resize(50, 132)
        terminal.type("\x03", after="resized")
        assert terminal.wait() == 130


def test_a_reader_that_leaves_ends_the_command(project):
    with project.started("while :; do echo ready; done") as process:
        process.stdout.close()
        assert process.wait(30) == 128 + signal.SIGPIPE


def test_after_a_broken_line_the_next_run_fetches_what_was_written(project):
    with project.started("echo -n hours >result; echo ready; read", on="far-relayed") as process:
        project.far.relay.break_at = 0
        assert "the connection was lost" in process.communicate("\n")[1] and process.returncode == 1
    project.sh("true")
    assert project.files() == {"result": "hours"}


def test_probe_init_check_and_run_reach_a_gpu_node_through_srun(project):
    job = "--on", "far", "--srun", "--gpus=1 --comment='two words'"
    assert project.json("probe", "--on", "far")["gpus"] == []
    assert "--srun" in project("check", project.image, "--no-audit", "--on", "far", status=4).stderr

    assert project.json("probe", *job)["driver"] == "550.54.14"
    assert (project.far.home / "srun-options").read_text().splitlines()[1:] == ["--gpus=1", "--comment=two words"]
    project("init", *job)
    recipe = json.loads((project.folder / "recipe.json").read_text())
    assert (recipe["driver"], recipe["gpus"]) == ("550", ["H100"])
    report = project.json("check", project.image, "--only", "hello", *job)
    assert (report["host"], report["checks"][-1]["name"], report["checks"][-1]["status"]) == ("far", "hello", "passed")
    assert "passed   hello" in project("check", project.image, "--only", "hello", *job).stdout
    assert project.sh("echo $SLURM_JOB_ID /dev/nvidia0*", *job[2:]).stdout == "7 /dev/nvidia0\n"


def test_a_folder_in_the_destination_takes_everything(project, tmp_path):
    project("run", project.image, "--on", f"ssh://far{tmp_path}/scratch", "--", "true")
    assert sorted(path.name for path in (tmp_path / "scratch").iterdir()) == ["agents", "cache", "images", "work"]


def test_mistakes_are_explained(project):
    assert "--srun needs --on" in project("probe", "--srun", "-G1", status=2).stderr
    assert "not closed" in project("probe", "--on", "far", "--srun", "'", status=2).stderr
    assert "cannot mount `/absent`" in project.sh("true", "--mount", "/absent:/data", status=1).stderr
