"""Puts calls of hooks into a function's code.

A call in CPython takes two slots of the stack besides its arguments, and one of them is often empty. No hook
could be passed an empty slot, so rewritten code fills it with _EMPTY until just before the call.
"""

import dataclasses
import functools
import inspect
import itertools
import operator
import sys
import types
from collections.abc import Callable
from typing import Any, TypeAlias

from kerna._bytecode import opcodes
from kerna._bytecode.assembly import Handler, Step, assemble, disassemble
from kerna._bytecode.hooks import Call, Hooks
from kerna._bytecode.liveness import last_reads
from kerna._bytecode.loops import copy_loop, find_loops, variables_read
from kerna._kinds import MISSING, class_attribute

Steps: TypeAlias = list[Step]

_EMPTY = object()
_IS_EMPTY_SLOT_ON_TOP = sys.version_info >= (3, 13)
_BRANCH = "POP_JUMP_FORWARD" if sys.version_info < (3, 12) else "POP_JUMP"
_EXTRA_STACK = 4
_IS_ASYNC = inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR | inspect.CO_ITERABLE_COROUTINE
# Code that names one of these may have its variables read from outside, as numexpr's evaluate() does.
_FRAME_READERS = frozenset(
    ["locals", "vars", "eval", "exec", "evaluate", "query", "f_locals", "breakpoint", "set_trace"]
)


class RewriteError(Exception):
    """Code cannot be rewritten. The message completes a sentence that starts with "it"."""


def _simple_steps(code: types.CodeType) -> Steps:
    """Return the code's steps, with no pairs, no borrowed variables, and each intrinsic by its own name."""
    steps = []
    for step in disassemble(code):
        steps.append(step)
        if step.name in opcodes.PAIRS:
            first, second = opcodes.PAIRS[step.name]
            steps.append(
                dataclasses.replace(step, name=second, argument=step.argument & 15, value=step.value[1])
            )
            step.name, step.argument, step.value = first, step.argument >> 4, step.value[0]
        elif step.name == "LOAD_FAST_BORROW":
            step.name = "LOAD_FAST"
    return steps


def _meaning(step: Step) -> str:
    return step.symbol if step.name == "CALL_INTRINSIC_1" else step.name


