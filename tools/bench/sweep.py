"""Looks for cliffs: layouts on which Kerna moves far fewer bytes per second than on their neighbours.

Each case runs for every dtype width and inner extent, on operands of about the same size. The bytes are those
that the inputs and results span in memory. A figure's neighbours are the same case at the extents on either
side, the same case in the next dtypes, and the same work in its plainest layout. A figure that falls far
below one of them is timed again beside it, so that noise is not taken for a cliff. KERNA_TARGET and
KERNA_THREADS apply as usual.
"""

import argparse
import fnmatch
import functools
import itertools
import math
import statistics
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.lib.array_utils import byte_bounds

import kerna
from measure import print_heading, print_row, seconds_per_call
from workloads import Array

EXTENTS = [
    *range(1, 18),
    24,
    31,
    32,
    33,
    49,
    63,
    64,
    65,
    100,
    169,
    196,
    255,
    256,
    257,
    512,
    1000,
    1024,
    2048,
    4096,
]
DTYPES = ["uint8", "int16", "float32", "float64"]

# Makes a C-ordered array of a shape.
Make = Callable[..., Array]
Item = TypeVar("Item")


@dataclass(frozen=True)
class Case:
    program: str
    operands: Callable[[Make, int, int], list[Array]]  # from the number of rows and the inner extent


def _matrix(make: Make, rows: int, n: int) -> list[Array]:
    return [make(rows, n)]


def _cube(make: Make, rows: int, n: int) -> list[Array]:
    side = math.isqrt(rows)
    return [make(side, side, n)]


CASES = {
    "add_same": Case("a + b", lambda make, rows, n: [make(rows, n), make(rows, n)]),
    "add_row": Case("a + b", lambda make, rows, n: [make(rows, n), make(n)]),
    "add_column": Case("a + b", lambda make, rows, n: [make(rows, n), make(rows, 1)]),
    "add_outer": Case("a + b", lambda make, rows, n: [make(rows, 1), make(n)]),
    "add_middle": Case("a + a[:1, :, :1]", _cube),
    "add_transposed": Case("a + b.T", lambda make, rows, n: [make(rows, n), make(n, rows)]),
    "copy_transposed": Case("ascontiguousarray(a.T)", _matrix),
    "add_reversed": Case("a + b[:, ::-1]", lambda make, rows, n: [make(rows, n), make(rows, n)]),
    "add_reversed_rows": Case("a + b[::-1]", lambda make, rows, n: [make(rows, n), make(rows, n)]),
    "add_stepped": Case("a + b", lambda make, rows, n: [make(rows, n), make(rows, 2 * n)[:, ::2]]),
    "add_padded": Case("a + b", lambda make, rows, n: [make(rows, n), make(rows, n + 1)[:, :n]]),
    **{
        f"{name}_axis{axis}": Case(f"{name}(a, axis={axis})", _matrix)
        for name in ("sum", "max", "argmax")
        for axis in (0, 1)
    },
    "sum_middle": Case("sum(a, axis=1)", _cube),
    "argmax_middle": Case("argmax(a, axis=1)", _cube),
    "sum_scattered": Case("sum(a, axis=(0, 2))", _cube),
    "sum_reversed": Case("sum(a[:, ::-1], axis=1)", _matrix),
    "sum_stepped": Case("sum(a, axis=1)", lambda make, rows, n: [make(rows, 2 * n)[:, ::2]]),
    "fused_rows": Case("a - max(a, axis=1, keepdims=True)", _matrix),
    "fused_columns": Case("a - max(a, axis=0)", _matrix),
}


class Operands:
    """Cuts arrays from one block of random values, since fresh memory would take longer than the timing."""

    def __init__(self, dtype: str, elements: int):
        self._values = np.random.default_rng(0).integers(0, 100, 4 * elements, dtype=np.uint8).astype(dtype)

    def for_case(self, case: Case, rows: int, n: int) -> list[Array]:
        rest = self._values

        def make(*shape: int) -> Array:
            nonlocal rest
            part: Array = rest[: math.prod(shape)]
            rest = rest[part.size :]
            return part.reshape(shape)

        return case.operands(make, rows, n)


class Point(NamedTuple):
    case: str
    dtype: str
    extent: int

    def __str__(self) -> str:
        return f"{self.case} {self.dtype} at extent {self.extent}"


class Cliff(NamedTuple):
    drop: float  # how many times as fast the neighbour is
    point: Point
    neighbour: Point


