"""Sorts a jitted function's arguments into the program's inputs and the key of its trace."""

import inspect
import sys
from collections.abc import Callable, Collection, Iterable
from typing import Any, TypeAlias

import numpy as np

from kerna import _core
from kerna._trees import is_array, is_branch, map_leaves, refuse_huge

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
        self, function: Callable[[str, Any], Any], args: Iterable[Any], kwargs: dict[str, Any]
    ) -> tuple[list[Any], dict[str, Any]]:
        """Replace each input with what the function makes of its name and value, in the order of sort()."""

        def replace(place: str | int, tree: Any) -> Any:
            if place in self.static:
                return tree
            name = self.name(place)
            refuse_huge(tree, repr(name))
            return map_leaves(
                lambda x: function(name, x) if type(x) in _INPUT_NUMBERS or is_array(x) else x, tree
            )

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
        """Add an argument, or a part of one, to the lists. The key holds only the id of some statics.

        _core.sort_arguments() calls this for what it does not know. For a part, `unchecked` holds the whole
        argument until its size has been checked.
        """
        kind = type(value)
        is_static = place in self.static
        if not is_static and (kind is np.ndarray or kind in _INPUT_NUMBERS):
            key += (value.dtype, value.ndim) if kind is np.ndarray else (kind,)
            inputs.append(value)
        elif not is_static and is_array(value):
            name = self.name(place)
            operand = _core.convert(value, name)
            if isinstance(operand, tuple):  # A sparse matrix is the last of its parts.
                operand = operand[-1]
            dtype, shape = _core.layout_of(operand, name)
            key += (kind, dtype, len(shape))
            inputs.append(operand)
        elif is_branch(value):
            if unchecked is None:
                unchecked = [value]
            if len(key) > _SHORT_KEY and unchecked:
                refuse_huge(unchecked.pop(), repr(self.name(place)))
            is_dict = isinstance(value, dict)
            key += (kind, tuple(map(_exactly, value)) if is_dict else len(value))
            for item in value.values() if is_dict else value:
                self.sort(place, item, key, inputs, statics, unchecked)
        else:
            key += (None, self._static_key(place, value))
            statics.append(value)

    def _static_key(self, place: str | int, value: Any) -> object:
        kind: Any = type(value)
        if kind.__hash__ is object.__hash__:
            return id(value)
        if kind is slice:
            return kind, *(self._static_key(place, x) for x in (value.start, value.stop, value.step))
        try:
            hash(value)
        except TypeError:
            if not isinstance(value, Collection):
                return id(value)
        else:
            if not hasattr(kind, "__dlpack__"):
                return _exactly(value)
        raise TypeError(
            f"the static argument {self.name(place)!r} holds a {kind.__name__}, whose contents may change; "
            "pass a tuple, or an array that is not static"
        )


def _exactly(value: object) -> object:
    """Return a key that tells 1 from 1.0 and True, and 0.0 from -0.0, and that finds NaN again."""
    return type(value), repr(value) if isinstance(value, float | np.floating) else value
