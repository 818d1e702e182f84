"""Records calls of NumPy's and SciPy's functions. Each function returns None where the callee is to run."""

import math
from typing import Any

import numpy as np

from kerna._deferred import operations, writes
from kerna._deferred.lazy import Value, current, holds_lazy
from kerna._deferred.operations import ARRAYS
from kerna._deferred.tape import Tape
from kerna._tracing.signatures import VIEWS
from kerna._tracing.stand_ins import FILLERS

# For some weights the first two raise where Kerna does not. The others cost NumPy little.
_LEFT_TO_NUMPY = frozenset(["average", "cov", "empty", "empty_like", "arange", "eye", "identity"])
_ALL_PAIRS = frozenset(["outer", "kron", "meshgrid", "einsum"])
_ELEMENTWISE = (np.where, np.clip)


def _has_large(tape: Tape, operands: Any) -> bool:
    for x in map(current, operands):
        kind = type(x)
        if kind is Value or (kind is np.ndarray and x.size >= tape.least_elements):
            return True
        if kind is tuple and holds_lazy(x):
            return True
    return False


def _may_give_large(tape: Tape, callee: Any, args: tuple[Any, ...]) -> bool:
    """Whether the result may be large though no operand is."""
    if callee in FILLERS:
        shape = args[0] if args and type(args[0]) is tuple else args[:1]
        return all(type(x) is int for x in shape) and math.prod(shape) >= tape.least_elements
    if callee.__name__ not in _ALL_PAIRS:
        return False
    return math.prod(x.size for x in map(current, args) if type(x) is np.ndarray) >= tape.least_elements


def record_ufunc(tape: Tape, ufunc: np.ufunc, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    if ufunc.nout != 1 or len(args) < ufunc.nin:
        return None
    if len(args) == ufunc.nin and not kwargs:
        if ufunc is np.matmul:
            return operations.product(tape, ufunc, *args)
        return (
            record_function(tape, ufunc, args, {})
            if ufunc.signature
            else operations.elementwise(tape, ufunc, args)
        )
    inputs, (out, *others) = args[: ufunc.nin], [*args[ufunc.nin :], *kwargs.values()]
    if others or kwargs.keys() - {"out"} or ufunc.signature or type(target := current(out)) not in ARRAYS:
        return None
    result = operations.elementwise(tape, ufunc, inputs)
    # An assignment would also take a result with more axes.
    fits = result is not None and result.value.shape == target.shape
    return out if fits and writes.assign(tape, out, ..., result) else None


def record_function(tape: Tape, callee: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    name = callee.__name__
    first = current(args[0]) if args else None
    if name in _LEFT_TO_NUMPY or "out" in kwargs or (name in VIEWS and type(first) is np.ndarray):
        return None
    if not kwargs and len(args) == 3 and callee in _ELEMENTWISE:
        return operations.elementwise(tape, callee, args)
    if not kwargs and len(args) == 2 and name == "dot":
        return operations.product(tape, callee, *args)
    if not (
        _has_large(tape, args) or _has_large(tape, kwargs.values()) or _may_give_large(tape, callee, args)
    ):
        return None
    return operations.function(tape, callee, args, kwargs)


def only_reads(tape: Tape, callee: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> bool:
    """Whether a call on arrays and numbers is known to change none of them."""
    if "out" in kwargs:
        return False
    if type(callee) is np.ufunc:
        return len(args) <= callee.nin
    if callee in FILLERS or callee.__name__ in VIEWS or callee.__name__ in _LEFT_TO_NUMPY:
        return True
    return operations.is_read_only(tape, callee, args, kwargs)
