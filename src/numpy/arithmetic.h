/* Arithmetic on objects that are weak numbers or tensors. It is done at once if all of them are weak. */
#pragma once

#include "numpy/weak.h"

/* As NumPy's astype, except that a weak integer must fit. */
kn_object kn_convert(kn_lowerer *lowerer, kn_object object, kn_type type);
/* The same, and then in float32 if the type is a 16-bit float, since no operation computes in those. */
kn_object kn_widen(kn_lowerer *lowerer, kn_object object, kn_type type);
/* A number of the same type as `like`, compiled in. */
kn_object kn_constant(kn_lowerer *lowerer, kn_object like, double value);
/* The operands have types that the operation takes, and all or none of them are weak. Raises unless their
 * shapes broadcast together. */
kn_object kn_apply(kn_lowerer *lowerer, kn_op op, const kn_object *operands);
/* One operation as NumPy does it in `type`, rounding included. `b` is None for a unary one. */
kn_object kn_apply_in(kn_lowerer *lowerer, kn_type type, kn_op op, kn_object a, kn_object b);
/* As when NumPy stores it in an array: like kn_convert, but the whole part of a weak float must fit too. */
kn_object kn_convert_as_element(kn_lowerer *lowerer, kn_object object, kerna_dtype dtype);
/* Whether `a < b`, for weak integers. The lowering may rest on the answer. */
bool kn_pin_less(kn_lowerer *lowerer, kn_object a, kn_object b);

static inline kn_object kn_apply1(kn_lowerer *lowerer, kn_op op, kn_object a) {
    return kn_apply(lowerer, op, (kn_object[3]){a});
}

static inline kn_object kn_apply2(kn_lowerer *lowerer, kn_op op, kn_object a, kn_object b) {
    return kn_apply(lowerer, op, (kn_object[3]){a, b});
}

static inline kn_object kn_choose(kn_lowerer *lowerer, kn_object condition, kn_object a, kn_object b) {
    return kn_apply(lowerer, KN_OP_WHERE, (kn_object[3]){condition, a, b});
}

/* Whether NumPy broadcasts two shapes together along all but their last `skipped` axes. */
bool kn_broadcast_together(const kn_tensor *a, const kn_tensor *b, int skipped);
