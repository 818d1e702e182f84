"""Kerna and its peers. An engine offers each way that it has to run a workload, and the fastest counts."""

import ast
import functools
import importlib
import importlib.util
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from workloads import Array, Workload

Way = Callable[[], Any]
Inputs = dict[str, Any]

_UFUNCS = {"a + b": "add", "a * b": "multiply", "a @ b": "matmul", "x // k": "floor_divide"}
_KEEP_THEIR_PATTERN = {"csr_scale_1", "csr_scale_05", "csr_scale_01", "csr_divide_columns", "tf_idf"}


def python_function(workload: Workload, names: dict[str, Any]) -> Any:
    """The program as a function of its operands, in which other names mean what `names` says."""
    *statements, outputs = workload.program.split("; ")
    scope = dict(names)
    exec(
        f"def program({', '.join(workload.operands)}): {'; '.join([*statements, 'return ' + outputs])}", scope
    )
    return scope["program"]


def stored_values(result: Any) -> Any:
    """Of a SciPy array with sorted columns. Anything else stays as it is."""
    return result.tocsr().sorted_indices().data if hasattr(result, "tocsr") else result


def _kerna(workload: Workload, inputs: Inputs) -> list[Way]:
    program = importlib.import_module("kerna").compile(workload.program)
    arrays = [inputs[name] for name in program.input_names]
    if workload.name not in _KEEP_THEIR_PATTERN:
        return [lambda: program(*arrays)]
    # Only values are written, as in the Numba loops.
    s = inputs["s"]
    out = type(s)((np.empty_like(s.data), s.indices, s.indptr), shape=s.shape)
    return [lambda: program(*arrays, out=out)]


def _numpy(workload: Workload, inputs: Inputs) -> list[Way]:
    program, arrays = python_function(workload, vars(np)), list(inputs.values())
    ways: list[Way] = [lambda: program(*arrays)]
    if workload.program in _UFUNCS:
        ufunc, out = getattr(np, _UFUNCS[workload.program]), program(*arrays)
        ways.append(lambda: ufunc(*arrays, out=out))
    if workload.name == "shuffle_rows":
        (x, rows), shuffled = arrays, program(*arrays)
        ways.append(lambda: x.take(rows, 0, shuffled, "wrap"))  # the default mode copies the result twice
    return ways


def _single_expression(workload: Workload) -> str | None:
    """The program with its statements substituted, if it is elementwise and has one output."""
    values: dict[str, ast.expr] = {}

    class Substitute(ast.NodeTransformer):
        def visit_Name(self, node: ast.Name) -> ast.expr:
            return values.get(node.id, node)

    statements: list[Any] = ast.parse(workload.program).body
    for statement in statements[:-1]:
        values[statement.targets[0].id] = Substitute().visit(statement.value)
    result = Substitute().visit(statements[-1].value)
    beyond = (ast.keyword, ast.Attribute, ast.Subscript, ast.Tuple, ast.MatMult)
    if workload.group == "reduce" or any(isinstance(node, beyond) for node in ast.walk(result)):
        return None
    return None if "astype" in workload.program or "moveaxis" in workload.program else ast.unparse(result)


def _numexpr(workload: Workload, inputs: Inputs) -> list[Way]:
    numexpr, text = importlib.import_module("numexpr"), _single_expression(workload)
    if text is None:
        return []
    out = python_function(workload, vars(np))(**inputs)
    return [lambda: numexpr.evaluate(text, inputs, out=out, casting="same_kind")]


def _numba(workload: Workload, inputs: Inputs) -> list[Way]:
    loops, arrays = importlib.import_module("numba_loops").LOOPS, list(inputs.values())
    if workload.name not in loops:
        return []
    loop, out = loops[workload.name], python_function(workload, vars(np))(*arrays)
    outputs = [np.zeros_like(stored_values(part)) for part in (out if isinstance(out, tuple) else [out])]
    if workload.group == "sparse":
        arrays[:1] = inputs["s"].indptr, inputs["s"].indices, inputs["s"].data

    def run() -> list[Array]:
        loop(*arrays, *outputs)
        return outputs

    return [run]


def _torch_program(workload: Workload, inputs: Inputs) -> tuple[Any, Any, list[Any]]:
    torch = importlib.import_module("torch")
    renamed = {
        "min": torch.amin,
        "max": torch.amax,
        "maximum": torch.clamp_min,
        "var": lambda x, axis: x.var(axis, correction=0),
        "astype": torch.Tensor.to,
        "ascontiguousarray": torch.Tensor.contiguous,
    }
    return (
        torch,
        python_function(workload, vars(torch) | renamed),
        [torch.from_numpy(x) if isinstance(x, np.ndarray) else x for x in inputs.values()],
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
    torch, program, tensors = _torch_program(workload, inputs)
    x, out = tensors[0], program(*tensors)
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
    }
    ways: list[Way] = [lambda: program(*tensors)]
    if workload.program in _UFUNCS:
        function = getattr(torch, _UFUNCS[workload.program])
        ways.append(lambda: function(*tensors, out=out))
    if workload.name in operators:
        ways.append(operators[workload.name])
    return ways


def _torch_compile(workload: Workload, inputs: Inputs) -> list[Way]:
    torch, program, tensors = _torch_program(workload, inputs)
    torch.compiler.reset()
    compiled = torch.compile(program, dynamic=False)
    return [lambda: compiled(*tensors)]


def _jax(workload: Workload, inputs: Inputs) -> list[Way]:
    jax = importlib.import_module("jax")
    jax.config.update("jax_enable_x64", True)
    program, arrays = (
        jax.jit(python_function(workload, vars(jax.numpy) | {"ascontiguousarray": jax.numpy.asarray})),
        jax.device_put(list(inputs.values())),
    )
    return [lambda: jax.block_until_ready(program(*arrays))]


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
