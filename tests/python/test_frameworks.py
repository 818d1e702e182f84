"""Kerna beside PyTorch, JAX and Numba, which have their own OpenMP and LLVM. Each is skipped if missing."""

import importlib.util
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import kerna
from reference import assert_same


def run_script(package, script):
    if not importlib.util.find_spec(package):
        pytest.skip(f"{package} is not installed")
    finished = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=600)
    assert (finished.returncode, finished.stdout) == (0, "done\n"), finished.stderr


# Each compiles a kernel, and is large enough to start threads.
USE_KERNA = """
import numpy as np, kerna
assert kerna.Context(threads=2).evaluate("sum(exp(a))", np.zeros(2**22)) == 2**22
"""
USES = {
    "torch": """
import torch
assert torch.zeros(2**22).exp().sum() == 2**22
""",
    "jax": """
import jax
assert jax.jit(lambda a: jax.numpy.exp(a).sum())(jax.numpy.zeros(2**22)) == 2**22
""",
    "numba": """
import numba, numpy
assert numba.vectorize(["f8(f8)"], target="parallel")(lambda a: a + 1)(numpy.zeros(2**22)).sum() == 2**22
""",
}


@pytest.mark.parametrize("package", USES)
@pytest.mark.parametrize("kerna_first", [True, False], ids=["before", "after"])
def test_either_order_of_import(package, kerna_first):
    uses = USE_KERNA + USES[package] if kerna_first else USES[package] + USE_KERNA
    run_script(package, 2 * uses + "print('done')")


@pytest.mark.parametrize("imports", ["kerna, torch", "torch, kerna"])
def test_a_limit_on_pytorchs_openmp_holds_for_kerna(imports, torch):
    if (
        imports.startswith("kerna")
        and not Path(torch.__file__).with_name("lib").joinpath("libgomp.so.1").exists()
    ):
        pytest.skip("this PyTorch does not bring GNU OpenMP, so it must be imported first")
    script = f"""
import {imports}
torch.set_num_threads(1)
assert kerna.get_threads() == 1
print("done")
"""
    run_script("torch", script)


@pytest.mark.parametrize("in_parent", [USE_KERNA, ""], ids=["used before the fork", "loaded after the fork"])
def test_forked_data_loader_workers(in_parent):
    loader = """
def collate(rows):
    import kerna
    return kerna.Context(threads=2).evaluate("sum(a + k)", ones, rows[0])

torch.set_num_threads(2)
ones = torch.ones(2**22)
batches = torch.utils.data.DataLoader(
    range(4), collate_fn=collate, num_workers=2, multiprocessing_context="fork", timeout=120
)
assert torch.stack(list(batches)).tolist() == [2**22 * k for k in range(1, 5)]
print("done")
"""
    run_script("torch", USES["torch"] + in_parent + loader)


def test_jax_arrays():
    # In a process of its own, since JAX warns of every later fork.
    script = """
import jax, jax.numpy as jnp, numpy as np, kerna, pytest
for dtype in (bool, jnp.int8, jnp.bfloat16, jnp.float32):
    x = jnp.arange(6).reshape(2, 3).astype(dtype)
    for result in (kerna.evaluate("x.T"), kerna.jit(lambda x: x.T)(x)):
        assert type(result) is np.ndarray
        np.testing.assert_array_equal(result, np.asarray(x).T, strict=True)
with pytest.raises(TypeError, match="out= needs"):
    kerna.evaluate("x + 1", out=x)
with pytest.raises(TypeError, match="pure_callback"):
    jax.jit(lambda a: kerna.evaluate("a + 1"))(x)
called_back = jax.jit(lambda a: jax.pure_callback(lambda b: kerna.evaluate("b + 1"), a, a))
np.testing.assert_array_equal(called_back(x), x + 1)
@kerna.jit
def step(p):
    p -= 1  # JAX's arrays never change.
    return p
np.testing.assert_array_equal(step(x), x - 1)
print("done")
"""
    run_script("jax", script)


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


def test_torch_dtypes_and_layouts(torch):
    x = torch.arange(6).reshape(2, 3)
    names = "bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 bfloat16 float32 float64"
    views = [x.T, x[:, ::2], x[1, 1], x[:0], x[0].expand(2, 3), (x * 1j).conj().imag]
    for tensor in [*(x.to(getattr(torch, name)) for name in names.split()), *views]:
        result = kerna.evaluate("a", tensor)
        assert (type(result), result.dtype, result.shape) == (torch.Tensor, tensor.dtype, tensor.shape)
        assert result.tolist() == tensor.tolist()


def test_torch_bfloat16_needs_no_ml_dtypes():
    script = """
import sys, torch, kerna
sys.modules["ml_dtypes"] = None
x = torch.linspace(-3, 3, 100_000, dtype=torch.bfloat16)
assert torch.equal(kerna.jit(lambda x: x * x + 1)(x), x * x + 1)
print("done")
"""
    run_script("torch", script)


def test_torch_out_is_written_in_place(torch):
    x = torch.ones(2, 3, dtype=torch.bfloat16)
    column = x[:, 1]
    assert kerna.evaluate("a + b", column, np.float32([1, 2]), out=column) is column
    assert x.tolist() == [[1, 2, 1], [1, 3, 1]]
    out = np.empty((2, 3), np.float32)
    assert_same(kerna.evaluate("a", x, out=out), x.float().numpy())


def test_autograd_learns_of_a_write(torch):
    weight, x = torch.ones(3, requires_grad=True), torch.ones(3)
    loss = (weight * x).sum()
    kerna.evaluate("x + 1", out=x)
    with pytest.raises(RuntimeError, match="modified by an inplace"):
        loss.backward()
    with torch.inference_mode():
        x = torch.ones(3)
        assert kerna.evaluate("x + 1", out=x).tolist() == [2, 2, 2]


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")  # within PyTorch
def test_a_dual_tensor_is_refused(torch):
    forward, x = torch.autograd.forward_ad, torch.ones(2)
    with forward.dual_level():
        dual = forward.make_dual(x, x)
        with pytest.raises(TypeError, match="tangent"):
            kerna.evaluate("a + 1", dual)
        assert kerna.evaluate("a + 1", dual.detach()).tolist() == [2, 2]


def test_jit_sees_a_replaced_buffer(torch):
    class Scale(torch.nn.Module):
        def forward(self, x):
            return x * self.w

    model = Scale()
    model.register_buffer("w", torch.ones(2))
    function = kerna.jit(lambda m, x: m(x))
    assert function(model, torch.ones(2)).tolist() == [1, 1]
    model.w = torch.zeros(2)
    assert function(model, torch.ones(2)).tolist() == [0, 0]


def test_torch_refusals(torch):
    x = torch.ones(2, 2)
    for tensor, words in [
        (torch.nn.Parameter(x), "gradient"),
        (x.to("meta"), "meta"),
        (x * 1j, "complex"),
        (x.to_sparse(), "sparse"),
        (x.to(torch.float8_e5m2), "(dtype|float8)"),
    ]:
        with pytest.raises(TypeError, match=f"'a'.*{words}"):
            kerna.evaluate("a + 1", tensor)
    with pytest.raises(TypeError, match="negated"):
        kerna.evaluate("x + 1", out=(x * 1j).conj().imag)
    with pytest.raises(ValueError, match="overlap"):
        kerna.evaluate("x + 1", out=x[0].expand(2, 2))
