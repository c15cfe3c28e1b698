"""Seeded faults, each thrown at a build that replaces one image with another."""

import hashlib
import json
import os
import random
import shutil
import signal
import subprocess
import time

from support.layouts import Layout, flip_byte
from support.tool import CUDABOX

BUILD = [CUDABOX, "build", "app.json", "--no-check"]
COMMITS = ["rename", "linkat", "unlink", "mkdir"]
WRITES = ["write", "copy_file_range", *COMMITS]


class Trials:
    def __init__(self, small, server):
        self.small, self.server, self.folder = small, server, small.folder
        self.cache, self.output = self.folder / "cache", self.folder / "out/app"
        self.env = small.tool.env | {"CUDABOX_RETRIES": "0"}
        noise = random.Random(0).randbytes
        small.channel.add("shared", files={"lib/shared": noise(300_000)})
        small.channel.add("large", files={"lib/large.so": noise(1 << 16) * 600})
        small.channel.add("added", files={f"share/{i}": noise(2000) for i in range(100)})
        self.old = self.build(["shared"])
        self.lock = (self.folder / "app.lock.json").read_text()
        for name in ("cache", "out"):
            shutil.copytree(self.folder / name, self.folder / f"{name}.before")
        start = time.monotonic()
        self.new = self.build(["shared", "large", "added"])
        self.duration = time.monotonic() - start
        self.locks = {self.lock, (self.folder / "app.lock.json").read_text()}

    def build(self, packages):
        self.small("--format", "rootfs", channels=[self.server.url], conda=packages)
        return self.state()

    def state(self):
        """What each output holds, after checking every blob."""
        layout = Layout(self.output / "oci")
        for layer in layout.manifest["layers"]:
            layout.read(layer)
        rootfs = hashlib.sha256((self.output / "rootfs.tar.zst").read_bytes()).hexdigest()
        report = json.loads((self.output / "report.json").read_text())
        return layout.index["manifests"][0]["digest"], rootfs, report["digest"]

    def start(self, *wrapper, env=None):
        options = {"cwd": self.folder, "env": self.env | (env or {}), "text": True}
        return subprocess.Popen([*wrapper, *BUILD], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, **options)

    def signalled(self, rng, number):
        build = self.start()
        time.sleep(rng.uniform(0, self.duration))
        build.send_signal(number)
        return build

    def injected(self, call, effect, when):
        trace = ["strace", "-f", "-o", os.devnull, "-e", f"trace={call}", "-e", f"inject={call}:{effect}:when={when}"]
        return self.start(*trace, env={"ASAN_OPTIONS": "detect_leaks=0"})  # which cannot be done under a tracer

    def kill(self, rng):
        return self.signalled(rng, signal.SIGKILL)

    def interrupt(self, rng):
        return self.signalled(rng, rng.choice([signal.SIGINT, signal.SIGTERM]))

    def kill_at_a_commit(self, rng):
        return self.injected(rng.choice(COMMITS), "signal=KILL", rng.randint(1, 16))

    def failing_disk(self, rng):
        return self.injected(rng.choice(WRITES), f"error={rng.choice(['ENOSPC', 'EIO'])}", rng.randint(1, 24))

    def bad_download(self, rng):
        self.server.fault(rng.choice(["*large*", "*added*"]), rng.choice(["cut", "corrupt", "drop", 503]))
        return self.start()

    def damaged_cache(self, rng):
        files = sorted(path for path in self.cache.rglob("*") if path.is_file() and path.stat().st_size)
        for path in rng.sample(files, 8):
            path.chmod(0o644)
            rng.choice([flip_byte, os.unlink, lambda file: os.truncate(file, file.stat().st_size // 2)])(path)
        return self.start()

    def run(self, seed):
        """Gives the fault's name, and whether it stopped the build."""
        for name in ("cache", "out"):
            shutil.rmtree(self.folder / name)
            shutil.copytree(self.folder / f"{name}.before", self.folder / name)
        (self.folder / "app.lock.json").write_text(self.lock)
        faults = [self.kill, self.interrupt, self.kill_at_a_commit, self.failing_disk, self.bad_download, self.damaged_cache]
        fault = faults[seed % len(faults)]
        build = fault(random.Random(seed))
        log = f"seed {seed}, {fault.__name__}: {build.communicate(timeout=300)[1]}"
        self.server.faults.clear()

        assert build.returncode in (0, 1, 130, -signal.SIGKILL, -signal.SIGINT, -signal.SIGTERM), log
        assert fault != self.damaged_cache or build.returncode == 0, log
        for held, old, new in zip(self.state(), self.old, self.new):
            assert held == new or (held == old and build.returncode != 0), log
        assert (self.folder / "app.lock.json").read_text() in self.locks, log
        again = self.start()
        log += again.communicate(timeout=300)[1]
        assert again.returncode == 0 and self.state() == self.new, log
        assert not list(self.output.rglob("*cudabox-tmp*")), log
        return fault.__name__, build.returncode != 0
