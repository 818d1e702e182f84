"""Every reduction against NumPy, and sums against a wider reference."""

import itertools

import numpy as np
import pytest

import kerna
from operands import edge_values, ordinary_values, small_values
from reference import DTYPES, SUM_EPSILONS, assert_same, assert_within, numpy_evaluate

EXACT = ["min", "max", "any", "all", "argmin", "argmax", "count_nonzero", "nanmin", "nanmax"]
ROUNDED = ["sum", "mean", "var", "std", "nansum", "nanmean", "nanvar", "nanstd", "linalg.norm"]

# NumPy warns about empty and all-NaN slices, which are among the cases here.
pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
each_dtype = pytest.mark.parametrize("dtype", DTYPES, ids=str)


def check_exact(source, **inputs):
    assert_same(kerna.evaluate(source, **inputs), numpy_evaluate(source, **inputs), signed_zeros=False)


def check_rounded(source, **inputs):
    """For terms of one sign, where a bound on the sum is a bound on the result's relative error."""
    actual, expected = kerna.evaluate(source, **inputs), numpy_evaluate(source, **inputs)
    if expected.dtype.kind != "f":
        assert_same(actual, expected)
        return
    assert actual.dtype == expected.dtype
    exact = numpy_evaluate(source, **{name: x.astype(np.longdouble) for name, x in inputs.items()})
    epsilons = 2 if actual.dtype == np.float16 else SUM_EPSILONS
    assert_within(actual, exact, epsilons * np.finfo(actual.dtype).eps * np.abs(exact))


def axis_for(name, dtype):
    """Shares the kinds of axis among the cases, since each one more would be another kernel."""
    return [0, 1, None][(len(name) + DTYPES.index(dtype)) % 3]


@each_dtype
@pytest.mark.parametrize("name", EXACT)
def test_exact_reductions(name, dtype, rng):
    source = f"{name}(a, axis={axis_for(name, dtype)})"
    a = small_values(rng, dtype, (37, 131))
    check_exact(source, a=a)
    a.flat[rng.integers(0, a.size, 150)] = rng.choice(edge_values(dtype), 150)
    check_exact(source, a=a)
    for value in edge_values(dtype)[[0, -2, -1]]:
        check_exact(source, a=np.full_like(a, value))


@each_dtype
@pytest.mark.parametrize("name", ROUNDED)
def test_rounded_reductions(name, dtype, rng):
    a = np.abs(ordinary_values(rng, dtype, 37 * 131)).reshape(37, 131)
    if name.startswith("nan") and dtype.kind == "f":
        a[rng.random(a.shape) < 0.1] = a[3] = a[:, 5] = np.nan
    check_rounded(f"{name}(a, axis={axis_for(name, dtype)})", a=a)


@each_dtype
def test_prod(dtype, rng):
    a = np.ones((37, 131), dtype)
    factors = [2, 0.5, -1] if dtype.kind == "f" else edge_values(dtype)
    a.flat[rng.integers(0, a.size, 12)] = rng.choice(factors, 12)
    check_exact(f"prod(a, axis={axis_for('prod', dtype)})", a=a)


@pytest.mark.parametrize("keepdims", [False, True])
@pytest.mark.parametrize("count", range(5))
def test_every_set_of_axes(count, keepdims, rng):
    a = small_values(rng, np.dtype("f4"), (5, 18, 3, 21))
    for axes in itertools.combinations([0, -3, 2, -1], count):
        check_exact(f"sum(a, axis={axes}, keepdims={keepdims})", a=a)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(
    ("shape", "axis"), [(3_000_001, 0), ((500_000, 3), 0), ((40_000, 70), 0), ((3, 700_000), 1)], ids=str
)
def test_long_sums_stay_accurate(shape, axis, dtype):
    check_rounded(f"sum(a, axis={axis})", a=np.full(shape, 0.1, dtype))


@pytest.mark.parametrize(
    "source",
    [
        "var(a, ddof=1)",
        "std(a, axis=1, ddof=2, keepdims=True)",
        "var(a, axis=0, ddof=19)",
        "nanvar(a, axis=0, ddof=1)",
        "nanstd(a, 1, ddof=1)",
        "linalg.norm(a, axis=-1, keepdims=True)",
        "np.linalg.norm(a, 1, axis=0)",
        "linalg.norm(a, ord=inf, axis=0)",
        "linalg.norm(a, ord=-inf, axis=0)",
        "linalg.norm(a, ord=0, axis=1)",
        "linalg.norm(a, ord=3, axis=1)",
        "a.sum(1)",
        "a.mean(axis=(1, 0))",
        "a.std(0)",
        "a.max()",
        "a.argmin(axis=-1, keepdims=True)",
        "argmax(a, keepdims=True)",
    ],
)
def test_options_and_methods(source, rng):
    check_rounded(source, a=rng.random((19, 33), np.float32))


