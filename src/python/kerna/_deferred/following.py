"""Follows a call into the user's own code, which then runs rewritten too."""

import functools
import inspect
import types
from typing import Any

from kerna._bytecode.hooks import Call, Hooks
from kerna._bytecode.rewriting import RewriteError, rewrite
from kerna._kinds import class_attribute, is_bound_jit, is_jit

_MOST_TWINS = 2048

_twin_code: dict[int, tuple[types.CodeType, types.CodeType | str]] = {}  # by id, since code is slow to hash


def twin(function: types.FunctionType, hooks: Hooks) -> types.FunctionType | str:
    """Return the function with rewritten code, or else why it cannot be rewritten."""
    code = function.__code__
    known = _twin_code.get(id(code))
    if known is None:
        if len(_twin_code) >= _MOST_TWINS:
            _twin_code.clear()
        try:
            # A generator's variables would outlast the flushes around it.
            known = code, "is a generator" if code.co_flags & inspect.CO_GENERATOR else rewrite(code, hooks)
        except RewriteError as error:
            known = code, str(error)
        _twin_code[id(code)] = known
    if isinstance(known[1], str):
        return known[1]
    result = types.FunctionType(
        known[1], function.__globals__, None, function.__defaults__, function.__closure__
    )
    result.__kwdefaults__ = function.__kwdefaults__
    return result


def passed_on(callee: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Call | None:
    """Return the call that a method, a partial, a jitted function or a callable object would make."""
    kind = type(callee)
    if kind is types.MethodType:
        return kwargs, (callee.__self__, *args), callee.__func__
    if kind is functools.partial or is_bound_jit(kind):
        return callee.keywords | kwargs, (*callee.args, *args), callee.func
    if is_jit(kind):
        return None if callee.strict or "out" in kwargs else (kwargs, args, callee.__wrapped__)
    found = class_attribute(kind, "__call__")
    return (
        (kwargs, (callee, *args), found) if type(found) is types.FunctionType or is_jit(type(found)) else None
    )
