"""Manifest lines with ranges: every call in a range must find its specialized kernels in the bundle."""

import itertools
import json
import signal
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse as sp

import kerna
from command import needs_command, refuse, succeed
from contexts import FOREIGN_TARGET, TARGETS
from reference import numpy_evaluate

pytestmark = needs_command

RMS_NORM = "h = x + r; h / sqrt(mean(h * h, axis=-1, keepdims=True) + 1e-6)"
SOFTMAX = "e = exp(x - max(x, axis=-1, keepdims=True)); e / sum(e, axis=-1, keepdims=True)"


def serving(source, inputs, **members):
    """A context with no compiler, whose bundle has this one line."""
    return kerna.Context(
        bundles=kerna.precompile({"program": source, "inputs": inputs, **members}), jit=False
    )


def check(context, source, **inputs):
    actual = context.evaluate(source, **inputs)
    shapes = {name: np.shape(value) for name, value in inputs.items()}
    assert context.stats()["fallbacks"] == 0, shapes
    np.testing.assert_allclose(actual, numpy_evaluate(source, **inputs), rtol=1e-4, atol=1e-6)


def probes(rng, count, *ranges):
    """Each corner, and random points, of which many are small."""
    yield from itertools.product(*ranges)
    for _ in range(count):
        yield [low - 1 + int((high - low + 2) ** rng.random()) for low, high in ranges]


def test_one_range_on_every_target(rng):
    line = {"program": RMS_NORM, "inputs": {"x": "float32[n=1..4096,256]", "r": "float32[n,256]"}}
    bundle = kerna.precompile(line, targets=[*TARGETS, FOREIGN_TARGET])
    x, r = rng.random((2, 4096, 256), np.float32)
    for target in TARGETS:
        context = kerna.Context(bundles=bundle, jit=False, target=target)
        for (n,) in probes(rng, 60, (1, 4096)):
            check(context, RMS_NORM, x=x[:n], r=r[:n])


def test_a_range_has_just_the_kernels_of_its_points(monkeypatch):
    def code_of(bundle):
        """From the number of rows, and the rows' keys, as docs/formats.md lays them out."""
        manifest_bytes, rows = np.frombuffer(bundle, "<u8", 2, 96).tolist()
        return [bundle[112 + manifest_bytes + 64 * row :][:32] for row in range(rows)]

    def line(rows, columns):
        return {"program": "sum(x, axis=0)", "inputs": {"x": f"float32[{rows},{columns}]"}}

    targets = [TARGETS[0], FOREIGN_TARGET]
    each = [line(rows, columns) for rows in range(301) for columns in range(3, 6)]
    ranged = kerna.precompile(line("0..300", "3..5"), targets=targets)
    monkeypatch.setenv("KERNA_TUNING", "flexible=off")  # else each line stands for a class of shapes
    assert code_of(ranged) == code_of(kerna.precompile(each, targets=targets))
    assert code_of(ranged) != code_of(kerna.precompile(line(300, 5), targets=targets))


def test_two_ranges(rng):
    source = "sum(x * m[:, :, None], axis=1) / sum(m, axis=1, keepdims=True)"
    context = serving(source, {"x": "float32[b=1..32,t=3..256,48]", "m": "float32[b,t]"})
    for b, t in probes(rng, 200, (1, 32), (3, 256)):
        check(context, source, x=rng.random((b, t, 48), np.float32), m=1 + rng.random((b, t), np.float32))


def test_three_ranges_with_extents_of_0_and_1(rng):
    context = serving("sum(x + y, axis=1)", {"x": "int32[a=0..3,b=0..20,c=0..5]", "y": "int32[a,1,c]"})
    for a, b, c in itertools.product(range(4), range(21), range(6)):
        x, y = rng.integers(0, 99, (a, b, c), np.int32), rng.integers(0, 99, (a, 1, c), np.int32)
        check(context, "sum(x + y, axis=1)", x=x, y=y)


@pytest.mark.parametrize(
    ("spec", "view"),
    [
        ("float32[n=1..90,t=1..9]:order=F", lambda x, n, t: x[: n * t].reshape(t, n).T),
        ("float32[n=1..90,t=1..9]:strides=[64,4]", lambda x, n, t: x.reshape(-1, 16)[:n, :t]),
        (
            "float32[n=1..90,t=1..9]:strides=[-4*(t+1),4]",
            lambda x, n, t: x[: n * t + n].reshape(n, -1)[::-1, 1:],
        ),
        (
            "float32[8*(n=1..90),t-1]:strides=[0,8*(t=1..9)]",
            lambda x, n, t: np.broadcast_to(x[:: 2 * t][: t - 1], (8 * n, t - 1)),
        ),
    ],
)
def test_views_and_formulas(rng, spec, view):
    context, x = serving("sum(x, axis=1)", {"x": spec}), rng.random(16 * 90, np.float32)
    for n, t in probes(rng, 100, (1, 90), (1, 9)):
        check(context, "sum(x, axis=1)", x=view(x, n, t))


