"""What a compiled graph calls to make tensors."""

import math
from typing import Any

import torch

import kerna
from kerna.torch._layouts import channels_last
from kerna.torch._programs import caller, parse

# malloc gives a larger block back to the system, and its next use pays for each page again.
_POOLED_BYTES = 2**17

_empty_strided = torch._C._dynamo.guards._empty_strided_cpu  # It skips the dispatcher.


def allocate(shape: tuple[int, ...], strides: tuple[int, ...], dtype: torch.dtype) -> Any:
    return _empty_strided(shape, strides, dtype)


def allocate_unseen(shape: tuple[int, ...], strides: tuple[int, ...], dtype: torch.dtype) -> Any:
    """Make a tensor that never leaves its graph. A large one is in Kerna's pool, and cannot be resized."""
    if math.prod(shape) * dtype.itemsize < _POOLED_BYTES:
        return _empty_strided(shape, strides, dtype)
    count = 1 + sum((extent - 1) * stride for extent, stride in zip(shape, strides, strict=True))
    memory = kerna._default()._core.buffer(count * dtype.itemsize)
    return torch.frombuffer(memory, dtype=dtype).as_strided(shape, strides)


def with_channels_last(x: Any) -> Any:
    if x.is_contiguous(memory_format=torch.channels_last):
        return x
    copy = allocate_unseen(tuple(x.shape), channels_last(x), x.dtype)
    caller(parse("x"))(x, copy)
    return copy


def with_strides(x: Any, strides: tuple[int, ...]) -> Any:
    return x if x.stride() == strides else allocate(tuple(x.shape), strides, x.dtype).copy_(x)
