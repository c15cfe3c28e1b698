import os

from standin import HAS_CUDA, Array

__version__ = "0.4"
device_put = Array


def devices(platform):
    if not HAS_CUDA:
        raise RuntimeError("Unknown backend: 'gpu' requested")
    assert os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] == "false", "would take most of the card"
    return [platform]
