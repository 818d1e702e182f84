"""The example of data loading. Nothing here looks at a time."""

import subprocess
import sys

import numpy as np
import pytest

import click_batches


@pytest.fixture
def log(tmp_path):
    click_batches.generate(tmp_path / "clicks.npz", 3000)
    return click_batches.ClickLog(tmp_path / "clicks.npz", 1009)


@pytest.mark.parametrize("size", [1, 37, 128, 2500])
def test_every_way_gives_the_same_batch(log, rng, size):
    rows = rng.permutation(len(log))[:size].tolist()
    for collate in (log.__getitems__, log.row_by_row, log.vectorized):
        dense, ids, offsets, targets = batch = collate(rows)
        expected = np.log1p(log.counts[rows]).astype(np.float32)
        np.testing.assert_allclose(dense, expected, rtol=5e-7, strict=True)
        np.testing.assert_array_equal(ids, log.categories[rows].T.astype(np.int64) % 1009, strict=True)
        np.testing.assert_array_equal(offsets, np.array([range(size)] * 26), strict=True)
        np.testing.assert_array_equal(targets, log.labels[rows, None].astype(np.float32), strict=True)
        assert all(part.flags.c_contiguous for part in batch)


@pytest.mark.filterwarnings("ignore:This process .* is multi-threaded", "ignore:This DataLoader will create")
@pytest.mark.parametrize("workers", [0, 1])
def test_a_data_loader_yields_each_row_once(log, workers):
    torch = pytest.importorskip("torch")
    batches = list(click_batches.data_loader(log, 1024, num_workers=workers))
    assert [len(targets) for *_, targets in batches] == [1024, 1024, 952]
    ids = torch.cat([batch[1] for batch in batches], dim=1)
    assert sorted(ids.T.tolist()) == sorted((log.categories % 1009).tolist())


def test_it_runs_as_a_script():
    command = [sys.executable, "-B", click_batches.__file__, "--rows", "300", "--batch-sizes", "128"]
    text = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    assert all(words in text for words in ("batches of 128", "Kerna", "row by row", "vectorized NumPy"))
