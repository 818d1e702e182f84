"""Python's own features work in a jitted function."""

import asyncio
import functools
import inspect
import logging
import threading
import typing
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from contract import Cases, assert_array

case = Cases()


class ByValue(type):
    def __instancecheck__(cls, array):
        return bool(array.max() > 0)


class Positive(metaclass=ByValue):
    pass


@case
def asks_a_class_with_its_own_test(y):
    return y * isinstance(y + 1, Positive)


@case
def compares_where_numpy_swallows_errors(x):
    return x * np.array_equal([x[0], x[1]], [-2, -1])


@pytest.mark.parametrize(
    "function",
    [
        lambda x, k: x * k.real + k.imag,
        lambda x, k: x * np.real(k),
        lambda x, k: x * ~(k > 1),
        lambda x, k: x * isinstance(2**k, int),
        lambda x, k: x * np.array_equal((k, 1), (2, 1)),
    ],
)
@pytest.mark.filterwarnings("ignore:Bitwise inversion:DeprecationWarning")
def test_a_number_keeps_pythons_meaning(jit, function):
    jitted, x = jit(function), np.ones(8, np.float32)
    for k in (2, -1, 1.5):
        assert_array(jitted(x, k), function(x, k))


def test_a_named_tuple_with_members_of_its_own(jit):
    draws = iter(range(3))

    class Drawing(typing.NamedTuple):
        k: int
        draw = staticmethod(lambda: next(draws))

    class Scaled(typing.NamedTuple):
        k: int
        scale = 1

    draw, scale, x = jit(lambda x, p: x * p.draw()), jit(lambda x: x * Scaled.scale), np.ones(8)
    for Scaled.scale in range(3):
        assert_array(draw(x, Drawing(1)), x * Scaled.scale)
        assert_array(scale(x), x * Scaled.scale)


class Layer:
    def forward(self, x):
        return x * 2


def test_methods_of_every_kind(jit):
    class Shifted(Layer):
        __shift = 1

        @jit
        def forward(self, x):
            return super().forward(x + 1) + self.__shift

        @classmethod
        @jit
        def of_class(cls, x):
            return x + cls.__shift

        @staticmethod
        @jit
        def static(x):
            return x - 3

        @property
        @jit
        def ones(self):
            return self.forward(np.zeros(8)) - 2

    for _ in range(2):
        layer, x = Shifted(), np.ones(8)
        results = layer.forward(x), Shifted.forward(layer, x), layer.of_class(x), layer.static(x), layer.ones
        for result, value in zip(results, [5.0, 5.0, 2.0, -2.0, 1.0], strict=True):
            assert_array(result, np.full(8, value))


def test_decorators_above_and_below(jit):
    seen = []

    def noting(function):
        @functools.wraps(function)
        def wrapper(*arguments, **options):
            seen.append(function(*arguments, **options))
            return seen[-1]

        return wrapper

    @noting
    @jit
    @noting
    def double(x):
        """Twice x."""
        return x * 2

    results = [double(np.ones(8)) for _ in range(3)]
    assert list(map(id, seen)) == [id(result) for result in results for _ in range(2)]
    assert_array(seen[-1], np.full(8, 2.0))
    assert (double.__name__, double.__doc__, str(inspect.signature(double))) == ("double", "Twice x.", "(x)")


def test_every_kind_of_parameter(jit):
    def function(x, /, y=2, *rest, scale=1, **named):
        return (x + y + sum(rest)) * scale - named.get("x", 0) + named.get("self", 0) + len(named)

    jitted, x = jit(function), np.arange(8.0)
    calls = [((x,), {}), ((x, x), {}), ((x, 1, x, x), {}), ((x,), {"scale": x, "y": 3})]
    calls += [((x,), {"y": x, "scale": 3}), ((x,), {"x": x * 5}), ((x,), {"self": x})]
    for arguments, options in calls * 2:
        assert_array(jitted(*arguments, **options), function(*arguments, **options))
    with pytest.raises(TypeError):
        jitted()
    with pytest.raises(TypeError):
        jitted(x, 1, y=2)


def test_a_mutable_default(jit):
    total = np.zeros(8)

    @jit
    def accumulate(x, total=total):
        total += x
        return total

    assert all(accumulate(np.ones(8)) is total for _ in range(3))
    assert_array(total, np.full(8, 3.0))


@case
def unpacks_arguments(x, y):
    operands, options = (x + 1, y * 2), {"out": x}
    first, *_, last = (x * 3)[:4]
    return np.add(*operands, **options), first, last


@case
def matches(x):
    match {"values": [x * 2, (x + 1).sum()]}:
        case {"values": [[*_], _]}:
            return "an array is no sequence"
        case {"values": [np.ndarray(ndim=1) as doubled, float(total)]}:
            return doubled, total


@case
def formats(y):
    z = y * 2
    print(z, z.sum(), [z[:2]], sep="|")
    return f"{z} {z!r} {z.sum():.1f} {z[0]=}", str(z.max()), repr({"z": z})


