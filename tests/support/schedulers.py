"""A real single-node Slurm and a real Kubernetes API server, each in a network of its own that reaches nothing."""

import os
import subprocess
import tempfile
from contextlib import ExitStack
from pathlib import Path

from support.programs import closes_on_failure, conda_forge, daemon, debian, need, need_root, run, wait_until
from support.server import make_certificate


class Island(ExitStack):
    """Calling it runs a program inside."""

    def __init__(self, env):
        super().__init__()
        need_root()
        need("ip")
        self.env, self.folder = dict(env), Path(self.enter_context(tempfile.TemporaryDirectory()))
        self.folder.chmod(0o755)
        # Slurm resolves no name on a host whose only address is 127.0.0.1.
        script = "ip link set lo up && ip address add 127.0.0.2/8 dev lo && touch ready && exec sleep infinity"
        holder = self.enter_context(daemon("unshare", "--net", "sh", "-c", script, cwd=self.folder))
        wait_until((self.folder / "ready").exists, holder)
        self.enter = ["nsenter", f"--net=/proc/{holder.pid}/ns/net"]

    def __call__(self, *argv, **options):
        return run(*self.enter, *argv, env=self.env, **options)

    def start(self, *argv):
        return self.enter_context(daemon(*self.enter, *argv, env=self.env, stdout=subprocess.DEVNULL))


class Slurm(Island):
    """Its node has these features, and a GPU that is only a name."""

    @closes_on_failure
    def __init__(self, features, env):
        packages = "slurmctld slurmd slurm-client slurm-wlm-basic-plugins munge libmunge2 libhwloc15"
        root = debian(*packages.split())
        super().__init__(os.environ | env)
        here, libraries = self.folder, next(root.glob("usr/lib/*-linux-gnu"))
        self.env["PATH"] = f"{root}/usr/bin:{root}/usr/sbin:{self.env['PATH']}"
        self.env |= {"LD_LIBRARY_PATH": f"{libraries}:{libraries}/slurm-wlm", "SLURM_CONF": f"{here}/slurm.conf"}
        settings = f"""ClusterName=test SlurmctldHost=localhost SlurmUser=root AuthInfo=socket={here}/munge.sock
            PluginDir={libraries}/slurm-wlm StateSaveLocation={here}/state SlurmdSpoolDir={here}/spool
            SlurmctldPidFile={here}/slurmctld.pid SlurmdPidFile={here}/slurmd.pid MailProg=/bin/true
            ProctrackType=proctrack/linuxproc TaskPlugin=task/none SelectType=select/cons_tres GresTypes=gpu""".split()
        node = f"NodeName=localhost NodeAddr=127.0.0.1 CPUs=1 Gres=gpu:1 Features={features}"
        (here / "slurm.conf").write_text("\n".join([*settings, node, "PartitionName=all Nodes=ALL Default=YES\n"]))
        (here / "gres.conf").write_text("Name=gpu File=/dev/null\n")
        self("mungekey", f"--keyfile={here}/munge.key")
        files = [f"--{name}-file={here}/munge.{name}" for name in ("key", "pid", "seed", "log")]
        munged = self.start("munged", "--foreground", "--force", f"--socket={here}/munge.sock", *files)
        wait_until((here / "munge.sock").exists, munged)
        for name in "slurmctld", "slurmd", "slurmstepd":  # under Debian's names they ignore the GPU
            (here / name).symlink_to(root / f"usr/sbin/{name}-wlm")
        self.start(here / "slurmctld", "-D")
        slurmd = self.start(here / "slurmd", "-D", "-N", "localhost", "-d", here / "slurmstepd")
        wait_until(lambda: "idle" in self("sinfo", status=None), slurmd)


class Kubernetes(Island):
    """It validates, and has no node to run a pod on."""

    @closes_on_failure
    def __init__(self):
        programs = conda_forge("etcd", "kubernetes-server", "kubernetes-client") / "bin"
        super().__init__({"PATH": f"{programs}:{os.environ['PATH']}"})
        here = self.folder
        self.env["HOME"] = str(here)
        certificate, key = make_certificate(here)
        (here / "tokens.csv").write_text("secret,tester,1,system:masters\n")
        self.start("etcd", f"--data-dir={here}/etcd", "--unsafe-no-fsync", "--log-level=error")
        server = self.start(
            *"kube-apiserver --etcd-servers=http://127.0.0.1:2379 --endpoint-reconciler-type=none".split(),
            *"--bind-address=127.0.0.1 --advertise-address=127.0.0.1 --service-account-issuer=test".split(),
            *(f"--tls-cert-file={certificate}", f"--tls-private-key-file={key}", f"--token-auth-file={here}/tokens.csv"),
            *(f"--service-account-key-file={certificate}", f"--service-account-signing-key-file={key}"),
        )
        self.callback(server.kill)  # it takes long to leave politely
        self.login = ["--server=https://127.0.0.1:6443", f"--certificate-authority={certificate}", "--token=secret"]
        wait_until(lambda: self.kubectl("get", "namespace", "default", status=None), server)

    def kubectl(self, *args, **options):
        return self("kubectl", *self.login, *args, **options)
