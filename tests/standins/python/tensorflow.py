from contextlib import nullcontext
from types import SimpleNamespace

from standin import HAS_CUDA, Array


class Node:
    """A value in a graph: a function of what is fed in."""

    def __init__(self, evaluate):
        self.evaluate = evaluate

    def __add__(self, number):
        return Node(lambda fed: self.evaluate(fed) + number)


def same(value, shape=None):
    return value


def matmul(a, b):
    return Node(lambda fed: a.evaluate(fed) @ b)


def conv2d(image, weights, strides, padding):
    return Node(lambda fed: image.evaluate(fed).convolve(Array(weights)))


def session(graph, config):
    assert config.gpu_options.allow_growth, "would take most of the card"
    assert not config.allow_soft_placement, "would fall back to the CPU"

    def run(wanted, feed):
        (fed,) = feed.values()
        return {name: node.evaluate(fed) for name, node in wanted.items()}

    return nullcontext(SimpleNamespace(run=run))


def Graph():
    return SimpleNamespace(as_default=nullcontext)


__version__ = "2.0"
test = SimpleNamespace(is_built_with_cuda=lambda: HAS_CUDA)
nn = SimpleNamespace(conv2d=conv2d)
device = nullcontext
reshape = squeeze = same
compat = SimpleNamespace(
    v1=SimpleNamespace(
        placeholder=lambda dtype, shape: Node(Array),
        ConfigProto=lambda **options: SimpleNamespace(gpu_options=SimpleNamespace(), **options),
        Session=session,
    )
)
