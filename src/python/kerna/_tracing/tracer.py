"""What stands for an array or a number while a function is traced."""

import math
import operator
from collections.abc import Iterator
from typing import Any

import numpy as np

import kerna._tracing.functions as functions
import kerna._tracing.operators as operators
import kerna._tracing.updates as updates
from kerna._operands import bfloat16
from kerna._sparse import is_sparse
from kerna._tracing.memory import Memory, View, refresh
from kerna._tracing.trace import Node, Trace, TraceError, is_function

_BRANCH_ADVICE = "use np.where for if, np.maximum and np.minimum for max and min, and & | ~ for and, or, not"
_ARRAY_ADVICE = (
    "pass like=x to np.asarray, np.array, np.ascontiguousarray and np.arange, write x.astype(np.float32) "
    "for np.float32(x), and make an argument of an array that x indexes or is assigned to, or of a sparse "
    "matrix that it meets"
)
LIST_ADVICE = "a list of numbers is traced as an array, so pass a tuple to keep its items apart"
_ARRAY_ATTRIBUTES = frozenset(
    ["shape", "ndim", "size", "dtype", "itemsize", "T", "mT", "__len__", "__iter__", "__getitem__"]
)


class Tracer:
    """A value that is known only when the program runs.

    One that comes from sizes alone is known now as well. Python may look at it, which pins those sizes.
    """

    __slots__ = ("_from_list", "_is_mutable", "_kind", "_memory", "_node", "_seen_writes", "_trace", "_view")

    def __new__(cls, trace: Trace, node: Node, base: "Tracer | None" = None) -> "Tracer":
        return object.__new__(_Number if node.is_weak else Tracer)

    def __init__(self, trace: Trace, node: Node, base: "Tracer | None" = None):
        self._trace, self._node = trace, node
        self._kind: type = np.ndarray if isinstance(node.example, tuple) else type(node.example)
        self._from_list = False  # whether it is a list argument, or a part of one
        self._is_mutable = self._has_axes  # whether += changes it, as it does an array and not a scalar
        self._view = View(base, node) if base is not None and base._is_mutable else None
        self._memory: Memory = self._view.base._memory if self._view else Memory()
        self._seen_writes = self._memory.writes

    def _read(self, trace: Trace) -> Node:
        if trace is not self._trace or not trace.is_open:
            raise TraceError("a traced value has outlived its function; return it instead of storing it")
        if self._seen_writes != self._memory.writes:
            refresh(self)
        return self._node

    @property
    def _has_axes(self) -> bool:
        return isinstance(self._node.example, tuple) and bool(self._node.example[1])

    @property
    def _is_size(self) -> bool:
        return self._node.is_weak and not self._node.numbers

    def _known(self, what: str, advice: str) -> Any:
        node = self._read(self._trace)
        if self._is_size:
            self._trace.pin(node.facts)
            return node.example
        self._trace.withhold(f"needs a value for {what}")
        if node.is_weak:
            names = sorted(node.numbers)
            raise TraceError(
                f"cannot trace {what}: it needs the value of {' and '.join(map(repr, names))}, which is an "
                f"input of the program; use kerna.jit(static={names!r}) to trace once for each value, "
                f"or {advice}"
            )
        advice = LIST_ADVICE if self._from_list else advice
        raise TraceError(f"cannot trace {what}: an array has no values until the program runs; {advice}")

    def _layout(self) -> tuple[str, tuple[int, ...]]:
        node = self._read(self._trace)
        self._trace.pin(node.type_facts)
        return node.example if isinstance(node.example, tuple) else (np.dtype(type(node.example)).name, ())

    # Attributes

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """What isinstance() goes by, so that the function takes the branch that it would with NumPy."""
        if self._kind is np.ndarray and not self._is_mutable and not self._has_axes:
            return self.dtype.type
        return self._kind

    @property
    def dtype(self) -> np.dtype[Any]:
        name = self._layout()[0]
        return bfloat16() if name == "bfloat16" else np.dtype(name)

    @property
    def itemsize(self) -> int:
        return self.dtype.itemsize

    @property
    def ndim(self) -> int:
        return len(self._layout()[1])

    @property
    def shape(self) -> tuple["Tracer", ...]:
        return tuple(operators.extent(self, axis) for axis in range(self.ndim))

    @property
    def size(self) -> Any:
        if self._node.may_be_sparse:
            self._trace.depart("takes the size of a sparse array, which counts what is stored")
        return math.prod(self.shape)

    @property
    def T(self) -> Any:
        return self.transpose()

    @property
    def mT(self) -> Any:
        return self.matrix_transpose()

    def view(self, dtype: object = None) -> Any:
        if isinstance(dtype, type) and issubclass(dtype, np.ndarray):  # np.matrix's operators ask for this.
            raise TraceError(
                "cannot trace .view as another class: use np.asarray(m) for a captured np.matrix"
            )
        return functions.method(self, "view", (dtype,), {})

    def __getattr__(self, name: str) -> Any:
        """Each function of the language is a method, apart from the attributes real and imag."""
        if name.startswith("_") or not name.isidentifier() or not is_function(name):
            if is_sparse(self) and (name in ("format", "_shape") or name.startswith("to")):
                raise TraceError(
                    f"cannot trace .{name} of a sparse array: SciPy's own code needs its values; "
                    "convert it outside, and make an argument of a sparse matrix that it meets"
                )
            raise AttributeError(f"cannot trace .{name}: Kerna's arrays have no such attribute or method")
        if name in ("real", "imag"):
            return functions.method(self, name, (), {})
        if name in ("conj", "conjugate") and not is_sparse(self):
            return lambda: self  # A real array is its own conjugate, and no copy.
        return lambda *args, **kwargs: functions.method(self, name, args, kwargs)

    def __repr__(self) -> str:
        example = self._node.example
        if self._is_size:
            self._trace.pin(self._node.facts)
            return repr(example)
        self._trace.withhold("turns an array into text")
        if isinstance(example, tuple):
            return f"<traced {example[0]}{list(example[1])}>"
        return f"<traced {type(example).__name__}>"

    # What needs a value

    def __bool__(self) -> bool:
        return bool(self._known("a branch on a value", _BRANCH_ADVICE))

    def __index__(self) -> int:
        return operator.index(self._known("a use as a Python int", "use NumPy's functions on it"))

    def __int__(self) -> int:
        return int(self._known("int()", "use .astype(int)"))

    def __float__(self) -> float:
        return float(self._known("a use as a Python float", "use NumPy's functions, not the math module's"))

    def __round__(self, digits: int | None = None) -> Any:
        return round(self._known("round()", "use np.round"), digits)

    def __hash__(self) -> int:
        return hash(self._known("a use as a key", "index an array with it"))

    def __str__(self) -> str:
        return format(self)

    def __format__(self, spec: str) -> str:
        return format(
            self._known("formatting", "format the result") if spec or self._is_size else repr(self), spec
        )

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        return np.array(self._known("a conversion to a NumPy array", _ARRAY_ADVICE), dtype)

    def item(self) -> Any:
        return self._known(".item()", "keep it as an array")

    def tolist(self) -> Any:
        return self._known(".tolist()", "keep it as an array")

    def __len__(self) -> int:
        if not self._layout()[1]:
            raise TypeError("len() of unsized object")
        return operator.index(operators.extent(self, 0))

    def __iter__(self) -> Iterator["Tracer"]:
        return (self[i] for i in range(len(self)))

    def __copy__(self) -> "Tracer":
        twin = Tracer(self._trace, self._read(self._trace))
        twin._kind, twin._from_list, twin._is_mutable = self._kind, self._from_list, self._is_mutable
        return twin

    def __deepcopy__(self, memo: object) -> "Tracer":
        return self.__copy__()

    # Operations

    def __getitem__(self, index: object) -> "Tracer":
        return operators.subscript(self, index)

    def __setitem__(self, index: object, value: object) -> None:
        updates.assign(self, index, value)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, /, *args: object, **kwargs: object) -> Any:
        return functions.ufunc(self, ufunc, method, args, kwargs)

    def __array_function__(self, function: Any, types: object, args: Any, kwargs: Any) -> Any:
        return functions.function(self, function, args, kwargs)

    def __abs__(self) -> Any:
        return operators.operate(self, "np.abs({})", abs, self)

    def __divmod__(self, other: Any) -> Any:
        return operator.floordiv(self, other), operator.mod(self, other)

    def __rdivmod__(self, other: Any) -> Any:
        return operator.floordiv(other, self), operator.mod(other, self)


