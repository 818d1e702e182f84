"""kerna.jit: arguments, results, when it traces again, and what it refuses."""

import collections
import copy
import dataclasses
import functools
import gc
import inspect
import math
import pickle
import subprocess
import sys
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import scipy.sparse as sp

import kerna
from reference import assert_same
from tiers import counting

X = np.arange(6, dtype=np.float32).reshape(2, 3)
Pair = collections.namedtuple("Pair", "left right")
offset = 1


@kerna.jit
def center(x, axis=-1, *, scale=1.0):
    """Subtract the mean."""
    return (x - x.mean(axis, keepdims=True)) * scale


class Layer:
    bias = 0

    def __init__(self, weights):
        self.weights = weights

    def weighted(self, x):
        return x * self.weights

    @kerna.jit
    def forward(self, x):
        return self.weighted(x) + self.bias


# Arguments and results


def test_it_looks_like_the_function():
    assert (center.__name__, center.__doc__) == ("center", "Subtract the mean.")
    assert inspect.signature(center) == inspect.signature(center.__wrapped__)
    assert repr(center) == "<kerna.JitFunction center>"
    assert "static=['axis']" in repr(kerna.jit(center.__wrapped__, static=1))
    assert "Layer.forward of <" in repr(Layer(1).forward)


def test_defaults_and_keywords():
    for args, kwargs in [([X], {}), ([X, 0], {}), ([], {"scale": 3, "x": X}), ([X], {"axis": None})]:
        assert_same(center(*args, **kwargs), center.__wrapped__(*args, **kwargs))
    with pytest.raises(TypeError, match="scal"):
        center(X, scal=2)


def test_any_callable():
    assert_same(kerna.jit(np.negative)(X), -X)
    assert_same(kerna.jit(functools.partial(np.sum, axis=0))(X), X.sum(0))
    assert_same(kerna.jit(center)(X), center(X))
    with pytest.raises(TypeError, match="takes a function"):
        kerna.jit("axis")


def test_arguments_and_results_are_trees():
    @kerna.jit
    def function(parameters, *rest, rows):
        pair = parameters["pair"]
        joined = np.concatenate(parameters["parts"])[rows]
        return {"pair": Pair(pair.right, pair.left * 2), "more": [joined, (rest[1] + 1,), None, 5]}

    result = function({"pair": Pair(X, 2.5), "parts": [X, X + 9]}, "text", np.int8(1), rows=[3, 0])
    assert result["pair"].left == 2.5
    assert_same(result["pair"].right, X * 2)
    assert_same(result["more"][0], np.stack([X[1] + 9, X[0]]))
    assert result["more"][1:] == [(2,), None, 5]
    assert type(result["more"][1][0]) is np.int8
    assert type(kerna.jit(lambda x: (x,))(X)) is tuple


def test_isinstance_sees_what_was_passed():
    @kerna.jit
    def kinds(v):
        return isinstance(v, np.ndarray), isinstance(v, int), isinstance(v, float), np.isscalar(v)

    for value in (X, 1, 1.5, True, np.float64(1), np.array(1.0), sp.csr_array(X)):
        assert kinds(value) == kinds.__wrapped__(value)


def test_other_type_tests():
    @kerna.jit
    def kinds(v):
        return v is True, sp.issparse(v), hasattr(v, "shape"), hasattr(v, "dtype")

    for value in (X, sp.csr_array(X), X, True, False, 1, 1.5):
        assert kinds(value) == kinds.__wrapped__(value)
    assert [kerna.jit(lambda v: hasattr(v, "__len__"))(value) for value in (X, 1)] == [True, False]
    assert kerna.jit(lambda options: options["on"] is True)({"on": True})


def test_a_list_is_an_array_beside_an_array():
    assert_same(
        kerna.jit(lambda x, p: x * p + (p + x) + p[0] * 2)(X, [1.0, 2, 3]), X * [1, 2, 3] + X + [3, 4, 5]
    )
    assert kerna.jit(lambda x, s: x.reshape((*s, 1)))(X, (3, 2)).shape == (3, 2, 1)


def test_out():
    out = np.empty_like(X)
    assert center(X, out=out) is out
    assert_same(out, center(X))
    assert kerna.jit(lambda x: (x + 1, x * 2))(X, out=(None, out))[1] is out
    assert_same(kerna.jit(lambda x, out: x + out)(X, out=X), X + X)


