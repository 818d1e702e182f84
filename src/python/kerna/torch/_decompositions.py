"""Chooses the operators that PyTorch is to write in terms of others, before Kerna sees a graph."""

import functools
from typing import Any

import torch
from torch._decomp import core_aten_decompositions, get_decompositions

from kerna.torch._lowerings import LOWERINGS

# Not among PyTorch's core decompositions, though their parts fuse well.
_WANTED = """_native_batch_norm_legit _native_batch_norm_legit_functional native_batch_norm_backward
    native_layer_norm_backward native_group_norm native_group_norm_backward linalg_vector_norm
    native_dropout_backward leaky_relu elu hardtanh"""
# Their parts would be slower than PyTorch's own kernel, or draw other random numbers.
_UNWANTED = (
    *("upsample", "_upsample", "grid_sampler", "affine_grid", "im2col", "col2im", "unfold", "max_unpool"),
    *("reflection_pad", "replication_pad", "_scaled_dot_product", "isin", "rrelu", "multi", "renorm"),
)


@functools.cache
def decompositions() -> dict[Any, Any]:
    wanted = get_decompositions([getattr(torch.ops.aten, name) for name in _WANTED.split()])
    return {
        operator: function
        for operator, function in {**core_aten_decompositions(), **wanted}.items()
        if operator not in LOWERINGS and not operator.__name__.startswith(_UNWANTED)
    }
