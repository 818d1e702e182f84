#include "rewrite/prod.h"

#include <float.h>
#include <math.h>

static kn_object size_of(kn_lowerer *lowerer, kn_object x) {
    return kn_apply1(lowerer, KN_OP_ABS, x);
}

static kn_object with_constant(kn_lowerer *lowerer, kn_op op, kn_object x, double number) {
    return kn_apply2(lowerer, op, x, kn_constant(lowerer, x, number));
}

kn_object kn_sparse_prod(kn_lowerer *lowerer, kn_object x, uint64_t axes) {
    x = kn_convert(lowerer, x, KERNA_FLOAT64);
    kn_object digits = kn_reduce(lowerer, KN_REDUCE_SCALED_PROD, x, axes, KERNA_FLOAT64);
    digits = kn_apply1(lowerer, KN_OP_SIGNIFICAND, digits);
    kn_object logarithms = kn_apply1(lowerer, KN_OP_LOG, size_of(lowerer, x));
    kn_object whole = kn_reduce(lowerer, KN_REDUCE_SUM, logarithms, axes, KERNA_FLOAT64);
    kn_object missing =
        kn_apply2(lowerer, KN_OP_SUBTRACT, whole, kn_apply1(lowerer, KN_OP_LOG, size_of(lowerer, digits)));
    kn_object exponent =
        kn_apply1(lowerer, KN_OP_RINT, with_constant(lowerer, KN_OP_MULTIPLY, missing, M_LOG2E));
    return kn_apply2(lowerer, KN_OP_SCALE, digits, exponent);
}

/* Of the numbers with the same significand, the one whose powers stay in range the longest. */
static kn_object nearest_one(kn_lowerer *lowerer, kn_object x) {
    x = kn_apply1(lowerer, KN_OP_SIGNIFICAND, x);
    kn_object is_near = with_constant(lowerer, KN_OP_LESS, size_of(lowerer, x), M_SQRT2);
    return kn_choose(lowerer, is_near, x, with_constant(lowerer, KN_OP_MULTIPLY, x, 0.5));
}

const kn_tensor *kn_significand_of_power(kn_lowerer *lowerer, const kn_tensor *value,
                                         const kn_tensor *count) {
    kn_object base = nearest_one(lowerer, kn_object_of(value)), times = kn_object_of(count);
    kn_object power = kn_apply2(lowerer, KN_OP_POWER, base, times);
    kn_object exponent =
        kn_apply2(lowerer, KN_OP_MULTIPLY, times, kn_apply1(lowerer, KN_OP_LOG2, size_of(lowerer, base)));
    /* Out of range, the exponent's fraction gives the digits, about as well as `count` multiplications. */
    kn_object fraction =
        kn_apply2(lowerer, KN_OP_SUBTRACT, exponent, kn_apply1(lowerer, KN_OP_FLOOR, exponent));
    kn_object digits = kn_apply2(lowerer, KN_OP_COPYSIGN, kn_apply1(lowerer, KN_OP_EXP2, fraction), power);
    kn_object is_in_range = with_constant(lowerer, KN_OP_LESS, size_of(lowerer, exponent), -DBL_MIN_EXP);
    return kn_apply1(lowerer, KN_OP_SIGNIFICAND, kn_choose(lowerer, is_in_range, power, digits)).tensor;
}
