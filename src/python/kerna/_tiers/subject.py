"""A jitted function as the tiers see it: what all of its routes share."""

import itertools
import warnings
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeAlias

from kerna import _core, _dynamo
from kerna._arguments import Parameters
from kerna._deferred.tape import Tape, assembler
from kerna._kinds import package_of
from kerna._replay.store import Store
from kerna._tiers.outputs import copy_to
from kerna._tiers.report import Report
from kerna._tracing.recording import AsWritten, record_as_written

if TYPE_CHECKING:
    from kerna._context import Context

Args: TypeAlias = tuple[Any, ...]
Keywords: TypeAlias = dict[str, Any]


class PerformanceWarning(Warning):
    """A function under kerna.jit gains nothing from it, and runs as plain Python."""

    __module__ = "kerna"


class Subject:
    def __init__(
        self,
        function: Callable[..., Any],
        parameters: Parameters,
        context: "Callable[[], Context]",
        most_rounds: int,
    ):
        def compile(source: str) -> _core.Program:
            return context()._recent_program(source)

        self.function, self.context, self.compile = function, context, compile
        self.package = package_of(function)
        self.store = Store(function, parameters, compile, most_rounds)
        self._parameters = parameters
        self._assemble = assembler(compile)
        self._earlier_warnings = itertools.count()  # which gives only one thread the zero

    def new_tape(self, report: Report | None = None) -> Tape:
        return Tape(self._assemble, self.package, report)

    def as_written(self, args: Args, kwargs: Keywords) -> AsWritten:
        return _dynamo.shield(record_as_written)(self.function, self._parameters, args, kwargs)

    def deliver(self, result: Any, args: Args, kwargs: Keywords, out: Any) -> Any:
        """Serve out= for a result that no program has written there."""
        return result if out is None else copy_to(out, result, (args, kwargs), self.compile)

    def warn(self, reason: str) -> None:
        if next(self._earlier_warnings):
            return
        name = getattr(self.function, "__qualname__", type(self.function).__name__)
        message = f"{name} runs as plain Python under kerna.jit: {reason}"
        code = getattr(self.function, "__code__", None)
        file, line = (code.co_filename, code.co_firstlineno) if code else ("<callable>", 0)
        warnings.warn_explicit(
            message, PerformanceWarning, file, line, getattr(self.function, "__module__", None)
        )
