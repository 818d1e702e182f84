"""Finds out whether Kerna is quicker than the plain function, by timing the user's own calls."""

import dataclasses
import enum

# NumPy is no quicker than this, even within the cache. Kerna need not race a function that it beats anyway.
_SECONDS_PER_OPERATION = 4e-7
_SECONDS_PER_BYTE = 2e-11
_NEGLIGIBLE_SECONDS = 3e-6
_TINY_SECONDS = 4e-6  # by the same estimate: a call that can gain only microseconds
# NumPy stores every intermediate array, and one of this size might not fit into memory.
_TOO_LARGE_TO_TRY = 2**30

_MOST_WARM_UPS = 3
_FIRST_SAMPLES = 2  # of Kerna, before any of the plain function
_MOST_SAMPLES = 3  # of the plain function
_CLEAR_RATIO = 1.5  # settles a race at once
_COLD_SECONDS = 0.1  # The first plain call may lose this much to page faults and imports.
_TOLERATED_RATIO = 1.1  # Timings are noisy, so a tie goes to Kerna.

# A verdict rests on a few calls, which may have met a busy machine or been unlike the later ones.
_UPSET_RATIO = 1.25
_OTHER_WORK_RATIO = 2
# A plain function runs this many times as long as Kerna's samples took before the next race, or a second.
_REST_FACTOR, _LEAST_REST_SECONDS = 32, 1.0


@dataclasses.dataclass(slots=True)
class Workload:
    """What NumPy would do for some operations."""

    operations: int = 0
    total_bytes: float = 0
    largest_bytes: float = 0

    def add(self, nbytes: int) -> None:
        self.operations += 1
        self.total_bytes += nbytes
        if nbytes > self.largest_bytes:
            self.largest_bytes = nbytes

    def scaled(self, factor: float) -> "Workload":
        return Workload(self.operations, self.total_bytes * factor, self.largest_bytes * factor)

    @property
    def least_seconds(self) -> float:
        return self.operations * _SECONDS_PER_OPERATION + self.total_bytes * _SECONDS_PER_BYTE

    def is_tiny(self, input_bytes: int) -> bool:
        return self.least_seconds + input_bytes * _SECONDS_PER_BYTE < _TINY_SECONDS

    def needs_no_race(self, kerna_seconds: float) -> bool:
        is_quick = kerna_seconds <= self.least_seconds + _NEGLIGIBLE_SECONDS
        return is_quick or self.largest_bytes >= _TOO_LARGE_TO_TRY

    def resembles(self, other: "Workload") -> bool:
        pairs = (self.operations, other.operations), (self.total_bytes, other.total_bytes)
        return all(max(pair) <= _OTHER_WORK_RATIO * min(pair) for pair in pairs)


class Winner(enum.Enum):
    KERNA = enum.auto()
    PLAIN = enum.auto()


class Race:
    """The two take turns, and the best times count."""

    def __init__(self) -> None:
        self.winner: Winner | None = None
        self.kerna_seconds: list[float] = []
        self.plain_seconds: list[float] = []
        self._warm_ups = 0
        self._workload = Workload()  # of Kerna's last sample

    @property
    def is_plains_turn(self) -> bool:
        return len(self.kerna_seconds) >= _FIRST_SAMPLES + len(self.plain_seconds)

    def add_kerna(self, seconds: float, workload: Workload, *, has_compiled: bool) -> None:
        """A function that never stops compiling pays for that in its times."""
        if self._warm_ups == 0 or (has_compiled and self._warm_ups < _MOST_WARM_UPS):
            self._warm_ups += 1
            return
        self.kerna_seconds.append(seconds)
        self._workload = workload
        if workload.needs_no_race(seconds):
            self.winner = Winner.KERNA

    def add_plain(self, seconds: float) -> None:
        self.plain_seconds.append(seconds)
        kerna, plain = min(self.kerna_seconds) - _NEGLIGIBLE_SECONDS, min(self.plain_seconds)
        warm_plain = plain - _COLD_SECONDS if len(self.plain_seconds) == 1 else plain
        is_clear = kerna >= _CLEAR_RATIO * plain or warm_plain >= _CLEAR_RATIO * kerna
        if is_clear or len(self.plain_seconds) >= _MOST_SAMPLES:
            self.winner = Winner.PLAIN if kerna > _TOLERATED_RATIO * plain else Winner.KERNA

    def vouches_for(self, seconds: float, workload: Workload) -> bool:
        """Whether Kerna's win also covers a later call."""
        if workload.needs_no_race(seconds):
            return True
        limit = _UPSET_RATIO * min(self.plain_seconds, default=0) + _NEGLIGIBLE_SECONDS
        return seconds <= limit and workload.resembles(self._workload)

    @property
    def rest_seconds(self) -> float:
        """How long the plain function is to run after it has won, so that another race costs little."""
        return max(_REST_FACTOR * sum(self.kerna_seconds), _LEAST_REST_SECONDS)
