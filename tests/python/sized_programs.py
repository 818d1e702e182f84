"""Seeded random programs on operands of any size, each with the results that NumPy gives.

Every value is a whole number, so results are exact whatever the order of a sum, and are cheap to check at
100 MB. A float sum too large for that carries the documented bound, and no later step reads it.
"""

import math
import re
from dataclasses import dataclass

import numpy as np

from guarded import Guarded
from operands import Layout, random_layout, random_order
from random_programs import Unsuitable, require
from reference import DTYPES, NAMES, SUM_EPSILONS

USUAL_DTYPES = [np.dtype(name) for name in ["f4"] * 6 + ["f8"] * 4 + ["i4", "i4", "i8", "i2", "u1", "f2"]]
INDEX_DTYPES = ["i4", "i8", "i8", "u4"]
EXTENTS = [
    range(1, 2),
    range(2, 5),
    range(2, 17),
    range(17, 41),
    range(17, 41),
    range(41, 300),
    range(300, 3000),
]
ROUND_EXTENTS = [8, 16, 32, 63, 64, 65, 128, 256, 257, 1000, 1024]

LIGHT = ["-{}", "abs({})", "{} * 2", "{} + 1", "{} > 0", "minimum({}, 1)"]
# The planner stores these where they are shared or broadcast.
COSTLY = ["floor(sqrt(abs({})))", "rint(tanh({} * 1.0) * 3)", "floor({} / 2)"]
BINARY = [
    "{} + {}",
    "{} - {}",
    "{} * {}",
    "{} * {}",
    "maximum({}, {})",
    "{} < {}",
    "where({0} > 0, {0}, {1})",
]
REDUCTIONS = ["sum"] * 6 + ["max", "max", "min", "argmax", "argmin", "any", "all", "count_nonzero"]
SLICES = [":", ":", ":", "::-1", "1:", ":-1", "::2", "1::3", "-1"]


@dataclass
class Value:
    name: str
    array: np.ndarray
    error: np.ndarray | None = None  # None if the value is exact


