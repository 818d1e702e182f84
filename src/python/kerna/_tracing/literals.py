"""Python's constants as program text. Nothing of the user's is written unless its form is known."""

import math
import re
from typing import Any

import numpy as np

from kerna._tracing.trace import TraceError

_WORDS = (
    *("raise", "wrap", "clip", "fro", "constant", "edge", "reflect", "symmetric", "even"),
    *("full", "same", "valid", "xy", "ij", "left", "right"),
)


def _number(value: float) -> str:
    if isinstance(value, int):
        return repr(value if isinstance(value, bool) else int(value))
    sign = "-" if math.copysign(1, value) < 0 else ""
    return sign + ("" if math.isfinite(value) else "np.") + repr(abs(float(value)))


def _dtype(value: Any) -> str:
    name = "bfloat16" if isinstance(value, str) and value == "bfloat16" else np.dtype(value).name
    if not re.fullmatch(r"bool|bfloat16|u?int(8|16|32|64)|float(16|32|64)", name):
        raise TraceError(f"cannot trace the dtype {name}: Kerna has bool, integers and real floats")
    if name != "bfloat16" and not np.dtype(value).isnative:
        raise TraceError(f"cannot trace the dtype {value}: a program's results have the machine's byte order")
    return f"np.{name}"


def _string(value: str) -> str:
    if value in _WORDS:
        return f"'{_WORDS[_WORDS.index(value)]}'"
    try:
        return _dtype(value)
    except (TypeError, ValueError, SyntaxError):
        raise TraceError(f"cannot trace the string {value!r}: it names no dtype or mode of Kerna's") from None


def subscripts_literal(subscripts: str) -> str:
    """Return the text of einsum's string, in which no character can end the quotes."""
    known = re.fullmatch(r"[A-Za-z,.> -]*", subscripts)
    if not known:
        raise ValueError(
            f"einsum's subscripts {subscripts!r} may hold only the letters A to Z in either case, commas, "
            "spaces, '...' and '->'"
        )
    return f"'{known[0]}'"


def literal(value: object, *, as_data: bool) -> str:
    """Return a constant's text. A NumPy scalar keeps its dtype as data, and is weak as an axis or a size."""
    if value is None or value is Ellipsis:
        return "None" if value is None else "..."
    if isinstance(value, str):
        return _string(value)
    if isinstance(value, np.generic):
        dtype = _dtype(value.dtype)
        number = _number(value.item())
        return f"np.asarray({number}, {dtype})" if as_data else number
    if isinstance(value, int | float):
        return _number(value)
    if isinstance(value, np.dtype) or (
        isinstance(value, type) and issubclass(value, np.generic | int | float | complex)
    ):
        return _dtype(value)
    if isinstance(value, complex):
        raise TraceError(f"cannot trace {value!r}: Kerna has no complex numbers")
    raise TraceError(f"cannot trace a {type(value).__name__} as an operand: it is no array, number or dtype")
