"""bfloat16, which promotes like float16 and rounds after each operation."""

import numpy as np
import pytest

import kerna
from operands import hard_operands
from reference import DTYPES, assert_same, numpy_evaluate

bfloat16 = np.dtype(pytest.importorskip("ml_dtypes").bfloat16)


def rounded(x):
    with np.errstate(all="ignore"):
        return x.astype(bfloat16)


def test_every_value_widens_exactly():
    bits = np.arange(2**16, dtype=np.uint32)
    assert_same(kerna.evaluate("float32(a)", bits.astype(np.uint16).view(bfloat16)), (bits << 16).view("f4"))


def test_narrowing_rounds_to_even():
    halfway = (np.arange(0x7F80, dtype=np.uint32) << 16) + 0x8000
    a = np.concatenate([halfway - 1, halfway, halfway + 1]).view(np.float32)
    assert_same(kerna.evaluate("bfloat16(a)", a), rounded(a), [a])


def test_float64_is_rounded_once():
    assert kerna.evaluate("bfloat16(a)", np.array([1 + 2**-8 + 2**-40]))[0] == 1 + 2**-7


@pytest.mark.parametrize("source", ["a + b", "a * b", "a / b", "a % b", "sqrt(a) - b", "floor(a) * -b"])
def test_arithmetic(source):
    a, b = map(rounded, hard_operands(np.dtype("f4"), np.dtype("f4")))
    assert_same(kerna.evaluate(source, a, b), numpy_evaluate(source, a=a, b=b), [a, b])


@pytest.mark.parametrize("other", DTYPES, ids=str)
def test_promotion(other):
    with_float16 = np.promote_types(np.float16, other)
    expected = np.float32 if other == np.float16 else bfloat16 if with_float16 == np.float16 else with_float16
    assert_same(kerna.evaluate("a + b", np.ones(3, bfloat16), np.ones(3, other)), np.full(3, 2, expected))


def test_reductions_accumulate_wider():
    total, mean, position = kerna.evaluate("sum(a), mean(a), argmax(a)", np.ones(4096, bfloat16))
    assert_same(total, np.array(4096, bfloat16))
    assert_same(mean, np.array(1, bfloat16))
    assert position == 0