def random_shape(rng, count):
    """About `count` elements. One axis, or two equal ones, take what the others leave."""
    others = []
    for _ in range(rng.choice([0, 1, 1, 1, 1, 2, 2, 2, 3, 4])):
        choices = ROUND_EXTENTS if rng.random() < 0.2 else EXTENTS[rng.integers(len(EXTENTS))]
        others.append(min(choices[rng.integers(len(choices))], max(count // math.prod(others), 1)))
    if rng.random() < 0.3:
        others = others[: rng.integers(2)]
        rest = [max(math.isqrt(count // math.prod(others)), 1)] * 2
    else:
        rest = [max(count // math.prod(others), 1)]
    return tuple(rng.permutation(others + rest).tolist())


class SizedProgram:
    """The first input has about `nbytes`, and no input or value has more than `most_bytes`."""

    def __init__(self, rng, nbytes, most_bytes):
        self.rng, self.most_bytes = rng, most_bytes
        self.dtype = self.pick(USUAL_DTYPES)
        self.inputs, self.statements = {}, []
        shape = self.first_shape(max(nbytes // self.dtype.itemsize, 1))
        self.values = [self.new_input(shape, self.dtype)]
        self.write()
        words = re.findall(r"\w+", " ".join(self.statements))
        self.outputs = [
            value for value in self.values[1:] if words.count(value.name) == 1 or rng.random() < 0.3
        ]

    def pick(self, items):
        return items[self.rng.integers(len(items))]

    def first_shape(self, count):
        return random_shape(self.rng, count)

    def write(self):
        (self.write_one_pass if self.rng.random() < 0.4 else self.write_any_steps)()

    def write_any_steps(self):
        steps = [self.unary, self.view, self.normalization, self.gather] * 2
        steps += [self.binary, self.reduction] * 4 + [self.cast, self.stencil, self.join, self.product]
        count = self.rng.integers(1, 8)
        while len(self.statements) < count:
            self.try_step(self.pick(steps))

    def write_one_pass(self):
        """Maps and reductions of one shape, which share a loop nest, so that the most rules meet."""
        x = self.values[0]
        if self.rng.random() < 0.6:
            x = self.add(self.pick(BINARY[:1] + BINARY[2:]), x, self.new_input(x.array.shape, self.dtype))
        for _ in range(self.rng.integers(3)):
            self.try_step(lambda: self.add(self.pick(LIGHT), x))
        count = len(self.statements) + self.rng.integers(1, 3)
        while len(self.statements) < count:
            self.try_step(lambda: self.reduce(x, keepdims=False))

    def layout_for(self, shape, dtype, *, writable=False):
        order = random_order(self.rng, len(shape))
        layout = random_layout(self.rng, order, writable=writable)
        is_roomy = layout.measure(shape, dtype)[2] > 3 * self.most_bytes
        return Layout(order, (1,) * len(shape)) if is_roomy else layout

    def new_input(self, shape, dtype=None, low=-2, high=3):
        dtype = np.dtype(dtype or self.pick([self.dtype] * 4 + [self.pick(DTYPES)]))
        require(math.prod(shape) * dtype.itemsize <= self.most_bytes)
        layout = self.layout_for(shape, dtype)
        # Drawing the values in the order of memory saves a slow transposition.
        drawn = self.rng.integers(
            0 if dtype.kind in "ub" else low,
            high,
            [shape[axis] for axis in layout.order],
            np.int8 if high < 128 and low >= -128 else np.int32,
        )
        values = drawn.astype(dtype).transpose(np.argsort(layout.order))
        name = f"x{len(self.inputs)}"
        self.inputs[name] = Guarded.copy_of(values, layout, at_end=self.rng.random() < 0.7)
        return Value(name, self.inputs[name].array)

    def operand(self, least_rank=0):
        """Often the largest value, so that several outputs share a pass over it."""
        largest = max(self.values, key=lambda value: value.array.size)
        value = self.pick([self.values[-1], self.values[-1], largest, self.pick(self.values)])
        require(value.error is None and value.array.ndim >= least_rank)
        return value

    def partner(self, shape):
        """A value or a new input that broadcasts with the shape."""
        if self.rng.random() < 0.4:
            return self.operand()
        if self.rng.random() < 0.5:
            dropped = self.pick([0, self.rng.integers(len(shape) + 1)])
            shape = tuple(self.pick([1, extent]) for extent in shape[dropped:])
        return self.new_input(shape)

    def try_step(self, step):
        inputs, statements = dict(self.inputs), len(self.statements)
        try:
            step()
        except Unsuitable:
            self.inputs = inputs
            del self.statements[statements:], self.values[statements + 1 :]

    def make_room(self, count):
        """Refuses a result that could be too large, before NumPy spends time on it."""
        require(count * self.dtype.itemsize <= self.most_bytes)

    def add(self, pattern, *operands):
        """Appends a statement, and returns its value."""
        text = pattern.format(*(operand.name for operand in operands))
        scope = NAMES | {operand.name: operand.array for operand in operands}
        try:
            with np.errstate(all="ignore"):
                array = np.asarray(eval(text, scope))
        except (TypeError, ValueError, IndexError) as error:
            raise Unsuitable from error
        require(0 < array.nbytes <= self.most_bytes)
        self.values.append(Value(f"t{len(self.statements)}", array))
        self.statements.append(f"{self.values[-1].name} = {text}")
        return self.values[-1]

    def elementwise(self, pattern, *operands):
        try:
            self.make_room(math.prod(np.broadcast_shapes(*(x.array.shape for x in operands))))
        except ValueError as error:
            raise Unsuitable from error
        return self.add(pattern, *operands)

    def unary(self):
        x = self.operand()
        # The square root of a wrapped integer would be NaN.
        self.elementwise(self.pick(LIGHT + COSTLY * (x.array.dtype.kind == "f")), x)

    def binary(self):
        x = self.operand()
        pair = [x, self.partner(x.array.shape)]
        self.elementwise(self.pick(BINARY), *pair[:: self.pick([1, -1])])

    def cast(self):
        x, dtype = self.operand(), self.pick(DTYPES)
        require(x.array.size * dtype.itemsize <= self.most_bytes)
        if x.array.dtype.kind == "f" and dtype.kind in "iu":
            require(x.array.min() >= (0 if dtype.kind == "u" else -127) and x.array.max() <= 127)
        self.add(f"{{}}.astype({dtype})", x)

    def view(self):
        x = self.operand(1)
        shape, rank = x.array.shape, x.array.ndim
        patterns = [
            "{}.T",
            "ascontiguousarray({}.T)",
            f"transpose({{}}, {random_order(self.rng, rank)})",
            f"{{}}[{', '.join(self.pick(SLICES) for _ in shape)}]",
            f"{{}}[{', '.join(self.pick(SLICES) for _ in shape)}]",
            f"expand_dims({{}}, {self.rng.integers(rank + 1)})",
            f"reshape({{}}, {self.pick([-1, shape[::-1], (-1, *shape[2:]), (*shape[:-2], -1)])})",
        ]
        self.add(self.pick(patterns), x)

    def stencil(self):
        """A value meets itself in another place."""
        x = self.operand(1)
        before = ":, " * self.rng.integers(x.array.ndim)
        patterns = [f"{{0}}[{before}1:] - {{0}}[{before}:-1]", f"{{0}} + {{0}}[{before}::-1]"]
        self.add(self.pick(patterns + ["{0} + {0}.T"] * 4 * (x.array.shape == x.array.T.shape)), x)

    def settle_sum(self, value, add_up, *operands):
        """Replaces NumPy's float sum, which may have rounded, by `add_up` of the operands in float64."""
        dtype = value.array.dtype
        if dtype.kind != "f":
            return
        with np.errstate(all="ignore"):
            magnitude = add_up(*(np.abs(x.array, dtype=np.result_type(x.array, "f4")) for x in operands))
        require(np.all(magnitude < min(2.0**53, float(np.finfo(dtype).max))))
        eps = float(np.finfo(dtype).eps)
        if np.any(magnitude >= 1 / eps):
            value.array = np.asarray(add_up(*(x.array for x in operands))).astype(dtype)
            value.error = (SUM_EPSILONS + 1) * eps * magnitude

    def reduce(self, x, keepdims):
        name, rank = self.pick(REDUCTIONS), x.array.ndim
        some = tuple(axis for axis in range(rank) if self.rng.random() < 0.5) or None
        axis = self.pick([None, *range(rank), *range(rank), *[some] * 2 * (not name.startswith("arg"))])
        value = self.add(f"{name}({{}}, axis={axis}, keepdims={keepdims})", x)
        if name == "sum":
            self.settle_sum(value, lambda terms: terms.sum(axis, np.float64, keepdims=keepdims), x)
        return value

    def reduction(self):
        self.reduce(self.operand(1), self.pick([False, False, True]))

    def normalization(self):
        """A value meets its own reduction, as in a softmax."""
        x = self.operand(1)
        if self.rng.random() < 0.3 and x.array.dtype.kind == "f":
            x = self.add(self.pick(COSTLY), x)
        reduced = self.reduce(x, keepdims=True)
        require(reduced.error is None)
        self.elementwise(self.pick(BINARY), x, reduced)

    def product(self):
        x = self.operand(1)
        width = self.pick([(), (1,), (3,), (8,), (19,), (64,)])
        require(x.array.size * math.prod(width) <= self.most_bytes)
        self.make_room(x.array.size // x.array.shape[-1] * math.prod(width))
        weights = self.new_input((x.array.shape[-1], *width), low=-1, high=2)
        self.settle_sum(self.add("{} @ {}", x, weights), lambda a, b: np.matmul(a, b, dtype="f8"), x, weights)

    def index(self, extent, shape):
        return self.new_input(shape, self.pick(INDEX_DTYPES), -extent, extent)

    def gather(self):
        x = self.operand(1)
        shape, axis = x.array.shape, self.rng.integers(x.array.ndim)
        length = self.pick([1, 3, 20, max(shape[axis] // 5, 1), shape[axis], 2 * shape[axis]])
        self.make_room(x.array.size // shape[axis] * length)
        before, kind = ":, " * axis, self.rng.integers(5)
        if kind == 0:
            index = self.index(shape[axis], (*shape[:axis], length, *shape[axis + 1 :]))
            self.add(f"take_along_axis({{}}, {{}}, {axis})", x, index)
        elif kind == 1 and axis + 1 < len(shape):
            indices = [self.index(extent, (length,)) for extent in shape[axis : axis + 2]]
            self.add(f"{{}}[{before}{{}}, {{}}]", x, *indices)
        else:
            index_shape = self.pick([(length,), (length,), (max(length // 4, 1), min(length, 4))])
            self.add(f"{{}}[{before}{{}}]", x, self.index(shape[axis], index_shape))

    def join(self):
        x = self.operand(1)
        shape, axis = x.array.shape, self.rng.integers(x.array.ndim)
        if self.rng.random() < 0.3:
            self.make_room(2 * x.array.size)
            self.add(f"stack([{{0}}, {{0}} * {{1}}], {self.pick([axis, -1])})", x, self.new_input(shape[-1:]))
        else:
            other = self.new_input((*shape[:axis], self.pick([1, 3, 20, shape[axis]]), *shape[axis + 1 :]))
            self.add(f"concatenate([{{}}, {{}}], {axis})", *[x, other][:: self.pick([1, -1])])


class RowProgram(SizedProgram):
    """Unlike steps that each read one value for each row, and often give the next. So they share a kernel, in
    which rules for different kinds of work meet."""

    def write(self):
        rows = self.values[0].array.shape[0]
        carried = self.fold_rows(self.values[0])
        for _ in range(self.rng.integers(2, 5)):
            shape = (rows, *self.random_row(max(self.values[0].array.size // rows, 2)))
            x = self.add(f"{{}}[:{', None' * (len(shape) - 1)}]", carried)
            for _ in range(self.rng.integers(1, 3)):
                x = self.add(self.pick(["{} + {}", "maximum({}, {})"]), x, self.row_operand(shape))
            if self.rng.random() < 0.6:
                carried = self.fold_rows(x)
            if self.rng.random() < 0.15:
                carried = self.add("{} + {}", carried, self.fold_rows(self.distances(rows)))

    def first_shape(self, count):
        rows = self.pick([2, 3, 5, 8, 20, 40])
        return (rows, *self.random_row(count // rows))

    def random_row(self, count):
        short, few = self.pick([2, 3, 4, 6]), self.pick([2, 5, 20])
        rest = [max(count // part, 2) for part in (1, short, few, short * few)]
        return self.pick(
            [(rest[0],), (rest[1], short), (short, rest[1]), (few, rest[2]), (few, rest[3], short)]
        )

    def row_operand(self, shape):
        """An input that broadcasts to the shape, or rows of a table."""
        shape = (shape[0], *(self.pick([1, extent, extent]) for extent in shape[1:]))
        if self.rng.random() < 0.8:
            return self.new_input(shape, self.dtype)
        table = self.new_input((30, shape[-1]), self.dtype)
        return self.add("{}[{}]", table, self.index(30, shape[:-1]))

    def fold_rows(self, x):
        while x.array.ndim > 1:
            name = self.pick(["max", "min", "count_nonzero", "any", "all"])
            x = self.add(f"{name}({{}}, axis={self.rng.integers(1, x.array.ndim)}).astype({self.dtype})", x)
        return x

    def distances(self, rows):
        """From each row's point to some centres, whose axis may go inside that of the features."""
        features, centres = self.pick([6, 16, 17, 40]), self.pick([(17,), (70,), (3, 7), (2, 20)])
        points, table = (
            self.new_input((rows, features), self.dtype),
            self.new_input((*centres, features), self.dtype),
        )
        pattern = f"{self.pick(['max', 'count_nonzero'])}({{}}[:{', None' * len(centres)}] - {{}}, axis=-1)"
        return self.add(f"{pattern}.astype({self.dtype})", points, table)
