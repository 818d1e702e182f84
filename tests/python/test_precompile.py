"""Bundles, and the options for deployment, from Python."""

import json
import math
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse as sp

import kerna
from contexts import FOREIGN_TARGET, TARGETS
from reference import assert_same

X = np.arange(6, dtype=np.float32).reshape(2, 3)
ENTRY = {"program": "a + b", "inputs": {"a": "float32[2,3]", "b": 2.0}}


@pytest.fixture(scope="module")
def bundle():
    return kerna.precompile(ENTRY)


def assert_serves(context):
    assert_same(context.evaluate("a + b", X, 0.5), X + 0.5)
    assert context.stats()["compiles"] == context.stats()["fallbacks"] == 0
    assert context.stats()["bundle_hits"] > 0


def test_a_bundle_loads_from_a_path_or_from_bytes(bundle, tmp_path):
    path = tmp_path / os.fsdecode(b"a:b \xff.kerna")
    path.write_bytes(bundle)
    for given in (path, str(path), bundle, bytearray(bundle), memoryview(bundle)):
        context = kerna.Context(jit=False)
        context.load_bundle(given)
        assert_serves(context)
        assert_serves(kerna.Context(jit=False, bundles=given))
    assert_serves(kerna.Context(jit=False, bundles=[path, bundle]))


def test_the_default_context_loads_one(bundle):
    script = """if True:
        import sys, numpy, kerna
        kerna.load_bundle(sys.stdin.buffer.read())
        print(kerna.evaluate("a + b", numpy.ones((2, 3), "f4"), 1.0).sum(), kerna.stats()["compiles"])
    """
    environment = os.environ | {"KERNA_JIT": "off"}
    assert (
        subprocess.check_output([sys.executable, "-c", script], input=bundle, env=environment) == b"12.0 0\n"
    )


def test_the_bundles_option_wins_over_the_environment(bundle, tmp_path, monkeypatch):
    (tmp_path / "a.kerna").write_bytes(bundle)
    monkeypatch.setenv("KERNA_BUNDLES", str(tmp_path / "a.kerna"))
    assert_serves(kerna.Context(jit=False))
    for none in ([], ""):
        with pytest.raises(RuntimeError, match="a \\+ b"):
            kerna.Context(jit=False, bundles=none).evaluate("a + b", X, 0.5)


@pytest.mark.usefixtures("empty_folder")
def test_manifests_entries_and_old_bundles_give_the_same_bytes(bundle):
    with open("-a=b", "w") as manifest:
        json.dump(ENTRY, manifest)
    assert kerna.precompile("-a=b", "-") is None
    assert kerna.precompile("-") == bundle
    assert kerna.precompile(bundle) == kerna.precompile([memoryview(bundle), ENTRY]) == bundle
    assert kerna.precompile(iter(["-a=b", ENTRY])) == bundle
    assert kerna.precompile({"program": kerna.compile("a + b"), "inputs": {"a": X, "b": 2.0}}) == bundle


def test_what_an_entry_may_hold():
    inputs = {"a": X.astype(">f4").T, "b": np.float64(1), "c": -math.inf, "d": 2**63, "e": True}
    text, out = "maximum(a + b, c) + d * e", np.empty((3, 2))
    context = kerna.Context(jit=False)
    context.load_bundle(context.precompile({"program": text, "inputs": inputs, "outputs": (out,)}))
    assert_same(context.evaluate(text, **inputs, out=out), kerna.evaluate(text, **inputs))
    assert context.stats()["fallbacks"] == 0


def test_targets():
    foreign = kerna.Context(target=FOREIGN_TARGET).precompile(ENTRY)
    assert foreign == kerna.precompile(ENTRY, targets=FOREIGN_TARGET)
    with pytest.raises(RuntimeError):
        assert_serves(kerna.Context(jit=False, bundles=foreign))
    both = kerna.precompile(ENTRY, targets=[FOREIGN_TARGET, TARGETS[-1]])
    assert_serves(kerna.Context(jit=False, bundles=both))


