/* Running sums, products and extremes. A row's `variant` is the reduction that runs along the axis. */
#include "numpy/composition.h"
#include "numpy/edges.h"
#include "numpy/functions.h"
#include "numpy/reductions.h"

static kerna_dtype result_dtype(const kn_lowerer *lowerer, const kn_object *args, const kn_tensor *x) {
    kn_reduction reduction = lowerer->builtin->variant;
    kerna_dtype given = kn_as_dtype(lowerer, kn_argument(lowerer, args, "dtype"));
    if (reduction != KN_REDUCE_ANY && reduction != KN_REDUCE_ALL)
        return given ? given : kn_counts_repeats(reduction) ? kn_total_dtype(x->dtype) : x->dtype;
    if (given && given != KERNA_BOOL)
        kn_reject(lowerer, KERNA_ERROR_TYPE, "%s gives bools, not %s", kn_callee(lowerer),
                  kn_type_name(given));
    return KERNA_BOOL;
}

static const kn_tensor *scan(kn_lowerer *lowerer, const kn_object *args, const kn_tensor *x, int axis) {
    kn_reduction reduction = lowerer->builtin->variant;
    kerna_dtype dtype = result_dtype(lowerer, args, x);
    kn_object values = kn_object_of(x);
    if (lowerer->builtin->rule == KN_SKIPS_NAN && kn_is_float(x->dtype))
        values =
            kn_replace_nan(lowerer, kn_widen(lowerer, values, x->dtype), reduction == KN_REDUCE_SUM ? 0 : 1);
    values = kn_widen(lowerer, values, dtype);
    if (dtype == KERNA_BOOL) { /* bools are scanned as the bytes 0 and 1 */
        bool needs_all =
            reduction == KN_REDUCE_PROD || reduction == KN_REDUCE_MIN || reduction == KN_REDUCE_ALL;
        reduction = needs_all ? KN_REDUCE_MIN : KN_REDUCE_MAX;
        values = kn_convert(lowerer, values, KERNA_UINT8);
    }
    kn_builder *builder = &lowerer->builder;
    return kn_tensor_cast(builder, kn_tensor_scan(builder, reduction, values.tensor, axis), dtype);
}

/* cumsum and its kin flatten an array if they are given no axis. */
static kn_object lower_flattening_scan(kn_lowerer *lowerer, const kn_object *args) {
    const kn_tensor *x = kn_as_dense(lowerer, args[0]);
    if (!kn_given(args[1]) || x->rank == 0) x = kn_flatten(lowerer, x);
    return kn_object_of(
        scan(lowerer, args, x, kn_given(args[1]) ? kn_as_axis(lowerer, args[1], x->rank) : 0));
}

static kn_object lower_cumulative(kn_lowerer *lowerer, const kn_object *args) {
    const kn_tensor *x = kn_as_dense(lowerer, args[0]);
    if (x->rank == 0) x = kn_flatten(lowerer, x);
    if (x->rank > 1 && !kn_given(args[1]))
        kn_reject(lowerer, KERNA_ERROR_VALUE, "%s needs an axis for the shape %s", kn_callee(lowerer),
                  kn_shape_text(lowerer, x));
    int axis = kn_given(args[1]) ? kn_as_axis(lowerer, args[1], x->rank) : 0;
    const kn_tensor *running = scan(lowerer, args, x, axis);
    if (!kn_as_flag(lowerer, args[4], "include_initial")) return kn_object_of(running);
    if (lowerer->builtin->variant == KN_REDUCE_SUM)
        return kn_object_of(
            kn_extend(lowerer, running, axis, (kn_padding){-1, x->shape[axis] + 1, KN_EDGE_FILL}));
    const kn_tensor *one = kn_uniform(lowerer, running->dtype, 1, NULL, 0);
    return kn_object_of(kn_surround(lowerer, running, axis, 1, 0, one));
}

static kn_object lower_accumulate(kn_lowerer *lowerer, const kn_object *args) {
    const kn_tensor *x = kn_as_dense(lowerer, args[0]);
    if (x->rank == 0)
        kn_reject(lowerer, KERNA_ERROR_TYPE, "%s needs an array that has an axis", kn_callee(lowerer));
    if (x->rank > 1 && !kn_given(args[1]) && kn_is_passed(lowerer, 1))
        kn_reject(lowerer, KERNA_ERROR_VALUE, "%s takes one axis, not None", kn_callee(lowerer));
    return kn_object_of(
        scan(lowerer, args, x, kn_given(args[1]) ? kn_as_axis(lowerer, args[1], x->rank) : 0));
}

#define FLATTENING {"x", "axis", "dtype", "out"}, 1, lower_flattening_scan
#define CUMULATIVE {"x", "axis", "dtype", "out", "include_initial"}, 1, lower_cumulative
#define ACCUMULATE {"x", "axis", "dtype", "out"}, 1, lower_accumulate

const kn_builtin kn_scan_builtins[] = {
    {{"cumsum"}, FLATTENING, KN_REDUCE_SUM},
    {{"cumprod"}, FLATTENING, KN_REDUCE_PROD},
    {{"nancumsum"}, FLATTENING, KN_REDUCE_SUM, KN_SKIPS_NAN},
    {{"nancumprod"}, FLATTENING, KN_REDUCE_PROD, KN_SKIPS_NAN},
    {{"cumulative_sum"}, CUMULATIVE, KN_REDUCE_SUM},
    {{"cumulative_prod"}, CUMULATIVE, KN_REDUCE_PROD},
    {{"add.accumulate"}, ACCUMULATE, KN_REDUCE_SUM},
    {{"multiply.accumulate"}, ACCUMULATE, KN_REDUCE_PROD},
    {{"minimum.accumulate"}, ACCUMULATE, KN_REDUCE_MIN},
    {{"maximum.accumulate"}, ACCUMULATE, KN_REDUCE_MAX},
    {{"logical_or.accumulate"}, ACCUMULATE, KN_REDUCE_ANY},
    {{"logical_and.accumulate"}, ACCUMULATE, KN_REDUCE_ALL},
    {{0}},
};
