"""Takes CPython's bytecode apart into steps, and puts steps together again.

The formats are those of Python 3.11 and later. CPython describes them in InternalDocs/code_objects.md and
InternalDocs/exception_handling.md.
"""

import dataclasses
import dis
import itertools
import opcode
import types
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

_UNIT_BYTES = 2  # an opcode and its argument, or one entry of an inline cache
_LONGEST_LOCATION = 8  # in units
_LONG_FORM, _NO_LOCATION = 14, 15
_STARTS_ENTRY, _CONTINUES = 0x80, 0x40
_JUMPS = frozenset(dis.hasjrel)


class Handler(NamedTuple):
    """Where an exception goes, and how the stack is cut back first."""

    target: "Step"
    depth_and_lasti: int


@dataclasses.dataclass(eq=False, slots=True)
class Step:
    """One instruction, without its prefixes and caches."""

    name: str
    argument: int = 0
    value: Any = None  # what the argument stands for, such as a variable's name
    symbol: str = ""  # how `dis` shows it, such as "+="
    target: "Step | None" = None  # of a jump
    handler: Handler | None = None
    position: dis.Positions | None = None


def disassemble(code: types.CodeType) -> list[Step]:
    at_offset: dict[int, Step] = {}
    prefixes: list[int] = []
    for found in dis.get_instructions(code):
        prefixes.append(found.offset)
        if found.opname != "EXTENDED_ARG":
            step = Step(found.opname, found.arg or 0, found.argval, found.argrepr, position=found.positions)
            at_offset.update(dict.fromkeys(prefixes, step))
            prefixes = []
    steps = list(dict.fromkeys(at_offset.values()))
    for step in steps:
        if dis.opmap[step.name] in _JUMPS:
            step.target = at_offset[step.value]
    for entry in dis.Bytecode(code).exception_entries:  # type: ignore[attr-defined]
        handler = Handler(at_offset[entry.target], entry.depth << 1 | entry.lasti)
        for offset in at_offset.keys() & range(entry.start, entry.end, _UNIT_BYTES):
            at_offset[offset].handler = handler
    return steps


def _cache_units(name: str) -> int:
    sizes = vars(opcode)["_inline_cache_entries"]  # by number until Python 3.12, and then by name
    return int(sizes[dis.opmap[name]] if isinstance(sizes, list) else sizes.get(name, 0))


def _prefix_units(step: Step) -> int:
    return max(step.argument.bit_length() - 1, 0) // 8


def _units(step: Step) -> int:
    return _prefix_units(step) + 1 + _cache_units(step.name)


def _lay_out(steps: Sequence[Step]) -> dict[Step, int]:
    """Set the jumps' distances, and return where each step starts. A long jump grows, which moves others."""
    for step in steps:
        if step.target:
            step.argument = 0
    while True:
        sizes = list(map(_units, steps))
        starts = dict(zip(steps, itertools.accumulate(sizes, initial=0), strict=False))
        for step, size in zip(steps, sizes, strict=True):
            if step.target:
                step.argument = abs(starts[step.target] - starts[step] - size)
        if sizes == list(map(_units, steps)):
            return starts


def _instruction(step: Step) -> Iterator[int]:
    *prefixes, last = step.argument.to_bytes(_prefix_units(step) + 1, "big")
    for prefix in prefixes:
        yield from (dis.opmap["EXTENDED_ARG"], prefix)
    yield from (dis.opmap[step.name], last)
    yield from bytes(_UNIT_BYTES * _cache_units(step.name))


def _varint(number: int, *, low_first: bool) -> list[int]:
    groups = [number >> shift & 0x3F for shift in range(0, max(number.bit_length(), 1), 6)]
    *leading, last = groups if low_first else reversed(groups)
    return [*(group | _CONTINUES for group in leading), last]


def _exception_table(steps: Sequence[Step], starts: dict[Step, int]) -> Iterator[int]:
    for handler, group in itertools.groupby(steps, lambda step: step.handler):
        if handler:
            covered = list(group)
            fields = starts[covered[0]], sum(map(_units, covered)), starts[handler.target]
            first, *rest = itertools.chain.from_iterable(
                _varint(field, low_first=False) for field in (*fields, handler.depth_and_lasti)
            )
            yield from (first | _STARTS_ENTRY, *rest)


def _location_table(steps: Sequence[Step], line: int) -> Iterator[int]:
    for position, group in itertools.groupby(steps, lambda step: step.position):
        units = sum(map(_units, group))
        for start in range(0, units, _LONGEST_LOCATION):
            header = _STARTS_ENTRY | (min(units - start, _LONGEST_LOCATION) - 1)
            if position is None or position.lineno is None:
                yield header | _NO_LOCATION << 3
                continue
            yield header | _LONG_FORM << 3
            change, line = position.lineno - line, position.lineno
            columns = (0 if x is None else x + 1 for x in (position.col_offset, position.end_col_offset))
            for field in (abs(change) << 1 | (change < 0), (position.end_lineno or line) - line, *columns):
                yield from _varint(field, low_first=True)


def assemble(
    original: types.CodeType, steps: Sequence[Step], constants: Sequence[object], extra_stack: int
) -> types.CodeType:
    """Return code like the original that runs these steps."""
    starts = _lay_out(steps)
    return original.replace(
        co_code=bytes(itertools.chain.from_iterable(map(_instruction, steps))),
        co_consts=tuple(constants),
        co_stacksize=original.co_stacksize + extra_stack,
        co_exceptiontable=bytes(_exception_table(steps, starts)),
        co_linetable=bytes(_location_table(steps, original.co_firstlineno)),
    )
