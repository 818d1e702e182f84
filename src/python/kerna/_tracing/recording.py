"""Traces a whole function: lifts its arguments, runs it, and makes its results the program's outputs."""

import _thread
import contextvars
import dataclasses
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from kerna._arguments import Parameters
from kerna._tracing.statements import Statement
from kerna._tracing.trace import Node, Trace, TraceError, refuse_matrix
from kerna._tracing.tracer import Tracer, stand_in
from kerna._trees import NUMBERS, is_array, leaves_in, map_leaves, refuse_huge

# The trace that is being made of code as it was written. A jitted function that such code calls joins it.
open_trace: contextvars.ContextVar[Trace | None] = contextvars.ContextVar("kerna_trace", default=None)


@dataclasses.dataclass(slots=True)
class Recording:
    source: str
    places: list[str]  # where each line came from
    written: list[int]  # the inputs that the function changes, which are also the program's last outputs
    unused: list[Node]  # operations that no output needs
    uncomputed: list[Node]  # those, and the ones that are needed only for their shapes


@dataclasses.dataclass(slots=True)
class AsWritten:
    recording: Recording
    inputs: list[Any]
    returned: Any  # with tracers in it
    is_bare: bool

    def rebuild(self, outputs: Any) -> Any:
        """Return the function's result, from the outputs of a program that changes no argument."""
        rest = iter([outputs] if self.is_bare else outputs)
        return map_leaves(lambda leaf: next(rest) if is_output(leaf, ()) else leaf, self.returned)


def lift_arguments(
    trace: Trace,
    parameters: Parameters,
    args: Sequence[Any],
    kwargs: dict[str, Any],
    other: Callable[[Any], Any] = lambda leaf: leaf,
) -> tuple[list[Any], dict[str, Any], list[Tracer], list[Any]]:
    """Return the arguments with tracers in them, the tracers, and the values that they stand for."""
    tracers, values = [], []

    def lift(name: str, value: Any) -> Tracer:
        refuse_matrix(value, repr(name))
        tracers.append(stand_in(trace, trace.add_argument(name, value), value, is_argument=True))
        values.append(value)
        return tracers[-1]

    return *parameters.map_inputs(lift, args, kwargs, other), tracers, values


def is_output(leaf: object, inputs: Sequence[Tracer]) -> bool:
    """Whether a part of a result is computed by the program. A changed argument stands for itself."""
    if type(leaf) in NUMBERS or is_array(leaf):
        return not any(leaf is x and x._memory.writes for x in inputs)
    if leaf is None or isinstance(leaf, str | np.dtype):
        return False
    raise TraceError(
        f"cannot trace a function that returns a {type(leaf).__name__}: "
        "return arrays and numbers, alone or in tuples, lists and dicts"
    )


def finish(trace: Trace, inputs: Sequence[Tracer], results: Sequence[Any], *, is_bare: bool) -> Recording:
    """Write the program. With `is_bare`, one output is not put into a tuple."""
    statement = Statement(trace)
    written = [position for position, x in enumerate(inputs) if x._memory.writes]
    outputs = [statement.data(x) for x in (*results, *(inputs[position] for position in written))]
    if not outputs:
        raise TraceError("cannot trace a function that returns no array and changes no argument")
    text = ", ".join(outputs) + ("," if len(outputs) == 1 and not is_bare else "")
    needed = set(trace.needed_for(statement.operands))
    unused = [node for node in trace.operations if node not in needed]
    computed = set(trace.needed_for(statement.operands, for_values=True))
    uncomputed = [node for node in trace.operations if node not in computed]
    return Recording(*trace.write(text, statement.operands), written, unused, uncomputed)


def record_as_written(
    function: Callable[..., Any], parameters: Parameters, args: Sequence[Any], kwargs: dict[str, Any]
) -> AsWritten:
    """Trace a function with no proof that it is pure."""
    trace = Trace()
    token = open_trace.set(trace)
    try:
        args, kwargs, tracers, values = lift_arguments(trace, parameters, args, kwargs)
        returned = function(*args, **kwargs)
        refuse_huge(returned, "the result")
        results = [leaf for leaf in leaves_in(returned) if is_output(leaf, tracers)]
        is_bare = any(x is returned for x in results)
        recording = finish(trace, tracers, results, is_bare=is_bare)
        return AsWritten(recording, values + trace.captured, returned, is_bare)
    finally:
        trace.is_open = False
        open_trace.reset(token)


def belongs_to(trace: Trace, args: Sequence[Any], kwargs: dict[str, Any]) -> bool:
    """Whether a call is to join the trace. A new thread may inherit `open_trace`, and yet do other work."""
    return trace.is_open and (
        trace.thread == _thread.get_ident() or any(isinstance(x, Tracer) for x in leaves_in((args, kwargs)))
    )


def join(
    trace: Trace,
    function: Callable[..., Any],
    parameters: Parameters,
    args: Sequence[Any],
    kwargs: dict[str, Any],
) -> Any:
    """Make a jitted function's call a part of its caller's trace."""
    if not parameters.has_out and kwargs.pop("out", None) is not None:
        raise TraceError("cannot trace out= in a call within a traced function: write y[...] = f(x)")

    def lift(name: str, value: Any) -> Any:
        if isinstance(value, Tracer):
            value._read(trace)
            return value
        return value if type(value) in NUMBERS else stand_in(trace, trace.capture(value), value)

    args, kwargs = parameters.map_inputs(lift, args, kwargs)
    return function(*args, **kwargs)
