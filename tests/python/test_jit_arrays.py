"""Under kerna.jit, unusual arrays and those of other libraries keep their own meanings."""

import pickle

import numpy as np
import pytest
import scipy.sparse as sp
import scipy.special

from contract import Cases, assert_like_plain

case = Cases()


def test_a_series_has_its_own_deviation(jit):
    pd = pytest.importorskip("pandas")
    assert jit(lambda s: s.std())(pd.Series([1, 2, 4])) == pytest.approx(1.528, abs=1e-3)


def test_series_align_by_label(jit):
    pd = pytest.importorskip("pandas")
    series = pd.Series([1, 2, 4])
    pd.testing.assert_series_equal(jit(lambda a, b: a - b)(series, series[::-1]), pd.Series([0, 0, 0]))


def test_a_computed_array_meets_a_series(jit):
    pd = pytest.importorskip("pandas")
    result = jit(lambda x, s: x * 2 + s)(np.ones(3), pd.Series([1.0, 2, 4], index=list("abc")))
    pd.testing.assert_series_equal(result, pd.Series([3.0, 4, 6], index=list("abc")))


def test_data_arrays_align_by_dimension(jit):
    xr = pytest.importorskip("xarray")
    grid = xr.DataArray(np.arange(9.0).reshape(3, 3), dims=("row", "column"))
    xr.testing.assert_identical(jit(lambda a, b: a - b)(grid, grid.T), xr.zeros_like(grid))


def test_quantities_convert_their_units(jit):
    units = pytest.importorskip("astropy.units")
    total = jit(lambda a, b: a + b)(np.ones(4) * units.km, np.full(4, 500) * units.m)
    assert (total.unit, total.value.tolist()) == (units.km, [1.5] * 4)


def test_tensors_have_torchs_methods(jit):
    torch = pytest.importorskip("torch")
    tensor = torch.tensor([[1.0, 5, 3], [4, 2, 6]])
    transposed = jit(lambda t: t.transpose(0, 1))(tensor)
    assert type(transposed) is torch.Tensor
    assert transposed.tolist() == [[1, 4], [5, 2], [3, 6]]
    assert float(jit(lambda t: t.std())(tensor)) == pytest.approx(3.5**0.5)
    assert jit(lambda t: t.max(0)[0])(tensor).tolist() == [4, 5, 6]


class Tagged(np.ndarray):
    def __array_finalize__(self, source):
        self.tag = getattr(source, "tag", "new")

    def sum(self):
        return "its own sum"


class Reversing(np.ndarray):
    def __array_ufunc__(self, ufunc, method, *inputs, out=None, **options):
        return getattr(ufunc, method)(*map(np.asarray, inputs[::-1]), **options)


def read_only(x):
    x.flags.writeable = False
    return x


def unaligned(x):
    return np.frombuffer(bytearray(b"\0" + x.tobytes()), x.dtype, offset=1)


UNUSUAL = {
    "masked": lambda x: np.ma.masked_greater(x, 3),
    "matrix": lambda x: x.reshape(4, 4).view(np.matrix),
    "subclass": lambda x: x.view(Tagged),
    "overriding": lambda x: x.view(Reversing),
    "complex": lambda x: x + 2j,
    "str": lambda x: x.astype(str),
    "object": lambda x: x.astype(object),
    "datetime": lambda x: x.astype(int).astype("datetime64[D]"),
    "timedelta": lambda x: x.astype(int).astype("timedelta64[s]"),
    "structured": lambda x: x.astype([("u", float), ("v", int)]),
    "big-endian": lambda x: x.astype(">f8"),
    "longdouble": lambda x: x.astype(np.longdouble),
    "float16": lambda x: x.astype(np.float16),
    "bool": lambda x: x > 2,
    "read-only": read_only,
    "broadcast": lambda x: np.broadcast_to(x, (3, 16)),
    "unaligned": unaligned,
    "empty": lambda x: x[:0],
    "0-d": lambda x: np.array(x[3]),
    "scalar": lambda x: x[3],
}


def update(a):
    old = a + a
    a[1:] = a[:-1]
    a += a
    return old, a


