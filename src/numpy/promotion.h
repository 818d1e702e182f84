/* NumPy 2's rules for the type of a result. */
#pragma once

#include "ir/number.h"

/* As messages name it: a dtype, or Python's "int" or "float". */
const char *kn_type_name(kn_type type);

/* Weak only if both are. */
kn_type kn_promote(kn_type a, kn_type b);
/* The narrowest float that holds the type's values, or else float64. */
kn_type kn_float_type(kn_type type);

/* NumPy's same_kind rule. */
static inline bool kn_casts_same_kind(kn_type from, kn_type to) {
    return kn_type_kind(from) <= kn_type_kind(to);
}
