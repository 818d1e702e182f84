"""The example that serves an encoder, on a tiny model with random weights."""

import importlib.util
import json
import re
import subprocess
import sys

import numpy as np
import pytest
import safetensors.numpy
import scipy.special

import kerna
import sentence_encoder as encoder

LAYERS, HEADS, WIDTH, INNER, POSITIONS = 2, 3, 24, 40, 20
WORDS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "a", "quiet", "river", "runs", "past", "the", "old", "mill"]
CONFIG = {
    "model_type": "bert",
    "hidden_act": "gelu",
    "num_hidden_layers": LAYERS,
    "num_attention_heads": HEADS,
    "hidden_size": WIDTH,
    "intermediate_size": INNER,
    "max_position_embeddings": POSITIONS,
    "vocab_size": len(WORDS),
    "layer_norm_eps": 1e-12,
}
TOKENIZER = {
    "version": "1.0",
    "added_tokens": [],
    "pre_tokenizer": {"type": "Whitespace"},
    "post_processor": {"type": "BertProcessing", "cls": ["[CLS]", 2], "sep": ["[SEP]", 3]},
    "model": {
        "type": "WordPiece",
        "vocab": {word: number for number, word in enumerate(WORDS)},
        "unk_token": "[UNK]",
        "continuing_subword_prefix": "##",
        "max_input_chars_per_word": 100,
    },
}


def random_weights():
    tables = {"word": len(WORDS), "position": POSITIONS, "token_type": 2}
    shapes = {f"embeddings.{name}_embeddings.weight": (rows, WIDTH) for name, rows in tables.items()}
    with_bias = {"embeddings.LayerNorm": (WIDTH,)}
    for layer in range(LAYERS):
        parts = {f"attention.self.{part}": (WIDTH, WIDTH) for part in ["query", "key", "value"]}
        parts |= {"attention.output.dense": (WIDTH, WIDTH), "attention.output.LayerNorm": (WIDTH,)}
        parts |= {
            "intermediate.dense": (INNER, WIDTH),
            "output.dense": (WIDTH, INNER),
            "output.LayerNorm": (WIDTH,),
        }
        with_bias |= {f"encoder.layer.{layer}.{name}": shape for name, shape in parts.items()}
    for name, shape in with_bias.items():
        shapes |= {f"{name}.weight": shape, f"{name}.bias": shape[:1]}
    random = np.random.default_rng(0)
    return {name: np.float32(random.normal(len(shape) == 1, 0.3, shape)) for name, shape in shapes.items()}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("model")
    (folder / "config.json").write_text(json.dumps(CONFIG))
    safetensors.numpy.save_file(random_weights(), folder / "model.safetensors")
    (folder / "tokenizer.json").write_text(json.dumps(TOKENIZER))
    return folder


@pytest.fixture(scope="module")
def bundle(folder):
    kerna.precompile(encoder.manifest(encoder.Model(folder)), folder / "encoder.kerna")
    return folder / "encoder.kerna"


def expected_embedding(weights, ids):
    """For one text with no padding, in float64 and a head at a time."""

    def linear(x, name):
        return x @ weights[f"{name}.weight"].T + weights[f"{name}.bias"]

    def normalize(x, name):
        standard = (x - x.mean(1, keepdims=True)) / x.std(1, keepdims=True)
        return standard * weights[f"{name}.LayerNorm.weight"] + weights[f"{name}.LayerNorm.bias"]

    rows = {"word": ids, "position": np.arange(len(ids)), "token_type": 0}
    x = sum(np.float64(weights[f"embeddings.{name}_embeddings.weight"][i]) for name, i in rows.items())
    x = normalize(x, "embeddings")
    for layer in (f"encoder.layer.{number}" for number in range(LAYERS)):
        parts = [
            np.hsplit(linear(x, f"{layer}.attention.self.{part}"), HEADS)
            for part in ["query", "key", "value"]
        ]
        heads = [
            scipy.special.softmax(q @ k.T / np.sqrt(WIDTH / HEADS), 1) @ v
            for q, k, v in zip(*parts, strict=True)
        ]
        x = normalize(
            x + linear(np.hstack(heads), f"{layer}.attention.output.dense"), f"{layer}.attention.output"
        )
        inner = linear(x, f"{layer}.intermediate.dense")
        x = normalize(
            x + linear(inner * scipy.special.ndtr(inner), f"{layer}.output.dense"), f"{layer}.output"
        )
    return x.mean(0) / np.linalg.norm(x.mean(0))


def test_texts_are_cut_and_padded(folder):
    ids, mask = encoder.Model(folder).tokenize(["old sea", "a " * 99])
    assert ids.tolist() == [[2, 10, 1, 3] + [0] * (POSITIONS - 4), [2] + [4] * (POSITIONS - 2) + [3]]
    assert mask.tolist() == (ids != 0).tolist()


def test_embeddings_are_right_and_come_from_the_bundles_kernels(folder, bundle):
    model, weights, context = (
        encoder.Model(folder),
        random_weights(),
        kerna.Context(bundles=bundle, jit=False),
    )
    served = encoder.Encoder(model, context)
    extremes = [[""], ["the old mill " * 99], [""] * 32, ["a river " * 99, ""] * 16]
    for texts in [*extremes, *encoder.requests(40, POSITIONS)]:
        ids, mask = model.tokenize(texts)
        expected = [expected_embedding(weights, own[is_real]) for own, is_real in zip(ids, mask, strict=True)]
        np.testing.assert_allclose(served.embed(ids, mask), expected, atol=5e-6)
    assert (context.stats()["compiles"], context.stats()["fallbacks"]) == (0, 0)


def run_example(folder, *arguments):
    command = [sys.executable, "-B", encoder.__file__, "--model", folder, "--requests", "50", *arguments]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, timeout=600).stdout


def test_the_script_makes_its_bundle_once(folder, bundle, tmp_path):
    first, second = (run_example(folder, "--bundle", tmp_path / "made.kerna") for _ in range(2))
    assert (tmp_path / "made.kerna").read_bytes() == bundle.read_bytes()
    assert ("precompiled" in first, "precompiled" in second) == (True, False)
    assert re.search(r"[1-9]\d* kernels from the bundle, 0 compiled, 0 fallbacks", second)


def test_the_script_agrees_with_pytorch(folder, bundle):
    if not all(map(importlib.util.find_spec, ["torch", "transformers"])):
        pytest.skip("torch or transformers is not installed")
    assert float(run_example(folder, "--bundle", bundle, "--compare").split()[-1]) < 5e-6


def test_another_kind_of_model_is_refused(tmp_path):
    (tmp_path / "config.json").write_text(json.dumps(CONFIG | {"hidden_act": "relu"}))
    with pytest.raises(ValueError, match="not a BERT with GELU"):
        encoder.Model(tmp_path)
