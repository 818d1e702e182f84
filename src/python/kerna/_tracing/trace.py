"""The record of a traced function's operations, and the program text that it becomes.

The library itself infers each operation, as a program of one line. So tracing has no rules of its own for
dtypes and shapes, and an error is raised in the line of the function that causes it.
"""

import _thread
import dataclasses
import functools
import os
import re
import sys
import traceback
import unicodedata
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from types import FrameType
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from kerna import _core
from kerna._sparse import is_sparse

Number: TypeAlias = bool | int | float
Layout: TypeAlias = tuple[str, tuple[int, ...]]

# The paths of Kerna's code and of NumPy's start with these.
_NOT_USERS = str(Path(__file__).parent.with_name("_")), f"{Path(np.__file__).parent}{os.sep}"
_SELECTION_AS_OUTPUT = "x[mask] cannot be an output"
_READS_A_SHAPE = re.compile(r"\{\}\.shape|np\.\w+_like\(\{\}")  # of the first operand
_GIVES_DENSE = re.compile(r"np\.(sum|mean|toarray)\(")
_DENSE_IF_AN_OPERAND_IS = re.compile(r"\{\} [-+@] \{\}|np\.(dot|matmul)\(\{\}, \{\}\)")


class TraceError(TypeError):
    """A function under kerna.jit does something that a program cannot."""

    __module__ = "kerna"


def reason_of(error: Exception, *, has_place: bool = True) -> str:
    """Return what went wrong in a trace as a phrase, without the advice."""
    # NumPy may have wrapped it in an error of its own.
    cause = error.__cause__ if isinstance(error.__cause__, TraceError) else error
    text = re.sub(r"^cannot trace (a function that )?", lambda found: "it " * bool(found[1]), str(cause))
    # What is found after the function has returned has only the place of its caller.
    text = text.partition(";")[0].removesuffix(f" ({user_place()})")
    places = [
        _place(frame, line)
        for frame, line in traceback.walk_tb(error.__traceback__)
        if not frame.f_code.co_filename.startswith(_NOT_USERS)
    ]
    return f"{text} ({places[-1]})" if has_place and places and places[-1] not in text else text


def refuse_matrix(value: object, name: str) -> None:
    """Refuse the classes whose operators are not those of arrays."""
    if isinstance(value, np.matrix):
        advice = "np.asarray(m)"
    elif isinstance(value, getattr(sys.modules.get("scipy.sparse"), "spmatrix", ())):
        advice = "scipy.sparse.csr_array(m)"
    else:
        return
    raise TraceError(
        f"cannot trace {name}, which is a {type(value).__name__}: its *, ** and reductions are not an "
        f"array's; pass {advice}, and write @ for the matrix product"
    )


class Fact(NamedTuple):
    """What may differ between calls that share a trace: an input's extent, or with no axis its value."""

    input: int
    axis: int | None

    def read(self, inputs: Sequence[Any]) -> object:
        value = inputs[self.input]
        if self.axis is None:
            return value
        return (value.shape if type(value) is np.ndarray else _core.layout_of(value, "")[1])[self.axis]


class SelectionLayout(tuple[str, tuple[int, ...]]):
    """The dtype and rank of x[mask]. Its extents are unknown, and are given as 1."""


@dataclasses.dataclass(eq=False, slots=True)
class Node:
    """An input or an operation. Sets of facts are masks, with a bit for each of the trace's."""

    text: str  # an input's name, or a format with a field for each operand, in order
    operands: Sequence["Node"]
    example: Number | Layout  # a weak value or an array's layout, in the call that is being traced
    facts: int = 0  # those that decide a weak value, or an array's shape
    type_facts: int = 0  # those that decide the dtype and the rank
    numbers: frozenset[str] = frozenset()  # the number arguments that a weak value comes from
    updates: bool = False  # whether the text is a statement such as "{} += {}"
    place: str = ""
    may_be_sparse: bool = False

    @property
    def is_weak(self) -> bool:
        return not isinstance(self.example, tuple)

    @property
    def is_selection(self) -> bool:
        return isinstance(self.example, SelectionLayout)


def _may_give_sparse(node: Node) -> bool:
    sparse = [x.may_be_sparse for x in node.operands if not x.is_weak]
    if node.is_weak or not any(sparse) or _GIVES_DENSE.match(node.text):
        return False
    return all(sparse) or not _DENSE_IF_AN_OPERAND_IS.fullmatch(node.text)


def _line(name: str, text: str, fields: Sequence[str], updates: bool) -> str:
    """Return the statements that give a name the value of a node's text."""
    if updates:
        return f"{name} = {fields[0]}; {text.format(name, *fields[1:])}"
    return f"{name} = {text.format(*fields)}"


