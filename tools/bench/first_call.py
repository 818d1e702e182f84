"""Times the first call of each program on small dense operands, beside JAX's if it is installed.

The time runs from the program's text to its result, so it covers parsing, planning and compiling. Each
figure comes from a new process, in which one unrelated call has already loaded the compiler.
"""

import argparse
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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="workloads or groups; default: all")
    workloads = [workload for workload in select(parser.parse_args().names) if workload.group != "sparse"]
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


if __name__ == "__main__":
    main()
