"""The slow paths of a call: operands that are not plain NumPy arrays or Python numbers."""

import importlib
import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray


def check_subclass(value: object, name: str) -> None:
    """Refuse an array whose meaning would be lost if it were read as a plain one."""
    # Neither kind can exist unless its module is loaded, and both are slow to import.
    masked, sparse = sys.modules.get("numpy.ma"), sys.modules.get("scipy.sparse")
    if masked and isinstance(value, masked.MaskedArray):
        raise TypeError(f"{name!r} is a masked array, whose mask Kerna would ignore; use .filled() or .data")
    if sparse and sparse.issparse(value):
        raise TypeError(f"{name!r} is sparse, and Kerna takes only dense arrays; use .toarray()")


def as_array(value: object, name: str) -> NDArray[Any]:
    """Return an input as an array, without a copy where NumPy needs none."""
    check_subclass(value, name)
    try:
        array = np.asarray(value)
    except ValueError as error:
        raise ValueError(f"{name!r} cannot be made an array: {error}") from error
    if array.dtype == object and array.ndim == 0:
        raise TypeError(f"{name!r} must be an array or a number, not {type(value).__name__}")
    return array


def bfloat16() -> np.dtype[Any]:
    """Return the dtype of a bfloat16 result, which NumPy itself lacks."""
    try:
        dtype: np.dtype[Any] = np.dtype(importlib.import_module("ml_dtypes").bfloat16)
    except ImportError as error:
        raise TypeError("a bfloat16 result needs the ml_dtypes package; install it, or cast") from error
    return dtype
