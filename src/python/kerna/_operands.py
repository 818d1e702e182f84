"""The slow paths of a call: operands that are not plain NumPy arrays or Python numbers."""

import importlib
import itertools
import sys
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from kerna import _dynamo
from kerna._sparse import Parts, input_parts, is_sparse, output_parts
from kerna._tensors import borrow, borrow_torch, is_torch, refuse_proxy
from kerna._trees import MOST_AXES, NUMBERS, refuse_huge, starts_deep

if TYPE_CHECKING:
    from kerna._core import Tensor


DICT_ADVICE = "pass a dict of inputs as **inputs, or to evaluate as local_dict="


def _find(items: list[Any] | tuple[Any, ...], wanted: type) -> list[Any]:
    """Return the objects of this class in a nested list."""
    found, level = [], [items]
    for _ in range(MOST_AXES):
        kinds = set(map(type, itertools.chain.from_iterable(level)))
        if any(issubclass(kind, wanted) for kind in kinds):
            found += [x for row in level for x in row if isinstance(x, wanted)]
        if kinds.isdisjoint((list, tuple)):
            break
        level = list({id(x): x for row in level for x in row if type(x) in (list, tuple)}.values())
    return found


def refuse_masked(value: object, name: str) -> None:
    # None can exist unless the module is loaded. It is slow to import, which another thread may be doing.
    module = sys.modules.get("numpy.ma")
    masked = module and getattr(module, "MaskedArray", None)
    if masked and isinstance(value, masked):
        raise TypeError(f"{name!r} is a masked array, whose mask Kerna would ignore; use .filled() or .data")
    if masked and isinstance(value, list | tuple) and _find(value, masked):
        raise TypeError(
            f"{name!r} holds a masked array, whose mask Kerna would ignore; use .filled() or .data"
        )


def _check_nested(items: list[Any] | tuple[Any, ...], name: str) -> None:
    if starts_deep(items):
        refuse_huge(items, repr(name))
    if tensor_class := getattr(sys.modules.get("torch"), "Tensor", None):
        for tensor in _find(items, tensor_class):  # NumPy would read them unchecked.
            borrow_torch(tensor, name, to_write=False)


def as_output(value: object, name: str) -> "NDArray[Any] | Tensor | Parts":
    """Return what an entry of out= is written through."""
    if _dynamo.is_tracing():
        _dynamo.leave()
    if is_torch(value):
        return borrow_torch(value, name, to_write=True)
    if is_sparse(value):
        return output_parts(value, name)
    if not isinstance(value, np.ndarray):
        raise TypeError(
            f"out= needs a NumPy array or a PyTorch tensor for {name!r}, not {type(value).__name__}"
        )
    refuse_masked(value, name)
    return value


def as_input(value: object, name: str) -> "NDArray[Any] | Tensor | Parts":
    """Return an input in a form that the extension module reads, without a copy where none is needed."""
    if _dynamo.is_tracing():
        _dynamo.leave()
    if isinstance(value, (list, tuple)):
        if value and type(value[0]) not in NUMBERS:
            _check_nested(value, name)
    elif is_torch(value):
        return borrow_torch(value, name, to_write=False)
    elif is_sparse(value):
        return _dynamo.shield(input_parts)(value, name)
    refuse_masked(value, name)
    if not isinstance(value, (list, np.ndarray)) and hasattr(type(value), "__dlpack__"):
        tensor = borrow(value, name)
        if tensor is not None:
            return tensor
    try:
        array = np.asarray(value)
    except ValueError as error:
        refuse_proxy(value, repr(name))
        raise ValueError(f"{name!r} cannot be made an array: {error}") from error
    if array.dtype == object and array.ndim == 0:
        advice = f"; {DICT_ADVICE}" if isinstance(value, Mapping) else ""
        raise TypeError(f"{name!r} must be an array or a number, not {type(value).__name__}{advice}")
    return array


def bfloat16() -> np.dtype[Any]:
    """Return the dtype of a bfloat16 result, which NumPy itself lacks."""
    try:
        dtype: np.dtype[Any] = np.dtype(importlib.import_module("ml_dtypes").bfloat16)
    except ImportError as error:
        raise TypeError("a bfloat16 result needs the ml_dtypes package; install it, or cast") from error
    return dtype
