"""The targets and plans that the same cases run on."""

import functools
import os
import platform
import re
from pathlib import Path
from unittest import mock

import kerna

THREAD_COUNTS = (1, 2, 3, 7)

TEST_VARIABLES = {
    # Tests count compiles, and leave the user's own cache alone.
    "KERNA_CACHE_DIR": "",
    # A plan that fails its proof fails its test. Other settings may be given, to run all tests with them.
    "KERNA_TUNING": os.environ.get("KERNA_TUNING", "") + ",strict=on",
}

_X86_LEVELS = {
    "x86-64-v2": {"sse4_2", "popcnt"},
    "x86-64-v3": {"avx2", "bmi2", "f16c", "fma"},
    "x86-64-v4": {"avx512f", "avx512bw", "avx512cd", "avx512dq", "avx512vl"},
}


def _runnable_targets():
    if platform.machine() == "aarch64":
        return ["aarch64"]
    flags = set(re.search(r"^flags\s*:(.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)[1].split())
    return [target for target, needs in _X86_LEVELS.items() if needs <= flags]


TARGETS = _runnable_targets()
FOREIGN_TARGET = "x86-64-v3" if "aarch64" in TARGETS else "aarch64"
MODES = [*TARGETS, "general"]


# With these, arrays of a few KiB take the paths that are meant for many MiB.
SHRUNK = """
    copy_elements=16, small_points=64, short_axis_points=32, lavish_bytes=256, lavish_ratio=2, phase_bytes=64,
    task_cycles=16, part_cycles=32, part_points=16, few_tasks=4, max_tasks=16, task_entries=32,
    l1_tile_bytes=256, l2_tile_bytes=1024, max_tile_bytes=4096, streaming_bytes=512, bypass_bytes=1024,
    run_bytes=128, long_run_bytes=128, cached_run_bytes=32, panel_read_bytes=128, panel_write_bytes=128,
    turn_bytes=32, write_bytes=64, prefetch_bytes=128, far_table_bytes=64, table_prefetch_bytes=128,
    whole_row_bytes=64, total_slots=16, long_row=8, own_code_points=4096, panel_points=16, panel_uses=2,
    packed_points=64, close_stride_bytes=16, close_span_bytes=128, product_depth=64, streamed_depth=4,
    product_block_bytes=4096, least_product_rows=8, product_rows=24, word_depth=4, interior_points=32,
    sorted_values=64, direct_keys=4, private_values=16, private_ratio=2
"""


def tuned_context(settings, **options):
    """A new context, with these settings after those of KERNA_TUNING."""
    with mock.patch.dict(os.environ, KERNA_TUNING=f"{os.environ.get('KERNA_TUNING', '')},{settings}"):
        return kerna.Context(**options)


@functools.cache
def context_for(mode, settings=""):
    """A shared context for a target, or for the general plan on the best one."""
    if mode == "general":
        return tuned_context(settings, target=TARGETS[-1], plan="general")
    return tuned_context(settings, target=mode, plan="specialized")
