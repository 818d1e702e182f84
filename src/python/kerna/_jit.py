"""kerna.jit: finds the trace that serves a call, or makes one."""

import contextvars
import dataclasses
import functools
import re
import sys
import types
import weakref
from collections.abc import Callable, Sequence
from typing import Any, Literal, TypeAlias

import numpy as np

import kerna
from kerna import _core, _dynamo
from kerna._arguments import Parameters, Static
from kerna._operations import Statement
from kerna._sparse import is_sparse
from kerna._tensors import refuse_proxy
from kerna._trace import Fact, Trace, TraceError, refuse_matrix
from kerna._tracer import Tracer, stand_in
from kerna._trees import NUMBERS, is_array, map_leaves, refuse_huge
from kerna._watches import Place, Watches, find_watches, settle

Key: TypeAlias = tuple[Any, ...]

_MOST_TRACES = 256
_OUTPUT = object()  # marks the place of the next output in a function's result
_ALL_OUTPUTS = object()  # stands for a result that is a plain tuple of outputs
_open_trace: contextvars.ContextVar[Trace | None] = contextvars.ContextVar("kerna_trace", default=None)


@dataclasses.dataclass(frozen=True, slots=True)
class _Written:
    """Marks the place in a function's result of an argument that it has changed."""

    position: int  # among the inputs


def _overlaps(array: np.ndarray[Any, Any], other: Any) -> bool:
    if type(other) in NUMBERS or type(other) is list:
        return False
    try:
        return bool(np.shares_memory(array, np.asarray(other.data if is_sparse(other) else other)))
    except (TypeError, RuntimeError):  # NumPy has no view of it, so the array is none either.
        return False


@dataclasses.dataclass(slots=True)
class _Traced:
    program: _core.Program
    captured: list[object]
    result: Any
    places: list[str]
    watches: Watches
    changed: set[Place]  # by the function itself
    written: list[int]  # the inputs that it changes, which are also the program's last outputs

    def destinations(self, inputs: Sequence[Any], out: Any) -> Any:
        """Return the program's out=, from that of the call."""
        if not self.written:
            return out
        for position in self.written:
            if any(_overlaps(inputs[position], x) for i, x in enumerate(inputs) if i != position):
                raise TraceError(
                    f"cannot trace a function that changes {self.program.input_names[position]!r} while "
                    "another of its arrays shares that memory: pass a copy"
                )
        count = len(self.program.output_names) - len(self.written)
        given = (None,) * count if out is None else out if isinstance(out, tuple) else (out,)
        if len(given) != count:
            raise ValueError(
                f"out= needs an entry for each of the {count} results that is no changed argument"
            )
        return (*given, *(inputs[position] for position in self.written))

    def explain(self, error: Exception) -> None:
        if found := re.match(r"line (\d+),", str(error)):
            line = int(found[1]) - 1
            origin = f", from {self.places[line]}" if self.places[line] else ""
            error.add_note(f"That line of the trace is `{self.program.source.splitlines()[line]}`{origin}.")

    def rebuild(self, outputs: Sequence[Any], inputs: Sequence[Any]) -> Any:
        rest = iter(outputs)

        def fill(leaf: Any) -> Any:
            if type(leaf) is _Written:
                return inputs[leaf.position]
            return next(rest) if leaf is _OUTPUT else leaf

        return map_leaves(fill, self.result)


@dataclasses.dataclass(slots=True)
class _Family:
    """The traces for one key, by the values of the facts that any of them has pinned."""

    facts: tuple[Fact, ...]
    traces: dict[Key, _Traced]
    anchors: list[object]  # drop the family, or keep a static argument alive, before its id is used again


