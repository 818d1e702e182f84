"""A call of a random sparse program, which is checked against SciPy's step-by-step evaluation."""

from dataclasses import replace

import numpy as np
import scipy.sparse as sp

from calls import Call
from operands import random_layout, random_order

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
    "{a} @ w + m", "{a}.T @ ({b} @ w)", "{a}.T @ (m * ({b} @ v)[:, None])", "{a}.T @ m[p] + w",
    "({a} @ w).sum(axis=0)", "({a} @ w).T + m.T", "{a}.T @ m", "m[p] * 2", "{a} @ v + r[:, 0]",
    "any({a} > 0, axis=1)",
]  # fmt: skip
# An input, and a value to store in it
OVERWRITES = [
    ("s", "s * sign(s.sum(axis=1))[:, None]"),
    ("s", "s * r"),
    ("m", "m + s @ w"),
    ("w", "w + s.T @ m"),
]


def log_uniform(rng, low, high):
    return int(np.exp(rng.uniform(np.log(low), np.log(high))))


def random_matrix(rng, shape, dtype, most_entries):
    """Small whole numbers, so that sums are exact. Some have a few very long lines, or duplicates."""
    entries = min(log_uniform(rng, most_entries / 100, most_entries), shape[0] * shape[1])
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


def random_dense(rng, shape, dtype):
    layout = random_layout(rng, random_order(rng, len(shape)), writable=True)
    return replace(layout, swapped=False).place(rng.integers(-1, 2, shape).astype(dtype))


def random_inputs(rng, most_entries):
    rows, columns = shape = log_uniform(rng, 3, most_entries), log_uniform(rng, 3, most_entries)
    dtype, width = rng.choice([np.float32, np.float64, np.int64]), rng.choice([1, 2, 3, 8, 20])
    sizes = {"r": (rows, 1), "v": (columns,), "m": (rows, width), "w": (columns, width)}
    picks = min(log_uniform(rng, 1, 2000), rows, columns)
    return {
        **{name: random_matrix(rng, shape, dtype, most_entries) for name in "stu"},
        **{name: random_dense(rng, size, dtype) for name, size in sizes.items()},
        "p": rng.permutation(rows),
        "q": rng.permutation(columns),
        "i": rng.integers(-rows, rows, picks),
        "j": rng.integers(-columns, columns, picks),
    }


def random_program(rng):
    def fill(forms):
        return rng.choice(forms).format(**dict(zip("abc", rng.choice(list("stu"), 3), strict=True)))

    steps = [(rng.choice(list("stu")), fill(STEPS)) for _ in range(rng.choice([0, 1, 2, 4, 9]))]
    return steps, [fill(ENDS) for _ in range(rng.integers(1, 4))]


def scipy_evaluate(steps, results, inputs):
    names = {"maximum": lambda a, b: a.maximum(b), "sign": np.sign, "any": lambda a, axis: a.sum(axis) > 0}
    for name, x in inputs.items():
        names[name] = x.tocoo().tocsr() if sp.issparse(x) else x
    for target, text in steps:
        names[target] = eval(text, names).tocsr()
    return [eval(text, names) for text in results]


def check_result(result, right):
    if sp.issparse(result):
        result.check_format()
        assert result.shape == right.shape
        assert abs(result - right).max() <= 1e-5 * abs(right).max()
    else:
        right = right.toarray().ravel() if sp.issparse(right) else right
        np.testing.assert_allclose(result, right, atol=1e-4 * np.abs(right).max())


class SparseCall(Call):
    def __init__(self, rng, most_entries):
        self.inputs, (self.steps, self.results) = random_inputs(rng, most_entries), random_program(rng)
        self.out = [None] * len(self.results)
        if rng.random() < 0.15:
            name, text = OVERWRITES[rng.integers(len(OVERWRITES))]
            self.steps, self.results, self.out = [], [text], [self.inputs[name]]
            self.inputs["s"].sum_duplicates()
        self.statements = [f"{target} = {text}" for target, text in self.steps]
        self.original_inputs = {name: x.copy() if x is self.out[0] else x for name, x in self.inputs.items()}

    def check_results(self, results):
        expected = scipy_evaluate(self.steps, self.results, self.original_inputs)
        for result, right in zip(results, expected, strict=True):
            check_result(result, right)
