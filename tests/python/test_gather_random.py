"""Seeded random programs that index and join, against NumPy."""

import os

import numpy as np
import pytest
import scipy.sparse as sp

from contexts import MODES, THREAD_COUNTS, context_for
from reference import numpy_evaluate
from test_sparse_random import as_dense, pick, random_matrix

FIRST, COUNT = int(os.environ.get("KERNA_TEST_FIRST", "0")), int(os.environ.get("KERNA_TEST_CASES", "300"))

INDEX_DTYPES = ["i1", "u1", "i2", "u2", "i4", "i4", "u4", "i8", "i8", "u8", ">i4"]
TABLE_SHAPES = [
    (1,),
    (9,),
    (5000,),
    (6, 1),
    (1, 7),
    (40, 3),
    (70, 13),
    (300, 26),
    (9000, 64),
    (3000, 200),
    (5, 6, 7),
    (4, 3, 5, 2),
]
INDEX_SHAPES = [(), (0,), (1,), (5,), (130,), (700,), (3, 1), (4, 5), (200, 3), (40, 32)]
WORK = [
    "({x} * 2 + 1)",
    "abs({x} - {x}[::-1])",
    "{x}.T",
    "{x}[..., ::-1]",
    "({x} - max({x}, axis=-1, keepdims=True))",
    "astype({x}, float64)",
    "({x} + arange({x}.shape[-1]))",
    "sum({x}, axis=-1)",
    "sum({x}, axis=1)",
    "argmax({x}, axis=-1)",
    "min({x}, axis=0)",
    "ascontiguousarray({x}.T)",
    "reshape({x}, (-1, 1))",
    "broadcast_to({x}, (2,) + {x}.shape)",
    "concatenate([{x}, {x} + 1], axis=-1)",
    "concatenate(({x}[:1], {x} * 2, {x}[:0], {x}[1:], {x}, {x}[::2]))",
    "stack([{x}, {x} > 1, {x} * 3], axis=-1)",
    "stack([{x}, {x} + 2], 1)",
    "hstack([{x}, {x}])",
    "vstack([{x}, {x} * 2])",
    "concatenate([{x}, {x}.T], axis=None)",
    "column_stack([{x}, {x}])",
]


def in_some_layout(rng, values):
    return pick(
        rng,
        [
            values,
            values,
            np.array(values, order="F"),
            np.stack([values] * 2, -1)[..., 0],
            np.flip(np.flip(values).copy()),
        ],
    )


