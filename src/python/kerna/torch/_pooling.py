"""Lowerings of pooling over the last two axes. A window is a strided slice for each of its positions."""

import functools
import itertools
import math
import operator
from collections.abc import Iterator, Sequence
from typing import Any

from kerna.torch._table import lowers, math_dtype, require, wide
from kerna.torch._terms import K, Tensor

_LARGEST_WINDOW = 25  # The program grows with it.


def _pair(values: Sequence[int]) -> Sequence[int]:
    return list(values) * 2 if len(values) == 1 else values


class _Window:
    def __init__(self, size: Any, stride: Any, padding: Any, dilation: Any, ceil_mode: bool):
        self.size, self.padding, self.dilation = _pair(size), _pair(padding), _pair(dilation)
        self.stride = _pair(stride or size)
        require(math.prod(self.size) <= _LARGEST_WINDOW, "its window is large")
        # With ceil_mode, the last window may reach this far past the padding.
        self.overhang = [step - 1 if ceil_mode else 0 for step in self.stride]

    def padded(self, x: Any, rank: int, fill: float) -> Any:
        widths = [(p, p + extra) for p, extra in zip(self.padding, self.overhang, strict=True)]
        return K.pad(x, [(0, 0)] * (rank - 2) + widths, constant_values=fill) if any(map(any, widths)) else x

    def positions(self, pooled_shape: Sequence[Any]) -> Iterator[tuple[Any, ...]]:
        """Yield the index of what each position of the window sees in a padded tensor, in PyTorch's order."""
        for offsets in itertools.product(*map(range, self.size)):
            axes = zip(map(operator.mul, offsets, self.dilation), self.stride, pooled_shape[-2:], strict=True)
            yield ..., *(slice(start, start + (count - 1) * step + 1, step) for start, step, count in axes)

    def taps(self, x: Any, rank: int, pooled_shape: Sequence[Any], fill: float) -> Iterator[Any]:
        return map(self.padded(x, rank, fill).__getitem__, self.positions(pooled_shape))

    def divisor(self, x: Tensor, pooled_shape: Sequence[Any], counts_padding: bool) -> Any:
        """Return how many elements each average has. The overhang never counts."""
        if not any(self.overhang) and (counts_padding or not any(self.padding)):
            return math.prod(self.size)
        inside = K.ones(x.shape[-2:], math_dtype(x.dtype))
        counted = K.pad(inside, [(p, p) for p in self.padding], constant_values=int(counts_padding))
        counted = K.pad(counted, [(0, extra) for extra in self.overhang])
        return functools.reduce(operator.add, map(counted.__getitem__, self.positions(pooled_shape)))


@lowers("max_pool2d_with_indices")
def _max_pool(
    results: Any,
    x: Tensor,
    size: Any,
    stride: Any = (),
    padding: Any = (0,),
    dilation: Any = (1,),
    ceil_mode: bool = False,
) -> Any:
    """The first maximum wins, but the last NaN. The padding never does."""
    require(x.dtype.is_floating_point, "it pools integers")
    window, shape = _Window(size, stride, padding, dilation, ceil_mode), results[0].shape
    taps = list(window.taps(x, x.ndim, shape, -math.inf))
    positions = K.arange(x.shape[-2])[:, None] * x.shape[-1] + K.arange(x.shape[-1])
    best, winner = -math.inf, -1
    for tap, position in zip(taps, window.taps(positions, 2, shape, -1), strict=True):
        wins = (tap > best) | K.isnan(tap) | K.less(winner, 0)
        best, winner = K.where(wins, tap, best), K.where(wins, position, winner)
    return functools.reduce(K.maximum, taps), winner


@lowers("max_pool2d_with_indices_backward")
def _max_pool_backward(result: Tensor, gradient: Tensor, x: Tensor, *settings: Any) -> Any:
    planes, area = math.prod(x.shape[:-2]), x.shape[-2] * x.shape[-1]
    index = K.arange(planes)[:, None], K.reshape(settings[-1], (planes, -1))
    zeros = K.zeros((planes, area), math_dtype(x.dtype))
    return K.reshape(K.add_at(zeros, index, K.reshape(wide(gradient), (planes, -1))), x.shape)


@lowers("avg_pool2d")
def _average_pool(
    result: Tensor,
    x: Tensor,
    size: Any,
    stride: Any = (),
    padding: Any = (0,),
    ceil_mode: bool = False,
    counts_padding: bool = True,
    divisor: int | None = None,
) -> Any:
    require(x.dtype.is_floating_point, "it pools integers")
    window = _Window(size, stride, padding, (1,), ceil_mode)
    total = functools.reduce(operator.add, window.taps(wide(x), x.ndim, result.shape, 0))
    return total / (window.divisor(x, result.shape, counts_padding) if divisor is None else divisor)


@lowers("avg_pool2d_backward")
def _average_pool_backward(
    result: Tensor,
    gradient: Tensor,
    x: Tensor,
    size: Any,
    stride: Any,
    padding: Any,
    ceil_mode: bool,
    counts_padding: bool,
    divisor: int | None,
) -> Any:
    window = _Window(size, stride, padding, (1,), ceil_mode)
    shares = wide(gradient) / (
        window.divisor(x, gradient.shape, counts_padding) if divisor is None else divisor
    )
    total = window.padded(K.zeros(x.shape, math_dtype(x.dtype)), x.ndim, 0)
    for index in window.positions(gradient.shape):
        total = K.add_at(total, index, shares)
    return total[(..., *(slice(p, p + n) for p, n in zip(window.padding, x.shape[-2:], strict=True)))]


@lowers("_adaptive_avg_pool2d")
def _adaptive_average_pool(result: Tensor, x: Tensor, size: Any) -> Any:
    (height, width), (rows, columns) = x.shape[-2:], size
    require(height % rows == 0 and width % columns == 0, "its windows overlap")
    blocks = K.reshape(wide(x), (*x.shape[:-2], rows, height // rows, columns, width // columns))
    return K.mean(blocks, (-3, -1))
