"""The frameworks' own objects as `device=` and `stream=`."""

from typing import Any, TypeAlias

# A CUDA stream's handle, with what keeps the stream alive. A bare handle is only good for the length of a call.
Stream: TypeAlias = tuple[int, object] | int


def device_name(device: Any) -> str | None:
    library = type(device).__module__.partition(".")[0]
    if library == "torch":
        return str(device)
    if library == "cupy":
        return f"cuda:{device.id}"
    if library == "jaxlib":
        return f"cuda:{device.local_hardware_id}" if device.platform == "gpu" else str(device.platform)
    return None


def with_owner(handle: int, stream: object) -> Stream:
    """The handle with its object, unless that only wraps a stream which someone else may destroy."""
    # PyTorch returns a current external stream as a plain one, whose id is its handle.
    is_external = type(stream).__name__ == "ExternalStream" or getattr(stream, "stream_id", None) == handle
    return handle if handle and is_external else (handle, stream)


def stream_of(stream: Any) -> Stream:
    if isinstance(stream, int) and not isinstance(stream, bool):
        if stream < 0:
            raise ValueError(f"`stream` is {stream}, which is no stream's handle")
        return stream
    if (protocol := getattr(stream, "__cuda_stream__", None)) is not None:
        _version, handle = protocol() if callable(protocol) else protocol
        return with_owner(int(handle), stream)
    for attribute in ("cuda_stream", "ptr"):
        if hasattr(stream, attribute):
            return with_owner(int(getattr(stream, attribute)), stream)
    raise TypeError(f"`stream` is {stream!r}, but must be a CUDA stream or its handle")
