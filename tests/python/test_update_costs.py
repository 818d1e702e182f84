"""What updates, scans and windows cost, as their plans show it, and what they keep of their accuracy."""

import math
import re
from fractions import Fraction

import numpy as np
import pytest

from contexts import MODES, TARGETS, context_for
from reference import SUM_EPSILONS, assert_same, assert_within, numpy_evaluate


def array(*shape, dtype=np.float32):
    """Its pages are never touched."""
    return np.empty(shape, dtype)


def plan_of(source, out=None, **inputs):
    plan = context_for(TARGETS[-1]).compile(source).dump(**inputs, out=inputs.get(out))
    print(plan)
    return plan


def temporary_bytes(plan):
    return int(re.search(r"temporaries: (\d+)", plan)[1])


def stores(plan):
    """Yields the buffer of each store, and how many points reach it."""
    loops = []
    for line in plan.splitlines():
        depth = len(line) - len(line.lstrip())
        loops = [loop for loop in loops if loop[0] < depth]
        if tiles := re.match(r" *parallel for \d+ tiles? of (\d+) out of (\d+)", line):
            loops.append((depth, Fraction(int(tiles[2]), int(tiles[1]))))
        elif loop := re.match(r" *(?:for|reduce) i\d+ < (\d+)", line):
            loops.append((depth, int(loop[1])))
        elif store := re.match(r" *([\w:.]+)\[.*\] = ", line):
            yield store[1], math.prod(count for _, count in loops)


def points_stored(plan, name=None):
    return sum(points for buffer, points in stores(plan) if name in (None, buffer))


def kernel_count(plan):
    return len(re.findall(r"^wave \d+:", plan, re.MULTILINE))


FEW_ROWS = [
    "t[i] = v; t",
    "t[i] += v; t",
    "add.at(t, i, v); t",
    "maximum.at(t, (i, j), v[:, 0]); t",
    "t[4:7] *= 2; t",
    "t[:3] = t[2::-1]; t",
    "t[:3] = cumsum(t[:3], axis=0); t",
    "t[i] = t[j]; t",
    "t.T[:, i] = v.T; t",
    "a = t[i]; t[i] = t[j]; t[j] = a; t",
    "a = t[i]; t[i] = v; t, a",
    "t[i] = v; t, t[j]",
    "row = t[5]; t[i] = 0; t[6:9] = row; t",
    "row = t[5]; t[i] = 0; t, row + v",
    "rows = t[:6]; t[i] = 0; t, rows[1:] + 1",
    "t[i[:0]] = 1; t",
    "t[5:5] = 1; t, t[j]",
]


def few_rows_case(source, table):
    arrays = {"t": table, "i": np.array([5, 9, 1]), "j": np.array([2, 5, 7]), "v": np.full((3, 16), 7, "f4")}
    program = context_for(TARGETS[-1]).compile(source)
    out = (table, None)[: len(program.output_names)]
    return program, {name: arrays[name] for name in program.input_names}, out


@pytest.mark.parametrize("source", FEW_ROWS)
def test_an_update_in_place_costs_what_it_touches(source):
    program, inputs, out = few_rows_case(source, array(2_000_000, 16))
    plan = program.dump(**inputs, out=out)
    assert temporary_bytes(plan) <= 1024
    assert points_stored(plan) <= 256


@pytest.mark.parametrize("source", FEW_ROWS)
def test_an_update_in_place_gives_what_one_into_a_new_array_does(source, rng):
    program, inputs, out = few_rows_case(source, rng.random((100, 16), np.float32))
    expected = program(**inputs, out=(None,) * len(out))
    actual = program(**inputs, out=out)
    for got, wanted in zip(actual, expected, strict=True):
        assert_same(got, wanted)


