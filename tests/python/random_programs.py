"""Seeded random programs, each with its operands and the results that NumPy gives.

Exact operations must match bit for bit. Past a rounded one, a value carries a bound on its error, and
meets only operations through which the bound can be followed.
"""

import math
import re
from dataclasses import dataclass

import numpy as np

from operands import random_layout, random_order, small_values
from reference import DTYPES, FLOATS, MATHS_ULPS, SUM_EPSILONS, axis_order, numpy_evaluate

MOST_ELEMENTS = 1_500_000

UNARY = ["-{}", "~{}", "abs({})", "square({})", "sign({})", "floor({})", "sqrt(abs({}))", "isnan({})"]
BINARY = [
    *(f"{{}} {symbol} {{}}" for symbol in ["+", "-", "*", "%", "<", ">=", "==", "&", "|", "^", "<<", ">>"]),
    *(f"{name}({{}}, {{}})" for name in ["minimum", "maximum", "logical_and"]),
]
DIVISIONS = ["{} / {}", "{} // {}"]
EXACT_REDUCTIONS = ["min", "max", "any", "all", "argmin", "argmax", "count_nonzero"]
# The error of a result, from its operands and their errors, before it is rounded.
PROPAGATION = {
    "{} + {}": lambda a, da, b, db: da + db,
    "{} - {}": lambda a, da, b, db: da + db,
    "maximum({}, {})": lambda a, da, b, db: np.maximum(da, db),
    "{} * {}": lambda a, da, b, db: abs(a) * db + abs(b) * da + da * db,
    "{} / {}": lambda a, da, b, db: (da + abs(a / b) * db) / np.maximum(abs(b) - db, 0),
    "exp({})": lambda a, da: np.exp(a) * np.expm1(da),
    "tanh({})": lambda a, da: da,
    "sin({})": lambda a, da: da,
}


class Unsuitable(Exception):
    """The step that was drawn does not fit the values that were drawn for it."""


@dataclass
class Value:
    text: str
    array: object  # or a Python number
    error: np.ndarray | None = None  # None if the value is exact
    order: list[int] | None = None  # its axis_order() as a result; None if the rules leave that open

    def wide(self):
        return np.asarray(self.array, np.float64)

    def bound(self):
        return np.zeros(np.shape(self.array)) if self.error is None else self.error


def require(condition):
    if not condition:
        raise Unsuitable


def random_shape(rng):
    def extents(choices, count):
        return [int(x) for x in rng.choice(choices, count)]

    many_axes = extents([1], rng.integers(0, 25)) + extents([1, 2, 2, 3], 8)
    shapes = [
        extents([0, 1, 1, 2, 5], rng.integers(0, 4)),
        extents([1, 2, 3, 4, 7, 16, 17, 33], rng.integers(1, 5)),
        extents([15, 64, 65, 130, 257], 2),
        extents([100, 5003, 40_000], 1) + extents(range(2, 17), 1),
        extents(range(2, 17), 1) + extents([1000, 50_021], 1),
        extents([3, 30, 70], 2) + extents([7, 13, 14], 1) * 2,
        extents([600, 1024, 1031], 2),
        extents([300_007, 1_000_000], 1),
        rng.permutation(many_axes).tolist(),
    ]
    return tuple(shapes[rng.integers(len(shapes))])


def common_order(operands, result):
    """The order of an operand that spans the result, if no other disagrees."""
    orders = []
    for operand in operands:
        if operand.order is None:
            return None
        orders.append([axis + result.ndim - np.ndim(operand.array) for axis in operand.order])
    longest = max(orders, key=len)
    agree = all([axis for axis in longest if axis in order] == order for order in orders)
    return longest if agree and len(longest) == len(axis_order(result)) else None


