"""Tactics suit a kernel to the CPU, and change no result. tests/plan/test_trials.c tests the choosing."""

import itertools
import os
from unittest import mock

import numpy as np
import pytest
import scipy.sparse as sp

from contexts import SHRUNK, TARGETS, tuned_context

OPTIONS = {
    "picks": ["near", "far", "off"],
    "gathers": ["lanes", "vectors"],
    "stores": ["streamed", "cached"],
    "streams": ["4", "1", "8"],
    "prefetch": ["near", "far", "off"],
}
PROGRAMS = {
    "picks": ["x[i]", "sum(x[i], axis=0)", "s @ x"],
    "gathers": ["s @ x[:, 0]", "x[:, 3][i] * 2"],
    "stores": ["x * 2", "x[:, 1:] + x[:, :1]", "x.astype(float64), x > 0"],
    "streams": ["sum(x)", "sum(x, axis=1)", "argmax(x.astype(int8)), var(x)"],
    "prefetch": ["sum(x, axis=0)", "sum(x[:, :90], axis=0)", "x - max(x, axis=1)[:, None]"],
}


def context_with(tactics, settings=SHRUNK, **options):
    with mock.patch.dict(os.environ, KERNA_TACTICS=tactics):
        return tuned_context(settings, **options)


def bind(context, source, rows=1003):
    """The program and its inputs, whose sums round differently in any other order."""
    rng = np.random.default_rng(0)
    inputs = {
        "x": rng.standard_normal((rows, 211), np.float32) * 10,
        "i": rng.integers(-rows, rows, 3000),
        "s": sp.random_array((300, rows), density=30 / rows, format="csr", dtype=np.float32, rng=rng),
    }
    program = context.compile(source)
    return program, [inputs[name] for name in program.input_names]


def bytes_of(results):
    return [result.tobytes() for result in (results if isinstance(results, tuple) else [results])]


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize(("tactic", "source"), [(name, text) for name in PROGRAMS for text in PROGRAMS[name]])
def test_every_option_gives_the_same_bits_from_the_same_kernels(tactic, source, target):
    if tactic == "gathers" and target not in ("x86-64-v3", "x86-64-v4"):
        pytest.skip("the target has no such instruction")
    seen = []
    for option in OPTIONS[tactic]:
        program, inputs = bind(context_with(f"{tactic}={option}", target=target), source)
        plan, choices = program.dump(*inputs).split("tactics of wave", 1)
        assert f"{tactic}={option}  # pinned by KERNA_TACTICS" in choices
        seen.append((plan, bytes_of(program(*inputs))))
    assert all(first == second for first, second in itertools.pairwise(seen))


@pytest.mark.parametrize("source", ["sum(x)", "x * 2"])
def test_real_calls_settle_the_choice_and_all_agree(source):
    context = context_with("", "")
    program, inputs = bind(context, source, rows=40_000)
    assert "# until enough calls have been timed" in program.dump(*inputs)
    first = program(*inputs)
    compiles = context.stats()["compiles"]
    for _ in range(40):
        assert np.array_equal(program(*inputs), first)
    assert "# the fastest in timed calls on this CPU" in program.dump(*inputs)
    assert context.stats()["compiles"] == compiles


def test_short_work_is_not_timed():
    program, inputs = bind(context_with(""), "sum(x)", rows=40)
    assert "streams=4, prefetch=near  # too little work to time" in program.dump(*inputs)


@pytest.mark.parametrize("text", ["default,streams=1", " Streams = 1 ,\r\n DEFAULT,, "])
def test_default_pins_the_other_tactics(text):
    program, inputs = bind(context_with(text), "sum(x)")
    assert "streams=1, prefetch=near  # pinned by KERNA_TACTICS" in program.dump(*inputs)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("store=cached", "'store' is none of the tactics: " + ", ".join(OPTIONS)),
        ("stores", "stores needs one value"),
        *[
            (f"{name}=2", f"{name} is '2', but must be one of {', '.join(OPTIONS[name])}$")
            for name in OPTIONS
        ],
    ],
)
def test_a_mistake_is_named(text, message):
    with pytest.raises(ValueError, match="KERNA_TACTICS, " + message):
        context_with(text)
