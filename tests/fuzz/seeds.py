"""Usage: seeds.py TARGET FOLDER. Writes valid inputs for a fuzzer to start from.

KERNA_COMMAND is the command of the fuzzers' own build, since another build's bundles are set aside unread.
"""

import gzip
import io
import json
import os
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

import numpy as np
import scipy.io
import scipy.sparse as sp

MATRIX = np.array([[1, 0, 0, -2], [0, 0, 0, 0], [0, 3, 4, 0], [5, 0, 0, 6]])

PROGRAMS = [
    "a * b + 1",
    "e = exp(a - max(a, axis=-1, keepdims=True)); e / sum(e, axis=-1, keepdims=True)",
    "import numpy as np\nn, m = a.shape\nb += np.float32(0x1f) ** -k\nreturn (a[:n - 1, ::-1].T, \\\n b)",
    "(a - mean(a, axis=0)) / std(a, axis=0, ddof=1), argmax(a, axis=1)",
    "é = where(a > 1_0.5e-3, a, nan).astype('f2'); é,",
    "a @ b.T + arange(a.shape[1])",
    "transpose(a.reshape(-1, 2, 2), (2, 0, 1)) * 2",
    "sum(a[i], axis=1), take(b, i, axis=1, mode='wrap'), a[i, i]",
    "concatenate((a, b * 2), axis=1)[i], stack([a[:, 0], b[:, 1]], axis=1)",
    "t = log1p(s) * a[0]; t / sqrt(sum(t * t, axis=1))[:, None]",
    "s + t, s * t, s * (a @ b.T)",
    "s @ a, s.T @ b, max(s, axis=0), var(s, axis=1), toarray(t)",
    "s[i], (s * 2)[1:3, i], s[i, i]",
    "a[::2, 1:][i][:, ::-1], (a[:, i] + b)[i], take_along_axis(a, argmax(b, 1, keepdims=True), 1)",
    "sum((s - a[0]) ** 2, axis=1), s[:1] * b, argmin(s.T + t, axis=0)",
    "a",
    "s",
]


def written(write, *arguments, **options):
    file = io.BytesIO()
    write(file, *arguments, **options)
    return file.getvalue()


def calls(n):
    operands = {"i": f"int32[{n}]", "k": 2, "s": f"csr:float32[{n},{n}]@0.4", "t": f"csc:int8[{n},{n}]@0.3"}
    operands |= {"a": f"float32[{n},{n}]", "b": f"float32[{n},{n}]:order=F"}
    for text in PROGRAMS:
        words = "".join(letter if letter.isalnum() else " " for letter in text).split()
        yield text, {name: spec for name, spec in operands.items() if name in words}


def program():
    for n in [1, 4, 1000]:
        for text, operands in calls(n):
            yield ("".join(f"#{name}={spec}\n" for name, spec in operands.items()) + text).encode()


def kerna(*arguments, stdin=b"", **variables):
    variables = os.environ | {"KERNA_CACHE_DIR": ""} | variables
    command = [os.environ["KERNA_COMMAND"], *arguments]
    return subprocess.run(command, input=stdin, env=variables, stdout=subprocess.PIPE, check=True).stdout


def manifest():
    lines = [{"program": text, "inputs": operands} for text, operands in calls(4)]
    inputs = {"a": "int16[3,4]:strides=[-8,2]:bytes=swapped", "k": "0x10"}
    lines.append({"program": "y = a * k; y, -a", "inputs": inputs, "outputs": {"y": "a"}})
    lines.append(
        {"program": "a + k", "inputs": inputs, "outputs": ["float64[3,4]"], "hints": "overlap=-1,0,1"}
    )
    inputs = {"a": "int8[n=0..3,2*(1..2)]:strides=[-1,4*(n+1)]", "k": "n-1"}
    lines.append({"program": "max(a[k:], axis=0)", "inputs": inputs})
    lines.append({"program": "s * 2", "inputs": {"s": "csr:float32[n=1..3,n]:entries=e=0..2"}})
    yield from (json.dumps(line).encode() + b"\r\n" for line in lines)
    # A recorded sparse call has hints about its rows. The second matrix has a row long enough to be cut.
    for spec in ["csr:float32[9,9]@0.5", "csr:float64[1,100000]@0.5"]:
        for text in ["sum(s, axis=1)", "max(s, axis=0)", "s[:1] * 2", "sum(s[:, 1:] + s[:, :-1])"]:
            with tempfile.NamedTemporaryFile() as record:
                kerna("run", text, f"s={spec}", KERNA_RECORD=record.name)
                yield record.read()


def bundle():
    """These hold the call that the target binds."""
    line = json.dumps({"program": "-a", "inputs": {"a": "int8[]"}}).encode()
    yield kerna("precompile", "-", "-o", "-", stdin=line)
    yield kerna("precompile", "-", "-o", "-", "--target", "x86-64-v2,aarch64", stdin=line)
    with tempfile.TemporaryDirectory() as cache:
        kerna("run", "-a", "a=int8[]", KERNA_CACHE_DIR=cache)
        yield from (path.read_bytes() for path in Path(cache).rglob("*") if path.is_file())


def npy():
    arrays = [MATRIX.astype(code) for code in ["?", "i1", ">u2", "f2", ">f8", "c8", "U2"]]
    arrays += [MATRIX.T, np.array(1.5), np.zeros((2, 0, 3)), np.ones((1,) * 32), np.zeros(2, "i4,f4")]
    for array in arrays:
        for version in [(1, 0), (2, 0), (3, 0)]:
            yield written(np.lib.format.write_array, array, version)


def npz():
    small = MATRIX.astype("i1")
    matrices = [sp.coo_array(small).asformat(form) for form in ["csr", "csc", "coo", "dia"]]
    matrices.append(sp.bsr_array(small, blocksize=(2, 2)))
    archives = [written(sp.save_npz, s, compressed) for s in matrices for compressed in [False, True]]
    archives += [written(np.savez, a=MATRIX, b=small), written(np.savez_compressed, MATRIX)]
    archives.append(written(np.savez, format="coo", shape=[2, 2], data=[1.5], coords=[[0], [1]]))
    for archive in archives:
        yield archive
        with zipfile.ZipFile(io.BytesIO(archive)) as members:
            yield b"".join(f"==> {name}\n".encode() + members.read(name) for name in members.namelist())


def matrix_market():
    for matrix in [MATRIX, MATRIX + MATRIX.T, MATRIX - MATRIX.T]:
        for values in [matrix, matrix / 8, abs(matrix).astype("u8")]:
            yield written(scipy.io.mmwrite, values)
            yield written(scipy.io.mmwrite, sp.coo_array(values), comment="a remark")
        yield written(scipy.io.mmwrite, sp.coo_array(matrix), field="pattern").replace(b"\n", b"\r\n")
        yield gzip.compress(written(scipy.io.mmwrite, sp.coo_array(matrix)), mtime=0)


if __name__ == "__main__":
    target, folder = sys.argv[1:]
    for number, seed in enumerate(globals()[target]()):
        Path(folder, f"seed-{number}").write_bytes(seed)
