"""Times each kind of work on sparse matrices beside SciPy, on several kinds of matrix, and lists the worst.

Both allocate their results. A figure is SciPy's time over Kerna's, and every result is checked.
"""

import argparse
import fnmatch
import functools
import statistics
from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.sparse as sp  # type: ignore[import-untyped]

import kerna
from measure import print_heading, print_row, seconds_per_call, use_caching_malloc

WIDTHS = [1, 2, 3, 5, 8, 17, 64, 100]

# Kerna's program, and SciPy's expression where that differs
OPERATIONS: dict[str, str | None] = {
    "s * 2": None,
    "s * row": None,
    "s * column": None,
    "s / row": None,
    "s ** 2": None,
    "log1p(s)": "s.log1p()",
    "s > 0.5": None,
    "astype(s, float64)": "s.astype(np.float64)",
    "s.T": "s.T.copy()",
    "s + t": None,
    "s * t": None,
    "maximum(s, t)": "s.maximum(t)",
    "s + csc": None,
    "s + same": None,
    "s + t + u": None,
    "sum(s)": "s.sum()",
    "sum(s, axis=0)": "s.sum(axis=0)",
    "sum(s, axis=1)": "s.sum(axis=1)",
    "max(s, axis=0)": "s.max(axis=0)",
    "max(s, axis=1)": "s.max(axis=1)",
    "argmax(s, axis=0)": "s.argmax(axis=0)",
    "argmax(s, axis=1)": "s.argmax(axis=1)",
    "count_nonzero(s, axis=1)": "s.count_nonzero(axis=1)",
    "s[3]": "s[3].toarray()",
    "s[10:20]": None,
    "s[10:-10]": None,
    "s[::3]": None,
    "s[rows]": None,
    "s[:, 3]": "s[:, [3]].toarray()[:, 0]",
    "s[:, 10:20]": None,
    "s[:, 10:-10]": None,
    "s[:, ::3]": None,
    "s[:, columns]": None,
    "s[10:20, 10:-10]": None,
    "s[rows][:, columns]": None,
    "s[rows, paired]": None,
    "toarray(s[10:20])": "s[10:20].toarray()",
    "s @ row": None,
    "s.T @ column[:, 0]": None,
    "column[:, 0] @ s": None,
    **{f"s @ right{width}": None for width in WIDTHS},
    **{f"s.T @ left{width}": None for width in WIDTHS},
    "left17.T @ s": None,
    "s * (left17 @ right17.T)": "sampled_product(s, left17, right17)",
}


def scattered(lengths: Any, columns: int, rng: np.random.Generator) -> Any:
    rows = np.repeat(np.arange(len(lengths), dtype=np.int32), lengths)
    places = rows, rng.integers(0, columns, rows.size, dtype=np.int32)
    return sp.coo_array((rng.random(rows.size, np.float32) + 0.25, places), (len(lengths), columns)).tocsr()


def banded(entries: int, rng: np.random.Generator) -> Any:
    offsets, n = [0, *rng.choice(np.arange(1, 30), 2, replace=False), -1, -30], entries // 5
    return sp.dia_array((rng.random((5, n), np.float32) + 0.25, offsets), (n, n)).tocsr()


# Each makes a matrix with about that many entries.
MATRICES: dict[str, Callable[[int, np.random.Generator], Any]] = {
    "documents": lambda n, rng: scattered(rng.integers(5, 120, n // 60), n // 100, rng),
    "short rows": lambda n, rng: scattered(rng.integers(0, 7, n // 3), n // 10, rng),
    "banded": banded,
    "long rows": lambda n, rng: scattered(np.full(100, n // 100), n // 4, rng),
    "skewed": lambda n, rng: scattered(np.minimum(rng.zipf(1.7, n // 30), n // 100), n // 30, rng),
}


def sampled_product(s: Any, left: Any, right: Any) -> Any:
    entries = s.tocoo()
    products = np.einsum("ij,ij->i", left[entries.row], right[entries.col])
    return sp.csr_array((s.data * products, s.indices, s.indptr), s.shape)


def operands_for(make: Callable[[np.random.Generator], Any]) -> dict[str, Any]:
    rng = np.random.default_rng(0)
    s, t, u = (make(rng) for _ in range(3))
    rows, columns = s.shape
    return {
        "s": s,
        "t": t,
        "u": u,
        "csc": t.tocsc(),
        "same": s * 3,
        "row": rng.random(columns, np.float32) + 0.25,
        "column": rng.random((rows, 1), np.float32),
        "rows": rng.integers(0, rows, rows // 4),
        "paired": rng.integers(0, columns, rows // 4),
        "columns": rng.integers(0, columns, columns // 4),
        **{f"right{width}": rng.random((columns, width), np.float32) for width in WIDTHS},
        **{f"left{width}": rng.random((rows, width), np.float32) for width in WIDTHS},
    }


def agree(ours: Any, theirs: Any) -> bool:
    if sp.issparse(ours):
        return bool(abs(ours.astype(np.float64) - theirs.astype(np.float64)).max() <= 1e-4)
    return np.allclose(ours, theirs.toarray() if sp.issparse(theirs) else theirs, rtol=1e-3)


def speedup(text: str, operands: dict[str, Any], budget: float) -> float:
    program = kerna.compile(text)
    ours = functools.partial(program, *(operands[name] for name in program.input_names))
    scope = {**operands, "np": np, "sampled_product": sampled_product}
    theirs = functools.partial(eval, compile(OPERATIONS[text] or text, text, "eval"), scope)
    if not agree(ours(), theirs()):
        raise RuntimeError(f"the result of {text} differs from SciPy's")
    return seconds_per_call(theirs, budget) / seconds_per_call(ours, budget)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "patterns", nargs="*", default=["*"], help="programs to run, such as 's @ *'; default: all"
    )
    parser.add_argument("--entries", type=int, default=1_000_000, help="in each matrix; default: 1000000")
    parser.add_argument("--seconds", type=float, default=0.03, help="time for each figure; default: 0.03")
    parser.add_argument("--worst", type=int, default=10, help="how many to list; default: 10")
    arguments = parser.parse_args()
    texts = [
        text for text in OPERATIONS if any(text == p or fnmatch.fnmatch(text, p) for p in arguments.patterns)
    ]
    if not texts or arguments.entries < 10_000:
        parser.error("some program must match, and --entries must be at least 10000")
    use_caching_malloc()
    operands = {
        kind: operands_for(functools.partial(make, arguments.entries)) for kind, make in MATRICES.items()
    }
    print_heading(["program", *MATRICES])
    figures = []
    for text in texts:
        row = [(speedup(text, operands[kind], arguments.seconds), text, kind) for kind in MATRICES]
        print_row([f"`{text}`", *(f"{ratio:.2f}x" for ratio, _, _ in row)])
        figures += row
    print(f"\nGeometric mean: {statistics.geometric_mean(ratio for ratio, _, _ in figures):.2f}x. The worst:")
    for ratio, text, kind in sorted(figures)[: arguments.worst]:
        print(f"  {ratio:.2f}x  {text}, on {kind}")


if __name__ == "__main__":
    main()
