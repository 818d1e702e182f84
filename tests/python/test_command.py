"""The kerna command, run as a user runs it."""

import io
import re
import resource
import shlex
import stat
import struct
import subprocess
from pathlib import Path

import numpy as np
import pytest

from command import COMMAND, assert_equal, compute, folder_contents, launch, needs_command, refuse, succeed

NPY_DTYPES = ["b1", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8"]
GOOD_HEADER = "{'descr': '<i2', 'fortran_order': False, 'shape': (2, 3), }\n"
GOOD_VALUES = np.arange(6, dtype="<i2").reshape(2, 3)

pytestmark = needs_command


def saved(array, version=None):
    file = io.BytesIO()
    np.lib.format.write_array(file, np.asarray(array), version)
    return file.getvalue()


def with_header(header):
    return b"\x93NUMPY\1\0" + struct.pack("<H", len(header)) + header.encode() + GOOD_VALUES.tobytes()


def with_edit(old, new):
    return with_header(GOOD_HEADER.replace(old, new))


def test_adds_two_files():
    random = np.random.default_rng(0)
    a, b = random.random((300, 1001), np.float32), random.random((300, 1), np.float32)
    np.save("a.npy", a)
    np.save("b.npy", b)
    assert_equal(compute("a + b", "b=b.npy", "a=a.npy", "--threads", "3"), a + b)


@pytest.mark.parametrize("code", NPY_DTYPES)
def test_every_dtype_in_both_byte_orders_and_axis_orders(code):
    a = np.random.default_rng(1).integers(0, 100, (3, 4, 5)).astype(code)
    np.save("little.npy", a)
    np.save("big.npy", np.asfortranarray(a.astype(">" + code)))
    succeed("run", "a, b", "a=little.npy", "b=big.npy", "-o", "a.npy", "-o", "b.npy")
    assert_equal(np.load("a.npy"), a)
    assert_equal(np.load("b.npy"), a)
    assert Path("a.npy").read_bytes() == saved(a)


@pytest.mark.parametrize("shape", [(), (1,), (0,), (3, 0, 2), (1,) * 31 + (2,)])
def test_edge_shapes(shape):
    a = np.full(shape, 1.5)
    np.save("a.npy", a)
    assert_equal(compute("a * 2", "a=a.npy"), np.asarray(a * 2))


@pytest.mark.parametrize("axes", [(2, 1, 0), (1, 0, 2), (1, 2, 0)])
def test_a_result_in_any_axis_order_is_saved(axes):
    a = np.arange(24.0).reshape(2, 3, 4)
    np.save("a.npy", a)
    assert_equal(compute(f"transpose(a, {axes}) + 1", "a=a.npy"), a.transpose(axes) + 1)


GOOD_FILES = {
    "version 2": saved(GOOD_VALUES, (2, 0)),
    "version 3": saved(GOOD_VALUES, (3, 0)),
    "no padding": with_header(GOOD_HEADER),
    "other spelling": with_header('{"shape":(2,3,),"fortran_order":False,"descr":"=i2"}\n'),
    "Python 2": with_edit("(2, 3)", "(2L, 3L)"),
    "a second array follows": saved(GOOD_VALUES) + saved([1.0]),
}


@pytest.mark.parametrize("kind", GOOD_FILES)
def test_reads_what_numpy_reads(kind):
    Path("a [1].npy").write_bytes(GOOD_FILES[kind])
    assert_equal(compute("a", "a=a [1].npy"), GOOD_VALUES)


BAD_FILES = {
    "is empty": b"",
    "not a .npy file": b"1,2,3\n4,5,6\n",
    ".npz archive": b"PK\3\4" + bytes(40),
    "gzip": b"\x1f\x8b" + bytes(40),
    "version 4.0": b"\x93NUMPY\4\0" + bytes(40),
    "passes the limit": b"\x93NUMPY\2\0\xff\xff\xff\xff",
    "calls for 12 bytes of data, and it has 11": saved(GOOD_VALUES)[:-1],
    "calls for 2000000000000000 bytes": with_edit("2, 3", "1000000000000000,"),
    "not a line of text": saved(GOOD_VALUES).replace(b"\n", b"\r\n"),
    "complex": saved([1j]),
    "strings": saved(["text"]),
    "pickled": saved([None]),
    "dates": saved(np.array(["2020-01-01"], "M8[D]")),
    "structured": saved(np.zeros(2, "i4,f4")),
    "bfloat16": with_edit("<i2", "<V2"),
    "expected a dtype": with_edit("<i2", "\x1b[2J"),
    "negative": with_edit("2, 3", "-2, -3"),
    "size overflows": with_edit("2, 3", "4294967296, 4294967296"),
    "number that overflows": with_edit("2, 3", "9" * 30),
    "limit of 32": with_edit("2, 3", "1," * 33),
    "whole numbers": with_edit("2, 3", "2 3"),
    "True or False": with_edit("False", "0"),
    "no 'fortran_order'": with_edit("'fortran_order': False,", ""),
    "unknown key 'size'": with_edit("shape", "size"),
    "expected a quoted key": with_edit("}", ""),
    "only spaces": with_edit("}", "} 1"),
}


@pytest.mark.parametrize("cause", BAD_FILES)
def test_a_bad_file_is_named_with_its_cause(cause):
    Path("bad.npy").write_bytes(BAD_FILES[cause])
    Path("old.npy").write_bytes(b"old")
    message = refuse("run", "a", "a=bad.npy", "-o", "old.npy")
    assert "bad.npy" in message
    assert cause in message


def test_a_file_cut_anywhere_is_truncated():
    whole = with_header(GOOD_HEADER)
    for length in range(1, len(whole)):
        assert "truncated" in refuse("run", "a", "a=/dev/stdin", input=whole[:length])


@pytest.mark.parametrize(("source", "sink"), [("-", "-"), ("/dev/stdin", "/dev/stdout")])
def test_pipes_in_and_out(source, sink):
    result = launch("run", "-a", f"a={source}", "-o", sink, input=saved(GOOD_VALUES))
    assert (result.returncode, result.stdout) == (0, saved(-GOOD_VALUES))


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("2", 2),
        (" -010 ", -10),
        ("1_0", 10),
        ("0x1f", 31),
        ("2.5", 2.5),
        ("1e2", 100.0),
        ("-inf", -np.inf),
        ("NaN", np.nan),
        ("True", True),
        ("false", False),
    ],
)
def test_numbers_are_weak(text, value):
    np.save("a.npy", GOOD_VALUES)
    assert_equal(compute("a + k", "a=a.npy", f"k={text}"), GOOD_VALUES + value)


