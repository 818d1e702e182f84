"""Lowerings of elementwise operators. Operands are cast first, so NumPy's promotion has nothing to do."""

import math
from collections.abc import Callable
from typing import Any

import torch
import torch._inductor.inductor_prims  # It defines prims.fma.

from kerna.torch._table import cast, lowers, require, widen
from kerna.torch._terms import K, Size, Tensor, Term


def _in_result_dtype(names: str, function: Callable[..., Any]) -> None:
    lowers(names)(lambda result, *operands: function(*(widen(x, result.dtype) for x in operands)))


def _lower_same_names(names: str) -> None:
    for name in names.split():
        _in_result_dtype(name, getattr(K, name.partition(".")[0]))


_lower_same_names("abs exp exp2 expm1 log log2 log10 log1p sqrt erf erfc sigmoid reciprocal")
_lower_same_names("sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh atan2 hypot logaddexp")
_lower_same_names("maximum minimum fmax fmin bitwise_not copysign.Tensor copysign.Scalar")
_lower_same_names("bitwise_and.Tensor bitwise_or.Tensor bitwise_xor.Tensor")
_lower_same_names("bitwise_and.Scalar bitwise_or.Scalar bitwise_xor.Scalar")

_FORMULAS: dict[str, Callable[..., Any]] = {
    "neg": lambda x: -x,
    "mul.Tensor mul.Scalar": lambda a, b: a * b,
    "div.Tensor div.Scalar true_divide.Tensor": lambda a, b: a / b,
    "prims.fma": lambda a, b, c: a * b + c,  # A compiled optimizer has it, for eager mode's addcmul.
    "rsqrt": lambda x: 1 / K.sqrt(x),
    "relu": lambda x: K.maximum(x, 0),
    "silu": lambda x: x * K.sigmoid(x),
    "clamp_min clamp_min.Tensor": K.maximum,
    "clamp_max clamp_max.Tensor": K.minimum,
    "threshold_backward": lambda gradient, x, threshold: K.where(x <= threshold, 0, gradient),
    "tanh_backward": lambda gradient, y: gradient * (1 - y * y),
    "sigmoid_backward": lambda gradient, y: gradient * (1 - y) * y,
}
for _names, _function in _FORMULAS.items():
    _in_result_dtype(_names, _function)


def _scaled(x: Any, factor: Any, dtype: torch.dtype) -> Any:
    x = widen(x, dtype)
    if type(factor) in (int, float) and factor == 1:
        return x
    return x * widen(factor, dtype) if isinstance(x, Term) else widen(x * factor, dtype)


@lowers("add.Tensor add.Scalar")
def _add(result: Tensor, a: Any, b: Any, alpha: Any = 1) -> Any:
    return widen(a, result.dtype) + _scaled(b, alpha, result.dtype)


@lowers("sub.Tensor sub.Scalar")
def _subtract(result: Tensor, a: Any, b: Any, alpha: Any = 1) -> Any:
    return widen(a, result.dtype) - _scaled(b, alpha, result.dtype)


def _division_operands(result: Tensor, a: Any, b: Any) -> tuple[Any, Any]:
    is_safe = (
        result.dtype.is_floating_point
        or isinstance(b, Size)
        or (not isinstance(b, Term) and cast(b, result.dtype))
    )
    require(is_safe, "an integer divisor may be zero, for which PyTorch raises")
    require(
        result.dtype.itemsize > 2 or not result.dtype.is_floating_point, "it rounds within a 16-bit quotient"
    )
    return cast(a, result.dtype), cast(b, result.dtype)


@lowers("div.Tensor_mode div.Scalar_mode")
def _divide(result: Tensor, a: Any, b: Any, rounding_mode: str | None) -> Any:
    if rounding_mode is None:
        return widen(a, result.dtype) / widen(b, result.dtype)
    a, b = _division_operands(result, a, b)
    if rounding_mode == "floor":
        return a // b
    return K.trunc(a / b) if result.dtype.is_floating_point else (a - K.fmod(a, b)) // b


