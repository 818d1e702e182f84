"""Kerna compiles NumPy expressions to machine code made for the operands at hand.

>>> import numpy as np, kerna
>>> center = kerna.compile("x - mean(x, axis=-1, keepdims=True)")
>>> center(np.array([1.0, 2.0, 6.0]))
array([-2., -1.,  3.])
"""

import functools
import os
from collections.abc import Callable
from typing import Any, overload

from kerna import _core, _dynamo, _precompile
from kerna._arguments import Static
from kerna._context import Bundle, Context
from kerna._core import Program
from kerna._jit import JitFunction, Result
from kerna._lines import Ranges, Stage
from kerna._precompile import Call, Calls, Path, Targets
from kerna._results import Results
from kerna._scope import Scope, add_missing
from kerna._tiers.subject import PerformanceWarning
from kerna._tracing.trace import TraceError

__all__ = [
    "Context",
    "JitFunction",
    "PerformanceWarning",
    "Program",
    "Results",
    "TraceError",
    "compile",
    "dump",
    "evaluate",
    "get_include",
    "get_library_dir",
    "get_threads",
    "jit",
    "load_bundle",
    "precompile",
    "set_pool_limit",
    "set_threads",
    "stats",
    "trim_pool",
    "wait_for_compiles",
]

__version__: str = _core.version

_contexts: dict[str, Context] = {}


@functools.cache
def _default() -> Context:
    """Return the default context. It reads the KERNA_* variables at first use, not at import."""
    # Threads that come first together each make one, and all keep the same.
    return _contexts.setdefault("default", Context())


def compile(source: str, /) -> Program:
    """Parse a program: NumPy code whose free names are its inputs and whose last line is its outputs.

    Machine code is made at the first call with each new pattern of dtypes and strides.
    """
    if _dynamo.is_tracing():
        _dynamo.leave()
    return _default().compile(source)


def evaluate(
    source: str,
    /,
    *inputs: object,
    out: Any = None,
    local_dict: Scope = None,
    global_dict: Scope = None,
    **named_inputs: object,
) -> Any:
    """Compile and call a program, as in ``evaluate("a + b", a=x, b=y, out=z)``.

    An input that is not passed is looked up in the caller's local variables and then its global ones, or
    in local_dict and global_dict in their place. An array or a number there wins over a constant such as pi.
    Recent programs are remembered, so repeating a text does not parse it again.
    """
    if _dynamo.is_tracing():
        _dynamo.leave_evaluate(source, len(inputs), tuple(named_inputs), local_dict is None)
    program = _default()._recent_program(source)
    if len(inputs) + len(named_inputs) < len(program.input_names) or (
        program._constant_names and _core.may_replace(program, named_inputs, local_dict, global_dict)
    ):
        add_missing(program, inputs, named_inputs, local_dict, global_dict)
    if out is None and not named_inputs:  # A call without keywords is quicker.
        return program(*inputs)
    return program(*inputs, out=out, **named_inputs)


@overload
def jit(
    function: Callable[..., Result], /, *, static: Static = (), strict: bool = False
) -> JitFunction[Result]: ...
@overload
def jit(
    *, static: Static = (), strict: bool = False
) -> Callable[[Callable[..., Result]], JitFunction[Result]]: ...
def jit(function: Callable[..., Any] | None = None, /, *, static: Static = (), strict: bool = False) -> Any:
    """Speed up a NumPy function. It keeps its results and its effects, to the accuracy of Kerna's language.

    A pure function is traced, and runs as one program. In any other, the Python runs at each call, and
    the work on large arrays is fused. One that gains nothing runs plain, with a PerformanceWarning.

    static: the ints and floats, by name or position, whose values a trace may depend on.
    strict: raise TraceError where the function would not run as one program.

    The result takes out= as a program does, and its explain() says how a call runs.

    >>> @kerna.jit(static="center")
    ... def norm(x, center):
    ...     return np.linalg.norm(x - x.mean() if center else x)
    >>> norm(np.array([3.0, 4.0]), center=False)
    np.float64(5.0)
    """
    if function is None:
        return functools.partial(jit, static=static, strict=strict)
    return JitFunction(function, static, strict, _default)


@overload
def precompile(calls: Calls, /, output: Path, *, targets: Targets = None) -> None: ...
@overload
def precompile(calls: Calls, /, output: None = None, *, targets: Targets = None) -> bytes: ...
def precompile(calls: Calls, /, output: Path | None = None, *, targets: Targets = None) -> Any:
    """Compile calls into a bundle, and write it to the path `output`, or else return its bytes.

    calls: a manifest's path, the path or bytes of a bundle to rebuild, an entry as a dict, or a list of
        these. An entry is like {"program": "a + b", "inputs": {"a": "float32[1000,10]", "b": 2.0}}, and may
        hold a Program in place of its text, and a NumPy array in place of a spec.
    targets: one or several, which this CPU need not run. By default, those of a bundle that is rebuilt,
        and else KERNA_TARGET or this CPU's best.
    """
    return _precompile.precompile(calls, output, targets)


def dump(call: Call, /, line: int | None = None, *, stage: Stage = "plan", ranges: Ranges = None) -> str:
    """Return what a recorded call would run, as Program.dump() does for operands at hand.

    call: the text of a manifest's line, an entry as a dict, or the path or bytes of a manifest or a bundle.
    line: the number of the line, from 1, if there are several.
    ranges: a value for any of the line's named ranges. The others take their greatest.
    """
    return _default().dump(call, line, stage=stage, ranges=ranges)


def load_bundle(bundle: Bundle, /) -> None:
    """Add the kernels of a bundle, given as its path or its bytes, to the default context.

    A bundle holds machine code, so load only one that you would run as a program.
    """
    _default().load_bundle(bundle)


def stats() -> dict[str, int]:
    """Return the default context's counters.

    compiles, disk_hits, bundle_hits: kernels generated, loaded from a disk cache and from a bundle.
    plans: calls that met new layouts and were planned.
    compile_ns: time spent generating kernels.
    pool_bytes: memory that is idle in the buffer pool now.
    code_bytes: machine code that is in memory now.
    unproved: plans that failed their proof, and were replaced by a slow one.
    fallbacks: calls that the evaluator served.
    pending_compiles, failed_compiles: kernels that the background has yet to compile, and that it could not.
    """
    return _default().stats()


def wait_for_compiles() -> None:
    """Wait until the kernels that calls have left to the background so far are compiled.

    If any has failed since the last wait, this raises the first failure, and the evaluator goes on serving
    those calls. Without KERNA_JIT=background there is nothing to wait for.
    """
    _default().wait_for_compiles()


def get_threads() -> int:
    """Return how many threads a large call uses."""
    return _default().get_threads()


def set_threads(threads: int, /) -> None:
    """Set how many threads a large call uses. Results do not depend on it."""
    _default().set_threads(threads)


def set_pool_limit(nbytes: int, /) -> None:
    """Set the most idle memory that the buffer pool keeps for later results: 512 MiB by default."""
    _default().set_pool_limit(nbytes)


def trim_pool() -> None:
    """Return the buffer pool's idle memory to the system."""
    _default().trim_pool()


def get_include() -> str:
    """Return the folder to give a C compiler with -I, for <kerna/kerna.h> and the other headers."""
    return os.path.join(get_library_dir(), "include")


def get_library_dir() -> str:
    """Return the folder that holds libkerna, for -L and the run path, or for CMAKE_PREFIX_PATH."""
    return os.path.dirname(os.path.abspath(_core.__file__))
