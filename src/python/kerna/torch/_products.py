"""Lowerings of matrix products, of the convolutions that are products, and of attention."""

import math
from typing import Any

from kerna.torch._measuring import leaves_products_to_torch
from kerna.torch._norms import softmax_parts
from kerna.torch._table import is_static, lowers, math_dtype, require, wide, widen
from kerna.torch._terms import K, Size, Tensor

_LARGE_EXTENT = 128
# The backward pass of attention stores the scores. PyTorch's works in blocks, so it gets longer sequences.
_LONGEST_STORED = 512


def _require_quick_products(dtype: Any) -> None:
    require(not leaves_products_to_torch(dtype), "PyTorch's large products are quicker on this machine")


def _product(a: Tensor, b: Tensor) -> Any:
    """A product of 16-bit floats stays in float32 until the operator's result is rounded."""
    extents = (*a.shape, b.shape[-1])
    is_large = a.ndim == b.ndim == 2 and all(isinstance(n, Size) or n >= _LARGE_EXTENT for n in extents)
    if is_large and a.dtype.is_floating_point:
        _require_quick_products(a.dtype)
    return wide(a) @ wide(b)


lowers("mm bmm mv dot")(lambda result, a, b: _product(a, b))


@lowers("addmm baddbmm addmv")
def _add_product(result: Tensor, x: Tensor, a: Tensor, b: Tensor, beta: Any = 1, alpha: Any = 1) -> Any:
    """With a beta of 0, a NaN in x is ignored."""
    product = _product(a, b) if alpha == 1 else _product(a, b) * widen(alpha, result.dtype)
    if beta == 0:
        return product
    return product + (wide(x) if beta == 1 else wide(x) * widen(beta, result.dtype))


@lowers("convolution")
def _convolution(
    result: Tensor,
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    strides: Any,
    padding: Any,
    dilation: Any,
    is_transposed: bool,
    output_padding: Any,
    groups: Any,
) -> Any:
    """One with a window of a single point is a product over the channels."""
    is_pointwise = all(is_static(n, 1) for n in (*weight.shape[2:], groups))
    is_plain = not is_transposed and all(is_static(n, 0) for n in padding)
    require(is_pointwise and is_plain and x.dtype.is_floating_point, "it is no plain product of floats")
    _require_quick_products(x.dtype)
    steps = list(strides) * ((x.ndim - 2) // len(strides))
    rows = K.moveaxis(wide(x)[(..., *(slice(None, None, step) for step in steps))], 1, -1)
    y = rows @ K.transpose(K.reshape(wide(weight), weight.shape[:2]))
    return K.moveaxis(y if bias is None else y + wide(bias), -1, 1)


def _scale_of(query: Tensor, scale: float | None) -> Any:
    return query.shape[-1] ** -0.5 if scale is None else scale


def _for_each_head(x: Tensor, query: Tensor) -> Any:
    """Return keys or values with as many heads as the queries. Neighbouring heads of those may share one."""
    batch, heads, length, width = x.shape
    groups = K.broadcast_to(wide(x)[:, :, None], (batch, heads, query.shape[1] // heads, length, width))
    return K.reshape(groups, (batch, query.shape[1], length, width))


def _sum_of_heads(gradient: Any, x: Tensor) -> Any:
    """Return the gradient of keys or values, from that of what _for_each_head() made of them."""
    batch, heads, length, width = x.shape
    return K.sum(K.reshape(gradient, (batch, heads, -1, length, width)), 2)


def _scores(query: Tensor, key: Tensor, dropout: float, is_causal: bool, mask: Any, scale: Any) -> Any:
    require(dropout == 0, "it draws random numbers")
    scores = (wide(query) @ K.swapaxes(_for_each_head(key, query), -1, -2)) * scale
    if mask is not None:
        require(mask.dtype.is_floating_point, "its mask is not of floats")
        scores = scores + widen(mask, math_dtype(query.dtype))
    if is_causal:
        scores = K.where(K.arange(query.shape[-2])[:, None] >= K.arange(key.shape[-2]), scores, -math.inf)
    return scores


@lowers("_scaled_dot_product_flash_attention_for_cpu")
def _attention(
    results: Any,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    dropout: float = 0,
    is_causal: bool = False,
    attn_mask: Any = None,
    scale: float | None = None,
) -> Any:
    scores = _scores(query, key, dropout, is_causal, attn_mask, _scale_of(query, scale))
    top, exponentials, total = softmax_parts(scores, -1, is_safe=attn_mask is not None)
    # For float64, PyTorch may announce the second result as float32, though its backward pass needs float64.
    logsumexp = (top + K.log(total))[..., 0] if results[1].dtype == math_dtype(query.dtype) else None
    return (exponentials * (1 / total)) @ _for_each_head(value, query), logsumexp


@lowers("_scaled_dot_product_flash_attention_for_cpu_backward")
def _attention_backward(
    results: Any,
    gradient: Tensor,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    output: Tensor,
    logsumexp: Tensor,
    dropout: float,
    is_causal: bool,
    attn_mask: Any = None,
    scale: float | None = None,
) -> Any:
    require(key.shape[-2] <= _LONGEST_STORED, "its sequence is long")
    scale = _scale_of(query, scale)
    weights = K.exp(_scores(query, key, dropout, is_causal, attn_mask, scale) - logsumexp[..., None])
    expected = K.sum(wide(gradient) * wide(output), -1, keepdims=True)
    of_weights = wide(gradient) @ K.swapaxes(_for_each_head(value, query), -1, -2)
    of_scores = weights * (of_weights - expected) * scale
    return (
        of_scores @ _for_each_head(key, query),
        _sum_of_heads(K.swapaxes(of_scores, -1, -2) @ wide(query), key),
        _sum_of_heads(K.swapaxes(weights, -1, -2) @ wide(gradient), value),
    )
