"""Kerna as a back end of torch.compile: ``torch.compile(model, backend="kerna")``.

PyTorch finds it by the package's entry point, so it needs no import. Importing this module imports PyTorch.
"""

from kerna.torch._backend import backend
from kerna.torch._profile import Profile, profile

__all__ = ["Profile", "backend", "profile"]
