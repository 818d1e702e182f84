"""What `kerna bench` says of each kernel, the outputs that it and `dump` take, and ranges of integers."""

import os
from pathlib import Path

import numpy as np
import pytest

import kerna
from command import assert_equal, bench_kernels, compute, needs_command, plan_keys, refuse, succeed

pytestmark = needs_command

X = "x=float32[300,200]"
N = 300 * 200
S = "s=csr:float32[500,900]:entries=45000"


@pytest.fixture(autouse=True)
def default_plans(monkeypatch):
    monkeypatch.setenv("KERNA_TUNING", "strict=on")


def bench(*arguments, **options):
    return bench_kernels(succeed("bench", "--seconds=0", *arguments, **options))


def keys(kernels):
    return [kernel["key"] for kernel in kernels]


def work(kernel):
    return int(kernel["bytes"]), int(kernel["operations"])


@pytest.mark.parametrize(
    ("arguments", "size", "operations"),
    [
        (["x * k + 1", X, "k=2"], 8 * N, 2 * N),
        (["x + b", X, "b=float32[200]"], 8 * N + 800, N),
        (["x[::-1, ::2] + 1", X], 4 * N, N // 2),
        (["sum(x, axis=1)", X], 4 * N + 1200, N),
        (["x - max(x, axis=1, keepdims=True)", X], 8 * N, 2 * N),  # two stages read x
        (["x[1:] + x[:-1]", "x=float32[1001]"], 4004 + 4000, 1000),
        (["x * 2", X, "-o", "x"], 8 * N, N),
        (["a + b.T", "a=float32[1024,1024]", "b=float32[1024,1024]"], 12 << 20, 1 << 20),
        (["t[i]", "t=float32[30000,64]", "i=int64[1000]:values=0..29999"], 8000 + 2 * 256000, 1000),
        (["s * 2", S], 8 * 45000, 45000),
        # Values, indices, picked elements, pointers and sums; a check, a product and a sum
        (["s @ v", S, "v=float32[900]"], 12 * 45000 + 2000 + 2000, 3 * 45000),
    ],
)
@pytest.mark.parametrize("plan", ["specialized", "general"])
def test_a_kernel_has_its_bytes_and_operations(arguments, size, operations, plan):
    variables = {**os.environ, "KERNA_PLAN": plan}
    (kernel,) = bench(*arguments, env=variables)
    assert work(kernel) == (size, operations)
    assert (kernel["name"], kernel["steps"], kernel["share"]) == ("kernel0", "1", "100")
    assert kernel["note"] == ("  on the evaluator" if plan == "general" else "")
    assert [kernel["key"]] == plan_keys(succeed("dump", *arguments, env=variables))


def test_a_scatter_reads_and_writes_once_for_each_entry():
    kernels = bench("sum(s, axis=0)", "s=csr:float32[5000,9000]:entries=450000")
    assert (450000 * (4 + 4 + 2 * 8), 2 * 450000) in map(work, kernels)


def test_the_rates_follow_from_the_time():
    kernels = bench("x - sum(x)", "x=float32[1000,1000]")
    assert keys(kernels) == plan_keys(succeed("dump", "x - sum(x)", "x=float32[1000,1000]"))
    assert work(kernels[-1]) == (8000004, 1000000)
    assert sum(int(kernel["share"]) for kernel in kernels) == pytest.approx(100, abs=len(kernels))
    for kernel in kernels:
        nanoseconds = float(kernel["time"]) * {"s": 1e9, "ms": 1e6, "us": 1e3, "ns": 1}[kernel["unit"]]
        rates = float(kernel["gb"]), float(kernel["gop"])
        assert rates == pytest.approx([amount / nanoseconds for amount in work(kernel)], rel=0.01, abs=0.01)


def test_steps_that_share_a_kernel_add_up():
    (kernel,) = bench("a + 1, b + 1", "a=float32[1000]", "b=float32[3000]")
    assert (kernel["steps"], work(kernel)) == ("2", (32000, 4000))


def test_every_section_is_timed():
    program = "".join(f"s = s + a{i}\n" for i in range(12)) + "s"
    operands = [f"{name}=csr:float32[50,50]@0.05" for name in ["s", *(f"a{i}" for i in range(12))]]
    sections = succeed("dump", program, *operands).count("section ")
    assert sum(int(kernel["steps"]) for kernel in bench(program, *operands)) >= sections > 1


def test_a_call_with_no_work_has_no_table():
    assert "key" not in succeed("bench", "--seconds=0", "x + 1", "x=float32[0]", "-o", "x")


# Outputs


def array(*shape, **options):
    return np.ones(shape, **{"dtype": np.float32, **options})


A, B = array(64, 64), array(64, 64)


@pytest.mark.parametrize(
    ("program", "options", "out"),
    [
        ("a + b", ["-o", "float32[64,64]:order=F"], array(64, 64, order="F")),
        ("a + b", ["--output=out0=float64[64,64]"], array(64, 64, dtype=float)),
        ("a + b", ["-o", "float32[64,64]:strides=[-512,8]"], array(64, 128)[::-1, ::2]),
        ("a + b", ["-o", "float32[64,64]:bytes=swapped"], array(64, 64, dtype=">f4")),
        ("a + b", ["-o", "a"], A),
        ("a + b.T", ["-o", " out0 = b "], B),
        ("a = a + b; a", ["-o", "a=a"], A),
        ("a + b, a - b", ["-o", "b", "-o", "a"], (B, A)),
        ("s = a + b; d = a - b; s, d", ["-o", "d=a"], (None, A)),
    ],
)
def test_an_output_has_the_plan_that_it_has_in_python(program, options, out):
    arguments = [program, "a=float32[64,64]", "b=float32[64,64]"]
    plan = succeed("dump", *arguments, *options)
    assert plan == kerna.Context().compile(program).dump(A, B, out=out)
    assert plan != succeed("dump", *arguments)
    assert set(keys(bench(*arguments, *options))) == set(plan_keys(plan))


@pytest.mark.parametrize(
    "arguments",
    [
        ["s * 2", S, "-o", "s"],
        ["s * 2", S, "-o", "csr:float64[500,900]:entries=45000"],
        ["s * 2", S, "-o", "csr:float32[500,900]:entries=45000:index=int64"],
        ["s * 2", S, "-o", "float32[500,900]"],
        ["s + t", S, "t=csr:float32[500,900]@0.1", "-o", "csr:float64[500,900]@0.2"],
        ["s @ v", "s=csr:float32[900,900]@0.1", "v=float32[900]", "-o", "v"],
    ],
)
def test_outputs_of_sparse_calls(arguments):
    plan = succeed("dump", *arguments)
    assert set(keys(bench(*arguments))) == set(plan_keys(plan))
    assert ("in place" in plan) == (arguments[-1] == "s")


def test_each_run_in_place_starts_from_the_same_values_and_leaves_the_file_alone():
    """A second run on the first one's output would meet an index that is out of range."""
    np.save("i.npy", np.zeros(3 << 20, np.int64))  # large enough to be mapped
    before = Path("i.npy").read_bytes()
    assert bench("t[i] + 5", "t=int64[5]", "i=i.npy", "-o", "i")
    assert Path("i.npy").read_bytes() == before


@pytest.mark.parametrize("command", ["dump", "bench"])
@pytest.mark.parametrize(
    ("options", "cause", "status"),
    [
        (["-o", "y.npy"], "only run saves outputs", 2),
        (["-o", "x"], "1 -o for 2 outputs (p, q)", 1),
        (["-o", "r=x"], "no output 'r'", 1),
        (["-o", "p="], "lacks a spec", 1),
        (["-o", "p=y"], "the inputs: x, k", 1),
        (["-o", "p=2"], "must be a spec", 1),
        (["-o", "p=k"], "is a number", 1),
        (["-o", "x", "-o", "x"], "cannot both replace input 'x'", 1),
        (["-o", "p=float32[3]"], "has shape (3,)", 1),
        (["-o", "p=int32[300,200]"], "same_kind", 1),
    ],
)
def test_bad_outputs(command, options, cause, status):
    assert cause in refuse(command, "p = x * k; q = -x; p, q", X, "k=2", *options, status=status)


# Ranges of integers


@pytest.mark.parametrize(
    ("spec", "low", "high"),
    [
        ("int64[9000]", 0, 99),
        ("int64[9000]:values=0..299", 0, 299),
        ("int8[9000]:values=-128..127", -128, 127),
        ("int32[90,100]: Values = -3 .. 1_0 :order=F", -3, 10),
        ("int16[9000]:bytes=swapped:values=1000..1001", 1000, 1001),
        ("uint64[9000]:values=18446744073709551614..18446744073709551615", 2**64 - 2, 2**64 - 1),
        ("int32[]:values=7..7", 7, 7),
    ],
)
def test_integers_cover_their_range(spec, low, high):
    assert set(compute("i + 0", f"i={spec}").ravel().tolist()) == set(range(low, high + 1))


def test_the_widest_range_and_a_sparse_matrix():
    values = compute("i + 0", f"i=int64[1000]:values={-(2**63)}..{2**63 - 1}")
    assert values.min() < -(2**62) < 2**62 < values.max()
    assert compute("sum(s)", "s=csr:int32[9,9]:entries=20:values=3..3:index=int64") == 60


def test_the_default_range_gives_the_values_of_earlier_releases():
    assert_equal(compute("i + 0", "i=int32[5]", "--seed=3"), np.array([15, 50, 0, 26, 32], np.int32))


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ("int8[9]:values=0..128", "does not fit int8"),
        ("uint8[9]:values=-1..1", "does not fit uint8"),
        ("int8[9]:values=2..1", "ends before it starts"),
        ("int8[9]:0..5", "is written :values=LOW..HIGH"),
        ("int8[n=1..9]", "ranges are for the lines of a manifest"),
        ("int8[9]:values=5", "such as 0..999"),
        ("int8[9]:values=..5", "such as 0..999"),
        ("int8[9]:values=0..1.5", "such as 0..999"),
        ("int8[9]:values=0..1:values=0..1", "twice"),
        ("float32[9]:values=0..1", "only a spec of integers"),
    ],
)
def test_bad_ranges(spec, cause):
    assert cause in refuse("bench", "i + 1", f"i={spec}")


def test_an_index_out_of_range_points_to_the_setting():
    assert ":values=LOW..HIGH" in refuse("bench", "t[i]", "t=float32[3]", "i=int64[99]")