@pytest.mark.parametrize("stride", [0, 4, 12, 4000])
def test_the_stride_of_a_table_with_one_row_does_not_matter(stride):
    context = serving("table[ids]", {"table": "float32[n=1..9,3]", "ids": "int64[5]"})
    table = np.lib.stride_tricks.as_strided(np.float32([7, 8, 9]), (1, 3), (stride, 4))
    check(context, "table[ids]", table=table, ids=np.array([0, -1, 0, 0, -1]))
    with pytest.raises(IndexError):
        context.evaluate("table[ids]", table, np.array([0, 0, 1, 0, 0]))


def test_a_number_may_follow_a_range(rng):
    source = "table[ids] + places[:length]"
    inputs = {
        "length": "t",
        "table": "float32[50,8]",
        "ids": "int64[b=1..4,t=1..200]",
        "places": "float32[200,8]",
    }
    context = serving(source, inputs)
    table, places = rng.random((50, 8), np.float32), rng.random((200, 8), np.float32)
    for b, t in probes(rng, 50, (1, 4), (1, 200)):
        check(context, source, table=table, ids=rng.integers(0, 50, (b, t)), places=places, length=t)


def test_a_number_may_have_a_range():
    context = serving("x > k", {"x": "uint8[9]", "k": "k=-400..400"})
    for k in range(-400, 401):
        check(context, "x > k", x=np.arange(0, 270, 30, np.uint8), k=k)


@pytest.mark.parametrize("output", ["x", "float32[n,3]:order=F"])
def test_given_outputs(rng, output):
    context = serving("x * 2", {"x": "float32[n=0..2000,3]"}, outputs=[output])
    for (n,) in probes(rng, 50, (0, 2000)):
        x = np.ones((n, 3), np.float32)
        out = x if output == "x" else np.empty((n, 3), np.float32, order="F")
        assert (context.evaluate("x * 2", x, out=out) == 2).all()
    assert context.stats()["fallbacks"] == 0


@pytest.mark.parametrize("hints", [None, "leaders=0,1 rows=" + "1," * 17 + "1"])
def test_a_sparse_matrix_with_even_rows(rng, hints):
    inputs = {"s": "csr:float32[n=1..600,500]:entries=n*(each=1..40)", "v": "float32[500]"}
    context, v = serving("s @ v", inputs, hints=hints), rng.random(500, np.float32)
    for n, each in probes(rng, 60, (1, 600), (1, 40)):
        s = sp.csr_array(np.tile(np.float32(np.arange(500) < each), (n, 1)))
        np.testing.assert_allclose(context.evaluate("s @ v", s, v), s @ v, rtol=1e-5)
        assert context.stats()["fallbacks"] == 0, (n, each)


@pytest.mark.parametrize(
    "source", ["s @ v", "sum(s * s[::-1], axis=1)", "max(s, axis=1) + sum(s.T @ (s @ v))"]
)
def test_a_sparse_matrix_with_a_long_row(rng, source):
    inputs = {"s": "csr:float32[n=1..900,5000]:entries=50*n", "v": "float32[5000]"}
    names = kerna.compile(source).input_names
    context, v = serving(source, {name: inputs[name] for name in names}), rng.random(5000, np.float32)
    for n, longest in probes(rng, 40, (1, 900), (50, 5000)):
        spread = np.full(n, 50)
        spread[1:] -= rng.multivariate_hypergeometric(spread[1:], min(longest, 50 * n) - 50)
        spread[0] += 50 * n - spread.sum()
        dense = np.float32(np.arange(5000) < spread[:, None])
        operands = {"s": sp.csr_array(dense), "v": v}
        actual = context.evaluate(source, **{name: operands[name] for name in names})
        np.testing.assert_allclose(actual, numpy_evaluate(source, s=dense, v=v), rtol=1e-4)
        assert context.stats()["fallbacks"] == 0, (n, longest)


def test_points_at_which_the_call_is_refused_are_passed_over():
    source = "max(x.reshape(-1, 4), axis=0)"
    context = serving(source, {"x": "int16[n=0..64]"})
    for n in range(4, 65, 4):
        check(context, source, x=np.arange(n, dtype=np.int16))
    with pytest.raises(ValueError, match="reshape"):
        context.evaluate(source, np.arange(5, dtype=np.int16))


def bundle_of(a, b):
    return kerna.precompile({"program": "a + b", "inputs": {"a": a, "b": b}})


def test_spacing_and_letter_case_make_no_difference():
    plain = bundle_of("float32[n=1..1000,2*n]:order=F", "float32[n,1]")
    assert bundle_of(" Float32 [ n = 1 .. 1000 ,\t2 * n ] : ORDER = f", "FLOAT32[ n, 1 ]") == plain


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ("int8[n]", "int8[n=2..1000]"),
        ("int8[n=2..1000]", "int8[n=2..1000]"),
        ("int8[rows_1=2..1_000]", "int8[rows_1*(one=1)]"),
    ],
)
def test_a_name_may_be_defined_late_or_again(a, b):
    context = kerna.Context(bundles=bundle_of(a, b), jit=False)
    for n in 2, 17, 1000:
        check(context, "a + b", a=np.ones(n, "i1"), b=np.ones(n, "i1"))


