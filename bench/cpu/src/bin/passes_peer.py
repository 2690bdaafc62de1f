"""Prints NumPy's median milliseconds for sum, scan, select and argmax of as many random floats as the argument says."""

import statistics
import sys
import timeit
from collections.abc import Callable

import numpy as np


def main() -> None:
    items = np.random.default_rng().standard_normal(int(sys.argv[1]), np.float32)
    out = np.zeros_like(items)
    calls: list[Callable[[], object]] = [
        items.sum,
        lambda: np.cumsum(items, out=out),
        lambda: items[items < 0],
        items.argmax,
    ]
    for call in calls:
        print(1e3 * statistics.median(timeit.repeat(call, number=1, repeat=5)))


if __name__ == "__main__":
    main()
