"""Serves an encoder's programs over requests of varying batch and length.

It counts the kernels that are compiled. It times each request on those, on the exact kernels that its shape
would get if it were steady, and on the evaluator.
"""

import argparse
import os
import time
from dataclasses import dataclass, field
from statistics import geometric_mean
from typing import Any

import kerna
from encoder import PROGRAMS, WIDTH, Operands, Request, requests
from measure import format_seconds, print_heading, print_row

LARGE = 100_000  # the evaluator is timed on requests whose hidden states have more elements than this
REPEATS = 3


class Server:
    """One program, in a context of its own with no disk cache."""

    def __init__(self, source: str, tuning: str = "", **options: Any):
        os.environ["KERNA_TUNING"] = tuning
        self.context = kerna.Context(cache_dir="", **options)
        self.program = self.context.compile(source)

    def seconds_for(self, inputs: list[Any]) -> float:
        start = time.perf_counter()
        self.program(*inputs)
        return time.perf_counter() - start


@dataclass
class Figures:
    kernels: int = 0
    exact_kernels: int = 0
    compile_seconds: float = 0
    # For each request, a time over that on the exact kernels
    shared_ratios: list[float] = field(default_factory=list)
    evaluator_ratios: list[float] = field(default_factory=list)


def measure(source: str, mix: list[Request], operands: Operands) -> Figures:
    usual, exact = Server(source), Server(source, "flexible=off")
    servers = [usual, exact, Server(source, plan="general")]
    figures = Figures()
    for request in mix:
        inputs = operands.of(request, usual.program.input_names)
        # The first turn, which may compile, is left out.
        turns = [[server.seconds_for(inputs) for server in servers] for _ in range(1 + REPEATS)][1:]
        shared_seconds, exact_seconds, evaluator_seconds = map(min, zip(*turns, strict=True))
        figures.shared_ratios.append(shared_seconds / exact_seconds)
        if request.batch * request.length * WIDTH > LARGE:
            figures.evaluator_ratios.append(evaluator_seconds / exact_seconds)
    figures.kernels = usual.context.stats()["compiles"]
    figures.exact_kernels = exact.context.stats()["compiles"]
    figures.compile_seconds = usual.context.stats()["compile_ns"] / 1e9
    return figures


def format_ratios(ratios: list[float]) -> str:
    return f"{geometric_mean(ratios):.2f}x" if ratios else ""


def print_figures(name: str, figures: Figures) -> None:
    counts = [str(figures.kernels), format_seconds(figures.compile_seconds), str(figures.exact_kernels)]
    print_row([name, *counts, format_ratios(figures.shared_ratios), format_ratios(figures.evaluator_ratios)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--requests", type=int, default=300, help="default: 300")
    parser.add_argument("--batches", type=int, nargs=2, default=[1, 32], help="least and most; default: 1 32")
    parser.add_argument("--lengths", type=int, nargs=2, default=[3, 256], help="default: 3 256")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    batches, lengths = (range(least, most + 1) for least, most in (options.batches, options.lengths))
    mix = list(requests(options.requests, batches, lengths, options.seed))
    operands = Operands(Request(batches[-1], lengths[-1]))

    print_heading(
        ["program", "kernels", "compiling", "exact kernels", "time over exact", "evaluator over exact"]
    )
    total = Figures()
    for name, source in PROGRAMS.items():
        figures = measure(source, mix, operands)
        print_figures(name, figures)
        total.kernels += figures.kernels
        total.exact_kernels += figures.exact_kernels
        total.compile_seconds += figures.compile_seconds
        total.shared_ratios += figures.shared_ratios
        total.evaluator_ratios += figures.evaluator_ratios
    print_figures("all", total)


if __name__ == "__main__":
    main()