def test_a_jitted_function_is_recorded_and_served(tmp_path):
    def function(s, x):
        return (s * x).sum(axis=1) / x.shape[1]

    manifest, s = tmp_path / "calls.jsonl", sp.csr_array(X)
    expected = kerna.Context(record=manifest).jit(function)(s, X)
    context = kerna.Context(jit=False, bundles=kerna.precompile(manifest))
    served = context.jit(function)
    assert_same(served(s, X), expected)
    assert context.stats()["fallbacks"] == 0
    assert_same(served(s[:1], X[:1]), expected[:1])


def test_tracing_records_only_the_program(tmp_path):
    script = "import kerna; kerna.jit(lambda x: (x + 1) * 2)(1.5)"
    subprocess.run(
        [sys.executable, "-c", script], check=True, env=os.environ | {"KERNA_RECORD": tmp_path / "m"}
    )
    assert json.loads((tmp_path / "m").read_text())["program"] == "t1 = x + 1\nt2 = t1 * 2\nt2"


def test_failures_of_precompile(tmp_path):
    output = tmp_path / "app.kerna"
    output.write_bytes(b"old")
    for calls, kind, words in [
        ([ENTRY, {"program": "a"}], ValueError, "^entry 2: .* lacks 'a'"),
        ([], ValueError, "needs a manifest"),
        (tmp_path / "missing", FileNotFoundError, "missing"),
        (tmp_path, OSError, "cannot read"),
        (b"bytes", ValueError, "bytes-"),
        ([1], TypeError, "bytes and dicts, not int"),
        ({"program": "a", "inputs": {"a": sp.csr_array(X)}}, TypeError, "csr_array"),
    ]:
        with pytest.raises(kind, match=words):
            kerna.precompile(calls, output)
    with pytest.raises(ValueError, match="pentium"):
        kerna.precompile(ENTRY, output, targets="pentium")
    with pytest.raises(OSError, match="nowhere"):
        kerna.precompile(ENTRY, tmp_path / "nowhere/app.kerna")
    assert output.read_bytes() == b"old"


def test_an_array_of_a_dtype_that_kerna_lacks_is_a_bad_entry():
    with pytest.raises(ValueError, match="'a' has dtype complex64"):
        kerna.precompile({"program": "a", "inputs": {"a": X.astype("c8")}})


@pytest.mark.usefixtures("empty_folder")
def test_the_output_replaces_a_bundle_but_no_manifest(bundle):
    Path("m.jsonl").write_text(json.dumps(ENTRY))
    for spelling in ["m.jsonl", "m.jsonl/", "absent/../m.jsonl"]:
        with pytest.raises(ValueError, match="would overwrite the manifest"):
            kerna.precompile("m.jsonl", spelling)
    Path("app.kerna").write_bytes(bundle)
    Path("app.kerna").chmod(0o640)
    Path("link").symlink_to("app.kerna")
    kerna.precompile(["link", "m.jsonl"], "link", targets=FOREIGN_TARGET)
    assert Path("app.kerna").read_bytes() == kerna.precompile(ENTRY, targets=FOREIGN_TARGET)
    assert Path("app.kerna").stat().st_mode & 0o777 == 0o640
    assert sorted(os.listdir()) == ["app.kerna", "link", "m.jsonl"]


@pytest.mark.usefixtures("empty_folder")
def test_the_output_may_be_a_path_in_bytes(bundle):
    kerna.precompile(ENTRY, b"\xff.kerna")
    assert Path(os.fsdecode(b"\xff.kerna")).read_bytes() == bundle


@pytest.mark.usefixtures("empty_folder")
def test_a_manifest_and_its_bundle_may_go_through_pipes(bundle):
    def write_and_then_read():
        Path("in").write_text(json.dumps(ENTRY))
        return Path("out").read_bytes()

    os.mkfifo("in")
    os.mkfifo("out")
    with ThreadPoolExecutor() as pool:
        received = pool.submit(write_and_then_read)
        kerna.precompile("in", "out")
    assert received.result() == bundle


