"""The workloads. Each program is plain NumPy, so the same text runs on Kerna and on its peers."""

import functools
import importlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


@dataclass(frozen=True)
class Operand:
    shape: tuple[int, ...]
    dtype: str = "float32"
    values: tuple[float, float] = (0.25, 1.25)  # uniform; whole numbers if the bounds are ints

    def generate(self, rng: np.random.Generator, longest: int | None) -> Array:
        shape = tuple(min(extent, longest or extent) for extent in self.shape)
        low, high = self.values
        if isinstance(low, int):
            return rng.integers(low, int(high), shape, np.int64 if high > 2**31 else np.int32).astype(
                self.dtype
            )
        return rng.uniform(low, high, shape).astype(self.dtype)


@dataclass(frozen=True)
class Index(Operand):
    """Rows of a table whose length is the upper end of `values`."""

    def generate(self, rng: np.random.Generator, longest: int | None) -> Array:
        rows = super().generate(rng, longest)
        return rows % longest if longest else rows


@dataclass(frozen=True)
class ZipfIndex(Operand):
    """Like Index, but the row of rank r is picked in proportion to 1 / r. The popular rows lie anywhere."""

    def generate(self, rng: np.random.Generator, longest: int | None) -> Array:
        rows, *shape = (min(extent, longest or extent) for extent in (int(self.values[1]), *self.shape))
        weights = 1 / np.arange(1, rows + 1)
        return rng.choice(rng.permutation(rows), shape, p=weights / weights.sum()).astype(self.dtype)


@dataclass(frozen=True)
class Matrix:
    """A canonical float32 CSR array with 32-bit indices."""

    shape: tuple[int, int]
    row_lengths: Callable[[np.random.Generator, int], Array]  # before duplicates are merged

    def generate(self, rng: np.random.Generator, longest: int | None) -> Any:
        rows, columns = (min(extent, longest or extent) for extent in self.shape)
        row = np.repeat(np.arange(rows, dtype=np.int32), self.row_lengths(rng, rows))
        values = _positive(row.size).generate(rng, None)
        entries = values, (row, rng.integers(0, columns, row.size, dtype=np.int32))
        return importlib.import_module("scipy.sparse").csr_array(entries, shape=(rows, columns))


@dataclass(frozen=True)
class Laplacian:
    """The five float64 bands of a square grid's Laplacian, as CSR."""

    side: int

    def generate(self, _: np.random.Generator, longest: int | None) -> Any:
        n, offsets = self.side**2, [-self.side, -1, 0, 1, self.side]
        bands = importlib.import_module("scipy.sparse").diags_array(
            [-1.0, -1, 4, -1, -1], offsets=offsets, shape=(n, n)
        )
        return bands.tocsr()[:longest, :longest]


@dataclass(frozen=True)
class Number:
    value: int

    def generate(self, *_: object) -> int:
        return self.value


Operands = Mapping[str, Operand | Matrix | Laplacian | Number]


@dataclass(frozen=True)
class Workload:
    name: str
    group: str
    program: str
    operands: Operands

    @property
    def is_in_place(self) -> bool:
        """Whether the result is the first operand, which every engine then updates in place."""
        return self.program.endswith(f"; {next(iter(self.operands))}")

    def inputs(self, longest: int | None = None) -> dict[str, Any]:
        """Seeded operands, with each axis cut to `longest` if that is given."""
        rng = np.random.default_rng(0)
        return {name: operand.generate(rng, longest) for name, operand in self.operands.items()}


def _positive(*shape: int, dtype: str = "float32") -> Operand:
    return Operand(shape, dtype)


def _signed(*shape: int) -> Operand:
    return Operand(shape, values=(-3.0, 3.0))


def _uniform(shortest: int, longest: int, rng: np.random.Generator, count: int) -> Array:
    return rng.integers(shortest, longest + 1, count)


def _rows(rows: int, columns: int, shortest: int, longest: int) -> Matrix:
    return Matrix((rows, columns), functools.partial(_uniform, shortest, longest))


def _wide(entries_in_a_row: int) -> Matrix:
    return _rows(256, 1_000_000, entries_in_a_row, entries_in_a_row)


def _power_law(rng: np.random.Generator, count: int) -> Array:
    """The long rows come first, as in a graph sorted by degree."""
    return -np.sort(-rng.zipf(1.7, count).clip(max=20_000))


def _picks(rows: int, *shape: int) -> Index:
    return Index(shape, "int64", (0, rows))


