"""Kinds of array: how each is read, and how results are made like it. These are the kinds that a protocol defines."""

import math
import sys
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from . import _arrow_formats, _items, _native
from ._array import Array, HostBytes
from ._handles import Stream

_LEGACY_STREAM = 1
_DLPACK_GPUS = (2, 13)
# JAX copies host memory that is aligned to less.
_HOST_ALIGNMENT = 64


class DeviceView(NamedTuple):
    """Items on a GPU, which `owner` keeps alive."""

    owner: object
    address: int
    shape: tuple[int, ...]
    dtype: _items.Spec
    strides: tuple[int, ...] | None = None  # in bytes; None is C order
    gpu: int | None = None  # None if the driver must be asked
    is_writable: bool = True
    event: int = 0  # a CUevent after which they are ready


# The items, as a NumPy array, a DLPack capsule or a DeviceView; the stream that they are ready on; and the kind of
# the results, or None for NumPy arrays.
Opened: TypeAlias = "tuple[object, Stream | None, Kind | None]"


class Kind:
    """What the native module asks of a kind of array. Unless a kind knows better, results are `lanewise.Array`s."""

    # Whether it has `lend`.
    lends = False
    # Whether a call must wait for its work, since holding an argument meanwhile would hinder the framework.
    must_be_let_go = False

    def open(self, x: Any, name: str, stream: int, is_written: bool) -> Opened:
        """Read the argument `name`. A producer that must be told of a stream is told `stream`."""
        raise NotImplementedError

    def lend(self, nbytes: int, gpu: int, stream: int) -> tuple[object, int, Stream | None]:
        """GPU memory: its owner, its address, and the stream in whose order it is given and reused.

        With no such stream, it is ready on `stream`, and is kept until the work on it has run.
        """
        raise NotImplementedError

    def empty(self, like: Any, shape: tuple[int, ...], spec: _items.Spec, lane: _native.Lane | None) -> tuple[Any, int]:
        """An unwritten result in C order and its address, on the host if there is no `lane`."""
        nbytes = math.prod(shape) * _items.size_of(spec)
        owner: object
        if lane is None:
            owner = room = np.empty(nbytes + _HOST_ALIGNMENT, np.uint8)
            address = room.ctypes.data + -room.ctypes.data % _HOST_ALIGNMENT
        elif self.lends:
            owner, address, _ = self.lend(nbytes, lane.gpu, lane.number)
        else:
            owner = memory = lane.allocate(nbytes)
            address = memory.address
        return Array(owner, address, shape, spec, lane), address

    def shorten(self, result: Any, length: int) -> Any:
        """The first items of what `empty` gave."""
        return result._with_shape((length,))

    def finish(self, result: Any, like: Any) -> Any:
        """What the caller gets, once the work on `result` has been queued."""
        return result


def refuse_written(name: str, is_written: bool, what: str) -> None:
    if is_written:
        raise TypeError(f"`{name}` is {what}, which cannot be written to")


class NumPyLike(Kind):
    """Subclasses of NumPy's array, and whatever NumPy converts."""

    def open(self, x: Any, name: str, stream: int, is_written: bool) -> Opened:
        refuse_written(name, is_written and not isinstance(x, np.ndarray), f"a {type(x).__name__}")
        try:
            items = np.asanyarray(x)
        except ValueError as error:
            raise ValueError(f"`{name}` is not an array: {error}") from error
        # Until NumPy's slow import of `ma`, there are no masked arrays.
        if "numpy.ma" in sys.modules:
            if isinstance(items, np.ma.MaskedArray):
                advice = f"{name}.data" if is_written else f"{name}.compressed() or {name}.filled(value)"
                raise TypeError(f"`{name}` is a masked array; pass {advice}")
            if _has_masked_rows(x, items.ndim):
                raise TypeError(f"`{name}` holds masked arrays; fill them first")
        return items, None, None


def _has_masked_rows(x: object, ndim: int) -> bool:
    """NumPy drops the masks of the arrays in a list."""
    if ndim < 2 or not isinstance(x, list | tuple):
        return False
    return any(isinstance(row, np.ma.MaskedArray) or _has_masked_rows(row, ndim - 1) for row in x)


