"""A small stand-in for Debian's or Ubuntu's archive, signed with a key of its own."""

import hashlib
import json
import lzma
import subprocess
import tempfile
from contextlib import contextmanager
from email.utils import formatdate
from pathlib import Path

from support.channel import File, tar_bytes
from support.tool import PROJECT

TABLE = json.loads((PROJECT / "images/apt.json").read_text())


def deb_bytes(fields, files):
    """`files` maps paths to text, bytes or a File. Those under DEBIAN/ are maintainer scripts."""
    files = {path: file if isinstance(file, File) else File(file) for path, file in files.items()}
    data = {f"./{path}": file for path, file in files.items() if not path.startswith("DEBIAN/")}
    control = {path.replace("DEBIAN", "."): file for path, file in files.items() if path.startswith("DEBIAN/")}
    control["./control"] = File(paragraph({"Maintainer": "none", "Description": "a stand-in"} | fields))
    out = b"!<arch>\n"
    for name, content in ("debian-binary", b"2.0\n"), ("control.tar", tar_bytes(control)), ("data.tar", tar_bytes(data)):
        out += f"{name:16}{0:<12}{0:<6}{0:<6}{100644:<8}{len(content):<10}`\n".encode() + content
    return out


def paragraph(fields):
    return "".join(f"{key.replace('_', '-').title()}: {value}\n" for key, value in fields.items())


class Signer:
    """Its clock stands in 2024. `options` are gpg's."""

    def __init__(self, home, lifetime="never", options=()):
        self.home, self.keyring, self.options = home, Path(home) / "public.gpg", options
        self.gpg("--passphrase", "", "--quick-generate-key", "Test archive", "ed25519", "sign", lifetime)
        self.keyring.write_bytes(self.gpg("--export"))

    def gpg(self, *args, text=b""):
        command = ["gpg", "--homedir", self.home, "--batch", "--faked-system-time=20240101T000000!", *self.options, *args]
        return subprocess.run(command, input=text, capture_output=True, check=True).stdout


@contextmanager
def signer(**choices):
    with tempfile.TemporaryDirectory() as home:  # short enough for the agent's socket
        try:
            yield Signer(home, **choices)
        finally:
            subprocess.run(["gpgconf", "--homedir", home, "--kill", "all"], check=True)


class Archive:
    """One folder for a release's three suites, which are named by their suffixes. Call publish after changes."""

    def __init__(self, folder, signer, release="bookworm", arch="amd64"):
        self.folder, self.signer, self.release, self.arch = Path(folder), signer, release, arch
        self.suites = {"": [], "-updates": [], "-security": []}

    def add(self, name, version="1", suite="", component="main", files=None, **fields):
        """`fields` go into the record: depends, provides, essential... Returns the package's path."""
        fields = {"Package": name, "Version": version, "Architecture": self.arch, **fields}
        return self.add_bytes(deb_bytes(fields, files or {}), fields, suite, component)

    def add_bytes(self, data, fields, suite="", component="main"):
        name = f"pool/{self.release}/{fields['Package']}_{fields['Version']}_{self.arch}.deb"
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_bytes(data)
        record = fields | {"Filename": name, "Size": len(data), "SHA256": hashlib.sha256(data).hexdigest()}
        self.suites[suite].append((component, record))
        return self.folder / name

    def add_base(self, **files):
        """Every package that a base asks for, empty unless `files` has its name."""
        names = TABLE["full"]["packages"] + TABLE["full"]["compiler"] + TABLE["slim"]["packages"]
        for name in sorted({*names, *TABLE["releases"][self.release].get("packages", [])}):
            self.add(name, files=files.get(name))

    def add_file(self, deb):
        """A real package."""
        control = subprocess.run(["dpkg-deb", "--field", deb], capture_output=True, text=True, check=True).stdout
        fields = dict(line.split(": ", 1) for line in control.splitlines() if ": " in line and line[0] != " ")
        return self.add_bytes(Path(deb).read_bytes(), fields)

    def remove(self, name):
        for records in self.suites.values():
            records[:] = [item for item in records if item[1]["Package"] != name]

    def release_file(self, suite=""):
        return self.folder / "dists" / (self.release + suite) / "InRelease"

    def write_index(self, suite, component, by_hash):
        records = [record for where, record in self.suites[suite] if where == component]
        text = "\n".join(map(paragraph, records))
        data, name = lzma.compress(text.encode(), preset=0), f"{component}/binary-{self.arch}/Packages.xz"
        digest, path = hashlib.sha256(data).hexdigest(), self.release_file(suite).parent / name
        path = path.parent / "by-hash/SHA256" / digest if by_hash else path
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
        return f" {digest} {len(data)} {name}\n"

    def publish(self, by_hash=True, **fields):
        for suite in self.suites:
            header = {"suite": self.release + suite, "date": formatdate(1716163200, usegmt=True)}
            text = paragraph(header | {"acquire_by_hash": "yes"} | fields) + "SHA256:\n"
            text += "".join(self.write_index(suite, component, by_hash) for component in ("main", "universe"))
            self.release_file(suite).write_bytes(self.signer.gpg("--clearsign", text=text.encode()))

    def env(self, address=None):
        """Variables that make it every apt source."""
        sources = ("DEBIAN", "DEBIAN_SECURITY", "UBUNTU", "UBUNTU_PORTS")
        mirrors = {f"CUDABOX_MIRROR_{source}": str(address or self.folder) for source in sources}
        return mirrors | {"CUDABOX_APT_KEYRING": str(self.signer.keyring)}
