"""The static audit, on small images of real ELF files."""

import json

import pytest

from support.audits import Audit, audit
from support.channel import File
from support.layout import write_layout
from support.objects import library, link, program, rpath, runpath

CUDA = "targets/x86_64-linux/lib"
SITE = "lib/python3.12/site-packages"
TORCH = f"{SITE}/torch"


def recipe(small, conda=None, own=None, **keys):
    """`conda` has the files of a package, and `own` those that the recipe brings, by their path in the image."""
    if conda:
        small.channel.add("subject", files=conda)
        keys["conda"] = ["subject"]
    for path, file in (own or {}).items():
        local = small.folder / "own" / path.lstrip("/")
        local.parent.mkdir(parents=True, exist_ok=True)
        local.write_bytes(file.data)
        local.chmod(file.mode)
        keys.setdefault("files", {})[path] = str(local.relative_to(small.folder))
    return small.recipe(**keys)


def audited(small, *args, **keys):
    return audit(small.tool, recipe(small, **keys), *args)


def python():
    return {"bin/python3.12": program(rpath("$ORIGIN/../lib"), defines=["PyModule_Create2"]), "bin/python": File(link="python3.12")}


def torch(*needs, calls=()):
    """With the same chain of libraries as the real one."""
    c10 = library("libc10.so", runpath("$ORIGIN:$ORIGIN/../../nvidia/lib"), defines=["c10_v2"], needs=needs, calls=calls)
    bindings = library("libtorch_python.so", runpath("$ORIGIN"), needs=[c10])
    module = link("-shared", runpath("$ORIGIN/lib"), needs=[bindings], defines=["PyInit__C"], calls=["PyModule_Create2"])
    files = {"lib/libc10.so": c10, "lib/libtorch_python.so": bindings, "_C.cpython-312-x86_64-linux-gnu.so": module}
    return python() | {f"{TORCH}/{path}": file for path, file in files.items()}


# Device code


def test_verdicts_for_each_library_and_gpu(small):
    codes = {
        "ampere": ["sm_86"],
        "ampere-ptx": ["sm_86", "compute_86:8.0"],
        "turing-up": ["sm_75", "sm_80", "sm_90", "compute_90:8.0"],
        "hopper-only": ["sm_90a", "compute_90a:8.0"],
        "family": ["compute_100f:8.8"],
    }
    own = {f"/opt/lib{name}.so": library(f"lib{name}.so", code=code) for name, code in codes.items()}
    found = audited(small, "--gpu", "V100,8.0,sm_89", "--gpu", "h100,B300,12.0", own=own)
    signs = {"native": "N", "needs JIT": "J", "unusable": "-"}
    letters = {file: "".join(map(signs.get, item["verdicts"].values())) for file, item in found.libraries.items()}
    assert list(found.checks["device code"]["gpus"]) == ["sm_70", "sm_80", "sm_89", "sm_90", "sm_103", "sm_120"]
    assert letters == {
        "/opt/libampere.so": "--N---",
        "/opt/libampere-ptx.so": "--NJJJ",
        "/opt/libturing-up.so": "-NNNJJ",
        "/opt/libhopper-only.so": "---N--",
        "/opt/libfamily.so": "----J-",
    }
    assert found.ids("error") == {f"no-device-code:lib{name}.so" for name in codes}
    assert "/opt/libturing-up.so is unusable on sm_70: it has code only for sm_75," in found.text("no-device-code:libturing-up.so")
    assert "/opt/libampere-ptx.so needs JIT on sm_90, sm_103, sm_120" in found.text("needs-jit:libampere-ptx.so")
    hopper = found.libraries["/opt/libhopper-only.so"]
    assert (hopper["native"], hopper["ptx"]) == (["sm_90a"], ["compute_90a"])

    printed = small.tool("check", "--static", "app.json").stdout
    assert "native on sm_86, sm_89; needs JIT on sm_90 to sm_120; unusable on sm_50 to sm_80:\n      libampere-ptx.so\n" in printed


