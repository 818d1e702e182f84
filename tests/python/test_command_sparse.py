"""Sparse matrices on the command line: specs, SciPy's archives and Matrix Market files."""

import re
import subprocess
import zipfile
from pathlib import Path

import numpy as np
import pytest
import scipy.io
import scipy.sparse as sp

from command import COMMAND, assert_equal, compute, launch, needs_command, refuse, succeed

pytestmark = needs_command

MATRIX = np.array([[1.5, 0, 0, -2], [0, 0, 0, 0], [0, 3e-9, 4, 0]])
BANNER = "%%MatrixMarket matrix coordinate real general\n"
CLEAN = BANNER + "3 4 4\n1 1 1.5\n1 4 -2\n3 2 3e-9\n3 3 4\n"


def compute_sparse(*arguments, **options):
    assert succeed("run", *arguments, "-o", "result.npz", **options) == ""
    return sp.load_npz("result.npz")


def read_text(text):
    Path("s.mtx").write_bytes(text.encode())
    return compute("toarray(s)", "s=s.mtx")


def save_members(**changes):
    s = sp.csr_array(MATRIX)
    members = {"format": "csr", "shape": s.shape, "data": s.data, "indices": s.indices, "indptr": s.indptr}
    np.savez("s.npz", **{name: value for name, value in (members | changes).items() if value is not None})


@pytest.mark.parametrize("compressed", [False, True])
@pytest.mark.parametrize("form", ["csr", "csc", "coo", "dia", "bsr"])
def test_every_format_that_scipy_saves(form, compressed):
    dense = np.kron(np.random.default_rng(0).integers(-3, 2, (5, 4)).clip(0), np.arange(6).reshape(2, 3))
    s = sp.bsr_array(dense, blocksize=(2, 3)) if form == "bsr" else sp.coo_array(dense).asformat(form)
    sp.save_npz("s.npz", s, compressed)
    result = compute_sparse("s * 2", "s=s.npz")
    assert type(result) is (sp.csc_array if form == "csc" else sp.csr_array)
    assert_equal(result.toarray(), dense * 2)


@pytest.mark.parametrize("dtype", ["?", "i1", "u2", "i8", "u8", "f4", "f8"])
@pytest.mark.parametrize("shape", [(30, 20), (0, 3), (3, 0), (1, 1)])
def test_a_matrix_survives_both_file_formats(shape, dtype):
    rng = np.random.default_rng(1)
    dense = (rng.random(shape) * 100 * (rng.random(shape) < 0.3)).astype(dtype)
    sp.save_npz("s.npz", sp.csc_array(dense))
    assert_equal(compute_sparse("s", "s=s.npz").toarray(), dense)
    succeed("run", "s", "s=s.npz", "-o", "s.MTX")
    assert np.array_equal(compute("toarray(s)", "s=s.MTX"), dense)
    with open("s.MTX", "rb") as file:
        assert np.array_equal(scipy.io.mmread(file, spmatrix=False).toarray(), dense)


