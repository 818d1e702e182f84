"""How the command tells formats apart: gzip, unknown files, unknown extensions and lookalike archives."""

import bz2
import gzip
import io
import lzma
import os
import tarfile
import zipfile
from pathlib import Path

import numpy as np
import pytest
import scipy.io
import scipy.sparse as sp

from command import assert_equal, compute, launch, needs_command, refuse, succeed

pytestmark = needs_command

MATRIX = np.array([[1.5, 0, 0], [0, 0, -2]])
TEXT = b"%%MatrixMarket matrix coordinate real general\n2 3 2\n1 1 1.5\n2 3 -2\n"
PACKED = gzip.compress(TEXT)


def written(write, *arguments):
    file = io.BytesIO()
    write(file, *arguments)
    return file.getvalue()


def write_named_gzip(file):
    with gzip.GzipFile("another name.mtx", "wb", fileobj=file) as packed:
        packed.write(TEXT)


@pytest.mark.parametrize(
    "packed",
    [
        PACKED,
        written(write_named_gzip),
        gzip.compress(TEXT[:30]) + gzip.compress(b"") + gzip.compress(TEXT[30:]),
        PACKED + bytes(100_000),
        gzip.compress(b"\xef\xbb\xbf" + TEXT.replace(b"\n", b"\r\n")),
        gzip.compress(written(np.save, MATRIX)),
        TEXT,  # as a browser leaves it
    ],
    ids=["plain", "named", "several members", "padded", "from Windows", "npy", "already unpacked"],
)
def test_gzip_from_files_and_pipes(packed):
    Path("m[1].MTX.GZ").write_bytes(packed)
    assert_equal(compute("toarray(s)", "s=m[1].MTX.GZ"), MATRIX)
    assert_equal(compute("toarray(s)", "s=-", input=packed), MATRIX)
    assert "out0" in succeed("dump", "s * 2", "s=m[1].MTX.GZ")


@pytest.mark.parametrize("name", ["t.mtx.gz", "T.MTX.GZ"])
def test_a_large_matrix_through_gzip_both_ways(name):
    s = sp.random_array((2000, 3000), density=0.005, rng=np.random.default_rng(0))
    Path("s.mtx.gz").write_bytes(gzip.compress(written(scipy.io.mmwrite, s), 1))
    succeed("run", "s * 2, s * 2", "s=s.mtx.gz", "-o", name, "-o", "t.mtx")
    packed = Path(name).read_bytes()
    assert gzip.decompress(packed) == Path("t.mtx").read_bytes()
    assert packed[4:8] == bytes(4)  # no date, so the same result gives the same bytes
    assert (scipy.io.mmread("t.mtx", spmatrix=False) != s * 2).nnz == 0


def test_dense_outputs_to_gzip():
    succeed("run", "arange(6).reshape(2, 3)", "-o", "a.mtx.gz")
    assert_equal(scipy.io.mmread("a.mtx.gz", spmatrix=False), np.arange(6).reshape(2, 3))
    assert "has 3 axes" in refuse("run", "a", "a=int8[2,2,2]", "-o", "a.mtx.gz")


@pytest.mark.parametrize("length", [3, 100_000])
def test_a_full_disk_fails_the_writing_of_gzip(length):
    os.symlink("/dev/full", "full.mtx.gz")
    assert "No space left" in refuse("run", "a", f"a=float64[{length}]", "-o", "full.mtx.gz")


def test_gzip_cut_anywhere_is_truncated():
    for length in range(1, len(PACKED)):
        assert "truncated: it ends inside its gzip data" in refuse("run", "s", "s=-", input=PACKED[:length])


@pytest.mark.parametrize("contents", [TEXT, written(np.save, np.zeros(2**16 - 16))], ids=["mtx", "npy"])
def test_damaged_gzip(contents):
    packed = gzip.compress(contents, 0)
    for damaged in (packed[:-12] + b"7" + packed[-11:], packed[:-1] + b"7", packed + b"more"):
        assert "damaged gzip data" in refuse("run", "s", "s=-", input=damaged)


