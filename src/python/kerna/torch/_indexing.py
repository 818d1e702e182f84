"""Lowerings of gathers, scatters and embeddings."""

from typing import Any

import torch

from kerna.torch._table import along, axis_of, cast, lowers, math_dtype, require, wide
from kerna.torch._terms import K, Tensor

_MOST_INDEX_ARRAYS = 5  # in one update
_SUM, _MEAN = 0, 1  # modes of an embedding bag


def _unwrapped(index: Any, extent: Any) -> Any:
    """Most operators refuse a negative index, where NumPy counts from the end. This puts it out of range."""
    index = cast(index, torch.int64)
    return K.where(index < 0, index - extent, index)


@lowers("embedding")
def _embedding(result: Tensor, table: Tensor, indices: Tensor, *args: Any, **kwargs: Any) -> Any:
    return table[_unwrapped(indices, table.shape[0])]


@lowers("embedding_dense_backward")
def _embedding_backward(
    result: Tensor, gradient: Tensor, indices: Tensor, rows: Any, padding: Any, scales_by_count: bool
) -> Any:
    return _table_gradient(result, wide(gradient), indices, padding, scales_by_count)


def _table_gradient(result: Tensor, values: Any, indices: Tensor, padding: Any, scales_by_count: bool) -> Any:
    require(not scales_by_count, "it scales by the counts of the indices")
    if type(padding) is not int or padding >= 0:
        values = K.where((indices == padding)[..., None], 0, values)
    return K.add_at(K.zeros(result.shape, math_dtype(result.dtype)), indices, values)


@lowers("_embedding_bag_backward")
def _embedding_bag_backward(
    result: Tensor,
    gradient: Tensor,
    indices: Tensor,
    offsets: Tensor,
    bag_of_index: Tensor,
    bag_sizes: Tensor,
    winners: Tensor,
    rows: Any,
    scales_by_count: bool,
    mode: int,
    is_sparse: bool,
    weights: Any,
    padding: int = -1,
) -> Any:
    """PyTorch's forward pass may leave out `bag_of_index`."""
    require(mode in (_SUM, _MEAN), "it takes the maximum of each bag")
    values = wide(gradient)
    if mode == _MEAN:
        values = (
            values / K.astype(K.maximum(bag_sizes, 1), math_dtype(result.dtype))[: gradient.shape[0], None]
        )
    bags = K.searchsorted(offsets[: gradient.shape[0]], K.arange(indices.shape[0]), side="right") - 1
    values = values[bags] if weights is None else values[bags] * wide(weights)[:, None]
    return _table_gradient(result, values, indices, padding, scales_by_count)


@lowers("index_select")
def _index_select(result: Tensor, x: Tensor, dim: int, index: Tensor) -> Any:
    axis = axis_of(x, dim)
    return x[along(axis, K.reshape(_unwrapped(index, x.shape[axis]), -1))]


@lowers("gather")
def _gather(result: Tensor, x: Tensor, dim: int, index: Tensor, sparse_grad: bool = False) -> Any:
    """The index may be shorter than the tensor along the other axes."""
    axis = axis_of(x, dim)
    require(index.ndim == x.ndim, "its index has no axes")
    part = x[tuple(slice(None if i == axis else extent) for i, extent in enumerate(index.shape))]
    return K.take_along_axis(part, _unwrapped(index, x.shape[axis]), axis)


def _as_index(indices: Any) -> tuple[Any, ...]:
    arrays = [index for index in indices if index is not None]
    require(all(index.dtype not in (torch.bool, torch.uint8) for index in arrays), "it indexes with a mask")
    return tuple(slice(None) if index is None else index for index in indices)


@lowers("index.Tensor _unsafe_index.Tensor")
def _index(result: Tensor, x: Tensor, indices: Any) -> Any:
    return x[_as_index(indices)]


def _update(x: Tensor, index: tuple[Any, ...], values: Any, *, accumulates: bool) -> Any:
    require(sum(type(item) is not slice for item in index) <= _MOST_INDEX_ARRAYS, "it has many index arrays")
    if not accumulates:
        return K.assign(x, index, cast(values, x.dtype))
    require(x.dtype == math_dtype(x.dtype), "PyTorch rounds a 16-bit total after each value")
    return K.add_at(x, index, cast(values, x.dtype))


@lowers("index_put _unsafe_index_put")
def _index_put(result: Tensor, x: Tensor, indices: Any, values: Tensor, accumulate: bool = False) -> Any:
    mask = indices[0]
    if len(indices) == 1 and mask is not None and mask.dtype == torch.bool and not values.ndim:
        values = cast(values, x.dtype)
        mask = mask[(..., *[None] * (x.ndim - mask.ndim))]
        return K.where(mask, K.add(x, values) if accumulate else values, x)
    return _update(x, _as_index(indices), values, accumulates=accumulate)


def _scatter(x: Tensor, dim: int, index: Tensor, source: Any, *, accumulates: bool) -> Any:
    axis = axis_of(x, dim)
    require(index.ndim == x.ndim, "its index has no axes")
    positions = tuple(
        _unwrapped(index, x.shape[axis]) if i == axis else K.arange(extent)[(..., *[None] * (x.ndim - 1 - i))]
        for i, extent in enumerate(index.shape)
    )
    if isinstance(source, Tensor) and source.ndim:
        source = source[tuple(slice(extent) for extent in index.shape)]
    return _update(x, positions, source, accumulates=accumulates)


lowers("scatter.src scatter.value")(lambda result, *args: _scatter(*args, accumulates=False))
lowers("scatter_add")(lambda result, *args: _scatter(*args, accumulates=True))


@lowers("slice_scatter")
def _slice_scatter(
    result: Tensor, x: Tensor, source: Tensor, dim: int = 0, start: Any = None, end: Any = None, step: Any = 1
) -> Any:
    return K.assign(x, along(axis_of(x, dim), slice(start, end, step)), cast(source, x.dtype))


@lowers("select_scatter")
def _select_scatter(result: Tensor, x: Tensor, source: Tensor, dim: int, index: Any) -> Any:
    return K.assign(x, along(axis_of(x, dim), index), cast(source, x.dtype))
