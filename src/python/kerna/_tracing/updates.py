"""Assignments, a ufunc's at, and histograms on traced values, as statements of the language."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import kerna._tracing.statements as statements
import kerna._tracing.tracer as tracer
from kerna._tracing.memory import write
from kerna._tracing.trace import TraceError


def _check_target(x: object, what: str) -> tracer.Tracer:
    if not isinstance(x, tracer.Tracer):
        raise TraceError(
            f"cannot trace {what} on an array that is not traced: make it from one that is, as "
            "np.zeros_like(x, shape=n) does, or pass it as an argument"
        )
    if x._from_list:
        raise TraceError(f"cannot trace {what} on a list: pass an array")
    if not x._is_mutable:
        raise TypeError(f"{what} needs an array, not a scalar")
    return x


def assign(x: tracer.Tracer, index: object, value: object) -> None:
    _check_target(x, "x[i] = v")
    statement = statements.Statement(x._trace)
    part = f"{statement.data(x)}{statement.brackets(index)}"
    # Python ends `x[1:] += v` by assigning the view to itself.
    view = value._view if isinstance(value, tracer.Tracer) else None
    is_same_part = view and view.made.text == part and view.made.operands[1:] == statement.operands[1:]
    if view and is_same_part and view.base is x:
        return
    write(x, statement.array("x[i] = v", f"{part} = {statement.data(value)}", updates=True), "x[i] = v")


def apply_at(x: tracer.Tracer, name: str, args: Sequence[Any]) -> None:
    what = f"np.{name}.at"
    if len(args) != 3:
        raise TraceError(f"cannot trace {what}: Kerna has at only for some functions of two operands")
    target, statement = _check_target(args[0], what), statements.Statement(x._trace)
    text = f"{what}({statement.data(target)}, {statement.setting(args[1])}, {statement.data(args[2])})"
    write(target, statement.array(what, text, updates=True), what)


def histogram(
    a: Any, bins: Any = 10, range: Any = None, density: Any = None, weights: Any = None
) -> tuple[tracer.Tracer, ...]:
    if isinstance(bins, str):
        raise TraceError(
            f"cannot trace np.histogram with bins={bins!r}: give a number of bins, or their edges"
        )
    trace = statements.tracers_in((a, bins, range, weights))[0]._trace
    statement = statements.Statement(trace)
    texts = [statement.data(a), statement.data(bins) if isinstance(bins, list) else statement.setting(bins)]
    if isinstance(range, list | tuple):  # Each end keeps its own dtype, which decides that of the edges.
        texts.append(f"range=[{', '.join(map(statement.data, range))}]")
    elif range is not None:
        texts.append(f"range={statement.data(range)}")
    if density:
        texts.append("density=True")
    if weights is not None:
        texts.append(f"weights={statement.data(weights)}")
    call = f"np.histogram({', '.join(texts)})"
    return tuple(tracer.Tracer(trace, statement.array("np.histogram", f"{call}[{i}]")) for i in (0, 1))
