"""What a program should give, worked out with NumPy, and the ways to compare results."""

import math

import numpy as np

INTEGERS = [np.dtype(f"{kind}{size}") for kind in "iu" for size in (1, 2, 4, 8)]
FLOATS = [np.dtype(f"f{size}") for size in (2, 4, 8)]
DTYPES = [np.dtype(bool), *INTEGERS, *FLOATS]

MATHS_ULPS = 3.5
SUM_EPSILONS = 32


def astype(x, dtype):
    """NumPy's cast, except that floats saturate on the way to integers and NaN gives 0."""
    x, dtype = np.asarray(x), np.dtype(dtype)
    if x.dtype.kind != "f" or dtype.kind not in "iu":
        return x.astype(dtype)
    limits = np.iinfo(dtype)
    return np.clip(np.where(np.isnan(x), 0, x).astype(np.longdouble), limits.min, limits.max).astype(dtype)


def erf(x):
    return np.vectorize(math.erf, otypes=[np.float64])(x)


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


NAMES = {**vars(np), "np": np, "numpy": np, "astype": astype, "erf": erf, "sigmoid": sigmoid}


def numpy_evaluate(source, /, **inputs):
    """Run a program's text as Python."""
    *statements, last = source.replace(";", "\n").strip().splitlines()
    scope = NAMES | inputs
    with np.errstate(all="ignore"):
        for statement in statements:
            exec(statement.strip(), scope)
        return eval(last.strip(), scope)


def _assert_none_wrong(wrong, actual, expected, inputs):
    if not wrong.any():
        return
    at = tuple(int(i) for i in np.argwhere(wrong)[0])
    given = [np.broadcast_to(x, wrong.shape)[at] for x in inputs]
    raise AssertionError(
        f"{wrong.sum()} of {wrong.size} are wrong; at {at}, {given} gave {actual[at]!r}, not {expected[at]!r}"
    )


def _same_values(actual, expected):
    return (actual == expected) | ((actual != actual) & (expected != expected))


def assert_same(actual, expected, inputs=(), *, signed_zeros=True):
    """The same dtype, shape and bits, NaN payloads aside. Elementwise `inputs` are shown on failure."""
    actual, expected = np.asarray(actual), np.asarray(expected)
    assert (actual.dtype, actual.shape) == (expected.dtype.newbyteorder("="), expected.shape)
    with np.errstate(all="ignore"):
        wrong = ~_same_values(actual, expected)
        if signed_zeros and actual.dtype.kind not in "biu":
            wrong |= (expected == 0) & (np.signbit(actual) != np.signbit(expected))
    if actual.dtype == bool:
        wrong |= actual.view(np.uint8) > 1
    _assert_none_wrong(wrong, actual, expected, inputs)


def assert_within(actual, exact, bound, inputs=()):
    """Each value is within `bound` of a wider reference, or is what that rounds to."""
    actual, exact = np.asarray(actual), np.asarray(exact)
    assert actual.shape == exact.shape
    with np.errstate(all="ignore"):
        near = np.isfinite(exact) & (np.abs(actual.astype(np.longdouble) - exact) <= bound)
        wrong = ~(near | _same_values(actual, exact.astype(actual.dtype)))
    _assert_none_wrong(wrong, actual, exact, inputs)


def assert_within_ulps(actual, exact, ulps, inputs=()):
    limits = np.finfo(actual.dtype)
    _, exponent = np.frexp(np.clip(np.abs(exact), limits.tiny, limits.max))
    ulp = np.ldexp(np.longdouble(limits.eps), exponent - 1)
    assert_within(actual, exact, ulps * ulp, inputs)


def axis_order(array):
    """The axes longer than 1, from the slowest in memory to the fastest."""
    axes = [axis for axis, extent in enumerate(array.shape) if extent > 1]
    return sorted(axes, key=lambda axis: -abs(array.strides[axis]))


def is_dense(array):
    short_axes = [axis for axis, extent in enumerate(array.shape) if extent <= 1]
    return array.transpose(short_axes + axis_order(array)).flags.c_contiguous
