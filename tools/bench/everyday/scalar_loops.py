"""Loops over single elements, alone and beside work on large arrays."""

import math

import numpy as np

from . import Array, Rng, case, size


def dna(rng: Rng, length: int) -> str:
    return "".join(rng.choice(list("ACGT"), length))


@case(lambda rng, s: (rng.integers(0, 256, size(15_000, s), np.uint8),))
def crc32(message: Array) -> int:
    register = 0xFFFFFFFF
    for byte in message:
        register ^= int(byte)
        for _ in range(8):
            register = (register >> 1) ^ 0xEDB88320 if register & 1 else register >> 1
    return register ^ 0xFFFFFFFF


@case(lambda rng, s: (dna(rng, size(170, s)), dna(rng, size(150, s))))
def edit_distance(a: str, b: str) -> Array:
    table = np.zeros((len(a) + 1, len(b) + 1), dtype=int)
    table[:, 0], table[0, :] = np.arange(len(a) + 1), np.arange(len(b) + 1)
    for i in range(1, len(a) + 1):
        for j in range(1, len(b) + 1):
            change = table[i - 1, j - 1] + (a[i - 1] != b[j - 1])
            table[i, j] = min(change, table[i - 1, j] + 1, table[i, j - 1] + 1)
    return table[-1, -1]


@case(lambda rng, s: (*rng.integers(1, 40, (2, size(800, s))), size(4000, s, 50)))
def knapsack(weights: Array, values: Array, capacity: int) -> tuple[Array, list[int]]:
    best = np.zeros((len(weights) + 1, capacity + 1), dtype=np.int64)
    for i, (weight, value) in enumerate(zip(weights, values, strict=True)):
        best[i + 1] = best[i]
        best[i + 1, weight:] = np.maximum(best[i, weight:], best[i, :-weight] + value)
    chosen, room = [], capacity
    for i in range(len(weights), 0, -1):
        if best[i, room] != best[i - 1, room]:
            chosen.append(i - 1)
            room -= weights[i - 1]
    return best[-1, -1], chosen


@case(lambda rng, s: (rng.random((size(60, s), size(60, s))), size(8, s)))
def gauss_seidel(u: Array, sweeps: int) -> None:
    for _ in range(sweeps):
        for i in range(1, u.shape[0] - 1):
            for j in range(1, u.shape[1] - 1):
                u[i, j] = 0.25 * (u[i - 1, j] + u[i + 1, j] + u[i, j - 1] + u[i, j + 1])


@case(lambda rng, s: (0.0, 3.0, 2 * size(50_000, s)))
def simpson(a: float, b: float, intervals: int) -> float:
    def integrand(x: float) -> float:
        return math.exp(-x * x) * math.cos(x)

    h = (b - a) / intervals
    total = integrand(a) + integrand(b)
    for i in range(1, intervals):
        total += (4 if i % 2 else 2) * integrand(a + i * h)
    return total * h / 3


@case(lambda rng, s: (size(4_000_000, s),))
def prime_sieve(limit: int) -> Array:
    prime = np.ones(limit + 1, dtype=bool)
    prime[:2] = False
    for p in range(2, math.isqrt(limit) + 1):
        if prime[p]:
            prime[p * p :: p] = False
    return np.flatnonzero(prime)


@case(lambda rng, s: (rng.normal(0, 0.01, size(20_000, s)), rng.normal(size=size(600_000, s))))
def garch_then_scenarios(returns: Array, shocks: Array) -> tuple[Array, Array]:
    variance = np.empty(len(returns))
    variance[0] = returns.var()
    for t in range(1, len(returns)):
        variance[t] = 5e-6 + 0.1 * returns[t - 1] ** 2 + 0.85 * variance[t - 1]
    losses = 1 - np.exp(np.sqrt(10 * variance[-1]) * shocks - 5 * variance[-1])
    return variance, np.mean(np.maximum(losses - 0.02, 0))


@case(lambda rng, s: (rng.normal(size=(size(400, s), size(2500, s))), 0.05))
def detect_drifts(channels: Array, slack: float) -> list[tuple[int, float]]:
    scores = (channels - channels.mean(axis=1, keepdims=True)) / channels.std(axis=1, keepdims=True)
    pooled = np.tanh(scores).sum(axis=0) / np.sqrt(len(channels))
    alarms, excess = [], 0.0
    for t, value in enumerate(pooled.tolist()):
        excess = max(0.0, excess + value - slack)
        if excess > 2:
            alarms.append((t, excess))
            excess = 0.0
    return alarms
