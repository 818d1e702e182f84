"""Random programs at the sizes that users bring, against NumPy, with guard pages around every operand.

pytest runs a few. As a script, this runs many, and goes on after a crash:

    tools/dev python tests/python/test_random_sizes.py --count 5000
"""

import argparse
import math
import multiprocessing
import os
import re
import sys
import traceback
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from concurrent.futures.process import BrokenProcessPool

import numpy as np
import pytest

from contexts import TARGETS, THREAD_COUNTS, context_for
from guarded import Guarded
from operands import Layout
from reference import assert_same, assert_within
from sized_programs import SizedProgram

MOST_BYTES = 100_000_000


def random_size(rng, most_bytes):
    """Half are within a factor of 40 of the most, where the planner's largest thresholds lie."""
    least, most = (most_bytes / 40, most_bytes) if rng.random() < 0.5 else (16, most_bytes / 40)
    return int(math.exp(rng.uniform(math.log(least), math.log(most))))


def output_for(case, value, free_inputs):
    """An input to overwrite, or else a new array: in NumPy's layout for the result, or in any."""
    shape, dtype = value.array.shape, value.array.dtype.newbyteorder("=")
    for name, guarded in free_inputs.items():
        fits = (guarded.array.shape, guarded.array.dtype) == (shape, dtype) and 0 not in guarded.layout.steps
        if fits and case.rng.random() < 0.25:
            return free_inputs.pop(name)
    order = sorted(range(len(shape)), key=lambda axis: -abs(value.array.strides[axis]))
    usual = Layout(tuple(order), (1,) * len(shape))
    layout = usual if case.rng.random() < 0.7 else case.layout_for(shape, dtype, writable=True)
    return Guarded(shape, dtype, layout, at_end=case.rng.random() < 0.7)


def check_value(actual, value):
    if value.error is not None:
        assert_within(actual, value.array, value.error)
    elif not np.array_equal(actual, value.array):
        assert_same(actual.astype(actual.dtype.newbyteorder("=")), value.array, signed_zeros=False)


def check_temporaries(case, plan):
    """They are not much more than NumPy's values, whose 16-bit floats and small integers Kerna may widen."""
    needed = sum(value.array.size * 8 for value in case.values)
    needed += sum(guarded.array.size * 8 for guarded in case.inputs.values())
    assert int(re.search(r"temporaries: (\d+)", plan)[1]) <= 2 * needed + 65536


def check_seed(seed, most_bytes=MOST_BYTES):
    rng = np.random.default_rng(seed)
    case = SizedProgram(rng, random_size(rng, most_bytes), most_bytes)
    mode, threads = case.pick([*TARGETS * 3, *TARGETS[-1:] * 3, "general"]), case.pick(THREAD_COUNTS)
    free_inputs = dict(case.inputs)
    outputs = [output_for(case, value, free_inputs) for value in case.outputs]
    if len(free_inputs) < len(case.inputs):
        for value in case.outputs:
            value.array = value.array.copy("K")  # it may be a view of an input that is overwritten
    for guarded in free_inputs.values():
        guarded.forbid_writes()

    context = context_for(mode)
    context.set_threads(threads)
    program = context.compile(case.source)
    inputs = [case.inputs[name].array for name in program.input_names]
    out = tuple(guarded.array for guarded in outputs)
    print(f"seed {seed}, {mode}, {threads} threads: {case}")  # pytest shows it when the test fails
    for value, guarded in zip(case.outputs, outputs, strict=True):
        print(
            f"{value.name}: {'in place' if guarded in case.inputs.values() else guarded.layout}", flush=True
        )
    check_temporaries(case, program.dump(*inputs, out=out))
    program(*inputs, out=out)
    for value, guarded in zip(case.outputs, outputs, strict=True):
        check_value(guarded.array, value)
        guarded.assert_only_elements_were_written()


@pytest.mark.parametrize("seed", range(60))
def test_programs_agree_with_numpy(seed):
    check_seed(seed)


def silence():
    sys.stdout = open(os.devnull, "w")  # noqa: SIM115
    os.environ["KERNA_CACHE_DIR"] = ""


def count_failures(seeds, most_bytes):
    """Runs the seeds in a worker process, which is replaced whenever it crashes."""
    failed, worker = 0, None
    for seed in seeds:
        worker = worker or ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), silence)
        error = worker.submit(check_seed, seed, most_bytes).exception()
        if error:
            failed += 1
            print(f"seed {seed}: {''.join(traceback.format_exception_only(error))}", end="", flush=True)
        if isinstance(error, BrokenProcessPool):
            worker = None
    return failed


def main():
    parser = argparse.ArgumentParser(description="Checks random programs against NumPy.")
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=5000, help="with 1, the program is shown")
    parser.add_argument("--most-bytes", type=int, default=MOST_BYTES, help="of one operand")
    parser.add_argument("--jobs", type=int, default=2, help="processes; each may take 3 GB")
    options = parser.parse_args()
    if options.count == 1:
        check_seed(options.first, options.most_bytes)
        return 0
    seeds = range(options.first, options.first + options.count)
    shares = [seeds[job :: options.jobs] for job in range(options.jobs)]
    with ThreadPoolExecutor(options.jobs) as jobs:
        failed = sum(jobs.map(count_failures, shares, [options.most_bytes] * options.jobs))
    print(f"{len(seeds) - failed} of {len(seeds)} programs agree with NumPy")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
