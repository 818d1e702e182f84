/* Functions that depend on how numbers are stored: their bits, and the two parts of a complex number. */
#include "ir/view.h"
#include "numpy/composition.h"
#include "numpy/functions.h"

/* A bool's byte is 0 or 1, so a cast serves for those. */
static kn_object reinterpret(kn_lowerer *lowerer, kn_object x, kerna_dtype dtype) {
    if (x.type == dtype || x.type == KERNA_BOOL || dtype == KERNA_BOOL) return kn_convert(lowerer, x, dtype);
    return kn_object_of(kn_tensor_map(&lowerer->builder, KN_OP_BITCAST, dtype, &x.tensor));
}

static kn_object lower_view(kn_lowerer *lowerer, const kn_object *args) {
    kerna_dtype dtype = kn_as_dtype(lowerer, args[1]);
    const kn_tensor *x = kn_as_tensor(lowerer, args[0]);
    if (!dtype) return kn_object_of(x);
    if (kn_size(dtype) != kn_size(x->dtype))
        kn_reject(lowerer, KERNA_ERROR_UNSUPPORTED,
                  "view takes only a dtype of the same size, and %s is not that of %s", kn_type_name(dtype),
                  kn_type_name(x->dtype));
    return reinterpret(lowerer, kn_object_of(kn_mark_dense(&lowerer->analysis, x)), dtype);
}

static kn_object as_dense_float(kn_lowerer *lowerer, kn_object x, kerna_dtype dtype) {
    return kn_object_of(kn_mark_dense(&lowerer->analysis, kn_convert(lowerer, x, dtype).tensor));
}

/* Floats of one sign are ordered as their bits are, so the next one away from zero has the next integer. */
static kn_object lower_nextafter(kn_lowerer *lowerer, const kn_object *args) {
    /* copysign has the same rule for its dtype. */
    kerna_dtype dtype = kn_strong_type(kn_compose2(lowerer, "copysign", args[0], args[1]).type);
    kerna_dtype integer = kn_dtype_of(KN_KIND_SIGNED, kn_size(dtype));
    kn_object from = as_dense_float(lowerer, args[0], dtype), to = as_dense_float(lowerer, args[1], dtype);
    kn_object a = kn_widen(lowerer, from, dtype), b = kn_widen(lowerer, to, dtype),
              zero = kn_constant(lowerer, a, 0);
    kn_object bits = reinterpret(lowerer, from, integer), one = kn_constant(lowerer, bits, 1);

    kn_object rises = kn_apply2(lowerer, KN_OP_LESS, a, b);
    kn_object grows = kn_apply2(lowerer, KN_OP_EQUAL, rises, kn_apply2(lowerer, KN_OP_LESS, zero, a));
    kn_object next =
        kn_apply2(lowerer, KN_OP_ADD, bits, kn_choose(lowerer, grows, one, kn_constant(lowerer, bits, -1)));
    kn_object least = kn_choose(
        lowerer, rises, one,
        kn_convert(lowerer, kn_weak_integer(lowerer, kn_lowest(integer) + 1, KN_FROM_TEXT), integer));
    next = reinterpret(lowerer, kn_choose(lowerer, kn_apply2(lowerer, KN_OP_EQUAL, a, zero), least, next),
                       dtype);

    /* Where neither is less, they are equal or one is NaN. */
    kn_object moves = kn_apply2(lowerer, KN_OP_OR, rises, kn_apply2(lowerer, KN_OP_LESS, b, a));
    return kn_choose(lowerer, moves, next,
                     kn_choose(lowerer, kn_apply2(lowerer, KN_OP_EQUAL, a, a), to, from));
}

static kn_object lower_real(kn_lowerer *lowerer, const kn_object *args) {
    return kn_as_numeric(lowerer, args[0]);
}

static kn_object lower_imag(kn_lowerer *lowerer, const kn_object *args) {
    if (args[0].kind == KN_OBJECT_WEAK) return kn_constant(lowerer, args[0], 0);
    return kn_compose1(lowerer, "zeros_like", args[0]);
}

const kn_builtin kn_format_builtins[] = {
    {{"view"}, {"x", "dtype"}, 1, lower_view},
    {{"nextafter"}, {"x1", "x2"}, 2, lower_nextafter, .has_outer = true},
    {{"real"}, {"val"}, 1, lower_real},
    {{"imag"}, {"val"}, 1, lower_imag},
    {{0}},
};
