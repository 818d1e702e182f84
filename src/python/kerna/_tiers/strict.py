"""The route of a function under strict=True, which is replayed or raises."""

from typing import Any

from kerna._tiers.attempts import find_strictly
from kerna._tiers.report import Report
from kerna._tiers.subject import Args, Keywords, Subject


class StrictRoute:
    def __init__(self, subject: Subject):
        self._store = subject.store

    def run(self, args: Args, kwargs: Keywords, out: Any, report: Report | None = None) -> Any:
        replay, inputs = find_strictly(self._store, args, kwargs)
        if report:
            report.add_replay(replay.recording.places)
        try:
            return replay.run(inputs, out)
        except Exception as error:
            replay.add_place(error)
            raise

    def explain(self, args: Args, kwargs: Keywords, out: Any, report: Report) -> None:
        self.run(args, kwargs, out, report)
