"""What programs mean on SciPy's sparse arrays, and what their plans look like."""

import re

import numpy as np
import pytest
import scipy.sparse as sp

import kerna
from contexts import MODES, context_for

TF_IDF = "t = log1p(s) * idf; t / sqrt(sum(t * t, axis=1))[:, None]"


def csr(data, indices, indptr, shape, index=np.int32):
    """With no check and no tidying by SciPy."""
    s = sp.csr_array(shape)
    s.data, s.indices, s.indptr = (
        np.array(data, np.float64),
        np.array(indices, index),
        np.array(indptr, index),
    )
    return s


def random_csr(rng, lengths, columns):
    rows = np.repeat(np.arange(len(lengths)), lengths)
    values = rng.integers(1, 4, rows.size).astype(np.float32)
    coordinates = rows.astype(np.int32), rng.integers(0, columns, rows.size, np.int32)
    return sp.coo_array((values, coordinates), shape=(len(lengths), columns)).tocsr()


@pytest.fixture
def s(rng):
    return random_csr(rng, rng.integers(0, 9, 30), 20)


@pytest.fixture(params=MODES)
def evaluate(request):
    return context_for(request.param).evaluate


def test_duplicates_mean_their_sum(evaluate):
    s = csr([1, 1, 1, 1], [0, 1, 0, 1], [0, 4], (1, 2))
    np.testing.assert_allclose(evaluate("log1p(s)", s).toarray(), [[np.log(3)] * 2], rtol=1e-15)
    assert s.indices.tolist() == [0, 1, 0, 1]


def test_a_stored_zero_ties_with_absent_entries(evaluate):
    assert evaluate("argmax(s, axis=1)", csr([0, -1], [0, 1], [0, 2], (1, 4))).tolist() == [0]
    assert evaluate("argmax(s, axis=1)", csr([-1, 0], [0, 2], [0, 2], (1, 4))).tolist() == [1]


def test_reductions_count_absent_entries(evaluate):
    assert evaluate("max(s, axis=1)", csr([-2, -1], [0, 1], [0, 2], (1, 3))).tolist() == [0]
    assert evaluate("max(s, axis=1)", csr([-2, -1], [0, 1], [0, 2], (1, 2))).tolist() == [-1]


def test_an_absent_entry_stays_absent_beside_nan_and_zero(evaluate):
    identity, v = sp.eye_array(2, format="csr"), np.array([np.nan, 2])
    result = evaluate("s * v", identity, v)
    assert result.indices.tolist() == [0, 1]
    np.testing.assert_equal(result.data, v)
    np.testing.assert_equal(evaluate("s / v", identity, np.zeros(2)).toarray(), [[np.inf, 0], [0, np.inf]])
    np.testing.assert_equal(evaluate("s @ v", identity, v), v)


def test_a_stored_zero_and_an_absent_divisor_follow_ieee(evaluate):
    s = csr([0], [0], [0, 1], (1, 2))
    np.testing.assert_equal(evaluate("s * inf", s).toarray(), [[np.nan, 0]])
    np.testing.assert_equal(evaluate("1 / s", s), [[np.inf, np.inf]])


def test_a_huge_matrix_takes_memory_for_its_entries_only(rng):
    s, v = random_csr(rng, np.full(25_000, 314), 392_000), rng.random((1, 392_000), np.float32)
    program = kerna.compile("s * v")
    result = program(s, v)
    assert result.format == "csr"
    assert np.array_equal(result.data, s.data * v[0, s.indices])
    assert "temporaries: 0 bytes" in program.dump(s, v)


def test_an_empty_row_gives_zeros(evaluate):
    result = evaluate("s @ table", csr([2], [1], [0, 0, 1], (2, 2)), np.full((2, 19), 3.0))
    assert result.tolist() == [[0] * 19, [6] * 19]


