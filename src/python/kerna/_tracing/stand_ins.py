"""Traced forms of the functions that never tell a tracer when they are called, such as np.zeros.

Only rewritten code can use them, since it shows Kerna each callee before the call.
"""

import math
import sys
import types
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from kerna._kinds import members
from kerna._tracing import functions, operators
from kerna._tracing.statements import tracers_in
from kerna._tracing.trace import Trace, TraceError
from kerna._tracing.tracer import Tracer

Form: TypeAlias = Callable[[Trace, Sequence[Any], Mapping[str, Any]], Any]

FILLERS = members(np, "zeros ones empty full")
_CONVERTERS = members(np, "asarray asanyarray array ascontiguousarray")
_RANGES = members(np, "arange eye identity")
_CASTS = members(np, "bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 float32 float64")
_SCIPY_SPECIAL = ("logsumexp", "softmax", "log_softmax")
# Methods of scipy.stats.norm, on the standardized value.
_NORMAL: dict[str, Callable[[Any], Any]] = {
    "cdf": lambda z: z.ndtr(),
    "sf": lambda z: (-z).ndtr(),
    "pdf": lambda z: np.exp(-(z**2) / 2) / math.sqrt(2 * math.pi),
}


def _by_name(name: str) -> Form:
    def form(trace: Trace, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
        return functions.call(trace, name, args, {key: x for key, x in kwargs.items() if key != "like"})

    return form


def _if_traced(callee: Callable[..., Any], form: Form) -> Form:
    """Leave a call on constants to the callee, so that Python can look at its result."""
    return lambda trace, args, kwargs: (
        form(trace, args, kwargs) if tracers_in((args, kwargs)) else callee(*args, **kwargs)
    )


def _cast(kind: type) -> Form:
    def form(trace: Trace, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
        (x,) = args
        result = functions.call(trace, "asarray", [x, kind], kwargs)
        return result if result.ndim else result[()]

    return form


def _normal(method: str) -> Form:
    def form(trace: Trace, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
        if len(args) != 1 or kwargs:
            raise TraceError(f"cannot trace norm.{method} with loc or scale")
        return _NORMAL[method](functions.call(trace, "asarray", [args[0], np.float64], {}))

    return form


def _length(trace: Trace, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
    if len(args) == 1 and isinstance(args[0], Tracer) and args[0]._has_axes:
        return operators.extent(args[0], 0)
    return len(*args, **kwargs)


_FORMS: dict[int, Form] = {
    id(len): _length,
    **{id(f): _by_name(f.__name__) for f in FILLERS},
    **{id(f): _if_traced(f, _by_name(f.__name__.replace("any", ""))) for f in (*_CONVERTERS, *_RANGES)},
    **{id(kind): _if_traced(kind, _cast(kind)) for kind in _CASTS},
}


def traced_form(callee: Any) -> Form | None:
    if form := _FORMS.get(id(callee)):
        return form
    if type(callee) is types.FunctionType and callee.__name__ in _SCIPY_SPECIAL:
        is_scipys = getattr(sys.modules.get("scipy.special"), callee.__name__, None) is callee
        return _if_traced(callee, _by_name(callee.__name__)) if is_scipys else None
    if type(callee) is types.MethodType:
        is_normal = callee.__self__ is getattr(sys.modules.get("scipy.stats"), "norm", None)
        if is_normal and callee.__name__ in _NORMAL:
            return _if_traced(callee, _normal(callee.__name__))
    return None
