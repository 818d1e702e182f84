"""Finds the inputs that a call of evaluate() leaves out, among its caller's variables."""

import inspect
import math
import numbers
import sys
import unicodedata
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from kerna import _core, _dynamo
from kerna._operands import DICT_ADVICE
from kerna._trees import MOST_AXES, NUMBERS, is_array

Scope = Mapping[str, object] | None

_CONSTANT_NUMBERS = {"pi": math.pi, "inf": math.inf, "nan": math.nan}
_VALUE_CONSTANTS = {*_CONSTANT_NUMBERS, "newaxis"}  # The others are dtypes.
_OTHER_KINDS = set("SUTOMm")  # NumPy's letters for the dtypes of text, objects and times


def _is_same_number(name: str, value: Any) -> bool:
    try:
        return name in _CONSTANT_NUMBERS and (
            value != value if name == "nan" else float(value) == _CONSTANT_NUMBERS[name]
        )
    except (TypeError, OverflowError):
        return False


def _holds_numbers(value: Any) -> bool:
    """Whether this is a number, or an array or a list of numbers, to judge by its first item."""
    for _ in range(MOST_AXES):
        if not isinstance(value, Sequence) or isinstance(value, str | bytes | memoryview) or not value:
            break
        value = value[0]
    if not isinstance(value, numbers.Number) and not is_array(value):
        return False
    return getattr(getattr(value, "dtype", None), "kind", None) not in _OTHER_KINDS


def _replaces_constant(name: str, value: Any) -> bool:
    """Whether a variable that is named like a constant becomes an input.

    It does not if it only repeats the constant, as after `from math import pi`, so the call keeps the kernels
    that its bundles hold. Nor does it if it holds no numbers, as a file called `inf` or a dtype.
    """
    if isinstance(value, (float, numbers.Number)) and not isinstance(value, np.generic):
        return not _is_same_number(name, value)
    return _holds_numbers(value)


def _layout(operand: Any, name: str) -> Any:
    return operand if type(operand) in NUMBERS else _core.layout_of(operand, name)


def _is_valid_with_constants(program: _core.Program, given: Sequence[object], named: dict[str, Any]) -> bool:
    inputs = dict(zip(program.input_names, given, strict=False))
    inputs.update((unicodedata.normalize("NFKC", name), value) for name, value in named.items())
    try:
        program._infer(*[_layout(inputs[name], name) for name in program.input_names])
    except TypeError:
        return False
    return True


def add_missing(
    program: _core.Program,
    given: tuple[object, ...],
    named: dict[str, Any],
    local_dict: Scope,
    global_dict: Scope,
) -> None:
    """Add to `named` what neither it nor the `given` positions hold. Only evaluate() itself may call this."""
    frame = sys._getframe(2)
    variables = frame.f_locals if local_dict is None else local_dict
    outer = frame.f_globals if global_dict is None else global_dict
    taken = {unicodedata.normalize("NFKC", name) for name in named} if named else ()
    if _dynamo.rewritten is not None and local_dict is None and _dynamo.has_made(frame.f_code):
        _dynamo.check_variables(_dynamo.names_to_find(program, len(given), taken), frame.f_code, variables)
    for name in program.input_names[len(given) :]:
        if name in taken:
            continue
        if name not in variables and name not in outer:
            advice = f"; {DICT_ADVICE}" if any(isinstance(value, Mapping) for value in given) else ""
            raise TypeError(
                f"input {name!r} is missing: it is not passed, and the caller has no such variable{advice}"
            )
        named[name] = variables[name] if name in variables else outer[name]
    for name in program._constant_names:
        value = variables[name] if name in variables else outer.get(name)
        if value is None or name in taken or not _replaces_constant(name, value):
            continue
        # After `int8 = evaluate("x.astype(int8)")`, the text still means the dtype.
        if name in _VALUE_CONSTANTS or not _is_valid_with_constants(program, given, named):
            named[name] = value
    # Before Python 3.13 a function holds on to this copy of its variables, and so to arrays that it deletes.
    # More references than the frame's and the two here mean that the caller has kept locals().
    is_copy = local_dict is None and frame.f_code.co_flags & inspect.CO_OPTIMIZED
    if is_copy and type(variables) is dict and sys.getrefcount(variables) <= 3:
        variables.clear()
