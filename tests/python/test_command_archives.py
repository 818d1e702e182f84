"""The command on archives of dense arrays, and on files too large to read."""

import resource
import zipfile
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse as sp

from command import assert_equal, compute, needs_command, refuse, succeed

X, Y = np.arange(12, dtype=">i4").reshape(4, 3), np.asfortranarray(np.arange(8.0).reshape(4, 2))

pytestmark = needs_command


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_members_go_by_the_inputs_name_or_their_own(save):
    save("all.npz", x=X, y=Y, **{"a:b [1]": [3, 0], "größe": 2})
    save("one.npz", Y)
    assert_equal(compute("x[:, :2] + y", "x=all.npz", "y=all.npz"), X[:, :2] + Y)
    assert_equal(compute("x[i] * k", "x=all.npz:y", "i=all.npz:a:b [1]", "k=all.npz:größe"), Y[[3, 0]] * 2)
    assert_equal(compute("x", "x=one.npz"), Y)
    assert "float64" in succeed("dump", "x + 1", "x=all.npz:y")


def test_a_file_comes_before_a_member():
    np.savez("all.npz", y=X)
    with open("all.npz:y", "wb") as file:
        np.save(file, Y)
    assert_equal(compute("x", "x=all.npz:y"), Y)


def test_a_scipy_archive_is_a_matrix_unless_a_member_is_named():
    sp.save_npz("s.npz", sp.csr_array(Y))
    assert_equal(compute("toarray(data)", "data=s.npz"), Y)
    assert_equal(compute("data", "data=s.npz:data"), np.arange(1.0, 8))


@pytest.mark.parametrize(
    ("operand", "message"),
    [
        ("all.npz", "no member 'a'; choose one with a=all.npz:MEMBER; its members: x, words, short"),
        ("all.npz:z", "no member 'z'; its members: x, words, short"),
        ("all.npz:words", "all.npz:words"),
        ("all.npz:short", "truncated"),
        ("none.npz", "its members: none"),
        ("missing.npz:x", "cannot open missing.npz: No such file"),
    ],
)
def test_members_that_cannot_be_read(operand, message):
    np.savez("all.npz", x=X, words=["a", "b"])
    np.savez("none.npz")
    with zipfile.ZipFile("all.npz", "a") as archive:
        archive.writestr("short.npy", archive.read("x.npy")[:-1])
        archive.writestr("notes.txt", "not an array")
    assert message in refuse("run", "a", f"a={operand}")


def test_a_message_shows_no_control_character_of_a_members_name():
    np.savez("all.npz", **{"x\r": X, "y\x7f": Y})
    assert "its members: x?, y?" in refuse("run", "a", "a=all.npz")


def save_with_traps(members, changes):
    """Each changed member has a wrong checksum, which shows only if its elements are unpacked."""
    with zipfile.ZipFile("a.npz", "w", zipfile.ZIP_DEFLATED) as archive:
        for name, value in (members | changes).items():
            with archive.open(f"{name}.npy", "w") as file:
                file.write(value) if isinstance(value, bytes) else np.save(file, value)
            archive.getinfo(f"{name}.npy").CRC ^= name in changes


LONG = np.zeros(100_000, np.int8)


@pytest.mark.parametrize("action", ["run", "dump"])
def test_a_short_member_is_refused_without_unpacking_it(action):
    np.save("a.npy", LONG)
    save_with_traps({}, {"a": Path("a.npy").read_bytes()[:-1]})
    assert "calls for 100000 bytes of data, and it has 99999" in refuse(action, "a", "a=a.npz")


@pytest.mark.parametrize(
    ("form", "changes", "message"),
    [
        ("csr", {"shape": LONG}, "rank 100000"),
        ("csr", {"data": LONG}, "'indices' has length 1, not 100000"),
        ("csr", {"indices": LONG}, "'indices' has length 100000, not 1"),
        ("csc", {"indptr": LONG}, "'indptr' has length 100000, not 2"),
        ("coo", {"row": LONG, "data": LONG}, "'col' has length 1, not 100000"),
        ("coo", {"coords": LONG.reshape(2, -1)}, "'coords[0]' has length 50000, not 1"),
        ("dia", {"data": LONG[:, None]}, "'offsets' has length 1, not 100000"),
        ("bsr", {"data": LONG[:, None, None]}, "'indices' has length 1, not 100000"),
    ],
)
def test_members_that_disagree_are_refused_without_unpacking_them(form, changes, message):
    members = {"format": form, "shape": [1, 1], "data": [1.5], "indptr": [0, 1]}
    save_with_traps(members | {name: [0] for name in ["indices", "row", "col", "offsets"]}, changes)
    assert message in refuse("run", "a", "a=a.npz")


def test_one_archive_takes_all_outputs_under_their_names():
    np.savez("all.npz", x=X, y=Y, rows=[2, 0, 3])
    program = "y = y[rows].T; x = x[rows]; y, x, sum(x)"
    assert succeed("run", program, "x=all.npz", "y=all.npz", "rows=all.npz", "-o", "all.npz") == ""
    with np.load("all.npz") as archive:
        assert archive.files == ["y", "x", "out2"]
        assert_equal(archive["y"], Y[[2, 0, 3]].T)
        assert_equal(archive["x"], X[[2, 0, 3]].astype("i4"))
        assert_equal(archive["out2"], X[[2, 0, 3]].sum())


@pytest.mark.parametrize(
    "options", [["-o", "b=b.npy", "-o", "r.NPZ"], ["-o", "c=r.NPZ", "-o", "b=b.npy", "-o", "a=r.NPZ"]]
)
def test_an_archive_takes_some_outputs(options):
    succeed("run", "a = arange(2); b = a + 1; c = a + 2; a, b, c", *options)
    with np.load("r.NPZ") as archive:
        assert {name: archive[name].tolist() for name in archive} == {"a": [0, 1], "c": [2, 3]}
    assert np.load("b.npy").tolist() == [1, 2]


@pytest.mark.parametrize(
    ("program", "operand", "message"),
    [
        ("x, x", "int8[3]", "two outputs named 'x'"),
        ("x, sum(x)", "csr:int8[3,3]@0.5", "output 'x' is sparse, and needs an archive to itself"),
        ("x, bfloat16(x)", "int8[3]", "output 'out1' is bfloat16"),
        ("x, x[[3]]", "int8[3]", "index 3 is out of bounds"),
    ],
)
def test_archives_that_cannot_be_written(program, operand, message):
    Path("r.npz").write_bytes(b"old")
    assert message in refuse("run", program, f"x={operand}", "-o", "r.npz")


def test_a_large_file_is_mapped_and_not_read():
    table = np.lib.format.open_memmap("table.npy", "w+", np.float32, (25_000_000, 64))
    rows = np.array([24_999_999, 0, 17_000_000], np.int32)
    table[rows] = values = np.arange(192, dtype=np.float32).reshape(3, 64)
    np.save("rows.npy", rows)
    assert_equal(compute("t[i]", "t=table.npy", "i=rows.npy"), values)
    assert resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024 < table.nbytes / 2


def test_an_output_may_replace_a_mapped_input():
    np.save("a.npy", values := np.arange(3_000_000))
    with open("a.npy", "rb") as file:
        succeed("run", "a[::-1] + 2 * b", "a=a.npy", "b=-", "-o", "a.npy", stdin=file)
    assert_equal(np.load("a.npy"), values[::-1] + 2 * values)
