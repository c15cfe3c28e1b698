"""From a driver and GPUs to the toolkit, cuDNN and requirement of a built image."""

import json
import re

import pytest

from support.channel import File


def admits(requirement, driver, cuda):
    """As nvidia-container-toolkit reads NVIDIA_REQUIRE_CUDA. No clause may depend on the card's brand."""
    host = {"driver": driver, "cuda": cuda}
    clauses = [re.fullmatch(r"(cuda|driver)>=([\d.]+)", clause).groups() for clause in requirement.split(",")]
    return all([*map(int, host[key].split("."))] >= [*map(int, least.split("."))] for key, least in clauses)


@pytest.mark.parametrize("driver, compat, note", [("470", True, "GeForce"), ("535", False, "newer PTX"), ("550", False, None)])
def test_toolkit_12_4_on_older_drivers(small, tmp_path, driver, compat, note):
    small.channel.add_toolkit("12.4")
    small.channel.add("cuda-compat-impl", "550.54.15", files={"cuda-compat/libcuda.so.550.54.15": File()})
    image = small(toolkit="12.4", driver=driver, compat=compat)
    notes = json.loads((tmp_path / "out/app/report.json").read_text())["notes"]
    assert note in notes[0] if note else not notes

    env = dict(entry.split("=", 1) for entry in json.loads(image.blob({"digest": image.id}).read_text())["config"]["Env"])
    hosts = {"460.32.03": "11.2", "470.42.01": "11.4", "535.54.03": "12.2", "550.54.14": "12.4", "580.65.06": "13.0"}
    admitted = [version for version, cuda in hosts.items() if admits(env["NVIDIA_REQUIRE_CUDA"], version, cuda)]
    assert admitted == [version for version in hosts if version >= driver]


def test_driver_470_is_refused_before_any_download(small):
    log = small.attempt(status=2, toolkit="12.4", driver="470", channels=["./absent"])
    assert "needs driver 525.60.13" in log and '"toolkit": "11.8"' in log and '"compat": true' in log


def test_a_v100_gets_the_last_toolkit_and_cudnn_with_code_for_it(small, cudabox):
    small.channel.add_toolkit("13.0")
    for version in ("9.10.2.21", "9.13.0.50"):
        small.channel.add("cudnn", version)
    for gpu, expected in (("V100", ("12.9", "9.10.2")), ("H100", ("13.0", "9.13.0"))):
        result = cudabox.json("lock", small.recipe(gpu, toolkit=None, driver="580", gpus=[gpu], cudnn=True))
        assert (result["toolkit"], result["cudnn"]) == expected