@pytest.mark.parametrize(
    "changes",
    [
        {"format": np.bytes_("csr")},
        {"indptr": np.array([0, 2, 2, 4], "i8")},
        {"indices": np.array([0, 3, 1, 2], ">u2"), "data": np.array([1.5, -2, 3e-9, 4], ">f8")},
        {"indices": [3, 0, 3, 2, 1], "data": [-1, 1.5, -1, 4, 3e-9], "indptr": [0, 3, 3, 5]},
        {"format": "coo", "coords": [[2, 0, 0, 2], [2, 3, 0, 1]], "data": [4, -2, 1.5, 3e-9]},
    ],
)
def test_archives_of_other_writers(changes):
    save_members(**changes)
    assert_equal(compute("toarray(s)", "s=s.npz"), MATRIX)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"format": None}, "its members: shape, data, indices, indptr"),
        ({"format": "lil"}, "unknown sparse format 'lil'"),
        ({"indptr": None}, "no member 'indptr'"),
        ({"indptr": [0, 2, 4]}, "'indptr' has length 3, not 4"),
        ({"indptr": [0, 3, 2, 4]}, "pointers of row 1 decrease"),
        ({"indptr": [0, 2, 2, 5]}, "row 2 ends at entry 5"),
        ({"indices": [0, 3, 1, 4]}, "row 2 has an entry in column 4"),
        ({"indices": [0, 3, 1]}, "'indices' has length 3, not 4"),
        ({"indices": [0.0, 3, 1, 2]}, "'indices' holds float64"),
        ({"data": np.ones(4, complex)}, "complex numbers"),
        ({"data": np.ones((2, 2))}, "'data' has 2 axes"),
        ({"shape": [12]}, "rank 1"),
        ({"shape": [3, -4]}, "a length of -4"),
        ({"format": "coo", "row": [0, 0, 3, 2], "col": [0, 1, 2, 3]}, "row 3 has an entry in column 2"),
        ({"format": "bsr", "data": np.ones((4, 2, 1))}, "blocks of 2 by 1 do not divide"),
        ({"format": "bsr", "data": np.ones((4, 1, 2))}, "block row 0 has a block in column 3"),
        ({"format": "bsr", "data": np.ones((4, 1, 1)), "indptr": [0, 2, 2, 9]}, "block row 2 go from 2 to 9"),
    ],
)
@pytest.mark.parametrize("output", [["-o", "t.npz"], ["-o", "t.mtx"], []])
def test_bad_archives(changes, message, output):
    save_members(**changes)
    assert message in refuse("run", "s * 2", "s=s.npz", *output)


def test_damaged_archives():
    save_members()
    whole = Path("s.npz").read_bytes()
    Path("s.npz").write_bytes(whole[:-30])
    assert "truncated or damaged" in refuse("run", "s", "s=s.npz")
    Path("s.npz").write_bytes(whole.replace(np.float64(1.5).tobytes(), np.float64(2.5).tobytes()))
    assert "s.npz:data: damaged" in refuse("run", "s", "s=s.npz")
    assert "from a pipe" in refuse("run", "s", "s=-", input=whole)


def test_the_same_result_gives_the_same_archive():
    compute_sparse("s", "s=csr:int8[5,5]@0.5")
    assert {member.date_time for member in zipfile.ZipFile("result.npz").infolist()} == {
        (1980, 1, 1, 0, 0, 0)
    }


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.upper(),
        CLEAN.lower(),
        CLEAN.rstrip(),
        "\ufeff" + CLEAN,
        "\n" + CLEAN.replace("\n", " \n\n\t\n"),
        CLEAN.replace(" ", " \t "),
        CLEAN.replace("\n", "\n% " + "é" * 3000 + "\n"),
        CLEAN.replace("-2\n", "-2 % a remark\n"),
        CLEAN.replace("3e-9", "+.3D-8").replace("real", "double"),
        BANNER + "3 4 5\n3 3 4\n1 4 -1\n3 2 3e-9\n1 1 1.5\n1 4 -1\n",
    ],
)
def test_matrix_market_as_people_save_it(text):
    assert_equal(read_text(text), MATRIX)