def test_the_largest_integer():
    np.save("a.npy", np.zeros(2, np.uint64))
    assert_equal(compute("a + k", "a=a.npy", f"k={2**64 - 1}"), np.full(2, 2**64 - 1, np.uint64))


@pytest.mark.parametrize("dtype", ["bool", "int8", "uint64", "float16", "bfloat16", "float32", "float64"])
def test_specs_are_filled_evenly(dtype):
    values = compute("float64(a)", f"a={dtype}[100, 50]")
    top = 99 if "int" in dtype else 1
    assert values.shape == (100, 50)
    assert 0 <= values.min() < 0.01 * top < 0.99 * top < values.max() <= top
    assert abs(values.mean() / top - 0.5) < 0.03


def test_specs_are_seeded():
    operands = ["a - b", "a=float32[20]", "b=float32[20]"]
    first = compute(*operands)
    assert first.all()
    assert_equal(compute(*operands, "--seed=0"), first)
    assert (compute(*operands, "--seed=1") != first).all()


@pytest.mark.parametrize("layout", ["order=F", "order=c", "strides=[-80,8]", "strides=[5, 101]"])
def test_a_layout_keeps_the_values(layout):
    assert_equal(compute("a", f"a=Float32[4,5]:{layout}"), compute("a", "a=float32[4,5]"))


def test_a_spec_can_broadcast():
    assert_equal(compute("a", "a=int32[3,9]:strides=[0,4]"), np.tile(compute("a", "a=int32[9]"), (3, 1)))


def test_an_empty_spec_is_a_strong_scalar():
    assert compute("a * k", "a=float32[3]", "k=float64[]").dtype == np.float64


def test_a_program_from_a_file():
    text = "\ufeff# doubles\r\né = 2 * x\r\né\r\n".encode()
    Path("double.py").write_bytes(text)
    assert succeed("run", "-f", "double.py", "x = 4") == "é: int64[]\n8\n"
    assert succeed("run", "x=4", "--file=-", input=text) == "é: int64[]\n8\n"


