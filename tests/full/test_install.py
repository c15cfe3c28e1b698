"""The .deb, the static binary and an install from a git URL each build and run the example, away from the checkout."""

import os
import shutil
from pathlib import Path

import pytest

from support.programs import conda_forge, debian, need, need_root, run
from support.roots import FreshDebian, mirror_variables, mirrors
from support.tool import PROJECT

EXAMPLE = "cuda-12.9"
BUILD_AND_RUN = f"cudabox build {EXAMPLE}.json && cudabox run out/{EXAMPLE} -- sh -c 'echo CUDA $CUDA_VERSION'"


def make(*args, cwd=PROJECT):
    """Gives the last line that it prints."""
    return run("make", "-s", *args, cwd=cwd, env=os.environ | {"MAKEFLAGS": ""}, timeout=1800).strip().split("\n")[-1]


@pytest.mark.slow
def test_the_deb_in_a_fresh_debian():
    package = PROJECT / make("deb")
    with FreshDebian() as fresh:
        shutil.copy(package, fresh.root / "tmp")
        fresh(f"apt-get update; apt-get install -y --no-install-recommends /tmp/{package.name}; useradd -m guest")
        assert fresh(f"cp /usr/share/cudabox/recipes/{EXAMPLE}.* .; {BUILD_AND_RUN}", "guest").endswith("CUDA 12.9\n")
        assert fresh("dpkg --verify cudabox; dpkg --purge cudabox >/dev/null; find /usr -name '*cudabox*'") == ""


def test_the_static_binary_on_a_system_with_only_musl(tmp_path):
    """It has no glibc and no gpgv, its certificates are where Fedora has them, and it names name services of its own."""
    need_root()
    root = tmp_path / "root"
    shutil.copytree(debian("busybox-static", "musl"), root, symlinks=True)
    for folder in "dev", "proc", "sys", "tmp", "work", "etc/pki/tls/certs":
        (root / folder).mkdir(parents=True, exist_ok=True)
    for name in "etc/resolv.conf", "etc/hosts":
        shutil.copy(Path("/", name), root / name)
    shutil.copy("/etc/ssl/certs/ca-certificates.crt", root / "etc/pki/tls/certs/ca-bundle.crt")
    (root / "etc/nsswitch.conf").write_text("hosts: resolve [!UNAVAIL=return] myhostname\n")
    shutil.copy(PROJECT / make("static"), root / "bin")
    shutil.copy(PROJECT / f"recipes/{EXAMPLE}.json", root / "work")  # with no lock, so that signatures are checked
    assert not list(root.rglob("libc.so.6"))

    enter = 'mount --bind . .; cd "$PWD"; mount -t proc proc proc; mount --rbind /dev dev; pivot_root . sys; exec "$@"'
    env = ["/bin/busybox", "env", "-i", "HOME=/work", "PATH=/bin", *mirror_variables(mirrors())]
    inside = ["/bin/busybox", "sh", "-ec", f"umount -l /sys; cd; {BUILD_AND_RUN}"]
    assert run("unshare", "--mount", "sh", "-ec", enter, "-", *env, *inside, cwd=root).endswith("CUDA 12.9\n")


@pytest.mark.slow
def test_an_install_from_a_git_url(tmp_path):
    need("git")
    if not (PROJECT / ".git").exists():
        pytest.skip("needs a git checkout")
    clone, prefix = tmp_path / "clone", tmp_path / "my tools"
    run("git", "clone", "--depth=1", f"file://{PROJECT}", clone)
    make(f"-j{os.cpu_count()}", "install", f"PREFIX={prefix}", "CFLAGS=-O0", cwd=clone)
    shutil.rmtree(clone)

    copy = f'cp "{prefix}"/share/cudabox/recipes/{EXAMPLE}.* .'
    env = os.environ | {"PATH": f"{prefix}/bin:{os.environ['PATH']}"}
    assert run("sh", "-ec", f"{copy}; {BUILD_AND_RUN}", cwd=tmp_path, env=env).endswith("CUDA 12.9\n")


def test_destdir_takes_everything_and_uninstall_removes_it(tmp_path):
    need("mandoc")
    places = f"DESTDIR={tmp_path}", "PREFIX=/opt/cudabox"
    make("install", *places)
    pages = sorted(tmp_path.glob("opt/cudabox/share/man/man*/*"))
    assert {"cudabox.1", "cudabox-run.1", "cudabox-recipe.5"} <= {page.name for page in pages}
    complaints = run("mandoc", "-Tlint", "-Wwarning", *pages, status=None).splitlines()
    assert [line for line in complaints if "missing date" not in line] == []  # a date would vary between builds
    assert "--mount FROM:TO[:ro]" in run("col", "-b", input=run("mandoc", "-Tascii", pages[0].with_name("cudabox-run.1")))
    make("uninstall", *places)
    assert [path for path in tmp_path.rglob("*") if not path.is_dir()] == []


def test_a_tilde_that_the_shell_left_in_the_prefix_is_the_home(tmp_path):
    make("install", f"DESTDIR={tmp_path}", "PREFIX=~/.local")
    assert (tmp_path / os.environ["HOME"].lstrip("/") / ".local/bin/cudabox").exists()


def test_the_github_actions_example_is_a_valid_workflow():
    assert run(conda_forge("actionlint") / "bin/actionlint", PROJECT / "packaging/github-actions.yml") == ""
