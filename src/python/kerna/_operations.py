"""NumPy's functions, operators and indices on traced values, as statements of the language."""

from __future__ import annotations

import functools
import math
import operator
import sys
from collections.abc import Callable, Container, Mapping, Sequence
from typing import Any

import numpy as np

import kerna._tracer as tracer
import kerna._updates as updates
from kerna._literals import literal, subscripts_literal
from kerna._memory import write as write_to
from kerna._operands import refuse_masked
from kerna._trace import Node, Trace, TraceError, infer, is_function
from kerna._trees import NUMBERS, is_array, map_leaves, refuse_huge

# Besides the ufuncs, these take only data. Other functions take axes, sizes and the like after the first.
_DATA_FUNCTIONS = {
    "where",
    "clip",
    "nan_to_num",
    "xlogy",
    "meshgrid",
    "atleast_1d",
    "atleast_2d",
    "atleast_3d",
}
# Their data is at these positions and keywords.
_DATA_PARAMETERS: dict[str, Container[int | str]] = {
    **dict.fromkeys(("zeros", "ones", "empty", "eye", "identity"), ()),
    **dict.fromkeys(("convolve", "correlate"), (0, 1, "a", "v")),
    **dict.fromkeys(("isclose", "allclose"), (0, 1, 2, 3, "a", "b", "rtol", "atol")),
    "full": (1, "fill_value"),
    "full_like": (0, 1, "a", "fill_value"),
    "linspace": (0, 1, "start", "stop"),
    "diff": (0, 3, 4, "a", "prepend", "append"),
    "gradient": range(2 + 32),
    "average": (0, 2, "a", "weights"),
    "cov": (0, 1, 5, 6, "m", "y", "fweights", "aweights"),
    "select": (0, 1, 2, "condlist", "choicelist", "default"),
}
# With like=, NumPy passes on their defaults for the layout.
_SHAPE_FILLERS = {"zeros", "ones", "empty", "full", "eye"}
_SPLITS = {"split", "array_split", "hsplit", "vsplit"}
# They may give several arrays.
_SEQUENCE_MAKERS = {
    *_SPLITS,
    *("unstack", "meshgrid", "gradient", "average", "linspace", "atleast_1d", "atleast_2d", "atleast_3d"),
}
# Their first two arguments are data. So are those of a ufunc's outer.
_PRODUCTS = {
    *("matmul", "matvec", "vecmat", "vecdot", "dot", "inner", "vdot", "tensordot", "outer", "kron", "cross"),
    *("linalg.vecdot", "linalg.tensordot", "linalg.cross"),
}
# Their first argument is a list of arrays.
_JOINS = {"concatenate", "concat", "stack", "hstack", "vstack", "column_stack", "linalg.multi_dot"}
# In NumPy, their results may share the operand's memory.
_VIEWS = {
    *("transpose", "permute_dims", "matrix_transpose", "swapaxes", "moveaxis", "reshape", "ravel"),
    *(
        "expand_dims",
        "squeeze",
        "broadcast_to",
        "asarray",
        "ascontiguousarray",
        "diagonal",
        "linalg.diagonal",
    ),
    *("flip", "flipud", "fliplr", "sliding_window_view", "view", "real", "unstack", *_SPLITS),
    *("atleast_1d", "atleast_2d", "atleast_3d"),
}
# Without axes, their results are still arrays, even if the operand is a scalar.
_ARRAY_MAKERS = {
    "array",
    "asarray",
    "broadcast_to",
    "where",
    "select",
    "zeros_like",
    "ones_like",
    "empty_like",
    "full_like",
    *_SHAPE_FILLERS,
}
_FIRST_KEYWORDS = ("a", "x", "m", "arr", "ary", "array", "arrays", "tup", "object", "v", "x1")
_SECOND_KEYWORDS = ("b", "x2")
# They mean something else on a list.
_LIST_OPERATORS = {getattr(operator, name) for name in ("add", "mul", "eq", "ne", "lt", "le", "gt", "ge")}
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


