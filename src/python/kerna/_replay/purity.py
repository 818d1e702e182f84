"""The functions and classes that traced code may hold as they are, since no call of them has an effect."""

import builtins
import collections
import functools
import itertools
import operator
import types
from typing import Any

import numpy as np

from kerna._kinds import ATOMS, MATH_FUNCTIONS, is_numpy_function, members
from kerna._tracing.stand_ins import traced_form
from kerna._trees import is_plain_branch

_BUILTINS = """abs all any divmod enumerate filter format iter map max min next pow repr reversed round sorted
    sum zip slice tuple list dict set frozenset"""
_ITERTOOLS = "accumulate chain combinations islice pairwise permutations product repeat starmap"
# These do not tell their arguments when they are called.
_NUMPY = """ndarray dtype finfo iinfo isscalar broadcast_shapes promote_types issubdtype generic number
    integer signedinteger floating inexact tri indices ndindex hanning hamming blackman bartlett kaiser"""

_PURE: list[object] = [
    *members(builtins, _BUILTINS),
    *members(collections, "OrderedDict"),
    *members(functools, "partial reduce"),
    *members(itertools, _ITERTOOLS),
    *members(np, _NUMPY),
    *ATOMS,
    *MATH_FUNCTIONS,
    *(vars(operator)[name] for name in operator.__all__ if not name.startswith(("is_", "attr", "method"))),
]
_PURE_IDS = frozenset(map(id, _PURE))

# Attributes through which a value of the function's own would reach a file, or the interpreter.
_ESCAPES = frozenset(["tofile", "dump", "ctypes", "gi_frame", "gi_code", "mro"])
_NAMED_TUPLE_MEMBERS = frozenset(["_replace", "_asdict", "_fields", "_make"])


def is_pure(value: Any) -> bool:
    if id(value) in _PURE_IDS or is_numpy_function(value):
        return True
    if type(value) is type:
        return is_plain_branch(value) or traced_form(value) is not None
    return type(value) is not types.MethodType and traced_form(value) is not None


def is_harmless_attribute(name: str) -> bool:
    return name in _NAMED_TUPLE_MEMBERS or not (name.startswith("_") or name in _ESCAPES)
