"""What the log says, and how it reaches `logging`."""

import json
import logging
import os
import re
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse as sp

import kerna
from command import needs_command, succeed
from contexts import TARGETS

pytestmark = needs_command

X = np.ones((20, 30), np.float32)
CALL = {"program": "x * k", "inputs": {"x": "float32[20,30]", "k": 2.5}}


@pytest.fixture
def log(caplog):
    """Gives the lines of one kind that have come so far."""
    caplog.set_level(logging.DEBUG, "kerna")
    return lambda kind="": [line for line in caplog.messages if line.startswith(kind)]


def call_in(line):
    return json.loads(line.partition("; call: ")[2])


def key_in(line):
    return re.search(r"kernel ([0-9a-f]{16})\b", line)[1]


def test_each_line_ends_with_the_calls_line_of_a_manifest(log, caplog, tmp_path):
    bundle = kerna.precompile(CALL)
    assert log("compile:")
    for options in {"cache_dir": tmp_path}, {"cache_dir": tmp_path}, {"bundles": bundle}, {"plan": "general"}:
        kerna.Context(**options).evaluate("x * k", X, 2.5)
    kinds = {(record.message.partition(":")[0], record.levelname) for record in caplog.records}
    assert kinds == {
        *((kind, "DEBUG") for kind in ("plan", "miss", "disk", "bundle")),
        *((kind, "INFO") for kind in ("compile", "evaluator")),
    }
    assert all(call_in(line) == CALL for line in log())


def test_the_key_is_that_of_perf_and_the_dump(log):
    context = kerna.Context(perf=True, jit="background")
    program = context.compile("x * k")
    program(X, 2.5)
    context.wait_for_compiles()
    program(X, 2.5)
    perf_map = Path(f"/tmp/perf-{os.getpid()}.map")
    names = perf_map.read_text()
    perf_map.unlink()
    [compiled], [evaluated] = log("compile:"), log("evaluator:")
    key = key_in(compiled)
    assert f"kerna {key} x * k\n" in names
    assert key in program.dump(X, 2.5)
    assert f"since kernel {key} is still compiling;" in evaluated
    assert call_in(compiled) == call_in(evaluated) == CALL


def test_the_command_dumps_a_logged_call(log):
    x = X.copy()
    kerna.Context().evaluate("x - y.T", x, X.T[::-1].copy(), out=x)
    [line] = log("compile:")
    assert key_in(line) in succeed("dump", line.partition("; call: ")[2])


@pytest.mark.parametrize("target", sorted({TARGETS[0], TARGETS[-1]}))
def test_each_call_that_a_bundle_lacks_has_a_line_that_mends_it(log, target):
    context = kerna.Context(jit=False, bundles=kerna.precompile(CALL, targets=target))
    program = context.compile("x * k")
    for x in X, X[:, ::7], X[:, ::7]:
        program(x, 2.5)
    first, second = log("evaluator:")
    assert first == second
    assert f"no bundle or cache has kernel {key_in(first)} for {target}, and the JIT is off;" in first
    context.load_bundle(kerna.precompile(call_in(first), targets=target))
    program(X[:, ::7], 2.5)
    assert key_in(log("bundle:")[-1]) == key_in(first)
    assert context.stats()["fallbacks"] == len(log("evaluator:")) == 2


def test_a_call_is_one_fallback_however_many_plans_it_runs(log):
    matrices = {f"s{i}": sp.csr_array(np.eye(30, k=i)) for i in range(24)}
    context = kerna.Context(plan="general")
    calls = [(" + ".join(matrices), matrices), ("s[i + 1] * 2", {"s": matrices["s0"], "i": np.array([1])})]
    assert "section 2 of" in context.compile(calls[0][0]).dump(**matrices)
    assert context.stats()["fallbacks"] == 0
    for count, (source, inputs) in enumerate(calls * 2, 1):
        context.evaluate(source, **inputs)
        assert context.stats()["fallbacks"] == len(log("evaluator:")) == count
    assert all("since the context's plan is general;" in line for line in log("evaluator:"))


def test_a_users_text_stays_text_on_one_line(log, tmp_path):
    source = 'y = x + 1  # "%s %n" \\ é\r\n\ny'
    (tmp_path / "two\nlines").write_text("")
    kerna.Context(cache_dir=tmp_path / "two\nlines").evaluate(source, X)
    assert "two?lines" in log("disk:")[0]
    assert all(line.isprintable() and call_in(line)["program"] == source for line in log())


def test_a_long_call_is_abridged(log):
    inputs = {f"x{i}": X for i in range(1000)}
    kerna.Context(plan="general").evaluate(" + ".join(inputs), **inputs)
    [line] = log("evaluator:")
    assert re.search(r"call: x0 \+ x1 .*\.\.\. with x0=float32\[20,30\], .*KERNA_RECORD", line)
    assert len(line) < 1000


def test_the_level_counts_from_the_next_call_on(caplog):
    program = kerna.Context(plan="general").compile("x + 1")
    program(X)
    for level, count in (logging.WARNING, 0), (logging.INFO, 1), (logging.WARNING, 1), (logging.DEBUG, 2):
        caplog.set_level(level)  # of the root
        program(X)
        assert len(caplog.messages) == count


def test_logging_is_left_to_the_host_to_import():
    code = """if True:
        import sys, kerna, numpy as np
        program, x = kerna.Context(plan="general").compile("x + 1"), np.ones(3)
        program(x)
        assert "logging" not in sys.modules
        import logging
        logging.basicConfig(level=logging.INFO, stream=sys.stdout)
        program(x[1:])
    """
    [line] = subprocess.check_output([sys.executable, "-c", code], text=True).splitlines()
    assert line.startswith("INFO:kerna:evaluator:")
    assert call_in(line)["inputs"] == {"x": "float64[2]"}


def test_stderr_has_the_same_lines_and_false_stops_both(log, capfd):
    kerna.Context(log=False).evaluate("x + 1", X)
    assert log() == []
    kerna.Context(log=True).evaluate("x + 1", X)
    assert capfd.readouterr().err.splitlines() == [f"kerna: {line}" for line in log()] != []


def test_a_call_that_fails_is_logged_and_keeps_its_error(log):
    with pytest.raises(IndexError, match="index 20"):
        kerna.Context().evaluate("x[i]", X, np.array([20]))
    assert len(log("compile:")) == 1


def test_a_handler_may_call_kerna_or_raise(log, monkeypatch):
    program, results = kerna.Context().compile("x + 1"), []

    def call_again(record):
        results.append(program(X).sum())
        return True

    def interrupt(record):
        raise KeyboardInterrupt

    monkeypatch.setattr(logging.getLogger("kerna"), "filters", [call_again])
    program(X)
    assert results == [2 * X.size] * len(log()) != []
    monkeypatch.setattr(logging.getLogger("kerna"), "filters", [interrupt])
    with pytest.raises(KeyboardInterrupt):
        program(X.T)


def test_no_line_is_lost_among_threads(log):
    context = kerna.Context(jit="background")

    def call_all():
        for count in range(200):
            context.evaluate("x" + " + x" * (count % 5 + 1), X)

    threads = [threading.Thread(target=call_all) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    context.wait_for_compiles()
    assert len(log("evaluator:")) == context.stats()["fallbacks"] >= 5
    assert len(log("compile:")) == context.stats()["compiles"] == 5
