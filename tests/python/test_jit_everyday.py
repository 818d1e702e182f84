"""Ordinary NumPy functions keep their results and effects under jit. They are in tools/bench/everyday."""

import importlib
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import kerna
from tiers import WAYS

with pytest.MonkeyPatch.context() as patch:
    patch.syspath_prepend(Path(__file__).parents[2] / "tools/bench")
    everyday = importlib.import_module("everyday")

pytestmark = pytest.mark.filterwarnings("ignore::kerna.PerformanceWarning")


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("name", everyday.CASES)
def test_small(name, way):
    case = everyday.CASES[name]
    everyday.check(WAYS[way](case.function), case.function, case.arguments(everyday.SMALL))


@pytest.mark.parametrize("name", everyday.CASES)
def test_full_size(name):
    case = everyday.CASES[name]
    everyday.check(kerna.jit(case.function), case.function, case.arguments())


@pytest.mark.parametrize(
    "wrong",
    [
        lambda x, state: x + 1e-5,
        lambda x, state: x.astype(np.float32),
        lambda x, state: x[None] + 0,
        lambda x, state: x.tolist(),
        lambda x, state: x,
        lambda x, state: np.negative(x, out=x) * -1,
        lambda x, state: (state.rng.random(), x + 0)[1],
        lambda x, state: state.log["steps"].append(1) or x + 0,
        lambda x, state: setattr(state, "time", np.float64(0)) or x + 0,
    ],
    ids=["value", "dtype", "shape", "type", "alias", "array", "rng", "list", "attribute"],
)
def test_the_check_notices_a_difference(wrong, rng):
    arguments = np.ones(3), SimpleNamespace(rng=rng, log={"steps": []}, time=0.0)
    with pytest.raises(AssertionError):
        everyday.check(wrong, lambda x, state: x + 0, arguments)
