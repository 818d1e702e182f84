"""bincount, histogram and the searches in sorted tables, against NumPy."""

import numpy as np
import pytest

from contexts import MODES
from update_cases import BOTH_ENGINES, assert_same, numpys, run


def operands():
    random = np.random.default_rng(1)
    return {
        "k": random.integers(0, 7, 1000).astype(np.int16),
        "x": random.normal(size=1000),
        "w": random.integers(1, 9, 1000).astype(np.float32),
        "t": np.array([-2, -1, -1, 0, 0.5, 1, 1, 1, 3, np.nan, np.nan]),
        "s": np.array([[np.nan, -np.inf, -2, -1, -0.0], [0.7, 1, 3, 4, np.inf]]),
        "lo": -1.5,
    }


@pytest.mark.parametrize("mode", BOTH_ENGINES)
@pytest.mark.parametrize(
    "text",
    [
        "bincount(k, minlength=7)",
        "bincount(uint8(k), w, 5000)",
        "bincount(k > 2, weights=k, minlength=2)",
        "bincount(k[:0], minlength=3)",
        *(
            f"histogram({arguments})[{part}]"
            for part in (0, 1)
            for arguments in [
                "x",
                "float32(x), 17",
                "float16(x), 5",
                "k, 6",
                "k * 0, 3",
                "x[:0], 2",
                "x.reshape(10, 100).T, 7, (lo, 2), weights=w.reshape(100, 10)",
                "float32(x), 7, (x.min(), 1), density=True",
                "k, 4, [1, 5], weights=k",
                "s, 3, (-1, 3)",
                "s, t[:9]",
                "k, [0, 2, 3, 6], weights=w, density=True",
                "x, [0, 1]",
            ]
        ),
        *(
            f"searchsorted(t[:{n}], s, side='{side}')"
            for n in (0, 1, 2, 7, 8, 11)
            for side in ("left", "right")
        ),
        "searchsorted([1, 3, 5], k)",
        "t.searchsorted(0.5)",
        "searchsorted(t[::-1], s, sorter=arange(11)[::-1])",
        "digitize(s, t[:9])",
        "digitize(s, t[8::-1], right=True)",
        "interp(x, [-1, 0, 0.5, 2], w[:4])",
        "interp(s, t[:9], x[:9], left=7, right=lo)",
        "interp(s, [-2, 1, 3, 5], [0, inf, inf, 1])",
        "interp(s, [1], [5], 2, 3)",
        "interp(0.25, [0, 1], [2, 4])",
    ],
)
def test_against_numpy(text, mode):
    assert_same(run(text, operands(), mode), numpys(text, operands()))


@pytest.mark.parametrize("mode", MODES)
def test_values_go_by_the_edges(mode):
    counts = run("histogram(x, 10, (0, 1))[0]", {"x": [0.3, 0.6, 1.0, np.nan, 2.0]}, mode)
    assert list(np.flatnonzero(counts)) == [2, 5, 9]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(("bins", "low", "high"), [(10, 0, 1), (1000, -3.3, 7.1), (100, 1e6, 1e6 + 10)])
def test_values_on_and_beside_each_edge(dtype, bins, low, high):
    edges = np.linspace(low, high, bins + 1, dtype=dtype)
    x = np.concatenate([edges, np.nextafter(edges, -np.inf), np.nextafter(edges, np.inf)])
    arrays = {"x": x, "w": np.arange(len(x)), "n": bins, "low": low, "high": high}
    for text in ["histogram(x, n, (low, high), weights=w)", "histogram(x, n, weights=w)"]:
        got = run(f"counts, edges = {text}", arrays)
        for part, wanted in zip(got, numpys(text, arrays), strict=True):
            np.testing.assert_array_equal(part, wanted, strict=True)


@pytest.mark.parametrize("mode", BOTH_ENGINES)
@pytest.mark.parametrize(
    ("text", "error", "message"),
    [
        ("bincount(k)", NotImplementedError, "needs minlength"),
        ("bincount(k, minlength=6)", IndexError, "not below minlength"),
        ("bincount(k - 1, minlength=7)", IndexError, "negative"),
        ("bincount(k, minlength=0)", IndexError, "minlength of 0"),
        ("bincount(k, minlength=-1)", ValueError, "must not be negative"),
        ("bincount(x, minlength=7)", TypeError, "must be integers"),
        ("bincount(k[None], minlength=7)", ValueError, "one axis"),
        ("bincount(k, w[1:], 7)", ValueError, "weights"),
        ("histogram(x, 0)[0]", ValueError, "at least one bin"),
        ("histogram(x, 'auto')[0]", NotImplementedError, "a number of bins or their edges"),
        ("histogram(x, 3, (1, 2, 3))[0]", ValueError, "two numbers"),
        ("histogram(x, 3, (1, 0))[0]", ValueError, "edges of the bins"),
        ("histogram(s)[0]", ValueError, "not finite"),
        ("histogram(x, 3, (0, inf))[1]", ValueError, "not finite"),
        ("histogram(w, 100, (1e6, 1e6 + 1))[0]", ValueError, "too narrow"),
        ("histogram(x, [0, 2, 1])[0]", ValueError, "out of order"),
        ("digitize(x, [0, 2, 1])", ValueError, "out of order"),
        ("searchsorted(s, x)", ValueError, "one axis"),
        ("searchsorted(t, x, side='up')", ValueError, "'left' or 'right'"),
        ("interp(x, t, w)", ValueError, "one length"),
        ("interp(x, t, t, period=2)", NotImplementedError, "period"),
    ],
)
def test_errors_name_the_cause(text, error, message, mode):
    with pytest.raises(error, match=message):
        run(text, operands(), mode)
