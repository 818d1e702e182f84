"""The models that tools/bench/models.py times. Each maker returns a model and its cases.

A case is a function that takes the model, compiled or not, and returns the tensors to compare.
"""

import functools
import importlib
import itertools
from collections.abc import Callable
from typing import Any, TypeAlias

import torch

Cases: TypeAlias = dict[str, Callable[[Any], list[Any]]]


def _on_text(output: str, sizes: list[tuple[int, int]], **options: Any) -> Cases:
    @torch.no_grad()  # type: ignore[untyped-decorator]
    def infer(ids: Any, mask: Any, model: Any) -> list[Any]:
        return [model(input_ids=ids, attention_mask=mask, **options)[output]]

    cases: Cases = {}
    for batch, length in sizes:
        ids, mask = torch.randint(1000, 30_000, (batch, length)), torch.ones(batch, length, dtype=torch.int64)
        mask[1::2, length * 3 // 4 :] = 0
        cases[f"{batch} x {length}"] = functools.partial(infer, ids, mask)
    return cases


def minilm() -> tuple[Any, Cases]:
    model = importlib.import_module("transformers").AutoModel.from_pretrained(
        "sentence-transformers/all-MiniLM-L6-v2"
    )
    return model.eval(), _on_text("last_hidden_state", [(1, 32), (8, 128)])


def distilgpt2() -> tuple[Any, Cases]:
    model = importlib.import_module("transformers").AutoModelForCausalLM.from_pretrained(
        "distilbert/distilgpt2"
    )
    return model.eval(), _on_text("logits", [(1, 32), (4, 128)], use_cache=False)


def resnet18() -> tuple[Any, Cases]:
    @torch.no_grad()  # type: ignore[untyped-decorator]
    def infer(images: Any, model: Any) -> list[Any]:
        return [model(images)]

    model = importlib.import_module("timm").create_model("hf_hub:timm/resnet18.a1_in1k", pretrained=True)
    sizes = [(1, 224), (8, 160)]
    return model.eval(), {
        f"{n} x {side}²": functools.partial(infer, torch.randn(n, 3, side, side)) for n, side in sizes
    }


def _step(inputs: tuple[Any, ...], model: Any) -> list[Any]:
    """A step's forward and backward passes. An optimizer would run as it does without compiling."""
    model.zero_grad()
    loss = model(*inputs)
    loss.backward()
    return [loss.detach(), *(parameter.grad for parameter in model.parameters())]


class Transformer(torch.nn.Module):  # type: ignore[misc]
    """A causal language model that returns its loss."""

    def __init__(self, words: int = 2000, width: int = 256, layers: int = 4, length: int = 128):
        super().__init__()
        self.words, self.positions = torch.nn.Embedding(words, width), torch.nn.Embedding(length, width)
        self.layers = torch.nn.ModuleList(
            torch.nn.TransformerEncoderLayer(
                width, 4, 4 * width, 0.0, "gelu", batch_first=True, norm_first=True
            )
            for _ in range(layers)
        )
        self.norm, self.head = torch.nn.LayerNorm(width), torch.nn.Linear(width, words)

    def forward(self, ids: Any, targets: Any) -> Any:
        x = self.words(ids) + self.positions(torch.arange(ids.shape[1]))
        mask = torch.nn.Transformer.generate_square_subsequent_mask(ids.shape[1])
        for layer in self.layers:
            x = layer(x, mask, is_causal=True)
        return torch.nn.functional.cross_entropy(self.head(self.norm(x)).flatten(0, 1), targets.flatten())


def transformer_step() -> tuple[Any, Cases]:
    batch = torch.randint(2000, (8, 128)), torch.randint(2000, (8, 128))
    return Transformer(), {"8 x 128": functools.partial(_step, batch)}


def _layers(*widths: int) -> Any:
    pairs = itertools.pairwise(widths)
    return torch.nn.Sequential(
        *(layer for pair in pairs for layer in (torch.nn.Linear(*pair), torch.nn.ReLU()))
    )


class Recommender(torch.nn.Module):  # type: ignore[misc]
    """In the style of DLRM: pooled embeddings, the dot products of all their pairs, and two networks."""

    def __init__(self, tables: int = 8, rows: int = 20_000, width: int = 32):
        super().__init__()
        self.tables = torch.nn.ModuleList(torch.nn.Embedding(rows, width) for _ in range(tables))
        self.bottom = _layers(13, 256, 64, width)
        self.top = _layers(width + tables * (tables + 1) // 2, 256, 128, 1)[:-1]
        self.register_buffer("pairs", torch.tril_indices(tables + 1, tables + 1, -1))

    def forward(self, dense: Any, ids: Any, clicks: Any) -> Any:
        x = self.bottom(dense)
        features = torch.stack([x, *(table(ids[:, i]).sum(1) for i, table in enumerate(self.tables))], 1)
        products = (features @ features.transpose(1, 2))[:, self.pairs[0], self.pairs[1]]
        logits = self.top(torch.cat([x, products], 1)).squeeze(1)
        return torch.nn.functional.binary_cross_entropy_with_logits(logits, clicks)


def dlrm_step() -> tuple[Any, Cases]:
    batch = torch.randn(2048, 13), torch.randint(20_000, (2048, 8, 4)), torch.randint(2, (2048,)).float()
    return Recommender(), {"2048": functools.partial(_step, batch)}


def tiny() -> tuple[Any, Cases]:
    """Its time is that of a graph's call in Python."""
    x = torch.randn(2, 8)
    model = torch.nn.Sequential(torch.nn.LayerNorm(8), torch.nn.ReLU()).requires_grad_(False)
    return model, {"2 x 8": lambda model: [model(x)]}
