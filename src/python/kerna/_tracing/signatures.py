"""What NumPy's functions take and give, by their names in the language."""

from collections.abc import Container

import numpy as np

# Besides the ufuncs, these take only data. Other functions take axes, sizes and the like after the first.
_DATA_FUNCTIONS = {
    "where",
    "clip",
    "nan_to_num",
    "xlogy",
    "meshgrid",
    "atleast_1d",
    "atleast_2d",
    "atleast_3d",
}
# Their data is at these positions and keywords.
_DATA_PARAMETERS: dict[str, Container[int | str]] = {
    **dict.fromkeys(("zeros", "ones", "empty", "eye", "identity"), ()),
    **dict.fromkeys(("convolve", "correlate"), (0, 1, "a", "v")),
    **dict.fromkeys(("isclose", "allclose"), (0, 1, 2, 3, "a", "b", "rtol", "atol")),
    "full": (1, "fill_value"),
    "full_like": (0, 1, "a", "fill_value"),
    "linspace": (0, 1, "start", "stop"),
    "diff": (0, 3, 4, "a", "prepend", "append"),
    "gradient": range(2 + 32),
    "average": (0, 2, "a", "weights"),
    "cov": (0, 1, 5, 6, "m", "y", "fweights", "aweights"),
    "select": (0, 1, 2, "condlist", "choicelist", "default"),
}
# With like=, NumPy passes on their defaults for the layout.
SHAPE_FILLERS = {"zeros", "ones", "empty", "full", "eye"}
SPLITS = {"split", "array_split", "hsplit", "vsplit"}
# They may give several arrays.
SEQUENCE_MAKERS = {
    *SPLITS,
    *("unstack", "meshgrid", "gradient", "average", "linspace", "atleast_1d", "atleast_2d", "atleast_3d"),
}
# Their first two arguments are data. So are those of a ufunc's outer.
_PRODUCTS = {
    *("matmul", "matvec", "vecmat", "vecdot", "dot", "inner", "vdot", "tensordot", "outer", "kron", "cross"),
    *("linalg.vecdot", "linalg.tensordot", "linalg.cross"),
}
# Their first argument is a list of arrays.
JOINS = {"concatenate", "concat", "stack", "hstack", "vstack", "column_stack", "linalg.multi_dot"}
# In NumPy, their results may share the operand's memory.
VIEWS = {
    *("transpose", "permute_dims", "matrix_transpose", "swapaxes", "moveaxis", "reshape", "ravel"),
    *(
        "expand_dims",
        "squeeze",
        "broadcast_to",
        "asarray",
        "ascontiguousarray",
        "diagonal",
        "linalg.diagonal",
    ),
    *("flip", "flipud", "fliplr", "sliding_window_view", "view", "real", "unstack", *SPLITS),
    *("atleast_1d", "atleast_2d", "atleast_3d"),
}
# Without axes, their results are still arrays, even if the operand is a scalar.
ARRAY_MAKERS = {
    "array",
    "asarray",
    "broadcast_to",
    "where",
    "select",
    "zeros_like",
    "ones_like",
    "empty_like",
    "full_like",
    *("copy", "cov", "cross", "pad", "roll", "tensordot", "linalg.tensordot"),
    *SHAPE_FILLERS,
}
FIRST_KEYWORDS = ("a", "x", "m", "arr", "ary", "array", "arrays", "tup", "object", "v", "x1")
_SECOND_KEYWORDS = ("b", "x2")


def position_of(place: int | str) -> int | None:
    """Return an argument's position. A keyword after the first two has none."""
    if isinstance(place, int):
        return place
    return 0 if place in FIRST_KEYWORDS else 1 if place in _SECOND_KEYWORDS else None


def is_data(name: str, place: int | str) -> bool:
    """Whether the argument at a position or a keyword is an array or a number to compute with."""
    if name in _DATA_PARAMETERS:
        return place in _DATA_PARAMETERS[name]
    position = position_of(place)
    if name in _PRODUCTS or name.endswith(".outer"):
        return position in (0, 1)
    all_data = name in _DATA_FUNCTIONS or isinstance(vars(np).get(name), np.ufunc)
    return all_data or (position == 0 and name != "arange")
