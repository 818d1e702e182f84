"""Seeded random sparse programs at real sizes, against SciPy's step-by-step evaluation.

For a long run: KERNA_TEST_CASES=1000 KERNA_TEST_ENTRIES=3000000 pytest tests/python/test_sparse_sizes.py
"""

import os

import numpy as np
import pytest

from contexts import MODES, context_for
from sparse_calls import SparseCall

FIRST, COUNT = int(os.environ.get("KERNA_TEST_FIRST", "0")), int(os.environ.get("KERNA_TEST_CASES", "6"))
MOST_ENTRIES = int(os.environ.get("KERNA_TEST_ENTRIES", "300000"))


@pytest.mark.parametrize("seed", range(FIRST, FIRST + COUNT))
def test_random_programs(seed):
    SparseCall(np.random.default_rng(seed), MOST_ENTRIES).check(context_for(MODES[seed % len(MODES)]))
