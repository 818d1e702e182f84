"""Decides for each operation that gives a new array whether it goes on the tape, and puts it there.

Each function returns None where NumPy is to do the operation.
"""

import math
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from kerna._deferred import indices
from kerna._deferred.lazy import Lazy, Recipe, Value, current
from kerna._deferred.operands import DTYPES, Sparse
from kerna._deferred.tape import Tape
from kerna._deferred.templates import Template
from kerna._sparse import is_sparse

ARRAYS = (np.ndarray, Value)
NUMBERS = frozenset([bool, int, float, *(dtype.type for dtype in DTYPES)])
# A BLAS goes through an operand this much sooner than one of NumPy's own loops.
_PRODUCT_FACTOR = 4


def size_of(x: Any) -> int:
    return math.prod(x.shape) if type(x) in ARRAYS else 1


def is_selection(x: Any) -> bool:
    return type(x) is Value and x.is_selection


def is_number(x: Any) -> bool:
    return type(x) in NUMBERS or (type(x) in ARRAYS and not x.shape)


def is_worthwhile(tape: Tape, operands: Sequence[Any], size: int) -> bool:
    return size >= tape.least_elements or Value in map(type, operands)


def _snapshot(x: Any) -> Any:
    """Return an operand as it is now, whatever later happens to the Lazy or the list."""
    return tuple(map(_snapshot, x)) if type(x) in (tuple, list) else current(x)


def _derive(
    tape: Tape,
    callee: Any,
    args: Sequence[Any],
    kwargs: dict[str, Any],
    template: Template,
    leaves: list[Any],
) -> Lazy:
    if template.is_view:
        for leaf in leaves:
            if type(leaf) is Value:
                leaf.has_views = True
    return tape.derive(
        Recipe(callee, _snapshot(args), {key: _snapshot(x) for key, x in kwargs.items()}), template
    )


def elementwise(tape: Tape, callee: Any, args: Sequence[Any]) -> Lazy | None:
    if not tape.prepare():
        return None
    value = tape.elementwise(callee, *args)
    if value is not NotImplemented:
        return None if value is None else Lazy(value)
    # An operand is a view of a pending array, a selection, or of another kind.
    operands = list(map(current, args))
    if not all(type(x) in ARRAYS or type(x) in NUMBERS or x is None for x in operands):
        return None
    # Only numbers and selections by the same mask are sure to fit a selection.
    has_selection = any(map(is_selection, operands))
    if has_selection and not all(is_selection(x) or is_number(x) for x in operands):
        return None
    found = tape.find(callee, operands, {}, is_elementwise=True)
    if found is None or found[0].is_view:
        return None
    if has_selection:
        return _derive(tape, callee, operands, {}, *found)
    (step,) = found[0].steps
    return Lazy(tape.add(step, step.shape, *found[1]))


def function(
    tape: Tape,
    callee: Any,
    args: Sequence[Any],
    kwargs: dict[str, Any],
    *,
    may_raise: bool | None = None,
    is_forced: bool = False,
) -> Any:
    """Record a call. If it may raise for some values, it is computed at once.

    The template tells whether it may, unless the caller knows better.
    """
    found = tape.find(callee, args, kwargs) if tape.prepare() else None
    if found is None:
        return None
    template, leaves = found
    if template.steps[0].is_update or not (is_forced or is_worthwhile(tape, leaves, template.size)):
        return None
    may_raise = template.may_raise if may_raise is None else may_raise
    if len(args) + len(kwargs) > 1 and any(map(is_selection, map(current, args))):
        others = [x for x in map(current, (*args, *kwargs.values())) if type(x) in ARRAYS and x.shape]
        may_raise |= len(others) > 1  # Their lengths may differ.
    if template.is_view or template.is_selection:
        is_of_pending = bool(args) and type(current(args[0])) is Value  # Any other view costs NumPy nothing.
        if template.sequence or not is_of_pending or may_raise:
            return None
        return _derive(tape, callee, args, kwargs, template, leaves)
    if template.has_sparse:
        leaves = [x.matrix if type(x) is Sparse else x for x in leaves]
    else:
        tape.total_bytes += template.size  # It reads a byte or more for each element.
    values = [tape.add(step, step.shape, *leaves) for step in template.steps]
    if may_raise:
        tape.compute_soon(values)
    return template.sequence(map(Lazy, values)) if template.sequence else Lazy(values[0])


def is_read_only(tape: Tape, callee: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> bool:
    """Whether a call is known to change nothing, so that NumPy may run it while the tape waits."""
    found = tape.find(callee, args, kwargs)
    return found is not None and not found[0].steps[0].is_update


def product(tape: Tape, callee: Any, a: Any, b: Any) -> Any:
    a, b = current(a), current(b)
    if type(a) in ARRAYS and type(b) in ARRAYS:
        inner = max(a.shape[-1], 1) if a.shape else 1
        size = max(size_of(a), size_of(b), size_of(a) * size_of(b) // inner**2)  # of an operand or the result
        return (
            function(tape, callee, (a, b), {})
            if is_worthwhile(tape, (a, b), size // _PRODUCT_FACTOR)
            else None
        )
    matrix, other = (b, a) if type(a) in ARRAYS else (a, b)
    if type(other) not in ARRAYS or is_selection(other) or not _is_compressed(matrix):
        return None
    if len(other.shape) not in (1, 2) or not is_worthwhile(tape, [other], matrix.data.size):
        return None
    operands = (Sparse(a), b) if a is matrix else (a, Sparse(b))
    return function(tape, operator.matmul, operands, {}, is_forced=True)


def _is_compressed(x: Any) -> bool:
    is_scipys = type(x).__module__.startswith("scipy.") and is_sparse(x)
    return is_scipys and x.format in ("csr", "csc") and x.ndim == 2


def subscript(tape: Tape, container: Any, index: Any) -> Any:
    if not tape.prepare():
        return None
    source, parts = current(container), indices.parts_of(index)
    if type(source) not in ARRAYS or is_selection(source):
        return None
    if all(map(indices.is_basic, parts)):
        # A part of a pending array would be computed again for each use.
        is_whole = type(source) is Value and all(map(indices.keeps_all, parts))
        return function(tape, operator.getitem, (source, parts), {}) if is_whole else None
    if any(map(indices.is_mask, parts)):
        is_large = is_worthwhile(tape, (source, *parts), size_of(source))
        found = tape.find(operator.getitem, (source, parts), {}) if is_large else None
        if found is None or not found[0].is_selection:
            return None
        return _derive(tape, operator.getitem, (source, parts), {}, *found)
    if not indices.is_gather(parts) or not is_worthwhile(tape, parts, indices.gathered_size(source, parts)):
        return None
    result = function(tape, operator.getitem, (source, parts), {}, may_raise=False)
    if result is not None and not indices.are_in_range(source, parts):
        tape.flush("its indices are checked as they are used")
    return result
