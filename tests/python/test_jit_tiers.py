"""Which tier runs a jitted function, how that is chosen, and what explain() and the warning say."""

import itertools
import math
import re
import sys
import tracemalloc
import types
import warnings

import numpy as np
import pytest
import scipy.sparse as sp
import scipy.special
import scipy.stats

import kerna
from kerna._deferred import running
from kerna._tiers import route
from kerna._tiers.race import Workload
from tiers import counting

LARGE = np.linspace(1, 2, 50_000)
TINY = np.ones(3)
SETTINGS = types.SimpleNamespace(scale=2.0, weights=np.ones(50_000), verbose=False)


def tier_of(function, *args):
    return function.explain(*args).splitlines()[0].removeprefix("tier: ")


def line_of(function, offset):
    return f"{__file__}, line {function.__wrapped__.__code__.co_firstlineno + offset}"


def fills_an_array(x):
    out = np.zeros((2, len(x)), x.dtype)
    out[0], out[1] = x, np.asarray(x) * 2
    return out


def loops_a_little(x):
    return sum(x[i : len(x) - 3 + i] * w for i, w in enumerate([0.25, 0.5, 0.25]))


def prints_when_asked(x):
    if SETTINGS.verbose:
        print(x)
    return x * SETTINGS.scale + SETTINGS.weights


def updates_its_argument(x):
    x[1:] *= 1


@pytest.mark.parametrize(
    "function",
    [
        fills_an_array,
        loops_a_little,
        prints_when_asked,
        updates_its_argument,
        lambda x: np.float32(x) / math.sqrt(x.ndim) + np.hanning(len(x)),
        lambda x: scipy.special.softmax(x) * scipy.stats.norm.cdf(x) + scipy.stats.norm.pdf(x),
        lambda x: np.array([x.min(), x.max()]) - scipy.special.logsumexp(x) + scipy.stats.norm.sf(x[0]),
    ],
)
def test_what_is_replayed(function):
    jitted = kerna.jit(function, strict=True)
    assert tier_of(kerna.jit(function), LARGE) == tier_of(jitted, LARGE) == "replay"
    if (expected := function(LARGE)) is not None:
        np.testing.assert_allclose(jitted(LARGE), expected, rtol=1e-6, strict=True)


def appends(x, log=[]):  # noqa: B006
    log.append(None)
    return x * 2


def sets_an_attribute(x):
    SETTINGS.last = (x * 2).sum()


def loops_long(x):
    for _ in range(2000):
        x = x * 0.5 + 1
    return x


def catches(x):
    try:
        return x + x[1:]
    except ValueError:
        return x * 2


@pytest.mark.parametrize(
    ("function", "reason"),
    [
        (appends, "changes a list from outside"),
        (sets_an_attribute, "sets an attribute"),
        (loops_long, "loops more than"),
        (catches, "handles an exception"),
        (lambda x: x * 2 if x.sum() > 0 else x, "a branch on a value"),
        (lambda x: np.sort(x * 2), "sort"),
        (lambda x: x * 2 + np.random.rand(), "calls .*, which may have effects"),
        (lambda x: (x[1:], x * 2), "returns an array from outside, or a view of one"),
        (lambda x: (y := x * 2, y[1:]), "returns arrays that share memory"),
        (lambda x: (x * 2, repr(x)), "turns an array into text"),
    ],
)
def test_what_is_deferred_and_why(function, reason):
    text = kerna.jit(function).explain(LARGE)
    assert re.match(f"tier: deferred\nnot replayed: .*{reason}", text)
    with pytest.raises(kerna.TraceError, match=reason):
        kerna.jit(function, strict=True)(LARGE)


def fills_a_constant(x):
    table = np.tri(2)
    table[0, 0] = x.sum()
    return table


