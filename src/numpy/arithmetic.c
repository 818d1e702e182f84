#include "numpy/lower.h"

static kerna_dtype computing_dtype(kn_type type) {
    return kn_is_half(type) ? KERNA_FLOAT32 : (kerna_dtype)type;
}

static const kn_tensor *widen_weak(kn_lowerer *lowerer, kn_object weak, kerna_dtype dtype) {
    /* A float becomes an integer as an array's elements do. */
    if (weak.type == KN_WEAK_FLOAT && kn_type_is_integer(dtype))
        return kn_tensor_cast(lowerer, kn_weak_slot(lowerer, weak, KERNA_FLOAT64), dtype);
    if (computing_dtype(dtype) == KERNA_FLOAT32) weak = kn_weak_for_float32(lowerer, weak);
    weak = kn_weak_cast(lowerer, weak, kn_is_half(dtype) ? (kn_type)dtype : kn_weak_type(dtype));
    return kn_weak_slot(lowerer, weak, computing_dtype(dtype));
}

kn_object kn_convert(kn_lowerer *lowerer, kn_object term, kn_type type) {
    if (kn_is_weak(type)) return kn_weak_cast(lowerer, term, type);
    const kn_tensor *tensor = term.kind == KN_OBJECT_WEAK ? widen_weak(lowerer, term, type) : term.tensor;
    return kn_object_of(kn_tensor_cast(lowerer, tensor, type));
}

kn_object kn_widen(kn_lowerer *lowerer, kn_object term, kn_type type) {
    if (!kn_is_half(type)) return kn_convert(lowerer, term, type);
    if (term.kind == KN_OBJECT_WEAK) return kn_object_of(widen_weak(lowerer, term, type));
    bool exact = kn_size(term.type) == 1;
    return kn_convert(lowerer, exact ? term : kn_convert(lowerer, term, type), KERNA_FLOAT32);
}

kn_object kn_constant(kn_lowerer *lowerer, kn_object like, double value) {
    kn_object weak = kn_weak_cast(lowerer, kn_weak_real(lowerer, value), kn_weak_type(like.type));
    if (kn_is_weak(like.type)) return weak;
    return kn_object_of(kn_tensor_constant(lowerer, like.type, kn_weak_bits(lowerer, weak, like.type)));
}

kn_object kn_apply(kn_lowerer *lowerer, kn_op op, const kn_object *operands) {
    if (operands[0].kind == KN_OBJECT_WEAK) return kn_weak_apply(lowerer, op, operands);
    const kn_tensor *args[3] = {0};
    for (int i = 0; i < kn_ops[op].arity; i++) args[i] = operands[i].tensor;
    kerna_dtype dtype = kn_ops[op].flags & KN_GIVES_BOOL ? KERNA_BOOL : operands[op == KN_OP_WHERE].type;
    return kn_object_of(kn_tensor_map(lowerer, op, dtype, args));
}

bool kn_pin_less(kn_lowerer *lowerer, kn_object a, kn_object b) {
    return kn_weak_pin(lowerer, kn_apply2(lowerer, KN_OP_LESS, a, b)).integer;
}
