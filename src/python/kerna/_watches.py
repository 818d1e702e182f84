"""Finds what a function reads from outside, so that a trace is dropped when any of it is replaced."""

import functools
import types
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeAlias

Read: TypeAlias = Callable[[], object]
# A way to read a variable, an attribute or an item, and the object that it gave.
Watch: TypeAlias = tuple[Read, object]

_MOST_ITEMS = 64
_MISSING = object()
_IS_PYTHON_CLASS = 1 << 9  # Py_TPFLAGS_HEAPTYPE


def _names_in(code: types.CodeType) -> set[str]:
    inner = (_names_in(constant) for constant in code.co_consts if isinstance(constant, types.CodeType))
    return set(code.co_names).union(*inner)


def _entry(namespace: Any, key: object) -> Read:
    return functools.partial(namespace.get, key, _MISSING)


def _attribute(holder: object, name: str) -> Read:
    return functools.partial(getattr, holder, name, _MISSING)


def _item(items: list[object], i: int) -> Read:
    return lambda: items[i] if i < len(items) else _MISSING


def _cell(cell: types.CellType) -> Read:
    def read() -> object:
        try:
            return cell.cell_contents
        except ValueError:
            return _MISSING

    return read


def _package(value: object) -> str:
    return str(getattr(value, "__module__", "")).partition(".")[0]


def _parts(value: Any) -> Iterable[object]:
    """Return what an object holds and cannot replace."""
    if isinstance(value, types.FunctionType):
        return [*(value.__defaults__ or ()), *(value.__kwdefaults__ or {}).values()]
    if isinstance(value, types.MethodType):
        return [value.__func__, value.__self__]
    if isinstance(value, functools.partial):
        return [value.func, *value.args, *value.keywords.values()]
    if isinstance(value, property):
        return [value.fget]
    return value if isinstance(value, tuple) and len(value) <= _MOST_ITEMS else ()


def _reads(value: Any, names: set[str]) -> Iterator[Read]:
    """Yield what an object holds and can replace. An attribute counts only if its name is in the code."""
    if isinstance(value, types.FunctionType):
        namespace = value.__globals__
        yield from (_entry(namespace, name) for name in _names_in(value.__code__) if name in namespace)
        yield from map(_cell, value.__closure__ or ())
    elif isinstance(value, types.ModuleType):
        namespace = vars(value)
        yield from (_entry(namespace, name) for name in names if not callable(namespace.get(name, len)))
    elif type(value) is list or isinstance(value, dict):
        if len(value) <= _MOST_ITEMS:
            yield value.__len__  # Equal ints that small are one object.
            if isinstance(value, dict):
                yield from (_entry(value, key) for key in value)
            else:
                yield from (_item(value, i) for i in range(len(value)))
    elif not hasattr(type(value), "__dlpack__"):
        # An instance's dict is watched in its place, so that the instance may die.
        own = None if isinstance(value, type) else getattr(value, "__dict__", None)
        found = set(own or ())
        for kind in (value if isinstance(value, type) else type(value)).__mro__:
            for name in names & vars(kind).keys() if kind.__flags__ & _IS_PYTHON_CLASS else ():
                is_slot = isinstance(vars(kind)[name], types.MemberDescriptorType)
                yield _attribute(value, name) if is_slot else _entry(vars(kind), name)
                found.add(name)
        yield from (_entry(own, name) for name in names & found if own is not None)


def find_watches(function: object, statics: Iterable[object]) -> list[Watch]:
    """Follow the function's code, and that of the functions in its package that it can reach."""
    package, names = _package(getattr(function, "func", function)), {"__call__", "__wrapped__", "__func__"}
    while True:
        name_count = len(names)
        watches: list[Watch] = []
        pending, seen = [function, *statics], {}
        while pending:
            value = pending.pop()
            if id(value) in seen:
                continue
            seen[id(value)] = value
            if isinstance(value, types.FunctionType):
                if _package(value) != package:
                    continue
                names |= _names_in(value.__code__)
            found = [(read, read()) for read in _reads(value, names)]
            watches += [watch for watch in found if not isinstance(watch[1], types.ModuleType)]
            pending += [*_parts(value), *(held for _, held in found)]
        if len(names) == name_count:
            return watches
