"""Time and memory follow a sparse matrix's entries, and never its uncompressed extent."""

import numpy as np
import pytest
import scipy.sparse as sp

from contexts import MODES, context_for

WIDE = 2**45  # no pass over this many columns would end, and no array of them would fit
COLUMNS = [0, 5, 6, WIDE - 7, WIDE - 1]


@pytest.fixture(params=MODES[-2:])
def evaluate(request):
    return context_for(request.param).evaluate


def wide_matrix(values, columns, pointers):
    arrays = np.array(values, np.float64), np.array(columns, np.int64), np.array(pointers, np.int64)
    return sp.csr_array(arrays, shape=(len(pointers) - 1, WIDE))


@pytest.mark.parametrize(
    "bounds",
    [(1, None, 1), (None, -1, 1), (None, None, 2), (None, None, -1), (-2, 3, -5), (5, 7, 1), (9, 9, 1)],
)
def test_a_slice_of_columns(bounds, evaluate):
    s = wide_matrix([1, 2, 3, 4, 5], COLUMNS, [0, 0, 5])
    text, kept = ":".join("" if x is None else str(x) for x in bounds), range(WIDE)[slice(*bounds)]
    expected = sorted((kept.index(column), i + 1) for i, column in enumerate(COLUMNS) if column in kept)
    for result in evaluate(f"s[:, {text}], abs(s.T)[{text}].T", s):
        assert result.shape == (2, len(kept))
        assert result.indptr.tolist() == [0, 0, len(expected)]
        assert list(zip(result.indices, result.data, strict=True)) == expected


def test_slices_beside_other_indices(evaluate):
    s = wide_matrix([1, 2, 3, 4, 5], COLUMNS, [0, 0, 5])
    assert evaluate("s[1, 4:8]", s).tolist() == [0, 2, 3, 0]
    assert evaluate("sum(s[i, 1:][:, ::-1], axis=1)", s, [1, 0, 1]).tolist() == [14, 0, 14]
    assert evaluate("sum(s[:, 1:] * s[:, :-1])", s) == 6


def test_positions(evaluate):
    s = wide_matrix([1, 2, 3, 4, 5], COLUMNS, [0, 1, 5])
    assert evaluate("argmax(s.T)", s) == 2 * WIDE - 1
    assert evaluate("argmin(s.T)", s) == 1
    assert evaluate("argmin(s.T)", wide_matrix([], [], [0, 0, 0])) == 0


def test_slices_of_a_value_that_is_known_where_entries_are_absent(evaluate):
    s = wide_matrix([1, 2, 3, 4, 5], COLUMNS, [0, 1, 5])
    assert evaluate("sum((s + 1)[:, 1:], axis=1)", s).tolist() == [WIDE - 1, WIDE + 13]
    assert evaluate("argmax(exp(s)[1:])", s) == WIDE - 1


def test_a_total_whose_absent_elements_differ_by_row(evaluate):
    s = wide_matrix([1, 2, 3, 4, 5], COLUMNS, [0, 1, 5])
    assert evaluate("sum(s - v), min(s - v)", s, np.array([[1.0], [2.0]])) == (15 - 3 * WIDE, -2)


@pytest.mark.parametrize("kind", [sp.csr_array, sp.csc_array])
def test_a_sparse_column_is_not_spread_out(kind, evaluate):
    s = wide_matrix([1, 2, 3, 4, 5], COLUMNS, [0, 1, 5])
    row = wide_matrix([10, 20], [0, 6], [0, 2])
    result = evaluate("c * s", sp.csr_array([[0.0], [2.0]]), s)
    assert (result.indices.tolist(), result.data.tolist()) == (COLUMNS[1:], [4, 6, 8, 10])
    result = evaluate("s * row * c", s, row, kind([[0.0], [2.0]]))
    assert (result.indptr.tolist(), result.indices.tolist(), result.data.tolist()) == ([0, 0, 1], [6], [120])


def test_single_elements_of_a_computed_matrix(evaluate):
    s, t = wide_matrix([1, 2, 3, 4, 5], COLUMNS, [0, 1, 5]), wide_matrix([10], [6], [0, 0, 1])
    result = evaluate("u = s * s + t; (u * u + u)[i, j]", s, t, [1, 0, 1], [6, 6, WIDE - 1])
    assert result.tolist() == [19 * 19 + 19, 0, 25 * 25 + 25]
