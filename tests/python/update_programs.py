"""Random programs of updates, scatters, scans, windows and masks, which NumPy runs as they are drawn.

Every float is a whole number, and a step is dropped if one of its sums could round. So results are exact in
any order of summation.
"""

import math
from dataclasses import dataclass

import numpy as np

from calls import Call
from guarded import Guarded
from operands import Layout, random_layout, random_order
from reference import DTYPES, NAMES, assert_same

USUAL_DTYPES = [np.dtype(name) for name in ("f4", "f4", "f4", "f8", "i4", "i8")]
PAD_MODES = ["constant", "constant", "edge", "wrap", "reflect", "symmetric"]


class UnsuitableError(Exception):
    """The step that is being drawn does not suit its operands."""


def require(condition):
    if not condition:
        raise UnsuitableError


def require_exact(magnitudes, dtype):
    require(np.max(magnitudes, initial=0) < (2**53 if dtype == np.float64 else 2**24))


def exactly(function, operand_count=1):
    """A function that sums, with the totals of floats in float64."""

    def wrapped(*arguments, **options):
        operands, rest = arguments[:operand_count], arguments[operand_count:]
        dtype = np.result_type(*operands)
        if dtype.kind != "f":
            return function(*arguments, **options)
        wide = [np.asarray(x, np.float64) for x in operands]
        require_exact(function(*map(np.abs, wide), *rest, **options), dtype)
        return function(*wide, *rest, **options).astype(dtype)

    return wrapped


def exact_at(ufunc, array, index, values):
    # NumPy's own broadcast of a vector over a matrix of keys reads past the vector's end.
    values = np.broadcast_to(values, array[index].shape).copy()
    if array.dtype.kind != "f" or ufunc in (np.minimum, np.maximum):
        ufunc.at(array, index, values)
        return
    wide = array.astype(np.float64)
    magnitudes = np.abs(wide)
    (np.add if ufunc is np.subtract else ufunc).at(magnitudes, index, np.abs(values))
    require_exact(magnitudes, array.dtype)
    ufunc.at(wide, index, values)
    array[...] = wide


FUNCTIONS = NAMES | {
    "sum": exactly(np.sum),
    "cumsum": exactly(np.cumsum),
    "matmul": exactly(np.matmul, 2),
    "convolve": exactly(np.convolve, 2),
    "correlate": exactly(np.correlate, 2),
    "sliding_window_view": np.lib.stride_tricks.sliding_window_view,
}


@dataclass(eq=False)
class Value:
    name: str
    array: np.ndarray
    origin: str  # the input or the value that it is an update of, or its own name

    def __str__(self):
        return self.name


@dataclass
class CheckedIndex:
    name: str
    extent: int
    user: Value  # it needs every element of the index
    scatters: bool


def text_of(item):
    if not isinstance(item, slice):
        return str(item)
    return "slice({}, {}, {})".format(item.start, item.stop, item.step)  # noqa: UP032


def subscript(items):
    return ", ".join(map(text_of, items))