def test_an_archive_within_gzip_is_refused():
    Path("a.npz.gz").write_bytes(gzip.compress(written(np.savez, MATRIX)))
    assert "from within gzip" in refuse("run", "a", "a=a.npz.gz")


def write_tar(file):
    with tarfile.open(fileobj=file, mode="w:gz") as archive:
        archive.addfile(tarfile.TarInfo("m/m.mtx"))


def write_zip(file):
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("archive/data.pkl", "")


def safetensors(header_length):
    return header_length.to_bytes(8, "little") + b"{}".ljust(header_length)


UNKNOWN_FILES = {
    "m.mtx.bz2": bz2.compress(TEXT),
    "m.mtx.xz": lzma.compress(TEXT),
    "m.mtx.Z": b"\x1f\x9d\x90" + bytes(40),
    "m.mtx.gz.gz": gzip.compress(PACKED),
    "m.tar.gz": written(write_tar),
    "m.csv.gz": gzip.compress(b"1,2\n"),
    "m.mat": written(scipy.io.savemat, {"a": MATRIX}),
    "m.pt": written(write_zip),
    "m.parquet": b"PAR1" + bytes(40),
    "m.h5": b"\x89HDF\r\n\x1a\n" + bytes(40),
    "m.pdf": b"%PDF-1.7\n",
    "m.csv": b"Price,Count\n1,2\n",
    "wide.csv": b"1," * 2000,
    "blank.txt": b"\n\n",
    "utf-16.mtx": TEXT.decode().encode("utf-16"),
    "renamed.npy": bz2.compress(TEXT),
    "renamed.npz": bz2.compress(TEXT),
    # These start as each known format does.
    **{f"{first}.safetensors": safetensors(first) for first in (64, ord("P"), ord("%"), 0x93, 0x1F, 256)},
}


@pytest.mark.parametrize("name", UNKNOWN_FILES)
def test_an_unknown_format_is_answered_with_the_known_ones(name):
    Path(name).write_bytes(UNKNOWN_FILES[name])
    message = refuse("run", "a", f"a={name}")
    assert f"{name}: not one of the formats that Kerna reads" in message
    assert all(extension in message for extension in (".npy", ".npz", ".mtx ", ".mtx.gz"))


@pytest.mark.parametrize("name", ["out.csv", "out.npy.gz", "out.mtx.bz2", "out"])
def test_an_unknown_extension_gets_a_warning(name):
    Path("s.mtx").write_bytes(TEXT)
    for source, form, load in [
        ("toarray(s)", "NPY", np.load),
        ("s", "NPZ", lambda f: sp.load_npz(f).toarray()),
    ]:
        result = launch("run", source, "s=s.mtx", "-o", name)
        assert result.returncode == 0
        assert_equal(load(name), MATRIX)
        warning = result.stderr.decode()
        assert warning.startswith(f"kerna: warning: {name} is written in ")
        assert warning.endswith(
            f"{form} format; the extensions that Kerna knows are .npy, .npz, .mtx and .mtx.gz\n"
        )


@pytest.mark.parametrize("name", ["-", "/dev/stdout", "/dev/null", "OUT.NPY"])
def test_streams_and_known_extensions_get_no_warning(name):
    result = launch("run", "1", "-o", name)
    assert (result.returncode, result.stderr) == (0, b"")


def integer_file(field, value):
    banner = f"%%MatrixMarket matrix coordinate {field} general"
    return f"{banner}\n1.0 1e0 1.\n1.000000000000000000e+00 1 {value}\n".encode()


