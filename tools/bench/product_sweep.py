"""Times `a @ b` beside NumPy over all three extents and each transpose, and lists where Kerna is slower.

`a` is m by k, and `b` is k by n. The layout "TN" stores `a` transposed and `b` in C order. A figure is
NumPy's time over Kerna's. Both write to a preallocated output, each in a process of its own. The operands
hold small whole numbers, so the two results must have the same bits. A point that loses is timed again, so
that noise is not taken for a loss. KERNA_TARGET and KERNA_THREADS apply as usual.
"""

import argparse
import functools
import importlib
import importlib.util
import itertools
import math
import statistics
import time
import timeit
import zlib
from collections.abc import Iterable
from concurrent.futures import Executor
from typing import NamedTuple

import numpy as np

from measure import (
    format_seconds,
    new_process,
    print_heading,
    print_row,
    seconds_per_call,
    use_caching_malloc,
)
from peers import SPIN_SECONDS
from workloads import Array

EXTENTS = [1, 3, 7, 17, 64, 100, 256, 1000, 4096]
LAYOUTS = ["NN", "NT", "TN", "TT"]
DTYPES = ["float16", "float32", "float64", "int8", "int16", "int32", "int64"]

# A point with more multiplications than this gets two timed calls, and no more.
_LONG_CALL = 2e8

Shape = tuple[int, ...]


class Point(NamedTuple):
    left: Shape
    right: Shape
    layout: str = "NN"

    @property
    def result(self) -> Shape:
        return (*np.broadcast_shapes(self.left[:-2], self.right[:-2]), self.left[-2], self.right[-1])

    @property
    def multiplications(self) -> int:
        return math.prod(self.result) * self.left[-1]

    def __str__(self) -> str:
        return f"{'x'.join(map(str, self.left))} @ {'x'.join(map(str, self.right))} {self.layout}"


BATCHED = [
    *(Point((100_000, n, n), (100_000, n, n)) for n in (2, 3, 4)),
    Point((100_000, 4, 4), (100_000, 4, 1)),
    Point((10_000, 8, 8), (10_000, 8, 8)),
    Point((100_000, 3, 3), (3, 3)),
    Point((4, 4), (100_000, 4, 4)),
    Point((64, 100, 256), (256, 256)),
    Point((32, 1, 17, 64), (1, 32, 64, 17)),
    Point((1000, 17, 17), (1000, 17, 17)),
    Point((256, 64, 64), (256, 64, 64)),
    Point((96, 128, 64), (96, 64, 128), "NT"),
    Point((64, 100, 100), (64, 100, 100), "TN"),
    Point((8, 256, 256), (8, 256, 256)),
]


class Timing(NamedTuple):
    kerna: float  # seconds
    numpy: float

    @property
    def speedup(self) -> float:
        return self.numpy / self.kerna


Timings = dict[Point, Timing]


@functools.cache
def _block(purpose: str, dtype: str, bits: int) -> Array:
    """Arrays are cut from these, since fresh values would take longer than the timing."""
    rng = np.random.default_rng(list(purpose.encode()))
    return rng.integers(0, 4, 1 << bits, dtype=np.uint8).astype(dtype)


def _operand(purpose: str, dtype: str, shape: Shape, letter: str = "N") -> Array:
    size = math.prod(shape)
    values: Array = _block(purpose, dtype, (size - 1).bit_length())[:size]
    if letter == "N":
        return values.reshape(shape)
    return values.reshape((*shape[:-2], shape[-1], shape[-2])).swapaxes(-1, -2)


def _time_point(engine: str, point: Point, dtype: str, budget: float) -> tuple[float, int]:
    """Returns the seconds that a call takes, and a checksum of the result."""
    a = _operand("left", dtype, point.left, point.layout[0])
    b = _operand("right", dtype, point.right, point.layout[1])
    out = _operand("result", dtype, point.result)
    out.fill(-1)
    # A program's first shape gets its exact plan, so each point has a new program.
    multiply = importlib.import_module("kerna").compile("a @ b") if engine == "Kerna" else np.matmul
    run = functools.partial(multiply, a, b, out=out)
    if point.multiplications > _LONG_CALL:
        run()
        return min(timeit.repeat(run, number=1, repeat=2)), zlib.crc32(out.data)
    return seconds_per_call(run, budget), zlib.crc32(out.data)


def take_turn(engine: str, points: list[Point], dtype: str, budget: float) -> list[tuple[float, int]]:
    figures = [_time_point(engine, point, dtype, budget) for point in points]
    time.sleep(SPIN_SECONDS)
    return figures


def time_points(points: list[Point], workers: dict[str, Executor], options: argparse.Namespace) -> Timings:
    best: Timings = {}
    for _ in range(max(options.rounds, 1)):
        ours, theirs = (
            workers[engine].submit(take_turn, engine, points, options.dtype, options.seconds).result()
            for engine in ("Kerna", "NumPy")
        )
        for point, (own, checksum), (peer, expected) in zip(points, ours, theirs, strict=True):
            if checksum != expected:
                raise RuntimeError(f"the result of {point} differs from NumPy's")
            earlier = best.get(point, Timing(own, peer))
            best[point] = Timing(min(own, earlier.kerna), min(peer, earlier.numpy))
        if not (points := [point for point in points if best[point].speedup < options.under]):
            break
    return best


