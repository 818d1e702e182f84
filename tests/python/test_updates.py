"""Assignments, add.at and its kin, and masks, against NumPy's result for the same text."""

import os

import ml_dtypes
import numpy as np
import pytest

import kerna
from contexts import MODES
from update_cases import BOTH_ENGINES, REDUCED, UPDATES, assert_same, numpys, operands, run


@pytest.mark.parametrize("mode", BOTH_ENGINES)
@pytest.mark.parametrize("text", UPDATES)
def test_update_gives_numpys_values_and_order(text, mode):
    arrays = operands()
    wanted, name = numpys(text, arrays), text[-1]
    got = run(text, arrays, mode)
    assert_same(got, wanted)
    assert np.asarray(got).strides == wanted.strides
    assert_same(arrays[name], operands()[name])
    run(text, arrays, mode, out=arrays[name])
    assert_same(arrays[name], wanted)


@pytest.mark.parametrize("mode", BOTH_ENGINES)
@pytest.mark.parametrize("text", REDUCED)
def test_reduction_of_some_elements(text, mode):
    assert_same(run(text, operands(), mode), numpys(text, operands()))


@pytest.mark.parametrize("mode", BOTH_ENGINES)
def test_at_wraps_a_number_that_the_dtype_cannot_hold(mode):
    arrays = {"u": np.uint8([1, 10, 7]), "i": np.array([0, 1, 1])}
    assert_same(run("add.at(u, i, -3); u", arrays, mode), np.uint8([254, 4, 7]))


def random_index(random, shape):
    """Items for each axis, with None and ... among them, and either index arrays or one mask."""
    items, axis, has_mask, has_array = [], 0, False, False
    while axis < len(shape):
        extent, kind, taken = shape[axis], random.integers(7), 1
        if kind == 0:
            items.append(str(random.integers(-extent, extent)))
        elif kind in (1, 2) and not has_mask:
            has_array = True
            items.append(
                str(random.integers(-extent, extent, [(3,), (2, 1), (1,)][random.integers(3)]).tolist())
            )
        elif kind == 3 and not has_mask and not has_array:
            has_mask, taken = True, random.integers(1, 3)
            items.append(str((random.random(shape[axis : axis + taken]) < 0.6).tolist()))
        elif kind == 4:
            items.append("None" if "..." in items or axis else "...")
            taken = 0 if items[-1] == "None" else random.integers(2)
        else:
            items.append([":", "1:", "::-1", "::2"][random.integers(4)])
        axis += taken
    return ", ".join(items)


@pytest.mark.parametrize("seed", range(int(os.environ.get("KERNA_TEST_CASES", "100"))))
def test_random_indices(seed):
    random = np.random.default_rng(seed)
    shape = tuple(random.integers(1, 5, random.integers(1, 5)))
    x, index = random.integers(-9, 10, shape).T.copy().T, random_index(random, shape)
    part = np.shape(numpys(f"x[{index}]", {"x": x}))
    repeated = [extent if random.random() < 0.7 else 1 for extent in part[random.integers(2) :]]
    arrays = {"x": x, "v": random.integers(-9, 10, repeated)}
    statement = ["x[{}] = v", "x[{}] -= v", "maximum.at(x, ({},), v)"][seed % 3].format(index)
    if ".at" in statement:
        statement = statement.replace("::-1", "slice(None, None, -1)").replace("::2", "slice(0, 9, 2)")
        statement = statement.replace("1:", "slice(1, 9)").replace(":", "slice(9)")
    wanted = numpys(f"{statement}; x", arrays)
    assert_same(run(f"{statement}; x", arrays, "general"), wanted)
    assert_same(run(f"{statement}; x", arrays, out=x), wanted)


SCATTERED = {"x": [0.0, 0.0], "i": [0, 0, 1], "v": [1, 2, 3]}


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(
    ("text", "arrays", "wanted"),
    [
        ("x[1:] = x[:-1]; x", {"x": [1, 2, 3]}, [1, 1, 2]),
        ("y = x[:2]; x[0] = 9; y", {"x": [1, 2, 3]}, [1, 2]),
        ("x[i] = v; x", SCATTERED, [2, 3]),
        ("x[i] += 1; x", SCATTERED, [1, 1]),
        ("add.at(x, i, v); x", SCATTERED, [3, 3]),
        ("add.at(x, i, v)", SCATTERED, [3, 3]),
        ("y = add.at(x, i, v); y + x", SCATTERED, [3, 3]),
        ("assign(x, i, v) + x", SCATTERED, [2, 3]),
        ("add[0] = at; add.at(add, 1, at); add", {"add": [1, 2], "at": 5}, [5, 7]),
        ("x[:] = v; x", {"x": np.zeros(1, np.int32), "v": 2.7}, [2]),
        ("x[x < 0] = 0; x", {"x": [-1, np.nan, 2]}, [0, np.nan, 2]),
        ("mean(x[x > 9])", {"x": [1.0, 2.0]}, np.nan),
        ("add.at(x, i, v); float32(x)", SCATTERED | {"x": np.zeros(2, ml_dtypes.bfloat16)}, [3, 3]),
    ],
)
def test_meanings(text, arrays, wanted, mode):
    np.testing.assert_array_equal(run(text, arrays, mode), wanted)


