"""Small neural networks, written from scratch."""

import itertools

import numpy as np

from . import Arguments, Array, Rng, case, size


def normal(rng: Rng, *shape: int) -> Array:
    return rng.standard_normal(shape, np.float32)


def softmax(z: Array) -> Array:
    e = np.exp(z - np.max(z, axis=-1, keepdims=True))
    return e / np.sum(e, axis=-1, keepdims=True)


def sigmoid(z: Array) -> Array:
    return 1.0 / (1.0 + np.exp(-z))


def classifier(rng: Rng, s: float) -> Arguments:
    inputs, hidden, batch = size(200, s), size(128, s), size(2000, s)
    parameters = {
        "W1": rng.normal(0, 0.1, (inputs, hidden)),
        "b1": np.zeros(hidden),
        "W2": rng.normal(0, 0.1, (hidden, 10)),
        "b2": np.zeros(10),
    }
    return parameters, rng.normal(size=(batch, inputs)), rng.integers(0, 10, batch)


@case(classifier)
def mlp_gradients(parameters: dict[str, Array], X: Array, y: Array) -> tuple[Array, dict[str, Array]]:
    n = X.shape[0]
    hidden = np.maximum(0, X @ parameters["W1"] + parameters["b1"])
    probabilities = softmax(hidden @ parameters["W2"] + parameters["b2"])
    loss = -np.log(probabilities[np.arange(n), y]).mean()
    d_scores = probabilities.copy()
    d_scores[np.arange(n), y] -= 1
    d_scores /= n
    d_hidden = d_scores @ parameters["W2"].T
    d_hidden[hidden <= 0] = 0
    return loss, {
        "W1": X.T @ d_hidden,
        "b1": d_hidden.sum(axis=0),
        "W2": hidden.T @ d_scores,
        "b2": d_scores.sum(axis=0),
    }


@case(lambda rng, s: (*classifier(rng, s), rng))
def train_epoch(parameters: dict[str, Array], X: Array, y: Array, rng: Rng, batch: int = 32) -> float:
    order = rng.permutation(len(X))
    total = 0.0
    for start in range(0, len(X), batch):
        chosen = order[start : start + batch]
        loss, gradients = mlp_gradients(parameters, X[chosen], y[chosen])
        for name in parameters:
            parameters[name] -= 0.02 * gradients[name]
        total += loss * len(chosen)
    return float(total / len(X))


class Adam:
    def __init__(self, weights: list[Array], rate: float = 1e-3) -> None:
        self.weights, self.rate = weights, rate
        self.beta1, self.beta2 = 0.9, 0.999
        self.m = [np.zeros_like(w) for w in weights]
        self.v = [np.zeros_like(w) for w in weights]
        self.t = 0

    def adam_step(self, gradients: list[Array]) -> None:
        self.t += 1
        for i, g in enumerate(gradients):
            self.m[i] = self.beta1 * self.m[i] + (1 - self.beta1) * g
            self.v[i] = self.beta2 * self.v[i] + (1 - self.beta2) * g**2
            m_hat = self.m[i] / (1 - self.beta1**self.t)
            v_hat = self.v[i] / (1 - self.beta2**self.t)
            self.weights[i] -= self.rate * m_hat / (np.sqrt(v_hat) + 1e-8)


def optimizer(rng: Rng, s: float) -> Arguments:
    widths = [size(width, s) for width in (800, 1000, 1000, 100)]
    shapes = [shape for m, n in itertools.pairwise(widths) for shape in [(m, n), (n,)]]
    return Adam([normal(rng, *shape) for shape in shapes]), [normal(rng, *shape) for shape in shapes]


case(optimizer)(Adam.adam_step)


@case(lambda rng, s: (normal(rng, 8, size(30, s, 6), size(30, s, 6), 8), normal(rng, 3, 3, 8, 16)))
def conv2d_by_windows(images: Array, filters: Array) -> Array:
    batch, height, width, _ = images.shape
    k, _, _, channels = filters.shape
    out = np.zeros((batch, height - k + 1, width - k + 1, channels), dtype=images.dtype)
    for row in range(out.shape[1]):
        for column in range(out.shape[2]):
            window = images[:, row : row + k, column : column + k, :]
            out[:, row, column] = (window[..., None] * filters).sum(axis=(1, 2, 3))
    return out


@case(lambda rng, s: (normal(rng, size(32, s), 16, 2 * size(24, s), 2 * size(24, s)), *normal(rng, 2, 16)))
def batch_norm_and_pool(x: Array, gamma: Array, beta: Array) -> Array:
    n, c, h, w = x.shape
    mean, variance = x.mean(axis=(0, 2, 3), keepdims=True), x.var(axis=(0, 2, 3), keepdims=True)
    y = gamma.reshape(1, c, 1, 1) * (x - mean) / np.sqrt(variance + 1e-5) + beta.reshape(1, c, 1, 1)
    return y.clip(min=0).reshape(n, c, h // 2, 2, w // 2, 2).max(axis=(3, 5))


@case(lambda rng, s: (*normal(rng, 2, size(3000, s), size(512, s)), *normal(rng, 2, size(512, s))))
def layer_norm_both_ways(x: Array, upstream: Array, gain: Array, bias: Array) -> tuple[Array, ...]:
    spread = np.sqrt(x.var(axis=-1, keepdims=True) + 1e-5)
    unit = (x - x.mean(axis=-1, keepdims=True)) / spread
    d_unit = upstream * gain
    dx = (d_unit - d_unit.mean(-1, keepdims=True) - unit * (d_unit * unit).mean(-1, keepdims=True)) / spread
    return unit * gain + bias, dx, (upstream * unit).sum(axis=0), upstream.sum(axis=0)


@case(lambda rng, s: (rng.normal(size=(size(2500, s), 16)), *rng.normal(0, 0.06, (2, 64, 64))))
def rnn_states(inputs: Array, recurrent: Array, projection: Array) -> Array:
    h = np.zeros(len(recurrent))
    W = projection[:, : inputs.shape[1]]
    states = []
    for x in inputs:
        h = np.tanh(np.dot(W, x) + np.dot(recurrent, h))
        states.append(h)
    return np.vstack(states)


@case(lambda rng, s: (normal(rng, size(80, s), 64, 32), normal(rng, 128, 384) / 12, normal(rng, 384)))
def lstm_forward(sequence: Array, W: Array, b: Array) -> tuple[Array, Array]:
    steps, batch, _ = sequence.shape
    h = np.zeros((batch, len(b) // 4), dtype=np.float32)
    c = np.zeros_like(h)
    outputs = np.empty((steps, *h.shape), dtype=np.float32)
    for t in range(steps):
        i, f, o, g = np.split(np.concatenate([sequence[t], h], axis=1) @ W + b, 4, axis=1)
        c = sigmoid(f) * c + sigmoid(i) * np.tanh(g)
        h = sigmoid(o) * np.tanh(c)
        outputs[t] = h
    return outputs, c


@case(lambda rng, s: (normal(rng, 4, size(256, s), 128), list(normal(rng, 4, 128, 128) / 12), 4))
def self_attention(x: Array, weights: list[Array], heads: int) -> Array:
    batch, length, width = x.shape
    q, k, v = [(x @ w).reshape(batch, length, heads, -1).transpose(0, 2, 1, 3) for w in weights[:3]]
    attention = softmax(q @ k.transpose(0, 1, 3, 2) * (width // heads) ** -0.5)
    return x + (attention @ v).transpose(0, 2, 1, 3).reshape(x.shape) @ weights[3]
