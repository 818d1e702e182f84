"""The table of lowerings, and what they share.

A lowering takes the operator's result and then its arguments, as ATen's schema has them. Tensors come as
Tensor, dynamic numbers as Size, and the result only tells its dtype and its shape. It returns a term, which
is then cast to the result's dtype. An operator with several results takes and returns tuples.
"""

import dataclasses
import math
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import torch

from kerna.torch._terms import K, Tensor, Term, UnsupportedError

Function = TypeVar("Function", bound=Callable[..., Any])


@dataclasses.dataclass(frozen=True, slots=True)
class Lowering:
    function: Callable[..., Any]
    is_view: bool  # whether PyTorch's result shares its operand's memory, and so costs nothing


LOWERINGS: dict[Any, Lowering] = {}


def lowers(names: str) -> Callable[[Function], Function]:
    """Register a lowering. A name is like "add.Tensor", "relu" for a default overload, or "prims.iota"."""

    def register(function: Function) -> Function:
        for name in names.split():
            library = torch.ops.prims if name.startswith("prims.") else torch.ops.aten
            packet, _, overload = name.removeprefix("prims.").partition(".")
            operator = getattr(getattr(library, packet), overload or "default")
            LOWERINGS[operator] = Lowering(function, operator.is_view or packet == "_unsafe_view")
        return function

    return register


def require(condition: object, otherwise: str) -> None:
    if not condition:
        raise UnsupportedError(otherwise)


def is_static(value: Any, number: int) -> bool:
    """Whether a size is fixed at this number. Comparing a dynamic one would add a guard."""
    return type(value) is int and value == number


def math_dtype(dtype: torch.dtype) -> torch.dtype:
    """PyTorch computes on 16-bit floats in float32, and rounds each operator's result."""
    return torch.float32 if dtype in (torch.float16, torch.bfloat16) else dtype


def cast(x: Any, dtype: torch.dtype) -> Any:
    """Convert a tensor as PyTorch does. A Python number stays weak, but wraps as it would in an integer."""
    if isinstance(x, Tensor) and x.dtype == dtype:
        return x
    if isinstance(x, Tensor) and x.dtype.is_floating_point and dtype == torch.uint8:
        return K.astype(K.astype(x, torch.int64), dtype)
    if isinstance(x, Term):
        return K.astype(K.asarray(x), dtype)
    if dtype == torch.bool or dtype.is_floating_point:
        return bool(x) if dtype == torch.bool else float(x)
    require(math.isfinite(x), "it makes an integer of a number that is not finite")
    least, count = torch.iinfo(dtype).min, 2 ** torch.iinfo(dtype).bits
    return (int(x) - least) % count + least


def widen(x: Any, dtype: torch.dtype) -> Any:
    """Return an operand of an operator that computes in this dtype. Numbers skip the rounding to 16 bits."""
    wide = math_dtype(dtype)
    if wide != dtype and isinstance(x, Tensor) and x.dtype != dtype and x.ndim:
        return K.astype(cast(x, dtype), wide)
    return cast(x, wide)


def wide(x: Tensor) -> Any:
    return widen(x, x.dtype)


def axis_of(x: Tensor, dim: int) -> int:
    require(x.ndim, "it takes an axis of a tensor that has none")
    return dim % x.ndim


def axes_of(x: Tensor, dims: int | Sequence[int] | None) -> tuple[int, ...]:
    """PyTorch reduces all axes if none is listed."""
    listed = [dims] if isinstance(dims, int) else dims
    return tuple(dim % x.ndim for dim in listed) if listed and x.ndim else tuple(range(x.ndim))


def along(axis: int, item: Any) -> tuple[Any, ...]:
    """Return the index that has this item at an axis."""
    return (slice(None),) * axis + (item,)


def count_of(x: Tensor, axes: Sequence[int]) -> Any:
    return math.prod(x.shape[axis] for axis in axes)