@pytest.mark.parametrize(
    "source",
    [
        "y = t; y[0] = (t @ t)[0]; y, t @ y",
        "w = sliding_window_view(t, 100, 0); t[0] = 1; t, sum(w * t[:100, 0], axis=2)",
        "y = t; y[0] = sum(t[i, i]); y, t[i, int64(y[0, 0]) + i]",
    ],
)
def test_a_repeated_read_that_outlasts_an_update_is_not_stored(source):
    table, keys = array(1000, 1000), np.zeros(100_000, int)
    program = context_for(TARGETS[-1]).compile(source)
    plan = program.dump(*(table, keys)[: len(program.input_names)], out=(table, None))
    assert temporary_bytes(plan) <= 4 * table.nbytes


@pytest.mark.parametrize(
    ("source", "shape", "share"),
    [
        ("u[1:-1] = (u[:-2] + u[2:]) / 2", (4_000_000,), 0.02),
        ("u[1:-1, 1:-1] = (u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:]) / 4", (2048, 2048), 0.05),
        ("u[1:-1, :, 1:-1] = u[:-2, :, 1:-1] + u[2:, :, 1:-1] + u[1:-1, :, 2:]", (258, 256, 256), 0.13),
    ],
)
def test_a_jacobi_step_in_place_keeps_a_few_rows_aside(source, shape, share):
    u = array(*shape)
    assert temporary_bytes(plan_of(f"{source}; u", out="u", u=u)) <= share * u.nbytes


@pytest.mark.parametrize(
    "assignments",
    [
        "y[1:-1, 1:-1] = u[2:, 2:]; y[0] = 1; y[-1] = 2; y[:, 0] = 3",
        "y[::2] = u[::2]; y[1::2] = -u[1::2]",
        "y[:, ::3] = 1; y[100:] = u[100:]; y[50:200, 7:9] = 2",
    ],
)
@pytest.mark.parametrize("start", ["zeros_like(u)", "u"])
def test_assignments_into_a_new_array_write_each_element_once(start, assignments):
    u = array(600, 500)
    plan = plan_of(f"y = {start}; {assignments}; y", u=u)
    assert temporary_bytes(plan) == 0
    assert points_stored(plan, "y") == u.size


def test_a_plan_credits_each_assignment_with_its_own_stage():
    plan = plan_of("y = u; y[0] = 1; y[1:, 0] = 2; y", u=array(600, 500))
    assert {"y[0] = 1", "y[1:, 0] = 2"} <= set(re.findall(r"line 1: (.*)", plan))


@pytest.mark.parametrize(
    "source",
    [
        *(f"pad(u, 2, '{mode}') * 2" for mode in ["constant", "edge", "wrap", "reflect", "symmetric"]),
        "roll(u, 1, 0) + roll(u, -1, 0) + roll(u, 1, 1) + roll(u, -1, 1) - 4 * u",
        "sliding_window_view(pad(u, 1, 'edge'), (3, 3)).sum(axis=(2, 3))",
        "sliding_window_view(u, 5, 1).max(axis=2)",
        "diff(u, 2, axis=0)",
        "gradient(u)[1]",
        "convolve(ravel(u), u[0, :7], 'same')",
    ],
)
def test_edges_and_windows_need_no_temporaries(source):
    assert temporary_bytes(plan_of(source, u=array(2000, 2000))) == 0


def test_a_separable_blur_is_one_kernel_with_halos():
    rows = "h = u[:, :-4] + 4 * u[:, 1:-3] + 6 * u[:, 2:-2] + 4 * u[:, 3:-1] + u[:, 4:]"
    plan = plan_of(f"{rows}; h[:-4] + 4 * h[1:-3] + 6 * h[2:-2] + 4 * h[3:-1] + h[4:]", u=array(2000, 2000))
    assert (kernel_count(plan), temporary_bytes(plan)) == (1, 0)
    assert "halos" in plan


def assert_keeps_bound(actual, exact):
    """The terms are positive, so the sum of their magnitudes is the sum."""
    assert actual.dtype == np.float32
    assert_within(actual, exact, SUM_EPSILONS * np.finfo(np.float32).eps * exact)


