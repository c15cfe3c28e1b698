"""NVIDIA's own distribution, from small stand-ins in its published layout."""

import hashlib
import io
import json
import tarfile

import pytest

from support.channel import File, tar_bytes
from support.nvidia import PLATFORM, Site, as_files, cpio_bytes, installed, runfile, write_archive
from support.server import Server


def library(name, version):
    soname = f"{name}.so.{version.split('.')[0]}"
    return {
        f"lib/{name}.so.{version}": File(f"NVIDIA's {name}", 0o755),
        f"lib/{soname}": File(link=f"{name}.so.{version}"),
        f"lib/{name}.so": File(link=soname),
        f"lib/{name}_static.a": "",
        f"include/{name.removeprefix('lib')}.h": "",
    }


def toolkit(version):
    components = {name: library(name, version) for name in ("libcublas", "libcusparse", "libcusolver", "libcufft")}
    return components | {
        "cuda_cudart": library("libcudart", version) | {"lib/stubs/libcuda.so": ""},
        "cuda_nvrtc": library("libnvrtc", version),
        "cuda_nvcc": {"bin/nvcc": File("", 0o755), "bin/nvcc.profile": "", "nvvm/bin/cicc": "", "include/crt/host.h": ""},
        "cuda_gdb": {"bin/cuda-gdb": File("", 0o755)},
    }


def cudnn(version):
    return library("libcudnn", version)


class Nvidia:
    """A site on loopback, and builds that use it."""

    def __init__(self, small, server):
        self.small, self.server, self.folder, self.site = small, server, small.folder, Site(server.folder)
        small.tool.env |= {"CUDABOX_MIRROR_NVIDIA_REDIST": server.url, "CUDABOX_MIRROR_NVIDIA_LEGACY": server.url}
        small.channel.add("make")
        for gcc in ("7.5.0", "9.5.0", "11.4.0", "13.3.0", "14.2.0"):
            small.channel.add("gxx_impl_linux-64", gcc)

    def write(self, name, data):
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_bytes(data)
        return name

    def lock(self, *args, **keys):
        self.small.tool("lock", self.small.recipe(**keys), *args)
        return self.locked()

    def locked(self):
        return {package["name"]: package for package in json.loads((self.folder / "app.lock.json").read_text())["packages"]}


@pytest.fixture
def nvidia(small):
    with Server(small.folder / "site") as server:
        yield Nvidia(small, server)


def contents(image, version):
    """What is in the toolkit's folder, but for folders, licences and the links that every image has."""
    root = f"usr/local/cuda-{version}"
    paths = [path for path in image.below(root) if not image[f"{root}/{path}"].isdir() and "licenses" not in path]
    return sorted(path.removeprefix(f"{PLATFORM}/") for path in paths if path not in ("include", "lib64"))


def shared(name, version):
    return [f"lib/{name}.so", f"lib/{name}.so.{version.split('.')[0]}", f"lib/{name}.so.{version}"]


def test_only_the_chosen_parts_and_what_they_need_are_fetched(nvidia, small):
    nvidia.site.publish("cuda", "12.4.0", toolkit("12.4.0"))
    nvidia.site.publish("cuda", "12.4.1", toolkit("12.4.1"))
    keys = {"toolkit": "12.4", "toolkit_from": "nvidia", "components": ["cusolver"], "channels": ["./absent"]}
    nvidia.lock(**keys)
    assert not nvidia.server.seen("*.xz")

    image = small(**keys)
    libraries = ("libcublas", "libcudart", "libcusolver", "libcusparse")
    assert contents(image, "12.4") == [path for name in libraries for path in shared(name, "12.4.1")]
    assert len(nvidia.server.seen("*.xz")) == 4
    assert "NVIDIA's terms" in image.text("usr/local/cuda-12.4/share/licenses/libcublas/LICENSE")
    assert nvidia.server.host not in image.text("usr/share/cudabox/lock.json")


