"""Runs one call of a function in this tier."""

import types
from collections.abc import Callable
from typing import Any

from kerna._deferred import calls, following
from kerna._deferred.hooks import HOOKS
from kerna._deferred.tape import Tape, current_tape
from kerna._kinds import is_users


def obstacle(function: Callable[..., Any], package: str) -> str:
    """Return why a function's own code cannot be rewritten, if that is so."""
    if type(function) is types.FunctionType and is_users(function, package):
        twin = following.twin(function, HOOKS)
        return f"it {twin}" if isinstance(twin, str) else ""
    return ""


def run(tape: Tape, function: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    token = current_tape.set(tape)
    try:
        kwargs, args, callee = calls.dispatch(tape, HOOKS, function, args, kwargs)
        result = callee(*args, **kwargs)
        if tape.due:
            tape.flush(tape.due)
        return tape.real(result, "it returns")
    finally:
        current_tape.reset(token)
