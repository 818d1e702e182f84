import os

import numpy as np
import pytest

# Tests count compiles, and leave the user's own cache alone.
os.environ["KERNA_CACHE_DIR"] = ""
# A plan that fails its proof fails its test. Other settings may be given, to run the whole suite with them.
os.environ["KERNA_TUNING"] = os.environ.get("KERNA_TUNING", "") + ",strict=on"

pytest.register_assert_rewrite("command", "reference")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