@pytest.mark.parametrize(
    ("a", "b", "cause"),
    [
        ("int8[n]", "int8[n]", "input 'a': the name n has no range"),
        ("int8[n=1..9]", "int8[N]", "input 'b': the name N has no range"),
        ("int8[n=1..9]", "m", "input 'b': the name m has no range"),
        (
            "int8[n=1..9]",
            "int8[n=1..8]",
            "input 'b': in 'n=1..8', the name n has another range already, 1..9",
        ),
        ("int8[n=9..1]", "1", "the range is empty"),
        ("int8[n=1..]", "1", "such as n=1..4096"),
        ("int8[n=1...9]", "1", "such as n=1..4096"),
        ("int8[n=1-9]", "1", "such as n=1..4096"),
        ("int8[n=1:9]", "1", "such as n=1..4096"),
        ("int8[n=1..9,m=1..n]", "1", "such as n=1..4096"),
        ("int8[2*n=1..9]", "1", "goes in parentheses"),
        ("int8[n=1..9,n/2]", "1", "expected +, - or *"),
        ("int8[n=1..9,(n]", "1", "closing parenthesis"),
        ("int8[n=1..9,n*]", "1", "expected a number or a name"),
        ("int8[n=1..9", "1", "lacks its closing bracket"),
        ("int9[n=1..9]", "1", "unknown dtype 'int9'"),
        ("int8[n=1..9999,5000-n]", "1", "input 'a': the shape has a negative length (at n=5001)"),
        (f"int8[n=1..{2**63}]", "1", "a number overflows 64 bits"),
        ("int8[n=1..9]", f"n*{2**62}", "a formula overflows 64 bits (at n=2)"),
        (f"int8[{'(' * 999}n]", "1", "limit of 256 bytes"),
        (f"int8[{'1..1,' * 20}]", f"int8[{'1..1,' * 20}]", "limit of 32 ranges"),
        (f"int8[n=1..2,{'n,' * 999}]", "1", "more axes than the limit"),
        ("int8[n=1..100000,m=1..100000]", "1", "give 10000000000 calls, which passes the limit of 33554432"),
        (f"int8[0..{2**63 - 1}]", f"-{2**63 - 1}..{2**63 - 1}", "passes the limit of 33554432"),
        ("int8[n=2..999]", "int8[n+1]", "(at n=999; it is refused at all other points too)"),
    ],
)
def test_a_mistake_is_named(a, b, cause):
    with pytest.raises(ValueError, match=r"^entry 1: ") as refusal:
        bundle_of(a, b)
    assert cause in str(refusal.value)


def test_a_wrong_dtype_is_refused_at_the_first_point():
    with pytest.raises(ValueError, match=r"the call is refused: .*float32.*\(at n=1, m=1\)$"):
        kerna.precompile({"program": "x << 1", "inputs": {"x": "float32[n=1..4096,m=1..4096]"}})


def test_planning_a_wide_range_can_be_interrupted():
    def stop(*_):
        raise TimeoutError

    earlier = signal.signal(signal.SIGALRM, stop)
    try:
        signal.setitimer(signal.ITIMER_REAL, 0.2)
        with pytest.raises(TimeoutError):
            kerna.precompile({"program": SOFTMAX, "inputs": {"x": "float32[n=1..4096,m=1..8192]"}})
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, earlier)


def test_a_bundle_carries_its_ranges_and_rebuilds_from_them():
    line = {
        "program": "y = x * k; y, -x",
        "inputs": {"x": "float32[n=1..3000,5]", "k": 0.5},
        "outputs": ["x", None],
    }
    Path("m.jsonl").write_text(json.dumps({**line, "inputs": {"k": "0.5", "x": "Float32[n = 1..3000, 5]"}}))
    succeed("precompile", "m.jsonl", "-o", "m.kerna", "--threads", "1")
    assert json.dumps(line).encode() + b"\n" in Path("m.kerna").read_bytes()
    assert line["program"] in succeed("cache", "list", "m.kerna")
    succeed("precompile", "m.kerna", "-o", "again.kerna", "--threads", "5")
    assert Path("again.kerna").read_bytes() == Path("m.kerna").read_bytes()

    Path("m.jsonl").write_text(json.dumps(line).replace("n=1..3000", "n"))
    assert "m.jsonl: line 1: input 'x': the name n has no range" in refuse(
        "precompile", "m.jsonl", "-o", "m.kerna"
    )


def test_the_stored_sample_keeps_its_meaning():
    sample = Path(__file__).parents[1] / "deploy/fixtures/ranges.jsonl"
    context = kerna.Context(bundles=kerna.precompile(sample), jit=False)
    for rows in range(1, 41):
        x = np.full((rows, 256), rows, np.float32)
        np.testing.assert_array_equal(context.evaluate("x + r", x, x), 2 * x)
    for rows, k in itertools.product(range(1, 10), range(1, 6)):
        x = np.ones((rows, 8 * k), np.float32)
        np.testing.assert_array_equal(context.evaluate("sum(x, axis=1)", x), x.sum(axis=1))
    assert context.stats()["fallbacks"] == 0
