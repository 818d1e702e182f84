"""Programs with updates and masks, their operands, and how to run one in both Kerna and NumPy."""

import numpy as np

from contexts import MODES, context_for

BOTH_ENGINES = MODES[-2:]
NAMES = {name: getattr(np, name) for name in np.__all__} | {"np": np, "bool": bool}


def operands():
    random = np.random.default_rng(0)
    return {
        "x": random.integers(-9, 10, (4, 5, 3)).astype(np.float32),
        "y": random.integers(-9, 10, (4, 5, 3)).astype(np.float64),
        "f": np.asfortranarray(random.integers(-9, 10, (4, 5, 3)).astype(np.float32)),
        "n": random.integers(-9, 10, 37).astype(np.int32),
        "u": random.integers(0, 256, 37).astype(np.uint8),
        "h": random.integers(-9, 10, 37).astype(np.float16),
        "b": random.random(37) < 0.5,
        "g": np.array([1.0, np.nan, -2.0, np.nan, 4.0]),
        "z": np.array(3.0),
        "e": np.zeros((3, 0)),
        "i": np.array([2, 0, -1, 2, 2, 1]),
        "j": np.array([[1], [0]], np.uint8),
        "v": np.arange(1, 7, dtype=np.float32),
        "m": np.array([True, False, True, True]),
        "p": random.random((4, 5)) < 0.5,
        "q": np.array([False, True, True]),
        "k": 1,
    }


def numpys(text, arrays):
    *statements, last = text.split("; ")
    scope = NAMES | {name: np.copy(x) if isinstance(x, np.ndarray) else x for name, x in arrays.items()}
    with np.errstate(all="ignore"):
        exec("\n".join(statements), scope)
        return eval(last, scope)


def run(text, arrays, mode=BOTH_ENGINES[0], **options):
    program = context_for(mode).compile(text)
    return program(*(arrays[name] for name in program.input_names), **options)


def assert_same(got, wanted):
    if np.asarray(wanted).dtype.kind == "f":
        np.testing.assert_allclose(got, wanted, rtol=1e-6, strict=True)
    else:
        np.testing.assert_array_equal(got, wanted, strict=True)