def test_the_update_follows_the_recipe_the_date_and_the_pins(nvidia):
    keys = {"toolkit": "12.4", "toolkit_from": "nvidia"}
    nvidia.site.publish("cuda", "12.4.0", toolkit("12.4.0"), date="2024-03-05")
    assert nvidia.lock(**keys)["cuda_cudart"]["version"] == "12.4.0"
    nvidia.site.publish("cuda", "12.4.1", toolkit("12.4.1"), date="2024-04-03")
    assert nvidia.lock("--update", "bash", **keys, components=["cublas"])["libcublas"]["version"] == "12.4.0"
    assert nvidia.lock("--update", **keys)["cuda_cudart"]["version"] == "12.4.1"
    assert nvidia.lock(**keys | {"toolkit": "12.4.0"})["cuda_cudart"]["version"] == "12.4.0"
    assert "as of 2024-01-01" in nvidia.small.attempt(status=2, **keys, as_of="2024-01-01")


@pytest.mark.parametrize(
    "version, options, gcc",
    [
        ("9.2.148", {}, "7.5.0"),
        ("10.2.89", {}, "7.5.0"),
        ("11.8.0", {}, "11.4.0"),
        ("12.4.1", {"modern": True}, "13.3.0"),
        ("13.0.2", {"pack": cpio_bytes}, "14.2.0"),
    ],
)
def test_every_kind_of_runfile_gives_the_layout_of_the_archives(nvidia, small, version, options, gcc):
    release = version.rpartition(".")[0]
    name = nvidia.write(f"我的 下载/cuda_{version}_0_linux.run", runfile(version, toolkit(version), **options))
    image = small(toolkit=name, components=["nvcc", "cublas"])
    found = contents(image, release)
    tools = ["bin/nvcc", "bin/nvcc.profile", "nvvm/bin/cicc", "lib/libcudart_static.a", "lib/stubs/libcuda.so"]
    expected = sorted(tools + shared("libcublas", version) + shared("libcudart", version))
    assert [path for path in found if not path.startswith("include/")] == expected
    assert {"include/cublas.h", "include/crt/host.h", "include/cudart.h"} <= {*found}
    assert image.owner(f"usr/local/cuda-{release}/nvvm/bin/cicc") == (0, 0, 0o755)
    assert f"usr/local/cuda-{release}/share/licenses/cuda-toolkit/EULA.txt" in image
    assert nvidia.locked()["gxx_impl_linux-64"]["version"] == gcc
    assert not (nvidia.folder / "executed").exists() and not nvidia.server.requests

    manifest = nvidia.site.publish("cuda", version, toolkit(version)).relative_to(nvidia.folder)
    from_archives = contents(small(toolkit=str(manifest), components=["nvcc", "cublas"]), release)
    assert [path for path in from_archives if not path.startswith("include/")] == expected


def test_a_toolkit_with_no_packaged_compiler_says_so(nvidia, cudabox, small):
    name = nvidia.write("cuda_7.5.18_linux.run", runfile("7.5.18", toolkit("7.5.18")))
    report = cudabox.json("build", small.recipe(toolkit=name, components=["nvcc"]), "--no-check")
    assert "needs GCC 4 or older" in report["notes"][0]
    assert "gxx_impl_linux-64" not in nvidia.locked()


def test_beside_cudatoolkit_nvidia_supplies_only_compiler_and_headers(nvidia, small):
    small.channel.add_toolkit("11.8", files={"lib/libcudart.so.11.0": "conda's", "lib/libcublas.so.11": "conda's"})
    nvidia.site.publish("cuda", "11.8.0", toolkit("11.8.0"))
    image = small(toolkit="11.8", components=["nvcc", "cublas", "gdb"])
    assert contents(image, "11.8") == [
        *("bin/cuda-gdb", "bin/nvcc", "bin/nvcc.profile", "include/crt/host.h", "include/cublas.h", "include/cudart.h"),
        *("lib/libcublas.so.11", "lib/libcudart.so.11.0", "lib/libcudart_static.a", "lib/stubs/libcuda.so"),
        "nvvm/bin/cicc",
    ]
    assert image[f"usr/local/cuda-11.8/{PLATFORM}/lib/libcublas.so.11"].linkname.endswith("opt/conda/lib/libcublas.so.11")