def _collate(name: str, batch: int, rows: int = 2_000_000) -> tuple[str, str, Operands]:
    program = (
        "d = log(astype(counts[rows], float32) + 1); "
        "s = ascontiguousarray(astype(categories[rows], int64).T); "
        "d, s, astype(labels[rows], float32)[:, None]"
    )
    operands = {
        "counts": Operand((rows, 13), "int32", (0, 1000)),
        "categories": Operand((rows, 26), "int32", (0, 10_000_000)),
        "labels": Operand((rows,), "int32", (0, 2)),
        "rows": _picks(rows, batch),
    }
    return name, program, operands


def _centroids(name: str, features: int) -> tuple[str, str, Operands]:
    operands = {
        "p": Operand((100_000, features), values=(0, 64)),
        "c": Operand((64, features), values=(0, 64)),
    }
    return name, "argmin(sum((p[:, None, :] - c[None, :, :]) ** 2, axis=-1), axis=1)", operands


def _embedding_update(name: str, keys: type[Operand]) -> tuple[str, str, Operands]:
    operands = {
        "table": _positive(500_000, 64),
        "ids": keys((131_072,), "int64", (0, 500_000)),
        "g": _positive(131_072, 64),
    }
    return name, "add.at(table, ids, 0.1 * g); table", operands


def _group(group: str, *rows: tuple[str, str, Operands]) -> list[Workload]:
    return [Workload(name, group, program, operands) for name, program, operands in rows]


_DOCUMENTS = _rows(100_000, 50_000, 5, 119)
_MILLION_DOUBLES = _positive(1_000_000, dtype="f8")
_GRID = _positive(3000, 3000)

