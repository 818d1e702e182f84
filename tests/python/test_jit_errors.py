"""What cannot be traced as one program gets an error that says what and why."""

import math
import operator
import traceback

import numpy as np
import pytest
import scipy.sparse
import scipy.special

import kerna

X = np.arange(6, dtype=np.float32).reshape(2, 3)
TABLE = np.ones(5)


def update_through_a_view(x, k):
    y = x + 1
    row = y.reshape(-1)
    row += 1
    return y


def update_beneath_a_view(x, k):
    y = x + 1
    view = y.reshape(-1)
    y *= 2
    return view


def reuse_a_buffer(x, k):
    buffer = np.zeros(3)
    y = x + buffer
    buffer[0] = 1
    return y + buffer


@pytest.mark.parametrize(
    ("function", "words"),
    [
        (lambda x, k: x if x.sum() > 0 else -x, "branch on a value.*np.where"),
        (lambda x, k: x if k > 0 else -x, r"value of 'k'.*static=\['k'\]"),
        (lambda x, k: max(x, 0), "np.maximum"),
        (lambda x, k: [x for _ in range(k + len(x))], "Python int.*'k'"),
        (lambda x, k: math.exp(x.sum()), "math module"),
        (lambda x, k: x.sum().item(), "item"),
        (lambda x, k: f"{x.sum():.2f}", "formatting"),
        (lambda x, k: x[x > 0], "mask"),
        (lambda x, k: np.asarray(x), "like=x"),
        (lambda x, k: np.float32(x), "astype"),
        (lambda x, k: np.arange(k), "'k'"),
        (lambda x, k: TABLE[x.argmax(1)], "that x indexes"),
        (lambda x, k: scipy.sparse.csr_array(X) @ x[0], "sparse matrix that it meets"),
        (lambda x, k: kerna.evaluate("x + 1"), "conversion"),
        (lambda x, k: np.argsort(x), "np.argsort.*sorting"),
        (lambda x, k: x.argsort(), "argsort.*sorting"),
        (lambda x, k: np.gcd.outer(x, x), "gcd.outer"),
        (lambda x, k: np.linalg.inv(x), "linalg.inv.*no such function"),
        (lambda x, k: np.fft.fft(x), "fft.*no such function"),
        (lambda x, k: np.emath.sqrt(x), "sqrt.*no such function"),
        (lambda x, k: scipy.special.gamma(x), "gamma.*no such function"),
        (lambda x, k: np.subtract.accumulate(x), "subtract.accumulate"),
        (lambda x, k: np.exp(x, out=x), "np.exp into an existing array"),
        (lambda x, k: operator.iadd(np.zeros(3), x[0]), r"y = y \+ x"),
        (lambda x, k: x.ravel(order="F"), "'order'"),
        (lambda x, k: x * 1j, "complex"),
        (lambda x, k: np.angle(x), "complex"),
        (lambda x, k: x.astype(np.complex64), "complex64"),
        (lambda x, k: x + object(), "object"),
        (lambda x, k: None, "returns no array"),
        (lambda x, k: {x.ndim}, "returns a set"),
        (update_through_a_view, "view"),
        (update_beneath_a_view, "view"),
        (reuse_a_buffer, "changes an array after using it"),
    ],
)
def test_refusals(function, words):
    with pytest.raises(kerna.TraceError, match=words):
        kerna.jit(function).trace(X, 1)


@pytest.mark.parametrize(
    "view",
    [
        lambda p: p,
        lambda p: p[0],
        lambda p: p[p.argmin()],
        lambda p: p[0, 0, ...],
        lambda p: p.astype(p.dtype, copy=False),
    ],
)
def test_an_update_of_the_callers_array(view):
    def step(p):
        part = view(p)
        part -= 1
        return p.sum()

    plain, traced = X.copy(), X.copy()
    assert kerna.jit(step)(traced) == step(plain)
    np.testing.assert_array_equal(traced, plain)


@pytest.mark.parametrize(
    "view", [lambda p: p.T[1:].reshape(-1), lambda p: np.transpose(a=p), lambda p: np.asarray(TABLE, like=p)]
)
def test_an_update_that_cannot_reach_the_callers_array(view):
    with pytest.raises(kerna.TraceError, match="change a copy"):
        kerna.jit(lambda p: operator.isub(view(p), 1)).trace(X)


def test_an_update_of_an_argument_without_axes():
    step = kerna.jit(lambda p: operator.iadd(p, 1))
    assert step(np.float64(1)) == 2
    array = np.array(1.0)
    assert step(array) is array
    assert array == 2


