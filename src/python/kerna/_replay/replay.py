"""A proved trace: its program, its guards, and how to make the function's result from the outputs."""

import dataclasses
import math
import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from kerna import _core
from kerna._arguments import Parameters
from kerna._replay.guards import Check, Guards, Slot
from kerna._replay.other_libraries import foreign_departure, is_within_scipy
from kerna._replay.prover import Prover
from kerna._replay.results import Form, form_of
from kerna._sparse import is_sparse
from kerna._tensors import is_torch
from kerna._tiers.race import Workload
from kerna._tracing import failures
from kerna._tracing.recording import Recording, finish
from kerna._tracing.signatures import VIEWS
from kerna._tracing.trace import Fact, Node, Trace, TraceError
from kerna._tracing.tracer import Tracer
from kerna._trees import NUMBERS

# An index, a view, an array that is not filled, or a ufunc's at.
_MAY_TOUCH_LITTLE = re.compile(
    r"\{\}\[|np\.(" + "|".join(sorted(VIEWS)) + r"|zeros|empty|empty_like|\w+\.at)\("
)
# Python's operators on numbers that may raise, where the language's give a value.
_MAY_RAISE = re.compile(r" (/|//|%|<<|>>) \{\}$| \*\* ")
_DIVIDES = re.compile(r" (/|//|%) \{\}$")


@dataclasses.dataclass(slots=True)
class Replay:
    program: _core.Program
    recording: Recording
    check: Check
    form: Form
    facts: set[Fact]  # those that the trace has pinned
    # Why the plain function may give another result, for arguments that are not NumPy's. Empty if it cannot.
    departure: str
    leniency: str  # why the plain function may raise where the program does not, if it may
    # What NumPy would do in the traced call, or None if the plain function cannot stand in for the program.
    workload: Workload | None
    is_simple: bool  # whether it serves any call that passes its guards, bar errstate and overlaps
    input_bytes: int = 0  # in the traced call, with lists counted as the arrays that they become
    is_only_meaning: bool = False  # whether the plain function has been seen to refuse the departure
    is_paid_for: bool = False  # whether it has been taken from a budget of traces

    def overlaps(self, inputs: list[Any]) -> bool:
        """Whether an argument that the function changes shares memory with another input."""
        written = self.recording.written
        return _core.may_overlap(inputs, written) and any(
            _overlap(inputs[position], other)
            for position in written
            for i, other in enumerate(inputs)
            if i != position
        )

    def workload_of(self, inputs: Sequence[Any]) -> Workload | None:
        return self.workload and self.workload.scaled(bytes_of(inputs) / (self.input_bytes or 1) or 1)

    def run(self, inputs: Sequence[Any], out: Any) -> Any:
        if self.recording.written:
            out = destinations(self.program, self.recording, inputs, out)
        return self.form(self.program(*inputs) if out is None else self.program(*inputs, out=out), inputs)

    def add_place(self, error: Exception) -> None:
        """Add a note to a program's error, with the line of the function that it comes from."""
        if found := re.match(r"line (\d+),", str(error)):
            line = int(found[1]) - 1
            origin = f", from {place}" if (place := self.recording.places[line]) else ""
            error.add_note(f"That line of the trace is `{self.program.source.splitlines()[line]}`{origin}.")


def destinations(program: _core.Program, recording: Recording, inputs: Sequence[Any], out: Any) -> Any:
    """Return the program's out=, from that of the call."""
    if not recording.written:
        return out
    changed = [inputs[position] for position in recording.written]
    count = len(program.output_names) - len(changed)
    given = (None,) * count if out is None else out if isinstance(out, tuple) else (out,)
    if len(given) != count:
        raise ValueError(f"out= needs an entry for each of the {count} results that is no changed argument")
    return (*given, *changed)


def _overlap(array: np.ndarray[Any, Any], other: Any) -> bool:
    if type(other) in NUMBERS or type(other) is list:
        return False
    try:
        return bool(np.shares_memory(array, np.asarray(other.data if is_sparse(other) else other)))
    except (TypeError, RuntimeError):  # NumPy has no view of it, so the array is none either.
        return False


def bytes_of(inputs: Sequence[Any]) -> int:
    return sum(x.nbytes for x in inputs if type(x) is np.ndarray)


