"""Threads share what Kerna makes. With a GIL they take turns, and in a free-threaded Python they do not."""

import contextlib
import contextvars
import gc
import logging
import os
import subprocess
import sys
import sysconfig
import threading
import types
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import scipy.sparse as sp

import kerna
from kerna._deferred.tape import LEAST_ELEMENTS
from reference import assert_same
from tiers import deferred

THREADS = 6
PATIENCE = 120  # seconds, after which a wait is taken for a deadlock


@pytest.fixture(autouse=True)
def short_turns():
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    yield
    sys.setswitchinterval(interval)


def together(work, threads=THREADS):
    """Start `work` on all threads at once, each with a generator of its own. Return the results."""
    barrier = threading.Barrier(threads, timeout=PATIENCE)

    def start(seed):
        rng = np.random.default_rng(seed)
        barrier.wait()
        return work(rng)

    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(start, range(threads)))


@contextlib.contextmanager
def meanwhile(action, most_times, pause=0.0):
    """Repeat an action on another thread. With no limit, it could starve the others on a busy machine."""
    is_over = threading.Event()

    def repeat():
        for _ in range(most_times):
            action()
            if is_over.wait(pause) if pause else is_over.is_set():
                break

    with ThreadPoolExecutor(1) as pool:
        repeating = pool.submit(repeat)
        try:
            yield
        finally:
            is_over.set()
        repeating.result()


def whole_numbers(rng, *shape):
    """Their sums and products are exact, in any order."""
    return rng.integers(-9, 10, shape).astype(float)


def output_of(code):
    variables = {name: value for name, value in os.environ.items() if name != "PYTHON_GIL"}
    command = [sys.executable, "-W", "error", "-c", code]
    return subprocess.check_output(command, env=variables, text=True, timeout=PATIENCE).strip()


@pytest.mark.skipif(not sysconfig.get_config_var("Py_GIL_DISABLED"), reason="this Python has a GIL")
def test_the_gil_stays_off():
    code = "import sys, kerna; print(kerna.evaluate('a + 1', 2), sys._is_gil_enabled())"
    assert output_of(code) == "3 False"


# Programs and contexts


def test_a_program_and_its_variants():
    context = kerna.Context()
    programs = [context.compile("y = x * pi; y, sum(x)") for _ in range(40)]

    def work(rng):
        for program in programs:
            x = whole_numbers(rng, rng.choice([8, 5000]))
            assert_same(program(x)["y"], x * np.pi)
            out = np.empty_like(x)
            assert program(x, pi=3, out=(out, None))[1] == x.sum()
            assert_same(out, x * 3)

    together(work)


def test_threads_that_start_at_once_share_the_default_context():
    code = f"""if True:
        import threading, kerna
        barrier = threading.Barrier({THREADS})
        def work(count):
            barrier.wait()
            kerna.evaluate("x" + " + x" * count, 1.0)
        threads = [threading.Thread(target=work, args=[count]) for count in range({THREADS})]
        for step in threading.Thread.start, threading.Thread.join:
            for thread in threads:
                step(thread)
        print(kerna.stats()["plans"])
    """
    assert output_of(code) == str(THREADS)


@pytest.mark.parametrize("mode", [True, "background"])
def test_a_context_whose_settings_change(mode):
    context = kerna.Context(jit=mode)

    def work(rng):
        for _ in range(60):
            x = whole_numbers(rng, 50_000)
            context.set_threads(int(rng.integers(1, 3)))
            context.set_pool_limit(int(rng.integers(2**22)))
            assert_same(context.evaluate("x * x + 1", x), x * x + 1)
        return x, context.evaluate("x * x + 1", x)

    with meanwhile(context.trim_pool, 200, pause=1e-3):
        results = together(work)
    context.wait_for_compiles()
    assert context.stats()["failed_compiles"] == 0
    for x, result in results:  # They outlive the threads that made them.
        assert_same(result, x * x + 1)


