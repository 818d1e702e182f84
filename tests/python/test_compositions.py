"""The functions that make arrays, those that are composed of others, and SciPy's."""

import ml_dtypes
import numpy as np
import pytest
import scipy.sparse as sp
import scipy.special

import kerna
from contexts import MODES, TARGETS, context_for
from expressions import (
    check_near,
    check_text,
    check_traced,
    each_of,
    expected_of,
    run_text,
    run_traced,
    small_operands,
)
from operands import hard_operands
from reference import DTYPES, FLOATS, assert_same

# The references warn of empty axes, and of covariances without degrees of freedom.
pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

# Each group is one program.
EXACT = {
    "constants": """
        zeros(3); ones((2, 3), int8); zeros(()); ones([0, 2]); full((2, 2), 7); full(3, 2.7, int32)
        full((2, 4), a[0]); full(2, True); full(k, k); zeros(a.shape, a.dtype) + a; ones(2, dtype="f2")
    """,
    "like": """
        zeros_like(a); ones_like(a, bool); full_like(a, 2.5); full_like(a > 0, 2); zeros_like(s); ones_like(z)
        full_like(a, a[0], int16); ones_like(f, shape=(2, 3)); zeros_like(f, shape=4); full_like(a, k)
    """,
    "triangles": """
        eye(3); eye(2, 4, 1); eye(3, k=-1, dtype=bool); eye(0); eye(2, k=9); identity(3, int8); eye(k)
        tril(b); triu(b, 1); tril(t, -1); triu(v); tril(z); triu(a, -99); tril(a > 0, k=k); tril(a / 0)
    """,
    "linspace": """
        linspace(0, 1); linspace(0.1, 7, 13); linspace(0, 1, 7, endpoint=False); linspace(2, 3, 1)
        linspace(2, 3, 0); linspace(-3, 4, 6, dtype=int); linspace(1, k, 4, retstep=True)[1]
        linspace(s, 9, 7); linspace(u, 0.3, 6); linspace(u, a.T, 4, axis=-1); linspace(1, 1, 3)
        linspace(0, 1e-323, 9)
    """,
    "repeats": """
        tile(u, 2); tile(a, (2, 1, 3)); tile(t, 2); tile(s, 3); tile(u, 0); tile(z, (2, 2)); tile(a, ())
        repeat(u, 2); a.repeat(3, 0); repeat(a, 2); repeat(t, k, axis=-2); repeat(s, 2); repeat(u, 0)
        meshgrid(u, v)[0]; meshgrid(u, v)[1]; meshgrid(u, v, a, indexing="ij")[2]; meshgrid(u)[0]
        meshgrid(u, v, o, sparse=True)[0]
    """,
    "splits": """
        split(a, 2, 1)[1]; split(v, [2, 5])[1]; split(v, [5, 2, -1])[2]; split(v, (9,))[1]; split(a, k, -1)[0]
        array_split(v, 3)[1]; array_split(u, 5)[4]; hsplit(a, 4)[3]; hsplit(u, 3)[1]; vsplit(a, [1])[1]
        concatenate(split(t, 3, axis=1)[::-1]); unstack(a)[2]; stack(unstack(t, axis=-1))
        atleast_1d(s); atleast_2d(u); atleast_3d(u); atleast_3d(a); atleast_3d(s, t)[0]; atleast_2d(s, t)[1]
    """,
    "choices": """
        ptp(a); ptp(t, (0, 2), keepdims=True); ptp(s); isclose(a, a + 1e-5); isclose(a, 1, 0.5, 1)
        isclose(a / 0, a / 0); isclose(a / 0, a / 0, equal_nan=True); allclose(a, a * 1.000001)
        allclose(u, 1); allclose(z, 1); isclose(k, 2); select([a > 1, a > -1], [a, 7])
        select([u > 0], [1], 2.5); select([a > 0, a[0] < 0], [a[0], float64(2)], default=s); fmin(a, 0)
        fmax.outer(u, v)
    """,
    "formats": """
        a.view(int32); (a.view(uint32) >> 1).view(float32); (a > 0).view(uint8); a.T.view("i4"); a.view()
        real(a); imag(a); a.real; a.imag; conj(a); a.conjugate(); conj(a > 0); nextafter(a, 1)
        nextafter(1, k)
    """,
}
NEAR = {
    "average": """
        average(a); average(t, (0, 2), keepdims=True); average(a, weights=a * a); average(a, 0, [1, 2, 4])
        average(t, (2, 1), a.T + 9); average(a, 1, a[0] + 9, returned=True)[1]; average(a > 0, 0, u + 9)
        average(a, 1, returned=True)[1]; average(z, 0)
    """,
    "cov": """
        cov(b); cov(v); cov(b, rowvar=False); cov(v, b); cov(b, f, False); cov(b, bias=True); cov(b, ddof=k)
        cov(a, fweights=[1, 2, 3, 1]); cov(b, aweights=v * v); cov(b, None, True, False, 2, arange(7), v + 4)
        cov(b, dtype=float32); cov(a[:, :1]); cov(u, u * u, rowvar=False)
    """,
    "ufuncs": """
        erfc(a); special.ndtr(a); scipy.special.erfc(-a); xlogy(a, a * a); xlogy(a, a[0]); cbrt(a)
        xlogy(a - a, a / 0); special.erf(a); special.expit(a)
    """,
}
SOFTMAX = """
    softmax(a); special.softmax(t, 1); log_softmax(a, axis=-1); log_softmax(t, (0, 2)); softmax(a * 500, 0)
    softmax(float16(a), 1); softmax(int32(a), 1); softmax(s); log_softmax(where(a > 0, -inf, a), 1)
    logsumexp(a); logsumexp(t, (0, 1), keepdims=True); logsumexp(a * 500, 1); logsumexp(z, 0); logsumexp(s)
    logsumexp(int8(a), 0); logsumexp(float16(a)); logsumexp(a, 1, a * a); logsumexp(u, b=0.5)
    logsumexp(a, 0, a[::-1]); logsumexp(a, 0, a[::-1], return_sign=True)[0]
    logsumexp(a, 0, a[::-1], return_sign=True)[1]; logsumexp(u, -1, a.T)
"""
EACH_DTYPE = """
    zeros_like(a); full_like(a, 1); tril(a); tile(u, 2); fmin(a, a[0]); fmax(a, 1); isclose(a, a[0]); imag(a)
    select([a > 0], [a], a[0]); conj(a); linspace(u, 4, 5); nextafter(a, a[0])
"""


