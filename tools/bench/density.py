"""Times `s * v` on sparse matrices beside Kerna's dense kernel on the same ones, which takes 3 GB.

The sparse call allocates its result, with a copy of the indices. The dense call writes into `out=`.
"""

import argparse
import functools

import numpy as np

import kerna
from measure import format_seconds, print_heading, print_row, seconds_per_call
from workloads import select


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--longest", type=int, help="cut each axis to this length")
    parser.add_argument("--seconds", type=float, default=1, help="time for each figure; default: 1")
    arguments = parser.parse_args()
    print_heading(["workload", "stored", "sparse", "dense", "ratio"])
    for workload in select(["csr_scale_1", "csr_scale_05", "csr_scale_01"]):
        program, (s, v) = kerna.compile(workload.program), workload.inputs(arguments.longest).values()
        full = s.toarray().copy()  # so that every page has memory of its own
        calls = functools.partial(program, s, v), functools.partial(program, full, v, out=np.empty_like(full))
        sparse, dense = (seconds_per_call(call, arguments.seconds) for call in calls)
        times = format_seconds(sparse), format_seconds(dense), f"{dense / sparse:.0f}x"
        print_row([workload.name, f"{s.nnz / full.size:.1%}", *times])


if __name__ == "__main__":
    main()
