/* Weak numbers, which are Python's scalars, and the arithmetic that folds them on the host. */
#pragma once

#include "ir/op.h"
#include "runtime/abi.h"
#include "support/arena.h"

/* A dtype, or one of the weak types that follow them. */
typedef int kn_type;
enum { KN_WEAK_BOOL = KN_DTYPE_COUNT, KN_WEAK_INT, KN_WEAK_FLOAT };

typedef __int128 kn_integer;

/* A bool is the integer 0 or 1. */
typedef union kn_number {
    kn_integer integer;
    double real;
} kn_number;

/* The other bytes are zero, so equal numbers have equal bytes. */
static inline kn_number kn_real(double value) {
    union {
        double reals[2];
        kn_number number;
    } padded = {{value, 0}};
    return padded.number;
}

static inline bool kn_is_weak(kn_type type) {
    return type >= KN_WEAK_BOOL;
}

static inline bool kn_is_half(kn_type type) {
    return type == KERNA_FLOAT16 || type == KERNA_BFLOAT16;
}

/* The range of an integer dtype. */
kn_integer kn_lowest(kerna_dtype dtype);
kn_integer kn_highest(kerna_dtype dtype);

/* `op` of operands of a type, with the range and precision of the weak type of its kind. Returns false if an
 * integer overflows. A maths function gives what the target's kernels give: those for float32 if that is the
 * type and holds the operands, and else those for float64. */
bool kn_number_apply(kn_target target, kn_op op, kn_type type, const kn_number *operands, kn_number *result);
/* To another weak type, or to a weak float that a 16-bit dtype holds. Returns false if no integer holds it.
 */
bool kn_number_cast(kn_number number, kn_type from, kn_type to, kn_number *result);
/* As a dtype of the number's kind, not a 16-bit float. Returns false if an integer is out of range. */
bool kn_number_encode(kn_number number, kerna_dtype dtype, uint64_t *bits);
/* Between a number and the bits of any float dtype. */
double kn_real_from_bits(uint64_t bits, kerna_dtype dtype);
uint64_t kn_real_to_bits(double real, kerna_dtype dtype);
/* Reads a bool, int64, uint64 or float64 at any alignment. */
kn_number kn_number_load(const void *data, kerna_dtype dtype, bool swapped);
