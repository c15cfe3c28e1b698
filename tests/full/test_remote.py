"""Edit here, and compile and run on a server: a real sshd, another user with an empty home, and the real nvcc."""

from support.programs import need_root, run
from support.sshd import Sshd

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
