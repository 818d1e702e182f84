"""Operands that come through DLPack, from stand-ins that are built on NumPy's own export."""

import ctypes
import sys
import types
import weakref

import numpy as np
import pytest
import scipy.sparse as sp

import kerna
from kerna._tensors import SHORTCUT
from reference import DTYPES, assert_same

X = np.arange(6, dtype=np.float32).reshape(2, 3)

_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
capsule_pointer = _pointer(("PyCapsule_GetPointer", ctypes.pythonapi))
DEVICE_OFFSET, TYPE_CODE_OFFSET = 8, 20  # in a DLTensor
BFLOAT_CODE = 4


def edited_capsule(array, offset, byte):
    capsule = array.__dlpack__()
    ctypes.c_uint8.from_address(capsule_pointer(capsule, b"dltensor") + offset).value = byte
    return capsule


class Lender:
    """Offers nothing but DLPack."""

    def __init__(self, array, device=1):
        self.array, self.device = array, device

    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options)

    def __dlpack_device__(self):
        return self.device, 0


class OldLender(Lender):
    def __dlpack__(self, stream=None):
        return self.array if type(self.array).__name__ == "PyCapsule" else self.array.__dlpack__()


@pytest.mark.parametrize("kind", [Lender, OldLender])
def test_dtypes_and_layouts(kind):
    for array in [*map(X.astype, DTYPES), X.T, X[::-1, ::2], X[1, 1, ...], X[:0]]:
        assert_same(kerna.evaluate("a", kind(array)), array)


@pytest.mark.skipif(np.lib.NumpyVersion(np.__version__) < "2.1.0", reason="NumPy has no DLPack 1.0")
def test_a_read_only_tensor():
    assert_same(kerna.evaluate("a + 1", Lender(np.broadcast_to(X, (2, 2, 3)))), np.stack([X, X]) + 1)


def test_nothing_is_copied():
    x = np.ones(8)
    program = kerna.compile("a + 1")
    assert program.dump(Lender(x), out=x) == program.dump(x, out=x)
    huge = np.lib.stride_tricks.as_strided(x, (2**50, 8), (0, 8))
    assert kerna.evaluate("sum(a[-1])", Lender(huge)) == 8


def test_bfloat16():
    bits = (X.view(np.uint32) >> 16).astype(np.uint16)
    tensor = OldLender(edited_capsule(bits, TYPE_CODE_OFFSET, BFLOAT_CODE))
    assert_same(kerna.evaluate("float32(a)", tensor), X)


def test_the_tensor_is_given_back():
    x = X.copy()
    reference = weakref.ref(x)
    kerna.evaluate("a + 1", Lender(x))
    with pytest.raises(ValueError, match="broadcast"):
        kerna.evaluate("a + a.T", OldLender(x))
    del x
    assert reference() is None


def test_beside_sparse_operands_and_in_traces():
    assert_same(kerna.evaluate("s + a", sp.csr_array(X), Lender(X)), X + X)
    captured = Lender(X)
    function = kerna.jit(lambda x: x * len(x) + captured)
    for x in (X, X[:1]):
        assert_same(function(Lender(x)), x * len(x) + X)


def test_an_array_like_that_will_not_lend_is_converted():
    class Bits(Lender):
        def __array__(self, dtype=None, copy=None):
            return self.array

    assert_same(kerna.evaluate("a", Bits(X.astype(">f4"))), X)


def test_refusals():
    for value, words in [
        (Lender(None, device=2), "'a' is on a CUDA GPU"),
        (Lender(None, device=99), "type 99"),
        (OldLender(edited_capsule(X, DEVICE_OFFSET, 2)), "'a'.*not in the CPU's memory"),
        (Lender(X * 1j), "'a'.*complex"),
        (Lender(X.astype(object)), "'a' cannot be passed through DLPack"),
        (Lender(types.SimpleNamespace(__dlpack__=lambda **_: 0)), "'a' gave no.*capsule"),
    ]:
        with pytest.raises(TypeError, match=words):
            kerna.evaluate("a + 1", value)
    with pytest.raises(TypeError, match="out= needs"):
        kerna.evaluate("a + 1", X, out=Lender(X.copy()))


