"""Random programs of updates, scatters, scans, windows and masks, against NumPy.

For a long run: KERNA_TEST_CASES=5000 pytest tests/python/test_random_updates.py
"""

import contextlib
import os

import numpy as np
import pytest
import scipy.sparse as sp

from contexts import SHRUNK, TARGETS, context_for
from reference import assert_same
from test_rules import random_settings
from update_programs import UpdateCall, UpdateProgram

FIRST, COUNT = int(os.environ.get("KERNA_TEST_FIRST", "0")), int(os.environ.get("KERNA_TEST_CASES", "200"))

# The settings, and the range of the first array's size
THRESHOLDS = {"usual": ("", 2_000, 2_000_000), "shrunk": (SHRUNK, 8, 20_000)}


def check_bad_index(call, context):
    """Only a program that scatters by it promises to leave even the outputs that are no inputs."""
    case, index = call.case, call.case.spoiled
    keys = call.inputs[index.name]
    bad = -index.extent - 1 if keys.dtype.kind == "i" and case.chance(0.3) else index.extent
    keys.flat[case.pick([0, -1, case.between(0, keys.size - 1)])] = bad
    kept = [*call.guarded.values(), *(call.new_outputs if index.scatters else [])]
    before = [guarded.memory.copy() for guarded in kept]
    with pytest.raises(IndexError, match=f"index {bad} |key of bincount"):
        call.run(context)
    assert all(np.array_equal(guarded.memory, old) for guarded, old in zip(kept, before, strict=True))
    call.fill_inputs(case.inputs)


def check_threads(call, context):
    """With floats whose sums round, so that their order shows."""
    inputs = {
        name: x + call.case.rng.random(x.shape, np.float32) if x.dtype.kind == "f" else x
        for name, x in call.case.inputs.items()
    }
    bits = set()
    for threads in (1, 2, 5):
        context.set_threads(threads)
        call.fill_inputs(inputs)
        bits.add(tuple(result.tobytes() for result in call.run(context)))
    assert len(bits) == 1


def check_seed(seed, thresholds, is_compiled):
    settings, least, most = THRESHOLDS[thresholds]
    rng = np.random.default_rng([seed, is_compiled, len(thresholds)])
    case = UpdateProgram(rng, int(least * (most / least) ** rng.random()))
    mode = case.pick(TARGETS) if is_compiled else "general"
    settings += ",flexible=on" if case.chance(0.25) else ""
    if thresholds == "shrunk" and case.chance(0.4):
        settings = random_settings(rng) + settings.removeprefix(SHRUNK)
        print(f"KERNA_TUNING={settings}")
        context = context_for.__wrapped__(mode, settings)
    else:
        context = context_for(mode, settings)
    context.set_threads(case.pick([1, 2, 5]))
    call = UpdateCall(case)
    print(f"seed {seed}, {mode}")
    call.check(context)
    if case.spoiled:
        check_bad_index(call, context)
    check_threads(call, context)


@pytest.mark.parametrize("seed", range(FIRST, FIRST + COUNT))
def test_evaluated_with_shrunk_thresholds(seed):
    check_seed(seed, "shrunk", is_compiled=False)


@pytest.mark.parametrize("seed", range(FIRST, FIRST + COUNT // 5))
def test_compiled_with_shrunk_thresholds(seed):
    check_seed(seed, "shrunk", is_compiled=True)


@pytest.mark.parametrize("seed", range(FIRST, FIRST + COUNT // 10))
@pytest.mark.parametrize("is_compiled", [False, True], ids=["evaluated", "compiled"])
def test_at_real_sizes(seed, is_compiled):
    check_seed(seed, "usual", is_compiled)


def sparse_operands(case):
    """The inputs, with most matrices of wide floats made sparse."""
    return {
        name: case.pick([sp.csr_array, sp.csc_array])(x)
        if x.ndim == 2 and x.dtype in (np.float32, np.float64) and case.chance(0.7)
        else x
        for name, x in case.inputs.items()
    }


@pytest.mark.parametrize("seed", range(FIRST, FIRST + COUNT // 2))
def test_with_sparse_operands(seed):
    rng = np.random.default_rng(seed)
    while True:
        case = UpdateProgram(rng, int(8 * 600 ** rng.random()))
        context = context_for(TARGETS[-1] if case.chance(0.1) else "general", case.pick(["", SHRUNK]))
        source = "; ".join([*case.statements, "".join(f"toarray({value}), " for value in case.outputs)])
        program, operands = context.compile(source), sparse_operands(case)
        inputs = [operands[name] for name in program.input_names]
        if any(map(sp.issparse, inputs)):
            print(source)
            with contextlib.suppress(NotImplementedError):  # such as reshaping a sparse matrix
                results = program(*inputs)
                break
    for result, value in zip(results, case.outputs, strict=True):
        assert_same(result, value.array, signed_zeros=False)
