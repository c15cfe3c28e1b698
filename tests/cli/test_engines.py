"""`probe`, `check` and `run` on hosts with stand-in GPUs, under each engine. tests/full has the real engines."""

import json
import shutil
from xml.etree import ElementTree

import pytest

from support.gpu_host import GEFORCE, H100, write_program
from support.layouts import Layout, member
from support.runnable import COMPAT

QUICK = "--no-audit", "--only", "floor,hello"


def checks(report):
    return {check["name"]: check for check in report["checks"]}


def devices(user, image, *options, **more):
    return user("run", image, *options, "--", "sh", "-c", "cd /dev && echo nvidia*", **more).stdout.split()


@pytest.fixture
def programs(stranger):
    """Adds scripts to a PATH that has no engine."""
    stranger.env["PATH"] = str(stranger.top / "bin")
    return lambda name, script: write_program(stranger.top / "bin" / name, f"#!/bin/sh\n{script}\n")


def test_probe_reports_gpus_driver_toolkits_and_engines(stranger, gpu_host, programs):
    gpu_host(driver="535.104.05", gpus=[H100, GEFORCE])
    programs("podman", "")
    report = stranger.json("probe")
    assert [(gpu["name"], gpu["capability"], gpu["memory"]) for gpu in report["gpus"]] == [
        (*gpu, 81559 << 20) for gpu in (H100, GEFORCE)
    ]
    assert (report["driver"], report["cuda"], report["problem"]) == ("535.104.05", "12.2", None)
    assert report["toolkits"]["full"] == ["11.8", "12.0", "12.1", "12.2"]
    assert {version[:3] for version in report["toolkits"]["compatible"]} == {"12."}
    assert [engine["name"] for engine in report["engines"] if engine["usable"]] == ["builtin", "podman"]
    text = stranger("probe").stdout
    assert "GPU 1      NVIDIA GeForce RTX 4090, sm_89" in text and "Toolkits   11.8 to 12.2" in text


def test_probe_finds_a_card_with_no_driver_on_the_pci_bus(stranger, gpu_host):
    host = gpu_host()
    shutil.rmtree(host.root / "proc")
    for bus, kind in ("0000:01:00.0", "0x030200"), ("0000:01:00.1", "0x040300"):
        for name, value in {"vendor": "0x10de", "device": "0x2330", "class": kind}.items():
            host.write(f"sys/bus/pci/devices/{bus}/{name}", value + "\n")
    host.write("usr/share/misc/pci.ids", "# Vendors\n10de  NVIDIA Corporation\n\t2330  GH100 [H100 SXM5 80GB]\n")
    report = stranger.json("probe")
    assert [(gpu["name"], gpu["capability"]) for gpu in report["gpus"]] == [("NVIDIA H100 SXM5 80GB", "9.0")]
    assert report["driver"] is None and "no NVIDIA driver is loaded" in report["problem"]


def test_a_driver_whose_libraries_were_upgraded_is_explained(stranger, gpu_host, image):
    host = gpu_host()
    (host.libraries / f"libcuda.so.{host.driver}").rename(host.libraries / "libcuda.so.590.1")
    assert "reboot" in stranger.json("probe")["problem"]
    assert "libcuda.so.580.65.06 is not installed" in stranger("run", image, "--", "true", status=1).stderr
    stranger("run", image, "--gpus", "none", "--", "true")


def test_check_reports_as_a_table_as_json_and_as_junit(stranger, gpu_host, image):
    gpu_host()
    report = stranger.json("check", image, "--junit", "report.xml")
    assert report["image_id"] == json.loads((image / "report.json").read_text())["image_id"]
    assert report["engine"] == "builtin"
    assert {check["stage"] for check in report["checks"]} == {"static", "gpu"}
    assert (checks(report)["matrix"]["status"], checks(report)["cublas"]["status"]) == ("passed", "skipped")
    assert checks(report)["driver"]["loaded"] == "/usr/local/nvidia/lib64/libcuda.so.580.65.06"

    suite = ElementTree.parse(stranger.folder / "report.xml").find("testsuite")
    assert [case.get("name") for case in suite.iter("testcase")] == [check["name"] for check in report["checks"]]
    assert suite.find("properties/property[@name='image_id']").get("value") == report["image_id"]
    assert suite.find("testcase[@name='cublas']/skipped") is not None
    assert "passed   hello" in stranger("check", image, *QUICK).stdout


def test_a_foreign_image_with_no_suite_and_no_variables_is_checked_too(stranger, gpu_host, image):
    gpu_host()
    layout = Layout(image / "oci").add_layer(member("usr/.wh.local"), member("usr/share/.wh.cudabox"))
    layout.config["config"] = {}
    assert checks(stranger.json("check", layout.save(), "--no-audit"))["driver-api"]["status"] == "passed"
    script = "nvidia-smi; unset LD_LIBRARY_PATH; LD_PRELOAD=libcuda.so.1 /bin/true"
    result = stranger("run", layout.save(), "--", "sh", "-c", script)
    assert (result.stdout, result.stderr) == ("Driver Version: 580.65.06\n", "")


