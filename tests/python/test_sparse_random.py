"""Seeded random programs on sparse operands, against NumPy on the dense ones."""

import os

import numpy as np
import pytest
import scipy.sparse as sp

from contexts import MODES, THREAD_COUNTS, context_for
from reference import numpy_evaluate

FIRST, COUNT = int(os.environ.get("KERNA_TEST_FIRST", "0")), int(os.environ.get("KERNA_TEST_CASES", "300"))

# s, t and u are sparse, and u has s's pattern. d is a full matrix, r a column, c a row and k a number.
SPARSE = ["s", "s", "t", "u"]
DENSE = ["d", "r", "c", "k", "2", "(r + c)", "(p @ q)"]
KEEP_SPARSE = [
    "({s} * {d})", "({d} * {s})", "({s} + {t})", "({s} - {t})", "({s} * {t})", "abs({s})", "({s} ** 2)",
    "({s} // ({d} ** 2 + 1))", "where({s} > 0, {d}, 0)", "where({d} > 0, {s}, {t})", "maximum({s}, {t})",
    "(({s} > 1) * {d})", "({s} * sum({t}, axis=1, keepdims=True))", "({s} * max({t}, axis=0, keepdims=True))",
    "({s}.T * 2).T", "rint(expm1(minimum({s}, 3)))",
]  # fmt: skip
MAKE_DENSE = ["({s} + {d})", "({s} + 1)", "({s} - r)", "({s} - c)", "({s} > k)", "toarray({s})", "({s} == 0)"]
REDUCTIONS = ["sum", "sum", "mean", "var", "min", "max", "argmin", "argmax", "any", "all", "count_nonzero"]
PRODUCTS = [
    "{s} @ c",
    "r[:, 0] @ {s}",
    "{s} @ q.T",
    "{s}.T @ p",
    "p.T @ {s}",
    "q @ {s}.T",
    "prod(sign({s}) + 1, 1) > 0",
]
SHAPES = [(0, 4), (5, 0), (1, 1), (1, 40), (40, 1), (7, 9), (60, 70), (300, 200), (3, 30000), (20000, 6)]


def pick(rng, items):
    return items[rng.integers(len(items))]


def random_sparse_text(rng, depth):
    if depth == 0:
        return pick(rng, SPARSE)
    operands = {name: random_sparse_text(rng, rng.integers(depth)) for name in "st"}
    return pick(rng, KEEP_SPARSE).format(d=pick(rng, DENSE), **operands)


def random_output(rng):
    """A program's text, and whether its result must be sparse."""
    text, kind = random_sparse_text(rng, rng.integers(3)), rng.integers(6)
    if kind == 0:
        return pick(rng, PRODUCTS).format(s=text), False
    if kind in (1, 2):
        text = pick(rng, MAKE_DENSE).format(s=text, d=pick(rng, DENSE))
    if kind in (2, 3, 4):
        return f"{pick(rng, REDUCTIONS)}({text}, axis={pick(rng, [0, 1, None])})", False
    return text, kind == 5


def random_pattern(rng, rows, columns, messy):
    """Pointers and indices. Rows may be empty, full, or far longer than the rest."""
    density = pick(rng, [0, 0.02, 0.3, 0.3, 1]) * np.ones((rows, 1))
    if rows and rng.integers(2):
        density[rng.integers(0, rows, 2)] = [[0], [1]]
    row, column = np.nonzero(rng.random((rows, columns)) < density)
    if messy:
        chosen = rng.integers(0, max(row.size, 1), row.size)
        order = chosen[np.argsort(row[chosen], kind="stable")]
        row, column = row[order], column[order]
    return np.searchsorted(row, np.arange(rows + 1)), column


def random_matrix(rng, shape, dtype, like=None):
    is_csc = like.format == "csc" if like is not None else rng.integers(3) == 0
    if like is not None:
        indptr, indices = (x.copy() if rng.integers(2) else x for x in (like.indptr, like.indices))
    else:
        index = pick(rng, [np.int32, np.int64])
        indptr, indices = (
            x.astype(index) for x in random_pattern(rng, *shape[:: -1 if is_csc else 1], rng.integers(4) == 0)
        )
    data = rng.integers(-3, 4, indices.size).astype(dtype)
    return (sp.csc_array if is_csc else sp.csr_array)((data, indices, indptr), shape=shape)


def random_inputs(rng):
    """Small whole numbers, so that sums are exact in any order."""
    rows, columns = shape = pick(rng, SHAPES)
    dtype, inner = pick(rng, [np.float32, np.float32, np.float64, np.int32]), pick(rng, [1, 2, 5, 16, 37])
    s = random_matrix(rng, shape, dtype)
    other = pick(rng, [shape, shape, shape, (1, columns), (rows, 1)])
    sizes = {"d": shape, "r": (rows, 1), "c": (columns,), "p": (rows, inner), "q": (inner, columns)}
    dense = {
        name: np.asarray(rng.integers(-2, 3, size).astype(dtype), order=pick(rng, "CCF"))
        for name, size in sizes.items()
    }
    return {
        "s": s,
        "t": random_matrix(rng, other, dtype),
        "u": random_matrix(rng, shape, dtype, s),
        "k": 1,
        **dense,
    }


def as_dense(x):
    return x.toarray() if sp.issparse(x) else x


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("seed", range(FIRST, FIRST + COUNT))
def test_random_programs(seed):
    rng = np.random.default_rng(seed)
    while True:
        inputs, outputs = random_inputs(rng), [random_output(rng) for _ in range(pick(rng, [1, 1, 2]))]
        source = ", ".join(text for text, _ in outputs) + ","
        try:
            expected = numpy_evaluate(
                source, toarray=np.asarray, **{name: as_dense(x) for name, x in inputs.items()}
            )
            break
        except (ValueError, IndexError):  # an empty axis, or a product of shapes that do not fit
            continue
    context = context_for(MODES[seed % len(MODES)])
    program = context.compile(source)
    given = [inputs[name] for name in program.input_names]
    before, runs = [x.copy() for x in given if sp.issparse(x)], []
    for threads in THREAD_COUNTS:
        context.set_threads(threads)
        runs.append(program(*given))
    context.set_threads(2)

    for (text, is_sparse), right, *actual in zip(outputs, map(np.asarray, expected), *runs, strict=True):
        assert sp.issparse(actual[0]) == is_sparse, text
        first, *others = (np.asarray(as_dense(x)) for x in actual)
        assert (first.dtype, first.shape) == (right.dtype, right.shape), text
        np.testing.assert_allclose(
            first, right, rtol=1e-3 if "var" in text else 1e-5, atol=1e-5, err_msg=text
        )
        assert all(x.tobytes() == first.tobytes() for x in others), text
    for old, new in zip(before, filter(sp.issparse, given), strict=True):
        assert np.array_equal(old.indices, new.indices)
        assert np.array_equal(old.data, new.data)