WORKLOADS = [
    *_group(
        "broadcast",
        ("add_column", "a + b", {"a": _positive(1000, 10_000), "b": _positive(1000, 1)}),
        (
            "add_column_f64",
            "a + b",
            {"a": _positive(1000, 10_000, dtype="f8"), "b": _positive(1000, 1, dtype="f8")},
        ),
        ("outer", "a * b", {"a": _positive(4000, 1), "b": _positive(1, 2500)}),
        ("narrow_rows", "a * b", {"a": _positive(3_000_000, 3), "b": _positive(3_000_000, 1)}),
        (
            "normalize_image",
            "(astype(x, float32) / 255 - m) / s",
            {"x": Operand((2160, 3840, 3), "uint8", (0, 256)), "m": _positive(3), "s": _positive(3)},
        ),
        ("add_transposed", "a + b.T", dict.fromkeys("ab", _positive(3000, 3000))),
        ("add_in_cache", "a + b", {"a": _positive(128, 512), "b": _positive(512)}),
        ("add_tiny", "a + b", {"a": _positive(8, 16), "b": _positive(16)}),
    ),
    *_group(
        "reduce",
        ("sum_rows", "sum(a, axis=1)", {"a": _positive(2000, 10_000)}),
        ("sum_columns", "sum(a, axis=0)", {"a": _positive(2000, 10_000)}),
        ("sum_all", "sum(a)", {"a": _positive(20_000_000)}),
        ("sum_narrow_rows", "sum(a, axis=1)", {"a": _positive(5_000_000, 4)}),
        ("sum_tall_columns", "sum(a, axis=0)", {"a": _positive(6_000_000, 3)}),
        ("bias_gradient", "sum(a, axis=(0, 2, 3))", {"a": _positive(256, 384, 14, 14)}),
        ("argmax_columns", "argmax(a, axis=0)", {"a": _signed(2000, 10_000)}),
        ("max_rows", "max(a, axis=1)", {"a": _signed(2000, 10_000)}),
    ),
    *_group(
        "fused",
        (
            "softmax",
            "e = exp(x - max(x, axis=-1, keepdims=True)); e / sum(e, axis=-1, keepdims=True)",
            {"x": _signed(8192, 1024)},
        ),
        (
            "layer_norm",
            "d = x - mean(x, axis=-1, keepdims=True); "
            "d / sqrt(mean(d * d, axis=-1, keepdims=True) + 1e-5) * g + b",
            {"x": _signed(8192, 1024), "g": _positive(1024), "b": _positive(1024)},
        ),
        (
            "gelu",
            "0.5 * x * (1 + tanh(0.7978845608 * (x + 0.044715 * x * x * x)))",
            {"x": _signed(8192, 1024)},
        ),
        (
            "column_stats",
            "mean(a, axis=0), var(a, axis=0), min(a, axis=0), max(a, axis=0)",
            {"a": _signed(200_000, 100)},
        ),
        _centroids("nearest_centroid", 16),
        (
            "adam_step",
            "m2 = 0.9 * m + 0.1 * g; v2 = 0.999 * v + 0.001 * g * g; "
            "w2 = w - 0.001 * m2 / (sqrt(v2) + 1e-8); w2, m2, v2",
            dict.fromkeys("wgmv", _positive(4_000_000)),
        ),
        (
            "haversine",
            "h = sin((p - q) / 2) ** 2 + cos(p) * cos(q) * sin((u - v) / 2) ** 2; 12742 * arcsin(sqrt(h))",
            dict.fromkeys("pquv", Operand((2_000_000,), "float64", (-0.7, 0.7))),
        ),
    ),
    *_group(
        "gather",
        _collate("collate_128", 128),
        _collate("collate_16k", 16_384),
        (
            "shuffle_rows",
            "x[rows]",
            {"x": Operand((2_000_000, 26), "int32", (0, 10_000_000)), "rows": _picks(2_000_000, 2_000_000)},
        ),
        (
            "pooled_lookup",
            "sum(table[ids], axis=1)",
            {"table": _positive(1_000_000, 64), "ids": _picks(1_000_000, 8192, 32)},
        ),
    ),
    *_group(
        "sparse",
        ("csr_scale_1", "s * v", {"s": _wide(10_000), "v": _positive(256, 1)}),
        ("csr_scale_05", "s * v", {"s": _wide(5000), "v": _positive(256, 1)}),
        ("csr_scale_01", "s * v", {"s": _wide(1000), "v": _positive(256, 1)}),
        ("csr_divide_columns", "s / v", {"s": _wide(10_000), "v": _positive(1, 1_000_000)}),
        (
            "tf_idf",
            "t = log1p(s) * idf; t / sqrt(sum(t * t, axis=1))[:, None]",
            {"s": _DOCUMENTS, "idf": _positive(50_000)},
        ),
        ("skewed_matvec", "s @ x", {"s": Matrix((200_000, 200_000), _power_law), "x": _positive(200_000)}),
        (
            "embedding_bag",
            "s @ table",
            {"s": _rows(8192, 1_000_000, 1, 79), "table": _positive(1_000_000, 64)},
        ),
        ("transposed_matvec", "s.T @ x", {"s": _DOCUMENTS, "x": _positive(100_000)}),
        ("banded_matvec", "s @ x", {"s": Laplacian(1000), "x": _MILLION_DOUBLES}),
        ("sparse_add", "s + t", {"s": _DOCUMENTS, "t": _DOCUMENTS}),
        ("column_range", "s[:, 1000:30000]", {"s": _DOCUMENTS}),
    ),
    *_group(
        "maths",
        ("power_input", "x ** k", {"x": _MILLION_DOUBLES, "k": Number(2)}),
        ("power_general", "x ** 2.1", {"x": _MILLION_DOUBLES}),
        ("inverse_root_cubed", "x ** -1.5", {"x": _MILLION_DOUBLES}),
        (
            "divide_by_input",
            "x // k",
            {"x": Operand((1_000_000,), "int64", (0, 2**62)), "k": Number(1_000_003)},
        ),
        ("decibels", "20 * log10(x)", {"x": _positive(100_000)}),
        ("any_rows", "any(a, axis=1)", {"a": Operand((2000, 10_000), "bool", (0, 2))}),
    ),
    *_group(
        "layout",
        ("middle_axis", "sum(a, axis=1)", {"a": _positive(256, 256, 256, dtype="f8")}),
        (
            "softmax_columns",
            "e = exp(x - max(x, axis=0, keepdims=True)); e / sum(e, axis=0, keepdims=True)",
            {"x": _signed(4096, 2048)},
        ),
        ("channels_last", "ascontiguousarray(moveaxis(x, 1, 3))", {"x": _positive(32, 64, 56, 56)}),
        ("max_pool", "max(x, axis=(3, 5))", {"x": _positive(64, 64, 28, 2, 28, 2)}),
        (
            "residual_norm",
            "h = x + y; (h - mean(h, axis=-1)[:, None]) / sqrt(var(h, axis=-1)[:, None] + 1e-5)",
            dict.fromkeys("xy", _signed(8192, 768)),
        ),
        _centroids("centroids_24", 24),
    ),
    *_group(
        "products",
        ("square_product", "a @ b", dict.fromkeys("ab", _positive(1024, 1024))),
        ("transposed_f64", "a @ b.T", dict.fromkeys("ab", _positive(1000, 700, dtype="f8"))),
        (
            "linear_relu",
            "maximum(x @ w.T + b, 0)",
            {"x": _signed(512, 768), "w": Operand((3072, 768), values=(-0.05, 0.05)), "b": _signed(3072)},
        ),
        ("tall_times_tiny", "a @ b", {"a": _positive(2_000_000, 3), "b": _positive(3, 3)}),
        ("gram_matrix", "x.T @ x", {"x": _positive(200_000, 32)}),
        ("batched_4x4", "a @ b", dict.fromkeys("ab", _positive(200_000, 4, 4))),
        (
            "attention",
            "s = q @ k.mT * 0.125; e = exp(s - max(s, axis=-1, keepdims=True)); "
            "(e / sum(e, axis=-1, keepdims=True)) @ v",
            dict.fromkeys("qkv", _signed(2, 12, 512, 64)),
        ),
        (
            "nearest_by_product",
            "argmin(sum(c * c, axis=1) - 2 * (p @ c.T), axis=1)",
            {"p": Operand((50_000, 64), values=(0, 64)), "c": Operand((256, 64), values=(0, 64))},
        ),
        (
            "int8_product",
            "astype(x, int32) @ astype(w, int32).T",
            {"x": Operand((256, 1024), "int8", (-128, 128)), "w": Operand((1024, 1024), "int8", (-128, 128))},
        ),
    ),
    *_group(
        "stencil",
        (
            "separable_blur",
            "h = (u[:, :-2] + u[:, 1:-1] + u[:, 2:]) / 3; (h[:-2] + h[1:-1] + h[2:]) / 3",
            {"u": _GRID},
        ),
        (
            "periodic_heat",
            "u + 0.2 * (roll(u, 1, 0) + roll(u, -1, 0) + roll(u, 1, 1) + roll(u, -1, 1) - 4 * u)",
            {"u": _GRID},
        ),
        (
            "padded_laplacian",
            "p = pad(u, 1, 'edge'); p[:-2, 1:-1] + p[2:, 1:-1] + p[1:-1, :-2] + p[1:-1, 2:] - 4 * u",
            {"u": _GRID},
        ),
        ("rolling_std", "std(sliding_window_view(x, 20), axis=1)", {"x": _MILLION_DOUBLES}),
        (
            "jacobi_in_place",
            "u[1:-1, 1:-1] = 0.25 * (u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:]); u",
            {"u": _GRID},
        ),
        (
            "seven_point",
            "0.4 * u[1:-1, 1:-1, 1:-1] + 0.1 * (u[:-2, 1:-1, 1:-1] + u[2:, 1:-1, 1:-1] + u[1:-1, :-2, 1:-1] "
            "+ u[1:-1, 2:, 1:-1] + u[1:-1, 1:-1, :-2] + u[1:-1, 1:-1, 2:])",
            {"u": _positive(200, 200, 200)},
        ),
        ("convolve_33", "convolve(x, k, 'valid')", {"x": _signed(4_000_000), "k": _signed(33)}),
    ),
    *_group(
        "update",
        _embedding_update("embedding_update", Index),
        _embedding_update("embedding_update_zipf", ZipfIndex),
        (
            "group_means",
            "bincount(keys, x, 1000) / bincount(keys, None, 1000)",
            {"keys": _picks(1000, 5_000_000), "x": _positive(5_000_000, dtype="f8")},
        ),
        ("histogram", "histogram(x, 256, (-2, 2))[0]", {"x": _signed(10_000_000)}),
        ("long_cumsum", "cumsum(x, axis=0)", {"x": _positive(8_000_000, dtype="f8")}),
        (
            "mean_of_paths",
            "mean(exp(cumsum(x, axis=1)), axis=1)",
            {"x": Operand((32_768, 256), values=(-0.05, 0.05))},
        ),
        ("masked_sum", "sum(x[x > 0])", {"x": _signed(10_000_000)}),
    ),
]
GROUPS = list(dict.fromkeys(workload.group for workload in WORKLOADS))


def select(names: list[str]) -> list[Workload]:
    """The workloads that have one of these names or groups; all of them if none is given."""
    known = {word for workload in WORKLOADS for word in (workload.name, workload.group)}
    if unknown := set(names) - known:
        raise SystemExit(
            f"unknown workload {', '.join(sorted(unknown))}; choose from {', '.join(sorted(known))}"
        )
    return [workload for workload in WORKLOADS if not names or {workload.name, workload.group} & set(names)]