@pytest.mark.parametrize("mode", [TARGETS[-1], "general"])
@pytest.mark.parametrize("group", EXACT)
def test_exact_text(group, mode):
    check_text(EXACT[group], small_operands(), context_for(mode))


@pytest.mark.parametrize("group", [group for group in EXACT if group not in ("constants", "triangles")])
def test_exact_traced(group):
    check_traced(EXACT[group], small_operands())


def test_makers_are_traced_through_like():
    table = """
        zeros(a.shape, like=a); ones((k, 2), int8, like=a); full(3, s, like=a); eye(a.shape[0], k=k, like=a)
        identity(k, like=a); tril(b, k); triu(t); zeros(a.shape) + a
    """
    check_traced(table, small_operands())


@pytest.mark.parametrize("run", [run_text, run_traced])
@pytest.mark.parametrize("group", NEAR)
def test_near(group, run):
    check_near(NEAR[group], small_operands(), run)


def test_softmax_and_its_kin():
    check_near(SOFTMAX, small_operands())


def test_softmax_and_its_kin_are_traced_as_methods():
    inputs = small_operands()
    traced = kerna.jit(lambda a: (a.softmax(1), a.log_softmax(), a.logsumexp(axis=0)))(inputs["a"])
    written = run_text(["softmax(a, 1)", "log_softmax(a)", "logsumexp(a, axis=0)"], inputs)
    for actual, expected in zip(traced, written, strict=True):
        assert_same(actual, expected)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_dtypes(dtype):
    check_text(EACH_DTYPE, small_operands(dtype))
    check_near("average(a, 1); average(a, 0, u * u + 1); cov(b)", small_operands(dtype))


