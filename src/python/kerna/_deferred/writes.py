"""Puts writes on the tape. Each function returns False where NumPy is to do the write.

A write to an array that exists becomes the last output of its program, which runs before anything else. A
write to a pending array only gives its Lazy a new value.
"""

import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from kerna._deferred import indices
from kerna._deferred.lazy import Value, current
from kerna._deferred.operands import DTYPES
from kerna._deferred.operations import ARRAYS, NUMBERS, is_number, is_selection, is_worthwhile, size_of
from kerna._deferred.tape import Tape


def _overwrite(target: Any, value: Any) -> None:
    target[...] = value


def _casts_safely(value: Any, target: Any) -> bool:
    """NumPy raises for some values in other casts, such as NaN to an integer."""
    if type(value) in (bool, int):
        return True
    dtype = np.dtype(float) if type(value) is float else value.dtype
    return bool(dtype == target.dtype or np.can_cast(dtype, target.dtype, "same_kind"))


def _target(tape: Tape, holder: Any, *, may_wait: bool) -> Any:
    """Return the array or the Value to write to, or None if the write cannot be recorded."""
    if not tape.prepare():
        return None
    target = current(holder)
    if type(target) is Value and (target.recipe or target.has_views or target.is_scalar or not may_wait):
        target = tape.real(holder, "it writes to a part of a computed array, or to one that has views")
    is_writable = type(target) is np.ndarray and target.flags.writeable and target.dtype in DTYPES
    return target if is_writable or type(target) is Value else None


def _update(tape: Tape, holder: Any, callee: Any, args: Sequence[Any], is_elementwise: bool = False) -> bool:
    """Record an operation that changes its first operand, which is `holder` or what that stands for."""
    value = tape.elementwise(callee, *args) if is_elementwise else NotImplemented
    if value is NotImplemented:
        found = tape.find(callee, args, {}, is_elementwise)
        if found is None or not (step := found[0].steps[0]).is_update:
            return False
        value = tape.add(step, step.shape, *found[1])
    if value is None:
        return False
    if type(args[0]) is Value:
        holder.replace(value)
    else:
        tape.write_last(args[0])
    return True


def _update_picked(tape: Tape, holder: Any, callee: Any, args: Sequence[Any]) -> bool:
    """Record an update through index arrays, in which NumPy touches only what they pick."""
    (target, parts, _), total_bytes = args, tape.total_bytes
    if not _update(tape, holder, callee, args):
        return False
    tape.total_bytes = total_bytes + indices.gathered_size(target, parts) * target.dtype.itemsize
    return True


def in_place(tape: Tape, callee: Any, holder: Any, operand: Any) -> bool:
    target, operand = _target(tape, holder, may_wait=True), current(operand)
    if target is None or is_selection(operand) or not (type(operand) in ARRAYS or type(operand) in NUMBERS):
        return False
    return _update(tape, holder, callee, (target, operand), is_elementwise=True)


def assign(tape: Tape, holder: Any, index: Any, assigned: Any) -> bool:
    has_mask = not indices.is_simple(index) and any(map(indices.is_mask, indices.parts_of(index)))
    if not has_mask and type(current(assigned)) is not Value:  # NumPy copies as quickly.
        return False
    target = _target(tape, holder, may_wait=has_mask and is_number(current(assigned)))
    parts, value = indices.parts_of(index), current(assigned)
    if (
        target is None
        or not (type(value) in ARRAYS or type(value) in NUMBERS)
        or not _casts_safely(value, target)
    ):
        return False
    if has_mask:
        fits = is_number(value) or is_selection(value)
        if not fits or not is_worthwhile(tape, (target, value, *parts), size_of(target)):
            return False
    elif type(value) is not Value or value.is_selection:
        return False
    elif all(map(indices.is_basic, parts)):
        try:
            part = target[parts if Ellipsis in parts else (*parts, ...)]
        except (IndexError, ValueError):
            return False
        return _update(tape, part, _overwrite, (part, value), is_elementwise=True)
    else:
        is_gather = indices.is_gather(parts)
        return is_gather and _update_picked(tape, holder, operator.setitem, (target, parts, value))
    return _update(tape, holder, operator.setitem, (target, parts, value))


def scatter(tape: Tape, callee: Any, holder: Any, index: Any, operand: Any) -> bool:
    """Record a ufunc's at. Kerna rounds values of another dtype sooner than NumPy does."""
    target = _target(tape, holder, may_wait=False)
    parts, value = indices.parts_of(index), current(operand)
    if target is None or is_selection(value) or not indices.is_gather(parts):
        return False
    if type(value) is not int and target.dtype != getattr(
        value, "dtype", float if type(value) is float else object
    ):
        return False
    is_large = is_worthwhile(tape, (value, *parts), indices.gathered_size(target, parts))
    return is_large and _update_picked(tape, target, callee, (target, parts, value))
