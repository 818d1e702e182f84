#include "numpy/promotion.h"

kerna_dtype kn_strong_type(kn_type type) {
    switch (type) {
    case KN_WEAK_BOOL: return KERNA_BOOL;
    case KN_WEAK_INT: return KERNA_INT64;
    case KN_WEAK_FLOAT: return KERNA_FLOAT64;
    default: return (kerna_dtype)type;
    }
}

kn_type kn_weak_type(kn_type type) {
    return kn_type_is_float(type) ? KN_WEAK_FLOAT : kn_type_is_bool(type) ? KN_WEAK_BOOL : KN_WEAK_INT;
}

kn_kind kn_type_kind(kn_type type) {
    return kn_dtypes[kn_strong_type(type)].kind;
}

const char *kn_type_name(kn_type type) {
    return type == KN_WEAK_INT     ? "int"
           : type == KN_WEAK_FLOAT ? "float"
                                   : kn_dtypes[kn_strong_type(type)].name;
}

kn_type kn_float_type(kn_type type) {
    if (kn_is_weak(type)) return KN_WEAK_FLOAT;
    if (kn_is_float(type)) return type;
    return kn_size(type) == 1 ? KERNA_FLOAT16 : kn_size(type) == 2 ? KERNA_FLOAT32 : KERNA_FLOAT64;
}

/* `low` is of the same kind as `high` or a lower one. */
static kerna_dtype promote_dtypes(kerna_dtype low, kerna_dtype high) {
    if (low == KERNA_BOOL) return high;
    if (kn_is_float(high) && !kn_is_float(low))
        low = kn_size(low) == 1 ? high : (kerna_dtype)kn_float_type(low);
    if (kn_is_signed(high) && !kn_is_signed(low)) {
        if (low == KERNA_UINT64) return KERNA_FLOAT64;
        low = kn_dtype_of(KN_KIND_SIGNED, 2 * kn_size(low));
    }
    if (low != high && kn_is_half(low) && kn_is_half(high)) return KERNA_FLOAT32;
    return kn_size(low) > kn_size(high) ? low : high;
}

kn_type kn_promote(kn_type a, kn_type b) {
    if (a == b) return a;
    if (a > b) return kn_promote(b, a);
    if (kn_is_weak(a)) return b;
    if (kn_is_weak(b)) return b <= kn_weak_type(a) ? a : (kn_type)kn_strong_type(b);
    return (kn_type)(kn_type_kind(a) <= kn_type_kind(b) ? promote_dtypes(a, b) : promote_dtypes(b, a));
}
