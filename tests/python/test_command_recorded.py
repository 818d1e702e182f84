"""A recorded call is one command away from its plan and its times."""

import json
import os
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse as sp

import kerna
from command import bench_kernels, launch, needs_command, plan_keys, refuse, succeed

pytestmark = needs_command

ROOT = Path(__file__).parents[2]


@pytest.fixture(autouse=True)
def default_plans(monkeypatch):
    monkeypatch.setenv("KERNA_TUNING", "strict=on")


def bench(*arguments, **options):
    return succeed("bench", "--seconds=0", *arguments, **options)


def keys_run(report):
    return {kernel["key"] for kernel in bench_kernels(report)}


def floats(*shape, **options):
    return np.ones(shape, np.float32, **options)


def matrix(lengths, columns=3000, seed=0):
    rng = np.random.default_rng(seed)
    indices = [np.sort(rng.choice(columns, length, replace=False)) for length in lengths]
    pointers = np.concatenate([[0], np.cumsum(lengths)]).astype(np.int32)
    stored = floats(pointers[-1]), np.concatenate(indices).astype(np.int32), pointers
    return sp.csr_array(stored, shape=(len(lengths), columns))


def calls():
    """For each kind of line: a program, its inputs and its outputs."""
    x, y, long = floats(64, 64), floats(64, 64), floats(2001)
    s, t = matrix([20] * 3000), matrix([10] * 3000, seed=1)
    skewed, v = matrix([60000] + [3] * 2000, columns=90000), floats(3000)
    ids = np.zeros((4, 50), np.int32)
    return {
        "views": ("x + y", [x[::-2, 3::3], np.broadcast_to(y[0, :21], (32, 21))], None),
        "swapped": ("x + y", [x.astype(">f4"), y.T], y.astype(">f8")),
        "numbers": ("where(b, x * k, m) + u", [True, x, 0.1, -np.inf, 2**63], None),
        "a number that shapes the result": ("x[:n] // d", [ids, 3, 7], None),
        "rank 0": ("x * k", [x, np.float64(2)], None),
        "empty": ("x + 1", [x[:0]], x[:0]),
        "no inputs": ("arange(1000) * 2", [], None),
        "a constant's name": ("x * pi", {"x": x, "pi": y}, None),
        "a long text": ('import numpy as np\né = np.exp(x)  # "é"\\\n\né, -é', [x], None),
        "a given output": ("x + y, x - y", [x, y], (None, floats(64, 64, order="F"))),
        "in place": ("x + y, x - y", [x, y], (y, x)),
        "one array twice": ("x + y", [x, x], x),
        "over its transpose": ("x + 1", [x.T], x),
        "shifted": ("x * 2", [long[1:]], long[:-1]),
        "across two outputs": ("x[:1000] + 1, x[1000:] * 2", [long], (long[1001:], long[:1001])),
        "small tables": ("w[i] + p[j][:, None]", [floats(30, 8), ids, floats(2, 8), ids[:, 0]], None),
        "sparse": ("s @ v", [s, v], None),
        "CSC": ("s @ v", [s.tocsc(), v], None),
        "a long row": ("sum(s, axis=1)", [skewed], None),
        "one pattern": ("s + t", [s, s.copy()], None),
        "two patterns": ("s + t", [s, t], None),
        "picked rows": ("s[i] * 2", [s[:40], ids[0]], None),
        "sparse in place": ("s * 2", [s], s),
        "a sparse output": ("s + t", [s, t], (s + t).astype(np.float64)),
        "sparse over part of a vector": ("s.sum(axis=1) + v", [s[:2000], long[1:]], long[:-1]),
        "sparse over a vector": ("s @ v", [s, v], v),
    }


CALLS = calls()


def record(source, inputs, out):
    """Returns the plan that the call had."""
    program = kerna.Context(record="app.jsonl").compile(source)
    inputs, named = ([], inputs) if isinstance(inputs, dict) else (inputs, {})
    program(*inputs, out=out, **named)
    return program.dump(*inputs, out=out, **named)


@pytest.mark.parametrize("kind", CALLS)
def test_a_line_has_the_plan_and_the_kernels_of_its_call(kind):
    plan = record(*CALLS[kind])
    (line,) = Path("app.jsonl").read_text().splitlines()
    assert succeed("dump", "app.jsonl:1") == succeed("dump", line) == kerna.Context().dump(line)
    if (
        kind == "picked rows"
    ):  # The line has the real count of entries, where a dump of operands estimates it.
        assert plan_keys(succeed("dump", line))
    else:
        assert succeed("dump", line) == plan
    assert keys_run(bench("app.jsonl:1")) >= set(plan_keys(succeed("dump", line)))


