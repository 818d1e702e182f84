"""Lowerings of softmax and of normalizations. Whole operators are much quicker to trace than their parts."""

import math
from typing import Any

from kerna.torch._reductions import moments
from kerna.torch._table import axis_of, count_of, lowers, math_dtype, wide, widen
from kerna.torch._terms import K, Tensor


def softmax_parts(x: Any, axis: int, *, is_safe: bool = False) -> tuple[Any, Any, Any]:
    """Return the maximum, the exponentials and their sum. With `is_safe`, a row of -inf gives zeros."""
    top = K.max(x, axis, keepdims=True)
    if is_safe:
        top = K.where(top == -math.inf, 0, top)
    exponentials = K.exp(x - top)
    total = K.sum(exponentials, axis, keepdims=True)
    return top, exponentials, K.where(total == 0, 1, total) if is_safe else total


@lowers("_softmax")
def _softmax(result: Tensor, x: Tensor, dim: int, half_to_float: bool) -> Any:
    _, exponentials, total = softmax_parts(wide(x), axis_of(x, dim))
    return exponentials * (1 / total)


@lowers("_safe_softmax")
def _safe_softmax(result: Tensor, x: Tensor, dim: int, dtype: Any = None) -> Any:
    _, exponentials, total = softmax_parts(widen(x, result.dtype), axis_of(x, dim), is_safe=True)
    return exponentials * (1 / total)


@lowers("_log_softmax")
def _log_softmax(result: Tensor, x: Tensor, dim: int, half_to_float: bool) -> Any:
    top, _, total = softmax_parts(wide(x), axis_of(x, dim))
    return wide(x) - top - K.log(total)


@lowers("native_layer_norm")
def _layer_norm(results: Any, x: Tensor, shape: Any, weight: Any, bias: Any, eps: float) -> Any:
    axes = tuple(range(x.ndim - len(shape), x.ndim))
    mean, squares = moments(wide(x), axes)
    scale = 1 / K.sqrt(squares / count_of(x, axes) + eps)
    y = (wide(x) - mean) * scale
    y = y if weight is None else y * wide(weight)
    return y if bias is None else y + wide(bias), mean, scale


@lowers("_native_batch_norm_legit_no_training")
def _batch_norm(
    results: Any, x: Tensor, weight: Any, bias: Any, mean: Any, variance: Any, momentum: float, eps: float
) -> Any:
    def per_channel(vector: Any) -> Any:
        return K.reshape(vector, (-1, *[1] * (x.ndim - 2)))

    dtype = math_dtype(x.dtype)
    scale = 1 / K.sqrt(widen(variance, dtype) + eps)
    scale = scale if weight is None else scale * widen(weight, dtype)
    shift = (0 if bias is None else widen(bias, dtype)) - widen(mean, dtype) * scale
    return wide(x) * per_channel(scale) + per_channel(shift), None, None
