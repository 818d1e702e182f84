"""Python's operators and indices on traced values, as statements of the language."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

import kerna._tracing.functions as functions
import kerna._tracing.statements as statements
import kerna._tracing.tracer as tracer
from kerna._tracing.memory import write as write_to
from kerna._tracing.trace import Node, TraceError
from kerna._trees import is_array

# They mean something else on a list.
_LIST_OPERATORS = {getattr(operator, name) for name in ("add", "mul", "eq", "ne", "lt", "le", "gt", "ge")}


def extent(x: tracer.Tracer, axis: int) -> tracer.Tracer:
    node = x._read(x._trace)
    if node.is_selection:
        raise TraceError(
            "cannot trace the shape of x[mask], which depends on values: use np.count_nonzero(mask)"
        )
    facts = node.facts
    if not node.operands and facts:  # An argument has a fact for each axis, in order.
        facts = (facts & -facts) << axis
    size = Node(f"{{}}.shape[{axis}]", [node], x._layout()[1][axis], facts)
    return tracer.Tracer(x._trace, x._trace.add(size))


def _operand(statement: statements.Statement, value: object) -> str:
    text = statement.data(value)
    return f"({text})" if text.startswith("-") else text


def _is_list(value: object) -> bool:
    if isinstance(value, tracer.Tracer):
        return value._from_list and value._has_axes
    return isinstance(value, list | tuple)


def _is_array_with_axes(value: object) -> bool:
    if isinstance(value, tracer.Tracer):
        return value._has_axes and not value._from_list
    return isinstance(value, np.ndarray) and value.ndim > 0


def _acts_on_a_list(function: Callable[..., Any], a: Any, b: Any) -> bool:
    """Whether Python would join, repeat or compare the list `a`, where an array's operator is elementwise."""
    if function not in _LIST_OPERATORS or not _is_list(a):
        return False
    if _is_list(b) or (isinstance(b, int) and statements.is_weak_value(b)):
        return True
    if isinstance(b, tracer.Tracer):
        is_count = not b._has_axes and not b._is_mutable and "int" in b._layout()[0]
    else:
        is_count = isinstance(b, np.integer)
    return is_count and function is operator.mul


def operate(x: tracer.Tracer, form: str, function: Callable[..., Any], *values: Any) -> Any:
    """Apply an operator, of which `x` is one operand."""
    a, b = values[0], values[-1]
    is_pythons_own = statements.is_weak_value(x) and not isinstance(
        b if a is x else a, tracer.Tracer
    )  # as in (1,) * n
    if not is_pythons_own and (_acts_on_a_list(function, a, b) or _acts_on_a_list(function, b, a)):
        raise TraceError(
            f"cannot trace {form.format('x', 'y')} on a list, where it is not elementwise: "
            f"{tracer.LIST_ADVICE}, or an array for arithmetic"
        )
    for one, other in (a, b), (b, a):
        if isinstance(one, tracer.Tracer) and one._from_list and not _is_array_with_axes(other):
            x._trace.depart("computes with a list")
    is_unlike = b is None or isinstance(b, str)
    if is_unlike and function in (operator.eq, operator.ne) and x._has_axes and not x._from_list:
        return functions.call(x._trace, "full_like", [x, function is operator.ne, bool], {})
    sequences = (list, tuple) if statements.is_weak_value(x) else ()
    if any(value is None or isinstance(value, (str, *sequences)) for value in values):
        return NotImplemented
    is_weak = all(map(statements.is_weak_value, values))
    if not is_weak and statements.has_only_sizes(x, values):
        return statements.on_sizes(function, values, {})
    if function is operator.invert and type(x._node.example) is bool:  # Python takes it for an int.
        return ~operator.add(x, 0)
    statement = statements.Statement(x._trace)
    text = form.format(*(_operand(statement, value) for value in values))
    operands = statement.operands
    # An integer to a negative power is a float, and bools to the power 2 are int8.
    exponent = values[-1] if function is operator.pow else None
    is_whole = isinstance(exponent, tracer.Tracer) and type(exponent._node.example) is int
    type_facts = operands[-1].facts if is_whole else 0
    if not is_weak:
        node = statement.array(f"the operator in {form.format('x', 'y')}", text, type_facts=type_facts)
        return tracer.Tracer(x._trace, node)
    example = function(*(v._node.example if isinstance(v, tracer.Tracer) else v for v in values))
    if type(example) is complex:
        raise TraceError("cannot trace a fractional power of a negative number: Kerna has no complex numbers")
    numbers = frozenset[str]().union(*(operand.numbers for operand in operands))
    node = Node(text, operands, example, statements.facts_of(operands), type_facts, numbers)
    return tracer.Tracer(x._trace, x._trace.add(node))


def update(x: tracer.Tracer, symbol: str, value: object) -> Any:
    """Apply an operator in place. For a scalar, Python goes on to the plain operator."""
    if _is_list(x) and symbol in ("+", "*"):
        raise TraceError(f"cannot trace {symbol}= on a list: {tracer.LIST_ADVICE}")
    if not x._is_mutable:
        return NotImplemented
    if x.ndim == 0:  # The language would take it for a scalar, whose dtype may change.
        update(x[None], symbol, value)
        return x
    statement = statements.Statement(x._trace)
    text = f"{statement.data(x)} {symbol}= {statement.data(value)}"
    write_to(x, statement.array(f"x {symbol}= y", text, updates=True), f"{symbol}=")
    return x


def _is_index_array(part: object) -> bool:
    if isinstance(part, tracer.Tracer):
        return part._has_axes or part._is_mutable
    return isinstance(part, list | tuple | range) or (is_array(part) and not isinstance(part, np.generic))


def subscript(x: tracer.Tracer, index: object) -> tracer.Tracer:
    if x._from_list:
        x._trace.depart("indexes a list")
    statement = statements.Statement(x._trace)
    node = statement.array("this index", f"{statement.data(x)}{statement.brackets(index)}")
    parts = index if isinstance(index, tuple) else (index,)
    gathers = any(map(_is_index_array, parts))
    is_scalar = isinstance(node.example, tuple) and not node.example[1]
    is_scalar &= not any(part is Ellipsis for part in parts)
    result = tracer.Tracer(x._trace, node, None if gathers or is_scalar else x)
    result._from_list = x._from_list
    result._is_mutable = not is_scalar and not x._from_list
    return result
