"""Makes bundles with the package's own kerna command, which alone reads manifests."""

import contextlib
import json
import math
import os
import pathlib
import re
import subprocess
import tempfile
from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

import numpy as np

from kerna._core import MAX_TEXT_BYTES, Program

Path: TypeAlias = str | os.PathLike[str]
Call: TypeAlias = Path | bytes | bytearray | memoryview | Mapping[str, Any]
Calls: TypeAlias = Call | Iterable[Call]
Targets: TypeAlias = str | Iterable[str] | None

_COMMAND = pathlib.Path(__file__).parent / "bin" / "kerna"


def _spec(array: np.ndarray[Any, Any]) -> str:
    strides = f":strides=[{','.join(map(str, array.strides))}]" if array.ndim else ""
    order = "" if array.dtype.isnative else ":bytes=swapped"
    return f"{array.dtype.name}[{','.join(map(str, array.shape))}]{strides}{order}"


def _as_json(value: object) -> object:
    if isinstance(value, Program):
        return value.source
    if isinstance(value, np.ndarray | np.generic) and not isinstance(value, str):
        return _spec(np.asarray(value))
    if isinstance(value, Mapping):
        return {key: _as_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_as_json(item) for item in value]
    if isinstance(value, int | float):  # What JSON has no number for goes in quotes.
        fits = value.bit_length() < 64 if isinstance(value, int) else math.isfinite(value)
        return value if fits else repr(value)
    if isinstance(value, str) and len(value) > MAX_TEXT_BYTES:  # before JSON copies it
        raise ValueError("an entry's text passes the limit of 64 MiB")
    if value is None or isinstance(value, str):
        return value
    raise TypeError(
        f"an entry cannot hold a {type(value).__name__}: "
        "give a spec such as 'float32[3,4]', a NumPy array or a number, or record the call"
    )


def _failure(finished: subprocess.CompletedProcess[bytes]) -> Exception:
    message = finished.stderr.decode(errors="replace").strip().removeprefix("kerna: ")
    message = re.sub(r"^standard input: line ", "entry ", message.removesuffix("\nTry 'kerna --help'."))
    if finished.returncode not in (1, 2):
        return RuntimeError(f"kerna precompile ended with status {finished.returncode}: {message}")
    return (OSError if re.match("cannot (open|read|write|create) ", message) else ValueError)(message)


def precompile(calls: Calls, output: Path | None, targets: Targets, variables: dict[str, str]) -> Any:
    is_one = isinstance(calls, str | os.PathLike | bytes | bytearray | memoryview | Mapping)
    with contextlib.ExitStack() as files:

        def as_path(call: object) -> object:
            if not isinstance(call, bytes | bytearray | memoryview):
                return call
            file = files.enter_context(tempfile.NamedTemporaryFile(prefix="bytes-", suffix=".kerna"))
            file.write(call)
            file.flush()
            return file.name

        items: Any = [calls] if is_one else calls
        return _run([as_path(call) for call in items], output, targets, variables)


def _finish(command: list[str], text: bytes, variables: dict[str, str]) -> subprocess.CompletedProcess[bytes]:
    """Like subprocess.run, but an interrupt leaves the command time to remove its unfinished file."""
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, env=variables) as process:
        try:
            output, errors = process.communicate(text)
        finally:
            process.terminate()
            process.wait()
    return subprocess.CompletedProcess(command, process.returncode, output, errors)


def _run(calls: list[object], output: Path | None, targets: Targets, variables: dict[str, str]) -> Any:
    sources, lines = [], []
    for call in calls:
        if isinstance(call, Mapping):
            lines.append(json.dumps(_as_json(call)))
        elif isinstance(call, str | os.PathLike):
            os.stat(call)  # for the kind of OSError that callers expect
            sources.append(os.path.abspath(call))
        else:
            raise TypeError(f"precompile takes paths, bytes and dicts, not {type(call).__name__}")
    if not sources and not lines:
        raise ValueError("precompile needs a manifest, a bundle or an entry")
    command = [str(_COMMAND), "precompile", *sources, *(["-"] if lines else [])]
    command += ["-o", "-" if output is None else os.path.abspath(output)]
    if targets is not None:
        command += ["--target", targets if isinstance(targets, str) else ",".join(targets)]
    finished = _finish(command, "\n".join(lines).encode(), os.environ | variables)
    if finished.returncode != 0:
        raise _failure(finished)
    return finished.stdout if output is None else None