@pytest.mark.parametrize(
    ("function", "offset"),
    [(fills_a_constant, 2), (lambda x: np.linspace(0, x.max(), x.argmax()), 0), (lambda x: x[1:], None)],
)
def test_a_reason_names_no_line_but_the_functions_own(function, offset):
    jitted = kerna.jit(function)
    places = re.findall(r"\(([^()]*, line \d+)\)", jitted.explain(LARGE).splitlines()[1])
    assert places == ([] if offset is None else [line_of(jitted, offset)])


def test_explain_names_the_lines():
    @kerna.jit
    def function(x):
        y = np.exp(x) + 1
        z = np.sort(y * 2)
        for _ in range(20):
            z = z * 0.5 + x
        return z.sum()

    lines = function.explain(LARGE).splitlines()
    first = function.__wrapped__.__code__.co_firstlineno
    assert lines[1].startswith("not replayed: np.sort") and line_of(function, 3) in lines[1]
    assert lines[2].startswith(f"left to NumPy at {line_of(function, 3)}: np.sort")
    assert lines[3:] == [
        f"fused 3 operations from {__file__}, lines {first + 2}-{first + 3}",
        f"  broke off at {line_of(function, 3)}: it calls sort, which needs the values or may change them",
        f"20 times: fused 2 operations from {line_of(function, 5)}",
        f"  broke off at {line_of(function, 4)}: a loop goes round",
        f"fused 1 operation from {line_of(function, 6)}",
    ]


def programs_run(function, *args):
    """The count of operations in each program of a deferred call."""
    text = kerna.jit(function).explain(*args)
    assert text.startswith("tier: deferred")
    return [int(count) for count in re.findall(r"fused (\d+)", text)]


def test_work_fuses_across_helpers_views_selections_and_updates():
    def helper(y, k):
        return y[:, None].T * k, y.mean()

    def function(x, matrix):
        SETTINGS.last = None
        y = matrix @ (x + 1)
        y += 2
        y[y > 5] = 0
        scaled, mean = helper(y, len(y))
        return np.sqrt(x[x > 1.5]).mean() + scaled.sum() + mean * SETTINGS.scale

    matrix = sp.eye_array(len(LARGE), format="csr")
    assert programs_run(function, LARGE, matrix) == [13]
    assert kerna.jit(function)(LARGE, matrix) == pytest.approx(function(LARGE, matrix))


def test_a_variable_that_is_not_read_again_is_never_stored():
    @kerna.jit
    def function(x):
        pairs = x[:, None] - x
        nearest = np.abs(pairs + np.pi).min(axis=1)
        return np.sort(nearest)

    context = kerna.Context()
    context.jit(function.__wrapped__)(LARGE[:2000])
    assert context.stats()["pool_bytes"] < 2000 * 2000


def steps(u, count):
    for _ in range(count):
        u[1:-1] = 0.25 * (u[2:] + u[:-2]) + 0.5 * u[1:-1]


def rebinds(u, count):
    while count:
        u, count = 0.5 * (u + np.roll(u, 1)), count - 1
    return u


@pytest.mark.parametrize("function", [steps, rebinds])
def test_a_long_loop_compiles_its_body_once(function):
    def costs(count):
        context = kerna.Context(cache_dir="")
        jitted, u = context.jit(function), LARGE.copy()
        tracemalloc.start()
        try:
            jitted(u, count)
            peak = tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()
        stats = context.stats()
        return stats["compiles"], stats["plans"], stats["pool_bytes"], peak

    costs(10)
    (*short, short_peak), (*long, long_peak) = costs(10), costs(1000)
    assert long == short and long[0] > 0
    assert long_peak - short_peak < LARGE.nbytes / 2  # Python's lists of free objects fill up.


def test_a_length_does_not_trace_again():
    function, traces = counting(lambda x: x.sum() / len(x) + np.zeros(x.shape).sum())
    assert [function(np.full(n, 2.0)) for n in range(100, 1000)] == [2] * 900
    assert len(traces) == 1