@functools.cache
def _inference() -> _core.Context:
    """Return a context that leaves no mark in the user's counters, log, cache or manifest."""
    return _core.Context(plan="specialized", log=-1, cache_dir=b"", bundles=b"", record=b"", jit=-1, perf=-1)


@functools.lru_cache(512)
def parse(text: str) -> _core.Program:
    return _inference().compile(text)


def _cause(error: Exception) -> str:
    return re.sub(r"^line \d+, column \d+: ", "", str(error))


def _is_free_name(name: str) -> bool:
    try:
        return name not in ("np", "linalg") and parse(f"0 + {name}").input_names == (name,)
    except SyntaxError:
        return False


@functools.lru_cache(512)
def is_function(name: str) -> bool:
    """Whether the language has this function, or refuses it by name."""
    try:
        parse(f"np.{name}()")
    except (SyntaxError, TypeError, NotImplementedError) as error:
        return not isinstance(error, SyntaxError)
    return True


def infer(what: str, text: str, operands: Sequence[Node], *, updates: bool = False) -> Layout:
    """A selection can be no input or output, so the statements that make one are inferred with it."""
    examples: dict[str, Number | Layout] = {}
    fields: dict[Node, str] = {}
    lines: list[str] = []

    def field(node: Node) -> str:
        if node not in fields:
            name = fields[node] = f"a{len(fields)}"
            if node.is_selection:
                lines.append(_line(name, node.text, list(map(field, node.operands)), node.updates))
            elif type(node.example) is int and node.example.bit_length() > 63:
                fields[node] = f"({node.example})"  # It has 128 bits in a program, and only 64 as an input.
            else:
                examples[name] = node.example
        return fields[node]

    lines.append(_line("result", text, list(map(field, operands)), updates))
    try:
        return _infer_program(what, "\n".join(lines), examples)
    except TraceError as error:
        if _SELECTION_AS_OUTPUT not in str(error):
            raise
    lines.append("np.max(result, keepdims=True, initial=0)")
    return SelectionLayout(_infer_program(what, "\n".join(lines), examples))


def _infer_program(what: str, text: str, examples: dict[str, Number | Layout]) -> Layout:
    try:
        program = parse(text)
    except (SyntaxError, TypeError, NotImplementedError) as error:
        raise TraceError(f"cannot trace {what}: {_cause(error)}") from None
    except OverflowError as error:
        raise OverflowError(_cause(error)) from None
    try:
        return program._infer(*(examples[name] for name in program.input_names))
    except NotImplementedError as error:
        raise TraceError(f"cannot trace {what}: {_cause(error)}") from None
    except (TypeError, ValueError, IndexError, OverflowError) as error:
        raise type(error)(_cause(error)) from None


def _place(frame: FrameType, line: int) -> str:
    return f"{frame.f_code.co_filename}, line {line}"


def _user_frame() -> FrameType | None:
    frame: FrameType | None = sys._getframe()
    while frame and frame.f_code.co_filename.startswith(_NOT_USERS):
        frame = frame.f_back
    return frame


def user_place() -> str:
    """Return the file and the line that is running, outside Kerna and NumPy."""
    frame = _user_frame()
    return _place(frame, frame.f_lineno) if frame else ""


def expects_missing_attributes() -> bool:
    """Whether the running code may try a method, such as .toarray(), to learn what kind of array it has."""
    frame = _user_frame()
    return frame is not None and "AttributeError" in frame.f_code.co_names


def _checksum(array: np.ndarray[Any, Any]) -> int:
    stored = array[tuple(slice(None if stride else 1) for stride in array.strides)]  # without broadcasts
    return hash(stored.tobytes())


def _check_unchanged(array: np.ndarray[Any, Any], checksum: int) -> None:
    if _checksum(array) != checksum:
        raise TraceError(
            "cannot trace a function that changes an array after using it: "
            "a program reads all of its arrays at once, so make a new array instead"
        )


