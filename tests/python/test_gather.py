"""Index arrays and joins: what random programs do not reach."""

import re

import numpy as np
import pytest
import scipy.sparse as sp

import kerna
from contexts import MODES, THREAD_COUNTS, context_for

X = np.arange(12.0).reshape(4, 3)


def evaluate(source, **inputs):
    program = kerna.compile(source)
    known = {"x": X, "s": sp.csr_array(X), **inputs}
    return program(*(known[name] for name in program.input_names))


@pytest.mark.parametrize("rows", [[], [2], [3, -4, 3], [np.int32(1), 2], [[0, 1], [3, 3]], range(3)])
def test_a_list_is_an_index(rows):
    np.testing.assert_array_equal(evaluate("x[i]", i=rows), X[rows], strict=True)


@pytest.mark.parametrize("items", [[1, -(2**63)], [1, 2**63], [True, 2], [True], [1, 2.5]])
def test_a_list_has_the_dtype_that_numpy_gives_it(items):
    np.testing.assert_array_equal(evaluate("a", a=items), np.asarray(items), strict=True)


@pytest.mark.parametrize(
    ("source", "index", "error", "message"),
    [
        ("x[i]", [True, False, True, True], NotImplementedError, "flatnonzero"),
        ("x[x > 1]", None, NotImplementedError, "flatnonzero"),
        ("x[i]", [1.5], IndexError, "not an array of float64"),
        ("x[i]", [4], IndexError, "index 4 is out of bounds for an axis of size 4"),
        ("x[:, i]", [-4], IndexError, "index -4 is out of bounds for an axis of size 3"),
        ("x[i]", [2**64 - 1], IndexError, "index 18446744073709551615 is"),
        ("x[[0, 9]]", None, IndexError, "index 9 is"),
        ("x[:0][i]", [0], IndexError, "axis of size 0"),
        ("x[i, i[1:]]", [0, 1, 2], IndexError, "(3,) and (2,) do not broadcast"),
        ("x[i, i, i]", [0], IndexError, "too many indices"),
        ("s[i]", [0, 4], IndexError, "index 4 is out of bounds for an axis of size 4"),
        ("s[:, i]", [-4], IndexError, "index -4 is out of bounds for an axis of size 3"),
        ("take(x, i, mode='fold')", [0], ValueError, "'raise', 'wrap' or 'clip'"),
        ("take_along_axis(x, i, 0)", [0], ValueError, "indices of rank 2"),
        ("concatenate([x, x.T])", None, ValueError, "part 1's (3, 4) does not fit"),
        ("concatenate([])", None, ValueError, "at least one array"),
        ("concatenate(x)", None, TypeError, "a list or a tuple"),
        ("stack([x, x], axis=3)", None, np.exceptions.AxisError, "axis 3"),
        ("concatenate([s, s])", None, NotImplementedError, "toarray"),
    ],
)
def test_refusals_name_their_cause(source, index, error, message):
    with pytest.raises(error, match=re.escape(message)):
        evaluate(source, i=index)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("source", ["x[i]", "sum(x[i.reshape(-1, 8)], axis=1)", "x[i, 0]", "s[i]"])
def test_many_bad_indices_give_one_error(source, mode, rng):
    index = rng.integers(0, 4, 200_000)
    index[rng.integers(0, index.size, 50)] = rng.permutation([*range(-30, -5), *range(17, 42)])
    context = context_for(mode)
    program = context.compile(source)
    for threads in THREAD_COUNTS:
        context.set_threads(threads)
        with pytest.raises(IndexError, match="index 17 is out of bounds for an axis of size 4"):
            program(sp.csr_array(X) if source.startswith("s[") else X, index)
    context.set_threads(2)


def test_a_bad_index_leaves_an_overlapped_input_whole():
    x = np.arange(100_000.0)
    with pytest.raises(IndexError):
        kerna.evaluate("x[i]", x, np.arange(1, x.size + 1), out=x)
    np.testing.assert_array_equal(x, np.arange(x.size))


def test_a_table_may_be_shuffled_into_itself(rng):
    x, order = rng.random((50_000, 5)), rng.permutation(50_000)
    expected = x[order]
    np.testing.assert_array_equal(kerna.evaluate("x[i]", x, order, out=x), expected)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("dtype", [np.int32, np.uint32])
@pytest.mark.parametrize(
    ("shape", "order"), [((1_500_000_000,), "C"), ((25_000_000, 64), "C"), ((500_000_000, 3), "F")]
)
def test_narrow_indices_reach_past_four_gibibytes(shape, order, dtype, mode, tmp_path):
    table = np.memmap(tmp_path / "table", np.float32, "w+", shape=shape, order=order)
    rows = (len(table) - 1 - np.arange(100) % 4 * (len(table) // 4) - np.arange(100)).astype(dtype)
    values = np.arange(1, 1 + table[rows].size, dtype=np.float32).reshape(table[rows].shape)
    table[rows] = values
    evaluate = context_for(mode).evaluate
    np.testing.assert_array_equal(evaluate("(t * 2)[i]", table, rows), values * 2)
    np.testing.assert_array_equal(evaluate("sum(t[i], axis=0)", table, rows), values.sum(0))
    np.testing.assert_array_equal(evaluate("t[i]", table, rows.astype(np.int32) - len(table)), values)


def test_ragged_bags_as_a_sparse_matrix(rng):
    table, ids, offsets = rng.integers(0, 9, (50, 8)).astype("f4"), rng.integers(0, 50, 30), [0, 4, 4, 11, 30]
    bags = sp.csr_array((np.ones(30, "f4"), ids, offsets), shape=(4, 50))
    expected = [table[ids[offsets[row] : offsets[row + 1]]].sum(0) for row in (3, 1, 0)]
    np.testing.assert_array_equal(kerna.evaluate("bags[rows] @ table", bags, [3, 1, 0], table), expected)


@pytest.mark.parametrize("count", [0, 1, 3])
def test_rows_picked_from_a_computed_single_row_stay_sparse(count):
    row, rows, columns = np.array([[0.0, 2, 0, 5]]), np.zeros(count, int), np.array([3, 0, 1])
    result = kerna.evaluate("(s * 2)[:, j][i]", sp.csr_array(row), columns, rows)
    assert sp.issparse(result)
    np.testing.assert_array_equal(result.toarray(), (row * 2)[:, columns][rows], strict=True)


def test_a_small_selection_keeps_narrow_indices():
    one_row = sp.csr_array(np.ones((1, 2**16), np.int8))
    assert kerna.evaluate("s[i]", one_row, [0, 0]).indices.dtype == np.int32


@pytest.mark.parametrize("mode", MODES[-2:])
@pytest.mark.parametrize(
    "source",
    [
        "x * 2, x + pad(x, ((0, 0), (64, 0)))[:, :64][i]",
        "(x + pad(x, ((0, 0), (64, 0)))[:, :64][i]) @ x",
    ],
)
def test_an_index_that_leads_nowhere_is_checked_in_a_stage_that_is_rewritten(source, mode):
    keys = np.zeros(64, int)
    keys[9] = 99
    with pytest.raises(IndexError, match="index 99 "):
        context_for(mode).compile(source)(np.ones((64, 64), np.float32), keys)
