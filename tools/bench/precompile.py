"""Times kerna.precompile for this CPU's target: on many lines, on sparse operands, and on ranges.

Every bundle holds the evaluator's routines, which a process compiles once. The first table gives that time,
and the others leave it out. Each time is the least of several rounds.
"""

import argparse
import os
import struct
import time
from collections.abc import Sequence
from typing import Any, NamedTuple

import kerna
from measure import format_seconds, print_heading, print_row

# In the specs, {0} stands for the leading extents.
PROGRAMS = {
    "add": ("x + r", {"x": "float32[{0},256]", "r": "float32[{0},256]"}),
    "RMS norm": (
        "h = x + r; h / sqrt(mean(h * h, axis=-1, keepdims=True) + 1e-6) * w",
        {"x": "float32[{0},256]", "r": "float32[{0},256]", "w": "float32[256]"},
    ),
    "softmax": (
        "e = exp(x - max(x, axis=-1, keepdims=True)); e / sum(e, axis=-1, keepdims=True)",
        {"x": "float32[{0},1000]"},
    ),
    "lookup": ("table[ids] * 2", {"table": "float32[30000,384]", "ids": "int64[{0}]"}),
}
SPARSE_PROGRAMS = ["s * t + s", "sum(s * t, axis=0)", "max(s - t, axis=1)", "sum((s + t.T) ** 2)"]
SPARSE_SPEC = "csr:float32[1000000,1000000]@0.0001"
FEW_LINES, MANY_LINES = 20, 300
ROW_COUNT_OFFSET = 104  # in a bundle; see docs/formats.md


class Cost(NamedTuple):
    seconds: float
    kernels: int


def line_of(name: str, extents: object) -> dict[str, Any]:
    source, specs = PROGRAMS[name]
    return {"program": source, "inputs": {input: spec.format(extents) for input, spec in specs.items()}}


class Timer:
    """Precompiles on some threads, with the routines at hand."""

    def __init__(self, threads: int, rounds: int) -> None:
        self.context = kerna.Context(threads=threads)
        self.rounds = rounds
        self.routines = self._once([{"program": "-x", "inputs": {"x": "int8[0]"}}])

    def _once(self, lines: Sequence[dict[str, Any]]) -> Cost:
        start = time.perf_counter()
        bundle = self.context.precompile(lines)
        return Cost(time.perf_counter() - start, struct.unpack_from("<Q", bundle, ROW_COUNT_OFFSET)[0])

    def cost(self, *lines: dict[str, Any]) -> Cost:
        """The lines have one program."""
        least = min(self._once(lines) for _ in range(self.rounds))
        return Cost(least.seconds, least.kernels - self.routines.kernels)


def cells(cost: Cost) -> list[str]:
    return [str(cost.kernels), format_seconds(cost.seconds)]


def time_lines(timer: Timer, names: list[str]) -> None:
    print(f"\nLines with the batch sizes 1 to {FEW_LINES}, and 1 to {MANY_LINES}\n")
    print_heading(["program", "kernels", "few lines", "kernels", "many lines", "ratio", "with the routines"])
    for name in names:
        few, many = (
            timer.cost(*(line_of(name, batch + 1) for batch in range(count)))
            for count in (FEW_LINES, MANY_LINES)
        )
        ratios = [(many.seconds + more) / (few.seconds + more) for more in (0, timer.routines.seconds)]
        print_row([name, *cells(few), *cells(many), *(f"{ratio:.2f}" for ratio in ratios)])


def time_sparse(timer: Timer) -> None:
    print(f"\nOne line with two operands of {SPARSE_SPEC}\n")
    print_heading(["program", "kernels", "time"])
    for source in SPARSE_PROGRAMS:
        print_row(
            [source, *cells(timer.cost({"program": source, "inputs": dict.fromkeys("st", SPARSE_SPEC)}))]
        )


def time_ranges(alone: Timer, together: Timer, names: list[str], extents: str) -> None:
    print(f"\nOne line whose leading extents are {extents}\n")
    print_heading(["program", "kernels", "one thread", "all threads"])
    for name in names:
        line = line_of(name, extents)
        print_row([name, *cells(alone.cost(line)), format_seconds(together.cost(line).seconds)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--programs", nargs="+", choices=PROGRAMS, default=list(PROGRAMS))
    parser.add_argument("--longest", type=int, default=4096, help="where the ranges end; default: 4096")
    parser.add_argument("--rounds", type=int, default=3, help="default: 3")
    options = parser.parse_args()
    os.environ["KERNA_CACHE_DIR"] = ""
    threads = kerna.get_threads()
    alone = Timer(1, options.rounds)
    together = Timer(threads, options.rounds) if threads > 1 else alone
    print_heading(["the evaluator's routines", "one thread", f"all {threads} threads"])
    print_row(["compiled", *(format_seconds(timer.routines.seconds) for timer in (alone, together))])
    time_lines(together, options.programs)
    time_sparse(together)
    for extents in f"n=1..{options.longest}", f"b=1..32,t=1..{options.longest}":
        time_ranges(alone, together, options.programs, extents)


if __name__ == "__main__":
    main()
