"""What each of CPython's instructions does with the values on its stack.

Code with an instruction that is not listed here is never rewritten, so a new one cannot be misread.
"""

import operator
import sys
from collections.abc import Callable
from typing import Any

IS_KNOWN_PYTHON = sys.implementation.name == "cpython" and sys.version_info < (3, 16)

# They move values without looking at them, or look only at what no array can be.
UNTOUCHED = frozenset(
    [
        *("NOP", "NOT_TAKEN", "RESUME", "COPY", "SWAP", "POP_TOP", "POP_ITER", "END_FOR"),
        *("LOAD_CONST", "LOAD_SMALL_INT", "LOAD_COMMON_CONSTANT", "LOAD_ASSERTION_ERROR"),
        *("LOAD_FAST", "LOAD_FAST_CHECK", "LOAD_FAST_AND_CLEAR", "STORE_FAST", "DELETE_FAST"),
        *("COPY_FREE_VARS", "MAKE_CELL", "LOAD_CLOSURE", "LOAD_DEREF"),
        *("LIST_TO_TUPLE", "BUILD_STRING", "RETURN_VALUE", "RETURN_CONST"),
        *("RETURN_GENERATOR", "YIELD_VALUE"),
        *("FOR_ITER", "JUMP_FORWARD", "JUMP_BACKWARD", "JUMP_BACKWARD_NO_INTERRUPT"),
        *("POP_JUMP_IF_NONE", "POP_JUMP_IF_NOT_NONE", "POP_JUMP_FORWARD_IF_NONE"),
        *("POP_JUMP_FORWARD_IF_NOT_NONE", "POP_JUMP_BACKWARD_IF_NONE", "POP_JUMP_BACKWARD_IF_NOT_NONE"),
        *("POP_EXCEPT", "RERAISE", "CHECK_EXC_MATCH", "WITH_EXCEPT_START", "IMPORT_FROM"),
        *("INTRINSIC_LIST_TO_TUPLE", "INTRINSIC_STOPITERATION_ERROR"),
    ]
)

Count = Callable[[int], int]

# They look at the values on top of the stack, which may run those values' own code. Each has the count of the
# values, from its argument.
INSPECTING: dict[str, Count] = {
    **dict.fromkeys(
        [
            *("TO_BOOL", "UNARY_NOT", "JUMP_IF_TRUE_OR_POP", "JUMP_IF_FALSE_OR_POP"),
            *("POP_JUMP_FORWARD_IF_TRUE", "POP_JUMP_FORWARD_IF_FALSE"),
            *("POP_JUMP_BACKWARD_IF_TRUE", "POP_JUMP_BACKWARD_IF_FALSE"),
            *("GET_ITER", "UNPACK_EX", "LIST_EXTEND", "SET_ADD", "SET_UPDATE", "DICT_UPDATE", "DICT_MERGE"),
            *("FORMAT_SIMPLE", "CONVERT_VALUE", "GET_LEN"),
        ],
        lambda _: 1,
    ),
    # From Python 3.13 on, TO_BOOL comes before a branch.
    **dict.fromkeys(["POP_JUMP_IF_TRUE", "POP_JUMP_IF_FALSE"], lambda _: int(sys.version_info < (3, 13))),
    **dict.fromkeys(["FORMAT_WITH_SPEC", "MAP_ADD"], lambda _: 2),
    "FORMAT_VALUE": lambda flags: 2 if flags & 4 else 1,
    "BUILD_SET": lambda count: count,
    "BUILD_MAP": lambda count: 2 * count,
}

# They put the values where other code may find them.
KEEPING: dict[str, Count] = {
    **dict.fromkeys(["LIST_APPEND", "STORE_DEREF", "STORE_GLOBAL", "BEFORE_WITH"], lambda _: 1),
    **dict.fromkeys(["MATCH_SEQUENCE", "MATCH_MAPPING", "DELETE_ATTR"], lambda _: 1),
    **dict.fromkeys(["STORE_ATTR", "DELETE_SUBSCR", "MATCH_KEYS", "SET_FUNCTION_ATTRIBUTE"], lambda _: 2),
    **dict.fromkeys(["BUILD_LIST", "BUILD_SLICE"], lambda count: count),
    "MATCH_CLASS": lambda _: 3,
    "BUILD_CONST_KEY_MAP": lambda count: count + 1,
    "MAKE_FUNCTION": lambda flags: flags.bit_count() + 1,
}

# They change what lies outside the function, or run code that Kerna does not see.
EFFECTS = {
    "STORE_ATTR": "sets an attribute",
    "DELETE_ATTR": "deletes an attribute",
    "STORE_GLOBAL": "sets a global variable",
    "DELETE_GLOBAL": "deletes a global variable",
    "DELETE_DEREF": "deletes a variable of a closure",
    "DELETE_SUBSCR": "deletes an item",
    "IMPORT_NAME": "imports a module",
    "RAISE_VARARGS": "raises an exception",
    "BEFORE_WITH": "enters a `with` block",
    **dict.fromkeys(["MATCH_SEQUENCE", "MATCH_MAPPING", "MATCH_KEYS", "MATCH_CLASS"], "matches a pattern"),
}

# Each is two instructions, with four bits of the argument for each.
PAIRS = {
    "LOAD_FAST_LOAD_FAST": ("LOAD_FAST", "LOAD_FAST"),
    "LOAD_FAST_BORROW_LOAD_FAST_BORROW": ("LOAD_FAST", "LOAD_FAST"),
    "STORE_FAST_LOAD_FAST": ("STORE_FAST", "LOAD_FAST"),
    "STORE_FAST_STORE_FAST": ("STORE_FAST", "STORE_FAST"),
}

UNARY: dict[str, Callable[[Any], Any]] = {
    "UNARY_NEGATIVE": operator.neg,
    "UNARY_INVERT": operator.invert,
    "UNARY_POSITIVE": operator.pos,
    "INTRINSIC_UNARY_POSITIVE": operator.pos,
}

_ARITHMETIC = {
    "+": "add",
    "-": "sub",
    "*": "mul",
    "/": "truediv",
    "//": "floordiv",
    "%": "mod",
    "**": "pow",
    "@": "matmul",
    "<<": "lshift",
    ">>": "rshift",
    "&": "and",
    "|": "or",
    "^": "xor",
}
_COMPARISONS = {"==": "eq", "!=": "ne", "<": "lt", "<=": "le", ">": "gt", ">=": "ge"}

BINARY = {symbol: getattr(operator, f"__{name}__") for symbol, name in (_ARITHMETIC | _COMPARISONS).items()}
IN_PLACE = {f"{symbol}=": getattr(operator, f"__i{name}__") for symbol, name in _ARITHMETIC.items()}
