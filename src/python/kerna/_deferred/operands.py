"""Describes an operation by the form of its operands.

A *description* is a tree of tuples, which serves as the key of a template. The arrays and numbers in it are
replaced by the positions of *leaves*, so it can be called again on other leaves: on tracers to make the
template, or on arrays to let NumPy do the work.
"""

import dataclasses
import functools
import operator
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from kerna._deferred.lazy import Value, current
from kerna._kinds import ATOMS, exactly, is_atom
from kerna._tracing.stand_ins import traced_form
from kerna._tracing.trace import Trace

Description: TypeAlias = tuple[Any, ...]

DTYPES = frozenset(map(np.dtype, "?bhilqBHILQefd"))
# A larger tuple or list is not looked into.
MOST_ITEMS, MOST_DEPTH = 64, 2

_LEAF, _CONSTANT, _SEQUENCE, _CALL = range(4)
_SCALARS = frozenset(dtype.type for dtype in DTYPES)
_OWN_KEYS = frozenset([type(None), type(...), bool, int, str])
_POWERS = (operator.pow, operator.ipow, np.power)
_LARGEST_LITERAL = 8  # as in elementwise.c


class UnsupportedError(Exception):
    """No program does an operation as NumPy does. The message says why."""


@dataclasses.dataclass(frozen=True, slots=True)
class _Exact:
    key: object
    value: Any = dataclasses.field(compare=False)


class Sparse:
    """Marks a sparse matrix in an operation whose text and result are those for a dense one."""

    __slots__ = ("dtype", "matrix", "shape")

    def __init__(self, matrix: Any):
        self.matrix, self.dtype, self.shape = matrix, matrix.dtype, matrix.shape


class Operation:
    """A call's description and leaves.

    An int is a leaf only in an elementwise operation. Elsewhere it is an axis or a size in the text.
    """

    __slots__ = ("_calls", "description", "leaves")

    def __init__(self, callee: Any, args: Sequence[Any], kwargs: dict[str, Any], is_elementwise: bool):
        self.leaves: list[Any] = []
        self._calls = 0
        self.description = self._call(callee, args, kwargs, is_elementwise)

    def _call(self, callee: Any, args: Sequence[Any], kwargs: dict[str, Any], is_data: bool) -> Description:
        describe, self._calls = self._describe, self._calls + 1
        if self._calls > MOST_ITEMS:  # Recipes that share a part repeat it.
            raise UnsupportedError("its operand is a long chain of views or selections")
        if callee in _POWERS and len(args) == 2:
            return _CALL, callee, (describe(args[0], True), self._exponent(*map(current, args))), ()
        named = tuple([(key, describe(x, is_data)) for key, x in kwargs.items()]) if kwargs else ()
        return _CALL, callee, tuple([describe(x, is_data) for x in args]), named

    def _exponent(self, base: Any, exponent: Any) -> Description:
        """A common exponent goes into the text, where it gets code of its own."""
        if type(exponent) in (int, float) and abs(exponent) <= _LARGEST_LITERAL and exponent % 0.5 == 0:
            return _CONSTANT, type(exponent), exponent
        if not any(
            type(x) is float or (hasattr(x, "dtype") and x.dtype.kind == "f") for x in (base, exponent)
        ):
            raise UnsupportedError("an integer's exponent may be negative")
        return self._describe(exponent, True)

    def _describe(self, x: Any, is_data: bool, depth: int = 0) -> Description:
        x, leaves = current(x), self.leaves
        kind = type(x)
        if kind is Value and x.recipe:
            return self._call(x.recipe.callee, x.recipe.args, x.recipe.kwargs, False)
        if kind is np.ndarray or kind is Value or kind is Sparse:
            position = 0
            while position < len(leaves) and leaves[position] is not x:
                position += 1
            if position == len(leaves):
                leaves.append(x)
            return _LEAF, position, x.dtype, x.shape, kind is Value and x.is_scalar
        if kind is int and is_data:  # Whether it fits a dtype follows from its sign and its length.
            leaves.append(x)
            return _LEAF, len(leaves) - 1, int, x < 0, (~x if x < 0 else x).bit_length()
        if kind in _OWN_KEYS or (kind is type and x in ATOMS):
            return _CONSTANT, kind, x
        if kind is float or (kind in _SCALARS and (is_data or isinstance(x, np.floating))):
            leaves.append(x)
            return _LEAF, len(leaves) - 1, kind
        if (kind is tuple or kind is list) and len(x) <= MOST_ITEMS and depth < MOST_DEPTH:
            return _SEQUENCE, kind, tuple([self._describe(item, False, depth + 1) for item in x])
        if is_atom(x):
            return _CONSTANT, _Exact, _Exact(exactly(x), x)
        raise UnsupportedError(f"Kerna does not take a {kind.__name__} here")


def evaluate(description: Description, leaves: Sequence[Any], trace: Trace | None = None) -> Any:
    tag = description[0]
    if tag == _LEAF:
        return leaves[description[1]]
    if tag == _CONSTANT:
        return description[2].value if description[1] is _Exact else description[2]
    items = [evaluate(item, leaves, trace) for item in description[2]]
    if tag == _SEQUENCE:
        return description[1](items)
    callee, kwargs = description[1], {key: evaluate(x, leaves, trace) for key, x in description[3]}
    form = traced_form(callee) if trace else None
    return form(trace, items, kwargs) if trace and form else callee(*items, **kwargs)


@functools.cache
def method(name: str) -> Any:
    """Return a function that calls this method of its first argument. There is one for each name."""

    def call(owner: Any, /, *args: Any, **kwargs: Any) -> Any:
        return getattr(owner, name)(*args, **kwargs)

    call.__name__ = name
    return call
