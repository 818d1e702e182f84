"""Pads, rolls, differences, windows and convolutions against NumPy."""

import os
import re

import ml_dtypes
import numpy as np
import pytest
import scipy.sparse as sp

import kerna
from contexts import MODES, SHRUNK, TARGETS, context_for
from expressions import (
    assert_like_numpy,
    check_near,
    check_text,
    check_traced,
    each_of,
    expected_of,
    run_text,
    small_operands,
)
from reference import DTYPES, assert_same

CASE_COUNT = int(os.environ.get("KERNA_TEST_CASES", "25"))
PAD_MODES = ("constant", "edge", "wrap", "reflect", "symmetric")

# Each group is one program.
GROUPS = {
    "widths": """
        pad(a, 1); pad(a, (1, 2)); pad(a, ((1, 2),)); pad(a, [[0, 1], [2, 0]]); pad(a, ((1,), (2,)))
        pad(a, (2,)); pad(a, 0); pad(s, 1); pad(z, 1); pad(z, ((0, 0), (1, 1)), "edge"); pad(a, k)
        np.pad(array=t, pad_width=1, mode="constant")
    """,
    "constants": """
        pad(a, 1, constant_values=2.5); pad(a, (1, 2), constant_values=(4, 5)); pad(a, 1, constant_values=s)
        pad(a, 2, constant_values=((1, 2), (3, 4))); pad(a, 1, constant_values=[[1], [2]])
        pad(z, 1, constant_values=7); pad(z, 1, constant_values=(7, 8)); pad(uint8(u), 1, constant_values=-1)
        pad(int32(u), 1, constant_values=2.7); pad(u, 1, constant_values=-inf); pad(u, 1, constant_values=k)
        pad(a, 1, constant_values=u[:2]); pad(a > 0, 1, constant_values=True)
    """,
    **{
        mode: f"""
            pad(v, (2, 3), "{mode}"); pad(u, (11, 8), "{mode}"); pad(o, 3, "{mode}"); pad(u[:2], 5, "{mode}")
            pad(a * 2, ((0, 9), (1, 0)), mode="{mode}") + 1; pad(f, 1, "{mode}").sum(0)
        """
        for mode in PAD_MODES[1:]
    },
    "roll": """
        roll(v, 2); roll(v, -1); roll(v, 13); roll(v, 7); roll(a, 5); roll(a, 1, 0); roll(a, (1, -2), (0, 1))
        roll(a, 1, (0, 1)); roll(a, (1, 2), 1); roll(t, (1, 1), (-1, 2)); roll(a, (1, 2)); roll(z, 1, 0)
        roll(s, 1); roll(v, k); roll(f, shift=-k, axis=1)
    """,
    "flip": "flip(t); flip(t, 1); flip(t, (0, -1)); flipud(a); fliplr(t); flip(z); flip(s); flipud(v)",
    "diff": """
        diff(v); diff(v, 3); diff(b, axis=0); diff(v, 0); diff(u, 3); diff(u, 50); diff(a > 0)
        diff(z, axis=0); diff(v, prepend=0); diff(a, append=float32(1)); diff(a, 2, 0, a[:1], a)
        diff(v, prepend=[1, 2]); diff(uint8(v * v)); diff(z, axis=0, prepend=1, append=s)
    """,
    "gradient": """
        gradient(v); gradient(v, 0.3); gradient(b)[0]; gradient(b)[1]; gradient(b, 0.1, 3)[1]; gradient(u[:2])
        gradient(t, axis=-1); gradient(t, 0.7, axis=(2, 0))[1]; gradient(int8(v)); gradient(v, float64(0.3))
        gradient(v, edge_order=2); gradient(b, 0.3, axis=0, edge_order=2); gradient(u, k, edge_order=2)
        gradient(float16(v), 0.3); gradient(z, axis=1)
    """,
    "coordinates": """
        gradient(v, arange(7) ** 2); gradient(u, [0, 0.1, 0.5], edge_order=2); gradient(u[:2], [1, 4])
        gradient(b, 2, arange(7.0) ** 2, edge_order=2)[1]; gradient(a, [0, 1, 3], axis=0)
    """,
    "windows": """
        sliding_window_view(v, 3); np.lib.stride_tricks.sliding_window_view(b, (2, 3))
        sliding_window_view(b, 3, axis=0); sliding_window_view(v, (2, 3), (0, 0)); sliding_window_view(v, 7)
        sliding_window_view(v, 1); sliding_window_view(v, 0); sliding_window_view(b * 2, k, -1).max(-1)
        sliding_window_view(b, (2, 2))[::2, ::2].sum((2, 3)); sliding_window_view(v[:4] + 1, 3)[:, :2]
    """,
    "taken windows": """
        sliding_window_view(v, 3)[[4, 0]]; sliding_window_view(v, 3)[:, [2, 0]]
        sliding_window_view(v + 1, 3)[[1, 4], [2, 0]]; sliding_window_view(arange(9), 3)[[5, 1]]
        sliding_window_view(concatenate([u, v]), 4)[[6]]; sliding_window_view(b, 2, 0).reshape(4, -1)
        diagonal(sliding_window_view(v, 4)); sliding_window_view(v[[1, 5, 2, 2]], 2)[[2]]
    """,
    **{
        name: f"""
            {name}(v, u); {name}(u, v); {name}(v, [1, 2]); {name}(o, o); {name}(v, v, "same")
            {name}(v, a[0], "full"); {name}(v, a[0], "same"); {name}(v, a[0], mode="valid")
            {name}(a[0], v, "full"); {name}(a[0], v, "same"); {name}(a[0], v, "valid"); {name}(u, v, "same")
        """
        for name in ("convolve", "correlate")
    },
}
EACH_DTYPE = """
    pad(a, 1, constant_values=1); pad(a, 2, "reflect"); roll(a, 1, 1); diff(a); sliding_window_view(v, 2)
    convolve(v, u); convolve(v, int8(u), "valid")
"""


