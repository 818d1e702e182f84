"""An OpenMP team whose threads must share a core."""

import os
import subprocess
import sys

import pytest

SCRIPT = """
import os, numpy as np, kerna
program, x = kerna.Context(threads=2).compile("x * 2 + 1"), np.arange(2.0**19)
program(x)
team = os.listdir("/proc/self/task")
for thread in team:
    os.sched_setaffinity(int(thread), [min(os.sched_getaffinity(0))])
for _ in range(100):
    assert (program(x) == x * 2 + 1).all()
print(len(os.listdir("/proc/self/task")) - len(team), "libomp" in open("/proc/self/maps").read())
"""


@pytest.mark.parametrize(
    ("settings", "new_threads"),
    [({}, 1), ({"OMP_WAIT_POLICY": "passive"}, 0), ({"OMP_PROC_BIND": "true"}, 0)],
    ids=["spinning", "passive", "pinned"],
)
def test_kernas_own_threads_take_over(settings, new_threads):
    if len(os.sched_getaffinity(0)) < 2:
        pytest.skip("OpenMP hardly spins if it starts with one core")
    variables = {**os.environ, "OMP_NUM_THREADS": "2", "OMP_WAIT_POLICY": "active", **settings}
    printed = subprocess.check_output([sys.executable, "-c", SCRIPT], env=variables, text=True).split()
    if printed[1] == "True":
        pytest.skip("LLVM's OpenMP yields while it spins")
    assert int(printed[0]) == new_threads
