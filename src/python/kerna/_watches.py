"""Finds what a function reads from outside, so that a trace is dropped when any of it changes."""

import collections
import dis
import functools
import os
import sys
import types
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeAlias

import numpy as np

from kerna._tracer import Tracer
from kerna._trees import is_array

Read: TypeAlias = Callable[[], object]
# A way to read a variable, an attribute or an item, and the object that it gave.
Watch: TypeAlias = tuple[Read, object]
# The id of what holds a value, and its key there.
Place: TypeAlias = tuple[int, object]
Watches: TypeAlias = dict[Place, Watch]
Reads: TypeAlias = Iterator[tuple[Place, Read]]

_MOST_ITEMS = 64
_MOST_COMPARED_BYTES = 16_384
_MISSING = object()
_LENGTH, _CONTENTS, _ABSENT = object(), object(), object()  # keys of places that are no entry
_IS_PYTHON_CLASS = 1 << 9  # Py_TPFLAGS_HEAPTYPE

_LIBRARY_FOLDERS = (os.path.dirname(os.__file__) + os.sep, os.path.dirname(__file__) + os.sep, "<frozen ")
_OPERATORS = ("add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "matmul")
# What Python looks up though no code names it.
_IMPLIED_NAMES = frozenset(
    f"__{name}__"
    for name in (
        *("call", "wrapped", "get", "getattr", "getitem", "missing", "iter", "len", "contains"),
        *("bool", "int", "float", "index", "array", "neg", *_OPERATORS, *(f"r{x}" for x in _OPERATORS)),
    )
)
# Where libraries' containers, whose code is not followed, keep what they hold.
_INNER_NAMES = {
    ("collections", "UserDict"): {"data"},
    ("collections", "UserList"): {"data"},
    ("collections", "ChainMap"): {"maps"},
    ("torch.nn.modules.module", "Module"): {"_buffers", "_parameters", "_modules", "forward"},
}


@functools.lru_cache(1024)
def _names_in(code: types.CodeType) -> tuple[set[str], set[str], set[str]]:
    """Return the code's globals, the modules that it imports, and what may name an attribute."""
    steps = list(dis.get_instructions(code))
    variables = {step.argval for step in steps if step.opname in ("LOAD_GLOBAL", "LOAD_NAME")}
    imports = {step.argval for step in steps if step.opname == "IMPORT_NAME"}
    names = set(code.co_names)
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            for own, inner in zip((variables, imports, names), _names_in(constant), strict=True):
                own |= inner
        else:
            items = constant if isinstance(constant, tuple | frozenset) else [constant]
            names.update(filter(_is_name, items))
    return variables, imports, names


def _is_name(value: object) -> bool:
    return type(value) is str and value.isidentifier()


def _entries(namespace: Any, keys: Iterable[object], holder: object = None) -> Reads:
    owner = id(namespace if holder is None else holder)
    return (((owner, key), functools.partial(namespace.get, key, _MISSING)) for key in list(keys))


def _absence(namespace: Any, names: set[str], holder: object) -> Reads:
    """Yield one read for all the names that the namespace lacks."""
    keys = namespace.keys()
    yield (id(holder), _ABSENT), functools.partial(keys.isdisjoint, names - keys)


def _item(items: Any, i: int) -> Read:
    return lambda: items[i] if i < len(items) else _MISSING


def _cell(cell: types.CellType) -> Read:
    def read() -> object:
        try:
            return cell.cell_contents
        except ValueError:
            return _MISSING

    return read


def _contents(array: np.ndarray[Any, Any]) -> Read:
    tobytes = np.ndarray.tobytes
    contents = tobytes(array)
    return lambda: tobytes(array) == contents


def _parts(value: Any) -> Iterable[object]:
    """Return what an object holds and cannot replace."""
    if isinstance(value, types.FunctionType):
        return [*(value.__defaults__ or ()), *(value.__kwdefaults__ or {}).values()]
    if isinstance(value, types.MethodType):
        return [value.__func__, value.__self__]
    if isinstance(value, staticmethod | classmethod):
        return [value.__func__]
    if isinstance(value, functools.partial):
        return [value.func, *value.args, *value.keywords.values()]
    if isinstance(value, functools.cached_property):
        return [value.func]
    if isinstance(value, property):
        return [value.fget]
    return value if isinstance(value, tuple) and len(value) <= _MOST_ITEMS else ()


class _Search:
    """Follows the user's code from a function. An attribute counts only if its name is in that code."""

    def __init__(self, function: object):
        self._package = str(getattr(getattr(function, "func", function), "__module__", "")).partition(".")[0]
        self.names = set(_IMPLIED_NAMES)

    def _is_users(self, module: object, path: object) -> bool:
        if str(module).partition(".")[0] == self._package:
            return True
        if not isinstance(path, str):
            return module not in sys.builtin_module_names
        is_installed = not {"site-packages", "dist-packages"}.isdisjoint(path.split(os.sep))
        return not is_installed and not path.startswith(_LIBRARY_FOLDERS)

    def _is_users_module(self, name: object) -> bool:
        return self._is_users(name, getattr(sys.modules.get(str(name)), "__dict__", {}).get("__file__"))

    def _function(self, function: types.FunctionType) -> Reads:
        yield from _entries(vars(function), self.names & vars(function).keys())
        if not self._is_users(function.__module__, function.__code__.co_filename):
            return
        variables, imports, names = _names_in(function.__code__)
        self.names |= names
        yield from _entries(function.__globals__, variables & function.__globals__.keys())
        yield from _entries(sys.modules, filter(self._is_users_module, imports & sys.modules.keys()))
        yield from (((id(cell), None), _cell(cell)) for cell in function.__closure__ or ())

    def _module(self, module: types.ModuleType) -> Reads:
        namespace = vars(module)
        present = self.names & namespace.keys()
        if self._is_users(namespace.get("__name__"), namespace.get("__file__")):
            yield from _absence(namespace, self.names, namespace)
        else:
            present = {name for name in present if not callable(namespace[name])}
        yield from _entries(namespace, present)

    def _items(self, value: Any) -> Reads:
        is_dict = isinstance(value, dict | types.MappingProxyType)
        if len(value) <= _MOST_ITEMS:
            yield (id(value), _LENGTH), value.__len__  # Equal ints that small are one object.
            if is_dict:
                yield from _entries(value, value)
            else:
                yield from (((id(value), i), _item(value, i)) for i in range(len(value)))
        elif is_dict:
            yield from _entries(value, self.names & value.keys())

    def _attributes(self, value: Any) -> Reads:
        is_class = isinstance(value, type)
        kinds = [k for k in (value if is_class else type(value)).__mro__ if k.__flags__ & _IS_PYTHON_CLASS]
        names = self.names.union(*(_INNER_NAMES.get((k.__module__, k.__name__), ()) for k in kinds))
        if is_class:
            names |= {"__init__", "__post_init__"}
        for kind in kinds:
            namespace = vars(kind)
            for name in names & namespace.keys():
                if isinstance(namespace[name], types.MemberDescriptorType):
                    yield (id(value), name), functools.partial(getattr, value, name, _MISSING)
                elif name not in _IMPLIED_NAMES or self._is_users_module(kind.__module__):
                    yield from _entries(namespace, [name], kind)
            if self._is_users_module(kind.__module__):
                yield from _absence(namespace, names - _IMPLIED_NAMES, kind)
        # An instance's dict is watched in its place, so that the instance may die.
        own = None if is_class else getattr(value, "__dict__", None)
        if isinstance(own, dict):
            yield from _entries(own, names & own.keys())
            yield from _absence(own, names - _IMPLIED_NAMES, own)

    def reads(self, value: Any) -> Reads:
        """Yield what an object holds and can change."""
        if isinstance(value, types.FunctionType):
            yield from self._function(value)
        elif isinstance(value, types.ModuleType):
            yield from self._module(value)
        elif isinstance(value, np.ndarray):
            if value.nbytes <= _MOST_COMPARED_BYTES:
                yield (id(value), _CONTENTS), _contents(value)
        elif _is_name(value):  # perhaps for getattr()
            self.names.add(value)
        elif not hasattr(type(value), "__dlpack__"):
            if isinstance(value, list | dict | collections.deque | types.MappingProxyType):
                yield from self._items(value)
            yield from self._attributes(value)


def find_watches(function: object, statics: Iterable[object]) -> Watches:
    """Return what the function can reach, as it is now."""
    search = _Search(function)
    while True:
        name_count = len(search.names)
        watches: Watches = {}
        pending, seen = [function, *statics], {}
        while pending:
            value = pending.pop()
            if id(value) in seen or isinstance(value, Tracer):
                continue
            seen[id(value)] = value
            pending += _parts(value)
            for place, read in search.reads(value):
                watches[place] = read, (held := read())
                pending.append(held)
        if len(search.names) == name_count:
            return watches


def settle(before: Watches, after: Watches) -> set[Place]:
    """Adjust the watches from after a trace for what the function itself changed.

    Return the changed places that may be mere bookkeeping, such as a count of calls.
    """
    changed = set()
    for place, (read, old) in before.items():
        if (new := read()) is old:
            continue
        if isinstance(new, Tracer):
            after.pop(place, None)
        elif place[1] is not _CONTENTS and (old is None or old is _MISSING or type(old) is bool):
            # The function has set itself up, and its next call may take another branch.
            after[place] = read, old
        elif isinstance(new, list) or not is_array(new):
            changed.add(place)
    return changed
