"""Arguments and results: tuples, lists and dicts whose leaves are arrays, numbers or other objects."""

import array
import collections
import copy
import functools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

NUMBERS = frozenset([bool, int, float])

_ARRAY_MARKS = ("__array__", "__array_interface__", "__dlpack__", "tocsr")

MOST_AXES = 64  # NumPy's limit, which also ends the search of a list that holds itself
_MOST_REPEATS = 2**20
# Sharing cannot multiply so few levels by much, and the lists in everyday calls have fewer.
_SHALLOW_DEPTH = 4


class TreeLimitError(ValueError):
    """A nested list is too large to walk, for Kerna and for NumPy alike."""


@functools.lru_cache(256)
def _is_array_type(kind: type) -> bool:
    if issubclass(kind, str | bytes):  # NumPy's own have __array__
        return False
    return issubclass(kind, array.array | memoryview) or any(hasattr(kind, mark) for mark in _ARRAY_MARKS)


def is_array(value: Any) -> bool:
    """Whether this is an array of any library, a NumPy scalar, or a list of numbers or of such lists."""
    kind: type = type(value)
    if kind is not list:
        return _is_array_type(kind)
    pending = [value]
    seen: set[int] = set()
    while pending:
        items = pending.pop()
        if id(items) in seen:
            continue
        seen.add(id(items))
        kinds = set(map(type, items))
        if kinds == {list}:
            pending += items
        elif not kinds or not all(kind in NUMBERS or issubclass(kind, np.number | np.bool) for kind in kinds):
            return False
    return True


def is_branch(value: object) -> bool:
    return type(value) is list or issubclass(type(value), (tuple, dict))


@functools.lru_cache(256)
def is_plain_branch(kind: type) -> bool:
    """Whether a class of branches has no code of a user's, so that a copy acts as the original does."""
    if kind in (tuple, list, dict, collections.OrderedDict):
        return True
    if kind.__bases__ != (tuple,) or not hasattr(kind, "_fields"):
        return False
    return all(name in kind._fields or _is_generated(name, member) for name, member in vars(kind).items())


def _is_generated(name: str, member: Any) -> bool:
    """Whether a member of a named tuple's class comes from Python, and not from its author."""
    if not hasattr(type(member), "__get__"):
        return name in ("_fields", "_field_defaults") or name.startswith("__")
    is_from_collections = getattr(member, "__module__", None) == "collections"
    return is_from_collections or name in ("__new__", "_make", "__annotate_func__")


def _items(branch: Any) -> Any:
    return branch.values() if isinstance(branch, dict) else branch


def refuse_huge(tree: object, what: str) -> None:
    """Refuse a tree that shares its branches so often, as after many `t = [t, t]`, that no walk ends."""
    counts: dict[int, int] = {}  # by id: how many branches of branches one stands for, with itself

    def count(branch: object, depth: int) -> int:
        if id(branch) in counts or depth == MOST_AXES:
            return counts.get(id(branch), 0)
        inner = list(filter(is_branch, _items(branch)))
        if inner:
            counts[id(branch)] = 1
            counts[id(branch)] += sum(count(item, depth + 1) for item in inner)
        return counts.get(id(branch), 0)

    if is_branch(tree) and count(tree, 0) - len(counts) > _MOST_REPEATS:
        raise TreeLimitError(f"{what} repeats its nested lists past the limit of 2**20 times; use an array")


def starts_deep(tree: Any) -> bool:
    """Whether the first leaf lies deep. It is a quick way to tell which operands need refuse_huge()."""
    for _ in range(_SHALLOW_DEPTH):
        if not isinstance(tree, (list, tuple)) or not tree:
            return False
        tree = tree[0]
    return True


def _map(function: Callable[[Any], Any], tree: Any, is_leaf: Callable[[Any], bool]) -> Any:
    if is_leaf(tree):
        return function(tree)
    if isinstance(tree, dict):
        mapped = copy.copy(tree)
        mapped.update((key, _map(function, item, is_leaf)) for key, item in tree.items())
        return mapped
    items = [_map(function, item, is_leaf) for item in tree]
    if hasattr(tree, "_make"):
        return tree._make(items)
    return tuple(items) if isinstance(tree, tuple) else items


def map_leaves(function: Callable[[Any], Any], tree: Any) -> Any:
    """Return a tree like this one, with what the function makes of each leaf. A list of numbers is one."""
    return _map(function, tree, lambda x: not is_branch(x) or is_array(x))


def map_branches(function: Callable[[Any], Any], tree: Any) -> Any:
    """Do as map_leaves() does, but take lists of numbers apart too."""
    return _map(function, tree, lambda x: not is_branch(x))


def leaves_in(tree: Any) -> list[Any]:
    """Return the leaves that map_leaves() visits, in its order."""
    leaves: list[Any] = []
    map_leaves(leaves.append, tree)
    return leaves


def branches_in(branch: Any) -> Iterator[Any]:
    """Yield a tuple, a list or a dict, and then each one within it."""
    yield branch
    for item in filter(is_branch, _items(branch)):
        yield from branches_in(item)