def test_outputs_by_name_and_by_position():
    np.save("a.npy", GOOD_VALUES)
    run = ["run", "lo = min(a); hi = max(a); lo, hi, sum(a)", "a=a.npy"]
    succeed(*run, "-o", "first.npy", "-o", "hi=hi.npy", "--output", "./x=y.npy")
    assert [np.load(name) for name in ["first.npy", "hi.npy", "x=y.npy"]] == [0, 5, 15]
    assert succeed(*run, "-o", "hi=hi.npy") == "lo: int16[]\n0\nout2: int64[]\n15\n"


@pytest.mark.parametrize(
    ("array", "text"),
    [
        (np.array([[1, -2], [3, -128]], np.int8), "int8[2,2]\n[[1, -2],\n [3, -128]]"),
        (np.array([True, False]), "bool[2]\n[True, False]"),
        (np.array([0.1, 100, -0.0, np.nan, 1e-30], np.float32), "float32[5]\n[0.1, 100, -0, nan, 1e-30]"),
        (np.array([0.1, -np.inf, 2048], np.float16), "float16[3]\n[0.1, -inf, 2048]"),
        (np.array(0.1 + 0.2), "float64[]\n0.30000000000000004"),
        (np.arange(1000), "int64[1000]\n[0, 1, 2, ..., 997, 998, 999]"),
        (np.zeros((10**9, 0)), "float64[1000000000,0]\n[]"),
    ],
)
def test_summary(array, text):
    np.save("a.npy", array)
    assert succeed("run", "a", "a=a.npy") == f"a: {text}\n"


def test_a_summary_is_short_at_any_rank():
    assert len(succeed("run", "a", f"a=bool{[2] * 16}").splitlines()) < 200


def test_replacing_a_file_keeps_its_link_and_mode():
    np.save("a.npy", GOOD_VALUES)
    Path("a.npy").chmod(0o640)
    Path("link.npy").symlink_to("a.npy")
    succeed("run", "a + 1, a", "a=a.npy", "-o", "link.npy", "-o", "new.npy", umask=0o022)
    assert_equal(np.load("a.npy"), GOOD_VALUES + 1)
    modes = {path.name: stat.S_IMODE(path.stat().st_mode) for path in Path().iterdir()}
    assert modes == {"a.npy": 0o640, "link.npy": 0o640, "new.npy": 0o644}


@pytest.mark.parametrize(
    ("second", "cause"),
    [
        ("no/such.npy", "No such file"),
        (".", "Is a directory"),
        ("./old.npy", "two outputs"),
    ],
)
def test_a_failed_output_keeps_the_others_as_they_were(second, cause):
    Path("old.npy").write_bytes(b"old")
    assert cause in refuse("run", "a, -a", "a=int8[3]", "-o", "old.npy", "-o", second)


def test_a_write_that_runs_out_of_room_keeps_the_old_file():
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (500_000, 500_000))

    Path("old.npy").write_bytes(b"old")
    message = refuse("run", "a", "a=int8[1000000]", "-o", "old.npy", preexec_fn=limit_file_size)
    assert "old.npy: File too large" in message


