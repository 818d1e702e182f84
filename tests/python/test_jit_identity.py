"""Under kerna.jit, containers, identities and lifetimes are those of the plain function."""

import contextlib
import functools
import gc
import inspect
import types
import weakref

import numpy as np
import pytest

from contract import Cases, Gain, assert_array

case = Cases()


@case
def swaps_rows_by_a_computed_index(matrix):
    pivot = np.argmax(matrix.sum(axis=1))
    matrix[(0, pivot), :] = matrix[(pivot, 0), :]


@case
def nests_a_computed_key(x, table):
    table[(0, x.argmax()), 1] = 2


@case
def writes_through_a_view_of_a_selection(x):
    picked = x[x > 0]
    same = np.asarray(picked)
    same += 1
    return picked.sum()


@case
def gives_arrays_without_axes(x):
    total = x.sum()
    return np.copy(total), total.copy(), np.roll(total, 1), np.pad(total, 1), np.cov(x * 0)


@case
def contracts_to_an_array_without_axes(matrix):
    total = np.tensordot(matrix, matrix)
    same, flipped = total, np.flip(total)
    same += 1
    return total, flipped


@case
def keeps_pythons_bool(x, log):
    log.append(np.allclose(x + 1, x))


@case
def changes_a_list(items):
    items[0] = items[0] + items[1]
    items[1] *= 2
    items += [items[0] - 1]
    items.reverse()
    return items


@case
def changes_a_dict(table, x):
    table["w"] -= x
    table.setdefault("first", x * 2)
    table.update(last=table["w"] + 1)
    table[len(table)] = (x + 1, [x.sum()])
    return table.pop("last")


@case
def fills_a_list_after_handing_it_over(x, box):
    box.parts = parts = []
    parts.append(x * 2)
    parts += [x + 1]


@case
def builds_containers(x):
    cycle = [x + 1]
    cycle.append(cycle)
    objects = np.empty(1, object)
    objects[0] = x * 3
    return cycle, objects, Gain(x * 2), types.SimpleNamespace(y=x - 1)


@case
def returns_an_argument(x, y):
    return x, np.asarray(y), y.astype(float, copy=False)


@case
def returns_copies(x):
    return x + 0, x * 1, +x, x.copy(), x.astype(float), x**1, np.where(True, x, x), x[np.arange(len(x))]


@case
def returns_views(x, matrix):
    return x[1:], x[...], matrix.T, matrix[0], matrix.reshape(-1), matrix.diagonal(), x[None]


@case
def returns_an_array_twice(x, box):
    box.u = y = x + 1
    return y, y, [y], y[::2]


@case
def returns_equal_expressions(x):
    return x + 1, x + 1, np.zeros_like(x), np.zeros_like(x)


@case
def returns_overlapping_views_of_a_temporary(x):
    y = x + 1
    return y[1:], y[:-1]


@case
def ravels_arrays_of_both_orders(matrix):
    rows, columns = matrix + 1, matrix.T + 1
    rows.ravel()[0] = 50  # a view
    columns.ravel()[0] = 50  # a copy
    return rows, columns


def test_closures_outlive_the_call(jit):
    @jit
    def make(x):
        total = x * 2

        def advance():
            nonlocal total
            total = total + x
            return total

        return advance, lambda: total, (total * n for n in range(1, 3))

    for _ in range(2):
        x = np.ones(8)
        advance, peek, multiples = make(x)
        x[:] = 5
        assert_array(inspect.getclosurevars(peek).nonlocals["total"], np.full(8, 2.0))
        assert_array(next(multiples), np.full(8, 2.0))
        assert_array(advance(), np.full(8, 7.0))
        assert peek() is peek()
        assert_array(next(multiples), np.full(8, 14.0))


def apply_in_place(x, f):
    x += f(x)


def apply_and_fail(x, f):
    return f(x * 2) + x[1:]


HOLDERS = {
    "array": (lambda w: w, lambda x, w: x * w),
    "view": (lambda w: w[::-1], lambda x, w: (x * w).sum()),
    "tuple": (lambda w: (w, 2), lambda x, pair: x * pair[0] + pair[1]),
    "frozen dataclass": (Gain, lambda x, gain: x * gain.k),
    "frozen number": (lambda w: Gain(2), lambda x, gain: x * gain.k),
    "bound method": (lambda w: Gain(w).apply, lambda x, f: f(x)),
    "closure": (lambda w: lambda x: x * w, lambda x, f: f(x)),
    "partial": (lambda w: functools.partial(np.multiply, w), lambda x, f: f(x)),
    "write": (lambda w: Gain(w).apply, apply_in_place),
    "failure": (lambda w: Gain(w).apply, apply_and_fail),
}


@pytest.mark.parametrize("holder", HOLDERS)
def test_nothing_is_kept_alive(jit, holder):
    wrap, function = HOLDERS[holder]
    jitted, references = jit(function), []

    def call():
        x, weights = np.ones(8), np.ones(8)
        objects = [x, weights, wrap(weights)]
        with pytest.raises(ValueError) if holder == "failure" else contextlib.nullcontext():
            objects.append(jitted(x, objects[-1]))
        references.extend(weakref.ref(item) for item in objects if type(item).__weakrefoffset__)

    gc.disable()  # Arrays are large, so they must go at once.
    try:
        for _ in range(3):
            call()
    finally:
        gc.enable()
    assert [reference() for reference in references if reference() is not None] == []


def test_a_result_does_not_keep_its_operands_alive(jit):
    double = jit(lambda x: x * 2)
    for _ in range(3):
        x = np.ones(8)
        reference, result = weakref.ref(x), double(x)
        del x
        gc.collect()
        assert reference() is None
        assert_array(result, np.full(8, 2.0))


def test_tuples_that_are_deep_or_share_their_parts(jit):
    def function(x, log):
        log.append(None)
        chain = shared = (x * 2,)
        for _ in range(3000):
            chain, shared = (chain, x + 1), (shared, shared)
        for _ in range(3000):
            chain, shared = chain[0], shared[1]
        return chain[0] + shared[0]

    assert_array(jit(function)(np.ones(4), []), np.full(4, 4.0))


test_a_case_does_what_its_plain_self_does = case.as_test()
