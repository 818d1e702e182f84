"""The operations that wait, and the flush that runs them as one program."""

import contextvars
import functools
import weakref
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np

from kerna import _core
from kerna._deferred import templates
from kerna._deferred.lazy import Lazy, LazyMethod, Recipe, Value, current, holds_lazy
from kerna._deferred.operands import Operation, UnsupportedError, evaluate
from kerna._deferred.templates import Step, Template
from kerna._kinds import ERROR_VARIABLE, MISSING, error_state, traps_errors
from kerna._tiers.race import Workload
from kerna._tiers.report import Report

# A step's text, and then where each leaf comes from: an earlier entry by its index, or input i as ~i.
Entry: TypeAlias = tuple[Any, ...]
# Takes the entries, and the indices of those that are outputs. Returns the program and its inputs' indices.
Assembler: TypeAlias = Callable[[tuple[Entry, ...], tuple[int, ...]], tuple[_core.Program, list[int]]]

# An operation on fewer elements takes NumPy less time than it takes to record it and launch a kernel.
LEAST_ELEMENTS = 2**13

_MOST_VALUES = 256
_MOST_PROGRAMS = 256


def assembler(compile: Callable[[str], _core.Program]) -> Assembler:
    @functools.lru_cache(_MOST_PROGRAMS)
    def assemble(entries: tuple[Entry, ...], outputs: tuple[int, ...]) -> tuple[_core.Program, list[int]]:
        lines = [
            text.format(*(f"v{i}" if i >= 0 else f"x{~i}" for i in sources), name=f"v{index}")
            for index, (text, *sources) in enumerate(entries)
        ]
        listed = ", ".join(f"v{index}" for index in outputs)
        program = compile("\n".join([*lines, listed]))
        return program, [int(name[1:]) for name in program.input_names]

    return assemble


