"""Huge programs, and many different calls. A step that took quadratic time would not finish."""

import numpy as np
import pytest

import kerna
from reference import assert_same

COUNT = 100_000


def test_many_outputs_share_kernels_and_are_found_by_name():
    context, names = kerna.Context(), [f"y{i}" for i in range(COUNT)]
    program = context.compile(
        "".join(f"{name} = x * {i}.5\n" for i, name in enumerate(names)) + ", ".join(names)
    )
    x = np.float32([1, 2, 3])
    results = program(x)
    assert_same([results[name] for name in names], np.outer(np.arange(COUNT, dtype=np.float32) + 0.5, x))
    assert context.stats()["compiles"] <= 10
    program(x * 0, out=results)
    assert not np.any(results)


def test_many_outputs_may_be_the_columns_of_one_matrix():
    program = kerna.compile(", ".join(f"x + {i}" for i in range(COUNT)))
    matrix = np.zeros((3, COUNT), np.int64)
    matrix[:, 7] = x = np.array([10, 20, 30])
    columns = list(matrix.T)
    program(columns[7], out=tuple(columns))
    assert_same(matrix, x[:, None] + np.arange(COUNT))
    columns[5] = matrix[1, 100:103]
    with pytest.raises(ValueError, match="overlap"):
        program(x, out=tuple(columns))


def test_many_inputs_by_position_and_by_name():
    context, rows = kerna.Context(), np.arange(4 * COUNT).reshape(COUNT, 4)
    program = context.compile(" + ".join(f"x{i}" for i in range(COUNT)))
    assert_same(program(*rows), rows.sum(0))
    assert_same(program(**{f"x{i}": rows[i] for i in reversed(range(COUNT))}), rows.sum(0))
    assert context.stats()["compiles"] <= 10


def test_a_long_chain_of_statements():
    source = "x = x * 3 + 1\n" * 5000 + "x"
    expected = np.arange(100, dtype=np.uint32)
    actual = kerna.evaluate(source, expected)
    for _ in range(5000):
        expected = expected * 3 + 1
    assert_same(actual, expected)


def test_lengths_and_scalars_are_arguments():
    context, x = kerna.Context(), np.arange(3_000_000, dtype=np.float32)
    program = context.compile("a * k")
    for length in [*range(900), *np.geomspace(900, x.size, 100, dtype=int).tolist()]:
        assert_same(program(x[:length], length / 7), x[:length] * (length / 7))
    assert context.stats()["compiles"] <= 20
