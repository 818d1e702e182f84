"""Views against NumPy, and the axis order of results."""

import itertools

import numpy as np
import pytest

import kerna
from contexts import MODES, context_for
from operands import Layout
from reference import assert_same, axis_order, is_dense, numpy_evaluate

VIEWS = [
    "{}",
    "{}.T",
    "transpose({})",
    "transpose({}, (1, -1, 0))",
    "{}.transpose(2, 0, 1)",
    "swapaxes({}, 0, -1)",
    "{}.swapaxes(1, 2)",
    "moveaxis({}, 0, -1)",
    "moveaxis({}, (0, 1), (2, 0))",
    "reshape({}, -1)",
    "reshape({}, (24, 5))",
    "{}.reshape(2, 2, -1, 3)",
    "{}.reshape((5, 4, 6)).T",
    "{}.T.reshape(10, 12)[::-1]",
    "broadcast_to({}, (2, 4, 6, 5))",
    "broadcast_to({}[:, :1], (4, 3, 5)).reshape(12, 5)",
    "expand_dims({}, 1)",
    "expand_dims({}, (0, -1))",
    "squeeze({}[:1, :, 2:3])",
    "{}[None, :1].squeeze(0)",
    "ascontiguousarray({}.T)",
    "{}[1]",
    "{}[-1, 2, -3]",
    "{}[..., 0]",
    "{}[1:3, ::2, ::-1]",
    "{}[:, None, ..., None, 1:]",
    "{}[-100:100, 4:1:-2]",
    "{}[3:1]",
    "{}[()]",
    "{}[::-1][1:][:, ::3].T[2]",
    "{0}[1:] - {0}[:-1]",
    "{0}[:, :4, 0] * {0}[:, :4, 1].T",
    "{0} / {0}.shape[-1] + len({0})",
    "{0}.reshape({0}.shape[0], -1)",
    "{0}[: len({0}) // 2]",
    "{0} * arange({0}.shape[2])",
    "sum({}.reshape(8, 15), axis=0)[::-2]",
]
LAYOUTS = [Layout((0, 1, 2), (1, 1, 1)), Layout((2, 0, 1), (1, -1, 2), padding=1)]


@pytest.mark.parametrize("operand", ["a", "(a + 1)"])
@pytest.mark.parametrize("view", VIEWS)
def test_views(view, operand):
    source = view.format(operand)
    for layout in LAYOUTS:
        a = layout.place(np.arange(120, dtype=np.float32).reshape(4, 6, 5))
        actual = np.asarray(kerna.evaluate(source, a))
        assert_same(actual, numpy_evaluate(source, a=a))
        assert is_dense(actual)
        assert not np.shares_memory(actual, a)


def test_every_slice_of_a_short_axis():
    a = np.arange(5)
    ends = [None, -7, -5, -2, 0, 1, 4, 5, 7]
    for start, stop, step in itertools.product(ends, ends, [None, 2, -1, -3, 9]):
        assert_same(kerna.evaluate(f"a[{start}:{stop}:{step}]", a), a[start:stop:step])


@pytest.mark.parametrize(
    "arguments",
    ["5", "0", "-3", "2, 40", "40, 2, -3", "0, 2, 0.25", "4.0", "70, dtype=float32", "9, dtype=uint8"],
)
def test_arange(arguments):
    source = f"arange({arguments})"
    assert_same(kerna.evaluate(source), numpy_evaluate(source))


def test_scalar_inputs_may_give_axes_and_bounds():
    a = np.arange(24).reshape(4, 6)
    program = kerna.compile("sum(a[:n], axis=k)")
    for n, k in [(2, 0), (3, 0), (3, 1), (2, 0)]:
        assert_same(program(a, n, k), a[:n].sum(k))


def in_order(order, shape=(4, 5, 6)):
    return Layout(order, (1,) * len(shape)).place(np.ones(shape, np.float32))


@pytest.mark.parametrize("order", list(itertools.permutations(range(3))), ids=str)
def test_results_keep_the_common_axis_order(order):
    a = in_order(order)
    assert axis_order(kerna.evaluate("a * 2", a[::-1])) == list(order)
    assert axis_order(kerna.evaluate("a + b", a, np.ones(6, np.float32))) == list(order)
    assert axis_order(kerna.evaluate("a - max(a, axis=1, keepdims=True)", a)) == list(order)
    assert axis_order(kerna.evaluate("sum(a, axis=2)", a)) == [axis for axis in order if axis != 2]


@pytest.mark.parametrize("source", ["a + b", "ascontiguousarray(a) * b[0, 0, 0]", "a[:, :, :5] @ b"])
def test_conflicts_and_products_give_c_order(source):
    assert kerna.evaluate(source, in_order((2, 1, 0)), in_order((1, 2, 0))).flags.c_contiguous


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("dtype", ["u1", "f4", "f8"])
@pytest.mark.parametrize("shape", [(17, 17), (17, 40), (33, 18)])
def test_a_small_transposed_operand_that_is_broadcast(rng, mode, dtype, shape):
    a, b = rng.integers(0, 99, (50, *shape)).astype(dtype), rng.integers(0, 99, shape[::-1]).astype(dtype)
    np.testing.assert_array_equal(context_for(mode).evaluate("a + b.T", a, b), a + b.T, strict=True)
