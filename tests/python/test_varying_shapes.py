"""Shapes that vary share a few kernels, steady ones get their own, and both give the same bits.

For a long run: KERNA_TEST_CASES=5000 pytest tests/python/test_varying_shapes.py
"""

import json
import os
import re

import numpy as np
import pytest

import kerna
from contexts import SHRUNK, TARGETS, context_for, tuned_context
from sized_programs import SizedProgram

CASES = int(os.environ.get("KERNA_TEST_CASES", "60"))
SOFTMAX = "e = exp(x - max(x, axis=-1, keepdims=True)); e / sum(e, axis=-1, keepdims=True)"
LAYER_NORM = "(x - mean(x, axis=-1, keepdims=True)) / sqrt(var(x, axis=-1, keepdims=True) + 1e-5)"


def floats(*shape, dtype=np.float32):
    return np.random.default_rng(shape).standard_normal(shape).astype(dtype)


def softmax(x):
    e = np.exp(x - x.max(axis=-1, keepdims=True))
    return e / e.sum(axis=-1, keepdims=True)


def is_flexible(program, *inputs):
    return "this plan is flexible" in program.dump(*inputs)


def compiles(context):
    return context.stats()["compiles"]


def assert_plans_agree(source, inputs, target, settings=""):
    """Returns whether there were two plans."""
    results, flexible = [], False
    for setting in ("flexible=off", "flexible=on"):
        program = context_for(target, f"{settings},{setting}").compile(source)
        arrays = [inputs[name] for name in program.input_names]
        flexible |= is_flexible(program, *arrays)
        results.append(program(*arrays))
    for exact, other in zip(*results, strict=True):
        if exact.dtype.kind == "f":
            np.testing.assert_array_equal(np.signbit(exact) & (exact == 0), np.signbit(other) & (other == 0))
        np.testing.assert_array_equal(exact, other, strict=True)
    return flexible


# The same bits


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_reductions_along_rows_of_any_length_round_alike(target, dtype):
    source = "sum(x, axis=2), prod(x, axis=2), max(x * 0, axis=2), argmax(x, axis=2), sum(x, axis=(0, 2))"
    lengths = [2, 3, 4, 5, 8, 11, 16, 17, 24, 31, 32, 33, 48, 64, 100, 128, 191]
    flexible = [assert_plans_agree(source, {"x": floats(3, 200, n, dtype=dtype)}, target) for n in lengths]
    assert sum(flexible) > len(lengths) / 2  # at the other lengths, the two plans are one


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_sums_of_products_round_alike(target, dtype):
    for n in [2, 4, 5, 8, 11, 16, 17, 32, 33, 100]:
        inputs = {"x": floats(3, 200, n, dtype=dtype), "v": floats(n, dtype=dtype)}
        assert_plans_agree("x @ v, sum(x * x, axis=2), sum(x * v, axis=1)", inputs, target)


@pytest.mark.parametrize("length", [3, 9, 16])
def test_sums_across_a_short_outer_axis_round_alike(length):
    inputs = {"x": floats(length, 300), "y": floats(300, length)}
    assert_plans_agree("sum(x * y.T, axis=0), sum(y, axis=0), sum(x, axis=0), x + y.T", inputs, TARGETS[-1])


@pytest.mark.parametrize("seed", range(CASES))
def test_random_programs_give_the_same_bits_by_either_plan(seed):
    rng = np.random.default_rng(seed)
    is_shrunk = seed % 2
    case = SizedProgram(rng, int(2 ** rng.uniform(6, 14 if is_shrunk else 21)), 4_000_000)
    inputs = {name: guarded.array for name, guarded in case.inputs.items()}
    for array in inputs.values():
        if array.dtype.kind == "f" and array.flags.writeable:
            array[...] = rng.standard_normal(array.shape)  # so that sums round
    source = "; ".join([*case.statements, "".join(f"{value.name}, " for value in case.outputs)])
    print(source, {name: (array.dtype, array.shape, array.strides) for name, array in inputs.items()})
    assert_plans_agree(source, inputs, case.pick(TARGETS), SHRUNK if is_shrunk else "")


