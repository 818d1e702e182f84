"""Each function, method, operator and index of the language, traced and compared with NumPy."""

import math
import os
import re
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse as sp
import scipy.special

import kerna
from random_programs import RandomProgram
from reference import assert_same, numpy_evaluate
from tiers import as_one_program, deferred

_rng = np.random.default_rng(0)
OPERANDS = {
    "x": _rng.uniform(0.1, 0.9, (3, 4)).astype(np.float32),
    "y": _rng.uniform(1.1, 2, 4).astype(np.float32),
    "i": np.int32([2, 0, -1]),
    "j": np.int8([1, 2, 3]),
    "k": 2,
    "r": 0.75,
}

# Each group is one program.
GROUPS = {
    "operators": """
        x + y; x - y; x * y; x / y; y // x; y % x; x ** y; x @ y; -x; +x; abs(-x); divmod(y, x)
        i << j; i >> j; i & j; i | j; i ^ j; ~i; x == y; x != y; i < j; i <= j; i > j; i >= j
    """,
    "reflected operators": """
        2 + x; 2 - x; 2 * x; 2 / x; 7 // j; 7 % j; 2 ** j; (-2) ** j; x ** -1; 1 << j; 64 >> j; 6 & j; 6 | j
        6 ^ j; 1 < j; divmod(7, j); np.ones(3) @ x; np.ones(4, "f2") - x; [1, 2, 3] * j; j + (1, 2, 3)
    """,
    "constants": """
        x * np.float64(0.1); np.float32(0.1) * y; np.float16(0.1) < x; j + np.int16(3); j * True; x * -0.0
        j & np.True_; x + np.inf; x - math.inf; x * np.nan; np.copysign(x, -np.nan); x + 1e-45; j + 2.0**70
        j.astype("u8") + np.uint64(2**64 - 1); x + np.array(2.0); x * np.finfo(x.dtype).eps; j + range(3)
    """,
    "numbers": """
        x * r; j * k; x * (k + r) ** 2; x / -k; x * abs(-r); j // (k % 3); x * np.sqrt(r); x + np.add(k, 1)
        x * (k > 1); np.where(k > 1, x, y); x * (np.float32(2) * r); y * [r, k, 1, 2]; k / 4; x ** k
        x * (-k) ** 71
    """,
    "sizes": """
        x / x.shape[-1]; x / x.size; x / len(x); x * x.ndim; x / np.sqrt(x.shape[1]); x * x.itemsize
        x * math.log(x.shape[0]); x.reshape(np.prod(x.shape)); x[: x.shape[0] // 2]
        x[: np.minimum(len(x), 2)]; x.reshape(x.shape[:1] + (1,) * x.shape[0] + (-1,))
        x + np.arange(x.shape[1]); np.ones(x.shape) + x; x / np.size(x, 0) / np.shape(x)[1] / np.ndim(x)
        x * np.float32(x.shape[0]); y[0] * x.T.shape[0]; x * (np.int8(2) * x.shape[0])
        x * np.array(x.shape)[0]; x * {3: 1.5}[x.shape[0]]; sum(x); [*y][1]
    """,
    "elementwise with arguments": """
        np.round(x, 1); np.around(x, decimals=2); x.round(); np.clip(x, 0.3, y / 3); x.clip(max=0.5)
        np.clip(x, a_min=None, a_max=r); np.where(x > 0.5, x, 0); np.nan_to_num(x * np.inf, posinf=9)
        np.ones_like(x); np.zeros_like(x, "i2"); np.full_like(j, r * 4); np.ones_like(x, shape=(2, k))
    """,
    "casts": """
        x.astype(np.float16); x.astype("<f8"); x.astype("double"); y.astype(int); j.astype(x.dtype); x.copy()
        np.astype(j, bool); j.astype(np.result_type(j, x)); x.astype(np.result_type(j, k)); np.copy(x)
        np.asarray(j, "f4", like=x); np.array(x, like=x); np.ascontiguousarray(x.T, like=x)
        np.arange(k, 9, 2, dtype=np.int8, like=x); np.arange(x.shape[1], like=x)
        np.asarray([1.5, 2, 4], like=i)[i]
    """,
    "reductions": """
        x.sum(); x.sum(1); np.sum(a=j, dtype="f4"); x.prod(axis=(0, 1), keepdims=True); x.mean(np.int64(0))
        np.max(x, 0); np.amax(x); x.min(-1); np.amin(x, axis=k - 1); np.var(x, ddof=1)
        x.std(0, None, None, 1); np.std(x, correction=1); x.argmax(1); np.argmin(x); np.any(i); i.all()
        np.count_nonzero(i)
    """,
    "more reductions": """
        np.nansum(x); np.nanprod(x, 0); np.nanmean(x); np.nanvar(x); np.nanstd(x, 1); np.nanmin(x)
        np.nanmax(x); np.linalg.norm(x); np.linalg.norm(x, "fro"); np.linalg.norm(y, np.inf)
        np.linalg.vector_norm(x, ord=1); np.add.reduce(x); np.maximum.reduce(x, 1)
        np.logical_or.reduce(i, axis=None); np.dot(x, y); y.dot(y); np.linalg.matmul(x, y)
    """,
    "views": """
        x.T; x.mT; x.transpose(1, 0); x.transpose((1, 0)); np.transpose(x); np.permute_dims(x, [0, 1])
        np.matrix_transpose(x); x.swapaxes(0, 1); np.moveaxis(x, 0, -1); x.reshape(k, -1)
        np.reshape(x, (4, 3)); x.ravel(); x.T.flatten(); np.expand_dims(x, (0, 2)); x[:1].squeeze()
        np.broadcast_to(y, x.shape)
    """,
    "indices": """
        x[1]; x[-1, k]; x[1:, ::-1, None]; x[..., :k]; x[k::-k]; x[np.int64(1)]; x[()]; x[1,]
        x[:, np.newaxis]; x[i]; x[:, j]; x[i, j]; x[i[:, None], j % 2]; x[[2, 0]]; x[:, [[1], [k]]]
        x[np.array([1, 1])]; x[i[0]]; x[range(2)]; x[:, (0, 1)]
    """,
    "takes and joins": """
        np.take(x, i, 1); x.take(j, axis=0, mode="wrap"); np.take(y, [9, 1], mode="clip")
        np.concat([y, [1, 2]]); np.take_along_axis(x, j[:, None], axis=1); np.concatenate((x, x), axis=1)
        np.stack([i, j], -1); np.hstack([y, np.float64(1)]); np.vstack([x, y]); np.column_stack([i, x])
        np.concatenate(x)
    """,
    "SciPy's ufuncs": "special.erf(x); special.expit(x); special.log1p(x)",
}