class _Number(Tracer):
    """A Python number, in which hasattr() must not find an array."""

    __slots__ = ()
    __iter__ = None  # type: ignore[assignment]

    def __getattribute__(self, name: str) -> Any:
        if name in _ARRAY_ATTRIBUTES:
            raise AttributeError(name)
        return super().__getattribute__(name)

    def __getattr__(self, name: str) -> Any:
        if name in _ARRAY_ATTRIBUTES:
            raise AttributeError(f"{self._kind.__name__!r} object has no attribute {name!r}")
        return super().__getattr__(name)


def stand_in(trace: Trace, node: Node, value: object, *, is_argument: bool = False) -> Tracer:
    """Return the tracer for a value of the caller's."""
    x, kind = Tracer(trace, node), type(value)
    x._from_list = kind is list
    x._is_mutable = kind is not list and hasattr(kind, "__iadd__")
    x._memory = Memory(is_callers=True, is_writable=is_argument and kind is np.ndarray)
    if isinstance(value, np.generic) or is_sparse(value):
        x._kind = kind
    return x


def _add_operator(name: str, symbol: str, forms: str) -> None:
    function = getattr(operator, f"__{name}__")
    text = f"{{}} {symbol} {{}}"
    methods = {
        "unary": (name, lambda x: operators.operate(x, f"{symbol}{{}}", function, x)),
        "binary": (name, lambda x, y: operators.operate(x, text, function, x, y)),
        "reflected": (f"r{name}", lambda x, y: operators.operate(x, text, function, y, x)),
        "update": (f"i{name}", lambda x, y: operators.update(x, symbol, y)),
    }
    for form in forms.split():
        setattr(Tracer, f"__{methods[form][0]}__", methods[form][1])


for _name, _symbol in {"neg": "-", "pos": "+", "invert": "~"}.items():
    _add_operator(_name, _symbol, "unary")
for _name, _symbol in {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}.items():
    _add_operator(_name, _symbol, "binary")
for _name, _symbol in zip(
    [
        "add",
        "sub",
        "mul",
        "truediv",
        "floordiv",
        "mod",
        "pow",
        "matmul",
        "lshift",
        "rshift",
        "and",
        "or",
        "xor",
    ],
    ["+", "-", "*", "/", "//", "%", "**", "@", "<<", ">>", "&", "|", "^"],
    strict=True,
):
    _add_operator(_name, _symbol, "binary reflected update")