def test_evaluate_finds_each_threads_own_variables():
    def work(rng):
        for _ in range(150):
            x, pi = whole_numbers(rng, 8), int(rng.integers(100, 200))
            padding = " " * rng.integers(400)  # There are more texts than are remembered.
            assert_same(kerna.evaluate("x + pi" + padding), x + pi)

    together(work)


def test_sparse_operands():
    dense = whole_numbers(np.random.default_rng(0), 60, 50)
    dense[dense < 6] = 0
    matrices = [kind(dense) for kind in (sp.csr_array, sp.csc_array, sp.coo_array)]
    program = kerna.Context().compile("s @ x, s * k")

    def work(rng):
        for _ in range(60):
            x, k = whole_numbers(rng, 50), float(rng.integers(1, 9))
            product, scaled = program(matrices[rng.integers(len(matrices))], x, k)
            np.testing.assert_array_equal(product, dense @ x)
            np.testing.assert_array_equal(scaled.toarray(), dense * k)

    together(work)


def test_a_list_that_another_thread_changes():
    """A call sees the list as it was at one moment."""
    program, numbers = kerna.compile("min(a), max(a)"), [1000]
    rng = np.random.default_rng(0)

    def refill():
        length = int(rng.integers(1000, 20_000))
        numbers[:] = [length] * length

    def work(rng):
        for _ in range(300):
            least, most = program(numbers)
            assert 1000 <= least == most < 20_000

    with meanwhile(refill, 2000):
        together(work, threads=2)


@pytest.mark.parametrize("name", ["numpy.ma", "scipy.sparse"])
def test_a_module_that_another_thread_is_still_importing(name, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, name, types.ModuleType(name))
        result = kerna.evaluate("a + 1", range(3))
    assert_same(result, np.arange(1, 4))


# The log


def test_no_line_is_lost_while_the_collector_runs(caplog, tmp_path):
    """Threads wait for each other's kernels, and log as they load them from the disk."""
    caplog.set_level(logging.DEBUG, "kerna")
    contexts = [kerna.Context(cache_dir=tmp_path) for _ in range(40)] + [kerna.Context(plan="general")]

    def work(rng):
        for context in contexts:
            x = whole_numbers(rng, 8)
            assert_same(context.evaluate("x * 3 - 1", x), x * 3 - 1)

    with meanwhile(gc.collect, 20, pause=1e-3):
        together(work)
    for kind, counter in ("disk:", "disk_hits"), ("evaluator:", "fallbacks"):
        count = sum(line.startswith(kind) for line in caplog.messages)
        assert count == sum(context.stats()[counter] for context in contexts) > 0


def test_threads_find_the_logger_at_once():
    code = f"""if True:
        import logging, logging.handlers, threading, kerna
        handler = logging.handlers.BufferingHandler(10**6)
        logging.basicConfig(level=logging.INFO, handlers=[handler])
        program, barrier = kerna.Context(plan="general").compile("x + 1"), threading.Barrier({THREADS})
        def work():
            barrier.wait()
            for x in range(50):
                program(x)
        threads = [threading.Thread(target=work) for _ in range({THREADS})]
        for step in threading.Thread.start, threading.Thread.join:
            for thread in threads:
                step(thread)
        print(sum(record.getMessage().startswith("evaluator:") for record in handler.buffer))
    """
    assert output_of(code) == str(50 * THREADS)


# kerna.jit


def pure(x, k):
    y = x * k + 1
    return y - y.max()


def updates(x, k):
    x += k
    return x * x


def branches(x, k):
    y = x * k + 1
    if y.max() > 0:
        y -= x
    return y * 2


def loops_over_scalars(x, k):
    return np.float64(sum(float(item) * k for item in x[:5]))


