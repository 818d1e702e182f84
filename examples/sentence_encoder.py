"""Serves a sentence encoder from a bundle, with the JIT off, over requests of varying batch and length.

NumPy computes the matrix products, and Kerna all the rest. The model is a BERT whose embedding is the
normalized mean of its tokens' states, as in sentence-transformers. It comes from the model hub or a folder.

    pip install huggingface_hub safetensors tokenizers
    python examples/sentence_encoder.py
    python examples/sentence_encoder.py --compare  # with PyTorch, which needs torch and transformers too
"""

import argparse
import importlib
import json
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

import kerna

Array: TypeAlias = np.ndarray[Any, Any]

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
MODEL_FILES = ["config.json", "model.safetensors", "tokenizer.json"]
SAMPLE_TEXT = "A quiet river runs past the old mill, where children play on warm summer evenings."

# The requests that the bundle is made for. An empty text still has a token at its start and its end.
MOST_TEXTS, FEWEST_TOKENS, MOST_TOKENS = 32, 2, 256

NORMALIZE = """
    centered = x - mean(x, axis=-1, keepdims=True)
    centered / sqrt(mean(centered * centered, axis=-1, keepdims=True) + epsilon) * gain + shift
"""
EMBED = "x = words[ids] + segments[0] + positions[: ids.shape[1]]" + NORMALIZE
ADD_AND_NORMALIZE = "x = product + bias + residual" + NORMALIZE
SPLIT_HEADS = """
    batch, length, _ = product.shape
    ascontiguousarray((product + bias).reshape(batch, length, 3, heads, -1).transpose(2, 0, 3, 1, 4))
"""
MASKED_SOFTMAX = """
    x = where(mask[:, None, None, :], scores * scale, -inf)
    e = exp(x - max(x, axis=-1, keepdims=True))
    e / sum(e, axis=-1, keepdims=True)
"""
JOIN_HEADS = """
    batch, _, length, _ = x.shape
    x.transpose(0, 2, 1, 3).reshape(batch, length, -1)
"""
GELU = "x = product + bias; 0.5 * x * (1 + erf(x / sqrt(2)))"
POOL = """
    total = sum(where(mask[:, :, None], x, 0), axis=1)
    total / maximum(linalg.norm(total, axis=1, keepdims=True), 1e-12)
"""


def load_tokenizer(path: Path, most_tokens: int) -> Any:
    """One that cuts long texts and pads none. From version 1 of the library on, it must be compiled."""
    truncation = {"max_length": most_tokens, "strategy": "LongestFirst", "direction": "Right", "stride": 0}
    settings = json.loads(path.read_bytes()) | {"truncation": truncation, "padding": None}
    tokenizer = importlib.import_module("tokenizers").Tokenizer.from_str(json.dumps(settings))
    return tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer


