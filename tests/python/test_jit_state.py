"""A jitted function sees every change between its calls, and its own changes stay."""

import numpy as np
import pytest

from contract import Gain, assert_array


def test_a_method_rebinds_an_attribute(jit):
    class Decay:
        u = np.ones(4)

        @jit
        def step(self):
            self.u = self.u - 0.5 * self.u
            return self.u.sum()

    decay = Decay()
    assert [decay.step() for _ in range(3)] == [2, 1, 0.5]
    assert_array(decay.u, np.full(4, 0.125))


def test_a_method_updates_an_attribute(jit):
    class Decay:
        u = np.ones(10_000)

        @jit
        def step(self):
            self.u *= 0.5
            return self.u.mean()

    decay = Decay()
    assert [decay.step() for _ in range(3)] == [0.5, 0.25, 0.125]
    assert decay.u is Decay.u


def test_a_generator_argument_draws_anew(jit):
    noisy = jit(lambda x, rng: x + rng.normal(size=x.shape))
    rng, twin = np.random.default_rng(0), np.random.default_rng(0)
    for _ in range(3):
        assert_array(noisy(np.ones(8), rng), 1 + twin.normal(size=8))


def test_a_global_generator_draws_anew(jit):
    noisy = jit(eval("lambda x: x + rng.normal(size=x.shape)", {"rng": np.random.default_rng(0)}))
    twin = np.random.default_rng(0)
    for _ in range(3):
        assert_array(noisy(np.ones(8)), 1 + twin.normal(size=8))


def test_equal_dataclasses_with_fields_of_other_types(jit):
    amplify, x = jit(lambda x, c: x * c.k), np.full(4, 3, np.uint8)
    assert_array(amplify(x, Gain(100)), np.full(4, 44, np.uint8))
    assert_array(amplify(x, Gain(100.0)), np.full(4, 300.0))


def test_equal_numbers_of_other_types(jit):
    multiply, x = jit(lambda x, k: x * k), np.array([True, False] * 4)
    for k in [1, 1.0, True, np.float32(1), np.int8(1), 1 + 0j, np.array(1), 1]:
        assert_array(multiply(x, k), x * k)


@pytest.mark.parametrize(
    ("attribute", "replacement", "expected"),
    [
        ("__code__", (lambda x, scale, *, shift: x - scale).__code__, -1.0),
        ("__defaults__", (5,), 6.0),
        ("__kwdefaults__", {"shift": 7}, 9.0),
    ],
    ids=["code", "defaults", "keyword defaults"],
)
def test_a_reloaded_helper(jit, attribute, replacement, expected):
    def helper(x, scale=2, *, shift=1):
        return x * scale + shift

    function = jit(lambda x: helper(x))
    for _ in range(2):
        assert_array(function(np.ones(4)), np.full(4, 3.0))
    setattr(helper, attribute, replacement)
    assert_array(function(np.ones(4)), np.full(4, expected))


def test_nan_to_num_in_place(jit):
    @jit
    def clean(x):
        y = x * 2
        np.nan_to_num(y, False)
        return y

    @jit
    def clean_argument(y):
        np.nan_to_num(y, False)
        return y

    for _ in range(2):
        x = np.array([1, np.nan, 3])
        assert_array(clean(x), np.array([2.0, 0, 6]))
        assert clean_argument(x) is x
        assert_array(x, np.array([1.0, 0, 3]))


@pytest.mark.parametrize(
    "change",
    [
        "shift = 5",
        "weights[0] = 9",
        "weights.resize((2, 1, 2))",
        "weights = weights.astype(np.float32)",
        "steps[0] = 4",
        "options['scale'] = 3",
        "Settings.bias = 2",
        "settings.bias = 2",
        "Settings.bias = property(lambda self: 8)",
        "abs = np.negative",
        "np = type('Other', (), {'maximum': np.minimum})",
    ],
)
def test_a_change_to_what_a_function_reads(jit, change):
    scope = {"np": np, "shift": 1, "weights": np.ones((2, 2)), "steps": [1], "options": {"scale": 2}}
    exec("class Settings: bias = 1\nsettings = Settings()", scope)
    text = "lambda x: np.maximum(abs(x), shift) * weights + steps[0] * options['scale'] + settings.bias"
    function, x = eval(text, scope), np.array([-3.0, 2])
    jitted = jit(function)
    for _ in range(2):
        assert_array(jitted(x), function(x))
    exec(change, scope)
    assert_array(jitted(x), function(x))


def test_a_rebound_cell(jit):
    scale = 0
    function = jit(lambda x: x * scale)
    for value in (1, 2, 2.5, np.arange(4)):
        scale = value
        assert_array(function(np.ones(4, int)), np.ones(4, int) * value)


def test_a_result_is_the_callers_to_change(jit):
    function = jit(lambda x: (np.arange(4.0), np.zeros_like(x), x + 1))
    for _ in range(3):
        results = function(np.ones(4))
        assert [result.tolist() for result in results] == [[0, 1, 2, 3], [0] * 4, [2] * 4]
        for result in results:
            result.fill(9)
