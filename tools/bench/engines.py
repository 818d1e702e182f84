"""Kerna and its peers. An engine offers each way that it has to run a workload, and the fastest counts."""

import ast
import functools
import importlib
import importlib.util
import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from types import SimpleNamespace
from typing import Any

import numpy as np

from workloads import Array, Workload

Way = Callable[[], Any]
Inputs = dict[str, Any]

_UFUNCS = {"a + b": "add", "a * b": "multiply", "a @ b": "matmul", "x // k": "floor_divide"}
_KEEP_THEIR_PATTERN = {"csr_scale_1", "csr_scale_05", "csr_scale_01", "csr_divide_columns", "tf_idf"}
_NUMPY_NAMES = vars(np) | {"sliding_window_view": np.lib.stride_tricks.sliding_window_view}


def _shifts(count: int) -> list[str]:
    return [f"x[{start}:{start + 1 - count or ''}]" for start in range(count)]


# Other spellings of the same work, which every peer tries too. A compiler fuses these more easily.
_RESPELLED = {
    "rolling_std": f"m = ({' + '.join(_shifts(20))}) / 20; "
    f"sqrt(({' + '.join(f'({x} - m) ** 2' for x in _shifts(20))}) / 20)",
    "convolve_33": " + ".join(f"k[{32 - tap}] * {x}" for tap, x in enumerate(_shifts(33))),
    "masked_sum": "sum(maximum(x, 0))",
}
# JAX has no assignments, no masks, and no bincount of a length that it must find. Its histogram searches.
_JAX_PROGRAMS = {
    "jacobi_in_place": "u.at[1:-1, 1:-1].set("
    "0.25 * (u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:]))",
    "embedding_update": "table.at[ids].add(0.1 * g)",
    "embedding_update_zipf": "table.at[ids].add(0.1 * g)",
    "group_means": "bincount(keys, x, length=1000) / bincount(keys, length=1000)",
    "histogram": "bincount(where(abs(x) <= 2, minimum(astype((x + 2) * 64, int32), 255), 256), length=256)",
    "masked_sum": "sum(x, where=x > 0)",
}


def python_function(workload: Workload, names: dict[str, Any]) -> Any:
    """The program as a function of its operands, in which other names mean what `names` says."""
    *statements, outputs = workload.program.split("; ")
    scope = dict(names)
    exec(
        f"def program({', '.join(workload.operands)}): {'; '.join([*statements, 'return ' + outputs])}", scope
    )
    return scope["program"]


def _arguments(workload: Workload, inputs: Inputs) -> list[Any]:
    """The operands of one way. It gets its own copy of an array that it changes."""
    first, *others = inputs.values()
    return [first.copy() if workload.is_in_place else first, *others]


def _spellings(workload: Workload, names: dict[str, Any]) -> list[Any]:
    others = [replace(workload, program=_RESPELLED[workload.name])] if workload.name in _RESPELLED else []
    return [python_function(spelling, names) for spelling in (workload, *others)]


def numpy_result(workload: Workload, inputs: Inputs) -> Any:
    """Leaves the inputs as they are."""
    return python_function(workload, _NUMPY_NAMES)(*_arguments(workload, inputs))


def stored_values(result: Any) -> Any:
    """Of a SciPy array with sorted columns. Anything else stays as it is."""
    return result.tocsr().sorted_indices().data if hasattr(result, "tocsr") else result


def _kerna(workload: Workload, inputs: Inputs) -> list[Way]:
    program = importlib.import_module("kerna").compile(workload.program)
    arrays = [inputs[name] for name in program.input_names]
    if workload.is_in_place:
        own = dict(zip(inputs, _arguments(workload, inputs), strict=True))
        arrays, target = [own[name] for name in program.input_names], next(iter(own.values()))
        return [lambda: program(*arrays, out=target)]
    if workload.name not in _KEEP_THEIR_PATTERN:
        return [lambda: program(*arrays)]
    # Only values are written, as in the Numba loops.
    s = inputs["s"]
    out = type(s)((np.empty_like(s.data), s.indices, s.indptr), shape=s.shape)
    return [lambda: program(*arrays, out=out)]


