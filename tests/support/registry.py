"""The real Distribution registry on loopback, with TLS and a password.

    with Registry(tmp_path / "registry") as registry:
        cudabox("push", "out/app", f"docker://{registry.host}/app:1", env=registry.env)
        run("skopeo", "inspect", f"docker://{registry.host}/app:1", env=os.environ | registry.env)
"""

import json
import subprocess
from contextlib import ExitStack
from pathlib import Path

from support.programs import daemon, debian, need, run
from support.server import basic, make_certificate
from support.sshd import free_port, wait_for_port

USER, PASSWORD = "pusher", "correct horse"


def write_login(folder, entries=None, **settings):
    """Writes what `docker login` would for {host: "user:password"}, and gives the variables with which every
    client reads that file and no other."""
    Path(folder).mkdir(parents=True, exist_ok=True)
    auths = {host: {"auth": basic(pair).split()[1]} for host, pair in (entries or {}).items()}
    Path(folder, "config.json").write_text(json.dumps({"auths": auths, **settings}))
    folders = dict.fromkeys(["DOCKER_CONFIG", "XDG_RUNTIME_DIR", "XDG_CONFIG_HOME"], str(folder))
    return folders | {"REGISTRY_AUTH_FILE": f"{folder}/config.json"}


class Registry(ExitStack):
    """`env` has the password and the certificate, for cudabox, skopeo, podman, crane and cosign alike."""

    def __init__(self, folder):
        super().__init__()
        need("htpasswd")
        program = debian("docker-registry") / "usr/bin/docker-registry"
        self.folder, self.port = Path(folder), free_port()
        self.host = f"127.0.0.1:{self.port}"
        self.env = write_login(self.folder / "login", {self.host: f"{USER}:{PASSWORD}"})
        certificate, key = make_certificate(self.folder)
        self.env["SSL_CERT_FILE"] = str(certificate)
        run("htpasswd", "-Bbc", "-C", "4", self.folder / "htpasswd", USER, PASSWORD)
        config = {
            "version": "0.1",
            "log": {"level": "error", "accesslog": {"disabled": True}},
            "storage": {"filesystem": {"rootdirectory": str(self.folder / "storage")}},
            "http": {"addr": self.host, "secret": "test", "tls": {"certificate": str(certificate), "key": str(key)}},
            "auth": {"htpasswd": {"realm": "test", "path": str(self.folder / "htpasswd")}},
        }
        (self.folder / "config.yml").write_text(json.dumps(config))
        server = daemon(program, "serve", self.folder / "config.yml", stderr=subprocess.DEVNULL)
        wait_for_port(self.port, self.enter_context(server))

    def stored(self):
        """The bytes of all its blobs."""
        return sum(path.stat().st_size for path in self.folder.glob("storage/docker/registry/v2/blobs/*/*/*/data"))
