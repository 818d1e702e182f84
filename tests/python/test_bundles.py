"""Bundles: making, loading and rebuilding them."""

import itertools
import json
import os
import pty
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse as sp

import kerna
import released_calls
from command import COMMAND, launch, needs_command, refuse, succeed
from contexts import FOREIGN_TARGET, TARGETS
from reference import assert_same, numpy_evaluate

pytestmark = needs_command

FIXTURES = Path(__file__).parents[1] / "deploy/fixtures"
SOFTMAX = "e = exp(x - max(x, axis=-1, keepdims=True)); e / sum(e, axis=-1, keepdims=True)"
ADD = '{"program": "a + 1", "inputs": {"a": "int32[50]"}}'

PYTHON_APPLICATION = f"""
import hashlib, numpy as np, scipy.sparse as sp, kerna
rng = np.random.default_rng(0)
x, rows = rng.random((300, 100), np.float32), rng.integers(0, 300, 50)
s = sp.csr_array(x * (x < 0.1))
results = [
    kerna.evaluate({SOFTMAX!r}, x),
    kerna.evaluate("sum(s * t, axis=0)", s, s * 2),
    kerna.evaluate("sum(x[rows], axis=0)", x, rows),
    kerna.evaluate("sin(x)", x, out=x),
]
print("bits", hashlib.sha256(b"".join(y.tobytes() for y in results)).hexdigest())
for name, count in kerna.stats().items():
    print(name, count)
print("llvm", "mapped" if "libkerna-codegen" in open("/proc/self/maps").read() else "absent")
"""


def application(language):
    if language == "python":
        return [sys.executable, "-c", PYTHON_APPLICATION]
    shipped = Path(COMMAND).parents[2] / "tests/deploy/shipped"
    if not shipped.exists():
        pytest.skip("the command is not in a build tree with tests")
    return [shipped]