@pytest.mark.parametrize("mode", MODES)
def test_a_long_cumsum_keeps_the_bound_for_sums(mode):
    x = np.full(3_000_000, 0.1, np.float32)
    assert_keeps_bound(context_for(mode).compile("cumsum(x)")(x), np.cumsum(x, dtype=np.float64))


@pytest.mark.parametrize("mode", [TARGETS[-1], "general"])
@pytest.mark.parametrize(
    ("table", "count"),
    [
        ((10,), 1_000_000),
        ((3_000_000,), 300_000),
        ((10, 8), 100_000),
        ((200_000, 8), 100_000),
        ((500, 4), 60),
    ],
)
def test_a_hot_key_keeps_the_bound_for_sums(table, count, mode, rng):
    keys = np.where(rng.random(count) < 0.9, 3, rng.integers(0, table[0], count))
    values, t = np.full((count, *table[1:]), 0.1, np.float32), np.ones(table, np.float32)
    exact = t.astype(np.float64)
    np.add.at(exact, keys, values.astype(np.float64))
    assert_keeps_bound(context_for(mode).compile("add.at(t, i, v); t")(t, keys, values, out=t), exact)


@pytest.mark.parametrize("step", ["roll(u, 1, 0).T", "pad(u, 1, 'reflect')[2:, 2:]"])
def test_a_long_chain_of_pads_is_cut_into_short_stages(step, rng):
    source, u = f"u = {step}; " * 200 + "u", rng.random((60, 60), np.float32)
    assert max(map(int, re.findall(r"v(\d+): ", plan_of(source, u=u)))) < 200
    assert_same(context_for("general").compile(source)(u), numpy_evaluate(source, u=u))


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(
    "source", ["bincount(k, v, 6)", "t = zeros((6, 2)); add.at(t, k, v[:, None]); t[:, 1]"]
)
def test_float64_totals_keep_the_bound_and_their_infinities(source, mode):
    rng = np.random.default_rng(0)
    k, v = rng.integers(0, 6, 300_000), np.full(300_000, 0.1)
    k[:5], v[:5] = [1, 2, 3, 3, 4], [np.inf, -np.inf, np.inf, -np.inf, np.nan]
    v[k == 5] *= 1.9 ** (np.arange(np.sum(k == 5)) % 60)  # often larger than the total so far
    total = context_for(mode).compile(source)
    extremes = np.concatenate([[-3 * 2.0**970, np.finfo(float).max], np.zeros(len(k) - 2)])
    assert total(k=np.zeros_like(k), v=extremes)[0] == pytest.approx(extremes.sum(), rel=1e-15)
    actual = total(k=k, v=v)
    assert_same(actual[1:5], np.array([np.inf, -np.inf, np.nan, np.nan]))
    exact = np.array([math.fsum(v[k == key]) for key in (0, 5)])
    assert_within(actual[[0, 5]], exact, SUM_EPSILONS * np.finfo(np.float64).eps * exact)


@pytest.mark.parametrize("keys", [3, 5000])
@pytest.mark.parametrize(
    "statement", ["t[1:][i] = 1", "t[:, 0][i] += 1", "add.at(t[::-2, 1:], i, 1)", "t[2:][:3][1] = 5 + i[0]"]
)
def test_an_update_through_a_view_costs_what_it_touches(statement, keys):
    t = np.zeros((200_000, 8), np.float32)
    i = np.random.default_rng(0).integers(-100_000, 100_000, keys)
    assert points_stored(plan_of(f"{statement}; t", out="t", t=t, i=i)) < len(t) / 2
    expected = t.copy()
    exec(statement, {"add": np.add, "t": expected, "i": i})
    context_for(TARGETS[-1]).compile(f"{statement}; t")(t=t, i=i, out=t)
    assert_same(t, expected)
