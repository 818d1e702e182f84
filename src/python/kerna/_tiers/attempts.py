"""Tries to replay one call, and says what stands in the way."""

import dataclasses
from typing import Any

from kerna._arguments import StaticError
from kerna._kinds import error_state, traps_errors
from kerna._replay.replay import Replay
from kerna._replay.store import Store
from kerna._tiers.subject import Args, Keywords
from kerna._tracing.trace import TraceError, reason_of
from kerna._trees import TreeLimitError

# What a program raises where NumPy would raise too, or might not. It has then changed nothing.
PROGRAM_ERRORS = (ArithmeticError, LookupError, NotImplementedError, TypeError, ValueError)

# Traces that one class of calls may always make. It earns another with each so many calls.
_FREE_TRACES, _CALLS_PER_TRACE = 8, 256


@dataclasses.dataclass(slots=True)
class TraceBudget:
    calls: int = 0
    traces: int = 0


def find_or_trace(
    store: Store, budget: TraceBudget, args: Args, kwargs: Keywords
) -> tuple[Replay, list[Any]] | str:
    """Return a trace and its inputs, or else why there is none."""
    budget.calls += 1
    try:
        if not (found := store.find(args, kwargs)):
            if budget.traces >= _FREE_TRACES + budget.calls // _CALLS_PER_TRACE:
                return "the values or sizes that its Python looks at change too often"
            found = store.add(args, kwargs)
            if not found[0].is_paid_for:  # Threads that trace at once all get the first one's trace.
                found[0].is_paid_for = True
                budget.traces += 1
    except (StaticError, TreeLimitError):
        raise
    except Exception as error:  # Tracing has no effects, so the next tier can meet the same error anew.
        return reason_of(error)
    return found[0].leniency or found


def obstacle(replay: Replay, inputs: list[Any]) -> str:
    """Return why a trace that holds cannot serve this one call, if that is so."""
    if traps_errors(error_state()):
        return "it runs while np.errstate asks for floating-point errors"
    if replay.overlaps(inputs):
        return "it changes an argument while another of its arrays shares that memory"
    return ""


def find_strictly(store: Store, args: Args, kwargs: Keywords) -> tuple[Replay, list[Any]]:
    try:
        replay, inputs = store.find(args, kwargs) or store.add(args, kwargs)
    except (StaticError, TraceError):
        raise
    except TypeError as error:  # as for a dtype that Kerna lacks
        raise TraceError(*error.args).with_traceback(error.__traceback__) from None
    if reason := replay.departure or obstacle(replay, inputs).removeprefix("it "):
        raise TraceError(f"cannot trace a function that {reason}")
    return replay, inputs
