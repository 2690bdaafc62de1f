"""Compiling a Python function with Numba, for the host and to PTX. Importing this module imports Numba."""

import collections
import contextlib
import functools
import pickle
import types
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba.np.numpy_support import as_dtype

# The oldest card that lanewise runs on.
_CAPABILITY = (7, 5)


class Function:
    """The argument `name`, on items of some types. It sees a struct as a named tuple, and returns one as any tuple."""

    def __init__(self, name: str, function: Any, inputs: "tuple[np.dtype[Any], ...]", digest: str) -> None:
        self.name, self.inputs = name, inputs
        self.function = _plain(name, function, len(inputs))
        # Symbols of code that other processes compiled may meet in this one, so the digest tells them apart.
        self.entry = f"entry_{digest}"
        self.classes = {dtype: _named_tuple(dtype) for dtype in inputs if dtype.names}
        self.types = tuple(self._type_of(dtype, is_named=True) for dtype in inputs)
        # As on a GPU, a division by zero raises nothing.
        self.jitted = numba.njit(error_model="numpy", boundscheck=True)(_renamed(self.function, f"function_{digest}"))

    def _type_of(self, dtype: "np.dtype[Any]", *, is_named: bool = False) -> Any:
        if dtype.kind in "biumM" or dtype.char in "fdFD":
            return numba.from_dtype(dtype)
        fields = [dtype[field] for field in dtype.names or ()]
        is_simple = all(field.kind in "iuf" and field.itemsize in (4, 8) and field.isnative for field in fields)
        if (
            not fields
            or not is_simple
            or dtype != np.dtype(list(zip(dtype.names or (), fields, strict=True)), align=True)
        ):
            raise TypeError(
                f"`{self.name}` cannot take items of dtype {dtype}; "
                "a struct needs align=True, and fields that are numbers of 4 or 8 bytes in this machine's byte order"
            )
        parts = [numba.from_dtype(field) for field in fields]
        return numba.types.BaseTuple.from_types(parts, self.classes[dtype] if is_named else None)

    def _dtype_of(self, result: Any) -> "np.dtype[Any]":
        result = numba.types.unliteral(result)
        if (
            not isinstance(result, numba.types.Number | numba.types.Boolean)
            and "time" not in type(result).__name__.lower()
        ):
            raise TypeError(
                f"`{self.name}` returns {result}, but must return a number, or a tuple for a struct `dtype`"
            )
        dtype: np.dtype[Any] = as_dtype(result)
        return dtype

    @contextlib.contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            # Numba and its CUDA target have errors of their own, with no common base.
            if not isinstance(error, TypeError) and not type(error).__module__.endswith("core.errors"):
                raise
            items = ", ".join(map(str, self.inputs))
            raise TypeError(f"Numba cannot compile `{self.name}` for ({items}): {error}") from error

    def infer_output(self) -> "np.dtype[Any]":
        with self._explained():
            self.jitted.compile(self.types)
        return self._dtype_of(self.jitted.overloads[self.types].signature.return_type)

    def for_gpu(self, output: "np.dtype[Any] | None") -> "tuple[str, np.dtype[Any]]":
        from numba import cuda

        def compile_ptx(signature: Any) -> Any:
            options = {"device": True, "abi": "c", "abi_info": {"abi_name": "lanewise_operator"}, "cc": _CAPABILITY}
            with self._explained(), _numpy_as_numba_expects():
                try:
                    return cuda.compile_ptx(self.function, signature, **options)
                except Exception as error:
                    if type(error).__name__ in ("NvvmSupportError", "DynamicLibNotFoundError"):
                        raise ImportError(error) from error
                    raise

        if output is None:
            ptx, result = compile_ptx(self.types)
            return ptx, self._dtype_of(result)
        if output in self.classes:
            # Numba cannot convert a named tuple to a plain one, and has no need to.
            ptx, result = compile_ptx(self.types)
            if result == self._type_of(output, is_named=True):
                return ptx, output
        return compile_ptx(self._type_of(output)(*self.types))[0], output

    def host_source(self, output: "np.dtype[Any]") -> str:
        """A function of pointers that calls the user's. It cannot raise an exception, so it sets a flag."""
        arguments = ", ".join(_load(pointer, dtype) for pointer, dtype in zip("ab", self.inputs, strict=False))
        fields = "".join(f"field{number}, " for number in range(len(output.names or ())))
        result = f"({fields})" if fields else "result"
        stored = "bool(result)" if output.kind == "b" else result
        return (
            f"def {self.entry}(out, a, b, has_failed):\n"
            "    try:\n"
            f"        {result} = function({arguments})\n"
            f"        out[0] = {stored}\n"
            "    except Exception:\n"
            "        out[0] = zero\n"
            "        has_failed[0] = 1\n"
        )

    def for_host(self, output: "np.dtype[Any]", source: str, path: Path | None) -> Any:
        """Compile `source`. Numba keeps the machine code beside `path`, a copy of it named for the function."""
        structs = {
            f"Struct_{pointer}": self.classes.get(dtype) for pointer, dtype in zip("ab", self.inputs, strict=False)
        }
        zero = np.zeros(1, output)[0]
        scope = {
            "__name__": __name__,
            "function": self.jitted,
            "zero": tuple(zero) if output.names else zero,
            **structs,
        }
        exec(compile(source, path or "<operator>", "exec"), scope)  # noqa: S102, the source is ours
        # Numba cannot store through a pointer to bool.
        dtypes = [np.dtype("u1") if dtype.kind == "b" else dtype for dtype in (output, self.inputs[0], self.inputs[-1])]
        pointers = [numba.types.CPointer(self._type_of(dtype)) for dtype in dtypes]
        signature = numba.void(*pointers, numba.types.CPointer(numba.uint8))
        with self._explained():
            if path:
                # A cache that is damaged, or cannot be written, costs only time.
                with contextlib.suppress(OSError, EOFError, RuntimeError, pickle.UnpicklingError):
                    return numba.cfunc(signature, cache=True, error_model="numpy")(scope[self.entry])
            return numba.cfunc(signature, error_model="numpy")(scope[self.entry])