@pytest.mark.parametrize("gpus", [[], ["H100"]])
def test_ptx_that_the_driver_floor_cannot_compile(small, gpus):
    small.channel.add_toolkit("13.2")
    own = {"/opt/libptx.so": library("libptx.so", code=["compute_75:9.2"])}
    own["/opt/libboth.so"] = library("libboth.so", code=["sm_90", "compute_75:9.2"])
    found = audited(small, own=own, toolkit="13.2", driver="580", gpus=gpus)
    assert found.ids("error") == {"ptx-too-new:libptx.so"}
    assert all(part in found.text("ptx-too-new:libptx.so") for part in ("PTX 9.2", "driver 580", "error 222", "driver 595"))
    assert "newer PTX will not compile" in found.text("minor-version:13.2")
    assert not audit(small.tool, "app.json", "--driver", "595").ids("error")


def test_code_for_only_a_recent_gpu_is_no_fault_until_another_is_named(small):
    found = audited(small, own={"/opt/libnew.so": library("libnew.so", code=["sm_120"])}, driver="535")
    assert not found.ids("error") and found.checks["device code"]["detail"].startswith("native on sm_120; unusable")
    assert audit(small.tool, "app.json", "--gpu", "A100").ids("error") == {"no-device-code:libnew.so"}


def test_a_program_that_the_recipe_brings_is_essential_in_any_folder(small):
    own = {"/opt/samples/solve": program(code=["sm_86"]), "/app/tests/run": program(needs=[library("libgone.so")])}
    assert audited(small, own=own, gpus=["H100"]).ids("error") == {"no-device-code:solve", "missing-library:libgone.so"}


def test_a_package_that_picks_among_modules_needs_only_one_that_fits(small):
    modules = {f"{SITE}/picks/ops_{arch}.so": link("-shared", code=[arch]) for arch in ("sm_80", "sm_90")}
    assert not audited(small, conda=python() | modules, gpus=["H100"]).ids("error")
    assert len(audit(small.tool, "app.json", "--gpu", "T4").ids("error")) == 2


def test_other_drivers_and_gpus(small):
    small.channel.add_toolkit("13.0")
    path = recipe(small, toolkit="13.0")
    assert "use driver 580.65.06 or newer, or build for CUDA 12.2" in audit(small.tool, path, "--driver", "535").text("driver-too-old:cuda-13")
    assert audit(small.tool, path, "--gpu", "V100", "--driver", "590").ids("error") == {"no-device-code:toolkit", "driver-too-new:sm_70"}
    assert "did you mean `H100`" in small.tool("check", "--static", path, "--gpu", "H1000", status=2).stderr
    for mistake in "new", "12.4":
        assert "not a driver version" in small.tool("check", "--static", path, "--driver", mistake, status=2).stderr


# The loader


def misaligned(file):
    """Moves the first segment that does not start the file."""
    data = bytearray(file.data)
    headers = range(64, 64 + 56 * data[56], 56)
    data[next(at for at in headers if data[at] == 1 and any(data[at + 8 : at + 16])) + 8] ^= 8
    return File(bytes(data), file.mode)


