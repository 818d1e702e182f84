"""Finds where a function reads each local variable for the last time."""

from collections.abc import Sequence

from kerna._bytecode.assembly import Step

_READS = frozenset(["LOAD_FAST", "LOAD_FAST_CHECK", "LOAD_FAST_AND_CLEAR"])
_WRITES = frozenset(["STORE_FAST", "DELETE_FAST"])
_NEVER_GO_ON = frozenset(
    [
        *("RETURN_VALUE", "RETURN_CONST", "RAISE_VARARGS", "RERAISE"),
        *("JUMP_FORWARD", "JUMP_BACKWARD", "JUMP_BACKWARD_NO_INTERRUPT"),
    ]
)


def last_reads(steps: Sequence[Step]) -> set[Step]:
    """Return the reads after which no path, nor any exception handler, reads the same value again."""
    # A set of variables is a mask, with a bit for each one's index.
    live_before: dict[Step | None, int] = dict.fromkeys([*steps, None], 0)
    live_after: dict[Step, int] = {}
    has_changed = True
    while has_changed:
        has_changed = False
        following = None
        for step in reversed(steps):
            in_handler = live_before[step.handler.target] if step.handler else 0
            live = live_before[step.target] | (0 if step.name in _NEVER_GO_ON else live_before[following])
            live_after[step] = live | in_handler
            if step.name in _READS:
                live |= 1 << step.argument
            elif step.name in _WRITES:
                live &= ~(1 << step.argument)
            live |= in_handler
            has_changed |= live != live_before[step]
            live_before[step], following = live, step
    return {
        step
        for step in steps
        if step.name in ("LOAD_FAST", "LOAD_FAST_CHECK") and not live_after[step] >> step.argument & 1
    }
