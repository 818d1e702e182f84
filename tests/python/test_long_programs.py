"""Programs that are long or wide enough to fill any table of a fixed size."""

import numpy as np
import pytest
import scipy.sparse as sp

from contexts import MODES, context_for
from reference import numpy_evaluate


@pytest.fixture(params=MODES)
def evaluate(request):
    return context_for(request.param).evaluate


@pytest.mark.parametrize("step", ["t[i]", "t[i] + 0", "take(t, i, mode='clip')", "u[i, s]"])
@pytest.mark.parametrize("last", ["i", "sum(s * i)"])
def test_a_chain_of_gathers_that_starts_at_a_sparse_matrix(step, last, evaluate, rng):
    s = sp.csr_array(rng.integers(0, 7, (5, 6)) * (rng.random((5, 6)) < 0.5))
    tables = {"t": rng.permutation(7)} if "t" in step else {"u": rng.integers(0, 7, (7, 7))}
    source = "i = s\n" + f"i = {step}\n" * 600 + last
    assert np.array_equal(evaluate(source, s=s, **tables), numpy_evaluate(source, s=s.toarray(), **tables))
