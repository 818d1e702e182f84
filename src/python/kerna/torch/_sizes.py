"""Computes dynamic sizes in a compiled graph, from the values that define their symbols."""

import math
from typing import Any

import sympy
import torch
from torch.fx import Node
from torch.utils._sympy.printers import PythonPrinter

from kerna.torch._lowering import SYMBOLIC


def defined_symbols(node: Node) -> dict[Any, int | None]:
    """Return the symbols that a node's value is, or has as extents. Each comes with its axis."""
    value = node.meta.get("val")
    sizes: Any = enumerate(value.shape) if isinstance(value, torch.Tensor) else [(None, value)]
    return {x.node.expr: axis for axis, x in sizes if isinstance(x, SYMBOLIC) and x.node.expr.is_Symbol}


class Sizes:
    """Adds nodes to the compiled graph."""

    def __init__(self, graph: torch.fx.Graph):
        self._graph = graph
        self._definitions: dict[Any, tuple[Node, int | None]] = {}
        self._nodes: dict[Any, Node] = {}

    def define(self, original: Node, compiled: Node) -> None:
        for symbol, axis in defined_symbols(original).items():
            self._definitions.setdefault(symbol, (compiled, axis))

    def knows(self, expression: Any) -> bool:
        return bool(expression.free_symbols <= self._definitions.keys())

    def of_value(self, value: Any) -> Any:
        return self.of(value.node.expr) if isinstance(value, SYMBOLIC) else value

    def of(self, expression: Any) -> Any:
        if isinstance(expression, sympy.Integer):
            return int(expression)
        if expression not in self._nodes:
            self._nodes[expression] = self._compute(expression)
        return self._nodes[expression]

    def _compute(self, expression: Any) -> Node:
        if expression.is_Symbol:
            source, axis = self._definitions[expression]
            return source if axis is None else self._graph.call_method("size", (source, axis))
        symbols = sorted(expression.free_symbols, key=str)
        text = f"lambda {', '.join(map(str, symbols))}: {PythonPrinter().doprint(expression)}"
        function = eval(text, {"math": math, "torch": torch, "__name__": __name__})
        function.__name__ = function.__qualname__ = "size"  # torch.fx cannot name a lambda.
        return self._graph.call_function(function, tuple(map(self.of, symbols)))