def grid_points(options: argparse.Namespace) -> list[Point]:
    """The transpose of a single row or column lies in memory as it does, so such points appear once."""
    points: dict[tuple[object, ...], Point] = {}
    extents = [own or options.extents for own in (options.m, options.k, options.n)]
    for m, k, n, layout in itertools.product(*extents, options.layouts):
        moved = [letter == "T" and min(k, kept) > 1 for letter, kept in zip(layout, (m, n), strict=True)]
        points.setdefault((m, k, n, *moved), Point((m, k), (k, n), layout))
    return list(points.values())


def describe_blas() -> str:
    if importlib.util.find_spec("threadpoolctl") is None:
        return "unknown, since threadpoolctl is not installed"
    libraries = importlib.import_module("threadpoolctl").threadpool_info()
    descriptions = [
        f"{blas['internal_api']} {blas['version']}, with {blas.get('architecture', 'its own')} kernels "
        f"and {blas['num_threads']} threads"
        for blas in libraries
        if blas["user_api"] == "blas"
    ]
    return "; ".join(descriptions) or "none"


def _mean_speedup(timings: Iterable[Timing]) -> str:
    speedups = [timing.speedup for timing in timings]
    return f"{statistics.geometric_mean(speedups):.2f}x" if speedups else ""


def print_points(timings: Timings) -> None:
    print_heading(["product", "speedup", "Kerna", "NumPy", "Kerna GFLOP/s", "NumPy GFLOP/s"])
    for point, timing in timings.items():
        rates = (f"{2 * point.multiplications / seconds / 1e9:.1f}" for seconds in timing)
        print_row([str(point), f"{timing.speedup:.2f}x", *map(format_seconds, timing), *rates])


def sweep_grid(points: list[Point], workers: dict[str, Executor], options: argparse.Namespace) -> None:
    print_heading(["m", *options.layouts, "worst"])
    timings: Timings = {}
    for m, group in itertools.groupby(points, lambda point: point.left[0]):
        row = time_points(list(group), workers, options)
        means = [_mean_speedup(row[p] for p in row if p.layout == layout) for layout in options.layouts]
        print_row([str(m), *means, f"{min(timing.speedup for timing in row.values()):.2f}x"])
        timings |= row
    ranked = dict(sorted(timings.items(), key=lambda item: item[1].speedup))
    losses = {point: timing for point, timing in ranked.items() if timing.speedup < options.under}
    print(f"\nGeometric mean: {_mean_speedup(timings.values())}.", end=" ")
    print(f"Under {options.under:g}x: {len(losses)} of {len(timings)} points.\n")
    if listed := ranked if options.all else losses:
        print_points(listed)
        print()


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    usual = " ".join(map(str, EXTENTS))
    parser.add_argument("--extents", nargs="+", type=int, default=EXTENTS, help=f"default: {usual}")
    for axis in "mkn":
        parser.add_argument(f"-{axis}", nargs="+", type=int, default=[], help="in place of --extents")
    parser.add_argument("--layouts", nargs="+", choices=LAYOUTS, default=LAYOUTS, help="default: all")
    parser.add_argument("--dtype", choices=DTYPES, default="float32", help="default: float32")
    parser.add_argument(
        "--only", choices=["grid", "batched"], help="default: both, or the grid if extents are given"
    )
    parser.add_argument("--most", type=float, default=5e9, help="multiplications at a point; default: 5e9")
    parser.add_argument("--seconds", type=float, default=0.005, help="time for each figure; default: 0.005")
    parser.add_argument("--rounds", type=int, default=2, help="turns for a point that loses; default: 2")
    parser.add_argument("--under", type=float, default=0.8, help="a lower figure is a loss; default: 0.8")
    parser.add_argument("--all", action="store_true", help="list every point, and not just the losses")
    options = parser.parse_args()
    if min(options.extents + options.m + options.k + options.n) < 1:
        parser.error("each extent must be at least 1")
    if not options.only and (options.extents != EXTENTS or options.m or options.k or options.n):
        options.only = "grid"
    return options


def main() -> None:
    options = parse_arguments()
    use_caching_malloc()
    print(f"{options.dtype}. NumPy's BLAS: {describe_blas()}.\n")
    with new_process() as ours, new_process() as theirs:
        workers = {"Kerna": ours, "NumPy": theirs}
        if options.only != "batched":
            grid = grid_points(options)
            points = [point for point in grid if point.multiplications <= options.most]
            if len(points) < len(grid):
                print(f"Left out: {len(grid) - len(points)} points with more multiplications than --most.\n")
            if points:
                sweep_grid(points, workers, options)
        if options.only != "grid":
            timings = time_points(BATCHED, workers, options)
            print_points(timings)
            print(f"\nGeometric mean of the batched products: {_mean_speedup(timings.values())}.")


if __name__ == "__main__":
    main()