@pytest.mark.parametrize(
    "source",
    [
        "s * d",
        "s / d",
        "log1p(s)",
        "s ** 2",
        "s > 0.5",
        "s * s.T",
        "s + s.T",
        "where(s > 0, 1 + log(s), 0)",
        "s * k",
    ],
)
def test_results_that_are_sparse(source):
    program = kerna.compile(source)
    inputs = {"s": sp.eye_array(3, k=1, format="csr"), "d": np.ones(3), "k": 0}
    given = [inputs[name] for name in program.input_names]
    assert type(program(*given)) is sp.csr_array
    assert "result out0: CSR with the pattern of" in program.dump(*given)


@pytest.mark.parametrize("source", ["s + d", "exp(s)", "s > k", "toarray(s)", "d / s", "sum(s, axis=0)"])
def test_dense_results_come_with_a_reason(source, s):
    program = kerna.compile(source)
    given = [{"s": s, "d": np.zeros(20), "k": 1}[name] for name in program.input_names]
    assert type(program(*given)) is np.ndarray
    assert re.search(r"result out0: dense  # \w", program.dump(*given))


def test_computed_zeros_stay_stored(s):
    assert kerna.evaluate("s - s", s).nnz == s.nnz


@pytest.mark.parametrize("flavour", ["array", "matrix"])
@pytest.mark.parametrize("form", ["csr", "csc", "coo", "lil", "dok", "dia", "bsr"])
def test_a_result_has_the_class_of_its_first_sparse_operand(form, flavour, s):
    first = getattr(sp, f"{form}_{flavour}")(s)
    for _ in range(2):  # a class that has been met takes a shortcut
        product, transposed = kerna.evaluate("p = d * a * b; p, a.T", d=2, a=first, b=s.tocsc())
        assert type(product).__name__ == f"{'csc' if form == 'csc' else 'csr'}_{flavour}"
        assert type(transposed).__name__ == f"{'csr' if form == 'csc' else 'csc'}_{flavour}"
        assert np.array_equal(product.toarray(), 2 * s.toarray() ** 2)


def test_a_result_has_its_own_indices(s):
    result = kerna.evaluate("s * 2", s)
    assert not np.shares_memory(result.indices, s.indices)
    assert not np.shares_memory(result.indptr, s.indptr)


def test_arrays_that_need_converting(s):
    expected = kerna.evaluate("s * 2", s).toarray()
    s.data = np.repeat(s.data, 2).astype(">f4")[::2]
    s.indices = s.indices.astype(np.uint8)
    assert np.array_equal(kerna.evaluate("s * 2", s).toarray(), expected)


def test_out_that_shares_indices_gets_values_only(s):
    out = sp.csr_array((np.empty_like(s.data), s.indices, s.indptr), shape=s.shape)
    out.indices.flags.writeable = False
    assert kerna.evaluate("s * 2", s, out=out) is out
    assert np.array_equal(out.data, s.data * 2)


def test_in_place_with_duplicates():
    s = csr([1, 2, 3], [1, 0, 1], [0, 3], (1, 2))
    kerna.evaluate("s ** 2", s, out=s)
    assert s.indices.tolist() == [1, 0, 1]
    assert s.toarray().tolist() == [[4, 16]]


@pytest.mark.parametrize("form", ["csr", "csc", "dense"])
def test_out_of_another_pattern_or_format(form, s):
    out = np.ones(s.shape) if form == "dense" else s[::-1].astype(np.float64).asformat(form)
    kerna.evaluate("s * 2", s, out=out)
    assert np.array_equal(sp.coo_array(out).toarray(), s.toarray() * 2)


def test_unusable_out(s):
    with pytest.raises(ValueError, match=f"has 0 entries, but its result has {s.nnz}"):
        kerna.evaluate("s * 2", s, out=sp.csr_array(s.shape))
    with pytest.raises(TypeError, match="its result is dense"):
        kerna.evaluate("s + 1", s, out=s.copy())
    with pytest.raises(TypeError, match="CSR or CSC"):
        kerna.evaluate("s * 2", s, out=s.tocoo())
    with pytest.raises(ValueError, match="overwrite the index arrays of input 's'"):
        kerna.evaluate("s + t", s, s[::-1], out=s)


