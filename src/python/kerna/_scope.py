"""Finds the inputs that a call of evaluate() leaves out, among its caller's variables."""

import inspect
import sys
import unicodedata
from collections.abc import Mapping
from typing import Any

from kerna import _core
from kerna._operands import DICT_ADVICE

Scope = Mapping[str, object] | None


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
    for name in program.input_names[len(given) :]:
        if name in taken:
            continue
        if name not in variables and name not in outer:
            advice = f"; {DICT_ADVICE}" if any(isinstance(value, Mapping) for value in given) else ""
            raise TypeError(
                f"input {name!r} is missing: it is not passed, and the caller has no such variable{advice}"
            )
        named[name] = variables[name] if name in variables else outer[name]
    # Before Python 3.13 a function holds on to this copy of its variables, and so to arrays that it deletes.
    # More references than the frame's and the two here mean that the caller has kept locals().
    is_copy = local_dict is None and frame.f_code.co_flags & inspect.CO_OPTIMIZED
    if is_copy and type(variables) is dict and sys.getrefcount(variables) <= 3:
        variables.clear()
