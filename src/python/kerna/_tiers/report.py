"""Collects what one call does, for JitFunction.explain()."""

import collections
import itertools

from kerna._tracing.trace import user_place


def spans(places: list[str]) -> str:
    """Join places such as "f.py, line 3" into one phrase for each file."""
    lines: dict[str, set[int]] = {}
    for file, _, line in (place.rpartition(", line ") for place in places if place):
        lines.setdefault(file, set()).add(int(line))
    phrases = []
    for file, numbers in lines.items():
        runs = [
            [n for _, n in run]
            for _, run in itertools.groupby(enumerate(sorted(numbers)), lambda x: x[1] - x[0])
        ]
        listed = ", ".join(str(run[0]) if len(run) == 1 else f"{run[0]}-{run[-1]}" for run in runs)
        phrases.append(f"{file}, line{'s' * (len(numbers) > 1)} {listed}")
    return "; ".join(phrases)


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


class Report:
    def __init__(self) -> None:
        self.tier = ""
        self.reasons: list[str] = []  # why the call took no quicker tier
        self._places: list[str] = []  # of the operations on the tape
        self._events: collections.Counter[str] = collections.Counter()

    def add_operation(self) -> None:
        self._places.append(user_place())

    def add_refusal(self, reason: str) -> None:
        self._events[f"left to NumPy at {user_place()}: {reason}"] += 1

    def add_replay(self, places: list[str]) -> None:
        self.tier, places = "replay", [place for place in places if place]
        self._events[f"fused {counted(len(places), 'operation')} from {spans(places)}"] += 1

    def add_flush(self, reason: str, *, has_program: bool) -> None:
        places, self._places = self._places, []
        if has_program:
            end = "" if reason == "it returns" else f"\n  broke off at {user_place()}: {reason}"
            self._events[f"fused {counted(len(places), 'operation')} from {spans(places)}{end}"] += 1

    def __str__(self) -> str:
        events = (text if count == 1 else f"{count} times: {text}" for text, count in self._events.items())
        return "\n".join([f"tier: {self.tier}", *self.reasons, *events])
