"""Random programs around matrix products, with their exact results and the errors that they may have."""

import importlib
import importlib.util
import math
from dataclasses import dataclass, replace

import numpy as np

from guarded import Guarded
from operands import Layout, random_bits, random_layout
from reference import MATHS_ULPS, SUM_EPSILONS, assert_same, assert_within, numpy_evaluate

FLOAT_INFO = {np.dtype(name): np.finfo(name) for name in ("float16", "float32", "float64")}
if importlib.util.find_spec("ml_dtypes"):
    _ml_dtypes = importlib.import_module("ml_dtypes")
    FLOAT_INFO[np.dtype(_ml_dtypes.bfloat16)] = _ml_dtypes.finfo(_ml_dtypes.bfloat16)

FLOATS = [*FLOAT_INFO, *map(np.dtype, ["float32"] * 3 + ["float64"])]
NARROW_INTEGERS = [np.dtype(name) for name in ("int8", "int8", "uint8", "uint8", "int16")]
WRAPPING_INTEGERS = [np.dtype(name) for name in ("int8", "int32", "int64")]

SHORT_EXTENTS = [1, 1, 2, 3, 4, 5, 6, 7, 8, 9, 12, 13, 15, 16, 17]
AWKWARD_EXTENTS = [23, 24, 31, 32, 33, 47, 48, 49, 63, 64, 65, 100, 127, 128, 129, 255, 256, 257]


@dataclass(frozen=True)
class Sizes:
    kept: int  # the longest extent, as a rule
    inner: int  # the longest inner extent of a product with a small result
    multiplications: int


REAL_SIZES = Sizes(400, 20_000, 2**24)
SMALL_SIZES = Sizes(70, 600, 2**17)


@dataclass
class Value:
    name: str
    dtype: np.dtype
    array: np.ndarray  # it has a wider dtype if there may be an error
    error: np.ndarray | None = None

    @property
    def shape(self):
        return self.array.shape

    @property
    def wide(self):
        return self.array.astype(np.longdouble if self.dtype == np.float64 else np.float64)

    @property
    def slack(self):
        return np.zeros(self.shape) if self.error is None else self.error

    @property
    def reach(self):
        """The greatest magnitude that each element may have."""
        return np.abs(self.array.astype(np.float64)) + self.slack

    @property
    def is_whole(self):
        return self.error is None and bool(np.all(self.wide % 1 == 0))

    def check(self, actual):
        actual = np.asarray(actual)
        actual = actual if actual.dtype.isnative else actual.astype(actual.dtype.newbyteorder("="))
        assert actual.dtype == self.dtype
        if self.dtype not in FLOAT_INFO:
            assert_same(actual, self.array)
        else:
            assert_within(actual.astype(np.float64), self.wide, self.slack)


@dataclass(frozen=True)
class Place:
    layout: Layout
    at_end: bool


def _evaluate(text, *arrays):
    names = [f"x{position}" for position in range(len(arrays))]
    return np.asarray(numpy_evaluate(text.format(*names), **dict(zip(names, arrays, strict=True))))


