"""Times huge programs from their text to their results, to show that the cost is linear in their size."""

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


def first_call(name: str, size: int) -> tuple[float, float, int]:
    """Seconds, megabytes of growth in peak memory, and kernels compiled."""
    kerna.evaluate("a - 1", np.ones(5, np.int16))  # loads the compiler
    source, rows = PROGRAMS[name](size), list(np.ones((size, 8), np.float32))
    before, start = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, time.perf_counter()
    program = kerna.compile(source)
    program(*rows[: len(program.input_names)])
    seconds = time.perf_counter() - start
    growth = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before
    return seconds, growth / 1024, kerna.stats()["compiles"] - 1


def best_first_call(name: str, size: int) -> tuple[float, float, int]:
    return min(in_new_process(first_call, name, size) for _ in range(3))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=100_000, help="the larger size; default: 100000")
    large = parser.parse_args().size
    print_heading(["program", f"{large // 10:,}", f"{large:,}", "ratio", "memory", "kernels"])
    for name in PROGRAMS:
        small_seconds = best_first_call(name, large // 10)[0]
        seconds, megabytes, kernels = best_first_call(name, large)
        times = [format_seconds(small_seconds), format_seconds(seconds), f"{seconds / small_seconds:.1f}"]
        print_row([name, *times, f"{megabytes:.0f} MiB", str(kernels)])


if __name__ == "__main__":
    main()