def _numpy(workload: Workload, inputs: Inputs) -> list[Way]:
    (program, *others), arrays = _spellings(workload, _NUMPY_NAMES), _arguments(workload, inputs)
    ways: list[Way] = [functools.partial(spelling, *arrays) for spelling in (program, *others)]
    if workload.program in _UFUNCS:
        ufunc, out = getattr(np, _UFUNCS[workload.program]), program(*arrays)
        ways.append(lambda: ufunc(*arrays, out=out))
    if workload.name == "shuffle_rows":
        (x, rows), shuffled = arrays, program(*arrays)
        ways.append(lambda: x.take(rows, 0, shuffled, "wrap"))  # the default mode copies the result twice
    if workload.name == "long_cumsum":
        sums = program(*arrays)
        ways.append(lambda: np.cumsum(arrays[0], out=sums))
    return ways


def _single_expression(workload: Workload) -> str | None:
    """The program with its statements substituted, if it is elementwise and has one output."""
    if workload.group in ("reduce", "stencil", "update"):
        return None
    values: dict[str, ast.expr] = {}

    class Substitute(ast.NodeTransformer):
        def visit_Name(self, node: ast.Name) -> ast.expr:
            return values.get(node.id, node)

    statements: list[Any] = ast.parse(workload.program).body
    for statement in statements[:-1]:
        values[statement.targets[0].id] = Substitute().visit(statement.value)
    result = Substitute().visit(statements[-1].value)
    beyond = (ast.keyword, ast.Attribute, ast.Subscript, ast.Tuple, ast.MatMult)
    if any(isinstance(node, beyond) for node in ast.walk(result)):
        return None
    return None if "astype" in workload.program or "moveaxis" in workload.program else ast.unparse(result)


def _numexpr(workload: Workload, inputs: Inputs) -> list[Way]:
    numexpr, text = importlib.import_module("numexpr"), _single_expression(workload)
    if text is None:
        return []
    out = numpy_result(workload, inputs)
    return [lambda: numexpr.evaluate(text, inputs, out=out, casting="same_kind")]


def _numba(workload: Workload, inputs: Inputs) -> list[Way]:
    loops, arrays = importlib.import_module("numba_loops").LOOPS, _arguments(workload, inputs)
    if workload.name not in loops:
        return []
    loop, out = loops[workload.name], numpy_result(workload, inputs)
    outputs = [np.zeros_like(stored_values(part)) for part in (out if isinstance(out, tuple) else [out])]
    if workload.is_in_place:
        arrays, outputs = arrays[1:], arrays[:1]
    if workload.group == "sparse":
        arrays[:1] = inputs["s"].indptr, inputs["s"].indices, inputs["s"].data

    def run() -> list[Array]:
        loop(*arrays, *outputs)
        return outputs

    return [run]


def _torch_programs(workload: Workload, inputs: Inputs) -> tuple[Any, list[Any], list[Any]]:
    torch = importlib.import_module("torch")
    renamed = {
        "min": torch.amin,
        "max": torch.amax,
        "maximum": torch.clamp_min,
        "var": lambda x, axis: x.var(axis, correction=0),
        "astype": torch.Tensor.to,
        "ascontiguousarray": torch.Tensor.contiguous,
        "std": lambda x, axis: x.std(axis, correction=0),
        "pad": lambda x, width, _: torch.nn.functional.pad(x[None], [width] * 4, "replicate")[0],
        "sliding_window_view": lambda x, length: x.unfold(0, length, 1),
        "convolve": lambda x, k, _: torch.conv1d(x[None], k.flip(0)[None, None])[0],
        "histogram": lambda x, bins, ends: [torch.histc(x, bins, *ends)],
        "add": SimpleNamespace(at=lambda x, rows, values: x.index_add_(0, rows, values)),
    }
    return (
        torch,
        _spellings(workload, vars(torch) | renamed),
        [torch.from_numpy(x) if isinstance(x, np.ndarray) else x for x in _arguments(workload, inputs)],
    )