def _workload(trace: Trace) -> Workload:
    workload = Workload()
    for node in trace.operations:
        if isinstance(node.example, tuple):
            is_cheap = _MAY_TOUCH_LITTLE.match(node.text) or node.is_selection or node.may_be_sparse
            itemsize = int(re.sub(r"\D", "", node.example[0]) or 8) // 8
            workload.add(0 if is_cheap else math.prod(node.example[1]) * itemsize)
    return workload


def _guard_arithmetic(trace: Trace, guards: Guards, argument_count: int) -> None:
    """Have each call do Python's own arithmetic where that may raise, as a division by zero does."""
    positions = {node: i for i, node in enumerate(trace.inputs[:argument_count])}

    def slot_of(node: Node) -> Slot | None:
        if node in positions:
            return guards.read(f"inputs[{positions[node]}]")
        if not node.is_weak:
            return None
        if not node.facts:
            return guards.constant(node.example)
        if node not in slots:
            operands = [slot for slot in map(slot_of, node.operands) if slot]
            is_known = len(operands) == len(node.operands)
            slots[node] = guards.read(node.text, *operands) if is_known else None
        return slots[node]

    slots: dict[Node, Slot | None] = {}
    for node in trace.operations:
        if not node.is_weak or not _MAY_RAISE.search(node.text):
            continue
        if slot := slot_of(node):
            guards.require("type({}) is not complex", slot)
        elif _DIVIDES.search(node.text) and (divisor := slot_of(node.operands[-1])):
            guards.require("{} != 0", divisor)


def _guard_unused(trace: Trace, recording: Recording) -> None:
    """An operation that the program leaves out must still raise where NumPy's would."""
    for node in recording.unused:
        if not node.is_weak:
            trace.pin(node.facts)
    for node in filter(failures.may_raise, recording.uncomputed):
        raise TraceError(
            f"cannot trace a function that never uses the values of a result that may raise ({node.place})"
        )


def _leniency(trace: Trace) -> str:
    return next(
        (f"{why} ({node.place})" for node in trace.operations if (why := failures.leniency(node))), ""
    )


def prove(
    function: Callable[..., Any],
    parameters: Parameters,
    args: Sequence[Any],
    kwargs: dict[str, Any],
    compile: Callable[[str], _core.Program],
    most_rounds: int,
) -> Replay:
    """Trace a call, with no effect on anything. Raise an exception if no program can take its place."""
    prover = Prover(function, most_rounds)
    try:
        form, results, is_bare = form_of(prover.run(parameters, args, kwargs), prover)
        recording = finish(prover.trace, prover.tracers, results, is_bare=is_bare)
        return _replay_of(prover, recording, compile(recording.source), form, results)
    finally:
        prover.close()


def _replay_of(
    prover: Prover, recording: Recording, program: _core.Program, form: Form, results: Sequence[Any]
) -> Replay:
    trace, membrane = prover.trace, prover.membrane
    _guard_arithmetic(trace, membrane.guards, len(prover.tracers))
    _guard_unused(trace, recording)
    captured = [membrane.captured.get(id(x)) or membrane.guards.constant(x) for x in trace.captured]

    others = [
        x
        for x in (*prover.values, *membrane.foreign_arrays)
        if type(x) not in (*NUMBERS, list) and not isinstance(x, np.ndarray | np.generic)
    ]
    # Arrays that come through DLPack, as JAX's do, follow the array API, which NumPy's meaning fits.
    foreign = [x for x in others if is_torch(x) or not (is_sparse(x) or hasattr(x, "__dlpack__"))]
    if any(type(x) is np.ndarray and not x.dtype.isnative for x in prover.values + trace.captured):
        trace.departure = trace.departure or "works on an array in another byte order, which copies keep"
    departure = trace.departure or (foreign_departure(prover, foreign) if foreign else "")
    if prover.uses_extension and not foreign:  # The plain function cannot run at all.
        departure = ""
    leniency = "" if prover.uses_extension or departure else _leniency(trace)
    gives_numbers = any(type(x) in NUMBERS or (isinstance(x, Tracer) and x._node.is_weak) for x in results)
    is_interchangeable = not (departure or prover.uses_extension or gives_numbers) and (
        not others or (all(map(is_sparse, others)) and is_within_scipy(prover))
    )
    return Replay(
        program=program,
        recording=recording,
        check=membrane.guards.compile(captured),
        form=form,
        facts=trace.pinned_facts(),
        departure=departure,
        leniency=leniency,
        workload=_workload(trace) if is_interchangeable else None,
        is_simple=not (departure or leniency),
    )
