/* NumPy 2's rules for the type of a result. */
#pragma once

#include "ir/number.h"

/* A weak integer counts as signed. */
kn_kind kn_type_kind(kn_type type);
const char *kn_type_name(kn_type type);

static inline bool kn_type_is_float(kn_type type) {
    return kn_type_kind(type) == KN_KIND_FLOAT;
}

static inline bool kn_type_is_bool(kn_type type) {
    return kn_type_kind(type) == KN_KIND_BOOL;
}

static inline bool kn_type_is_integer(kn_type type) {
    return !kn_type_is_float(type) && !kn_type_is_bool(type);
}

/* The weak type of the same kind, and the dtype that a weak type takes when it meets no array. */
kn_type kn_weak_type(kn_type type);
kerna_dtype kn_strong_type(kn_type type);

/* Weak only if both are. */
kn_type kn_promote(kn_type a, kn_type b);
/* The narrowest float that holds the type's values, or else float64. */
kn_type kn_float_type(kn_type type);

/* NumPy's same_kind rule. */
static inline bool kn_casts_same_kind(kn_type from, kn_type to) {
    return kn_type_kind(from) <= kn_type_kind(to);
}
