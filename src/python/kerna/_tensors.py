"""Other libraries' tensors, which come in through DLPack, and PyTorch's, which also go out."""

import operator
import sys
from typing import TYPE_CHECKING, Any

from numpy.typing import NDArray

import kerna  # The extension module imports this file, so it is looked up at the call.
from kerna import _dynamo

if TYPE_CHECKING:
    from kerna._core import Tensor

# DLPack's numbers for the CPU's memory: plain, and pinned by CUDA or ROCm.
_HOST_DEVICES = (1, 3, 11)
_DEVICE_NAMES = {2: "a CUDA GPU", 8: "a Metal GPU", 10: "a ROCm GPU", 13: "a CUDA GPU", 14: "a oneAPI device"}

# For the extension module's shortcut past borrow_torch(): parts of PyTorch, once it is met, and what to read.
SHORTCUT: list[object] = []
ATTRIBUTES = ("requires_grad", "is_neg", "_current_level", "untyped_storage", "data_ptr", "nbytes")


def is_torch(value: object) -> bool:
    # None can exist unless the module is loaded, and it is slow to import.
    return isinstance(value, getattr(sys.modules.get("torch"), "Tensor", ()))


def _capsule(value: Any) -> object:
    try:
        return value.__dlpack__(max_version=(1, 0))
    except TypeError:  # The protocol's way to find a producer from before 1.0.
        return value.__dlpack__()


def borrow(value: Any, name: str) -> "Tensor | None":
    """Borrow an input that has __dlpack__, or return None if it will only give NumPy a copy."""
    try:
        device = int(value.__dlpack_device__()[0])
        capsule = _capsule(value) if device in _HOST_DEVICES else None
    except AttributeError as error:
        raise TypeError(
            f"{name!r} is a {type(value).__name__}, which has no memory to lend through DLPack; "
            "within jax.jit, call Kerna through jax.pure_callback"
        ) from error
    except (BufferError, TypeError) as error:
        if hasattr(value, "__array__"):  # such as Arrow's bools, which are bits
            return None
        raise TypeError(f"{name!r} cannot be passed through DLPack: {error}") from error
    if device not in _HOST_DEVICES:
        place = _DEVICE_NAMES.get(device, f"a device of DLPack type {device}")
        raise TypeError(f"{name!r} is on {place}, and Kerna runs on the CPU; copy it there first")
    return kerna._core.Tensor(capsule, value, name)


def _traced_error(what: str, tracer: str) -> TypeError:
    return TypeError(
        f"{what} is being traced by {tracer}, which cannot record a Kerna call and would keep its result "
        "as a constant; call Kerna outside, or wrap the call with torch.library.custom_op"
    )


def _proxy_mode(torch: Any, proxies: Any) -> object:
    """Return the mode in which make_fx is recording on this thread, if any."""
    if hasattr(proxies, "get_proxy_mode"):  # from PyTorch 2.5
        return proxies.get_proxy_mode()
    key = torch._C._TorchDispatchModeKey.PROXY
    return torch._C._get_dispatch_mode(key) or torch._ops._get_dispatch_mode_pre_dispatch(key)


def _refuse_tracing(torch: Any, name: str) -> None:
    if torch.jit.is_tracing():
        raise _traced_error(repr(name), "torch.jit.trace")
    proxies = sys.modules.get("torch.fx.experimental.proxy_tensor")
    if proxies and _proxy_mode(torch, proxies):
        is_export = getattr(torch.compiler, "is_exporting", bool)()
        raise _traced_error(repr(name), "torch.export" if is_export else "make_fx")


def refuse_proxy(value: object, what: str) -> None:
    if isinstance(value, getattr(sys.modules.get("torch.fx"), "Proxy", ())):
        raise _traced_error(what, "torch.fx.symbolic_trace") from None


def _storage_error(torch: Any, tensor: Any, name: str) -> TypeError:
    if tensor.layout is not torch.strided:
        return TypeError(f"{name!r} has the layout {tensor.layout}; use .to_dense(), or a SciPy sparse array")
    return TypeError(
        f"{name!r} is a {type(tensor).__name__} without storage, such as a fake, a wrapper, a freed tensor "
        "or one within torch.func's transforms; pass a tensor that holds its own values"
    )


def borrow_torch(tensor: Any, name: str, *, to_write: bool) -> "Tensor":
    torch = sys.modules["torch"]
    # Quick ways to ask whether anything on this thread sees PyTorch's operations, as tracers do.
    probes = torch._C._is_tracing, torch._C._len_torch_function_stack, torch._C._len_torch_dispatch_stack
    if not SHORTCUT:
        SHORTCUT[:] = torch.Tensor, torch.utils.dlpack.to_dlpack, torch.autograd.forward_ad, *probes
    if any(map(operator.call, probes)):
        _refuse_tracing(torch, name)
    if not tensor.is_cpu:
        advice = "it has no storage" if tensor.is_meta else "use .cpu()"
        raise TypeError(f"{name!r} is on the device {tensor.device}, and Kerna runs on the CPU; {advice}")
    if tensor.requires_grad:
        raise TypeError(f"{name!r} requires a gradient, and Kerna computes none; use .detach()")
    forward = torch.autograd.forward_ad
    in_dual_level = getattr(forward, "_current_level", 0) >= 0  # spares most calls the unpacking
    if in_dual_level and forward.unpack_dual(tensor).tangent is not None:
        raise TypeError(f"{name!r} has a forward-mode tangent, and Kerna computes none; use .detach()")
    try:  # DLPack would lend a pointer even to memory that is not there.
        storage = tensor.untyped_storage()
        is_real = type(tensor) is torch.Tensor or storage.device.type == "cpu"
        address = is_real and storage.data_ptr()
    except (RuntimeError, ValueError):
        raise _storage_error(torch, tensor, name) from None
    if not address and (not is_real or tensor.numel()):
        raise _storage_error(torch, tensor, name)
    try:
        capsule = torch.utils.dlpack.to_dlpack(tensor)
    except (BufferError, RuntimeError) as error:
        raise TypeError(f"{name!r} cannot be passed through DLPack: {error}") from error
    borrowed = kerna._core.Tensor(capsule, tensor, name, address, storage.nbytes())
    if not tensor.is_neg():  # a view whose sign DLPack drops
        return borrowed
    if to_write:
        raise TypeError(f"out= cannot write {name!r}, which is a negated view")
    return borrow_torch(tensor.resolve_neg(), name, to_write=False)


def as_torch(array: NDArray[Any], is_bfloat16: bool) -> Any:
    """Return a tensor on a new array's memory. bfloat16 comes as int16."""
    if _dynamo.is_tracing():
        _dynamo.leave()
    torch = sys.modules["torch"]
    tensor = torch.from_numpy(array)
    return tensor.view(torch.bfloat16) if is_bfloat16 else tensor


def mark_written(tensor: Any) -> Any:
    """Return a tensor from out=, once autograd knows that what it saved of it is stale."""
    sys.modules["torch"].autograd.graph.increment_version(tensor)
    return tensor