class _Rewriter:
    def __init__(self, code: types.CodeType, hooks: Hooks):
        self._code, self._hooks = code, hooks
        self._constants = [
            rewrite(x, hooks) if hooks.covers_inner_code and isinstance(x, types.CodeType) else x
            for x in code.co_consts
        ]
        self._added: dict[int, int] = {}  # the index of each new constant, by its id
        self._steps = _simple_steps(code)
        self._following = dict(itertools.pairwise(self._steps))
        self._last_reads = last_reads(self._steps) if hooks.release else set()
        self._keywords: tuple[str, ...] = ()  # of the next call
        self._has_started = False
        self._constants_on_top = 0  # of the stack, which need no hook

    def finish(self) -> types.CodeType:
        loops = find_loops(self._steps)
        bail_outs = {head: Step("NOP") for head in loops} if self._hooks.is_stand_in else {}
        replacements = {}
        targets = {step.target for step in self._steps}
        for step in self._steps:
            self._constants_on_top *= step not in targets
            question = self._loop_head(bail_outs.get(step)) if step in loops else []
            replacements[step] = [*question, *self._replace(step)] or [Step("NOP")]
            is_constant = step.name in ("LOAD_CONST", "LOAD_SMALL_INT")
            self._constants_on_top = self._constants_on_top + 1 if is_constant else 0

        def rewritten(step: Step) -> Step:
            return replacements[step][0]

        def place(steps: Steps, old: Step) -> Steps:
            handler = old.handler and Handler(rewritten(old.handler.target), old.handler.depth_and_lasti)
            for step in steps:
                step.position, step.handler = old.position, handler
                if step.target in replacements:
                    step.target = rewritten(step.target)
            return steps

        result = [step for old, steps in replacements.items() for step in place(steps, old)]
        for head, start in bail_outs.items():
            result += place([start, *self._replace_stand_ins(self._steps[loops[head]])], head)
            result += copy_loop(self._steps, loops[head], rewritten)
        return assemble(self._code, result, self._constants, _EXTRA_STACK)

    # Loops

    def _loop_head(self, bail_out: Step | None) -> Steps:
        ask = self._apply(self._hooks.loop, 0, object())
        return [*ask, Step(f"{_BRANCH}_IF_TRUE", target=bail_out) if bail_out else Step("POP_TOP")]

    def _replace_stand_ins(self, loop: Steps) -> Steps:
        """A variable may be unset, so only those that the frame says hold stand-ins are touched."""
        variables = variables_read(loop)
        steps = self._apply(_stand_ins_of_caller, 0, self._hooks.is_stand_in)
        for name, index in variables.items():
            skip = Step("NOP")
            steps += [Step("COPY", 1), *self._apply(operator.contains, 1, name)]
            steps += [Step(f"{_BRANCH}_IF_FALSE", target=skip), Step("LOAD_FAST", index)]
            steps += [*self._filter(self._hooks.keep, 1), Step("STORE_FAST", index), skip]
        return [*steps, Step("POP_TOP")]

    # Pieces

    def _load(self, value: object) -> Step:
        if id(value) not in self._added:
            self._added[id(value)] = len(self._constants)
            self._constants.append(value)
        return Step("LOAD_CONST", self._added[id(value)])

    @staticmethod
    def _sink(depth: int) -> Steps:
        """Move the top of the stack beneath this many values."""
        return [Step("SWAP", slot) for slot in range(depth + 1, 1, -1)]

    def _apply(self, function: object, count: int, *constants: object) -> Steps:
        """Replace this many values with the function's result on them and the constants."""
        others = count + len(constants) - 1  # The first argument takes the slot of `self`.
        prelude = [Step("PRECALL", others)] if sys.version_info < (3, 12) else []
        loads = map(self._load, constants)
        return [self._load(function), *self._sink(count), *loads, *prelude, Step("CALL", others)]

    def _filter(self, hook: object, depth: int) -> Steps:
        """Replace the value at this depth, where 1 is the top."""
        if hook is None:
            return []
        if depth == 1:
            return self._apply(hook, 1)
        return [Step("SWAP", depth), *self._apply(hook, 1), Step("SWAP", depth)]

    def _filter_top(self, hook: object, count: int) -> Steps:
        depths = range(count, self._constants_on_top, -1)
        return [step for depth in depths for step in self._filter(hook, depth)]

    def _tell(self, hook: object, what: object) -> Steps:
        return [*self._apply(hook, 0, what), Step("POP_TOP")]

    def _settle(self) -> Steps:
        return self._tell(operator.call, self._hooks.settle) if self._hooks.settle else []

    def _as_callee(self, is_callee: object) -> Steps:
        """Add the empty slot that goes with a callee."""
        return [self._load(_EMPTY), *self._sink(not _IS_EMPTY_SLOT_ON_TOP)] if is_callee else []

    def _make_call(self) -> Steps:
        """Make the Call that is on top of the stack."""
        empty_slot = [Step("PUSH_NULL"), *self._sink(2 if _IS_EMPTY_SLOT_ON_TOP else 3)]
        call = Step("CALL_FUNCTION_EX", int(sys.version_info < (3, 14)))
        return [Step("UNPACK_SEQUENCE", 3), *empty_slot, call, *self._settle()]

    # Instructions

    def _replace(self, step: Step) -> Steps:
        name, hooks = _meaning(step), self._hooks
        kept = dataclasses.replace(step)
        before = []
        if name in opcodes.INSPECTING:
            before += self._filter_top(hooks.inspect, opcodes.INSPECTING[name](step.argument))
        if name in opcodes.KEEPING:
            before += self._filter_top(hooks.keep, opcodes.KEEPING[name](step.argument))
        if name in opcodes.EFFECTS:
            before += self._tell(hooks.effect, opcodes.EFFECTS[name])
        if name == "STORE_DEREF" and step.value in self._code.co_freevars:
            before += self._tell(hooks.effect, "sets a variable of a closure")
        if name in opcodes.UNARY:
            return self._apply(hooks.operator, 1, opcodes.UNARY[name]) if hooks.operator else [kept]
        if special := getattr(self, f"_on_{name.lower()}", None):
            steps: Steps | None = special(step)
            return [kept] if steps is None else steps
        tables = opcodes.UNTOUCHED, opcodes.INSPECTING, opcodes.KEEPING, opcodes.EFFECTS
        if any(name in table for table in tables):
            return [*before, kept]
        raise RewriteError(f"uses the instruction {name}, which Kerna does not follow")

    # Each returns the steps that replace an instruction, or None to keep it.

    def _on_resume(self, step: Step) -> Steps | None:
        """A parameter that a closure uses has just been put into a cell."""
        if self._has_started or not self._hooks.keep:
            return None
        self._has_started = True
        arguments = inspect.getargs(self._code)
        names = {*arguments.args, arguments.varargs}
        steps = [dataclasses.replace(step)]
        for index, name in enumerate(self._code.co_varnames):
            if name in names and name in self._code.co_cellvars:
                steps += [
                    Step("LOAD_DEREF", index),
                    *self._filter(self._hooks.keep, 1),
                    Step("STORE_DEREF", index),
                ]
        return steps

    def _on_load_fast(self, step: Step) -> Steps | None:
        if step not in self._last_reads or step.value in self._code.co_cellvars + self._code.co_freevars:
            return None
        release = [Step("COPY", 1), *self._apply(self._hooks.release, 1), Step("STORE_FAST", step.argument)]
        return [Step(step.name, step.argument), *release]

    _on_load_fast_check = _on_load_fast

    def _on_push_null(self, step: Step) -> Steps | None:
        """From Python 3.15 on, an iterator has a second slot too."""
        return None if self._following[step].name == "FOR_ITER" else [self._load(_EMPTY)]

    def _on_load_global(self, step: Step) -> Steps:
        hook = self._hooks.loaded_global
        seen = self._apply(hook, 1, step.value) if hook else []
        return [Step("LOAD_GLOBAL", step.argument & ~1), *seen, *self._as_callee(step.argument & 1)]

    def _on_load_attr(self, step: Step) -> Steps:
        is_method = step.name == "LOAD_METHOD" or (sys.version_info >= (3, 12) and step.argument & 1)
        return [*self._apply(self._hooks.attribute, 1, step.value), *self._as_callee(is_method)]

    _on_load_method = _on_load_attr

    def _on_load_super_attr(self, step: Step) -> Steps:
        """The stack has `super`, the class and the instance."""
        made = [Step("BUILD_TUPLE", 3), *self._apply(_caller(self._hooks), 1, ()), *self._make_call()]
        found = self._apply(self._hooks.attribute, 1, step.value)
        return [*made, *found, *self._as_callee(step.argument & 1)]

    def _on_load_special(self, step: Step) -> Steps:
        """Python may call __exit__ by itself, so its two slots must work as they are."""
        before = [
            *self._filter(self._hooks.keep, 1),
            *self._tell(self._hooks.effect, opcodes.EFFECTS["BEFORE_WITH"]),
        ]
        bound = self._apply(_special_method, 1, step.symbol)
        return [*before, *bound, self._load(operator.call), *self._sink(1)]

    def _on_push_exc_info(self, step: Step) -> Steps:
        return [Step("PUSH_EXC_INFO"), *self._tell(self._hooks.effect, "handles an exception")]

    def _on_build_tuple(self, step: Step) -> Steps | None:
        user = self._following[step]
        if user.name in ("BINARY_SUBSCR", "STORE_SUBSCR") or user.symbol == "[]":
            return None
        return [Step(step.name, step.argument), *self._filter(self._hooks.built_tuple, 1)]

    def _on_unpack_sequence(self, step: Step) -> Steps:
        return [*self._filter(self._hooks.unpack, 1), Step(step.name, step.argument)]

    def _on_binary_op(self, step: Step) -> Steps | None:
        if step.symbol == "[]":
            return self._on_binary_subscr(step)
        is_product = step.symbol.startswith("@")
        if step.symbol in opcodes.IN_PLACE:
            hook = self._hooks.product if is_product else self._hooks.in_place
            return [*self._apply(hook, 2, opcodes.IN_PLACE[step.symbol]), *self._settle()] if hook else None
        hook = self._hooks.product if is_product else self._hooks.operator
        return self._apply(hook, 2, opcodes.BINARY[step.symbol]) if hook else None

    def _on_compare_op(self, step: Step) -> Steps | None:
        if not self._hooks.operator:
            return None
        steps = self._apply(self._hooks.operator, 2, opcodes.BINARY[step.value])
        if step.symbol.startswith("bool("):
            steps += [*self._filter(self._hooks.inspect, 1), Step("TO_BOOL")]
        return steps

    def _on_is_op(self, step: Step) -> Steps:
        return [*self._apply(self._hooks.identical, 2), *([Step("UNARY_NOT")] if step.argument else [])]

    def _on_contains_op(self, step: Step) -> Steps:
        return [*self._filter_top(self._hooks.inspect, 2), Step(step.name, step.argument)]

    def _on_binary_subscr(self, step: Step) -> Steps | None:
        return self._apply(self._hooks.subscript, 2) if self._hooks.subscript else None

    def _on_store_subscr(self, step: Step) -> Steps | None:
        hook = self._hooks.assign
        return [*self._apply(hook, 3), Step("POP_TOP"), *self._settle()] if hook else None

    def _with_slice(self, rest: Steps | None) -> Steps | None:
        return rest and [*self._filter_top(self._hooks.keep, 2), Step("BUILD_SLICE", 2), *rest]

    def _on_binary_slice(self, step: Step) -> Steps | None:
        return self._with_slice(self._on_binary_subscr(step))

    def _on_store_slice(self, step: Step) -> Steps | None:
        return self._with_slice(self._on_store_subscr(step))

    def _on_kw_names(self, step: Step) -> Steps:
        self._keywords = self._code.co_consts[step.argument]
        return []

    def _on_precall(self, step: Step) -> Steps:
        return []

    def _on_call(self, step: Step) -> Steps:
        keywords, self._keywords = self._keywords, ()
        slots = Step("BUILD_TUPLE", step.argument + 2)
        return [slots, *self._apply(_caller(self._hooks), 1, keywords), *self._make_call()]

    def _on_call_kw(self, step: Step) -> Steps:
        """The keywords are on top of the stack."""
        count = step.argument + 2
        slots = [*self._sink(count), Step("BUILD_TUPLE", count), Step("SWAP", 2)]
        return [*slots, *self._apply(_caller(self._hooks), 2), *self._make_call()]

    def _on_call_function_ex(self, step: Step) -> Steps:
        has_keywords = sys.version_info >= (3, 14) or step.argument & 1
        keywords = [] if has_keywords else [self._load(_EMPTY)]
        call = self._apply(_call_with_stars, 4, self._hooks)
        return [*keywords, *self._filter(self._hooks.unpack, 2), *call, *self._make_call()]


