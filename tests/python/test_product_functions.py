"""einsum, the other products and diagonals against NumPy, as text and under jit.

The operands are small integers, so that every order of summing gives the same values.
"""

import os
import re
import string

import ml_dtypes
import numpy as np
import pytest
import scipy.sparse as sp

import kerna
from contexts import MODES, SHRUNK, TARGETS, context_for
from reference import DTYPES, assert_same, axis_order, numpy_evaluate
from tiers import as_one_program

CASE_COUNT = int(os.environ.get("KERNA_TEST_CASES", "25"))
SHAPES = {"u": (3,), "v": (4,), "a": (3, 4), "b": (4, 5), "q": (4, 4), "t": (2, 3, 4), "w": (4, 3, 4, 2)}


def integers(rng, shape, dtype=np.float32):
    return rng.integers(-2, 3, shape).astype(dtype)


def operands(dtype=np.float32):
    rng = np.random.default_rng(0)
    return {name: integers(rng, shape, dtype) for name, shape in SHAPES.items()} | {"k": 1}


def split(group):
    return [text.strip() for text in re.split("[;\n]", group) if text.strip()]


def run_text(expressions, inputs, context=kerna):
    program = context.compile(", ".join(expressions) + ",")
    return program(**{name: inputs[name] for name in program.input_names})


def run_traced(expressions, inputs):
    return as_one_program(lambda **traced: [numpy_evaluate(text, **traced) for text in expressions])(**inputs)


# The language keeps what NumPy has deprecated or withdrawn. Each case has a spelling for any release.
WITHDRAWN = {
    "dot(t, w)": "tensordot(t, w, (-1, -2))",
    "dot(a=a, b=w)": "tensordot(a, w, (-1, -2))",
    "cross(u[:2], u)": "cross(pad(u[:2], (0, 1)), u)",
    "cross(u, a[:, :2])": "cross(u, pad(a[:, :2], [(0, 0), (0, 1)]))",
    "cross(a[:, :2], u[1:])": "a[:, 0] * u[2] - a[:, 1] * u[1]",
}


def assert_like_numpy(expressions, results, inputs):
    for text, result in zip(expressions, results, strict=True):
        print(text)  # pytest shows it when the test fails
        assert_same(result, numpy_evaluate(WITHDRAWN.get(text, text), **inputs), signed_zeros=False)


