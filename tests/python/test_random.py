"""Random programs and layouts against NumPy. KERNA_TEST_CASES asks for more of them."""

import os

import numpy as np
import pytest

from contexts import MODES, THREAD_COUNTS, context_for
from operands import random_layout, random_order
from random_programs import RandomProgram
from reference import DTYPES, assert_same, assert_within, axis_order, is_dense

SEEDS = range(int(os.environ.get("KERNA_TEST_CASES", "100")))


def check_values(actual, value, dtype):
    """Compare with a value that was cast to `dtype` on its way out."""
    actual = actual.astype(actual.dtype.newbyteorder("="))
    if value.error is None:
        with np.errstate(over="ignore"):
            assert_same(actual, value.array.astype(dtype), signed_zeros=False)
    else:
        assert actual.dtype == dtype
        assert_within(actual, value.array, value.error)


def native(dtype):
    return dtype.newbyteorder("=")


def start(seed, mode):
    rng = np.random.default_rng(seed)
    case = RandomProgram(rng)
    print(case)  # pytest shows it when the test fails
    program = context_for(mode).compile(case.source)
    return rng, case, program, [case.inputs[name] for name in program.input_names]


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("seed", SEEDS)
def test_new_outputs(seed, mode):
    _, case, program, inputs = start(seed, mode)
    runs = []
    for threads in THREAD_COUNTS:
        context_for(mode).set_threads(threads)
        runs.append([np.asarray(result) for result in program(*inputs)])
    for value, first, *others in zip(case.outputs, *runs, strict=True):
        check_values(first, value, native(value.array.dtype))
        assert is_dense(first)
        if value.order is not None and first.size > 0:
            assert axis_order(first) == value.order
        for other in others:
            assert_same(other, first)


def given_output(rng, value, free_inputs):
    """An input to overwrite, perhaps reversed; or a new array of any layout and a castable dtype; or None."""
    shape, dtype = value.array.shape, native(value.array.dtype)
    for name, x in free_inputs.items():
        if (x.shape, native(x.dtype)) == (shape, dtype) and rng.random() < 0.7:
            del free_inputs[name]
            return np.flip(x) if x.ndim > 0 and rng.random() < 0.3 else x
    if rng.random() < 0.15:
        return None
    if value.error is None and rng.random() < 0.3:
        dtype = rng.choice([other for other in DTYPES if np.can_cast(dtype, other, "same_kind")])
    layout = random_layout(rng, random_order(rng, len(shape)), writable=True)
    print(f"out for {value.text}: {dtype} {layout}")
    return layout.place(np.ones(shape, dtype))


@pytest.mark.parametrize("seed", SEEDS)
def test_given_and_in_place_outputs(seed):
    rng, case, program, inputs = start(1_000_000 + seed, MODES[seed % len(MODES)])
    for value in case.outputs:
        value.array = value.array.copy()
    free_inputs = {name: case.inputs[name] for name, layout in case.layouts.items() if 0 not in layout.steps}
    out = tuple(given_output(rng, value, free_inputs) for value in case.outputs)
    print("not overwritten:", *free_inputs)
    before = {name: x.copy() for name, x in free_inputs.items()}
    for value, given, result in zip(case.outputs, out, program(*inputs, out=out), strict=True):
        assert given is None or result is given
        check_values(np.asarray(result), value, native((value.array if given is None else given).dtype))
    for name, x in free_inputs.items():
        assert np.array_equal(x, before[name])
