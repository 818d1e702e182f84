"""The benchmarks still run. Nothing here looks at a time."""

import importlib
import itertools
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

BENCH = Path(__file__).parents[2] / "tools/bench"


def run(script, *arguments):
    command = [sys.executable, "-B", BENCH / script, *arguments]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def test_peers_prints_a_table_and_draws_a_chart(tmp_path):
    chart = tmp_path / "chart.svg"
    table = run("peers.py", "add_tiny", "add_in_cache", "--peers", "NumPy", "--rounds", "1", "--svg", chart)
    assert "| workload | Kerna | NumPy |" in table
    assert "| add_in_cache |" in table
    assert "add_tiny" in ElementTree.parse(chart).getroot().itertext()


def test_peers_checks_an_update_in_place():
    table = run("peers.py", "jacobi_in_place", "--peers", "NumPy", "--rounds", "1", "--seconds", "0")
    assert "| jacobi_in_place |" in table


def test_stencils_and_updates_give_numpys_results(monkeypatch):
    monkeypatch.syspath_prepend(BENCH)
    engines, workloads = map(importlib.import_module, ["engines", "workloads"])
    for workload in workloads.select(["stencil", "update"]):
        inputs = workload.inputs(50)
        ways = [way for name in ("Kerna", "NumPy") for way in engines.ENGINES[name].ways(workload, inputs)]
        with np.errstate(invalid="ignore"):  # so few keys leave most groups empty
            results, expected = [way() for way in ways], engines.numpy_result(workload, inputs)
        for result in results:
            np.testing.assert_allclose(result, expected, rtol=1e-4, atol=1e-4, err_msg=workload.name)


def test_first_call():
    assert "| median |" in run("first_call.py", "softmax", "pooled_lookup")
    assert "| median |" in run("first_call.py", "softmax", "--background", "--processes", "1")


def test_startup():
    assert "| median |" in run("startup.py", "add_tiny", "--processes", "1")


def test_scale():
    tables = run("scale.py", "--size", "100", "--operations", "100")
    assert "| a sum of inputs |" in tables
    assert "| one expression |" in tables


def test_planning_meets_only_calls_that_are_planned():
    assert run("planning.py", "--rounds", "1").count("| 100% |") == 5


def test_precompile():
    tables = run("precompile.py", "--programs", "add", "--longest", "8", "--rounds", "1")
    assert tables.count("| add |") == 3
    assert "| s * t + s |" in tables


def test_serving():
    table = run("serving.py", "--requests", "3", "--batches", "8", "9", "--lengths", "40", "50")
    assert "| masked softmax |" in table
    assert "| all |" in table


def test_sweep_runs_every_case():
    table = run("sweep.py", "--dtypes", "int16", "--extents", "3", "--megabytes", "0.01", "--seconds", "0")
    assert "| fused_columns int16 |" in table
    assert "Worst:" in table


def test_sweep_finds_cliffs_and_ignores_noise(monkeypatch):
    monkeypatch.syspath_prepend(BENCH)
    sweep = importlib.import_module("sweep")
    points = map(
        sweep.Point._make, itertools.product(["sum_axis0", "sum_axis1"], ["int16", "float32"], [16, 17, 24])
    )
    true = dict.fromkeys(points, 30.0)
    slow, noisy = sweep.Point("sum_axis0", "int16", 17), sweep.Point("sum_axis1", "float32", 24)
    for fast in [slow._replace(extent=16), slow._replace(dtype="float32"), slow._replace(case="sum_axis1")]:
        speeds = true | {slow: 10.0, fast: 40.0}
        assert list(sweep.find_cliffs(speeds | {noisy: 5.0}, speeds.get, 2.5)) == [(4, slow, fast)]


def test_sparse_sweep_checks_every_program():
    table = run("sparse_sweep.py", "--entries", "10000", "--seconds", "0", "--worst", "3")
    assert "| `s[:, columns]` |" in table
    assert table.split("The worst:")[1].count("x  ") == 3


def test_product_sweep_checks_every_point():
    table = run("product_sweep.py", "--extents", "1", "7", "--seconds", "0", "--all")
    assert "| 7x7 @ 7x7 TT |" in table


def test_sparse_workloads():
    assert "| csr_scale_01 |" in run("peers.py", "csr_scale_01", "--peers", "NumPy", "--rounds", "1")
    assert "| csr_scale_01 |" in run("density.py", "--longest", "100", "--seconds", "0")
