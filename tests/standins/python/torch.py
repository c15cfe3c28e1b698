from types import SimpleNamespace

from standin import HAS_CUDA, Array

__version__ = "2.0"
version = SimpleNamespace(cuda="13.0" if HAS_CUDA else None)
tensor = Array
nn = SimpleNamespace(functional=SimpleNamespace(conv2d=Array.convolve))