def test_an_updated_input_is_both_an_input_and_the_output():
    program = kerna.compile("x[i] = y[j] = v; x, y")
    assert (program.input_names, program.output_names) == (("x", "i", "y", "j", "v"), ("x", "y"))


def test_sparse_operands():
    sparse = pytest.importorskip("scipy.sparse")
    dense = np.diag([1.0, -2.0, 3.0])
    for text in ["s[0, 1:] = 5; s", "sum(s[s > 0])", "y[[0, 2]] += s[:2]; y", "mean(y, where=s > 0)"]:
        arrays = {"s": dense, "y": dense + 1}
        assert_same(run(text, arrays | {"s": sparse.csr_array(dense)}), numpys(text, arrays))


@pytest.mark.parametrize("mode", BOTH_ENGINES)
@pytest.mark.parametrize(
    ("text", "error", "message"),
    [
        ("add.at(g, [0, 5], 1); g", IndexError, "index 5 is out of bounds"),
        ("g[0] = 9; g[i - 9] = 1; g", IndexError, "out of bounds for an axis of size 5"),
        ("x[i + 2, 1:1] = 0; x", IndexError, "index 4 is out of bounds"),
        ("g[g > 0] = v[:3]; g", ValueError, "not the number that the mask selects"),
        ("g[g > 0] = v[:0]; g", ValueError, "not the number that the mask selects"),
        ("g[0] = max(g[g > 9]); g", ValueError, "the mask selects nothing"),
        ("n[n < 0] = 2 ** n[n < 0]; n", ValueError, "negative integer powers"),
    ],
)
def test_an_error_at_run_time_leaves_the_array(text, error, message, mode):
    arrays = operands()
    with pytest.raises(error, match=message):
        run(text, arrays, mode, out=arrays[text[-1]])
    assert_same(arrays[text[-1]], operands()[text[-1]])


@pytest.mark.parametrize(
    ("text", "error", "message"),
    [
        ("x[4] = 1", IndexError, "index 4 is out of bounds"),
        ("x[v] = 1", IndexError, "an index must be"),
        ("x[q] = 1", IndexError, r"mask of the shape \(3,\) does not match"),
        ("x[i, i[:2]] = 1", IndexError, "do not broadcast"),
        ("e[:, i] = 1", IndexError, "axis of size 0"),
        ("x[0] = v", ValueError, r"shape \(6,\) cannot be broadcast to the indexed shape \(5, 3\)"),
        ("x[p] = v", ValueError, "cannot be broadcast"),
        ("g[g > 0] = v", ValueError, "6 values are more than"),
        ("u[0] = 300", OverflowError, "out of range for uint8"),
        ("n[0] = inf", OverflowError, "cannot become an integer"),
        ("n[:2] += 0.5", TypeError, "cannot turn"),
        ("n[b] /= 2", TypeError, "cannot turn"),
        ("n[0] = None", TypeError, "cannot hold None"),
        ("k[0] = 1", TypeError, "only an array's elements"),
        ("add.at(n, i, v)", TypeError, "cannot combine float32 values with an array of int32"),
        ("subtract.at(b, i, True)", TypeError, "does not take bool"),
        (
            "x[None, None, None][..., j, j, j, j, j, j] = 1",
            ValueError,
            "6 index arrays passes the limit of 5",
        ),
        ("divide.at(x, i, 2)", NotImplementedError, "divide.at is not supported"),
        ("add.at(x + 1, i, 2)", SyntaxError, "the name of the array to change"),
        ("x[i][0] = 1", NotImplementedError, "gives a copy"),
        ("x[m][0] = 1", NotImplementedError, "selection"),
        ("x[m, i] = 1", NotImplementedError, "a mask beside an index array"),
        ("x.ravel()[0] = 1", SyntaxError, "only names can be assigned to"),
        ("x[0], x[1] = 1, 2", SyntaxError, "only names can be assigned to"),
        ("y = x[0] = 1", SyntaxError, "only names can be assigned to"),
        ("x[0] = y = 1", SyntaxError, "write two statements"),
        ("x[x > 0]", NotImplementedError, "cannot be an output.*reduce it"),
        ("argmax(x[x > 0])", NotImplementedError, "argument of argmax"),
        ("sum(x[x > 0] + y[y > 0])", NotImplementedError, "another mask"),
        ("sum(x[p] + x[p].sum(axis=1))", NotImplementedError, "selected axis"),
        ("g[:2] = g[g > 0]", NotImplementedError, "without its mask"),
        ("max(x, where=q)", ValueError, "needs initial="),
        ("sum(x, where=n)", TypeError, "must hold bools"),
        ("sum(x, where=m)", ValueError, "does not broadcast"),
        ("sum(x, initial=v)", TypeError, "initial must be a number"),
    ],
)
def test_errors_name_the_cause(text, error, message):
    with pytest.raises(error, match=message):
        run(text, operands())