def _torch_product(inputs: Inputs) -> list[Way]:
    torch, (s, dense) = importlib.import_module("torch"), inputs.values()
    pointers, indices, values, table = map(torch.from_numpy, (s.indptr, s.indices, s.data, dense))
    with warnings.catch_warnings(action="ignore"):  # that it is in beta
        matrix = torch.sparse_csr_tensor(pointers, indices, values, s.shape)
    bag = functools.partial(
        torch.nn.functional.embedding_bag,
        indices,
        table,
        pointers[:-1],
        mode="sum",
        per_sample_weights=values,
    )
    return [lambda: matrix @ table, *([bag] if dense.ndim == 2 else [])]


def _torch(workload: Workload, inputs: Inputs) -> list[Way]:
    if workload.group == "sparse":
        return _torch_product(inputs) if workload.program.startswith("s @") else []
    torch, programs, tensors = _torch_programs(workload, inputs)
    ways: list[Way] = [functools.partial(program, *tensors) for program in programs]
    if workload.is_in_place:
        return ways
    x, out = tensors[0], ways[0]()
    operators: dict[str, Way] = {
        "softmax": lambda: torch.softmax(x, -1, out=out),
        "softmax_columns": lambda: torch.softmax(x, 0, out=out),
        "residual_norm": lambda: torch.layer_norm(x + tensors[1], x.shape[-1:]),
        "layer_norm": lambda: torch.layer_norm(x, x.shape[-1:], *tensors[1:]),
        "gelu": lambda: torch.ops.aten.gelu.out(x, approximate="tanh", out=out),
        "shuffle_rows": lambda: torch.index_select(x, 0, tensors[1], out=out),
        "pooled_lookup": lambda: torch.nn.functional.embedding_bag(tensors[1], x, mode="sum"),
        "linear_relu": lambda: torch.addmm(tensors[2], x, tensors[1].T, out=out).relu_(),
        "attention": lambda: torch.nn.functional.scaled_dot_product_attention(*tensors),
        "int8_product": lambda: torch._int_mm(x, tensors[1].T, out=out),
        "long_cumsum": lambda: torch.cumsum(x, 0, out=out),
    }
    if workload.program in _UFUNCS:
        function = getattr(torch, _UFUNCS[workload.program])
        ways.append(lambda: function(*tensors, out=out))
    if workload.name in operators:
        ways.append(operators[workload.name])
    return ways


def _torch_compile(workload: Workload, inputs: Inputs) -> list[Way]:
    torch, programs, tensors = _torch_programs(workload, inputs)
    torch.compiler.reset()
    return [functools.partial(torch.compile(program, dynamic=False), *tensors) for program in programs]


def _jax(workload: Workload, inputs: Inputs) -> list[Way]:
    jax = importlib.import_module("jax")
    jax.config.update("jax_enable_x64", True)
    renamed = {
        "ascontiguousarray": jax.numpy.asarray,
        "sliding_window_view": lambda x, n: jax.numpy.stack([x[i : i + len(x) - n + 1] for i in range(n)], 1),
    }
    own = replace(workload, program=_JAX_PROGRAMS.get(workload.name, workload.program))
    programs, arrays = _spellings(own, vars(jax.numpy) | renamed), jax.device_put(list(inputs.values()))

    def run(program: Any) -> Any:
        result = jax.block_until_ready(program(*arrays))
        if workload.is_in_place:
            arrays[0] = result
        return result

    if workload.is_in_place:
        arrays[0] = arrays[0].copy()  # it may share NumPy's memory, which cannot be donated
    donated = [0] if workload.is_in_place else []
    return [functools.partial(run, jax.jit(program, donate_argnums=donated)) for program in programs]


@dataclass(frozen=True)
class Engine:
    module: str
    ways: Callable[[Workload, Inputs], list[Way]]
    takes_sparse: bool = True

    def is_installed(self) -> bool:
        return importlib.util.find_spec(self.module) is not None


ENGINES = {
    "Kerna": Engine("kerna", _kerna),
    "NumPy": Engine("numpy", _numpy),
    "numexpr": Engine("numexpr", _numexpr, takes_sparse=False),
    "Numba": Engine("numba", _numba),
    "PyTorch": Engine("torch", _torch),
    "torch.compile": Engine("torch", _torch_compile, takes_sparse=False),
    "JAX": Engine("jax", _jax, takes_sparse=False),
}
