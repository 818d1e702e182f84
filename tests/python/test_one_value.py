"""A maths function gives one value for one argument, however that arrives, and is exact where it can be."""

import math

import numpy as np
import pytest
import scipy.sparse as sp

import kerna
from contexts import MODES, TARGETS, context_for
from operands import edge_values, hard_operands, ordinary_values
from reference import FLOATS, assert_same, numpy_evaluate
from test_functions import MATHS_UNARY

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
each_mode = pytest.mark.parametrize("mode", MODES)
each_float = pytest.mark.parametrize("dtype", FLOATS, ids=str)

CALLS = [f"{name}({{x}})" for name in MATHS_UNARY]
CALLS += [f"{name}({{x}}, {{y}})" for name in ("power", "hypot", "arctan2", "logaddexp")]


def every_call(x, y, spelling="{}"):
    return ", ".join(spelling.format(call.format(x=x, y=y)) for call in CALLS)


@pytest.mark.parametrize(
    ("mode", "dtype"),
    [*((target, dtype) for target in TARGETS for dtype in ("float32", "float64")), ("general", "float16")],
)
def test_literals_and_numbers_give_what_elements_give(mode, dtype, rng):
    dtype, evaluate = np.dtype(dtype), context_for(mode).evaluate
    x = np.concatenate([ordinary_values(rng, dtype, 90), edge_values(dtype)])
    y = rng.permutation(x)
    elements = np.array(evaluate(every_call("x", "y"), x=x, y=y))
    for i, (a, b) in enumerate(zip(x.tolist(), y.tolist(), strict=True)):
        numbers = evaluate(every_call("a", "b", f"{dtype}({{}})"), a=a, b=b)
        assert_same(np.array(numbers), elements[:, i], [CALLS, a, b])
        if i < 3:
            literals = evaluate(every_call(a, b, f"{dtype}({{}})"))
            assert_same(np.array(literals), elements[:, i], [CALLS, a, b])


def test_the_general_plan_and_strided_elements_agree(rng):
    source, x, y = every_call("x", "y"), *ordinary_values(rng, np.dtype("float32"), 134).reshape(2, 67)
    expected = np.array(context_for(TARGETS[-1]).evaluate(source, x=x, y=y))
    actual = np.array(context_for("general").evaluate(source, x=x[::-3], y=y[::-3]))
    assert_same(actual, expected[:, ::-3])


def test_numbers_follow_the_target_of_the_bundle_that_serves_the_call(rng):
    source = "exp(x) - exp(k), sin(x) - sin(k)"
    bundle = kerna.precompile(
        {"program": source, "inputs": {"x": "float32[5]", "k": 1.0}}, targets=TARGETS[:1]
    )
    program = kerna.Context(jit=False, bundles=bundle).compile(source)
    for k in rng.uniform(-3, 3, 200).astype(np.float32):
        assert not np.any(program(np.full(5, k), float(k)))


@each_mode
@each_float
def test_a_logarithm_over_that_of_its_base(mode, dtype):
    program = context_for(mode).compile("floor(log(a) / log(10)), log(a) / log(k)")
    for base in range(2, 200):
        digits, ones = program(np.array([10, base], dtype), base)
        assert (digits[0], ones[1]) == (1, 1)


@pytest.mark.parametrize("target", TARGETS)
def test_logarithms_of_whole_powers_are_those_of_libm(target):
    x = np.array([base**k for base in (2.0, 10.0) for k in range(-22, 23)])
    assert_same(context_for(target).evaluate("log(x)", x), np.array([math.log(a) for a in x]), [x])


def test_a_number_that_float32_cannot_hold_keeps_its_digits():
    result = kerna.evaluate("x * log(1 + 1e-9)", np.float32([1]))
    assert_same(result, np.float32([math.log(1 + 1e-9)]))


def test_a_function_of_absent_entries_is_that_of_elements():
    s = sp.csr_array(np.float32([[0, 2], [0, 0]]))
    for shift in (0.375, 0.625, 1.25, 3):
        result = kerna.evaluate(f"tanh(s + {shift}) - tanh({shift})", s)
        assert sp.issparse(result)
        assert_same(result.toarray(), kerna.evaluate(f"tanh(s + {shift}) - tanh({shift})", s.toarray()))


def right_triangles(rng, dtype):
    """Sides that a dtype holds exactly, from the shortest to those that need all of its digits."""
    limits = np.finfo(dtype)
    m, n = rng.integers(1, 2 ** rng.integers(2, limits.nmant // 2 + 1, 5000), (2, 5000))
    sides = np.array([m * m - n * n, 2 * m * n, m * m + n * n], np.float64)
    _, top = np.frexp(sides[2])
    scales = rng.integers(limits.minexp - limits.nmant, limits.maxexp - top + 1)
    return np.hstack([sides, np.ldexp(sides, scales)]).astype(dtype)


@each_mode
@each_float
def test_hypot_is_exact_where_it_can_be(mode, dtype, rng):
    a, b, c = right_triangles(rng, dtype)
    evaluate = context_for(mode).evaluate
    assert_same(evaluate("hypot(a, b)", a, b), c, [a, b])
    assert evaluate("hypot(a, b)", np.array([5, 5], dtype), np.array([12, -12], dtype)).tolist() == [13, 13]
    assert evaluate("hypot(5, 12)") == 13


@each_float
@pytest.mark.parametrize(("exponent", "name"), [(2, "square"), (0.5, "sqrt"), (-1, "reciprocal")])
def test_exponents_are_exact_however_they_arrive(exponent, name, dtype):
    (a,) = hard_operands(dtype)
    expected = numpy_evaluate(f"{name}(a)", a=a)
    arrivals = [exponent, float(exponent), np.array(exponent, dtype), np.full(a.shape, exponent, dtype)]
    for k in [*arrivals, *([np.int8(exponent)] if exponent != 0.5 else [])]:
        assert_same(kerna.evaluate("a ** k", a, k), expected, [a])
    if dtype == np.float64:
        assert_same([kerna.evaluate("a ** k", x, exponent) for x in a.tolist()], expected, [a])


@each_mode
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_each_element_of_an_exponent_acts_as_its_literal(mode, dtype, rng):
    exponents = [-1, 0.5, 1, 2, 3, 4, 5, -1.5]
    (a,) = hard_operands(np.dtype(dtype))
    picks, evaluate = rng.integers(len(exponents), size=a.size), context_for(mode).evaluate
    literals = evaluate(", ".join(f"a ** {k}" for k in exponents), a)
    k = np.array(exponents, dtype)[picks]
    assert_same(evaluate("a ** k", a, k), np.choose(picks, literals), [a, k])


@pytest.mark.parametrize("target", TARGETS)
def test_whole_powers_of_two_and_ten(target):
    evaluate = context_for(target).evaluate
    k = np.arange(-1080, 1030)
    assert_same(evaluate("2.0 ** k", k), np.ldexp(1.0, k), [k])
    k = np.setdiff1d(np.arange(-280, 290), 23)  # 1e23 lies halfway between two floats
    assert_same(evaluate("10.0 ** k", k), np.array([float(f"1e{n}") for n in k]), [k])
