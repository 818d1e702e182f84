"""What the benchmarks share: timing, fresh processes and tables."""

import multiprocessing
import os
import platform
import statistics
import sys
import timeit
from collections.abc import Callable, Iterable
from concurrent.futures import Executor, ProcessPoolExecutor
from pathlib import Path
from typing import TypeVar

Result = TypeVar("Result")

_SHORTEST_SAMPLE = 0.001
_FEWEST_SAMPLES = 5
# Freed memory is reused, on huge pages. So no peer's call pays for page faults, as none of Kerna's does.
_CACHING_MALLOC = ":".join(
    f"glibc.malloc.{setting}"
    for setting in ("mmap_max=0", f"trim_threshold={2**40}", "arena_max=1", "hugetlb=1")
)


def use_caching_malloc() -> None:
    """Starts this script again with a caching malloc, unless it has one. Its children inherit that."""
    if os.environ.get("GLIBC_TUNABLES") != _CACHING_MALLOC:
        os.execve(sys.executable, sys.orig_argv, os.environ | {"GLIBC_TUNABLES": _CACHING_MALLOC})


def cpu_name() -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    names = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    return f"{next(names, platform.machine())}, {len(os.sched_getaffinity(0))} cores"


def seconds_per_call(function: Callable[[], object], budget: float) -> float:
    """The median time of a warm call, over about `budget` seconds."""
    function()
    timer, calls = timeit.Timer(function), 1
    while (sample := timer.timeit(calls)) < _SHORTEST_SAMPLE:
        calls *= 4
    return statistics.median(timer.repeat(max(_FEWEST_SAMPLES, int(budget / sample)), calls)) / calls


def new_process() -> Executor:
    """Keeps one library's threads, heap and caches from affecting another's figures."""
    os.environ["KERNA_CACHE_DIR"] = ""  # a first call is to compile
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))


def in_new_process(function: Callable[..., Result], *arguments: object) -> Result:
    with new_process() as pool:
        return pool.submit(function, *arguments).result()


def format_seconds(seconds: float) -> str:
    unit, scale = ("s", 1) if seconds >= 0.9995 else ("ms", 1e3) if seconds >= 0.9995e-3 else ("µs", 1e6)
    return f"{seconds * scale:.3g} {unit}"


def print_row(cells: Iterable[str]) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def print_heading(cells: list[str]) -> None:
    """Start a Markdown table whose first column holds names and whose others hold figures."""
    print_row(cells)
    print_row(["---", *["---:"] * (len(cells) - 1)])
