"""The way that one class of a jitted function's calls takes, and what moves it from one tier to the next."""

import math
from collections.abc import Callable
from time import perf_counter as clock
from typing import Any

import numpy as np

from kerna._deferred import running
from kerna._deferred.calls import is_extension
from kerna._kinds import error_state, has_own_meaning, traps_errors
from kerna._replay.replay import Replay, bytes_of
from kerna._tensors import is_torch
from kerna._tiers.attempts import PROGRAM_ERRORS, TraceBudget, find_or_trace, obstacle
from kerna._tiers.race import Race, Winner, Workload
from kerna._tiers.report import Report
from kerna._tiers.subject import Args, Keywords, Subject

# Deferred calls in a row that record nothing, before the route goes plain. One long call is enough.
_IDLE_CALLS, _LONG_SECONDS = 2, 0.02
# A plain call this much longer than those before it has other work, so Kerna tries again.
_GROWTH, _LEAST_GROWN_SECONDS = 8, 1e-3
# Calls that Kerna's win does not cover, before the next race. Deferred ones must come in a row.
_MOST_DOUBTS = 8
# About what the kernels for new sizes take to compile. Tiny calls run plain until they have taken as long.
_COMPILE_SECONDS = 0.03


def _lacks_extension(error: AttributeError) -> bool:
    return isinstance(error.obj, np.ndarray | np.number) and is_extension(error.name or "")


