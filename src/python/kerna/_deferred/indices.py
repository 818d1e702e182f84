"""The kinds of index, as they matter to the tape."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from kerna._deferred.lazy import Value, current
from kerna._kinds import ATOMS

_SIMPLE = frozenset([*ATOMS, slice])
_INTEGERS = frozenset(kind for kind in ATOMS if kind is int or issubclass(kind, np.integer)) - {
    np.timedelta64
}
_BOUNDS = _INTEGERS | {type(None)}
_BASIC = _BOUNDS | {type(...)}


def is_simple(index: Any) -> bool:
    """Whether an index has only ints, slices and the like. No slice holds a Lazy."""
    return _SIMPLE.issuperset(map(type, index)) if type(index) is tuple else type(index) in _SIMPLE


def parts_of(index: Any) -> tuple[Any, ...]:
    return tuple(map(current, index)) if type(index) is tuple else (current(index),)


def is_basic(part: Any) -> bool:
    if type(part) is slice:
        return type(part.start) in _BOUNDS and type(part.stop) in _BOUNDS and type(part.step) in _BOUNDS
    return type(part) in _BASIC


def keeps_all(part: Any) -> bool:
    return part is None or part is Ellipsis or (type(part) is slice and part == slice(None))


def _is_array_of(part: Any, kinds: str) -> bool:
    is_array = type(part) is np.ndarray or (type(part) is Value and not part.is_selection)
    return is_array and part.dtype.kind in kinds and bool(part.shape)


def is_mask(part: Any) -> bool:
    return _is_array_of(part, "b")


def is_gather(parts: Sequence[Any]) -> bool:
    return all(is_basic(part) or _is_array_of(part, "iu") for part in parts)


def gathered_size(source: Any, parts: Sequence[Any]) -> int:
    """Return about how many elements a gather gives, without the cost of inferring its shape."""
    picked, rest = 1, math.prod(source.shape)
    for part, extent in zip(parts, source.shape, strict=False):
        if type(part) is not slice:
            picked, rest = max(picked, math.prod(getattr(part, "shape", ()))), rest // max(extent, 1)
    return int(picked * rest)


def are_in_range(source: Any, parts: Sequence[Any]) -> bool:
    """Whether a gather's indices are known to be good, so that it may wait."""
    if any(part is None or part is Ellipsis or type(part) is Value for part in parts):
        return False
    return all(
        type(part) is not np.ndarray or (part.size and -extent <= part.min() and part.max() < extent)
        for part, extent in zip(parts, source.shape, strict=False)
    )
