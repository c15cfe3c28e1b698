"""A host with stand-in GPUs, as a folder for CUDABOX_DRIVER_ROOT: what the kernel publishes, device files, the
driver's libraries and nvidia-smi. nvidia-container-toolkit's part follows the CDI and OCI runtime specifications."""

import json
import shutil
from pathlib import Path

H100 = ("NVIDIA H100 80GB HBM3", "9.0")
GEFORCE = ("NVIDIA GeForce RTX 4090", "8.9")

# Finds and treats the root as nvidia-cdi-hook does, and knows its `create-symlinks --link TARGET::LINK`.
HOOK = """#!/bin/sh
set -e
test "$1 $2" = "create-symlinks --link" || { echo "no such hook" >&2; exit 3; }
bundle=$(/bin/sed 's/.*"bundle":"\\([^"]*\\)".*/\\1/')
root=$(/bin/sed -n 's/.*"path": "\\([^"]*\\)".*/\\1/p' "$bundle/config.json")
test "$(cd "$root" && pwd -P)" = "$root" || { echo "a link in the root's path" >&2; exit 1; }
/bin/mkdir -p "$root/run/nvidia-ctk-hook"
/bin/ln -s "${3%::*}" "$root${3#*::}"
echo written >"$root/etc/ld.so.conf.d/by-the-hook.conf"
"""


def write_program(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(0o755)
    return path


class GpuHost:
    """`library` is the stand-in libcuda. `env` makes cudabox see this host."""

    def __init__(self, root, library, driver="580.65.06", gpus=(H100,), libraries="usr/lib/x86_64-linux-gnu"):
        self.root, self.driver, self.libraries = Path(root), driver, Path(root) / libraries
        self.uuids = [f"GPU-{index:08}" for index in range(len(gpus))]
        self.env = {"CUDABOX_DRIVER_ROOT": str(root)}
        self.write("proc/driver/nvidia/version", f"NVRM version: NVIDIA UNIX x86_64 Kernel Module  {driver}  Sun Jul 27")
        rows = []
        for index, (name, capability) in enumerate(gpus):
            information = f"Model: \t\t {name}\nGPU UUID: \t {self.uuids[index]}\nDevice Minor: \t {index}\n"
            self.write(f"proc/driver/nvidia/gpus/0000:{index:02}:00.0/information", information)
            rows.append(f"{self.uuids[index]}, {driver}, 81559, {name}, {capability}")
        for device in "ctl", "-uvm", *range(len(gpus)):
            self.write(f"dev/nvidia{device}", "").chmod(0o666)
        self.libraries.mkdir(parents=True)
        for name in "libcuda", "libnvidia-ml":
            shutil.copy(library, self.libraries / f"{name}.so.{driver}")
        answers = "\n".join(rows)
        write_program(
            self.root / "usr/bin/nvidia-smi",
            f'#!/bin/sh\ncase $1 in --query-gpu=*) echo "{answers}";; *) echo "Driver Version: {driver}";; esac\n',
        )

    def write(self, path, text):
        (self.root / path).parent.mkdir(parents=True, exist_ok=True)
        (self.root / path).write_text(text)
        return self.root / path

    def cdi_spec(self):
        hook = write_program(self.root / "usr/bin/nvidia-cdi-hook", HOOK)

        def nodes(*names):
            return [{"path": f"/dev/nvidia{name}", "hostPath": f"{self.root}/dev/nvidia{name}"} for name in names]

        indexes = range(len(self.uuids))
        devices = [(str(index), [index]) for index in indexes] + [(self.uuids[index], [index]) for index in indexes]
        files = {f"{name}.so.1": f"{name}.so.{self.driver}" for name in ("libcuda", "libnvidia-ml")}
        place = "/usr/local/nvidia/lib64"
        return {
            "cdiVersion": "0.5.0",
            "kind": "nvidia.com/gpu",
            "devices": [
                {"name": name, "containerEdits": {"deviceNodes": nodes(*members)}}
                for name, members in [*devices, ("all", indexes)]
            ],
            "containerEdits": {
                "env": ["NVIDIA_VISIBLE_DEVICES=void"],
                "deviceNodes": nodes("ctl", "-uvm"),
                "mounts": [
                    {"hostPath": f"{self.libraries}/{file}", "containerPath": f"{place}/{file}", "options": ["ro", "bind"]}
                    for file in files.values()
                ],
                "hooks": [
                    {
                        "hookName": "createContainer",
                        "path": str(hook),
                        "args": [hook.name, "create-symlinks", "--link", f"{file}::{place}/{soname}"],
                    }
                    for soname, file in files.items()
                ],
            },
        }

    def install_cdi(self, spec=None, name="etc/cdi/nvidia.json"):
        self.write(name, json.dumps(spec or self.cdi_spec()) if name.endswith(".json") else yaml(spec or self.cdi_spec()))


def yaml(value, indent=""):
    """In block style, as nvidia-ctk writes it."""
    if isinstance(value, dict):
        return "".join(f"\n{indent}{key}:{yaml(item, indent + '  ')}" for key, item in value.items())
    if isinstance(value, list):
        return "".join(f"\n{indent}-{yaml(item, indent + '  ')}" for item in value)
    return f' "{value}"' if value.isdigit() else f" {value}"
