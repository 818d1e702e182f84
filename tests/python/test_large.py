"""Operands too large for the cache, which take other paths than small ones."""

import numpy as np
import pytest

from contexts import TARGETS, context_for
from guarded import Guarded
from reference import assert_same, numpy_evaluate

BYTES = 26 << 20
EXTENTS = [2, 3, 7, 16, 17, 49, 169, 257, 1031, 70001]
DTYPES = ["uint8", "int16", "float32", "int64"]

# Each takes `a` of the shape (rows, n) and `b` of the shape (n,).
WRITERS = [
    "a + b",
    "a[:, :1] * b",
    "a[::-1] - a[:, ::-1] + b",
    "ascontiguousarray(a.T) + b[0]",
    "a - max(a, axis=1, keepdims=True) + b",
    "a + b, a > b, astype(a, int32)",
    "max(a[:, None] + b[:2, None], axis=1)",
]
READERS = ["sum(a * b, axis=1)", "sum(a + b, axis=0)", "argmax(a + b, axis=1)", "argmin(a + b, axis=0)"]


@pytest.fixture(scope="module")
def values():
    numbers = np.random.default_rng(0).integers(0, 4, BYTES, dtype=np.uint8)
    return {dtype: numbers[: BYTES // np.dtype(dtype).itemsize].astype(dtype) for dtype in DTYPES}


def case(values, programs, source, n):
    """Shares the dtypes and targets among the cases."""
    turn = programs.index(source) + EXTENTS.index(n)
    flat = values[DTYPES[turn % len(DTYPES)]]
    program = context_for(TARGETS[turn // 2 % len(TARGETS)]).compile(source)
    return program, {"a": flat[: flat.size // n * n].reshape(-1, n), "b": flat[-n:]}


def as_tuple(result):
    return result if isinstance(result, tuple) else (result,)


@pytest.mark.parametrize("n", EXTENTS)
@pytest.mark.parametrize("source", WRITERS)
def test_outputs_at_any_address_are_filled_exactly(source, n, values):
    program, inputs = case(values, WRITERS, source, n)
    expected = as_tuple(numpy_evaluate(source, **inputs))
    margin = 64 + n % 61
    blocks = [np.full(x.nbytes + 2 * margin, 0xA5, np.uint8) for x in expected]
    out = [
        block[margin:-margin].view(x.dtype).reshape(x.shape)
        for block, x in zip(blocks, expected, strict=True)
    ]
    program(**inputs, out=tuple(out) if len(out) > 1 else out[0])
    for block, actual, right in zip(blocks, out, expected, strict=True):
        assert np.array_equal(actual, right)
        assert (block[:margin] == 0xA5).all()
        assert (block[-margin:] == 0xA5).all()


@pytest.mark.parametrize("n", EXTENTS)
@pytest.mark.parametrize("source", READERS)
def test_reductions_that_read_in_streams(source, n, values):
    program, inputs = case(values, READERS, source, n)
    assert_same(program(**inputs), numpy_evaluate(source, **inputs))


@pytest.mark.parametrize("rows", range(2, 20))
def test_reductions_down_a_few_long_rows(rows, values):
    a = values["float32"][: 2_400_000 // rows * rows].reshape(rows, -1)
    for source in ("argmax(a, axis=0)", "sum(a, axis=0)"):
        assert_same(context_for(TARGETS[rows % len(TARGETS)]).compile(source)(a), numpy_evaluate(source, a=a))


def test_an_output_with_gaps_keeps_them(values):
    a = values["float32"][: 6000 * 1001].reshape(6000, 1001)
    wide = np.full((6000, 1003), -1, np.float32)
    context_for(TARGETS[-1]).compile("a + 1")(a, out=wide[:, 1:-1])
    assert np.array_equal(wide, np.pad(a + 1, [(0, 0), (1, 1)], constant_values=-1))


def check_between_guards(source, target, **inputs):
    expected = as_tuple(numpy_evaluate(source, **inputs))
    outputs = [Guarded(np.shape(x), x.dtype) for x in expected]
    out = tuple(guarded.array for guarded in outputs)
    guarded_inputs = {name: Guarded.copy_of(x).array for name, x in inputs.items()}
    context_for(target).compile(source)(**guarded_inputs, out=out if len(out) > 1 else out[0])
    for guarded, right in zip(outputs, expected, strict=True):
        assert np.array_equal(guarded.array, right)
        guarded.assert_only_elements_were_written()


@pytest.mark.parametrize("reduction", ["sum", "max", "argmax"])
@pytest.mark.parametrize(
    ("shape", "axis"),
    [
        ((3, 2_000_000), 0),
        ((32, 3, 50176), 1),
        ((8, 700_001), 0),
        ((1_500_000, 3), 1),
        ((300_000, 16), 1),
        ((200_000, 24), 1),
        ((100_000, 3, 17), 1),
        ((2, 800_000, 3), 0),
    ],
)
def test_a_streamed_output_beside_a_reduction(shape, axis, reduction, values):
    x = values["float32"][: np.prod(shape)].reshape(shape)
    check_between_guards(f"x * 2, {reduction}(x, axis={axis})", TARGETS[-1], x=x)


@pytest.mark.parametrize("dtype", ["uint8", "int16", "float32", "float64"])
@pytest.mark.parametrize("n", [*range(200, 1100, 37), 1000])
def test_a_transposed_operand_of_a_reduction_in_parts(n, dtype, values):
    a, b = values["uint8"][: 2 * n * n].astype(dtype).reshape(2, n, n)
    check_between_guards("sum(a * b.T)", TARGETS[n % len(TARGETS)], a=a, b=b)


@pytest.mark.parametrize("rows", [2, 3, 5, 12, 16, 17, 23, 31, 33, 40])
@pytest.mark.parametrize(
    "source", ["sum(a * b.T)", "argmax(a + b.T)", "c = (a + b.T) % 3; sum(c * c[:, ::-1])"]
)
def test_parts_that_cut_a_short_transposed_axis(source, rows, values):
    a, b = values["int16"][: 2 * rows * 30_011].reshape(2, rows, -1)
    check_between_guards(source, TARGETS[-1], a=a, b=b.reshape(-1, rows))
