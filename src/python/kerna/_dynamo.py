"""Keeps torch.compile out of Kerna, so that a call within a compiled function just runs.

Dynamo, its front end, reads the Python of every function that is called. So each way into the package begins
with `if _dynamo.is_tracing(): _dynamo.leave()`, which ends Dynamo's graph there. PyTorch is never imported
for this. Most interfaces used here are private: where a release lacks one, Dynamo goes on unhindered.
"""

import contextlib
import functools
import importlib
import sys
import types
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, TypeVar, cast

import kerna

_Function = TypeVar("_Function", bound=Callable[..., Any])

_REASON = "a Kerna call cannot be part of a graph; to keep one graph, wrap it with torch.library.custom_op"

# Dynamo's record of the code that it has rewritten, once it is loaded.
rewritten: Any = None
# torch.compiler.disable, in a release where that is the only way to keep Dynamo out of what a function calls.
_disable: Callable[[Any], Any] | None = None


def _runs_while_tracing(function: _Function) -> _Function:
    """Have Dynamo call the function and not read it, as torch.compiler.assume_constant_result does."""
    vars(function)["_dynamo_marked_constant"] = True
    return function


def _with_inner_code(code: types.CodeType) -> Iterator[types.CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _with_inner_code(constant)


def _own_code() -> Iterator[types.CodeType]:
    modules = [module for name, module in sys.modules.copy().items() if name.partition(".")[0] == "kerna"]
    members = [member for module in modules for member in vars(module).values()]
    members += [method for kind in members if isinstance(kind, type) for method in vars(kind).values()]
    for member in members:
        if isinstance(member, types.FunctionType) and member.__module__.partition(".")[0] == "kerna":
            yield from _with_inner_code(member.__code__)


@_runs_while_tracing
def _meet_dynamo() -> None:
    """Tell Dynamo to compile none of the package's functions and, where it can, nothing that they call."""
    global is_tracing, rewritten, _disable
    with contextlib.suppress(ImportError, AttributeError):
        is_tracing = importlib.import_module("torch.compiler").is_dynamo_compiling
        rewritten = importlib.import_module("torch._dynamo.utils").orig_code_map
        frames = importlib.import_module("torch._dynamo.eval_frame")
        if hasattr(frames, "FrameExecStrategy"):
            skip = frames.FrameExecStrategy(frames.FrameAction.SKIP, frames.FrameAction.SKIP)
            for code in _own_code():
                frames.set_code_exec_strategy(code, skip)
        else:
            for code in _own_code():
                frames.skip_code(code)
            _disable = functools.cache(sys.modules["torch.compiler"].disable)


def _wait_for_dynamo() -> bool:
    if "torch._dynamo" not in sys.modules:
        return False
    _meet_dynamo()
    return True


# Whether Dynamo may be reading the caller, and not running it. Every call pays for this.
is_tracing: Callable[[], bool] = _wait_for_dynamo


def shield(function: _Function) -> _Function:
    """Return a form of the function whose calls of other code, a user's or SciPy's, Dynamo leaves alone."""
    return function if _disable is None else cast(_Function, _disable(function))


def _reader() -> Any:
    """Return Dynamo's state for the function that it is reading on this thread, if any."""
    try:
        return (
            sys.modules["torch._dynamo.symbolic_convert"].InstructionTranslator.current_tx().output.current_tx
        )
    except (KeyError, AttributeError):
        return None


@_runs_while_tracing
def leave() -> None:
    """Make Dynamo give up the function that calls this, which then runs as plain Python."""
    if reader := _reader():
        errors = sys.modules["torch._dynamo.exc"]
        # A function that is being inlined ends its caller's graph. SkipFrame might give up the caller too.
        raise (errors.Unsupported if getattr(reader, "parent", None) else errors.SkipFrame)(_REASON)


@_runs_while_tracing
def leave_evaluate(source: str, count: int, keywords: tuple[str, ...], reads_locals: bool) -> None:
    """Leave, and give up the caller too if the text names its variables: a compiled function keeps none."""
    caller = getattr(_reader(), "parent", None)
    if caller and reads_locals:
        with contextlib.suppress(Exception):  # The call itself will report bad text.
            names = names_to_find(kerna._tracing.trace.parse(source), count, keywords)
            if not names.isdisjoint(_variables(caller.f_code)):
                caller.should_compile_partial_graph = lambda: False
                caller.current_speculation = None
    leave()


def _variables(code: types.CodeType) -> tuple[str, ...]:
    return code.co_varnames + code.co_cellvars


def names_to_find(program: "kerna.Program", count: int, keywords: Iterable[str]) -> set[str]:
    """Return what evaluate() looks up, when it is given this many inputs by position, and these keywords."""
    return {*program.input_names[count:], *program._constant_names}.difference(keywords)


def has_made(code: types.CodeType) -> bool:
    """Whether Dynamo has rewritten this code, or cut it from a function to go on after the end of a graph."""
    return code in rewritten or code.co_name.startswith("torch_dynamo_resume_in")


def check_variables(names: set[str], code: types.CodeType, variables: Mapping[str, object]) -> None:
    """Refuse the variables that code of Dynamo's making has dropped, or may hold earlier values of."""
    for name in _variables(code):
        if name in names and (code in rewritten or name not in variables):
            raise TypeError(f"torch.compile has not kept the variable {name!r}; pass it as {name}={name}")
