"""cudabox-check against stand-ins for the driver and the libraries: every check passes, and every check fails."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from support import standins
from support.tool import CUDABOX

SUITE = Path(os.environ.get("CUDABOX_SUITE", CUDABOX.parent / "suite/cudabox-check"))
# With no cache, the loader cannot find a real CUDA that this machine may have.
LOADER = ["/lib64/ld-linux-x86-64.so.2", "--inhibit-cache"]

KERNELS = "hello native ptx vector matrix shared-memory atomics streams tensor-cores pinned memory bandwidth".split()
LIBRARIES = "cublas cudnn cufft curand cusolver cusparse nvrtc nccl".split()
FRAMEWORKS = {"pytorch": "torch", "cupy": "cupy", "jax": "jax", "tensorflow": "tensorflow"}
CHECKS = ["driver", "floor", "device", "driver-api", "runtime", *KERNELS, "peer", *LIBRARIES, "nvcc", *FRAMEWORKS]


class Report:
    def __init__(self, process):
        self.table = process.stderr
        self.json = json.loads(process.stdout)
        self.checks = self.json["checks"]

    def __getitem__(self, name):
        (check,) = (check for check in self.checks if check["name"] == name)
        return check

    def having(self, status):
        return {check["name"] for check in self.checks if check["status"] == status}


class Host:
    """Folders of stand-ins, from which each test puts together an image."""

    def __init__(self, root):
        self.root = root
        standins.build_driver(root / "driver")
        for version in standins.SONAMES:
            standins.build_runtime(root / f"runtime{version}", version)
            standins.build_libraries(root / f"libraries{version}", version)
        (root / "bin").mkdir()
        (root / "bin/nvcc").symlink_to(standins.SOURCES / "nvcc")
        (root / "bin/python3").write_text(f'#!/bin/sh\nexec "{sys.executable}" -S "$@"\n')
        (root / "bin/python3").chmod(0o755)

    def run(self, *args, status, folders=("driver", "runtime13000", "libraries13000"), env=None, cwd=None, **standin):
        environment = {
            "LD_LIBRARY_PATH": ":".join(str(self.root / folder) for folder in folders),
            "PATH": str(self.root / "bin"),
            "PYTHONPATH": str(standins.SOURCES / "python"),
            "NVIDIA_REQUIRE_CUDA": "driver>=396",
            **{f"STANDIN_{name}": str(value) for name, value in standin.items()},
            **(env or {}),
        }
        environment = {name: value for name, value in environment.items() if value is not None}
        process = subprocess.run(
            [*LOADER, SUITE.resolve(), *args], env=environment, cwd=cwd, capture_output=True, text=True, timeout=120
        )
        assert process.returncode == status, process.stdout + process.stderr
        return process

    def check(self, only=None, *args, status=0, **options):
        return Report(self.run("--json", "-", *(["--only", only] if only else []), *args, status=status, **options))


@pytest.fixture(scope="module")
def host(tmp_path_factory):
    return Host(tmp_path_factory.mktemp("host"))


@pytest.mark.parametrize("version", standins.SONAMES)
def test_every_check_passes_with_each_release(host, version):
    report = host.check(folders=["driver", f"runtime{version}", f"libraries{version}"], GPUS="90,90")
    assert list(dict.fromkeys(check["name"] for check in report.checks)) == CHECKS
    assert {check["status"] for check in report.checks} == {"passed"}
    assert all(Path(check["loaded"]).is_file() for check in report.checks)
    for name in LIBRARIES:
        assert report[name]["loaded"].endswith(f"/lib{name}.so.{standins.SONAMES[version][name]}")


# check, the stand-in's fault, what the detail says
FAULTS = [
    ("driver", {"cuDeviceGetAttribute": 999}, "cuDeviceGetAttribute returned 999"),
    ("floor", {"DRIVER": "390.46"}, "driver 390.46"),
    ("device", {"COMPUTE_MODE": 2}, "refuse all computing"),
    ("driver-api", {"hello": "wrong"}, "wrong answer"),
    ("driver-api", {"cuDevicePrimaryCtxRetain": 2}, "cuDevicePrimaryCtxRetain returned 2"),
    ("runtime", {"cudaSetDevice": 999}, "cudaSetDevice returned 999 (cudaErrorUnknown)"),
    ("hello", {"hello": "wrong"}, "wrong answer"),
    ("native", {"hello": "wrong"}, "wrong answer"),
    ("ptx", {"hello": "wrong"}, "wrong answer"),
    ("vector", {"saxpy": "wrong"}, "wrong answer: element 0 of the sum"),
    ("matrix", {"matrix_multiply": "wrong"}, "wrong answer"),
    ("shared-memory", {"block_sums": "wrong"}, "wrong answer"),
    ("atomics", {"histogram": "wrong"}, "wrong answer"),
    ("streams", {"saxpy": "wrong"}, "wrong answer"),
    ("streams", {"cudaStreamWaitEvent": 999}, "cudaStreamWaitEvent returned 999"),
    ("tensor-cores", {"tensor_multiply": "wrong"}, "wrong answer"),
    ("pinned", {"cudaMemcpyAsync": "wrong"}, "wrong answer"),
    ("pinned", {"cudaMallocHost": 2}, "cudaMallocHost returned 2"),
    ("memory", {"pattern_write": "wrong"}, "only 786431 of 786432 words"),
    ("bandwidth", {"cudaMemcpyAsync": "wrong"}, "wrong answer"),
    ("peer", {"GPUS": "90,90", "cudaMemcpyPeer": "wrong"}, "from GPU 0 to GPU 1 arrived damaged"),
    ("cublas", {"cublasSgemm_v2": "wrong"}, "the FP32 product"),
    ("cublas", {"cublasHgemm": "wrong"}, "the FP16 product"),
    ("cublas", {"cublasCreate_v2": 1}, "cublasCreate_v2 returned 1"),
    ("cudnn", {"cudnnConvolutionForward": "wrong"}, "wrong answer"),
    ("cudnn", {"cudnnConvolutionForward": 5000}, "cudnnConvolutionForward returned 5000"),
    ("cufft", {"cufftExecC2C": "wrong"}, "wrong answer"),
    ("curand", {"curandGenerate": "wrong"}, "the Sobol sequence"),
    ("curand", {"curandGenerateUniform": "wrong"}, "the moments"),
    ("curand", {"curandGenerate": 201}, "curandGenerate returned 201"),
    ("cusolver", {"cusolverDnSgetrs": "wrong"}, "wrong answer"),
    ("cusolver", {"cusolverDnCreate": 7}, "cusolverDnCreate returned 7"),
    ("cusparse", {"cusparseSpMV": "wrong"}, "wrong answer"),
    ("cusparse", {"cusparseSpMV": 6}, "cusparseSpMV returned 6"),
    ("nvrtc", {"hello": "wrong"}, "wrong answer"),
    ("nvrtc", {"nvrtcCompileProgram": 7}, "failed to open libnvrtc-builtins.so"),
    ("nccl", {"GPUS": "90,90", "ncclGroupEnd": "wrong"}, "wrong answer"),
    ("nccl", {"ncclCommInitAll": 2}, "ncclCommInitAll returned 2"),
    ("nvcc", {"nvcc": "compiler"}, "unsupported GNU version"),
    ("nvcc", {"nvcc": 209}, "no kernel image is available"),
    ("nvcc", {"nvcc": "wrong"}, "Hello from the CPU"),
    *((check, {module: "wrong"}, "wrong answer") for check, module in FRAMEWORKS.items()),
    *((check, {module: 209}, "no kernel image is available") for check, module in FRAMEWORKS.items()),
    ("pytorch", {"torch": "crash"}, "killed by signal 6"),
]


def test_the_faults_cover_every_check(host):
    listed = host.run("--help", status=0).stdout.partition("Checks:")[2].split()
    assert listed == CHECKS
    assert {name for name, _, _ in FAULTS} == set(listed)


@pytest.mark.parametrize("name, fault, detail", FAULTS, ids=lambda value: value if value in CHECKS else "")
def test_every_check_can_fail(host, name, fault, detail):
    check = host.check(name, status=3, **fault)[name]
    assert check["status"] == "failed"
    assert detail in check["detail"]
    assert check["hint"] and check["loaded"]


FIXES = {
    34: "is a stub",
    35: "upgrade the driver",
    36: "needs the driver that was released with the toolkit",
    100: "CUDA_VISIBLE_DEVICES",
    209: "`gpus`",
    222: "PTX is newer",
    802: "fabricmanager",
    803: "does not match the kernel's driver",
    804: "forward-compatibility",
    999: "nvidia_uvm",
}


@pytest.mark.parametrize("code", FIXES)
def test_errors_come_with_their_fix(host, code):
    assert FIXES[code] in host.check("driver", status=4 if code == 100 else 3, cuInit=code)["driver"]["hint"]
    assert FIXES[code] in host.check("hello", status=3, hello=code)["hello"]["hint"]


def test_errors_are_known_by_their_old_numbers_and_in_a_framework(host):
    assert FIXES[209] in host.check("hello", status=3, folders=["driver", "runtime10000"], native=48)["hello"]["hint"]
    assert FIXES[209] in host.check("pytorch", status=3, torch=209)["pytorch"]["hint"]
    assert FIXES[34] in host.check("driver", status=3, cuInit=-1)["driver"]["hint"]


@pytest.mark.parametrize("code", [803, 804])
def test_a_wrong_compat_library_is_named_with_both_remedies(host, tmp_path, code):
    compat = shutil.copy(host.root / "driver/libcuda.so.1", tmp_path / "libcuda.so.550.54.15")
    (tmp_path / "libcuda.so.1").symlink_to(compat.name)
    report = host.check(status=3, folders=[tmp_path, "driver", "runtime13000"], cuInit=code)
    assert report["driver"]["loaded"] == str(compat)
    assert re.match(rf"{re.escape(str(compat))} .* off the loader's path, or .*upgrade", report["driver"]["hint"])
    assert report.having("skipped") == set(CHECKS) - {"driver"}


@pytest.mark.parametrize("options", [{"folders": ["runtime13000"]}, {"env": {"CUDA_VISIBLE_DEVICES": ""}}])
def test_no_gpu_has_its_own_exit_status(host, options):
    report = host.check(status=4, **options)
    assert report.json["gpus"] == []
    assert report.having("passed") == set()
    assert report["driver"]["hint"]


def test_an_image_for_driver_580_on_535_gives_both_versions(host):
    report = host.check(status=3, env={"NVIDIA_REQUIRE_CUDA": "driver>=580"}, DRIVER="535.104.05", CUDA=12020)
    assert "needs driver>=580, but this host has driver 535.104.05" in report["floor"]["detail"]
    assert FIXES[35] in report["runtime"]["hint"]
    assert report.having("failed") == {"floor", "runtime"}
    assert report["hello"]["detail"] == "the runtime check failed"


OFFICIAL = "cuda>=12.8 brand=tesla,driver>=470,driver<471 brand=tesla,driver>=535,driver<536"
ON_535 = {"DRIVER": "535.104.05", "CUDA": 12020}
GEFORCE = 5


@pytest.mark.parametrize(
    "env, standin, status",
    [
        ({"NVIDIA_REQUIRE_CUDA": "driver>=535"}, {**ON_535, "BRAND": GEFORCE}, "passed"),
        ({"NVIDIA_REQUIRE_CUDA": OFFICIAL}, ON_535, "passed"),
        ({"NVIDIA_REQUIRE_CUDA": OFFICIAL}, {**ON_535, "BRAND": GEFORCE}, "failed"),
        ({"NVIDIA_REQUIRE_CUDA": OFFICIAL}, {**ON_535, "nvmlDeviceGetHandleByPciBusId_v2": 6}, "skipped"),
        ({"NVIDIA_REQUIRE_CUDA": "driver >= 535"}, {}, "failed"),
        ({"NVIDIA_REQUIRE_ARCH": "arch>=8.0"}, {"GPUS": "90,80"}, "passed"),
        ({"NVIDIA_REQUIRE_ARCH": "arch>=8.0"}, {"GPUS": "90,75,80"}, "failed"),
        ({"NVIDIA_REQUIRE_JETPACK": "csv-mounts=all"}, {}, "passed"),
        ({"NVIDIA_REQUIRE_CUDA": "cuda>=99", "NVIDIA_DISABLE_REQUIRE": "true"}, {}, "skipped"),
        ({"NVIDIA_REQUIRE_CUDA": None}, {}, "skipped"),
        ({"NVIDIA_REQUIRE_CUDA": None, "CUDA_VERSION": "12.2.2"}, ON_535, "passed"),
        ({"NVIDIA_REQUIRE_CUDA": None, "CUDA_VERSION": "12.4.1"}, ON_535, "failed"),
    ],
)
def test_floor(host, env, standin, status):
    report = host.check("floor", status=3 if status == "failed" else 0, env=env, **standin)
    assert report["floor"]["status"] == status


@pytest.mark.parametrize("fault", [6, "wrong", "crash"])
def test_cufft_alone_fails(host, fault):
    report = host.check(status=3, cufftExecC2C=fault)
    assert report.having("failed") == {"cufft"}
    assert report.having("skipped") == {"peer"}


def test_a_crash_spares_the_checks_that_shared_its_process(host):
    report = host.check(",".join(KERNELS), status=3, matrix_multiply="crash")
    assert report.having("passed") == {"driver", *KERNELS} - {"matrix"}
    assert "signal 6" in report["matrix"]["detail"] and "matrix_multiply says goodbye" in report["matrix"]["detail"]
    assert report["matrix"]["loaded"].endswith("libcudart.so.13")


def test_a_hang_is_stopped(host):
    report = host.check("hello,matrix,atomics", "--timeout", "2", status=3, matrix_multiply="hang")
    assert report["matrix"]["detail"] == "gave no answer in 2 s"
    assert report.having("passed") == {"driver", "hello", "atomics"}


def test_it_can_be_stopped_as_a_containers_first_process(host):
    isolate = [shutil.which("unshare"), "--map-root-user", "--pid", "--fork", "--kill-child"]
    if subprocess.run([*isolate, "true"], check=False).returncode != 0:
        pytest.skip("needs user namespaces")
    env = {"LD_LIBRARY_PATH": str(host.root / "driver"), "STANDIN_hello": "hang"}
    with subprocess.Popen([*isolate, SUITE], env=env, stdout=subprocess.PIPE, text=True) as process:
        next(line for line in process.stdout if line.startswith("passed"))
        suite = int(Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text())
        os.kill(suite, signal.SIGTERM)
        assert process.wait(timeout=30) == 128 + signal.SIGTERM


def test_native_code_and_ptx_fail_apart(host):
    assert host.check("hello,native,ptx,vector", status=3, jit=222).having("failed") == {"ptx"}
    assert host.check("native,ptx", status=3, native=209).having("failed") == {"native"}


@pytest.mark.parametrize(
    "standin, skipped",
    [
        ({"GPUS": 120}, set()),
        ({"GPUS": 89}, set()),
        ({"GPUS": 140}, {"native"}),
        ({"GPUS": 70, "CUDA": 10000}, {"native"}),
        ({"GPUS": 37, "CUDA": 10000}, {"native", "tensor-cores"}),
    ],
)
def test_old_drivers_and_new_cards_run_what_they_can(host, standin, skipped):
    report = host.check(folders=["driver", "runtime10000", "libraries10000"], **standin)
    assert report.having("skipped") == {"peer", *skipped}


def test_compilers_older_than_the_card_make_ptx(host):
    report = host.check("nvrtc,nvcc", GPUS=140)
    assert "to PTX" in report["nvrtc"]["detail"] and "to PTX" in report["nvcc"]["detail"]


def test_an_image_without_cuda_is_checked_through_the_driver(host):
    report = host.check(folders=["driver"], env={"PATH": "/nonexistent"})
    assert report.having("passed") == {"driver", "floor", "device", "driver-api"}
    assert report["hello"]["detail"] == "no libcudart on the loader's path"
    assert report["cudnn"]["detail"] == "no libcudnn on the loader's path"


def test_the_first_release_on_the_path_is_the_one_checked(host):
    report = host.check("runtime", folders=["driver", "runtime11080", "runtime13000"])
    assert report["runtime"]["detail"].startswith("CUDA 11.8")


def test_a_library_that_does_not_load_fails(host, tmp_path):
    standins.compile_standin("libraries.c", [tmp_path / "libneeded.so"])
    needs = ["-Wl,--no-as-needed", f"-L{tmp_path}", "-lneeded"]
    standins.compile_standin("libraries.c", [tmp_path / "libcusparse.so.12"], *needs)
    (tmp_path / "libneeded.so").rename(tmp_path / "libcudart.so.13")  # a library, but the wrong one
    (tmp_path / "libcufft.so.11").write_text("cut off")

    report = host.check("cusparse,cufft,hello", status=3, folders=["driver", tmp_path])
    assert "libneeded.so: cannot open" in report["cusparse"]["detail"]
    assert "libcufft.so.11 does not load" in report["cufft"]["detail"]
    assert "has no function cudaSetDevice" in report["hello"]["detail"]


def test_frameworks_that_cannot_use_a_gpu_are_skipped(host, tmp_path):
    report = host.check("pytorch,jax,tensorflow", torch="cpu", jax="cpu", tensorflow="cpu")
    assert all("CPU-only" in report[name]["detail"] for name in ("pytorch", "jax", "tensorflow"))

    (tmp_path / "torch.py").write_text("raise SystemExit('a decoy')")
    report = host.check("pytorch", env={"PYTHONPATH": None}, cwd=tmp_path)
    assert report["pytorch"]["detail"] == "PyTorch is not installed"


def test_only_visible_gpus_are_used_and_a_bad_one_is_named(host):
    options = {"GPUS": "90,86,90,90", "FAULTY_GPU": 2, "saxpy": "wrong"}
    report = host.check("vector,cufft,peer", status=3, env={"CUDA_VISIBLE_DEVICES": "3,2,1"}, **options)
    assert [gpu["name"] for gpu in report.json["gpus"]] == [f"Stand-in GPU {number}" for number in (3, 2, 1)]
    assert [(check["name"], check["gpu"], check["status"]) for check in report.checks[1:]] == [
        ("vector", 0, "passed"),
        ("vector", 1, "failed"),
        ("vector", 2, "passed"),
        ("peer", None, "passed"),
        ("cufft", 0, "passed"),
        ("cufft", 2, "passed"),
    ]
    assert report["peer"]["detail"] == "6 copies between GPUs arrived intact, 2 of them directly"
    host.check("vector", env={"CUDA_VISIBLE_DEVICES": "0,1"}, **options)


def test_a_card_in_exclusive_mode_gets_one_process_at_a_time(host, tmp_path):
    only = "runtime,cudnn,cufft,curand,cusolver,cusparse,nccl"
    assert not host.check(only, COMPUTE_MODE=3, LOCK=tmp_path / "lock", FREE_MIB=80000).having("skipped")


def test_parallel_checks_do_not_wait_for_one_that_hangs(host):
    only = "runtime,cudnn,cufft,curand,cusolver,pytorch"
    hangs = {"cudnnCreate": "hang", "cufftPlan1d": "hang", "torch": "hang"}
    report = host.check(only, "--timeout", "2", status=3, FREE_MIB=80000, **hangs)
    assert report.having("failed") == {"cudnn", "cufft", "pytorch"}
    assert report.json["seconds"] < sum(check["seconds"] for check in report.checks)


def test_one_gpu_never_claims_the_fabric(host):
    assert "no link or fabric was tested" in host.check("nccl")["nccl"]["detail"]


def test_rates_stand_beside_the_peak(host):
    report = host.check("bandwidth,cublas")
    rates = {rate["name"]: rate for name in ("bandwidth", "cublas") for rate in report[name]["rates"]}
    eight_copies_in_a_millisecond = 8 * 3 * 2**20 / 1e-3 / 1e9
    assert rates["host to device"]["value"] == pytest.approx(eight_copies_in_a_millisecond, rel=1e-4)
    assert rates["on the device"]["value"] == pytest.approx(2 * eight_copies_in_a_millisecond, rel=1e-4)
    assert rates["FP32 GEMM"]["value"] == pytest.approx(8 * 2 * 128**3 / 1e-3 / 1e12, rel=1e-4)

    # An H100 SXM's data sheet: 3.35 TB/s, and 67 TFLOP/s over 132 multiprocessors.
    assert rates["on the device"]["peak"] == pytest.approx(3350, rel=0.01)
    assert rates["FP32 GEMM"]["peak"] == pytest.approx(67 / 132, rel=0.01)
    assert "device to host: 25.2 GB/s, 40% of the peak of 63.0" in report.table


def test_reports_agree_and_carry_the_image_id(host, tmp_path):
    awkward = b'sha256:1 "<&>\\ \xe4\xb8\xad \x1b\xff\xe4'
    files = ["--json", tmp_path / "报告 1.json", "--junit", tmp_path / "report.xml"]
    process = host.run(
        *files, "--only", "hello,peer,cufft", status=3, env={"CUDABOX_IMAGE_ID": awkward}, cufftPlan1d=5
    )
    assert re.search(r"^failed +cufft +0 +cufftPlan1d returned 5$", process.stdout, re.MULTILINE)
    assert "2 passed, 1 failed, 1 skipped" in process.stdout

    report = json.loads(files[1].read_text(encoding="utf-8"))
    assert report["image_id"] == 'sha256:1 "<&>\\ 中 ???'
    assert report["driver"] == "580.65.06"
    assert report["gpus"] == [{"index": 0, "name": "Stand-in GPU 0", "compute_capability": "9.0", "memory": 80 << 30}]

    suite = ElementTree.parse(files[3]).find("testsuite")
    assert [suite.get(count) for count in ("tests", "failures", "skipped")] == ["4", "1", "1"]
    assert suite.find("properties/property[@name='image_id']").get("value") == report["image_id"]
    assert suite.find("testcase[@name='cufft']/failure").get("message") == "cufftPlan1d returned 5"
    assert suite.find("testcase[@name='peer']/skipped") is not None


def test_nvcc_leaves_nothing_behind(host, tmp_path):
    host.check("nvcc", env={"TMPDIR": str(tmp_path)})
    host.check("nvcc", status=3, env={"TMPDIR": str(tmp_path)}, nvcc="wrong")
    assert not list(tmp_path.iterdir())
    assert "TMPDIR" in host.check("nvcc", status=3, env={"TMPDIR": str(tmp_path / "missing")})["nvcc"]["hint"]


@pytest.mark.parametrize(
    "args, message",
    [
        (["--only", "cublas,cudn"], "no check `cudn`"),
        (["--only", ""], "needs the name of a check"),
        (["--timeout", "soon"], "number of seconds"),
        (["--json", "-", "--junit", "-"], "cannot both write"),
        (["--json", "/nonexistent/report.json"], "No such file"),
        (["--jsno"], "--help"),
        (["cublas"], "unexpected argument"),
    ],
)
def test_bad_usage(host, args, message):
    assert message in host.run(*args, status=2).stderr


def test_a_full_disk_is_not_a_pass(host):
    assert "No space left" in host.run("--only", "driver", "--json", "/dev/full", status=1).stderr


def test_the_executable_needs_only_glibc():
    dynamic = subprocess.run(["readelf", "-dV", SUITE], capture_output=True, text=True, check=True).stdout
    assert set(re.findall(r"NEEDED.*\[(.*)\]", dynamic)) <= {"libc.so.6", "libm.so.6", "libdl.so.2"}
    assert not re.search("RPATH|RUNPATH", dynamic)
    if b"conda-forge gcc" in SUITE.read_bytes():  # built by the locked toolchain, not with NVCC=
        assert max(int(minor) for minor in re.findall(r"GLIBC_2\.(\d+)", dynamic)) <= 17


def test_declarations_agree_with_nvidias_headers():
    folders = [Path("/usr/local/cuda/include"), CUDABOX.parent / "toolchain/opt/conda/targets/x86_64-linux/include"]
    include = next((folder for folder in folders if (folder / "cuda.h").exists()), None)
    if not include or not shutil.which("c++"):
        pytest.skip("needs CUDA's headers and a C++ compiler")
    source = standins.SOURCES / "headers.cc"
    subprocess.run(["c++", "-std=c++17", "-fsyntax-only", "-w", "-isystem", include, source], check=True)
