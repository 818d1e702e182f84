"""Times huge programs from their text to their results, to show that the cost is linear in their size.

A second table gives the memory that each operation of a long program takes.
"""

import argparse
import resource
import time
from collections.abc import Callable

import numpy as np

import kerna
from measure import format_seconds, in_new_process, print_heading, print_row


def _listed(pattern: str, count: int, separator: str) -> str:
    return separator.join(pattern.format(i=i, next=i + 1) for i in range(count))


PROGRAMS: dict[str, Callable[[int], str]] = {
    "outputs of one input": lambda n: _listed("x * {i}.5", n, ", "),
    "an output for each input": lambda n: _listed("x{i} * 2 + 1", n, ", "),
    "a reduction for each input": lambda n: _listed("sum(x{i} * x{i})", n, ", "),
    "a sum of inputs": lambda n: _listed("x{i}", n, " + "),
    "a chain of outputs": lambda n: (
        _listed("y{next} = y{i} * 0.5 + 1\n", n, "") + _listed("y{next}", n, ", ")
    ),
}

# Each has this many operations.
LONG_PROGRAMS: dict[str, Callable[[int], str]] = {
    "one expression": lambda n: "x" + " + x" * n,
    "statements with numbers": lambda n: "x = x * 3 + 1\n" * (n // 2) + "x",
}


def peak_bytes() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024


def first_call(name: str, size: int) -> tuple[float, float, int]:
    """Seconds, megabytes of growth in peak memory, and kernels compiled."""
    kerna.evaluate("a - 1", np.ones(5, np.int16))  # loads the compiler
    source, rows = PROGRAMS[name](size), list(np.ones((size, 8), np.float32))
    before, start = peak_bytes(), time.perf_counter()
    program = kerna.compile(source)
    program(*rows[: len(program.input_names)])
    seconds = time.perf_counter() - start
    return seconds, (peak_bytes() - before) / 2**20, kerna.stats()["compiles"] - 1


def best_first_call(name: str, size: int) -> tuple[float, float, int]:
    return min(in_new_process(first_call, name, size) for _ in range(3))


def long_call(name: str, operations: int) -> tuple[float, int, int]:
    """Seconds, and the growth in peak memory up to the end of parsing and of the first call."""
    kerna.evaluate("a - 1", np.ones(5, np.int16))  # loads the compiler
    source = LONG_PROGRAMS[name](operations)
    before, start = peak_bytes(), time.perf_counter()
    program = kerna.compile(source)
    parsed = peak_bytes()
    program(np.ones(8, np.uint32))
    return time.perf_counter() - start, parsed - before, peak_bytes() - before


def print_memory(operations: int) -> None:
    print_heading([f"{operations:,} operations", "time", "memory", "for each", "while parsing"])
    for name in LONG_PROGRAMS:
        seconds, parsing, whole = in_new_process(long_call, name, operations)
        each = [f"{nbytes / operations:.0f} B" for nbytes in (whole, parsing)]
        print_row([name, format_seconds(seconds), f"{whole / 2**20:.0f} MiB", *each])


def print_ratios(large: int) -> None:
    print_heading(["program", f"{large // 10:,}", f"{large:,}", "ratio", "memory", "kernels"])
    for name in PROGRAMS:
        small_seconds = best_first_call(name, large // 10)[0]
        seconds, megabytes, kernels = best_first_call(name, large)
        times = [format_seconds(small_seconds), format_seconds(seconds), f"{seconds / small_seconds:.1f}"]
        print_row([name, *times, f"{megabytes:.0f} MiB", str(kernels)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=100_000, help="the larger size, or 0; default: 100000")
    parser.add_argument("--operations", type=int, default=3_900_000, help="or 0; default: 3900000")
    options = parser.parse_args()
    if options.size:
        print_ratios(options.size)
        print()
    if options.operations:
        print_memory(options.operations)


if __name__ == "__main__":
    main()
