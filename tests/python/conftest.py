import numpy as np
import pytest

pytest.register_assert_rewrite("reference")


@pytest.fixture
def rng():
    return np.random.default_rng(0)
