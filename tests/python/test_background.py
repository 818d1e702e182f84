"""Compiles in the background. tests/host/test_background.c has the races with fork, exit and freeing."""

import os
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse as sp

import kerna
from contexts import FOREIGN_TARGET, TARGETS, tuned_context

X = np.arange(600, dtype=np.float32).reshape(20, 30)


def counts(context):
    stats = context.stats()
    return stats["fallbacks"], stats["compiles"]


def run_python(code, **variables):
    """In a new process with the variable set. Returns what it printed on stderr."""
    command = [sys.executable, "-c", "import kerna, numpy as np\n" + textwrap.dedent(code)]
    variables = {**os.environ, "KERNA_JIT": "background", **variables}
    result = subprocess.run(command, env=variables, capture_output=True, text=True, timeout=300)
    assert result.returncode == 0, result.stderr
    return result.stderr


@pytest.mark.parametrize("target", TARGETS)
def test_a_first_call_is_evaluated_and_later_ones_are_not(target):
    context = kerna.Context(jit="background", target=target)
    program = context.compile("tanh(x / 99) * k")
    first = program(X, 2)
    context.wait_for_compiles()
    assert counts(context) == (1, 1)
    np.testing.assert_array_equal(program(X, 2), first)
    np.testing.assert_allclose(first, np.tanh(X / 99) * 2, rtol=1e-6)
    np.testing.assert_array_equal(context.compile(program.source)(X, 2), first)
    assert counts(context) == (1, 1)


def test_a_long_first_call_runs_on_threads_with_the_same_bits(rng):
    x, source = rng.random((3000, 2000), np.float32), "sum(exp(x), axis=0)"
    context = kerna.Context(jit="background", threads=3)
    expected = kerna.Context(plan="general", threads=1).evaluate(source, x)
    np.testing.assert_array_equal(context.evaluate(source, x), expected)
    assert context.stats()["fallbacks"] == 1


