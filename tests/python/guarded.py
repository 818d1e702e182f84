"""Arrays between pages that may not be touched, so that a stray access ends the process."""

import ctypes
import mmap

import numpy as np

from operands import Layout

FILLER = 0xA5
PROT_NONE = 0

_libc = ctypes.CDLL(None, use_errno=True)
_libc.mprotect.argtypes = [ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int]


def _protect(memory, protection):
    if _libc.mprotect(memory.ctypes.data, memory.size, protection) != 0:
        raise OSError(ctypes.get_errno(), "mprotect failed")


class Guarded:
    """An array in a layout, with its first or its last byte right beside a guard page.

    All other bytes between the guards hold FILLER, and so do the elements until they are written.
    """

    def __init__(self, shape, dtype, layout=None, *, at_end=True):
        dtype = np.dtype(dtype)
        self.layout = layout or Layout(tuple(range(len(shape))), (1,) * len(shape))
        strides, _, _ = self.layout.measure(shape, dtype)
        reaches = [stride * max(extent - 1, 0) for stride, extent in zip(strides, shape, strict=True)]
        below, size = -sum(min(reach, 0) for reach in reaches), sum(map(abs, reaches)) + dtype.itemsize
        page = mmap.PAGESIZE
        room = -(-(size + self.layout.offset) // page) * page
        mapping = mmap.mmap(-1, room + 2 * page, mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS)
        mapping.madvise(mmap.MADV_HUGEPAGE)  # page faults would take most of a large test's time
        whole = np.frombuffer(mapping, np.uint8)
        _protect(whole[:page], PROT_NONE)
        _protect(whole[-page:], PROT_NONE)
        self.memory = whole[page:-page]
        self.memory[:] = FILLER
        start = room - size - self.layout.offset if at_end else self.layout.offset
        self.array = np.ndarray(shape, self.layout.stored_dtype(dtype), self.memory, start + below, strides)

    @classmethod
    def copy_of(cls, values, layout=None, *, at_end=True):
        guarded = cls(values.shape, values.dtype, layout, at_end=at_end)
        guarded.layout.fill(guarded.array, values)
        return guarded

    def forbid_writes(self):
        _protect(self.memory, mmap.PROT_READ)

    def assert_only_elements_were_written(self):
        """This overwrites the elements."""
        bits = self.array.view(f"u{self.array.itemsize}")
        bits[...] = np.frombuffer(bytes([FILLER]) * bits.itemsize, bits.dtype)[0]
        assert self.memory.min() == self.memory.max() == FILLER, "a byte outside the elements was written"
