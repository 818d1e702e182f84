import importlib
import os

import numpy as np
import pytest

from contexts import TEST_VARIABLES

os.environ.update(TEST_VARIABLES)

pytest.register_assert_rewrite("command", "contract", "expressions", "reference", "snapshots")


@pytest.fixture(params=["default", "deferred", "partly deferred", "no kernels"])
def jit(request):
    """Each way to run a function under kerna.jit. They are imported after the variables have been set."""
    return importlib.import_module("tiers").WAYS[request.param]


@pytest.fixture(autouse=True)
def tiny_calls_are_replayed(monkeypatch):
    """Most tests of kerna.jit have tiny arrays, and would otherwise never reach a program."""
    monkeypatch.setattr("kerna._tiers.race._TINY_SECONDS", 0)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def own_products(monkeypatch):
    """The back end of torch.compile keeps every product, whichever library is quicker on this machine."""
    monkeypatch.setattr("kerna.torch._products.leaves_products_to_torch", lambda dtype: False)


@pytest.fixture
def no_refusals(caplog):
    """The back end of torch.compile hands a graph back if a program is refused, which would hide a fault."""
    yield
    assert [record.message for record in caplog.get_records("call") if "was refused" in record.message] == []
