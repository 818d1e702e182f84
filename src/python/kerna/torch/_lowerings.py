"""Every lowering. Each module adds its own to the table when it is imported."""

from kerna.torch import _elementwise, _indexing, _norms, _pooling, _products, _reductions, _shapes
from kerna.torch._table import LOWERINGS

__all__ = [
    "LOWERINGS",
    "_elementwise",
    "_indexing",
    "_norms",
    "_pooling",
    "_products",
    "_reductions",
    "_shapes",
]
