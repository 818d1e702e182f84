"""Applies the table of lowerings to a graph, and finds which values each node needs to have stored."""

import operator
from typing import Any

import torch
from torch.fx import Node

from kerna.torch._lowerings import LOWERINGS
from kerna.torch._table import is_static, require
from kerna.torch._terms import DTYPE_NAMES, K, Size, Tensor, Term, UnsupportedError, leaves_of

_MOST_AXES = 16  # Lowerings may add as many again, and a program takes 32.
SYMBOLIC = (torch.SymInt, torch.SymFloat, torch.SymBool)


def number_term(value: Any) -> Any:
    """Return a size or a number as a lowering takes it."""
    if not isinstance(value, SYMBOLIC):
        return value
    require(not isinstance(value, torch.SymBool), "it takes a dynamic bool")
    expression = value.node.expr
    return value.node.pytype(expression) if expression.is_number else Size(expression)


def _tensor_term(node: Node, fake: Any) -> Tensor:
    require(isinstance(fake, torch.Tensor), "it has a value that is no tensor")
    require(fake.device.type == "cpu" and fake.layout == torch.strided, "a tensor is not dense on the CPU")
    require(fake.dtype in DTYPE_NAMES, f"Kerna lacks {fake.dtype}")
    require(not fake.is_neg() and fake.ndim <= _MOST_AXES, "a tensor is a negated view, or has many axes")
    return Tensor(node, fake.dtype, tuple(map(number_term, fake.shape)))


def _is_empty(x: Tensor) -> bool:
    return any(is_static(extent, 0) for extent in x.shape)


def _argument(node: Node) -> Any:
    value = node.meta.get("val")
    if isinstance(value, (*SYMBOLIC, bool, int, float)):
        return number_term(value)
    return _tensor_term(node, value)


class Lowered:
    """The terms of a graph's nodes. An operator with several results has one for each of its getitems.

    A view, or a tensor that is made from nothing, is *remade* wherever it is used: as text in a program, and
    by PyTorch's operator elsewhere. So it is never a program's output, and a view is never copied.
    """

    def __init__(self) -> None:
        self.terms: dict[Node, Term] = {}
        self.remade: set[Node] = set()
        self.reasons: dict[Node, str] = {}  # why an operator is left to PyTorch
        self.sources: dict[
            Node, dict[Node, None]
        ] = {}  # the nodes that a term reads, seen through remade ones
        self._parts: dict[Node, list[Term | None]] = {}

    def __contains__(self, node: Node) -> bool:
        return node in self.terms or node in self._parts

    def add(self, node: Node, known_symbols: set[Any]) -> None:
        if node.target is operator.getitem and (parent := node.args[0]) in self._parts:
            self._set_term(node, self._parts[parent][node.args[1]], is_view=parent in self.remade)
        elif isinstance(node.target, torch._ops.OperatorBase):
            try:
                self._lower(node, known_symbols)
            except UnsupportedError as error:
                self.reasons[node] = str(error)

    def _set_term(self, node: Node, term: Any, *, is_view: bool) -> None:
        tensors = [leaf.node for leaf in leaves_of(term) if isinstance(leaf, Tensor)]
        sources = {
            x: None for leaf in tensors for x in (self.sources[leaf] if leaf in self.remade else [leaf])
        }
        self.terms[node], self.sources[node] = term, sources
        if is_view or all(isinstance(x.meta.get("val"), SYMBOLIC) for x in node.all_input_nodes):
            self.remade.add(node)

    def _lower(self, node: Node, known_symbols: set[Any]) -> None:
        require(node.target in LOWERINGS, "it has no lowering")
        lowering, fake = LOWERINGS[node.target], node.meta.get("val")
        has_parts = isinstance(fake, list | tuple)
        fakes = list(fake) if has_parts else [fake]
        results = [_tensor_term(node, x) for x in fakes]
        used = [user.args[1] for user in node.users if user.target is operator.getitem] if has_parts else [0]
        require(not has_parts or len(used) == len(node.users), "its results are used as one")
        operands = {x: _argument(x) for x in node.all_input_nodes}
        require(not any(_is_empty(results[i]) for i in used), "a tensor is empty")
        args, kwargs = torch.fx.node.map_aggregate((node.args, node.kwargs), lambda x: _convert(x, operands))

        terms = lowering.function(results if has_parts else results[0], *args, **kwargs)
        terms = list(terms) if has_parts else [terms]
        for i in used:
            require(terms[i] is not None, "a result is used that the lowering lacks")
            if not lowering.is_view:
                _check_storable(fakes[i], known_symbols)
                terms[i] = K.astype(terms[i], results[i].dtype)
            for leaf in leaves_of(terms[i]):
                if isinstance(leaf, Size):
                    require(leaf.expression.free_symbols <= known_symbols, "a size is not known yet")
                require(not isinstance(leaf, Tensor) or not _is_empty(leaf), "a tensor is empty")
        if not has_parts:
            self._set_term(node, terms[0], is_view=lowering.is_view)
            return
        self._parts[node] = terms
        if lowering.is_view:
            self.remade.add(node)


def _convert(argument: Any, operands: dict[Node, Any]) -> Any:
    require(not isinstance(argument, complex), "it takes a complex number")
    return operands[argument] if isinstance(argument, Node) else number_term(argument)


def _check_storable(fake: Any, known_symbols: set[Any]) -> None:
    """PyTorch gives a few results the layout of an operand, which may be a broadcast or a slice."""
    pairs = zip(fake.shape, fake.stride(), strict=True)
    overlaps = any(is_static(stride, 0) and not is_static(extent, 1) for extent, stride in pairs)
    require(not overlaps and is_static(fake.storage_offset(), 0), "its result is laid out as a view")
    sizes = [x for x in map(number_term, (*fake.shape, *fake.stride())) if isinstance(x, Size)]
    require(all(size.expression.free_symbols <= known_symbols for size in sizes), "a size is not known yet")