def test_the_program_takes_the_arguments_in_order():
    program = kerna.jit(lambda a, unused, b: b - a).trace(X, 0, 1)
    assert program.input_names == ("a", "unused", "b")
    assert_same(pickle.loads(pickle.dumps(program))(X, 0, 1), 1 - X)
    assert center.dump(X, stage="ir") == center.trace(X).dump(X, stage="ir")


def test_names_and_strings_stay_text():
    names = [
        "np",
        "linalg",
        "pi",
        "inf",
        "float32",
        "int",
        "t1",
        "arg",
        "inputs",
        "größe",
        "\N{MICRO SIGN}",
        "for",
    ]
    names += ["\N{GREEK SMALL LETTER MU}", "a b", "x; y = 0", "{0}", "", "None", "1", "x\n", "\udc80", "sum"]
    function = kerna.jit(lambda **named: np.linalg.norm(np.stack(list(named.values())), 1) + np.inf**0)
    assert function(**{name: 2.0**i for i, name in enumerate(names)}) == 2 ** len(names)
    assert kerna.jit(lambda *uint: sum(uint))(*range(20)) == 190
    for attack in (
        lambda x: x.take(0, mode="raise') + ('"),
        lambda x: x.sum(**{"axis=0) + np.sum(a0, axis": 0}),
    ):
        with pytest.raises(kerna.TraceError):
            kerna.jit(attack, strict=True)(X)


def test_a_context_jits():
    context = kerna.Context()
    function = context.jit(static="k")(lambda x, k: x * k if k else x)
    for _ in range(3):
        assert_same(function(X, 2), X * 2)
    assert (context.stats()["plans"], context.stats()["compiles"]) == (1, 1)


# When a function is traced


def test_one_trace_serves_all_sizes_and_numbers():
    function, traces = counting(lambda x, k: x.reshape(x.shape[0], -1) * k / x.size + x.ndim)
    for rows in (1, 2, 5):
        x = np.ones((rows, 4))
        assert_same(function(x, rows * 0.5), x * (rows * 0.5) / x.size + 2)
    assert len(traces) == 1
    function(X, 1.0), function(X[0], 1.0), function(X, 1), function(X, 2.0)
    assert len(traces) == 4


def test_one_trace_serves_all_integer_settings():
    function, traces = counting(lambda x, k: x[:k].sum(axis=k % 2) * 2**k)
    for k in (1, 2, -1):
        assert_same(function(X, k), X[:k].sum(axis=k % 2) * 2**k)
    assert len(traces) == 1


def test_only_the_sizes_that_python_sees_are_pinned():
    function, traces = counting(lambda x: x / math.sqrt(x.shape[1]) if x.shape[1] > 1 else -x)
    for shape in [(2, 4), (3, 4), (2, 1), (2, 9), (7, 4), (7, 1)]:
        assert_same(function(np.ones(shape)), np.full(shape, {4: 0.5, 1: -1.0, 9: 1 / 3}[shape[1]]))
    assert len(traces) == 3


@pytest.mark.parametrize(
    ("function", "calls"),
    [
        (lambda x, y: len(x + y), [(np.ones(1), np.ones(n)) for n in (2, 3, 2)]),
        (lambda x, k: len(x[:k]), [(X, 1), (X, 2)]),
        (lambda x: x.squeeze().ndim, [(X,), (X[:1],)]),
        (lambda x, keep: x.sum(0, keepdims=keep).ndim, [(X, True), (X, False)]),
        (lambda x, k: (x * 2**k).dtype.itemsize, [(np.int8([1]), 1), (np.int8([1]), -1)]),
        (lambda x, y: len(y) if len(x) > 1 else 0, [(X[:1], X), (X, X), (X, X[:1]), (X[:1], X)]),
        (lambda x: int(f"{x.shape[0]}"), [(X,), (X.T,)]),
    ],
)
def test_what_python_sees_is_never_stale(function, calls):
    jitted = kerna.jit(function)
    assert [jitted(*args) for args in calls] == [function(*args) for args in calls]


def test_static_arguments():
    function, traces = counting(
        lambda x, n, mode: x * n if mode == "times" else x + len(range(n)), static="n"
    )
    for _ in range(2):
        assert_same(function(X, 2, "plus"), X + 2)
        assert_same(function(X, 3, "plus"), X + 3)
        assert_same(function(X, n=3, mode="times"), X * 3)
    assert len(traces) == 3
    for equal in (1, 1.0, True, 0.0, -0.0, np.float32(1), (1,), [1.0]):
        assert_same(function(np.ones(1, bool), equal, "times"), np.ones(1, bool) * equal)
    assert_same(kerna.jit(lambda x, index: x[index])(X, np.s_[1:, ..., None]), X[1:, ..., None])