@pytest.mark.parametrize(
    ("source", "dtype"),
    [
        ("sum(a, dtype=int8)", "int32"),
        ("sum(a, dtype=float64)", "float32"),
        ("sum(a, axis=0, dtype=float32)", "int16"),
        ("sum(a, dtype=int32)", "float32"),
        ("sum(a, dtype=bool)", "int8"),
        ("prod(a | 1, dtype=uint8)", "uint8"),
        ("mean(a, dtype=float32)", "int32"),
        ("mean(a, dtype=float64)", "float16"),
        ("nansum(a, dtype=float64)", "float32"),
    ],
)
def test_dtype_option(source, dtype, rng):
    check_exact(source, a=small_values(rng, np.dtype(dtype), (16, 32)))


@pytest.mark.parametrize("name", [*EXACT, *ROUNDED, "prod"])
def test_empty_and_single_operands(name):
    check_exact(f"{name}(a, axis=1)", a=np.ones((0, 3), np.float32))
    check_exact(f"{name}(a, axis=1)", a=np.full((3, 1), 2, np.float32))
    check_exact(f"{name}(a)", a=np.array(2, np.float32))
    if name.endswith(("min", "max")):
        with pytest.raises(ValueError, match=name[-3:]):
            kerna.evaluate(f"{name}(a, axis=0)", np.ones((0, 3)))
    else:
        check_exact(f"{name}(a, axis=0)", a=np.ones((0, 3), np.float32))


@pytest.mark.parametrize("name", ["sum", "mean", "var", "max", "prod"])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_infinities_and_nans(name, dtype):
    a = np.ones((4, 5000), dtype)
    a[0, 7] = a[2, 4999] = np.inf
    a[1, 100] = a[2, 0] = -np.inf
    a[3, 2500] = np.nan
    check_exact(f"{name}(a, axis=1)", a=a)


@pytest.mark.parametrize(
    ("like", "axes"), [((5, 6, 7), ()), ((7,), (0, 1)), ((6, 1), (0, 2)), ((5, 1, 7), 1), ((), None)], ids=str
)
def test_sum_to_undoes_a_broadcast(like, axes, rng):
    a = small_values(rng, np.dtype("f4"), (5, 6, 7))
    actual = kerna.evaluate("sum_to(a, like)", a, np.empty(like))
    assert_same(actual, a.sum(axes).reshape(like), signed_zeros=False)


@pytest.mark.parametrize(
    "shapes",
    [
        [(70,), (70,)],
        [(19, 70), (70,)],
        [(70,), (70, 19)],
        [(19, 70), (70, 33)],
        [(2, 1, 5, 7), (3, 7, 4)],
        [(4, 0), (0, 5)],
    ],
    ids=str,
)
def test_matmul_shapes(shapes, rng):
    a, b = (small_values(rng, np.dtype("f4"), shape) for shape in shapes)
    check_exact("a @ b", a=a, b=b)


@each_dtype
def test_matmul_dtypes(dtype, rng):
    check_exact("a @ b", a=small_values(rng, dtype, (9, 5)), b=small_values(rng, dtype, (5, 20)))


@pytest.mark.parametrize("dtype", ["int8", "uint16"])
@pytest.mark.parametrize("length", [255, 256, 257, 65535, 65536, 65537])
def test_positions_at_the_limits_of_narrow_lanes(length, dtype):
    a = np.zeros((5, length), dtype)
    a[0, -1] = a[1, length // 2 :] = a[2, -2:] = a[3, 0] = 1
    check_exact("argmax(a, axis=1)", a=a)
    check_exact("argmax(a, axis=0)", a=np.ascontiguousarray(a.T))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("shape", [(3_000_000, 1), (500_000, 3), (30_000, 50), (300, 5000), (70, 1)])
def test_terms_that_each_round_away(shape, dtype):
    """The worst case for a running sum: every addition loses half a unit in the last place."""
    a = np.full(shape, np.finfo(dtype).eps / 2, dtype)
    a[0] = 1
    check_rounded("sum(a, axis=0)", a=a)
    check_rounded("sum(a, axis=1)", a=np.ascontiguousarray(a.T))


@pytest.mark.parametrize("features", [5, 8, 16, 17, 24])
@pytest.mark.parametrize("centres", [64, 100])
@pytest.mark.parametrize("dtype", ["float32", "float64", "int16"])
def test_distances_to_centres(dtype, centres, features, rng):
    p, c = (rng.integers(0, 20, (count, features)).astype(dtype) for count in (1000, centres))
    program = kerna.compile("sum((p[:, None, :] - c) ** 2, axis=-1)")
    np.testing.assert_array_equal(program(p, c), ((p[:, None, :] - c) ** 2).sum(axis=-1), strict=True)
    assert "kept_axis_inside" in program.dump(p, c)


@pytest.mark.parametrize("shape", [(1, 30_011, 100), (40, 257, 256)])
def test_short_rows_are_reduced_from_far_apart(shape, rng):
    x = rng.integers(-99, 99, shape).astype(np.float32)
    program = kerna.compile("sum(x, axis=1), argmax(x, axis=1)")
    for actual, right in zip(program(x), (x.sum(axis=1), x.argmax(axis=1)), strict=True):
        np.testing.assert_array_equal(actual, right, strict=True)
    assert "read_streams" in program.dump(x)
