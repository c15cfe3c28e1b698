"""The array type behind the stand-in frameworks. STANDIN_<module> is "wrong", "209", "crash", "hang" or "cpu"."""

import os
import signal
import sys

FAULT = os.environ.get("STANDIN_" + sys.argv[1])
HAS_CUDA = FAULT != "cpu"


class Array:
    """A matrix. Leading and trailing axes of length 1 are only pretended."""

    def __init__(self, rows, *args, **options):
        self.rows = rows.rows if isinstance(rows, Array) else rows

    def __getitem__(self, axes):
        return self

    def __matmul__(self, other):
        columns = list(zip(*Array(other).rows))
        return Array([[sum(x * y for x, y in zip(row, column)) for column in columns] for row in self.rows])

    def __add__(self, number):
        return Array([[x + number for x in row] for row in self.rows])

    def convolve(self, weights, *args):
        taps = [(y, x, weight) for y, row in enumerate(weights.rows) for x, weight in enumerate(row)]
        places = range(len(self.rows) - len(weights.rows) + 1)
        return Array([[sum(self.rows[i + y][j + x] * w for y, x, w in taps) for j in places] for i in places])

    def tolist(self):
        if FAULT == "209":
            raise RuntimeError("CUDA error: no kernel image is available for execution on the device\nSee the manual.")
        if FAULT == "crash":
            os.abort()
        if FAULT == "hang":
            signal.pause()
        return (self + float("nan")).rows if FAULT == "wrong" else self.rows
