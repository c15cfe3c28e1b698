"""A real sshd on loopback, for the user who runs the tests.

    with Sshd(tmp_path / "sshd") as far:
        cudabox("push", "out/app", f"ssh://{far.host}{folder}", env=far.env)

`far.env` puts an `ssh` on PATH that reads only this server's client configuration. The host "far" is the server,
"far-via-jump" is the same behind a jump host, and "far-relayed" is the same behind `far.relay`, which counts bytes
and can break the line.
"""

import os
import pwd
import shutil
import socket
import subprocess
import threading
from pathlib import Path

import pytest

from support.programs import wait_until

SSHD = Path("/usr/sbin/sshd")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_for_port(port, process):
    def is_listening():
        with socket.socket() as client:
            return client.connect_ex(("127.0.0.1", port)) == 0

    wait_until(is_listening, process)


class Relay:
    """Passes connections on to a loopback port. `sent` counts what clients send. Once that passes `break_at`, the
    connection is cut; with `stay_broken`, so is every later one."""

    def __init__(self, port):
        self.target, self.sent, self.break_at, self.stay_broken, self.breaks = port, 0, None, False, 0
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.port = self.listener.getsockname()[1]
        threading.Thread(target=self.accept, daemon=True).start()

    def accept(self):
        try:
            while True:
                client = self.listener.accept()[0]
                server = socket.create_connection(("127.0.0.1", self.target))
                for ends in (client, server, True), (server, client, False):
                    ends[0].setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    threading.Thread(target=self.copy, args=ends, daemon=True).start()
        except OSError:
            self.listener.close()

    def copy(self, source, sink, counted):
        with source:
            try:
                while data := source.recv(1 << 18):
                    if counted and self.must_break(len(data)):
                        break
                    sink.sendall(data)
                sink.shutdown(socket.SHUT_RDWR)
            except OSError:
                pass

    def must_break(self, count):
        self.sent += count
        if self.break_at is None or self.sent < self.break_at:
            return False
        self.breaks += 1
        self.break_at = self.break_at if self.stay_broken else None
        return True

    def close(self):
        self.listener.shutdown(socket.SHUT_RDWR)


class Sshd:
    """`settings` are more lines for sshd_config. Sessions have `home` as their HOME and first folder.
    With `uid`, which needs root, they are another user's, whose account only this sshd sees."""

    host = "far"

    def __init__(self, folder, settings="", shell="/bin/sh", remote_env=None, uid=None):
        if not SSHD.exists():  # `make test` does not install it, since that would start a service
            pytest.skip("needs openssh-server")
        self.folder, self.port = Path(folder), free_port()
        self.home = self.folder / "home"
        self.home.mkdir(parents=True)
        for key in "host_key", "user_key":
            subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", self.folder / key], check=True)
        variables = " ".join(f'"{name}={value}"' for name, value in {"HOME": self.home, **(remote_env or {})}.items())
        (self.folder / "sshd_config").write_text(
            f"ListenAddress 127.0.0.1:{self.port}\nHostKey {self.folder}/host_key\nPidFile none\nUsePAM no\n"
            f"AuthorizedKeysFile {self.folder}/user_key.pub\nStrictModes no\nPasswordAuthentication no\n{settings}\n"
            f'SetEnv {variables}\nForceCommand cd {self.home} && exec {shell} -c "$SSH_ORIGINAL_COMMAND"\n'
        )
        if os.geteuid() == 0:
            Path("/run/sshd").mkdir(exist_ok=True)
        self.user = "guest" if uid else pwd.getpwuid(os.geteuid()).pw_name
        sshd = [SSHD, "-D", "-f", self.folder / "sshd_config", "-E", self.folder / "log"]
        self.process = subprocess.Popen([*(self.with_account(uid) if uid else []), *sshd])
        wait_for_port(self.port, self.process)
        self.relay = Relay(self.port)
        self.env = self.configure_client()

    def with_account(self, uid):
        os.chown(self.home, uid, uid)
        accounts = self.folder / "passwd"
        accounts.write_text(f"{Path('/etc/passwd').read_text()}{self.user}:*:{uid}:{uid}::{self.home}:/bin/sh\n")
        return ["unshare", "--mount", "sh", "-c", 'mount --bind "$0" /etc/passwd && exec "$@"', accounts]

    def configure_client(self):
        (self.folder / "known_hosts").write_text("far " + (self.folder / "host_key.pub").read_text())
        (self.folder / "ssh_config").write_text(
            f"Host far-via-jump\n ProxyJump far\nHost far-relayed\n Port {self.relay.port}\n"
            f"Host *\n HostName 127.0.0.1\n Port {self.port}\n HostKeyAlias far\n BatchMode yes\n IdentitiesOnly yes\n"
            f" IdentityFile {self.folder}/user_key\n UserKnownHostsFile {self.folder}/known_hosts\n"
            f" User {self.user}\n KexAlgorithms curve25519-sha256\n"
        )
        ssh = self.folder / "bin/ssh"
        ssh.parent.mkdir()
        ssh.write_text(f'#!/bin/sh\nexec {shutil.which("ssh")} -F {self.folder}/ssh_config "$@"\n')
        ssh.chmod(0o755)
        return {"PATH": f"{ssh.parent}:{os.environ['PATH']}"}

    def logins(self):
        return (self.folder / "log").read_text().count("Accepted publickey")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.relay.close()
        self.process.terminate()
        self.process.wait()