@pytest.mark.parametrize(
    ("kind", "body", "expected"),
    [
        ("coordinate pattern general", "2 2 2\n1 2\n2 2", [[0.0, 1], [0, 1]]),
        ("coordinate pattern symmetric", "2 2 2\n2 1\n2 2", [[0.0, 1], [1, 1]]),
        ("coordinate integer general", f"1 2 1\n1 2 {2**63 - 1}", [[0, 2**63 - 1]]),
        ("coordinate unsigned-integer general", f"1 1 1\n1 1 {2**64 - 1}", [[2**64 - 1]]),
        ("coordinate integer symmetric", "2 2 2\n1 1 5\n1 2 7", [[5, 7], [7, 0]]),
        ("coordinate real hermitian", "3 3 2\n2 1 5\n2 3 7", [[0.0, 5, 0], [5, 0, 7], [0, 7, 0]]),
        ("coordinate integer skew-symmetric", "2 2 1\n2 1 7", [[0, -7], [7, 0]]),
        ("coordinate real skew-symmetric", "2 2 2\n2 1 0.5\n1 1 0", [[0, -0.5], [0.5, 0]]),
        ("coordinate real general", "1 2 2\n1 1 NaN\n1 2 -Inf", [[np.nan, -np.inf]]),
        ("coordinate real general", "2 1 0", [[0.0], [0]]),
        ("array integer general", "2 3\n1\n2\n3\n4\n5\n6", [[1, 3, 5], [2, 4, 6]]),
        ("array real symmetric", "2 2\n1\n2\n3", [[1.0, 2], [2, 3]]),
        ("array integer skew-symmetric", "3 3\n1\n2\n3", [[0, -1, -2], [1, 0, -3], [2, 3, 0]]),
        ("array real general", "0 2", np.zeros((0, 2))),
    ],
)
def test_every_kind_of_matrix_market_file(kind, body, expected):
    assert_equal(read_text(f"%%MatrixMarket matrix {kind}\n{body}\n"), np.array(expected))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (BANNER, "", "not a Matrix Market file"),
        (" general", "", "line 1: expected a banner"),
        ("real", "complex", "not 'complex'"),
        ("coordinate real", "array pattern", "cannot be a pattern"),
        ("general", "symmetric", "line 2: a matrix with symmetry is square"),
        ("general\n3 4", "skew-symmetric\n4 4", "line 3: a skew-symmetric matrix has only zeros"),
        ("general\n3 4 4", "symmetric\n4 4 5\n4 1 -2", "both triangles"),
        ("real", "integer", "line 3: the value must be a whole number, not '1.5'"),
        ("3 4 4", "3 4", "line 2: expected the numbers of rows, columns and entries"),
        ("3 4 4", "3 4 3", "line 6: there are more entries than the 3"),
        ("3 4 4", f"3 4 {10**18}", f"call for {10**18} entries, and it has 4"),
        ("3 4 4", f"{2**63 - 1} 4 4", "too large"),
        ("1 1 1.5", "0 1 1.5", "line 3: the row is 0, outside 1 to 3"),
        ("1 4 -2", "1 5 -2", "line 4: the column is 5, outside 1 to 4"),
        ("1.5", "1,5", "line 3: '1,5' is not a number"),
        ("1.5", "1.5 0", "line 3: expected a row, a column and a value, but it has 4"),
        ("1.5", "1" * 2000, "line 3: it passes the limit of 1024 bytes"),
        ("1.5", "\x1b[2J", "line 3: '?[2J' is not a number"),
        ("1.5", "1\0", "line 3: it has a NUL byte"),
    ],
)
def test_bad_matrix_market_files(old, new, message):
    Path("s.mtx").write_text(CLEAN.replace(old, new))
    assert message in refuse("run", "s", "s=s.mtx", "-o", "t.mtx")


def test_one_column_of_a_symmetric_array_does_not_claim_memory_for_all():
    size = 10_000
    text = f"%%MatrixMarket matrix array real symmetric\n{size} {size}\n" + "1\n" * size
    with subprocess.Popen([COMMAND, "run", "s", "s=-"], stdin=subprocess.PIPE, stderr=subprocess.PIPE) as run:
        # The blank lines overfill the pipe, so the values have been read by the time that they are sent.
        run.stdin.write(text.encode() + b"\n" * 2**21)
        peak = re.search(r"VmHWM:\s*(\d+) kB", Path(f"/proc/{run.pid}/status").read_text())
        assert b"truncated" in run.communicate()[1]
    assert int(peak[1]) * 1024 < size * size * 8 / 4


def test_entries_in_any_order_with_duplicates(rng):
    rows = rng.permutation(np.repeat(np.arange(5), [0, 1, 30, 64, 500]))
    entries = sp.coo_array((rng.integers(1, 9, rows.size), (rows, rng.integers(0, 300, rows.size))), (5, 300))
    scipy.io.mmwrite("s.mtx", entries)
    assert_equal(compute("toarray(s)", "s=s.mtx"), entries.toarray())


def test_matrix_market_through_pipes():
    text = succeed("run", "s * 2", "s=-", "-o", "-", input=CLEAN.encode())
    assert text == BANNER + "3 4 4\n1 1 3\n1 4 -4\n3 2 6e-09\n3 3 8\n"


