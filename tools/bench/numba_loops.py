"""The workloads as parallel Numba loops. Each takes its operands and then its outputs."""

import importlib
import math
from typing import Any

import numpy as np

from workloads import Array

numba = importlib.import_module("numba")
prange = numba.prange
f32 = np.float32

# Work that is split by hand goes into this many parts.
PARTS = 16


def add_column(a: Array, b: Array, out: Array) -> None:
    for i in prange(a.shape[0]):
        term = b[i, 0]
        for j in range(a.shape[1]):
            out[i, j] = a[i, j] + term


def add_row(a: Array, b: Array, out: Array) -> None:
    for i in range(a.shape[0]):
        for j in range(a.shape[1]):
            out[i, j] = a[i, j] + b[j]


def outer(a: Array, b: Array, out: Array) -> None:
    for i in prange(a.shape[0]):
        factor = a[i, 0]
        for j in range(b.shape[1]):
            out[i, j] = factor * b[0, j]


def narrow_rows(a: Array, b: Array, out: Array) -> None:
    for i in prange(a.shape[0]):
        for j in range(3):
            out[i, j] = a[i, j] * b[i, 0]


def normalize_image(x: Array, m: Array, s: Array, out: Array) -> None:
    for i in prange(x.shape[0]):
        for j in range(x.shape[1]):
            for k in range(3):
                out[i, j, k] = (f32(x[i, j, k]) / f32(255) - m[k]) / s[k]