# What a random program calls and NumPy does not hand over.
AS_METHODS = {
    name: lambda x, *args, name=name: getattr(x, name)(*args)
    for name in ("astype", "erf", "sigmoid", "sum_to", "ascontiguousarray")
}


each_way = pytest.mark.parametrize("jit", [as_one_program, kerna.jit, deferred])


def as_function(expressions):
    scope = {"np": np, "math": math, "special": scipy.special}
    return eval(f"lambda {', '.join(OPERANDS)}: ({', '.join(expressions)},)", scope)


def assert_like_numpy(expressions, jit=as_one_program):
    function = as_function(expressions)
    with np.errstate(all="ignore"):
        results = jit(function)(**OPERANDS)
        wanted = function(**OPERANDS)
    for text, actual, expected in zip(expressions, results, wanted, strict=True):
        np.testing.assert_allclose(actual, expected, rtol=1e-5, strict=True, err_msg=text)


@pytest.mark.parametrize("group", GROUPS)
@each_way
def test_expressions(group, jit):
    assert_like_numpy([text.strip() for text in re.split("[;\n]", GROUPS[group]) if text.strip()], jit)


def documented_functions():
    page = (Path(__file__).parents[2] / "docs/language.md").read_text()
    tables = re.findall(r"^\|.*", page[page.index("## Operators") : page.index("## Types")], re.MULTILINE)
    return sorted({name for name in re.findall(r"`([a-z][\w.]*)[`(]", "".join(tables)) if name[:2] != "x."})


@each_way
def test_every_documented_ufunc(jit):
    def call(name):
        ufunc = getattr(np, name)
        operands = ("x", "y") if any(kinds[0] == "f" for kinds in ufunc.types) else ("i", "j")
        return f"np.{name}({', '.join(operands[: ufunc.nin])})"

    ufuncs = {name: getattr(np, name, None) for name in documented_functions()}
    names = [name for name, ufunc in ufuncs.items() if isinstance(ufunc, np.ufunc)]
    names = [name for name in names if name not in ("matvec", "vecmat")]  # These need other shapes.
    assert len(names) > 70
    assert_like_numpy([call(name) for name in names], jit)


