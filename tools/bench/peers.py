"""Times Kerna beside whichever of NumPy, numexpr, Numba, PyTorch and JAX are installed.

Kerna allocates its results. A peer gets a caching malloc and its fastest way: the program as written, its own
fused operator, or a preallocated output. Numba runs loops written for each workload. For a result with the
pattern of its input, both Kerna and Numba write only values. On sparse work, "NumPy" is SciPy. A program
that returns its first operand updates it in place on every engine, for which JAX is donated the array. Every
result is checked first.
"""

import argparse
import contextlib
import functools
import itertools
import statistics
import sys
import time
from concurrent.futures import Executor
from pathlib import Path
from typing import Any

import numpy as np

from chart import write_speedups
from engines import ENGINES, Inputs, Way, numpy_result, stored_values
from measure import (
    format_seconds,
    new_process,
    print_heading,
    print_row,
    seconds_per_call,
    use_caching_malloc,
)
from workloads import GROUPS, Workload, select

Timings = dict[str, float]  # seconds, by the name of the engine

SPIN_SECONDS = 0.25  # an idle thread pool keeps the cores busy for up to this long


def _outputs(result: Any) -> list[Any]:
    return [stored_values(part) for part in (result if isinstance(result, tuple | list) else [result])]


def _reference(workload: Workload, inputs: Inputs) -> list[Any]:
    """NumPy's results, from float64 operands where its float32 sums would drift."""
    if workload.group in ("reduce", "update"):
        inputs = {name: x.astype(np.float64) if x.dtype.kind == "f" else x for name, x in inputs.items()}
    return _outputs(numpy_result(workload, inputs))


@functools.lru_cache(1)
def _checked_ways(engine: str, name: str) -> list[Way]:
    (workload,) = select([name])
    if workload.group == "sparse" and not ENGINES[engine].takes_sparse:
        return []
    inputs = workload.inputs()
    ways = ENGINES[engine].ways(workload, inputs)
    expected = _reference(workload, inputs) if ways else []
    # Loose enough for a peer's float32 running sums, and tight enough to catch different work.
    tolerance = 1e-3 if engine == "Kerna" else 5e-2
    for way in ways:
        for actual, right in zip(_outputs(way()), expected, strict=True):
            if not np.allclose(np.asarray(actual), right, rtol=tolerance, atol=1e-4):
                raise RuntimeError("the result differs from NumPy's")
    return ways


def take_turn(engine: str, name: str, budget: float) -> float | None:
    return min((seconds_per_call(way, budget) for way in _checked_ways(engine, name)), default=None)


def time_workload(name: str, workers: dict[str, Executor], rounds: int, budget: float) -> Timings:
    """The engines take turns, so that a busy spell of the machine does not fall on one of them."""
    print(f"timing {name}", file=sys.stderr)
    best: Timings = {}
    for turn, (engine, worker) in itertools.product(range(rounds), workers.items()):
        if turn and engine not in best:
            continue
        try:
            if seconds := worker.submit(take_turn, engine, name, budget).result():
                best[engine] = min(seconds, best.get(engine, seconds))
                time.sleep(SPIN_SECONDS)
        except Exception as error:
            if engine == "Kerna":
                raise
            print(f"left out {name} on {engine}: {error}", file=sys.stderr)
    return best


def report(timings: dict[str, Timings], chart: Path | None) -> None:
    engines = [engine for engine in ENGINES if any(engine in times for times in timings.values())]
    print_heading(["workload", *engines, "speedup over the best peer"])
    rows = []
    for name, times in timings.items():
        own, peers = times["Kerna"], {engine: times[engine] for engine in times if engine != "Kerna"}
        cells = [format_seconds(times[engine]) if engine in times else "" for engine in engines]
        if peers:
            best = min(peers, key=peers.__getitem__)
            rows.append((name, peers[best] / own, best))
        print_row([name, *cells, f"{rows[-1][1]:.2f}x" if peers else ""])
    print()
    for group in GROUPS:
        members = {workload.name for workload in select([group])}
        if speedups := {name: speedup for name, speedup, _ in rows if name in members}:
            mean, worst = (
                statistics.geometric_mean(speedups.values()),
                min(speedups, key=speedups.__getitem__),
            )
            print(f"{group}: geometric mean {mean:.2f}x, and at worst {speedups[worst]:.2f}x on {worst}")
    if rows and chart:
        write_speedups(chart, "Kerna's speed over the fastest peer", rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "names",
        nargs="*",
        help=f"workloads or groups ({', '.join(GROUPS)}); default: all",
    )
    parser.add_argument(
        "--peers", nargs="*", choices=list(ENGINES)[1:], help="default: all that are installed"
    )
    parser.add_argument("--seconds", type=float, default=0.1, help="time for each turn; default: 0.1")
    parser.add_argument("--rounds", type=int, default=5, help="turns, of which the best counts; default: 5")
    parser.add_argument("--svg", type=Path, help="also write a chart to this file")
    arguments = parser.parse_args()
    workloads = select(arguments.names)
    use_caching_malloc()
    wanted = list(ENGINES) if arguments.peers is None else ["Kerna", *arguments.peers]
    engines = [name for name in wanted if name == "Kerna" or ENGINES[name].is_installed()]
    if missing := [name for name in wanted if name not in engines]:
        print(f"not installed: {', '.join(missing)}", file=sys.stderr)
    with contextlib.ExitStack() as stack:
        workers = {name: stack.enter_context(new_process()) for name in engines}
        timings = {
            workload.name: time_workload(workload.name, workers, max(arguments.rounds, 1), arguments.seconds)
            for workload in workloads
        }
    report(timings, arguments.svg)


if __name__ == "__main__":
    main()
