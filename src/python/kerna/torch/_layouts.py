"""Chooses the strides of the tensors that programs store.

A tensor that PyTorch's operators or the caller will see must have the strides that eager mode gives it. One
that only programs and convolutions read may have any. PyTorch's convolutions are quickest with the channels
last, so in inference such tensors stay that way from one to the next. In training that was measured to be
slower, in the convolutions' gradients.
"""

from typing import Any

import torch
from torch.fx import Node

from kerna.torch._lowering import Lowered

_aten = torch.ops.aten
_CONVOLUTION = _aten.convolution.default


def _takes_channels_last(node: Node) -> bool:
    if node.target is not _CONVOLUTION:
        return False
    x, is_transposed = node.args[0].meta["val"], node.args[6]
    is_quick = x.dtype in (torch.float32, torch.bfloat16) and x.device.type == "cpu"
    return bool(x.ndim == 4 and is_quick and not is_transposed and torch.backends.mkldnn.is_available())


def channels_last(fake: Any) -> tuple[Any, ...]:
    _, channels, height, width = fake.shape
    return height * width * channels, 1, width * channels, channels


class Layouts:
    def __init__(self, graph: torch.fx.Graph, lowered: Lowered, *, is_inference: bool):
        self._lowered = lowered
        self.convolutions = {
            node
            for node in graph.nodes
            if is_inference and node not in lowered and _takes_channels_last(node)
        }

    def is_free(self, node: Node) -> bool:
        """Whether no one depends on a tensor's strides."""
        return all(
            self._is_unseen(user)
            if user in self._lowered.remade
            else user in self._lowered or user in self.convolutions
            for user in node.users
        )

    def _is_unseen(self, view: Node) -> bool:
        lowered = self._lowered
        return all(
            self._is_unseen(user) if user in lowered.remade else user in lowered for user in view.users
        )

    def strides(self, node: Node) -> tuple[Any, ...]:
        fake = node.meta["val"]
        is_image = bool(self.convolutions) and fake.ndim == 4 and self.is_free(node)
        return channels_last(fake) if is_image else tuple(fake.stride())
