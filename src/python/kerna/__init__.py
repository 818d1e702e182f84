"""Kerna compiles NumPy expressions to machine code made for the operands at hand.

>>> import numpy as np, kerna
>>> center = kerna.compile("x - mean(x, axis=-1, keepdims=True)")
>>> center(np.array([1.0, 2.0, 6.0]))
array([-2., -1.,  3.])
"""

import functools
from typing import Any

from kerna import _core
from kerna._context import Context
from kerna._core import Program
from kerna._results import Results

__all__ = [
    "Context",
    "Program",
    "Results",
    "compile",
    "evaluate",
    "get_threads",
    "set_pool_limit",
    "set_threads",
    "stats",
    "trim_pool",
]

__version__: str = _core.version


@functools.cache
def _default() -> Context:
    """Return the default context. It reads the KERNA_* variables at first use, not at import."""
    return Context()


def compile(source: str, /) -> Program:
    """Parse a program: NumPy code whose free names are its inputs and whose last line is its outputs.

    Machine code is made at the first call with each new pattern of dtypes and strides.
    """
    return _default().compile(source)


def evaluate(source: str, /, *inputs: object, **named_inputs: Any) -> Any:
    """Compile and call a program, as in ``evaluate("a + b", a=x, b=y, out=z)``.

    Recent programs are remembered, so repeating a text does not parse it again.
    """
    return _default()._recent_program(source)(*inputs, **named_inputs)


def stats() -> dict[str, int]:
    """Return the default context's counters.

    compiles, disk_hits, bundle_hits: kernels generated, loaded from a disk cache and from a bundle.
    plans: calls that met new layouts and were planned.
    compile_ns: time spent generating kernels.
    pool_bytes: memory that is idle in the buffer pool now.
    """
    return _default().stats()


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