class Route:
    """`run` takes a call's arguments, its keywords and its out=. It is replaced as the route learns.

    Threads share a route without a lock. Any tier gives the right result, so a lost update only costs time.
    """

    def __init__(self, subject: Subject):
        self.run: Callable[[Args, Keywords, Any], Any] = self._run_timed
        self._subject = subject
        self._find = subject.store.find
        self._budget = TraceBudget()
        self._race = Race()
        self._not_replayed = ""  # why, once that is known
        self._not_deferred = ""  # why it is plain, while it is
        self._plain_seconds = 0.0  # what a call took then
        self._workload: Workload | None = None  # of the last call, if the plain function can stand in for it
        self._idle_calls = 0
        self._doubts = 0
        self._rest_seconds = math.inf  # that the plain function still runs before the next race
        self._patience = 1  # scales both waits, and doubles with each race that they lead to

    def explain(self, args: Args, kwargs: Keywords, out: Any, report: Report) -> None:
        if reason := self._not_deferred:
            self._run_plain(args, kwargs, out)
        else:
            self._run_kerna(args, kwargs, out, report)
        if self._not_replayed:
            report.reasons.append(f"not replayed: {self._not_replayed}")
        if reason := reason or self._not_deferred:
            report.tier = "plain"
            report.reasons.append(f"plain: {reason}")

    # Choosing

    def _run_timed(self, args: Args, kwargs: Keywords, out: Any) -> Any:
        if self._patience == 1 and out is None and self._is_tiny_at_new_size(args, kwargs):
            self.run, self._rest_seconds = self._run_plain, _COMPILE_SECONDS
            return self._run_plain(args, kwargs, out)
        race = self._race  # Another thread may start a new one.
        if race.is_plains_turn and out is None and self._workload:
            start = clock()
            try:
                result = self._subject.function(*args, **kwargs)
            except AttributeError as error:
                return self._replay_instead(args, kwargs, error)
            race.add_plain(clock() - start)
        else:
            context = self._subject.context()
            compiles, start = context.stats()["compiles"], clock()
            result = self._run_kerna(args, kwargs, out)
            seconds, stats = clock() - start, context.stats()
            if self._not_deferred or self._idle_calls:
                return result
            race, workload = self._race, self._workload
            # A deployed call may meet another verdict, so a recording must have all that Kerna could run.
            if not workload or out is not None or context._is_recording:
                race.winner = Winner.KERNA
            elif not stats["pending_compiles"]:  # or else the evaluator is standing in for kernels
                race.add_kerna(seconds, workload, has_compiled=stats["compiles"] > compiles)
        self._follow(race)
        return result

    def _is_tiny_at_new_size(self, args: Args, kwargs: Keywords) -> bool:
        """Whether a replay may need a compile that only thousands of such calls could repay."""
        context = self._subject.context()
        if self._not_replayed or context._is_recording or context._has_bundles:
            return False
        try:
            found = self._find(args, kwargs)
        except PROGRAM_ERRORS:
            return False
        if not found:
            return False
        replay, inputs = found
        workload, input_bytes = replay.workload_of(inputs), bytes_of(inputs)
        return workload is not None and workload.is_tiny(input_bytes) and input_bytes != replay.input_bytes

    def _follow(self, race: Race) -> None:
        if race.winner is Winner.KERNA:
            self.run = self._run_watched if self._not_replayed else self._replay_quickly
        elif race.winner is Winner.PLAIN:
            kerna, plain = min(race.kerna_seconds), min(race.plain_seconds)
            reason = f"it took {kerna * 1e3:.3g} ms with Kerna, and {plain * 1e3:.3g} ms without"
            # A function that can be replayed is only passed over at these sizes, which is worth no warning.
            self._go_plain(reason, plain, warns=bool(self._not_replayed))
            self._rest_seconds = race.rest_seconds * self._patience

    def _run_watched(self, args: Args, kwargs: Keywords, out: Any) -> Any:
        """Make a deferred call after Kerna has won."""
        start = clock()
        result = self._run_kerna(args, kwargs, out)
        seconds, workload = clock() - start, self._workload
        if workload and out is None and not self._race.vouches_for(seconds, workload):
            self._count_doubt()
        else:
            self._doubts = 0
        return result

    def _count_doubt(self) -> None:
        self._doubts += 1
        if self._doubts >= _MOST_DOUBTS * self._patience:
            self._race_again()

    def _race_again(self) -> None:
        self._patience *= 2
        self._start_again()

    def _start_again(self) -> None:
        self.run, self._race, self._not_deferred = self._run_timed, Race(), ""
        self._doubts, self._rest_seconds = 0, math.inf

    def _go_plain(self, reason: str, seconds: float, *, warns: bool = True) -> None:
        self.run, self._not_deferred, self._plain_seconds = self._run_plain, reason, seconds
        if warns:
            self._subject.warn(reason)

    def _count_idle_call(self, arguments: Args, seconds: float) -> None:
        self._idle_calls += 1
        reason = running.obstacle(self._subject.function, self._subject.package)
        for x in arguments:
            kind: type = type(x)
            if not reason and (has_own_meaning(kind) or is_torch(x)):
                reason = f"it works on a {kind.__name__}, whose operations have their own meaning"
        if reason or seconds >= _LONG_SECONDS or self._idle_calls >= _IDLE_CALLS:
            self._go_plain(reason or "it does no work on large arrays that Kerna could take", seconds)

    # Replaying

    def _replay_quickly(self, args: Args, kwargs: Keywords, out: Any) -> Any:
        """The usual case of _run_kerna(), in as few steps as it takes."""
        try:
            found = self._find(args, kwargs)
            if found and found[0].is_simple and out is None and not traps_errors(error_state()):
                replay, inputs = found
                if not replay.recording.written:
                    self._budget.calls += 1
                    return replay.form(replay.program(*inputs), inputs)
                if not replay.overlaps(inputs):
                    self._budget.calls += 1
                    return replay.run(inputs, None)
        except PROGRAM_ERRORS:
            pass
        return self._run_kerna(args, kwargs, out)

    def _run_kerna(self, args: Args, kwargs: Keywords, out: Any, report: Report | None = None) -> Any:
        if self._not_replayed:
            return self._defer(args, kwargs, out, report, self._not_replayed)
        self._workload = None
        found = find_or_trace(self._subject.store, self._budget, args, kwargs)
        if isinstance(found, str):
            return self._defer(args, kwargs, out, report, found)
        replay, inputs = found
        if replay.departure:
            return self._prefer_own_meaning(replay, inputs, (args, kwargs, out, report))
        if not (reason := obstacle(replay, inputs)):
            try:
                return self._replay(replay, inputs, out, report)
            except PROGRAM_ERRORS as error:
                reason = f"its program raised {error!r}"
        if report:
            report.tier = "deferred"
            report.reasons.append(f"not replayed: {reason}")
        tape = self._subject.new_tape(report)
        result = running.run(tape, self._subject.function, args, kwargs)
        if replay.workload and out is None:  # Every call may meet the same obstacle.
            self._workload = tape.workload
            if self._race.winner is Winner.KERNA:
                self._count_doubt()
        return self._subject.deliver(result, args, kwargs, out)

    def _replay(self, replay: Replay, inputs: list[Any], out: Any, report: Report | None) -> Any:
        result = replay.run(inputs, out)
        if self._race.winner is None:
            self._workload = replay.workload_of(inputs)
        if report:
            report.add_replay(replay.recording.places)
        return result

    def _prefer_own_meaning(
        self, replay: Replay, inputs: list[Any], call: tuple[Args, Keywords, Any, Report | None]
    ) -> Any:
        """Lists and other libraries' arrays get NumPy's meaning only where they have none of their own."""
        out, report = call[2:]
        if replay.is_only_meaning:
            return self._replay(replay, inputs, out, report)
        try:
            return self._defer(*call, f"it {replay.departure}")
        except (AttributeError, RuntimeError, TypeError, ValueError) as error:
            if replay.recording.written:
                raise
            try:
                result = self._replay(replay, inputs, out, report)
            except PROGRAM_ERRORS:
                raise error from None
            replay.is_only_meaning = isinstance(error, AttributeError | TypeError)  # These follow from types.
            return result

    # The other tiers

    def _defer(self, args: Args, kwargs: Keywords, out: Any, report: Report | None, why: str) -> Any:
        """A call that raises may be the caller's mistake, so only one that returns moves the route."""
        subject = self._subject
        if report:
            report.tier = "deferred"
        tape, start = subject.new_tape(report), clock()
        try:
            result = running.run(tape, subject.function, args, kwargs)
        except AttributeError as error:
            if not _lacks_extension(error):
                raise
            result, tape.uses_extension = self._run_as_written(args, kwargs, error), True
        seconds = clock() - start
        result = subject.deliver(result, args, kwargs, out)
        if not self._not_replayed:
            self._not_replayed = why
            self._start_again()
        self._workload = tape.workload if tape.operations and not tape.uses_extension else None
        if tape.operations or tape.uses_extension:
            self._idle_calls = 0
        else:
            self._count_idle_call((*args, *kwargs.values()), seconds)
        return result

    def _run_as_written(self, args: Args, kwargs: Keywords, error: AttributeError) -> Any:
        """Code that is not rewritten has called a method such as x.sigmoid(), which only a tracer has."""
        try:
            traced = self._subject.as_written(args, kwargs)
        except TypeError:
            raise error from None
        if traced.recording.written:  # The failed call may have written already.
            raise error
        return traced.rebuild(self._subject.compile(traced.recording.source)(*traced.inputs))

    def _replay_instead(self, args: Args, kwargs: Keywords, error: AttributeError) -> Any:
        """Unlike the plain calls before it, this one may need a method such as x.sigmoid()."""
        found = _lacks_extension(error) and find_or_trace(self._subject.store, self._budget, args, kwargs)
        if not isinstance(found, tuple) or found[0].recording.written:  # It may have had effects already.
            raise error
        replay, inputs = found
        return replay.run(inputs, None)

    def _run_plain(self, args: Args, kwargs: Keywords, out: Any) -> Any:
        start = clock()
        try:
            result = self._subject.function(*args, **kwargs)
        except AttributeError as error:
            result = self._replay_instead(args, kwargs, error)
        seconds = clock() - start
        if seconds > _LEAST_GROWN_SECONDS and seconds > _GROWTH * self._plain_seconds:
            self._start_again()
        self._rest_seconds -= seconds
        if self._rest_seconds < 0:
            self._race_again()
        return result if out is None else self._subject.deliver(result, args, kwargs, out)
