"""The example of a Dask cluster. It runs as a script, which keeps Dask's threads out of this process."""

import re
import subprocess
import sys
from pathlib import Path

import dask.array as da
import numpy as np
import pytest
import scipy.special

SCRIPT = Path(__file__).parents[2] / "examples/dask_cluster.py"


def test_workers_run_from_a_bundle():
    rows = 61_000  # two whole blocks and a short one
    command = [sys.executable, "-B", SCRIPT, "--rows", str(rows)]
    text = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, timeout=600).stdout

    logits = da.random.default_rng(0).standard_normal((rows, 256), dtype=np.float32, chunks=(30_000, -1))
    shares = scipy.special.softmax(logits.compute(scheduler="synchronous"), axis=1)
    expected = scipy.special.entr(shares).sum(axis=1).mean(dtype=np.float64)
    assert float(re.search(f"of {rows} rows: (.*)", text)[1]) == pytest.approx(expected, abs=5e-6)
    hits, compiles = zip(*re.findall(r"(\d+) kernels from the bundle, (\d+) compiled", text), strict=True)
    assert compiles == ("0", "0")
    assert sum(map(int, hits)) > 0
