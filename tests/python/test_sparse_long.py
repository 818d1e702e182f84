"""Long programs on sparse operands, which are cut into sections that store what they hand on."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse as sp

import kerna
from command import COMMAND, succeed
from contexts import MODES, TARGETS, context_for
from reference import numpy_evaluate

FIRST, COUNT = int(os.environ.get("KERNA_TEST_FIRST", "0")), int(os.environ.get("KERNA_TEST_CASES", "4"))
N = 60


def matrix(rng, shape=(N, N), entries=40, dtype=np.float64):
    """Small whole numbers, so that sums are exact in any order."""
    places = [rng.integers(0, extent, entries).astype(np.int32) for extent in shape]
    return sp.coo_array((rng.integers(1, 4, entries).astype(dtype), places), shape=shape).tocsr()


def inputs_for(program, rng, n=N):
    """d is a dense matrix, x a vector, p a permutation and k a number. The rest are sparse."""
    dense = {"d": rng.integers(1, 3, (n, n)) * 1.0, "x": np.ones(n), "p": rng.permutation(n), "k": 2}
    return {name: dense[name] if name in dense else matrix(rng, (n, n)) for name in program.input_names}


def as_dense(x):
    return x.toarray() if sp.issparse(x) else x


def expected_of(source, inputs):
    return numpy_evaluate(source, toarray=np.asarray, **{name: as_dense(x) for name, x in inputs.items()})


def chain(line, count, end="s"):
    return "".join(line.format(i=i) + "\n" for i in range(count)) + end


def section_count(program, inputs):
    return len(re.findall(r"^section \d+ of \d+$", program.dump(**inputs), re.MULTILINE))


SUM = chain("s = s + a{i}", 12)
CHAINS = {  # and whether the result is sparse
    "symmetric": (chain("s = (s + s.T) * 0.5", 50), True),
    "sum": (chain("s = s + a{i}", 150), True),
    "update": (chain("s += a{i} * k", 12), True),
    "product": (chain("s = s * (a{i} + s.T > 0)", 150), True),
    "slices": (chain("s = (s[1:] + s[:-1]) * 0.5", 50), True),
    "rows": (chain("s = s[p].T", 500), True),
    "deep index": (chain("s = -s", 300, "s[p]"), True),
    "complement": (chain("t = t * (1 - (a{i} > 1))", 150, "1 - t").replace("t * ", "1.0 * ", 1), True),
    "masks": (chain("t = t & (a{i} == 0)", 12, "~t").replace("t & ", "", 1), True),
    "dense total": (chain("d = d + a{i}", 150, "d"), False),
    "dense factor": (chain("s = s * d + a{i}; d = 3 - d", 30), True),
    "shifted": (chain("s = s + a{i} - k", 150, "sum(s, axis=0)"), False),
    "single rows": (chain("x = x + a{i}[3]", 140, "x"), False),
    "iteration": (chain("s = (s + s.T) * 0.5 + t; x = s @ x; x = x / sum(x)", 50, "x"), False),
    "position": ("argmax(s + t, axis=1)", False),
    "toarray": (chain("s = s + a{i}", 12, "toarray(s)"), False),
}


@pytest.mark.parametrize(
    ("name", "mode"),
    [
        *((name, TARGETS[-1]) for name in CHAINS),
        *((name, "general") for name in ("sum", "rows", "iteration")),
    ],
)
def test_chains(name, mode, rng):
    source, is_sparse = CHAINS[name]
    program = context_for(mode).compile(source)
    inputs = inputs_for(program, rng)
    result = program(**inputs)
    assert sp.issparse(result) == is_sparse
    np.testing.assert_allclose(as_dense(result), expected_of(source, inputs), rtol=1e-9, strict=True)


def test_few_patterns_stay_fused_and_like_sections_share_kernels(rng):
    context = kerna.Context()
    short, long = (context.compile(chain("s = s + a{i}", count)) for count in (3, 300))
    assert section_count(short, inputs_for(short, rng)) == 0
    inputs = inputs_for(long, rng)
    assert section_count(long, inputs) == 100
    long(**inputs)
    assert context.stats()["compiles"] < 10


def test_a_stored_matrix_keeps_the_rules_for_absent_entries():
    a = [sp.csr_array(([2.0], [i], [0, 1]), shape=(1, 9)) for i in range(8)]
    total = " + ".join(f"a{i}" for i in range(8))
    assert np.isnan(kerna.evaluate(f"({total}) * k", *a, np.nan).toarray()).tolist() == [[True] * 8 + [False]]
    # The first factor is -0.0 at its entry, and 1 where entries are absent.
    product = "-(a0 / 2 - 1) * " + " * ".join(f"(1 + a{i})" for i in range(1, 8))
    assert kerna.evaluate(f"1 / ({product})", *a).tolist() == [[-np.inf, *[1 / 3] * 7, 1]]


def test_the_result_is_like_its_first_sparse_operand(rng):
    program = kerna.compile(SUM)
    inputs = inputs_for(program, rng)
    inputs["s"] = sp.csc_matrix(inputs["s"])
    assert type(program(**inputs)) is sp.csc_matrix


def test_given_outputs(rng):
    program = kerna.compile(SUM + ", s, t * sum(s), d + s")
    inputs = inputs_for(program, rng)
    expected, t = expected_of(program.source, inputs), inputs["t"]
    own = sp.csr_array(expected[0]) * 0
    shared = sp.csr_array((np.empty_like(t.data), t.indices, t.indptr), shape=t.shape)
    out = own, np.empty((N, N), order="F"), shared, inputs["d"]
    for result, given, right in zip(program(**inputs, out=out), out, expected, strict=True):
        assert result is given
        np.testing.assert_array_equal(as_dense(result), right)


def test_an_output_shares_indices_that_are_out_of_order(rng):
    program = kerna.compile("t = u * u\n" + chain("s = s + a{i}", 6, "t * sum(s)"))
    u = sp.csr_array(([1.0, 2, 3, 4], [2, 0, 2, 1], [0, 3, 4]), shape=(2, 3))
    inputs = {**inputs_for(program, rng), "u": u}
    expected = expected_of(program.source, inputs)
    out = sp.csr_array((np.empty(4), u.indices, u.indptr), shape=u.shape)
    assert section_count(program, inputs) > 1
    np.testing.assert_array_equal(program(**inputs, out=out).toarray(), expected)
    np.testing.assert_array_equal(program(**inputs).toarray(), expected)


def test_errors_name_the_line_and_the_input(rng):
    program = kerna.compile(SUM)
    inputs = inputs_for(program, rng)
    with pytest.raises(ValueError, match="line 10,"):
        program(**{**inputs, "a9": matrix(rng, (N, 7))})
    inputs["a9"].indices[0] = N
    with pytest.raises((ValueError, IndexError), match="'a9'"):
        program(**inputs)


def test_a_number_that_shapes_the_program_may_change(rng):
    program = kerna.compile(chain("s = s[k:] + s[:-k]", 6))
    s = matrix(rng)
    for k in 1, 3, 1:
        inputs = {"s": s, "k": k}
        np.testing.assert_array_equal(program(**inputs).toarray(), expected_of(program.source, inputs))


MEMORY = """
import re, numpy as np, scipy.sparse as sp, kerna
def peak():
    return int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) * 1024
