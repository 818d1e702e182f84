"""The points at which rewritten code calls Kerna."""

import dataclasses
from collections.abc import Callable
from typing import Any, TypeAlias

Operator: TypeAlias = Callable[..., Any]
# The keywords, the arguments and the callee, which is the order in which the stack takes them.
Call: TypeAlias = tuple[dict[str, Any], tuple[Any, ...], Any]


@dataclasses.dataclass(frozen=True, eq=False, kw_only=True)
class Hooks:
    """Where a hook is None, the code does what it did before."""

    # These take the place of an instruction.
    attribute: Callable[[Any, str], Any]
    identical: Callable[[Any, Any], bool]
    operator: Callable[..., Any] | None = None  # (operands..., function), for all but @ and the updates
    in_place: Callable[[Any, Any, Operator], Any] | None = None
    product: Callable[[Any, Any, Operator], Any] | None = None  # @ and @=
    subscript: Callable[[Any, Any], Any] | None = None  # (container, index)
    assign: Callable[[Any, Any, Any], None] | None = None  # (value, container, index)

    # Takes (callee, arguments, keywords), and returns the call to make instead. The function makes that call
    # itself, so tracebacks, warnings, logging and super() see its frame.
    call: Callable[[Any, tuple[Any, ...], dict[str, Any]], Call]

    # These replace a value on the stack.
    loaded_global: Callable[[Any, str], Any] | None = None  # (value, name)
    inspect: Callable[[Any], Any] | None = None  # before Python looks at it, as a branch does
    keep: Callable[[Any], Any] | None = None  # before Python stores it outside the frame
    unpack: Callable[[Any], Any] | None = None  # before Python takes it apart
    built_tuple: Callable[[Any], Any] | None = None  # unless it is only an index
    release: Callable[[Any], Any] | None = None  # gives a variable's new value, after its last read

    # These only tell.
    effect: Callable[[str], None]  # before what opcodes.EFFECTS describes
    settle: Callable[[], None] | None = None  # after what may write, once its operands are dropped

    # Comes before each round, with an object that stands for the loop. If there is an `is_stand_in` and this
    # returns True, the rest of the loop runs without hooks, once `keep` has replaced its stand-ins.
    loop: Callable[[object], bool | None]
    is_stand_in: Callable[[Any], bool] | None = None

    # Whether the functions that the code defines are rewritten too. Such a function must not escape.
    covers_inner_code: bool = False
