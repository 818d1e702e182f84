"""Tells which operators of compiled graphs are left to PyTorch, and their share of the time."""

import contextlib
import contextvars
import dataclasses
import time
from collections.abc import Iterator
from typing import Any

import torch


@dataclasses.dataclass
class Row:
    calls: int = 0
    seconds: float = 0


class Profile:
    """The calls of compiled graphs within `profile()`. Printing it gives a table.

    programs: the calls of Kerna's programs, and their time.
    fallbacks: the same for each operator that PyTorch ran, by its name and the reason.
    """

    __module__ = "kerna.torch"

    def __init__(self) -> None:
        self.programs = Row()
        self.fallbacks: dict[tuple[str, str], Row] = {}

    def run(self, graph: torch.fx.GraphModule, arguments: list[Any]) -> Any:
        return _Timer(graph, self).run(arguments)

    def __str__(self) -> str:
        rows = sorted(self.fallbacks.items(), key=lambda item: -item[1].seconds)
        named = [("Kerna's programs", self.programs), *((f"{name}: {why}", row) for (name, why), row in rows)]
        total = sum(row.seconds for _, row in named) or 1
        lines = [
            f"{row.seconds / total:5.0%} {row.seconds * 1e3:9.2f} {row.calls:6}  {name}"
            for name, row in named
        ]
        return "\n".join(["share        ms  calls", *lines])


class _Timer(torch.fx.Interpreter):  # type: ignore[misc]
    def __init__(self, graph: torch.fx.GraphModule, profile: Profile):
        super().__init__(graph)
        self._profile = profile

    def run_node(self, node: torch.fx.Node) -> Any:
        reason, is_program = node.meta.get("reason"), "program" in node.meta
        if not reason and not is_program:
            return super().run_node(node)
        args, kwargs = self.fetch_args_kwargs_from_env(node)
        start = time.perf_counter()
        result = node.target(*args, **kwargs)
        seconds = time.perf_counter() - start
        row = (
            self._profile.programs
            if is_program
            else self._profile.fallbacks.setdefault((str(node.target), reason), Row())
        )
        row.calls += 1
        row.seconds += seconds
        return result


current_profile: contextvars.ContextVar[Profile | None] = contextvars.ContextVar(
    "kerna_torch_profile", default=None
)


@contextlib.contextmanager
def profile() -> Iterator[Profile]:
    """Time each program and operator of the compiled graphs that this thread calls within the block."""
    token = current_profile.set(result := Profile())
    try:
        yield result
    finally:
        current_profile.reset(token)
