/* The primitive operations: all that kernels compute. The language's other functions are made of these.
 *
 * An operation's operands have one dtype, which is the result's unless the row says that it is bool. The
 * exceptions are WHERE, whose first operand is bool, and CAST and BITCAST, which go between any two dtypes
 * (BITCAST: of one size, and not bool). float16 and bfloat16 are storage: only those three take them.
 * Each means what NumPy's function of that name does, and none traps. */
#pragma once

#include "ir/dtype.h"

/* An operation's flags. The first three are the kinds of operand that it takes. */
enum {
    KN_ON_BOOL = 1,
    KN_ON_INT = 2,
    KN_ON_FLOAT = 4,
    KN_GIVES_BOOL = 8,
    /* Where this operand is an absent entry of a sparse matrix, so is the result, whatever the other is. */
    KN_KEEPS_FIRST_ABSENT = 16,
    KN_KEEPS_SECOND_ABSENT = 32,
    KN_KEEPS_ABSENT = KN_KEEPS_FIRST_ABSENT | KN_KEEPS_SECOND_ABSENT,
    KN_ADDS = 64,      /* f(a, b) + f(c, d) is f(a + c, b + d), and absent entries give a positive zero */
    KN_INEXACT = 128,  /* on floats it is an approximation, whose last bits depend on the target */
    KN_UNFOLDED = 256, /* only kernels compute it, so it is never applied to weak numbers */
    KN_MATHS = KN_ON_FLOAT | KN_INEXACT,
    KN_ON_BITS = KN_ON_BOOL | KN_ON_INT,
    KN_ON_NUMBERS = KN_ON_INT | KN_ON_FLOAT,
    KN_ON_ANY = KN_ON_BITS | KN_ON_FLOAT
};

