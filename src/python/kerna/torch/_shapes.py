"""Lowerings of views, joins, and the operators that make a tensor from nothing."""

import itertools
from typing import Any

from kerna.torch._table import along, axis_of, cast, is_static, lowers, require
from kerna.torch._terms import K, Tensor, Term

# Views


@lowers("view _unsafe_view unsqueeze squeeze squeeze.dim squeeze.dims")
def _reshape(result: Tensor, x: Tensor, *args: Any) -> Any:
    return K.reshape(x, result.shape)


@lowers("alias detach")
def _alias(result: Tensor, x: Tensor) -> Any:
    return x


@lowers("expand")
def _expand(result: Tensor, x: Tensor, *args: Any, **kwargs: Any) -> Any:
    return K.broadcast_to(x, result.shape)


@lowers("permute")
def _permute(result: Tensor, x: Tensor, dims: Any) -> Any:
    return K.transpose(x, tuple(dims))


@lowers("transpose.int t")
def _transpose(result: Tensor, x: Tensor, first: int = 0, second: int = -1) -> Any:
    return K.swapaxes(x, first, second) if x.ndim > 1 else x


@lowers("slice.Tensor")
def _slice(result: Tensor, x: Tensor, dim: int = 0, start: Any = None, end: Any = None, step: Any = 1) -> Any:
    return x[along(axis_of(x, dim), slice(start, end, step))]


@lowers("select.int")
def _select(result: Tensor, x: Tensor, dim: int, index: Any) -> Any:
    return x[along(axis_of(x, dim), index)]


@lowers("split.Tensor split_with_sizes")
def _split(results: Any, x: Tensor, sizes: Any, dim: int = 0) -> Any:
    axis = axis_of(x, dim)
    bounds = itertools.accumulate((result.shape[axis] for result in results), initial=0)
    return [x[along(axis, slice(start, end))] for start, end in itertools.pairwise(bounds)]


@lowers("unbind.int")
def _unbind(results: Any, x: Tensor, dim: int = 0) -> Any:
    return [_select(result, x, dim, i) for i, result in enumerate(results)]


@lowers("diagonal")
def _diagonal(result: Tensor, x: Tensor, offset: int = 0, dim1: int = 0, dim2: int = 1) -> Any:
    return K.diagonal(x, offset, dim1, dim2)


# Rearranging


@lowers("cat")
def _concatenate(result: Tensor, parts: Any, dim: int = 0) -> Any:
    """An empty vector joins a tensor of any rank."""
    parts = [cast(x, result.dtype) for x in parts if not any(is_static(n, 0) for n in x.shape)]
    return K.concatenate(parts, dim)


@lowers("constant_pad_nd")
def _pad(result: Tensor, x: Tensor, widths: Any, value: Any = 0) -> Any:
    """The widths start from the last axis, and a negative one cuts."""
    pairs = [(0, 0)] * (x.ndim - len(widths) // 2) + list(zip(widths[::2], widths[1::2], strict=True))[::-1]
    if any(isinstance(width, Term) for width in widths):
        grown = [(K.maximum(before, 0), K.maximum(after, 0)) for before, after in pairs]
        kept = [slice(K.maximum(-before, 0), None) for before, _ in pairs]
    else:
        grown = [(max(before, 0), max(after, 0)) for before, after in pairs]
        kept = [slice(max(-before, 0), None) for before, _ in pairs]
    padded = K.pad(x, grown, constant_values=cast(value, x.dtype)) if x.ndim else x
    return padded[tuple(kept)][tuple(slice(extent) for extent in result.shape)]


@lowers("flip")
def _flip(result: Tensor, x: Tensor, dims: Any) -> Any:
    return K.flip(x, tuple(dims)) if x.ndim else x


@lowers("roll")
def _roll(result: Tensor, x: Tensor, shifts: Any, dims: Any = ()) -> Any:
    require(x.ndim, "it rolls a tensor without axes")
    return K.roll(x, tuple(shifts), tuple(dims) or None)


lowers("repeat")(lambda result, x, repeats: K.tile(x, tuple(repeats)))
lowers("tril")(lambda result, x, diagonal=0: K.tril(x, diagonal))
lowers("triu")(lambda result, x, diagonal=0: K.triu(x, diagonal))

# Making tensors


def _filled(result: Tensor, value: Any) -> Any:
    return K.broadcast_to(K.asarray(cast(value, result.dtype), result.dtype), result.shape)


lowers("zeros zeros_like new_zeros")(lambda result, *args, **layout: _filled(result, 0))
lowers("ones ones_like new_ones")(lambda result, *args, **layout: _filled(result, 1))
lowers("full full_like fill.Scalar fill.Tensor")(lambda result, like, value, **layout: _filled(result, value))
lowers("new_full")(lambda result, like, shape, value, **layout: _filled(result, value))
lowers("scalar_tensor")(lambda result, value, **layout: _filled(result, value))


@lowers("arange.start arange.start_step")
def _range(result: Tensor, start: Any, end: Any, step: Any = 1, **layout: Any) -> Any:
    is_exact = result.dtype.is_floating_point or float not in (type(start), type(step))
    require(is_exact, "it counts integers in fractional steps")
    return start + K.arange(result.shape[0]) * step


lowers("arange")(lambda result, end, **layout: _range(result, 0, end))
lowers("prims.iota")(lambda result, length, start, step, **layout: _range(result, start, None, step))
