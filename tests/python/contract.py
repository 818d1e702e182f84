"""Checks that a jitted function returns what the plain one returns and has the same effects, in each tier."""

import dataclasses
import functools
import inspect
import types

import numpy as np
import pytest

from snapshots import assert_same_calls, observe_call

SIZES = {"small": 12, "large": 120_000}


class Cases:
    """Functions that are compared with their plain selves. Like a test, each asks for arguments by name."""

    def __init__(self):
        self._cases = []

    def __call__(self, function=None, *, raises=None):
        """`raises` is what the plain function raises, so that a faulty case cannot pass for agreement."""
        if function is None:
            return functools.partial(self, raises=raises)
        self._cases.append(pytest.param(function, raises, id=function.__name__))
        return function

    def as_test(self):
        @pytest.mark.parametrize("size", SIZES)
        @pytest.mark.parametrize(("function", "raises"), self._cases)
        def test(jit, function, raises, size):
            def make_arguments():
                arguments = named_arguments(SIZES[size])
                return {name: arguments[name] for name in inspect.signature(function).parameters}

            assert isinstance(assert_like_plain(jit, function, make_arguments), raises or type(None))

        return test


def named_arguments(size):
    return {
        "x": np.arange(size) % 7 - 2.0,
        "y": np.arange(size) % 5 + 1.0,
        "ints": np.arange(size) % 6,
        "matrix": (np.arange(size) % 11.0).reshape(-1, 4),
        "box": types.SimpleNamespace(u=np.ones(size)),
        "items": [np.ones(size), np.full(size, 2.0)],
        "table": {"w": np.ones(size)},
        "log": [],
    }


def three_calls(function, arguments):
    results = []
    for _ in range(3):
        yield observe_call(function, arguments.values(), lambda: arguments, results)


def assert_like_plain(jit, function, make_arguments):
    """Returns what the plain function first raises, if anything."""
    expected = list(three_calls(function, make_arguments()))
    assert_same_calls(three_calls(jit(function), make_arguments()), expected)
    return expected[0][1]


def assert_array(actual, expected):
    assert type(actual) is np.ndarray
    np.testing.assert_array_equal(actual, expected, strict=True)


@dataclasses.dataclass(frozen=True)
class Gain:
    k: object

    def apply(self, x):
        return x * self.k