class Tape(_core.Tape):
    """The state of one call of a jitted function."""

    def __init__(self, assemble: Assembler, package: str, report: Report | None = None):
        self.package = package  # the jitted function's, whose code is followed
        self.report = report
        self.least_elements, self.most_values = LEAST_ELEMENTS, _MOST_VALUES
        self.error_variable, self.quiet_error_state = ERROR_VARIABLE, MISSING
        self.uses_extension = False  # whether it has called a method that NumPy lacks
        self.due = ""  # why the last operation cannot wait, if that is so
        # For each loop and function: how often it has run with nothing recorded, and `operations` then.
        self._idleness: dict[object, tuple[int, int]] = {}
        self._assemble = assemble
        self._target: Any = None  # the array that the last entry is written to
        self._kept: Sequence[Value] = ()

    @property
    def workload(self) -> Workload:
        """What NumPy would have done for the operations that were recorded."""
        return Workload(self.operations, self.total_bytes, self.largest_bytes)

    # Recording

    def prepare(self) -> bool:
        """Return whether an operation may be recorded now. This may compute its operands."""
        if len(self.values) >= _MOST_VALUES:
            self.flush(f"a program holds at most {_MOST_VALUES} operations")
        if (state := error_state()) is self.quiet_error_state:
            return True
        if traps_errors(state):
            self._refuse("np.errstate asks for floating-point errors")
            return False
        self.quiet_error_state = state
        return True

    def is_idle(self, what: object, most: int) -> bool:
        """Count a round of a loop or a call. Return whether that many in a row have recorded nothing."""
        count, operations = self._idleness.get(what, (0, -1))
        if count < most:
            count = count + 1 if operations == self.operations else 0
            self._idleness[what] = count, self.operations
        return count >= most

    def _refuse(self, reason: str) -> None:
        if self.report:
            self.report.add_refusal(reason)

    def find(
        self, callee: Any, args: Sequence[Any], kwargs: dict[str, Any], is_elementwise: bool = False
    ) -> tuple[Template, list[Any]] | None:
        """Return an operation's template and its leaves."""
        try:
            operation = Operation(callee, args, kwargs, is_elementwise)
        except UnsupportedError as error:
            self._refuse(str(error))
            return None
        found = templates.find(operation)
        if isinstance(found, str):
            self._refuse(found)
            return None
        return found, operation.leaves

    def learn(self, callee: Any, operands: tuple[Any, ...]) -> tuple[Step, bytes] | None:
        """Give elementwise() the step for operands like these, and the positions of its leaves."""
        found = self.find(callee, operands, {}, is_elementwise=True)
        if found is None or found[0].is_view or found[0].sequence:
            return None
        template, leaves = found
        positions: list[int] = []  # Leaves come in the order of the operands, and equal numbers stay apart.
        for position, x in enumerate(operands):
            if len(positions) < len(leaves) and leaves[len(positions)] is x:
                positions.append(position)
        return template.steps[0], bytes(positions)

    def derive(self, recipe: Recipe, template: Template) -> Lazy:
        (step,) = template.steps
        value = Value(step.dtype, step.shape, step.is_scalar)
        value.recipe, value.is_selection = recipe, template.is_selection
        self.values.append(weakref.ref(value))
        return Lazy(value)

    def write_last(self, target: np.ndarray[Any, Any]) -> None:
        self._target, self.due = target, "it writes to an array"

    def compute_soon(self, values: Sequence[Value]) -> None:
        """Have the next flush come at once, and compute these even if nothing uses them."""
        self._kept, self.due = values, "it may raise for some values"

    # Running

    def flush(self, reason: str) -> None:
        if not self.values:
            return
        live = [value for reference in self.values if (value := reference()) is not None]
        entries, steps, inputs, target = self.entries, self.steps, self.inputs, self._target
        self._target, self._kept, self.due = None, (), ""
        computed = [value for value in live if value.entry >= 0]
        outputs = [value.entry for value in computed]
        has_derived = len(computed) < len(live)
        # A selection must be taken before the write changes what it reads.
        writes_later = has_derived and target is not None and any(value.is_selection for value in live)
        if target is not None:
            outputs.append(len(entries) - 1)
        if self.report:
            self.report.add_flush(reason, has_program=bool(outputs))
        # An interrupt leaves the tape as it is, apart from the write, for code that catches it.
        results = self._run(tuple(outputs), None if writes_later else target) if outputs else ()
        self.clear()
        if results is None:
            _run_with_numpy(entries, steps, inputs, live, writes=target is not None)
            return
        for value, result in zip(computed, results, strict=False):
            value.result = result if value.shape or value.is_scalar else np.asarray(result)
        if has_derived:
            _make_derived(live)
        if writes_later:
            target[...] = results[-1]

    def _run(self, outputs: tuple[int, ...], target: Any) -> Sequence[Any] | None:
        """Return None if the program fails. NumPy then raises its own error, or does what Kerna could not."""
        try:
            program, order = self._assemble(tuple(self.entries), outputs)
            operands = map(self.inputs.__getitem__, order)
            if target is None:
                results = program(*operands)
            else:
                results = program(*operands, out=(None,) * (len(outputs) - 1) + (target,))
        except (ArithmeticError, LookupError, RuntimeError, TypeError, ValueError) as error:
            self._refuse(f"its program raised {error!r}")
            return None
        return results if len(outputs) > 1 else [results]

    def real(self, x: Any, reason: str) -> Any:
        """Return what the plain function would hold in place of a value."""
        kind = type(x)
        if kind is Lazy:
            if x.value.result is None:
                self.flush(reason)
            return x.value.result
        if kind is LazyMethod:
            return getattr(self.real(x.owner, reason), x.name)
        return self.all_real(x, reason) if kind is tuple and holds_lazy(x) else x

    def all_real(self, items: Sequence[Any], reason: str) -> tuple[Any, ...]:
        return tuple([self.real(item, reason) for item in items])

    def flattened(self, items: tuple[Any, ...]) -> tuple[Any, ...]:
        """Return the items for a tuple, in which no other tuple may hold a Lazy."""
        if tuple not in map(type, items) or not any(type(x) is tuple and holds_lazy(x) for x in items):
            return items
        return self.all_real(items, "it goes into nested tuples")


def _filled(x: Any) -> Any:
    return tuple(map(_filled, x)) if type(x) is tuple else current(x)


def _make_derived(values: Sequence[Value]) -> None:
    for value in values:
        if value.recipe:
            callee, args, kwargs = value.recipe
            value.result = callee(*_filled(args), **{key: _filled(x) for key, x in kwargs.items()})
            value.recipe = None


def _run_with_numpy(
    entries: Sequence[Entry],
    steps: Sequence[Step],
    inputs: Sequence[Any],
    live: Sequence[Value],
    *,
    writes: bool,
) -> None:
    """Run a tape one operation at a time. Only the last may raise, and the values before it stay usable."""
    results: list[Any] = []

    def run(index: int, *, in_place: bool) -> None:
        step = steps[index]
        leaves = [results[i] if i >= 0 else inputs[~i] for i in entries[index][1:]]
        if step.is_update and not in_place:
            leaves[0] = leaves[0].copy("K")
        result = evaluate(step.description, leaves)
        results.append(leaves[0] if step.is_update else result if step.item is None else result[step.item])

    try:
        for index in range(len(entries) - writes):
            run(index, in_place=False)
    finally:
        done = [value for value in live if value.entry < len(results)]
        for value in done:
            if value.entry >= 0:
                value.result = results[value.entry]
        _make_derived(done)
    if writes:
        run(len(entries) - 1, in_place=True)


current_tape: contextvars.ContextVar[Tape] = contextvars.ContextVar("kerna_tape")