UPDATES = [
    # Views
    "x[1] = 7; x",
    "x[:] = y; x",
    "x[1:, ::-2] = y[0, :3]; x",
    "x[..., k] = y[None, None, :, :, 0]; x",
    "x[None, -1, :, None] = v[:3]; x",
    "x[1:] = x[:-1]; x",
    "x[::-1] = x; x",
    "x[2:2] = 1; x",
    "x[0, 0] = [1, 2, 3]; x",
    "x[0] = x[-1] = y[k]; x",
    "x[x < 0] = x[x == 0] = 1 - 1; x",
    "x[1][2:][0] = 5; x",
    "x.T[1] = y[:, :, 0].T; x",
    "x.T[i, 1:] += 2; x",
    "add.at(x.mT, (i, i), v[:5]); x",
    "x.T[q] = 0; x",
    "x[1:].mT[0, 1] += 2; x",
    "f[1:3] = y[:2]; f",
    "f[...] = y; f",
    "z[...] = 5; z",
    "n[:5] = -2.7; n",
    "n[:6] = v / 2; n",
    "n[3] += 1.5; n",
    "b[::2] = n[::2]; b",
    *(f"n[2:9] {op}= abs(n[9:16]) + 1; n" for op in ["+", "-", "*", "//", "%", "&", "|", "^", "<<", ">>"]),
    "x[1] /= 4; x[2] **= 2; x[3] @= x[0, :3]; x",
    # Index arrays
    "n[i] = v; n",
    "n[i] += 1; n",
    "n[[]] = 1; n",
    "n[argmax(n)] = 0; n",
    "x[[3, 0]] = y[:2]; x",
    "x[:, i] = v[:, None]; x",
    "x[:, i, j] = v; x",
    "x[i, :, j] = v[:, None]; x",
    "x[1, :, i] = v[:, None] + v[:5]; x",
    "x[i, i, i] *= v; x",
    "x[i, 1:1] = 0; x",
    "f[i, 1:] = 3; f",
    # A ufunc's at
    *(f"{name}.at(n, i, int32(v)); n" for name in ["add", "np.subtract", "multiply", "minimum", "maximum"]),
    *(f"{name}.at(h, i, float16(v)); h" for name in ["add", "subtract", "multiply", "minimum", "maximum"]),
    *(f"{name}.at(b, i, v > 3); b" for name in ["add", "multiply", "minimum", "maximum"]),
    "add.at(b, i, True); maximum.at(h, i, 2); b[:6] ^= h[:6] > 2; b",
    "add.at(x, i, 1); x",
    "add.at(x, (slice(None), i, j), v); x",
    "add.at(x, (1, slice(1, 3)), y[0, 0]); x",
    "add.at(h, slice(6), v); h",
    "add.at(x[1:, 0], i, v[:3]); x",
    "add.at(x, p, 2); x",
    "subtract.at(x, m, x[m]); x",
    "add.at(u, i, int64(-3)); u",
    "minimum.at(u, i, i * 0 + 300); u",
    "maximum.at(g, [0, 1, 2], [nan, 1, 7]); g",
    "multiply.at(f, i, 2); f",
    # Masks
    "x[x < 0] = 0; x",
    "f[y < 0] = 0; f",
    "x[x < 0] *= -2; x",
    "x[m] = y[0]; x",
    "x[p] = v[:3]; x",
    "x[p] = v[None, None, :3]; x",
    "x[:, :, q] = y[:, :, :1]; x",
    "x[1:, 2, q] += 1; x",
    "x[1, :, q] = v[:5]; x",
    "x[m, ::2] -= y[m, ::2]; x",
    "x[[True, False, False, True]] = 1; x",
    "x[True] = 2; x[False] = 3; x",
    "z[z > 0] += 1; z",
    "x[y > 0] = sqrt(y[y > 0]) + x[y > 0]; x",
    "x[p] = where(x[p] > 0, x[p], v[:3]); x",
    "x[p] -= x[p].mean(axis=0, keepdims=True); x",
    "x[p] /= abs(x[p]).sum(axis=1, keepdims=True) + 1; x",
    "n[n > 0] = 2 ** n[n > 0]; n",
    "n[n >= 0] **= n[n >= 0] % 3 + n[n >= 0] // 99; n",
    "x[m] = y[:3]; x",
    "x[..., q] = v[:2]; x",
    "x[1, :, q] = y[:2, :, 0]; x",
    "x[y > -99] = arange(60); x",
    "x[y > 99] = v[:0]; x",
    "g[isnan(g)] = [7, 8]; g",
    "x[m] *= y[1:]; x",
    "add.at(g, g > 0, [7, 8]); g",
]

REDUCED = [
    *(
        f"{name}({selection})"
        for name in ["sum", "prod", "min", "max", "mean", "var", "std", "any", "all", "count_nonzero"]
        for selection in ["y[abs(y) == 3]", "n[n > 6]", "y[p], axis=0"]
    ),
    *(f"nan{name}(g[g != 1])" for name in ["sum", "prod", "min", "max", "mean", "var", "std"]),
    "sum(x[x > 0] * y[x > 0] + 1)",
    "max(b[n > 0]) & min(b[b])",
    "min(u[b]) + max(h[b])",
    "x[:, :, q].sum(axis=(0, 2), keepdims=True)",
    "x[p].max(keepdims=True)",
    "x[p].max(axis=1).min()",
    "x[m].sum(axis=-1).mean(axis=0)",
    "x[p].sum(where=q)",
    "sum(isclose(x[p], y[p].real))",
    "sum(g[g > 0] * v[:2])",
    "x[x > 0].astype(int32).sum()",
    "clip(y[p], 0, 2).std(ddof=1)",
    "sum(x[x > 99]) + max(x[x > 99], initial=-1)",
    "int64(x[p].size + len(x[p]) + x[p].ndim + x[p].shape[0] * x[p].shape[1])",
    *(f"{name}(y, axis=1, where=q)" for name in ["sum", "prod", "any", "all", "nansum"]),
    *(
        f"{name}(y, axis=2, where=[True, True, False])"
        for name in ["mean", "var", "std", "nanmean", "nanvar"]
    ),
    *(f"{name}(n, where=n > 7, initial=2)" for name in ["sum", "prod", "min", "max"]),
    "max(x, axis=0, where=x < 0, initial=-inf)",
    "min(e, axis=1, initial=4)",
    "max(n, initial=20.7)",
    "nanmax(g, where=g != 4, initial=0) + nanmin(g, initial=nan)",
    "sum(h, initial=0.5)",
    "sum(x, where=False) + max(x, where=True)",
]