def add_transposed(a: Array, b: Array, out: Array) -> None:
    rows, columns = a.shape
    for band in prange((rows + 31) // 32):
        for left in range(0, columns, 64):
            for i in range(band * 32, min(band * 32 + 32, rows)):
                for j in range(left, min(left + 64, columns)):
                    out[i, j] = a[i, j] + b[j, i]


def sum_rows(a: Array, out: Array) -> None:
    for i in prange(a.shape[0]):
        total = f32(0)
        for j in range(a.shape[1]):
            total += a[i, j]
        out[i] = total


def sum_columns(a: Array, out: Array) -> None:
    rows, columns = a.shape
    totals = np.empty((PARTS, columns), np.float32)
    for part in prange(PARTS):
        total = np.zeros(columns, np.float32)
        for i in range(part * rows // PARTS, (part + 1) * rows // PARTS):
            for j in range(columns):
                total[j] += a[i, j]
        totals[part] = total
    out[:] = totals.sum(0)


def sum_all(a: Array, out: Array) -> None:
    total = f32(0)
    for i in prange(a.size):
        total += a[i]
    out[()] = total


def bias_gradient(a: Array, out: Array) -> None:
    planes = a.reshape(a.shape[0], a.shape[1], -1)
    for channel in prange(planes.shape[1]):
        total = f32(0)
        for image in range(planes.shape[0]):
            for k in range(planes.shape[2]):
                total += planes[image, channel, k]
        out[channel] = total


def argmax_columns(a: Array, out: Array) -> None:
    rows, columns = a.shape
    for part in prange(PARTS):
        left, right = part * columns // PARTS, (part + 1) * columns // PARTS
        best, where = a[0, left:right].copy(), np.zeros(right - left, np.int32)
        for i in range(1, rows):
            row = a[i, left:right]
            for j in range(row.size):
                is_better = row[j] > best[j]
                where[j] = i if is_better else where[j]
                best[j] = row[j] if is_better else best[j]
        out[left:right] = where


def layer_norm(x: Array, g: Array, b: Array, out: Array) -> None:
    width = x.shape[1]
    for i in prange(x.shape[0]):
        total, squares = f32(0), f32(0)
        for j in range(width):
            total += x[i, j]
        mean = total / f32(width)
        for j in range(width):
            squares += (x[i, j] - mean) * (x[i, j] - mean)
        scale = f32(1 / math.sqrt(squares / width + 1e-5))
        for j in range(width):
            out[i, j] = (x[i, j] - mean) * scale * g[j] + b[j]


def nearest_centroid(p: Array, c: Array, out: Array) -> None:
    for i in prange(p.shape[0]):
        least, nearest = f32(3e38), 0
        for k in range(c.shape[0]):
            distance = f32(0)
            for j in range(c.shape[1]):
                distance += (p[i, j] - c[k, j]) * (p[i, j] - c[k, j])
            if distance < least:
                least, nearest = distance, k
        out[i] = nearest


def adam_step(w: Array, g: Array, m: Array, v: Array, w2: Array, m2: Array, v2: Array) -> None:
    for i in prange(w.size):
        first = f32(0.9) * m[i] + f32(0.1) * g[i]
        second = f32(0.999) * v[i] + f32(0.001) * g[i] * g[i]
        w2[i], m2[i], v2[i] = w[i] - f32(0.001) * first / (np.sqrt(second) + f32(1e-8)), first, second


def haversine(p: Array, q: Array, u: Array, v: Array, out: Array) -> None:
    for i in prange(p.size):
        across = math.cos(p[i]) * math.cos(q[i]) * math.sin((u[i] - v[i]) / 2) ** 2
        out[i] = 12742 * math.asin(math.sqrt(math.sin((p[i] - q[i]) / 2) ** 2 + across))


def collate(
    counts: Array, categories: Array, labels: Array, rows: Array, dense: Array, ids: Array, targets: Array
) -> None:
    for i in prange(rows.size):
        row = np.uint64(rows[i])
        for j in range(13):
            dense[i, j] = np.log(f32(counts[row, j]) + f32(1))
        for j in range(26):
            ids[j, i] = categories[row, j]
        targets[i, 0] = labels[row]


def shuffle_rows(x: Array, rows: Array, out: Array) -> None:
    for i in prange(rows.size):
        row = np.uint64(rows[i])
        for j in range(x.shape[1]):
            out[i, j] = x[row, j]


def pooled_lookup(table: Array, ids: Array, out: Array) -> None:
    for i in prange(ids.shape[0]):
        total = out[i]
        total[:] = 0
        for k in range(ids.shape[1]):
            row = table[np.uint64(ids[i, k])]
            for j in range(row.size):
                total[j] += row[j]


def power_input(x: Array, k: int, out: Array) -> None:
    for i in prange(x.size):
        out[i] = x[i] ** k


def inverse_root_cubed(x: Array, out: Array) -> None:
    for i in prange(x.size):
        out[i] = 1 / (x[i] * math.sqrt(x[i]))


def divide_by_input(x: Array, k: int, out: Array) -> None:
    for i in prange(x.size):
        out[i] = x[i] // k


def any_rows(a: Array, out: Array) -> None:
    for i in range(a.shape[0]):
        out[i] = False
        for j in range(a.shape[1]):
            if a[i, j]:
                out[i] = True
                break


def middle_axis(a: Array, out: Array) -> None:
    for i in prange(a.shape[0]):
        total = out[i]
        total[:] = 0
        for row in a[i]:
            for k in range(row.size):
                total[k] += row[k]


def channels_last(x: Array, out: Array) -> None:
    for image in prange(x.shape[0]):
        for i in range(x.shape[2]):
            for j in range(x.shape[3]):
                for channel in range(x.shape[1]):
                    out[image, i, j, channel] = x[image, channel, i, j]


def max_pool(x: Array, out: Array) -> None:
    width = out.shape[3]
    pairs, maxima = x.reshape(-1, 2, 2 * width), out.reshape(-1, width)
    for i in prange(maxima.shape[0]):
        upper, lower = pairs[i, 0], pairs[i, 1]
        for j in range(width):
            maxima[i, j] = max(upper[2 * j], upper[2 * j + 1], lower[2 * j], lower[2 * j + 1])


def residual_norm(x: Array, y: Array, out: Array) -> None:
    width = x.shape[1]
    for i in prange(x.shape[0]):
        h, total, squares = out[i], f32(0), f32(0)
        for j in range(width):
            h[j] = x[i, j] + y[i, j]
            total += h[j]
        mean = total / f32(width)
        for j in range(width):
            squares += (h[j] - mean) * (h[j] - mean)
        scale = f32(1 / math.sqrt(squares / width + 1e-5))
        for j in range(width):
            h[j] = (h[j] - mean) * scale


# A sparse operand comes as its pointers, indices and values, and a sparse result as its values.


def scale_rows(pointers: Array, _: Array, values: Array, v: Array, out: Array) -> None:
    for i in prange(pointers.size - 1):
        start, end, factor = pointers[i], pointers[i + 1], v[i, 0]
        source, target = values[start:end], out[start:end]
        for k in range(source.size):
            target[k] = factor * source[k]


def csr_divide_columns(_: Array, indices: Array, values: Array, v: Array, out: Array) -> None:
    divisors = v[0]
    for k in prange(indices.size):
        out[k] = values[k] / divisors[np.uint32(indices[k])]


def tf_idf(pointers: Array, indices: Array, values: Array, idf: Array, out: Array) -> None:
    for i in prange(pointers.size - 1):
        start, end = pointers[i], pointers[i + 1]
        columns, counts, weights, squares = indices[start:end], values[start:end], out[start:end], f32(0)
        for k in range(counts.size):
            weight = weights[k] = np.log1p(counts[k]) * idf[np.uint32(columns[k])]
            squares += weight * weight
        scale = f32(1) / np.sqrt(squares)
        for k in range(counts.size):
            weights[k] *= scale


def skewed_matvec(pointers: Array, indices: Array, values: Array, x: Array, out: Array) -> None:
    bounds = np.searchsorted(pointers, np.arange(PARTS + 1) * np.int64(values.size) // PARTS)
    bounds[PARTS] = out.size
    for part in prange(PARTS):
        for i in range(bounds[part], bounds[part + 1]):
            total = f32(0)
            for k in range(np.uint32(pointers[i]), np.uint32(pointers[i + 1])):
                total += values[k] * x[np.uint32(indices[k])]
            out[i] = total


def transposed_matvec(pointers: Array, indices: Array, values: Array, x: Array, out: Array) -> None:
    parts = numba.get_num_threads()
    totals = np.zeros((parts, out.size), np.float32)
    for part in prange(parts):
        total = totals[part]
        for i in range(part * x.size // parts, (part + 1) * x.size // parts):
            for k in range(np.uint32(pointers[i]), np.uint32(pointers[i + 1])):
                total[np.uint32(indices[k])] += values[k] * x[i]
    out[:] = totals.sum(0)


def banded_matvec(pointers: Array, indices: Array, values: Array, x: Array, out: Array) -> None:
    for i in prange(out.size):
        total = 0.0
        for k in range(np.uint32(pointers[i]), np.uint32(pointers[i + 1])):
            total += values[k] * x[np.uint32(indices[k])]
        out[i] = total


_parallel = numba.njit(parallel=True, fastmath=True, error_model="numpy")
_own_loops: list[Any] = [
    add_column, outer, narrow_rows, normalize_image, add_transposed, sum_rows, sum_columns, sum_all,
    bias_gradient, argmax_columns, layer_norm, nearest_centroid, adam_step, haversine,
    shuffle_rows, pooled_lookup, scale_rows, csr_divide_columns, tf_idf, skewed_matvec, transposed_matvec,
    banded_matvec, power_input, inverse_root_cubed, divide_by_input, middle_axis, channels_last, max_pool,
    residual_norm,
]  # fmt: skip
LOOPS = {loop.__name__: _parallel(loop) for loop in _own_loops}
LOOPS |= {
    "add_column_f64": LOOPS["add_column"],
    "centroids_24": LOOPS["nearest_centroid"],
    "any_rows": numba.njit(any_rows),
    "sum_narrow_rows": LOOPS["sum_rows"],
    "sum_tall_columns": LOOPS["sum_columns"],
    **dict.fromkeys(["csr_scale_1", "csr_scale_05", "csr_scale_01"], LOOPS["scale_rows"]),
    **dict.fromkeys(["collate_128", "collate_16k"], _parallel(collate)),
    **dict.fromkeys(["add_in_cache", "add_tiny"], numba.njit(add_row)),
}
