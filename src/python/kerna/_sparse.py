"""Between SciPy's sparse arrays or matrices and the arrays that they are made of."""

import sys
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kerna import _dynamo

# For the extension module's shortcut: SciPy's classes met so far, whether each is CSC, and what to read.
CLASSES: dict[type, bool] = {}
ATTRIBUTES = ("data", "indices", "indptr", "shape")


class Parts(NamedTuple):
    """The extension module reads these by position. The arrays are contiguous and native-endian."""

    data: NDArray[Any]
    indices: NDArray[Any]
    indptr: NDArray[Any]
    rows: int
    columns: int
    is_csc: bool
    matrix: Any


def is_sparse(value: object) -> bool:
    # None can exist unless the module is loaded, and it is slow to import.
    sparse = sys.modules.get("scipy.sparse")
    try:
        return bool(sparse and sparse.issparse(value))
    except AttributeError:  # Another thread is still importing it.
        return False


def _plain(array: NDArray[Any], dtype: np.dtype[Any]) -> NDArray[Any]:
    return np.ascontiguousarray(array, dtype if dtype.isnative else dtype.newbyteorder())


def input_parts(matrix: Any, name: str) -> Parts:
    """CSR and CSC are used in place, and other formats become CSR."""
    shape = matrix.shape
    if len(shape) != 2:
        raise TypeError(f"{name!r} is sparse with shape {shape}, but only matrices may be; reshape it")
    is_csc = matrix.format == "csc"
    if not is_csc:
        matrix = matrix.tocsr()
    if type(matrix).__module__.startswith("scipy."):
        CLASSES[type(matrix)] = is_csc
    data, indices, indptr = matrix.data, matrix.indices, matrix.indptr
    if data.ndim != 1 or indices.ndim != 1 or indptr.shape != (shape[is_csc] + 1,):
        raise ValueError(
            f"{name!r} has shape {shape}, which its data, indices and {indptr.size} pointers do not fit"
        )
    if indices.dtype.kind not in "iu" or indptr.dtype.kind not in "iu":
        raise TypeError(
            f"{name!r} has indices of {indices.dtype} and pointers of {indptr.dtype}, not integers"
        )
    width = indices.dtype if indices.dtype == indptr.dtype == np.int32 else np.dtype(np.int64)
    return Parts(
        _plain(data, data.dtype),
        _plain(indices, width),
        _plain(indptr, width),
        shape[0],
        shape[1],
        is_csc,
        matrix,
    )


def output_parts(matrix: Any, name: str) -> Parts:
    parts = input_parts(matrix, name)
    if parts.matrix is not matrix:
        raise TypeError(f"out= needs CSR or CSC for {name!r}, not {matrix.format.upper()}")
    if not (parts.data is matrix.data and parts.indices is matrix.indices and parts.indptr is matrix.indptr):
        raise ValueError(
            f"out= needs contiguous, native arrays for {name!r}, and index arrays both int32 or int64"
        )
    return parts


def forget_order(matrix: Any) -> None:
    """Drop what SciPy remembers about indices that are being replaced."""
    matrix.has_sorted_indices = matrix.has_canonical_format = False


def assemble(parts: tuple[Any, ...]) -> Any:
    """Make a result from what would be its Parts, but with the operand whose class it takes as the matrix."""
    if _dynamo.is_tracing():
        _dynamo.leave()
    data, indices, indptr, rows, columns, is_csc, like = parts
    kind = type(like)
    if is_csc != (like.format == "csc"):
        sparse = sys.modules["scipy.sparse"]
        flavour = "array" if isinstance(like, sparse.sparray) else "matrix"
        kind = getattr(sparse, f"{'csc' if is_csc else 'csr'}_{flavour}")
    if data.dtype.kind not in "biuf" or data.dtype == np.float16:
        raise TypeError(
            f"SciPy holds no sparse {data.dtype}; cast the result, or make it dense with toarray()"
        )
    return _dynamo.shield(_construct)(kind, (data, indices, indptr), (rows, columns))


def _construct(kind: Any, arrays: tuple[Any, ...], shape: tuple[int, int]) -> Any:
    return kind(arrays, shape=shape)