@pytest.mark.parametrize(
    "release, version, path",
    [
        ("10.0", "10.0.130", "cuda/10.0/Prod/local_installers/cuda_10.0.130_410.48_linux"),
        ("11.3", "11.3.1", "cuda/11.3.1/local_installers/cuda_11.3.1_465.19.01_linux.run"),
    ],
)
def test_a_version_finds_its_runfile_by_the_published_digest(nvidia, small, release, version, path):
    small.channel.add_toolkit(release)
    data = runfile(version, toolkit(version))
    nvidia.write(f"site/{path}", data)
    keys = {"toolkit": release, "components": ["nvcc"]}
    published = nvidia.lock(**keys)["cuda-toolkit"]["sha256"]
    assert not nvidia.server.seen(method="GET")
    assert "missing or altered" in small.attempt(status=1, **keys)

    lock = nvidia.folder / "app.lock.json"
    lock.write_text(lock.read_text().replace(published, hashlib.sha256(data).hexdigest()))
    found = contents(small(**keys), release)
    assert {"bin/nvcc", "include/cusparse.h"} <= {*found} and "lib/libcudart.so" not in found


@pytest.mark.parametrize("folder", ["", "nsight-systems/2024.6.2/"])
def test_nsight_systems_comes_from_nvidia_beside_a_conda_toolkit(nvidia, small, folder):
    files = {f"{folder}target-linux-x64/nsys": File("real", 0o755), "bin/nsys": "a template"}
    nvidia.site.publish("cuda", "12.9.1", {"nsight_systems": files})
    image = small(components=["nsight-systems"])
    program = f"{folder or 'nsight-systems/'}target-linux-x64/nsys"
    assert image["usr/local/cuda-12.9/bin/nsys"].linkname == f"../{program}"
    assert image.text(f"usr/local/cuda-12.9/{program}") == "real"
    assert "has no `nsight-systems`" in small.attempt(status=2, components=["nsight-systems"], toolkit_from="conda-forge")


def test_cudnn_comes_from_the_manifest_that_suits_toolkit_and_gpus(nvidia):
    nvidia.site.publish("cuda", "12.9.1", toolkit("12.9.1"))
    for label, variant in (("9.10.2", "cuda12"), ("9.13.0", "cuda12"), ("9.14.0", "cuda13")):
        nvidia.site.publish("cudnn", label, {"cudnn": cudnn(label)}, variant=variant)
    keys = {"toolkit_from": "nvidia", "cudnn": True}
    assert nvidia.lock(**keys)["cudnn"]["version"] == "9.13.0"
    assert nvidia.lock(**keys, gpus=["V100"])["cudnn"]["version"] == "9.10.2"
    assert "libcublas" in nvidia.locked()


def test_cudnn_by_path_url_or_any_name_beside_a_conda_toolkit(nvidia, small):
    for name in ("libcublas", "cuda-nvrtc"):
        small.channel.add(name, depends=["cuda-version 12.9.*"])
    archive = write_archive(nvidia.site.folder, "cudnn", "8.9.7.29", cudnn("8.9.7"), variant="cuda12")
    nvidia.server.password = "me:secret"
    url = f"http://me:secret@{nvidia.server.host}/{archive.name}"
    for place in (f"site/{archive.name}", url, nvidia.write("dnn.tar.xz", archive.read_bytes())):
        image = small(toolkit=None, driver="580", cudnn=place)
        assert contents(image, "12.9") == ["include/cudnn.h", *shared("libcudnn", "8.9.7")]
        lock = image.text("usr/share/cudabox/lock.json")
        assert json.loads(lock)["target"]["cudnn"] == "8.9.7" and "secret" not in lock + small.log


