"""A bundle from one recorded call of a random program gives that call's bits, and serves other operands too.
One from a line with ranges gives each call in them specialized kernels.
KERNA_TEST_CASES asks for more programs."""

import dataclasses
import itertools
import json
import math
import os

import numpy as np
import pytest
import scipy.sparse as sp

import kerna
from command import needs_command, succeed
from contexts import TARGETS
from operands import random_layout, random_order, small_values
from random_programs import RandomProgram
from test_gather_random import TABLE_SHAPES, WORK, Case
from test_sparse_random import as_dense, pick, random_inputs, random_matrix, random_output

pytestmark = needs_command

FIRST, COUNT = int(os.environ.get("KERNA_TEST_FIRST", "0")), int(os.environ.get("KERNA_TEST_CASES", "7"))
EXTENTS = [0, 1, 2, 3, 5, 16, 17, 40, 300]
MOST_ELEMENTS = 300_000


def dense_case(rng):
    case = RandomProgram(rng)
    return case.source, case.inputs


def sparse_case(rng):
    return random_output(rng)[0] + ",", random_inputs(rng)


def gather_case(rng):
    table = rng.integers(0, 5, pick(rng, TABLE_SHAPES)).astype(np.float32)
    case = Case(rng, table)
    for step in range(rng.integers(1, 4)):
        case.add(case.gather if step % 2 == 0 else lambda: pick(rng, WORK).format(x=case.name))
    return "\n".join([*case.lines, case.name + ","]), case.inputs


def selection_case(rng):
    inputs = random_inputs(rng)
    text = pick(rng, ["s[i]", "s[:, i] * 2", "sum(s[i], axis=0)", "s[i] + t[i]", "s[i][:, i]", "s[1:] @ c"])
    return text + ",", {**inputs, "i": np.zeros(pick(rng, [1, 9, 200]), np.int32)}


def like(rng, x, extents, earlier):
    """Another operand of the same dtype and rank. Integers are small enough to index with."""
    if np.isscalar(x):
        return x
    shape = tuple(extents[extent] for extent in x.shape)
    if not sp.issparse(x):
        values = small_values(rng, x.dtype.newbyteorder("="), shape)
        layout = random_layout(rng, random_order(rng, len(shape)))
        steps = tuple(step * (rng.random() < 0.85) for step in layout.steps)
        layout = dataclasses.replace(layout, steps=steps, swapped=not x.dtype.isnative)
        return layout.place(values * 0 if x.dtype.kind in "iu" else values)
    kind = (shape, x.format, x.indices.dtype)
    twins = [y for y in earlier if sp.issparse(y) and (y.shape, y.format, y.indices.dtype) == kind]
    matrix = random_matrix(rng, shape, x.dtype, twins[0] if twins and rng.integers(2) else None)
    matrix = matrix.asformat(x.format)
    matrix.indptr, matrix.indices = (y.astype(x.indices.dtype) for y in (matrix.indptr, matrix.indices))
    return matrix


def other_operands(rng, inputs):
    while True:
        extents = {n: pick(rng, [n, pick(rng, EXTENTS)]) for x in inputs for n in np.shape(x)}
        if all(math.prod(extents[n] or 1 for n in np.shape(x)) <= MOST_ELEMENTS for x in inputs):
            break
    others = []
    for x in inputs:
        others.append(like(rng, x, extents, others))
    return others


def bits(results):
    return [(x.dtype, x.shape, np.asarray(as_dense(x)).tobytes()) for x in results]


def bits_or_none(program, inputs):
    try:
        return bits(program(*inputs))
    except (ValueError, IndexError, OverflowError, MemoryError):
        return None


@pytest.mark.parametrize("make_case", [dense_case, sparse_case, gather_case, selection_case])
@pytest.mark.parametrize("seed", range(FIRST, FIRST + COUNT))
def test_one_recorded_call_serves_other_operands(seed, make_case):
    rng, target = np.random.default_rng(seed), TARGETS[seed % len(TARGETS)]
    expected = None
    while expected is None:
        source, named = make_case(rng)
        recorded = kerna.Context(target=target, record="calls.jsonl").compile(source)
        inputs = [named[name] for name in recorded.input_names]
        expected = bits_or_none(recorded, inputs)
    succeed("precompile", "calls.jsonl", "-o", "calls.kerna", "--target", target)
    context = kerna.Context(bundles="calls.kerna", jit=False)
    shipped = context.compile(source)
    assert bits(shipped(*inputs)) == expected
    assert context.stats()["fallbacks"] == 0

    general = kerna.Context(target=target, plan="general").compile(source)
    specialized = kerna.Context(target=target).compile(source)
    for _ in range(12):
        others = other_operands(rng, inputs)
        if (expected := bits_or_none(general, others)) is not None:
            actual = bits(shipped(*others))
            assert actual == expected or actual == bits(specialized(*others))


def with_idle_strides(rng, x):
    """The same array, with other strides where they lead to no element, as views and frameworks give them."""
    idle = [x.size == 0 or extent == 1 for extent in x.shape]
    strides = np.where(idle, x.itemsize * rng.choice([0, 1, 7, 5000], x.ndim), x.strides)
    return np.lib.stride_tricks.as_strided(x, strides=strides.astype(int))


def ranged_case(rng, make_case):
    """A valid call, and ranges around up to two of its extents. Each varies wherever it occurs."""
    while True:
        source, named = make_case(rng)
        program = kerna.compile(source)
        inputs = {name: named[name] for name in program.input_names}
        shapes = [np.shape(x) for x in inputs.values()]
        extents = rng.permutation(sorted(set().union(*shapes))).tolist()
        ranges = {n: range(max(n - reach, 0), n + reach) for n, reach in zip(extents, [20, 3], strict=False)}
        sizes = [math.prod(ranges[n].stop if n in ranges else n or 1 for n in shape) for shape in shapes]
        if ranges and max(sizes) <= MOST_ELEMENTS and bits_or_none(program, inputs.values()):
            return source, inputs, ranges


@pytest.mark.parametrize("make_case", [dense_case, gather_case])
@pytest.mark.parametrize("seed", range(FIRST, FIRST + COUNT))
def test_every_call_in_a_range_is_specialized(seed, make_case):
    rng, target = np.random.default_rng(seed), TARGETS[seed % len(TARGETS)]
    source, inputs, ranges = ranged_case(rng, make_case)
    arrays = {name: x for name, x in inputs.items() if isinstance(x, np.ndarray | np.generic)}
    specs = {name: repr(x) for name, x in inputs.items()}
    for name, x in arrays.items():
        shape = [f"n{n}={ranges[n][0]}..{ranges[n][-1]}" if n in ranges else str(n) for n in x.shape]
        specs[name] = f"{x.dtype.name}[{','.join(shape)}]"
    line = json.dumps({"program": source, "inputs": specs}).encode()
    succeed("precompile", "-", "-o", "ranges.kerna", "--target", target, input=line)

    context = kerna.Context(bundles="ranges.kerna", jit=False)
    shipped, served = context.compile(source), 0
    for point in itertools.product(*ranges.values()):
        sizes = dict(zip(ranges, point, strict=True))
        for name, x in arrays.items():
            inputs[name] = with_idle_strides(rng, np.zeros([sizes.get(n, n) for n in x.shape], x.dtype.name))
        served += bits_or_none(shipped, inputs.values()) is not None
        assert context.stats()["fallbacks"] == 0, (line, sizes)
    assert served
