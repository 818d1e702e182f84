"""Times the first call of each program on small dense operands, beside JAX's if it is installed.

The time runs from the program's text to its result, so it covers parsing, planning and compiling. Each
figure comes from a new process, in which one unrelated call has already loaded the compiler.

With --background, it sets a call that leaves its compile to the background beside one that blocks, with no
disk cache. It does so both for the very first call of a process, whose time also covers making the context,
and for one that follows the unrelated call.
"""

import argparse
import importlib
import os
import statistics
import time

from engines import ENGINES
from measure import format_seconds, in_new_process, print_heading, print_row
from workloads import Operand, Workload, select

LONGEST_AXIS = 64
WARM_UP = Workload("warm_up", "", "a - 1", {"a": Operand((5,), "int16", (0, 9))})


def first_call_seconds(engine: str, workload: Workload) -> float:
    ways = ENGINES[engine].ways
    ways(WARM_UP, WARM_UP.inputs())[0]()
    inputs = workload.inputs(LONGEST_AXIS)
    start = time.perf_counter()
    ways(workload, inputs)[0]()
    return time.perf_counter() - start


def seconds_with_jit(jit: str, is_warm: bool, workload: Workload) -> float:
    os.environ["KERNA_JIT"] = jit
    kerna, ways = importlib.import_module("kerna"), ENGINES["Kerna"].ways
    if is_warm:
        ways(WARM_UP, WARM_UP.inputs())[0]()
        kerna.wait_for_compiles()
    inputs = workload.inputs(LONGEST_AXIS)
    start = time.perf_counter()
    ways(workload, inputs)[0]()
    seconds = time.perf_counter() - start
    if kerna.stats()["fallbacks"] != (1 + is_warm if jit == "background" else 0):
        raise RuntimeError(f"{workload.name} did not run as KERNA_JIT={jit} should: {kerna.stats()}")
    return seconds


def compare_with_background(workloads: list[Workload], processes: int) -> None:
    def figures(is_warm: bool, workload: Workload) -> list[float]:
        blocking, background = (
            statistics.median(
                in_new_process(seconds_with_jit, jit, is_warm, workload) for _ in range(processes)
            )
            for jit in ("on", "background")
        )
        return [blocking, background, background / blocking]

    def print_figures(name: str, row: list[float]) -> None:
        print_row([name, *(f"{x:.1%}" if i % 3 == 2 else format_seconds(x) for i, x in enumerate(row))])

    others = ["background", "share"]
    print_heading(["workload", "blocking, in a new process", *others, "blocking, with LLVM loaded", *others])
    rows = []
    for workload in workloads:
        rows.append([*figures(False, workload), *figures(True, workload)])
        print_figures(workload.name, rows[-1])
    print_figures("median", [statistics.median(column) for column in zip(*rows, strict=True)])
    print_figures("largest", [max(column) for column in zip(*rows, strict=True)])


def compare_with_jax(workloads: list[Workload]) -> None:
    has_jax = ENGINES["JAX"].is_installed()
    engines = ["Kerna", "JAX"] if has_jax else ["Kerna"]
    print_heading(["workload", *engines, *(["Kerna / JAX"] if has_jax else [])])
    rows = []
    for workload in workloads:
        seconds = [in_new_process(first_call_seconds, engine, workload) for engine in engines]
        rows.append([*seconds, *([seconds[0] / seconds[1]] if has_jax else [])])
        _print_figures(workload.name, rows[-1])
    _print_figures("median", [statistics.median(column) for column in zip(*rows, strict=True)])


def _print_figures(name: str, figures: list[float]) -> None:
    print_row([name, *map(format_seconds, figures[:2]), *(f"{ratio:.2f}" for ratio in figures[2:])])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="workloads or groups; default: all")
    parser.add_argument("--background", action="store_true", help="compare with KERNA_JIT=background")
    parser.add_argument("--processes", type=int, default=3, help="for each figure of --background")
    arguments = parser.parse_args()
    workloads = [workload for workload in select(arguments.names) if workload.group != "sparse"]
    if arguments.background:
        compare_with_background(workloads, arguments.processes)
    else:
        compare_with_jax(workloads)


if __name__ == "__main__":
    main()
