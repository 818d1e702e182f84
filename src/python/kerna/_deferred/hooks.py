"""What rewritten code calls in this tier."""

import math
import operator
import types
from typing import Any

import numpy as np

from kerna import _core
from kerna._bytecode.hooks import Call, Hooks, Operator
from kerna._bytecode.opcodes import BINARY, IN_PLACE
from kerna._deferred import calls, indices, operations, writes
from kerna._deferred.calls import is_inert, unchanged
from kerna._deferred.lazy import Lazy, LazyMethod, Value, current, is_stand_in
from kerna._deferred.operands import method
from kerna._deferred.tape import current_tape
from kerna._kinds import ATOMS, is_passive_attribute

# Rounds in a row that record nothing, after which a loop runs as it was written.
_IDLE_ROUNDS = 4

_ndarray = np.ndarray
_tape = current_tape.get
_PURE_FORMS = {in_place: BINARY[symbol[:-1]] for symbol, in_place in IN_PLACE.items()}
_CONTAINERS = frozenset([tuple, list, dict])
_LAYOUT: dict[str, Any] = {
    "shape": lambda value: value.shape,
    "size": lambda value: math.prod(value.shape),
    "nbytes": lambda value: math.prod(value.shape) * value.dtype.itemsize,
}
_TYPE: dict[str, Any] = {
    "dtype": lambda value: value.dtype,
    "ndim": lambda value: len(value.shape),
    "itemsize": lambda value: value.dtype.itemsize,
}
_VIEW_ATTRIBUTES = {"T": method("transpose"), "mT": np.matrix_transpose}


class _Released:
    """Takes the place of a Lazy in a variable that is not read again, so that no flush computes it."""


def _for_python(reason: str, *operands: Any) -> tuple[Any, ...]:
    """Return the operands of something that Python is to do."""
    tape = _tape()
    if tape.values and not all(map(is_inert, operands)):
        tape.flush(reason)
    return tape.all_real(operands, reason)


def _prepare_operator(*args: Any) -> tuple[Any, ...]:
    """Return the call that a gate is to make."""
    *operands, function = args
    result = operations.elementwise(_tape(), function, operands)
    if result is None:
        return function, *_for_python("Kerna lacks an operator for these operands", *operands)
    return unchanged, result


def _prepare_in_place(holder: Any, operand: Any, function: Operator) -> tuple[Any, ...]:
    tape, target = _tape(), current(holder)
    if type(target) in ATOMS or (type(target) is Value and target.is_scalar):
        return _prepare_operator(holder, operand, _PURE_FORMS[function])
    if writes.in_place(tape, function, holder, operand):
        return unchanged, holder
    tape.flush("it writes to an array")
    return function, *tape.all_real((holder, operand), "")


def _product(a: Any, b: Any, function: Operator) -> Any:
    if function is operator.imatmul:
        _tape().flush("it writes to an array")
    elif (result := operations.product(_tape(), function, a, b)) is not None:
        _settle()
        return result
    return function(*_for_python("Kerna lacks a product of these operands", a, b))


def _flattened(index: Any) -> Any:
    """A tuple that is built as an index has passed no hook."""
    return _built_tuple(index) if type(index) is tuple else index


def _subscript(container: Any, index: Any) -> Any:
    known = current(container)
    if (type(known) is _ndarray or type(known) in _CONTAINERS) and indices.is_simple(index):
        return known[index]
    index = _flattened(index)
    result = operations.subscript(_tape(), container, index)
    if result is None:
        return operator.getitem(*_for_python("it takes a part of a computed array", container, index))
    return result


def _assign(value: Any, container: Any, index: Any) -> None:
    tape, known = _tape(), current(container)
    if type(known) is _ndarray and not tape.values and indices.is_simple(index):
        known[index] = tape.real(value, "")
        return
    index = _flattened(index)
    if type(known) in _CONTAINERS or not writes.assign(tape, container, index, value):
        tape.flush("it assigns to an item")
        operator.setitem(*tape.all_real((container, index, value), ""))


def _is_public_method(name: str) -> bool:
    return callable(getattr(_ndarray, name, None)) and not name.startswith("_")


def _lazy_attribute(owner: Lazy, value: Value, name: str) -> Any:
    if name in _TYPE or (name in _LAYOUT and not value.is_selection):
        return (_TYPE.get(name) or _LAYOUT[name])(value)
    if name in _VIEW_ATTRIBUTES:
        view = operations.function(_tape(), _VIEW_ATTRIBUTES[name], (owner,), {})
        if view is not None:
            return view
    elif _is_public_method(name) or calls.offers_extension(name):
        if not value.is_scalar or hasattr(value.dtype.type, name) == hasattr(_ndarray, name):
            return LazyMethod(owner, name)
    return _attribute(_tape().real(owner, f"it reads .{name}"), name)


def _attribute(owner: Any, name: str) -> Any:
    kind = type(owner)
    if kind is Lazy:
        if owner.value.result is None:
            return _lazy_attribute(owner, owner.value, name)
        owner = owner.value.result
        kind = type(owner)
    if kind is _ndarray or issubclass(kind, np.number):
        return (
            LazyMethod(owner, name)
            if not hasattr(kind, name) and calls.offers_extension(name)
            else getattr(owner, name)
        )
    if kind is not types.ModuleType and kind not in ATOMS:
        tape = _tape()
        owner = tape.real(owner, f"it reads .{name}")
        if (
            tape.values
            and kind not in _CONTAINERS
            and not issubclass(kind, np.dtype | np.ufunc)
            and not is_passive_attribute(owner, name)
        ):
            tape.flush(f"it reads .{name}, which runs other code")
    return getattr(owner, name)


def _identical(a: Any, b: Any) -> bool:
    if a is b or a is None or b is None:
        return a is b
    return bool(operator.is_(*_tape().all_real((a, b), "it asks whether two arrays are one")))


def _call(callee: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Call:
    return calls.dispatch(_tape(), HOOKS, callee, args, kwargs)


def _inspect(x: Any) -> Any:
    if type(x) in ATOMS:
        return x
    return _for_python("Python needs the values, as for a branch", x)[0]


def _keep(x: Any) -> Any:
    return x if type(x) in ATOMS else _tape().real(x, "it goes into a list, an object or a closure")


def _unpack(x: Any) -> Any:
    return x if type(x) is tuple or type(x) is list else _inspect(x)


def _release(x: Any) -> Any:
    return _Released if type(x) is Lazy or (type(x) is tuple and is_stand_in(x)) else x


def _built_tuple(items: tuple[Any, ...]) -> tuple[Any, ...]:
    return _tape().flattened(items)


def _effect(what: str) -> None:
    _tape().flush(f"it {what}")


def _loop(loop: object) -> bool:
    tape = _tape()
    if tape.values:
        tape.flush("a loop goes round")
    return tape.is_idle(loop, _IDLE_ROUNDS)


def _settle() -> None:
    tape = _tape()
    if tape.due:
        tape.flush(tape.due)


HOOKS = Hooks(
    attribute=_attribute,
    identical=_identical,
    operator=_core.Gate(current_tape, _prepare_operator, False),
    in_place=_core.Gate(current_tape, _prepare_in_place, True),
    product=_product,
    subscript=_subscript,
    assign=_assign,
    call=_call,
    inspect=_inspect,
    keep=_keep,
    unpack=_unpack,
    built_tuple=_built_tuple,
    release=_release,
    effect=_effect,
    loop=_loop,
    settle=_settle,
    is_stand_in=is_stand_in,
)