def report(command, **variables):
    result = subprocess.run(command, env={**os.environ, **variables}, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return dict(line.split() for line in result.stdout.splitlines())


def bundle_of(manifest, *options, name="m.kerna"):
    succeed("precompile", "-", "-o", name, *options, input=manifest.encode())
    return Path(name).read_bytes()


def shipped(source, *bundles, **options):
    context = kerna.Context(bundles=bundles or "m.kerna", jit=False, **options)
    return context, context.compile(source)


def plan_of(program, *inputs):
    """Its kind and its target."""
    return re.search(r"(specialized|general) plan for ([\w-]+)", program.dump(*inputs)).groups()


@pytest.mark.parametrize("language", ["c", "python"])
def test_record_precompile_and_ship(language):
    command = application(language)
    with_jit = report(command, KERNA_RECORD="app.jsonl", KERNA_CACHE_DIR="cache")
    assert (with_jit["llvm"], with_jit["bundle_hits"]) == ("mapped", "0")
    warm = report(command, KERNA_CACHE_DIR="cache")
    assert (warm["bits"], warm["compiles"], warm["llvm"]) == (with_jit["bits"], "0", "absent")

    succeed("precompile", "app.jsonl", "-o", "app.kerna")
    Path("moved").mkdir()
    os.utime(shutil.move("app.kerna", "moved/other name"), (0, 0))
    for jit in ["off", "on"]:
        seen = report(command, KERNA_BUNDLES=":moved/other name:", KERNA_JIT=jit)
        assert (seen["bits"], seen["compiles"], seen["llvm"]) == (with_jit["bits"], "0", "absent")
        assert seen["bundle_hits"] == with_jit["compiles"]
    for rows in ["1", "17", "4096"] if language == "c" else []:
        assert report([*command, rows], KERNA_BUNDLES="moved/other name", KERNA_JIT="off")["compiles"] == "0"


def test_another_batch_is_specialized_and_another_layout_is_general(rng):
    bundle_of(json.dumps({"program": SOFTMAX, "inputs": {"x": "float32[256,100]"}}))
    _, softmax = shipped(SOFTMAX)
    x = rng.random((1000, 100), np.float32)
    for batch, kind in [
        (x[:100], "specialized"),
        (x, "specialized"),
        (x.T, "general"),
        (x[::-3, ::7], "general"),
    ]:
        assert plan_of(softmax, batch) == (kind, TARGETS[-1])
        np.testing.assert_allclose(softmax(batch), np.exp(batch) / np.exp(batch).sum(-1, keepdims=True), 1e-5)
    with_jit = kerna.Context(bundles="m.kerna").compile(SOFTMAX)
    assert plan_of(with_jit, x.T)[0] == "specialized"


def test_unrecorded_overlap_takes_the_general_plan():
    bundle_of(ADD)
    a = np.arange(50, dtype="i4")
    assert shipped("a + 1")[1](a[::-1], out=a).tolist() == list(range(50, 0, -1))


@pytest.mark.parametrize("source", ["s @ v", "s.T @ v", "s * v"])
def test_a_stride_of_zero_beside_a_sparse_operand(source):
    bundle_of(json.dumps({"program": source, "inputs": {"s": "csr:float32[30,30]@0.2", "v": "float32[30]"}}))
    s, v = sp.csr_array(np.triu(np.ones((20, 20), "f4"))), np.broadcast_to(np.float32(2), 20)
    assert abs(shipped(source)[1](s, v) - eval(source)).sum() == 0


def test_numbers_that_come_from_shapes_and_strides_may_change():
    source = "arange(len(x))[::-1][i] + take(x[i], i)"
    bundle_of(json.dumps({"program": source, "inputs": {"x": "int64[5,6,7]", "i": "int64[4]"}}))
    x, i = np.broadcast_to(np.arange(3), (9, 16, 3)), np.array([8, 0, 1])
    assert shipped(source)[1](x, i).tolist() == (8 - i + np.take(x[i], i)).tolist()


@pytest.mark.parametrize(
    ("source", "recorded", "called"),
    [
        ("sum(x[:, 300:])", {"x": "float32[4,9]"}, {"x": np.ones((3, 900), "f4")}),
        ("x > k", {"x": "uint8[9]", "k": 3}, {"x": np.ones(9, "u1"), "k": -400}),
        ("sum(x, axis=k)", {"x": "int16[5,6]", "k": 0}, {"x": np.ones((1, 6), "i2"), "k": 1}),
        ("x * k", {"x": "int8[5]", "k": 2}, {"x": np.ones(70, "i1"), "k": 0.5}),
    ],
)
def test_a_program_is_served_even_where_its_operations_change(source, recorded, called):
    bundle_of(json.dumps({"program": source, "inputs": recorded}))
    assert_same(shipped(source)[1](**called), numpy_evaluate(source, **called))


def test_the_evaluator_serves_and_counts_whatever_a_bundle_lacks():
    bundle_of(ADD)
    context, a = shipped("a + 1")[0], np.arange(81, dtype="i4").reshape(9, 9)
    for source in ["a + 1", "a+1"]:
        assert_same(context.evaluate(source, a.ravel()), a.ravel() + 1)
    assert context.stats()["fallbacks"] == 0
    others = [("a+1", a[:, 0]), ("a * 3", a[:, 0]), ("a + 1", a.T[::2]), ("a + 1", a.astype("i2")[:, 0])]
    for source, other in others * 2:
        assert_same(context.evaluate(source, other), numpy_evaluate(source, a=other))
    assert context.stats()["fallbacks"] == 2 * len(others)


def test_a_traced_function_is_served_though_its_text_follows_the_shape():
    def scale(x):
        return x * 2 / len(x)

    x = np.ones((30, 40), "f4")
    kerna.Context(record="m.jsonl").jit(scale)(x)
    succeed("precompile", "m.jsonl", "-o", "m.kerna")
    jitted = kerna.Context(bundles="m.kerna", jit=False).jit(scale)
    for other in x, x[:1], x[::2, ::3]:
        assert_same(jitted(other), scale(other))


def test_a_section_is_served_however_its_line_spells_it():
    operands = dict.fromkeys(["_0", "_1"], "csr:float32[30,40]@0.5")
    bundle_of(json.dumps({"program": "power(_0, 2) + _1", "inputs": operands}))
    context, program = shipped("argmax(s**2 + t, axis=1)")
    half_full = sp.csr_array(released_calls.RECORDED % 2), sp.csr_array(1 - released_calls.RECORDED % 2)
    context.evaluate("_0 ** 2 + _1", *half_full)
    assert context.stats()["fallbacks"] == 0
    x = released_calls.RECORDED[2:3]
    assert_same(program(sp.csr_array(x), sp.csr_array(x % 3)), np.argmax(x**2 + x % 3, axis=1))


def test_the_evaluator_runs_on_the_bundles_target(rng):
    bundle_of(json.dumps({"program": "exp(x)", "inputs": {"x": "float32[500]"}}), "--target", TARGETS[0])
    program, x = shipped("exp(x)", record="fell back.jsonl")[1], rng.random(3000, np.float32)[::6]
    assert plan_of(program, x) == ("general", TARGETS[0])
    assert_same(program(x), kerna.Context(target=TARGETS[0]).evaluate("exp(x)", x))
    assert "strides=[24]" in Path("fell back.jsonl").read_text()


def test_precompiling_takes_the_routines_of_other_cpus_from_the_disk_cache():
    arguments = ["precompile", "-", "-o", "-", "--target", FOREIGN_TARGET]
    variables = {**os.environ, "KERNA_CACHE_DIR": "cache", "KERNA_LOG": "1"}
    runs = [launch(*arguments, input=ADD.encode(), env=variables) for _ in range(2)]
    assert runs[0].stdout == runs[1].stdout
    assert runs[0].stderr.count(b"compile:") > runs[1].stderr.count(b"compile:") == 2  # exact and flexible


def test_a_miss_shows_the_line_that_mends_it():
    context = kerna.Context(jit=False)
    program = context.compile("max(s[i] * 2, axis=1)")
    inputs = sp.csr_array(np.eye(9)), np.array([1, 2])
    with pytest.raises(RuntimeError, match=r"the JIT is off.*add this line") as miss:
        program(*inputs)
    context.load_bundle(bundle_of(str(miss.value).splitlines()[-1], name="more.kerna"))
    assert program(*inputs).tolist() == [2, 2]
    assert context.stats()["fallbacks"] == 0
    with pytest.raises(RuntimeError, match="the JIT is off"):
        program.dump(*inputs, stage="ir")


def test_a_line_too_long_to_show_can_be_recorded():
    source = "a + 2  # " + "long " * 1000
    with pytest.raises(RuntimeError, match="set KERNA_RECORD"):
        kerna.Context(jit=False, record="r.jsonl").evaluate(source, np.ones(3))
    succeed("precompile", "r.jsonl", "-o", "m.kerna")
    assert shipped(source)[1](np.ones(3)).tolist() == [3, 3, 3]


def test_the_best_target_that_the_cpu_runs_is_picked():
    a = np.ones(50, "i4")
    for count in range(1, len(TARGETS) + 1):
        bundle_of(ADD, "--target", FOREIGN_TARGET, "--target", ", ".join(TARGETS[:count]))
        assert plan_of(shipped("a + 1")[1], a) == ("specialized", TARGETS[count - 1])
        assert shipped("a + 1")[1](a).tolist() == [2] * 50
    assert plan_of(shipped("a + 1", target=TARGETS[0])[1], a) == ("specialized", TARGETS[0])


def rebuild_as_told(program, *inputs):
    with pytest.raises(RuntimeError) as miss:
        program(*inputs)
    succeed(*shlex.split(re.search(r"rebuild it: kerna (.*)", str(miss.value))[1]))


def test_a_bundle_for_another_cpu_is_never_run():
    name, a = "it's $HOME; foreign.kerna", np.ones(50, "i4")
    bundle_of(ADD, "--target", FOREIGN_TARGET, name=name)
    context = kerna.Context(bundles=name)
    assert context.evaluate("a + 1", a).tolist() == [2] * 50
    assert (context.stats()["compiles"], context.stats()["bundle_hits"]) == (1, 0)
    with pytest.raises(RuntimeError, match="cannot run the target"):
        shipped("a + 1", name, target=FOREIGN_TARGET)[1](a)
    rebuild_as_told(shipped("a + 1", name)[1], a)
    assert shipped("a + 1", "new.kerna")[1](a).tolist() == [2] * 50


def test_the_same_input_gives_the_same_bytes():
    manifest, targets = (FIXTURES / "version1.jsonl").read_text(), f"{TARGETS[0]},{FOREIGN_TARGET}"
    first = bundle_of(manifest, "--target", targets, "--threads", "1")
    variables = {"KERNA_JIT": "off", "KERNA_BUNDLES": "absent", "KERNA_PLAN": "general", "KERNA_RECORD": "r"}
    succeed("precompile", "m.kerna", "-o", "m.kerna", "--threads", "5", env={**os.environ, **variables})
    assert Path("m.kerna").read_bytes() == first
    assert os.listdir() == ["m.kerna"]


def test_progress_shows_on_a_terminal():
    own, theirs = pty.openpty()
    manifest = ADD.replace("50", "1..12288").encode()
    command = [COMMAND, "precompile", "-", "-o", "m.kerna", "--threads", "1"]
    subprocess.run(command, input=manifest, stderr=theirs, check=True)
    shown = os.read(own, 4096)
    assert re.findall(rb"\rplanned (\d+) of 12288 calls", shown) == [b"4096", b"8192", b"12288"]
    assert re.search(rb"\rcompiled (\d+) of \1 kernels\r\n$", shown)
    os.close(own)
    os.close(theirs)


def test_each_kind_of_damage_is_an_error():
    whole = bundle_of(ADD)
    context = kerna.Context()

    def flipped(at):
        return whole[:at] + bytes([whole[at] ^ 0x10]) + whole[at + 1 :]

    # Every byte of the header, the manifest and the rows, and then a sample of the code
    places = [*range(2000), *range(2000, len(whole), 251), *range(len(whole) - 16, len(whole))]
    for damaged in itertools.chain(map(flipped, places), (whole[:at] for at in places), [whole + b"\n"]):
        with pytest.raises(ValueError, match="bundle in memory is damaged"):
            context.load_bundle(damaged)

    for damaged in [
        flipped(len(whole) // 2),
        flipped(20),
        whole[:-1],
        whole * 2,
        whole.replace(b"\r\n", b"\n"),
    ]:
        Path("m.kerna").write_bytes(damaged)
        with pytest.raises(ValueError, match=r"m\.kerna is damaged"):
            kerna.Context(bundles="m.kerna")
        for arguments in [("cache", "verify"), ("cache", "list"), ("precompile", "-o", "new.kerna")]:
            assert "m.kerna is damaged" in refuse(*arguments, "m.kerna")
    with pytest.raises(OSError, match="absent"):
        context.load_bundle("absent")
    assert "is no bundle" in refuse("cache", "verify", "/dev/zero")


def test_list_shows_each_program_even_if_they_share_kernels():
    bundle_of(f"{ADD}\n{ADD.replace('+ 1', '+ 2')}", "--target", f"{TARGETS[0]},{FOREIGN_TARGET}")
    _, *rows, total = succeed("cache", "list", "m.kerna").splitlines()
    rows = [row.split(maxsplit=3) for row in rows]
    assert {(target, program) for target, _, _, program in rows} == {
        (target, program) for target in [TARGETS[0], FOREIGN_TARGET] for program in ["a + 1", "a + 2"]
    }
    kernels, size = (sum(int(row[column]) for row in rows) // 2 for column in [1, 2])
    assert total == f"m.kerna: {kernels} kernels, {size} bytes"
    assert "intact" in succeed("cache", "verify", "m.kerna")


def check_the_calls_of_version_1(context):
    x = np.arange(2400, dtype="u1").reshape(30, 80)[:, :40]
    a, b = np.asfortranarray(x, "f4"), np.ones((30, 1), ">i2")
    s, i = sp.csr_array(np.float32(x % 10 == 1)), np.arange(5)
    assert (context.evaluate("a * k + b", a, 0.5, b, out=a) == x * 0.5 + 1).all()
    assert (context.evaluate("s * 2", s) != s * 2).nnz == 0
    assert (context.evaluate("rows = x[i]", x, i, out=np.empty((5, 40), "u1")) == x[:5]).all()


def test_version_1_still_opens():
    old = shutil.copy(FIXTURES / "version1.kerna", "old.kerna")
    listing = succeed("cache", "list", old)
    assert all(f"  {text}  (from another build" in listing for text in ["a * k + b", "s * 2", "rows = x[i]"])
    assert b"kerna precompile old.kerna" in launch("cache", "verify", old).stderr

    with_jit = kerna.Context(bundles=old)
    check_the_calls_of_version_1(with_jit)
    assert with_jit.stats()["bundle_hits"] == 0
    rebuild_as_told(shipped("s * 2", old)[1], sp.csr_array(np.eye(3, dtype="f4")))
    rebuilt = kerna.Context(bundles="new.kerna", jit=False)
    check_the_calls_of_version_1(rebuilt)
    assert rebuilt.stats()["fallbacks"] == 0

    succeed("precompile", old, "-o", "again.kerna")
    manifest = (FIXTURES / "version1.jsonl").read_text()
    assert Path("again.kerna").read_bytes() == bundle_of(manifest, "--target", "x86-64-v2")


def check_released_calls(release, calls, bundle):
    for call in calls:
        if (release, call) == ("release1", released_calls.constant_as_input):  # which it could not make
            continue
        context = kerna.Context(bundles=bundle, jit=False)
        assert_same(*call(context, released_calls.RECORDED))
        assert context.stats()["fallbacks"] == 0, call.__name__
        assert_same(*call(context, released_calls.RECORDED[2:3, ::3]))


@pytest.mark.parametrize("release", ["release1", "release2"])
def test_a_released_manifest_serves_its_calls(release):
    succeed("precompile", FIXTURES / f"{release}.jsonl", "-o", "m.kerna")
    check_released_calls(release, released_calls.DENSE_CALLS + released_calls.SPARSE_CALLS, "m.kerna")


@pytest.mark.parametrize("release", ["release1", "release2"])
def test_a_released_bundle_lists_loads_and_rebuilds(release):
    def listed(bundle):
        rows = [row.split(maxsplit=3) for row in succeed("cache", "list", bundle).splitlines()[1:-1]]
        return {(target, program.partition("  (from another")[0]) for target, _, _, program in rows}

    old = FIXTURES / f"{release}.kerna"
    assert set(released_calls.BUNDLED_TARGETS) == {target for target, _ in listed(old)}
    assert_same(*released_calls.gather(kerna.Context(bundles=old), released_calls.RECORDED))
    succeed("precompile", old, "-o", "new.kerna")
    assert listed("new.kerna") == listed(old)
    check_released_calls(release, released_calls.DENSE_CALLS, "new.kerna")