/* ROW(enumerator, name, operands, what it takes and gives, rough cost in vector instructions) */
#define KN_OP_TABLE(ROW)                                                                                     \
    ROW(CAST, "cast", 1, KN_ON_ANY, 1) /* from float to integer it saturates, and NaN gives 0 */             \
    ROW(BITCAST, "bitcast", 1, KN_ON_NUMBERS | KN_UNFOLDED, 0)                                               \
    ROW(BYTESWAP, "byteswap", 1, KN_ON_INT | KN_UNFOLDED, 1)                                                 \
    ROW(WHERE, "where", 3, KN_ON_ANY, 1)                                                                     \
    ROW(ADD, "add", 2, KN_ON_NUMBERS | KN_ADDS, 1)                                                           \
    ROW(SUBTRACT, "subtract", 2, KN_ON_NUMBERS | KN_ADDS, 1)                                                 \
    ROW(MULTIPLY, "multiply", 2, KN_ON_NUMBERS | KN_KEEPS_ABSENT, 1)                                         \
    ROW(DIVIDE, "divide", 2, KN_ON_FLOAT | KN_KEEPS_FIRST_ABSENT, 8)                                         \
    ROW(FLOOR_DIVIDE, "floor_divide", 2, KN_ON_NUMBERS | KN_KEEPS_FIRST_ABSENT, 30)                          \
    ROW(REMAINDER, "remainder", 2, KN_ON_NUMBERS, 30)                                                        \
    ROW(FMOD, "fmod", 2, KN_ON_NUMBERS, 30)                                                                  \
    ROW(POWER, "power", 2, KN_ON_INT | KN_MATHS, 100) /* an integer exponent below 0 is a fault */           \
    ROW(NEGATIVE, "negative", 1, KN_ON_NUMBERS, 1)                                                           \
    ROW(ABS, "abs", 1, KN_ON_NUMBERS, 1)                                                                     \
    ROW(MINIMUM, "minimum", 2, KN_ON_NUMBERS, 2)                                                             \
    ROW(MAXIMUM, "maximum", 2, KN_ON_NUMBERS, 2)                                                             \
    ROW(EQUAL, "equal", 2, KN_ON_ANY | KN_GIVES_BOOL, 1)                                                     \
    ROW(NOT_EQUAL, "not_equal", 2, KN_ON_ANY | KN_GIVES_BOOL, 1)                                             \
    ROW(LESS, "less", 2, KN_ON_ANY | KN_GIVES_BOOL, 1)                                                       \
    ROW(LESS_EQUAL, "less_equal", 2, KN_ON_ANY | KN_GIVES_BOOL, 1)                                           \
    ROW(AND, "bitwise_and", 2, KN_ON_BITS | KN_KEEPS_ABSENT, 1)                                              \
    ROW(OR, "bitwise_or", 2, KN_ON_BITS, 1)                                                                  \
    ROW(XOR, "bitwise_xor", 2, KN_ON_BITS, 1)                                                                \
    ROW(INVERT, "invert", 1, KN_ON_BITS, 1)                                                                  \
    ROW(LEFT_SHIFT, "left_shift", 2, KN_ON_INT, 2)                                                           \
    ROW(RIGHT_SHIFT, "right_shift", 2, KN_ON_INT, 2)                                                         \
    /* The next three multiply several narrow integers in each lane; see numpy/integer_products.c. */        \
    /* The low half of a, with the low half of b above it. */                                                \
    ROW(JOIN_HALVES, "join_halves", 2, KN_ON_INT | KN_UNFOLDED, 1)                                           \
    /* The sum of the products of the signed halves of a and b. */                                           \
    ROW(PAIR_PRODUCT, "pair_product", 2, KN_ON_INT | KN_UNFOLDED, 1)                                         \
    /* The sum of the products of the unsigned quarters of a and the signed quarters of b. */                \
    ROW(QUAD_PRODUCT, "quad_product", 2, KN_ON_INT | KN_UNFOLDED, 1)                                         \
    /* The unsigned minimum. It gives KN_FAULT_INDEX if that is not the first operand. */                    \
    ROW(BOUND, "bound", 2, KN_ON_INT | KN_UNFOLDED, 1)                                                       \
    /* The first operand, wrapped once into [0, second). If it is still outside, 0 and KN_FAULT_INDEX. */    \
    ROW(INDEX, "index", 2, KN_ON_INT | KN_UNFOLDED, 2)                                                       \
    /* The same with no wrapping, for operands that count as signed, and with KN_FAULT_KEY. */               \
    ROW(KEY, "key", 2, KN_ON_INT | KN_UNFOLDED, 2)                                                           \
    /* Its operand. If that is a kn_fault from KN_FIRST_PROGRAM_FAULT on, it gives that fault. */            \
    ROW(FAULT, "fault", 1, KN_ON_INT | KN_UNFOLDED, 1)                                                       \
    ROW(SQRT, "sqrt", 1, KN_ON_FLOAT, 12)                                                                    \
    ROW(FLOOR, "floor", 1, KN_ON_FLOAT, 1)                                                                   \
    ROW(CEIL, "ceil", 1, KN_ON_FLOAT, 1)                                                                     \
    ROW(TRUNC, "trunc", 1, KN_ON_FLOAT, 1)                                                                   \
    ROW(RINT, "rint", 1, KN_ON_FLOAT, 1)                                                                     \
    ROW(COPYSIGN, "copysign", 2, KN_ON_FLOAT, 3)                                                             \
    /* The next four keep the products of floats from overflowing. */                                        \
    /* x / 2 ** logb(x), or 1 with the sign of a zero or an infinity */                                      \
    ROW(SIGNIFICAND, "significand", 1, KN_ON_FLOAT | KN_UNFOLDED, 4)                                         \
    /* a * b is SCALED_PRODUCT * 2 ** PRODUCT_EXPONENT. The exponent is 0 if a * b is finite and */          \
    /* above the least normal float. Otherwise it is logb(a) + logb(b), and the product is that */           \
    /* of the significands. */                                                                               \
    ROW(SCALED_PRODUCT, "scaled_product", 2, KN_ON_FLOAT | KN_UNFOLDED, 4)                                   \
    ROW(PRODUCT_EXPONENT, "product_exponent", 2, KN_ON_FLOAT | KN_UNFOLDED, 4)                               \
    ROW(SCALE, "scale", 2, KN_ON_FLOAT | KN_UNFOLDED, 4) /* a * 2 ** floor(b), rounded once */               \
    ROW(EXP, "exp", 1, KN_MATHS, 20)                                                                         \
    ROW(EXP2, "exp2", 1, KN_MATHS, 20)                                                                       \
    ROW(EXPM1, "expm1", 1, KN_MATHS, 40)                                                                     \
    ROW(LOG, "log", 1, KN_MATHS, 25)                                                                         \
    ROW(LOG2, "log2", 1, KN_MATHS, 30)                                                                       \
    ROW(LOG10, "log10", 1, KN_MATHS, 30)                                                                     \
    ROW(LOG1P, "log1p", 1, KN_MATHS, 30)                                                                     \
    ROW(LOGADDEXP, "logaddexp", 2, KN_MATHS, 80)                                                             \
    ROW(HYPOT, "hypot", 2, KN_MATHS, 40)                                                                     \
    ROW(SIN, "sin", 1, KN_MATHS, 30)                                                                         \
    ROW(COS, "cos", 1, KN_MATHS, 30)                                                                         \
    ROW(TAN, "tan", 1, KN_MATHS, 40)                                                                         \
    ROW(ARCSIN, "arcsin", 1, KN_MATHS, 40)                                                                   \
    ROW(ARCCOS, "arccos", 1, KN_MATHS, 40)                                                                   \
    ROW(ARCTAN, "arctan", 1, KN_MATHS, 40)                                                                   \
    ROW(ARCTAN2, "arctan2", 2, KN_MATHS, 60)                                                                 \
    ROW(SINH, "sinh", 1, KN_MATHS, 60)                                                                       \
    ROW(COSH, "cosh", 1, KN_MATHS, 60)                                                                       \
    ROW(TANH, "tanh", 1, KN_MATHS, 30)                                                                       \
    ROW(ARCSINH, "arcsinh", 1, KN_MATHS, 100)                                                                \
    ROW(ARCCOSH, "arccosh", 1, KN_MATHS, 100)                                                                \
    ROW(ARCTANH, "arctanh", 1, KN_MATHS, 100)                                                                \
    ROW(ERF, "erf", 1, KN_MATHS, 40)                                                                         \
    ROW(ERFC, "erfc", 1, KN_MATHS, 200)                                                                      \
    ROW(NDTR, "ndtr", 1, KN_MATHS, 200)                                                                      \
    ROW(CBRT, "cbrt", 1, KN_MATHS, 80)                                                                       \
    ROW(SIGMOID, "sigmoid", 1, KN_MATHS, 30)

