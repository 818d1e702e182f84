"""Programs with more of each thing than any fixed table holds. A kernel has at most 512 arrays."""

import numpy as np
import pytest
import scipy.sparse as sp

import kerna
from reference import numpy_evaluate

COUNT = 600
PROGRAMS = {  # each item, what joins them, and what is around them
    "scalars": ("k{i} * x", " + ", "{}"),
    "outputs": ("x + {i}", ", ", "{}"),
    "positions": ("argmax(d * {i}, axis=1)", " + ", "{}"),
    "columns": ("a{i}", ", ", "stack([{}], axis=1) * 2"),
    "indices": ("x[i{i}]", " + ", "{}"),
    "factors of a sparse matrix": ("a{i}", " + ", "sum(s * ({}), axis=0)"),
    "sparse outputs": ("s * {i}", ", ", "{}"),
    "patterns": ("sum(s{i}, axis=1)", " + ", "{}"),
    "selections": ("sum(s[i{i}])", " + ", "{}"),
}


def operand(name, rng):
    matrix = rng.integers(0, 3, (6, 6)) * 1.0
    kinds = {"k": 2.5, "d": matrix, "i": rng.integers(0, 6, 4)}
    return sp.csr_array(matrix) if name[0] == "s" else kinds.get(name[0], matrix[0])


def as_dense(x):
    return x.toarray() if sp.issparse(x) else x


@pytest.mark.parametrize("name", PROGRAMS)
def test_many(name, rng):
    item, joint, whole = PROGRAMS[name]
    source = whole.format(joint.join(item.format(i=i) for i in range(COUNT))) + ","
    program = kerna.compile(source)
    inputs = {name: operand(name, rng) for name in program.input_names}
    expected = numpy_evaluate(source, **{name: as_dense(x) for name, x in inputs.items()})
    for result, right in zip(program(**inputs), expected, strict=True):
        np.testing.assert_array_equal(as_dense(result), right)