def test_old_cudnn_and_a_tar_of_an_installed_toolkit(nvidia, small):
    tree = {path: file for files in toolkit("10.0.130").values() for path, file in installed(files).items()}
    nvidia.write("mine.tgz", tar_bytes(as_files(tree, "usr/local/cuda-10.0/"), "w:gz"))
    files = as_files(installed(cudnn("7.6.5"), "", "lib64") | {"NVIDIA_SLA_cuDNN_Support.txt": ""}, "cuda/")
    image = small(toolkit="mine.tgz", cudnn=nvidia.write("cudnn-10.0-linux-x64-v7.6.5.32.tgz", tar_bytes(files, "w:gz")))
    assert contents(image, "10.0") == ["include/cudnn.h", *shared("libcudart", "10.0.130"), *shared("libcudnn", "7.6.5")]
    assert "usr/local/cuda-10.0/share/licenses/cudnn/NVIDIA_SLA_cuDNN_Support.txt" in image


def test_hard_links_and_names_that_are_not_ascii(nvidia, small):
    packed = io.BytesIO(tar_bytes(as_files(library("libcudart", "12.4.1") | {"include/模型.h": "é"}, "cuda/")))
    with tarfile.open(fileobj=packed, mode="a") as tar:
        link = tarfile.TarInfo("cuda/lib/libcudart.so.12.4")
        link.type, link.linkname = tarfile.LNKTYPE, "cuda/lib/libcudart.so.12.4.1"
        tar.addfile(link)
    name = nvidia.write("mine.tar", packed.getvalue())
    assert small(toolkit=name).text(f"usr/local/cuda-12.4/{PLATFORM}/lib/libcudart.so.12.4") == "NVIDIA's libcudart"


def test_a_replaced_file_is_refused_until_its_pin_is_updated(nvidia, small):
    name = nvidia.write("cuda.run", runfile("12.4.0", toolkit("12.4.0")))
    small(toolkit=name)
    nvidia.write(name, runfile("12.4.1", toolkit("12.4.1")))
    assert "missing or altered" in small.attempt(status=1, toolkit=name)
    nvidia.lock("--update", "cuda-toolkit", toolkit=name)
    assert contents(small(toolkit=name), "12.4") == shared("libcudart", "12.4.1")


def test_a_release_with_no_archives_for_arm64_is_named(nvidia, small):
    nvidia.site.publish("cuda", "12.4.1", toolkit("12.4.1"))
    log = small.attempt(status=2, toolkit="12.4", toolkit_from="nvidia", arch="arm64")
    assert "no `cuda_cudart` for toolkit 12.4 on arm64" in log


GOOD = runfile("12.4.1", toolkit("12.4.1"))


@pytest.mark.parametrize(
    "name, data, keys, status, message",
    [
        ("cuda_12.4.1_0_linux.run", GOOD[:-200], {}, 1, "ends too early"),
        ("cuda_12.4.1_0_linux.run", b"<html>Please log in</html>", {}, 1, "not a whole tar or cpio archive"),
        ("cuda.run", b"#!/bin/sh\ntouch executed\n", {}, 1, "not a runfile"),
        ("cuda_12.2.0_0_linux.run", GOOD, {}, 2, "holds libcudart 12.4.1"),
        ("cuda.run", GOOD, {"components": ["npp"]}, 2, "has no `npp`"),
        ("cuda.run", GOOD, {"driver": "470"}, 2, "needs driver 525.60.13"),
        ("cuda.run", GOOD, {"cudnn": "cudnn-linux-x86_64-8.9.7.29_cuda11-archive.tar.xz"}, 2, "for toolkit 11, not 12.4"),
        ("cuda_12.4.1_0_linux_sbsa.run", GOOD, {}, 2, "is not for Linux on amd64"),
        ("cuda.tar", tar_bytes({"cuda/../../x": File()}), {}, 1, "has `..` in it"),
        ("cuda.tar", cpio_bytes({"x" * (8 << 20): File()}), {}, 1, "header that is too long"),
        ("redistrib_12.4.1.json", b'{"cuda_cudart": {"linux-x86_64": {"relative_path": "../x"}}}', {}, 1, "no valid path"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_wrong_file_is_explained(nvidia, small, name, data, keys, status, message):
    assert message in small.attempt(status=status, toolkit=nvidia.write(name, data), **keys)
    assert not (nvidia.folder / "executed").exists() and not (nvidia.folder / "out/app").exists()