@pytest.mark.parametrize("dtype", [*DTYPES, np.dtype(ml_dtypes.bfloat16)], ids=str)
def test_scipys_ufuncs_work_in_float64_for_all_but_float32(dtype):
    expressions = each_of("erfc(a); ndtr(a); xlogy(a, a)")
    a = small_operands(dtype)["a"]
    wide = a if dtype == np.float32 else a.astype(np.float64)
    slack = 32 * float(np.finfo(wide.dtype).eps)
    for text, result in zip(expressions, run_text(expressions, {"a": a}), strict=True):
        expected = expected_of(text, {"a": wide})
        np.testing.assert_allclose(result, expected, rtol=slack, atol=slack, err_msg=text, strict=True)


def test_empty_is_zeros():
    assert_same(kerna.evaluate("empty((2, 3), int8)"), np.zeros((2, 3), np.int8))
    assert_same(kerna.jit(lambda a: np.empty_like(a))(np.ones(2)), np.zeros(2))
    assert_same(kerna.evaluate("empty_like(a)", np.full(3, np.nan)), np.zeros(3))


def test_results_keep_the_order_of_memory():
    table = """
        zeros_like(f); full_like(t.transpose(1, 2, 0), 3); ones_like(f) + f; zeros((5, 7)) + f; imag(f)
        full((5, 7), f); repeat(f, 1, 0); meshgrid(u, v)[0]; split(f, [2])[1]
    """
    check_text(table, small_operands(), same_order=True)


def test_constants_take_no_memory():
    plan = kerna.compile("(ones((3000, 3000)) * eye(3000) + zeros_like(x)).sum(1)").dump(
        np.zeros(3000), stage="plan"
    )
    assert "temporaries: 0 bytes" in plan
    assert "= x[" not in plan


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
@pytest.mark.parametrize("name", ["fmin", "fmax", "isclose"])
def test_edge_values(name, dtype):
    a, b = hard_operands(dtype, dtype)
    check_text(f"{name}(a, b)", {"a": a, "b": b})


@pytest.mark.parametrize("dtype", [*FLOATS, ml_dtypes.bfloat16], ids=str)
def test_nextafter(dtype):
    source = np.dtype(dtype if dtype in FLOATS else np.float32)
    a, b = (x.astype(dtype) for x in hard_operands(source, source))
    # NumPy's formats disagree on the sign of nextafter(0.0, -0.0).
    b[a == b] = a[a == b]
    assert_same(
        kerna.evaluate("nextafter(a, b)", a, b), expected_of("nextafter(a, b)", {"a": a, "b": b}), (a, b)
    )


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(("dtype", "largest"), [(np.float32, 256), (np.float64, 208_000)])
def test_cbrt_is_exact_on_cubes(dtype, largest, mode):
    roots = np.arange(-largest, largest, dtype=dtype) / 8
    assert_same(context_for(mode).compile("cbrt(x)")(roots * roots * roots), roots)


def test_tails():
    x = np.linspace(5, 26, 50)
    np.testing.assert_allclose(kerna.evaluate("erfc(x)", x), scipy.special.erfc(x), rtol=1e-12)
    np.testing.assert_allclose(kerna.evaluate("ndtr(-x)", x), scipy.special.ndtr(-x), rtol=1e-12)
    assert kerna.evaluate("logsumexp([0, -40])") == pytest.approx(np.exp(-40), rel=1e-15, abs=0)


def test_logsumexp_of_infinities():
    specials = np.array([np.inf, -np.inf, np.nan, 1, 1000])
    pairs = np.stack(np.meshgrid(specials, specials), -1)
    check_near("logsumexp(x, -1); logsumexp(x, -1, [2, 3]); softmax(x, -1); log_softmax(x, -1)", {"x": pairs})


