#include "rewrite/sparse/products.h"

#include <float.h>
#include <math.h>

/* `op` of the absolute value. */
static const kn_tensor *of_size(kn_builder *builder, kn_op op, const kn_tensor *x) {
    return kn_tensor_unary(builder, op, kn_tensor_unary(builder, KN_OP_ABS, x));
}

static const kn_tensor *times(kn_builder *builder, const kn_tensor *x, double factor) {
    return kn_tensor_binary(builder, KN_OP_MULTIPLY, x, kn_tensor_number(builder, x->dtype, kn_real(factor)));
}

static const kn_tensor *is_smaller(kn_builder *builder, const kn_tensor *x, double limit) {
    const kn_tensor *size = kn_tensor_unary(builder, KN_OP_ABS, x);
    return kn_tensor_binary(builder, KN_OP_LESS, size, kn_tensor_number(builder, x->dtype, kn_real(limit)));
}

const kn_tensor *kn_sparse_product(kn_builder *builder, const kn_tensor *x, uint64_t axes) {
    x = kn_tensor_cast(builder, x, KERNA_FLOAT64);
    const kn_tensor *scaled = kn_tensor_reduce(builder, KN_REDUCE_SCALED_PROD, KERNA_FLOAT64, x, axes);
    const kn_tensor *digits = kn_tensor_unary(builder, KN_OP_SIGNIFICAND, scaled);
    const kn_tensor *whole_log =
        kn_tensor_reduce(builder, KN_REDUCE_SUM, KERNA_FLOAT64, of_size(builder, KN_OP_LOG, x), axes);
    const kn_tensor *missing_log =
        kn_tensor_binary(builder, KN_OP_SUBTRACT, whole_log, of_size(builder, KN_OP_LOG, digits));
    const kn_tensor *exponent = kn_tensor_unary(builder, KN_OP_RINT, times(builder, missing_log, M_LOG2E));
    return kn_tensor_binary(builder, KN_OP_SCALE, digits, exponent);
}

/* Of the numbers with the same significand, the one whose powers stay in range the longest. */
static const kn_tensor *nearest_to_one(kn_builder *builder, const kn_tensor *x) {
    x = kn_tensor_unary(builder, KN_OP_SIGNIFICAND, x);
    const kn_tensor *is_near = is_smaller(builder, x, M_SQRT2);
    return kn_tensor_where(builder, is_near, x, times(builder, x, 0.5));
}

const kn_tensor *kn_significand_of_power(kn_builder *builder, const kn_tensor *value,
                                         const kn_tensor *count) {
    const kn_tensor *base = nearest_to_one(builder, value);
    const kn_tensor *power = kn_tensor_binary(builder, KN_OP_POWER, base, count);
    const kn_tensor *exponent =
        kn_tensor_binary(builder, KN_OP_MULTIPLY, count, of_size(builder, KN_OP_LOG2, base));
    /* Out of range, the exponent's fraction gives the digits, about as well as `count` multiplications. */
    const kn_tensor *fraction =
        kn_tensor_binary(builder, KN_OP_SUBTRACT, exponent, kn_tensor_unary(builder, KN_OP_FLOOR, exponent));
    const kn_tensor *digits =
        kn_tensor_binary(builder, KN_OP_COPYSIGN, kn_tensor_unary(builder, KN_OP_EXP2, fraction), power);
    const kn_tensor *is_in_range = is_smaller(builder, exponent, -DBL_MIN_EXP);
    return kn_tensor_unary(builder, KN_OP_SIGNIFICAND, kn_tensor_where(builder, is_in_range, power, digits));
}