def _record(
    function: Callable[..., Any], trace: Trace, args: Any, kwargs: Any, inputs: Sequence[Tracer]
) -> tuple[Any, list[int], str, list[str]]:
    """Return the form of the result, the inputs that are changed, the program, and its lines' places."""
    token = _open_trace.set(trace)
    try:
        statement, outputs = Statement(trace), []

        def take(leaf: Any) -> Any:
            if type(leaf) not in NUMBERS and not is_array(leaf):
                if leaf is None or isinstance(leaf, str | np.dtype):
                    return leaf
                raise TraceError(
                    f"cannot trace a function that returns a {type(leaf).__name__}: "
                    "return arrays and numbers, alone or in tuples, lists and dicts"
                )
            for position in written:
                if leaf is inputs[position]:
                    return _Written(position)
            outputs.append(statement.data(leaf))
            return _OUTPUT

        returned = function(*args, **kwargs)
        refuse_huge(returned, "the result")
        written = [position for position, x in enumerate(inputs) if x._memory.writes]
        result = map_leaves(take, returned)
        outputs += [statement.data(inputs[position]) for position in written]
        if not outputs:
            raise TraceError("cannot trace a function that returns no array and changes no argument")
        text = ", ".join(outputs) + ("," if len(outputs) == 1 and result is not _OUTPUT else "")
        is_flat = type(result) is tuple and not written and all(item is _OUTPUT for item in result)
        return _ALL_OUTPUTS if is_flat else result, written, *trace.write(text, statement.operands)
    finally:
        trace.is_open = False
        _open_trace.reset(token)