rng = np.random.default_rng(0)
a = [sp.csr_array((np.ones(8000), rng.integers(0, 20000, (2, 8000)))) for _ in range(100)]
for x in a:
    x.resize(20000, 20000)
kerna.evaluate("a + b", *a[:2])
before = peak()
total = kerna.evaluate(" + ".join(f"a{i}" for i in range(100)), *a)
print(total.sum(), (peak() - before) / (total.data.nbytes + total.indices.nbytes))
"""


def test_a_long_sum_takes_a_few_times_its_result():
    total, ratio = subprocess.check_output([sys.executable, "-c", MEMORY], text=True).split()
    assert float(total) == 800000
    assert float(ratio) < 12


# Lists, strings, updates and unpacking all have to be written into a section's text.
SHIPPED = """
rows, columns = s.shape
t = 1 - s.astype("float32")
t *= t
t = t[[3, 0, 2]][[2, 1, 0]][[1, 0, 2]][[0, 2, 1]]
(t[[0, 2]] - 1) / rows
"""


@pytest.mark.skipif(not COMMAND, reason="the command is not built")
@pytest.mark.usefixtures("empty_folder")
@pytest.mark.parametrize("origin", ["recorded", "written"])
def test_a_bundle_serves_every_section(origin, rng):
    program = kerna.Context(record="m.jsonl").compile(SHIPPED)
    inputs = inputs_for(program, rng)
    assert section_count(program, inputs) == 2
    if origin == "recorded":
        program(**inputs)
    else:
        specs = dict.fromkeys(inputs, f"csr:float64[{N},{N}]@0.01")
        Path("m.jsonl").write_text(json.dumps({"program": SHIPPED, "inputs": specs}))
    succeed("precompile", "m.jsonl", "-o", "m.kerna")
    context = kerna.Context(bundles="m.kerna", jit=False)
    shipped = context.compile(SHIPPED)
    for operands in inputs, inputs_for(program, rng, 300):
        np.testing.assert_allclose(shipped(**operands).toarray(), expected_of(SHIPPED, operands), rtol=1e-6)
        if origin == "recorded" and operands is inputs:
            assert context.stats()["fallbacks"] == 0


@pytest.mark.skipif(not COMMAND, reason="the command is not built")
@pytest.mark.usefixtures("empty_folder")
@pytest.mark.parametrize("recorded_shared", [False, True])
def test_a_bundle_serves_whether_or_not_shared_patterns_spare_the_cuts(recorded_shared, rng):
    program = kerna.Context(record="m.jsonl").compile(SUM)
    apart = inputs_for(program, rng)
    shared = {name: apart["s"] * (i + 1.0) for i, name in enumerate(apart)}
    assert section_count(program, apart) > section_count(program, shared) == 0
    program(**shared if recorded_shared else apart)
    succeed("precompile", "m.jsonl", "-o", "m.kerna")
    context = kerna.Context(bundles="m.kerna", jit=False)
    shipped = context.compile(SUM)
    shipped(**shared if recorded_shared else apart)
    assert context.stats()["fallbacks"] == 0
    for operands in apart, shared:
        np.testing.assert_array_equal(shipped(**operands).toarray(), expected_of(SUM, operands))


STEPS = [
    "{a} + {b}", "{a} + {b}", "{a} - {b}.T", "{a} * ({b} + {c} > 0)", "maximum({a}, {b})", "{a}.T", "{a}[p]",
    "{a}[:, p] + {b}", "{a}[::-1] + {b}[:, ::-1]", "where({a} > {b}, {c}, {a})", "{a} * sign(x)",
    "1 - (1 - {a}) * (1 - sign({b}))", "{a} * (max({b}, axis=1, keepdims=True) > 1)",
    "{a} * ({b} @ x > 0)", "{a} * (argmax({b} + {c}, axis=0) % 3)",
]  # fmt: skip
ENDS = [
    "{a}",
    "{a}",
    "{a}[3:40]",
    "sum({a}, axis=0)",
    "min({a})",
    "{a} + k",
    "{a}.T @ x",
    "{a}[5]",
    "{a}[p, p]",
]


def random_long_program(rng, lines, ends=ENDS):
    def fill(forms):
        return rng.choice(forms).format(**dict(zip("abc", rng.choice(list("stuvw"), 3), strict=True)))

    body = "".join(f"{rng.choice(list('stuv'))} = clip({fill(STEPS)}, -9, 9)\n" for _ in range(lines))
    return body + "".join(fill(ends) + ", " for _ in range(rng.integers(1, 4)))


@pytest.mark.parametrize("seed", range(FIRST, FIRST + COUNT))
def test_random_programs(seed):
    rng = np.random.default_rng(seed)
    source = random_long_program(rng, rng.integers(5, 15))
    program = context_for(MODES[seed % len(MODES)]).compile(source)
    inputs = inputs_for(program, rng)
    inputs = {name: x.tocsc() if name in "tw" else x for name, x in inputs.items()}
    for result, right in zip(program(**inputs), expected_of(source, inputs), strict=True):
        np.testing.assert_array_equal(as_dense(result), right, source, strict=True)