@pytest.mark.parametrize("index", [np.int32, np.int64])
@pytest.mark.parametrize("source", ["s * 2", "log1p(s)", "s @ ones", "sum(s, axis=0)", "s + 1", "s + s.T"])
@pytest.mark.parametrize(
    ("indices", "indptr", "message"),
    [
        ([0, 1, 2], [0, 2, 1, 3], "pointers of row 1 decrease"),
        ([0, 1, 2], [0, 1, 2, 4], "row 2 ends at entry 4"),
        ([0, 1, 2], [1, 1, 2, 3], "row 0 starts at entry 1"),
        ([0, 3, 2], [0, 1, 2, 3], "row 1 has an entry in column 3"),
        ([0, 1, -1], [0, 1, 2, 3], "row 2 has an entry in column -1"),
        ([0, 1, 2], [0, 1, 3], "3 pointers"),
    ],
)
def test_malformed_matrices(indices, indptr, message, source, index):
    program = kerna.compile(source)
    with pytest.raises(ValueError, match=message):
        program(*[csr([1, 1, 1], indices, indptr, (3, 3), index), np.ones(3)][: len(program.input_names)])


@pytest.mark.parametrize("source", ["s @ s.T", "reshape(s, -1)"])
def test_what_is_not_supported(source, s):
    with pytest.raises(NotImplementedError, match="not supported"):
        kerna.evaluate(source, s)


def test_tf_idf_is_one_pass(rng):
    s = random_csr(rng, rng.integers(5, 120, 5000), 3000)
    plan = kerna.compile(TF_IDF).dump(s, np.ones(3000, np.float32))
    assert "1 kernel, 1 step" in plan
    assert "temporaries: 0 bytes" in plan


def test_equal_patterns_are_not_merged(s):
    assert "union" not in kerna.compile("s + t").dump(s, s.copy())
    assert "union" in kerna.compile("s + t").dump(s, s[::-1])


def test_short_rows_are_vectorized_across_rows(rng):
    plan = kerna.compile("sum(expm1(s * v), axis=1)").dump(
        random_csr(rng, np.full(9000, 2), 99), np.ones((9000, 1))
    )
    assert re.search(r"vectors run on across them\n(.* = .*\n)*.*expm1", plan)


@pytest.mark.parametrize("width", [3, 64, 100])
@pytest.mark.parametrize("order", ["C", "F"])
def test_products_with_large_tables(width, order, evaluate, rng):
    s = random_csr(rng, rng.integers(0, 40, 3000), 12_000)
    u, v = (np.asarray(rng.integers(-2, 3, (n, width)), np.float32, order) for n in s.shape)
    bag, spread, sampled = evaluate("s @ v, u.T @ s, s * (u @ v.T)", s=s, u=u, v=v)
    assert np.array_equal(bag, s @ v)
    assert np.array_equal(spread, u.T @ s)
    entries = s.tocoo()
    assert np.array_equal(sampled.data, s.data * np.sum(u[entries.row] * v[entries.col], axis=1))


@pytest.mark.parametrize(
    "source",
    [
        TF_IDF,
        "s @ idf",
        "sum(s, axis=0)",
        "var(s, axis=0)",
        "argmax(s, axis=1)",
        "sum(exp(s))",
        "s / sum(s, axis=0)",
        "s @ table",
        "s.T @ rows",
        "s * (rows @ table.T)",
        "sum((s - idf) ** 2, axis=1)",
    ],
)
def test_scratch_is_small_beside_the_operands(source, rng):
    s = random_csr(rng, rng.integers(50, 150, 8000), 6000)
    inputs = {
        "s": s,
        "idf": np.ones(6000, "f4"),
        "table": np.ones((6000, 8), "f4"),
        "rows": np.ones((8000, 8), "f4"),
    }
    program = kerna.compile(source)
    given = [inputs[name] for name in program.input_names]
    found = re.search(r"temporaries: (\d+) bytes; scratch: (\d+)", program.dump(*given))
    assert int(found[1]) + 2 * int(found[2]) <= (s.data.nbytes + s.indices.nbytes) / 4
