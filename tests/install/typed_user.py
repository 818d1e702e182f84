"""A user's module, which mypy checks against the installed package's hints. It is never run."""

from typing import assert_type

import numpy as np
from numpy.typing import NDArray

import kerna


@kerna.jit
def doubled(x: NDArray[np.float64]) -> NDArray[np.float64]:
    return x + x


@kerna.jit(static="power")
def total(x: NDArray[np.float64], power: int) -> float:
    return float(np.sum(x**power))


any_function: kerna.JitFunction = total

assert_type(doubled(np.ones(3)), NDArray[np.float64])
assert_type(total(np.ones(3), 2), float)
assert_type(kerna.compile("a + b").input_names, tuple[str, ...])
assert_type(kerna.get_include(), str)
