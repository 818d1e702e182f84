"""Divisors and exponents that stay the same for a call or a row take fast paths, with the same results."""

import numpy as np
import pytest

from contexts import MODES, context_for
from operands import edge_values, hard_operands, ordinary_values, random_bits
from reference import FLOATS, INTEGERS, MATHS_ULPS, assert_same, assert_within_ulps, numpy_evaluate

PLAIN_EXPONENTS = [-1.5, -1, -0.5, 0.5, 1, 1.5, 2, 2.5, 3, 4]

each_mode = pytest.mark.parametrize("mode", MODES)


def dividends_for(divisors, rng):
    """A row for each divisor: hard values, its multiples and their neighbours."""
    dtype, column = divisors.dtype, divisors[:, None]
    with np.errstate(all="ignore"):
        factors = random_bits(rng, dtype, 100)
        multiples = column * (factors if dtype.kind == "f" else factors // column)
        if dtype.kind == "f":
            neighbours = [np.nextafter(multiples, dtype.type(end)) for end in (-np.inf, np.inf)]
        else:
            neighbours = [multiples - 1, multiples + 1]
    return np.hstack([np.tile(hard_operands(dtype)[0], (len(divisors), 1)), multiples, *neighbours])


@each_mode
@pytest.mark.parametrize("dtype", [*INTEGERS, *FLOATS], ids=str)
def test_division_by_a_steady_divisor_is_exact(dtype, mode, rng):
    divisors = np.concatenate(
        [edge_values(dtype), ordinary_values(rng, dtype, 60), random_bits(rng, dtype, 60)]
    )
    a, source = dividends_for(divisors, rng), "a / b, a // b, a % b, fmod(a, b)"
    program = context_for(mode).compile(source)
    expected = numpy_evaluate(source, a=a, b=divisors[:, None])
    for actual, right in zip(program(a, divisors[:, None]), expected, strict=True):
        assert_same(actual, right)
    for row, divisor in enumerate(divisors):
        for actual, right in zip(program(a[row], divisor), expected, strict=True):
            assert_same(actual, right[row], [a[row]])


@pytest.mark.parametrize("dtype", FLOATS[1:], ids=str)
@pytest.mark.parametrize("whole", ["bool", "uint8", "int16", "int32", "int64", "uint64"])
def test_integers_over_a_steady_float_are_exact(whole, dtype, rng):
    a = hard_operands(np.dtype(whole))[0]
    limits = np.outer(np.ldexp(1.0, [-61, -60, -59, 59, 60, 61]), [1, -1.3]).ravel().astype(dtype)
    divisors = np.concatenate(
        [edge_values(dtype), limits, ordinary_values(rng, dtype, 200), random_bits(rng, dtype, 200)]
    )
    source = f"astype(a, {dtype}) / b"
    program = context_for(MODES[-2]).compile(source)
    for divisor in divisors:
        assert_same(program(a, divisor), numpy_evaluate(source, a=a, b=divisor), [a])


@pytest.mark.parametrize("dtype", ["int8", "uint8", "int16", "uint16"])
def test_narrow_dividends_exhaustively(dtype, rng):
    a = np.arange(np.iinfo(dtype).min, np.iinfo(dtype).max + 1, dtype=dtype)
    b = rng.permutation(a)[:256, None]
    assert_same(context_for(MODES[-2]).evaluate("a // b", a=a, b=b), numpy_evaluate("a // b", a=a, b=b))


def test_the_loop_that_divides_by_an_input_multiplies():
    context, a = context_for(MODES[-2]), np.arange(1000)
    assert "udiv i64 -1" in context.compile("a // k").dump(a, 7, stage="ir")
    assert "udiv i64 -1" not in context.compile("a // k").dump(a, a, stage="ir")


@each_mode
@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_exponents_as_literals_and_as_inputs_agree(dtype, mode):
    (a,), context = hard_operands(dtype), context_for(mode)
    exponents = [*PLAIN_EXPONENTS, 0, -2, 5, 2.1]
    literal_results = context.evaluate(", ".join(f"a ** {k}" for k in exponents), a=a)
    for k, literal in zip(exponents, literal_results, strict=True):
        assert_same(context.evaluate("a ** k", a=a, k=k), literal, [a])
        assert_same(context.evaluate("a ** k", a=a, k=np.full_like(a, k)), literal, [a])
        exact = numpy_evaluate("a ** k", a=a.astype(np.longdouble), k=float(dtype.type(k)))
        assert_within_ulps(literal, exact, MATHS_ULPS, [a])


@each_mode
@pytest.mark.parametrize("dtype", FLOATS[1:], ids=str)
def test_logarithms_of_whole_powers_are_whole(dtype, mode):
    evaluate, info = context_for(mode).evaluate, np.finfo(dtype)
    twos, tens = np.arange(info.minexp - info.nmant, info.maxexp).astype(dtype), np.arange(11).astype(dtype)
    assert_same(evaluate("exp2(n)", n=twos), np.ldexp(dtype.type(1), twos.astype(int)))
    assert_same(evaluate("log2(exp2(n))", n=twos), twos)
    assert_same(evaluate("log10(x)", x=(10 ** tens.astype(int)).astype(dtype)), tens)