@case
def asks_about_types(x):
    y, total = x * 2, (x + 1).sum()
    kinds = type(y), y.__class__, type(total), type(y > 0), type((y > 0).any()), type(y[0])
    return kinds, isinstance(total, float), np.isscalar(total), hasattr(y, "keys"), callable(y), y is None


@case
def uses_reductions_as_numbers(x, ints):
    count = (ints[:12] > 3).sum()
    return x[:count], list(range(count)), {count: 1}[4], "ab" * count, round(x.max() / 3), divmod(count, 3)


@case
def rebinds_a_scalar_in_place(x):
    total = first = (x * 2).sum()
    total += 1
    element = x[0]
    x[0] += 5
    return total, first, element


@case
def chains_comparisons(x, y):
    return x.min() < (top := y.max()) < 100, top, x.any() and y * 2, min(x.sum(), y.sum())


@case
def reads_its_locals(x):
    y = x * 2
    return dict(locals()), y


@case
def evaluates_text(x):
    y = x * 2
    exec("x += 1")
    return eval("x + y"), y


def callers_variable(name):
    return inspect.currentframe().f_back.f_locals[name]


@case
def lets_a_callee_read_its_frame(x, log):
    y = x * 2
    log.append(callers_variable("y"))
    return y


@case
def imports_and_defines(x):
    from numpy import maximum

    class Holder:
        value = maximum(x, 0)

    def scaled(by=x * 2):
        return by

    return vars(Holder)["value"], scaled.__defaults__


def test_a_warning_names_the_users_line(jit):
    def function(x):
        y = x * 2
        warnings.warn("careful", UserWarning, stacklevel=1)
        return y

    jitted = jit(function)
    for _ in range(3):
        with warnings.catch_warnings(record=True) as caught:
            warnings.filterwarnings("always", "careful")
            jitted(np.ones(8))
        assert [(w.filename, w.lineno) for w in caught] == [(__file__, function.__code__.co_firstlineno + 2)]


def test_a_log_record_names_the_users_line(jit, caplog):
    def function(x):
        logging.getLogger("user").warning("total %s", (x * 2).sum())
        return x + 1

    jitted, line = jit(function), function.__code__.co_firstlineno + 1
    for _ in range(3):
        jitted(np.ones(8))
    records = [(r.pathname, r.funcName, r.lineno, r.getMessage()) for r in caplog.records if r.name == "user"]
    assert records == [(__file__, "function", line, "total 16.0")] * 3


def test_recursion(jit):
    @jit
    def descend(x, depth):
        if depth == 0:
            return x * 1
        before = x * 2
        x += 1
        return before + descend(x, depth - 1)

    for depth in (3, 3, 50):
        x = np.zeros(8)
        assert_array(descend(x, depth), np.full(8, float(depth**2)))
        assert_array(x, np.full(8, float(depth)))


def test_jitted_functions_call_each_other(jit):
    @jit
    def inner(y, x):
        x += 1
        return y * x

    outer = jit(lambda x: x * 2 + inner(x + 1, x))
    x = np.zeros(8)
    for value in (1.0, 6.0, 13.0):
        assert_array(outer(x), np.full(8, value))


@case
def loops_for_long(x):
    x = x[:12]
    for step in range(1500):
        x = (x + step % 3) % 7
    return x


def test_a_generator_function(jit):
    @jit
    def running(x):
        while True:
            doubled = x * 2
            x += yield doubled + 1
            yield doubled

    x = np.ones(8)
    steps = running(x)
    assert_array(next(steps), np.full(8, 3.0))
    x[:] = 5
    assert_array(steps.send(2), np.full(8, 2.0))
    assert_array(x, np.full(8, 7.0))
    with pytest.raises(KeyError):
        steps.throw(KeyError)


def test_an_async_function(jit):
    @jit
    async def step(x):
        doubled = x * 2
        await asyncio.sleep(0)
        x += 1
        return doubled

    async def both(x):
        return await asyncio.gather(step(x), step(x))

    x = np.ones(8)
    for result in asyncio.run(both(x)):
        assert_array(result, np.full(8, 2.0))
    assert_array(x, np.full(8, 3.0))


def test_threads_share_a_function(jit):
    barrier = threading.Barrier(3, timeout=30)

    @jit
    def step(x, k):
        before = x * k
        barrier.wait()
        x += k
        return before + x

    pure = jit(lambda x, k: x * k + 1)

    def work(k):
        x = np.zeros(8 + k)
        return [(step(x, k).max(), pure(x, k).min()) for _ in range(20)]

    with ThreadPoolExecutor(3) as pool:
        for k, results in enumerate(pool.map(work, range(3))):
            assert results == [(n * k * k + (n + 1) * k, (n + 1) * k * k + 1) for n in range(20)]


@case
def hands_arrays_to_another_thread(x):
    before = x * 2
    x += 1
    with ThreadPoolExecutor(1) as pool:
        total = pool.submit(np.sum, before + x).result()
        after = x * 3
        pool.submit(x.fill, 4).result()
    return before, total, after, x * 2


test_a_case_does_what_its_plain_self_does = case.as_test()
