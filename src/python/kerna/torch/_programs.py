"""Writes a run of lowered nodes as one program, and calls it on tensors."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch.fx import Node

import kerna
from kerna.torch._lowering import Lowered
from kerna.torch._terms import Size, Tensor, Term

_EXCHANGE = torch.Tensor.__dlpack_c_exchange_api__


def write(lowered: Lowered, members: set[Node], outputs: Sequence[Node]) -> tuple[str, dict[str, Any]]:
    """Return the text, and what each input's name stands for: a node, or the expression of a size."""
    names: dict[int, str] = {}  # by the id of a term
    inputs: dict[Any, str] = {}
    lines: list[str] = []

    def resolve(term: Term) -> Term:
        while isinstance(term, Tensor) and (term.node in members or term.node in lowered.remade):
            term = lowered.terms[term.node]
        return term

    results = [resolve(lowered.terms[node]) for node in outputs]
    pending = results[::-1]
    while pending:  # A model is too deep for recursion.
        term = pending[-1]
        operands = list(map(resolve, term.operands))
        if missing := [x for x in operands if id(x) not in names]:
            pending += reversed(missing)
            continue
        pending.pop()
        if isinstance(term, Tensor | Size):
            source = term.node if isinstance(term, Tensor) else term.expression
            names[id(term)] = inputs.setdefault(source, f"x{len(inputs)}")
        elif id(term) not in names:
            names[id(term)] = f"t{len(lines)}"
            lines.append(f"t{len(lines)} = {term.text.format(*(names[id(x)] for x in operands))}")
    lines.append("".join(f"{names[id(term)]}, " for term in results))
    return "\n".join(lines), {name: source for source, name in inputs.items()}


class RefusalError(Exception):
    """The library does not take a program, or its operands."""


_REFUSALS = (NotImplementedError, OverflowError, SyntaxError, TypeError, ValueError)


def parse(text: str) -> kerna.Program:
    try:
        return kerna._default()._recent_program(text)
    except _REFUSALS as error:
        raise RefusalError(error) from error


def caller(program: kerna.Program) -> Callable[..., None]:
    """Return a function that takes the program's inputs and then its outputs, which it fills."""
    run = program._run_on_tensors

    def kerna_program(*operands: Any) -> None:
        try:
            run(_EXCHANGE, *operands)
        except _REFUSALS as error:
            raise RefusalError(error) from error

    return kerna_program
