"""Learns embeddings of users and items from their ratings, with a step that updates both tables in place.

The step is a plain NumPy function. It runs with and without `kerna.jit`, and must learn the same tables.
"""

import argparse
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

import kerna

Array = NDArray[Any]

USERS, ITEMS, WIDTH = 2000, 1000, 32
BATCH_SIZE = 4096
RATE = 0.1


class Ratings(NamedTuple):
    """Each array has a row for each batch."""

    users: Array
    items: Array
    scores: Array


class Training(NamedTuple):
    user_table: Array
    item_table: Array
    losses: list[float]  # the mean over each epoch
    seconds: float  # of the fastest epoch, so Kerna's compiles in the first do not count


def step(user_table: Array, item_table: Array, users: Array, items: Array, scores: Array) -> Any:
    """Takes one step down the gradient of the squared errors, and returns their mean."""
    u, v = user_table[users], item_table[items]
    errors = (u * v).sum(axis=1) - scores
    change = -RATE * errors[:, None]
    np.add.at(user_table, users, change * v)  # a row may occur many times in a batch, and each time counts
    np.add.at(item_table, items, change * u)
    return (errors * errors).mean()


def generate(batches: int) -> Ratings:
    """A score is the product of four hidden traits of its user with four of its item."""
    rng = np.random.default_rng(0)
    users, items = (rng.integers(0, count, (batches, BATCH_SIZE)) for count in (USERS, ITEMS))
    tastes, traits = (rng.uniform(-1, 1, (count, 4)).astype(np.float32) for count in (USERS, ITEMS))
    return Ratings(users, items, (tastes[users] * traits[items]).sum(axis=-1))


def train(take_step: Callable[..., Any], ratings: Ratings, epochs: int) -> Training:
    rng = np.random.default_rng(1)
    user_table, item_table = (rng.normal(0, 0.1, (rows, WIDTH)).astype(np.float32) for rows in (USERS, ITEMS))
    losses, times = [], []
    for _ in range(epochs):
        start = time.perf_counter()
        each = [take_step(user_table, item_table, *batch) for batch in zip(*ratings, strict=True)]
        times.append(time.perf_counter() - start)
        losses.append(float(np.mean(each)))
    return Training(user_table, item_table, losses, min(times))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--batches", type=int, default=25, help=f"of {BATCH_SIZE} ratings each; default: 25")
    parser.add_argument("--epochs", type=int, default=6, help="default: 6")
    arguments = parser.parse_args()
    if min(arguments.batches, arguments.epochs) < 1:
        parser.error("--batches and --epochs must be 1 or more")
    ratings = generate(arguments.batches)
    fused, plain = (train(way, ratings, arguments.epochs) for way in (kerna.jit(step), step))
    for epoch, (loss, expected) in enumerate(zip(fused.losses, plain.losses, strict=True), 1):
        print(f"epoch {epoch}: loss {loss:.5f}, and {expected:.5f} with NumPy")
    np.testing.assert_allclose(fused.user_table, plain.user_table, atol=1e-3)
    np.testing.assert_allclose(fused.item_table, plain.item_table, atol=1e-3)
    print("The tables agree with NumPy's.")
    print(f"An epoch takes {fused.seconds * 1000:.1f} ms, and {plain.seconds * 1000:.1f} ms with NumPy.")


if __name__ == "__main__":
    main()