def test_a_value_that_keeps_changing_ends_the_tracing():
    state = types.SimpleNamespace(k=0.0)
    function = kerna.jit(lambda x: x * state.k)
    tiers = []
    for state.k in range(12):
        tiers.append(tier_of(function, LARGE))
    assert tiers == ["replay"] * 8 + ["deferred"] * 4


def test_a_mistaken_call_changes_no_tier():
    function = kerna.jit(lambda x, y: x + y)
    with pytest.raises(ValueError, match="broadcast"):
        function(LARGE, LARGE[1:])
    assert tier_of(function, LARGE, LARGE) == "replay"


# Going plain


def adds_scalars(x):
    total = 0.0
    for value in x:
        if value > 0:
            total += value
    return total


def collect_warnings(function, calls):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for args in calls:
            function(*args)
    return caught


def test_a_loop_over_scalars_goes_plain_and_warns_once():
    function = kerna.jit(adds_scalars)
    (warning,) = collect_warnings(function, [(x,) for x in (TINY, LARGE[:100]) for _ in range(5)])
    assert warning.category is kerna.PerformanceWarning
    assert str(warning.message).startswith(
        "adds_scalars runs as plain Python under kerna.jit: it does no work"
    )
    assert (warning.filename, warning.lineno) == (__file__, adds_scalars.__code__.co_firstlineno)
    assert tier_of(function, TINY) == "plain"


def test_tiny_arrays_do_not_decide_for_large_ones():
    function = kerna.jit(lambda x: np.sort(x * 2))
    assert [tier_of(function, x) for x in (TINY, TINY, LARGE, TINY)] == [
        "deferred",
        "plain",
        "deferred",
        "plain",
    ]


@pytest.mark.parametrize(
    ("function", "argument", "reason"),
    [
        (lambda x: x * 2, np.ma.masked_less(LARGE, 1.5), "works on a MaskedArray"),
        (lambda x: eval("x * 2"), LARGE, "uses eval"),
        (lambda x: (yield x * 2), LARGE, "is a generator"),
    ],
)
def test_the_warning_gives_the_reason(function, argument, reason):
    with pytest.warns(kerna.PerformanceWarning, match=reason):
        kerna.jit(function)(argument)


class Clock:
    """Time that passes only in tick(), by an amount that depends on whether the caller runs plain."""

    def __init__(self, monkeypatch, kerna_seconds, plain_seconds):
        self.seconds = {"K": kerna_seconds, "P": plain_seconds}
        self.now, self.calls = 0.0, ""
        monkeypatch.setattr(route, "clock", lambda: self.now)

    def tick(self):
        self.calls += "P" if sys._getframe(1).f_code is doubles.__code__ else "K"
        self.now += self.seconds[self.calls[-1]]


def doubles(clock, state):
    clock.tick()
    return (state.x * 2).sum()


@pytest.mark.parametrize(
    ("kerna_seconds", "plain_seconds", "calls", "warns"),
    [
        (1e-6, 1.0, "KKKKKKKKKK", False),  # NumPy cannot be that quick, so it is never tried.
        (1.0, 2.0, "KKKPKKKKKK", False),
        (0.01, 0.02, "KKKPKPKKKK", False),  # One short plain call may have been cold.
        (1.0, 0.95, "KKKPKPKPKK", False),
        (1.0, 0.8, "KKKPKPKPPP", True),
        (1.0, 0.5, "KKKPPPPPPP", True),
    ],
)
def test_the_race(monkeypatch, kerna_seconds, plain_seconds, calls, warns):
    clock, function = Clock(monkeypatch, kerna_seconds, plain_seconds), kerna.jit(doubles)
    caught = collect_warnings(function, [(clock, types.SimpleNamespace(x=LARGE))] * 10)
    assert clock.calls == calls
    assert ["with Kerna, and" in str(warning.message) for warning in caught] == [True] * warns


