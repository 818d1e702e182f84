"""Hands manifests to the library, which alone reads them, and saves the bundle that it makes."""

import contextlib
import errno
import functools
import json
import math
import os
import stat
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, BinaryIO, TypeAlias

import numpy as np

from kerna import _core

Path: TypeAlias = str | os.PathLike[str]
Call: TypeAlias = Path | bytes | bytearray | memoryview | Mapping[str, Any]
Calls: TypeAlias = Call | Iterable[Call]
Targets: TypeAlias = str | Iterable[str] | None

# A path and None, or else a name for messages and the contents.
_Manifest: TypeAlias = tuple[bytes, bytes | None]

# The name of the manifest whose lines are the entries that were given as dicts.
_ENTRIES = "entries"


def _spec(array: np.ndarray[Any, Any], name: str) -> str:
    try:
        return _core.spec_of(array, name)
    except TypeError as error:  # A dtype that Kerna lacks makes a bad entry, as it does in a spec's text.
        raise ValueError(error) from None


def _as_json(value: object, name: str = "") -> object:
    if isinstance(value, str):
        if len(value) > _core.MAX_TEXT_BYTES:  # before JSON copies it
            raise ValueError("an entry's text passes the limit of 64 MiB")
        return value
    if isinstance(value, _core.Program):
        return value.source
    if isinstance(value, np.ndarray | np.generic):
        return _spec(np.asarray(value), name)
    if isinstance(value, Mapping):
        return {key: _as_json(item, str(key)) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_as_json(item, name) for item in value]
    if isinstance(value, int | float):  # What JSON has no number for goes in quotes.
        fits = value.bit_length() < 64 if isinstance(value, int) else math.isfinite(value)
        return value if fits else repr(value)
    if value is None:
        return None
    raise TypeError(
        f"an entry cannot hold a {type(value).__name__}: "
        "give a spec such as 'float32[3,4]', a NumPy array or a number, or record the call"
    )


def as_manifests(calls: Calls) -> tuple[_Manifest, ...]:
    is_one = isinstance(calls, str | os.PathLike | bytes | bytearray | memoryview | Mapping)
    items: Any = [calls] if is_one else calls
    manifests: list[_Manifest] = []
    entries = []
    for position, call in enumerate(items, 1):
        if isinstance(call, Mapping):
            entries.append(json.dumps(_as_json(call)))
        elif isinstance(call, bytes | bytearray | memoryview):
            manifests.append((f"bytes-{position}".encode(), bytes(call)))
        elif isinstance(call, str | os.PathLike):
            os.stat(call)  # for the kind of OSError that callers expect
            manifests.append((os.fsencode(os.path.abspath(call)), None))
        else:
            raise TypeError(f"precompile takes paths, bytes and dicts, not {type(call).__name__}")
    if entries:
        manifests.append((_ENTRIES.encode(), "\n".join(entries).encode()))
    if not manifests:
        raise ValueError("precompile needs a manifest, a bundle or an entry")
    return tuple(manifests)


@contextlib.contextmanager
def _replacing(path: str) -> Iterator[BinaryIO]:
    """Opens a file that replaces `path` only if all goes well. A device is just opened."""
    exists = os.path.exists(path)
    if exists and not os.path.isfile(path):
        with open(path, "wb") as file:
            yield file
        return
    if exists and not os.access(path, os.W_OK):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), path)
    destination = os.path.realpath(path)
    temporary = os.path.join(os.path.dirname(destination), f".kerna-{os.urandom(8).hex()}")
    try:
        with open(temporary, "xb") as file:
            if exists:
                with contextlib.suppress(OSError):  # Some file systems have no modes.
                    os.chmod(temporary, stat.S_IMODE(os.stat(destination).st_mode))
            yield file
        os.replace(temporary, destination)
    except BaseException as error:
        with contextlib.suppress(OSError):
            os.remove(temporary)
        if isinstance(error, OSError) and error.filename == temporary:
            raise OSError(error.errno, error.strerror, path) from None
        raise


@functools.lru_cache(maxsize=4)
def _bundling_context(_variables: frozenset[tuple[str, str]], **options: Any) -> _core.Context:
    """A context compiles the evaluator's routines once, so it serves until Kerna's variables change."""
    # The variables that are set for the application must not get in the way of building for it.
    return _core.Context(**options, bundles=b"", record=b"", jit=1)


def precompile(calls: Calls, output: Path | None, targets: Targets, **options: Any) -> Any:
    """The options are those of _core.Context."""
    manifests = as_manifests(calls)
    # The library looks for a manifest at the very path that is then written.
    path = None if output is None else os.path.abspath(os.fsdecode(output))
    target_list = targets if targets is None or isinstance(targets, str) else ",".join(targets)
    variables = frozenset(item for item in os.environ.items() if item[0].startswith("KERNA_"))
    context = _bundling_context(variables, **options)

    def make_bundle() -> bytes:
        try:
            return context.precompile(manifests, target_list, None if path is None else os.fsencode(path))
        except ValueError as error:
            prefix = f"{_ENTRIES}: line "
            if str(error).startswith(prefix):
                raise ValueError("entry " + str(error).removeprefix(prefix)) from None
            raise

    if path is None:
        return make_bundle()
    if os.path.exists(path) and stat.S_ISFIFO(os.stat(path).st_mode):
        bundle = make_bundle()  # Opening a pipe waits for its reader, who may still be writing a manifest.
        with open(path, "wb") as pipe:
            pipe.write(bundle)
        return None
    with _replacing(path) as file:  # It opens first, so that a bad path fails before the long work.
        file.write(make_bundle())
    return None
