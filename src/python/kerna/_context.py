"""Contexts, which own the settings, the compiled kernels and the buffer pool."""

import atexit
import functools
import operator
import os
from collections.abc import Callable, Iterable
from typing import Any, Literal, TypeAlias, cast, overload

from kerna import _core, _dynamo
from kerna._arguments import Static
from kerna._jit import JitFunction
from kerna._lines import Ranges, Stage, dump_line
from kerna._precompile import Call, Calls, Path, Targets, precompile
from kerna._scope import Scope, add_missing

Bundle: TypeAlias = Path | bytes | bytearray | memoryview

# A program's memory grows with its text, so evaluate() remembers many short ones and few long ones.
_SHORT_TEXT_LENGTH = 16_384
_SHORT_PROGRAMS = 256
_LONG_PROGRAMS = 2

# Lines from the background reach `logging` at the end of the next call, and there may be none.
atexit.register(_core.flush_log)


def _at_least(least: int, value: int, what: str) -> int:
    number = operator.index(value)
    if number < least:
        raise ValueError(f"{what} must be at least {least}, not {number}")
    return number


# The C options take zero for "not set", and a negative number for "no" or "none".


def _switch(value: bool | None, what: str) -> int:
    if isinstance(value, str):  # such as "off", which is true
        raise TypeError(f"{what} must be True, False or None, not {value!r}")
    return 0 if value is None else 1 if value else -1


def _limit(nbytes: int | None, what: str) -> int:
    return 0 if nbytes is None else _at_least(0, nbytes, what) or -1


def _path(path: Path | None) -> bytes | None:
    return None if path is None else os.fsencode(path)


