"""Code that Kerna does not see may write to an array that an earlier expression has read."""

import contextlib
import functools

import numpy as np
import pytest

from contract import Cases, assert_like_plain

case = Cases()


class Meddler:
    """Whatever is done with it adds one to its array."""

    def __init__(self, array):
        self.array = array

    def meddle(self, *_):
        self.array += 1
        return 1

    __getitem__ = __setitem__ = __delitem__ = __call__ = __contains__ = __len__ = __index__ = meddle
    __add__ = __radd__ = __neg__ = __lt__ = __eq__ = __hash__ = __enter__ = __exit__ = meddle
    level = property(meddle, meddle, meddle)

    def __getattr__(self, name):
        if name != "missing":
            raise AttributeError(name)
        return self.meddle()

    def __iter__(self):
        yield self.meddle()
        yield self.meddle()

    def __bool__(self):
        return bool(self.meddle())

    def __format__(self, _):
        return str(self.meddle())


@pytest.mark.parametrize(
    "statement",
    [
        *("m.level", "m.level = 1", "del m.level", "m.missing", "m[0]", "m[0] = 1", "del m[0]", "m()"),
        *("1 in m", "len(m)", "x[m]", "[1, 2][m]", "m + 1", "1 + m", "-m", "m < 1", "m in [1]", "{m: 1}"),
        *("{m}", "f'{m}'", "if m: pass", "not m", "m or 1", "one, two = m", "[*m]", "max(*m)", "sum(m)"),
        *("list(map(m, [1]))", "sorted([1], key=m)", "range(m)", "match m:\n        case object(level=1): 0"),
        *("for _ in m: between = x * 3", "with m: between = x * 3", "between = [x * 3 for _ in m][0]"),
    ],
)
def test_a_hidden_write(jit, statement):
    def make_arguments():
        x = np.arange(8.0)
        return {"x": x, "m": Meddler(x)}

    lines = ["def function(x, m):", "between = before = x * 2", statement, "return before, between, x + 1"]
    scope = {}
    exec("\n    ".join(lines), scope)
    assert assert_like_plain(jit, scope["function"], make_arguments) is None


@case
def reads_through_a_property_after_a_write(x):
    class Reader:
        total = property(lambda self: x.sum())

    reader = Reader()
    x += 1
    return reader.total


@contextlib.contextmanager
def shifted(x):
    x += 10
    yield x
    x -= 9


@case
def uses_a_context_manager(x):
    before = x * 2
    with shifted(x) as same:
        during = same * 2
    return before, during, x * 2


def steps_of(x):
    for _ in range(3):
        x += 1
        yield x


@case
def consumes_a_generator_that_reuses_its_array(x):
    return x * 2, [step * 2 for step in steps_of(x)], sum(steps_of(x))


@case
def writes_through_a_method_bound_earlier(x):
    fill, add = x.fill, functools.partial(np.add, 1, x, x)
    first = x * 2
    fill(3)
    second = x * 2
    add()
    return first, second, x * 2


@case
def writes_through_numpys_functions(matrix, ints):
    before = matrix + 1, ints + 1
    np.fill_diagonal(matrix, 9)
    np.put(ints, [0, 1], 7)
    np.random.default_rng(0).shuffle(ints)
    return before, matrix + 1, ints + 1


@case
def changes_an_index_after_using_it(x, ints):
    positions, mask = [0, 2], x > 0
    picked = (x * 2)[positions], x[ints], x[mask]
    positions[0] = 1
    ints[:] = 3
    mask[:] = False
    return picked


test_a_case_does_what_its_plain_self_does = case.as_test()
