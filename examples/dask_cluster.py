"""Runs a Kerna program over a dask.array on a local cluster, whose workers share a bundle and never compile.

On several machines, copy the bundle to each, and start the workers with the same two variables.
"""

import argparse
import importlib
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

import kerna

# The entropy of each row's softmax. It is not compiled here: Kerna reads its variables at first use, and a
# local worker imports this file before Dask sets them.
ENTROPY = """
    z = x - max(x, axis=1, keepdims=True)
    e = exp(z)
    total = sum(e, axis=1)
    log(total) - sum(e * z, axis=1) / total
"""

# Dask has few type annotations.
da: Any = importlib.import_module("dask.array")
distributed: Any = importlib.import_module("dask.distributed")


def local_cluster(bundle: Path, workers: int) -> Any:
    return distributed.LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        # The scheduler answers health checks over HTTP even with no dashboard; this picks a free port.
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
        # Dask runs a block on each core already, so each call keeps to one thread.
        env={"KERNA_BUNDLES": str(bundle), "KERNA_JIT": "off", "KERNA_THREADS": "1"},
    )


def run(logits: Any, workers: int) -> tuple[Any, list[dict[str, int]]]:
    """Return the entropies of a dask.array that is chunked by rows, and each worker's counters."""
    program = kerna.compile(ENTROPY)  # It pickles as its text, so Dask can send it to the workers.
    with tempfile.TemporaryDirectory() as folder:
        # One entry is enough: the bundle also serves other shapes, such as a shorter last block's.
        bundle, (rows, columns) = Path(folder, "entropy.kerna"), logits.chunksize
        kerna.precompile({"program": program, "inputs": {"x": f"{logits.dtype}[{rows},{columns}]"}}, bundle)
        with local_cluster(bundle, workers) as cluster, distributed.Client(cluster) as client:
            entropies = logits.map_blocks(program, drop_axis=1, meta=np.empty(0, logits.dtype))
            return entropies.compute(), list(client.run(kerna.stats).values())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--workers", type=int, default=2)
    options = parser.parse_args()
    logits = da.random.default_rng(0).standard_normal(
        (options.rows, 256), dtype=np.float32, chunks=(30_000, -1)
    )
    entropies, counters = run(logits, options.workers)
    print(f"mean entropy of {len(entropies)} rows: {entropies.mean(dtype=np.float64):.6f}")
    for number, stats in enumerate(counters):
        print(
            f"worker {number}: {stats['bundle_hits']} kernels from the bundle, {stats['compiles']} compiled"
        )


if __name__ == "__main__":
    main()