def test_check_with_no_gpu_exits_4_and_says_skipped(stranger, image):
    stranger.env["CUDABOX_DRIVER_ROOT"] = str(stranger.home)
    assert checks(stranger.json("check", image, status=4))["gpu"]["status"] == "skipped"
    assert "gpu" not in checks(stranger.json("check", image, "--static"))


def test_a_gpu_that_the_job_was_not_given_is_no_gpu(stranger, gpu_host, image):
    gpu_host()
    result = stranger("check", image, *QUICK, env={"CUDA_VISIBLE_DEVICES": ""}, status=4)
    assert "CUDA_VISIBLE_DEVICES" in result.stderr


@pytest.mark.parametrize("spec", [None, "etc/cdi/nvidia.json", "var/run/cdi/nvidia.yaml"])
def test_the_chosen_gpus_are_lent(stranger, gpu_host, image, programs, spec):
    host = gpu_host(gpus=[H100] * 3)
    if spec:
        host.write("etc/cdi/another-vendor.yaml", "kind: example.com/fpga")
        host.install_cdi(name=spec)
    shared = ["nvidia-uvm", "nvidiactl"]
    assert set(devices(stranger, image)) == {*shared, "nvidia0", "nvidia1", "nvidia2"}
    assert set(devices(stranger, image, "--gpus", f"0,{host.uuids[2]}")) == {*shared, "nvidia0", "nvidia2"}
    assert devices(stranger, image, "--gpus", "none") == ["nvidia*"]
    assert "no GPU `3`" in stranger("run", image, "--gpus", "3", status=2).stderr
    report = stranger.json("check", image, *QUICK)
    assert report["engine"] == ("nvidia-cdi" if spec else "builtin")
    assert checks(report)["hello"]["status"] == "passed"


@pytest.mark.parametrize("options", [[], ["--read-only"]])
def test_hooks_edit_the_container_and_never_the_cache(stranger, gpu_host, image, options):
    gpu_host().install_cdi()
    (stranger.top / "link").symlink_to(stranger.home)
    stranger.env["CUDABOX_CACHE"] = str(stranger.top / "link/cache")
    by_the_hook = "/etc/ld.so.conf.d/by-the-hook.conf"
    assert stranger("run", image, *options, "--", "cat", by_the_hook).stdout == "written\n"
    stranger("run", image, "--engine", "builtin", "--", "cat", by_the_hook, status=1)


def test_under_cdi_an_image_for_580_fails_on_535_with_both_versions(stranger, gpu_host, image):
    gpu_host(driver="535.104.05").install_cdi()
    old = "-e", "STANDIN_DRIVER=535.104.05", "-e", "STANDIN_CUDA=12020"
    table = stranger("run", image, *old, "--", "cudabox-check", "--only", "floor", status=3).stdout
    assert "driver>=580" in table and "this host has driver 535.104.05" in table


def test_a_failed_check_exits_3_and_is_a_junit_failure(small, cudabox, standin_driver, stranger, gpu_host):
    small(env={"STANDIN_cuInit": "802"})
    result = cudabox("check", "out/app", *QUICK, "--junit", "report.xml", env=gpu_host().env, status=3)
    assert "under the engine `builtin`, these checks failed: driver" in result.stderr
    assert "nvidia-fabricmanager" in ElementTree.parse(cudabox.folder / "report.xml").find(".//failure").text


def test_a_stale_cdi_spec_is_explained_or_written_anew(stranger, gpu_host, image, programs):
    host = gpu_host()
    host.install_cdi(json.loads(json.dumps(host.cdi_spec()).replace(host.driver, "550.54.14")))
    assert "the CDI spec is out of date" in stranger("run", image, "--", "true", status=1).stderr
    programs("nvidia-ctk", f"""test "$*" = "cdi generate --format=json" && echo '{json.dumps(host.cdi_spec())}'""")
    assert stranger.json("check", image, *QUICK)["engine"] == "nvidia-cdi"


def test_a_hook_that_fails_is_quoted(stranger, gpu_host, image):
    host = gpu_host()
    host.install_cdi(json.loads(json.dumps(host.cdi_spec()).replace("create-symlinks", "newer-hook")))
    assert "newer-hook` failed with status 3" in stranger("run", image, "--", "true", status=1).stderr


