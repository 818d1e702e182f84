"""Tells whether a trace means the same in the language as in the library that its arrays come from."""

import re
from collections.abc import Sequence
from typing import Any

from kerna._replay.prover import Prover
from kerna._tensors import is_torch
from kerna._tracing.trace import Node

# What PyTorch and NumPy agree on, for tensors of one float dtype.
_SHARED_WITH_TORCH = re.compile(r"-?(\{\}|[-(]*[\d.e+-]+\)?)( (\+|-|\*|/|\*\*|@) (\{\}|[-(]*[\d.e+-]+\)?))?")
# What SciPy and the language agree on, for one sparse array and numbers.
_SHARED_WITH_SCIPY = re.compile(
    r"-\{\}|[-(\d.e+)]+ \* \{\}|\{\} [*/] (\{\}|[-(\d.e+)]+)|\{\}\.shape\[\d\]"
    r"|np\.(transpose|toarray|copy)\(\{\}\)|np\.(sum|mean)\(\{\}(, (axis=)?-?\d)?\)"
)


def foreign_departure(prover: Prover, foreign: Sequence[Any]) -> str:
    """Return why other libraries' arrays keep their own meaning in this function, if they do."""
    trace = prover.trace
    if all(map(is_torch, foreign)) and not prover.asks_about_arrays:
        arrays = [node.example for node in trace.inputs if isinstance(node.example, tuple)]
        dtypes = {dtype for dtype, _ in arrays}
        is_uniform = len(arrays) == len(foreign) and len(dtypes) == 1 and "float" in dtypes.pop()
        if is_uniform and all(_SHARED_WITH_TORCH.fullmatch(node.text) for node in trace.operations):
            return ""
    return f"works on a {type(foreign[0]).__name__}, whose operations have their own meaning"


def _is_shared_with_scipy(node: Node) -> bool:
    """Whether SciPy gives the same values for this operation on a sparse array of any format."""
    arrays = [x for x in node.operands if isinstance(x.example, tuple)]
    shapes = [x.example[1] for x in arrays if isinstance(x.example, tuple)]
    if node.text in ("{} + {}", "{} - {}"):
        return len(shapes) == 2 and shapes[0] == shapes[1]
    if node.text in ("{} @ {}", "{} * {}"):
        return all(len(shape) <= 2 for shape in shapes)
    if node.text == "np.dot({}, {})":
        return arrays[0].may_be_sparse and all(len(shape) in (1, 2) for shape in shapes)
    is_of_one_matrix = node.operands[0].may_be_sparse and not any(shapes[1:])
    return is_of_one_matrix and bool(_SHARED_WITH_SCIPY.fullmatch(node.text))


def is_within_scipy(prover: Prover) -> bool:
    """Whether the plain function surely runs, where the language does more with sparse arrays than SciPy."""
    on_sparse = [node for node in prover.trace.operations if any(x.may_be_sparse for x in node.operands)]
    return not prover.gives_sparse_to_numpy and all(map(_is_shared_with_scipy, on_sparse))
