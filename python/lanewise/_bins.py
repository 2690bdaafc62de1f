"""The ranges and edges of histograms, for the native module."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._items import Spec, is_bfloat16


def decode(items: bytes, spec: Spec) -> NDArray[Any]:
    """The items, in a type that NumPy makes edges for."""
    if is_bfloat16(spec):
        return (np.frombuffer(items, np.uint16).astype(np.uint32) << 16).view(np.float32).astype(np.float64)
    return np.frombuffer(items, np.uint8 if np.dtype(spec).kind == "b" else spec)


def read_range(ends: Any) -> tuple[tuple[Any, Any], bool]:
    """Both ends, and whether they are Python's own numbers, whose edges NumPy computes in float64."""
    try:
        # A framework's 0-d array may be on a GPU.
        low, high = (end if isinstance(end, np.generic | int | float) else end.item() for end in ends)
        is_valid = math.isfinite(low) and math.isfinite(high) and float(low) <= float(high)
    except (AttributeError, TypeError, ValueError):
        raise TypeError(f"`range` is {ends!r}, but must be two numbers") from None
    if not is_valid:
        raise ValueError(f"`range` is {ends!r}, but must be finite, with the low end first")
    return (low, high), not isinstance(low, np.generic) and not isinstance(high, np.generic)


def even_edges(extremes: NDArray[Any], bins: int, ends: tuple[Any, Any] | None) -> NDArray[Any]:
    """NumPy's edges for samples with these extremes. It computes them in the type of the range."""
    if not np.isfinite(extremes).all():
        raise ValueError(f"`x` runs from {extremes[0]} to {extremes[1]}, which is not finite; pass `range`")
    return np.histogram_bin_edges(extremes, bins, ends)