def loader_cases():
    """For each name: the kind of fault if it has one, the program, and the files beside it."""

    def leaf(name, **keys):
        return library(f"lib{name}.so", **{"defines": ["f"], **keys})

    def simple(name, built, shipped, *flags):
        return program(*flags, needs=[built], calls=["f"]), {f"{name}/lib{name}.so": shipped or built}

    def chain(name, flag):
        inner = leaf(f"{name}2")
        outer = library(f"lib{name}.so", needs=[inner], defines=["g"], calls=["f"])
        return program(flag, needs=[outer], calls=["g"]), {f"{name}/lib{name}.so": outer, f"{name}/lib{name}2.so": inner}

    def shadowed(name, flag):
        main, files = simple(name, leaf(name), None, flag)
        return main, files | {f"on-path/lib{name}.so": leaf(name, defines=["old"])}

    return {
        "a": (None, *simple("a", leaf("a"), None, runpath("$ORIGIN/a"))),
        "b": ("missing-library", *simple("b", leaf("b"), None)),
        "c": (None, *chain("c", rpath("${ORIGIN}/c"))),
        "d": ("missing-library", *chain("d", runpath("$ORIGIN/d"))),
        "e": (None, *shadowed("e", rpath("$ORIGIN/e"))),
        "f": ("missing-symbol", *shadowed("f", runpath("$ORIGIN/f"))),
        "g": ("missing-version", *simple("g", leaf("g", version="G2"), leaf("g", version="G1"), rpath("/app/g"))),
        "h": (None, *simple("h", leaf("h"), leaf("h", version="H1"), rpath("/app/h"))),
        "i": ("refused", program("-Wl,--dynamic-linker=/lib/ld-musl-x86_64.so.1"), {}),
        "j": ("refused", *simple("j", leaf("j"), misaligned(leaf("j")), rpath("/app/j"))),
        "k": ("missing-library", program("-Wl,-z,nodefaultlib"), {}),
        "l": (None, program("-static"), {}),
    }


def test_verdicts_agree_with_the_real_loader(small):
    cases, own = loader_cases(), {}
    for name, (_, main, files) in cases.items():
        own |= {f"/app/{path}": file for path, file in {f"run-{name}": main, **files}.items()}
    found = audited(small, own=own, env={"LD_LIBRARY_PATH": "/app/on-path"})
    errors = [found.findings[name] for name in found.ids("error")]
    predicted = {
        name: next((error["id"].split(":")[0] for error in errors if f"/app/run-{name} " in error["message"]), None)
        for name in cases
    }
    assert predicted == {name: kind for name, (kind, *_) in cases.items()}

    script = f"for name in {' '.join(cases)}; do /app/run-$name 2>/dev/null || echo $name; done"
    failing = small.tool("run", "app.json", "--", "bash", "-c", script).stdout.split()
    assert failing == [name for name in cases if predicted[name]]
    assert "/app/f/libf.so has it, but /app/on-path/libf.so loads instead" in found.text("missing-symbol:run-f")


def test_a_file_that_cannot_be_read_is_named(small):
    whole = library("libcut.so", defines=["f"])
    assert audited(small, own={"/opt/libcut.so": File(whole.data[:2000])}).ids("note") == {"unread:libcut.so"}


def test_a_fault_fails_the_build_with_its_file_and_fix_until_accepted(small):
    own = {"/usr/local/bin/solve": program(needs=[library("libcufft.so.11")])}
    failed = small.tool("build", recipe(small, own=own), status=3)
    assert "/usr/local/bin/solve needs libcufft.so.11" in failed.stderr
    assert 'add "cufft" to `components`' in failed.stderr and '"missing-library:libcufft.so.11" to `accept`' in failed.stderr
    report = Audit(json.loads((small.folder / "out/app/report.json").read_text()))
    assert report.checks["loading"]["status"] == "failed"

    small.tool("build", recipe(small, own=own, accept=["missing-library:libother.so"]), status=3)
    accepted = Audit(small.tool.json("build", recipe(small, own=own, accept=["missing-library:libcufft.so.11"])))
    assert accepted.ids("accepted") == {"missing-library:libcufft.so.11"}


def test_an_optional_plug_in_is_only_a_line_in_the_report(small):
    plugin = library("libuct_ib.so", needs=[library("libibverbs.so.1")])
    built = small.tool("build", recipe(small, conda={"lib/ucx/libuct_ib.so": plugin}))
    assert "libibverbs" not in built.stdout + built.stderr and "warning" not in built.stderr
    assert audit(small.tool, "out/app").ids("note") == {"missing-library:libibverbs.so.1"}


def test_the_parts_that_cudnn_opens_later(small):
    parts = "graph ops cnn adv heuristic engines_precompiled".split()
    names = ["libcudnn.so.9", *(f"libcudnn_{part}.so.9" for part in parts)]
    files = {name: library(name) for name in names}
    files["libcudnn_graph.so.9"] = library("libcudnn_graph.so.9", needs=[library("libz.so.1")])
    found = audited(small, conda={f"{CUDA}/{name}": file for name, file in files.items()})
    assert found.ids("error") == {"missing-library:libcudnn_engines_runtime_compiled.so.9", "missing-library:libz.so.1"}
    assert found.ids("advice") == {"no-nvrtc:cudnn"}


