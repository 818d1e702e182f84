"""The workloads as parallel Numba loops. Each takes its operands and then its outputs.

An operand that is updated in place counts as an output.
"""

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


def separable_blur(u: Array, out: Array) -> None:
    rows, columns = out.shape
    for part in prange(PARTS):
        first, h = part * rows // PARTS, np.empty((3, columns), np.float32)  # the last three rows
        for i in range(first, (part + 1) * rows // PARTS + 2):
            row, newest = u[i], h[i % 3]
            for j in range(columns):
                newest[j] = (row[j] + row[j + 1] + row[j + 2]) / f32(3)
            if i >= first + 2:
                target = out[i - 2]
                for j in range(columns):
                    target[j] = (h[0, j] + h[1, j] + h[2, j]) / f32(3)


def periodic_heat(u: Array, out: Array) -> None:
    rows, columns = u.shape
    for i in prange(rows):
        above, row, below, target = u[np.int64(i) - 1], u[i], u[(np.int64(i) + 1) % rows], out[i]
        for j in range(columns - 2):
            around = above[j + 1] + below[j + 1] + row[j] + row[j + 2]
            target[j + 1] = row[j + 1] + f32(0.2) * (around - f32(4) * row[j + 1])
        for j in (0, -1):
            around = above[j] + below[j] + row[j - 1] + row[j + 1]
            target[j] = row[j] + f32(0.2) * (around - f32(4) * row[j])


def padded_laplacian(u: Array, out: Array) -> None:
    rows, columns = u.shape
    for i in prange(rows):
        above, below = u[np.int64(i) - (i > 0)], u[np.int64(i) + (i < rows - 1)]
        row, target = u[i], out[i]
        for j in range(columns - 2):
            target[j + 1] = above[j + 1] + below[j + 1] + row[j] + row[j + 2] - f32(4) * row[j + 1]
        target[0] = above[0] + below[0] + row[1] - f32(3) * row[0]
        target[-1] = above[-1] + below[-1] + row[-2] - f32(3) * row[-1]


def rolling_std(x: Array, out: Array) -> None:
    for part in prange(PARTS):
        first, end = part * out.size // PARTS, (part + 1) * out.size // PARTS
        source, target = x[first:], out[first:end]
        for i in range(target.size):
            total, squares = 0.0, 0.0
            for k in range(20):
                total += source[i + k]
            mean = total / 20
            for k in range(20):
                squares += (source[i + k] - mean) * (source[i + k] - mean)
            target[i] = math.sqrt(squares / 20)


def jacobi_in_place(u: Array) -> None:
    """Each band keeps the old values of the rows beside it, and of the last row that it has overwritten."""
    bounds = 1 + np.arange(PARTS + 1) * (u.shape[0] - 2) // PARTS
    before, after = u[bounds[:-1] - 1], u[bounds[1:]]
    for part in prange(PARTS):
        above, row, end = before[part], np.empty_like(u[0]), bounds[part + 1]
        for i in range(bounds[part], end):
            below, target = u[i + 1] if i + 1 < end else after[part], u[i]
            for j in range(row.size):
                row[j] = target[j]
            for j in range(row.size - 2):
                target[j + 1] = f32(0.25) * (above[j + 1] + below[j + 1] + row[j] + row[j + 2])
            above, row = row, above


def seven_point(u: Array, out: Array) -> None:
    for i in prange(out.shape[0]):
        back, plane, front = u[i], u[i + 1], u[i + 2]
        for j in range(out.shape[1]):
            for k in range(out.shape[2]):
                across = back[j + 1, k + 1] + front[j + 1, k + 1] + plane[j, k + 1] + plane[j + 2, k + 1]
                along = plane[j + 1, k] + plane[j + 1, k + 2]
                out[i, j, k] = f32(0.4) * plane[j + 1, k + 1] + f32(0.1) * (across + along)


def convolve_33(x: Array, k: Array, out: Array) -> None:
    for part in prange(PARTS):
        first, end = part * out.size // PARTS, (part + 1) * out.size // PARTS
        source, target = x[first:], out[first:end]
        for i in range(target.size):
            total = f32(0)
            for tap in range(33):
                total += k[32 - tap] * source[i + tap]
            target[i] = total


def embedding_update(ids: Array, g: Array, table: Array) -> None:
    """Each thread reads all the keys, and updates only its own range of rows."""
    parts, rows = numba.get_num_threads(), table.shape[0]
    for part in prange(parts):
        first, end = part * rows // parts, (part + 1) * rows // parts
        for i in range(ids.size):
            if first <= ids[i] < end:
                row = np.uint64(ids[i])
                for j in range(g.shape[1]):
                    table[row, j] += f32(0.1) * g[i, j]


def group_means(keys: Array, x: Array, out: Array) -> None:
    sums, counts = np.empty((PARTS, out.size)), np.empty((PARTS, out.size), np.int64)
    for part in prange(PARTS):
        total, count = np.zeros(out.size), np.zeros(out.size, np.int64)
        for i in range(np.uint64(part * x.size // PARTS), np.uint64((part + 1) * x.size // PARTS)):
            key = np.uint64(keys[i])
            total[key] += x[i]
            count[key] += 1
        sums[part], counts[part] = total, count
    out[:] = sums.sum(0) / counts.sum(0)


def histogram(x: Array, out: Array) -> None:
    """Finds a block's bins in a loop that vectorizes, and then counts them. Bin 256 is out of range."""
    counts = np.empty((PARTS, 256), np.int64)
    for part in prange(PARTS):
        count, bins = np.zeros(257, np.int64), np.empty(1024, np.uint32)
        end = (part + 1) * x.size // PARTS
        for start in range(part * x.size // PARTS, end, bins.size):
            block = x[start : min(start + bins.size, end)]
            for i in range(block.size):
                place = min((block[i] + f32(2)) * f32(64), f32(255))
                bins[i] = np.int32(place if abs(block[i]) <= f32(2) else f32(256))
            for i in range(block.size):
                count[bins[i]] += 1
        counts[part] = count[:256]
    out[:] = counts.sum(0)


def long_cumsum(x: Array, out: Array) -> None:
    totals = np.zeros(PARTS + 1)
    for part in prange(PARTS):
        source, total = x[part * x.size // PARTS : (part + 1) * x.size // PARTS], 0.0
        for i in range(source.size):
            total += source[i]
        totals[part + 1] = total
    starts = np.cumsum(totals)
    for part in prange(PARTS):
        running = starts[part]
        for i in range(np.uint64(part * x.size // PARTS), np.uint64((part + 1) * x.size // PARTS)):
            running += x[i]
            out[i] = running


def mean_of_paths(x: Array, out: Array) -> None:
    for i in prange(x.shape[0]):
        running, total = f32(0), f32(0)
        for j in range(x.shape[1]):
            running += x[i, j]
            total += np.exp(running)
        out[i] = total / f32(x.shape[1])


def masked_sum(x: Array, out: Array) -> None:
    total = f32(0)
    for i in prange(x.size):
        total += x[i] if x[i] > 0 else f32(0)
    out[()] = total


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
    residual_norm, separable_blur, periodic_heat, padded_laplacian, rolling_std, jacobi_in_place, seven_point,
    convolve_33, embedding_update, group_means, histogram, long_cumsum, mean_of_paths, masked_sum,
]  # fmt: skip
LOOPS = {loop.__name__: _parallel(loop) for loop in _own_loops}
LOOPS |= {
    "add_column_f64": LOOPS["add_column"],
    "centroids_24": LOOPS["nearest_centroid"],
    "embedding_update_zipf": LOOPS["embedding_update"],
    "any_rows": numba.njit(any_rows),
    "sum_narrow_rows": LOOPS["sum_rows"],
    "sum_tall_columns": LOOPS["sum_columns"],
    **dict.fromkeys(["csr_scale_1", "csr_scale_05", "csr_scale_01"], LOOPS["scale_rows"]),
    **dict.fromkeys(["collate_128", "collate_16k"], _parallel(collate)),
    **dict.fromkeys(["add_in_cache", "add_tiny"], numba.njit(add_row)),
}
