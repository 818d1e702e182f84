"""A jitted function raises what the plain one raises, from the same line and with the same effects."""

import traceback

import numpy as np
import pytest

from contract import Cases, assert_array

case = Cases()
TABLE = np.ones(3)


@case(raises=FloatingPointError)
def raises_within_errstate(x, log):
    with np.errstate(divide="raise"):
        y = 1 / (x * 0)
        log.append("not reached")
    return y


@case
def catches_a_floating_point_error(x):
    try:
        with np.errstate(invalid="raise"):
            np.sqrt(x)
    except FloatingPointError:
        return x + 1
    return x


@case
def divides_before_errstate(x, y):
    with np.errstate(all="ignore"):
        quotient = y / (x * 0 + 0)
    with np.errstate(all="raise"):
        return abs(quotient)


def test_errstate_outside(jit):
    divide = jit(lambda x, y: x / y)
    for _ in range(2):
        with np.errstate(all="ignore"):
            assert_array(divide(np.ones(8), np.zeros(8)), np.full(8, np.inf))
        with np.errstate(divide="raise"), pytest.raises(FloatingPointError):
            divide(np.ones(8), np.zeros(8))


@pytest.mark.parametrize(
    "function",
    [lambda x, k: x * (1 / k), lambda x, k: x + 7 // k, lambda x, k: x + 7 % k, lambda x, k: x + k**-1],
    ids=["divide", "floor", "remainder", "power"],
)
@pytest.mark.parametrize("kind", [int, float])
def test_python_numbers_divide_by_zero(jit, function, kind):
    jitted, x = jit(function), np.ones(8)
    for k in map(kind, (2, 4)):
        assert_array(jitted(x, k), function(x, k))
    with pytest.raises(ZeroDivisionError):
        jitted(x, kind(0))


@pytest.mark.parametrize(
    "function", [lambda x, k: x * (1 / (k + len(TABLE) - 3)), lambda x, k: x * (len(x * 2) // k)]
)
def test_sizes_are_divided_by_zero(jit, function):
    jitted, x = jit(function), np.ones(8)
    assert_array(jitted(x, 1), function(x, 1))
    with pytest.raises(ZeroDivisionError):
        jitted(x, 0)


@pytest.mark.parametrize(
    "statement",
    [
        *("y = x[x > 0].max()", "y = np.maximum.reduce(x[x > 0])", "y = np.ptp(a=x[x > 0])"),
        *("y = np.power.outer(ints, ints)", "y = np.power(2, ints)", "y = np.take(x, ints * ints)"),
        *("y = np.bincount(ints, minlength=9)", "y = len(np.bincount(ints * ints, minlength=9))"),
        *("y = np.zeros_like(x[ints * ints])", "y = np.histogram(x / x, 3)[0]"),
        *("y = np.average(ints, weights=x)", "y = np.cov(ints, aweights=x - 0.5)"),
        *("ints[0] = (x / x).sum()", "y = ints.astype(np.int8); y[:] = (ints * ints).sum()"),
        *("y = np.pad(ints, 1, constant_values=r)", "y = ints.sum(initial=r)", "y = np.int8(r)"),
    ],
)
@pytest.mark.parametrize("result", ["y", "0"])
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_an_error_for_some_values_is_raised_on_its_line(jit, statement, result):
    lines = ["def function(x, ints, r):", "y = 0", f"try: {statement}", "except Exception: return x - 1, -1"]
    scope = {"np": np}
    exec("\n    ".join([*lines, f"return x + 1, {result}"]), scope)
    function = scope["function"]
    jitted = jit(function)
    for x, k, r in (1.0, 1, 1.0), (0.0, -9, float("nan")):
        actual, expected = (f(np.full(8, x), np.full(8, k), r) for f in (jitted, function))
        np.testing.assert_equal(actual, expected)


def test_python_integers_do_not_wrap(jit):
    function = jit(lambda x, k: x + k * k // k)
    for k in (2, 3, 2**40):
        assert_array(function(np.zeros(8, np.int64), k), np.full(8, k))


def test_a_number_that_does_not_fit_the_dtype(jit):
    add, x = jit(lambda x, k: x + k), np.full(8, 100, np.uint8)
    for k in (1, 200):
        assert_array(add(x, k), x + k)
    for k in (300, -1):
        with pytest.raises(OverflowError):
            add(x, k)


@case(raises=OverflowError)
def adds_300_to_bytes(ints):
    return ints.astype(np.uint8) + 300


@case
def compares_bytes_with_300(ints):
    return ints.astype(np.uint8) < 300


@case(raises=ValueError)
def raises_integers_to_negative_powers(ints):
    return ints ** (ints - 1)


@case(raises=TypeError)
def adds_floats_to_integers_in_place(ints, x):
    x += 1
    ints += x


@case(raises=IndexError)
def drops_a_failing_gather(x, ints):
    x[ints * len(x)]
    return x + 1


@case(raises=ValueError)
def drops_a_sum_with_a_selection_of_another_length(ints):
    ints[:2] + ints[ints % 2 == 0]
    return ints + 1


@case(raises=ValueError)
def adds_a_selection_of_another_length(ints):
    return (ints[:2] + ints[ints % 2 == 0]).sum()


@case(raises=IndexError)
def fails_between_writes(x, y, ints):
    x += 1
    picked = y[ints * len(x)]
    y += 1
    return picked


@case(raises=ValueError)
def reduces_an_empty_selection(x, box):
    box.u = x * 2
    box.largest = x[x > 1000].max()


@case(raises=ValueError)
def assigns_nan_to_an_integer(ints):
    ints += 1
    ints[0] = float("nan")


@case(raises=ValueError)
def writes_to_a_diagonal(matrix):
    diagonal = np.diag(matrix + 1)
    diagonal[1:] = 0
    return diagonal.sum()


@case(raises=ValueError)
def writes_to_a_broadcast(x):
    rows = np.broadcast_to(x + 1, (2, len(x)))
    rows += 1
    return rows


@case
def tries_a_method_of_sparse_arrays(x):
    y = x + 1
    try:
        first, second = x.toarray(), None
    except AttributeError:
        first = x
    try:
        second = y.toarray()
    except AttributeError:
        second = y
    first += 1
    second += 1
    return y


@case(raises=UnboundLocalError)
def reads_a_deleted_name(x):
    y = x + 1
    if len(x):
        del y
    return y


@case
def catches_its_own_array(x):
    try:
        raise ValueError(x * 2)
    except ValueError as error:
        return error.args


@case
def writes_in_finally(x):
    try:
        return x * 2
    finally:
        x += 1


def test_an_exception_carries_real_arrays(jit):
    @jit
    def fail(x):
        raise ValueError(x * 2)

    with pytest.raises(ValueError) as caught:
        fail(np.ones(8))
    assert_array(caught.value.args[0], np.full(8, 2.0))


@pytest.mark.parametrize("spoiled", ["shape", "index"])
def test_a_traceback_has_the_users_line(jit, spoiled):
    def function(x, y, index):
        doubled = x * 2
        total = doubled + y
        picked = total[index]
        return picked + 1

    jitted, x, index = jit(function), np.ones(8), np.arange(8)
    assert_array(jitted(x, x, index), np.full(8, 4.0))
    with pytest.raises((ValueError, IndexError)) as caught:
        jitted(x, x[1:], index) if spoiled == "shape" else jitted(x, x, index + 1)
    lines = [frame.line for frame in traceback.extract_tb(caught.tb) if frame.name == "function"]
    assert lines == ["total = doubled + y" if spoiled == "shape" else "picked = total[index]"]


test_a_case_does_what_its_plain_self_does = case.as_test()
