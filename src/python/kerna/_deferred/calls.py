"""What becomes of each call that rewritten code makes: it is followed, recorded, or made after a flush."""

import builtins
import inspect
import operator
import types
from typing import Any

import numpy as np

from kerna._bytecode.hooks import Call, Hooks
from kerna._deferred import numpy_calls, operations, writes
from kerna._deferred.following import passed_on, twin
from kerna._deferred.lazy import Lazy, LazyMethod, Value, current
from kerna._deferred.operands import MOST_DEPTH, MOST_ITEMS, method
from kerna._deferred.tape import Tape
from kerna._kinds import (
    ATOMS,
    DISPATCHER,
    MATH_FUNCTIONS,
    goes_by_class,
    is_atom,
    is_numpy_function,
    is_users,
    members,
)
from kerna._tracing.stand_ins import traced_form
from kerna._tracing.trace import expects_missing_attributes, is_function

# Calls in a row that record nothing, after which the callee runs as it is. Loops have their own count.
_IDLE_CALLS = 64

# They only read their arguments, so the tape may wait while they run on numbers and arrays.
_BUILTIN_READERS = "abs divmod enumerate isinstance len max min pow reversed round slice tuple zip"
_READERS = frozenset(
    map(
        id, [*members(builtins, _BUILTIN_READERS), *members(np, "dtype finfo iinfo"), *ATOMS, *MATH_FUNCTIONS]
    )
)


def is_inert(x: Any, depth: int = 0) -> bool:
    """Whether operations on a value run none of a user's code."""
    kind = type(x)
    if kind is np.ndarray:
        return not x.dtype.hasobject
    if kind is tuple or kind is list:
        return depth < MOST_DEPTH and len(x) <= MOST_ITEMS and all(is_inert(item, depth + 1) for item in x)
    return kind is Lazy or kind is type or is_atom(x)


def is_extension(name: str) -> bool:
    """Whether this is a function of the language that can be called as a method, which NumPy's cannot."""
    return (
        not hasattr(np.ndarray, name)
        and not name.startswith("_")
        and name.isidentifier()
        and is_function(name)
    )


def offers_extension(name: str) -> bool:
    """Whether the running code gets such a method, where NumPy would raise AttributeError."""
    return is_extension(name) and not expects_missing_attributes()


def unchanged(result: Any) -> Any:
    return result


def _done(result: Any) -> Call:
    return {}, (result,), unchanged


def _are_inert(args: tuple[Any, ...], kwargs: dict[str, Any]) -> bool:
    return all(map(is_inert, args)) and all(map(is_inert, kwargs.values()))


def _call_unseen(tape: Tape, call: Call, *, may_wait: bool = False) -> Call:
    """Prepare a call of code that knows nothing of the tape."""
    kwargs, args, callee = call
    reason = ""
    if tape.report:
        name = callee.name if type(callee) is LazyMethod else getattr(callee, "__name__", "an object")
        reason = f"it calls {name}, which needs the values or may change them"
    if not may_wait:
        tape.flush(reason)
    if kwargs:
        kwargs = {key: tape.real(x, reason) for key, x in kwargs.items()}
    return kwargs, tape.all_real(args, reason), tape.real(callee, reason)


def _call_numpy(tape: Tape, callee: Any, args: tuple[Any, ...], kwargs: dict[str, Any], native: Call) -> Call:
    if type(callee) is np.ufunc:
        result = numpy_calls.record_ufunc(tape, callee, args, kwargs)
    elif callee.__name__ != "at":
        result = numpy_calls.record_function(tape, callee, args, kwargs)
    elif len(args) == 3 and not kwargs and writes.scatter(tape, callee, *args):
        return _done(None)
    else:
        result = None
    if result is not None and callee is np.allclose:
        return {}, (result,), lambda answer: bool(tape.real(answer, "np.allclose gives a Python bool"))
    if result is not None:
        return _done(result)
    may_wait = (
        bool(tape.values)
        and Value not in map(type, map(current, args))
        and _are_inert(args, kwargs)
        and numpy_calls.only_reads(tape, callee, args, kwargs)
    )
    return _call_unseen(tape, native, may_wait=may_wait)


