"""Contexts, which own the settings, the compiled kernels and the buffer pool."""

import functools
import operator
from typing import Any

from kerna import _core

# A program's memory grows with its text, so evaluate() remembers many short ones and few long ones.
_SHORT_TEXT_LENGTH = 16_384
_SHORT_PROGRAMS = 256
_LONG_PROGRAMS = 2


def _at_least(least: int, value: int, what: str) -> int:
    number = operator.index(value)
    if number < least:
        raise ValueError(f"{what} must be at least {least}, not {number}")
    return number


class Context:
    """Settings, kernels and a buffer pool, apart from those that the module's functions use.

    An option left as None takes its environment variable, and else its default.

    threads: how many threads a large call uses (KERNA_THREADS).
    target: "x86-64-v2", "x86-64-v3", "x86-64-v4" or "aarch64" (KERNA_TARGET). One that this CPU
        cannot run serves Program.dump() only.
    plan: "specialized", or "general" for kernels that serve any layout (KERNA_PLAN).
    pool_bytes: the most idle memory that the buffer pool keeps (KERNA_POOL_BYTES).
    log: whether each plan and compile writes a line to stderr (KERNA_LOG).
    """

    __module__ = "kerna"

    def __init__(
        self,
        *,
        threads: int | None = None,
        target: str | None = None,
        plan: str | None = None,
        pool_bytes: int | None = None,
        log: bool | None = None,
    ):
        # The C options take zero for "not set".
        thread_option = 0 if threads is None else _at_least(1, threads, "threads")
        log_option = 0 if log is None else 1 if log else -1
        self._core = _core.Context(thread_option, target, plan, log_option)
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
        return self._core.compile(source)

    def evaluate(self, source: str, /, *inputs: object, **named_inputs: Any) -> Any:
        """Compile and call a program in this context. See kerna.evaluate()."""
        return self._recent_program(source)(*inputs, **named_inputs)

    def stats(self) -> dict[str, int]:
        """Return this context's counters. See kerna.stats()."""
        return self._core.stats()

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
