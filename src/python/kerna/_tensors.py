"""Other libraries' tensors, which come in through DLPack, and PyTorch's, which also go out."""

import sys
from typing import TYPE_CHECKING, Any

from numpy.typing import NDArray

import kerna  # The extension module imports this file, so it is looked up at the call.

if TYPE_CHECKING:
    from kerna._core import Tensor

# DLPack's numbers for the CPU's memory: plain, and pinned by CUDA or ROCm.
_HOST_DEVICES = (1, 3, 11)
_DEVICE_NAMES = {2: "a CUDA GPU", 8: "a Metal GPU", 10: "a ROCm GPU", 13: "a CUDA GPU", 14: "a oneAPI device"}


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
    return kerna._core.Tensor(capsule, value, name, False)


def borrow_torch(tensor: Any, name: str, *, to_write: bool) -> "Tensor":
    if not tensor.is_cpu:
        raise TypeError(f"{name!r} is on the device {tensor.device}, and Kerna runs on the CPU; use .cpu()")
    if tensor.requires_grad:
        raise TypeError(f"{name!r} requires a gradient, and Kerna computes none; use .detach()")
    forward = sys.modules.get("torch.autograd.forward_ad")
    in_dual_level = forward and getattr(forward, "_current_level", 0) >= 0  # spares most calls the unpacking
    if forward and in_dual_level and forward.unpack_dual(tensor).tangent is not None:
        raise TypeError(f"{name!r} has a forward-mode tangent, and Kerna computes none; use .detach()")
    torch = sys.modules["torch"]
    if tensor.layout is not torch.strided:
        raise TypeError(f"{name!r} has the layout {tensor.layout}; use .to_dense(), or a SciPy sparse array")
    if tensor.is_neg():  # a view whose sign DLPack would drop
        if to_write:
            raise TypeError(f"out= cannot write {name!r}, which is a negated view")
        tensor = tensor.resolve_neg()
    try:
        capsule = torch.utils.dlpack.to_dlpack(tensor)
    except (BufferError, RuntimeError) as error:
        raise TypeError(f"{name!r} cannot be passed through DLPack: {error}") from error
    return kerna._core.Tensor(capsule, tensor, name, True)


def as_torch(array: NDArray[Any], is_bfloat16: bool) -> Any:
    """Return a tensor on a new array's memory. bfloat16 comes as int16."""
    torch = sys.modules["torch"]
    tensor = torch.from_numpy(array)
    return tensor.view(torch.bfloat16) if is_bfloat16 else tensor


def mark_written(tensor: Any) -> Any:
    """Return a tensor from out=, once autograd knows that what it saved of it is stale."""
    sys.modules["torch"].autograd.graph.increment_version(tensor)
    return tensor
