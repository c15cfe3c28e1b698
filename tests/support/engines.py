"""Real podman and Docker, each with a store of its own. Both need root.

    with Docker(containerd_store=True) as docker:
        cudabox("push", "out/app", "docker:", env=docker.env)
        assert docker.run("app", "id", "-u") == "0\\n"
"""

import json
import os
import subprocess
import tempfile
from contextlib import ExitStack
from pathlib import Path

from support.programs import closes_on_failure, daemon, debian, need, need_root, run, wait_until


class Engine(ExitStack):
    """`env` makes `program` on PATH use this store and no other."""

    def __init__(self, program):
        super().__init__()
        need_root()
        need("runc")
        self.program, self.env = program, {}
        self.folder = Path(self.enter_context(tempfile.TemporaryDirectory()))  # a socket's path must be short

    def __call__(self, *args, **options):
        return run(self.program, *args, env=os.environ | self.env, **options)

    def run(self, *args, **options):
        return self("run", "--rm", "--network=none", *args, **options)


class Podman(Engine):
    def __init__(self):
        need("podman")
        super().__init__("podman")
        (self.folder / "storage.conf").write_text(
            f'[storage]\ndriver = "overlay"\ngraphroot = "{self.folder}/store"\nrunroot = "{self.folder}/run"\n'
            '[storage.options.overlay]\nskip_mount_home = "true"\n'
        )
        (self.folder / "containers.conf").write_text(
            '[containers]\ndefault_ulimits = ["nofile=1024:1024", "nproc=4096:4096"]\n'
            f'[engine]\nruntime = "runc"\ncgroup_manager = "cgroupfs"\nevents_logger = "none"\ntmp_dir = "{self.folder}/tmp"\n'
        )
        self.env["CONTAINERS_STORAGE_CONF"] = f"{self.folder}/storage.conf"
        self.env["CONTAINERS_CONF"] = f"{self.folder}/containers.conf"


class Docker(Engine):
    """Debian 13's, since Debian 12's is too old for zstd. It has a network of its own, which reaches nothing."""

    @closes_on_failure
    def __init__(self, containerd_store=False):
        root = debian("docker.io", "docker-cli", "containerd", suite="trixie")
        super().__init__("docker")
        here = self.folder
        self.env["PATH"] = f"{root}/usr/bin:{root}/usr/sbin:{os.environ['PATH']}"
        self.env |= {"DOCKER_HOST": f"unix://{here}/docker.sock", "DOCKER_CONFIG": f"{here}/client"}
        (here / "containerd.toml").write_text(
            f'version = 2\nroot = "{here}/containerd"\nstate = "{here}/state"\n'
            'disabled_plugins = ["io.containerd.grpc.v1.cri", "io.containerd.internal.v1.opt"]\n'
            f'[grpc]\naddress = "{here}/containerd.sock"\n'
        )
        settings = {"containerd": f"{here}/containerd.sock", "hosts": [self.env["DOCKER_HOST"]], "bridge": "none"}
        settings |= {"data-root": f"{here}/data", "exec-root": f"{here}/exec", "pidfile": f"{here}/pid"}
        settings |= dict.fromkeys(["iptables", "ip6tables", "ip-forward", "ip-masq"], False)
        settings["features"] = {"containerd-snapshotter": containerd_store}
        (here / "daemon.json").write_text(json.dumps(settings))
        self.callback(subprocess.run, ["umount", "--quiet", here / "exec/netns/default"], capture_output=True)
        self.start("containerd.sock", "containerd", "--config", here / "containerd.toml")
        self.start("docker.sock", "dockerd", "--config-file", here / "daemon.json")
        self("version")

    def start(self, socket, *argv):
        process = self.enter_context(daemon("unshare", "--net", *argv, env=os.environ | self.env))
        wait_until((self.folder / socket).exists, process)
