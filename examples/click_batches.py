"""Collates DLRM-style training batches from a click log with one Kerna program.

It times an epoch beside row-by-row collection and vectorized NumPy, and in a PyTorch DataLoader if PyTorch
is installed.
"""

import argparse
import importlib
import importlib.util
import tempfile
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import kerna

Batch = tuple[NDArray[Any], ...]

COLLATE = kerna.compile("""
    dense = log(float32(counts[rows]) + 1)
    ids = ascontiguousarray(int64(categories[rows] % limit).T)
    offsets = ascontiguousarray(broadcast_to(arange(len(rows)), ids.shape))
    targets = float32(labels[rows])[:, None]
    dense, ids, offsets, targets
""")


def generate(path: Path, rows: int) -> None:
    rng = np.random.default_rng(0)
    np.savez(
        path,
        counts=rng.integers(0, 1000, (rows, 13), dtype=np.int32),
        categories=rng.integers(0, 2**31, (rows, 26), dtype=np.int32),
        labels=rng.integers(0, 2, rows, dtype=np.int32),
    )


class ClickLog:
    """A data set that a DataLoader asks for a whole batch at once, through `__getitems__`."""

    def __init__(self, path: Path, limit: int) -> None:
        with np.load(path) as file:
            self.counts, self.categories, self.labels = file["counts"], file["categories"], file["labels"]
        self.limit = limit

    def __len__(self) -> int:
        return len(self.labels)

    def __getitems__(self, rows: list[int]) -> Batch:
        return tuple(
            COLLATE(
                counts=self.counts,
                categories=self.categories,
                labels=self.labels,
                rows=rows,
                limit=self.limit,
            )
        )

    def row_by_row(self, rows: list[int]) -> Batch:
        samples = [(self.counts[row], self.categories[row] % self.limit, self.labels[row]) for row in rows]
        return _arrange(*map(np.array, zip(*samples, strict=True)))

    def vectorized(self, rows: list[int]) -> Batch:
        at = np.array(rows)
        return _arrange(
            self.counts.take(at, 0), self.categories.take(at, 0) % self.limit, self.labels.take(at)
        )


def _arrange(counts: NDArray[Any], categories: NDArray[Any], labels: NDArray[Any]) -> Batch:
    return (
        np.log(counts.astype(np.float32) + 1),
        categories.T.astype(np.int64, order="C"),
        np.tile(np.arange(len(labels)), (categories.shape[1], 1)),
        labels.astype(np.float32)[:, None],
    )


def as_tensors(batch: Batch) -> tuple[Any, ...]:
    return tuple(map(importlib.import_module("torch").from_numpy, batch))


def data_loader(log: ClickLog, batch_size: int, **options: Any) -> Any:
    data = importlib.import_module("torch.utils.data")
    return data.DataLoader(log, batch_size, shuffle=True, collate_fn=as_tensors, **options)


def epoch_seconds(batches: Callable[[], Iterable[object]]) -> float:
    """The best of three epochs, so Kerna's compiles in the first do not count."""
    times = []
    for _ in range(3):
        start = time.perf_counter()
        for _batch in batches():
            pass
        times.append(time.perf_counter() - start)
    return min(times)


def report(log: ClickLog, batch_size: int) -> None:
    order = np.random.default_rng(1).permutation(len(log))
    sampler = [order[start : start + batch_size].tolist() for start in range(0, len(log), batch_size)]
    seconds = {
        "Kerna": epoch_seconds(lambda: map(log.__getitems__, sampler)),
        "vectorized NumPy": epoch_seconds(lambda: map(log.vectorized, sampler)),
        "row by row": epoch_seconds(lambda: map(log.row_by_row, sampler)),
    }
    if importlib.util.find_spec("torch"):
        seconds["Kerna in a DataLoader"] = epoch_seconds(lambda: data_loader(log, batch_size))
    print(f"{len(log):,} rows in batches of {batch_size:,}:")
    for name, taken in seconds.items():
        print(f"  {name:22} {taken * 1000:8.1f} ms an epoch, {taken / seconds['Kerna']:5.1f}x Kerna's time")


def _positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be 1 or more")
    return int(text)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--rows", type=_positive, default=1_000_000, help="rows to generate; default: 1000000"
    )
    parser.add_argument(
        "--limit", type=_positive, default=10_000_000, help="categories wrap here; default: 10000000"
    )
    parser.add_argument(
        "--batch-sizes", type=_positive, nargs="+", default=[128, 16384], help="default: 128 16384"
    )
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        generate(Path(folder, "clicks.npz"), arguments.rows)
        log = ClickLog(Path(folder, "clicks.npz"), arguments.limit)
    for batch_size in arguments.batch_sizes:
        report(log, batch_size)


if __name__ == "__main__":
    main()
