"""Rewritten code does what the original does. The standard library gives code in many styles."""

import argparse
import calendar
import difflib
import dis
import fractions
import inspect
import statistics
import textwrap
import types

import numpy as np
import pytest

from kerna._bytecode.assembly import assemble, disassemble
from kerna._bytecode.liveness import last_reads
from kerna._deferred import calls, hooks
from tiers import deferred


def code_in(module):
    pending = [compile(inspect.getsource(module), module.__file__, "exec")]
    for code in pending:
        pending += [constant for constant in code.co_consts if isinstance(constant, types.CodeType)]
    return pending


@pytest.mark.parametrize("module", [argparse, difflib, statistics])
def test_code_survives_being_taken_apart(module):
    for code in code_in(module):
        again = assemble(code, disassemble(code), code.co_consts, 0)
        assert again.co_code == code.co_code
        assert list(again.co_positions()) == list(code.co_positions())
        assert handlers_of(again) == handlers_of(code)


def handlers_of(code):
    entries = dis.Bytecode(code).exception_entries
    return {offset: entry[2:] for entry in entries for offset in range(entry.start, entry.end, 2)}


def use_the_library():
    parser = argparse.ArgumentParser(prog="tool", exit_on_error=False)
    parser.add_argument("-n", "--number", type=int, nargs="*", help="some numbers " * 9)
    parser.add_argument("name", choices=["a", "b"])
    try:
        parser.parse_args(["c"])
    except argparse.ArgumentError as error:
        refusal = str(error)
    text = textwrap.__doc__ + statistics.__doc__
    return (
        (parser.parse_args(["a", "-n", "1", "2"]), parser.format_help(), refusal),
        difflib.SequenceMatcher(None, text[:900], text[50:1000].swapcase().lower()).get_opcodes(),
        textwrap.fill(text, 37),
        calendar.TextCalendar().formatyear(2000),
        statistics.quantiles([fractions.Fraction(i * i, 7) for i in range(50)], n=5),
        fractions.Fraction(np.pi).limit_denominator(1000),
    )


@pytest.mark.parametrize("idle_rounds", [0, 2, 10**9])
def test_the_library_works_when_it_is_followed(monkeypatch, idle_rounds):
    followed = set()
    monkeypatch.setattr(calls, "is_users", lambda function, _: followed.add(function.__code__) is None)
    monkeypatch.setattr(hooks, "_IDLE_ROUNDS", idle_rounds)
    assert deferred(use_the_library)() == use_the_library()
    assert len(followed) > 20


def leaves_loops_in_every_way(x, limit):
    y, seen = x * 2, []
    pair = (y, y + 1)
    for i in range(12):
        try:
            for j in range(12):
                if j == i:
                    break
                if j % 5 == 4:
                    continue
                y[j] += pair[1][i]
                seen.append([k for k in range(j) if k != limit])
                if i * j == limit:
                    return y, seen
            else:
                seen.append("never")
            seen.append(1 // (i - 7))
        except ZeroDivisionError:
            late = y * 3
        finally:
            seen.append(i)
        while limit % 2 and len(seen) % 9:
            seen.append(None)
    return late + pair[0], seen


@pytest.mark.parametrize("limit", [-1, -2, 63, 110])
def test_a_loop_goes_on_without_its_hooks(limit):
    x = np.arange(20.0)
    np.testing.assert_equal(
        deferred(leaves_loops_in_every_way, least_elements=20)(x, limit), leaves_loops_in_every_way(x, limit)
    )


def test_last_reads():
    def function(once, in_loop, in_handler):
        try:
            print(once)
            print(in_handler)
            for _ in range(3):
                print(in_loop)
        except ValueError:
            raise KeyError(in_handler) from None

    steps = disassemble(function.__code__)
    for step in steps:
        step.name = step.name.removesuffix("_BORROW")
    first = function.__code__.co_firstlineno
    found = {(step.value, step.position.lineno - first) for step in last_reads(steps)}
    assert found == {("once", 2), ("in_handler", 7)}