def test_the_hints_matter():
    plan = record(*CALLS["a long row"])
    entry = json.loads(Path("app.jsonl").read_text())
    del entry["hints"]
    assert plan_keys(succeed("dump", json.dumps(entry))) != plan_keys(plan)
    assert succeed("dump", "app.jsonl", "s=" + entry["inputs"]["s"]) == succeed("dump", json.dumps(entry))


def test_bench_warns_if_it_cannot_make_the_same_kernels():
    """The picked rows were all long, but most of those that random indices pick are short."""
    record("s[i].sum(axis=1)", [matrix([2000] + [1] * 3000), np.zeros(100, np.int32)], None)
    result = launch("bench", "--seconds=0", "app.jsonl")
    assert (result.returncode, b"warning: the made-up operands have other kernels" in result.stderr) == (
        0,
        True,
    )


def test_a_line_that_is_cut_into_sections():
    names = ["s", *(f"a{i}" for i in range(12))]
    source = "".join(f"s = s + {name}\n" for name in names[1:]) + "s"
    inputs = dict.fromkeys(names, "csr:float32[50,50]@0.05")
    line = json.dumps({"program": source, "inputs": inputs})
    assert succeed("dump", line) == succeed(
        "dump", source, *(f"{name}={spec}" for name, spec in inputs.items())
    )
    assert keys_run(bench(line))


@pytest.mark.parametrize("name", ["version1", "release1", "release2"])
@pytest.mark.parametrize("extension", ["jsonl", "kerna"])
def test_every_line_of_earlier_releases(name, extension):
    path = ROOT / f"tests/deploy/fixtures/{name}.{extension}"
    count = path.read_bytes().count(b'{"program"')
    assert count > 1
    for number in range(1, count + 1):
        assert "specialized plan" in succeed("dump", f"{path}:{number}")
        assert extension == "kerna" or launch("bench", "--seconds=0", f"{path}:{number}").returncode == 0


ADD = json.dumps({"program": "a + 1", "inputs": {"a": "float32[500]"}})
NEGATE = json.dumps({"program": "-a", "inputs": {"a": "int8[70]"}})


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_lines_are_numbered_as_in_an_editor(line_end):
    text = line_end.join(["\ufeff" + ADD, "", "not JSON", f"  {NEGATE}  ", ""]).encode()
    Path("app.jsonl").write_bytes(text)
    Path("log:2").write_bytes(text)
    expected = succeed("dump", "-a", "a=int8[70]")
    for words in [
        ["app.jsonl:4"],
        ["app.jsonl", "--line", "4"],
        ["--manifest=app.jsonl:4"],
        ["--line=4", "log:2"],
        ["--manifest", "-", "--line=4"],
        [f"\n {NEGATE}{line_end}"],
    ]:
        assert succeed("dump", *words, input=text) == expected
    assert succeed("dump", "app.jsonl:1") == succeed("dump", "a + 1", "a=float32[500]")
    assert kerna.Context().dump("app.jsonl", 4) == kerna.Context().dump(text, line=4) == expected


@pytest.mark.parametrize(
    ("words", "cause", "status"),
    [
        (["app.jsonl"], "app.jsonl has several lines", 1),
        (["app.jsonl:2"], "app.jsonl: line 2 is blank", 1),
        (["app.jsonl:3"], "app.jsonl: line 3, column", 1),
        (["app.jsonl:4"], "app.jsonl: line 4: the call is refused: line 1, column", 1),
        (["app.jsonl:5"], "has no line 5: it has 4", 1),
        (["app.jsonl:0"], "from 1 up", 2),
        (["app.jsonl:1", "--line=1"], "given twice", 2),
        (["app.jsonl", "1"], "FILE:NUMBER", 2),
        (["app.jsonl:1", "-f", "app.jsonl"], "expected NAME=OPERAND", 2),
        (["--manifest=app.jsonl", "-f", "app.jsonl"], "does not go with", 2),
        (["app.jsonl:1", "b=2"], "no input 'b'; its inputs: a", 1),
        (["app.jsonl:1", "a=0..9"], "only a spec of integers", 1),
        (["missing.jsonl:1"], "cannot open missing.jsonl", 1),
        (["--manifest", "/dev/null"], "has no calls", 1),
        (['{"program": "a + 1"'], "not JSON", 1),
    ],
)
def test_bad_lines(words, cause, status):
    refused = json.dumps({"program": "a + b", "inputs": {"a": "int8[2]", "b": "int8[3]"}})
    Path("app.jsonl").write_text(f"{ADD}\n\n{{\x1b\n{refused}\n")
    message = refuse("dump", *words, status=status)
    assert cause in message
    assert "\x1b" not in message


