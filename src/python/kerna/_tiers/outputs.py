"""Serves out= for a call that was not replayed, by copying its results."""

from collections.abc import Callable, Sequence
from typing import Any

from kerna import _core
from kerna._trees import NUMBERS, is_array, leaves_in, map_leaves


def _arrays_in(tree: Any) -> list[Any]:
    return [leaf for leaf in leaves_in(tree) if type(leaf) in NUMBERS or is_array(leaf)]


def copy_to(out: Any, result: Any, arguments: Sequence[Any], compile: Callable[[str], _core.Program]) -> Any:
    """Return the result with the arrays of `out` in it. An argument that is returned needs no entry."""
    targets = out if isinstance(out, tuple) else (out,)
    sources = _arrays_in(result)
    skipped: set[int] = set()
    if len(sources) != len(targets):
        skipped = {id(x) for x in _arrays_in(arguments) if type(x) not in NUMBERS}
        sources = [x for x in sources if id(x) not in skipped]
    if len(sources) != len(targets):
        raise ValueError(
            f"out= needs an entry for each of the {len(sources)} results that is no changed argument"
        )
    pairs = [(source, target) for source, target in zip(sources, targets, strict=True) if target is not None]
    if pairs:  # One program copies all, in case a result is a view of another's target.
        given, wanted = zip(*pairs, strict=True)
        compile("".join(f"result{i}, " for i in range(len(pairs))))(*given, out=wanted)
    rest = iter(targets)

    def replace(leaf: Any) -> Any:
        is_source = (type(leaf) in NUMBERS or is_array(leaf)) and id(leaf) not in skipped
        return leaf if not is_source or (target := next(rest)) is None else target

    return map_leaves(replace, result)