@functools.cache
def _caller(hooks: Hooks) -> Callable[[tuple[Any, ...], tuple[str, ...]], Call]:
    call = hooks.call

    def take_slots(slots: tuple[Any, ...], keywords: tuple[str, ...]) -> Call:
        if slots[0] is _EMPTY:
            callee, args = slots[1], slots[2:]
        else:
            callee, args = slots[0], slots[2:] if slots[1] is _EMPTY else slots[1:]
        if not keywords:
            return call(callee, args, {})
        count = len(args) - len(keywords)
        return call(callee, args[:count], dict(zip(keywords, args[count:], strict=True)))

    return take_slots


def _call_with_stars(first: Any, second: Any, args: Any, keywords: Any, hooks: Hooks) -> Call:
    return hooks.call(
        second if first is _EMPTY else first, tuple(args), {} if keywords is _EMPTY else keywords
    )


def _stand_ins_of_caller(is_stand_in: Callable[[Any], bool]) -> set[str]:
    variables = sys._getframe(1).f_locals
    names = {name for name, value in variables.items() if is_stand_in(value)}
    if type(variables) is dict:  # Before Python 3.13 it is a snapshot, which would keep the values alive.
        variables.clear()
    return names


def _special_method(owner: object, name: str) -> Any:
    found = class_attribute(type(owner), name)
    if found is MISSING:
        raise TypeError(f"{type(owner).__name__!r} object does not support the context manager protocol")
    return found.__get__(owner, type(owner)) if hasattr(type(found), "__get__") else found


@functools.lru_cache(2048)
def _rewrite(code: types.CodeType, file: str, name: str, hooks: Hooks) -> types.CodeType | str:
    """Return the new code, or else the reason. Code that differs only in its file or name compares equal."""
    if not opcodes.IS_KNOWN_PYTHON:
        return "runs on a version of Python whose bytecode this release of Kerna does not know"
    if code.co_flags & _IS_ASYNC:
        return "is a coroutine"
    if readers := _FRAME_READERS.intersection(code.co_names):
        return f"uses {min(readers)}, which may read its variables by name"
    try:
        return _Rewriter(code, hooks).finish()
    except RewriteError as error:
        return str(error)


def rewrite(code: types.CodeType, hooks: Hooks) -> types.CodeType:
    """Return code that does the same, by way of the hooks."""
    result = _rewrite(code, code.co_filename, code.co_qualname, hooks)
    if isinstance(result, str):
        raise RewriteError(result)
    return result