def test_more_kernels_than_are_kept_for_no_call_all_arrive():
    context = kerna.Context(jit="background", code_bytes=0)
    programs = [context.compile(f"x // {divisor}") for divisor in range(3, 303)]
    x = np.arange(1000, 1016, dtype=np.int32)
    counts_after = []
    for _ in range(3):
        for divisor, program in enumerate(programs, 3):
            np.testing.assert_array_equal(program(x), x // divisor)
        context.wait_for_compiles()
        counts_after.append(counts(context))
    assert counts_after[0][1] > 256
    assert counts_after[2] == counts_after[1]


def test_a_sparse_call_with_a_prelude_is_one_fallback():
    context = kerna.Context(jit="background")
    program, s, i = (
        context.compile("max(s[i + 1] * 2, axis=1)"),
        sp.csr_array(np.diag(X[1])),
        np.array([1, 2]),
    )
    for _ in range(2):
        assert program(s, i).tolist() == [64, 66]
        context.wait_for_compiles()
        assert context.stats()["fallbacks"] == 1 < context.stats()["compiles"]


def test_a_shape_that_becomes_steady_keeps_the_shared_kernel_until_its_own_has_come():
    context = tuned_context("steady_calls=5", jit="background")
    program, x = context.compile("sum(x, axis=1)"), np.ones((600, 7), np.float32)
    for each in x[:, :5].copy(), x:
        program(each)
        context.wait_for_compiles()
    assert "this plan is flexible" in program.dump(x)
    assert counts(context) == (2, 2)
    for _ in range(2):
        assert all(program(x).tolist() == [7] * 600 for _ in range(10))
        context.wait_for_compiles()
    assert "this plan is flexible" not in program.dump(x)
    assert counts(context) == (2, 3)


def test_true_blocks_whatever_the_variable_says(monkeypatch):
    for variable, jit, fallbacks in [
        ("", None, 0),
        ("background", None, 1),
        ("background", True, 0),
        ("off", "background", 1),
    ]:
        monkeypatch.setenv("KERNA_JIT", variable)
        context = kerna.Context(jit=jit)
        np.testing.assert_array_equal(context.evaluate("x + 1", X), X + 1)
        context.wait_for_compiles()
        assert counts(context) == (fallbacks, 1)


def test_bad_settings_name_the_good_ones(monkeypatch):
    with pytest.raises(TypeError, match="'background', not 'later'"):
        kerna.Context(jit="later")
    monkeypatch.setenv("KERNA_JIT", "later")
    with pytest.raises(ValueError, match=r"KERNA_JIT is 'later'.*background"):
        kerna.Context()


def test_stored_kernels_need_no_fallback(tmp_path):
    writer = kerna.Context(jit="background", cache_dir=tmp_path)
    writer.evaluate("x + 1", X)
    writer.wait_for_compiles()
    bundle = kerna.precompile({"program": "x + 1", "inputs": {"x": X}}, targets=TARGETS[0])
    for options in {"cache_dir": tmp_path}, {"bundles": bundle}:
        context = kerna.Context(jit="background", **options)
        np.testing.assert_array_equal(context.evaluate("x + 1", X), X + 1)
        assert counts(context) == (0, 0)
        for _ in range(2):
            np.testing.assert_array_equal(context.evaluate("x * x", X), X * X)
            context.wait_for_compiles()
            assert counts(context) == (1, 1)


def test_only_the_general_plan_keeps_the_routines_in_the_disk_cache(tmp_path):
    context = kerna.Context(jit="background", cache_dir=tmp_path)
    context.evaluate("x + 1", X)
    context.wait_for_compiles()
    assert len(list(tmp_path.glob("*.kernel"))) == 1
    for hits in 0, 1:
        context = kerna.Context(plan="general", cache_dir=tmp_path)
        np.testing.assert_array_equal(context.evaluate("x + 1", X), X + 1)
        assert (context.stats()["compiles"], context.stats()["disk_hits"]) == (0, hits)


def test_a_dump_shows_the_kernels_to_come_and_queues_none():
    context = kerna.Context(jit="background")
    for stage in "plan", "ir":
        dumps = [each.compile("sum(x)").dump(X, stage=stage) for each in (context, kerna.Context(jit=True))]
        assert dumps[0] == dumps[1]
    context.wait_for_compiles()
    assert counts(context) == (0, 0)


def test_errors_are_those_of_a_blocking_call():
    with pytest.raises(IndexError, match="index 20 is out of bounds"):
        kerna.Context(jit="background").evaluate("x[i]", X, np.array([20]))
    with pytest.raises(RuntimeError, match="this CPU cannot run"):
        kerna.Context(jit="background", target=FOREIGN_TARGET).evaluate("x + 1", X)


@pytest.fixture
def broken_package(tmp_path):
    """A folder with a copy of the package, whose code generator does not load."""
    package = Path(kerna.__file__).parent
    shutil.copytree(
        package, tmp_path / "kerna", ignore=shutil.ignore_patterns("libkerna-codegen*", "bin", "*.p")
    )
    # A wheel keeps the libraries that it brings beside the package.
    (tmp_path / "kerna.libs").symlink_to(package.with_name("kerna.libs"))
    [module] = package.glob("libkerna-codegen*.so")
    (tmp_path / "kerna" / module.name).write_bytes(b"not a library")
    return str(tmp_path)


def test_a_failure_that_nobody_waits_for_is_a_warning(broken_package):
    code = """
        import time
        kerna.evaluate("x + 1", np.ones(3))
        while kerna.stats()["pending_compiles"]:
            time.sleep(0.01)
    """
    [line] = run_python(code, PYTHONPATH=broken_package).splitlines()
    assert line.startswith("background: kernel")


def test_a_failure_is_reported_once_and_not_tried_again(broken_package):
    code = """
        import logging, pytest
        logging.basicConfig(level=logging.INFO)
        assert kerna.compile("x + 1")(np.ones(3)).tolist() == [2, 2, 2]
        with pytest.raises(RuntimeError, match=r"kernel \\w{16} failed to compile: cannot load.*x \\+ 1"):
            kerna.wait_for_compiles()
        for _ in range(3):
            assert kerna.compile("x + 1")(np.ones(3)).tolist() == [2, 2, 2]
            kerna.wait_for_compiles()
        stats = kerna.stats()
        assert (stats["failed_compiles"], stats["pending_compiles"], stats["fallbacks"]) == (1, 0, 4)
    """
    lines = run_python(code, PYTHONPATH=broken_package).splitlines()
    assert sum(line.startswith("WARNING:kerna:background: kernel") for line in lines) == 1
    assert all("evaluator:" in line and "failed to compile: cannot load" in line for line in lines[-3:])


@pytest.mark.parametrize("seconds", [0, 0.01, 0.05])
def test_python_forks_and_exits_during_compiles(seconds):
    code = f"""
        import logging, os, sys, time, warnings
        warnings.simplefilter("ignore", DeprecationWarning)  # of a fork with threads
        logging.basicConfig(level=logging.DEBUG)
        x = np.ones(9)

        def call_all(function):
            for count in range(1, 9):
                assert kerna.evaluate(f"{{function}}(x)" + " + x" * count, x)[0] == 1 + count

        call_all("abs")
        time.sleep({seconds})
        if os.fork() == 0:
            kerna.wait_for_compiles()
            call_all("abs")
            sys.exit(kerna.stats()["fallbacks"] != 8)
        assert os.wait()[1] == 0
        call_all("sqrt")
        kerna.Context().evaluate("x * x", x)
        time.sleep({seconds})
    """
    log = run_python(code)
    assert log.count("DEBUG:kerna:plan:") == 17
    assert "Traceback" not in log
