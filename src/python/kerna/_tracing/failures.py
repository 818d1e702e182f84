"""The operations that NumPy refuses only for some values, which no trace can foresee."""

import re

import numpy as np

from kerna._tracing.trace import Node

_TAKES_INDICES = re.compile(r"\{\}\[|\.take|\.at\(")
_SORTS_INTO_BINS = re.compile(r"np\.(bincount|digitize)\(|np\.histogram\(.*\[0\]$")
_NEEDS_AN_ELEMENT = re.compile(r"np\.(\w*(min|max)|ptp|linalg\.\w*norm)\(")
_POWER = re.compile(r"\*\*=? \{\}|np\.pow(er)?[.(]")
_HAS_WEIGHTS = re.compile(r"np\.cov\((.*weights=|(.*,){5})")
_CONVERTS = re.compile(r"np\.(array|asarray|pad)\(")


def _dtypes(node: Node) -> list[str]:
    """Return those of the operands that are not weak."""
    return [x.example[0] for x in node.operands if isinstance(x.example, tuple)]


def _is_integer(node: Node) -> bool:
    return isinstance(node.example, tuple) and "int" in node.example[0]


def _makes_a_float_whole(node: Node) -> bool:
    return _is_integer(node) and any(type(x.example) is float for x in node.operands)


def _narrows_a_scalar(node: Node) -> bool:
    """NumPy converts a scalar that is assigned as it does a Python number, and does not cast it."""
    if not (_is_integer(node) and node.text.endswith("] = {}")):
        return False
    value, dtypes = node.operands[-1].example, _dtypes(node)
    return (
        isinstance(value, tuple)
        and not value[1]
        and ("float" in dtypes[-1] or not np.can_cast(dtypes[-1], dtypes[0]))
    )


def _needs_a_length(node: Node) -> bool:
    """Whether a selection meets another array, which it fits only for some masks."""
    has_axes = [x for x in node.operands if isinstance(x.example, tuple) and x.example[1]]
    return len({x.is_selection for x in has_axes}) == 2


def may_raise(node: Node) -> bool:
    """Whether a program raises for some values too, but only if it computes this node."""
    text = node.text
    return bool(
        (_TAKES_INDICES.search(text) and any("int" in dtype for dtype in _dtypes(node)[1:]))
        or _SORTS_INTO_BINS.match(text)
        or (_NEEDS_AN_ELEMENT.match(text) and any(x.is_selection for x in node.operands))
        or _needs_a_length(node)
        or (_POWER.search(text) and _is_integer(node))
        or _makes_a_float_whole(node)
    )


def leniency(node: Node) -> str:
    """Return what NumPy may refuse here while a program gives a result, if there is such a thing."""
    text = node.text
    if _HAS_WEIGHTS.match(text) or (text.startswith("np.average(") and len(_dtypes(node)) > 1):
        return "NumPy raises for some weights, where Kerna would not"
    if _narrows_a_scalar(node) or (_CONVERTS.match(text) and _makes_a_float_whole(node)):
        return "NumPy raises if this number does not fit the integer dtype, where Kerna would not"
    return ""
