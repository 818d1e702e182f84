#include "numpy/arithmetic.h"

static kerna_dtype computing_dtype(kn_type type) {
    return kn_is_half(type) ? KERNA_FLOAT32 : (kerna_dtype)type;
}

/* A weak number as a scalar that holds what `dtype` would, in the dtype that computes for that. */
static const kn_tensor *widen_weak(kn_lowerer *lowerer, kn_object weak, kerna_dtype dtype) {
    /* A float becomes an integer as an array's elements do. */
    if (weak.type == KN_WEAK_FLOAT && kn_type_is_integer(dtype))
        return kn_tensor_cast(&lowerer->builder, kn_weak_slot(lowerer, weak, KERNA_FLOAT64), dtype);
    if (computing_dtype(dtype) == KERNA_FLOAT32) weak = kn_weak_for_float32(lowerer, weak);
    weak = kn_weak_cast(lowerer, weak, kn_is_half(dtype) ? (kn_type)dtype : kn_weak_type(dtype));
    return kn_weak_slot(lowerer, weak, computing_dtype(dtype));
}

kn_object kn_convert(kn_lowerer *lowerer, kn_object object, kn_type type) {
    if (kn_is_weak(type)) return kn_weak_cast(lowerer, object, type);
    const kn_tensor *tensor =
        object.kind == KN_OBJECT_WEAK ? widen_weak(lowerer, object, type) : object.tensor;
    return kn_object_of(kn_tensor_cast(&lowerer->builder, tensor, type));
}

kn_object kn_widen(kn_lowerer *lowerer, kn_object object, kn_type type) {
    if (!kn_is_half(type)) return kn_convert(lowerer, object, type);
    if (object.kind == KN_OBJECT_WEAK) return kn_object_of(widen_weak(lowerer, object, type));
    bool needs_rounding = kn_size(object.type) > 1; /* a 16-bit float holds every byte */
    if (needs_rounding) object = kn_convert(lowerer, object, type);
    return kn_convert(lowerer, object, KERNA_FLOAT32);
}

kn_object kn_constant(kn_lowerer *lowerer, kn_object like, double value) {
    kn_object weak = kn_weak_cast(lowerer, kn_weak_real(lowerer, value), kn_weak_type(like.type));
    if (kn_is_weak(like.type)) return weak;
    return kn_object_of(
        kn_tensor_constant(&lowerer->builder, like.type, kn_weak_bits(lowerer, weak, like.type)));
}

bool kn_broadcast_together(const kn_tensor *a, const kn_tensor *b, int skipped) {
    for (int back = skipped + 1; back <= KN_MIN(a->rank, b->rank); back++) {
        int64_t first = a->shape[a->rank - back], second = b->shape[b->rank - back];
        if (first != second && first != 1 && second != 1) return false;
    }
    return true;
}

kn_object kn_apply(kn_lowerer *lowerer, kn_op op, const kn_object *operands) {
    if (operands[0].kind == KN_OBJECT_WEAK) return kn_weak_apply(lowerer, op, operands);
    const kn_tensor *args[KN_MAX_ARGUMENTS] = {0};
    for (int i = 0; i < kn_ops[op].arity; i++) {
        args[i] = operands[i].tensor;
        for (int earlier = 0; earlier < i; earlier++)
            if (!kn_broadcast_together(args[earlier], args[i], 0))
                kn_reject(lowerer, KERNA_ERROR_VALUE, "in %s, the shapes %s and %s do not broadcast together",
                          kn_callee(lowerer), kn_shape_text(lowerer, args[earlier]),
                          kn_shape_text(lowerer, args[i]));
    }
    return kn_object_of(kn_tensor_apply(&lowerer->builder, op, args));
}

kn_object kn_apply_in(kn_lowerer *lowerer, kn_type type, kn_op op, kn_object a, kn_object b) {
    a = kn_widen(lowerer, a, type);
    b = kn_given(b) ? kn_widen(lowerer, b, type) : a;
    kn_object result = kn_apply(lowerer, op, (kn_object[]){a, b, b});
    return kn_ops[op].flags & KN_GIVES_BOOL ? result : kn_convert(lowerer, result, type);
}

kn_object kn_convert_as_element(kn_lowerer *lowerer, kn_object object, kerna_dtype dtype) {
    if (object.type == KN_WEAK_FLOAT && kn_type_is_integer(dtype))
        object = kn_weak_cast(lowerer, object, KN_WEAK_INT);
    return kn_convert(lowerer, object, dtype);
}

bool kn_pin_less(kn_lowerer *lowerer, kn_object a, kn_object b) {
    return kn_weak_pin(lowerer, kn_weak_apply(lowerer, KN_OP_LESS, (kn_object[3]){a, b})).integer;
}
