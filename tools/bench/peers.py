"""Times Kerna beside whichever of NumPy, numexpr, Numba, PyTorch and JAX are installed.

Kerna allocates its dense results. A peer gets its fastest way: the program as written, its own fused
operator, or a preallocated output. Numba runs loops written for each workload. For a sparse result, both
Kerna and Numba write only its values, and "NumPy" is SciPy. Every result is checked first.
"""

import argparse
import statistics
import sys
from pathlib import Path
from typing import Any

import numpy as np

from chart import write_speedups
from engines import ENGINES, Inputs, python_function, stored_values
from measure import format_seconds, in_new_process, print_heading, print_row, seconds_per_call
from workloads import Workload, select

Timings = dict[str, float]  # seconds, by the name of the workload


def _outputs(result: Any) -> list[Any]:
    return [stored_values(part) for part in (result if isinstance(result, tuple | list) else [result])]


def _reference(workload: Workload, inputs: Inputs) -> list[Any]:
    """NumPy's results, from float64 operands where its float32 sums would drift."""
    if workload.group == "reduce":
        inputs = {name: x.astype(np.float64) for name, x in inputs.items()}
    return _outputs(python_function(workload, vars(np))(**inputs))


def _time_workload(engine: str, workload: Workload, budget: float) -> float | None:
    if workload.group == "sparse" and not ENGINES[engine].takes_sparse:
        return None
    inputs = workload.inputs()
    ways = ENGINES[engine].ways(workload, inputs)
    expected = _reference(workload, inputs) if ways else []
    # Loose enough for a peer's float32 running sums, and tight enough to catch different work.
    tolerance = 1e-3 if engine == "Kerna" else 5e-2
    for way in ways:
        for actual, right in zip(_outputs(way()), expected, strict=True):
            if not np.allclose(np.asarray(actual), right, rtol=tolerance, atol=1e-4):
                raise RuntimeError("the result differs from NumPy's")
    return min((seconds_per_call(way, budget) for way in ways), default=None)


def time_engine(engine: str, workloads: list[Workload], budget: float) -> Timings:
    timings = {}
    for workload in workloads:
        print(f"timing {workload.name} on {engine}", file=sys.stderr)
        try:
            if seconds := _time_workload(engine, workload, budget):
                timings[workload.name] = seconds
        except Exception as error:
            if engine == "Kerna":
                raise
            print(f"left out {workload.name} on {engine}: {error}", file=sys.stderr)
    return timings


def report(timings: dict[str, Timings], chart: Path | None) -> None:
    timings = {engine: times for engine, times in timings.items() if times}
    print_heading(["workload", *timings, "speedup over the best peer"])
    rows = []
    for name, own in timings["Kerna"].items():
        peers = {
            engine: times[name] for engine, times in timings.items() if engine != "Kerna" and name in times
        }
        cells = [format_seconds(times[name]) if name in times else "" for times in timings.values()]
        if peers:
            best = min(peers, key=peers.__getitem__)
            rows.append((name, peers[best] / own, best))
        print_row([name, *cells, f"{rows[-1][1]:.2f}x" if peers else ""])
    if rows:
        print(f"\nGeometric mean: {statistics.geometric_mean(speedup for _, speedup, _ in rows):.2f}x")
    if rows and chart:
        write_speedups(chart, "Kerna's speed over the fastest peer", rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "names", nargs="*", help="workloads or groups (broadcast, reduce, fused, sparse); default: all"
    )
    parser.add_argument(
        "--peers", nargs="*", choices=list(ENGINES)[1:], help="default: all that are installed"
    )
    parser.add_argument("--seconds", type=float, default=0.5, help="time for each figure; default: 0.5")
    parser.add_argument("--svg", type=Path, help="also write a chart to this file")
    arguments = parser.parse_args()
    workloads = select(arguments.names)
    wanted = list(ENGINES) if arguments.peers is None else ["Kerna", *arguments.peers]
    engines = [name for name in wanted if name == "Kerna" or ENGINES[name].is_installed()]
    if missing := [name for name in wanted if name not in engines]:
        print(f"not installed: {', '.join(missing)}", file=sys.stderr)
    timings = {name: in_new_process(time_engine, name, workloads, arguments.seconds) for name in engines}
    report(timings, arguments.svg)


if __name__ == "__main__":
    main()