class UpdateProgram:
    """`statements` make `outputs` from `inputs`. Its first array has about `size` elements."""

    def __init__(self, rng, size):
        self.rng, self.most_elements = rng, 4 * size + 64
        self.inputs, self.values, self.statements, self.indices = {}, [], [], []
        self.scope = dict(FUNCTIONS)
        self.aliases = {}  # the inputs that are views of others, as text
        self.results = []  # the values that are likely to be outputs
        self.may_be_empty = self.chance(0.1)
        self.dtype = self.pick(USUAL_DTYPES if self.chance(0.6) else DTYPES)
        self.draw(size)
        share = self.pick([0, 0.1, 0.3])
        others = [x for x in self.values[:-1] if self.chance(0.8 if x in self.results else share)]
        self.outputs = [self.values[-1], *others]
        self.spoiled = self.pick(self.indices) if self.indices and self.chance(0.4) else None
        if self.spoiled and self.spoiled.user not in self.outputs:
            self.outputs.append(self.spoiled.user)
        rng.shuffle(self.outputs)

    def draw(self, size):
        self.add_array(self.random_shape(size))
        steps = self.pick([self.STEPS, self.STEPS, [self.pick(self.STEPS) for _ in range(2)]])
        for _ in range(self.pick([1, 2, 2, 3, 3, 4, 6, 9, 16])):
            self.try_step(self.pick(steps))
        while not self.statements:
            self.try_step(self.pick(self.STEPS))

    def pick(self, items):
        return items[self.rng.integers(len(items))]

    def chance(self, probability):
        return self.rng.random() < probability

    def between(self, least, most):
        return int(self.rng.integers(least, most + 1))

    def spread(self, most):
        """From 1 to `most`, with every magnitude as likely."""
        return int((most + 1) ** self.rng.random())

    def try_step(self, step):
        counts = [len(items) for items in (self.values, self.statements, self.indices)]
        try:
            with np.errstate(all="ignore"):
                step(self, self.values[-1] if self.chance(0.75) else self.pick(self.values))
        except UnsuitableError:
            for items, count in zip((self.values, self.statements, self.indices), counts, strict=True):
                del items[count:]

    # Operands

    def random_shape(self, size):
        shape = []
        for axes_left in range(self.pick([1, 1, 2, 2, 2, 3, 3, 4]), 1, -1):
            even = size ** (1 / axes_left) * self.rng.uniform(0.5, 2)
            shape.append(max(int(even) if self.chance(0.7) else self.pick([1, 2, 3, 4, 8, 17]), 1))
            size = max(size // shape[-1], 1)
        return tuple(self.rng.permutation([*shape, size]).tolist())

    def add_input(self, array):
        name = f"a{len(self.inputs)}"
        self.inputs[name] = self.scope[name] = array
        return name

    def new_input(self, shape, dtype):
        least = {"b": 0, "u": 0}.get(dtype.kind, -3)
        array = self.rng.integers(least, 2 if dtype.kind == "b" else 4, shape, np.int8)
        return self.add_input(np.asarray(array).astype(dtype))

    def add_array(self, shape):
        name = self.new_input(shape, self.dtype)
        self.values.append(Value(name, self.inputs[name], name))

    def evaluate(self, text):
        return eval(text, self.scope)

    def add_value(self, array, origin=None):
        require(0 < array.size <= self.most_elements and array.ndim <= 5)
        require(array.dtype.kind != "f" or np.isfinite(array).all())
        name = f"v{len(self.values)}"
        self.scope[name] = array
        self.values.append(Value(name, array, origin or name))
        return self.values[-1]

    def define(self, text):
        value = self.add_value(np.array(self.evaluate(text), order="C"))
        self.statements.append(f"{value} = {text}")
        return value

    def window(self, extent, count):
        """A slice that has `count` of the elements."""
        if not count:
            return slice(extent // 2, extent // 2)
        step = self.pick([1] * 8 + [-1, -1, 2, 2, -2, 3, 5])
        if abs(step) * (count - 1) >= extent:
            step = 1 if step > 0 or self.chance(0.5) else -1
        span = abs(step) * (count - 1) + 1
        low = self.pick([0, extent - span, min(1, extent - span), self.between(0, extent - span)])
        return (
            slice(low, low + span, step)
            if step > 0
            else slice(low + span - 1, low - 1 if low else None, step)
        )

    def part_of(self, value, shape):
        """A view of the value that has the shape, or None."""
        array = value.array
        order = self.rng.permutation(array.ndim).tolist() if self.chance(0.2) else list(range(array.ndim))
        if array.ndim < len(shape) or not array.ndim:
            return None
        kept = sorted(self.rng.permutation(array.ndim)[: len(shape)].tolist())
        extents, items = [array.shape[axis] for axis in order], []
        for axis, extent in enumerate(extents):
            if axis in kept and shape[kept.index(axis)] > extent:
                return None
            items.append(self.window(extent, shape[kept.index(axis)]) if axis in kept else extent // 2)
        moved = value.name if order == sorted(order) else f"transpose({value}, {order})"
        return f"{moved}[{subscript(items)}]"

    def operand(self, shape, dtype, near):
        """An expression of the dtype that broadcasts to the shape, often a part of the value `near`."""
        if self.chance(0.12):
            shape = tuple(extent if self.chance(0.5) else 1 for extent in shape)[self.between(0, 1) :]
        for value in (near if self.chance(0.7) else self.pick(self.values), self.pick(self.values)):
            text = self.part_of(value, shape)
            if text and self.chance(0.85):
                return text if value.array.dtype == dtype else f"astype({text}, '{dtype}')"
        return self.new_input(shape, dtype)

    def expression(self, shape, dtype, near):
        if self.chance(0.12):
            return "True" if dtype.kind == "b" else str(self.between(0, 3))
        text = self.operand(shape, dtype, near)
        for _ in range(self.pick([0, 0, 1, 1, 3])):
            text = self.combined(text, self.operand(shape, dtype, near), dtype)
        return text

    def combined(self, a, b, dtype):
        if dtype.kind == "b":
            return f"({a} {self.pick('^^|&')} {b})"
        forms = ["({} + {})", "({} - {})", "({} - {})", "maximum({}, {})", "({} * {} % 5)"]
        return self.pick(forms).format(a, b)

    def keys(self, shape, extent, *, may_be_negative=True):
        """An index array: spread evenly, over a few places, mostly at one, in order, or with no repeats."""
        count, kind = math.prod(shape), self.between(0, 5)
        keys = self.rng.integers(0, extent, count)
        if kind == 0:
            keys = self.rng.integers(0, extent, 3)[keys % 3]
        elif kind == 1:
            keys[self.rng.random(count) < 0.9] = keys[:1]
        elif kind == 2:
            keys.sort()
        elif kind == 3 and count <= extent:
            keys = self.rng.permutation(extent)[:count]
        dtypes = [x for x in DTYPES if x.kind in "iu" and np.iinfo(x).max > extent]
        dtype = self.pick(dtypes if self.chance(0.4) else [np.dtype("i4"), np.dtype("i8")])
        if may_be_negative and dtype.kind == "i" and self.chance(0.4):
            keys -= extent * (self.rng.random(count) < 0.5)
        return self.add_input(keys.reshape(shape).astype(dtype))

    def fancy_index(self, x, shape):
        """Returns the subscript, and the extent that each index input in it must stay below."""
        require(shape)
        count = min(self.pick([1, 1, 1, 2, 2, 3]), len(shape))
        axes = list(range(count)) if self.chance(0.6) else self.rng.permutation(len(shape))[:count].tolist()
        row = math.prod(extent for axis, extent in enumerate(shape) if axis not in axes)
        most = max(self.most_elements // 2 // row, 1)
        length = self.spread(most) if self.chance(0.5) else self.between(-(-most // 4), most)
        width = self.spread(min(length, 40))
        key_shape = (length // width, width) if self.chance(0.2) else (length,)
        if self.may_be_empty and self.chance(0.3):
            key_shape = (0,)
        items, bounds = [], {}
        for axis, extent in enumerate(shape):
            if axis not in axes:
                items.append(slice(None) if self.chance(0.75) else self.window(extent, self.spread(extent)))
            elif self.chance(0.15) and (part := self.part_of(self.pick([x, *self.values]), key_shape)):
                items.append(f"astype({part}, 'int64') % {extent}")
            else:
                own = key_shape if not bounds or 0 in key_shape or self.chance(0.7) else (*key_shape[:-1], 1)
                items.append(self.keys(own, extent))
                bounds[items[-1]] = extent
        return subscript(items), bounds

    def note_indices(self, bounds, user, *, scatters):
        for name, extent in bounds.items():
            if self.inputs[name].size:
                self.indices.append(CheckedIndex(name, extent, user, scatters))

    def mask(self, x, rank=None):
        shape = x.array.shape[:rank]
        if shape == x.array.shape and self.chance(0.5):
            return f"({x} > {self.between(0, 1)})"
        return self.add_input(np.asarray(self.rng.random(shape) < self.pick([0, 0.05, 0.5, 0.5, 1])))

    # Updates

    def update(self, x, index, operator, values, view=""):
        """The operator is `=`, one such as `+=`, or the name of a ufunc, for its `at`."""
        array = x.array.copy()
        target = eval(f"array{view}")
        where = tuple(np.ascontiguousarray(i) if np.ndim(i) else i for i in self.evaluate(f"({index},)"))
        operand = self.evaluate(values)
        operand = operand.copy() if isinstance(operand, np.ndarray) else operand
        if operator.isalpha():
            exact_at(getattr(np, operator), target, where, np.asarray(operand, array.dtype))
        else:
            exec(f"x[i] {operator} v", {"x": target, "i": where, "v": operand})
        y = self.add_value(array, x.origin)
        form = "{o}.at({y}, ({i},), {v})" if operator.isalpha() else "{y}[{i}] {o} {v}"
        self.statements += [f"{y} = {x}", form.format(y=f"{y}{view}", i=index, o=operator, v=values)]
        return y

    def operator_for(self, x):
        return self.pick(["=", "=", "=", "^=" if x.array.dtype == bool else self.pick(["+=", "-="])])

    def assign_slices(self, x):
        require(x.array.ndim)
        for _ in range(self.pick([1, 1, 1, 2, 2, 3, 6, 14])):
            view = ".T" if self.chance(0.1) else ""
            items = []
            for extent in self.evaluate(f"{x}{view}").shape:
                count = self.pick([extent, extent, extent - 1, extent - 2, extent // 2, self.spread(extent)])
                is_single = self.chance(0.15)
                items.append(
                    self.pick([0, -1, extent // 2])
                    if is_single
                    else self.window(extent, max(count, int(not self.may_be_empty)))
                )
            shape = self.evaluate(f"{x}{view}[{subscript(items)}]").shape
            values = self.expression(shape, x.array.dtype, x)
            require(shape or not np.ndim(self.evaluate(values)))
            x = self.update(x, subscript(items), self.operator_for(x), values, view)

    def shifted_views(self, x):
        """Slices that leave out a margin, and the same ones moved within it."""
        require(x.array.ndim)
        margins = [min(self.pick([0, 1, 1, 1, 2, 5]), (extent - 1) // 2) for extent in x.array.shape]
        steps = [self.pick([1] * 6 + [2, -1]) for _ in margins]

        def moved(shifts):
            items = []
            for extent, margin, step, shift in zip(x.array.shape, margins, steps, shifts, strict=True):
                low, end = margin + shift, extent - margin + shift
                items.append(
                    slice(low, end, step) if step > 0 else slice(end - 1, low - 1 if low else None, -1)
                )
            return subscript(items)

        shifts = [[self.between(-margin, margin) for margin in margins] for _ in range(self.between(1, 5))]
        return moved([0] * len(margins)), [moved(shift) for shift in shifts]

    def folded(self, terms, dtype):
        text = terms[0]
        for term in terms[1:]:
            text = self.combined(text, term, dtype)
        return text

    def relax_from(self, x, sources):
        if self.chance(0.3):
            sources = [value for value in self.values if value.array.shape == x.array.shape] or sources
        inner, neighbours = self.shifted_views(x)
        terms = [f"astype({self.pick(sources)}[{index}], '{x.array.dtype}')" for index in neighbours]
        return self.update(x, inner, self.operator_for(x), self.folded(terms, x.array.dtype))

    def relax(self, x):
        for _ in range(self.pick([1, 1, 2, 3])):
            x = self.relax_from(x, [x])

    def leapfrog(self, x):
        """A few arrays take turns to be updated from each other. Some reads are of an earlier version."""
        arrays = [x]
        for _ in range(self.between(1, 2)):
            self.add_array(x.array.shape)
            arrays.append(self.values[-1])
        for _ in range(self.between(2, 6)):
            turn = self.between(0, len(arrays) - 1)
            step = self.pick([UpdateProgram.scatter, UpdateProgram.assign_masked, *[None] * 4])
            if step:
                step(self, arrays[turn])
            else:
                self.relax_from(arrays[turn], arrays)
            arrays[turn] = self.values[-1]
            if self.chance(0.3):
                self.pick([UpdateProgram.elementwise, UpdateProgram.reduce, UpdateProgram.roll])(
                    self, self.pick(arrays)
                )
        self.results += arrays

    def fill_new_array(self, x):
        self.assign_slices(self.define(self.pick(["zeros_like({})", "ones_like({})"]).format(x)))

    def scatter(self, x):
        require(x.array.ndim)
        items = [self.window(extent, self.spread(extent)) for extent in x.array.shape]
        view = self.pick([".T", f"[{subscript(items)}]"]) if self.chance(0.15) else ""
        index, bounds = self.fancy_index(x, self.evaluate(f"{x}{view}").shape)
        shape, dtype = self.evaluate(f"{x}{view}[{index}]").shape, x.array.dtype
        ufuncs = ["maximum", "minimum", "add", "add", "add"] + ["subtract"] * (dtype.kind != "b")
        ufuncs += ["multiply"] * (dtype.kind != "f")
        operator = self.pick(ufuncs) if self.chance(0.6) else self.operator_for(x)
        y = self.update(x, index, operator, self.expression(shape, dtype, x), view)
        self.note_indices(bounds, y, scatters=True)

    def scatter_all(self, x):
        """All of a value goes into a table, by its first axis."""
        require(x.array.ndim)
        extent, dtype = self.spread(2 * len(x.array)), x.array.dtype
        shape = (extent, *x.array.shape[1:])
        if self.chance(0.5):
            table = self.define(f"zeros({shape}, '{dtype}')")
        else:
            name = self.new_input(shape, dtype)
            table = Value(name, self.inputs[name], name)
        keys = self.keys(x.array.shape[:1], extent)
        y = self.update(table, keys, self.pick(["add", "add", "maximum", "="]), x.name)
        self.note_indices({keys: extent}, y, scatters=True)

    def assign_masked(self, x):
        require(x.array.ndim)
        dtype, kind = x.array.dtype, self.between(0, 3)
        mask = self.mask(x, self.between(1, x.array.ndim) if self.chance(0.3) else None)
        selected = self.evaluate(f"{x}[{mask}]").shape
        if kind == 0 and mask in self.inputs and selected[0]:
            values = self.new_input(selected, dtype)
        elif kind == 1:
            values = self.combined(f"{x}[{mask}]", f"flip({x})[{mask}]", dtype)
        else:
            values = self.new_input(selected[1:], dtype)
        self.update(x, mask, self.operator_for(x), values)

    def count(self, x):
        extent = self.spread(self.most_elements // 2)
        if self.chance(0.25):
            require(np.abs(x.array.astype(np.float64)).max() < 1000)
            self.define(f"histogram(astype({x}, 'float64'), {min(extent, 300)}, (-2, 5))[0]")
            return
        keys = self.keys((x.array.size,), extent, may_be_negative=False)
        require(self.inputs[keys].dtype != np.uint64)
        require_exact(np.abs(x.array.astype(np.float64)).sum(), np.float64)
        y = self.define(f"bincount({keys}, {self.pick(['None', f'ravel({x})'])}, {extent})")
        self.note_indices({keys: extent}, y, scatters=True)

    # Scans and windows

    def axis_of(self, x):
        require(x.array.ndim)
        return self.between(0, x.array.ndim - 1)

    def scan(self, x):
        axis = self.axis_of(x)
        forms = ["cumsum({}, {})"] * 4 + ["maximum.accumulate({}, {})", "minimum.accumulate({}, {})"]
        forms += ["cumsum({})", "logical_or.accumulate({} > 2, {})", "cumprod(where({} > 0, 1, -1), {})"]
        forms += ["flip(cumsum(flip({0}, {1}), {1}), {1})"]
        self.define(self.pick(forms).format(x, axis))

    def padded(self, x):
        widths = [[self.pick([0, 1, 1, 2, 3, 9]) for _ in "ab"] for _ in x.array.shape]
        mode = self.pick(PAD_MODES)
        constant = ", constant_values=1" if mode == "constant" and self.chance(0.3) else ""
        return f"pad({x}, {widths}, '{mode}'{constant})"

    def pad(self, x):
        require(x.array.ndim)
        self.define(self.padded(x))

    def roll(self, x):
        terms = []
        for _ in range(self.between(1, 4)):
            axis = self.axis_of(x)
            shift = self.pick([1, -1, 2, self.between(-x.array.size, x.array.size)])
            terms.append(f"roll({x}, {shift}, {axis if self.chance(0.9) else None})")
        self.define(self.folded(terms, x.array.dtype))

    def stencils(self, x):
        if self.chance(0.3):
            self.pad(x)
            x = self.values[-1]
        for _ in range(self.pick([1, 2, 2, 3])):
            _, neighbours = self.shifted_views(x)
            x = self.define(self.folded([f"{x}[{index}]" for index in neighbours], x.array.dtype))

    def blur(self, x):
        """A costly value, and then a stencil along each axis in turn."""
        require(x.array.dtype != bool)
        x = self.define(f"{x} * {x} % 7")
        for axis in self.rng.permutation(x.array.ndim)[:3].tolist():
            extent, width = x.array.shape[axis], self.between(2, 5)
            require(extent > width)
            views = [[slice(None)] * axis + [slice(k, extent - width + 1 + k)] for k in range(width)]
            x = self.define(" + ".join(f"{x}[{subscript(view)}]" for view in views))

    def slide(self, x):
        axes = tuple({self.axis_of(x) for _ in range(2)})
        source = self.padded(x) if self.chance(0.6) else x.name
        extents = self.evaluate(source).shape
        window = tuple(min(self.pick([2, 3, 3, 5]), extents[axis]) for axis in axes)
        inner = tuple(range(-len(axes), 0))
        windows = f"sliding_window_view({source}, {window}, {axes})"
        if self.chance(0.3):
            windows += f" * {self.new_input(window, x.array.dtype)}"
        self.define(f"{self.pick(['sum', 'sum', 'amax'])}({windows}, axis={inner})")

    def difference(self, x):
        axis = self.axis_of(x)
        ends = self.pick(["", f", prepend=amax({x})", f", append=amax({x}, axis={axis}, keepdims=True)"])
        self.define(f"diff({x}, {self.between(1, 3)}, {axis}{ends})")

    def convolve(self, x):
        weights = self.new_input((self.spread(40),), x.array.dtype)
        mode = self.pick(["full", "same", "valid"])
        self.define(f"{self.pick(['convolve', 'correlate'])}(ravel({x}), {weights}, '{mode}')")

    # Other work

    def elementwise(self, x):
        self.define(self.combined(x, self.expression(x.array.shape, x.array.dtype, x), x.array.dtype))

    def cast(self, x):
        self.define(f"astype({x}, '{self.pick([self.dtype, self.pick(DTYPES)])}')")

    def view(self, x):
        require(x.array.ndim)
        items = [self.window(extent, self.between(-(-extent // 2), extent)) for extent in x.array.shape]
        forms = [f"{x}.T", f"{x}[{subscript(items)}]", f"ravel({x})", f"reshape({x}, {x.array.shape[::-1]})"]
        self.define(self.pick([*forms, f"concatenate([{x}, flip({x})], {self.axis_of(x)})"]))

    def alias(self, _):
        """The caller passes the first array again, or a view of it."""
        shape = self.inputs["a0"].shape
        items = [self.window(extent, self.between(max(extent - 2, 1), extent)) for extent in shape]
        text = self.pick(["a0", "a0.T", f"a0[{subscript(items)}]"])
        name = self.add_input(self.evaluate(text).copy())
        self.aliases[name] = text
        self.values.append(Value(name, self.inputs[name], name))

    def reduce(self, x):
        axis = self.pick([None, self.axis_of(x), self.axis_of(x)])
        function, kind = self.pick(["sum", "sum", "amax", "amin"]), self.between(0, 5)
        initial = "" if function == "sum" else ", initial=1"
        if kind == 0:
            text = f"{function}({x}[{self.mask(x, self.between(1, x.array.ndim))}], axis=0{initial})"
        elif kind == 1:
            text = f"{function}({x}, axis={axis}, where={self.mask(x)}{initial})"
        else:
            text = f"{'argmax' if kind == 2 else function}({x}, axis={axis}, keepdims=True)"
        y = self.define(text)
        if kind > 2 and self.chance(0.6):
            self.define(self.combined(x, f"astype({y}, '{x.array.dtype}')", x.array.dtype))

    def product(self, x):
        require(x.array.ndim and x.array.shape[-1] * 40 <= self.most_elements)
        shape = (x.array.shape[-1], self.spread(40))
        self.define(f"matmul({x}, {self.new_input(shape, x.array.dtype)})")

    def gather(self, x):
        index, bounds = self.fancy_index(x, x.array.shape)
        self.note_indices(bounds, self.define(f"{x}[{index}]"), scatters=False)

    STEPS = (
        assign_slices, assign_slices, relax, relax, leapfrog, fill_new_array, scatter, scatter, scatter,
        scatter_all, assign_masked, count, scan, scan, pad, roll, stencils, blur, slide,
        difference, convolve, elementwise, cast, view, alias, reduce, reduce, product, gather,
    )  # fmt: skip


class StencilProgram(UpdateProgram):
    """Differences and sums of the kinds of work that the rarer rules are for."""

    def draw(self, size):
        self.dtype = np.dtype(np.float32)
        rows, width = max(size // 8, 32), self.pick([2, 3, 4, 24])
        self.most_elements = rows * 1024
        self.add_array((rows, width))
        kind = self.between(0, 2)
        points = "pad(a0, ((1, 1), (0, 0)), 'edge')" if self.chance(0.3) else "a0"
        if kind == 0:
            self.define(f"{points}[{self.keys((rows,), rows)}]")
        elif kind == 1:
            self.define(f"sum(square({points}[:, None] - {self.new_input((24, width), self.dtype)}), axis=2)")
        else:
            self.define(f"{points}[:, None] + {self.new_input((self.pick([2, 8]), 1), self.dtype)}")
        x = self.define(f"{self.values[-1]} * {self.values[-1]} % 7")
        self.define(f"{x}[1:] - {x}[:-1]" if self.chance(0.7) else f"sum({x}, axis={self.pick([0, None])})")


class UpdateCall(Call):
    """Guard pages lie around every operand. An output may be the input that it updates, or any other."""

    def __init__(self, case):
        self.case = case
        self.statements, self.results = case.statements, [value.name for value in case.outputs]
        self.guarded = {
            name: Guarded.copy_of(array, self.layout_for(array), at_end=case.chance(0.7))
            for name, array in case.inputs.items()
            if name not in case.aliases
        }
        self.inputs = {name: guarded.array for name, guarded in self.guarded.items()}
        self.inputs |= {name: eval(text, dict(self.inputs)) for name, text in case.aliases.items()}
        self.free = [name for name in self.inputs if not case.spoiled or name != case.spoiled.name]
        self.new_outputs, self.notes = [], []
        self.out = [self.output_for(value) for value in case.outputs]

    def layout_for(self, array):
        if self.case.chance(0.5) or not array.size:
            return Layout(tuple(range(array.ndim)), (1,) * array.ndim)
        return random_layout(self.case.rng, random_order(self.case.rng, array.ndim), writable=True)

    def output_for(self, value):
        case = self.case
        for name in sorted(self.free, key=lambda name: name != value.origin):
            array = case.inputs[name]
            fits = (array.shape, array.dtype) == (value.array.shape, value.array.dtype)
            if fits and case.chance(0.65 if name == value.origin else 0.25):
                sharers = {"a0", *case.aliases} if name in {"a0", *case.aliases} else {name}
                self.free = [other for other in self.free if other not in sharers]
                place = f"{name}[::-1]" if array.ndim and case.chance(0.05) else name
                self.notes.append(f"{value}: in place of {place}")
                return eval(place, dict(self.inputs))
        self.new_outputs.append(Guarded(value.array.shape, value.array.dtype, self.layout_for(value.array)))
        self.notes.append(f"{value}: {self.new_outputs[-1].layout}")
        return self.new_outputs[-1].array

    def __str__(self):
        lines = [f"{name}: {x.array.dtype}{x.array.shape} {x.layout}" for name, x in self.guarded.items()]
        lines += [f"{name}: {text}" for name, text in self.case.aliases.items()]
        return "\n".join([*self.statements, ", ".join(self.results), *lines, *self.notes])

    def fill_inputs(self, arrays):
        for name, guarded in self.guarded.items():
            guarded.array[...] = arrays[name]

    def run(self, context):
        program, inputs = self.arguments(context)
        return program(*inputs, out=tuple(self.out))

    def check_results(self, results):
        """Also checks that nothing else was written, and leaves the inputs as they were at first."""
        for result, value in zip(results, self.case.outputs, strict=True):
            if not np.array_equal(result, value.array):
                print(f"{value} is wrong")
                assert_same(result.astype(value.array.dtype), value.array, signed_zeros=False)
        actual = {name: guarded.array.copy() for name, guarded in self.guarded.items()}
        self.fill_inputs(self.case.inputs)
        for out, value in zip(self.out, self.case.outputs, strict=True):
            out[...] = value.array
        for name, guarded in self.guarded.items():
            assert np.array_equal(guarded.array, actual[name]), f"{name} has changed"
        for guarded in [*self.guarded.values(), *self.new_outputs]:
            guarded.assert_only_elements_were_written()
        self.fill_inputs(self.case.inputs)