# Each group is one program.
GROUPS = {
    "matmul": """
        matmul(a, b, dtype=float64); np.matmul(int8(t), int8(b), dtype=int32); linalg.matmul(t, v)
        np.linalg.matrix_transpose(t); matmul(a, b, dtype="f2"); linalg.multi_dot([a, b])
        linalg.multi_dot([a, q, b]); linalg.multi_dot((u, a, q, v)); linalg.multi_dot([u, a, b])
        linalg.multi_dot([a, q, q, q, q, q, q.T, v])
    """,
    "dot and inner": """
        dot(a, 2); dot(2.0, v); dot(u[0], t); dot(v, v); a.dot(v); dot(u, t); dot(t, b); dot(t, w)
        dot(a=a, b=w); inner(v, v); inner(t, a); inner(a, 3); inner(v, t); vdot(a, a); vdot(a, a.T)
        vdot(u[:1], 2); vdot(u[0], u[1]); dot(a[:, :0], b[:0]); inner(a[:0], t)
    """,
    "tensordot": """
        tensordot(t, a); tensordot(t, b, 1); tensordot(u, a, 0); tensordot(t, w, ([1, 2], [1, 0]))
        tensordot(t, w, axes=(0, -1)); tensordot(a, b, k); tensordot(a, b, ((), ())); tensordot(2, u, 0)
        linalg.tensordot(w, t, axes=[(3, 2), (0, 2)]); tensordot(a, b, (k, 0))
    """,
    "vecdot": """
        vecdot(v, v); vecdot(t, a); vecdot(t, v, keepdims=True); vecdot(a, u, axis=0); linalg.vecdot(v, t)
        vecdot(t, a.T, axis=k, keepdims=True); vecdot(a[:, None], q, dtype=float64)
        linalg.vecdot(t, a, axis=-2); vecdot(a[:, :0], v[:0])
    """,
    "outer": """
        outer(u, v); outer(a, t); outer(2, v); outer(a.T, u[:0]); linalg.outer(u, v); multiply.outer(a, u)
        np.add.outer(u, t); less.outer(u, v); logical_xor.outer(u[0], v[0]); add.outer(u, v)[1:].T
    """,
    "kron": """
        kron(a, b); kron(u, v); kron(u, a); kron(t, a.T); kron(2, a); kron(a, u[0]); kron(a[:1], b[:, :1])
        kron(a[:0], b); kron(u[:1], v[:1])
    """,
    "cross": """
        cross(u, v[1:]); cross(a.T, u); cross(a, a[:, ::-1], axis=0); cross(t, u, axisa=1); cross(u[:2], u)
        cross(t, a, 1, 0, 0); cross(u, a[:, :2]); cross(a[:, :2], u[1:]); linalg.cross(t, a, axis=-2)
        cross(a.T[:0], u); cross(a.T, b=u, axisc=k - 1); cross(a.T[:, None], b[:2, :3])
        cross(uint8(u > 0), u)
    """,
    "diagonals": """
        diagonal(a); a.diagonal(1); diagonal(a, -2); diagonal(a, 4); diagonal(a, -9); diagonal(w, k, 2, 0)
        diagonal(t, axis1=-1, axis2=1); linalg.diagonal(t, offset=-1); diagonal(diagonal(w, 0, 0, 2))
        trace(q); a.trace(k); trace(w, 0, 0, 2); trace(a, 7); trace(t, dtype=float64); linalg.trace(t)
        linalg.trace(w, offset=-1, dtype=float64); diagonal(q[::-1]); diagonal(q * 2)[::-1]; trace(a @ b)
    """,
    "diag": """
        diag(v); diag(u, 2); diag(u, k=-k); diag(a); diag(a, -1); diag(u[:0]); diag(u[:0], 2); diag(u[:1], 1)
        diag(diag(q)); diag(v) @ b; diag(diag(u, 1), 1); diag(v[::-2], -3)
    """,
    "einsum of one": """
        einsum("ij", a); einsum("ji", a); einsum("aB", a); einsum("ij->", a); einsum("ii", q)
        einsum("", u[0])
        einsum("ii->i", q); einsum("ijil->lji", w); einsum("i...i", w[..., 0]); einsum("...j->j...", t)
        einsum("iii", broadcast_to(q, (4, 4, 4))); einsum("ij->...ji", a); einsum(t, [..., 1], [...])
    """,
    "einsum of two": """
        einsum("ij,jk", a, b); np.einsum(" i j , j k -> k i ", a, b); einsum("...j,...j", t, a)
        einsum("i,j", u, v); einsum("ij,ij->ij", a, a); einsum("ij,kl->il", a, b); einsum("ij,", a, 2.0)
        einsum("ij,ij->i", a[:, :1], a); einsum("i...,...i->...", t, w[:, :1, 0].swapaxes(0, 1))
        einsum("ii,ij->j", q, b); einsum(a, [0, 1], b, [k, 30]); einsum(a, [26, 1], b, (1, 2), [26, 2])
        einsum("ij,jk", a[:, :0], b[:1]); einsum("ij,jk", a, b, dtype=float64); einsum("ij,jk", a[:0], b)
    """,
    "einsum of more": """
        einsum("nk,ni,nj->kij", b, q, a.T); einsum("i,ij,j", u, a, v, optimize=True); einsum(",,", 2, 3, u[0])
        einsum("ij,jk,kl->li", a, q, b, optimize="greedy"); einsum("i,i,i,i,i,i,i,i", v, v, v, v, v, v, v, v)
        einsum("ij,jk,k", a, q, v, optimize=["einsum_path", (1, 2), (0, 1)]); einsum("i,j,k", u, v, u)
        einsum("...i,...j->ij", t, t, optimize=True); einsum("ij,ik,jk->ij", a, a, q, optimize=False)
    """,
    "takes from diagonals": """
        diagonal(w * 2, 0, 0, 2)[..., [3, 0]]; diagonal(w + 1, 0, 0, 2)[[2]]; diagonal(q @ q.T)[[1]]
        diagonal(concatenate([w[:1], -w[1:]]), 0, 0, 2)[[1]]; diagonal(w[[3, 0, 0, 1]], 0, 0, 2)[:, :, [2]]
        diagonal(w[[3, 0, 0, 1]], 0, 0, 2)[[2]]; diag(v)[[2, 0]]; diagonal(w, 1, 2, 0)[[0, 1], :, [2, 1]]
    """,
}