def _plain(name: str, function: Any, count: int) -> Any:
    """A Python function of `count` arguments that does what `function` does."""
    function = getattr(function, "py_func", function)
    if isinstance(function, functools.partial):
        raise TypeError(f"`{name}` is a functools.partial, which Numba cannot compile; use a closure")
    if isinstance(function, types.FunctionType):
        if function.__defaults__ and function.__code__.co_argcount > count:
            raise TypeError(f"`{name}` has extra parameters with defaults, which Numba cannot fill; use a closure")
        return function
    return (lambda a: function(a)) if count == 1 else (lambda a, b: function(a, b))


def _renamed(function: types.FunctionType, name: str) -> types.FunctionType:
    copy = types.FunctionType(
        function.__code__, function.__globals__, None, function.__defaults__, function.__closure__
    )
    copy.__qualname__ = name
    return copy


def _load(pointer: str, dtype: "np.dtype[Any]") -> str:
    if dtype.names:
        return f"Struct_{pointer}(*{pointer}[0])"
    return f"{pointer}[0] != 0" if dtype.kind == "b" else f"{pointer}[0]"


def _named_tuple(dtype: "np.dtype[Any]") -> type:
    return collections.namedtuple("Struct", dtype.names or (), rename=True)


@contextlib.contextmanager
def _numpy_as_numba_expects() -> Iterator[None]:
    """numba-cuda 0.30 cannot start without `row_stack`, which NumPy 2.5 removed."""
    is_missing = "row_stack" not in vars(np)
    if is_missing:
        vars(np)["row_stack"] = np.vstack
    try:
        yield
    finally:
        if is_missing:
            vars(np).pop("row_stack", None)
