#include "numpy/promotion.h"

const char *kn_type_name(kn_type type) {
    if (type == KN_WEAK_INT) return "int";
    if (type == KN_WEAK_FLOAT) return "float";
    return kn_dtypes[kn_strong_type(type)].name;
}

kn_type kn_float_type(kn_type type) {
    if (kn_is_weak(type)) return KN_WEAK_FLOAT;
    if (kn_is_float(type)) return type;
    return kn_dtype_of(KN_KIND_FLOAT, KN_MIN(2 * kn_size(type), kn_size(KERNA_FLOAT64)));
}

/* Kinds rise from bool through unsigned and signed to float. `low` is of the same kind as `high` or a lower
 * one. It becomes a dtype of the higher kind that holds its values, and the wider of the two wins. */
static kerna_dtype promote_dtypes(kerna_dtype low, kerna_dtype high) {
    if (low == KERNA_BOOL) return high;
    if (kn_is_float(high) && !kn_is_float(low)) {
        if (kn_size(low) == 1) return high; /* every float holds a byte */
        low = (kerna_dtype)kn_float_type(low);
    }
    if (kn_is_signed(high) && !kn_is_signed(low)) {
        if (low == KERNA_UINT64) return KERNA_FLOAT64;
        low = kn_dtype_of(KN_KIND_SIGNED, 2 * kn_size(low));
    }
    if (low != high && kn_is_half(low) && kn_is_half(high)) return KERNA_FLOAT32;
    return kn_size(low) > kn_size(high) ? low : high;
}

/* A weak number takes the dtype, unless it is of a higher kind. The weak types are numbered in that order. */
static kn_type promote_with_weak(kerna_dtype dtype, kn_type weak) {
    return weak <= kn_weak_type(dtype) ? dtype : kn_strong_type(weak);
}

kn_type kn_promote(kn_type a, kn_type b) {
    if (a == b) return a;
    if (kn_is_weak(a) && kn_is_weak(b)) return KN_MAX(a, b);
    if (kn_is_weak(a)) return promote_with_weak(b, a);
    if (kn_is_weak(b)) return promote_with_weak(a, b);
    return (kn_type)(kn_type_kind(a) <= kn_type_kind(b) ? promote_dtypes(a, b) : promote_dtypes(b, a));
}