# Right results from one kernel


@pytest.mark.parametrize("target", TARGETS)
def test_flexible_kernels_are_right_at_every_length(target):
    context = tuned_context("flexible=on", target=target)
    program = context.compile("sum(x, axis=1), argmin(x, axis=1), sum(x, axis=0), x * 2")
    doubled = context.compile("x * 2 + sum(x, axis=1, keepdims=True)")
    for length in range(1, 200):
        x = np.random.default_rng(length).integers(-9, 9, (70, length)).astype(np.float32)
        for result, expected in zip(program(x), [x.sum(1), x.argmin(1), x.sum(0), x * 2], strict=True):
            np.testing.assert_array_equal(result, expected)
        expected = x * 2 + x.sum(axis=1, keepdims=True)
        np.testing.assert_array_equal(doubled(x, out=x), expected)


# Few kernels


def test_a_new_batch_size_needs_no_new_kernel():
    context = kerna.Context()
    program = context.compile(LAYER_NORM)
    for batch in range(2, 400):
        program(floats(batch, 384))
    assert compiles(context) == 1


def test_lengths_that_vary_share_a_few_kernels():
    context = kerna.Context()
    program = context.compile(SOFTMAX)
    for length in np.random.default_rng(0).permutation(np.arange(3, 250)):
        x = floats(400, length)
        np.testing.assert_allclose(program(x), softmax(x), rtol=1e-5)
    assert compiles(context) <= 5


def test_an_extent_that_stays_is_compiled_in_while_another_varies():
    program = kerna.Context().compile("x * w")
    for rows in range(1000, 30000, 1111):
        program(floats(rows, 3), floats(3))
    assert "i1 < 3 unrolled" in program.dump(floats(777, 3), floats(3))


def test_an_extent_that_has_settled_is_compiled_in_for_new_shapes_too():
    program = kerna.Context().compile("sum(x, axis=1)")
    for length in range(2, 12):
        program(floats(1000, length))
    assert is_flexible(program, floats(2000, 13))
    for rows in range(1001, 1009):
        program(floats(rows, 13))
    assert "i1 < 13 unrolled" in program.dump(floats(2001, 13))


def test_a_shape_takes_an_exact_kernel_that_is_at_hand():
    context = kerna.Context()
    program = context.compile("x + 1")
    program(floats(127))
    program(floats(126))
    assert compiles(context) == 1


def test_a_shape_that_is_only_dumped_makes_no_extent_vary():
    program = kerna.Context().compile("sum(x, axis=1)")
    assert not any(is_flexible(program, floats(1000, length)) for length in range(2, 12))


def test_a_logged_line_leads_to_the_kernel_that_was_compiled(caplog):
    program = kerna.Context().compile(SOFTMAX)
    with caplog.at_level("INFO", "kerna"):
        for shape in [(64, 200), (300, 12), (300, 9), (64, 20), (7, 5)]:
            program(floats(*shape))
    assert any('"hints": "flexible"' in line for line in caplog.messages)
    for line in caplog.messages:
        key, call = re.fullmatch(r"compile: kernel (\w+) .*; call: (.*)", line).groups()
        assert f"key: {key}" in kerna.Context().dump(json.loads(call))


# Steady shapes


def test_a_shape_that_keeps_coming_gets_its_own_kernel():
    context = tuned_context("steady_calls=10")
    program = context.compile(SOFTMAX)
    program(floats(500, 5))
    x = floats(500, 7)
    first = program(x)
    assert is_flexible(program, x)
    for _ in range(10):
        np.testing.assert_array_equal(program(x), first)
    assert "i1 < 7 unrolled" in program.dump(x)
    assert compiles(context) == 3


def test_a_shape_that_is_one_of_many_keeps_the_shared_kernel():
    context = tuned_context("steady_calls=10")
    program = context.compile("sum(x, axis=1)")
    arrays = [floats(600, length) for length in range(2, 12)]
    for x in arrays * 30:
        program(x)
    assert compiles(context) == 2


