"""Times the planning of a small call, whose shapes are new to the program and whose kernels are in memory.

Each round takes a new copy of the program through all the shapes, so that each is planned afresh. The time of
the same calls with their plans at hand is then taken off.
"""

import argparse
import time
from typing import Any

import numpy as np

import kerna
from measure import format_seconds, print_heading, print_row

SOFTMAX = "e = exp(x - max(x, axis=1, keepdims=True)); e / sum(e, axis=1, keepdims=True)"
LAYER_NORM = "(x - mean(x, axis=1, keepdims=True)) / sqrt(var(x, axis=1, keepdims=True) + 1e-5) * w + b"
PROGRAMS = {
    "add": "x + b",
    "row sums": "sum(x, axis=1)",
    "softmax": SOFTMAX,
    "layer norm": LAYER_NORM,
    "lookup": "table[ids] + x",
}
COLUMNS = 32


def operands(program: kerna.Program, rows: int) -> list[Any]:
    arrays = {
        "x": np.ones((rows, COLUMNS), np.float32),
        "w": np.ones(COLUMNS, np.float32),
        "b": np.ones(COLUMNS, np.float32),
        "table": np.ones((100, COLUMNS), np.float32),
        "ids": np.zeros(rows, np.int64),
    }
    return [arrays[name] for name in program.input_names]


def seconds_of(program: kerna.Program, call: list[Any]) -> float:
    start = time.perf_counter()
    program(*call)
    return time.perf_counter() - start


def time_round(program: kerna.Program, calls: list[list[Any]]) -> list[list[float]]:
    """For each shape, the time of a call that plans and of one that does not."""
    return [[seconds_of(program, call) for _ in range(2)] for call in calls]


def planning_seconds(source: str, shapes: int, rounds: int) -> tuple[float, float]:
    """The median time that planning adds for a shape, and the share of first calls that were planned."""
    context = kerna.Context(threads=1)
    calls = [operands(context.compile(source), 2 + shape) for shape in range(shapes)]
    time_round(context.compile(source), calls)  # compiles every kernel
    plans = context.stats()["plans"]
    times = np.array([time_round(context.compile(source), calls) for _ in range(rounds)])
    planning, planned = times.min(axis=0).T
    return float(np.median(planning - planned)), (context.stats()["plans"] - plans) / (shapes * rounds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shapes", type=int, default=256, help="how many shapes; default: 256")
    parser.add_argument("--rounds", type=int, default=20, help="how often to go round them; default: 20")
    options = parser.parse_args()
    print_heading(["program", "planning", "calls planned"])
    for name, source in PROGRAMS.items():
        seconds, share = planning_seconds(source, options.shapes, options.rounds)
        print_row([name, format_seconds(seconds), f"{share:.0%}"])


if __name__ == "__main__":
    main()
