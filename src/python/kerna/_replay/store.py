"""Keeps a function's proved traces, and finds the one that holds for a call.

Threads share a store without a lock. Of two traces that are added at once one may be lost, and is made again.
"""

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from kerna import _core, _dynamo
from kerna._arguments import Parameters
from kerna._replay.replay import Replay, bytes_of, prove
from kerna._tracing.trace import Fact, TraceError

Key: TypeAlias = tuple[Any, ...]

_MOST_KEYS = 256
_MOST_VARIANTS = 8  # that differ only in what their guards see


@dataclasses.dataclass(slots=True)
class _Family:
    """The traces for one key, by the values of the facts that any of them has pinned."""

    facts: tuple[Fact, ...]
    traces: dict[Key, tuple[Replay, ...]]


def _read(facts: Sequence[Fact], inputs: Sequence[Any]) -> Key:
    return tuple([fact.read(inputs) for fact in facts])


class Store:
    def __init__(
        self,
        function: Callable[..., Any],
        parameters: Parameters,
        compile: Callable[[str], _core.Program],
        most_rounds: int,
    ):
        self._function, self._parameters = function, parameters
        self._compile, self._most_rounds = compile, most_rounds
        self._families: dict[Key, _Family] = {}

    def find(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[Replay, list[Any]] | None:
        """Return the trace that holds for a call, and its program's inputs. Every replay pays for this."""
        parameters = self._parameters
        key, inputs, statics = _core.sort_arguments(args, kwargs, parameters.static, parameters.sort)
        if family := self._families.get(key):
            for replay in family.traces.get(_read(family.facts, inputs) if family.facts else (), ()):
                if (captured := replay.check(statics, inputs)) is not None:
                    return replay, inputs + captured
        return None

    def add(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[Replay, list[Any]]:
        """Trace a call, and return what find() would."""
        parameters = self._parameters
        key, inputs, statics = _core.sort_arguments(args, kwargs, parameters.static, parameters.sort)
        replay = _dynamo.shield(prove)(
            self._function, parameters, args, kwargs, self._compile, self._most_rounds
        )
        if found := self.find(args, kwargs):  # Another thread has traced such a call meanwhile.
            return found
        captured = replay.check(statics, inputs)
        if captured is None:
            raise TraceError("cannot trace a function whose surroundings change while it is traced")
        replay.input_bytes = bytes_of(inputs + captured)

        family = self._families.get(key)
        if not family or not replay.facts.issubset(family.facts) or len(family.traces) >= _MOST_KEYS:
            family = _Family(tuple(replay.facts.union(family.facts if family else ())), {})
            if len(self._families) >= _MOST_KEYS:
                self._families.clear()
            self._families[key] = family
        facts = _read(family.facts, inputs)
        family.traces[facts] = (replay, *family.traces.get(facts, ()))[:_MOST_VARIANTS]
        return replay, inputs + captured
