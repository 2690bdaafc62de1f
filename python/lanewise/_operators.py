"""Python functions as operators: compiled once for each set of types, and kept in memory and on disk."""

import contextlib
import functools
import hashlib
import importlib.metadata
import json
import os
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from . import _items, _native
from ._fingerprint import Fingerprint

# Each with the values that its key knows only by identity, which must not be reused.
_compiled: dict[object, tuple[_native.Operator, list[object]]] = {}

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
            stem = None if fingerprint.opaque else _cache_stem(key)
            _compiled[key] = _compile(name, function, dtypes, result, is_for_gpu, stem), fingerprint.opaque
        except ImportError as error:
            install = _INSTALL_FOR_GPU if is_for_gpu else _INSTALL_FOR_CPU
            raise ImportError(f"a function as `{name}` needs Numba ({error}): {install}") from error
    return _compiled[key][0]


def _compile(
    name: str,
    function: Any,
    inputs: "tuple[np.dtype[Any], ...]",
    output: "np.dtype[Any] | None",
    is_for_gpu: bool,
    stem: Path | None,
) -> _native.Operator:
    kept = _load(stem)
    before = dict(kept)
    if output is None and "output" in kept:
        output = np.dtype(kept["output"])
    if is_for_gpu and output is not None and "ptx" in kept:
        return _native.Operator(inputs, output, kept["ptx"], None)

    from ._numba import Function

    compiler = Function(name, function, inputs)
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
    return _native.Operator(inputs, output, kept.get("ptx"), host_code)


@functools.cache
def _versions() -> list[str]:
    found = [sys.version, _native.VERSION, np.__version__]
    for package in ("numba", "numba-cuda"):
        with contextlib.suppress(importlib.metadata.PackageNotFoundError):
            found.append(importlib.metadata.version(package))
    return found


def _cache_stem(key: object) -> Path | None:
    """The path of an operator's files, less their suffixes, if there is a place for them."""
    folder = os.environ.get("LANEWISE_CACHE_DIR")
    try:
        root = Path(folder) if folder else Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "lanewise")
    except RuntimeError:
        return None
    return root.absolute() / hashlib.sha256(repr((key, _versions())).encode()).hexdigest()


def _load(stem: Path | None) -> dict[str, str]:
    try:
        kept = json.loads(stem.with_suffix(".json").read_text()) if stem else {}
    except (OSError, ValueError):
        return {}
    return kept if isinstance(kept, dict) else {}


def _save(path: Path, text: str) -> bool:
    """Whether the file could be written. It appears whole or not at all."""
    try:
        # What is kept here is run, so nobody else may write to it.
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent) as folder:
            draft = Path(folder, path.name)
            draft.write_text(text)
            draft.replace(path)
    except OSError:
        return False
    return True
