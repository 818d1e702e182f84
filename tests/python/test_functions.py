"""Every operator and elementwise function against NumPy, over dtypes."""

import numpy as np
import pytest

import kerna
from operands import hard_operands
from reference import DTYPES, FLOATS, INTEGERS, MATHS_ULPS, assert_same, assert_within_ulps, numpy_evaluate

OPERATORS = {
    "+": "add", "-": "subtract", "*": "multiply", "/": "divide", "//": "floor_divide", "%": "remainder",
    "==": "equal", "!=": "not_equal", "<": "less", "<=": "less_equal", ">": "greater", ">=": "greater_equal",
    "&": "bitwise_and", "|": "bitwise_or", "^": "bitwise_xor", "<<": "left_shift", ">>": "right_shift",
}  # fmt: skip
EXACT_UNARY = [
    "abs", "sign", "square", "sqrt", "floor", "ceil", "trunc", "rint", "round", "signbit", "nan_to_num",
    "radians", "degrees", "isnan", "isinf", "isfinite", "logical_not",
]  # fmt: skip
EXACT_BINARY = ["fmod", "copysign", "logical_and", "logical_or", "logical_xor"]
MATHS_UNARY = [
    "exp", "exp2", "expm1", "log", "log2", "log10", "log1p", "sin", "cos", "tan", "arcsin", "arccos",
    "arctan", "sinh", "cosh", "tanh", "arcsinh", "arccosh", "arctanh", "erf", "sigmoid", "cbrt",
]  # fmt: skip
SPELLINGS = {
    **{f"{name}(a, b)": f"a {symbol} b" for symbol, name in OPERATORS.items()},
    **{f"a{name}(a)": f"arc{name}(a)" for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh")},
    "atan2(a, b)": "arctan2(a, b)",
    "pow(a, b)": "a ** b",
    "power(a, b)": "a ** b",
    "true_divide(a, b)": "a / b",
    "mod(a, b)": "a % b",
    "negative(a)": "-a",
    "positive(a)": "+a",
    "invert(a)": "~a",
    "bitwise_invert(a)": "~a",
    "bitwise_left_shift(a, b)": "a << b",
    "bitwise_right_shift(a, b)": "a >> b",
    "absolute(a)": "abs(a)",
    "matmul(a, b)": "a @ b",
    "np.exp(a)": "exp(a)",
    "numpy.exp(a)": "exp(a)",
    "a.astype(np.float32)": "astype(a, float32)",
    "float32(a)": "astype(a, float32)",
    "a.clip(2, 5)": "clip(a, 2, 5)",
}

each_dtype = pytest.mark.parametrize("dtype", DTYPES, ids=str)
each_float = pytest.mark.parametrize("dtype", FLOATS, ids=str)


def check_exact(source, *operands, signed_zeros=True):
    """Kerna gives NumPy's bits, or refuses as NumPy does."""
    inputs = dict(zip("abc", operands, strict=False))
    try:
        expected = numpy_evaluate(source, **inputs)
    except (TypeError, OverflowError) as error:
        with pytest.raises(TypeError if isinstance(error, TypeError) else OverflowError):
            kerna.evaluate(source, **inputs)
    else:
        assert_same(kerna.evaluate(source, **inputs), expected, operands, signed_zeros=signed_zeros)


def check_maths(source, *operands):
    inputs = dict(zip("ab", operands, strict=False))
    actual = kerna.evaluate(source, **inputs)
    assert actual.dtype == np.arctan2(operands[0][:0], operands[-1][:0]).dtype
    wide = {name: x.astype(actual.dtype).astype(np.longdouble) for name, x in inputs.items()}
    assert_within_ulps(actual, numpy_evaluate(source, **wide), MATHS_ULPS, operands)


@each_dtype
@pytest.mark.parametrize("source", ["-a", "~a", *(f"{name}(a)" for name in EXACT_UNARY)])
def test_exact_unary(source, dtype):
    check_exact(source, *hard_operands(dtype))


@each_dtype
@pytest.mark.parametrize("source", [*(f"a {s} b" for s in OPERATORS), *(f"{f}(a, b)" for f in EXACT_BINARY)])
def test_exact_binary(source, dtype):
    check_exact(source, *hard_operands(dtype, dtype))


@each_dtype
def test_unary_plus_keeps_numbers_and_refuses_bools(dtype):
    (a,) = hard_operands(dtype)
    if dtype.kind == "b":
        with pytest.raises(TypeError, match="positive does not take bool"):
            kerna.evaluate("+a", a)
    else:
        assert_same(kerna.evaluate("+a", a), a)


@each_dtype
def test_reciprocal(dtype):
    (a,) = hard_operands(dtype)
    if dtype.kind != "f":
        assert kerna.evaluate("reciprocal(a)", np.zeros_like(a)).max() == 0
        a = a[a != 0]
    check_exact("reciprocal(a)", a)


@each_dtype
@pytest.mark.parametrize("source", ["minimum(a, b)", "maximum(a, b)", "clip(a, b, c)"])
def test_extremes(source, dtype):
    check_exact(source, *hard_operands(*[dtype] * (source.count(",") + 1)), signed_zeros=False)


@pytest.mark.parametrize("dtype", ["int8", "uint16", "float32"])
@pytest.mark.parametrize("bounds", ["1, 5", "None, 5", "1, None", "5, 1", "-0.5, 2.5", "-1000, 100000"])
def test_clip_to_literals(bounds, dtype):
    check_exact(f"clip(a, {bounds})", *hard_operands(np.dtype(dtype)), signed_zeros=False)


@each_dtype
def test_where(dtype):
    check_exact("where(a, b, c)", *hard_operands(dtype, dtype, np.dtype("int8")))


@pytest.mark.parametrize("dtype", INTEGERS, ids=str)
def test_integer_power_wraps(dtype):
    a, b = hard_operands(dtype, dtype)
    check_exact("a ** b", a[b >= 0], b[b >= 0])
    check_exact("a ** 5", a)


@each_float
@pytest.mark.parametrize(("exponent", "name"), [(2, "square"), (0.5, "sqrt"), (-1, "reciprocal")])
def test_literal_exponents_are_exact(exponent, name, dtype):
    (a,) = hard_operands(dtype)
    assert_same(kerna.evaluate(f"a ** {exponent}", a), numpy_evaluate(f"{name}(a)", a=a), [a])


@pytest.mark.parametrize("dtype", ["int8", "int32", "int64", "uint32", "float32"])
@pytest.mark.parametrize("divisor", [0, 1, -1, 8, -8, 7])
def test_division_by_a_literal(divisor, dtype):
    for symbol in ("//", "%"):
        check_exact(f"a {symbol} {divisor}", *hard_operands(np.dtype(dtype)))


@pytest.mark.parametrize("dtype", [*FLOATS, np.dtype("int8"), np.dtype("int32")], ids=str)
@pytest.mark.parametrize("name", MATHS_UNARY)
def test_maths_unary(name, dtype):
    check_maths(f"{name}(a)", *hard_operands(dtype))


@each_float
@pytest.mark.parametrize("source", ["a ** b", "hypot(a, b)", "arctan2(a, b)"])
def test_maths_binary(source, dtype):
    a, b = hard_operands(dtype, dtype)
    trusted = (a != -np.inf) | (b.astype(np.float64) != -(2.0**63))  # glibc's powl gives inf for this pair
    trusted &= (a != -np.inf) | (b != 0.5)  # and this one is a square root
    check_maths(source, a[trusted], b[trusted])


@each_float
def test_logaddexp(dtype):
    a, b = hard_operands(dtype, dtype)
    cancels = (np.maximum(a, b) < 0) & (np.maximum(a, b) > -2)
    check_maths("logaddexp(a, b)", a[~cancels], b[~cancels])


@pytest.mark.parametrize("name", ["exp", "log", "sin", "tanh", "arctan"])
def test_maths_agree_between_body_and_tail(name, rng):
    a = rng.uniform(0.1, 3, 203).astype(np.float32)
    whole = kerna.evaluate(f"{name}(a)", a)
    for start in range(0, 200, 11):
        assert_same(kerna.evaluate(f"{name}(a)", a[start:]), whole[start:])


@each_dtype
@pytest.mark.parametrize("target", DTYPES, ids=str)
def test_casts(dtype, target):
    check_exact(f"astype(a, {target})", *hard_operands(dtype))


@each_dtype
@pytest.mark.parametrize("other", DTYPES, ids=str)
def test_promotion(dtype, other):
    check_exact("a + b", *hard_operands(dtype, other))


@pytest.mark.parametrize("symbol", ["<", "==", ">="])
@pytest.mark.parametrize("pair", [("i8", "u8"), ("u8", "i1"), ("i8", "f4"), ("u4", "i4")], ids="-".join)
def test_comparisons_across_kinds(symbol, pair):
    check_exact(f"a {symbol} b", *hard_operands(*map(np.dtype, pair)))


@each_dtype
@pytest.mark.parametrize("symbol", ["*", "<"])
def test_weak_scalars(symbol, dtype):
    (a,) = hard_operands(dtype)
    huge = 2**62 if dtype.kind == "b" else 2**63 + 1  # NumPy cannot compare bools with more
    for number in (True, 3, -3, 300, 2**40, huge, 0.1, 1e300):
        check_exact(f"a {symbol} b", a, number)
        check_exact(f"a {symbol} {number}", a)


@pytest.mark.parametrize(("spelling", "meaning"), SPELLINGS.items())
def test_other_spellings(spelling, meaning):
    a, b = np.int32([1, 2, 3, 7, 0]), np.int32([3, 2, 1, 2, 5])
    results = kerna.evaluate(f"{spelling}, {meaning}, a + b", a=a, b=b)
    assert_same(results[0], results[1])


@pytest.mark.parametrize(
    "source",
    [
        "-a ** 2",
        "2 ** -a * 0",
        "a - b - 1",
        "a / b / 3 * 2",
        "a + b * 2 % 3 // 1",
        "(a < b) & (b > 1) | ~(a == 2) ^ True",
        "int32(a) << 1 + 1 >> 1 & 0xF | 0b1 ^ 0o7",
        "a * 1_000 + .5 - 5. + 1E-3",
        "where(a > 1, inf, nan) + pi",
        "t = a; t = t + b; t * t",
    ],
)
def test_precedence_and_literals(source):
    inputs = {"a": np.float32([1, 2, 3]), "b": np.float32([3, 2, 7])}
    program = kerna.compile(source)
    assert_same(program(*map(inputs.get, program.input_names)), numpy_evaluate(source, **inputs))