def test_a_symbol_that_a_dependency_dropped(small):
    files = torch(library("libmkl.so.2", defines=["iJIT_NotifyEvent"]), calls=["iJIT_NotifyEvent"])
    found = audited(small, conda=files | {f"{TORCH}/lib/libmkl.so.2": library("libmkl.so.2")})
    assert found.ids("error") == {"missing-symbol:libc10.so"}
    assert all(part in found.text("missing-symbol:libc10.so") for part in ("libc10.so needs iJIT_NotifyEvent", "`as_of`"))


def test_python_packages_that_will_not_import(small):
    def extension(symbol):
        return link("-shared", needs=[library("libc10.so")], defines=["init"], calls=[symbol, "PyModule_Create2"])

    files = {f"{SITE}/fits/_C.so": extension("c10_v2"), f"{SITE}/flash.abi3.so": extension("c10_v1")}
    files[f"{SITE}/cv2/cv2.abi3.so"] = link("-shared", needs=[library("libGL.so.1")])
    found = audited(small, conda=torch() | files)
    assert (found.ids("error"), found.ids("advice")) == ({"missing-symbol:flash.abi3.so"}, {"missing-library:libGL.so.1"})
    assert "another release of torch" in found.text("missing-symbol:flash.abi3.so")


@pytest.mark.parametrize("env, errors", [({}, {"refused:libold.so"}), ({"GLIBC_TUNABLES": "glibc.rtld.execstack=2"}, set())])
def test_an_executable_stack_under_glibc_2_41(small, env, errors):
    old = library("libold.so", "-Wl,-z,execstack")
    libc = library("libc.so.6", "-nostdlib", defines=["f"], version="GLIBC_2.41")
    files = {"bin/python3.12": link("-nostdlib", rpath("$ORIGIN/../lib"), defines=["_start"], needs=[libc]), "lib/libc.so.6": libc}
    files[f"{TORCH}/_C.abi3.so"] = link("-shared", "-nostdlib", rpath("/opt/conda/lib"), needs=[old])
    files["lib/libold.so"] = library("libold.so", "-nostdlib", "-Wl,-z,execstack")
    assert audited(small, conda=files, env=env).ids("error") == errors


# The driver's libraries, and copies


@pytest.mark.parametrize("folder, finding, code", [("compat", "compat-on-path", "803"), ("stubs", "stub-on-path", "34")])
def test_a_libcuda_in_the_image_is_a_fault_only_on_the_loaders_path(small, folder, finding, code):
    place = f"/opt/cuda/{folder}"
    own = {f"{place}/libcuda.so.1": library("libcuda.so.1", defines=["cuInit"])}
    own["/usr/local/bin/app"] = program(needs=list(own.values()), calls=["cuInit"])
    assert not audited(small, own=own).findings

    by_variable = audited(small, own=own, env={"LD_LIBRARY_PATH": place})
    by_configuration = audited(small, own=own | {"/etc/ld.so.conf.d/a.conf": File(place)})
    by_run_path = audited(small, own=own | {"/usr/local/bin/app": program(rpath(place), needs=[own[f"{place}/libcuda.so.1"]])})
    for found in by_variable, by_configuration, by_run_path:
        assert found.ids("error") == {f"{finding}:libcuda.so.1"}
        assert all(part in found.text(f"{finding}:libcuda.so.1") for part in (f"{place}/libcuda.so.1", f"error {code}"))


