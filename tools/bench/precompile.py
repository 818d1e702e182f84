"""Times kerna.precompile for this CPU's target: on many lines, on sparse operands, and on ranges.

Each time is the least of several rounds. It is that of a process which has loaded LLVM, unless its column
says otherwise.
"""

import argparse
import struct
import time
from typing import Any, NamedTuple

import kerna
from measure import format_seconds, in_new_process, print_heading, print_row

Line = dict[str, Any]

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
LINE_COUNTS = 20, 300
ROW_COUNT_OFFSET = 104  # in a bundle; see docs/formats.md
WITHOUT_KERNELS = {"program": "-x", "inputs": {"x": "int8[0]"}}


class Cost(NamedTuple):
    seconds: float
    kernels: int

    def cells(self) -> list[str]:
        return [str(self.kernels), format_seconds(self.seconds)]


def line_of(name: str, extents: object) -> Line:
    source, specs = PROGRAMS[name]
    return {"program": source, "inputs": {input: spec.format(extents) for input, spec in specs.items()}}


def precompile(lines: list[Line], threads: int | None = None) -> Cost:
    """The lines have one program. Its kernels are counted without the evaluator's routines."""
    context = kerna.Context(threads=threads, cache_dir="")
    start = time.perf_counter()
    bundle = context.precompile(lines)
    seconds = time.perf_counter() - start
    rows, routines = (
        struct.unpack_from("<Q", made, ROW_COUNT_OFFSET)[0]
        for made in (bundle, context.precompile(WITHOUT_KERNELS))
    )
    return Cost(seconds, rows - routines)


def least(rounds: int, lines: list[Line], threads: int | None = None) -> Cost:
    return min(precompile(lines, threads) for _ in range(rounds))


def time_lines(names: list[str], rounds: int) -> None:
    print("\nLines with the batch sizes from 1 up\n")
    few_lines, many_lines = (f"{count} lines" for count in LINE_COUNTS)
    print_heading(["program", "kernels", few_lines, "kernels", many_lines, "ratio", "ratio in a new process"])
    for name in names:
        manifests = [[line_of(name, batch + 1) for batch in range(count)] for count in LINE_COUNTS]
        few, many = (least(rounds, lines) for lines in manifests)
        few_first, many_first = (
            min(in_new_process(precompile, lines) for _ in range(rounds)) for lines in manifests
        )
        ratios = many.seconds / few.seconds, many_first.seconds / few_first.seconds
        print_row([name, *few.cells(), *many.cells(), *(f"{ratio:.2f}" for ratio in ratios)])


def time_sparse(rounds: int) -> None:
    print(f"\nOne line with two operands of {SPARSE_SPEC}\n")
    print_heading(["program", "kernels", "time"])
    for source in SPARSE_PROGRAMS:
        print_row(
            [
                source,
                *least(rounds, [{"program": source, "inputs": dict.fromkeys("st", SPARSE_SPEC)}]).cells(),
            ]
        )


def time_ranges(names: list[str], extents: str, rounds: int) -> None:
    print(f"\nOne line whose leading extents are {extents}\n")
    print_heading(["program", "kernels", "one thread", f"all {kerna.get_threads()} threads"])
    for name in names:
        alone, together = (least(rounds, [line_of(name, extents)], threads) for threads in (1, None))
        print_row([name, *alone.cells(), format_seconds(together.seconds)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--programs", nargs="+", choices=PROGRAMS, default=list(PROGRAMS))
    parser.add_argument("--longest", type=int, default=4096, help="where the ranges end; default: 4096")
    parser.add_argument("--rounds", type=int, default=5, help="default: 5")
    options = parser.parse_args()
    precompile([line_of("add", 1)])  # which loads LLVM
    time_lines(options.programs, options.rounds)
    time_sparse(options.rounds)
    for extents in f"n=1..{options.longest}", f"b=1..32,t=1..{options.longest}":
        time_ranges(options.programs, extents, options.rounds)


if __name__ == "__main__":
    main()
