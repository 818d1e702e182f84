"""Writes the operands of a traced operation as text, and adds the statement to the trace."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

import kerna._tracing.tracer as tracer
from kerna._operands import refuse_masked
from kerna._tracing.literals import literal
from kerna._tracing.trace import Node, Trace, TraceError, infer
from kerna._trees import NUMBERS, is_array, leaves_in, map_leaves, refuse_huge


class Statement:
    """Writes Python's values as text, with a field for each operand that it collects."""

    def __init__(self, trace: Trace):
        self.trace = trace
        self.operands: list[Node] = []
        self.settings: list[Node] = []  # the weak operands that are axes, sizes and the like
        self._has_list_setting = False

    def data(self, value: Any) -> str:
        """Return the text of an array or a number."""
        if not isinstance(value, list | tuple | range):
            return self._leaf(value, as_data=True)
        if all(x._is_size for x in tracers_in(value)):
            refuse_masked(value, "a captured list")
            return self._leaf(np.asarray(value), as_data=True)
        return f"np.stack([{', '.join(map(self.data, value))}])"

    def setting(self, value: Any) -> str:
        """Return the text of an index, a shape, an axis, a dtype or the like."""
        refuse_huge(value, "an operand")
        if isinstance(value, list | range):
            return f"[{', '.join(map(self.setting, value))}]"
        if isinstance(value, tuple):
            return f"({', '.join(map(self.setting, value))}{',' if len(value) == 1 else ''})"
        if isinstance(value, slice):
            return f"slice{self.setting((value.start, value.stop, value.step))}"
        return self._leaf(value, as_data=False)

    def brackets(self, index: object) -> str:
        """Return the text of an index, with its brackets."""

        def write(part: object) -> str:
            if not isinstance(part, slice):
                return self.setting(part)
            bounds = (part.start, part.stop) if part.step is None else (part.start, part.stop, part.step)
            return ":".join("" if bound is None else self.setting(bound) for bound in bounds)

        if not isinstance(index, tuple):
            return f"[{write(index)}]"
        return f"[{', '.join(map(write, index)) or '()'}{',' if len(index) == 1 else ''}]"

    def _leaf(self, value: Any, *, as_data: bool) -> str:
        if isinstance(value, tracer.Tracer):
            self.operands.append(value._read(self.trace))
            self._has_list_setting |= value._from_list and not as_data
            if not as_data and self.operands[-1].is_weak:
                self.settings.append(self.operands[-1])
        elif is_array(value) and not isinstance(value, np.generic):
            self.operands.append(self.trace.capture(value))
        else:
            return literal(value, as_data=as_data)
        return "{}"

    def array(self, what: str, text: str, *, type_facts: int = 0, updates: bool = False) -> Node:
        """Add this statement, whose result is an array."""
        arrays = [operand for operand in self.operands if not operand.is_weak]
        if not arrays and not text.startswith(("np.asarray(", "np.arange(")):
            text = f"np.asarray({text})"  # The language would keep it weak, and NumPy does not.
        try:
            layout = infer(what, text, self.operands, updates=updates)
        except TypeError as error:
            if self._has_list_setting:
                raise TraceError(f"{error}; {tracer.LIST_ADVICE}") from None
            raise
        facts = facts_of([*arrays, *self.settings])
        return self.trace.add(Node(text, self.operands, layout, facts, type_facts, updates=updates))


def facts_of(nodes: Sequence[Node]) -> int:
    return functools.reduce(operator.or_, (node.facts for node in nodes), 0)


def tracers_in(tree: object) -> list[tracer.Tracer]:
    refuse_huge(tree, "an operand")
    return [leaf for leaf in leaves_in(tree) if isinstance(leaf, tracer.Tracer)]


def on_sizes(function: Callable[..., Any], args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
    """Call a function whose traced arguments are all sizes, with their values."""
    args, kwargs = map_leaves(lambda x: x.item() if isinstance(x, tracer.Tracer) else x, (args, kwargs))
    return function(*args, **kwargs)


def has_only_sizes(x: tracer.Tracer, *arguments: object) -> bool:
    return x._is_size and all(other._is_size for other in tracers_in(arguments))


def is_weak_value(value: object) -> bool:
    return value._node.is_weak if isinstance(value, tracer.Tracer) else type(value) in NUMBERS
