"""kerna.jit notices when a value from outside the function changes."""

import collections
import functools
import types
import typing

import numpy as np
import pytest

import kerna
from reference import assert_same
from tiers import counting

X = np.arange(1.0, 4)


def module_of(text):
    module = types.ModuleType("models")
    exec(text, vars(module))
    return module


def assert_follows(function, change, *statics):
    jitted = kerna.jit(function)
    before = function(*statics, X)
    assert_same(jitted(*statics, X), before)
    change()
    after = function(*statics, X)
    assert not np.array_equal(before, after)
    assert_same(jitted(*statics, X), after)


@pytest.mark.parametrize("calls", [1, 3])
def test_an_attribute_that_is_set_lazily(calls):
    @kerna.jit
    def function(s, x):
        if getattr(s, "w", None) is None:
            s.w = np.ones(3)
        return x * s.w

    for state in (types.SimpleNamespace(), types.SimpleNamespace(w=None)):
        for factor in (2.0, 3.0):
            for _ in range(calls):
                assert_same(function(state, X), X)
            state.w = np.full(3, factor)
            assert_same(function(state, X), X * factor)
            state.w = None


def test_caches_that_the_function_fills():
    class Model:
        @functools.cached_property
        def w(self):
            return np.ones(3)

    model, cache = Model(), {}
    function = kerna.jit(lambda x: x * model.w * cache.setdefault("k", 2))
    assert_same(function(X), X * 2)
    model.w = X
    assert_same(function(X), X * X * 2)
    cache["k"] = 3
    assert_same(function(X), X * X * 3)


def test_a_first_call_that_differs():
    state = types.SimpleNamespace(is_first=True)

    @kerna.jit
    def function(x):
        factor, state.is_first = 2 if state.is_first else 3, False
        return x * factor

    assert [function(1) for _ in range(3)] == [2, 3, 3]


def test_a_modules_function():
    config = module_of("from numpy import negative as act")
    assert_follows(lambda x: config.act(x), lambda: setattr(config, "act", np.square))
    assert_follows(lambda x: x + getattr(config, "bias", 0), lambda: setattr(config, "bias", 1))


def test_attributes_that_appear():
    class Base:
        k = 2

    class Sub(Base):
        pass

    b = Sub()
    assert_follows(lambda x: x + b.bias if hasattr(b, "bias") else x, lambda: setattr(b, "bias", 1))
    assert_follows(lambda x: x * b.k, lambda: setattr(Sub, "k", 3))
    assert_follows(lambda x: x * Sub.k, lambda: delattr(Sub, "k"))


def test_a_class_from_another_module():
    model = module_of("class Model:\n w = 1\n def forward(self, x): return x * self.w").Model()
    assert_follows(lambda m, x: m.forward(x), lambda: setattr(model, "w", 2), model)
    assert_follows(model.forward, lambda: setattr(model, "w", 3))


def test_indirect_lookups():
    class Box:
        held = 1

        def __getitem__(self, i):
            return self.held

    box, queue, table = Box(), collections.deque([1]), collections.UserDict(k=1)
    large = dict.fromkeys([*range(100), "k"], 1)
    assert_follows(lambda x: x * box[0], lambda: setattr(box, "held", 2))
    assert_follows(lambda name, x: x * getattr(box, name), lambda: setattr(box, "held", 3), "held")
    assert_follows(lambda x: x * table["k"], lambda: table.update(k=2))
    assert_follows(lambda x: x * large["k"], lambda: large.update(k=2))
    assert_follows(lambda x: x * queue[0], lambda: queue.appendleft(2))


def test_a_small_array_that_changes_in_place():
    w = np.ones(3)
    assert_follows(lambda x: x * w + 0.5 * w, lambda: w.fill(2))
    assert_follows(lambda x: x * w[0], lambda: w.fill(3))


def test_nothing_else_traces_again():
    state = types.SimpleNamespace(w=np.ones(3), other=0)
    function, traces = counting(lambda x: x * state.w)
    for state.other in range(3):
        setattr(state, f"new{state.other}", 1)
        state.w = np.full(3, 2.0 + state.other)
        assert_same(function(X), X * state.w)
    assert len(traces) == 1


def test_instances_and_closures_share_a_trace():
    class Scale:
        def __init__(self, w):
            self.w = w

        @property
        def doubled(self):
            return self.w * 2

    function, traces = counting(lambda scale, f, x: f(x) * scale.doubled)
    for k in range(3):
        w = np.full(3, float(k))
        assert_same(function(Scale(w + 1), lambda x, w=w: x + w, X), (X + k) * 2 * (k + 1))
    assert len(traces) == 1


@pytest.mark.parametrize(
    "kind", [collections.namedtuple("Gain", "k"), typing.NamedTuple("Gain", [("k", float)])]
)
def test_a_plain_named_tuple_is_replayed(kind):
    function, traces = counting(lambda gain, x: x * gain.k)
    for k in (2.0, 3.0):
        assert_same(function(kind(k), X), X * k)
    assert len(traces) == 1


def test_two_paths_to_one_object_may_part():
    a = b = types.SimpleNamespace(k=2)
    function = kerna.jit(lambda x: x * a.k * b.k * (1 if a is b else -1), strict=True)
    assert_same(function(X), X * 4)
    b = types.SimpleNamespace(k=2)
    assert_same(function(X), X * -4)
    a = b
    assert_same(function(X), X * 4)
