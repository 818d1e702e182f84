"""Compiles a graph of ATen operators into one that calls programs, and PyTorch's operators between them.

The nodes are taken in order. A lowered one waits. When an operator of PyTorch's needs one that waits, all of
them become a program, whose outputs are those that later nodes still need.
"""

import operator
from typing import Any

import torch
from torch.fx import Node

from kerna.torch import _memory
from kerna.torch._layouts import Layouts
from kerna.torch._lowering import SYMBOLIC, Lowered
from kerna.torch._programs import caller, parse, write
from kerna.torch._sizes import Sizes, defined_symbols

_aten = torch.ops.aten
_SIZE_QUERIES = (_aten.sym_size.int, _aten.sym_numel.default, _aten.sym_stride.int)


def _take_all(arguments: list[Any]) -> tuple[Any, ...]:
    """Empty the caller's list, so that each saved tensor is freed after its last use."""
    taken = tuple(arguments)
    arguments.clear()
    return taken


class Compiler:
    def __init__(self, module: torch.fx.GraphModule, *, is_inference: bool):
        self._module = module
        self._nodes: list[Node] = list(module.graph.nodes)
        self._lowered = self._lower()
        self._layouts = Layouts(module.graph, self._lowered, is_inference=is_inference)
        self._graph = torch.fx.Graph()
        self._sizes = Sizes(self._graph)
        self._values: dict[Node, Any] = {}  # in the new graph
        self._waiting: list[Node] = []
        self._position = 0
        self._last_uses = {x: i for i, node in enumerate(self._nodes) for x in self._stored_operands(node)}

    def _lower(self) -> Lowered:
        lowered, symbols = Lowered(), set[Any]()
        self._queries: set[Node] = set()  # of sizes that follow from the symbols, and so need no tensor
        for node in self._nodes:
            value = node.meta.get("val")
            if node.target in _SIZE_QUERIES and (
                not isinstance(value, SYMBOLIC) or value.node.expr.free_symbols <= symbols
            ):
                self._queries.add(node)
            elif node.op == "call_function":
                lowered.add(node, symbols)
            if node not in lowered:
                symbols.update(defined_symbols(node))
        return lowered

    def _stored_operands(self, node: Node) -> list[Node]:
        """Return the nodes that must be stored, or be in the same program, for this one to run."""
        lowered = self._lowered
        if node in lowered or node in self._queries:
            return [] if node in lowered.remade else list(lowered.sources.get(node, ()))
        return [
            x
            for operand in node.all_input_nodes
            for x in (lowered.sources[operand] if operand in lowered.remade else [operand])
        ]

    def compile(self) -> torch.fx.GraphModule:
        arguments = self._graph.call_function(_take_all, (self._graph.placeholder("arguments"),))
        placeholders = [node for node in self._nodes if node.op == "placeholder"]
        for i, node in enumerate(placeholders):
            self._keep(node, self._graph.call_function(operator.getitem, (arguments, i)))
        for position, node in enumerate(self._nodes):
            self._position = position
            if node in self._queries:
                self._values[node] = self._sizes.of_value(node.meta["val"])
            elif node in self._lowered:
                if node in self._lowered.terms and node not in self._lowered.remade:
                    self._waiting.append(node)
            elif node.op != "placeholder":
                self._leave_to_torch(node)
        return torch.fx.GraphModule(self._module, self._graph)

    def _keep(self, node: Node, compiled: Node) -> None:
        self._values[node] = compiled
        self._sizes.define(node, compiled)

    def _value(self, node: Node) -> Any:
        if node not in self._values:
            if node in self._lowered.remade:
                self._values[node] = self._graph.node_copy(node, self._value)
            else:
                self._run_waiting()
        return self._values[node]

    def _leave_to_torch(self, node: Node) -> None:
        schema = getattr(node.target, "_schema", None)
        if schema is not None and schema.is_mutable:
            self._run_waiting()
        operands = {x: self._value(x) for x in node.all_input_nodes}
        is_rearranged = node in self._layouts.convolutions
        for x in node.args[:2] if is_rearranged else ():
            operands[x] = self._graph.call_function(_memory.with_channels_last, (operands[x],))
        compiled = self._graph.node_copy(node, operands.__getitem__)
        compiled.meta = {"reason": self._lowered.reasons.get(node)}
        if is_rearranged and not self._layouts.is_free(node):
            strides = tuple(map(self._sizes.of_value, node.meta["val"].stride()))
            compiled = self._graph.call_function(_memory.with_strides, (compiled, strides))
        self._keep(node, compiled)

    def _run_waiting(self) -> None:
        members, self._waiting = self._waiting, []
        outputs = [node for node in members if self._last_uses.get(node, -1) >= self._position]
        if not outputs:
            return
        text, sources = write(self._lowered, set(members), outputs)
        program = parse(text)
        inputs = [sources[name] for name in program.input_names]
        operands = [self._values[x] if isinstance(x, Node) else self._sizes.of(x) for x in inputs]
        for node in outputs:
            fake = node.meta["val"]
            shape, strides = (
                tuple(map(self._sizes.of_value, x)) for x in (fake.shape, self._layouts.strides(node))
            )
            allocate = _memory.allocate_unseen if self._layouts.is_free(node) else _memory.allocate
            self._values[node] = self._graph.call_function(allocate, (shape, strides, fake.dtype))
        call = self._graph.call_function(
            caller(program), (*operands, *(self._values[node] for node in outputs))
        )
        call.meta["program"] = program
