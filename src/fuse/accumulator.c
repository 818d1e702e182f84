#include "fuse/accumulator.h"

kn_accumulator kn_accumulator_of(const kn_result *result, const kn_term *terms) {
    kerna_dtype dtype = terms[result->term].dtype;
    kn_accumulator a = {result->reduction, dtype, dtype, KERNA_DTYPE_NONE};
    if (kn_finds_position(result)) {
        a.position_dtype = terms[result->position].dtype;
    } else if (result->keeps_dtype) {
        return a;
    } else if (result->reduction == KN_REDUCE_SUM && kn_is_float(dtype)) {
        a.total_dtype = KERNA_FLOAT64;
        a.is_compensated = kn_keeps_rounding_errors(result->reduction, dtype);
    } else if (result->reduction == KN_REDUCE_SUM) {
        /* A block has at most 2 ** 15 points, so 32 bits hold its sum of 16-bit numbers. */
        kn_kind kind = kn_is_signed(dtype) ? KN_KIND_SIGNED : KN_KIND_UNSIGNED;
        a.block_dtype = kn_dtype_of(kind, kn_size(dtype) <= 2 ? 4 : 8);
        a.total_dtype = kn_dtype_of(kind, 8);
    } else if (result->reduction == KN_REDUCE_PROD && kn_is_float(dtype)) {
        a.total_dtype = KERNA_FLOAT64;
        a.has_exponent = true;
    }
    return a;
}

bool kn_sums_products(const kn_result *result, const kn_term *terms) {
    const kn_term *term = &terms[result->term];
    return result->reduces && result->reduction == KN_REDUCE_SUM && kn_is_float(term->dtype) &&
           term->kind == KN_TERM_OPERATION && term->op == KN_OP_MULTIPLY;
}

kerna_dtype kn_companion_dtype(const kn_accumulator *a) {
    return a->has_exponent ? a->total_dtype : a->position_dtype;
}
