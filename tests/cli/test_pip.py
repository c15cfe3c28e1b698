"""`pip` with the real uv, on a stand-in index. The image's Python stands in for this machine's."""

import hashlib
import importlib.util
import marshal
import sys

import pytest

from support.index import Index, wheel
from support.locks import Locker
from support.python import PYTHON, SITE, serve_pip
from support.server import make_certificate


@pytest.fixture
def index(small):
    with serve_pip(small) as served:
        yield served


@pytest.fixture
def lock(small, index):
    return Locker(small.tool, toolkit="12.9", channels=["./channel"])


def wheels(lock, *args, **keys):
    lock.attempt(*args, **keys)
    return {package["name"]: package["version"] for package in lock.packages("wheel")}


def test_wheels_are_installed_with_bytecode(small, index):
    index.add("app", requires=["lib"], files={"app/__init__.py": "answer = 42\n", "app/broken.py": "print 1\n"})
    index.add("lib")
    image = small(pip=["app"])
    assert image.text(f"{SITE}/lib.py") == "version = '1.0'\n"
    assert image.below(f"{SITE}/app/__pycache__") == [f"__init__.{sys.implementation.cache_tag}.pyc"]
    tar, member = image.entries[importlib.util.cache_from_source(f"{SITE}/app/__init__.py")]
    compiled = tar.extractfile(member).read()
    assert compiled[4:16] == b"\3\0\0\0" + importlib.util.source_hash(b"answer = 42\n")
    assert marshal.loads(compiled[16:]).co_filename == f"/{SITE}/app/__init__.py"
    assert small("--offline", "--compress", "gzip", pip=["app"]).id == image.id
    assert not small(pip=["app"], bytecode=False).below(f"{SITE}/app/__pycache__")


def test_extras_markers_and_tags_are_the_images(lock, index):
    index.add("app", requires=["fast; extra == 'fast'", "win; os_name == 'nt'"], extras=["fast"])
    index.add("fast", "1", tag="py3-none-manylinux_2_17_x86_64")
    fitting = index.add("fast", "1", tag="py3-none-manylinux_2_28_x86_64")
    index.add("fast", "2", tag="py3-none-manylinux_2_99_x86_64")
    assert wheels(lock, pip=["App[fast]", "never; python_version < '3'"]) == {"app": "1.0", "fast": "1"}
    assert (lock["fast"]["path"], lock["fast"]["size"]) == (f"fast/{fitting.name}", fitting.stat().st_size)
    assert lock["app"]["depends"] == ["fast"]
    assert index.host not in lock.path.read_text()


def test_conda_keeps_what_it_installed(lock, index, small):
    for version in "1.26", "2.1":
        small.channel.add("numpy", version, depends=["python"])
    small.channel.add("pytorch", "1.12", depends=["python", "numpy"])
    index.add("numpy", "3")
    index.add("torch", "2", requires=["nvidia-cublas-cu12"])
    index.add("app", "1", requires=["torch", "numpy"])
    index.add("app", "2", requires=["torch>=2"])
    assert wheels(lock, conda=["pytorch"], pip=["app", "numpy < 2"]) == {"app": "1"}
    assert lock["numpy"]["version"] == "1.26"
    assert "conda installs pytorch 1.12" in lock.refusal(conda=["pytorch"], pip=["app==2"])


def test_a_wheel_replaces_pips_own_tools_and_supplies_extras(lock, index, small):
    small.channel.add("setuptools", "80", depends=["python"])
    small.channel.add("requests", "2", depends=["python", "setuptools"])
    index.add("setuptools", "60")
    index.add("socks")
    index.add("requests", "2", requires=["socks; extra == 'socks'"], extras=["socks"])
    index.add("app", requires=["setuptools<70", "requests[socks]"])
    assert wheels(lock, conda=["requests"], pip=["app"]) == {"app": "1.0", "setuptools": "60", "socks": "1.0"}
    assert "setuptools" not in [package["name"] for package in lock.packages("conda")]


def test_torch_is_the_newest_for_the_toolkits_cuda(lock, index, small):
    small.channel.add_toolkit("12.2")
    small.channel.add_toolkit("13.0")
    index.add("torch", "1.12")
    index.add("torch", "2.10", requires=["nvidia-cublas-cu12"])
    index.add("torch", "2.11", requires=["nvidia-cublas>=13"])
    index.add("nvidia-cublas-cu12", "12.8")
    index.add("nvidia-cublas", "13.1")
    assert wheels(lock, toolkit=None, driver="535", pip=["torch"])["torch"] == "2.10"
    assert "is for CUDA 13" in lock.refusal(toolkit=None, driver="535", pip=["torch==2.11"])
    assert "is for CUDA 10" in lock.refusal(pip=["torch==1.12"])
    assert lock.afresh(toolkit=None, driver="580", pip=["torch"])["torch"] == "2.11"
    assert lock.afresh(toolkit=None, driver="580", pip=["torch==2.10"])["cuda-version"] == "12.9"


@pytest.mark.parametrize("is_included", [True, False])
def test_an_extra_index_gives_a_local_version_and_keeps_its_password(lock, index, small, is_included):
    small.channel.add_toolkit("11.7")
    index.add("torch", "2.0.0")
    with Index(small.folder / "private", password="me:hunter2") as private:
        for local in "cpu", "cu117", "cu121", "rocm5.4":
            private.add("torch", f"2.0.0+{local}")
        url = private.url.replace("://", "://me:${PASSWORD}@")
        lines = [f"--extra-index-url {url}", "torch==2.0.0"]
        small.write({"requirements.txt": "\n".join(lines)})
        small.tool.env["PASSWORD"] = "hunter2"
        image = small(toolkit="11.7", pip=["-r requirements.txt"] if is_included else lines)
    assert image.text(f"{SITE}/torch.py") == "version = '2.0.0+cu117'\n"
    assert lock["torch"]["source"] == f"pypi:{private.url}"
    assert "hunter2" not in lock.path.read_text() + small.log


