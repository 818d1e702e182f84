"""Matrix products and the work around them, against exact references, with guard pages around the operands.

For a long run: KERNA_TEST_CASES=5000 pytest tests/python/test_products.py
For one seed: KERNA_TEST_FIRST=123 KERNA_TEST_CASES=1 pytest tests/python/test_products.py -k random
"""

import itertools
import os

import numpy as np
import pytest

import kerna
from contexts import MODES, SHRUNK, TARGETS, context_for
from product_programs import FORMS, REAL_SIZES, SMALL_SIZES, random_program
from reference import SUM_EPSILONS, assert_same, assert_within

FIRST, COUNT = int(os.environ.get("KERNA_TEST_FIRST", "0")), int(os.environ.get("KERNA_TEST_CASES", "90"))

THRESHOLDS = {"default": ("", REAL_SIZES), "shrunk": (SHRUNK, SMALL_SIZES)}
# The memory orders of the two factors. Each favours lanes along another axis.
ORDERS = ["CC", "CF", "FF"]


def draw_case(seed, form, thresholds):
    """Returns a program, its target and its settings."""
    settings, sizes = THRESHOLDS[thresholds]
    program = random_program(np.random.default_rng([seed, sizes.kept]), form, sizes)
    target = program.pick([*TARGETS, TARGETS[-1]])
    # pytest shows this when the test fails.
    print(f"KERNA_TEST_FIRST={seed} KERNA_TEST_CASES=1: {form}, {thresholds} thresholds, {target}")
    print(program, flush=True)
    return program, target, settings


def context_with(mode, settings, threads):
    context = context_for(mode, settings)
    context.set_threads(threads)
    return context


def assert_same_bits(results, expected):
    for result, right in zip(results, expected, strict=True):
        bits = f"u{right.itemsize}"
        assert_same(result.view(bits), right.view(bits))


def in_orders(orders, *factors):
    return [np.asarray(factor, order=order) for factor, order in zip(factors, orders, strict=True)]


# Random programs


@pytest.mark.parametrize("thresholds", THRESHOLDS)
@pytest.mark.parametrize("seed", range(FIRST, FIRST + COUNT))
def test_random_products_are_right_by_every_plan(seed, thresholds):
    program, target, settings = draw_case(seed, FORMS[seed % len(FORMS)], thresholds)
    expected = program.run(context_with(target, f"{settings},flexible=off", 1))
    program.check(expected)
    for flexible, threads in [("off", 2), ("off", 5), ("on", 2)]:
        print(f"flexible={flexible}, {threads} threads")
        results = program.run(context_with(target, f"{settings},flexible={flexible}", threads))
        assert_same_bits(results, expected)
    print("the evaluator")
    program.check(program.run(context_with("general", settings, 2)))


@pytest.mark.parametrize("thresholds", THRESHOLDS)
@pytest.mark.parametrize("seed", range(FIRST, FIRST + COUNT // 10 + 1))
def test_random_products_refuse_a_bad_index(seed, thresholds):
    program, target, settings = draw_case(seed, "gathered", thresholds)
    bad = program.spoil_an_index()
    for mode, threads in itertools.product([target, "general"], [1, 5]):
        with pytest.raises(IndexError, match=f"index {bad} is out of bounds"):
            program.run(context_with(mode, f"{settings},flexible=off", threads))


# The bound on the error


def hard_rows(dtype, length):
    """Terms whose rounding errors all fall on one side, in a running sum."""
    tenths, half_ulps = np.full(length, 0.1, dtype), np.full(length, np.finfo(dtype).eps / 2, dtype)
    half_ulps[0] = 1
    return [tenths, half_ulps]


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(
    ("m", "k", "n"),
    [(100, 1000, 100), (40, 10_000, 70), (1, 30_000, 50), (13, 100_000, 33), (3, 10**6, 4), (1, 10**6, 1)],
)
def test_the_error_is_bounded_at_any_inner_length(m, k, n, dtype):
    for row, orders in itertools.product(hard_rows(dtype, k), ORDERS):
        a, b = in_orders(orders, np.tile(row, (m, 1)), np.ones((k, n), dtype))
        exact = np.full((m, n), row[0] + np.longdouble(row[1]) * (k - 1))
        for mode in (TARGETS[-1], "general"):
            print(f"{row[:2]}, orders {orders}, {mode}")
            result = context_for(mode).compile("a @ b")(a, b)
            assert_within(result, exact, SUM_EPSILONS * np.finfo(dtype).eps * exact)


@pytest.mark.parametrize("mode", [TARGETS[-1], "general"])
def test_float16_products_accumulate_wider(mode):
    a, b = np.ones((9, 8192), np.float16), np.ones((8192, 20), np.float16)
    assert_same(context_for(mode).compile("a @ b")(a, b), np.full((9, 20), 8192, np.float16))


# Special values


@pytest.mark.parametrize("orders", ORDERS)
@pytest.mark.parametrize(("m", "k", "n"), [(7, 3, 5), (37, 131, 53), (6, 5001, 7)])
@pytest.mark.parametrize("mode", [TARGETS[0], TARGETS[-1], "general"])
def test_nan_and_infinity_reach_only_their_rows_and_columns(mode, m, k, n, orders, rng):
    program = context_for(mode).compile("a @ b")
    for special, at in itertools.product([np.nan, np.inf, -np.inf], [0, -2, -1]):
        a, b = (rng.integers(1, 4, shape).astype(np.float32) for shape in [(m, k), (k, n)])
        a[at, at] = b[at, at] = special
        a[2, at] = b[at, 1] = 0  # which gives NaN with an infinity
        with np.errstate(invalid="ignore"):
            expected = (a[:, :, None] * b).sum(axis=1)
        assert np.isfinite(expected).sum() == (m - 1) * (n - 1)
        assert_same(program(*in_orders(orders, a, b)), expected)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(
    ("left", "right", "expected"),
    [
        (np.int8(-128), np.int8(-128), 16_777_216),
        (np.uint8(255), np.int8(-128), -33_423_360),
        (np.int8(127), np.uint8(255), 33_162_240),
        (np.uint8(255), np.uint8(255), 66_585_600),
    ],
)
def test_widened_bytes_do_not_saturate(mode, left, right, expected):
    program = context_for(mode).compile("int32(a) @ int32(b)")
    for orders in ORDERS[:2]:
        a, b = in_orders(orders, np.full((20, 1024), left), np.full((1024, 35), right))
        assert_same(program(a, b), np.full((20, 35), expected, np.int32))


# Bundles


@pytest.mark.parametrize(("m", "k", "n"), [(150, 200, 170), (8, 20_000, 12)])
def test_a_bundle_serves_a_product_with_the_jit_off(m, k, n, rng):
    source = "maximum(x @ w.T + b, 0)"
    shapes = {"x": (m, k), "w": (n, k), "b": (n,)}
    inputs = {name: rng.standard_normal(shape, np.float32) for name, shape in shapes.items()}
    serving = kerna.Context(bundles=kerna.precompile([{"program": source, "inputs": inputs}]), jit=False)
    assert_same(serving.evaluate(source, **inputs), kerna.Context().evaluate(source, **inputs))
    assert (serving.stats()["compiles"], serving.stats()["fallbacks"]) == (0, 0)