def test_a_library_that_is_present_twice(small):
    old, new = (library("libnvJitLink.so.12", defines=[f"link_12_{minor}"]) for minor in (1, 4))
    files = torch(new, calls=["link_12_4"]) | {f"{SITE}/nvidia/lib/libnvJitLink.so.12": new, f"{CUDA}/libnvJitLink.so.12": old}
    found = audited(small, conda=files, env={"LD_LIBRARY_PATH": "/usr/local/nvidia/lib64"})
    assert not found.ids("error")
    copies = found.text("copies:libnvJitLink")
    assert f"present 2 times, which costs {len(old.data) / 1000:.3g} kB" in copies
    assert "/nvidia/lib/libnvJitLink.so.12 (loads in torch)" in copies and f"{CUDA}/libnvJitLink.so.12 (loads by default)" in copies

    shadowed = audit(small.tool, small.recipe(conda=["subject"], env={"LD_LIBRARY_PATH": "/usr/local/cuda/lib64"}))
    assert "/usr/local/cuda/lib64/libnvJitLink.so.12 loads instead" in shadowed.text("missing-symbol:libc10.so")


# What is needed only at run time


def test_the_build_says_what_triton_lacks(small):
    files = python() | {f"{SITE}/triton/_C/libtriton.so": library("libtriton.so")}
    said = small.tool("build", recipe(small, conda=files)).stdout
    assert all(part in said for part in ("no gcc", "Python.h", "/sbin/ldconfig", "no passwd entry", "TRITON_CACHE_DIR"))

    own = {path: File("#!/bin/sh\n", 0o755) for path in ("/usr/bin/gcc", "/sbin/ldconfig", "/opt/conda/include/python3.12/Python.h")}
    env = {"TRITON_CACHE_DIR": "/tmp/triton", "TORCHINDUCTOR_CACHE_DIR": "/tmp/inductor"}
    found = audited(small, conda=files, own=own, env=env)
    assert not found.findings and found.checks["run-time needs"]["detail"] == "Triton: nothing is missing"


def test_the_build_says_when_nccl_has_no_verbs(small):
    files = {"lib/libnccl.so.2": library("libnccl.so.2")}
    small.channel.add("nccl", files=files)
    small.channel.add("rdma-core", files={"lib/libibverbs.so.1": library("libibverbs.so.1")})
    assert 'falls back to TCP; for InfiniBand or RoCE, add "rdma"' in small.tool("build", small.recipe(components=["nccl"])).stdout
    assert "TCP" not in small.tool("build", small.recipe(components=["nccl", "rdma"])).stdout
    assert "TCP" not in small.tool("build", small.recipe(components=["nccl"], accept=["no-verbs:nccl"])).stdout


# Anyone's image


def test_an_image_that_cudabox_did_not_build(cudabox):
    stub = library("libcuda.so.1", "-nostdlib")
    kernels = library("libcublas.so.12", "-nostdlib", needs=[stub], code=["sm_80"])
    gone = library("libcufft.so.11", "-nostdlib", code=["sm_35"])
    layers = [{"lib/libcublas.so.12": kernels, "lib/libcufft.so.11": gone, "stubs/libcuda.so.1": stub}]
    layers += [{"lib/.wh.libcufft.so.11": File(), "lib/odd\x1b[2J\udcff": library("libodd.so", "-nostdlib", code=["sm_80"])}]
    env = ["CUDA_VERSION=12.8.0", "NVIDIA_REQUIRE_CUDA=cuda>=12.8 brand=tesla,driver>=470,driver<471"]
    write_layout(cudabox.folder / "theirs", layers, env)
    found = audit(cudabox, "oci:theirs", "--gpu", "A100")
    assert not found.findings and "driver 570" in found.checks["driver floor"]["detail"]
    assert list(found.libraries) == ["/lib/libcublas.so.12", "/lib/odd\\x1b[2J\\xff"]
    assert "no-device-code:libcublas.so.12" in audit(cudabox, "oci:theirs", "--gpu", "H100").ids("error")

    write_layout(cudabox.folder / "stubbed", layers, [*env, "LD_LIBRARY_PATH=/stubs"])
    assert audit(cudabox, "oci:stubbed").ids("error") == {"stub-on-path:libcuda.so.1"}
    assert not audit(cudabox, "oci:stubbed", "--accept", "stub-on-path:libcuda.so.1").ids("error")
