"""Real schedulers take the jobs that `show` writes."""

import json

from support.clusters import Apptainer
from support.schedulers import Kubernetes, Slurm

RECIPE = {"toolkit": "12.9", "driver": "535.54.03", "gpus": ["A100", "H100"]}
NO_GPU = 4


def test_slurm_runs_the_script(real_cudabox, tmp_path):
    real_cudabox("build", real_cudabox.recipe(RECIPE), "--no-check", "--format", "oci,sif")
    with Slurm("ib,h100", Apptainer(tmp_path).env) as slurm:
        (tmp_path / "sinfo").write_text(f'#!/bin/sh\nPATH=${{PATH#*:}} exec {" ".join(slurm.enter)} sinfo "$@"\n')
        (tmp_path / "sinfo").chmod(0o755)
        script = real_cudabox("show", "out/app", "--slurm", env=slurm.env | {"PATH": f"{tmp_path}:{slurm.env['PATH']}"})
        assert '#SBATCH --constraint="h100"' in script.stdout
        (tmp_path / "job.sh").write_text(script.stdout)

        def submit(status):
            command = "bash", "-c", "echo ran with CUDA $CUDA_VERSION on GPU $CUDA_VISIBLE_DEVICES"
            slurm("sbatch", "--wait", "--output=log", "job.sh", *command, cwd=tmp_path, status=status)
            return (tmp_path / "log").read_text()

        log = submit(NO_GPU)  # the node's GPU is only a name, as the real checks find
        assert "driver" in log and "ran with" not in log
        (tmp_path / "passes").write_text("#!/bin/sh\n")
        (tmp_path / "passes").chmod(0o755)
        slurm.env["APPTAINER_BIND"] = f"{tmp_path}/passes:/usr/local/bin/cudabox-check"
        assert "0: ran with CUDA 12.9 on GPU 0" in submit(0)


def test_kubernetes_accepts_the_job(real_cudabox):
    recipe, image = real_cudabox.recipe(RECIPE, "2024_" + "Long" * 20), "registry.test/lab/app@sha256:" + "0" * 64
    create = "create", "--dry-run=server", "--validate=strict", "--output=json", "--filename=-"
    with Kubernetes() as cluster:
        for command in [], ["python", "-c", "print('a: \"b\"')\n# é"]:
            job = real_cudabox("show", recipe, "--kubernetes", "--image", f"docker://{image}", "--nodes=2", "--", *command)
            accepted = json.loads(cluster.kubectl(*create, input=job.stdout))["spec"]
            pod = accepted["template"]["spec"]
            containers = pod.get("initContainers", []) + pod["containers"]
            assert [each["command"] for each in containers] == [["cudabox-check"], *filter(None, [command])]
            assert containers[0]["image"] == image
            assert accepted["completions"] == 2
        cluster.kubectl(*create, input=job.stdout.replace("backoffLimit", "backofLimit"), status=1)
