"""A dump leads back to the program's text, its operands' names, and the keys in the log."""

import os
import re
import subprocess
import sys

import numpy as np
import pytest
import scipy.sparse as sp

import kerna

X = np.ones((300, 200), np.float32)


def dump(source, *inputs, **named):
    return kerna.Context().compile(source).dump(*inputs, **named)


def values(plan):
    return re.findall(r"^ +v\d+: \w+ = (.*?)(?:  #.*)?$", plan, re.MULTILINE)


def quotes(plan):
    """For each stage, the statements that it quotes."""
    stages = re.split(r"^ +stage \d+.*$", plan, flags=re.MULTILINE)[1:]
    return [re.findall(r"^ +line (\d+: .*)$", stage, re.MULTILINE) for stage in stages]


def keys(plan):
    return re.findall(r"^  key: ([0-9a-f]{16})$", plan, re.MULTILINE)


@pytest.mark.parametrize(
    ("source", "dtype", "shown"),
    [
        ("x * 0.1", "float32", "0.1"),
        ("x * 0.1", "float64", "0.1"),
        ("x + 1e-5", "float32", "1e-05"),
        ("x * (1 / 3)", "float32", "0.33333334"),
        ("x * 100", "float32", "100.0"),
        ("maximum(x, -inf)", "float32", "-inf"),
        ("x + -128", "int8", "-128"),
        ("x + 18446744073709551615", "uint64", "18446744073709551615"),
        ("x // 7", "int32", "7"),
        ("x ^ True", "bool", "True"),
    ],
)
def test_a_literal_shows_its_value(source, dtype, shown):
    plan = dump(source, X.astype(dtype))
    assert shown in values(plan)
    assert "scalar" not in plan
    assert ("compiled in" in plan) == ("//" in source)
    assert "\ntemporaries: 0 bytes" in plan


@pytest.mark.parametrize(
    ("source", "k", "shown"),
    [
        ("x * k", 2, "k"),
        ("x * k", 2.5, "k"),
        ("x * (1 / k)", 4, "divide(1.0, k)"),
        ("x * (k * 2 - 1)", 4, "subtract(multiply(k, 2), 1)"),
    ],
)
def test_a_weak_input_shows_its_name(source, k, shown):
    assert shown in values(dump(source, X, k))


def test_a_long_computation_on_weak_inputs_is_cut_short():
    plan = dump("k = k + k\n" * 200 + "x * k", x=X, k=1.0)
    (shown,) = (value for value in values(plan) if value.startswith("add("))
    assert shown.endswith("...")
    assert len(shown) < 100


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_each_stage_quotes_its_statements(line_end):
    source = [
        "import numpy as np",
        "",
        "unused = x + 2; top = max(x,  # of each row; not of all",
        "                          axis=1, keepdims=True)",
        "e = exp(x - top)",
        "e / sum(e, axis=1, keepdims=True)",
    ]
    assert quotes(dump(line_end.join(source), X)) == [
        ["3: top = max(x, axis=1, keepdims=True)"],
        ["5: e = exp(x - top)", "6: e / sum(e, axis=1, keepdims=True)"],
        ["6: e / sum(e, axis=1, keepdims=True)"],
    ]


@pytest.mark.parametrize(
    ("source", "inputs", "rule"),
    [
        ("sum(x)", [np.ones(10**6, np.float32)], "split_reduction"),
        ("x + y.T", [np.ones((1024, 1024), np.float32)] * 2, "panel"),
    ],
)
def test_a_stage_that_a_rule_adds_quotes_the_one_that_it_serves(source, inputs, rule, monkeypatch):
    monkeypatch.setenv("KERNA_TUNING", "strict=on")
    plan = dump(source, *inputs)
    assert rule in plan
    assert quotes(plan) == [[f"1: {source}"]] * 2


def test_a_copy_quotes_the_join_that_asks_for_it():
    assert quotes(dump("a = x\nconcatenate([a, a])", X))[0] == ["2: concatenate([a, a])"]


def test_sparse_work_quotes_its_statements():
    plan = dump("t = s * 2\nu = exp(v)\nt @ u", sp.csr_array(X), X[0])
    assert quotes(plan) == [["2: u = exp(v)"], ["1: t = s * 2", "3: t @ u"]]


def test_sections_quote_the_whole_program():
    lines = [f"s = s + a{i}" for i in range(12)]
    plan = dump("\n".join([*lines, "s"]), *(sp.csr_array(np.eye(20, k=i)) for i in range(13)))
    assert "section 2 of" in plan
    quoted = {quote for stage in quotes(plan) for quote in stage}
    assert quoted == {f"{number}: {line}" for number, line in enumerate(lines, 1)}


def test_a_long_statement_is_cut_between_characters():
    name = "é" * 80
    ((quote,),) = quotes(dump(f"({name}) + 1", X))
    assert quote == f"1: ({name[:49]}..."


def test_parameters_carry_their_operands_names():
    ir = dump("rows * scale + 1", X[::2, ::7], 2.0, stage="ir")
    names = set(re.findall(r"^  %([\w.]+) = load ", ir, re.MULTILINE))
    assert {"rows.data", "rows.stride0", "rows.stride1", "scale", "literal", "out0.data"} <= names
    assert not [name for name in names if name.startswith(("parameter", "buffer"))]


def test_names_and_lines_are_no_part_of_a_key():
    first, second = dump("a * k + 1", X, 2.0), dump("\nscaled = other * gain\ntotal = scaled + 5", X, 3.0)
    assert keys(first) == keys(second) != keys(dump("a * k - 1", X, 2.0))


def test_a_key_is_spelled_as_in_the_log_and_the_perf_map():
    source = "x - sum(x)"
    script = f"""if True:
        import os, pathlib, numpy, kerna
        kerna.compile("{source}")(numpy.ones({X.shape}, "float32"))
        names = pathlib.Path(f"/tmp/perf-{{os.getpid()}}.map")
        print(names.read_text())
        names.unlink()"""
    variables = {**os.environ, "KERNA_LOG": "1", "KERNA_PERF": "1"}
    run = subprocess.run(
        [sys.executable, "-c", script], env=variables, capture_output=True, text=True, check=True
    )
    shown = keys(dump(source, X))
    assert shown
    assert set(re.findall(r"kernel ([0-9a-f]{16})", run.stderr)) == set(shown)
    assert set(re.findall(r"kerna ([0-9a-f]{16})", run.stdout)) == set(shown)
    for stage in ["ir", "opt", "asm"]:
        assert (
            re.findall(r"^[;#] kernel\d+ has the key (\w+)$", dump(source, X, stage=stage), re.MULTILINE)
            == shown
        )
