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
        require(not ceil_mode, "its last window may be cut short")

    def taps(self, x: Any, rank: int, pooled_shape: Sequence[Any], fill: float) -> Iterator[Any]:
        """Yield what each position of the window sees, in PyTorch's order."""
        if any(self.padding):
            x = K.pad(x, [(0, 0)] * (rank - 2) + [(p, p) for p in self.padding], constant_values=fill)
        for offsets in itertools.product(*map(range, self.size)):
            starts = map(operator.mul, offsets, self.dilation)
            axes = zip(starts, self.stride, pooled_shape[-2:], strict=True)
            yield x[
                (..., *(slice(start, start + (count - 1) * step + 1, step) for start, step, count in axes))
            ]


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

    def total(values: Any, rank: int) -> Any:
        return functools.reduce(operator.add, window.taps(values, rank, result.shape, 0))

    if divisor is None and not counts_padding:
        return total(wide(x), x.ndim) / total(K.ones(x.shape[-2:], math_dtype(x.dtype)), 2)
    return total(wide(x), x.ndim) / (divisor or math.prod(window.size))


@lowers("_adaptive_avg_pool2d")
def _adaptive_average_pool(result: Tensor, x: Tensor, size: Any) -> Any:
    (height, width), (rows, columns) = x.shape[-2:], size
    require(height % rows == 0 and width % columns == 0, "its windows overlap")
    blocks = K.reshape(wide(x), (*x.shape[:-2], rows, height // rows, columns, width // columns))
    return K.mean(blocks, (-3, -1))