@pytest.mark.parametrize("mode", [TARGETS[-1], "general"])
@pytest.mark.parametrize("group", GROUPS)
def test_text(group, mode):
    check_text(GROUPS[group], small_operands(), context_for(mode))


@pytest.mark.parametrize("group", GROUPS)
def test_traced(group):
    # Python cannot cast a traced array by calling a dtype.
    traceable = [text for text in each_of(GROUPS[group]) if "int8(" not in text and "int32(" not in text]
    check_traced(";".join(text for text in traceable if "float16(" not in text), small_operands())


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_dtypes(dtype):
    check_text(EACH_DTYPE, small_operands(dtype))


def test_bfloat16():
    check_text("pad(a, 1, constant_values=1); roll(a, 1); diff(a)", small_operands(ml_dtypes.bfloat16))


def test_results_keep_the_order_of_memory():
    table = (
        'pad(f, 1); pad(f, 1, constant_values=3); pad(f, 1, "edge"); roll(f, 1, 0); diff(f); gradient(f)[0]'
    )
    check_text(table, small_operands(), same_order=True)


def test_taps_past_the_ends_add_nothing():
    inputs = {"v": np.arange(1.0, 7), "u": np.array([np.inf, 1, np.nan])}
    check_text('convolve(v, u); correlate(v, u, "full"); convolve(u, v, "same")', inputs)


def test_a_shift_that_is_passed_in_may_change():
    program, x = kerna.compile("roll(x, k)"), np.arange(10)
    for k in (1, 2, -3, 1):
        assert_same(program(x=x, k=k), np.roll(x, k))


def test_gradient_unpacks_under_jit():
    @kerna.jit
    def steepness(u, h):
        down, across = np.gradient(u, h)
        return down * down + across * across

    for shape, h in (((4, 5), 0.5), ((6, 3), 0.1)):
        u = np.random.default_rng(0).random(shape)
        assert_same(steepness(u, h), steepness.__wrapped__(u, h))


def test_long_convolutions(rng):
    inputs = {"x": rng.random(5000, np.float32), "w": rng.random(301, np.float32) / 150}
    check_near('convolve(x, w); correlate(x, w); convolve(x, w[:5], "same")', inputs)


