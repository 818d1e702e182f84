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

from contexts import SHRUNK, TARGETS, TEST_VARIABLES, THREAD_COUNTS, context_for
from sized_calls import SizedCall
from sized_programs import RowProgram, SizedProgram

MOST_BYTES = 100_000_000
MOST_SHRUNK_BYTES = 100_000


def random_size(rng, most_bytes):
    """Half are within a factor of 40 of the most, where the planner's largest thresholds lie."""
    least, most = (most_bytes / 40, most_bytes) if rng.random() < 0.5 else (16, most_bytes / 40)
    return int(math.exp(rng.uniform(math.log(least), math.log(most))))


def check_temporaries(case, plan):
    """They are not much more than NumPy's values, whose 16-bit floats and small integers Kerna may widen."""
    needed = sum(value.array.size * 8 for value in case.values)
    needed += sum(guarded.array.size * 8 for guarded in case.inputs.values())
    assert int(re.search(r"temporaries: (\d+)", plan)[1]) <= 2 * needed + 65536


def check_seed(seed, most_bytes=MOST_BYTES, is_shrunk=False):
    rng = np.random.default_rng(seed)
    if is_shrunk and seed % 2:
        case = RowProgram(rng, random_size(rng, most_bytes), MOST_BYTES)
    else:
        case = SizedProgram(rng, random_size(rng, most_bytes), most_bytes)
    mode, threads = case.pick([*TARGETS * 3, *TARGETS[-1:] * 3, "general"]), case.pick(THREAD_COUNTS)
    print(f"seed {seed}, {mode}, {threads} threads")
    context = context_for(mode, (SHRUNK if is_shrunk else "") + (",flexible=on" if seed % 3 == 0 else ""))
    context.set_threads(threads)
    call = SizedCall(case)
    check_temporaries(case, call.plan(context))
    call.check(context)


@pytest.mark.parametrize("seed", range(60))
def test_programs_agree_with_numpy(seed):
    check_seed(seed)


def silence():
    sys.stdout = open(os.devnull, "w")  # noqa: SIM115


def count_failures(seeds, most_bytes, is_shrunk):
    """Runs the seeds in a worker process, which is replaced whenever it crashes."""
    failed, worker = 0, None
    for seed in seeds:
        worker = worker or ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), silence)
        error = worker.submit(check_seed, seed, most_bytes, is_shrunk).exception()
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
    parser.add_argument("--most-bytes", type=int, help="of one operand")
    parser.add_argument("--shrunk", action="store_true", help="use small thresholds, and small operands")
    parser.add_argument("--jobs", type=int, default=2, help="processes; each may take 3 GB")
    options = parser.parse_args()
    os.environ.update(TEST_VARIABLES)
    most_bytes = options.most_bytes or (MOST_SHRUNK_BYTES if options.shrunk else MOST_BYTES)
    if options.count == 1:
        check_seed(options.first, most_bytes, options.shrunk)
        return 0
    seeds = range(options.first, options.first + options.count)
    shares = [seeds[job :: options.jobs] for job in range(options.jobs)]
    with ThreadPoolExecutor(options.jobs) as jobs:
        failed = sum(jobs.map(lambda share: count_failures(share, most_bytes, options.shrunk), shares))
    print(f"{len(seeds) - failed} of {len(seeds)} programs agree with NumPy")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