def test_a_cold_plain_call_does_not_decide(monkeypatch):
    clock, function = Clock(monkeypatch, 0.003, 0.02), kerna.jit(doubles)
    for clock.seconds["P"] in [0.02] * 4 + [0.001] * 4:
        collect_warnings(function, [(clock, types.SimpleNamespace(x=LARGE))])
    assert clock.calls == "KKKPKPPP"


def test_a_plain_function_is_tried_again_when_its_work_grows(monkeypatch):
    clock, function = Clock(monkeypatch, 1e-4, 1e-4), kerna.jit(doubles)
    for x, clock.seconds["P"] in [(TINY, 1e-4)] * 4 + [(LARGE, 1.0)] * 3:
        assert function(clock, types.SimpleNamespace(x=x)) == pytest.approx(2 * x.sum())
    assert clock.calls == "KKPPPKK"


def test_a_replay_that_loses_runs_plain_at_that_size_without_a_warning(monkeypatch):
    context = kerna.Context()
    function = context.jit(lambda x: x.sum())
    # Each call reads the clock twice, and the fourth is the plain one.
    readings = itertools.accumulate(itertools.chain([0, 1] * 3, itertools.repeat(1e-6)))
    monkeypatch.setattr(route, "clock", readings.__next__)
    assert not collect_warnings(function, [(TINY,)] * 6)
    assert [tier_of(function, x) for x in (TINY, LARGE)] == ["plain", "replay"]


# What only Kerna offers, in every tier


def test_out_in_every_tier():
    def function(x, state):
        x += 1
        state.calls += 1
        return x, {"sorted": np.sort(x * 2), "total": x.sum()}

    jitted, x, out = kerna.jit(function), np.zeros(4), np.empty(4, np.float32)
    for calls in range(1, 4):
        changed, rest = jitted(x, types.SimpleNamespace(calls=0), out=(out, None))
        assert changed is x and rest["sorted"] is out
        assert (out.tolist(), rest["total"]) == ([2 * calls] * 4, 4 * calls)
    with pytest.raises(ValueError, match="an entry for each of the 2 results"):
        jitted(x, types.SimpleNamespace(calls=0), out=out)


def test_methods_beyond_numpy_in_a_function_with_effects():
    function, log = kerna.jit(lambda x, log: log.append(1) or x.sigmoid().exp().log()), []
    for _ in range(6):
        np.testing.assert_allclose(function(TINY, log), scipy.special.expit(TINY))
    assert log == [1] * 6


def test_methods_beyond_numpy_in_code_that_is_not_followed():
    function = kerna.jit(lambda x: {"y": eval("x.sigmoid()")})
    for k in range(6):
        np.testing.assert_allclose(function(TINY * k)["y"], scipy.special.expit(TINY * k))


def test_methods_beyond_numpy_after_other_calls_have_gone_plain():
    function = kerna.jit(lambda x, mode: x.sigmoid() if mode == "squash" else x)
    with pytest.warns(kerna.PerformanceWarning):
        for _ in range(3):
            function(TINY, "keep")
    np.testing.assert_allclose(function(TINY, "squash"), scipy.special.expit(TINY))


def test_a_race_may_start_again_during_a_call(monkeypatch):
    """Another thread may do that at any time."""
    monkeypatch.setattr(Workload, "least_seconds", -1)

    @kerna.jit
    def function(x, meddle):
        if function.__wrapped__.__code__ is sys._getframe().f_code:  # It runs plain.
            meddle()
        return x * 2

    restarts = []

    def start_again():
        restarts.extend(each._start_again() for each in function._routes.values())

    for _ in range(8):
        np.testing.assert_array_equal(function(LARGE, start_again), LARGE * 2)
    assert restarts


