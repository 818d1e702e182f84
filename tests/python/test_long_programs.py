"""Programs that are long or wide enough to fill any table of a fixed size."""

import tracemalloc

import numpy as np
import pytest
import scipy.sparse as sp

import kerna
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


@pytest.mark.parametrize(
    ("first", "line", "last"),
    [
        ("t = 1", "t = [t, t]", "x[t]"),
        ("t = []", "t = t, t", "take(x, t)"),
        ("t = x", "t = [t, t]", "stack(t)"),
        ("a, b = 0, 1", "a, b = [a, b], [b, a]", "concatenate([x[a], x[b]])"),
    ],
)
def test_a_list_that_doubles_by_line(first, line, last, evaluate):
    x = np.array([3, 4])
    source = "\n".join([first, *[line] * 10, last])
    assert np.array_equal(evaluate(source, x=x), numpy_evaluate(source, x=x))
    with pytest.raises(ValueError, match="nested list passes the limit of 4,000,000"):
        evaluate("\n".join([first, *[line] * 30, last]), x=x)


def doubled(leaf, times=30, pair=lambda t: [t, t]):
    for _ in range(times):
        leaf = pair(leaf)
    return leaf


@pytest.mark.parametrize(
    "call",
    [
        lambda x: kerna.evaluate("x[t]", x, doubled(1)),
        lambda x: kerna.jit(lambda x, t: x)(x, doubled(1)),
        lambda x: kerna.jit(lambda x, t: x)(x, doubled(x, pair=lambda t: {"a": t, "b": t})),
        lambda x: kerna.jit(lambda x, t: x)(x, doubled(x, pair=lambda t: (1, t, t))),
        lambda x: kerna.jit(lambda x, t: x, static="t")(x, [[1], doubled(1)]),
        kerna.jit(lambda x: x[doubled(1)]),
        kerna.jit(lambda x: x + doubled(1, times=100)),
        kerna.jit(lambda x: x + doubled(x)),
        kerna.jit(lambda x: np.sum(x, axis=doubled(0, pair=lambda t: (t, t)))),
        kerna.jit(lambda x: np.concatenate([x, doubled(x)])),
        kerna.jit(lambda x: doubled(x, pair=lambda t: (1, t, t))),
        kerna.jit(lambda x: kerna.jit(lambda t: x)(doubled(x))).trace,
    ],
)
def test_a_python_list_that_doubles_is_refused(call):
    with pytest.raises(ValueError, match="repeats its nested lists past the limit"):
        call(np.array([3, 4]))


def test_a_ragged_python_list_that_doubles_is_refused():
    with pytest.raises(ValueError, match="cannot be made an array"):
        kerna.evaluate("t", [[1], doubled(1)])


def test_a_python_list_may_share_its_rows():
    assert kerna.evaluate("sum(t)", doubled(1, times=12)) == 2**12
    assert kerna.jit(lambda x: x[doubled(1, times=8)].sum())(np.array([3, 4])) == 4 * 2**8


def test_long_text_is_refused_without_a_copy():
    text = "\N{MICRO SIGN}" * (2**26 + 1)
    tracemalloc.start()
    try:
        for call in (kerna.compile, lambda text: kerna.precompile({"program": text})):
            with pytest.raises(ValueError, match="limit of 64 MiB"):
                call(text)
        assert tracemalloc.get_traced_memory()[1] < 2**20
    finally:
        tracemalloc.stop()