@pytest.mark.parametrize("mode", [TARGETS[-1], "general"])
@pytest.mark.parametrize("group", GROUPS)
def test_text(group, mode):
    expressions, inputs = split(GROUPS[group]), operands()
    assert_like_numpy(expressions, run_text(expressions, inputs, context_for(mode, SHRUNK)), inputs)


@pytest.mark.parametrize("group", GROUPS)
def test_traced(group):
    # NumPy does not hand over a cast that is spelled as a call of a dtype.
    expressions = [text for text in split(GROUPS[group]) if "int8(" not in text]
    inputs = operands()
    assert_like_numpy(expressions, run_traced(expressions, inputs), inputs)


@pytest.mark.parametrize("mode", [TARGETS[-1], "general"])
def test_a_number_in_a_ufuncs_outer_is_not_weak(mode):
    meanings = {
        "subtract.outer(v, 2.0)": "v - float64(2)",
        "maximum.outer(2, u)": "maximum(int64(2), u)",
        "add.outer(k, u)": "int64(k) + u",
        "floor_divide.outer(int8(u), 300)": "int8(u) // int64(300)",
    }
    inputs = operands()
    assert_like_numpy(meanings.values(), run_text(meanings, inputs, context_for(mode, SHRUNK)), inputs)


def test_a_number_in_a_traced_outer_is_as_weak_as_in_the_installed_numpy():
    expressions = split("""
        subtract.outer(v, 2.0); maximum.outer(2, u); add.outer(k, u); subtract.outer(a.shape[0], a)
        equal.outer(u / 10, 0.1); multiply.outer(u.astype(int8), 100); add.outer(k, 2.5); add.outer(u[0], k)
    """)
    inputs = operands()
    assert_like_numpy(expressions, run_traced(expressions, inputs), inputs)


@pytest.mark.skipif(not hasattr(np, "matvec"), reason="NumPy 2.2 added them")
def test_matvec_and_vecmat():
    expressions = split("matvec(t, v); matvec(q, a); vecmat(u, t); vecmat(t, b, dtype=float64)")
    inputs = operands()
    assert_like_numpy(expressions, run_text(expressions, inputs), inputs)
    assert_like_numpy(expressions, run_traced(expressions, inputs), inputs)


EACH_KIND = """
    einsum("ij,jk,k", a, q, v); einsum("ij->j", a); einsum("ii", q); einsum("ij,j->ij", a, v); dot(a, 2)
    dot(t, b); inner(a, v); vecdot(a, v); vdot(a, a); tensordot(t, a); outer(u, v); kron(a, u); trace(q)
    diag(u, 1); diagonal(q); add.outer(u, v)
"""


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_each_dtype(dtype):
    expressions = split(EACH_KIND) + ([] if dtype.kind == "b" else ["cross(a.T, u)", "cross(u[:2], u)"])
    inputs = operands(dtype)
    if dtype.kind in "iu":  # so that products wrap
        inputs = {name: inputs[name] * dtype.type(np.iinfo(dtype).max // 3) for name in SHAPES}
    assert_like_numpy(expressions, run_text(expressions, inputs, context_for("general")), inputs)


def test_einsum_promotes_as_numpy(rng):
    program = context_for("general").compile("einsum('i,i,i', a, b, c)")
    triples = [["i1", "u1", "f2"], ["u2", "i2", "f4"], *rng.choice(DTYPES, (40, 3))]
    for dtypes in triples:
        arrays = [np.ones(2, dtype) for dtype in dtypes]
        assert_same(program(*arrays), np.einsum("i,i,i", *arrays))


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16])
def test_16_bit_floats_are_rounded_only_at_the_end(dtype):
    """The first product or sum is 2049 * 256, which neither dtype holds."""
    x, y, z = np.array([[2048, 1], [2048, 0]], dtype), np.full(2, 256, dtype), np.array([1, -1], dtype)
    expressions = ["einsum('ij,j,i', x, y, z)", "einsum('ij,i->', x, z)", "linalg.multi_dot([z, x, y])"]
    results = run_text(expressions, {"x": x, "y": y, "z": z})
    assert [(result.dtype, float(result)) for result in results] == [(dtype, 256), (dtype, 1), (dtype, 256)]


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8"])
def test_cross_has_numpys_bits(rng, dtype):
    a, b = rng.normal(size=(2, 1000, 3)).astype(dtype)
    assert_same(kerna.evaluate("cross(a, b)", a=a, b=b), np.cross(a, b))


