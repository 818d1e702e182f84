"""The programs of a text encoder, and their operands for requests of varying batch and length."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

PROGRAMS = {
    "RMS norm with a residual": "h = x + r; h / sqrt(mean(h * h, axis=-1, keepdims=True) + 1e-6) * w",
    "masked softmax": """
        s = where(mask[:, None, None, :], scores * 0.125, -1e9)
        e = exp(s - max(s, axis=-1, keepdims=True))
        e / sum(e, axis=-1, keepdims=True)""",
    "masked mean pooling": "sum(x * mask[:, :, None], axis=1) / maximum(sum(mask, axis=1, keepdims=True), 1)",
    "bias with SiLU": "h = wide + bias; h / (1 + exp(-h))",
    "lookup plus positions": "table[ids] + positions",
}
WIDTH, WIDE, HEADS, WORDS = 384, 1536, 12, 30522


class Request(NamedTuple):
    batch: int
    length: int


def requests(count: int, batches: range, lengths: range, seed: int) -> Iterator[Request]:
    random = np.random.default_rng(seed)
    for _ in range(count):
        yield Request(int(random.choice(batches)), int(random.choice(lengths)))


class Operands:
    """Dense operands for any request up to the largest, which share their memory."""

    def __init__(self, largest: Request):
        tokens = largest.batch * largest.length
        random = np.random.default_rng(0)
        self._floats = random.random(tokens * max(WIDE, 2 * WIDTH, HEADS * largest.length), np.float32)
        self._ids = random.integers(0, WORDS, tokens)
        self._mask = random.random(tokens) < 0.8
        self._table = random.random((WORDS, WIDTH), np.float32)

    def of(self, request: Request, names: tuple[str, ...]) -> list[Any]:
        batch, length = request
        tokens = batch * length
        arrays = {
            "x": self._floats[: tokens * WIDTH].reshape(batch, length, WIDTH),
            "r": self._floats[-tokens * WIDTH :].reshape(batch, length, WIDTH),
            "w": self._floats[:WIDTH],
            "scores": self._floats[: tokens * HEADS * length].reshape(batch, HEADS, length, length),
            "mask": self._mask[:tokens].reshape(batch, length),
            "wide": self._floats[: tokens * WIDE].reshape(batch, length, WIDE),
            "bias": self._floats[:WIDE],
            "table": self._table,
            "ids": self._ids[:tokens].reshape(batch, length),
            "positions": self._floats[: length * WIDTH].reshape(length, WIDTH),
        }
        return [arrays[name] for name in names]
