"""The examples that update arrays in place. Nothing here looks at a time."""

import itertools
import subprocess
import sys

import numpy as np
import pytest

import embeddings
import heat
import kerna


def run(example, *arguments):
    command = [sys.executable, "-B", example.__file__, *arguments]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def test_the_embeddings_learn_as_with_numpy():
    ratings = embeddings.generate(25)
    fused, plain = (
        embeddings.train(way, ratings, 4) for way in (kerna.jit(embeddings.step), embeddings.step)
    )
    assert all(later < earlier for earlier, later in itertools.pairwise(fused.losses))
    assert fused.losses[-1] < fused.losses[0] / 10
    np.testing.assert_allclose(fused.losses, plain.losses, rtol=1e-4)
    np.testing.assert_allclose(fused.user_table, plain.user_table, atol=1e-4, strict=True)
    np.testing.assert_allclose(fused.item_table, plain.item_table, atol=1e-4, strict=True)


@pytest.mark.parametrize("side", [1, 3, 37, 400])
@pytest.mark.parametrize("step", [heat.fixed_edges, heat.periodic_edges])
def test_the_plate_has_numpys_bits(step, side):
    actual, expected = (heat.simulate(way, side, 20)[0] for way in (kerna.jit(step), step))
    np.testing.assert_array_equal(actual, expected, strict=True)


def test_periodic_edges_lose_no_heat():
    start, (end, _) = heat.new_plate(50), heat.simulate(kerna.jit(heat.periodic_edges), 50, 200)
    assert end.std() < 0.75 * start.std()
    assert end.mean() == pytest.approx(start.mean(), rel=1e-5)


def test_they_run_as_scripts():
    assert "The tables agree with NumPy's." in run(embeddings, "--batches", "2", "--epochs", "2")
    assert run(heat, "--side", "40", "--steps", "5").count("the plate equals NumPy's") == 2