class RandomProgram:
    def __init__(self, rng):
        self.rng = rng
        self.shape = random_shape(rng)
        self.usual_order = random_order(rng, len(self.shape))
        self.usual_dtype = self.pick([*DTYPES, *FLOATS[1:] * 4])
        self.inputs, self.layouts, self.statements = {}, {}, []
        self.values = [self.new_input(self.shape)]
        self.values += [self.new_input(self.broadcast_shape()) for _ in range(rng.integers(0, 3))]
        steps = [self.unary, self.binary, self.binary, self.cast, self.where, self.view, self.rounded]
        steps += [self.exact_reduction, self.sum, self.sum]
        count = rng.integers(1, 8)
        while len(self.statements) < count:
            self.try_step(self.pick(steps))
        words = re.findall(r"\w+", " ".join(self.statements))
        unread = [value for value in self.values[-count:] if words.count(value.text) == 1]
        self.outputs = unread[-3:] + [self.pick(self.values) for _ in range(self.pick([0, 0, 0, 1]))]
        self.source = "; ".join([*self.statements, "".join(f"{value.text}, " for value in self.outputs)])

    def __str__(self):
        lines = [self.source]
        for name, x in self.inputs.items():
            lines.append(
                f"{name}: {x.dtype}{x.shape} {self.layouts[name]}" if name in self.layouts else f"{name}={x}"
            )
        return "\n".join(lines)

    def pick(self, items):
        return items[self.rng.integers(len(items))]

    def broadcast_shape(self):
        if self.rng.random() < 0.5:
            return self.shape
        dropped = self.pick([0, self.rng.integers(len(self.shape) + 1)])
        return tuple(self.pick([1, extent]) for extent in self.shape[dropped:])

    def new_input(self, shape):
        name, dropped = f"x{len(self.inputs)}", len(self.shape) - len(shape)
        usual = tuple(axis - dropped for axis in self.usual_order if axis >= dropped)
        layout = random_layout(self.rng, self.pick([usual, usual, random_order(self.rng, len(shape))]))
        dtype = self.pick([self.usual_dtype, self.usual_dtype, self.pick(DTYPES)])
        array = layout.place(small_values(self.rng, dtype, shape))
        self.inputs[name], self.layouts[name] = array, layout
        return Value(name, array, order=None if 0 in layout.steps else axis_order(array))

    def operand(self, *, exact=True):
        value = self.values[-1] if self.rng.random() < 0.7 else self.pick(self.values)
        require(value.error is None or not exact)
        return value

    def second_operand(self, *, exact=True):
        if self.rng.random() < 0.75:
            value = self.pick(self.values)
            require(value.error is None or not exact)
            return value
        number = self.pick([1, 2, 3, 8, -5, 0.5, 2.25, True])
        if self.rng.random() < 0.5:
            return Value(f"({number})", number, order=[])
        name = f"k{len(self.inputs)}"
        self.inputs[name] = number
        return Value(name, number, order=[])

    def try_step(self, step):
        try:
            with np.errstate(all="ignore"):
                value = step()
            require(value.error is None or (np.isfinite(value.array) & np.isfinite(value.error)).all())
        except Unsuitable:
            return
        name = f"t{len(self.statements)}"
        self.statements.append(f"{name} = {value.text}")
        self.values.append(Value(name, value.array, value.error, value.order))

    @staticmethod
    def apply(pattern, *operands):
        text = pattern.format(*(operand.text for operand in operands))
        try:
            array = numpy_evaluate(text, **{operand.text: operand.array for operand in operands})
        except (TypeError, ValueError, OverflowError, IndexError) as error:
            raise Unsuitable from error
        return Value(text, np.asarray(array))

    def elementwise(self, pattern, *operands):
        try:
            require(math.prod(np.broadcast_shapes(*(np.shape(x.array) for x in operands))) <= MOST_ELEMENTS)
        except ValueError as error:
            raise Unsuitable from error
        value = self.apply(pattern, *operands)
        value.order = common_order(operands, value.array)
        return value

    def unary(self):
        return self.elementwise(self.pick(UNARY), self.operand())

    def binary(self):
        pattern, operands = self.pick(BINARY + DIVISIONS), [self.operand(), self.second_operand()]
        left, right = operands[:: self.pick([1, -1])]
        # The sign of a zero from a sum or a minimum is open, and a division would show it.
        require(pattern not in DIVISIONS or np.all(right.array))
        return self.elementwise(pattern, left, right)

    def cast(self):
        return self.elementwise(f"astype({{}}, {self.pick(DTYPES)})", self.operand())

    def where(self):
        other = self.second_operand()
        # NumPy's where() wraps a number that does not fit.
        require(np.ndim(other.array) > 0 or other.array >= 0)
        return self.elementwise("where({} > 0, {}, {})", self.operand(), self.operand(), other)

    def rounded(self):
        pattern = self.pick(list(PROPAGATION))
        operands = [self.operand(exact=False), self.second_operand(exact=False)][: pattern.count("{}")]
        value = self.elementwise(pattern, *operands)
        require(value.array.dtype in FLOATS and operands[0].array.dtype.kind == "f")
        if len(operands) == 2 and all(operand.error is None for operand in operands):
            require(np.all(operands[1].array))
            return value
        carried = PROPAGATION[pattern](*(part for x in operands for part in (x.wide(), x.bound())))
        # Kerna and NumPy each round.
        value.error = carried + 2 * MATHS_ULPS * self.ulp(value.array.dtype, abs(value.wide()) + carried)
        return value

    @staticmethod
    def ulp(dtype, magnitude):
        limits = np.finfo(dtype)
        return float(limits.eps) * magnitude + float(limits.smallest_subnormal)

    def view(self):
        operand = self.operand(exact=False)
        shape, rank = operand.array.shape, operand.array.ndim
        require(rank < 32)
        slices = ", ".join(self.pick([":", ":", "::-1", "1:", "::2", "-1"]) for _ in range(rank))
        pattern = self.pick(
            [
                f"transpose({{}}, {random_order(self.rng, rank)})",
                f"{{}}[{slices or '...'}]",
                f"expand_dims({{}}, {self.rng.integers(rank + 1)})",
                f"reshape({{}}, {self.pick([-1, shape[::-1], (-1, *shape[2:])])})",
                "ascontiguousarray({})",
            ]
        )
        value = self.apply(pattern, operand)
        if operand.error is not None:
            value.error = self.apply(pattern, Value("error", operand.error)).array
        return value

    def reduction(self, name, operand):
        """Return the reduced value, and the pattern with the same axes for another reduction."""
        rank = operand.array.ndim
        axes = [axis for axis in range(rank) if self.rng.random() < 0.5]
        axis = self.pick([None, *range(-rank, 0)] if name.startswith("arg") else [None, *[tuple(axes)] * 4])
        axes = range(rank) if axis is None else [axis + rank] if isinstance(axis, int) else axes
        keepdims = self.pick([False, True])
        arguments = f"({{}}, axis={axis}, keepdims={keepdims})"
        value = self.apply(name + arguments, operand)
        if operand.order is not None:
            kept = [axis for axis in range(rank) if keepdims or axis not in axes]
            value.order = [kept.index(axis) for axis in operand.order if axis not in axes]
        return value, lambda other, array: self.apply(other + arguments, Value("x", array)).array

    def exact_reduction(self):
        name = self.pick(EXACT_REDUCTIONS)
        operand = self.operand(exact=name not in ("min", "max"))
        value, reduce = self.reduction(name, operand)
        value.error = None if operand.error is None else reduce("max", operand.error)
        return value

    def sum(self):
        name, operand = self.pick(["sum", "sum", "mean"]), self.operand(exact=False)
        require(name == "sum" or operand.array.size > 0)
        value, reduce = self.reduction(name, operand)
        dtype, terms = value.array.dtype, operand.wide()
        if dtype.kind != "f":
            return value
        value.array = reduce(name, terms.astype(np.longdouble)).astype(dtype)
        magnitude = reduce(name, abs(terms))
        in_sixteenths = operand.error is None and (terms * 16 % 1 == 0).all()
        if not (name == "sum" and in_sixteenths and (self.ulp(dtype, magnitude) < 1 / 16).all()):
            value.error = reduce(name, operand.bound()) + (SUM_EPSILONS + 1) * self.ulp(dtype, magnitude)
        return value