def test_new_names_stay_usable_as_inputs():
    x = np.arange(3.0)
    text = "zeros + special.sum() + special.erf() * scipy.max() + lib.real + view"
    result = kerna.evaluate(text, zeros=x, special=x, scipy=x, lib=x, view=x)
    np.testing.assert_allclose(result, 3 * x + 3 + 2 * scipy.special.erf(x))


def test_the_number_of_traced_parts_follows_each_call():
    ends = kerna.jit(lambda x, n: (np.unstack(x)[-1], np.split(x, n)[-1]))
    for length, n in ((4, 2), (6, 2), (6, 3)):
        x = np.arange(length)
        for actual, expected in zip(ends(x, n), ends.__wrapped__(x, n), strict=True):
            assert_same(actual, expected)


SPARSE = """
    zeros_like(b); tril(b); triu(b, 1); tile(b, 2); repeat(b, 2, 0); split(b, [2])[1]; unstack(b)[1]
    ptp(b, 0); average(b, 1); average(b, 1, v + 9); cov(b); isclose(b, 1); select([b > 0], [b], 1); fmax(b, f)
    fmin(b, 0); nextafter(b, 1); b.view(int32); cbrt(b); erfc(b); xlogy(b, 2); softmax(b, 1); logsumexp(b, 0)
    atleast_3d(b)
"""


@pytest.mark.parametrize("text", each_of(SPARSE))
def test_sparse_operands(text):
    inputs = small_operands()
    (result,) = run_text([f"toarray({text})"], inputs | {"b": sp.csr_array(inputs["b"])})
    np.testing.assert_allclose(result, expected_of(text, inputs), rtol=1e-6, atol=1e-12)


ERRORS = [
    ("zeros((2, -1))", ValueError, "a negative extent"),
    ("ones(2.5)", TypeError, "an extent must be an integer"),
    ("zeros((2 ** 40, 2 ** 40))", ValueError, "too big"),
    ("full(2, u)", ValueError, r"cannot broadcast its value's shape \(3,\) to \(2,\)"),
    ("full(2, 300, uint8)", OverflowError, "300"),
    ("eye(-1)", ValueError, "an extent cannot be negative"),
    ("tril(s)", TypeError, "an array that has an axis"),
    ("linspace(0, 1, -1)", ValueError, "the number of samples cannot be negative"),
    ("linspace(u, v)", ValueError, "in linspace, the shapes"),
    ("tile(u, -1)", ValueError, "cannot repeat an array -1 times"),
    ("tile(u, 2 ** 62)", ValueError, "too big"),
    ("repeat(u, [1, 2, 3])", NotImplementedError, "one number for all elements"),
    ("meshgrid(u, v, indexing='ji')[0]", ValueError, "'xy' or 'ij'"),
    ("split(v, 2)[0]", ValueError, "into 2 equal parts"),
    ("array_split(v, 0)[0]", ValueError, "into 0 parts"),
    ("array_split(v, 10 ** 9)[0]", ValueError, "the limit of 65536 parts"),
    ("vsplit(v, 7)[0]", ValueError, "needs more axes"),
    ("unstack(s)[0]", ValueError, "an array that has an axis"),
    ("average(a, weights=u)", TypeError, r"weights of shape \(3,\)"),
    ("average(a, 1, u)", ValueError, r"weights of shape \(3,\)"),
    ("ptp(z, 0)", ValueError, "ptp has no answer along an empty axis"),
    ("ptp(a > 0)", TypeError, "ptp does not take bool"),
    ("cov(t)", ValueError, "takes vectors and matrices"),
    ("cov(a, aweights=u)", ValueError, "each of 4 observations"),
    ("select([a], [a])", TypeError, "condition 0 of select must be bool"),
    ("select([a > 0], [a, a])", ValueError, "not 2 for 1"),
    ("a.view(int8)", NotImplementedError, "a dtype of the same size"),
    ("softmax(z, 0)", ValueError, "softmax has no answer along an empty axis"),
]


@pytest.mark.parametrize(("text", "error", "message"), ERRORS)
def test_errors(text, error, message):
    with pytest.raises(error, match=message):
        run_text([text], small_operands())
