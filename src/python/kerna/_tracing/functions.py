"""NumPy's functions and methods on traced values, as statements of the language."""

from __future__ import annotations

import math
import sys
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

import kerna._tracing.statements as statements
import kerna._tracing.tracer as tracer
import kerna._tracing.updates as updates
from kerna._sparse import is_sparse
from kerna._tracing.literals import subscripts_literal
from kerna._tracing.signatures import (
    ARRAY_MAKERS,
    FIRST_KEYWORDS,
    JOINS,
    SEQUENCE_MAKERS,
    SHAPE_FILLERS,
    SPLITS,
    VIEWS,
    is_data,
    position_of,
)
from kerna._tracing.trace import Node, Trace, TraceError, infer, is_function

_SCIPY_UFUNCS = {"expit": "sigmoid"} | {
    name: name for name in ("erf", "erfc", "ndtr", "xlogy", "exp2", "expm1", "log1p")
}
_REDUCTIONS = {
    "add": "sum",
    "multiply": "prod",
    "minimum": "min",
    "maximum": "max",
    "logical_and": "all",
    "logical_or": "any",
}
# A ufunc's outer makes an array of a Python number in the language, but not in every release of NumPy.
_OUTER_KEEPS_NUMBERS_WEAK = np.add.outer(np.zeros(1, np.int8), 0).dtype == np.int8


def _as_array(a: tracer.Tracer) -> Any:
    return call(a._trace, "asarray", [a], {}) if statements.is_weak_value(a) else a


def _example_of(x: Any) -> Any:
    """Return a value that NumPy promotes in the same way."""
    if not isinstance(x, tracer.Tracer):
        return x
    zero = np.zeros((), _as_array(x).dtype)
    return zero.item() if statements.is_weak_value(x) else zero


def _in_scipys_dtype(trace: Trace, ufunc: np.ufunc, args: Sequence[Any]) -> list[Any]:
    """SciPy's ufuncs have other loops than NumPy's, which the language follows."""
    with np.errstate(all="ignore"):
        dtype = ufunc(*map(_example_of, args)).dtype
    return [
        x
        if isinstance(x, tracer.Tracer) and _dtype_of(x._node) == dtype.name
        else call(trace, "asarray", [x, dtype], {})
        for x in args
    ]


def _with_numpys_promotion(trace: Trace, name: str, first: Any) -> Any:
    """Convert the numbers of a first argument that are weak in only one of NumPy and the language."""
    if name == "clip" and statements.is_weak_value(first):
        return call(trace, "asarray", [first], {})
    is_join = name in ("concatenate", "concat") and isinstance(first, list | tuple)
    if not (is_join and any(map(statements.is_weak_value, first))):
        return first
    dtype = np.concatenate(list(map(_example_of, first)), axis=None).dtype
    return [call(trace, "asarray", [x, dtype], {}) if statements.is_weak_value(x) else x for x in first]


# What gives no array, or is made of other functions.
_COMPOSED: dict[str, Callable[..., Any]] = {
    "len": len,
    "shape": lambda a: _as_array(a).shape,
    "ndim": lambda a: _as_array(a).ndim,
    "size": lambda a, axis=None: (
        _as_array(a).size if axis is None else math.prod(a.shape[i] for i in np.atleast_1d(axis))
    ),
    "result_type": lambda *values: np.result_type(*map(_example_of, values)),
    "divmod": divmod,
    "histogram": lambda *args, **kwargs: updates.histogram(*args, **kwargs),
}


def _rank_deciders(name: str, statement: statements.Statement, kwargs: Mapping[str, Any]) -> Sequence[Node]:
    """Return the operands whose values or extents may decide the rank of a call's result."""
    # A squeeze without an axis drops whichever have extent 1, and two vectors in the plane cross to a number.
    if name in ("squeeze", "cross", "cov"):
        return statement.operands
    if name in ("einsum", "tensordot", "linalg.tensordot") or "keepdims" in kwargs:
        return statement.settings
    return [node for node in statement.settings if type(node.example) is bool]  # A flag may be keepdims.


def _einsum_arguments(statement: statements.Statement, args: Sequence[Any]) -> list[str]:
    """Write a string and the operands, or each operand and its list, and then perhaps the output's list."""
    if isinstance(args[0], str):
        return [subscripts_literal(args[0]), *map(statement.data, args[1:])]
    operand_places = range(0, max(len(args) - 1, 1), 2)
    return [statement.data(x) if i in operand_places else statement.setting(x) for i, x in enumerate(args)]


