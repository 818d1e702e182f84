"""Seeded values, and the ways to lay them out in memory."""

import math
from dataclasses import dataclass

import numpy as np


def _float_edges(dtype):
    limits = np.finfo(dtype)
    positive = [0, 0.1, 0.5, 1, 1.5, 2, 2.5, 3, 7, 127.5, 256, 1000.25, np.inf]
    positive += [limits.smallest_subnormal, limits.tiny, limits.eps, 1 / limits.eps + 1, limits.max]
    positive += [2.0**bits for bits in (15, 16, 31, 32, 63, 64) if bits < limits.maxexp]
    return [*positive, *(-float(x) for x in positive), np.nan]


def _integer_edges(dtype):
    limits = np.iinfo(dtype)
    positive = [0, 1, 2, 3, 7, 8, 15, 16, 31, 32, 63, 64, 100, 2**24 + 1, 2**53 + 1]
    positive += [limits.max // 2 + 1, limits.max - 1, limits.max]
    return sorted(
        {x for x in [*positive, *(-x for x in positive), limits.min] if limits.min <= x <= limits.max}
    )


def edge_values(dtype):
    """The values at which operations tend to go wrong."""
    if dtype.kind == "b":
        return np.array([False, True])
    return np.array(_float_edges(dtype) if dtype.kind == "f" else _integer_edges(dtype), dtype)


def random_bits(rng, dtype, count):
    """Values from the whole range of a dtype."""
    if dtype.kind == "b":
        return rng.random(count) < 0.5
    values = np.frombuffer(rng.bytes(count * dtype.itemsize), dtype)
    # Some of NumPy's loops treat signalling NaNs apart.
    return np.where(np.isnan(values), np.nan, values) if dtype.kind == "f" else values


def small_values(rng, dtype, shape):
    """Small multiples of a quarter, whose sums are exact in any order."""
    if dtype.kind == "b":
        return np.asarray(rng.random(shape) < 0.5)
    whole = rng.integers(0 if dtype.kind == "u" else -20, 21, shape)
    return np.asarray(whole / 4 if dtype.kind == "f" else whole).astype(dtype)


def hard_operands(*dtypes):
    """One array for each dtype: every combination of edge values, then small and arbitrary ones."""
    rng = np.random.default_rng(0)
    grids = np.meshgrid(*map(edge_values, dtypes))
    return [
        np.concatenate(
            [grid.ravel(), ordinary_values(rng, grid.dtype, 201), random_bits(rng, grid.dtype, 300)]
        )
        for grid in grids
    ]


def ordinary_values(rng, dtype, count):
    """Values of ordinary size that use all of a float's digits."""
    if dtype.kind != "f":
        return small_values(rng, dtype, count)
    return (rng.standard_normal(count) * 10.0 ** rng.integers(-1, 2, count)).astype(dtype)


@dataclass(frozen=True)
class Layout:
    order: tuple[int, ...]  # the axes, from the slowest to the fastest
    steps: tuple[int, ...]  # for each axis; 0 repeats its first entry
    padding: int = 0  # unused elements after each row
    offset: int = 0  # bytes past an aligned address
    gap: int = 0  # unused bytes after each element, as in a field of a packed record
    swapped: bool = False

    def stored_dtype(self, dtype):
        return dtype.newbyteorder() if self.swapped else dtype

    def measure(self, shape, dtype):
        """Return the strides, the first element's offset, and the bytes that hold it all."""
        strides, start, span = [0] * len(shape), self.offset, dtype.itemsize + self.gap
        for axis in reversed(self.order):
            extent, step = shape[axis], self.steps[axis]
            strides[axis] = span * step
            if extent > 1 and step != 0:
                start += span * -step * (extent - 1) if step < 0 else 0
                span *= extent * abs(step) + (self.padding if axis == self.order[-1] else 0)
        return strides, start, self.offset + span

    def fill(self, array, values):
        first = tuple(slice(None if step else 1) for step in self.steps)
        array[(*first, ...)] = values[first]

    def place(self, values):
        """Return a copy of the values in this layout."""
        strides, start, size = self.measure(values.shape, values.dtype)
        memory = np.full(size, 0xA5, np.uint8)
        array = np.ndarray(values.shape, self.stored_dtype(values.dtype), memory, start, strides)
        self.fill(array, values)
        return array


def random_order(rng, rank):
    axes = np.arange(rank)
    return tuple([axes, axes, axes[::-1], rng.permutation(rank)][rng.integers(4)].tolist())


def random_layout(rng, order, *, writable=False):
    if rng.random() < 0.5:
        return Layout(order, (1,) * len(order))
    odd_steps = [-1, -1, 2, -2, 3] + ([] if writable else [0])
    chance = 1 / math.sqrt(len(order) + 3)
    return Layout(
        order,
        tuple(int(rng.choice(odd_steps)) if rng.random() < chance else 1 for _ in order),
        padding=int(rng.choice([0, 0, 1, 5])),
        offset=int(rng.choice([0, 0, 1, 8])),
        gap=int(rng.random() < 0.1),
        swapped=bool(rng.random() < 0.15),
    )
