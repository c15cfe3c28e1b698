"""`build`: what is in the image, the output folder, and reproducibility."""

import json
import os
import random
import shutil
import subprocess

import pytest

from support.channel import MTIME, PLACEHOLDER, File
from support.layouts import Layout
from support.stacked import Stacked, open_tar


def report(small, folder="out/app"):
    return json.loads((small.folder / folder / "report.json").read_text())


@pytest.mark.parametrize("extension", [".conda", ".tar.bz2"])
@pytest.mark.threads
def test_a_conda_package_is_installed_for_its_prefix(small, extension):
    files = {
        "bin/tool": File(f"#!{PLACEHOLDER}/bin/sh\n", 0o700, "text"),
        "lib/libx.so": File(f"head\0{PLACEHOLDER}/lib:{PLACEHOLDER}/lib64\0tail", prefix="binary"),
        "lib/libx.so.1": File(link="libx.so"),
        f"share/{'long/' * 40}name": "far down",
        "info/licenses/LICENSE": "terms",
        "info/recipe/meta.yaml": "not installed",
    }
    small.channel.add("tool", files=files, extension=extension)
    image = small(conda=["tool"])
    assert image.text("opt/conda/bin/tool") == "#!/opt/conda/bin/sh\n"
    assert image.owner("opt/conda/bin/tool") == (0, 0, 0o755)
    padding = "\0" * 2 * (len(PLACEHOLDER) - len("/opt/conda"))
    assert image.text("opt/conda/lib/libx.so") == f"head\0/opt/conda/lib:/opt/conda/lib64{padding}\0tail"
    assert image["opt/conda/lib/libx.so"].mtime == MTIME
    assert image["opt/conda/lib/libx.so.1"].linkname == "libx.so"
    assert image.text(f"opt/conda/share/{'long/' * 40}name") == "far down"
    assert image.text("usr/share/licenses/tool/info/licenses/LICENSE") == "terms"
    assert "opt/conda/info" not in image
    assert "bin/tool" in json.loads(image.text("opt/conda/conda-meta/tool-1.0-0.json"))["files"]


def test_noarch_python_follows_the_locked_python(small):
    link = json.dumps({"noarch": {"type": "python", "entry_points": ["greet = hello.cli:main"]}})
    files = {"site-packages/hello/cli.py": "", "python-scripts/old": "", "info/link.json": link}
    small.channel.add("hello", noarch="python", depends=["python"], files=files)
    for version in ("3.11", "3.12"):
        small.channel.add("python", f"{version}.1")
        image = small(conda=["hello", f"python={version}"], bytecode=False)
        assert f"opt/conda/lib/python{version}/site-packages/hello/cli.py" in image
        assert "opt/conda/bin/old" in image
        assert image.text("opt/conda/bin/greet").startswith(f"#!/opt/conda/bin/python{version}\n")


def test_of_two_packages_with_one_path_the_dependant_wins(small):
    small.channel.add("z-library", files={"share/both": "library", "share/own": "kept"})
    small.channel.add("a-program", depends=["z-library"], files={"share/both": "program"})
    image = small(conda=["a-program"])
    assert (image.text("opt/conda/share/both"), image.text("opt/conda/share/own")) == ("program", "kept")


def test_the_environment_is_preset_and_stays_text(small, cudabox):
    script = 'export TOOL_DATA="$CONDA_PREFIX/share/tool"\n'
    small.channel.add("tool", files={"etc/conda/activate.d/tool.sh": script})
    awkward = "$(touch /tmp/x) `id` 'a' \"b\"\n$HOME"
    small(conda=["tool"], env={"AWKWARD": awkward})
    env = dict(item.split("=", 1) for item in Layout(small.folder / "out/app/oci").config["config"]["Env"])
    assert env["TOOL_DATA"] == "/opt/conda/share/tool"
    assert (env["CUDA_HOME"], env["CUDA_VERSION"], env["AWKWARD"]) == ("/usr/local/cuda", "12.9", awkward)
    assert not any(word in env["LD_LIBRARY_PATH"] for word in ("stubs", "compat", "/opt/conda"))
    login = ["env", "-i", "/bin/bash", "-c", '. /etc/profile; printf %s "$AWKWARD"']
    assert cudabox("run", "out/app", "--", *login).stdout == awkward