class Context:
    """Settings, kernels and a buffer pool, apart from those that the module's functions use.

    An option left as None takes its environment variable, and else its default.

    threads: how many threads a large call uses (KERNA_THREADS).
    target: "x86-64-v2", "x86-64-v3", "x86-64-v4" or "aarch64" (KERNA_TARGET). One that this CPU
        cannot run serves Program.dump() only.
    plan: "specialized", or "general" to run every call on the slower evaluator (KERNA_PLAN).
    pool_bytes: the most idle memory that the buffer pool keeps (KERNA_POOL_BYTES).
    log: True prints the log on stderr (KERNA_LOG). The logger "kerna" gets it too, unless this is False.
    cache_dir: the folder of the disk cache, or "" for none (KERNA_CACHE_DIR).
    cache_bytes: the most that the disk cache holds; with 0 it is only read (KERNA_CACHE_BYTES).
    code_bytes: the most machine code kept in memory for no call (KERNA_CODE_BYTES).
    bundles: a bundle to load, as its path or its bytes, or a list of them (KERNA_BUNDLES).
    record: a manifest to append new calls to, or "" for none (KERNA_RECORD).
    jit: whether to compile kernels that are missing. If not, LLVM is never loaded. With "background",
        a thread compiles them while the slower evaluator serves the calls (KERNA_JIT).
    perf: whether kernels appear by name in Linux's perf (KERNA_PERF).
    """

    __module__ = "kerna"

    def __init__(
        self,
        *,
        threads: int | None = None,
        target: str | None = None,
        plan: Literal["specialized", "general"] | None = None,
        pool_bytes: int | None = None,
        log: bool | None = None,
        cache_dir: Path | None = None,
        cache_bytes: int | None = None,
        code_bytes: int | None = None,
        bundles: Bundle | Iterable[Bundle] | None = None,
        record: Path | None = None,
        jit: bool | Literal["background"] | None = None,
        perf: bool | None = None,
    ):
        if _dynamo.is_tracing():
            _dynamo.leave()
        self._cache_bytes = _limit(cache_bytes, "cache_bytes")
        if isinstance(jit, str) and jit != "background":
            raise TypeError(f"jit must be True, False or None, or else 'background', not {jit!r}")
        self._core = _core.Context(
            threads=0 if threads is None else _at_least(1, threads, "threads"),
            target=target,
            plan=plan,
            log=_switch(log, "log"),
            cache_dir=_path(cache_dir),
            cache_bytes=self._cache_bytes,
            code_bytes=_limit(code_bytes, "code_bytes"),
            bundles=None if bundles is None else b"",
            record=_path(record),
            jit=1 if isinstance(jit, str) else _switch(jit, "jit"),
            background=isinstance(jit, str),
            perf=_switch(perf, "perf"),
        )
        self._is_recording = bool(os.environ.get("KERNA_RECORD") if record is None else record)
        self._has_bundles = bundles is None and bool(os.environ.get("KERNA_BUNDLES"))
        is_one = isinstance(bundles, str | os.PathLike | bytes | bytearray | memoryview)
        for bundle in cast(Iterable[Bundle], [bundles] if is_one and bundles != "" else bundles or ()):
            self.load_bundle(bundle)
        if pool_bytes is not None:
            self.set_pool_limit(pool_bytes)
        self._short_program = functools.lru_cache(_SHORT_PROGRAMS)(self._core.compile)
        self._long_program = functools.lru_cache(_LONG_PROGRAMS)(self._core.compile)

    def __repr__(self) -> str:
        return f"<kerna.Context for {self.target}, threads={self.get_threads()}>"

    @property
    def target(self) -> str:
        """The instruction set that kernels are made for."""
        return self._core.target()

    def compile(self, source: str, /) -> _core.Program:
        """Parse a program that runs in this context. See kerna.compile()."""
        if _dynamo.is_tracing():
            _dynamo.leave()
        return self._core.compile(source)

    def evaluate(
        self,
        source: str,
        /,
        *inputs: object,
        out: Any = None,
        local_dict: Scope = None,
        global_dict: Scope = None,
        **named_inputs: object,
    ) -> Any:
        """Compile and call a program in this context. See kerna.evaluate()."""
        if _dynamo.is_tracing():
            _dynamo.leave_evaluate(source, len(inputs), tuple(named_inputs), local_dict is None)
        program = self._recent_program(source)
        if len(inputs) + len(named_inputs) < len(program.input_names) or (
            program._constant_names and _core.may_replace(program, named_inputs, local_dict, global_dict)
        ):
            add_missing(program, inputs, named_inputs, local_dict, global_dict)
        if out is None and not named_inputs:  # A call without keywords is quicker.
            return program(*inputs)
        return program(*inputs, out=out, **named_inputs)

    @overload
    def jit(
        self, function: Callable[..., Any], /, *, static: Static = (), strict: bool = False
    ) -> JitFunction: ...
    @overload
    def jit(
        self, /, *, static: Static = (), strict: bool = False
    ) -> Callable[[Callable[..., Any]], JitFunction]: ...
    def jit(
        self, function: Callable[..., Any] | None = None, /, *, static: Static = (), strict: bool = False
    ) -> Any:
        """Speed up a NumPy function with programs that run in this context. See kerna.jit()."""
        if function is None:
            return functools.partial(self.jit, static=static, strict=strict)
        return JitFunction(function, static, strict, lambda: self)

    @overload
    def precompile(self, calls: Calls, /, output: Path, *, targets: Targets = None) -> None: ...
    @overload
    def precompile(self, calls: Calls, /, output: None = None, *, targets: Targets = None) -> bytes: ...
    def precompile(self, calls: Calls, /, output: Path | None = None, *, targets: Targets = None) -> Any:
        """Make a bundle with this context's threads and disk cache, by default for its target.

        See kerna.precompile().
        """
        return precompile(
            calls,
            output,
            targets,
            threads=self.get_threads(),
            target=self.target,
            cache_dir=self._core.cache_dir(),
            cache_bytes=self._cache_bytes,
        )

    def dump(
        self, call: Call, /, line: int | None = None, *, stage: Stage = "plan", ranges: Ranges = None
    ) -> str:
        """Return what a recorded call would run in this context. See kerna.dump()."""
        return dump_line(self._core, call, line, stage, ranges)

    def load_bundle(self, bundle: Bundle, /) -> None:
        """Add a bundle's kernels to this context. See kerna.load_bundle()."""
        if isinstance(bundle, str | os.PathLike):
            os.stat(bundle)  # for the kind of OSError that callers expect
            self._core.load_bundle(os.fsencode(bundle))
        else:
            self._core.load_bundle_bytes(bundle)
        self._has_bundles = True

    def stats(self) -> dict[str, int]:
        """Return this context's counters. See kerna.stats()."""
        return self._core.stats()

    def wait_for_compiles(self) -> None:
        """Wait for this context's compiles in the background. See kerna.wait_for_compiles()."""
        self._core.wait_for_compiles()

    def get_threads(self) -> int:
        """Return how many threads a large call uses."""
        return self._core.get_threads()

    def set_threads(self, threads: int, /) -> None:
        """Set how many threads a large call uses. Results do not depend on it."""
        self._core.set_threads(_at_least(1, threads, "threads"))

    def set_pool_limit(self, nbytes: int, /) -> None:
        """Set the most idle memory that the buffer pool keeps."""
        self._core.set_pool_limit(_at_least(0, nbytes, "the pool limit"))

    def trim_pool(self) -> None:
        """Return the buffer pool's idle memory to the system."""
        self._core.trim_pool()

    def _recent_program(self, source: object) -> _core.Program:
        if not isinstance(source, str):
            raise TypeError(f"a program is a str, not {type(source).__name__}")
        return (
            self._short_program(source) if len(source) <= _SHORT_TEXT_LENGTH else self._long_program(source)
        )