class Program:
    """Statements, each of which works out its value and bounds its error as docs/language.md does."""

    def __init__(self, rng):
        self.rng = rng
        self.statements, self.values, self.inputs, self.places = [], [], {}, {}

    def pick(self, options):
        return options[self.rng.integers(len(options))]

    def chance(self, probability):
        return self.rng.random() < probability

    def random_place(self, rank, dtype, *, writable=False):
        axes = list(range(rank))
        orders = [axes, axes, axes[:-2] + axes[-2:][::-1], self.rng.permutation(rank).tolist()]
        layout = random_layout(self.rng, tuple(self.pick(orders)), writable=writable)
        return Place(replace(layout, swapped=layout.swapped and dtype.name != "bfloat16"), self.chance(0.7))

    def input(self, array, *, writable=False):
        name, place = f"x{len(self.inputs)}", self.random_place(array.ndim, array.dtype, writable=writable)
        self.inputs[name] = Value(name, array.dtype, place.layout.place(array).astype(array.dtype, order="C"))
        self.places[name] = place
        return self.inputs[name]

    def assign(self, text, operands, dtype, array, error=None):
        value = Value(f"t{len(self.values)}", np.dtype(dtype), array, error)
        self.statements.append(f"{value.name} = {text.format(*(operand.name for operand in operands))}")
        self.values.append(value)
        return value

    def exactly(self, text, *operands):
        """Work that gives NumPy's result, on operands that have no error."""
        array = _evaluate(text, *(operand.array for operand in operands))
        return self.assign(text, operands, array.dtype, array)

    def cast(self, x, dtype):
        return self.assign(f"astype({{}}, {dtype.name})", [x], dtype, x.array.astype(dtype))

    def select(self, text, x):
        """A view, a maximum or a minimum, whose error is that of some element."""
        error = None if x.error is None else _evaluate(text.replace("min(", "max("), x.error)
        return self.assign(text, [x], x.dtype, _evaluate(text, x.array), error)

    def rounded(self, text, operands, error, ulps=0.5):
        """Adds the operation's own rounding to the error that its operands bring."""
        dtype, array = operands[0].dtype, _evaluate(text, *(operand.wide for operand in operands))
        limits, reach = FLOAT_INFO[dtype], np.abs(array).astype(np.float64) + error
        own = ulps * float(limits.eps) * reach + math.ceil(ulps) * float(limits.smallest_subnormal)
        return self.assign(text, operands, dtype, array, np.asarray(error + own))

    def arithmetic(self, text, *operands):
        """An operation that moves its result no further than its operands move."""
        if any(operand.error is not None for operand in operands):
            return self.rounded(text, operands, sum(operand.slack for operand in operands))
        dtype = operands[0].dtype
        return self.assign(text, operands, dtype, _evaluate(text, *(x.array for x in operands)).astype(dtype))

    def tanh(self, x):
        return self.rounded("tanh({})", [x], x.slack, MATHS_ULPS)

    def exp(self, x):
        return self.rounded("exp({})", [x], np.exp(x.wide.astype(np.float64)) * np.expm1(x.slack), MATHS_ULPS)

    def divide(self, x, y):
        least = np.maximum(y.reach - 2 * y.slack, 0)
        return self.rounded("{} / {}", [x, y], (x.slack + x.reach * y.slack / least) / least)

    def total(self, text, *operands):
        """A sum of one operand's elements, or of the products of two operands' elements."""
        dtype = operands[0].dtype
        if dtype not in FLOAT_INFO:
            return self.exactly(text, *operands)
        array = _evaluate(text, *(operand.wide for operand in operands))
        reaches = [operand.reach for operand in operands]
        magnitude = _evaluate(text, *reaches)
        if all(operand.is_whole for operand in operands) and self._is_exact(dtype, reaches, magnitude):
            return self.assign(text, operands, dtype, array.astype(dtype))
        limits = FLOAT_INFO[dtype]
        relative = SUM_EPSILONS * float(np.finfo(np.float64 if dtype == np.float64 else np.float32).eps)
        if dtype.itemsize == 2:
            relative += float(limits.eps)  # each product may be rounded, and the total is
        terms = _evaluate(text, *(np.ones(operand.shape) for operand in operands))
        error = relative * magnitude + terms * float(limits.smallest_subnormal)
        for position, operand in enumerate(operands):
            if operand.error is not None:
                error = error + _evaluate(text, *reaches[:position], operand.error, *reaches[position + 1 :])
        return self.assign(text, operands, dtype, array, np.asarray(error))

    @staticmethod
    def _is_exact(dtype, reaches, magnitude):
        """Whether the dtype holds each product of these whole numbers, and float32 holds each partial sum."""
        largest_product = math.prod(reach.max() for reach in reaches)
        return largest_product * float(FLOAT_INFO[dtype].eps) <= 1 and magnitude.max() <= 2**24

    def is_in_range(self):
        """The bounds hold only if no float overflows."""
        floats = [value for value in self.values if value.dtype in FLOAT_INFO]
        return all(np.all(value.reach < float(FLOAT_INFO[value.dtype].max)) for value in floats)


