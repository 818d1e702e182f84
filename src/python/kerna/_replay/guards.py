"""What must still hold for a trace to stand for its function, compiled into one Python function.

A guard reaches a value as the function did, from a global or an argument, and holds no reference to it. The
text of the compiled function has only Kerna's own templates and numbered names.
"""

import types
from collections.abc import Callable, Sequence
from typing import Any, NewType, TypeAlias

from kerna import _core
from kerna._kinds import MISSING, class_attribute, exactly
from kerna._tracing.trace import TraceError

# The name of a variable or a constant of the compiled function.
Slot = NewType("Slot", str)
# Takes a call's statics and inputs. Returns the captured arrays, or None if the trace does not hold.
Check: TypeAlias = Callable[[list[Any], list[Any]], list[Any] | None]

_MOST_LINES = 4000

_HELPERS = {
    "MISSING": MISSING,
    "class_attribute": class_attribute,
    "exactly": exactly,
    "layout_of": _core.layout_of,
    # What the language's text for arithmetic on Python's numbers may name.
    "np": types.SimpleNamespace(abs=abs, inf=float("inf"), nan=float("nan")),
}


class Guards:
    def __init__(self) -> None:
        self._lines: dict[str, str] = {}  # by expression, so that none is repeated
        self._slots: dict[str, Slot] = {}
        self._constants: dict[int, tuple[Slot, object]] = {}  # by id

    def constant(self, value: object) -> Slot:
        return self._constants.setdefault(id(value), (Slot(f"c{len(self._constants)}"), value))[0]

    def _add(self, expression: str, line: str) -> None:
        if len(self._lines) >= _MOST_LINES:
            raise TraceError("cannot trace a function that reads so many values from outside")
        self._lines.setdefault(expression, line)

    def read(self, template: str, *operands: Slot) -> Slot:
        """Return the slot that holds an expression's value."""
        expression = template.format(*operands)
        slot = self._slots.setdefault(expression, Slot(f"v{len(self._slots)}"))
        self._add(f"= {expression}", f"{slot} = {expression}")
        return slot

    def require(self, template: str, *operands: Slot) -> None:
        expression = template.format(*operands)
        self._add(expression, f"if not ({expression}): return None")

    def require_identity(self, slot: Slot, value: object) -> None:
        self.require("{} is {}", slot, self.constant(value))

    def require_class(self, slot: Slot, value: object) -> None:
        self.require("type({}) is {}", slot, self.constant(type(value)))

    def require_atom(self, slot: Slot, atom: object) -> None:
        template = "{0} is {1} or (type({0}) is type({1}) and exactly({0}) == {2})"
        self.require(template, slot, self.constant(atom), self.constant(exactly(atom)))

    def compile(self, captured: Sequence[Slot]) -> Check:
        body = "".join(f"        {line}\n" for line in self._lines.values())
        source = (
            f"def check(statics, inputs):\n    try:\n{body}        return [{', '.join(captured)}]\n"
            "    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError):\n"
            "        return None\n"
        )
        namespace: dict[str, Any] = {**_HELPERS, **dict(self._constants.values())}
        exec(compile(source, "<kerna guards>", "exec"), namespace)
        check: Check = namespace.pop("check")
        return check
