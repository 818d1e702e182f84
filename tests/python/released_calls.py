"""The calls behind the files that each release left in tests/deploy/fixtures. Each takes a float32 matrix,
and returns a result and its right value.

To add a release's files, run this with that release's module, and give their path without its suffix.
"""

import sys

import numpy as np
import scipy.sparse as sp

import kerna

RECORDED = np.arange(1200, dtype=np.float32).reshape(30, 40) % 7
BUNDLED_TARGETS = ["x86-64-v2", "aarch64"]


def in_place(context, x):
    a, b = np.array(x, order="F"), np.ones((len(x), 1), ">i2")
    return context.evaluate("minimum(a * k + b, top)", a, 0.5, b, np.inf, out=a), x * 0.5 + 1


def overlap(context, x):
    a = np.arange(x.size, dtype=np.uint64)
    expected = a[::-1] + 2**63
    return context.evaluate("a + k", a[::-1], 2**63, out=a), expected


def odd_names(context, x):
    inputs = {"größe": x[0], "ﬁ": 2}
    return context.evaluate('größe * ﬁ  # "100%s" \\\t\r\n', **inputs), x[0] * 2


def gather(context, x):
    picks = np.array([3, -1, 1000])
    return context.evaluate("take(x, i, mode='wrap')", x[0], picks), np.take(x[0], picks, mode="wrap")


def traced(context, x):
    def function(row):
        return row**2 + np.float32(0.5)

    return context.jit(function)(x[0]), function(x[0])


def constant_as_input(context, x):
    return context.evaluate("x * pi", x=x[0], pi=3), x[0] * 3


def shared_pattern(context, x):
    s = sp.csr_array(x)
    return context.evaluate("s * t", s, s * 2).toarray(), x * x * 2


def picked_rows(context, x):
    picks = np.array([0, -1, 0])
    return context.evaluate("s[i] @ v", sp.csr_array(x), picks, x[0]), x[picks] @ x[0]


def sections(context, x):
    s, t = sp.csr_array(x), sp.csr_array(x % 3)
    return context.evaluate("argmax(s - t * 2, axis=1)", s, t), np.argmax(x - x % 3 * 2, axis=1)


# The bundles leave the sparse calls out, since their code is large.
DENSE_CALLS = [in_place, overlap, odd_names, gather, traced, constant_as_input]
SPARSE_CALLS = [shared_pattern, picked_rows, sections]

if __name__ == "__main__":
    manifest, bundle = f"{sys.argv[1]}.jsonl", f"{sys.argv[1]}.kerna"
    recording = kerna.Context(record=manifest)
    for call in DENSE_CALLS:
        call(recording, RECORDED)
    kerna.precompile(manifest, bundle, targets=BUNDLED_TARGETS)
    for call in SPARSE_CALLS:
        call(recording, RECORDED)
