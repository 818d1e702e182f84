"""Gives writes to traced arrays NumPy's effects, though a program's values never change.

An array and its views share a Memory. A write gives the written tracer a new node, and then each tracer that
it is a view of. Any other view is taken again when it is next read. Where Kerna cannot follow a view, as when
reshape may or may not have copied, the tracers on its other side become stale, and reading one is an error.
"""

from __future__ import annotations

import dataclasses
import re
from typing import TYPE_CHECKING

from kerna._tracing.trace import Node, TraceError

if TYPE_CHECKING:
    from kerna._tracing.tracer import Tracer

# These always give a view, whatever the operand's layout.
_SELF_INVERSES = {"matrix_transpose", "swapaxes", "flip", "asarray", "astype"}
_RESHAPED_BY_UNIT_AXES = {"expand_dims", "squeeze"}
_OTHER_VIEWS = {"transpose", "permute_dims", "moveaxis", "broadcast_to", "diagonal", "linalg.diagonal"}
_READ_ONLY_VIEWS = {"broadcast_to", "diag", "diagonal", "linalg.diagonal", "sliding_window_view"}


@dataclasses.dataclass(eq=False, slots=True)
class Memory:
    is_callers: bool = False
    is_writable: bool = True
    writes: int = 0


@dataclasses.dataclass(frozen=True, slots=True)
class View:
    base: Tracer
    made: Node  # the statement that took it, from the node that the base had then

    @property
    def _function(self) -> str | None:
        """What is applied to the statement's first operand: "[]", a function's name, or None if unknown."""
        if self.made.text.startswith("{}["):
            return "[]"
        call = re.match(r"np\.([\w.]+)\(\{\}[,)]", self.made.text)
        return call[1] if call else None

    @property
    def is_read_only(self) -> bool:
        view: View | None = self
        while view and view._function not in _READ_ONLY_VIEWS:
            view = view.base._view
        return view is not None

    def again(self) -> Node | None:
        """Return the view of what the base holds now, if it is certain to be a view."""
        if self._function not in {"[]", *_SELF_INVERSES, *_RESHAPED_BY_UNIT_AXES, *_OTHER_VIEWS}:
            return None
        return dataclasses.replace(self.made, operands=[self.base._node, *self.made.operands[1:]])

    def written_back(self, new: Node) -> Node | None:
        """Return what the base holds once the view holds `new`, if that is known."""
        old, text, settings = self.base._node, self.made.text, self.made.operands[1:]
        if self._function == "[]":
            return Node(f"{text} = {{}}", [old, *settings, new], old.example, old.facts, updates=True)
        if self._function in _SELF_INVERSES or text == "np.transpose({})":
            return Node(text, [new, *settings], old.example, old.facts)
        if self._function in _RESHAPED_BY_UNIT_AXES:
            return Node("np.reshape({}, {}.shape)", [new, old], old.example, old.facts)
        return None


def refresh(x: Tracer) -> None:
    """Bring a tracer up to date with the writes to its memory."""
    behind = []
    while x._seen_writes != x._memory.writes and x._view:
        behind.append((x, x._view))
        x = x._view.base
    is_current = x._seen_writes == x._memory.writes
    for x, view in reversed(behind):
        node = view.again() if is_current else None
        is_current = node is not None
        if node:
            x._node, x._seen_writes = x._trace.add(node), x._memory.writes
    if not is_current:
        raise TraceError(
            "cannot trace an array that was changed through a view, or a view whose array was changed, where "
            "a function such as reshape or split has made the view: take it again afterwards, or copy it"
        )


def write(x: Tracer, node: Node, what: str) -> None:
    """Give a tracer that is up to date a new value."""
    memory = x._memory
    if not memory.is_writable:
        raise TraceError(
            f"cannot trace {what} on an array from outside the function, or on a view of one, unless it is "
            "a NumPy array and an argument: pass it as one, or change a copy and return that"
        )
    if x._view and x._view.is_read_only:
        raise TraceError(f"cannot trace {what} on a read-only view, such as a diagonal: change a copy")
    changes = [(x, node)]
    while x._view and (in_base := x._view.written_back(node)):
        x, node = x._view.base, x._trace.add(in_base)
        changes.append((x, node))
    if x._view and memory.is_callers:
        raise TraceError(
            f"cannot trace {what} on a view of an argument from a function such as reshape or split: "
            "index the argument itself, or change a copy"
        )
    memory.writes += 1
    for x, node in changes:
        x._node, x._seen_writes = node, memory.writes
