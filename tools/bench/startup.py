"""Times a new context up to its first small result: cold, with a warm cache and with a bundle.

Each figure is the median over several new processes, so cold includes loading LLVM.
"""

import argparse
import statistics
import tempfile
import time
from pathlib import Path
from typing import Any

import kerna
from measure import format_seconds, in_new_process, print_heading, print_row
from workloads import Workload, select

LONGEST_AXIS = 64


def first_result_seconds(workload: Workload, options: dict[str, Any]) -> float:
    inputs = workload.inputs(LONGEST_AXIS)
    options = {"cache_dir": "", "bundles": [], "record": "", **options}
    start = time.perf_counter()
    kerna.Context(**options).compile(workload.program)(**inputs)
    return time.perf_counter() - start


def measure(workload: Workload, folder: Path, processes: int) -> list[float]:
    cache, manifest, bundle = (folder / f"{workload.name}.{kind}" for kind in ["cache", "jsonl", "kerna"])
    first_result_seconds(workload, {"cache_dir": cache, "record": manifest})
    kerna.precompile(manifest, bundle)
    # With the JIT off, no time includes a compile.
    ways: list[dict[str, Any]] = [{}, {"cache_dir": cache, "jit": False}, {"bundles": bundle, "jit": False}]
    turns = [[in_new_process(first_result_seconds, workload, way) for way in ways] for _ in range(processes)]
    cold, warm, bundled = (statistics.median(column) for column in zip(*turns, strict=True))
    return [cold, warm, bundled, cold / warm, cold / bundled]


def print_figures(name: str, figures: list[float]) -> None:
    print_row([name, *map(format_seconds, figures[:3]), *(f"{ratio:.0f}x" for ratio in figures[3:])])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="workloads or groups; default: all")
    parser.add_argument("--processes", type=int, default=3, help="for each figure")
    arguments = parser.parse_args()
    print_heading(["workload", "cold", "warm cache", "bundle", "cold / warm", "cold / bundle"])
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        for workload in select(arguments.names):
            rows.append(measure(workload, Path(folder), arguments.processes))
            print_figures(workload.name, rows[-1])
    print_figures("median", [statistics.median(column) for column in zip(*rows, strict=True)])


if __name__ == "__main__":
    main()
