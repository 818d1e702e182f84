"""Ordinary scientific NumPy functions, written with no thought of Kerna, and a check of a decorated one.

Each module holds one field. A function comes with a maker of its arguments, `make(rng, scale)`. At scale 1
plain NumPy takes about 5 to 100 ms. No function is chaotic or ill-conditioned on its arguments, so a
difference past the tolerance is not due to rounding.
"""

import copy
import importlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, TypeAlias, TypeVar

import numpy as np

Array: TypeAlias = Any  # NumPy's stubs cannot follow code like this
Rng: TypeAlias = np.random.Generator
Arguments: TypeAlias = tuple[Any, ...]
Maker: TypeAlias = Callable[[Rng, float], Arguments]
Function = TypeVar("Function", bound=Callable[..., Any])

FIELDS = (
    "stencils",
    "linear_algebra",
    "solvers",
    "particles",
    "sampling",
    "networks",
    "statistics",
    "signals",
    "scalar_loops",
)
SMALL = 0.1  # the scale for a quick test


@dataclass(frozen=True)
class Case:
    name: str
    field: str
    function: Callable[..., Any]
    make: Maker

    def arguments(self, scale: float = 1) -> Arguments:
        return self.make(np.random.default_rng(0), scale)


CASES: dict[str, Case] = {}


def case(make: Maker) -> Callable[[Function], Function]:
    """Registers a function, and leaves it as it is."""

    def register(function: Function) -> Function:
        name, field = function.__name__, function.__module__.rpartition(".")[2]
        if name in CASES or name in FIELDS:
            raise ValueError(f"the name {name} is taken")
        CASES[name] = Case(name, field, function, make)
        return function

    return register


def size(full: int, scale: float, least: int = 4) -> int:
    """An extent or a count of steps that is `full` at scale 1."""
    return max(least, round(full * scale))


def select(names: Iterable[str]) -> list[Case]:
    """The cases with these names or in these fields. No names select all."""
    wanted = set(names)
    if unknown := wanted - {*CASES, *FIELDS}:
        raise ValueError(f"no such function or field: {', '.join(sorted(unknown))}")
    return [each for each in CASES.values() if not wanted or wanted & {each.name, each.field}]


def _assert_equal(actual: object, expected: object, where: str) -> None:
    if actual != expected:
        raise AssertionError(f"{where} is {actual!r}, not {expected!r}")


def _assert_close(actual: Array, expected: Array, where: str) -> None:
    _assert_equal(actual.dtype, expected.dtype, f"{where}.dtype")
    _assert_equal(actual.shape, expected.shape, f"{where}.shape")
    if expected.dtype.kind not in "fc":
        np.testing.assert_array_equal(actual, expected, err_msg=where)
        return
    rtol = 1e-7 if np.finfo(expected.dtype).bits >= 64 else 1e-3
    # An element that cancels to nearly zero keeps the rounding errors of the large ones.
    largest = float(np.abs(expected[np.isfinite(expected)]).max(initial=0))
    np.testing.assert_allclose(actual, expected, rtol=rtol, atol=rtol * largest / 100, err_msg=where)


def assert_same(actual: Any, expected: Any, where: str) -> None:
    """The same types, dtypes and shapes, and close values, all the way down."""
    _assert_equal(type(actual), type(expected), f"type({where})")
    if isinstance(expected, np.ndarray | np.generic | float | complex):
        _assert_close(np.asarray(actual), np.asarray(expected), where)
    elif isinstance(expected, tuple | list):
        _assert_equal(len(actual), len(expected), f"len({where})")
        for index, item in enumerate(expected):
            assert_same(actual[index], item, f"{where}[{index}]")
    elif isinstance(expected, dict):
        _assert_equal(list(actual), list(expected), f"list({where})")
        for key, item in expected.items():
            assert_same(actual[key], item, f"{where}[{key!r}]")
    elif isinstance(expected, np.random.Generator):
        assert_same(actual.bit_generator.state, expected.bit_generator.state, f"{where}.bit_generator.state")
    elif hasattr(expected, "tocoo"):  # SciPy caches facts about a sparse array in its attributes
        _assert_equal(actual.shape, expected.shape, f"{where}.shape")
        for part in ("data", "coords"):
            assert_same(getattr(actual.tocoo(), part), getattr(expected.tocoo(), part), f"{where}.{part}")
    elif hasattr(expected, "__dict__") and not callable(expected):
        assert_same(vars(actual), vars(expected), f"vars({where})")
    else:
        _assert_equal(actual, expected, where)


def _shared_memory(result: Any, arguments: Arguments) -> list[tuple[int, int]]:
    """Pairs of positions: an array that was returned, and an argument whose memory it uses."""
    parts = result if isinstance(result, tuple) else (result,)
    return [
        (i, j)
        for i, part in enumerate(parts)
        for j, argument in enumerate(arguments)
        if isinstance(part, np.ndarray) and isinstance(argument, np.ndarray)
        if np.may_share_memory(part, argument)
    ]


def check(
    decorated: Callable[..., Any], plain: Callable[..., Any], arguments: Arguments, calls: int = 2
) -> None:
    """Compares the results and effects of consecutive calls. Each function gets its own arguments."""
    ours, theirs = copy.deepcopy(arguments), copy.deepcopy(arguments)
    actual, expected = [], []
    for call in range(1, calls + 1):
        actual.append(decorated(*ours))
        expected.append(plain(*theirs))
        # Earlier results are compared again, as a later call must not write over them.
        assert_same(actual, expected, f"results_after_call_{call}")
        assert_same(ours, theirs, f"arguments_after_call_{call}")
        shared = _shared_memory(actual[-1], ours), _shared_memory(expected[-1], theirs)
        _assert_equal(*shared, f"the memory that the result of call {call} shares with the arguments")


for _field in FIELDS:
    importlib.import_module(f"{__name__}.{_field}")