@pytest.mark.parametrize(
    ("text", "value"),
    [
        *[("2.0", 2), ("-2.", -2), ("+1e3", 1000), ("1.5D+1", 15), ("2500E-2", 25), (".5e1", 5), ("-0.0", 0)],
        *[("0e99999999999999999999", 0), (f"{2**53 + 1}.0", 2**53 + 1), (f"{-(2**63)}.000", -(2**63))],
        *[("9.223372036854775807e18", 2**63 - 1), ("1.8446744073709551615e19", 2**64 - 1)],
    ],
)
def test_whole_numbers_in_any_spelling_are_exact(text, value):
    field = "integer" if value < 2**63 else "unsigned-integer"
    assert_equal(compute("toarray(s)", "s=-", input=integer_file(field, text)), np.array([[value]]))


@pytest.mark.parametrize(
    ("field", "text", "message"),
    [
        *[
            ("integer", text, "must be a whole number")
            for text in ("2.5", "1e-1", "nan", "inf", "1e", ".", "-")
        ],
        ("integer", "2.00000000000000000000001", "must be a whole number"),
        ("integer", "1e-99999999999999999999", "must be a whole number"),
        *[
            ("integer", text, "outside")
            for text in (f"{2**63}.0", "1e19", "-1e99999999999999999999", "9" * 99)
        ],
        *[("unsigned-integer", text, "not an unsigned integer") for text in ("-1.0", f"{2**64}.0")],
    ],
)
def test_numbers_that_are_not_whole_or_do_not_fit(field, text, message):
    assert message in refuse("run", "s", "s=-", input=integer_file(field, text))


def test_reals_round_as_python_rounds_them(rng):
    doubles = np.abs(rng.integers(0, 2**63, 20_000).view(float))
    texts = [f"{x:.{digits}e}" for x, digits in zip(doubles, rng.integers(0, 21, doubles.size), strict=True)]
    texts += [f"{x:+.{digits}f}" for digits in range(22) for x in rng.standard_normal(200)]
    # On both sides of halfway between two doubles, and on it
    texts += [
        f"{(2 * n + 1) * 2**shift + step}"
        for n in rng.integers(2**52, 2**53, 50).tolist()
        for shift in range(10)
        for step in (-1, 0, 1)
    ]
    texts += [
        f"{digits}e{tens}" for digits in (1, 5, 2**63, 2**64 - 7, 2**64 - 1) for tens in range(-345, 310)
    ]
    texts += ["-0", "0e999999", "1e99999999999999999999", "-.5", "5.", "0" * 30 + "1.5", "-inf", "1e-99999"]
    text = f"%%MatrixMarket matrix array real general\n{len(texts)} 1\n" + "\n".join(texts)
    assert compute("a", "a=-", input=text.encode()).tobytes() == np.array([*map(float, texts)]).tobytes()


@pytest.mark.parametrize("text", [".", "-", "e5", "1e", "1e+", "1.5.2", "1,5", "--1", "1e5x", "1d"])
def test_reals_that_are_not_numbers(text):
    assert "is not a number" in refuse("run", "s", "s=-", input=integer_file("real", text))


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_lines_are_counted_wherever_the_blocks_of_a_file_end(ending):
    for shift in range(5):
        lines = ["%%MatrixMarket matrix array real general" + " " * shift, "30001 1", *["123"] * 30_000]
        assert compute("sum(a)", "a=-", input=ending.join([*lines, "1"]).encode()) == 123 * 30_000 + 1
        assert "line 30003:" in refuse("run", "a", "a=-", input=ending.join([*lines, "x"]).encode())


@pytest.mark.parametrize(
    "others",
    [
        {"format": [1, 2]},
        {"format": "v1"},
        {"format": "csr"},
        {"format": "csr", "shape": [2, 3]},
        {"format": np.array({"version": 1})},
        {"format": "ragged", "shape": [2, 3], "offsets": [0, 3]},
        {"format": 1, "shape": [2, 3], "indices": [0], "indptr": [0, 1]},
    ],
)
def test_a_dense_archive_may_use_scipys_names(others):
    np.savez("a.npz", data=MATRIX, **others)
    assert_equal(compute("data", "data=a.npz"), MATRIX)
    assert "its members: data, format" in refuse("run", "a", "a=a.npz")
