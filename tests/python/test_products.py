"""Matrix products and the work around them, against exact references, with guard pages around the operands.

For a long run: KERNA_TEST_CASES=5000 pytest tests/python/test_products.py
For one seed: KERNA_TEST_FIRST=123 KERNA_TEST_CASES=1 pytest tests/python/test_products.py -k random
"""

import itertools
import os
import re

import numpy as np
import pytest

import kerna
from contexts import MODES, SHRUNK, TARGETS, context_for
from product_programs import FORMS, REAL_SIZES, SMALL_SIZES, random_program
from reference import SUM_EPSILONS, assert_same, assert_within

FIRST, COUNT = int(os.environ.get("KERNA_TEST_FIRST", "0")), int(os.environ.get("KERNA_TEST_CASES", "90"))

THRESHOLDS = {"default": ("", REAL_SIZES), "shrunk": (SHRUNK, SMALL_SIZES)}
# Bytes go four to a lane on every x86-64 target, as they do on the widest.
QUADS = "quad_vector_bytes=16"
# The memory orders of the two factors. Each favours lanes along another axis.
ORDERS = ["CC", "CF", "FF"]


def draw_case(seed, form, thresholds):
    """Returns a program, its target and its settings."""
    settings, sizes = THRESHOLDS[thresholds]
    program = random_program(np.random.default_rng([seed, sizes.kept]), form, sizes)
    target = program.pick([*TARGETS, TARGETS[-1]])
    settings += program.pick(["", f",{QUADS}"])
    # pytest shows this when the test fails.
    print(f"KERNA_TEST_FIRST={seed} KERNA_TEST_CASES=1: {form}, {target}, KERNA_TUNING={settings}")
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
    # The first few are the deepest sums of one, two and three levels, and with narrow totals.
    [
        (30, 64, 40),
        (30, 816, 40),
        (30, 1152, 40),
        (400, 8064, 400),
        (3, 432, 4000),
        (100, 1000, 100),
        (40, 10_000, 70),
        (1, 30_000, 50),
        (13, 100_000, 33),
        (3, 10**6, 4),
        (1, 10**6, 1),
    ],
)
def test_the_error_is_bounded_at_any_inner_length(m, k, n, dtype):
    for row, orders in itertools.product(hard_rows(dtype, k), ORDERS):
        a, b = in_orders(orders, np.tile(row, (m, 1)), np.ones((k, n), dtype))
        exact = np.full((m, n), row[0] + np.longdouble(row[1]) * (k - 1))
        for mode in (TARGETS[-1], "general")[: 1 if m * k * n > 10**9 else 2]:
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
    for settings, orders in itertools.product(["", QUADS], ORDERS[:2]):
        program = context_for(mode, settings).compile("int32(a) @ int32(b)")
        a, b = in_orders(orders, np.full((20, 1024), left), np.full((1024, 35), right))
        assert_same(program(a, b), np.full((20, 35), expected, np.int32))


def test_bytes_whose_sums_pass_32_bits_keep_64():
    for depth in (33_025, 33_026):
        a, b = np.full((3, depth), 255, np.uint8), np.full((depth, 4), 255, np.uint8)
        assert_same(kerna.evaluate("int64(a) @ int64(b)", a=a, b=b), np.full((3, 4), 255 * 255 * depth))


# Plans

ALL_TARGETS = ["x86-64-v2", "x86-64-v3", "x86-64-v4", "aarch64"]
ATTENTION = """s = q @ k.mT * 0.125
e = exp(s - max(s, axis=-1, keepdims=True))
(e / sum(e, axis=-1, keepdims=True)) @ v"""


def plan_of(source, target="x86-64-v3", stage="plan", dtype=np.float32, **shapes):
    inputs = {name: np.empty(shape, dtype) for name, shape in shapes.items()}
    return context_for(target).compile(source).dump(**inputs, stage=stage)


def memory_of(plan):
    """The bytes of its temporaries, and of a thread's scratch."""
    return tuple(map(int, re.search(r"temporaries: (\d+) bytes; scratch: (\d+)", plan).groups()))


def test_every_spelling_gets_the_same_kernels():
    spellings = [
        "a @ b",
        "dot(a, b)",
        "einsum('ik,kj', a, b)",
        "tensordot(a, b, 1)",
        "sum(a[:, :, None] * b, 1)",
    ]
    keys = [re.findall(r"key: (\w+)", plan_of(text, a=(300, 200), b=(200, 500))) for text in spellings]
    assert keys[0]
    assert keys == [keys[0]] * len(spellings)


@pytest.mark.parametrize("target", ALL_TARGETS)
def test_only_large_products_are_packed(target):
    assert "pack_factors" in plan_of("a @ b", target, a=(500, 500), b=(500, 500))
    for shapes in [{"a": (12, 12), "b": (12, 12)}, {"a": (100_000, 10), "b": (10, 10)}]:
        plan = plan_of("a @ b", target, **shapes)
        assert "register_block" in plan
        assert "pack_factors" not in plan


@pytest.mark.parametrize("target", ALL_TARGETS)
@pytest.mark.parametrize("heads", [(), (12,)])
def test_attention_needs_memory_in_step_with_its_length(target, heads):
    short, long = (
        memory_of(plan_of(ATTENTION, target, **dict.fromkeys("qkv", (*heads, length, 64))))
        for length in (2048, 32768)
    )
    assert sum(long) <= 17 * sum(short)
    assert long[1] < 32768**2 * 4 / 100


@pytest.mark.parametrize("source", ["maximum(x @ w + 1, 0)", "argmin(x @ w, axis=1)", "(x * 2 - 1) @ w"])
def test_work_around_a_product_needs_no_temporary_of_its_size(source):
    temporaries, scratch = memory_of(plan_of(source, x=(50_000, 128), w=(128, 256)))
    assert temporaries <= 128 * 256 * 4
    assert scratch < 2**20


@pytest.mark.parametrize(("target", "instruction"), [("x86-64-v3", "vpdpwssd"), ("x86-64-v4", "vpdpbusd")])
def test_bytes_have_code_for_cpus_with_vnni_and_without(target, instruction):
    assembly = plan_of("int32(a) @ int32(b)", target, "asm", np.int8, a=(100, 200), b=(200, 300))
    assert instruction in assembly
    assert "vpmaddwd" in assembly


def test_varying_rows_reuse_kernels():
    context = kerna.Context()
    program, weights = context.compile("maximum(x @ w.T + 1, 0)"), np.ones((384, 384), np.float32)
    for rows in range(200, 3000, 37):
        assert program(np.ones((rows, 384), np.float32), weights).min() == 385
    assert context.stats()["compiles"] <= 4


# Bundles


@pytest.mark.parametrize(("m", "k", "n"), [(150, 200, 170), (8, 20_000, 12)])
def test_a_bundle_serves_a_product_with_the_jit_off(m, k, n, rng):
    source = "maximum(x @ w.T + b, 0)"
    shapes = {"x": (m, k), "w": (n, k), "b": (n,)}
    inputs = {name: rng.standard_normal(shape, np.float32) for name, shape in shapes.items()}
    serving = kerna.Context(bundles=kerna.precompile([{"program": source, "inputs": inputs}]), jit=False)
    assert_same(serving.evaluate(source, **inputs), kerna.Context().evaluate(source, **inputs))
    assert (serving.stats()["compiles"], serving.stats()["fallbacks"]) == (0, 0)
