"""Lowerings of reductions and scans."""

from typing import Any

import torch

from kerna.torch._table import axes_of, axis_of, cast, count_of, lowers, math_dtype, wide
from kerna.torch._terms import K, Tensor


def _accumulated(result: Tensor, x: Tensor) -> Any:
    """The operand is rounded to the result's dtype before it is reduced."""
    return K.astype(cast(x, result.dtype), math_dtype(result.dtype))


def _lower_accumulation(names: str, function: str) -> None:
    @lowers(names)
    def reduce(result: Tensor, x: Tensor, dim: Any = None, keepdim: bool = False, dtype: Any = None) -> Any:
        return getattr(K, function)(_accumulated(result, x), axes_of(x, dim), keepdims=keepdim)


_lower_accumulation("sum sum.dim_IntList", "sum")
_lower_accumulation("mean mean.dim", "mean")
_lower_accumulation("prod prod.dim_int", "prod")


def _lower_exact(names: str, function: str) -> None:
    @lowers(names)
    def reduce(result: Tensor, x: Tensor, dim: Any = None, keepdim: bool = False) -> Any:
        axes = () if dim == [] and function in ("any", "all") else axes_of(x, dim)
        return getattr(K, function)(x, axes, keepdims=keepdim)


_lower_exact("amax max", "max")
_lower_exact("amin min", "min")
_lower_exact("any any.dim any.dims", "any")
_lower_exact("all all.dim all.dims", "all")


def _lower_search(extreme: str) -> None:
    @lowers(f"arg{extreme}")
    def position(result: Any, x: Tensor, dim: int | None = None, keepdim: bool = False) -> Any:
        return getattr(K, f"arg{extreme}")(x, None if dim is None else axis_of(x, dim), keepdims=keepdim)

    @lowers(f"{extreme}.dim")
    def both(results: Any, x: Tensor, dim: int, keepdim: bool = False) -> Any:
        return getattr(K, extreme)(x, axis_of(x, dim), keepdims=keepdim), position(results, x, dim, keepdim)


_lower_search("max")
_lower_search("min")


def moments(x: Any, axes: tuple[int, ...]) -> tuple[Any, Any]:
    """Return the mean, and the sum of the squared differences from it. Both keep their axes."""
    mean = K.mean(x, axes, keepdims=True)
    centred = x - mean
    return mean, K.sum(centred * centred, axes, keepdims=True)


@lowers("var_mean.correction")
def _variance_and_mean(
    results: Any, x: Tensor, dim: Any = None, correction: Any = None, keepdim: bool = False
) -> Any:
    axes = axes_of(x, dim)
    mean, squares = moments(wide(x), axes)
    freedom = K.maximum(count_of(x, axes) - (1 if correction is None else correction), 0)
    return K.reshape(squares / freedom, results[0].shape), K.reshape(mean, results[0].shape)


@lowers("var.correction")
def _variance(result: Tensor, *args: Any, **kwargs: Any) -> Any:
    return _variance_and_mean([result], *args, **kwargs)[0]


@lowers("prims.var")
def _primitive_variance(result: Tensor, x: Tensor, dims: Any, correction: Any = 1) -> Any:
    return _variance(result, x, dims, correction)


def _lower_scan(name: str) -> None:
    @lowers(name)
    def scan(result: Tensor, x: Tensor, dim: int, dtype: torch.dtype | None = None) -> Any:
        return getattr(K, name)(_accumulated(result, x), axis_of(x, dim))


_lower_scan("cumsum")
_lower_scan("cumprod")
