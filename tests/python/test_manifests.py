"""Manifests, as recorded and as typed."""

import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse as sp

import kerna
from command import COMMAND, launch, needs_command, refuse, succeed

pytestmark = needs_command

ADD = '{"program": "a + b", "inputs": {"a": "float32[30,40]", "b": "float32[30,1]"}}'
SCALE = '{"program": "a * k", "inputs": {"a": "int16[9]", "k": 3}}'


def precompile(manifest):
    Path("m.jsonl").write_bytes(manifest if isinstance(manifest, bytes) else manifest.encode())
    succeed("precompile", "m.jsonl", "-o", "m.kerna")
    return Path("m.kerna").read_bytes()


def recorded():
    return [json.loads(line) for line in Path("r.jsonl").read_text().splitlines()]


@pytest.mark.parametrize(
    "manifest",
    [
        f"{ADD}\r\n{SCALE}\r\n",
        f"{ADD}\r{SCALE}",
        f"\ufeff{ADD}\n\n \t\r\n\ufeff  {SCALE}  \n\n",
        f"{SCALE}\n{ADD}\n{SCALE}\n",
        ADD.replace("program", "Program").replace("inputs", "INPUTS").replace("float32[30,", "Float32 [ 30, ")
        + '\n{"inputs":{"k":"3","a":"int16[9]:order=C"},"outputs":null,"program":"a * k"}',
    ],
)
def test_the_way_it_is_saved_or_typed_makes_no_difference(manifest):
    assert precompile(manifest) == precompile(f"{ADD}\n{SCALE}\n")


def with_members(**members):
    return json.dumps({**json.loads(ADD), **members})


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("a + b", "not JSON"),
        ('{"program": "a + b",', "whole on one line"),
        (ADD + ADD, "not JSON"),
        ('["a + b"]', "expected an object"),
        ('{"program": "a", "program": "b"}', "duplicate"),
        ('{"inputs": {}}', '"program" must be there'),
        (with_members(input={}), 'unknown member "input"'),
        (with_members(program="a +"), "in the program, line 1, column 4"),
        (with_members(inputs=[]), '"inputs" must be an object'),
        (with_members(inputs={"a": "float32[3]"}), "lacks 'b'"),
        (with_members(inputs={"a": 1, "b": 2, "c": 3}), "no input 'c'"),
        (with_members(inputs={"a": "float33[3]", "b": 2}), "input 'a': unknown dtype"),
        (with_members(inputs={"a": "data.npy", "b": 2}), "must be a number, or a spec"),
        (with_members(inputs={"a": "csr:float32[3,3]", "b": 2}), "share that is stored"),
        (with_members(inputs={"a": "float32[3]", "b": "float32[4]"}), "(3,)"),
        (with_members(inputs={"a": "float32[3]", "b": 2**64}), "put the number in quotes"),
        (with_members(inputs={"a": "float32[3]", "b": str(2**64)}), "does not fit 64 bits"),
        (with_members(outputs=["a", "a"]), "has 1 outputs"),
        (with_members(outputs={"c": "a"}), "no output 'c'"),
        (with_members(outputs=["b"]), "has shape (30, 1)"),
        (with_members(outputs=["c"]), "the name of the input that it replaces"),
        (with_members(hints=[]), '"hints" must be a string'),
        ("\0", "NUL byte"),
        (with_members(inputs={"a": np.nan, "b": 2}), 'a bare NaN; write "nan", with the quotes'),
        (with_members(inputs={"a": np.inf, "b": 2}), 'a bare Infinity; write "inf"'),
        (with_members(inputs={"a": -np.inf, "b": 2}), 'a bare -Infinity; write "-inf"'),
        (SCALE.replace("3", "nan"), 'a bare nan; write "nan"'),
        (SCALE.replace("3", "-nan"), 'a bare -nan; write "nan"'),
        (SCALE.replace("3", "+Inf"), 'a bare +Inf; write "inf"'),
        (SCALE.replace("3", "-inf"), 'a bare -inf; write "-inf"'),
        (SCALE.replace("3", "True"), "a bare True; write true"),
        (SCALE.replace("3", "None"), "a bare None; write null"),
        (SCALE.replace("3", "3 true"), "expected near 'true'"),
        (SCALE.replace("3", "nano"), "invalid token near 'nano'"),
        (with_members(hints='\\"', outputs=[[]] * 20), "more lists and objects"),
        pytest.param(with_members(outputs=[0] * 4_000_100), "limit of 4,000,000", id="many outputs"),
    ],
)
def test_a_bad_line_is_named_and_leaves_the_old_bundle(line, cause):
    Path("m.kerna").write_text("the old bundle")
    Path("m.jsonl").write_text(f"{ADD}\r\n\r\n{line}\r\n{SCALE}\r\n")
    message = refuse("precompile", "m.jsonl", "-o", "m.kerna")
    assert message.startswith("kerna: m.jsonl: line 3")
    assert cause in message


