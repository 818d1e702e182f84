"""`any` and `all` stop once their result is settled."""

import mmap

import numpy as np
import pytest

import kerna
from contexts import MODES, SHRUNK, TARGETS, THREAD_COUNTS, context_for, tuned_context


@pytest.mark.parametrize("settings", ["", SHRUNK], ids=["usual", "shrunk"])
@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("length", [5, 70, 1500])
def test_a_single_element_settles_it_in_any_place(length, mode, settings):
    a = np.eye(length + 1, length, dtype=np.float32)
    source = "any(a, axis=1), all(a == 0, axis=1), any(b, axis=0), all(a[:, ::-1] < 1, axis=1)"
    results = context_for(mode, settings).evaluate(source, a=a, b=a.T.copy())
    has_one = np.arange(length + 1) < length
    assert np.array_equal(results, [has_one, ~has_one, has_one, ~has_one])


@pytest.mark.parametrize("threads", THREAD_COUNTS)
@pytest.mark.parametrize("shape", [(6_000_000,), (2000, 3001)])
def test_whole_arrays_that_threads_share(shape, threads, rng):
    context, a = kerna.Context(threads=threads), np.zeros(shape, np.float32)[..., 1:]
    for place in [None, 0, a.size - 1, *rng.integers(a.size, size=5), None]:
        if place is not None:
            a.flat[place] = np.nan
        assert context.evaluate("any(a)", a=a) == (place is not None)
        assert context.evaluate("all(a == a)", a=a) == (place is None)
        assert context.evaluate("any(a), any(a > 0)", a=a) == (place is not None, False)
        a[...] = 0


def pages_read_by(source, settings):
    """Of 64 rows of 256 pages each, in which the first element is true."""
    with mmap.mmap(-1, 64 * 256 * mmap.PAGESIZE, mmap.MAP_PRIVATE) as memory:
        memory.madvise(mmap.MADV_NOHUGEPAGE)
        a = np.frombuffer(memory, bool).reshape(64, -1)
        a[:, 0] = True
        assert tuned_context(settings, target=TARGETS[-1], threads=1).evaluate(source, a=a).all()
        first = a.ctypes.data // mmap.PAGESIZE
        del a
        entries = np.fromfile("/proc/self/pagemap", np.uint64, 64 * 256, offset=8 * first)
        return np.count_nonzero(entries >> 63)  # the bit for a page that is present


@pytest.mark.parametrize("source", ["any(a, axis=1)", "any(a)"])
def test_the_rest_is_not_read(source):
    assert pages_read_by(source, "stop_early=off") == 64 * 256
    assert pages_read_by(source, "") < 64 * 256 / 8


def test_a_fault_past_the_settling_element_is_still_reported():
    index = np.zeros(100_000, int)
    index[-1] = 5
    with pytest.raises(IndexError):
        kerna.evaluate("any(a[index])", a=np.ones(5, bool), index=index)
    with pytest.raises(ValueError, match="negative"):
        kerna.evaluate("any(2 ** -index)", index=index)
