"""Traces a function's rewritten code behind a membrane, which proves that a program can take its place."""

import contextvars
import itertools
import sys
from collections.abc import Callable, Sequence
from typing import Any

from kerna._arguments import Parameters
from kerna._bytecode.hooks import Call, Hooks
from kerna._kinds import MISSING, goes_by_class, is_atom, package_of
from kerna._replay.membrane import Membrane, Outsider
from kerna._replay.purity import is_harmless_attribute, is_pure
from kerna._sparse import is_sparse
from kerna._tensors import refuse_proxy
from kerna._tracing.recording import lift_arguments
from kerna._tracing.stand_ins import traced_form
from kerna._tracing.trace import Trace, expects_missing_attributes
from kerna._tracing.tracer import Tracer
from kerna._trees import branches_in, leaves_in

# These mean for SciPy's sparse arrays what they mean in the language.
_SPARSE_ATTRIBUTES = frozenset(
    ["shape", "ndim", "dtype", "T", "transpose", "sum", "mean", "dot", "toarray", "astype", "copy"]
)

MOST_ROUNDS_OF_ANY_LOOP = 1024

_current: contextvars.ContextVar["Prover"] = contextvars.ContextVar("kerna_prover")


class Prover:
    def __init__(self, function: Callable[..., Any], most_rounds: int):
        self.trace = Trace()
        self.membrane: Membrane = Membrane(self.trace, _HOOKS, package_of(function))
        self.tracers: list[Tracer] = []  # of the arguments
        self.values: list[Any] = []  # what they stand for
        self.uses_extension = False  # whether it calls a method that NumPy lacks
        self.asks_about_arrays = False  # whether it reads an attribute of a tracer, or tests its class
        self.gives_sparse_to_numpy = False  # or to a builtin, neither of which knows sparse arrays
        self._function = function
        self._most_rounds = most_rounds
        self._loops: dict[object, tuple[int, int, int]] = {}

    def run(self, parameters: Parameters, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
        """Return the function's result, with tracers in it."""
        membrane, guards = self.membrane, self.membrane.guards
        statics = (guards.read(f"statics[{i}]") for i in itertools.count())

        def admit(leaf: Any) -> Any:
            refuse_proxy(leaf, "an argument")
            return leaf if is_atom(leaf) else membrane.admit(leaf, next(statics))

        args, kwargs, self.tracers, self.values = lift_arguments(self.trace, parameters, args, kwargs, admit)
        for branch in branches_in((*args, *kwargs.values())):
            if isinstance(branch, list | dict):
                membrane.watch(branch)
        function = membrane.admit(self._function, guards.constant(self._function))
        token = _current.set(self)
        try:
            if type(function) is Outsider:
                function = membrane.callee(function, is_root=True)
            returned = self.callee(function)(*args, **kwargs)
        finally:
            _current.reset(token)
            if membrane.refusal:
                raise membrane.refusal from None
        membrane.check_copies()
        if self.trace.withheld:
            membrane.refuse(self.trace.withheld)
        return returned

    def close(self) -> None:
        self.trace.is_open = False
        self.trace.captured.clear()
        self.values.clear()
        self.membrane.close()

    def count_round(self, loop: object) -> None:
        """A round that adds operations makes the program longer. Any other only takes time."""
        rounds, working_rounds, operations = self._loops.get(loop, (0, 0, len(self.trace.operations)))
        working_rounds += operations < len(self.trace.operations)
        self._loops[loop] = rounds + 1, working_rounds, len(self.trace.operations)
        if working_rounds > self._most_rounds:
            self.membrane.refuse(f"loops more than {self._most_rounds} times")
        if rounds > MOST_ROUNDS_OF_ANY_LOOP:
            self.membrane.refuse(f"loops more than {MOST_ROUNDS_OF_ANY_LOOP} times")

    def attribute(self, owner: Any, name: str, default: Any = MISSING) -> Any:
        if type(owner) is Outsider:
            found = self.membrane.attribute(owner, name)
        elif not is_harmless_attribute(name):
            self.membrane.refuse(f"reads .{name}")
        elif isinstance(owner, Tracer):
            found = self._tracer_attribute(owner, name, may_lack=default is not MISSING)
        else:
            found = getattr(owner, name, MISSING)
        if found is MISSING and default is MISSING:
            self.membrane.refuse(f"reads .{name}, which does not exist")
        return default if found is MISSING else found

    def _tracer_attribute(self, x: Tracer, name: str, *, may_lack: bool) -> Any:
        if x._node.may_be_sparse:
            if name not in _SPARSE_ATTRIBUTES:
                self.trace.depart(f"uses .{name} of a sparse array")
        elif not hasattr(self._class_of(x), name):
            if may_lack or expects_missing_attributes():
                return MISSING
            self.uses_extension = True
        try:
            return getattr(x, name)
        except AttributeError:
            self.membrane.refuse(f"reads .{name} of an array")

    def _class_of(self, x: Any) -> type:
        if isinstance(x, Tracer):
            self.asks_about_arrays = True
            if x._node.is_weak:
                self.trace.pin(x._node.type_facts)
            if x._from_list:
                self.trace.depart("treats a list as an array")
            if x._node.may_be_sparse and x._node.operands:
                self.trace.depart("asks for the class of an array that may be sparse")
        kind: type = x.__class__
        return kind

    def note_call(self, callee: Any, operands: tuple[Any, ...]) -> None:
        has_sparse = any(node.may_be_sparse for node in self.trace.inputs)
        if has_sparse and is_pure(callee._real if type(callee) is Outsider else callee):
            tracers = [x for x in leaves_in(operands) if isinstance(x, Tracer)]
            self.gives_sparse_to_numpy |= any(x._node.may_be_sparse for x in tracers)

    def are_identical(self, a: Any, b: Any) -> bool:
        for one, other in (a, b), (b, a):
            if type(one) is Outsider:
                return self.membrane.are_identical(one, other)
        if any(x is None or x is Ellipsis or is_pure(x) for x in (a, b)) or (is_atom(a) and is_atom(b)):
            return a is b
        self.membrane.refuse("asks whether two values are one object")

    # Builtins that would see through a stand-in

    def _type(self, x: Any) -> Any:
        kind = self._class_of(x)
        return self.membrane.admit(kind, self.membrane.guards.constant(kind))

    def _isinstance(self, x: Any, kinds: Any) -> bool:
        if type(kinds) is tuple:
            return any(self._isinstance(x, kind) for kind in kinds)
        kinds = kinds._real if type(kinds) is Outsider else kinds
        if not goes_by_class(kinds):
            self.membrane.refuse("calls isinstance with a class that has a test of its own")
        return issubclass(self._class_of(x), kinds)

    def _hasattr(self, x: Any, name: str) -> bool:
        if isinstance(x, Tracer):
            return hasattr(self._class_of(x), name) or (is_sparse(x) and hasattr(x, name))
        absent = object()
        return self.attribute(x, name, absent) is not absent

    def callee(self, callee: Any) -> Any:
        """Return what to call in place of a value that is called."""
        if type(callee) is not Outsider:
            form = traced_form(callee)
            return (lambda *args, **kwargs: form(self.trace, args, kwargs)) if form else callee
        builtins: dict[object, Any] = {
            type: self._type,
            isinstance: self._isinstance,
            getattr: self.attribute,
            hasattr: self._hasattr,
            callable: lambda x: callable(x._real if type(x) is Outsider else x),
        }
        for builtin, replacement in builtins.items():
            if callee._real is builtin:
                self.membrane.guards.require_identity(callee._slot, builtin)
                return replacement
        return self.membrane.callee(callee)


def _call(callee: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Call:
    prover = _current.get()
    prover.note_call(callee, (*args, *kwargs.values()))
    return kwargs, args, prover.callee(callee)


_HOOKS = Hooks(
    attribute=lambda owner, name: _current.get().attribute(owner, name),
    identical=lambda a, b: _current.get().are_identical(a, b),
    call=_call,
    loaded_global=lambda value, name: _current.get().membrane.global_variable(sys._getframe(1), name, value),
    effect=lambda what: _current.get().membrane.refuse(what),
    loop=lambda loop: _current.get().count_round(loop),
    covers_inner_code=True,
)
