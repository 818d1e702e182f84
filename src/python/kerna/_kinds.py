"""Tells apart the kinds of value and of function that a jitted function meets."""

import abc
import contextvars
import functools
import math
import os
import sys
import types
from typing import Any, get_args

import numpy as np

import kerna  # Its classes are looked up at the call, since they import this file.

_NUMPY_SCALARS = frozenset(np.dtype(code).type for code in np.typecodes["All"] if code not in "OV")
# Values that never change, and hold no other object.
ATOMS = frozenset([type(None), type(...), bool, int, float, complex, str, bytes, range, *_NUMPY_SCALARS])

# NumPy's functions that tell an argument of another class when they are called.
DISPATCHER = type(np.sum)
_FILES_AND_PRINTING = ("save", "array2string", "array_repr", "array_str")
_LIBRARY_FOLDERS = (os.path.dirname(os.__file__) + os.sep, os.path.dirname(__file__) + os.sep, "<frozen ")


MATH_FUNCTIONS: list[object] = [x for x in vars(math).values() if type(x) is types.BuiltinFunctionType]


def members(module: types.ModuleType, names: str) -> list[Any]:
    return [getattr(module, name) for name in names.split()]


def is_atom(value: Any) -> bool:
    kind = type(value)
    if kind is slice:
        return is_atom(value.start) and is_atom(value.stop) and is_atom(value.step)
    return kind in ATOMS or issubclass(kind, np.dtype)


def exactly(atom: Any) -> object:
    """Return a key that tells 1 from 1.0 and True, and 0.0 from -0.0, and that finds NaN again."""
    kind = type(atom)
    if kind is slice:
        return kind, exactly(atom.start), exactly(atom.stop), exactly(atom.step)
    if issubclass(kind, np.generic):
        return atom.dtype, atom.tobytes()
    return kind, repr(atom) if kind in (float, complex, range) else atom


@functools.lru_cache(256)
def has_own_meaning(kind: type) -> bool:
    """Whether a class of arrays redefines NumPy's operations, as those of pandas and astropy do."""
    if kind is np.ndarray or issubclass(kind, np.generic):
        return False
    is_matrix = issubclass(kind, getattr(sys.modules.get("scipy.sparse"), "spmatrix", ()))
    return is_matrix or hasattr(kind, "__array_ufunc__") or hasattr(kind, "__array_function__")


def is_numpy_function(callee: Any) -> bool:
    """Whether this is a ufunc or an array function of NumPy's or SciPy's that touches only its arguments."""
    if type(callee) is np.ufunc:  # Others may wrap a user's function.
        homes = np, sys.modules.get("scipy.special")
        return any(getattr(home, "__dict__", {}).get(callee.__name__) is callee for home in homes)
    return type(callee) is DISPATCHER and not callee.__name__.startswith(_FILES_AND_PRINTING)


def is_jit(kind: type) -> bool:
    return kind is kerna.JitFunction


def is_bound_jit(kind: type) -> bool:
    """Whether this is the class of a jitted method of an instance, which is a partial."""
    return kind is kerna._jit._Method


def package_of(function: object) -> str:
    return str(getattr(getattr(function, "func", function), "__module__", "")).partition(".")[0]


@functools.lru_cache(1024)
def _is_installed(path: str) -> bool:
    return path.startswith(_LIBRARY_FOLDERS) or not {"site-packages", "dist-packages"}.isdisjoint(
        path.split(os.sep)
    )


def is_users(function: types.FunctionType, package: str) -> bool:
    """Whether Kerna follows a call of this function: it is in the jitted one's package, or in no library."""
    return not _is_installed(function.__code__.co_filename) or (
        package_of(function) == package and package not in ("numpy", "scipy", "kerna")
    )


MISSING: Any = object()


def class_attribute(kind: type, name: str) -> Any:
    """Return what a class or one of its bases holds under a name, without running any descriptor."""
    for base in kind.__mro__:
        if name in (namespace := vars(base)):
            return namespace[name]
    return MISSING


def goes_by_class(kinds: Any) -> bool:
    """Whether isinstance(x, kinds) depends only on the class of x."""
    if type(kinds) is tuple:
        return all(map(goes_by_class, kinds))
    if type(kinds) is types.UnionType:
        return goes_by_class(get_args(kinds))
    test = class_attribute(type(kinds), "__instancecheck__")
    return any(test is vars(metaclass)["__instancecheck__"] for metaclass in (type, abc.ABCMeta))


_PASSIVE_DESCRIPTORS = (types.FunctionType, types.MemberDescriptorType, staticmethod, classmethod)
_PASSIVE_LOOKUPS = tuple(
    kind.__getattribute__
    for kind in (object, type, types.ModuleType, types.SimpleNamespace, tuple, dict, list)
)


def is_passive_attribute(owner: object, name: str) -> bool:
    """Whether looking up an attribute, found or not, runs no code of a user's."""
    kind = type(owner)
    if class_attribute(kind, "__getattribute__") not in _PASSIVE_LOOKUPS:
        return False
    found = class_attribute(owner if issubclass(kind, type) else kind, name)  # type: ignore[arg-type]
    if hasattr(type(found), "__get__"):
        if type(found) is functools.cached_property:
            return name in vars(owner)
        return type(found) in _PASSIVE_DESCRIPTORS or is_jit(type(found))
    if found is not MISSING or name in getattr(owner, "__dict__", ()):
        return True
    has_fallback = kind is types.ModuleType and "__getattr__" in vars(owner)
    return not has_fallback and class_attribute(kind, "__getattr__") is MISSING


def _error_variable() -> contextvars.ContextVar[Any]:
    def enter() -> contextvars.ContextVar[Any]:
        with np.errstate(all="ignore"):
            return next(iter(contextvars.copy_context()))

    return contextvars.Context().run(enter)


ERROR_VARIABLE = _error_variable()
# Gives an object that stands for NumPy's settings for floating-point errors, far sooner than np.geterr().
error_state = functools.partial(ERROR_VARIABLE.get, None)


@functools.lru_cache(16)
def traps_errors(state: object) -> bool:
    """Whether the current error_state() has NumPy raise or call back on an error, which no kernel does."""
    return not {"ignore", "warn"}.issuperset(np.geterr().values())