@pytest.mark.parametrize("spelling", ["nan", "inf", "-inf"])
def test_the_spelling_that_is_advised_works(spelling):
    assert precompile(SCALE.replace("3", f'"{spelling}"'))


def test_python_passes_on_the_advice():
    with pytest.raises(ValueError, match='a bare NaN; write "nan"'):
        kerna.precompile(SCALE.replace("3", "NaN").encode())


def test_other_mistakes():
    Path("m.jsonl").write_text(ADD)
    Path("empty.jsonl").write_text("\n")
    Path("wide.jsonl").write_text(ADD, "utf-16")
    assert "UTF-16" in refuse("precompile", "wide.jsonl", "-o", "m.kerna")
    assert "has no calls" in refuse("precompile", "empty.jsonl", "-o", "m.kerna")
    assert "cannot open absent" in refuse("precompile", "absent", "-o", "m.kerna")
    assert "would overwrite the manifest" in refuse("precompile", "m.jsonl", "-o", "m.jsonl")
    assert "unknown target 'sparc'" in refuse(
        "precompile", "m.jsonl", "-o", "m.kerna", "--target=aarch64,sparc"
    )
    assert "-o BUNDLE" in refuse("precompile", "m.jsonl", status=2)
    assert "needs a manifest" in refuse("precompile", "-o", "m.kerna", status=2)
    assert "list, verify or clear" in refuse("cache", status=2)
    assert "takes no file" in refuse("cache", "clear", "m.jsonl", status=2)


@pytest.mark.parametrize(
    "hints",
    ["", "overlap=9,9,9", "leaders=1,0 rows=1", "rows=" + "0," * 17 + "0", "rows=" + "-1," * 17, "next=1"],
)
def test_hints_that_do_not_fit_are_ignored(hints):
    inputs = {"s": "csr:float32[30,40]@0.1", "v": "float32[40]"}
    precompile(json.dumps({"program": "s @ v", "inputs": inputs, "hints": hints}))
    program = kerna.Context(bundles="m.kerna", jit=False).compile("s @ v")
    assert program(sp.csr_array(np.eye(3, dtype="f4")), np.ones(3, "f4")).tolist() == [1, 1, 1]


@pytest.mark.parametrize("outputs", [["a"], {"c": "a"}])
def test_a_call_in_place_can_be_typed(outputs):
    precompile(with_members(program="c = a + b", outputs=outputs))
    a, b = np.ones((30, 40), "f4"), np.ones((30, 1), "f4")
    context = kerna.Context(bundles="m.kerna", jit=False, record="r.jsonl")
    assert (context.compile("c = a + b")(a, b, out=a) == 2).all()
    assert (context.stats()["bundle_hits"], context.stats()["fallbacks"]) == (1, 0)
    assert recorded()[0]["outputs"] == ["a"]


