"""Stands between traced code and everything outside it.

The code never holds an object from outside that could change. An array comes in as a tracer, a container as a
copy, and any other object as an Outsider, which can only be called or asked for an attribute. So the code can
have no effect, and the membrane sees all that it depends on, and adds a guard for each.
"""

import contextlib
import enum
import functools
import types
from collections.abc import Callable
from typing import Any, NoReturn

import numpy as np

from kerna import _core
from kerna._bytecode.hooks import Hooks
from kerna._bytecode.rewriting import RewriteError, rewrite
from kerna._kinds import (
    MISSING,
    class_attribute,
    has_own_meaning,
    is_atom,
    is_bound_jit,
    is_jit,
    is_passive_attribute,
    is_users,
)
from kerna._replay.guards import Guards, Slot
from kerna._replay.purity import is_pure
from kerna._tracing.stand_ins import traced_form
from kerna._tracing.trace import Trace, TraceError, user_place
from kerna._tracing.tracer import stand_in
from kerna._trees import is_array, is_branch, is_plain_branch

_MOST_ITEMS = 64


def describe(value: object) -> str:
    is_named = issubclass(
        type(value), type | types.FunctionType | types.BuiltinFunctionType | types.MethodType
    )
    return value.__qualname__ if is_named else f"a {type(value).__name__}"  # type: ignore[attr-defined]


class Outsider:
    """An object from outside the function. Its class has been guarded."""

    __slots__ = ("_membrane", "_real", "_slot")

    def __init__(self, membrane: "Membrane", real: Any, slot: Slot):
        self._membrane, self._real, self._slot = membrane, real, slot

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return type(self._real)

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return self._membrane.callee(self)(*args, **kwargs)

    def __bool__(self) -> bool:
        if any(hasattr(type(self._real), name) for name in ("__bool__", "__len__")):
            self._refuse()
        return True

    def __eq__(self, other: object) -> bool:
        if class_attribute(type(self._real), "__eq__") is not vars(object)["__eq__"]:
            self._refuse()
        return self._membrane.are_identical(self, other)

    def _refuse(self, *args: object, **kwargs: object) -> NoReturn:
        self._membrane.refuse(f"uses {describe(self._real)}, which has code or state of its own")

    __array__ = __getattr__ = __hash__ = __repr__ = __format__ = __iter__ = __len__ = _refuse
    __getitem__ = __setitem__ = __contains__ = __index__ = __float__ = _refuse


