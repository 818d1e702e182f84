"""The evaluator against the specialized kernels, at the shapes where its blocks and vectors end."""

import functools

import numpy as np
import pytest
import scipy.sparse as sp

import kerna
from contexts import TARGETS, THREAD_COUNTS, context_for
from guarded import Guarded
from operands import hard_operands, random_layout, random_order, small_values
from reference import DTYPES, assert_same, numpy_evaluate
from test_functions import EXACT_BINARY, EXACT_UNARY, MATHS_UNARY, OPERATORS

ELEMENTWISE = [
    *(f"{name}(a)" for name in [*EXACT_UNARY, *MATHS_UNARY, "negative", "invert"]),
    *(f"{name}(a, b)" for name in [*OPERATORS.values(), *EXACT_BINARY, "minimum", "maximum"]),
    *(f"{name}(a, b)" for name in ["hypot", "arctan2", "logaddexp"]),
    *(f"astype(a, {dtype})" for dtype in DTYPES),
    "a ** (b * (b > 0))",
    "where(a < b, a, b)",
]
REDUCTIONS = ["sum", "prod", "min", "max", "any", "all", "argmin", "argmax"]
# Shorter than a vector, than a line and than a block; a block and a point; and axes that cannot merge
SHAPES = [
    (1, 3),
    (7, 5),
    (700, 3),
    (3, 700),
    (90, 17),
    (33, 64),
    (2, 2049),
    (4099, 9),
    (40, 3, 21),
    (5, 70, 8),
]


@functools.cache
def evaluator(target=TARGETS[-1]):
    return kerna.Context(target=target, plan="general")


def is_allowed(source, *inputs):
    try:
        evaluator().compile(source).dump(*inputs)
    except TypeError:
        return False
    return True


@pytest.mark.parametrize(("index", "dtype"), list(enumerate(DTYPES)), ids=str)
def test_each_operation_gives_the_specialized_bits(index, dtype):
    target, (a, b) = TARGETS[index % len(TARGETS)], hard_operands(dtype, dtype)
    sources = [source for source in ELEMENTWISE if is_allowed(f"a, b, {source}", a, b)]
    program = "a, b, " + ", ".join(sources)
    actual, expected = (c.evaluate(program, a, b)[2:] for c in (evaluator(target), context_for(target)))
    for source, own, wanted in zip(sources, actual, expected, strict=True):
        print(source)
        assert_same(own, wanted, (a, b))


@pytest.mark.parametrize("dtype", [dtype for dtype in DTYPES if dtype != np.float16], ids=str)
@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_each_reduction_along_each_axis(shape, dtype, rng):
    """Sums and products of these values are exact in any order, and extremes have many ties."""
    values = small_values(rng, dtype, shape)
    x, signs = (Guarded.copy_of(y).array for y in (values, np.where(values > 0, 1, -1).astype(dtype)))
    for axis in [None, *range(len(shape))]:
        source = ", ".join(
            f"{name}({'signs' if name == 'prod' else 'x'}, axis={axis})" for name in REDUCTIONS
        )
        expected = numpy_evaluate(source, x=x, signs=signs)
        for own, wanted in zip(evaluator().evaluate(source, x=x, signs=signs), expected, strict=True):
            np.testing.assert_array_equal(own, wanted, strict=True)


@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_broadcasts_touch_only_their_elements(shape, rng):
    source = "where(x > row, x * column, row) + k"
    shapes = {"x": shape, "row": shape[-1:], "column": (*shape[:-1], 1), "k": ()}
    inputs = {
        name: Guarded.copy_of(small_values(rng, np.dtype("f4"), own)).array for name, own in shapes.items()
    }
    out, expected = Guarded(shape, "f4"), numpy_evaluate(source, **inputs)
    assert_same(evaluator().evaluate(source, **inputs, out=out.array), expected)
    out.assert_only_elements_were_written()
    assert_same(evaluator().evaluate(source, **inputs, out=inputs["x"]), expected)


@pytest.mark.parametrize("seed", range(20))
def test_many_short_axes_in_any_order(seed):
    rng = np.random.default_rng(seed)
    shape = tuple(rng.choice([2, 2, 3, 4, 5, 9], rng.integers(3, 8)).tolist())
    axes = tuple(np.flatnonzero(rng.random(len(shape)) < 0.5).tolist())
    layouts = [random_layout(rng, random_order(rng, len(shape)), writable=True) for _ in range(3)]
    a, b = (Guarded.copy_of(small_values(rng, np.dtype("f8"), shape), own).array for own in layouts[:2])
    source = f"a * b, sum(a - b, axis={axes}), argmin(a + b), argmax(a, axis=1), t[astype(a > 0, int8)]"
    inputs = {"a": a, "b": b, "t": np.array([4, 7])}
    expected = numpy_evaluate(source, **inputs)
    out = (Guarded(shape, "f8", layouts[2]).array, *map(np.empty_like, expected[1:]))
    for own, wanted in zip(evaluator().evaluate(source, **inputs, out=out), expected, strict=True):
        np.testing.assert_array_equal(own, wanted)


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8"])
@pytest.mark.parametrize("name", REDUCTIONS)
def test_totals_are_scattered_to_an_output_whose_axes_do_not_merge(name, dtype, rng):
    x = rng.choice([-2, -1, 0.5, 1], (3, 4, 3, 2, 3)).astype(dtype)
    for axis in 0, -1:
        expected = getattr(np, name)(x, axis)
        out = np.zeros([extent + 1 for extent in expected.shape], expected.dtype)[1:, 1:, 1:, 1:]
        assert_same(evaluator().evaluate(f"{name}(x, axis={axis})", x, out=out), expected)