def test_words_change_a_line():
    line = json.dumps({"program": "x[:k] * 2", "inputs": {"x": "float32[900]", "k": 900}, "outputs": ["x"]})
    plain = ["x[:k] * 2", "x=float32[900]"]
    assert succeed("dump", line, "k=5", "-o", "float64[5]") == succeed(
        "dump", *plain, "k=5", "-o", "float64[5]"
    )
    np.save("x.npy", floats(900))
    assert succeed("dump", line, "x=x.npy") == succeed("dump", *plain, "k=900", "-o", "x")
    assert keys_run(bench(line, "x=x.npy")) == keys_run(bench(line))


def test_indices_cover_their_table_unless_told_otherwise():
    """The second gather fails if the first ever picks one of the table's last ten rows."""
    inputs = {"t": "float32[990]", "i": "int32[5000]"}
    covering = json.dumps({"program": "t[arange(1000)[i] + 0]", "inputs": inputs})
    message = refuse("bench", covering)
    assert "index 990 is out of bounds" in message
    assert "add NAME=LOW..HIGH" in message
    assert bench(covering, "i=0..989")


RANGED = json.dumps(
    {"program": "x[:, :k] + r", "inputs": {"x": "float32[n=1..300,64]", "k": "k=1..64", "r": "float32[n,1]"}}
)


def test_ranges_take_their_greatest_values_or_those_given():
    def plain(n, k, *options):
        return succeed("dump", "x[:, :k] + r", f"x=float32[{n},64]", f"k={k}", f"r=float32[{n},1]", *options)

    assert succeed("dump", RANGED) == "ranges: n=300 of 1..300, k=64 of 1..64\n" + plain(300, 64)
    assert succeed("dump", RANGED, "k=5", " n = 17") == "ranges: n=17 of 1..300, k=5 of 1..64\n" + plain(
        17, 5
    )
    assert succeed("dump", RANGED, "--stage=ir").startswith("; ranges: n=300")
    assert bench(RANGED, "n=17").startswith(
        "ranges   n=17 of 1..300, k=64 of 1..64\noutput   out0: float32[17,64]"
    )
    assert kerna.Context().dump(json.loads(RANGED), ranges={"n": np.int64(17)}) == plain(17, 64)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["n=301"], "n=301 is outside its range, 1..300"),
        (["n=x"], "takes one integer"),
        (["n=1", "n=2"], "given twice"),
    ],
)
def test_bad_values_for_ranges(words, cause):
    assert cause in refuse("dump", RANGED, *words)


def test_a_refusal_names_the_ranges_values():
    line = json.dumps({"program": "a + b", "inputs": {"a": "int8[n=1..9]", "b": "int8[4]"}})
    assert "the call is refused at n=9: " in refuse("dump", line)
    assert succeed("dump", line, "n=4")


def test_a_line_shows_that_it_falls_back():
    succeed("precompile", "-", "-o", "app.kerna", input=ADD.encode())
    variables = {**os.environ, "KERNA_BUNDLES": "app.kerna", "KERNA_JIT": "off"}
    assert succeed("dump", "app.kerna", env=variables).startswith("specialized plan")
    assert succeed("dump", NEGATE, env=variables).startswith("general plan")
    assert "on the evaluator" in bench(NEGATE, env=variables)
    assert "on the evaluator" not in bench(ADD, env=variables)


def test_python_refuses_what_is_no_line():
    assert "fadd" in kerna.dump(ADD, stage="ir")
    for error, cause, arguments, options in [
        (ValueError, "from 1", [ADD, 0], {}),
        (ValueError, "no line 2", [ADD, 2], {}),
        (ValueError, "stage must be", [ADD], {"stage": "elf"}),
        (ValueError, "no range called 'm'", [RANGED], {"ranges": {"m": 1}}),
        (TypeError, "integer", [RANGED], {"ranges": {"n": 1.5}}),
        (ValueError, "in the program", [{"program": "a +"}], {}),
        (FileNotFoundError, "missing", ["missing.jsonl"], {}),
        (TypeError, "program.dump", [kerna.compile("a")], {}),
    ]:
        with pytest.raises(error, match=cause):
            kerna.dump(*arguments, **options)


def test_a_line_of_the_log_stands_for_its_call():
    arguments = ["x * 2  # ; call: {", "x=float32[9]"]
    log = launch("run", *arguments, env={**os.environ, "KERNA_LOG": "1"}).stderr.decode()
    Path("app.log").write_text(log)
    expected = succeed("dump", *arguments)
    assert "compile: " in log
    for number, line in enumerate(log.splitlines(), 1):
        assert (
            succeed("dump", line)
            == succeed("dump", f"app.log:{number}")
            == kerna.Context().dump(line)
            == expected
        )


def test_tuning_shows_a_lines_flexible_plan():
    line = json.dumps({"program": "x - max(x, axis=1, keepdims=True)", "inputs": {"x": "float32[3,200]"}})
    assert "flexible" not in succeed("dump", line)
    assert "flexible" in succeed("dump", line, env={**os.environ, "KERNA_TUNING": "flexible=on"})
