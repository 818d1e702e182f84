"""A product of floats neither overflows nor underflows on the way."""

import itertools

import numpy as np
import pytest
import scipy.sparse as sp

import kerna
from contexts import MODES, TARGETS, THREAD_COUNTS, context_for
from reference import FLOATS, assert_same, assert_within

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
each_float = pytest.mark.parametrize("dtype", FLOATS, ids=str)


def exact_product(a, axis):
    """In long double, with the exponents apart. The significands' logarithms keep long products in range."""
    significands, exponents = np.frexp(a.astype(np.longdouble))
    logarithm = np.log2(2 * np.abs(significands)).sum(axis)
    whole = np.floor(np.nan_to_num(logarithm, posinf=0, neginf=0))
    exponent = np.clip(whole + (exponents - 1).sum(axis), -5000, 5000).astype(int)
    return np.ldexp(np.exp2(logarithm - whole), exponent) * (-1) ** np.signbit(a).sum(axis)


def check_product(actual, a, axis):
    """Each factor that is no power of two may cost a rounding."""
    exact, limits = exact_product(a, axis), np.finfo(a.dtype)
    roundings = 1 + (np.abs(np.frexp(a)[0]) != 0.5).sum(axis)
    assert actual.dtype == a.dtype
    assert_within(actual, exact, roundings * limits.eps * np.abs(exact) + limits.smallest_subnormal)
    assert np.array_equal(np.signbit(actual)[exact == 0], np.signbit(exact)[exact == 0])


def wild_factors(rng, dtype, shape, axis):
    """Factors from the whole range of a dtype, whose products along the axis are moderate."""
    length = shape[axis]
    shape = (*np.delete(shape, axis), length // 2)
    half = rng.integers(1, np.finfo(dtype).maxexp, shape)
    exponents = np.concatenate([half, -half, np.zeros((*shape[:-1], length % 2), int)], axis=-1)
    digits = np.where(rng.random(exponents.shape) < 8 / length, rng.uniform(0.7, 1.4, exponents.shape), 1)
    factors = np.ldexp(digits * rng.choice([-1, 1], digits.shape), rng.permuted(exponents, axis=-1))
    return np.ascontiguousarray(np.moveaxis(factors, -1, axis), dtype)


def hard_rows(dtype, length):
    """Rows that are out of range on the way or at the end, or hold zeros, infinities and NaNs."""
    limits = np.finfo(dtype)
    big, least, half = limits.max, limits.smallest_subnormal, length // 2
    starts = [
        [*[big] * half, 0],
        [-0.0, *[big] * half],
        [*[least] * half, np.inf],
        [-np.inf, *[least] * half],
        [0, *[big] * half, np.inf],
        [0, np.nan],
        [big] * length,
        [least] * length,
        [big, big, 0.5, least, -1],
        [least, least, 1 / limits.tiny, 1 / limits.eps, 3],
        [big, 2, 0.5],
        [big, 2],
        [least, 0.5, 1.5],
        [least, 0.25],
    ]
    return np.array([[*start, *[1] * (length - len(start))] for start in starts], dtype)


@each_float
def test_a_zero_wins_over_overflow(dtype):
    assert_same(kerna.evaluate("prod(a)", np.arange(100, dtype=dtype)), dtype.type(0))
    assert_same(kerna.evaluate("prod(a)", np.arange(1000, dtype=dtype)[::-1]), dtype.type(0))
    assert_same(kerna.evaluate("prod(a)", np.tile(np.array([2, 0.5], dtype), 128 * 1024)), dtype.type(1))


def test_bfloat16():
    assert kerna.evaluate("float32(prod(bfloat16(a)))", np.arange(100)) == 0


@pytest.mark.parametrize(
    ("mode", "dtype"), [*itertools.product(MODES, FLOATS[1:]), (TARGETS[-1], FLOATS[0])], ids=str
)
def test_the_ends_of_the_range(mode, dtype):
    a = hard_rows(dtype, 203)
    rows, columns = context_for(mode).evaluate("prod(a, axis=1), prod(b, axis=0)", a, a.T.copy())
    check_product(rows, a, 1)
    check_product(columns, a, 1)
    limits = np.finfo(dtype)
    assert_same(rows[-4:], np.array([limits.max, np.inf, limits.smallest_subnormal, 0], dtype))


@each_float
def test_nanprod(dtype):
    a = hard_rows(dtype, 203)
    a[:, 150::7] = np.nan
    check_product(kerna.evaluate("nanprod(a, axis=1)", a), np.where(np.isnan(a), 1, a), 1)


SHAPES = [((37,), 0), ((300, 3), 0), ((300, 4), 1), ((9, 70, 5), 1), ((20000, 21), 0), ((2, 200001), 1)]


@pytest.mark.parametrize(("shape", "axis"), SHAPES)
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_shapes_and_layouts(dtype, shape, axis, rng):
    a = wild_factors(rng, dtype, shape, axis)
    # The cases share out the targets, since each one more would be another kernel.
    for turn, view in enumerate([a, np.repeat(a, 2, -1)[..., ::-2]], SHAPES.index((shape, axis))):
        context = context_for(MODES[turn % len(MODES)])
        check_product(context.evaluate(f"prod(a, axis={axis})", view), view, axis)


def test_parts_give_the_same_bits_at_any_thread_count(rng):
    a = wild_factors(rng, "float32", (1_000_003,), 0)
    context = kerna.Context()
    results = set()
    for context.threads in THREAD_COUNTS:
        product, total = context.evaluate("prod(a), sum(sign(a))", a)
        check_product(product, a, 0)
        results.add((product.item(), total.item()))
    assert results == {(product.item(), np.sign(a).sum())}


@pytest.mark.parametrize(
    ("mode", "dtype", "form"),
    [(TARGETS[0], "float64", sp.csr_array), (TARGETS[-1], "float32", sp.csr_array),
     ("general", "float64", sp.csc_array)],
)  # fmt: skip
def test_sparse_operands(mode, dtype, form, rng):
    a = np.vstack([hard_rows(np.dtype(dtype), 203), wild_factors(rng, dtype, (20, 203), 1)])
    a[a == 0] = 0  # an absent entry has no sign
    program = context_for(mode).compile("prod(s, axis=1), prod(t, axis=0), prod(s)")
    rows, columns, whole = program(form(a), form(a.T))
    check_product(rows, a, 1)
    check_product(columns, a, 1)
    assert np.isnan(whole)
    for finite in (a[-20:], a[:2]):
        check_product(program(form(finite), form(finite.T))[2], finite, None)


@pytest.mark.parametrize("absent", [1.0, 0.5, -2.0, 1.25, 2.0**-400, np.inf])
def test_absent_entries_that_are_not_zero(absent):
    a = np.full((3, 3000), absent)
    a[0, :1500], a[1], a[2, 0] = 1 / absent or 3, 1, 7
    s = sp.csr_array(np.where(a == absent, 0, a))
    source = "x = where(s == 0, k, s); prod(x, axis=1), prod(x, axis=0)"
    rows, columns = kerna.evaluate(source, s=s, k=absent)
    check_product(rows, a, 1)
    check_product(columns, a, 0)