def test_a_list_keeps_its_own_meaning_where_it_has_one():
    assert kerna.jit(lambda p: p * 2 + p[:1])([1, 2]) == [1, 2, 1, 2, 1]
    assert (kerna.jit(lambda x, p: x * p[0])(TINY.astype("f"), [2.0])).dtype == np.float32
    halve = kerna.jit(lambda p: p / 2)
    assert [halve([1, k]).tolist() for k in (2, 4)] == [[0.5, 1], [0.5, 2]]
    with pytest.raises(kerna.TraceError, match="computes with a list"):
        kerna.jit(lambda p: p / 2, strict=True)([1, 2])


# Which replays are raced


def slow_down_kerna(monkeypatch, seconds=1.0):
    """Have each call under Kerna seem to take this long, and each plain one a microsecond."""
    now = [0.0]

    def ticking(method):
        def call(*args, **kwargs):
            now[0] += seconds
            return method(*args, **kwargs)

        return call

    def clock():
        now[0] += 1e-6
        return now[0]

    monkeypatch.setattr(route, "clock", clock)
    monkeypatch.setattr(route.Route, "_run_kerna", ticking(route.Route._run_kerna))


def tier_after_race(function, *args):
    jitted = kerna.jit(function)
    assert not collect_warnings(jitted, [args] * 5)
    return tier_of(jitted, *args)


BANDS = sp.diags_array([np.ones(1999), np.arange(2000.0)], offsets=[-1, 0])


@pytest.mark.parametrize(
    ("function", "args"),
    [
        (lambda x: (x.sum(), x / len(x)), [TINY]),
        (lambda x: np.asarray(x).std(), [LARGE[:2000].tolist()]),
        (lambda s, x: s @ x, [BANDS, LARGE[:2000]]),
        (lambda s, x: (2 * s - s.T / 3).dot(x) + s.sum(axis=0) / s.shape[0], [BANDS.tocoo(), LARGE[:2000]]),
        (lambda x: x @ BANDS, [LARGE[:2000]]),
    ],
)
def test_a_replay_that_loses_gives_way(monkeypatch, function, args):
    slow_down_kerna(monkeypatch, 1e-4)
    assert tier_after_race(function, *args) == "plain"


@pytest.mark.parametrize(
    "function",
    [
        lambda s, x: (s + 1) @ x,
        lambda s, x: np.dot(s, x),
        lambda s, x: x.dot(s),
        lambda s, x: s @ x / len(s),
        lambda s, x: s[1:] @ x,
        lambda s, x: (len(x) / s).sum(),
        lambda s, x: (x / (s + s)).sum(),
    ],
)
def test_a_replay_that_scipy_cannot_stand_in_for_is_not_raced(monkeypatch, function):
    slow_down_kerna(monkeypatch)
    assert tier_after_race(function, sp.eye_array(3), TINY) == "replay"


def adds_to(target, x):
    target += x * 0


@pytest.mark.parametrize("good_calls", [0, 6])
@pytest.mark.parametrize("obstacle", ["errstate", "overlap"])
def test_a_replay_that_is_always_deferred_gives_way(monkeypatch, obstacle, good_calls):
    function, x = kerna.jit(adds_to), TINY.copy()
    monkeypatch.setattr(route, "clock", lambda: 0.0)
    collect_warnings(function, [(x, TINY)] * good_calls)
    slow_down_kerna(monkeypatch)
    with np.errstate(all="raise" if obstacle == "errstate" else "ignore"):
        assert not collect_warnings(function, [(x, x if obstacle == "overlap" else TINY)] * 13)
    assert tier_of(function, x, TINY) == "plain"


def test_tiny_calls_compile_for_new_sizes_only_when_they_have_earned_it(monkeypatch):
    monkeypatch.undo()
    slow_down_kerna(monkeypatch, 0)
    context = kerna.Context()
    mean = context.jit(lambda x: x.sum() / len(x))
    assert [mean(np.arange(n + 1.0)) for n in range(100, 1000)] == [n / 2 for n in range(100, 1000)]
    assert context.stats()["plans"] == 1
    mean(np.ones(100_000))
    assert context.stats()["plans"] == 2
    x = np.ones(600)
    assert all(mean(x) == 1 for _ in range(30_000))
    assert context.stats()["plans"] == 3