class Model:
    """What a model's folder holds."""

    def __init__(self, name: str) -> None:
        self.folder = Path(name)
        if not self.folder.is_dir():
            hub = importlib.import_module("huggingface_hub")
            self.folder = Path(hub.snapshot_download(name, allow_patterns=MODEL_FILES))
        config = json.loads((self.folder / "config.json").read_bytes())
        if (config.get("model_type"), config.get("hidden_act")) != ("bert", "gelu"):
            raise ValueError(f"{name} is not a BERT with GELU, which is all that this example runs")
        self.layers: int = config["num_hidden_layers"]
        self.heads: int = config["num_attention_heads"]
        self.width: int = config["hidden_size"]
        self.inner_width: int = config["intermediate_size"]
        self.epsilon: float = config["layer_norm_eps"]
        self.most_tokens: int = min(MOST_TOKENS, config["max_position_embeddings"])

        stored = importlib.import_module("safetensors.numpy").load_file(self.folder / "model.safetensors")
        self.weights = {key.removeprefix("bert."): value.astype(np.float32) for key, value in stored.items()}
        # One product gives a layer's queries, keys and values.
        for layer in range(self.layers):
            for kind in "weight", "bias":
                stem = f"encoder.layer.{layer}.attention.self"
                parts = [self.weights.pop(f"{stem}.{part}.{kind}") for part in ("query", "key", "value")]
                self.weights[f"{stem}.{kind}"] = np.concatenate(parts)
        self.tokenizer = load_tokenizer(self.folder / "tokenizer.json", self.most_tokens)

    def tables(self) -> dict[str, Any]:
        names = {"words": "word", "segments": "token_type", "positions": "position"}
        return {
            name: self.weights[f"embeddings.{stored}_embeddings.weight"] for name, stored in names.items()
        }

    def tokenize(self, texts: Sequence[str]) -> tuple[Array, Array]:
        """The tokens' ids, padded to the longest text, and a mask that is false on the padding."""
        rows = [self.tokenizer.encode(text).ids for text in texts]
        lengths = np.array([len(row) for row in rows])
        mask = np.arange(lengths.max()) < lengths[:, None]
        ids = np.zeros(mask.shape, np.int64)
        ids[mask] = np.concatenate(rows)
        return ids, mask