def test_recorded_operands():
    context = kerna.Context(record="r.jsonl")
    x = np.ones((6, 8), "f4")
    for other in [
        x.T.copy().T,
        x[::-1],
        x.astype(">f4"),
        sp.csc_array(x),
        x[0, 0],
        True,
        2**63,
        1e-7,
        -np.inf,
    ]:
        context.evaluate("x * y", x, other)
    assert [line["inputs"]["y"] for line in recorded()] == [
        "float32[6,8]:order=F",
        "float32[6,8]:strides=[-32,4]",
        "float32[6,8]:bytes=swapped",
        "csc:float32[6,8]:entries=48:index=int32",
        "float32[]",
        True,
        str(2**63),
        1e-7,
    ]
    context.evaluate("x + y", x, -np.inf)
    assert recorded()[-1]["inputs"]["y"] == "-inf"
    succeed("precompile", "r.jsonl", "-o", "r.kerna")


def test_program_text_stays_text():
    source = '# "quoted" \\ \x1b[31m \u2028 $(x) %s\n\tx = größe + 1\r\nx'
    kerna.Context(record="r.jsonl").evaluate(source, np.ones(3))
    (line,) = Path("r.jsonl").read_bytes().splitlines()
    assert json.loads(line) == {"program": source, "inputs": {"größe": "float64[3]"}}
    succeed("precompile", "r.jsonl", "-o", "r.kerna")
    assert "\x1b" not in succeed("cache", "list", "r.kerna")

    Path("latin.py").write_bytes(b"a + 1  # caf\xe9 \0")
    succeed("run", "-f", "latin.py", "a=int8[3]", env={**os.environ, "KERNA_RECORD": "latin.jsonl"})
    succeed("precompile", "latin.jsonl", "-o", "r.kerna")


def test_only_calls_with_new_kernels_are_recorded():
    program = kerna.Context(record="r.jsonl").compile("a * k")
    for length in range(1000, 1300):
        program(np.ones(length, "f4"), length / 2)
    assert len(recorded()) == 1
    program(np.ones(1000), 0.5)
    assert len(recorded()) == 2


def test_processes_record_side_by_side_after_what_was_typed():
    Path("r.jsonl").write_text(f"{SCALE}\r\n{ADD}")
    long_comment = "#" + "x" * 100_000
    programs = [f"a + {number % 4} {long_comment}" for number in range(8)]
    options = {"env": {**os.environ, "KERNA_RECORD": "r.jsonl"}, "stdout": subprocess.DEVNULL}
    workers = [subprocess.Popen([COMMAND, "run", program, "a=int8[3]"], **options) for program in programs]
    assert [worker.wait() for worker in workers] == [0] * 8
    assert sorted(line["program"] for line in recorded()) == sorted({"a * k", "a + b", *programs})


def test_recording_follows_the_file_and_not_the_working_folder(tmp_path, monkeypatch):
    context = kerna.Context(record="r.jsonl")
    Path("elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    context.evaluate("a + 1", np.ones(3))
    assert (tmp_path / "r.jsonl").read_text().count("\n") == 1


def test_a_bundle_is_not_recorded_to():
    precompile(ADD)
    with pytest.raises(ValueError, match="it is a bundle"):
        kerna.Context(record="m.kerna")


def test_a_manifest_that_cannot_be_written_is_an_error():
    with pytest.raises(OSError, match=r"cannot record to the manifest absent/r\.jsonl: No such file"):
        kerna.Context(record="absent/r.jsonl")
    result = launch("run", "a + 1", "a=int8[3]", env={**os.environ, "KERNA_RECORD": "/dev/full"})
    assert (result.returncode, b"No space left" in result.stderr) == (1, True)


def test_a_file_with_an_endless_line_is_not_recorded_to():
    with open("calls.jsonl", "wb") as file:
        file.truncate(2**32)
    with pytest.raises(ValueError, match=r"calls\.jsonl: a line passes the limit of 256 MiB"):
        kerna.Context(record="calls.jsonl").evaluate("a + 1", 1)