class Tensor:
    """As much of torch.Tensor as Kerna uses. test_frameworks.py tries the real one."""

    is_cpu, requires_grad, layout, dtype, version = True, False, "strided", None, 0
    is_meta = False

    def __init__(self, array, **attributes):
        vars(self).update({"address": array.ctypes.data, "nbytes": array.nbytes} | attributes, array=array)

    def untyped_storage(self):
        if self.layout != "strided":
            raise NotImplementedError("no storage")
        return types.SimpleNamespace(data_ptr=lambda: self.address, nbytes=lambda: self.nbytes)

    def numel(self):
        return self.array.size

    def is_neg(self):
        return False

    def view(self, dtype):
        return Tensor(self.array, dtype=dtype)

    def export(self):
        if not self.is_cpu:
            return edited_capsule(self.array, DEVICE_OFFSET, 2)
        if self.dtype == "bfloat16":
            return edited_capsule(self.array, TYPE_CODE_OFFSET, BFLOAT_CODE)
        return self.array.__dlpack__()


@pytest.fixture
def fake_torch(monkeypatch):
    space = types.SimpleNamespace
    torch = space(Tensor=Tensor, from_numpy=Tensor, strided=Tensor.layout, bfloat16="bfloat16")
    torch.utils = space(dlpack=space(to_dlpack=Tensor.export))
    torch.autograd = space(graph=space(increment_version=lambda tensor: vars(tensor).update(version=1)))
    torch.autograd.forward_ad = space(_current_level=-1)
    torch.jit = space(is_tracing=lambda: torch.is_tracing)
    torch._C = space(
        _is_tracing=torch.jit.is_tracing, _len_torch_function_stack=int, _len_torch_dispatch_stack=int
    )
    torch.is_tracing = False
    monkeypatch.setitem(sys.modules, "torch", torch)
    SHORTCUT.clear()
    yield torch
    SHORTCUT.clear()


@pytest.mark.usefixtures("fake_torch")
def test_torch_in_gives_torch_out():
    out = Tensor(np.empty_like(X))
    total, narrow, given = kerna.evaluate("sum(a), bfloat16(a), a + b", Tensor(X), X, out=(None, None, out))
    assert_same(total.array, np.float32(15))
    assert_same(kerna.evaluate("float32(a)", narrow).array, X)
    assert (given, given.version) == (out, 1)
    assert_same(out.array, X + X)
    sparse, dense = kerna.evaluate("s * a, bfloat16(s + a)", sp.csr_array(X), Tensor(X))
    assert_same(sparse.toarray(), X * X)
    assert_same(kerna.evaluate("float32(a)", dense).array, X + X)


@pytest.mark.usefixtures("fake_torch")
def test_torch_tensors_that_are_refused():
    for tensor, words in [
        (Tensor(X, is_cpu=False, device="cuda:0"), r"cuda:0.*\.cpu\(\)"),
        (Tensor(X, requires_grad=True), "gradient.*detach"),
        (Tensor(X, layout="sparse_csr"), "sparse_csr"),
        (Tensor(X, address=0), "without storage"),
        (Tensor(X, nbytes=X.nbytes - 1), "past its storage"),
        (Tensor(X, address=X.ctypes.data + 1), "past its storage"),
    ]:
        with pytest.raises(TypeError, match=f"'a'.*{words}"):
            kerna.evaluate("a + 1", tensor)
        with pytest.raises(TypeError, match=f"'out0'.*{words}"):
            kerna.evaluate("a + 1", X, out=tensor)


def test_a_traced_torch_tensor_is_refused(fake_torch):
    assert_same(kerna.evaluate("a + 1", Tensor(X)).array, X + 1)
    fake_torch.is_tracing = True
    with pytest.raises(TypeError, match=r"'a' is being traced by torch\.jit\.trace"):
        kerna.evaluate("a + 1", Tensor(X))