class Case:
    """A program that grows statement by statement, with NumPy's value of the last."""

    def __init__(self, rng, table):
        self.rng, self.inputs, self.lines, self.name, self.value = rng, {"x": table}, [], "x", as_dense(table)

    def index(self, extent, shape):
        """The text of an index array into an axis, which may be computed."""
        rng, name = self.rng, f"i{len(self.inputs)}"
        dtype = np.dtype(pick(rng, INDEX_DTYPES))
        most = min(extent, np.iinfo(dtype).max)
        values = rng.integers(-most if dtype.kind == "i" else 0, most, shape).astype(dtype)
        self.inputs[name] = in_some_layout(rng, np.asarray(values))[...]
        return pick(
            rng, [name, name, name, f"(int64({name}) * 7 % {extent})", f"arange({extent})[::-1][{name}]"]
        )

    def subscript(self, shapes):
        rng, shape, items = self.rng, pick(self.rng, shapes), []
        for extent in self.value.shape[: rng.integers(1, self.value.ndim + 1)]:
            own = pick(rng, [shape, shape, shape[-1:]])
            others = [":", ":", "::-2", "1:", "-1", "[0, -1]", "None, :"]
            items.append(self.index(extent, own) if rng.integers(2) else pick(rng, others))
        return f"{self.name}[{', '.join(items)}]"

    def gather(self):
        rng, kind = self.rng, self.rng.integers(6)
        axis = rng.integers(self.value.ndim)
        extent = self.value.shape[axis]
        shapes = [s for s in INDEX_SHAPES if np.prod(s) * self.value.size / min(self.value.shape) <= 8e6]
        if kind == 0:
            shape = [
                pick(rng, [1, 4, 19]) if i == axis else pick(rng, [n, n, 1])
                for i, n in enumerate(self.value.shape)
            ]
            return f"take_along_axis({self.name}, int64({self.index(extent, shape)}), {axis})"
        if kind == 1:
            mode = pick(rng, ["raise", "wrap", "clip"])
            axis, extent = pick(rng, [(axis, extent), (None, self.value.size)])
            index = self.index(extent * (1 if mode == "raise" else 3), pick(rng, shapes))
            return f"take({self.name}, int64({index}), {axis}, mode='{mode}')"
        return self.subscript(shapes)

    def add(self, make_text, most=400_000):
        """Returns whether NumPy takes the statement."""
        if self.value.ndim == 0 or self.value.size == 0:
            return False
        text = make_text()
        known = {name: as_dense(x) for name, x in self.inputs.items()} | {self.name: self.value}
        try:
            value = np.asarray(numpy_evaluate(text, **known))
        except (ValueError, IndexError, TypeError):
            return False
        if value.size > max(most, self.value.size):
            return False
        self.name, self.value = f"v{len(self.lines)}", value
        self.lines.append(f"{self.name} = {text}")
        return True

    def run(self, seed):
        """The result, having checked it at each thread count."""
        context, source = context_for(MODES[seed % len(MODES)]), "\n".join([*self.lines, self.name])
        program = context.compile(source)
        for threads in THREAD_COUNTS:
            context.set_threads(threads)
            result = program(*(self.inputs[name] for name in program.input_names))
            np.testing.assert_array_equal(np.asarray(as_dense(result)), self.value, source, strict=True)
        context.set_threads(2)
        return result


@pytest.mark.parametrize("seed", range(FIRST, FIRST + COUNT))
def test_dense_tables(seed):
    rng = np.random.default_rng(seed)
    values = rng.integers(0, 5, pick(rng, TABLE_SHAPES)).astype(
        pick(rng, ["u1", "i2", "i4", "f4", "f4", "f8"])
    )
    case = Case(rng, in_some_layout(rng, values))
    for step in range(rng.integers(2, 7)):
        case.add(case.gather if (step + seed) % 2 else lambda: pick(rng, WORK).format(x=case.name))
    case.run(seed)


@pytest.mark.parametrize("seed", range(FIRST, FIRST + COUNT // 2))
def test_sparse_tables(seed):
    rng = np.random.default_rng(seed)
    shape = pick(rng, [(1, 1), (1, 40), (40, 1), (7, 9), (60, 60), (300, 200), (3, 30000), (20000, 6)])
    case = Case(rng, random_matrix(rng, shape, pick(rng, [np.float32, np.float64, np.int32])))
    case.inputs["t"] = random_matrix(rng, shape, np.float32)
    work = ["{x} * 2", "abs({x})", "{x}.T", "{x} + t", "{x} * t", "{x} * sum({x}, axis=1, keepdims=True)"]

    def select():
        axis = rng.integers(2)
        rows = case.index(case.value.shape[axis], pick(rng, [(0,), (1,), (5,), (130,)]))
        rows = pick(rng, [rows, rows, "1:", "::-2", f"argmax({case.name}, axis={axis})"])
        return f"{case.name}[{rows}]" if axis == 0 else f"{case.name}[{pick(rng, [':', ':5'])}, {rows}]"

    for step in range(rng.integers(2, 5)):
        case.add(select if (step + seed) % 2 else lambda: pick(rng, work).format(x=case.name))
    last = pick(
        rng, [None, None, case.gather, lambda: f"sum({case.name}, axis=0)", lambda: f"({case.name} + 1)[::2]"]
    )
    stays_sparse = last is None or not case.add(last)
    assert sp.issparse(case.run(seed)) or not stays_sparse, case.lines