lowers("floor_divide")(lambda result, a, b: _divide(result, a, b, "floor"))
lowers("remainder.Tensor remainder.Scalar")(lambda *operands: K.remainder(*_division_operands(*operands)))
lowers("fmod.Tensor fmod.Scalar")(lambda *operands: K.fmod(*_division_operands(*operands)))


@lowers("pow.Tensor_Scalar pow.Tensor_Tensor pow.Scalar")
def _power(result: Tensor, base: Any, exponent: Any) -> Any:
    is_count = (
        type(exponent) is int and 0 <= exponent <= torch.iinfo(torch.int8).max and result.dtype != torch.bool
    )
    require(result.dtype.is_floating_point or is_count, "an integer's exponent may be negative")
    return K.power(widen(base, result.dtype), widen(exponent, result.dtype))


def _lower_rounding(name: str, function: str) -> None:
    lowers(name)(lambda result, x: getattr(K, function)(x) if x.dtype.is_floating_point else x)


for _name in ("floor", "ceil", "trunc"):
    _lower_rounding(_name, _name)
_lower_rounding("round", "rint")


@lowers("sign sgn")
def _sign(result: Tensor, x: Any) -> Any:
    """That of NaN is 0."""
    return K.astype(x > 0, torch.int8) - K.astype(x < 0, torch.int8)


@lowers("clamp clamp.Tensor")
def _clamp(result: Tensor, x: Any, min: Any = None, max: Any = None) -> Any:
    x = widen(x, result.dtype)
    x = x if min is None else K.maximum(x, widen(min, result.dtype))
    return x if max is None else K.minimum(x, widen(max, result.dtype))


_GELU_SCALE, _GELU_CUBIC = math.sqrt(2 / math.pi), 0.044715


@lowers("gelu")
def _gelu(result: Tensor, x: Any, approximate: str = "none") -> Any:
    x = widen(x, result.dtype)
    if approximate == "tanh":
        return 0.5 * x * (1 + K.tanh(_GELU_SCALE * (x + _GELU_CUBIC * (x * x * x))))
    return 0.5 * x * (1 + K.erf(x * math.sqrt(0.5)))


# Tests


def _common_dtype(*operands: Any) -> torch.dtype:
    def example(x: Any) -> Any:
        if isinstance(x, Tensor):
            return x.node.meta["val"]
        return (0 if x.expression.is_integer else 0.0) if isinstance(x, Size) else x

    return torch.result_type(*map(example, operands))


def _lower_comparison(name: str, function: str) -> None:
    @lowers(f"{name}.Tensor {name}.Scalar")
    def compare(result: Tensor, a: Any, b: Any) -> Any:
        dtype = _common_dtype(a, b)
        return getattr(K, function)(cast(a, dtype), cast(b, dtype))


_lower_comparison("eq", "equal")
_lower_comparison("ne", "not_equal")
_lower_comparison("lt", "less")
_lower_comparison("le", "less_equal")
_lower_comparison("gt", "greater")
_lower_comparison("ge", "greater_equal")


def _lower_test(name: str) -> None:
    lowers(name)(lambda result, *operands: getattr(K, name)(*operands))


for _name in ("logical_and", "logical_or", "logical_xor", "logical_not", "isnan", "isinf"):
    _lower_test(_name)


@lowers("where.self")
def _where(result: Tensor, condition: Any, a: Any, b: Any) -> Any:
    return K.where(condition, cast(a, result.dtype), cast(b, result.dtype))


@lowers("masked_fill.Scalar masked_fill.Tensor")
def _masked_fill(result: Tensor, x: Any, mask: Any, value: Any) -> Any:
    return _where(result, mask, value, x)


# Copies. The result's layout is set where it is stored.


@lowers("_to_copy clone prims.convert_element_type lift_fresh_copy")
def _copy(result: Tensor, x: Any, *args: Any, **layout: Any) -> Any:
    return cast(x, result.dtype)


@lowers("copy")
def _copy_into(result: Tensor, target: Any, x: Any, non_blocking: bool = False) -> Any:
    require(x.ndim <= result.ndim, "its source has more axes than its target")
    return K.broadcast_to(cast(x, result.dtype), result.shape)