class Membrane:
    def __init__(self, trace: Trace, hooks: Hooks, package: str):
        self.guards = Guards()
        self.refusal: TraceError | None = None
        self.captured: dict[int, Slot] = {}  # the arrays from outside, by id
        self.foreign_arrays: list[object] = []  # those of them that are not NumPy's
        self._trace, self._hooks, self._package = trace, hooks, package
        self._admitted: dict[int, tuple[Any, Slot, Any]] = {}  # by id: the object, and what came in for it
        self._copies: dict[int, tuple[Any, list[object]]] = {}  # by id: a list or dict, and what it held
        self._twins: dict[Slot, Callable[..., Any]] = {}

    def refuse(self, what: str) -> NoReturn:
        """The refusal is kept, since NumPy may swallow the exception."""
        self.refusal = self.refusal or TraceError(f"cannot trace a function that {what} ({user_place()})")
        raise self.refusal

    def close(self) -> None:
        """Drop the caller's objects, which cycles among the stand-ins would keep until a collection."""
        for _, _, inside in self._admitted.values():
            if type(inside) is Outsider:
                inside._real = None
        self._admitted.clear()
        self.foreign_arrays.clear()
        self.refusal = None

    # Values

    def admit(self, value: Any, slot: Slot) -> Any:
        """Return what stands for a value, which each call finds in this slot."""
        if is_atom(value):
            self.guards.require_atom(slot, value)
            return value
        if value is MISSING or is_pure(value):
            self.guards.require_identity(slot, value)
            return value
        if id(value) in self._admitted:
            _, first_slot, inside = self._admitted[id(value)]
            self.guards.require("{} is {}", slot, first_slot)
            return inside
        self.guards.require_class(slot, value)
        inside = self._stand_in(value, slot)
        self._admitted[id(value)] = value, slot, inside
        return inside

    def _stand_in(self, value: Any, slot: Slot) -> Any:
        kind: type = type(value)
        if is_branch(value) and is_plain_branch(kind) and len(value) <= _MOST_ITEMS:
            return self._copy(value, slot)
        if kind is not list and is_array(value) and not has_own_meaning(kind):
            with contextlib.suppress(TypeError, ValueError):  # Kerna may not take its dtype, or its device.
                return self._capture(value, slot)
        if issubclass(kind, type | types.ModuleType | enum.Enum):
            self.guards.require_identity(slot, value)
        return Outsider(self, value, slot)

    def _capture(self, array: Any, slot: Slot) -> Any:
        guards = self.guards
        node = self._trace.capture(array, may_change=False)
        if type(array) is np.ndarray:
            layout = guards.constant(array.dtype), guards.constant(array.shape)
            guards.require("{0}.dtype == {1} and {0}.shape == {2}", slot, *layout)
        else:
            guards.require("layout_of({}, '') == {}", slot, guards.constant(_core.layout_of(array, "")))
            self.foreign_arrays.append(array)
        self.captured[id(array)] = slot
        return stand_in(self._trace, node, array)

    def _copy(self, branch: Any, slot: Slot) -> Any:
        guards, kind = self.guards, type(branch)
        if isinstance(branch, dict):
            keys = self.admit(tuple(branch), guards.read("tuple({})", slot))
            values = self.admit(tuple(branch.values()), guards.read("tuple({}.values())", slot))
            return self.watch(kind(zip(keys, values, strict=True)))
        guards.require(f"len({{}}) == {len(branch)}", slot)
        items = [self.admit(item, guards.read(f"{{}}[{i}]", slot)) for i, item in enumerate(branch)]
        return self.watch(items) if kind is list else getattr(kind, "_make", kind)(items)

    def watch(self, copy: Any) -> Any:
        """Note the copy of a caller's list or dict, which the function must neither change nor return."""
        self._copies[id(copy)] = copy, _contents(copy)
        return copy

    def is_copy(self, value: object) -> bool:
        return id(value) in self._copies

    def check_copies(self) -> None:
        for copy, contents in self._copies.values():
            if list(map(id, _contents(copy))) != list(map(id, contents)):
                self.refuse(f"changes a {type(copy).__name__} from outside")

    def are_identical(self, outsider: Outsider, other: object) -> bool:
        if type(other) is Outsider and other is not outsider:
            self.guards.require("{} is not {}", outsider._slot, other._slot)
        elif is_pure(other):  # It may be of the same class, as one builtin is of another's.
            self.guards.require("{} is not {}", outsider._slot, self.guards.constant(other))
        return other is outsider

    def global_variable(self, frame: types.FrameType, name: str, value: object) -> Any:
        guards = self.guards
        scope, key = guards.constant(frame.f_globals), guards.constant(name)
        if name not in frame.f_globals:
            guards.require("{} not in {}", key, scope)
            scope = guards.constant(frame.f_builtins)
        return self.admit(value, guards.read("{}[{}]", scope, key))

    def _part(self, owner: Outsider, name: str) -> Any:
        """Admit an attribute that every object of the owner's class has."""
        return self.admit(getattr(owner._real, name), self.guards.read(f"{{}}.{name}", owner._slot))

    def _of_class(self, owner: Outsider, name: str) -> Any:
        slot = self.guards.read("class_attribute(type({}), {})", owner._slot, self.guards.constant(name))
        return self.admit(class_attribute(type(owner._real), name), slot)

    def attribute(self, owner: Outsider, name: str) -> Any:
        """Return what stands for an attribute, or MISSING."""
        real, guards = owner._real, self.guards
        if type(class_attribute(type(real), name)) is property:
            return self._part(self._of_class(owner, name), "fget")(owner)
        if not is_passive_attribute(real, name):
            self.refuse(f"reads .{name} of {describe(real)}, which runs code")
        slot = guards.read("getattr({}, {}, MISSING)", owner._slot, guards.constant(name))
        return self.admit(getattr(real, name, MISSING), slot)

    # Calls

    def callee(self, outsider: Outsider, *, is_root: bool = False) -> Callable[..., Any]:
        """Return what to call in place of an outsider."""
        real = outsider._real
        kind = type(real)
        if form := traced_form(real):
            self.guards.require("{} == {}", outsider._slot, self.guards.constant(real))
            return lambda *args, **kwargs: form(self._trace, args, kwargs)
        if kind is types.FunctionType and (is_root or is_users(real, self._package)):
            if outsider._slot not in self._twins:
                self._twins[outsider._slot] = self._twin(outsider)
            return self._twins[outsider._slot]
        if kind is types.MethodType:
            return functools.partial(self._part(outsider, "__func__"), self._part(outsider, "__self__"))
        if kind is functools.partial or is_bound_jit(kind):
            function, args, keywords = (self._part(outsider, name) for name in ("func", "args", "keywords"))
            return functools.partial(function, *args, **keywords)
        if is_jit(kind):
            return self._part(outsider, "__wrapped__")  # type: ignore[no-any-return]
        method = type(class_attribute(kind, "__call__"))
        if method is types.FunctionType or is_jit(method):
            return functools.partial(self._of_class(outsider, "__call__"), outsider)
        self.refuse(f"calls {describe(real)}, which may have effects")

    def _twin(self, outsider: Outsider) -> Callable[..., Any]:
        """Return the function with rewritten code, and with stand-ins for its defaults and its closure."""
        function, slot, guards = outsider._real, outsider._slot, self.guards
        try:
            code = rewrite(function.__code__, self._hooks)
        except RewriteError as error:
            self.refuse(f"runs {function.__qualname__}, which {error}")
        guards.require_identity(guards.read("{}.__code__", slot), function.__code__)
        guards.require_identity(guards.read("{}.__globals__", slot), function.__globals__)
        cells = tuple(
            types.CellType(
                self.admit(cell.cell_contents, guards.read(f"{{}}.__closure__[{i}].cell_contents", slot))
            )
            for i, cell in enumerate(function.__closure__ or ())
        )
        twin = types.FunctionType(
            code, function.__globals__, None, self._part(outsider, "__defaults__"), cells
        )
        if code.co_kwonlyargcount:
            twin.__kwdefaults__ = self._part(outsider, "__kwdefaults__")
        return twin


def _contents(branch: Any) -> list[object]:
    return [*branch, *branch.values()] if isinstance(branch, dict) else list(branch)
