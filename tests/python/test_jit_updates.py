"""Writes, masks and histograms under kerna.jit, which has the plain function's results and effects."""

import inspect

import numpy as np
import pytest

import kerna
from update_cases import NAMES, REDUCED, UPDATES, assert_same, operands


def function_of(text):
    """The program as a Python function of the operands that it reads."""
    *statements, last = text.split("; ")
    names = [name for name in operands() if name in compile(text, "", "exec").co_names]
    scope = dict(NAMES)
    scope |= {name: lambda x, name=name: x.astype(name) for name in ("int32", "float16")}
    scope["int32"] = np.int32 if "astype" in text else scope["int32"]
    exec(f"def f({', '.join(names)}): {'; '.join([*statements, f'return {last}'])}", scope)
    return scope["f"]


def arguments_of(function):
    return [operands()[name] for name in inspect.signature(function).parameters]


def check(function):
    plain, traced = arguments_of(function), arguments_of(function)
    with np.errstate(all="ignore"):
        wanted = function(*plain)
    got = kerna.jit(function)(*traced)
    assert_same(got, wanted)
    for argument, changed in zip(traced, plain, strict=True):
        assert_same(argument, changed)


@pytest.mark.parametrize("text", [*UPDATES, *(text for text in REDUCED if ".size" not in text)])
def test_the_languages_cases(text):
    check(function_of(text))


@pytest.mark.parametrize(
    "text",
    [
        "t = n[:2]; n[0] = 9; t",
        "t = x.conj(); t *= 2; x + 0",
        "t = x[1:].T; s = x[:, 2]; t[0] += 5; s * 1",
        "t = x.swapaxes(0, k); t[2] = 0; x.sum()",
        "t = np.moveaxis(x, 0, 2); x[1] = 0; t",
        "t = np.expand_dims(n, 0); t *= 2; n + 1",
        "t = np.asarray(n, like=n); t[0] = 99; n + 1",
        "t = n[i]; t[0] = 99; n + 1",
        "t = n[b]; t += 99; n + t.sum()",
        "t = x[np.asarray(k, like=x)]; t += 1; x + 1",
        "t = np.flip(x, 1); x[0] = 1; t[1, :2] = 2; t * 1",
        "t = x.copy(); t[0] = 1; t + x",
        "t = np.zeros_like(v); np.add.at(t, i, v); t",
        "t = (x * 2).reshape(-1); t[3] = 0; t",
        "x -= 0.5 * x; z += 1; x.mean()",
        "np.add.reduce(y, axis=1, where=q, initial=3)",
        "np.bincount(i + 1, weights=v, minlength=4)",
        "np.histogram(x, 5, (-3, k))[0]",
        "np.histogram(x, 5, (np.float64(-3), 7), density=True)[1]",
        "np.histogram(v, [0, 2, 9], weights=i)[0]",
        "np.searchsorted(v, x, side='right')",
        "np.digitize(x, v)",
        "np.interp(x, v, v * v, left=0)",
    ],
)
def test_effects_and_functions(text):
    check(function_of(text))


def test_a_changed_argument_is_written_in_place_at_each_call():
    @kerna.jit
    def step(table, rows):
        np.add.at(table, rows, 1)

    @kerna.jit
    def shift(x):
        x[1:] = x[:-1]
        return x, x.sum()

    table = np.zeros(3)
    assert step(table, np.array([0, 0])) is None
    step(table, np.array([2, 0]))
    assert list(table) == [3, 0, 1]
    total = np.zeros(())
    assert shift(table, out=total)[0] is table
    assert (list(table), total) == ([3, 3, 0], 6)
    assert len(step.trace(table, np.array([0])).output_names) == 1


def test_a_changed_argument_may_share_no_memory():
    @kerna.jit(strict=True)
    def copy_twice(a, b):
        a[0] = b[1]
        a[1] = b[0]

    x = np.arange(4.0)
    with pytest.raises(kerna.TraceError, match="shares that memory"):
        copy_twice(x, x)
    copy_twice(x[::2], x[1::2])
    assert list(x) == [3, 1, 1, 3]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x[x > 0]", r"returns x\[mask\]"),
        ("x[x > 0].size", "count_nonzero"),
        ("np.argmax(x[p])", "selection"),
        ("t = x.ravel(); t[0] = 1; t", "view of an argument"),
        ("t = x.ravel(); x[0] = 1; t", "take it again"),
        ("t = np.diff(x, 0); x[0] = 1; t", "take it again"),
        ("t = x * 2; t.ravel()[0] = 1; t", "take it again"),
        ("t = np.zeros(3); np.add.at(t, i, 1); t", "not traced"),
        ("t = np.asarray(np.zeros(3), like=x); t[i] = 1; t", "from outside the function"),
        ("np.divide.at(x, i, 2); x", "only add, subtract"),
        ("np.bincount(i)", "needs minlength"),
        ("np.histogram(x, 'auto')", "a number of bins"),
        ("np.add(x, 1, where=q)", "no argument called 'where'"),
    ],
)
def test_what_cannot_be_traced(text, message):
    function = function_of(text)
    with pytest.raises(kerna.TraceError, match=message):
        kerna.jit(function).trace(*arguments_of(function))


@pytest.mark.parametrize(
    ("target", "source"),
    [
        (np.s_[:4], np.s_[4:]),
        (np.s_[:4], np.s_[3:7]),
        (np.s_[3:7], np.s_[:4]),
        (np.s_[7:3:-1], np.s_[1:5]),
        (np.s_[1:5], np.s_[7:3:-1]),
        (np.s_[::2], np.s_[1::2]),
    ],
)
def test_a_settled_replay_sees_arguments_that_overlap(target, source):
    def function(a, b):
        a += 1
        return b * 2

    jitted = kerna.jit(function)
    jitted(np.zeros(4), np.zeros(4))
    (route,) = jitted._routes.values()
    ours, theirs = np.arange(8.0), np.arange(8.0)
    result = route._replay_quickly((ours[target], ours[source]), {}, None)
    assert result.tolist() == function(theirs[target], theirs[source]).tolist()
    assert ours.tolist() == theirs.tolist()
