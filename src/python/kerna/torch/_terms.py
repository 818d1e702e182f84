"""Expressions of Kerna's language, which lowerings build with Python's operators.

    where(x > 0, x, K.exp(x) - 1)

A term's leaves are values of the graph. Whether a leaf becomes an input of the program, or is replaced by its
own term, is decided when the program is written.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch

from kerna._tracing.literals import literal

DTYPE_NAMES = {
    getattr(torch, name): name
    for name in (
        "bool",
        "int8",
        "int16",
        "int32",
        "int64",
        "uint8",
        "float16",
        "bfloat16",
        "float32",
        "float64",
    )
}


class UnsupportedError(Exception):
    """A lowering does not cover these arguments, so PyTorch runs the operator. The message says why."""


class Term:
    __slots__ = ("operands", "text")

    def __init__(self, text: str, operands: Sequence["Term"] = ()):
        self.text, self.operands = text, operands  # The text has a field for each operand.

    def __bool__(self) -> bool:
        raise UnsupportedError("it needs the value of a dynamic size")

    __hash__ = object.__hash__
    __iter__ = None

    def __getitem__(self, index: Any) -> Any:
        return build("{}[{}]", self, index if type(index) is tuple else (index,))

    def __neg__(self) -> Any:
        return build("-{}", self)

    def __invert__(self) -> Any:
        return build("~{}", self)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return lambda *args, **kwargs: getattr(K, name)(self, *args, **kwargs)


class Size(Term):
    """A dynamic size or number, which is a weak input of the program."""

    __slots__ = ("expression",)

    def __init__(self, expression: Any):
        super().__init__("")
        self.expression = expression  # in SymPy


class Tensor(Term):
    """A tensor of the graph. An extent is an int or a Size."""

    __slots__ = ("dtype", "node", "shape")

    def __init__(self, node: torch.fx.Node, dtype: torch.dtype, shape: tuple[Any, ...]):
        super().__init__("")
        self.node, self.dtype, self.shape = node, dtype, shape

    @property
    def ndim(self) -> int:
        return len(self.shape)


def _spell(value: Any, operands: list[Term]) -> str:
    if isinstance(value, Term):
        operands.append(value)
        return "{}"
    if isinstance(value, torch.dtype):
        return f"np.{DTYPE_NAMES[value]}"
    if isinstance(value, slice):
        return f"slice{_spell((value.start, value.stop, value.step), operands)}"
    if isinstance(value, list | tuple):
        items = "".join(f"{_spell(item, operands)}, " for item in value)
        return f"[{items}]" if isinstance(value, list) else f"({items})"
    text = literal(value, as_data=False)
    return f"({text})" if text.startswith("-") else text


def build(form: str, *values: Any) -> Any:
    """Return the term that has these values in the form's fields. mypy cannot follow a term's operators."""
    operands: list[Term] = []
    return Term(form.format(*(_spell(value, operands) for value in values)), operands)


class _Functions:
    """The language's functions, as in K.exp(x) and K.add_at(x, i, v)."""

    def __getattr__(self, name: str) -> Callable[..., Any]:
        def call(*args: Any, **kwargs: Any) -> Any:
            fields = ", ".join(["{}"] * len(args) + [f"{keyword}={{}}" for keyword in kwargs])
            return build(f"np.{name.replace('_at', '.at')}({fields})", *args, *kwargs.values())

        return call


K = _Functions()


def _add_operator(name: str, symbol: str) -> None:
    setattr(Term, f"__{name}__", lambda a, b: build(f"{{}} {symbol} {{}}", a, b))
    setattr(Term, f"__r{name}__", lambda a, b: build(f"{{}} {symbol} {{}}", b, a))


_OPERATORS = "add + sub - mul * truediv / floordiv // mod % pow ** matmul @ and & or | xor ^"
_COMPARISONS = "eq == ne != lt < le <= gt > ge >="
_WORDS = f"{_OPERATORS} {_COMPARISONS}".split()
for _name, _symbol in zip(_WORDS[::2], _WORDS[1::2], strict=True):
    _add_operator(_name, _symbol)


def leaves_of(term: Term) -> Iterator[Term]:
    pending, seen = [term], {id(term)}
    while pending:
        term = pending.pop()
        if not term.text:
            yield term
        for operand in term.operands:
            if id(operand) not in seen:
                seen.add(id(operand))
                pending.append(operand)