@pytest.mark.parametrize("function", [pure, updates, branches, loops_over_scalars])
def test_a_jitted_function_of_each_tier(function, jit):
    jitted = jit(function)

    def work(rng):
        for _ in range(40):
            x, k = whole_numbers(rng, rng.choice([8, LEAST_ELEMENTS])), float(rng.integers(1, 9))
            twin = x.copy()
            assert_same(jitted(x, k), function(twin, k), signed_zeros=False)
            assert_same(x, twin)

    together(work)


def test_a_strict_function_that_keeps_being_traced():
    jitted = kerna.jit(lambda x, name: x * len(name), strict=True)

    def work(rng):
        for _ in range(100):
            x, length = whole_numbers(rng, 8), int(rng.integers(1, 4))
            name = "".join(rng.choice(list("abcdefgh"), length))  # There are more than a store keeps.
            assert_same(jitted(x, name), x * length)

    together(work)


def test_explain_learns_the_templates_that_other_threads_use():
    jitted, x = deferred(branches), whole_numbers(np.random.default_rng(0), LEAST_ELEMENTS)

    def work(rng):
        for _ in range(300):
            assert_same(jitted(x[:8], 2.0), branches(x[:8], 2.0))

    with meanwhile(lambda: kerna.jit(branches).explain(x, 2.0), 50):
        together(work, threads=3)


def test_a_plain_functions_arguments_may_change_meanwhile():
    jitted, shared = kerna.jit(lambda k, state: locals()["k"] + 1), {"history": [[np.ones(1)]]}

    def replace():
        shared["history"] = [[np.ones(1)]]
        shared["history"][0] = {"x": np.ones(1)}

    def work(rng):
        assert [jitted(k, shared) for k in range(10_000)] == list(range(1, 10_001))

    with meanwhile(replace, 20_000):
        together(work, threads=2)


def test_a_plain_function_warns_once():
    jitted = kerna.jit(loops_over_scalars)
    with pytest.warns(kerna.PerformanceWarning) as caught:
        results = together(lambda rng: [jitted(np.ones(8), 2.0) for _ in range(10)])
    assert results == [[10] * 10] * THREADS
    assert len(caught) == 1


def test_threads_that_trace_at_once_use_up_one_trace(monkeypatch):
    threads, settings = 12, {"scale": 2}
    barrier, turn = threading.Barrier(threads, timeout=PATIENCE), threading.Lock()
    jitted, x = kerna.jit(lambda x: x * settings["scale"]), np.ones(8)
    add = jitted._subject.store.add

    def add_in_turn(*call):
        barrier.wait()
        with turn:
            return add(*call)

    with monkeypatch.context() as patch:
        patch.setattr(jitted._subject.store, "add", add_in_turn)
        reports = together(lambda rng: jitted.explain(x), threads)
    settings["scale"] = 3
    assert {report.splitlines()[0] for report in (*reports, jitted.explain(x))} == {"tier: replay"}
    assert_same(jitted(x), x * 3)


def test_a_thread_that_inherits_a_traces_context_is_no_part_of_it():
    """In a free-threaded Python every new thread inherits the context variables of the one that starts it."""
    double, results = kerna.jit(lambda x: x * 2), []

    def function(x):
        with ThreadPoolExecutor(1) as pool:
            results.append(pool.submit(contextvars.copy_context().run, double, np.ones(3)).result())
        return double(x)

    assert_same(kerna.jit(function).trace(np.ones(2))(np.arange(2.0)), np.array([0.0, 2.0]))
    assert type(results[0]) is np.ndarray
    assert_same(results[0], np.full(3, 2.0))


def test_a_call_from_another_thread_on_a_traced_value_is_traced():
    double = kerna.jit(lambda x: x * 2, strict=True)

    def function(x):
        with ThreadPoolExecutor(1) as pool:
            return pool.submit(contextvars.copy_context().run, double, x).result() + 1

    assert_same(kerna.jit(function).trace(np.ones(2))(np.arange(2.0)), np.array([1.0, 3.0]))