def test_bad_static_arguments():
    for static in ("y", 1, -1, [0.5]):
        with pytest.raises(ValueError, match="static="):
            kerna.jit(lambda x: x, static=static)
    for value in (X, {1}):
        with pytest.raises(TypeError, match="static argument 'y'"):
            kerna.jit(lambda x, y: x, static="y")(X, value)


def test_captured_arrays_are_read_at_each_call():
    weights = np.ones((5000, 1, 3), np.float32)
    function, traces = counting(lambda x: x * weights + weights * 1)
    function(X)
    weights[:] = 2
    assert_same(function(X), X * weights + 2)
    assert len(traces) == 1


def test_replacing_what_a_function_reads_traces_it_again(monkeypatch):
    weights, table = np.float32(1), {"steps": [1]}

    def helper(x):
        return x + offset + sum(table["steps"])

    @kerna.jit(strict=True)
    def function(x):
        return helper(x) * weights

    assert [function(0), function(0.0), function(0)] == [2, 2, 2]
    weights = np.array(2.0)
    assert function(0) == 4
    monkeypatch.setitem(globals(), "offset", 2)
    assert function(0) == 6
    table["steps"].append(1)
    assert function(0) == 8
    table["steps"] = []
    assert function(0) == 4


def test_methods():
    one, other = Layer(np.float32([1, 2, 3])), Layer(2)
    assert_same(one.forward(X), X * one.weights)
    assert_same(other.forward(X), X * 2)
    one.weights = one.weights + 1
    one.bias = 5
    assert_same(one.forward(X), X * one.weights + 5)
    assert_same(pickle.loads(pickle.dumps(other.forward))(X), X * 2)
    assert other.forward.dump(X) == other.forward.trace(X).dump(X)
    gone = [weakref.ref(one), weakref.ref(one.weights)]
    del one
    gc.collect()
    assert [reference() for reference in gone] == [None, None]


@pytest.mark.parametrize("options", [{}, {"slots": True}])
def test_methods_of_unhashable_objects(options):
    @dataclasses.dataclass(**options)
    class Scale:
        factor: float

        @kerna.jit
        def __call__(self, x):
            return x * self.factor

    assert [Scale(factor)(1) for factor in range(5)] == [0, 1, 2, 3, 4]
    scale = Scale(1)
    for scale.factor in (2, 3):
        assert scale(1) == scale.factor


def test_jitted_functions_call_one_another():
    @kerna.jit
    def outer(x):
        add_x = kerna.jit(lambda y: y + x)
        return center(add_x(X), scale=2) + Layer(3).forward(x)

    assert_same(outer(X), center(X + X, scale=2) + X * 3)

    @kerna.jit(static="n")
    def power(x, n):
        return x if n == 1 else x * power(x, n - 1)

    assert_same(power(X, 3), X**3)


def test_threads_share_a_function():
    function = kerna.jit(lambda x: x.sum() + len(x))
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda n: function(np.ones(n)), range(300))) == list(range(0, 600, 2))


# Pickling


def test_functions_pickle():
    assert pickle.loads(pickle.dumps(center)) is center
    assert copy.deepcopy(center) is center
    revived = pickle.loads(pickle.dumps(kerna.jit(np.sum, static="axis")))
    assert_same(revived(X, axis=0), X.sum(0))
    assert "static=['axis']" in repr(revived)


def test_a_scripts_function_pickles_for_itself_and_for_others():
    script = """if True:
        import pickle, sys, cloudpickle, kerna
        @kerna.jit(static="k")
        def times(x, k=2): return x * k if k else x
        assert pickle.loads(pickle.dumps(times))(3) == 6
        sys.stdout.buffer.write(cloudpickle.dumps(times))
    """
    pickled = subprocess.run([sys.executable, "-c", script], check=True, stdout=subprocess.PIPE).stdout
    assert_same(pickle.loads(pickled)(X, 3), X * 3)


@pytest.mark.skipif(sys.version_info < (3, 14), reason="annotations are deferred from Python 3.14 on")
def test_annotations_are_not_evaluated():
    script = {"np": np}
    exec("def double(x: OnlyForCheckers, k: np.nothing = 2) -> list[Later]: return x * k", script)
    double = script["double"]
    for function in (double, functools.partial(double, k=2), kerna.jit(double, static="k")):
        assert kerna.jit(function)(np.ones(2)).tolist() == [2, 2]