def speed_meter(megabytes: float, budget: float) -> Callable[[Point], float]:
    """Returns a function that times a point, in GB/s."""
    source_for = functools.cache(Operands)

    def gigabytes_per_second(point: Point) -> float:
        case, elements = CASES[point.case], int(megabytes * 1e6) // np.dtype(point.dtype).itemsize
        operands = source_for(point.dtype, elements).for_case(case, elements // point.extent, point.extent)
        run = functools.partial(kerna.compile(case.program), *operands)
        moved: int = sum(high - low for low, high in map(byte_bounds, [*operands, run()]))
        return moved / seconds_per_call(run, budget) / 1e9

    return gigabytes_per_second


def _beside(items: Sequence[Item], item: Item) -> Sequence[Item]:
    at = items.index(item)
    return [*items[max(at - 1, 0) : at], *items[at + 1 : at + 2]]


def _plainest_layout(case: str) -> str:
    work = case.split("_")[0]
    return {"add": "add_same", "copy": "add_same", "fused": "fused_rows"}.get(work, f"{work}_axis1")


def find_cliffs(
    speeds: dict[Point, float], measure: Callable[[Point], float], least_drop: float
) -> Iterator[Cliff]:
    """Each point that is `least_drop` times slower than a neighbour, in `speeds` and when timed again."""
    dtypes = list(dict.fromkeys(point.dtype for point in speeds))
    extents = sorted({point.extent for point in speeds})
    for point, speed in speeds.items():
        neighbours = [
            *(point._replace(extent=extent) for extent in _beside(extents, point.extent)),
            *(point._replace(dtype=dtype) for dtype in _beside(dtypes, point.dtype)),
            point._replace(case=_plainest_layout(point.case)),
        ]
        best = max(neighbours, key=lambda neighbour: speeds.get(neighbour, 0))
        if speeds.get(best, 0) >= least_drop * speed:
            drop = min(speeds[best] / speed, measure(best) / measure(point))
            if drop >= least_drop:
                yield Cliff(drop, point, best)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, epilog="cases: " + ", ".join(CASES))
    parser.add_argument(
        "patterns", nargs="*", default=["*"], help="cases to run, such as 'sum_*'; default: all"
    )
    parser.add_argument("--dtypes", nargs="+", default=DTYPES, help="default: " + " ".join(DTYPES))
    parser.add_argument("--extents", nargs="+", type=int, default=EXTENTS, help="default: 36 from 1 to 4096")
    parser.add_argument("--megabytes", type=float, default=32, help="the size of an operand; default: 32")
    parser.add_argument("--seconds", type=float, default=0.02, help="time for each figure; default: 0.02")
    parser.add_argument("--drop", type=float, default=2.5, help="the least that makes a cliff; default: 2.5")
    parser.add_argument("--all", action="store_true", help="also list the figure for each extent")
    arguments = parser.parse_args()
    for pattern in arguments.patterns:
        if not fnmatch.filter(CASES, pattern):
            parser.error(f"no case matches {pattern!r}")
    if min(arguments.extents) < 1 or arguments.megabytes * 1e6 < 8 * max(arguments.extents):
        parser.error("each extent must be at least 1, and a row must fit in --megabytes")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    names = [name for name in CASES if any(fnmatch.fnmatch(name, pattern) for pattern in arguments.patterns)]
    listed = arguments.extents if arguments.all else []
    print_heading(["case", "worst GB/s", "at extent", "median GB/s", "best GB/s", *map(str, listed)])
    measure = speed_meter(arguments.megabytes, arguments.seconds)
    speeds: dict[Point, float] = {}
    for dtype, name in itertools.product(arguments.dtypes, names):
        row = {n: measure(Point(name, dtype, n)) for n in arguments.extents}
        worst = min(row, key=row.__getitem__)
        others = [statistics.median(row.values()), max(row.values()), *(row[n] for n in listed)]
        print_row([f"{name} {dtype}", f"{row[worst]:.1f}", str(worst), *(f"{x:.1f}" for x in others)])
        speeds |= {Point(name, dtype, n): speed for n, speed in row.items()}
    slowest = min(speeds, key=speeds.__getitem__)
    print(f"\nWorst: {speeds[slowest]:.1f} GB/s, {slowest}")
    cliffs = sorted(find_cliffs(speeds, measure, arguments.drop), reverse=True)
    print(f"Cliffs: {len(cliffs)} of {len(speeds)} figures")
    for drop, point, neighbour in cliffs:
        print(f"  {point} is {drop:.1f}x slower than {neighbour}")


if __name__ == "__main__":
    main()
