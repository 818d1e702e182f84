"""Running sums, products and extremes against NumPy."""

import ml_dtypes
import numpy as np
import pytest
import scipy.sparse as sp

import kerna
from contexts import MODES, TARGETS, context_for
from expressions import assert_like_numpy, check_text, check_traced, each_of, run_text, small_operands
from reference import DTYPES, SUM_EPSILONS, assert_same, assert_within

# Each group is one program.
GROUPS = {
    "cumsum": """
        cumsum(v); cumsum(t); t.cumsum(1); np.cumsum(t, axis=-1); cumsum(f, 0); cumsum(s); cumsum(s, 0)
        cumsum(z); cumsum(z, 1); cumsum(o); cumsum(a, 0, int8); cumsum(a, dtype=bool); cumsum(a > 0, 1)
        cumsum(v[::-1] * 2)[::-1] - v; cumsum(a, 1, float64).max(0)
    """,
    "cumprod": """
        cumprod(v); a.cumprod(0); cumprod(a, 1, bool); cumprod(z, 0)
        nancumsum(where(a > 1, nan, a), 1); nancumprod(where(v < 0, nan, v))
    """,
    "cumulative": """
        cumulative_sum(v); cumulative_sum(v, include_initial=True); cumulative_prod(a, axis=1)
        cumulative_prod(a, axis=0, include_initial=True); cumulative_sum(z, axis=0, include_initial=True)
        cumulative_prod(z, axis=0, include_initial=True); cumulative_sum(s, dtype=float64)
    """,
    "accumulate": """
        add.accumulate(a); np.multiply.accumulate(a, 1); minimum.accumulate(t, axis=-1); maximum.accumulate(v)
        logical_or.accumulate(v > 0); logical_and.accumulate(b, 1); maximum.accumulate(z)
        add.accumulate(a, dtype=int16); v - maximum.accumulate(cumsum(v))
    """,
}
EACH_DTYPE = """
    cumsum(a, 1); cumprod(u); nancumsum(v); add.accumulate(a); multiply.accumulate(u); minimum.accumulate(v)
    maximum.accumulate(a, 1); cumulative_prod(u, include_initial=True)
"""


@pytest.mark.parametrize("mode", [TARGETS[-1], "general"])
@pytest.mark.parametrize("group", GROUPS)
def test_text(group, mode):
    check_text(GROUPS[group], small_operands(), context_for(mode))


@pytest.mark.parametrize("group", GROUPS)
def test_traced(group):
    check_traced(GROUPS[group], small_operands())


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_dtypes(dtype):
    check_text(EACH_DTYPE, small_operands(dtype))


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16])
def test_16_bit_floats_accumulate_in_float32(dtype):
    assert_same(kerna.evaluate("cumsum(a)", np.ones(5000, dtype)), np.arange(1.0, 5001).astype(dtype))


def test_results_keep_the_order_of_memory():
    check_text("cumsum(f, 0); cumprod(f, 1); maximum.accumulate(f)", small_operands(), same_order=True)


def test_a_variable_does_not_hide_a_ufuncs_method():
    assert_same(kerna.evaluate("add.accumulate(add) + add.cumsum()", add=np.arange(3)), np.array([0, 2, 6]))


def test_sparse_operands():
    inputs = small_operands()
    expressions = each_of("cumsum(b, 1); cumsum(b); maximum.accumulate(b * 2); cumsum(b @ v)")
    assert_like_numpy(expressions, run_text(expressions, inputs | {"b": sp.csr_array(inputs["b"])}), inputs)


def test_a_float32_cumsum_passes_2_to_the_24():
    assert kerna.evaluate("cumsum(a)[-1]", np.ones(20_000_000, np.float32)) == 20_000_000


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("name", ["minimum", "maximum"])
def test_a_running_extreme_keeps_a_nan(name, mode, rng):
    program = context_for(mode).compile(f"{name}.accumulate(a)")
    assert_same(program(np.array([1, np.nan, 3])), np.array([1, np.nan, np.nan]))
    long = rng.standard_normal(100_000)
    long[70_001] = np.nan
    assert_same(program(long), getattr(np, name).accumulate(long))


@pytest.mark.parametrize("mode", [TARGETS[-1], "general"])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(("shape", "axis"), [((1_000_003,), 0), ((3, 200_001), 1), ((100_000, 19), 0)])
def test_every_element_keeps_the_bound_for_sums(shape, axis, dtype, mode):
    # Equal terms round the same way again and again, so a plain running sum drifts far past the bound.
    x = np.full(shape, 0.1, dtype)
    counts = np.cumsum(np.ones(shape, np.int64), axis)
    exact = counts * x.astype(np.longdouble)
    actual = context_for(mode).compile(f"cumsum(x, {axis})")(x)
    assert_within(actual, exact, SUM_EPSILONS * np.finfo(dtype).eps * exact)


ERRORS = [
    ("cumsum(a, 2)", np.exceptions.AxisError, "in cumsum, axis 2 is out of bounds"),
    ("cumsum(a, (0, 1))", TypeError, "an axis must be an integer"),
    ("cumulative_sum(a)", ValueError, r"needs an axis for the shape \(3, 4\)"),
    ("add.accumulate(s)", TypeError, "an array that has an axis"),
    ("add.accumulate(a, None)", ValueError, "takes one axis"),
    ("logical_or.accumulate(a, dtype=int8)", TypeError, "gives bools, not int8"),
    ("subtract.accumulate(a)", SyntaxError, "unknown function 'accumulate'"),
]


@pytest.mark.parametrize(("text", "error", "message"), ERRORS)
def test_errors(text, error, message):
    with pytest.raises(error, match=message):
        run_text([text], small_operands())