def test_zeros_stay_zero_beside_infinities():
    inputs = {"v": np.array([np.inf, np.nan]), "none": np.ones(0)}
    expressions = ["diag(v, -1)", "einsum('i,j->i', v, none)"]
    assert_like_numpy(expressions, run_text(expressions, inputs), inputs)


def test_layouts_of_results():
    inputs = {name: np.asfortranarray(x) for name, x in operands().items() if name != "k"}
    expressions = split("""
        dot(t, b); dot(a, 2); tensordot(t, b, 1); inner(t, a); kron(a, b); outer(a, u); add.outer(a, u)
        cross(a, a, axis=0); diagonal(w, 0, 0, 2); diag(v); einsum("ijk->kij", t); einsum("ij,ij->ij", a, a)
    """)
    for text, result in zip(expressions, run_text(expressions, inputs), strict=True):
        assert axis_order(result) == axis_order(numpy_evaluate(text, **inputs)), text


def test_names_stay_usable_as_inputs():
    inputs = dict.fromkeys(["trace", "outer", "add", "diag"], np.eye(2))
    text = "trace(trace) + add + add.outer(outer, diag.diagonal()) + add.dot(diag)"
    assert_same(kerna.evaluate(text, **inputs), 2 + 2 * np.eye(2) + np.add.outer(np.eye(2), np.ones(2)))