def test_a_large_array_gets_its_own_kernel_at_once():
    program = kerna.Context().compile("sum(x, axis=1)")
    program(floats(100_000, 5))
    assert "i1 < 7 unrolled" in program.dump(floats(100_000, 7))


def test_a_disk_cache_serves_its_shapes_in_any_order(tmp_path):
    arrays = [floats(*shape) for shape in [(64, 200), (300, 12), (300, 9), (64, 20), (7, 5), (900, 64)]]
    program = kerna.Context(cache_dir=tmp_path).compile(SOFTMAX)
    expected = [program(x) for x in arrays]
    for jit in (False, True):
        for first in range(len(arrays)):
            context = kerna.Context(cache_dir=tmp_path, jit=jit)
            for index in np.roll(np.arange(len(arrays)), -first):
                np.testing.assert_array_equal(context.evaluate(SOFTMAX, x=arrays[index]), expected[index])
            assert compiles(context) == 0


def test_a_bundle_serves_shapes_that_vary(tmp_path):
    arrays = [floats(500, length) for length in (5, 7, 100, 40, 9, 100)]
    recording = kerna.Context(record=tmp_path / "calls.jsonl")
    expected = [recording.evaluate(SOFTMAX, x=x) for x in arrays]
    recording.precompile(tmp_path / "calls.jsonl", tmp_path / "calls.kerna")
    for jit in (False, True):
        serving = kerna.Context(bundles=tmp_path / "calls.kerna", jit=jit)
        for x, result in zip(arrays, expected, strict=True):
            np.testing.assert_array_equal(serving.evaluate(SOFTMAX, x=x), result)
        assert (compiles(serving), serving.stats()["fallbacks"]) == (0, 0)


def test_a_recorded_call_stands_for_its_class_of_shapes():
    lines = [{"program": SOFTMAX, "inputs": {"x": f"float32[300,{length}]"}} for length in (5, 100)]
    serving, compiling = kerna.Context(bundles=kerna.precompile(lines), jit=False), kerna.Context()
    for rows, length in [(400, 7), (999, 11), (70, 33), (150, 57), (300, 120)]:
        x = floats(rows, length)
        np.testing.assert_array_equal(serving.evaluate(SOFTMAX, x=x), compiling.evaluate(SOFTMAX, x=x))
    assert serving.stats()["fallbacks"] == 0


# The plans that a program keeps


def plans_for(context, program, rows):
    before = context.stats()["plans"]
    for count in rows:
        program(np.ones((count, 8), np.float32))
    return context.stats()["plans"] - before


def test_a_program_keeps_the_plans_of_a_thousand_shapes():
    context = kerna.Context()
    program = context.compile(LAYER_NORM)
    assert plans_for(context, program, range(1, 1001)) == 1000
    assert plans_for(context, program, range(1, 1001)) == 0


def test_past_their_bound_the_least_recently_used_plans_go():
    context = tuned_context("plan_bytes=400000")
    program = context.compile("x + 1")
    rows = [count for other in range(2, 1001) for count in (1, other)]
    assert plans_for(context, program, rows) == 1000
    assert plans_for(context, program, [1, 1000, 995]) == 0
    assert plans_for(context, program, [2]) == 1


def test_the_programs_of_a_context_share_a_bound():
    context = tuned_context("plan_bytes=2000000")
    programs = [context.compile(f"x + {number}") for number in range(20)]
    rows = range(1, 301)
    assert [plans_for(context, program, rows) for program in programs] == [len(rows)] * len(programs)
    assert plans_for(context, programs[0], rows) == 0
    assert plans_for(context, programs[-1], rows[-50:]) == 0
    assert plans_for(context, programs[-1], rows[:1]) == 1
    del programs[:-1]
    plans_for(context, programs[0], rows)
    assert plans_for(context, programs[0], rows) == 0