def _einsum_is_view(args: Sequence[Any], result: Node) -> bool:
    """Whether there is one operand and nothing is summed, so that only diagonals lower the rank."""
    if isinstance(args[0], str):
        if len(args) > 2:
            return False
        operand, labels = args[1], [c for c in args[0].partition("->")[0] if c.isalpha()]
    else:
        if len(args) > 3:
            return False
        operand, labels = args[0], [label for label in args[1] if label is not Ellipsis]
    if isinstance(operand, tracer.Tracer):
        rank = _rank_of(operand._node)
    else:
        rank = operand.ndim if isinstance(operand, np.ndarray) else 0
    return _rank_of(result) == rank - len(labels) + len(set(labels)) > 0


def call(trace: Trace, name: str, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
    what = f"np.{name}"
    if name in _COMPOSED:
        return _COMPOSED[name](*args, **kwargs)
    if name in ("real", "imag") and args and statements.is_weak_value(args[0]):  # It stays a Python number.
        return +args[0] if name == "real" else _example_of(args[0]).imag
    is_in_place = name == "nan_to_num" and not (args[1] if len(args) > 1 else kwargs.get("copy", True))
    if is_in_place or kwargs.get("out") is not None:
        raise TraceError(
            f"cannot trace {what} into an existing array: write y = y + x for y += x where y is not traced, "
            "y[...] = x where it is, or pass out= when you call the function"
        )
    if args and "dtype" not in kwargs:
        args = [_with_numpys_promotion(trace, name, args[0]), *args[1:]]
    statement = statements.Statement(trace)

    def write(value: Any, place: int | str) -> str:
        is_choice_list = name == "select" and place in (0, 1, "condlist", "choicelist")
        if is_choice_list or (name in JOINS and position_of(place) == 0):
            return f"[{', '.join(map(statement.data, value))}]"
        return statement.data(value) if is_data(name, place) else statement.setting(value)

    if name in SHAPE_FILLERS:
        kwargs = {key: value for key, value in kwargs.items() if not _is_default_layout(key, value)}
    if name == "einsum":
        texts = _einsum_arguments(statement, args)
        kwargs = {key: bool(value) if key == "optimize" else value for key, value in kwargs.items()}
    else:
        texts = [write(value, i) for i, value in enumerate(args)]
    for keyword, value in kwargs.items():
        if not keyword.isidentifier() or keyword in ("order", "casting"):
            raise TraceError(f"cannot trace {what}: Kerna's {name} takes no argument called {keyword!r}")
        if keyword != "out":
            texts.append(f"{keyword}={write(value, keyword)}")
    text = f"{what}({', '.join(texts)})"
    type_facts = statements.facts_of(_rank_deciders(name, statement, kwargs))
    count = _count_results(name, statement, text) if name in SEQUENCE_MAKERS else None
    if count is None:
        return _result_of(trace, name, statement.array(what, text, type_facts=type_facts), args, kwargs)
    results = [
        _result_of(
            trace,
            name,
            statement.array(what, f"{text}[{i}]", type_facts=type_facts),
            args[i:] if name.startswith("atleast_") else args,
            kwargs,
        )
        for i in range(count)
    ]
    return results if name in SPLITS else tuple(results)


def _is_default_layout(keyword: str, value: object) -> bool:
    return (keyword == "order" and value == "C") or (keyword == "device" and value is None)


def _count_results(name: str, statement: statements.Statement, text: str) -> int | None:
    """Return the length of a call's tuple or list, and pin what decides it. None stands for a lone array."""
    what, operands = f"np.{name}", statement.operands
    flags = [node for node in statement.settings if type(node.example) is bool]
    deciders = operands if name == "unstack" else statement.settings if name in SPLITS else flags
    statement.trace.pin(statements.facts_of(deciders))
    for operand in operands:
        statement.trace.pin(operand.type_facts)
    try:
        infer(what, f"len({text}[:0] + ())", operands)  # Only a sequence can be joined to a tuple.
    except (TypeError, IndexError):
        return None
    return infer(what, f"np.zeros(len({text}))", operands)[1][0]


def _result_of(trace: Trace, name: str, node: Node, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
    """Return the tracer for a call's result, which knows the array that it is a view of."""
    first = args[0] if args else next((kwargs[k] for k in FIRST_KEYWORDS if k in kwargs), None)
    if name == "flip" and _rank_of(node) == 0:  # NumPy takes x[()], which is a scalar.
        return tracer.Tracer(trace, node)
    may_be_view = name in VIEWS or (name == "diag" and _rank_of(node) == 1)
    if name == "diff":  # With an order of 0, NumPy returns the array itself.
        order = args[1] if len(args) > 1 else kwargs.get("n", 1)
        may_be_view = bool(order == 0)
    if name == "einsum":
        first, may_be_view = args[isinstance(args[0], str)], _einsum_is_view(args, node)
    is_captured = isinstance(first, np.ndarray) and not isinstance(first, tracer.Tracer)
    if is_captured and (may_be_view or name == "array"):
        first = tracer.stand_in(trace, trace.capture(first), first)
    source = first if isinstance(first, tracer.Tracer) else None
    is_view = (
        not kwargs.get("copy", not may_be_view)
        and source is not None
        and (name == "view" or _dtype_of(source._node) == _dtype_of(node))
    )
    result = tracer.Tracer(trace, node, source if is_view else None)
    keeps_kind = name in VIEWS or name in ("astype", "imag")
    result._is_mutable |= name in ARRAY_MAKERS or (keeps_kind and source is not None and source._is_mutable)
    return result


def _dtype_of(node: Node) -> str | None:
    return node.example[0] if isinstance(node.example, tuple) else None


def _rank_of(node: Node) -> int:
    return len(node.example[1]) if isinstance(node.example, tuple) else 0


def method(x: tracer.Tracer, name: str, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
    if name == "copy" and (x._from_list or not (x._is_mutable or x._has_axes)):
        return x.__copy__()
    if name == "copy" and x.ndim > 1 and not args and not kwargs and not is_sparse(x):
        return call(x._trace, "copy", [call(x._trace, "ascontiguousarray", [x], {})], {})  # unlike np.copy
    if name in ("reshape", "transpose") and len(args) > 1:
        args = [tuple(args)]
    return call(x._trace, name, [x, *args], kwargs)


def function(x: tracer.Tracer, callee: Any, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
    if statements.has_only_sizes(x, args, kwargs):
        return statements.on_sizes(callee, args, kwargs)
    name = name_in_language(callee)
    if name and (name in _COMPOSED or is_function(name)):
        if type(callee) is np.ufunc and vars(np).get(name) is not callee:
            args = _in_scipys_dtype(x._trace, callee, args)
        return call(x._trace, name, args, kwargs)
    module = getattr(callee, "__module__", None)
    raise TraceError(
        f"cannot trace {f'{module}.' if module else ''}{callee.__name__}: "
        "Kerna has no such function; call it outside, and pass the result in"
    )


def name_in_language(callee: Any) -> str | None:
    """Go by identity, since numpy.emath.sqrt and its like only share a name."""
    name: str = callee.__name__
    if vars(np).get(name) is callee:
        return name
    if callee is np.lib.stride_tricks.sliding_window_view:
        return name
    if vars(np.linalg).get(name) is callee:
        return name if name in ("matmul", "matrix_transpose") else f"linalg.{name}"
    return (
        _SCIPY_UFUNCS.get(name) if getattr(sys.modules.get("scipy.special"), name, None) is callee else None
    )


def ufunc(x: tracer.Tracer, callee: np.ufunc, how: str, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
    name = callee.__name__
    has_weak_side = how == "outer" and _OUTER_KEEPS_NUMBERS_WEAK and any(map(statements.is_weak_value, args))
    if how == "__call__" or has_weak_side:  # A number has no axes, so broadcasting gives all pairs.
        return function(x, callee, args, kwargs)
    if how == "reduce" and name in _REDUCTIONS and name_in_language(callee):
        return call(x._trace, _REDUCTIONS[name], args, {"axis": 0, **kwargs})
    if how == "at" and name_in_language(callee):
        return updates.apply_at(x, name, args)
    if how in ("outer", "accumulate") and name_in_language(callee) and is_function(f"{name}.{how}"):
        return call(x._trace, f"{name}.{how}", args, kwargs)
    raise TraceError(
        f"cannot trace {name}.{how}: of a ufunc's methods, Kerna has only the common reductions and scans, "
        "at, and outer for its own functions"
    )