ERRORS = [
    ("einsum('ij,jk', a, a)", ValueError, r"'j' has extent 3 in operand 1, whose shape is \(3, 4\), but 4"),
    ("einsum('...,...', u, v)", ValueError, "an axis of the ellipsis has extent 4"),
    ("einsum('ii', a)", ValueError, "'i' repeats along unequal extents"),
    ("einsum('ii', a[:1])", ValueError, "'i' repeats along unequal extents"),
    ("einsum('i', a)", ValueError, r"operand 0 has 1 subscript for the shape \(3, 4\)"),
    ("einsum('...ijk', a)", ValueError, "operand 0 has 3 subscripts"),
    ("einsum('i,i', u)", ValueError, "for 2 operands, not 1"),
    ("einsum('i', u, u)", ValueError, "for 1 operand, not 2"),
    ("einsum('i->j', u)", ValueError, "'j', which no operand has"),
    ("einsum('i->ii', u)", ValueError, "'i' twice"),
    ("einsum('i->i->i', u)", ValueError, "only one output"),
    ("einsum('...i->i', a)", ValueError, "output needs an ellipsis"),
    ("einsum('...i...', a)", ValueError, "only one ellipsis"),
    ("einsum('i..', a)", ValueError, "character 2 is not a letter"),
    ("einsum('i- >i', u)", ValueError, "character 2 is not a letter"),
    ("einsum('i%s', a)", ValueError, "'i%s'"),
    ("einsum(u)", ValueError, "at least one operand"),
    ("einsum(u, [52])", ValueError, "52 is not between 0 and 51"),
    ("einsum(u, u)", TypeError, "a string of subscripts first"),
    (
        "einsum('i,i', u, u, dtype=float16)",
        TypeError,
        "safe rule does not cast operand 0 from float32 to float16",
    ),
    ("matmul(a, b, dtype=int32)", TypeError, "same_kind rule does not cast float32 to int32"),
    ("dot(t, t)", ValueError, "inner extents differ"),
    ("inner(a, v[:1])", ValueError, "inner extents differ"),
    ("vdot(a, b)", ValueError, "sizes differ"),
    ("vecdot(a, u)", ValueError, "inner extents differ"),
    ("vecdot(a, q)", ValueError, "do not broadcast"),
    ("vecdot(a, 2)", ValueError, "each needs an axis"),
    ("vecdot(a, v, axis=1)", ValueError, "axis 1 is out of bounds"),
    ("tensordot(a, b)", ValueError, "inner extents differ"),
    ("tensordot(a, b, 3)", IndexError, "cannot sum along 3 axes"),
    ("tensordot(a, b, ([1], [0, 1]))", ValueError, "differ in length"),
    ("tensordot(a, b, (1, 0, 0))", ValueError, "one list for each operand"),
    ("tensordot(q, q, ([0, 0], [0, 1]))", ValueError, "axis 0 twice"),
    ("linalg.outer(a, v)", ValueError, "two vectors"),
    ("linalg.multi_dot([a])", ValueError, "at least two arrays"),
    ("linalg.multi_dot([a, v, b])", ValueError, r"array 1 has the shape \(4,\)"),
    ("linalg.multi_dot([a, b, q])", ValueError, r"\(4, 5\) and \(4, 4\)"),
    ("cross(v, v)", ValueError, "2 or 3 components"),
    ("cross(u, 1)", ValueError, "takes vectors"),
    ("cross(u > 0, u > 1)", TypeError, "does not take bool"),
    ("cross(a.T, a[:, :3])", ValueError, "do not broadcast"),
    ("linalg.cross(u[:2], u)", ValueError, "vectors of 3 components"),
    ("trace(v)", ValueError, "needs two axes"),
    ("diagonal(a, 0, 1, -1)", ValueError, "axis 1 twice"),
    ("diagonal(a, axis2=2)", ValueError, "axis 2 is out of bounds"),
    ("diag(t)", ValueError, "a vector or a matrix"),
    ("subtract.outer(u > 0, v > 0)", TypeError, "does not take bool"),
]


@pytest.mark.parametrize(("text", "error", "cause"), ERRORS, ids=[case[0] for case in ERRORS])
def test_errors(text, error, cause):
    with pytest.raises((ValueError, TypeError, IndexError)):
        numpy_evaluate(text, **operands())
    for run in (run_text, run_traced):
        with pytest.raises(error, match=cause):
            run([text], operands())


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("tensordot(x, x, 0)", "limit of 33 axes"),
        ("add.outer(x, x)", "limit of 32 axes"),
        (f"einsum('{string.ascii_lowercase[:20]},{string.ascii_uppercase[:20]}', x, x)", "limit of 32 axes"),
        ("diag(x.ravel(), 2**70)", "too big"),
        ("y = broadcast_to(x.ravel(), 2**40); kron(y, y)", "too big"),
        (f"y = x.reshape(1, 1); linalg.multi_dot([{'y, ' * 84}])", "limit of 83 arrays"),
    ],
)
def test_limits(text, cause):
    with pytest.raises((ValueError, OverflowError), match=cause):
        kerna.evaluate(text, x=np.ones((1,) * 20))


def test_subscripts_stay_text():
    with pytest.raises(ValueError, match=r"einsum 'i\?\[2J'"):
        kerna.evaluate("einsum('i\x1b[2J', u)", u=np.ones(2))
    for subscripts in ("i', u) + np.einsum('i", "{}", "i\n"):
        with pytest.raises(ValueError, match="may hold only the letters"):
            kerna.jit(lambda u, subscripts: np.einsum(subscripts, u)).trace(np.ones(2), subscripts)


# The order of contraction


def summed_shapes(text, *shapes):
    """The shape of each sum's result, less its axes of extent 1."""
    arrays = [np.broadcast_to(np.float32(1), shape) for shape in shapes]
    dump = kerna.compile(text).dump(*arrays, stage="tensors")
    found = re.findall(r"float32\[(.*)\] = sum\(", dump)
    return [tuple(int(extent) for extent in shape.split(",") if int(extent) != 1) for shape in found]


