"""What a function computes, as text that changes whenever its compiled form could.

Numba freezes the globals and closure variables that a function reads, so their values are part of it.
"""

import dis
import enum
import functools
import hashlib
import sys
import types
from typing import Any, NamedTuple

import numpy as np

# Their functions are compiled by name, so only their versions matter.
_LIBRARIES = {"builtins", "cmath", "math", "numba", "numpy", "operator", "_operator"}


class Fingerprint:
    def __init__(self, function: Any) -> None:
        self.raises = False
        """Whether it has a `raise` or an `assert`."""
        self.opaque: list[object] = []
        """Values known only by their identity. With any, the text holds only while they live."""
        self._seen: dict[int, int] = {}
        function = getattr(function, "py_func", function)
        is_plain = isinstance(function, types.FunctionType) and not _name_in_library(function)
        self.text = self._describe_function(function) if is_plain else self._describe(function, ())

    def _describe(self, value: Any, names: tuple[str, ...]) -> str:
        """`names` are the attributes that the code may read."""
        if isinstance(value, np.ndarray | np.generic):
            return f"{value.dtype}{value.shape}{hashlib.sha256(value.tobytes()).hexdigest()}"
        if isinstance(value, enum.Enum):
            return f"{value!r}={self._describe(value.value, names)}"
        if value is None or isinstance(value, int | float | complex | str | bytes | np.dtype):
            return repr(value)
        if isinstance(value, tuple):
            return f"{getattr(value, '_fields', '')}({','.join(self._describe(part, names) for part in value)})"
        if isinstance(value, enum.EnumMeta):
            return self._describe(tuple(value), names)
        if isinstance(value, types.ModuleType):
            return self._describe_module(value, names)
        if name := _name_in_library(value):
            return name
        # A helper's source does not tell its code: that has its own options, an earlier state, or an `@overload`.
        self.opaque.append(value)
        if isinstance(source := getattr(value, "py_func", value), types.FunctionType):
            return f"<{id(value)}>{self._visit(source) or self._describe_function(source)}"
        return f"<{id(value)}>"

    def _visit(self, value: object) -> str | None:
        """A reference to the value, if it has been met before."""
        count = len(self._seen)
        number = self._seen.setdefault(id(value), count)
        return f"#{number}" if number < count else None

    def _describe_module(self, module: types.ModuleType, names: tuple[str, ...]) -> str:
        if module.__name__.partition(".")[0] in _LIBRARIES:
            return module.__name__
        read = [name for name in names if name in vars(module)]
        # A name is followed once, so modules that import each other end.
        parts = ((name, self._describe(vars(module)[name], tuple(n for n in names if n != name))) for name in read)
        return f"{module.__name__}{list(parts)}"

    def _describe_function(self, function: types.FunctionType) -> str:
        code = _read_code(function.__code__)
        self.raises |= code.raises
        cells = tuple(cell.cell_contents for cell in function.__closure__ or ())
        found = tuple((name, function.__globals__[name]) for name in code.globals if name in function.__globals__)
        return f"{code.digest}{self._describe((function.__defaults__, cells, found), code.names)}"


def _name_in_library(value: Any) -> str | None:
    """The full name of a library's own function or type. A wrapper may claim such a name, but is not found by it."""
    module = "numpy" if isinstance(value, np.ufunc) else str(getattr(value, "__module__", None))
    name = str(getattr(value, "__name__", None))
    is_found = module.partition(".")[0] in _LIBRARIES and getattr(sys.modules.get(module), name, None) is value
    return f"{module}.{name}" if is_found else None


class _Code(NamedTuple):
    """Each field also covers the functions defined inside the code."""

    digest: str
    globals: tuple[str, ...]
    names: tuple[str, ...]  # of globals and attributes
    raises: bool


@functools.lru_cache(maxsize=1024)
def _read_code(code: types.CodeType) -> _Code:
    inner = [_read_code(constant) for constant in code.co_consts if isinstance(constant, types.CodeType)]
    constants = [constant for constant in code.co_consts if not isinstance(constant, types.CodeType)]
    parts = code.co_code, code.co_names, code.co_argcount, code.co_varnames, code.co_freevars, constants, inner
    steps = list(dis.get_instructions(code))
    loaded = {step.argval for step in steps if step.opname == "LOAD_GLOBAL"}
    return _Code(
        hashlib.sha256(repr(parts).encode()).hexdigest(),
        tuple(sorted(loaded.union(*(part.globals for part in inner)))),
        tuple(sorted(set(code.co_names).union(*(part.names for part in inner)))),
        any(step.opname == "RAISE_VARARGS" for step in steps) or any(part.raises for part in inner),
    )
