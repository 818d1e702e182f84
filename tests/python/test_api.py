"""The Python interface: arguments, results, contexts, memory and threads."""

import array
import copy
import gc
import pickle
import re
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import kerna
from contexts import FOREIGN_TARGET, TARGETS
from reference import assert_same

MIB = 2**20
X = np.arange(6, dtype=np.float32).reshape(2, 3)


def test_names():
    program = kerna.compile("d = (x - mean) / größe; lo = min(d); lo, d * x")
    assert program.input_names == ("x", "mean", "größe")
    assert program.output_names == ("lo", "out1")
    assert kerna.compile("y = x + 1").output_names == ("y",)
    assert "größe" in repr(program)


def test_names_are_normalized_as_in_python():
    micro = "\N{MICRO SIGN}"
    results = kerna.evaluate(f"{micro}2 = {micro} * 2; {micro}2,", **{micro: 3})
    assert results[f"{micro}2"] == results["\N{GREEK SMALL LETTER MU}2"] == 6


def test_inputs_by_position_or_name():
    program = kerna.compile("a - source")
    for result in (program(X, 1), program(X, source=1), program(source=1, a=X, out=None)):
        assert_same(result, X - 1)
    assert_same(kerna.evaluate("a - source", source=1, a=X), X - 1)


def test_text_as_people_paste_it():
    lines = ["# scale", "y = np.maximum(x,", "    2)  # floor", "", "y *= 2;", "y.sum(1)"]
    source = "\ufeff" + "".join(f"    {line}\r\n" for line in lines)
    assert_same(kerna.evaluate(source, X), np.float32([12, 24]))


def test_augmented_assignment_leaves_the_input_alone():
    x = X.copy()
    assert_same(kerna.evaluate("x += 1; x", x), X + 1)
    assert_same(x, X)


def test_results_take_positions_and_names():
    results = kerna.evaluate("lo = min(a); hi = max(a); lo, hi", a=X)
    assert isinstance(results, tuple)
    assert results == results[:] == (0, 5)
    assert (results["hi"], results[-2]) == (5, 0)
    assert pickle.loads(pickle.dumps(results))["hi"] == 5
    with pytest.raises(KeyError, match="middle"):
        results["middle"]
    assert len(kerna.evaluate("a,", X)) == 1


def test_a_result_without_axes_is_a_scalar_unless_it_was_given():
    assert type(kerna.evaluate("sum(a)", X)) is np.float32
    assert_same(kerna.evaluate("k + 1", 2), np.int64(3))
    out = np.empty((), np.float64)
    assert kerna.evaluate("sum(a)", X, out=out) is out
    assert out == 15


def test_out_may_leave_some_outputs_to_kerna():
    out = np.empty_like(X)
    first, second = kerna.evaluate("a + 1, a * 2", X, out=(None, out))
    assert second is out
    assert_same(first, X + 1)
    assert_same(second, X * 2)


def test_repeated_outputs_are_separate_arrays():
    first, second = kerna.evaluate("b = a + 1; b, b", X)
    assert not np.shares_memory(first, second)


@pytest.mark.parametrize(
    "value",
    [
        [1, 2, 3],
        (0.5, 1, 2),
        range(3),
        array.array("h", [1, 2, 3]),
        np.int8(3),
        np.float64(3),
        np.longlong(3),
        3,
        True,
    ],
    ids=repr,
)
def test_other_inputs_mean_what_they_do_to_numpy(value):
    assert_same(kerna.evaluate("a * b", X, value), X * value)


def test_memory_maps_are_used_in_place(tmp_path):
    mapped = np.memmap(tmp_path / "x", np.float32, "w+", shape=X.shape)
    assert kerna.evaluate("a + b", X, mapped, out=mapped) is mapped
    assert_same(np.fromfile(tmp_path / "x", np.float32), X.ravel())


def test_calls_leave_reference_counts_alone():
    x, out, number = X.copy(), X.copy(), float("2.5")
    program = kerna.compile("a * k, a")
    gc.collect()
    before = [sys.getrefcount(item) for item in (x, out, number, program, x.dtype)]
    for _ in range(20):
        program(x, k=number)
        program(x, number, out=(out, None))
        program.dump(x, number)
        with pytest.raises(ValueError, match="shape"):
            program(x, number, out=(None, out[0]))
        with pytest.raises(TypeError, match="twice"):
            program(x, number, k=number)
    gc.collect()
    assert [sys.getrefcount(item) for item in (x, out, number, program, x.dtype)] == before


