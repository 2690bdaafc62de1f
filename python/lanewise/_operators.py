"""Python functions as operators: compiled once for each set of types, and kept in memory and on disk."""

import contextlib
import functools
import hashlib
import importlib.metadata
import json
import logging  # noqa: F401, see `_compiling`
import os
import signal
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from . import _items, _native
from ._fingerprint import Fingerprint

# What gives each operator to a call, with the values that its key knows only by identity, which must not be reused.
_compiled: dict[object, tuple[Callable[[], _native.Operator], list[object]]] = {}

# A fork waits for it, or the child would inherit Numba's locks held. Numba logs, so the fork must take this lock before
# that of `logging`, which it does if `logging` is imported first.
_compiling = threading.RLock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_compiling.acquire, after_in_parent=_compiling.release, after_in_child=_compiling.release
    )

_INSTALL_FOR_CPU = "pip install 'lanewise[numba]'"
_INSTALL_FOR_GPU = "pip install 'lanewise[numba-cu13]', or 'lanewise[numba-cu12]' beside libraries for CUDA 12"


def compile_operator(
    name: str, function: Any, inputs: list[_items.Spec], output: "_items.Spec | None", is_for_gpu: bool
) -> _native.Operator:
    """Compile the argument `name`. With no `output`, the result has the type that Numba infers."""
    if not callable(function):
        raise TypeError(f"`{name}` is {function!r}, but must be a function")
    fingerprint = Fingerprint(function)
    dtypes, result = tuple(map(_items.to_numpy, inputs)), None if output is None else _items.to_numpy(output)
    # A dtype compares equal to None, so a missing one is a flag.
    key = fingerprint.text, dtypes, result is None, result, is_for_gpu
    if key not in _compiled:
        if fingerprint.raises:
            raise TypeError(f"`{name}` has a raise or an assert, which compiled code would pass over in silence")
        try:
            with _compiling, _ctrl_c_deferred():
                digest = hashlib.sha256(repr((key, _versions())).encode()).hexdigest()
                folder = None if fingerprint.opaque else _cache_folder()
                operator = _compile(name, function, dtypes, result, is_for_gpu, digest, folder)
                _compiled[key] = operator, fingerprint.opaque
        except ImportError as error:
            install = _INSTALL_FOR_GPU if is_for_gpu else _INSTALL_FOR_CPU
            raise ImportError(f"a function as `{name}` needs Numba ({error}): {install}") from error
    return _compiled[key][0]()


@contextlib.contextmanager
def _ctrl_c_deferred() -> Iterator[None]:
    """LLVM calls back into Python, where a KeyboardInterrupt would be lost."""
    if threading.current_thread() is not threading.main_thread() or not callable(signal.getsignal(signal.SIGINT)):
        yield
        return
    received: list[int] = []
    handler = signal.signal(signal.SIGINT, lambda number, _: received.append(number))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
        if received:
            signal.raise_signal(signal.SIGINT)


def _compile(
    name: str,
    function: Any,
    inputs: "tuple[np.dtype[Any], ...]",
    output: "np.dtype[Any] | None",
    is_for_gpu: bool,
    digest: str,
    folder: Path | None,
) -> Callable[[], _native.Operator]:
    stem = folder / digest if folder else None
    kept = _load(stem)
    before = dict(kept)
    if output is None and "output" in kept:
        output = np.dtype(kept["output"])
    if is_for_gpu and output is not None and "ptx" in kept:
        return _source_of_operators(inputs, output, kept["ptx"], None)

    from ._numba import Function

    compiler = Function(name, function, inputs, digest)
    # The emulator can write out the modules that a GPU would load, for which it needs the PTX too.
    if is_for_gpu or "LANEWISE_LINKED_PTX" in os.environ:
        kept["ptx"], output = compiler.for_gpu(output)
    if output is None:
        output = compiler.infer_output()
    kept["output"] = output.str
    host_code = None
    if not is_for_gpu:
        source = compiler.host_source(output)
        path = stem.with_suffix(".py") if stem else None
        host_code = compiler.for_host(output, source, path if path and (path.exists() or _save(path, source)) else None)
    if stem and kept != before:
        _save(stem.with_suffix(".json"), json.dumps(kept))
    return _source_of_operators(inputs, output, kept.get("ptx"), host_code)


def _source_of_operators(
    inputs: "tuple[np.dtype[Any], ...]", output: "np.dtype[Any]", ptx: str | None, host_code: object
) -> Callable[[], _native.Operator]:
    """Host code notes a failure in its operator, so each call needs its own. PTX alone is parsed only once."""
    make = functools.partial(_native.Operator, inputs, output, ptx, host_code)
    return functools.cache(make) if host_code is None else make


@functools.cache
def _versions() -> list[str]:
    found = [sys.version, _native.VERSION, np.__version__]
    for package in ("numba", "numba-cuda"):
        with contextlib.suppress(importlib.metadata.PackageNotFoundError):
            found.append(importlib.metadata.version(package))
    return found


def _cache_folder() -> Path | None:
    """What is kept there is run, so there is none if anyone else may write to it."""
    folder = os.environ.get("LANEWISE_CACHE_DIR")
    try:
        root = Path(folder) if folder else Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "lanewise")
        root.mkdir(mode=0o700, parents=True, exist_ok=True)
        status = root.stat()
    except (OSError, RuntimeError):
        return None
    is_shared = hasattr(os, "geteuid") and (status.st_uid != os.geteuid() or status.st_mode & 0o022)
    return None if is_shared else root.absolute()


def _load(stem: Path | None) -> dict[str, str]:
    try:
        kept = json.loads(stem.with_suffix(".json").read_text()) if stem else {}
    except (OSError, ValueError):
        return {}
    return kept if isinstance(kept, dict) else {}


def _save(path: Path, text: str) -> bool:
    """Whether the file could be written. It appears whole or not at all."""
    try:
        with tempfile.TemporaryDirectory(dir=path.parent) as folder:
            draft = Path(folder, path.name)
            draft.write_text(text)
            draft.replace(path)
    except OSError:
        return False
    return True
