/* arange. */
#include "numpy/functions.h"

#include <math.h>

/* The bounds are start, stop and step, of one weak type. */
static int64_t range_length(kn_lowerer *lowerer, const kn_object *bounds) {
    kn_object step = bounds[2], length;
    if (kn_weak_pin(lowerer, kn_convert(lowerer, step, KN_WEAK_BOOL)).integer == 0)
        kn_reject(lowerer, KERNA_ERROR_VALUE, "the step of arange is zero");
    kn_object span = kn_apply2(lowerer, KN_OP_SUBTRACT, bounds[1], bounds[0]);
    if (step.type == KN_WEAK_FLOAT) {
        length = kn_apply1(lowerer, KN_OP_CEIL, kn_apply2(lowerer, KN_OP_DIVIDE, span, step));
        if (!isfinite(length.weak->value.real))
            kn_reject(lowerer, KERNA_ERROR_VALUE, "the length of arange is not finite");
    } else { /* -(-span // step) rounds up */
        kn_object backwards =
            kn_apply2(lowerer, KN_OP_FLOOR_DIVIDE, kn_apply1(lowerer, KN_OP_NEGATIVE, span), step);
        length = kn_apply1(lowerer, KN_OP_NEGATIVE, backwards);
    }
    int64_t count = kn_as_integer(lowerer, kn_convert(lowerer, length, KN_WEAK_INT), "a length");
    return KN_MAX(count, 0);
}

/* NumPy stores the first two values in the result's dtype, and spaces the rest by their difference. */
static kn_object spaced(kn_lowerer *lowerer, const kn_tensor *range, kn_object start, kn_object step,
                        kerna_dtype dtype) {
    kn_object has_second =
        kn_weak_new(lowerer, KN_WEAK_BOOL, (kn_number){range->shape[0] > 1}, KN_FROM_SHAPES);
    kn_object next = kn_choose(lowerer, has_second, kn_apply2(lowerer, KN_OP_ADD, start, step), start);
    kn_object first = kn_widen(lowerer, start, dtype), second = kn_widen(lowerer, next, dtype);
    kn_object spacing = kn_apply2(lowerer, KN_OP_SUBTRACT, second, first);
    kn_object count = kn_convert(lowerer, kn_object_of(range), first.type);
    kn_object values =
        kn_apply2(lowerer, KN_OP_ADD, first, kn_apply2(lowerer, KN_OP_MULTIPLY, count, spacing));
    if (!kn_is_float(dtype)) return values;
    return kn_choose(lowerer, kn_apply2(lowerer, KN_OP_EQUAL, count, kn_constant(lowerer, count, 1)), second,
                     values);
}

static kn_object lower_arange(kn_lowerer *lowerer, const kn_object *args) {
    bool starts_at_zero = !kn_given(args[1]) || !kn_given(args[0]);
    kn_object bounds[] = {starts_at_zero ? kn_weak_integer(lowerer, 0, KN_FROM_TEXT) : args[0],
                          kn_given(args[1]) ? args[1] : args[0],
                          kn_given(args[2]) ? args[2] : kn_weak_integer(lowerer, 1, KN_FROM_TEXT)};
    kn_type type = KN_WEAK_INT;
    for (int i = 0; i < 3; i++)
        type = kn_promote(type, kn_as_weak(lowerer, bounds[i], "a bound of arange").type);
    for (int i = 0; i < 3; i++) bounds[i] = kn_convert(lowerer, bounds[i], type);
    kerna_dtype dtype = kn_given(args[3]) ? kn_as_dtype(lowerer, args[3]) : kn_strong_type(type);
    if (dtype == KERNA_BOOL) kn_reject(lowerer, KERNA_ERROR_TYPE, "arange does not make bools");
    const kn_tensor *range = kn_tensor_range(&lowerer->builder, range_length(lowerer, bounds));
    if (starts_at_zero && !kn_given(args[2])) return kn_convert(lowerer, kn_object_of(range), dtype);
    return kn_convert(lowerer, spaced(lowerer, range, bounds[0], bounds[2], dtype), dtype);
}

const kn_builtin kn_range_builtins[] = {
    {{"arange"}, {"start", "stop", "step", "dtype"}, 0, lower_arange},
    {{0}},
};
