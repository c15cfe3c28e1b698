"""Computes on the GPU through the framework named in argv[1], and compares with plain Python.

frameworks.c runs this with `python3 -c` and reads the lines that report() prints. It must work on Python 3.5.
"""

import sys

if sys.path[0] == "":  # a folder named torch where the user stands is not the image's PyTorch
    del sys.path[0]

import importlib
import importlib.util
import pkgutil
from typing import Any, Dict, List

Matrix = List[List[float]]

# Small whole numbers, so that every precision gives the same answer.
SIDE = 16
A = [[float((3 * i + 5 * j) % 7 - 3) for j in range(SIDE)] for i in range(SIDE)]
B = [[float((2 * i + j * j) % 5 - 2) for j in range(SIDE)] for i in range(SIDE)]
FILTER = [[1.0, 0.0, -1.0], [2.0, 1.0, -2.0], [0.0, 3.0, 1.0]]

PRODUCT = [[sum(A[i][k] * B[k][j] for k in range(SIDE)) + 1 for j in range(SIDE)] for i in range(SIDE)]
CONVOLUTION = [
    [sum(A[i + y][j + x] * FILTER[y][x] for y in range(3) for x in range(3)) for j in range(SIDE - 2)]
    for i in range(SIDE - 2)
]
EXPECTED = {"product": PRODUCT, "convolution": CONVOLUTION}


class CpuOnly(Exception):
    """The framework was built without CUDA."""


def with_torch(torch: Any) -> Dict[str, Matrix]:
    if torch.version.cuda is None:
        raise CpuOnly
    a, b, weights = (torch.tensor(matrix, device="cuda") for matrix in (A, B, FILTER))
    convolution = torch.nn.functional.conv2d(a[None, None], weights[None, None])[0, 0]
    return {"product": (a @ b + 1).tolist(), "convolution": convolution.tolist()}


def with_cupy(cupy: Any) -> Dict[str, Matrix]:
    a, b = (cupy.array(matrix, dtype="float32") for matrix in (A, B))
    return {"product": (a @ b + 1).tolist()}


def with_jax(jax: Any) -> Dict[str, Matrix]:
    try:
        gpu = jax.devices("gpu")[0]
    except RuntimeError:
        if any(module[1].startswith("jax_cuda") for module in pkgutil.iter_modules()):
            raise
        raise CpuOnly from None
    numpy = importlib.import_module("numpy")
    a, b = (jax.device_put(numpy.array(matrix, dtype="float32"), gpu) for matrix in (A, B))
    return {"product": (a @ b + 1).tolist()}


def with_tensorflow(tf: Any) -> Dict[str, Matrix]:
    if not tf.test.is_built_with_cuda():
        raise CpuOnly
    graph = tf.Graph()  # a graph and a session are what TensorFlow 1 and 2 have in common
    with graph.as_default(), tf.device("/GPU:0"):
        a = tf.compat.v1.placeholder("float32", (SIDE, SIDE))  # a constant would be folded on the CPU
        image = tf.reshape(a, (1, SIDE, SIDE, 1))
        convolution = tf.nn.conv2d(image, tf.reshape(FILTER, (3, 3, 1, 1)), [1, 1, 1, 1], "VALID")
        wanted = {"product": tf.matmul(a, B) + 1, "convolution": tf.squeeze(convolution)}
    config = tf.compat.v1.ConfigProto(allow_soft_placement=False)
    config.gpu_options.allow_growth = True
    with tf.compat.v1.Session(graph=graph, config=config) as session:
        return {name: value.tolist() for name, value in session.run(wanted, {a: A}).items()}


FRAMEWORKS = {
    "torch": ("PyTorch", with_torch),
    "cupy": ("CuPy", with_cupy),
    "jax": ("JAX", with_jax),
    "tensorflow": ("TensorFlow", with_tensorflow),
}


def report(key: str, text: str) -> None:
    print("\ncudabox-check {}: {}".format(key, text), flush=True)


def matches(got: Matrix, want: Matrix) -> bool:
    flat_got, flat_want = sum(got, []), sum(want, [])
    return len(flat_got) == len(flat_want) and all(abs(x - y) < 1e-2 for x, y in zip(flat_got, flat_want))


def main(name: str) -> None:
    title, compute = FRAMEWORKS[name]
    spec = importlib.util.find_spec(name)
    if spec is None or not spec.has_location:
        report("skipped", "{} is not installed".format(title))
        return
    report("loaded", str(spec.origin))
    try:
        module = importlib.import_module(name)
        title += " " + module.__version__
        results = compute(module)
    except CpuOnly:
        report("skipped", "{} is a CPU-only build, and cannot use the GPU".format(title))
        return

    wrong = [what for what in sorted(results) if not matches(results[what], EXPECTED[what])]
    if wrong:
        report("wrong", "{}: the {} differs from the CPU's".format(title, wrong[0]))
    else:
        report("passed", "{}: the same {} as the CPU".format(title, " and ".join(sorted(results))))


main(sys.argv[1])
