"""Turns one operation into text of the language, by tracing it once for each form of its operands."""

import dataclasses
import math
import re
import sys
from typing import Any, NamedTuple

import numpy as np

from kerna._deferred.lazy import Value
from kerna._deferred.operands import DTYPES, Description, Operation, Sparse, evaluate
from kerna._tracing import failures
from kerna._tracing.statements import Statement
from kerna._tracing.trace import Trace, TraceError, reason_of
from kerna._tracing.tracer import Tracer, stand_in

_MOST_TEMPLATES = 8192
# Their work goes by the size of the result, however large an operand is.
_LOOKUPS = frozenset(["getitem", "take", "take_along_axis", "searchsorted", "interp", "diag", "trace"])


class Step(NamedTuple):
    """How one result is computed. The extension module reads the first four fields by position."""

    text: str  # The field `name` is the result's name, and the others are the leaves.
    dtype: np.dtype[Any]
    is_scalar: bool  # whether NumPy gives a scalar, which no write can change
    is_update: bool  # whether it is the new value of the first leaf, which NumPy changes in place
    shape: tuple[int, ...]  # for the leaves that it was traced on
    description: Description
    item: int | None  # its position, if the operation gives a sequence


@dataclasses.dataclass(frozen=True, slots=True)
class Template:
    steps: tuple[Step, ...]
    sequence: type | None  # the class of the result, if that is a tuple or a list
    is_selection: bool
    is_view: bool  # whether NumPy's result may share a leaf's memory
    may_raise: bool  # for some values
    has_sparse: bool
    size: int  # of the largest result, or leaf that is read whole


_found: dict[Description, Template | str] = {}


def find(operation: Operation) -> Template | str:
    """Return the operation's template, or else why it has none."""
    found = _found.get(operation.description)
    if found is None:
        if len(_found) >= _MOST_TEMPLATES:
            _found.clear()
        try:
            found = _trace(operation)
        except Exception as error:  # If the operation is at fault, NumPy will raise its own error.
            found = reason_of(error, has_place=False)
        _found[operation.description] = found
    return found


def _example(leaf: Any) -> Any:
    if hasattr(leaf, "dtype") and leaf.dtype not in DTYPES:
        raise TraceError(f"Kerna does not take the dtype {leaf.dtype}")
    if type(leaf) is Value and leaf.is_scalar:
        return leaf.dtype.type()
    return np.broadcast_to(np.zeros((), leaf.dtype), leaf.shape) if type(leaf) in (Value, Sparse) else leaf


def _trace(operation: Operation) -> Template:
    trace = Trace()
    leaves = [
        stand_in(trace, trace.add_argument(f"a{i}", x), x, is_argument=True)
        for i, x in enumerate(map(_example, operation.leaves))
    ]
    result = evaluate(operation.description, leaves, trace)
    if any(x._memory.writes for x in leaves[1:]):
        raise TraceError("it changes another operand than its first")
    for reason in filter(None, map(failures.leniency, trace.operations)):
        raise TraceError(reason)
    is_update = bool(leaves) and leaves[0]._memory.writes > 0
    is_sequence = not is_update and type(result) in (tuple, list)
    results = [leaves[0]] if is_update else result if is_sequence else [result]
    if trace.captured or not results or any(type(x) is not Tracer or x.dtype not in DTYPES for x in results):
        raise TraceError("it gives no array that a program computes")
    steps = tuple(
        Step(
            text=_text(trace, x),
            dtype=x.dtype,
            is_scalar=not x._is_mutable,
            is_update=is_update,
            shape=x._layout()[1],
            description=operation.description,
            item=i if is_sequence else None,
        )
        for i, x in enumerate(results)
    )
    read_whole = () if operation.description[1].__name__ in _LOOKUPS else operation.leaves
    return Template(
        steps=steps,
        sequence=type(result) if is_sequence else None,
        is_selection=any(x._node.is_selection for x in results),
        is_view=not is_update and any(x._memory.is_callers for x in results),
        may_raise=any(map(failures.may_raise, trace.operations)),
        has_sparse=Sparse in map(type, operation.leaves),
        size=max(math.prod(getattr(x, "shape", ())) for x in (*read_whole, *steps)),
    )


def _text(trace: Trace, result: Tracer) -> str:
    if result._node.is_selection:
        return ""
    statement = Statement(trace)
    *lines, last = trace.write(statement.data(result), statement.operands)[0].splitlines()
    text = "\n".join([*(line for line in lines if not line.startswith("inputs")), f"{{name}} = {last}"])
    return sys.intern(re.sub(r"\ba(\d+)\b", r"{\1}", re.sub(r"\bt(\d+)\b", r"{name}_\1", text)))