def test_every_other_documented_function_is_traced_in_a_test():
    topics = ("jit_operations", "jit_updates", "product_functions", "windows", "scans", "compositions")
    tried = "".join(Path(__file__).with_name(f"test_{topic}.py").read_text() for topic in topics)
    other_words = {"bitwise_", "lib.stride_tricks.", "dtype", "ddof", "correction", "ord", "like", "initial"}
    other_words |= {"b", "bins", "minlength", "period"}
    for name in set(documented_functions()) - other_words:
        assert isinstance(getattr(np, name, None), np.ufunc) or f"{name}(" in tried


@pytest.mark.parametrize("seed", range(int(os.environ.get("KERNA_TEST_CASES", "25"))))
def test_a_random_program_traces_to_itself(seed):
    case = RandomProgram(np.random.default_rng(seed))
    print(case)  # pytest shows it when the test fails
    if not case.outputs:
        pytest.skip("the program lists no outputs")

    @as_one_program
    def function(**inputs):
        return numpy_evaluate(case.source, **inputs, **AS_METHODS)

    program = kerna.compile(case.source)
    inputs = {name: case.inputs[name] for name in program.input_names}
    for actual, expected in zip(function(**inputs), program(**inputs), strict=True):
        assert_same(actual, expected)


def test_functions_beyond_numpy_are_methods():
    x, y = OPERANDS["x"], OPERANDS["y"]
    traced = kerna.jit(lambda x, y: (x.erf(), x.sigmoid(), x.sum_to(y), x.float16(), x.T.ascontiguousarray()))
    text = "erf(x), sigmoid(x), sum_to(x, y), float16(x), ascontiguousarray(x.T)"
    for actual, expected in zip(traced(x, y), kerna.evaluate(text), strict=True):
        assert_same(actual, expected)
        assert actual.strides == expected.strides


def test_updates_in_place():
    def scale(v):
        v /= v.max()

    def function(x, i):
        total = np.zeros_like(x)
        alias = total
        total += x.astype(np.float64)
        total **= 2
        scale(total)
        picked, first, count = total[i], total[0, 0], 0
        picked -= 1
        first += np.float64(1)
        count += i.sum()
        return alias, picked, first, count

    x, i = OPERANDS["x"], OPERANDS["i"]
    for actual, expected in zip(kerna.jit(function)(x, i), function(x, i), strict=True):
        assert_same(actual, expected)


def test_a_jitted_function_updates_its_jitted_callers_array():
    @kerna.jit
    def step(y):
        y += 1

    @kerna.jit
    def function(x):
        y = x * 2
        step(y)
        return y

    assert_same(function(np.ones(3)), np.full(3, 3.0))


def test_updates_of_arrays_without_axes():
    def function(x, k):
        total, scalar = np.zeros_like(x.sum()), x.sum()
        alias, old = total, scalar
        total += np.float64(0.5)
        scalar += 1
        k += 1
        copy = np.asarray(x, np.float64, like=x)
        copy += 1
        return alias + 0, old, scalar, k, copy

    arguments = np.float32([1, 2]), np.int8(1)
    for actual, expected in zip(kerna.jit(function)(*arguments), function(*arguments), strict=True):
        assert_same(actual, expected)


def test_comparisons_with_none_are_elementwise():
    assert_like_numpy(["x == None", "None != x", "i == 'a'", "k == None"])


def test_numpys_questions_about_numbers():
    assert_like_numpy(["np.ndim(k)", "np.size(r)", "len(np.shape(k))", "np.ones_like(r)"])


def test_sparse_operands():
    @kerna.jit
    def function(s, v):
        t = np.log1p(s) * v
        return t / t.shape[1], s @ v, s[:1].toarray()

    dense, v = np.array([[3.0, 0, 1], [0, 0, 2]]), np.arange(3.0)
    for kind in (sp.csr_array, sp.csc_array, sp.coo_array):
        scaled, product, row = function(kind(dense), v)
        assert scaled.nnz == 3
        np.testing.assert_allclose(scaled.toarray(), np.log1p(dense) * v / 3)
        assert_same(product, dense @ v)
        assert_same(row, dense[:1])


def test_shared_values_keep_the_text_linear():
    @kerna.jit(static="steps", strict=True)
    def doubled(x, steps):
        for _ in range(steps):
            unused = np.exp(x)  # noqa: F841
            x = np.minimum(x + x, x + x)
        return x

    assert doubled(1.0, 30) == 2**30
    source = doubled.trace(np.ones(2), 2000).source
    assert len(source.splitlines()) == 4001
    assert len(source) < 40 * 4001