@pytest.mark.parametrize("variable", ["SSL_CERT_FILE", "REQUESTS_CA_BUNDLE"])
def test_uv_trusts_the_sites_certificate_authority(lock, small, variable):
    certificate, key = make_certificate(small.folder, "basicConstraints=CA:FALSE")
    with Index(small.folder / "site", tls=(certificate, key)) as site:
        site.add("a")
        env = {"SSL_CERT_FILE": "", "CURL_CA_BUNDLE": "", variable: certificate.name}
        assert wheels(lock, pip=[f"-i {site.url}", "a"], env=env) == {"a": "1.0"}


def test_a_cpu_wheel_comes_only_when_it_is_asked_for(lock, index):
    index.add("py-cpuinfo")
    for version in "2.0+cu121", "2.1+cpu":
        index.add("torch", version)
    assert wheels(lock, pip=["torch", "py-cpuinfo"])["torch"] == "2.0+cu121"
    assert wheels(lock, pip=["torch==2.1+cpu"])["torch"] == "2.1+cpu"


def test_a_python_is_chosen_that_has_wheels(lock, index, small):
    small.channel.add("python", "3.8.1")
    index.add("old", tag="cp38-cp38-manylinux2014_x86_64")
    assert lock(pip=["old"])["python"] == "3.8.1"
    assert "cp38" in lock.refusal(conda=[f"python={PYTHON}"], pip=["old"])


def test_pins_updates_and_as_of(lock, index):
    for name in "a", "b":
        index.add(name, "1")
    lock(pip=["a", "b"])
    for name in "a", "b", "c":
        index.add(name, "2", date="2024-06-02")
    assert wheels(lock, pip=["a", "b", "c"]) == {"a": "1", "b": "1", "c": "2"}
    assert wheels(lock, "--update", "a", pip=["a", "b"]) == {"a": "2", "b": "1"}
    assert wheels(lock, pip=["a", "b"], as_of="2024-06-01") == {"a": "1", "b": "1"}
    assert wheels(lock, "--update", pip=["a", "b"], as_of="2024-06-02") == {"a": "2", "b": "2"}
    asked = len(index.requests)
    assert wheels(lock, "--offline", pip=["a"]) == {"a": "2"}
    assert len(index.requests) == asked


def test_included_files_count_towards_the_lock(lock, index, small):
    index.add("a", "1")
    index.add("a", "2")
    small.write({"in/limits.txt": "a<2\n"})
    (small.folder / "in/all.txt").write_bytes("# ours\r\n-c limits.txt\r\na \\\r\n >=1  # why\r\n".encode("utf-16"))
    assert wheels(lock, pip=["-r in/all.txt"]) == {"a": "1"}
    small.write({"in/limits.txt": "a>=2\n"})
    assert "has changed" in lock.refusal("--locked", pip=["-r in/all.txt"])
    assert wheels(lock, pip=["-r in/all.txt"]) == {"a": "2"}


def test_wheels_by_path_url_and_links(lock, index, small):
    local = wheel(small.folder / "my wheels", "local")
    wheel(small.folder / "links", "linked")
    url = f"{index.url}/source/t/tqdm/{wheel(index.folder / 'source/t/tqdm', 'remote').name}"
    index.add("remote")
    wheel(small.folder / "in/links", "included")
    small.write({"in/more.txt": "-f links\nincluded"})
    pip = [f"./my wheels/{local.name}", f"remote @ {url}", "linked -f links", "-r in/more.txt"]
    assert {f"{SITE}/{name}.py" for name in ("local", "linked", "remote", "included")} <= small(pip=pip).entries.keys()
    assert str(small.folder) not in lock.path.read_text()
    assert lock["remote"]["source"] == url
    assert lock["local"]["sha256"] == hashlib.sha256(local.read_bytes()).hexdigest()
    assert "not among its hashes" in lock.attempt(pip=[f"remote==1.0 --hash=sha256:{'0' * 64}"], status=1)


def test_a_rebuilt_wheel_is_refused_until_its_pin_is_updated(lock, small):
    pip = [f"./{wheel(small.folder, 'local').name}"]
    small(pip=pip)
    wheel(small.folder, "local", files={"local.py": "rebuilt"})
    assert "has changed since it was locked" in small.attempt(pip=pip, status=1)
    lock("--update", "local", pip=pip)
    assert small(pip=pip).text(f"{SITE}/local.py") == "rebuilt"


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("--frobnicate", "not an option"),
        ("a --no-deps", "applies to every package"),
        ("loop.txt", "put `-r ` before"),
        ("https://host.example/a/b.git", "git+https://"),
        ("./missing", "no such file or folder"),
        ("-r missing.txt", "missing.txt"),
        ("-r loop.txt", "includes itself"),
        ("git@host.example:a/b.git", "git+ssh://"),
        ("${NAME}", "only for a URL"),
        ("unknown", "unknown was not found"),
        ("a >>> 1", "parse"),
    ],
)
def test_bad_lines_are_named(lock, small, line, message):
    small.write({"loop.txt": "-r ./loop.txt\n"})
    assert message in lock.refusal(pip=[line])
    assert not lock.path.exists()