def test_a_view_that_is_made_by_keyword():
    def function(x):
        y = x + 1
        z = np.transpose(a=y)
        z += 1
        return y

    with pytest.raises(kerna.TraceError, match="through a view"):
        kerna.jit(function).trace(X)


@pytest.mark.parametrize(
    "function",
    [
        lambda p, q: p + q,
        lambda p, q: operator.add(p, [1]),
        lambda p, q: operator.add([1], p),
        lambda p, q: p[:1] + q.copy(),
        lambda p, q: p * 2,
        lambda p, q: len(q) * p,
        lambda p, q: [0] * p[0],
        lambda p, q: p == q,
        lambda p, q: operator.iadd(p, q),
        lambda p, q: np.asarray(X, like=q).reshape(p),
        lambda p, q: np.asarray(X, like=q).reshape(*p),
        lambda p, q: range(p[0]),
    ],
)
def test_a_list_that_is_used_as_a_list(function):
    with pytest.raises(kerna.TraceError, match="pass a tuple"):
        kerna.jit(function).trace([6, 1], [3, 4])


@pytest.mark.filterwarnings("ignore::PendingDeprecationWarning", "ignore::DeprecationWarning")
@pytest.mark.parametrize(
    ("kind", "words"),
    [
        (np.matrix, "np.asarray"),
        (scipy.sparse.csr_matrix, "csr_array"),
        (scipy.sparse.coo_matrix, "csr_array"),
    ],
)
def test_matrix_classes(kind, words):
    square, matrix = kerna.jit(lambda a: a**2).trace, kind(X)
    square(X), square(scipy.sparse.csr_array(X))
    with pytest.raises(kerna.TraceError, match=f"'a'.*{words}"):
        square(matrix)
    with pytest.raises(kerna.TraceError, match=f"captured.*{words}"):
        kerna.jit(lambda x: x * matrix).trace(X)
    with pytest.raises(kerna.TraceError):
        kerna.jit(lambda x: matrix * x).trace(X.T)


@pytest.mark.parametrize("function", [operator.add, operator.mul, operator.matmul, lambda _, s: s.tocsr()])
def test_scipys_own_code_on_a_sparse_argument(function):
    captured = scipy.sparse.eye_array(3, format="csr")
    with pytest.raises(kerna.TraceError, match="sparse matrix that it meets"):
        kerna.jit(lambda s: function(captured, s)).trace(captured)


def test_masked_arrays_in_a_list():
    rows = [[np.ma.masked_array([1, 2, 3], [0, 1, 0])]]
    for call in (lambda: kerna.evaluate("a", rows), lambda: kerna.jit(lambda x: x + rows).trace(X)):
        with pytest.raises(TypeError, match="holds a masked array"):
            call()


def test_an_unknown_attribute_is_named():
    with pytest.raises(AttributeError, match="strides"):
        kerna.jit(lambda x: x.strides).trace(X)


def test_a_traced_value_does_not_outlive_its_function():
    kept = []
    kerna.jit(lambda x: kept.append(x) or x).trace(X)
    assert repr(kept[0]) == "<traced float32[2, 3]>"
    for use in (
        lambda: kept[0] + 1,
        lambda: kerna.jit(lambda x: x + kept[0]).trace(X),
        lambda: kerna.jit(abs)(kept[0]),
    ):
        with pytest.raises(kerna.TraceError, match="outlived"):
            use()


@pytest.mark.parametrize(
    ("value", "words"), [(np.ma.masked_array(X), "masked"), (X * 1j, "complex"), (X.astype(object), "object")]
)
def test_arrays_that_are_refused(value, words):
    with pytest.raises(TypeError, match=f"'data'.*{words}"):
        kerna.jit(lambda data: data + 1).trace(value)
    with pytest.raises(TypeError, match=f"captured.*{words}"):
        kerna.jit(lambda x: x + value).trace(X)


def test_an_error_points_to_the_functions_line():
    @kerna.jit(strict=True)
    def function(a, b):
        c = np.exp(b)
        return a + c

    line = function.__wrapped__.__code__.co_firstlineno + 3
    for _ in range(2):  # while tracing, and then with a trace
        with pytest.raises(ValueError, match=r"\(2, 3\) and \(3, 2\)") as caught:
            function(X, X.T)
        assert f"line {line}" in "".join(traceback.format_exception(caught.value))
        function(X, X)
    assert "`t2 = a + t1`" in caught.value.__notes__[0]