#define KN_OP_ENUMERATOR(id, ...) KN_OP_##id,
typedef enum kn_op { KN_OP_TABLE(KN_OP_ENUMERATOR) KN_OP_COUNT } kn_op;

typedef struct kn_op_info {
    const char *name;
    int arity;
    unsigned flags;
    int cost;
} kn_op_info;

extern const kn_op_info kn_ops[KN_OP_COUNT];

static inline bool kn_op_takes(kn_op op, kn_kind kind) {
    if (kind == KN_KIND_FLOAT) return kn_ops[op].flags & KN_ON_FLOAT;
    return kn_ops[op].flags & (kind == KN_KIND_BOOL ? KN_ON_BOOL : KN_ON_INT);
}

static inline bool kn_multiplies_parts(kn_op op) {
    return op == KN_OP_PAIR_PRODUCT || op == KN_OP_QUAD_PRODUCT;
}

static inline bool kn_multiplies(kn_op op) {
    return op == KN_OP_MULTIPLY || kn_multiplies_parts(op);
}

static inline bool kn_divides(kn_op op) {
    return op == KN_OP_DIVIDE || op == KN_OP_FLOOR_DIVIDE || op == KN_OP_REMAINDER || op == KN_OP_FMOD;
}

/* Whether its result is below its second operand, and a first one that is not is a fault. */
static inline bool kn_checks_index(kn_op op) {
    return op == KN_OP_INDEX || op == KN_OP_KEY;
}

/* Whether a kernel may have to report an error for some operands. */
static inline bool kn_can_fault(kn_op op, kerna_dtype dtype) {
    return op == KN_OP_BOUND || kn_checks_index(op) || op == KN_OP_FAULT ||
           (op == KN_OP_POWER && kn_is_signed(dtype));
}

/* The primitive reductions, which never meet an empty axis or a 16-bit float.
 *
 * SUM of bools or integers gives int64 or uint64, and wraps. Integers of 32 bits may also keep their dtype.
 * SUM of float32 gives float32 or float64, to float32's accuracy in both cases. ANY and ALL take bools.
 * ARGMIN and ARGMAX take numbers and give an int64 position in C order over the reduced axes. The rest take
 * numbers and keep their operand's dtype. PROD of floats neither overflows nor underflows before its last
 * rounding. */
typedef enum kn_reduction {
    KN_REDUCE_SUM,
    KN_REDUCE_PROD,
    KN_REDUCE_MIN,
    KN_REDUCE_MAX,
    KN_REDUCE_ANY,
    KN_REDUCE_ALL,
    KN_REDUCE_ARGMIN,
    KN_REDUCE_ARGMAX,
    KN_REDUCE_GAP,         /* the least int64 from 0 on that a rising sequence lacks; only in an UPDATE */
    KN_REDUCE_SCALED_PROD, /* of floats by KN_OP_SCALED_PRODUCT: their product times some power of two */
    KN_REDUCTION_COUNT
} kn_reduction;

extern const char *const kn_reduction_names[KN_REDUCTION_COUNT];
/* The operation that joins two partial results; for a position, their values. */
extern const kn_op kn_combining_ops[KN_REDUCTION_COUNT];

static inline bool kn_gives_position(kn_reduction reduction) {
    return reduction == KN_REDUCE_ARGMIN || reduction == KN_REDUCE_ARGMAX;
}

/* Whether its result changes if it meets a value twice. */
static inline bool kn_counts_repeats(kn_reduction reduction) {
    return reduction == KN_REDUCE_SUM || reduction == KN_REDUCE_PROD || reduction == KN_REDUCE_SCALED_PROD;
}

/* Whether a total of values in this dtype has its rounding errors beside it, since no wider dtype holds
 * it. */
static inline bool kn_keeps_rounding_errors(kn_reduction reduction, kerna_dtype dtype) {
    return reduction == KN_REDUCE_SUM && dtype == KERNA_FLOAT64;
}

/* The bits of the reduction of no values. */
uint64_t kn_identity_bits(kn_reduction reduction, kerna_dtype dtype);