@pytest.mark.parametrize(
    "driver, gpu, uses_compat",
    [("535.104.05", H100, True), ("535.104.05", GEFORCE, False), ("590.44.01", H100, False), ("580.65.06", H100, False)],
)
def test_compat_loads_only_over_an_older_driver_on_a_data_centre_card(stranger, gpu_host, image, driver, gpu, uses_compat):
    gpu_host(driver=driver, gpus=[gpu])
    loaded = checks(stranger.json("check", image, *QUICK))["driver"]["loaded"]
    assert loaded.endswith(f"compat/libcuda.so.{COMPAT}" if uses_compat else f"lib64/libcuda.so.{driver}")


@pytest.mark.parametrize("code, remedy", [(803, "one version"), (804, "upgrade the host's driver")])
def test_a_compat_driver_forced_on_the_path_is_named_with_both_remedies(stranger, gpu_host, image, code, remedy):
    gpu_host(driver="590.44.01")
    script = f"ln -s /usr/local/cuda/compat/libcuda.so.{COMPAT} libcuda.so.1; LD_LIBRARY_PATH=$PWD cudabox-check"
    table = stranger("run", image, "-e", f"STANDIN_cuInit={code}", "--", "sh", "-c", script, status=3).stdout
    hint = " ".join(table.partition("hint:")[2].split())
    assert f"compat/libcuda.so.{COMPAT}" in hint and "off the loader's path" in hint and remedy in hint


def test_the_driver_is_found_as_gke_mounts_it(stranger, gpu_host, image):
    """Only /usr/local/nvidia, a read-only root and no ldconfig: cudabox itself lends nothing here."""
    host = gpu_host(libraries="usr/local/nvidia/lib64")
    (host.libraries / "libcuda.so.1").symlink_to(f"libcuda.so.{host.driver}")
    write_program(host.libraries.parent / "bin/nvidia-smi", "#!/bin/sh\necho smi\n")
    pod = "--gpus", "none", "--read-only", "--mount", f"{host.libraries.parent}:/usr/local/nvidia:ro"
    output = stranger("run", image, *pod, "--", "sh", "-c", "nvidia-smi && cudabox-check --only hello").stdout
    assert output.startswith("smi\n") and "passed   hello" in output
    assert checks(stranger.json("check", image, *QUICK))["hello"]["status"] == "passed"


def test_wsl_lends_its_folder_and_its_one_device(stranger, gpu_host, image):
    host = gpu_host(libraries="usr/lib/wsl/lib")
    shutil.rmtree(host.root / "proc")
    host.write("dev/dxg", "")
    (host.libraries / f"libcuda.so.{host.driver}").rename(host.libraries / "libcuda.so.1")
    report = stranger.json("probe")
    assert (report["wsl"], report["driver"], len(report["gpus"])) == (True, host.driver, 1)
    assert checks(stranger.json("check", image, *QUICK))["driver"]["loaded"] == "/usr/lib/wsl/lib/libcuda.so.1"


@pytest.mark.parametrize("engine", ["nvidia", "podman", "docker", "enroot", "apptainer"])
def test_a_missing_engine_is_explained(stranger, gpu_host, image, programs, engine):
    gpu_host()
    message = stranger("check", image, *QUICK, "--engine", engine, status=1).stderr
    assert engine in message and "on PATH" in message and "--engine builtin" in message


@pytest.mark.parametrize(
    "engine, program, message",
    [
        ("podman", "podman", "there is no CDI spec"),
        ("enroot", "enroot", "`nvidia-container-cli` is not on PATH"),
        ("docker", "docker", "cannot reach its daemon"),
        ("apptainer", "apptainer", "under the engine `apptainer` it ended with status 1"),
        ("nvidia", "nvidia-container-runtime", "it needs runc or crun"),
        ("nvidia", "nvidia-ctk", "`nvidia-ctk` failed with status 1"),
    ],
)
def test_a_misconfigured_engine_is_explained(stranger, gpu_host, image, programs, engine, program, message):
    gpu_host()
    programs(program, "echo cannot reach its daemon >&2; exit 1")
    assert message in stranger("check", image, *QUICK, "--engine", engine, status=1).stderr


@pytest.mark.parametrize(
    "engine, words",
    [
        ("podman", ["--device=nvidia.com/gpu=1", "--device=nvidia.com/gpu=2"]),
        ("docker", ["--gpus", '"device=1,2"']),
        ("apptainer", ["--nv", "APPTAINERENV_CUDA_VISIBLE_DEVICES=1,2"]),
        ("enroot", ["NVIDIA_VISIBLE_DEVICES=1,2"]),
    ],
)
def test_each_engine_is_asked_for_the_gpus_in_its_own_words(stranger, gpu_host, image, programs, engine, words):
    gpu_host(gpus=[H100] * 3).install_cdi()
    programs("nvidia-container-cli", "")
    programs(engine, 'printf "%s\\n" "$@"; /usr/bin/env; if [ "$2" = --conf ]; then . "$3"; environ; fi')
    assert set(words) <= set(stranger("run", image, "--engine", engine, "--gpus", "1,2").stdout.splitlines())