def test_a_window_of_a_costly_value_computes_each_element_once():
    x = np.zeros(10000, np.float32)
    plan = kerna.compile("sliding_window_view(exp(x), 100).sum(-1)").dump(x, stage="plan")
    stages = plan.split("stage ")[1:]
    assert [("exp(v" in stage, "sum of" in stage) for stage in stages] == [(True, False), (False, True)]


SPARSE = """
    pad(m, 1); pad(m * 2, 1, "wrap"); roll(m, 1, 0); roll(m, 3); flip(m); diff(m); gradient(m, axis=0)
    sliding_window_view(m, (2, 2)); sliding_window_view(m + 1, 3, 1).sum(-1); sliding_window_view(m, 1, 0)
    (m * sliding_window_view(w, 7)).sum(1); m @ sliding_window_view(w, 5)
    (m * pad(b[1:], ((1, 0), (0, 0)))).sum(0); (m * sliding_window_view(w * w, 7)[::-1]).sum()
    convolve(m.sum(0), u); pad(m @ v, 2, "edge"); (m * sliding_window_view(w, 7))[[3, 1]].sum(0)
    sliding_window_view(m, 5, 0)[0][[1, 0]]
    (m * sliding_window_view(arange(11), 7)).sum(1); (m * roll(b, 2, 0)).sum(1)
"""


@pytest.mark.parametrize("kind", [sp.csr_array, sp.csc_array])
def test_sparse_operands(kind):
    inputs = small_operands()
    inputs |= {"m": np.where(inputs["f"] > 0, inputs["b"], 0), "w": np.arange(11, dtype=np.float32)}
    expressions = each_of(SPARSE)
    assert_like_numpy(expressions, run_text(expressions, inputs | {"m": kind(inputs["m"])}), inputs)


def random_step(rng, x):
    """The text of one random operation on `x`, which has elements."""
    axis = int(rng.integers(x.ndim))
    extent = x.shape[axis]
    before = ":, " * axis
    widths = rng.integers(0, 2 * extent + 2 if x.size < 200 else 3, (x.ndim, 2)) * rng.integers(
        0, 2, (x.ndim, 1)
    )
    window = f"sliding_window_view(x, {rng.integers(1, min(extent, 5) + 1)}, {axis})"
    steps = [
        f"pad(x, {widths.tolist()}, '{rng.choice(PAD_MODES)}')",
        f"pad(x, {widths.tolist()}, constant_values={rng.integers(1, 4)})",
        f"roll(x, {rng.integers(-2 * extent, 2 * extent + 1)}, {axis})",
        f"diff(x, axis={axis}, prepend=1)",
        f"cumsum(x, {axis})",
        window if x.ndim < 5 else f"{window}.max(-1)",
        window if x.ndim < 5 else f"{window}.sum(-1)",
        f"x[{before}{rng.integers(0, extent, rng.integers(1, 4)).tolist()}]",
        f"x[{before}{rng.integers(extent)}::{rng.choice([-2, -1, 1, 2])}]",
        f"concatenate([x, flip(x, {axis})], {axis})",
        f"x.reshape(-1, {extent})",
        f"x.transpose({rng.permutation(x.ndim).tolist()})",
        f"x - x.max({axis}, keepdims=True)",
        "x * 3 + 1",
    ]
    return str(rng.choice(steps))


@pytest.mark.parametrize("seed", range(CASE_COUNT))
def test_random_chains(seed):
    rng = np.random.default_rng(seed)
    rank = int(rng.integers(1, 4))
    x = start = rng.integers(-9, 10, rng.integers(1, (300, 40, 12)[rank - 1], rank))
    if rng.integers(4) == 0:
        x = np.arange(start.size).reshape(start.shape)
    statements = [] if x is start else ["x = arange(x.size).reshape(x.shape)"]
    while len(statements) < 6 and x.size < 20000:
        step = random_step(rng, x)
        x = expected_of(step, {"x": x})
        statements.append(f"x = {step}")
    text = "\n".join(statements)
    print(text, start.shape)
    context = context_for(str(rng.choice(MODES)), SHRUNK if seed % 2 else "")
    assert_same(context.compile(text)(start), x)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("window", [(3, 3), (2, 16), (40, 5)])
