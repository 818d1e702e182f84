"""Work that depends on a pattern's kind or makes a new one, against SciPy. Threads share the large ones."""

import functools

import numpy as np
import pytest
import scipy.sparse as sp

import kerna
from contexts import TARGETS

SELECTIONS = [
    "s[3:-2]", "s[::3]", "s[::-2]", "s[rows]", "s[:, 5:-7]", "s[:, :0]", "s[:, 1::3]", "s[:, ::-1]",
    "s[:, -2:3:-5]", "s[:, columns]", "s[:, columns[:3]]", "s[2:-2, 10:20]", "s[rows][:, columns]",
    "s[::-1, 4:][:, ::2]",
]  # fmt: skip
MERGES = ["s + t", "s * t", "s - t + u", "s * t + u", "s + t.T.T, s * u", "s[rows] + t[rows]"]
ROW_LENGTHS = {
    "short": lambda rng, count: rng.integers(0, 5, count // 2),
    "mixed": lambda rng, count: rng.integers(0, 90, count // 45),
    "skewed": lambda rng, count: rng.permutation(np.r_[[count // 3] * 2, rng.integers(0, 2, count // 2)]),
}


@functools.cache
def operands(kind, count, index):
    rng = np.random.default_rng(count)
    lengths, columns = ROW_LENGTHS[kind](rng, count), count // 2 if kind == "skewed" else 200

    def matrix():
        rows = np.repeat(np.arange(len(lengths)), rng.permutation(lengths))
        entries = rng.uniform(1, 2, rows.size), (rows, rng.integers(0, columns, rows.size))
        s = sp.coo_array(entries, (len(lengths), columns)).tocsr()
        s.indices, s.indptr = s.indices.astype(index), s.indptr.astype(index)
        return s

    picks = {name: rng.integers(-n, n, n) for name, n in [("rows", len(lengths)), ("columns", columns)]}
    return {"s": matrix(), "t": matrix(), "u": matrix(), **picks}


@functools.cache
def context_on(target):
    return kerna.Context(target=target, threads=3)


@pytest.mark.parametrize(
    ("index", "target"), [("int32", TARGETS[0]), ("int32", TARGETS[-1]), ("int64", TARGETS[-1])]
)
@pytest.mark.parametrize("count", [900, 200_000])
@pytest.mark.parametrize("kind", ROW_LENGTHS)
def test_new_patterns(kind, count, index, target):
    inputs = operands(kind, count, index)
    # All results are held at once, so none may live in memory that a later call reuses.
    results = {}
    for source in SELECTIONS + MERGES:
        program = context_on(target).compile(source)
        results[source] = program(*(inputs[name] for name in program.input_names))
    for source, actual in results.items():
        expected = eval(source, dict(inputs))
        for ours, theirs in zip(
            *(x if isinstance(x, tuple) else [x] for x in (actual, expected)), strict=True
        ):
            right = theirs.tocsr().sorted_indices()
            if "columns" in source:  # they come in no order, as SciPy's do
                ours.sort_indices()
            assert ours.shape == right.shape, source
            for part in ("indptr", "indices", "data"):
                assert np.array_equal(getattr(ours, part), getattr(right, part)), (source, part)


@pytest.mark.parametrize("source", ["s + t", "s[:, 5:-7]"])
def test_two_results_with_one_pattern_have_their_own_indices(source):
    inputs = operands("mixed", 200_000, "int32")
    program = kerna.compile(f"r = {source}; r, r * 2")
    first, second = program(*(inputs[name] for name in program.input_names))
    assert np.array_equal(first.indices, second.indices)
    assert not np.shares_memory(first.indices, second.indices)
    assert not np.shares_memory(first.indptr, second.indptr)


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("dtype", ["float32", "float64", "int64"])
def test_a_banded_matrix_takes_its_rows_entry_by_entry(dtype, target):
    s = sp.diags_array(
        [1, 2, 3, 4, 5], offsets=[-100, -1, 0, 1, 100], shape=(10_000, 10_000), dtype=dtype
    ).tocsr()
    x, program = (np.arange(10_000) % 97).astype(dtype), context_on(target).compile("s @ x")
    np.testing.assert_array_equal(program(s, x), s @ x, strict=True)
    assert "stage 1" not in program.dump(s, x)
    assert "stage 1" in program.dump(
        sp.random_array(s.shape, density=5e-4, format="csr", rng=0).astype(dtype), x
    )


@pytest.mark.parametrize("is_canonical", [True, False])
@pytest.mark.parametrize("source", ["s.T @ d", "d.T @ (s * s)", "s[1:].T @ d[1:]", "s[rows].T @ d[rows]"])
def test_wide_products_into_many_columns(source, is_canonical, rng):
    pointers = np.r_[0, np.cumsum(rng.integers(0, 40, 3000))]
    columns = np.minimum(rng.zipf(1.2, pointers[-1]), 70_000) - 1
    s = sp.csr_array((rng.integers(1, 5, len(columns)).astype(np.float32), columns, pointers), (3000, 70_000))
    inputs = {
        "s": s,
        "d": rng.integers(-3, 4, (3000, 33)).astype(np.float32),
        "rows": rng.integers(0, 3000, 2000),
    }
    right = eval(source, {**inputs, "s": s.copy()})
    if is_canonical:
        s.sum_duplicates()
    program = kerna.compile(source)
    arrays = [inputs[name] for name in program.input_names]
    np.testing.assert_array_equal(program(*arrays), right, strict=True)
    assert ("pattern of transpose" in program.dump(*arrays)) == ("rows" not in source)


def test_rows_are_picked_by_the_values_of_a_sparse_matrix():
    dense = np.diag([3.0, 1.0, 2.0, 0.0])
    picked = kerna.compile("s[int64(s[:1, :1]) % 4] + 1")(sp.csc_array(dense))
    np.testing.assert_array_equal(picked, dense[[[3]]] + 1, strict=True)


def test_the_rewrite_may_share_work_that_no_output_needs():
    statements = [
        "s[s > 0] = k",
        "unused = sum(t, axis=1, where=m)",
        "s - maximum(s[::-1] - s[::-1], s) * s[14:15, 31] % 5",
    ]
    dense = np.eye(26, 62)
    s = sp.csr_array(dense)
    result = kerna.compile("; ".join(statements))(s=s, k=np.array(2.0), t=s.copy(), m=dense < 2)
    np.testing.assert_array_equal(result, 2 * dense, strict=True)


def test_a_sum_over_one_matrixs_entries_is_seen_at_anothers(rng):
    x, s, t = rng.integers(0, 9, (4, 5, 1, 3)).astype(float), np.ones((1, 3)), np.eye(4, 5)
    result = kerna.compile("sum(t * sum(x * s, axis=(2, 3)))")(t=sp.csr_array(t), x=x, s=sp.csr_array(s))
    assert result == np.sum(t * np.sum(x * s, axis=(2, 3)))