USES = {
    "add": lambda a: a + a,
    "multiply": lambda a: a * a * 2,
    "subtract": lambda a: a[1:] - a[:-1],
    "compare": lambda a: a[a == a[0]],
    "sum": lambda a: (a.sum(), np.max(a)),
    "view": lambda a: (a.T, a[::2], a.copy()),
    "meet": lambda a: (np.ones(a.shape) * 2) - a,
    "update": update,
}


@pytest.mark.parametrize("use", USES)
@pytest.mark.parametrize("kind", UNUSUAL)
def test_an_unusual_array(jit, kind, use):
    function = USES[use]
    jitted = jit(function)
    # What was learnt from an ordinary array must not be applied to this one.
    jitted(np.arange(16) % 5.0)
    assert_like_plain(lambda _: jitted, function, lambda: {"a": UNUSUAL[kind](np.arange(16) % 5.0)})


@case
def meets_unusual_arrays(x):
    y = x * 2
    return y + 1j, y.astype(">f4"), y[:4].astype(str), y[:4].astype(object), np.ma.masked_less(y, 0).sum()


@case
def meets_scipy(matrix):
    doubled = matrix * 2
    return sp.csr_array(doubled) @ (matrix[0] + 1), (doubled[:4] @ sp.eye_array(4)).sum()


@pytest.mark.parametrize(
    "function",
    [
        *(
            lambda s: np.size(s) * s.sum(),
            lambda s: (s * 2).size * s.sum(),
            lambda s: (s * 2).max(1).toarray(),
        ),
        *(lambda s: isinstance(s.T, np.ndarray) * s.sum(), lambda s: hasattr(-s, "toarray") * s.sum()),
    ],
)
def test_a_computed_sparse_array_is_sparse(jit, function):
    matrix = sp.csr_array(np.eye(3))
    np.testing.assert_array_equal(jit(function)(matrix), function(matrix), strict=True)


@pytest.mark.parametrize("dtype", ["bool", "int8", "uint16", "int64", "float16", "float32"])
def test_scipys_ufuncs_keep_their_dtypes(jit, dtype):
    def function(x):
        special = scipy.special
        products = special.xlogy(x, 2.0), special.xlogy(x, 2), special.xlogy(x, x)
        return special.erf(x), special.expit(x), special.erfc(x), special.ndtr(x), products

    assert_like_plain(jit, function, lambda: {"x": (np.arange(16) % 5).astype(dtype)})


@case
def takes_all_pairs_with_a_number(ints):
    return np.multiply.outer(ints.astype(np.int8), 100), np.subtract.outer(0.1, ints.astype(np.float32))


@case
def joins_numbers_to_an_array(ints):
    narrow = ints.astype(np.uint8), ints.astype(np.float32)
    return [np.concatenate([2, x, len(x) % 7], axis=None) for x in narrow]


@case
def clips_a_number_to_arrays(ints):
    return np.clip(2, ints.astype(np.uint8), None), np.clip(2.1, None, ints.astype(np.float32))


def test_unary_plus_takes_bools_if_the_installed_numpy_does(jit):
    assert_like_plain(jit, lambda x: +(x > 2), lambda: {"x": np.arange(16)})


@case
def reads_the_memory_of_a_computed_array(x):
    y = x + 3
    return bytes(memoryview(y)[:2]), y.view(np.int64), pickle.loads(pickle.dumps(y)), y[:4].tolist()


@case
def writes_through_a_buffer(x):
    memory = memoryview(x)
    before = x * 2
    memory[0] += 1
    return before, x * 2


@case
def writes_through_another_dtype(x):
    before = x + 1
    x.view(np.uint8)[:8] = 0
    return before, x + 1


@case
def sets_the_shape(x):
    y = x + 1
    before = y * 2
    y.resize((2, len(y) // 2))
    return before, y.sum(axis=0), y


@case
def makes_a_result_read_only(x):
    y = x + 1
    y.flags.writeable = False
    return y, y[1:]


test_a_case_does_what_its_plain_self_does = case.as_test()
