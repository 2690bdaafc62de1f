"""Sort, scan, reduce and select on NVIDIA GPUs and on CPUs.

The functions take NumPy, PyTorch, CuPy, JAX and Arrow arrays, and any other that has DLPack or the CUDA array
interface. Each returns the kind of array that it was given, and follows NumPy's rules.

>>> import numpy as np
>>> import lanewise as lw
>>> lw.sort(np.array([3, 1, 2]))
array([1, 2, 3])

`device=` is "cpu", "cuda", "cuda:N", "auto" or "emulator". It defaults to $LANEWISE_DEVICE, else to where the data is.
On a GPU a call is queued on the framework's current stream, or on `stream=`, and needs no manual synchronisation.
"""

from typing import NamedTuple

from . import _native
from ._array import Array
from ._native import (
    all,
    any,
    argmax,
    argmin,
    argsort,
    bincount,
    count_nonzero,
    cumsum,
    dedup,
    dot,
    histogram,
    max,
    min,
    nonzero,
    partition,
    prod,
    reduce,
    reduce_by_key,
    run_length_decode,
    run_length_encode,
    scan,
    scan_by_key,
    scratch_usage,
    segmented_argmax,
    segmented_argmin,
    segmented_argsort,
    segmented_reduce,
    segmented_scan,
    segmented_sort,
    segmented_sort_pairs,
    select,
    set_scratch_cap,
    sort,
    sort_pairs,
    sum,
    synchronize,
    transform,
    trim,
)

__version__ = _native.VERSION

__all__ = [
    "Array",
    "DeviceInfo",
    "all",
    "any",
    "argmax",
    "argmin",
    "argsort",
    "bincount",
    "count_nonzero",
    "cumsum",
    "dedup",
    "devices",
    "dot",
    "histogram",
    "max",
    "min",
    "nonzero",
    "partition",
    "prod",
    "reduce",
    "reduce_by_key",
    "run_length_decode",
    "run_length_encode",
    "scan",
    "scan_by_key",
    "scratch_usage",
    "segmented_argmax",
    "segmented_argmin",
    "segmented_argsort",
    "segmented_reduce",
    "segmented_scan",
    "segmented_sort",
    "segmented_sort_pairs",
    "select",
    "set_scratch_cap",
    "sort",
    "sort_pairs",
    "sum",
    "synchronize",
    "transform",
    "trim",
]


class DeviceInfo(NamedTuple):
    """A device's name for `device=`, its hardware, and why it cannot be used, if it cannot."""

    name: str
    description: str
    problem: str | None


def devices() -> list[DeviceInfo]:
    """List the GPUs, then the CPU and the emulator. With no GPU, an entry named "cuda" says why.

    This starts the CUDA driver, after which a forked child cannot use a GPU.

    >>> [device.name for device in lw.devices()][-2:]
    ['cpu', 'emulator']
    """
    return [DeviceInfo(*found) for found in _native.survey()]
