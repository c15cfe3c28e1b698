"""`--on` with real parts: an sshd, another user with an empty home, nvcc and Slurm."""

import os

from support.gpu_host import write_program
from support.programs import need_root, run
from support.schedulers import Slurm
from support.sshd import Sshd
from support.terminal import Terminal
from support.tool import CUDABOX

SOURCE = """#include <cstdio>
__global__ void kernel() {}
int main() { printf("%s, CUDA %d\\n", "first", CUDART_VERSION); }
"""
MAKEFILE = "test: app\n\t@id -u\n\t@./app | tee result.txt\napp: app.cu\n\t@nvcc -arch=sm_90 -o $@ $<\n"


def test_edit_compile_run_and_fetch(real_cudabox, stranger):
    need_root()
    here = real_cudabox.folder / "project"
    here.mkdir()
    (here / "recipe.json").write_text('{"toolkit": "12.9", "components": ["nvcc"]}')
    (here / "app.cu").write_text(SOURCE)
    (here / "Makefile").write_text(MAKEFILE)
    with Sshd(stranger.top / "server", uid=stranger.uid) as far:
        env = far.env | {"XDG_STATE_HOME": str(real_cudabox.folder / "state")}

        def make_test():
            return real_cudabox("run", "recipe.json", "--on", far.host, "--", "make", "test", cwd=here, env=env)

        assert not list(far.home.iterdir())
        assert make_test().stdout == f"{stranger.uid}\nfirst, CUDA 12090\n"
        assert (here / "result.txt").read_text() == run(here / "app") == "first, CUDA 12090\n"

        (here / "app.cu").write_text(SOURCE.replace("first", "other"))
        sent = far.relay.sent
        far.host = "far-relayed"
        assert "Sending app.cu" in make_test().stderr
        assert far.relay.sent - sent < 20_000
        assert (here / "result.txt").read_text() == "other, CUDA 12090\n"
        assert far.logins() == 2


def test_srun_runs_the_command_in_a_real_slurm_job(cudabox, runnable, tmp_path_factory):
    folder = tmp_path_factory.mktemp("login")
    with Slurm("h100", {}) as slurm:
        write_program(folder / "tools/srun", f'#!/bin/sh\nPATH=${{PATH#*:}} exec {" ".join(slurm.enter)} srun "$@"\n')
        on_login_node = {name: slurm.env[name] for name in ("SLURM_CONF", "LD_LIBRARY_PATH")}
        with Sshd(folder, remote_env=on_login_node | {"PATH": f"{folder}/tools:{slurm.env['PATH']}"}) as far:
            cudabox.env |= far.env | {"XDG_STATE_HOME": str(folder / "state")}
            job = "run", runnable, "--on", far.host, "--srun", "--gres=gpu:1 -J 'my job'", "--", "bash", "-c"
            data = os.urandom(100_000)
            script = "echo $SLURM_JOB_NAME on $CUDA_VISIBLE_DEVICES >where; cat; exit 5"
            assert cudabox(*job, script, input=data, text=False, status=5).stdout == data
            assert (cudabox.folder / "where").read_text() == "my job on 0\n"

            script = "test -t 0 && echo $((6 * 7)) && sleep 100"
            with Terminal([CUDABOX, *job, script], env=cudabox.env, cwd=cudabox.folder) as terminal:
                terminal.type("\x03", after="42")
                assert terminal.wait() == 130