def test_programs_pickle_and_copy():
    program = kerna.compile("a + 1")
    assert_same(pickle.loads(pickle.dumps(program))(X), X + 1)
    assert copy.deepcopy(program) is program


def test_dump_shows_that_a_gather_sinks_through_the_work_before_it():
    table, ids = np.ones((1000, 64), np.float32), np.zeros(32, np.int64)
    lines = kerna.Context().compile("exp(table)[ids] * k").dump(table, ids, 0.5, stage="tensors").splitlines()
    assert lines[0] == "t0: float32[1000, 64] = input 0  # table"
    assert any(re.search(r"= t\d+\[.*\(t\d+ < 1000\), i\d\]$", line) for line in lines)
    (exp,) = (line for line in lines if "exp(" in line)
    assert re.search(r"float32\[32, (1, )?64\]", exp)
    assert any(line.endswith("float32[] = scalar 1") for line in lines)  # with no value, since k may change


def test_dump_runs_nothing():
    context = kerna.Context()
    program, x = context.compile("a + 1"), np.ones(1000, np.float32)
    assert program.dump(x) == program.dump(a=x, stage="plan")
    assert "fadd <" in program.dump(x, stage="ir", out=x)
    assert "fadd <" in program.dump(x, stage="opt")
    assert "ret" in program.dump(x, stage="asm")
    assert (x == 1).all()


def test_a_foreign_target_dumps_but_does_not_run():
    program = kerna.Context(target=FOREIGN_TARGET).compile("a + 1")
    assert "add" in program.dump(X, stage="asm")
    with pytest.raises(RuntimeError, match=FOREIGN_TARGET):
        program(X)


def test_contexts_count_apart():
    one, other = kerna.Context(), kerna.Context()
    for _ in range(3):
        one.evaluate("a + 1", X)
    assert (one.stats()["compiles"], one.stats()["plans"]) == (1, 1)
    assert other.stats()["compiles"] == 0
    assert {"compiles", "disk_hits", "bundle_hits"} <= kerna.stats().keys()


def test_an_option_wins_over_the_environment(monkeypatch, capfd):
    monkeypatch.setenv("KERNA_THREADS", "5")
    monkeypatch.setenv("KERNA_TARGET", FOREIGN_TARGET)
    monkeypatch.setenv("KERNA_LOG", "1")
    assert (kerna.Context().get_threads(), kerna.Context().target) == (5, FOREIGN_TARGET)
    context = kerna.Context(threads=3, target=TARGETS[0], log=False)
    assert (context.get_threads(), context.target) == (3, TARGETS[0])
    context.evaluate("a + 1", X)
    assert capfd.readouterr().err == ""
    kerna.Context(target=TARGETS[0]).evaluate("a + 1", X)
    assert "compile" in capfd.readouterr().err


def test_set_threads():
    before = kerna.get_threads()
    kerna.set_threads(before + 1)
    assert kerna.get_threads() == before + 1
    kerna.set_threads(before)


def test_large_results_return_to_the_pool_with_their_last_view():
    context, x = kerna.Context(), np.ones(MIB, np.float64)
    view = context.evaluate("a + 1", x)[10:]
    assert context.stats()["pool_bytes"] < 8 * MIB
    del view
    assert context.stats()["pool_bytes"] >= 8 * MIB
    context.trim_pool()
    assert context.stats()["pool_bytes"] == 0
    context.set_pool_limit(MIB)
    context.evaluate("a + 1", x)
    assert context.stats()["pool_bytes"] <= MIB


def test_programs_and_results_outlive_their_context():
    program = kerna.Context(pool_bytes=0).compile("a + 1")
    result = program(np.ones(MIB))
    del program
    gc.collect()
    result.flags.writeable = False
    result.flags.writeable = True
    result += 1
    assert (result == 3).all()


def test_long_calls_release_the_interpreter():
    program, ones = kerna.compile("sum(a)"), np.broadcast_to(1.0, 10**7)
    program(ones)
    ran_beside, go = [], threading.Event()
    other = threading.Thread(target=lambda: ran_beside.append(go.wait()))
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)  # so that the other thread runs only if a call lets it
    try:
        other.start()
        go.set()
        for _ in range(1000):
            if not ran_beside:
                program(ones)
        assert ran_beside
    finally:
        sys.setswitchinterval(interval)
        other.join()


def test_many_threads_share_a_program():
    program = kerna.Context().compile("sum(a * k)")
    lengths = range(1, 600_000, 5003)
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(lambda n: program(np.ones(n), 3), lengths)) == [3 * n for n in lengths]
