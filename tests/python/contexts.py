"""The targets and plans that the same cases run on."""

import functools
import platform
import re
from pathlib import Path

import kerna

THREAD_COUNTS = (1, 2, 3, 7)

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


@functools.cache
def context_for(mode):
    """A shared context for a target, or for the general plan on the best one."""
    if mode == "general":
        return kerna.Context(target=TARGETS[-1], plan="general")
    return kerna.Context(target=mode, plan="specialized")