def _call_extension(tape: Tape, callee: LazyMethod, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Call:
    """Call a method such as x.sigmoid(). Only Kerna may know how, so its errors must not wait."""
    operands, in_numpy = (callee.owner, *args), vars(np).get(callee.name)
    tape.uses_extension = True
    if callable(in_numpy):
        return _call_numpy(tape, in_numpy, operands, kwargs, (kwargs, operands, in_numpy))
    result = operations.function(tape, method(callee.name), operands, kwargs, may_raise=True, is_forced=True)
    return _call_unseen(tape, (kwargs, args, callee)) if result is None else _done(result)


def _answer(tape: Tape, callee: Any, args: tuple[Any, ...]) -> Any:
    """Answer what a builtin asks of an array without its values, or return None."""
    if not args or type(value := current(args[0])) not in operations.ARRAYS:
        return None
    if len(args) == 1 and callee is abs:
        return operations.elementwise(tape, operator.abs, args)
    if len(args) == 1 and type(callee) is type and traced_form(callee):  # a cast
        return numpy_calls.record_function(tape, callee, args, {})
    if type(value) is not Value or value.is_selection:
        return None
    if len(args) == 1 and callee is len and value.shape:
        return value.shape[0]
    if len(args) == 2 and callee is isinstance and goes_by_class(args[1]):
        return isinstance(value.dtype.type() if value.is_scalar else np.empty(0), args[1])
    return None


def _follow(tape: Tape, hooks: Hooks, call: Call) -> Call:
    kwargs, args, function = call
    if not is_users(function, tape.package) or tape.is_idle(id(function.__code__), _IDLE_CALLS):
        return _call_unseen(tape, call)
    followed = twin(function, hooks)
    if isinstance(followed, str):
        if tape.report:
            tape.report.add_refusal(f"{function.__qualname__} {followed}")
        return _call_unseen(tape, call)
    if kwargs and function.__code__.co_flags & inspect.CO_VARKEYWORDS:
        kwargs = {key: tape.real(x, "it goes into a dict of keywords") for key, x in kwargs.items()}
    return kwargs, tape.flattened(args) if function.__code__.co_flags & inspect.CO_VARARGS else args, followed


def dispatch(tape: Tape, hooks: Hooks, callee: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Call:
    kind, native = type(callee), (kwargs, args, callee)
    if kind is np.ufunc or kind is DISPATCHER:
        is_known = is_numpy_function(callee)
        return _call_numpy(tape, callee, args, kwargs, native) if is_known else _call_unseen(tape, native)
    if kind is LazyMethod:
        if is_extension(callee.name):
            return _call_extension(tape, callee, args, kwargs)
        return _call_numpy(tape, method(callee.name), (callee.owner, *args), kwargs, native)
    if id(callee) in _READERS:
        if not kwargs and (answer := _answer(tape, callee, args)) is not None:
            return _done(answer)
        return _call_unseen(tape, native, may_wait=bool(tape.values) and _are_inert(args, kwargs))
    if kind is types.BuiltinMethodType:
        owner = callee.__self__
        if type(owner) is np.ndarray:
            return _call_numpy(tape, method(callee.__name__), (owner, *args), kwargs, native)
        if type(owner) is np.ufunc and is_numpy_function(owner):
            return _call_numpy(tape, callee, args, kwargs, native)
    if traced_form(callee):
        return _call_numpy(tape, callee, args, kwargs, native)
    if kind is types.FunctionType:
        return _follow(tape, hooks, native)
    if kind is not types.BuiltinMethodType and (inner := passed_on(callee, args, kwargs)):
        return dispatch(tape, hooks, inner[2], inner[1], inner[0])
    return _call_unseen(tape, native)
