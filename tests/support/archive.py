"""A small stand-in for Debian's or Ubuntu's archive, signed with a key of its own."""

import hashlib
import json
import lzma
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from email.utils import formatdate
from pathlib import Path

from support.tool import PROJECT

TABLE = json.loads((PROJECT / "images/apt.json").read_text())


class Signer:
    def __init__(self, home):
        self.home, self.keyring = home, Path(home) / "public.gpg"
        self.gpg("--passphrase", "", "--quick-generate-key", "Test archive", "ed25519", "sign", "never")
        self.keyring.write_bytes(self.gpg("--export"))

    def gpg(self, *args, text=b""):
        command = ["gpg", "--homedir", self.home, "--batch", *args]
        return subprocess.run(command, input=text, capture_output=True, check=True).stdout


@contextmanager
def signer():
    with tempfile.TemporaryDirectory() as home:  # short enough for the agent's socket
        try:
            yield Signer(home)
        finally:
            subprocess.run(["gpgconf", "--homedir", home, "--kill", "all"], check=True)


class Archive:
    """One folder for a release's three suites, which are named by their suffixes. Call publish after changes."""

    def __init__(self, folder, signer, release="bookworm", arch="amd64"):
        self.folder, self.signer, self.release, self.arch = Path(folder), signer, release, arch
        self.suites = {"": [], "-updates": [], "-security": []}

    def add(self, name, version="1", suite="", component="main", **fields):
        """A record with no file behind it, which is enough for locking."""
        record = {"Package": name, "Version": version, "Architecture": self.arch}
        record |= {"Filename": f"pool/{name}_{version}.deb", "Size": 1}
        record |= {"SHA256": hashlib.sha256(f"{name} {version}".encode()).hexdigest()}
        record |= {key.replace("_", "-").title(): value for key, value in fields.items()}
        self.suites[suite].append((component, record))

    def add_base(self):
        names = TABLE["full"]["packages"] + TABLE["full"]["compiler"] + TABLE["slim"]["packages"]
        for name in {*names, *TABLE["releases"][self.release].get("packages", [])}:
            self.add(name)

    def add_file(self, deb):
        """A real package."""
        control = subprocess.run(["dpkg-deb", "--field", deb], capture_output=True, text=True, check=True).stdout
        fields = dict(line.split(": ", 1) for line in control.splitlines() if ": " in line and line[0] != " ")
        path = self.folder / f"pool/{fields['Package']}.deb"
        path.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(deb, path)
        fields |= {"Filename": f"pool/{path.name}", "Size": path.stat().st_size}
        self.suites[""].append(("main", fields | {"SHA256": hashlib.sha256(path.read_bytes()).hexdigest()}))

    def remove(self, name):
        for records in self.suites.values():
            records[:] = [item for item in records if item[1]["Package"] != name]

    def release_file(self, suite=""):
        return self.folder / "dists" / (self.release + suite) / "InRelease"

    def write_index(self, suite, component, by_hash):
        records = [record for where, record in self.suites[suite] if where == component]
        text = "\n".join("".join(f"{key}: {value}\n" for key, value in record.items()) for record in records)
        data, name = lzma.compress(text.encode(), preset=0), f"{component}/binary-{self.arch}/Packages.xz"
        digest, path = hashlib.sha256(data).hexdigest(), self.release_file(suite).parent / name
        path = path.parent / "by-hash/SHA256" / digest if by_hash else path
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
        return f" {digest} {len(data)} {name}\n"

    def publish(self, by_hash=True, **fields):
        for suite in self.suites:
            header = {"Suite": self.release + suite, "Date": formatdate(1716163200, usegmt=True)}
            header |= {"Acquire-By-Hash": "yes"} | {key.replace("_", "-").title(): v for key, v in fields.items()}
            text = "".join(f"{key}: {value}\n" for key, value in header.items()) + "SHA256:\n"
            text += "".join(self.write_index(suite, component, by_hash) for component in ("main", "universe"))
            self.release_file(suite).write_bytes(self.signer.gpg("--clearsign", text=text.encode()))

    def env(self, address=None):
        """Variables that make it every apt source."""
        sources = ("DEBIAN", "DEBIAN_SECURITY", "UBUNTU", "UBUNTU_PORTS")
        mirrors = {f"CUDABOX_MIRROR_{source}": str(address or self.folder) for source in sources}
        return mirrors | {"CUDABOX_APT_KEYRING": str(self.signer.keyring)}
