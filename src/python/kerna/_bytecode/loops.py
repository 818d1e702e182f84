"""Finds loops, and copies them so that a loop which gains nothing from its hooks can go on without them.

A copy works on the same variables and the same stack as the rewritten code. So it can be entered at its head,
and left by any jump or exception.
"""

import dataclasses
import sys
from collections.abc import Callable, Sequence

from kerna._bytecode.assembly import Handler, Step


def find_loops(steps: Sequence[Step]) -> dict[Step, slice]:
    """Return each loop's extent, by its head. It ends with the last jump back to the head."""
    positions = {step: i for i, step in enumerate(steps)}
    return {
        step.target: slice(positions[step.target], i + 1)
        for i, step in enumerate(steps)
        if step.target and "BACKWARD" in step.name and "NO_INTERRUPT" not in step.name
    }


def variables_read(steps: Sequence[Step]) -> dict[str, int]:
    return {step.value: step.argument for step in steps if step.name.startswith("LOAD_FAST")}


def copy_loop(steps: Sequence[Step], extent: slice, rewritten: Callable[[Step], Step]) -> list[Step]:
    """Return a copy that belongs after all the rewritten code. `rewritten` gives where a step is in that."""
    copies = {step: dataclasses.replace(step) for step in steps[extent]}
    exits: list[Step] = []

    def place(step: Step) -> Step:
        return copies.get(step) or rewritten(step)

    def copy_handler(copy: Step) -> Step:
        copy.handler = copy.handler and Handler(place(copy.handler.target), copy.handler.depth_and_lasti)
        return copy

    def leave_to(index: int) -> Step:
        """A branch can only go forwards. FOR_ITER also expects its own end at its target."""
        length = (1 if sys.version_info < (3, 13) else 2) if steps[index].name == "END_FOR" else 0
        target = steps[index + length]
        back = Step("JUMP_BACKWARD_NO_INTERRUPT", target=rewritten(target), position=target.position)
        path = [*(copy_handler(dataclasses.replace(step)) for step in steps[index : index + length]), back]
        exits.extend(path)
        return path[0]

    if extent.stop < len(steps) and steps[extent.stop - 1].name != "JUMP_BACKWARD":
        leave_to(extent.stop)
    for copy in map(copy_handler, copies.values()):
        if copy.target and (copy.target in copies or "BACKWARD" in copy.name):
            copy.target = place(copy.target)
        elif copy.target:
            copy.target = leave_to(steps.index(copy.target))
    return [*copies.values(), *exits]