def test_the_cheapest_order_is_chosen():
    assert summed_shapes("einsum('ij,jk,k', a, b, c)", (50, 60), (60, 70), (70,)) == [(60,), (50,)]
    assert summed_shapes("einsum('i,jk,ij', a, b, c)", (50,), (60, 70), (50, 60)) == [(60,), (70,)]
    assert summed_shapes("einsum('ij,jk->k', a, b)", (50, 60), (60, 70)) == [(60,), (70,)]
    assert summed_shapes("linalg.multi_dot([a, b, c])", (50, 2), (2, 60), (60, 3)) == [(2, 3), (50, 3)]


@pytest.mark.parametrize("shape", [(2, 3, 16), (1000, 3, 16), (1000, 64, 3)])
def test_a_weighted_covariance_is_one_multiply_and_one_contraction(shape):
    n, k, d = shape
    w, x = np.ones((n, k), np.float32), np.ones((n, d), np.float32)
    dump = kerna.compile("einsum('nk,ni,nj->kij', w, x, x)").dump(w, x, stage="tensors")
    operations = re.findall(r"\[(.*)\] = (multiply|sum)\(", dump)
    assert [name for _, name in operations] == ["multiply", "multiply", "sum"]
    assert operations[0][0] == f"{n}, {k}, {d}"


def test_a_shuffled_chain_keeps_its_partial_products_small(rng):
    links = rng.permutation([string.ascii_letters[i : i + 2] for i in range(50)])
    shapes = summed_shapes(f"einsum('{','.join(links)}'{', q' * len(links)})", (5, 5))
    assert set(shapes) == {(5, 5)}


def test_hundreds_of_operands(rng):
    """With x = outer(v, v), the sum is a product of one sum for each label."""
    pairs = ["".join(rng.choice(list("abcdefghijklm"), 2)) for _ in range(300)]
    v = np.array([1, 3], np.uint64)
    result = context_for("general").compile(f"einsum('{','.join(pairs)}->'{', x' * 300})")(np.outer(v, v))
    wanted = np.prod([1 + 3 ** "".join(pairs).count(label) for label in "abcdefghijklm"], dtype=object)
    assert int(result) == wanted % 2**64


# Random subscripts


def random_einsum(rng):
    extents = {str(label): rng.choice([0, 1, 2, 3, 5], p=[0.02, 0.1, 0.3, 0.3, 0.28]) for label in "abcYZ"}
    batch = tuple(rng.integers(1, 4, rng.integers(3)))
    dtype = rng.choice(["?", "i1", "u2", "i8", "f8", "f8"])
    terms, inputs = [], {}
    for number in range(rng.choice([1, 2, 2, 3, 3, 4, 8])):
        labels = list(rng.choice(list(extents), rng.integers(4)))
        own = {label: 1 if rng.random() < 0.1 else extents[label] for label in labels}
        shape = [own[label] for label in labels]
        if rng.random() < 0.3:
            place = rng.integers(len(labels) + 1)
            labels.insert(place, "...")
            shape[place:place] = [rng.choice([1, n, n]) for n in batch[rng.integers(len(batch) + 1) :]]
        terms.append("".join(labels))
        inputs[f"x{number}"] = (
            integers(rng, shape[::-1], dtype).T if number % 2 else integers(rng, shape, dtype)
        )
    subscripts = ",".join(terms)
    if rng.random() < 0.7:
        kept = [label for label in extents if label in subscripts and rng.random() < 0.5]
        subscripts += "->" + "".join(rng.permutation([*kept, "..."]))
    return f"einsum('{subscripts}', {', '.join(inputs)})", inputs


@pytest.mark.parametrize("seed", range(CASE_COUNT))
def test_random_einsum(seed):
    rng = np.random.default_rng(seed)
    text, inputs = random_einsum(rng)
    assert_like_numpy([text], run_text([text], inputs, context_for(MODES[seed % len(MODES)])), inputs)
    assert_like_numpy([text], run_traced([text], inputs), inputs)
    for text, inputs in (random_einsum(rng) for _ in range(10)):
        assert_like_numpy([text], run_text([text], inputs, context_for("general")), inputs)