def test_an_interrupted_run_keeps_the_old_file():
    Path("old.npy").write_bytes(b"old")
    arguments = ["run", "a, -a", "a=int8[4000000]", "-o", "old.npy", "-o", "/dev/stdout"]
    with subprocess.Popen([COMMAND, *arguments], stdout=subprocess.PIPE) as process:
        process.stdout.read(1)  # The first output is written, and the second waits on the pipe.
        process.terminate()
        assert process.wait() < 0
    assert folder_contents() == {Path("old.npy"): b"old"}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["a +", "a=1"], "line 1"),
        (["a + b", "a=int8[2]", "b=int8[3]"], "(2,)"),
        (["a ** b", "a=int8[2]", "b=-1"], "negative"),
        (["a + b", "a=1"], "input 'b' has no operand"),
        (["a + b", "a=1", "c=2"], "no input 'c'; its inputs: a, b"),
        (["a", "a=1", "a=2"], "twice"),
        (["a", "a=missing.npy"], "missing.npy: No such file"),
        (["a", "a=."], "Is a directory"),
        (["a", "a=1,5"], "not a file, a number or a spec"),
        (["a", f"a={2**64}"], "does not fit"),
        (["a", f"a={-(2**63) - 1}"], "does not fit"),
        (["a", "a=float[3]"], "unknown dtype 'float'"),
        (["a", "a=int8[3"], "closing bracket"),
        (["a", "a=int8[3x4]"], "commas"),
        (["a", "a=int8[-3]"], "negative"),
        (["a", "a=int8[3]:order=K"], "order=F"),
        (["a", "a=int8[3]:strides=[1,1]"], "expected 1, not 2"),
        (["a", f"a=int8[3]:strides=[{2**62}]"], "overflows"),
        (["a", f"a=int8[{2**60}]"], "cannot allocate"),
        (["a", "a=bfloat16[3]"], "float32(...)"),
        (["a, a + 1", "a=1"], "1 -o for 2 outputs"),
        (["a", "a=1", "-o", "b=b.npy"], "no output 'b'"),
        (["a", "a=1", "--target", "z80"], "z80"),
        (["-f", "missing.py"], "missing.py: No such file"),
    ],
)
def test_bad_input_names_the_cause(arguments, cause):
    Path("old.npy").write_bytes(b"old")
    assert cause in refuse("run", *arguments, "-o", "old.npy")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "no command"),
        (["go"], "unknown command 'go'"),
        (["run"], "no program"),
        (["run", "a=a.npy"], "no program"),
        (["run", "a", "+", "b"], "quote"),
        (["run", "a", "--fast"], "unknown option '--fast'"),
        (["run", "a", "-x"], "unknown option '-x'"),
        (["run", "a", "-o"], "needs a value"),
        (["run", "a", "--threads", "0"], "from 1 up"),
        (["run", "a", "--stage=ir"], "run does not take --stage"),
        (["dump", "a", "--stage=elf"], "unknown stage"),
        (["bench", "a", "--seconds=nan"], "--seconds"),
    ],
)
def test_bad_usage(arguments, cause):
    assert cause in refuse(*arguments, status=2)


def test_dump_needs_no_values():
    np.save("a.npy", np.zeros((50, 60), np.float32))
    assert succeed("dump", "a + 1", "a=a.npy") == succeed("dump", "--stage=plan", "a + 1", "a=float32[50,60]")
    assert "1000000" in succeed("dump", "a + b", "a=float32[1000000,1000000]", "b=float32[1000000,1]")


@pytest.mark.parametrize(
    ("stage", "target", "sign"),
    [
        ("tensors", "aarch64", "float32[1000, 10000] = t1[i0, 0]"),
        ("ir", "x86-64-v3", "fadd <"),
        ("opt", "x86-64-v2", "x86-64-v2"),
        ("asm", "x86-64-v4", "zmm"),
        ("asm", "aarch64", ".4s"),
    ],
)
def test_dump_stages_for_any_target(stage, target, sign):
    operands = ["a=float32[1000,10000]", "b=float32[1000,1]"]
    assert sign in succeed("dump", "--stage", stage, "--target", target, "a + b", *operands)


def test_bench_reports_times_and_bytes():
    report = succeed(
        "bench", "a * k + b", "a=int16[100,50]", "b=int16[100,1]", "k=2", "--seconds=0", "--threads=3"
    )
    assert "3 threads" in report
    assert re.search(r"compile +[\d.]+ m?s for 1 kernel\n", report)
    assert re.search(r"run +[\d.]+ .?s median", report)
    assert "GB/s, for 20200 bytes" in report


def test_version():
    assert re.fullmatch(r"kerna \d+\.\d+\.\d+\n", succeed("--version"))


def test_the_examples_in_the_help_work():
    np.save("a.npy", GOOD_VALUES)
    np.save("b.npy", GOOD_VALUES)
    np.save("rows.npy", [1, 0])
    np.savez("all.npz", x=GOOD_VALUES, y=GOOD_VALUES)
    Path("counts.mtx").write_text("%%MatrixMarket matrix coordinate integer general\n2 2 1\n1 2 3\n")
    examples = succeed("run", "--help").partition("Examples:\n")[2].splitlines()
    assert examples
    for example in examples:
        succeed(*shlex.split(example)[1:])