@pytest.mark.parametrize("count", [3, 21, 5000])
def test_all_loads_of_a_block_come_before_its_stores(count):
    a, b = np.arange(count) * 1.0, np.arange(count) * -2.0
    program = evaluator().compile("t = a + b; t, a")
    assert "temporaries: 0" in program.dump(a, b, out=(a, b))
    program(a, b, out=(a, b))
    assert (a.tolist(), b.tolist()) == ([-i for i in range(count)], list(range(count)))


@pytest.mark.parametrize("count", [2, 9, 70, 5000])
@pytest.mark.parametrize("dtype", ["i1", "i4", "i8"])
def test_only_real_points_fault(count, dtype):
    """An earlier call leaves bad values in the lanes past the end."""
    table, good = np.arange(5.0), np.ones(count, dtype)
    for source, value, error in [
        ("t[i - 1]", 100, "index 99 is out"),
        ("t[0] + 2 ** (i - 1)", -5, "negative"),
    ]:
        program = evaluator().compile(source)
        with pytest.raises((IndexError, ValueError), match=error):
            program(table, np.full(count + 64, value, dtype))
        assert_same(program(table, good), numpy_evaluate(source, t=table, i=good))
        with pytest.raises((IndexError, ValueError), match=error):
            program(table, np.append(good[1:], good[:1] * value))


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("shape", [(3_000_000, 1), (1_000_000, 3), (3, 1_000_000), (100_000, 32)], ids=str)
def test_long_sums_keep_their_bound_and_their_bits(shape, dtype):
    x, axis = np.full(shape, 0.1, dtype), int(np.argmax(shape))
    sums = []
    for threads in THREAD_COUNTS:
        evaluator().set_threads(threads)
        sums.append(evaluator().evaluate(f"sum(x, axis={axis})", x))
    assert len({total.tobytes() for total in sums}) == 1
    np.testing.assert_allclose(sums[0], float(x[0, 0]) * shape[axis], rtol=32 * np.finfo(dtype).eps)


@pytest.mark.parametrize("columns", [1, 3, 8, 21, 2100])
@pytest.mark.parametrize("lengths", [[0, 0, 1], [3], [0, 40, 0, 0, 7], [2500, 1, 0]], ids=str)
def test_rows_of_any_length_with_lines_of_any_width(lengths, columns, rng):
    counts = np.resize(lengths, 2 * 2100 // max(*lengths, columns // 20) + 3)
    indices = np.concatenate([np.sort(rng.choice(2500, count, replace=False)) for count in counts])
    values = rng.integers(1, 5, len(indices)) * 1.0
    s = sp.csr_array((values, indices, np.append(0, np.cumsum(counts))), shape=(len(counts), 2500))
    u, v = (rng.integers(-3, 4, (rows, columns)) * 1.0 for rows in s.shape)
    source = "s @ v, s.T @ u, s * (u @ v.T), s * u[:, :1], argmax(s, axis=1), max(s, axis=0)"
    dense = s.toarray()
    expected = [s @ v, s.T @ u, dense * (u @ v.T), dense * u[:, :1], dense.argmax(1), dense.max(0)]
    for own, wanted in zip(evaluator().evaluate(source, s=s, u=u, v=v), expected, strict=True):
        np.testing.assert_array_equal(own.toarray() if sp.issparse(own) else own, wanted)


def test_new_layouts_compile_nothing(rng):
    context = kerna.Context(plan="general")
    program, x = context.compile("sum(x * x, axis=1)"), rng.random((300, 200))
    program(x)
    compiles = context.stats()["compiles"]
    for view in x.T, x[::-3, ::7], x[:1], x[:, :3], np.broadcast_to(x[0], (5000, 200)):
        np.testing.assert_allclose(program(view), (view * view).sum(1))
    assert context.stats()["compiles"] == compiles


def test_a_dump_shows_the_plan_and_the_routines():
    program, x = evaluator().compile("sum(exp(x))"), np.ones(100, "f4")
    plan, specialized = program.dump(x), context_for(TARGETS[-1]).compile("sum(exp(x))").dump(x)
    assert plan.startswith(specialized.replace("specialized", "general", 1))
    for stage in "ir", "asm":
        assert all(name in program.dump(x, stage=stage) for name in ["exp_float32", "sum_along_float32"])
