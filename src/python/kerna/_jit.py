"""A function under kerna.jit, as its users see it."""

import functools
import sys
import types
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Generic, Literal, TypeVar

import kerna
from kerna import _core, _dynamo
from kerna._arguments import Parameters, Static
from kerna._replay.prover import MOST_ROUNDS_OF_ANY_LOOP
from kerna._replay.replay import destinations
from kerna._tiers.report import Report
from kerna._tiers.route import Route
from kerna._tiers.strict import StrictRoute
from kerna._tiers.subject import Subject
from kerna._tracing.recording import belongs_to, join, open_trace

if TYPE_CHECKING:
    import typing_extensions

    from kerna._context import Context

    # The default lets an annotation say just JitFunction. Before Python 3.13, only type checkers know of it.
    Result = typing_extensions.TypeVar("Result", covariant=True, default=Any)
else:
    Result = TypeVar("Result", covariant=True)

_MOST_ROUTES = 1024
# A trace repeats a loop's body for each round. Past this many a deferred call does better, since it
# compiles the body once. A strict function has no such choice.
_MOST_ROUNDS = 16


class JitFunction(Generic[Result]):
    """A function under kerna.jit. Calling it gives the plain function's result and effects."""

    __module__ = "kerna"

    __wrapped__: Callable[..., Any]
    __qualname__: str

    def __init__(
        self, function: Callable[..., Result], static: Static, strict: bool, context: "Callable[[], Context]"
    ):
        if _dynamo.is_tracing():
            _dynamo.leave()
        if not callable(function):
            raise TypeError(f"jit takes a function, not {type(function).__name__}; static= goes by keyword")
        functools.update_wrapper(self, function, updated=())
        self.strict = strict
        self._parameters = Parameters(function, static)
        self._routes: dict[int, Route | StrictRoute] = {}
        most_rounds = MOST_ROUNDS_OF_ANY_LOOP if strict else _MOST_ROUNDS
        self._subject = Subject(function, self._parameters, context, most_rounds)

    def __call__(self, /, *args: Any, **kwargs: Any) -> Result:
        if _dynamo.is_tracing():
            _dynamo.leave()
        if (trace := open_trace.get()) is not None and belongs_to(trace, args, kwargs):
            return join(trace, self.__wrapped__, self._parameters, args, kwargs)  # type: ignore[no-any-return]
        out = self._take_out(kwargs) if kwargs else None
        route = self._routes.get(_core.call_class(args, kwargs)) or self._route(args, kwargs)
        return route.run(args, kwargs, out)  # type: ignore[no-any-return]

    def explain(self, /, *args: Any, **kwargs: Any) -> str:
        """Call the function, with its effects, and say how it ran.

        The text names the tier, what fused, and where it broke off and why, by file and line.
        """
        if _dynamo.is_tracing():
            _dynamo.leave()
        out, report = self._take_out(kwargs), Report()
        self._route(args, kwargs).explain(args, kwargs, out, report)
        return str(report)

    def trace(self, /, *args: Any, **kwargs: Any) -> _core.Program:
        """Return the function as one program, or raise TraceError.

        Its inputs are the arguments' arrays and numbers in the order given, and then any captured arrays.
        Its outputs are the results, and then the new values of the arguments that the function changes.
        The function runs once on stand-ins, and the program has none of its other effects.
        """
        if _dynamo.is_tracing():
            _dynamo.leave()
        return self._subject.compile(self._subject.as_written(args, kwargs).recording.source)

    def dump(
        self, /, *args: Any, stage: Literal["tensors", "plan", "ir", "opt", "asm"] = "plan", **kwargs: Any
    ) -> str:
        """Return what the function runs as one program, or raise TraceError. See Program.dump()."""
        if _dynamo.is_tracing():
            _dynamo.leave()
        out, store = self._take_out(kwargs), self._subject.store
        try:
            replay, inputs = store.find(args, kwargs) or store.add(args, kwargs)
            recording = replay.recording
        except TypeError:
            traced = self._subject.as_written(args, kwargs)
            recording, inputs = traced.recording, traced.inputs
        program = self._subject.compile(recording.source)
        return program.dump(*inputs, stage=stage, out=destinations(program, recording, inputs, out))

    def _take_out(self, kwargs: dict[str, Any]) -> Any:
        return None if self._parameters.has_out else kwargs.pop("out", None)

    def _route(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Route | StrictRoute:
        if len(self._routes) >= _MOST_ROUTES:
            self._routes.clear()
        key = _core.call_class(args, kwargs)
        if (route := self._routes.get(key)) is None:
            route = self._routes.setdefault(key, (StrictRoute if self.strict else Route)(self._subject))
        return route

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
        return functools.partial(kerna.jit, static=tuple(self._parameters.static), strict=self.strict), (
            function,
        )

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


class _Method(functools.partial[Any]):
    """A jitted function that is bound to an instance."""

    func: Any

    def explain(self, /, *args: Any, **kwargs: Any) -> str:
        return JitFunction.explain(self.func, *self.args, *args, **kwargs)

    def trace(self, /, *args: Any, **kwargs: Any) -> _core.Program:
        return JitFunction.trace(self.func, *self.args, *args, **kwargs)

    def dump(self, /, *args: Any, **kwargs: Any) -> str:
        return JitFunction.dump(self.func, *self.args, *args, **kwargs)

    def __repr__(self) -> str:
        return f"<{repr(self.func)[1:-1]} of {self.args[0]!r}>"
