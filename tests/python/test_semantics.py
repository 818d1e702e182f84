"""The cases at which array libraries have gone wrong, on each target and on the general plan."""

import numpy as np
import pytest

from contexts import MODES, context_for
from operands import Layout
from reference import assert_same


@pytest.fixture(params=MODES)
def evaluate(request):
    return context_for(request.param).evaluate


def test_mean_of_tall_columns_does_not_stall(evaluate):
    assert_same(evaluate("mean(a, axis=0)", np.ones((20_000_000, 2), np.float32)), np.float32([1, 1]))


def test_float16_sums_accumulate_wider(evaluate):
    assert_same(evaluate("sum(a, axis=0)", np.ones((3000, 115), np.float16)), np.full(115, 3000, np.float16))


def test_std_of_constant_columns_is_zero(evaluate):
    a = np.tile(np.float32([100, -100]), (1_000_000, 1))
    assert_same(evaluate("std(a, axis=0)", a), np.float32([0, 0]))


def test_variance_is_centred(evaluate):
    assert evaluate("var(a)", 1e9 + np.arange(3.0)) == pytest.approx(2 / 3, rel=1e-15, abs=0)


def test_max_and_argmax_take_the_first_nan(evaluate):
    largest, position = evaluate("max(a), argmax(a)", np.array([2, 3, np.nan, np.nan]))
    assert np.isnan(largest)
    assert position == 2


@pytest.mark.parametrize("length", [131, 1_000_003])
def test_a_nan_is_found_in_any_lane_tail_or_task(evaluate, length):
    for at in [*range(70), *range(70, length, length // 23), *range(length - 20, length)]:
        a = np.ones(length, np.float32)
        a[[at, -1]] = np.nan
        largest, position = evaluate("max(a), argmax(a)", a)
        assert np.isnan(largest)
        assert position == at


def test_ties_go_to_the_first_in_the_order_of_the_view(evaluate):
    a = np.zeros((300, 700), np.float32)
    a[[5, 200, 290], [600, 3, 400]] = 1
    for view in (a, a.T, a[::-1], a[:, ::-1].T):
        assert evaluate("argmax(a)", view) == np.argmax(view)


def test_extremes_of_zeros_are_zeros(evaluate):
    source = "minimum(a, b), maximum(a, b), clip(a, b, b), min(c), max(c)"
    assert evaluate(source, np.float64(0.0), np.float64(-0.0), np.array([0.0, -0.0])) == (0,) * 5


def test_products_are_not_contracted(evaluate):
    a, b = np.full(100, 2396747, np.float32), np.full(100, 7, np.float32)
    assert_same(evaluate("a * b - c * d", a, b, a.copy(), b.copy()), np.zeros(100, np.float32))


def test_integer_sums_are_64_bit(evaluate):
    assert_same(evaluate("sum(a)", np.arange(5_000_000, dtype=np.int32)), np.int64(12499997500000))


def test_counts_are_64_bit(evaluate):
    assert_same(evaluate("sum(a)", np.broadcast_to(np.uint8(1), 2**31 + 5)), np.uint64(2147483653))


def test_integer_division_never_traps(evaluate):
    quotient, remainder = evaluate("a // b, a % b", np.int32([-7, 7, -(2**31)]), np.int32([2, 0, -1]))
    assert_same(quotient, np.int32([-4, 0, -(2**31)]))
    assert_same(remainder, np.int32([1, 0, 0]))


def test_a_shift_by_the_width_gives_zero(evaluate):
    assert_same(evaluate("a << b", np.int32(1), np.int32(32)), np.int32(0))


def test_a_negative_integer_power_is_an_error(evaluate):
    with pytest.raises(ValueError, match="negative"):
        evaluate("a ** b", np.int32(2), np.int32(-1))


def test_casts_to_integers_saturate(evaluate):
    assert_same(evaluate("astype(a, uint16)", np.float32([68469.13, -3, np.nan])), np.uint16([65535, 0, 0]))


def test_a_literal_that_does_not_fit_is_an_error(evaluate):
    with pytest.raises(OverflowError, match=r"300.*uint8"):
        evaluate("a + 300", np.uint8([1]))


def test_a_literal_exponent_keeps_float32(evaluate):
    assert evaluate("a ** 3", np.float32([2])).dtype == np.float32


def test_reductions_of_nothing(evaluate):
    assert_same(evaluate("sum(a, axis=0)", np.ones((0, 10))), np.zeros(10))
    with pytest.raises(ValueError, match="max"):
        evaluate("max(a, axis=0)", np.ones((0, 10)))


@pytest.mark.parametrize("length", [10, 1_000_000])
def test_inputs_are_read_before_outputs_are_written(evaluate, length):
    x = np.ones(length)
    evaluate("a + b", x[1:], x[:-1], out=x[1:])
    assert_same(x, np.r_[1.0, np.full(length - 1, 2.0)])


def test_any_nonzero_byte_is_true(evaluate):
    assert_same(evaluate("sum(a)", np.uint8([0, 1, 255]).view(bool)), np.int64(2))


@pytest.mark.parametrize("layout", [Layout((0,), (1,), swapped=True), Layout((0,), (1,), offset=1)])
def test_foreign_byte_order_and_misalignment(evaluate, layout):
    assert_same(evaluate("sum(a)", layout.place(np.ones(10, np.float32))), np.float32(10))


def test_functions_of_weak_values_stay_weak(evaluate):
    x = np.float32([1, 2, 3])
    assert_same(evaluate("x / sqrt(2)", x), x / 2**0.5)
    assert_same(evaluate("x / sqrt(k)", x, 2), x / 2**0.5)
    assert_same(evaluate("x / sqrt(k)", x, np.float64(2)), x / np.sqrt(2))


def test_a_failed_run_leaves_its_inputs_alone(evaluate):
    base, exponent = np.full(100_000, 2), np.r_[np.full(99_999, 2), -1]
    with pytest.raises(ValueError, match="negative"):
        evaluate("a ** b", base, exponent, out=base)
    assert (base == 2).all()