class Statement:
    """Writes Python's values as text, with a field for each operand that it collects."""

    def __init__(self, trace: Trace):
        self.trace = trace
        self.operands: list[Node] = []
        self.settings: list[Node] = []  # the weak operands that are axes, sizes and the like
        self._has_list_setting = False

    def data(self, value: Any) -> str:
        """Return the text of an array or a number."""
        if not isinstance(value, list | tuple | range):
            return self._leaf(value, as_data=True)
        if all(x._is_size for x in _tracers_in(value)):
            refuse_masked(value, "a captured list")
            return self._leaf(np.asarray(value), as_data=True)
        return f"np.stack([{', '.join(map(self.data, value))}])"

    def setting(self, value: Any) -> str:
        """Return the text of an index, a shape, an axis, a dtype or the like."""
        refuse_huge(value, "an operand")
        if isinstance(value, list | range):
            return f"[{', '.join(map(self.setting, value))}]"
        if isinstance(value, tuple):
            return f"({', '.join(map(self.setting, value))}{',' if len(value) == 1 else ''})"
        if isinstance(value, slice):
            return f"slice{self.setting((value.start, value.stop, value.step))}"
        return self._leaf(value, as_data=False)

    def brackets(self, index: object) -> str:
        """Return the text of an index, with its brackets."""

        def write(part: object) -> str:
            if not isinstance(part, slice):
                return self.setting(part)
            bounds = (part.start, part.stop) if part.step is None else (part.start, part.stop, part.step)
            return ":".join("" if bound is None else self.setting(bound) for bound in bounds)

        if not isinstance(index, tuple):
            return f"[{write(index)}]"
        return f"[{', '.join(map(write, index)) or '()'}{',' if len(index) == 1 else ''}]"

    def _leaf(self, value: Any, *, as_data: bool) -> str:
        if isinstance(value, tracer.Tracer):
            self.operands.append(value._read(self.trace))
            self._has_list_setting |= value._from_list and not as_data
            if not as_data and self.operands[-1].is_weak:
                self.settings.append(self.operands[-1])
        elif is_array(value) and not isinstance(value, np.generic):
            self.operands.append(self.trace.capture(value))
        else:
            return literal(value, as_data=as_data)
        return "{}"

    def array(self, what: str, text: str, *, type_facts: int = 0, updates: bool = False) -> Node:
        """Add this statement, whose result is an array."""
        arrays = [operand for operand in self.operands if not operand.is_weak]
        if not arrays and not text.startswith(("np.asarray(", "np.arange(")):
            text = f"np.asarray({text})"  # The language would keep it weak, and NumPy does not.
        try:
            layout = infer(what, text, self.operands, updates=updates)
        except TypeError as error:
            if self._has_list_setting:
                raise TraceError(f"{error}; {tracer.LIST_ADVICE}") from None
            raise
        facts = _facts_of([*arrays, *self.settings])
        return self.trace.add(Node(text, self.operands, layout, facts, type_facts, updates=updates))


def _facts_of(nodes: Sequence[Node]) -> int:
    return functools.reduce(operator.or_, (node.facts for node in nodes), 0)


def _tracers_in(tree: object) -> list[tracer.Tracer]:
    refuse_huge(tree, "an operand")
    leaves: list[object] = []
    map_leaves(leaves.append, tree)
    return [leaf for leaf in leaves if isinstance(leaf, tracer.Tracer)]