@pytest.mark.parametrize("source", ["a", "a.T", "a[0]", "a[0, 0]", "a > 0.5", "float32(a)"])
def test_dense_outputs_as_matrix_market(source):
    expected = compute(source, "a=float64[3,4]")
    succeed("run", source, "a=float64[3,4]", "-o", "a.mtx")
    assert np.array_equal(
        scipy.io.mmread("a.mtx", spmatrix=False), expected if expected.ndim == 2 else expected.reshape(-1, 1)
    )


@pytest.mark.parametrize(
    ("source", "path", "message"),
    [
        ("s", "t.npy", "is sparse, which .npy cannot hold"),
        ("float16(s)", "t.npz", "SciPy cannot hold"),
        ("toarray(s)[None]", "t.mtx", "has 3 axes"),
    ],
)
def test_outputs_that_a_format_cannot_hold(source, path, message):
    assert message in refuse("run", source, "s=csr:float32[3,4]@0.5", "-o", path)


@pytest.mark.parametrize(
    ("spec", "form", "entries"),
    [
        ("csr:float32[100,1000]@0.01", "csr", 1000),
        (" CSC : Int8 [ 7, 3 ] @ 1 : index = int64 ", "csc", 21),
        ("csr:bool[10,10]@25%", "csr", 25),
        ("csr:float64[4,0]@0.5", "csr", 0),
        (f"csr:float32[2,{2**40}]@1e-11", "csr", 22),
    ],
)
def test_specs(spec, form, entries):
    s = compute_sparse("s", f"s={spec}")
    assert (s.format, s.nnz, s.has_canonical_format) == (form, entries, True)
    assert np.ptp(np.diff(s.indptr)) <= 1
    assert np.load("result.npz")["indices"].itemsize == (8 if "int64" in spec or entries == 22 else 4)


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("coo:float32[3,4]@0.5", "unknown sparse format 'coo'"),
        ("csr:float32[3,4]", "expected the share that is stored"),
        ("csr:float32[3,4]@", "expected the share that is stored"),
        ("csr:float32[3,4]@1.5", "from @0 to @1"),
        ("csr:float32[3]@0.5", "has 2 axes, not 1"),
        ("csr:float32[3,-4]@0.5", "negative length"),
        ("csr:float32[3,4]@0.5:index=int8", "expected :index=int32"),
        (f"csr:float32[3,{2**40}]@0:index=int32", "needs :index=int64"),
        (f"csr:float32[{2**40},{2**40}]@1", "too large"),
        ("float32[3,4]@0.5", "put csr: or csc: before"),
    ],
)
def test_bad_specs(spec, message):
    assert message in refuse("run", "s", f"s={spec}")


def test_summaries():
    assert succeed("run", "s.T", "s=-", input=CLEAN.encode()).splitlines() == [
        "out0: csc:float64[4,3], 4 stored",
        "(0, 0) 1.5",
        "(3, 0) -2",
        "(1, 2) 3e-09",
        "(2, 2) 4",
    ]
    assert len(succeed("run", "s", "s=csr:int8[50,50]@0.5").splitlines()) == 8


def test_dump_gives_the_verdict_without_making_the_matrix():
    plan = succeed("dump", "s * v, s + v", "s=csr:float32[1000000,1000000]@0.5", "v=float32[1000000,1]")
    assert "result out0: CSR with the pattern of s" in plan
    assert "result out1: dense  # " in plan


def test_dump_shares_out_the_rows_of_a_matrix_of_any_size():
    assert "sum of" in succeed("dump", "sum(s, axis=1)", f"s=csr:float32[{2**29},{2**29}]@0.5")


def test_bench_counts_shared_indices_once():
    result = launch("bench", "s * 2", "s=csr:float32[9,1000]@0.1", "--seconds", "0")
    assert int(re.search(rb"for (\d+) bytes", result.stdout)[1]) == 900 * 12 + 10 * 4


def test_a_spec_with_entries_needs_elements():
    message = refuse("dump", "s * c", "s=csr:float32[3,0]:entries=2", "c=float32[0]")
    assert "input 's' has 2 entries, but its shape (3, 0) has no elements" in message