def test_the_applications_variables_do_not_get_in_the_way(bundle, monkeypatch, tmp_path):
    monkeypatch.setenv("KERNA_JIT", "off")
    monkeypatch.setenv("KERNA_BUNDLES", str(tmp_path / "absent"))
    monkeypatch.setenv("KERNA_RECORD", str(tmp_path / "recorded"))
    assert kerna.precompile(ENTRY) == bundle
    assert not any(tmp_path.iterdir())


def test_a_context_precompiles_with_its_own_disk_cache(monkeypatch, tmp_path):
    monkeypatch.setenv("KERNA_CACHE_DIR", str(tmp_path / "default"))
    bundle = kerna.Context(cache_dir=tmp_path / "own").precompile(ENTRY, targets=FOREIGN_TARGET)
    assert kerna.Context(cache_dir="").precompile(ENTRY, targets=FOREIGN_TARGET) == bundle
    assert kerna.Context(cache_bytes=0).precompile(ENTRY, targets=FOREIGN_TARGET) == bundle
    assert os.listdir(tmp_path) == ["own"]


def test_routines_are_compiled_once_and_the_variables_still_count(monkeypatch, capfd):
    monkeypatch.setenv("KERNA_LOG", "1")
    monkeypatch.setenv("KERNA_TUNING", "flexible=off")  # so that the line has one kernel
    first = kerna.precompile(ENTRY, targets=FOREIGN_TARGET)
    assert capfd.readouterr().err.count("compile: ") > 1
    assert kerna.precompile(ENTRY, targets=FOREIGN_TARGET) == first
    assert capfd.readouterr().err.count("compile: ") == 1
    kerna.precompile(ENTRY)  # This CPU's routines are built into the library.
    assert capfd.readouterr().err.count("compile: ") == 1
    monkeypatch.setenv("KERNA_TARGET", "pentium")
    with pytest.raises(ValueError, match="pentium"):
        kerna.precompile(ENTRY)


def test_failures_of_loading(bundle, tmp_path):
    for given, kind in [
        (bundle[:-1], ValueError),
        (b"", ValueError),
        (tmp_path / "missing", FileNotFoundError),
        (tmp_path, OSError),
        (3, TypeError),
    ]:
        with pytest.raises(kind):
            kerna.Context().load_bundle(given)


def test_the_cache_options(tmp_path):
    def counts(**options):
        context = kerna.Context(cache_dir=tmp_path / "cache", **options)
        context.evaluate("a + 1", X)
        assert context.stats()["code_bytes"] > 0
        return context.stats()["compiles"], context.stats()["disk_hits"]

    assert [counts(cache_bytes=0), counts(cache_bytes=2**20), counts(cache_bytes=0)] == [
        (1, 0),
        (1, 0),
        (0, 1),
    ]


def test_code_bytes_bounds_idle_code():
    for limit in (0, 2**20):
        context = kerna.Context(code_bytes=limit)
        context.compile("a + 1")(X)
        assert (context.stats()["code_bytes"] > 0) == (limit > 0)


def test_perf_names_kernels():
    script = """if True:
        import os, kerna
        path = f"/tmp/perf-{os.getpid()}.map"
        kerna.Context(perf=True).evaluate("a + 1", [1])
        print(open(path).read())
        os.remove(path)
    """
    assert b"kerna" in subprocess.check_output([sys.executable, "-c", script])


def test_bad_options():
    for options, kind, words in [
        ({"jit": "off"}, TypeError, "jit must be True, False or None"),
        ({"cache_bytes": -1}, ValueError, "cache_bytes"),
        ({"cache_dir": "a\0b"}, ValueError, "null"),
        ({"record": 3}, TypeError, "PathLike"),
    ]:
        with pytest.raises(kind, match=words):
            kerna.Context(**options)
