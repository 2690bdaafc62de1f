"""NumPy arrays on the CPU: importing, the cost of a call, and large sorts and histograms."""

import statistics
import subprocess
import sys
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import lanewise as lw
import numpy as np
from rows import Row, by_the_clock, medians

IMPORT = "import numpy, time; start = time.perf_counter(); import lanewise; print(time.perf_counter() - start)"


def measure(seed: int) -> Iterator[Row]:
    rng = np.random.default_rng(seed)
    seconds = [float(subprocess.check_output([sys.executable, "-c", IMPORT])) for _ in range(5)]
    yield Row("import", "", "", "beyond NumPy", 1e3 * statistics.median(seconds), "limit", 50, 1, True)

    # All of a call on so few items counts as its overhead.
    few = rng.random(8)
    for name in ("sum", "max", "argmax", "cumsum", "sort", "argsort", "nonzero"):
        call = partial(getattr(lw, name), few, device="cpu")
        ms = medians({name: call}, partial(by_the_clock, repeats=5000), 9)[name]
        yield Row(name, "f64", "8", "NumPy", ms, "limit", 0.002, 1, np.allclose(call(), getattr(np, name)(few)))

    inputs = {
        "u32": rng.integers(2**32, size=2**24, dtype=np.uint32),
        "u64": rng.integers(2**64, size=2**24, dtype=np.uint64),
        "f32": rng.random(2**24, np.float32),
    }
    for kind, x in inputs.items():
        yield beside_numpy("sort", kind, x, "NumPy", np.sort, 2, runs=7)
        yield beside_numpy("sort", kind, x, "NumPy stable", partial(np.sort, kind="stable"), 2, runs=1)
        yield beside_numpy("argsort", kind, x, "NumPy stable", partial(np.argsort, kind="stable"), 4, runs=1)
        yield beside_numpy("histogram", kind, x, "NumPy", np.histogram, 2, runs=3)
    yield beside_numpy(
        "bincount", "u32", rng.integers(2**16, size=2**24, dtype=np.uint32), "NumPy", np.bincount, 2, runs=5
    )


def beside_numpy(
    name: str, kind: str, x: Any, peer: str, theirs: Callable[[Any], Any], target: float, runs: int
) -> Row:
    ours = partial(getattr(lw, name), device="cpu")
    times = medians({"ours": lambda: ours(x), peer: lambda: theirs(x)}, by_the_clock, runs)
    found, wanted = [np.hstack(result) if isinstance(result, tuple) else result for result in (ours(x), theirs(x))]
    return Row(name, kind, "2^24", "uniform", times["ours"], peer, times[peer], target, np.array_equal(found, wanted))
