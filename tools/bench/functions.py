"""Times the ordinary NumPy functions of everyday/ under kerna.jit, beside the plain ones.

Every function is checked first. The ratio is the plain time over the jitted time, so more is better. Both
get a caching malloc, and each call gets a fresh copy of the arguments.
"""

import argparse
import copy
import os
import statistics
import time
import warnings
from collections.abc import Callable
from typing import Any

import kerna
from everyday import FIELDS, Arguments, Case, check, select
from measure import cpu_name, print_heading, print_row, use_caching_malloc

WARM_UP_CALLS = 6
CALLS_IN_SERIES = 3
SPIN_SECONDS = 0.1  # lets idle thread pools stop spinning


def time_call(function: Callable[..., Any], arguments: Arguments) -> float:
    fresh = copy.deepcopy(arguments)
    start = time.perf_counter()
    function(*fresh)
    return time.perf_counter() - start


def time_series(function: Callable[..., Any], arguments: Arguments) -> float:
    time.sleep(SPIN_SECONDS)
    return min(time_call(function, arguments) for _ in range(CALLS_IN_SERIES))


def time_case(case: Case, scale: float, rounds: int) -> float:
    """Prints the row of one function, and returns its ratio."""
    arguments, jitted = case.arguments(scale), kerna.jit(case.function)
    try:
        first = time_call(jitted, arguments)
        check(jitted, case.function, arguments)
        for _ in range(WARM_UP_CALLS):
            time_call(jitted, arguments)
        # The two take turns, so that a busy spell of the machine does not fall on one of them.
        turns = [
            (time_series(jitted, arguments), time_series(case.function, arguments)) for _ in range(rounds)
        ]
        check(jitted, case.function, arguments)  # a warm function may run another way
    except Exception as error:
        error.add_note(f"in {case.name}")
        raise
    own, plain = map(min, zip(*turns, strict=True))
    explanation = jitted.explain(*copy.deepcopy(arguments)).partition("\n")[0].replace("|", r"\|")
    times = [f"{seconds * 1e3:.2f}" for seconds in (first, own, plain)]
    print_row([case.name, *times, f"{plain / own:.2f}x", explanation])
    return float(plain / own)


def summarize(ratios: dict[Case, float]) -> None:
    for field in FIELDS:
        if members := [ratio for case, ratio in ratios.items() if case.field == field]:
            print(f"{field}: geometric mean {statistics.geometric_mean(members):.2f}x")
    worst = min(ratios, key=ratios.__getitem__)
    print(f"overall: geometric mean {statistics.geometric_mean(ratios.values()):.2f}x")
    print(f"worst: {ratios[worst]:.2f}x on {worst.name}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"functions or fields ({', '.join(FIELDS)}); default: all")
    parser.add_argument("--scale", type=float, default=1, help="of extents and step counts; default: 1")
    parser.add_argument("--rounds", type=int, default=3, help="turns, of which the best counts; default: 3")
    arguments = parser.parse_args()
    try:
        cases = select(arguments.names)
    except ValueError as error:
        parser.error(str(error))
    os.environ["KERNA_CACHE_DIR"] = ""  # a first call is to compile
    use_caching_malloc()
    warnings.simplefilter("ignore", kerna.PerformanceWarning)
    print(f"{cpu_name()}\n")
    print_heading(["function", "first call (ms)", "jitted (ms)", "plain (ms)", "ratio", "how it runs"])
    ratios = {case: time_case(case, arguments.scale, max(arguments.rounds, 1)) for case in cases}
    print()
    summarize(ratios)


if __name__ == "__main__":
    main()
