"""Dumps a call that a manifest has recorded."""

import operator
from collections.abc import Mapping
from typing import Literal, TypeAlias

from kerna import _core
from kerna._precompile import Call, as_manifests

Stage: TypeAlias = Literal["tensors", "plan", "ir", "opt", "asm"]
Ranges: TypeAlias = Mapping[str, int] | None


def dump_line(context: _core.Context, call: Call, line: int | None, stage: Stage, ranges: Ranges) -> str:
    if line is not None and operator.index(line) < 1:
        raise ValueError(f"lines count from 1, so line cannot be {line}")
    if isinstance(call, _core.Program):
        raise TypeError("dump() takes a recorded call; for a program, use program.dump(*inputs)")
    is_pasted = isinstance(call, str) and (call.lstrip().startswith("{") or "; call: {" in call)
    (manifest,) = as_manifests([str(call).encode() if is_pasted else call])
    return context.dump_line(manifest, line or 0, stage, dict(ranges or {}))
