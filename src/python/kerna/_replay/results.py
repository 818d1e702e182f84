"""Takes a traced function's result apart into a program's outputs, and puts each call's result together."""

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np

from kerna._kinds import is_atom
from kerna._replay.membrane import Outsider, describe
from kerna._replay.prover import Prover
from kerna._tracing.recording import is_output
from kerna._tracing.tracer import Tracer
from kerna._trees import branches_in, map_branches, refuse_huge

# Takes what the program returns and its inputs, and returns the function's result.
Form: TypeAlias = Callable[[Any, Sequence[Any]], Any]


@dataclasses.dataclass(frozen=True, slots=True)
class _Output:
    position: int
    stays_array: bool  # though it has no axes, where a program gives a scalar


@dataclasses.dataclass(frozen=True, slots=True)
class _Argument:
    position: int  # among the inputs


def _check_branch(branch: Any, prover: Prover) -> None:
    if prover.membrane.is_copy(branch):
        prover.membrane.refuse(f"returns a {type(branch).__name__} from outside")
    if isinstance(branch, dict) and not all(map(is_atom, branch)):
        prover.membrane.refuse("returns a dict with keys that are computed")


def _check_unshared(results: Sequence[Any], prover: Prover) -> None:
    """A program's outputs are all new, so none may share memory in NumPy."""
    memories = []
    for x in results:
        if type(x) is np.ndarray:
            memories.append(id(x if x.base is None else x.base))
        elif isinstance(x, Tracer) and x._from_list:
            prover.trace.depart("returns a list")
        elif isinstance(x, Tracer) and x._is_mutable:
            if x._memory.is_callers:
                prover.membrane.refuse("returns an array from outside, or a view of one")
            memories.append(id(x._memory))
    if len(set(memories)) < len(memories):
        prover.membrane.refuse("returns arrays that share memory")


def _is_array_without_axes(x: Any) -> bool:
    if isinstance(x, Tracer):
        return x._is_mutable and not x._has_axes
    return type(x) is np.ndarray and x.ndim == 0


def form_of(returned: Any, prover: Prover) -> tuple[Form, list[Any], bool]:
    """Return the form, the values that become outputs, and whether the result is one of those alone."""
    results: list[Any] = []

    def take(leaf: Any) -> Any:
        if type(leaf) is Outsider:
            prover.membrane.refuse(f"returns {describe(leaf._real)}")
        if is_output(leaf, prover.tracers):
            results.append(leaf)
            return _Output(len(results) - 1, _is_array_without_axes(leaf))
        return next((_Argument(i) for i, x in enumerate(prover.tracers) if x is leaf), leaf)

    refuse_huge(returned, "the result")
    for branch in branches_in((returned,)):
        _check_branch(branch, prover)
    tree = map_branches(take, returned)
    _check_unshared(results, prover)

    plain = [_Output(i, stays_array=False) for i in range(len(results))]
    if not any(x._memory.writes for x in prover.tracers):
        if type(tree) is _Output and [tree] == plain:
            return (lambda output, inputs: output), results, True
        if type(tree) is tuple and list(tree) == plain:
            return (lambda outputs, inputs: tuple(outputs)), results, False
    return _general_form(tree), results, False


def _general_form(tree: Any) -> Form:
    def form(outputs: Any, inputs: Sequence[Any]) -> Any:
        def fill(leaf: Any) -> Any:
            if type(leaf) is _Output:
                output = outputs[leaf.position]
                return np.asarray(output) if leaf.stays_array and isinstance(output, np.generic) else output
            return inputs[leaf.position] if type(leaf) is _Argument else leaf

        return map_branches(fill, tree)

    return (lambda outputs, inputs: None) if tree is None else form
