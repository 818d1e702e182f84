"""Takes a graph from Dynamo through AOTAutograd, which gives graphs of ATen operators for both directions."""

import functools
import logging
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch._dynamo.backends.common import aot_autograd
from torch._functorch.partitioners import min_cut_rematerialization_partition

import kerna
from kerna.torch._decompositions import decompositions
from kerna.torch._graphs import Compiler
from kerna.torch._profile import current_profile
from kerna.torch._programs import RefusalError

_log = logging.getLogger("kerna")


class _Graph:
    """A graph of ATen operators. It is compiled at its first call, when Dynamo is no longer at work."""

    def __init__(self, module: torch.fx.GraphModule, inputs: Sequence[Any], *, is_inference: bool):
        self._boxed_call = True  # AOTAutograd then passes one list, which may be emptied.
        self._module, self._is_inference = module, is_inference
        self._run: Callable[[list[Any]], Any] = self._run_first

    def __call__(self, arguments: list[Any]) -> Any:
        return self._run(arguments)

    def _run_first(self, arguments: list[Any]) -> Any:
        """A program is planned at its first call, and may pass one of the library's limits."""
        kerna.set_threads(torch.get_num_threads())
        try:
            run = _runner(Compiler(self._module, is_inference=self._is_inference).compile())
            results = run(list(arguments))
        except RefusalError as error:
            _log.warning("torch: PyTorch runs a whole graph, since a program of it was refused: %s", error)
            self._run = lambda arguments: self._module.forward(*arguments)
            return self._run(arguments)
        self._run = run
        return results


def _runner(graph: torch.fx.GraphModule) -> Callable[[list[Any]], Any]:
    context, forward = kerna._default()._core, graph.forward

    def run(arguments: list[Any]) -> Any:
        if (threads := torch.get_num_threads()) != context.get_threads():
            context.set_threads(threads)
        profile = current_profile.get()
        return forward(arguments) if profile is None else profile.run(graph, arguments)

    return run


def _partition(*args: Any, **kwargs: Any) -> Any:
    """Kerna merges equal operations itself, and PyTorch's pass for that takes a second to import."""
    with torch._functorch.config.patch(cse=False):
        return min_cut_rematerialization_partition(*args, **kwargs)


def aot_options() -> dict[str, Any]:
    for_training = functools.partial(_Graph, is_inference=False)
    return {
        "inference_compiler": functools.partial(_Graph, is_inference=True),
        "fw_compiler": for_training,
        "bw_compiler": for_training,
        "partition_fn": _partition,
        "decompositions": decompositions(),
    }


def backend(
    graph: torch.fx.GraphModule, inputs: Sequence[Any], *, mode: str | None = None, options: Any = None
) -> Callable[..., Any]:
    """Compile one of Dynamo's graphs. `mode` and `options` are Inductor's, and change nothing here."""
    is_elsewhere = any(isinstance(x, torch.Tensor) and x.device.type != "cpu" for x in inputs)
    compiled: Callable[..., Any] = (
        graph.forward if is_elsewhere else aot_autograd(**aot_options())(graph, inputs)
    )
    return compiled