def manifest(model: Model) -> list[dict[str, Any]]:
    """One line for each program. Its ranges cover every batch and every length."""
    b, t = f"b=1..{MOST_TEXTS}", f"t={FEWEST_TOKENS}..{model.most_tokens}"
    width, heads, inner = model.width, model.heads, model.inner_width
    states, vector, mask = f"float32[{b},{t},{width}]", f"float32[{width}]", f"bool[{b},{t}]"
    norm = {"gain": vector, "shift": vector, "epsilon": model.epsilon}
    return [
        {"program": EMBED, "inputs": {"ids": f"int64[{b},{t}]", **model.tables(), **norm}},
        {
            "program": SPLIT_HEADS,
            "inputs": {
                "product": f"float32[{b},{t},{3 * width}]",
                "bias": f"float32[{3 * width}]",
                "heads": heads,
            },
        },
        {
            "program": MASKED_SOFTMAX,
            "inputs": {"scores": f"float32[b,{heads},t,t]", "mask": mask, "scale": (width // heads) ** -0.5},
        },
        {"program": JOIN_HEADS, "inputs": {"x": f"float32[{b},{heads},{t},{width // heads}]"}},
        {
            "program": ADD_AND_NORMALIZE,
            "inputs": {"product": states, "bias": vector, "residual": states, **norm},
        },
        {"program": GELU, "inputs": {"product": f"float32[{b},{t},{inner}]", "bias": f"float32[{inner}]"}},
        {"program": POOL, "inputs": {"x": states, "mask": mask}},
    ]


class Encoder:
    def __init__(self, model: Model, context: kerna.Context) -> None:
        self.model = model
        self.run = context.evaluate

    def _linear(self, x: Array, name: str) -> dict[str, Any]:
        """A layer's product, and the bias that the next program adds to it."""
        weight, bias = self.model.weights[f"{name}.weight"], self.model.weights[f"{name}.bias"]
        product = x.reshape(-1, x.shape[-1]) @ weight.T
        return {"product": product.reshape(*x.shape[:-1], -1), "bias": bias}

    def _norm(self, name: str) -> dict[str, Any]:
        gain, shift = (self.model.weights[f"{name}.LayerNorm.{kind}"] for kind in ("weight", "bias"))
        return {"gain": gain, "shift": shift, "epsilon": self.model.epsilon}

    def _output(self, x: Array, residual: Array, name: str) -> Any:
        return self.run(
            ADD_AND_NORMALIZE, residual=residual, **self._linear(x, f"{name}.dense"), **self._norm(name)
        )

    def _attend(self, x: Array, mask: Array, name: str) -> Any:
        queries, keys, values = self.run(SPLIT_HEADS, heads=self.model.heads, **self._linear(x, name))
        shares = self.run(MASKED_SOFTMAX, scores=queries @ keys.mT, mask=mask, scale=keys.shape[-1] ** -0.5)
        return self.run(JOIN_HEADS, x=shares @ values)

    def embed(self, ids: Array, mask: Array) -> Any:
        """One row of unit length for each text."""
        x = self.run(EMBED, ids=ids, **self.model.tables(), **self._norm("embeddings"))
        for layer in range(self.model.layers):
            name = f"encoder.layer.{layer}"
            x = self._output(self._attend(x, mask, f"{name}.attention.self"), x, f"{name}.attention.output")
            inner = self.run(GELU, **self._linear(x, f"{name}.intermediate.dense"))
            x = self._output(inner, x, f"{name}.output")
        return self.run(POOL, x=x, mask=mask)


def pytorch_encoder(model: Model) -> Callable[[Array, Array], Any]:
    torch, transformers = importlib.import_module("torch"), importlib.import_module("transformers")
    network = transformers.AutoModel.from_pretrained(model.folder, dtype=torch.float32).eval()

    def embed(ids: Array, mask: Array) -> Any:
        weights = torch.from_numpy(mask).long()
        with torch.inference_mode():
            states = network(input_ids=torch.from_numpy(ids), attention_mask=weights).last_hidden_state
            means = (states * weights[:, :, None]).sum(1) / weights.sum(1, keepdim=True)
            return torch.nn.functional.normalize(means).numpy()

    return embed


def requests(count: int, most_words: int) -> Iterator[list[str]]:
    """Batches of made-up texts. As in a real service, small ones are commoner than large ones."""
    words = SAMPLE_TEXT.split()
    random = np.random.default_rng(0)
    for _ in range(count):
        batch, longest = (int((most + 1) ** random.random()) for most in (MOST_TEXTS, most_words))
        yield [" ".join(random.choice(words, random.integers(1, longest + 1))) for _ in range(batch)]


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--model", default=MODEL, help=f"a folder, or a name on the hub; default: {MODEL}")
    parser.add_argument("--bundle", type=Path, help="serve from this file, which is made if it is not there")
    parser.add_argument("--requests", type=int, default=300, help="how many; default: 300")
    parser.add_argument("--compare", action="store_true", help="check the embeddings against PyTorch's")
    options = parser.parse_args()
    model = Model(options.model)

    if options.bundle and options.bundle.exists():
        bundle = options.bundle.read_bytes()
    else:
        start = time.perf_counter()
        bundle = kerna.precompile(manifest(model))
        print(f"precompiled {len(bundle):,} bytes in {time.perf_counter() - start:.1f} s")
        if options.bundle:
            options.bundle.write_bytes(bundle)

    # With no disk cache either, the bundle is the only source of kernels.
    # NumPy's BLAS has its own threads, which spin between products. A second pool would fight them for cores.
    context = kerna.Context(bundles=bundle, jit=False, cache_dir="", threads=1)
    encoder = Encoder(model, context)
    batches = [model.tokenize(texts) for texts in requests(options.requests, model.most_tokens)]
    start = time.perf_counter()
    embeddings = [encoder.embed(ids, mask) for ids, mask in batches]
    seconds, shapes = time.perf_counter() - start, {ids.shape for ids, _ in batches}
    print(f"served {len(batches)} requests of {len(shapes)} shapes in {seconds:.1f} s")
    counts = "{bundle_hits} kernels from the bundle, {compiles} compiled, {fallbacks} fallbacks"
    print(counts.format_map(context.stats()))
    if not options.compare:
        return 0
    reference = pytorch_encoder(model)
    gaps = [abs(own - reference(*batch)).max() for own, batch in zip(embeddings, batches, strict=True)]
    gap = np.max(gaps, initial=0)
    print(f"the largest difference from PyTorch's embeddings: {gap:.1e}")
    return 0 if gap < 1e-5 else 1


if __name__ == "__main__":
    sys.exit(main())