def test_a_short_row_of_a_window_is_unrolled(mode, window):
    u = np.random.default_rng(0).integers(-9, 9, (150, 301)).astype(np.float32)
    source = f"w = sliding_window_view(u, {window}); w.sum((2, 3)), w.max((2, 3)), w.argmin(3)"
    windows = np.lib.stride_tricks.sliding_window_view(u, window)
    expected = windows.sum((2, 3)), windows.max((2, 3)), windows.argmin(3)
    for result, wanted in zip(context_for(mode).compile(source)(u), expected, strict=True):
        np.testing.assert_array_equal(result, wanted)
    total = context_for(TARGETS[-1]).compile(f"sliding_window_view(u, {window}).sum((2, 3))")
    assert "a row of a window" in total.dump(u)


@pytest.mark.parametrize("statement", ["u +=", "u[:] = u +"])
def test_a_periodic_step_in_place_keeps_a_few_rows_aside(statement):
    u = np.random.default_rng(0).random((2000, 1000))
    expected = u + 0.1 * (np.roll(u, 1, 0) + np.roll(u, -1, 1))
    step = context_for(TARGETS[-1]).compile(f"{statement} 0.1 * (roll(u, 1, 0) + roll(u, -1, 1)); u")
    assert int(re.search(r"temporaries: (\d+)", step.dump(u, out=u))[1]) < u.nbytes / 20
    step(u, out=u)
    assert_same(u, expected)


ERRORS = [
    ("pad(a, -1)", ValueError, "a width cannot be negative"),
    ("pad(a, 1.5)", TypeError, "a width must be an integer"),
    ("pad(a, (1, 2, 3))", ValueError, "pad_width of pad must be"),
    ("pad(a, ((1, 1),) + ((1, 1), (1, 1)))", ValueError, "for each of 2 axes"),
    ("pad(a, 1, 'mean')", ValueError, "'reflect' or 'symmetric', not the string 'mean'"),
    ("pad(a, 1, 'reflect', reflect_type='odd')", ValueError, "must be 'even'"),
    ("pad(a, 1, 'edge', constant_values=1)", ValueError, "only in the mode 'constant'"),
    ("pad(a, 1, constant_values=(1, 2, 3))", ValueError, "constant_values of pad must be"),
    ("pad(z, 1, 'wrap')", ValueError, "the empty axis 0"),
    ("pad(a, 2 ** 70)", ValueError, "too big"),
    ("roll(a, (1, 2, 3), (0, 1))", ValueError, "3 shifts for 2 axes"),
    ("roll(a, 1, 2)", np.exceptions.AxisError, "axis 2 is out of bounds"),
    ("roll(a, s)", TypeError, "a shift must be an integer"),
    ("fliplr(v)", ValueError, "reverses axis 1"),
    ("diff(s)", ValueError, "an array that has an axis"),
    ("diff(v, -1)", ValueError, "the order cannot be negative"),
    ("diff(a, prepend=v)", ValueError, "in diff, part 0 has the shape"),
    ("gradient(o)", ValueError, "needs 2 elements along axis 0"),
    ("gradient(v > 0)", TypeError, "does not take bools"),
    ("gradient(v, edge_order=3)", ValueError, "must be 1 or 2"),
    ("gradient(v, u)", ValueError, "7 coordinates"),
    ("gradient(t, 1, 2)[0]", TypeError, "2 spacings for 3 axes"),
    ("sliding_window_view(v, 8)", ValueError, "size 8 does not fit axis 0"),
    ("sliding_window_view(a, 2)", ValueError, "1 sizes for 2 axes"),
    ("convolve(a, v)", ValueError, r"not the shape \(3, 4\)"),
    ("correlate(v, v[:0])", ValueError, "vectors that have elements"),
    ("convolve(v, u, 'all')", ValueError, "'full', 'same' or 'valid'"),
]


@pytest.mark.parametrize(("text", "error", "message"), ERRORS)
def test_errors(text, error, message):
    with pytest.raises(error, match=message):
        run_text([text], small_operands())