class ProductProgram(Program):
    """A program of one of the FORMS, each of which is a method that returns the results."""

    def __init__(self, rng, form, sizes):
        super().__init__(rng)
        self.sizes, self.dtype = sizes, self.pick(FLOATS)
        self.has_whole_values = self.chance(0.3)  # their sums are exact, so the least slip shows
        self.overwritten = self.index = None
        self.results = getattr(self, form)()
        self.out = [
            self.random_place(result.array.ndim, result.dtype, writable=True) if self.chance(0.6) else None
            for result in self.results
        ]

    # Extents and operands

    def extent(self):
        awkward = [extent for extent in AWKWARD_EXTENTS if extent <= self.sizes.kept]
        anything = int(self.rng.integers(18, self.sizes.kept + 1))
        return self.pick([self.pick(SHORT_EXTENTS), self.pick(awkward), anything])

    def extents(self, repeats=1):
        """Returns m, k and n, for a product whose cost counts `repeats` times."""
        while True:
            m, k, n = self.extent(), self.extent(), self.extent()
            if self.chance(0.2):
                m, n = (self.pick([*SHORT_EXTENTS, 24, 33, 40]) for _ in range(2))
                k = int(self.rng.integers(self.sizes.kept, self.sizes.inner + 1))
            if repeats * max(m * k * n, 8 * (m * k + k * n + m * n)) <= self.sizes.multiplications:
                return m, k, n

    def integers(self, dtype, shape):
        """From the whole range, from its two ends, or all at the end that is farther from zero."""
        limits = np.iinfo(dtype)
        if self.chance(0.6):
            return random_bits(self.rng, dtype, math.prod(shape)).reshape(shape)
        ends = [limits.min, limits.max] if self.chance(0.7) else [limits.min or limits.max]
        return self.rng.choice(np.array(ends, dtype), shape)

    def operand(self, *shape, dtype=None, writable=False):
        dtype = self.dtype if dtype is None else dtype
        if dtype not in FLOAT_INFO:
            array = self.integers(dtype, shape)
        elif self.has_whole_values:
            array = self.rng.integers(-3, 4, shape)
        else:
            array = self.rng.uniform(self.pick([-1, -1, 0]), 1, shape)
        return self.input(array.astype(dtype), writable=writable)

    def factor(self, *shape, dtype=None):
        """An operand, which the program itself may transpose."""
        if len(shape) < 2 or self.chance(0.8):
            return self.operand(*shape, dtype=dtype)
        return self.select("{}.mT", self.operand(*shape[:-2], shape[-1], shape[-2], dtype=dtype))

    def widened_factor(self, *shape):
        return self.cast(self.factor(*shape, dtype=self.pick(NARROW_INTEGERS)), np.dtype("int32"))

    def gathered_factor(self, *shape):
        axis, length = self.pick([0, 1]), self.extent()
        table = self.operand(*shape[:axis], length, *shape[axis + 1 :])
        picks = self.rng.integers(-length if self.chance(0.3) else 0, length, shape[axis])
        self.index, self.table_length = (
            self.input(picks.astype(self.pick(["i4", "i8"])), writable=True),
            length,
        )
        return self.exactly(["{}[{}]", "{}[:, {}]"][axis], table, self.index)

    def cast_factor(self, *shape):
        source = self.pick([*FLOAT_INFO, np.dtype("int8")])
        return self.cast(self.factor(*shape, dtype=source), self.dtype)

    def dequantized_factor(self, rows, columns):
        codes = self.cast(self.factor(rows, columns, dtype=self.pick(NARROW_INTEGERS[:-1])), self.dtype)
        scales = self.operand(*self.pick([(rows, 1), (columns,)]))
        return self.exactly("{} * {}", self.arithmetic("{} - 3", codes), scales)

    def exp_factor(self, *shape):
        return self.exp(self.factor(*shape))

    def product(self, a, b):
        return self.total("{} @ {}", a, b)

    def any_product(self, repeats=1):
        """Of floats, or of widened integers."""
        m, k, n = self.extents(repeats)
        make = self.widened_factor if self.chance(0.2) else self.factor
        return self.product(make(m, k), make(k, n))

    def activated(self, x):
        if x.dtype in FLOAT_INFO and self.chance(0.3):
            return self.tanh(x)
        return self.arithmetic("maximum({}, 0)", x)

    # Forms

    def plain(self):
        m, k, n = self.extents()
        return [self.product(self.factor(m, k), self.factor(k, n))]

    def widened(self):
        m, k, n = self.extents()
        return [self.product(self.widened_factor(m, k), self.widened_factor(k, n))]

    def wrapping(self):
        self.dtype = self.pick(WRAPPING_INTEGERS)
        return self.pick([self.plain, self.plain, self.batched])()

    def batched(self):
        if self.chance(0.3):
            batch = [int(self.rng.integers(2, self.sizes.inner // 4))]
            m, k, n = self.rng.integers(1, 6, 3).tolist()
        else:
            batch = self.rng.integers(1, 6, self.pick([1, 1, 2])).tolist()
            m, k, n = self.extents(math.prod(batch))
        broadcast = [[1 if self.chance(0.25) else extent for extent in batch] for _ in range(2)]
        left, right = (own[self.pick([0, 0, 0, 1]) :] for own in broadcast)
        make = self.widened_factor if self.chance(0.15) else self.factor
        return [self.product(make(*left, m, k), make(*right, k, n))]

    def with_vectors(self):
        batch = self.pick([(), (), (3,)])
        m, k, n = self.extents(math.prod(batch))
        left, right = self.pick([((*batch, m, k), (k,)), ((k,), (*batch, k, n))] * 2 + [((k,), (k,))])
        make = self.widened_factor if self.chance(0.2) else self.factor
        return [self.product(make(*left), make(*right))]

    def with_itself(self):
        m, k, n = self.extents(4)
        x = self.operand(k, min(m, n) if max(m, n) ** 2 * k > self.sizes.multiplications else max(m, n))
        return [self.product(self.select("{}.T", x), x)]

    def by_hand(self):
        depth = self.pick([2, 3, 5, 8])
        has_two_axes = self.chance(0.4)
        m, k, n = self.extents(4 * depth if has_two_axes else 4)
        one_axis = [
            ("sum({}[:, :, None] * {}, axis=1)", (m, k), (k, n)),
            ("sum({}[:, None, :] * {}, axis=-1)", (m, k), (n, k)),
            ("sum({}[:, None, :] * {}[:, :, None], axis=0)", (k, n), (k, m)),
        ]
        two_axes = [
            ("sum({}[..., None] * {}, axis=(1, 2))", (m, depth, k), (depth, k, n)),
            ("sum({}[:, None] * {}, axis=(2, 3))", (m, k, depth), (n, k, depth)),
            ("sum({}[:, :, None] * {}[:, None], axis=(0, 3))", (depth, m, k), (depth, n, k)),
        ]
        text, left, right = self.pick(two_axes if has_two_axes else one_axis)
        make = self.widened_factor if self.chance(0.2) else self.factor
        return [self.total(text, make(*left), make(*right))]

    def work_before(self):
        m, k, n = self.extents()
        makers = [self.cast_factor, self.dequantized_factor, self.exp_factor]
        left, right = self.rng.permutation([self.pick(makers), self.pick([*makers, *[self.factor] * 3])])
        return [self.product(left(m, k), right(k, n))]

    def gathered(self):
        m, k, n = self.extents()
        other = self.pick([self.factor, self.factor, self.gathered_factor])
        left, right = self.rng.permutation([self.gathered_factor, other])
        return [self.product(left(m, k), right(k, n))]

    def work_after(self):
        result = product = self.any_product()
        m, n = product.shape
        if self.chance(0.8):
            bias = self.operand(*self.pick([(n,), (n,), (m, 1)]), dtype=product.dtype)
            result = self.arithmetic("{} + {}", result, bias)
        if result is product or self.chance(0.6):
            result = self.activated(result)
        if self.chance(0.4):
            result = self.arithmetic("{} - {}", self.operand(m, n, dtype=product.dtype), result)
        return [result, product] if self.chance(0.2) else [result]

    def reduced(self):
        product = self.any_product()
        x = self.activated(product) if self.chance(0.4) else product
        axis, name = self.pick([0, 0, 1, 1, None]), self.pick(["sum", "sum", "max", "min"])
        keeps = self.chance(0.3)
        reduce = self.total if name == "sum" else self.select
        result = reduce(f"{name}({{}}, axis={axis}, keepdims={keeps})", x)
        if keeps and result.dtype == x.dtype:
            result = self.arithmetic("{} - {}", x, result)
        return [result, product] if self.chance(0.2) else [result]

    def nearest(self):
        self.has_whole_values = True
        m, k, n = self.extents()
        points, centres = self.operand(m, k), self.operand(n, k)
        scores = self.product(points, self.select("{}.T", centres))
        if self.chance(0.7):
            scores = self.arithmetic("{} - {}", self.total("sum({} * {}, axis=1)", centres, centres), scores)
        assert scores.error is None
        return [self.exactly(f"{self.pick(['argmin', 'argmax'])}({{}}, axis={self.pick([0, 1, 1])})", scores)]

    def chain(self):
        x = self.any_product(2)
        for _ in range(self.pick([1, 1, 2])):
            x = self.activated(x) if self.chance(0.5) else x
            (m, n), extent = x.shape, self.extent()
            if self.chance(0.7):
                x = self.product(x, self.factor(n, extent, dtype=x.dtype))
            else:
                x = self.product(self.factor(extent, m, dtype=x.dtype), x)
        return [x]

    def attention(self):
        self.has_whole_values = False
        batch = self.pick([(), (3,), (2, 2)])
        queries, keys, depth = self.extents(4 * math.prod(batch))
        depth = min(depth, 64)
        q, k, v = (self.operand(*batch, rows, depth) for rows in (queries, keys, keys))
        scores = self.arithmetic("{} * 0.25", self.product(q, self.select("{}.mT", k)))
        if self.chance(0.3):
            scores = self.arithmetic("{} + {}", scores, self.operand(queries, keys))
        peaks = self.select("max({}, axis=-1, keepdims=True)", scores)
        weights = self.exp(self.arithmetic("{} - {}", scores, peaks))
        totals = self.total("sum({}, axis=-1, keepdims=True)", weights)
        if self.chance(0.5):
            return [self.product(self.divide(weights, totals), v)]
        return [self.divide(self.product(weights, v), totals)]

    def in_place(self):
        m, k, n = self.extents()
        target = self.pick(["left", "right", "both", "addend"])
        side = min(k, self.sizes.kept // 2)
        shape = {"left": (m, side), "right": (side, n), "both": (side, side), "addend": (m, n)}[target]
        x = self.overwritten = self.operand(*shape, writable=True)
        if target == "addend":
            return [self.arithmetic("{} + {}", x, self.product(self.factor(m, k), self.factor(k, n)))]
        other = x if target == "both" else self.factor(side, side)
        return [self.product(other, x) if target == "right" else self.product(x, other)]

    # Calls

    @property
    def source(self):
        return "; ".join([*self.statements, "".join(f"{result.name}, " for result in self.results)])

    def __str__(self):
        lines = [f"{name}: {x.dtype}{x.shape} {self.places[name]}" for name, x in self.inputs.items()]
        places = [f"in {self.overwritten.name}"] if self.overwritten else self.out
        lines += [f"{result.name}: {place}" for result, place in zip(self.results, places, strict=True)]
        return "\n".join([self.source, *lines])

    def spoil_an_index(self):
        """Returns the index that is now out of range."""
        bad = self.pick([self.table_length, -self.table_length - 1, 2**31 - 1])
        self.index.array[self.pick([0, -1, self.rng.integers(self.index.array.size)])] = bad
        return bad

    def run(self, context):
        """Calls the program on new operands between guard pages, and returns copies of its results."""
        inputs = {}
        for name, value in self.inputs.items():
            place = self.places[name]
            inputs[name] = Guarded.copy_of(value.array, place.layout, at_end=place.at_end)
            if value is not self.overwritten:
                inputs[name].forbid_writes()
        if self.overwritten:
            outputs = [inputs[self.overwritten.name]]
        else:
            outputs = [
                place and Guarded(result.shape, result.dtype, place.layout, at_end=place.at_end)
                for result, place in zip(self.results, self.out, strict=True)
            ]
        arrays = {name: guarded.array for name, guarded in inputs.items()}
        out = tuple(guarded and guarded.array for guarded in outputs)
        results = [np.array(result) for result in context.compile(self.source)(**arrays, out=out)]
        for guarded in filter(None, outputs):
            guarded.assert_only_elements_were_written()
        return results

    def check(self, results):
        for value, result in zip(self.results, results, strict=True):
            value.check(result)


FORMS = [
    "plain", "widened", "batched", "work_before", "work_after", "with_vectors", "by_hand", "gathered",
    "reduced", "wrapping", "chain", "attention", "nearest", "in_place", "with_itself",
]  # fmt: skip


def random_program(rng, form, sizes):
    with np.errstate(all="ignore"):
        while not (program := ProductProgram(rng, form, sizes)).is_in_range():
            pass
    return program