class Own(Kind):
    def open(self, x: Array, name: str, stream: int, is_written: bool) -> Opened:
        if x._lane:
            return DeviceView(x, x._address, x.shape, x._spec, gpu=x._lane.gpu), (x._lane.number, x._lane), self
        return x.__dlpack__() if _items.is_bfloat16(x._spec) else x.to_numpy(), None, self


class DLPack(Kind):
    def open(self, x: Any, name: str, stream: int, is_written: bool) -> Opened:
        try:
            ready_on = stream if x.__dlpack_device__()[0] in _DLPACK_GPUS else None
            try:
                capsule = x.__dlpack__(stream=ready_on, max_version=(1, 0))
            except TypeError:
                capsule = x.__dlpack__(stream=ready_on) if ready_on else x.__dlpack__()
        except BufferError as error:
            raise BufferError(f"`{name}` cannot be read: {error}") from error
        return capsule, ready_on, self

    def finish(self, result: Any, like: Any) -> Any:
        return like.__array_namespace__().from_dlpack(result) if hasattr(like, "__array_namespace__") else result


class CudaArrayInterface(Kind):
    def open(self, x: Any, name: str, stream: int, is_written: bool) -> Opened:
        fields = x.__cuda_array_interface__
        if fields.get("mask") is not None:
            raise TypeError(f"`{name}` has a mask of valid items; fill or drop the others first")
        dtype = np.dtype(fields["typestr"])
        if dtype.kind == "V" and fields.get("descr"):
            dtype = np.lib.format.descr_to_dtype(fields["descr"]) if fields["descr"][0][0] else dtype
        address, is_read_only = fields["data"]
        view = DeviceView(x, address or 0, fields["shape"], dtype, fields.get("strides"), is_writable=not is_read_only)
        # A producer that names no stream most likely uses the default one.
        return view, fields.get("stream") or _LEGACY_STREAM, self


class Arrow(Kind):
    def open(self, x: Any, name: str, stream: int, is_written: bool) -> Opened:
        refuse_written(name, is_written, "an Arrow array")
        if export := getattr(x, "__arrow_c_device_array__", None) or getattr(x, "__arrow_c_array__", None):
            form, chunk = _native.read_arrow(name, *export())
            chunks = [chunk]
        else:
            form, chunks = _native.read_arrow_stream(name, x.__arrow_c_stream__())
        dtype = _arrow_formats.dtype_of(name, form)
        if any(map(_has_nulls, chunks)):
            raise ValueError(f"`{name}` has nulls; drop or fill them first")
        if chunks and chunks[0].gpu is not None:
            return _arrow_on_gpu(name, chunks[0], dtype), None, self
        parts = [_arrow_on_host(chunk, dtype) for chunk in chunks] or [np.empty(0, dtype)]
        return parts[0] if len(parts) == 1 else np.concatenate(parts).view(dtype), None, self


def _has_nulls(chunk: _native.ArrowChunk) -> bool:
    if chunk.null_count == 0 or not chunk.validity:
        return False
    # The count may be unknown, and a GPU's bits are not looked at.
    return chunk.null_count > 0 or chunk.gpu is not None or not _unpack(chunk, chunk.validity).all()


def _unpack(chunk: _native.ArrowChunk, address: int) -> NDArray[np.bool_]:
    skipped, first = divmod(chunk.offset, 8)
    packed = HostBytes(chunk, address + skipped, (first + chunk.length + 7) // 8 if chunk.length else 0)
    bits = np.unpackbits(packed.view("uint8", is_writable=False), bitorder="little")
    return bits[first : first + chunk.length].view(np.bool_)


def _arrow_on_host(chunk: _native.ArrowChunk, dtype: "np.dtype[Any]") -> NDArray[Any]:
    if dtype == np.bool_:
        return _unpack(chunk, chunk.data)
    memory = HostBytes(chunk, chunk.data + chunk.offset * dtype.itemsize, chunk.length * dtype.itemsize)
    return memory.view(dtype, is_writable=False)


def _arrow_on_gpu(name: str, chunk: _native.ArrowChunk, dtype: "np.dtype[Any]") -> DeviceView:
    if dtype == np.bool_:
        raise TypeError(f"`{name}` holds Arrow's one-bit booleans on a GPU; cast it to uint8")
    address = chunk.data + chunk.offset * dtype.itemsize
    return DeviceView(chunk, address, (chunk.length,), dtype, gpu=chunk.gpu, event=chunk.event)