# Sparse operands


def sparse_operands(format):
    rng = np.random.default_rng(0)
    dense = {name: integers(rng, (6, 6)) * (rng.random((6, 6)) < 0.6) for name in "sr"}
    dense |= {"d": integers(rng, (6, 6)), "v": integers(rng, 6), "c": integers(rng, (6, 6, 6))}
    return dense, dense | {name: sp.csr_array(dense[name]).asformat(format) for name in "sr"}


SPARSE = """
    einsum("ij,j", s, v); einsum("ij,jk->ki", s, d); einsum("ij,ik,jk->ij", s, d, d); einsum("ij,ij", s, r)
    einsum("ij,jk,k", s, r, v); einsum("ji", s); einsum("ij->j", s); einsum("ii", s); einsum("ii,ij", s, r)
    dot(s, d); dot(s, 2); dot(c, s); inner(d, s); tensordot(s, c); vecdot(s, r); vdot(s, d); vdot(s, r)
    diagonal(s); diagonal(s * d + r, -2); diag(s, 5); trace(s + 1, 1); diag(s[1], 1); diagonal(s, 6)
    s * diagonal(d); s * einsum("iii->i", c); s * diagonal(d @ d)[:, None]; s * diagonal(c + 1)
    s * einsum("jji->ij", c); diagonal(s[:, :, None] * c, 0, 1, 2); add.outer(s, v); multiply.outer(v, s)
    cross(s[:, :3], v[:3]); outer(s[0], v); kron(toarray(s), v); linalg.multi_dot([s, d, r])
"""


@pytest.mark.parametrize("format", ["csr", "csc"])
def test_sparse_operands(format):
    dense, sparse = sparse_operands(format)
    for text in split(SPARSE):
        (result,) = run_text([text], sparse, context_for("general"))
        result = result.toarray() if sp.issparse(result) else result
        assert_like_numpy([text], [result], dense | {"toarray": np.asarray})


@pytest.mark.parametrize(
    "text",
    [
        "einsum('ij,jk', s, r)",
        "dot(s, r)",
        "inner(s, r)",
        "outer(s, v)",
        "kron(s, d)",
        "vdot(s, c[0].ravel())",
    ],
)
def test_sparse_refusals(text):
    with pytest.raises(NotImplementedError, match=r"sparse matri.*toarray"):
        run_text([text], sparse_operands("csr")[1])


# Tracing


def test_a_traced_diagonal_is_a_view():
    def update_then_read(x, view):
        y = x + 1
        seen = view(y)
        y += 1
        return seen * 2

    x = np.eye(3)
    for view in (np.diag, lambda y: np.einsum("ii->i", y), lambda y: np.einsum(y, [1, 0])):
        with pytest.raises(kerna.TraceError, match="view"):
            kerna.jit(update_then_read, strict=True)(x, view)
        assert_same(kerna.jit(update_then_read)(x, view), update_then_read(x, view))
    for taken in (np.diagonal, np.trace, lambda y: np.diag(y[0]), lambda y: np.einsum("ij->i", y)):
        assert_same(kerna.jit(update_then_read)(x, taken), update_then_read(x, taken))


def test_a_trace_follows_a_rank_that_a_number_or_an_extent_decides():
    contracted = kerna.jit(lambda x, count: x * np.tensordot(x, x, count).ndim)
    assert [contracted(np.ones((2, 2)), count)[0, 0] for count in (0, 1, 2)] == [4, 2, 0]
    crossed = kerna.jit(lambda x: x * np.cross(x, x).ndim, strict=True)
    assert [crossed(np.ones(size))[0] for size in (3, 2)] == [1, 0]


def test_traced_products_take_lists_and_numpy_scalars():
    def function(x):
        return np.cross(x, [0, 0, 1]), np.inner(x, np.float16(2)), np.vecdot(x, x, axis=np.int64(0))

    x = integers(np.random.default_rng(0), (4, 3))
    for result, expected in zip(kerna.jit(function)(x), function(x), strict=True):
        assert_same(result, expected)
