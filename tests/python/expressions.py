"""Checks tables of expressions against NumPy and SciPy, as text and under jit."""

import re

import numpy as np
import scipy.special

import kerna
from reference import assert_same, axis_order, numpy_evaluate
from tiers import as_one_program

SCIPY_NAMES = ("erfc", "ndtr", "xlogy", "logsumexp", "softmax", "log_softmax")
EXTRA_NAMES = {
    "sliding_window_view": np.lib.stride_tricks.sliding_window_view,
    "scipy": scipy,
    "special": scipy.special,
    **{name: getattr(scipy.special, name) for name in SCIPY_NAMES},
}
SHAPES = {"u": (3,), "v": (7,), "a": (3, 4), "b": (5, 7), "t": (2, 3, 4), "z": (0, 3), "o": (1,), "s": ()}


def small_operands(dtype=np.float32):
    """Small integers, so that every order of summing gives the same values. `f` is in Fortran order."""
    rng = np.random.default_rng(0)
    arrays = {name: np.asarray(rng.integers(-3, 4, shape)).astype(dtype) for name, shape in SHAPES.items()}
    return arrays | {"f": np.asfortranarray(arrays["b"][::-1]), "k": 2}


def each_of(table):
    return [text.strip() for text in re.split("[;\n]", table) if text.strip()]


def expected_of(text, inputs):
    return numpy_evaluate(text, **(EXTRA_NAMES | inputs))


def run_text(expressions, inputs, context=kerna):
    program = context.compile(", ".join(expressions) + ",")
    return program(**{name: inputs[name] for name in program.input_names})


def run_traced(expressions, inputs):
    return as_one_program(lambda **traced: [expected_of(text, traced) for text in expressions])(**inputs)


def assert_like_numpy(expressions, results, inputs, *, same_order=False):
    for text, result in zip(expressions, results, strict=True):
        print(text)  # pytest shows it when the test fails
        expected = np.asarray(expected_of(text, inputs))
        assert_same(result, expected, signed_zeros=False)
        if same_order and expected.size:
            assert axis_order(result) == axis_order(expected)


def check_text(table, inputs, context=kerna, **options):
    expressions = each_of(table)
    assert_like_numpy(expressions, run_text(expressions, inputs, context), inputs, **options)


def check_traced(table, inputs):
    expressions = each_of(table)
    assert_like_numpy(expressions, run_traced(expressions, inputs), inputs)


def check_near(table, inputs, run=run_text, epsilons=32):
    """The same dtypes and shapes, and values that differ only by the rounding of sums and maths functions."""
    expressions = each_of(table)
    for text, result in zip(expressions, run(expressions, inputs), strict=True):
        expected = np.asarray(expected_of(text, inputs))
        slack = epsilons * float(np.finfo(expected.dtype).eps)
        np.testing.assert_allclose(result, expected, rtol=slack, atol=slack, err_msg=text, strict=True)