@pytest.mark.parametrize("codec, name", [("zstd", "rootfs.tar.zst"), ("gzip", "rootfs.tar.gz")])
def test_the_rootfs_is_the_layers_flattened(small, codec, name):
    small.channel.add("tool", files={"share/replaced": "old", "share/kept": "kept"})
    small.write({"new": "new"})
    keys = {"conda": ["tool"], "files": {"/opt/conda/share/replaced": "new"}, "run": ["rm /bin/tac"]}
    image = small("--format", "rootfs", "--compress", codec, **keys)
    rootfs = open_tar(small.folder / "out/app" / name)
    assert sorted(rootfs.getnames()) == sorted(image.entries)
    assert rootfs.extractfile("opt/conda/share/replaced").read() == b"new"
    assert not any(path.endswith("/tac") for path in rootfs.getnames())


@pytest.mark.threads
def test_the_digest_depends_on_nothing_but_the_inputs(small, cudabox, tmp_path):
    noise = random.Random(1).randbytes(9 << 20)
    small.channel.add("large", files={"lib/large.so": noise, **{f"share/{i}": str(i) for i in range(50)}})
    small.write({"source/main.py": "print()"})
    small("--format", "rootfs", "-j", "1", conda=["large"], files={"/app": "source"})

    other = tmp_path / "elsewhere 别处"
    other.mkdir()
    for name in ("app.json", "app.lock.json"):
        shutil.copy(tmp_path / name, other)
    for name in ("channel", "source"):
        shutil.copytree(tmp_path / name, other / name, copy_function=shutil.copy)
    (other / "source/main.py").chmod(0o600)
    env = {"CUDABOX_CACHE": str(other / "cache"), "TZ": "Asia/Tokyo", "LC_ALL": "C.UTF-8"}
    build = ["build", "app.json", "--locked", "--no-check", "-j", "7"]
    assert cudabox.json(*build, cwd=other, env=env, umask=0o077)["digest"] == report(small)["digest"]
    assert subprocess.run(["cmp", tmp_path / "out/app/rootfs.tar.zst", other / "out/app/rootfs.tar.zst"]).returncode == 0
    gzipped = cudabox.json(*build, "--compress", "gzip", cwd=other, env=env)
    assert gzipped["image_id"] == report(small)["image_id"] and gzipped["digest"] != report(small)["digest"]


def test_adding_a_package_changes_one_package_layer(small):
    names = [f"package-{i}" for i in range(300)]
    for name in names[:40]:
        small.channel.add(name)
    before = small(conda=names[:39]).layers
    after = small(conda=names[:40]).layers
    assert len(after) <= 40
    assert len([layer for layer in after if layer not in before]) == 2  # and cudabox's own, with the lock


def test_an_unchanged_build_writes_nothing_again(small):
    image = small("--format", "rootfs")
    files = [small.folder / "out/app/rootfs.tar.zst", *map(image.blob, image.layers)]
    inodes = [path.stat().st_ino for path in files]
    small("--format", "rootfs", "--offline")
    assert "Converted" not in small.log
    assert [path.stat().st_ino for path in files] == inodes


def test_the_folder_never_mixes_two_images(small):
    small("--format", "rootfs")
    small()
    assert report(small)["outputs"] == ["oci", "rootfs.tar.zst"]
    image = small(env={"CHANGED": "1"})
    assert sorted(os.listdir(small.folder / "out/app")) == ["oci", "report.json"]
    assert len(os.listdir(image.oci / "blobs/sha256")) == len(image.layers) + 2


@pytest.mark.parametrize("path", ["report.json", "oci/index.json"])
def test_what_someone_else_wrote_there_is_not_replaced(small, path):
    small.write({f"out/app/{path}": '{"mine": true}'})
    assert "is not as cudabox wrote it" in small.attempt(status=2)
    assert (small.folder / "out/app" / path).read_text() == '{"mine": true}'


def test_checks_that_did_not_run_say_skipped(small):
    small()
    assert {check["status"] for check in report(small)["checks"]} == {"skipped"}
    assert report(small)["image_id"] == Stacked(small.folder / "out/app").id


@pytest.mark.parametrize(
    "args, message",
    [
        (["biuld"], "did you mean `build`"),
        (["build"], "RECIPE"),
        (["build", "missing.json"], "missing.json"),
        (["build", "app.json", "--format", "tarball"], "the formats are oci, rootfs"),
        (["build", "app.json", "--compress", "xz"], "zstd or gzip"),
        (["build", "app.json", "-j", "0"], "-j takes a number"),
        (["build", "app.json", "--lokced"], "--locked"),
        (["build", "app.json", "--locked"], "cudabox lock app.json"),
    ],
)
def test_bad_usage_names_the_fix(small, cudabox, args, message):
    small.recipe()
    assert message in cudabox(*args, status=2).stderr
    assert not (small.folder / "out").exists()