@pytest.mark.parametrize("is_replayed", [True, False])
def test_no_call_runs_plain_while_calls_are_recorded(monkeypatch, tmp_path, is_replayed):
    monkeypatch.undo()
    slow_down_kerna(monkeypatch)
    context, seen = kerna.Context(record=tmp_path / "calls.jsonl"), []
    double = context.jit((lambda x: x * 2) if is_replayed else (lambda x: seen.append(1) or x * 2))
    for extra in range(40):
        double(np.ones((128 if is_replayed else 2**16) + extra))
    assert context.stats()["plans"] == 40


# A verdict is not for ever


def test_kerna_gets_another_race_at_growing_intervals(monkeypatch):
    clock, function = Clock(monkeypatch, 1.0, 0.5), kerna.jit(doubles)
    call = clock, types.SimpleNamespace(x=LARGE)
    assert len(collect_warnings(function, [call] * 390)) == 1
    clock.seconds["K"] = 0.25
    collect_warnings(function, [call] * 20)
    assert clock.calls == "KKKP" + "P" * 129 + "KKKP" + "P" * 257 + "KKKP" + "K" * 12


def test_kerna_loses_its_win_when_it_slows_down(monkeypatch):
    clock, function = Clock(monkeypatch, 1.0, 2.0), kerna.jit(doubles)
    for clock.seconds["K"] in [1.0] * 4 + ([4.0] * 7 + [1.0]) * 2 + [4.0] * 14:
        collect_warnings(function, [(clock, types.SimpleNamespace(x=LARGE))])
    assert clock.calls == "KKKP" + "K" * 16 + "K" * 8 + "KKKP" + "PP"


def test_other_work_is_raced_again(monkeypatch):
    clock, function = Clock(monkeypatch, 1.0, 2.0), kerna.jit(doubles)
    for x, clock.seconds["P"] in [(LARGE, 2.0)] * 4 + [(LARGE[:10_000], 0.5)] * 14:
        collect_warnings(function, [(clock, types.SimpleNamespace(x=x))])
    assert clock.calls == "KKKP" + "K" * 8 + "KKKP" + "PP"


# Work on a small part of a large array


@pytest.mark.parametrize(
    "function",
    [
        lambda x: np.interp(TINY, x, x),
        lambda x: x[x.searchsorted(1.5)],
        lambda x: np.take(x, np.arange(3)) * 2,
        lambda x: np.trace(x.reshape(200, -1)),
    ],
)
def test_a_few_lookups_in_a_large_table_are_left_to_numpy(function):
    def has_an_effect(x):
        SETTINGS.last = None
        return function(x)

    assert programs_run(has_an_effect, LARGE) == []


def test_many_lookups_are_recorded():
    assert programs_run(lambda x: np.sort(np.interp(x, TINY.cumsum(), TINY) * 2), LARGE) == [2]


def scatters(table, picks):
    np.add.at(table, picks, 1.0)


def assigns_picks(table, picks):
    table[picks] = picks * 2.0


@pytest.mark.parametrize("function", [scatters, assigns_picks])
def test_a_scatter_counts_as_the_work_on_what_it_picks(function):
    table, picks = np.zeros(2**20), np.arange(2**14)
    subject = kerna.jit(function)._subject
    running.run(tape := subject.new_tape(), function, (table, picks), {})
    assert picks.nbytes <= tape.workload.total_bytes <= 2 * picks.nbytes
    assert subject.store.add((table, picks), {})[0].workload.total_bytes <= picks.nbytes


def test_views_count_as_no_work():
    store = kerna.jit(lambda x: np.flip(x.reshape(200, -1).T)[3] * 2)._subject.store
    assert store.add((LARGE,), {})[0].workload.total_bytes == 200 * 8
