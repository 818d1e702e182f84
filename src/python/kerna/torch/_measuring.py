"""Finds out whether PyTorch's large products are quicker than Kerna's on this machine."""

import functools
import time
from collections.abc import Callable

import torch

import kerna

_ROWS, _WIDTH = 256, 768  # of a typical layer
_SAMPLES = 5
# Kerna's product also does the work around it, so PyTorch's must be quicker by more than this.
_WORTHWHILE_RATIO = 1.12


def best_seconds(function: Callable[[], object]) -> float:
    def sample() -> float:
        start = time.perf_counter()
        function()
        return time.perf_counter() - start

    return min(sample() for _ in range(_SAMPLES))


@functools.cache
def _is_torch_quicker(dtype: torch.dtype, threads: int) -> bool:
    x, weights = torch.ones(_ROWS, _WIDTH, dtype=dtype), torch.ones(_WIDTH, _WIDTH, dtype=dtype).T
    program, result = kerna._default()._recent_program("x @ weights"), torch.empty_like(x)
    ours = best_seconds(lambda: program._run_on_tensors(x.__dlpack_c_exchange_api__, x, weights, result))
    return ours > _WORTHWHILE_RATIO * best_seconds(lambda: torch.mm(x, weights, out=result))


def leaves_products_to_torch(dtype: torch.dtype) -> bool:
    """A bundle serves the programs that were recorded, so these must not depend on timing."""
    context = kerna._default()
    if context._is_recording or context._has_bundles:
        return False
    return _is_torch_quicker(dtype, torch.get_num_threads())