class JitFunction:
    """A function under kerna.jit. Calling it runs the program that it traces to."""

    __module__ = "kerna"

    __wrapped__: Callable[..., Any]
    __qualname__: str

    def __init__(self, function: Callable[..., Any], static: Static, compile: Callable[[str], _core.Program]):
        if _dynamo.is_tracing():
            _dynamo.leave()
        if not callable(function):
            raise TypeError(f"jit takes a function, not {type(function).__name__}; static= goes by keyword")
        functools.update_wrapper(self, function, updated=())
        self._parameters = Parameters(function, static)
        self._compile = compile
        self._families: dict[Key, _Family] = {}

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        if _dynamo.is_tracing():
            _dynamo.leave()
        if (trace := _open_trace.get()) is not None and trace.is_open:
            return self._inline(trace, args, kwargs)
        out = kwargs.pop("out", None) if kwargs and not self._parameters.has_out else None
        traced, inputs = self._find(args, kwargs)
        if traced.written:
            out = traced.destinations(inputs, out)
        try:
            outputs = traced.program(*inputs) if out is None else traced.program(*inputs, out=out)
        except Exception as error:
            traced.explain(error)
            raise
        if traced.result is _OUTPUT:
            return outputs[0] if traced.written else outputs
        return tuple(outputs) if traced.result is _ALL_OUTPUTS else traced.rebuild(outputs, inputs)

    def trace(self, /, *args: Any, **kwargs: Any) -> _core.Program:
        """Return the program that a call with these arguments runs.

        Its inputs are the arguments' arrays and numbers in the order given, and then any captured arrays.
        Its outputs are the results, and then the new values of the arguments that the function changes.
        """
        if _dynamo.is_tracing():
            _dynamo.leave()
        return self._find(args, kwargs)[0].program

    def dump(
        self, /, *args: Any, stage: Literal["tensors", "plan", "ir", "opt", "asm"] = "plan", **kwargs: Any
    ) -> str:
        """Return what a call with these arguments would run. See Program.dump()."""
        if _dynamo.is_tracing():
            _dynamo.leave()
        out = None if self._parameters.has_out else kwargs.pop("out", None)
        traced, inputs = self._find(args, kwargs)
        return traced.program.dump(*inputs, stage=stage, out=traced.destinations(inputs, out))

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        return self if instance is None else _Method(self, instance)

    def __repr__(self) -> str:
        static = sorted(place for place in self._parameters.static if isinstance(place, str))
        name = getattr(self, "__qualname__", self.__wrapped__)
        return f"<kerna.JitFunction {name}{f', static={static}' if static else ''}>"

    def __reduce__(self) -> str | tuple[Any, ...]:
        """Pickle by name, as a function does, or else as the function to jit in the default context."""
        name: str = getattr(self, "__qualname__", "")
        module: object = sys.modules.get(self.__module__)
        is_named = functools.reduce(lambda x, part: getattr(x, part, None), name.split("."), module) is self
        if is_named and self.__module__ != "__main__":
            return name
        function = self._twin if is_named else self.__wrapped__
        return functools.partial(kerna.jit, static=tuple(self._parameters.static)), (function,)

    @functools.cached_property
    def _twin(self) -> Callable[..., Any]:
        """The function under a name that pickle can look up. cloudpickle sends those of __main__ whole."""
        plain: Any = self.__wrapped__
        if not isinstance(plain, types.FunctionType):
            return self.__wrapped__
        twin = types.FunctionType(
            plain.__code__, plain.__globals__, None, plain.__defaults__, plain.__closure__
        )
        twin.__kwdefaults__, twin.__dict__ = plain.__kwdefaults__, plain.__dict__
        twin.__qualname__, twin.__module__ = f"{self.__qualname__}._twin", self.__module__
        return twin

    def _inline(self, trace: Trace, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
        """Become a part of the caller's trace."""
        if not self._parameters.has_out and kwargs.pop("out", None) is not None:
            raise TraceError("cannot trace out= in a call within a traced function: write y[...] = f(x)")

        def lift(name: str, value: Any) -> Any:
            if isinstance(value, Tracer):
                value._read(trace)
                return value
            return value if type(value) in NUMBERS else stand_in(trace, trace.capture(value), value)

        args, kwargs = self._parameters.map_inputs(lift, args, kwargs)
        return self.__wrapped__(*args, **kwargs)

    def _find(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[_Traced, list[Any]]:
        """Return the trace for a call, and the program's inputs. Every call pays for this."""
        parameters = self._parameters
        key, inputs, statics = _core.sort_arguments(args, kwargs, parameters.static, parameters.sort)
        family = self._families.get(key)
        traced = family and family.traces.get(_read(family.facts, inputs) if family.facts else ())
        if traced:
            for read, value in traced.watches.values():
                if read() is not value:
                    break
            else:
                return traced, inputs + traced.captured
        traced = _dynamo.shield(JitFunction._trace)(self, args, kwargs, key, inputs, statics)
        return traced, inputs + traced.captured

    def _trace(
        self, args: Sequence[Any], kwargs: dict[str, Any], key: Key, inputs: list[Any], statics: list[Any]
    ) -> _Traced:
        trace, rest = Trace(), iter(inputs)
        tracers: list[Tracer] = []
        for value in statics:
            refuse_proxy(value, "an argument")

        def lift(name: str, value: Any) -> Tracer:
            refuse_matrix(value, repr(name))
            tracers.append(stand_in(trace, trace.add_argument(name, next(rest)), value, is_argument=True))
            return tracers[-1]

        args, kwargs = self._parameters.map_inputs(lift, args, kwargs)
        roots = [*statics, *(x for x in (*args, *kwargs.values()) if type(x) is str)]
        before = find_watches(self.__wrapped__, roots)
        result, written, source, places = _record(self.__wrapped__, trace, args, kwargs, tracers)
        watches = find_watches(self.__wrapped__, roots)
        changed = settle(before, watches)
        traced = _Traced(self._compile(source), trace.captured, result, places, watches, changed, written)
        if changed:
            self._ignore_bookkeeping(traced)

        family, facts = self._families.get(key), trace.pinned_facts()
        if not family or not facts.issubset(family.facts) or len(family.traces) >= _MOST_TRACES:
            facts.update(family.facts if family else ())
            family = _Family(tuple(facts), {}, [self._anchor(value, key) for value in statics])
            if len(self._families) >= _MOST_TRACES:
                self._families.clear()
            self._families[key] = family
        family.traces[_read(family.facts, inputs)] = traced
        return traced

    def _ignore_bookkeeping(self, new: _Traced) -> None:
        """Stop watching what trace after trace changes, or each would undo the others."""
        for family in list(self._families.values()):
            for old in list(family.traces.values()):
                if common := old.changed & new.changed:
                    for traced in (old, new):  # Another thread may be reading the old dict.
                        traced.watches = {k: watch for k, watch in traced.watches.items() if k not in common}

    def _anchor(self, value: object, key: Key) -> object:
        families = self._families
        try:
            return weakref.ref(value, lambda _: families.pop(key, None))
        except TypeError:
            return value


def _read(facts: Sequence[Fact], inputs: Sequence[Any]) -> Key:
    return tuple([fact.read(inputs) for fact in facts])


class _Method(functools.partial[Any]):
    """A jitted function that is bound to an instance."""

    func: Any

    def trace(self, /, *args: Any, **kwargs: Any) -> _core.Program:
        return JitFunction.trace(self.func, *self.args, *args, **kwargs)

    def dump(self, /, *args: Any, **kwargs: Any) -> str:
        return JitFunction.dump(self.func, *self.args, *args, **kwargs)

    def __repr__(self) -> str:
        return f"<{repr(self.func)[1:-1]} of {self.args[0]!r}>"