def _on_sizes(function: Callable[..., Any], args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
    """Call a function whose traced arguments are all sizes, with their values."""
    args, kwargs = map_leaves(lambda x: x.item() if isinstance(x, tracer.Tracer) else x, (args, kwargs))
    return function(*args, **kwargs)


def _has_only_sizes(x: tracer.Tracer, *arguments: object) -> bool:
    return x._is_size and all(other._is_size for other in _tracers_in(arguments))


def extent(x: tracer.Tracer, axis: int) -> tracer.Tracer:
    node = x._read(x._trace)
    if node.is_selection:
        raise TraceError(
            "cannot trace the shape of x[mask], which depends on values: use np.count_nonzero(mask)"
        )
    facts = node.facts
    if not node.operands and facts:  # An argument has a fact for each axis, in order.
        facts = (facts & -facts) << axis
    size = Node(f"{{}}.shape[{axis}]", [node], x._layout()[1][axis], facts)
    return tracer.Tracer(x._trace, x._trace.add(size))


# Operators


def _is_weak(value: object) -> bool:
    return value._node.is_weak if isinstance(value, tracer.Tracer) else type(value) in NUMBERS


def _operand(statement: Statement, value: object) -> str:
    text = statement.data(value)
    return f"({text})" if text.startswith("-") else text


def _is_list(value: object) -> bool:
    if isinstance(value, tracer.Tracer):
        return value._from_list and value._has_axes
    return isinstance(value, list | tuple)


def _acts_on_a_list(function: Callable[..., Any], a: Any, b: Any) -> bool:
    """Whether Python would join, repeat or compare the list `a`, where an array's operator is elementwise."""
    if function not in _LIST_OPERATORS or not _is_list(a):
        return False
    if _is_list(b) or (isinstance(b, int) and _is_weak(b)):
        return True
    if isinstance(b, tracer.Tracer):
        is_count = not b._has_axes and not b._is_mutable and "int" in b._layout()[0]
    else:
        is_count = isinstance(b, np.integer)
    return is_count and function is operator.mul


def operate(x: tracer.Tracer, form: str, function: Callable[..., Any], *values: Any) -> Any:
    """Apply an operator, of which `x` is one operand."""
    a, b = values[0], values[-1]
    is_pythons_own = _is_weak(x) and not isinstance(b if a is x else a, tracer.Tracer)  # as in (1,) * n
    if not is_pythons_own and (_acts_on_a_list(function, a, b) or _acts_on_a_list(function, b, a)):
        raise TraceError(
            f"cannot trace {form.format('x', 'y')} on a list, where it is not elementwise: "
            f"{tracer.LIST_ADVICE}, or an array for arithmetic"
        )
    is_unlike = b is None or isinstance(b, str)
    if is_unlike and function in (operator.eq, operator.ne) and x._has_axes and not x._from_list:
        return _call(x, "full_like", [x, function is operator.ne, bool], {})
    sequences = (list, tuple) if _is_weak(x) else ()
    if any(value is None or isinstance(value, (str, *sequences)) for value in values):
        return NotImplemented
    is_weak = all(map(_is_weak, values))
    if not is_weak and _has_only_sizes(x, values):
        return _on_sizes(function, values, {})
    statement = Statement(x._trace)
    text = form.format(*(_operand(statement, value) for value in values))
    operands = statement.operands
    # An integer to a negative power is a float, and bools to the power 2 are int8.
    exponent = values[-1] if function is operator.pow else None
    is_whole = isinstance(exponent, tracer.Tracer) and type(exponent._node.example) is int
    type_facts = operands[-1].facts if is_whole else 0
    if not is_weak:
        node = statement.array(f"the operator in {form.format('x', 'y')}", text, type_facts=type_facts)
        return tracer.Tracer(x._trace, node)
    example = function(*(v._node.example if isinstance(v, tracer.Tracer) else v for v in values))
    if type(example) is complex:
        raise TraceError("cannot trace a fractional power of a negative number: Kerna has no complex numbers")
    numbers = frozenset[str]().union(*(operand.numbers for operand in operands))
    node = Node(text, operands, example, _facts_of(operands), type_facts, numbers)
    return tracer.Tracer(x._trace, x._trace.add(node))


def update(x: tracer.Tracer, symbol: str, value: object) -> Any:
    """Apply an operator in place. For a scalar, Python goes on to the plain operator."""
    if _is_list(x) and symbol in ("+", "*"):
        raise TraceError(f"cannot trace {symbol}= on a list: {tracer.LIST_ADVICE}")
    if not x._is_mutable:
        return NotImplemented
    if x.ndim == 0:  # The language would take it for a scalar, whose dtype may change.
        update(x[None], symbol, value)
        return x
    statement = Statement(x._trace)
    text = f"{statement.data(x)} {symbol}= {statement.data(value)}"
    write_to(x, statement.array(f"x {symbol}= y", text, updates=True), f"{symbol}=")
    return x


def _is_index_array(part: object) -> bool:
    if isinstance(part, tracer.Tracer):
        return part._has_axes or part._is_mutable
    return isinstance(part, list | tuple | range) or (is_array(part) and not isinstance(part, np.generic))


def subscript(x: tracer.Tracer, index: object) -> tracer.Tracer:
    statement = Statement(x._trace)
    node = statement.array("this index", f"{statement.data(x)}{statement.brackets(index)}")
    parts = index if isinstance(index, tuple) else (index,)
    gathers = any(map(_is_index_array, parts))
    is_scalar = isinstance(node.example, tuple) and not node.example[1]
    is_scalar &= not any(part is Ellipsis for part in parts)
    result = tracer.Tracer(x._trace, node, None if gathers or is_scalar else x)
    result._from_list = x._from_list
    result._is_mutable = not is_scalar and not x._from_list
    return result


# Functions


def _as_array(a: tracer.Tracer) -> Any:
    return _call(a, "asarray", [a], {}) if _is_weak(a) else a


def _result_type(*values: Any) -> Any:
    def stand_in(x: Any) -> Any:
        if not isinstance(x, tracer.Tracer):
            return x
        dtype = _as_array(x).dtype
        return dtype.type().item() if _is_weak(x) else dtype

    return np.result_type(*map(stand_in, values))


# What gives no array, or is made of other functions.
_COMPOSED: dict[str, Callable[..., Any]] = {
    "len": len,
    "shape": lambda a: _as_array(a).shape,
    "ndim": lambda a: _as_array(a).ndim,
    "size": lambda a, axis=None: (
        _as_array(a).size if axis is None else math.prod(a.shape[i] for i in np.atleast_1d(axis))
    ),
    "result_type": _result_type,
    "divmod": divmod,
    "histogram": lambda *args, **kwargs: updates.histogram(*args, **kwargs),
}


def _position_of(place: int | str) -> int | None:
    """Return an argument's position. A keyword after the first two has none."""
    if isinstance(place, int):
        return place
    return 0 if place in _FIRST_KEYWORDS else 1 if place in _SECOND_KEYWORDS else None


def _is_data(name: str, place: int | str) -> bool:
    """Whether the argument at a position or a keyword is an array or a number to compute with."""
    if name in _DATA_PARAMETERS:
        return place in _DATA_PARAMETERS[name]
    position = _position_of(place)
    if name in _PRODUCTS or name.endswith(".outer"):
        return position in (0, 1)
    all_data = name in _DATA_FUNCTIONS or isinstance(vars(np).get(name), np.ufunc)
    return all_data or (position == 0 and name != "arange")


def _rank_deciders(name: str, statement: Statement, kwargs: Mapping[str, Any]) -> Sequence[Node]:
    """Return the operands whose values or extents may decide the rank of a call's result."""
    # A squeeze without an axis drops whichever have extent 1, and two vectors in the plane cross to a number.
    if name in ("squeeze", "cross", "cov"):
        return statement.operands
    if name in ("einsum", "tensordot", "linalg.tensordot") or "keepdims" in kwargs:
        return statement.settings
    return [node for node in statement.settings if type(node.example) is bool]  # A flag may be keepdims.


def _einsum_arguments(statement: Statement, args: Sequence[Any]) -> list[str]:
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


def _call(x: tracer.Tracer, name: str, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
    what = f"np.{name}"
    if name in _COMPOSED:
        return _COMPOSED[name](*args, **kwargs)
    if kwargs.get("out") is not None or (name == "nan_to_num" and not kwargs.get("copy", True)):
        raise TraceError(
            f"cannot trace {what} into an existing array: write y = y + x for y += x where y is not traced, "
            "y[...] = x where it is, or pass out= when you call the function"
        )
    statement = Statement(x._trace)

    def write(value: Any, place: int | str) -> str:
        is_choice_list = name == "select" and place in (0, 1, "condlist", "choicelist")
        if is_choice_list or (name in _JOINS and _position_of(place) == 0):
            return f"[{', '.join(map(statement.data, value))}]"
        return statement.data(value) if _is_data(name, place) else statement.setting(value)

    if name in _SHAPE_FILLERS:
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
    type_facts = _facts_of(_rank_deciders(name, statement, kwargs))
    count = _count_results(name, statement, text) if name in _SEQUENCE_MAKERS else None
    if count is None:
        return _result_of(x, name, statement.array(what, text, type_facts=type_facts), args, kwargs)
    results = [
        _result_of(
            x,
            name,
            statement.array(what, f"{text}[{i}]", type_facts=type_facts),
            args[i:] if name.startswith("atleast_") else args,
            kwargs,
        )
        for i in range(count)
    ]
    return results if name in _SPLITS else tuple(results)


def _is_default_layout(keyword: str, value: object) -> bool:
    return (keyword == "order" and value == "C") or (keyword == "device" and value is None)


def _count_results(name: str, statement: Statement, text: str) -> int | None:
    """Return the length of a call's tuple or list, and pin what decides it. None stands for a lone array."""
    what, operands = f"np.{name}", statement.operands
    flags = [node for node in statement.settings if type(node.example) is bool]
    deciders = operands if name == "unstack" else statement.settings if name in _SPLITS else flags
    statement.trace.pin(_facts_of(deciders))
    for operand in operands:
        statement.trace.pin(operand.type_facts)
    try:
        infer(what, f"len({text}[:0] + ())", operands)  # Only a sequence can be joined to a tuple.
    except (TypeError, IndexError):
        return None
    return infer(what, f"np.zeros(len({text}))", operands)[1][0]


def _result_of(
    x: tracer.Tracer, name: str, node: Node, args: Sequence[Any], kwargs: Mapping[str, Any]
) -> Any:
    """Return the tracer for a call's result, which knows the array that it is a view of."""
    first = args[0] if args else next((kwargs[k] for k in _FIRST_KEYWORDS if k in kwargs), None)
    may_be_view = name in _VIEWS or (name == "diag" and _rank_of(node) == 1)
    if name == "diff":  # With an order of 0, NumPy returns the array itself.
        order = args[1] if len(args) > 1 else kwargs.get("n", 1)
        may_be_view = bool(order == 0)
    if name == "einsum":
        first, may_be_view = args[isinstance(args[0], str)], _einsum_is_view(args, node)
    is_captured = isinstance(first, np.ndarray) and not isinstance(first, tracer.Tracer)
    if is_captured and (may_be_view or name == "array"):
        first = tracer.stand_in(x._trace, x._trace.capture(first), first)
    source = first if isinstance(first, tracer.Tracer) else None
    is_view = (
        not kwargs.get("copy", not may_be_view)
        and source is not None
        and (name == "view" or _dtype_of(source._node) == _dtype_of(node))
    )
    result = tracer.Tracer(x._trace, node, source if is_view else None)
    keeps_kind = name in _VIEWS or name in ("copy", "astype")
    result._is_mutable |= name in _ARRAY_MAKERS or (keeps_kind and source is not None and source._is_mutable)
    return result


def _dtype_of(node: Node) -> str | None:
    return node.example[0] if isinstance(node.example, tuple) else None


def _rank_of(node: Node) -> int:
    return len(node.example[1]) if isinstance(node.example, tuple) else 0


def method(x: tracer.Tracer, name: str, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
    if name == "copy" and x._from_list:
        return x.__copy__()
    if name in ("reshape", "transpose") and len(args) > 1:
        args = [tuple(args)]
    return _call(x, name, [x, *args], kwargs)


def function(x: tracer.Tracer, callee: Any, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
    if _has_only_sizes(x, args, kwargs):
        return _on_sizes(callee, args, kwargs)
    name = _name_in_language(callee)
    if name and (name in _COMPOSED or is_function(name)):
        return _call(x, name, args, kwargs)
    module = getattr(callee, "__module__", None)
    raise TraceError(
        f"cannot trace {f'{module}.' if module else ''}{callee.__name__}: "
        "Kerna has no such function; call it outside, and pass the result in"
    )


def _name_in_language(callee: Any) -> str | None:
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
    if how == "__call__":
        return function(x, callee, args, kwargs)
    if how == "reduce" and name in _REDUCTIONS and _name_in_language(callee):
        return _call(x, _REDUCTIONS[name], args, {"axis": 0, **kwargs})
    if how == "at" and _name_in_language(callee):
        return updates.apply_at(x, name, args)
    if how in ("outer", "accumulate") and _name_in_language(callee) and is_function(f"{name}.{how}"):
        return _call(x, f"{name}.{how}", args, kwargs)
    raise TraceError(
        f"cannot trace {name}.{how}: of a ufunc's methods, Kerna has only the common reductions and scans, "
        "at, and outer for its own functions"
    )
