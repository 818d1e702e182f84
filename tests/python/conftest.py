import os

import numpy as np
import pytest

from contexts import TEST_VARIABLES

os.environ.update(TEST_VARIABLES)

pytest.register_assert_rewrite("command", "expressions", "reference")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
