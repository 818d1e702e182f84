"""A caller's value wins over a constant of the language that has its name."""

import collections
import decimal
import math
import sys

import numpy as np
import pytest

import kerna
from command import compute, needs_command
from reference import assert_same

X, WEIGHTS = np.array([1.0, 2.0]), np.array([0.2, 0.8])
NAMES = ["pi", "inf", "nan", "newaxis", "int", "float", "bool", "bool_", "uint8", "float32", "bfloat16"]


@pytest.mark.parametrize("name", NAMES)
def test_each_way_to_give_a_value(name):
    text, given = f"{name} * x", {name: WEIGHTS}
    script = {"kerna": kerna, "x": X, **given}
    exec(f"def local({name}): return kerna.evaluate({text!r})", script)
    results = [
        eval(f"kerna.evaluate({text!r})", script),
        script["local"](WEIGHTS * 2) / 2,
        kerna.evaluate(text, X, **given),
        kerna.evaluate(text, local_dict={"x": X}, **given),
        kerna.evaluate(text, X, local_dict=given),
        kerna.Context().evaluate(text, x=X, global_dict=given),
        kerna.compile(text)(X, **given),
        kerna.jit(eval(f"lambda {name}, x: {text}"))(WEIGHTS, X),
        kerna.jit(eval(f"lambda x: {text}", given))(X),
    ]
    for result in results:
        assert_same(result, WEIGHTS * X)


@pytest.mark.parametrize(
    "pi", [3, 3.14, True, [1, 2], (1, 2), range(2), np.float32(np.pi), np.float64(np.pi)]
)
def test_any_operand_wins(pi):
    x = np.float32([1, 2])
    assert_same(kerna.evaluate("pi * x"), np.multiply(pi, x))


def test_a_program_serves_calls_with_and_without():
    context = kerna.Context()
    program = context.compile("where(x > 1, inf, pi) + np.pi")
    for _ in range(2):
        assert program(X).tolist() == [2 * np.pi, np.inf]
        assert program(X, pi=0).tolist() == [np.pi, np.inf]
        assert program(X, inf=0).tolist() == [2 * np.pi, np.pi]
        assert program(inf=1, pi=2, x=X).tolist() == [2 + np.pi, 1 + np.pi]
    assert context.stats()["plans"] == 4
    assert program.input_names == ("x",)
    assert program.dump(X, pi=WEIGHTS) != program.dump(X)
    with pytest.raises(TypeError, match="no input 'nan'"):
        program(X, nan=1)


def test_the_name_acts_as_any_input():
    assert kerna.evaluate("pi += 1; pi", pi=X).tolist() == [2, 3]
    assert kerna.evaluate("y = pi; y += 1; y, pi") == (np.pi + 1, np.pi)
    assert kerna.evaluate("pi, x", 1, pi=2)["pi"] == 2
    assert kerna.evaluate("float32(float32)", float32=X).dtype == np.float32
    assert kerna.evaluate("pi = 2; pi * x", X, local_dict={"pi": 5}).tolist() == [2, 4]


def test_variables_that_repeat_a_constant_or_are_no_operands_keep_the_bundle_serving():
    text = "where(x > 1, nan, pi).astype(float32)[newaxis] < inf"
    bundle = kerna.precompile({"program": text, "inputs": {"x": X}})
    context = kerna.Context(jit=False, bundles=bundle)
    for scope in (vars(np), vars(math), {"inf": sys.stdin, "pi": "text", "nan": decimal.Decimal("nan")}):
        assert context.evaluate(text, X, global_dict=scope).tolist() == [[True, False]]
    assert (context.stats()["plans"], context.stats()["fallbacks"]) == (1, 0)


@pytest.mark.parametrize("value", [np.float32, np.dtype("i2"), int, True, 8, WEIGHTS, [1, 2]])
def test_a_text_that_needs_a_dtype_keeps_it(value):
    scope = {"x": X, "float": value, "int8": value}
    assert_same(kerna.evaluate("x.astype(float)", local_dict=scope), X)
    assert_same(kerna.evaluate("sum(x, k, dtype=int8)", X, k=0, global_dict=scope), np.int8(3))


@pytest.mark.parametrize(
    "inf", ["a", b"a", ["a"], [["a"]], (), [None], {}, np.str_("a"), np.array(["a"]), np.datetime64(0, "s")]
)
def test_a_variable_without_numbers_is_passed_over(inf):
    assert_same(kerna.evaluate("minimum(a, inf)", X), X)


def test_each_kind_of_variable_is_seen_when_no_input_is_missing():
    def cell(pi):
        return kerna.evaluate("pi"), lambda: (pi, kerna.evaluate("pi"))[1]

    class Body:
        pi = 3
        result = kerna.evaluate("pi")

    result, closure = cell(2)
    assert (result, closure(), Body.result) == (2, 2, 3)
    assert kerna.evaluate("pi", local_dict=collections.ChainMap({}, {"pi": 4})) == 4


def test_recording_and_rebuilding(tmp_path):
    def call_each(context):
        assert_same(context.evaluate("pi * x + inf", X, pi=WEIGHTS), X * np.inf)
        assert_same(context.evaluate("minimum(pi, inf)", inf=WEIGHTS), WEIGHTS)
        assert_same(context.evaluate("minimum(pi, inf)", pi=WEIGHTS), WEIGHTS)
        assert_same(context.evaluate("pi * x", X, pi=WEIGHTS), WEIGHTS * X)
        assert_same(context.evaluate("pi * x", X), np.pi * X)

    call_each(kerna.Context(record=tmp_path / "calls.jsonl"))
    assert len((tmp_path / "calls.jsonl").read_text().splitlines()) == 5
    rebuilt = kerna.Context(jit=False, bundles=kerna.precompile(kerna.precompile(tmp_path / "calls.jsonl")))
    call_each(rebuilt)
    assert rebuilt.stats()["fallbacks"] == 0


class TestCommand:
    pytestmark = needs_command

    def test_an_operand_wins(self):
        np.save("a.npy", WEIGHTS)
        assert_same(compute("pi * x + np.pi", "pi=a.npy", "x=2"), WEIGHTS * 2 + np.pi)
        assert_same(compute("-f", "-", "inf=a.npy", input=b"pi * inf"), np.pi * WEIGHTS)
