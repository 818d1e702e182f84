"""Seeded random sparse programs at real sizes, against SciPy's step-by-step evaluation.

For a long run: KERNA_TEST_CASES=1000 KERNA_TEST_ENTRIES=3000000 pytest tests/python/test_sparse_sizes.py
"""

import os

import numpy as np
import pytest
import scipy.sparse as sp

from contexts import MODES, context_for

FIRST, COUNT = int(os.environ.get("KERNA_TEST_FIRST", "0")), int(os.environ.get("KERNA_TEST_CASES", "6"))
MOST_ENTRIES = int(os.environ.get("KERNA_TEST_ENTRIES", "300000"))

# Each is both Kerna's text and Python. a, b and c are sparse, r is a column and v a row. p and q permute the
# rows and the columns, i and j pick a few, and m and w are tall dense matrices.
STEPS = [
    "{a} + {b}", "{a} - {b}", "{a} * {b}", "{a} + {b} + {c}", "{a} * ({b} + {c})", "abs({a})", "{a} * r",
    "{a} * v", "maximum({a}, {b})", "{a} * ({b} > 0)", "{a}[p]", "{a}[:, q]", "{a}[::-1] + {b}",
    "({a}.T + {b}.T).T", "{a} * sign({b}.sum(axis=1))[:, None]", "{a} * sign({b}.sum(axis=0))",
]  # fmt: skip
ENDS = [
    "{a}", "{a}", "{a}.T", "{a}[i]", "{a}[:, j]", "{a}[1:, :-1]", "{a}[::3, 2::2]", "{a}.sum()",
    "({a} * {b}).sum(axis=1)", "{a}.max(axis=0)", "{a}.min(axis=1)", "{a} @ v", "r[:, 0] @ {a}", "{a} @ w",
    "{a}.T @ m", "{a}[i][:, j].toarray()", "({a} + {b})[i, j]", "({a} != 0).sum(axis=1)", "{a}.sum(axis=0)",
]  # fmt: skip


def log_uniform(rng, low, high):
    return int(np.exp(rng.uniform(np.log(low), np.log(high))))


def random_matrix(rng, shape, dtype):
    """Small whole numbers, so that sums are exact. Some have a few very long lines, or duplicates."""
    entries = min(log_uniform(rng, MOST_ENTRIES / 100, MOST_ENTRIES), shape[0] * shape[1])
    is_csc, index = rng.integers(3) == 0, rng.choice([np.int32, np.int32, np.int64])
    lines, length = shape[:: -1 if is_csc else 1]
    line, place = ((rng.random(entries) ** rng.choice([1, 1, 20]) * n).astype(index) for n in (lines, length))
    pointers = np.searchsorted(np.sort(line), np.arange(lines + 1)).astype(index)
    kind = sp.csc_array if is_csc else sp.csr_array
    matrix = kind((rng.integers(-1, 3, entries).astype(dtype), place, pointers), shape=shape)
    if rng.integers(4):
        matrix.sum_duplicates()
        matrix.data = np.sign(matrix.data)
    return matrix


def random_inputs(rng):
    rows, columns = shape = log_uniform(rng, 3, MOST_ENTRIES), log_uniform(rng, 3, MOST_ENTRIES)
    dtype, width = rng.choice([np.float32, np.float64, np.int64]), rng.choice([1, 3, 8, 20])
    sizes = {"r": (rows, 1), "v": columns, "m": (rows, width), "w": (columns, width)}
    picks = min(log_uniform(rng, 1, 2000), rows, columns)
    return {
        **{name: random_matrix(rng, shape, dtype) for name in "stu"},
        **{name: rng.integers(-1, 2, size).astype(dtype) for name, size in sizes.items()},
        "p": rng.permutation(rows),
        "q": rng.permutation(columns),
        "i": rng.integers(-rows, rows, picks),
        "j": rng.integers(-columns, columns, picks),
    }


def random_program(rng):
    def fill(forms):
        return rng.choice(forms).format(**dict(zip("abc", rng.choice(list("stu"), 3), strict=True)))

    steps = [(rng.choice(list("stu")), fill(STEPS)) for _ in range(rng.choice([0, 1, 2, 4, 9]))]
    return steps, "".join(fill(ENDS) + ", " for _ in range(rng.integers(1, 4)))


def scipy_evaluate(steps, end, inputs):
    names = {"maximum": lambda a, b: a.maximum(b), "sign": np.sign}
    for name, x in inputs.items():
        names[name] = x.tocoo().tocsr() if sp.issparse(x) else x
    for target, text in steps:
        names[target] = eval(text, names).tocsr()
    return eval(end, names)


@pytest.mark.parametrize("seed", range(FIRST, FIRST + COUNT))
def test_random_programs(seed):
    rng = np.random.default_rng(seed)
    inputs, (steps, end) = random_inputs(rng), random_program(rng)
    source = "".join(f"{target} = {text}\n" for target, text in steps) + end
    program = context_for(MODES[seed % len(MODES)]).compile(source)
    results = program(*(inputs[name] for name in program.input_names))
    for result, right in zip(results, scipy_evaluate(steps, end, inputs), strict=True):
        if sp.issparse(result):
            result.check_format()
            assert result.shape == right.shape, source
            result, right = abs(result - right).max(), abs(right).max()
            assert result <= 1e-5 * right, source
        else:
            right = right.toarray().ravel() if sp.issparse(right) else right
            np.testing.assert_allclose(result, right, atol=1e-4 * np.abs(right).max(), err_msg=source)
