"""What stands for an array whose values have not been computed yet. Value and Lazy are written in C.

Most values are entries of the tape. A view of one, or a selection x[mask], cannot be a program's output, so
it has a recipe instead: a program that reads it repeats the recipe, and NumPy makes it if it must exist.
"""

from typing import Any, NamedTuple

from kerna._core import Lazy, Value, current

__all__ = ["Lazy", "LazyMethod", "Recipe", "Value", "current", "holds_lazy", "is_stand_in"]


class Recipe(NamedTuple):
    """A call, in whose arguments a Value stands for its result."""

    callee: Any
    args: tuple[Any, ...]
    kwargs: dict[str, Any]


class LazyMethod:
    """A method of a Lazy, or one of Kerna's own on an array, between its lookup and its call."""

    __slots__ = ("name", "owner")

    def __init__(self, owner: Any, name: str):
        self.owner, self.name = owner, name


_STAND_INS = frozenset([Lazy, LazyMethod])


def holds_lazy(items: tuple[Any, ...]) -> bool:
    """No tuple within another holds one, so there is no need to look deeper."""
    return not _STAND_INS.isdisjoint(map(type, items))


def is_stand_in(x: Any) -> bool:
    return type(x) in _STAND_INS or (type(x) is tuple and holds_lazy(x))
