"""Sorts a jitted function's arguments into the program's inputs and the key of its trace."""

import inspect
import sys
from collections.abc import Callable, Iterable
from typing import Any, TypeAlias

import numpy as np

from kerna import _core
from kerna._kinds import exactly, has_own_meaning, is_atom
from kerna._tracing.trace import TraceError
from kerna._trees import is_array, is_branch, is_plain_branch, map_branches, map_leaves, refuse_huge

Static: TypeAlias = str | int | Iterable[str | int]

_P = inspect.Parameter
_INPUT_NUMBERS = (int, float)  # A bool is static, since `flag is True` cannot be traced.
_SHORT_KEY = 1024  # Everyday calls have shorter keys, and are spared refuse_huge().


if sys.version_info >= (3, 14):
    import annotationlib

    def _signature(function: Callable[..., Any]) -> inspect.Signature:
        # Annotations are deferred, and may name what is imported only for a type checker.
        return inspect.signature(function, annotation_format=annotationlib.Format.STRING)
else:
    _signature = inspect.signature


class StaticError(TypeError):
    """static= names an argument that cannot be static."""


class Parameters:
    """A function's parameters. An argument's place is its position or its keyword."""

    def __init__(self, function: Callable[..., Any], static: Static):
        try:
            found = list(_signature(function).parameters.values())
        except ValueError:  # Some functions in C do not tell.
            found = [_P("arg", _P.VAR_POSITIONAL)]
        self._positional = [p.name for p in found if p.kind in (_P.POSITIONAL_ONLY, _P.POSITIONAL_OR_KEYWORD)]
        self._rest = next((p.name for p in found if p.kind == _P.VAR_POSITIONAL), None)
        named = [p.name for p in found if p.kind not in (_P.VAR_POSITIONAL, _P.VAR_KEYWORD)]
        self.has_out = "out" in named
        self.static: set[str | int] = set()
        for place in [static] if isinstance(static, str | int) else static:
            if type(place) is int and 0 <= place < len(self._positional):
                place = self._positional[place]
            if isinstance(place, str):
                exists = place in named or any(p.kind == _P.VAR_KEYWORD for p in found)
            else:
                exists = type(place) is int and place >= 0 and self._rest is not None
            if not exists:
                raise ValueError(f"static= names {place!r}, but the function's parameters are {named}")
            self.static.add(place)
        self.static |= {i for i, name in enumerate(self._positional) if name in self.static}

    def name(self, place: str | int) -> str:
        if isinstance(place, str):
            return place
        return self._positional[place] if place < len(self._positional) else self._rest or "arg"

    def map_inputs(
        self,
        function: Callable[[str, Any], Any],
        args: Iterable[Any],
        kwargs: dict[str, Any],
        other: Callable[[Any], Any] = lambda leaf: leaf,
    ) -> tuple[list[Any], dict[str, Any]]:
        """Replace each input with what the function makes of its name and value, in the order of sort().

        `other` replaces the other leaves. Tuples, lists and dicts are copied.
        """

        def replace(place: str | int, tree: Any) -> Any:
            name = self.name(place)
            refuse_huge(tree, repr(name))
            if place in self.static:
                return map_branches(other, tree)
            return map_leaves(lambda x: function(name, x) if _is_input(x) else other(x), tree)

        return [replace(*item) for item in enumerate(args)], {k: replace(k, v) for k, v in kwargs.items()}

    def sort(
        self,
        place: str | int,
        value: Any,
        key: list[Any],
        inputs: list[Any],
        statics: list[Any],
        unchecked: list[Any] | None = None,
    ) -> None:
        """Add an argument, or a part of one, to the lists. What is neither an input nor an atom is a static.

        _core.sort_arguments() calls this for what it does not know. For a part, `unchecked` holds the whole
        argument until its size has been checked.
        """
        kind: type = type(value)
        is_static = place in self.static
        if not is_static and (kind is np.ndarray or kind in _INPUT_NUMBERS):
            key += (value.dtype, value.ndim) if kind is np.ndarray else (kind,)
            inputs.append(value)
        elif is_atom(value) and (is_static or not isinstance(value, np.number | np.bool)):
            key.append(exactly(value))
        elif not is_static and is_array(value):
            self._sort_array(self.name(place), value, key, inputs)
        elif is_branch(value):
            if unchecked is None:
                unchecked = [value]
            if len(key) > _SHORT_KEY and unchecked:
                refuse_huge(unchecked.pop(), repr(self.name(place)))
            is_dict = isinstance(value, dict)
            if not is_plain_branch(kind) or (is_dict and not all(map(_is_plain_key, value))):
                raise TraceError(
                    f"cannot trace {self.name(place)!r}, whose {kind.__name__} may run code of its own"
                )
            key += (kind, tuple(map(_exact_key, value)) if is_dict else len(value))
            for item in value.values() if is_dict else value:
                self.sort(place, item, key, inputs, statics, unchecked)
        elif is_static and (kind is set or is_array(value)):
            raise StaticError(
                f"the static argument {self.name(place)!r} holds a {kind.__name__}, whose contents may "
                "change; pass a tuple, or an array that is not static"
            )
        else:
            key.append(None)
            statics.append(value)

    @staticmethod
    def _sort_array(name: str, value: Any, key: list[Any], inputs: list[Any]) -> None:
        kind: type = type(value)
        if has_own_meaning(kind):
            raise TraceError(
                f"cannot trace {name!r}, which is a {kind.__name__}: its operations have their own meaning"
            )
        operand = _core.convert(value, name)
        if isinstance(operand, tuple):  # A sparse matrix is the last of its parts.
            operand = operand[-1]
        dtype, shape = _core.layout_of(operand, name)
        key += (kind, dtype, len(shape))
        inputs.append(operand)


def _is_input(value: object) -> bool:
    if isinstance(value, np.generic):
        return isinstance(value, np.number | np.bool) or not is_atom(value)
    return type(value) in _INPUT_NUMBERS or is_array(value)


def _is_plain_key(key: object) -> bool:
    return all(map(_is_plain_key, key)) if type(key) is tuple else is_atom(key)


def _exact_key(key: object) -> object:
    return tuple(map(_exact_key, key)) if type(key) is tuple else exactly(key)