class Trace:
    def __init__(self) -> None:
        self.is_open = True
        self.thread = _thread.get_ident()
        self.captured: list[object] = []  # arrays that are not arguments, and follow them as inputs
        self.inputs: list[Node] = []
        # The first use of a value as a NumPy array where it has a meaning of its own, as a list has.
        self.departure = ""
        # The first request for a value. Code may go on without it: repr() gives a placeholder, and
        # np.array_equal swallows the error.
        self.withheld = ""
        self._operations: dict[tuple[object, ...], Node] = {}
        self._captures: dict[int, Node] = {}
        self._checksums: dict[int, tuple[Any, int]] = {}  # of captured arrays, by id
        self._names: set[str] = set()
        self._suffixes: dict[str, int] = {}
        self._facts: list[Fact] = []
        self._pinned = 0

    def _new_name(self, stem: str, *, numbered: bool = False) -> str:
        name = stem
        while numbered or name in self._names:
            self._suffixes[stem] = self._suffixes.get(stem, 0) + 1
            name, numbered = f"{stem}{self._suffixes[stem]}", False
        self._names.add(name)
        return name

    def _new_facts(self, axes: Iterable[int | None]) -> int:
        first = len(self._facts)
        self._facts += [Fact(len(self.inputs), axis) for axis in axes]
        return (1 << len(self._facts)) - (1 << first)

    def add_argument(self, name: str, value: object) -> Node:
        """Add the next input. All arguments come before any captured array."""
        layout = _core.layout_of(value, name)
        stem = unicodedata.normalize("NFKC", name)
        stem = stem if stem.isidentifier() and _is_free_name(stem) else "arg"
        while not _is_free_name(text := self._new_name(stem)):  # "uint" with a number may be a dtype
            pass
        if type(value) is int or type(value) is float:
            node = Node(text, (), value, self._new_facts([None]), numbers=frozenset([name]))
        else:
            node = Node(text, (), layout, self._new_facts(range(len(layout[1]))))
        node.may_be_sparse = is_sparse(value)
        self.inputs.append(node)
        return node

    def capture(self, array: object, *, may_change: bool = True) -> Node:
        """Return the input for an array from outside the arguments, which each call reads anew."""
        if id(array) not in self._captures:
            refuse_matrix(array, "a captured value")
            layout = _core.layout_of(array, "a captured array")
            self._captures[id(array)] = node = Node(self._new_name("captured", numbered=True), (), layout)
            node.may_be_sparse = is_sparse(array)
            self.inputs.append(node)
            self.captured.append(array)
            if may_change and isinstance(array, np.ndarray):
                self._checksums[id(array)] = array, _checksum(array)
        elif id(array) in self._checksums:
            _check_unchanged(*self._checksums[id(array)])
        return self._captures[id(array)]

    @property
    def operations(self) -> Collection[Node]:
        return self._operations.values()

    def depart(self, what: str) -> None:
        self.departure = self.departure or f"{what} ({user_place()})"

    def withhold(self, what: str) -> None:
        self.withheld = self.withheld or what

    def add(self, node: Node) -> Node:
        """Return the node, or an earlier one that does the same."""
        node.place, node.may_be_sparse = user_place(), _may_give_sparse(node)
        for operand in node.operands:
            node.type_facts |= operand.type_facts
        return self._operations.setdefault((node.text, *node.operands), node)

    def pin(self, facts: int) -> None:
        """Note that Python has seen what these facts decide, so the trace holds only while they do."""
        self._pinned |= facts

    def pinned_facts(self) -> set[Fact]:
        return {fact for bit, fact in enumerate(self._facts) if self._pinned >> bit & 1}

    def needed_for(self, results: Iterable[Node], *, for_values: bool = False) -> list[Node]:
        """With `for_values`, leave out an array of which only the shape matters, as a program does."""
        needed = set(results)
        for node in reversed(self._operations.values()):
            if node in needed:
                needed.update(node.operands[bool(for_values and _READS_A_SHAPE.match(node.text)) :])
        return [node for node in self._operations.values() if node in needed]

    def write(self, text: str, operands: Sequence[Node]) -> tuple[str, list[str]]:
        """Return the program that ends in this statement, and for each line the place that it came from."""
        for array, checksum in self._checksums.values():
            _check_unchanged(array, checksum)
        if any(operand.is_selection for operand in operands):
            raise TraceError(
                "cannot trace a function that returns x[mask], whose shape depends on values: reduce it, "
                "use np.where(mask, x, 0), or apply the mask outside"
            )
        nodes = self.needed_for(operands)
        nodes.append(Node(text, operands, 0))
        names = {node: node.text for node in self.inputs}
        lines, places = [], [node.place for node in nodes]
        # A program's inputs are in order of first appearance, and must be the arguments in theirs.
        if list({x: 0 for node in nodes for x in node.operands if x in names}) != self.inputs:
            lines.append(f"{self._new_name('inputs')} = {', '.join(names.values())}")
            places.insert(0, "")
        for node in nodes[:-1]:
            fields = [names[operand] for operand in node.operands]
            names[node] = name = self._new_name("t", numbered=True)
            lines.append(_line(name, node.text, fields, node.updates))
        lines.append(text.format(*(names[operand] for operand in operands)))
        return "\n".join(lines), places
