/* The reductions that are one primitive, give or take casts and the handling of NaN. */
#include "numpy/reductions.h"

#include "ir/view.h"
#include "numpy/functions.h"
#include "numpy/integer_products.h"
#include "rewrite/sparse/products.h"

#include <math.h>

/* One value throughout the shape that reducing x gives. */
static kn_object filled(kn_lowerer *lowerer, const kn_tensor *x, uint64_t axes, kerna_dtype dtype,
                        double value) {
    int64_t shape[KN_MAX_RANK];
    kn_reduced_shape(x, axes, shape);
    kn_object constant = kn_constant(lowerer, (kn_object){.type = dtype}, value);
    return kn_object_of(kn_tensor_broadcast(&lowerer->builder, constant.tensor, shape, x->rank));
}

kn_object kn_reduce(kn_lowerer *lowerer, kn_reduction reduction, kn_object x, uint64_t axes,
                    kerna_dtype dtype) {
    bool finds = kn_gives_position(reduction);
    if (!axes) return finds ? filled(lowerer, x.tensor, axes, dtype, 0) : kn_convert(lowerer, x, dtype);
    if (kn_count_along(x.tensor, axes) > 0)
        return kn_object_of(kn_tensor_reduce(&lowerer->builder, reduction, dtype, x.tensor, axes));
    if (finds || reduction == KN_REDUCE_MIN || reduction == KN_REDUCE_MAX)
        kn_reject(lowerer, KERNA_ERROR_VALUE,
                  "%s has no answer along an empty axis, and its operand has shape %s", kn_callee(lowerer),
                  kn_shape_text(lowerer, x.tensor));
    double identity = reduction == KN_REDUCE_PROD || reduction == KN_REDUCE_ALL ? 1 : 0;
    return filled(lowerer, x.tensor, axes, dtype, identity);
}

kerna_dtype kn_total_dtype(kerna_dtype dtype) {
    if (kn_is_float(dtype)) return dtype;
    return kn_type_kind(dtype) == KN_KIND_UNSIGNED ? KERNA_UINT64 : KERNA_INT64;
}

kn_object kn_sum(kn_lowerer *lowerer, kn_object x, uint64_t axes, kerna_dtype dtype) {
    const kn_tensor *product = kn_sum_integer_products(lowerer, x.tensor, axes, dtype);
    if (product) return kn_object_of(product);
    if (dtype != kn_total_dtype(x.type) || kn_is_half(dtype)) x = kn_widen(lowerer, x, dtype);
    if (dtype == KERNA_BOOL) return kn_reduce(lowerer, KN_REDUCE_ANY, x, axes, dtype);
    kn_object total = kn_reduce(lowerer, KN_REDUCE_SUM, x, axes, kn_total_dtype(x.type));
    return kn_is_float(dtype) ? total : kn_convert(lowerer, total, dtype);
}

kn_object kn_replace_nan(kn_lowerer *lowerer, kn_object x, double value) {
    return kn_choose(lowerer, kn_apply2(lowerer, KN_OP_EQUAL, x, x), x, kn_constant(lowerer, x, value));
}

kn_object kn_finish_reduction(kn_lowerer *lowerer, const kn_object *args, kn_object result, uint64_t axes,
                              kerna_dtype dtype) {
    result = kn_convert(lowerer, result, dtype);
    if (kn_as_flag(lowerer, kn_argument(lowerer, args, "keepdims"), "keepdims")) return result;
    return kn_object_of(kn_tensor_squeeze(&lowerer->builder, result.tensor, axes));
}

/* NumPy lets these reductions name one axis of a 0-d array. */
static uint64_t reduced_axes(kn_lowerer *lowerer, kn_object x, kn_object axis) {
    bool names_missing_axis = x.tensor->rank == 0 && axis.kind == KN_OBJECT_WEAK;
    uint64_t axes = kn_as_axis_set(lowerer, axis, names_missing_axis ? 1 : x.tensor->rank);
    return names_missing_axis ? 0 : axes;
}

static bool skips_nan(const kn_lowerer *lowerer, kn_object x) {
    return lowerer->builtin->rule == KN_SKIPS_NAN && kn_is_float(x.type);
}

static kn_object multiply_along(kn_lowerer *lowerer, kn_object x, uint64_t axes) {
    bool multiplies = kn_count_along(x.tensor, axes) > 1;
    if (kn_is_float(x.type) && multiplies && kn_support_of(&lowerer->analysis, x.tensor))
        return kn_object_of(kn_sparse_product(&lowerer->builder, x.tensor, axes));
    return kn_reduce(lowerer, x.type == KERNA_BOOL ? KN_REDUCE_ALL : KN_REDUCE_PROD, x, axes, x.type);
}

/* sum and prod */
static kn_object lower_total(kn_lowerer *lowerer, const kn_object *args) {
    bool sums = lowerer->builtin->variant == KN_REDUCE_SUM;
    kn_object x = kn_object_of(kn_as_tensor(lowerer, args[0]));
    uint64_t axes = reduced_axes(lowerer, x, args[1]);
    kerna_dtype dtype = kn_as_dtype(lowerer, args[2]);
    if (!dtype) dtype = kn_total_dtype(x.type);
    if (skips_nan(lowerer, x)) x = kn_replace_nan(lowerer, kn_widen(lowerer, x, x.type), sums ? 0 : 1);
    if (sums) return kn_finish_reduction(lowerer, args, kn_sum(lowerer, x, axes, dtype), axes, dtype);
    kn_object product = multiply_along(lowerer, kn_widen(lowerer, x, dtype), axes);
    return kn_finish_reduction(lowerer, args, product, axes, dtype);
}

/* In a dtype that the primitives can compare. */
static kn_object ordered(kn_lowerer *lowerer, kn_object x) {
    return kn_widen(lowerer, x, x.type == KERNA_BOOL ? KERNA_UINT8 : x.type);
}

/* min and max. Those that skip NaN still give it where there is nothing else. */
static kn_object lower_extreme(kn_lowerer *lowerer, const kn_object *args) {
    kn_reduction reduction = lowerer->builtin->variant;
    kn_object given = kn_object_of(kn_as_tensor(lowerer, args[0])), x = ordered(lowerer, given);
    uint64_t axes = reduced_axes(lowerer, x, args[1]);
    bool skips = skips_nan(lowerer, x);
    kn_object candidates =
        skips ? kn_replace_nan(lowerer, x, reduction == KN_REDUCE_MIN ? INFINITY : -INFINITY) : x;
    kn_object best = kn_reduce(lowerer, reduction, candidates, axes, x.type);
    if (skips) {
        kn_object found =
            kn_reduce(lowerer, KN_REDUCE_ANY, kn_apply2(lowerer, KN_OP_EQUAL, x, x), axes, KERNA_BOOL);
        best = kn_choose(lowerer, found, best, kn_constant(lowerer, x, NAN));
    }
    return kn_finish_reduction(lowerer, args, best, axes, given.type);
}

static kn_object lower_position(kn_lowerer *lowerer, const kn_object *args) {
    kn_object x = ordered(lowerer, kn_object_of(kn_as_tensor(lowerer, args[0])));
    if (kn_is_sequence(args[1]))
        kn_reject(lowerer, KERNA_ERROR_TYPE, "%s takes one axis or None, not %s", kn_callee(lowerer),
                  kn_describe(lowerer, args[1]));
    uint64_t axes = reduced_axes(lowerer, x, args[1]);
    kn_object position = kn_reduce(lowerer, lowerer->builtin->variant, x, axes, KERNA_INT64);
    return kn_finish_reduction(lowerer, args, position, axes, KERNA_INT64);
}

/* any, all and count_nonzero. */
static kn_object lower_truths(kn_lowerer *lowerer, const kn_object *args) {
    kn_reduction reduction = lowerer->builtin->variant;
    kerna_dtype dtype = reduction == KN_REDUCE_SUM ? KERNA_INT64 : KERNA_BOOL;
    kn_object x = kn_convert(lowerer, kn_as_numeric(lowerer, args[0]), KERNA_BOOL);
    uint64_t axes = reduced_axes(lowerer, x, args[1]);
    return kn_finish_reduction(lowerer, args, kn_reduce(lowerer, reduction, x, axes, dtype), axes, dtype);
}

/* Undoes a broadcast, as a gradient needs: sums until the result has the shape of `like`. */
static kn_object lower_sum_to(kn_lowerer *lowerer, const kn_object *args) {
    const kn_tensor *x = kn_as_tensor(lowerer, args[0]);
    int64_t extents[KERNA_MAX_RANK];
    kn_tensor like = {.shape = extents};
    if (kn_is_sequence(args[1]))
        like.rank = kn_as_integers(lowerer, args[1], "an extent", extents);
    else if (kn_as_numeric(lowerer, args[1]).kind == KN_OBJECT_TENSOR)
        like = *args[1].tensor;
    if (!kn_broadcasts_to(&like, x->shape, x->rank))
        kn_reject(lowerer, KERNA_ERROR_VALUE,
                  "sum_to cannot sum the shape %s to %s, which does not broadcast to it",
                  kn_shape_text(lowerer, x), kn_shape_text(lowerer, &like));
    int added = x->rank - like.rank;
    uint64_t leading = kn_axis_bit(added) - 1, axes = leading;
    for (int axis = added; axis < x->rank; axis++)
        if (like.shape[axis - added] != x->shape[axis]) axes |= kn_axis_bit(axis);
    kerna_dtype dtype = kn_total_dtype(x->dtype);
    return kn_finish_reduction(lowerer, args, kn_sum(lowerer, kn_object_of(x), axes, dtype), leading, dtype);
}

#define WITH_DTYPE {"x", "axis", "dtype", "out", "keepdims"}, 1
#define WITHOUT_DTYPE {"x", "axis", "out", "keepdims"}, 1

const kn_builtin kn_reduction_builtins[] = {
    {{"sum"}, WITH_DTYPE, lower_total, KN_REDUCE_SUM},
    {{"nansum"}, WITH_DTYPE, lower_total, KN_REDUCE_SUM, KN_SKIPS_NAN},
    {{"prod"}, WITH_DTYPE, lower_total, KN_REDUCE_PROD},
    {{"nanprod"}, WITH_DTYPE, lower_total, KN_REDUCE_PROD, KN_SKIPS_NAN},
    {{"min", "amin"}, WITHOUT_DTYPE, lower_extreme, KN_REDUCE_MIN},
    {{"max", "amax"}, WITHOUT_DTYPE, lower_extreme, KN_REDUCE_MAX},
    {{"nanmin"}, WITHOUT_DTYPE, lower_extreme, KN_REDUCE_MIN, KN_SKIPS_NAN},
    {{"nanmax"}, WITHOUT_DTYPE, lower_extreme, KN_REDUCE_MAX, KN_SKIPS_NAN},
    {{"argmin"}, WITHOUT_DTYPE, lower_position, KN_REDUCE_ARGMIN},
    {{"argmax"}, WITHOUT_DTYPE, lower_position, KN_REDUCE_ARGMAX},
    {{"any"}, WITHOUT_DTYPE, lower_truths, KN_REDUCE_ANY},
    {{"all"}, WITHOUT_DTYPE, lower_truths, KN_REDUCE_ALL},
    {{"count_nonzero"}, {"x", "axis", "keepdims"}, 1, lower_truths, KN_REDUCE_SUM},
    {{"sum_to"}, {"x", "like"}, 2, lower_sum_to},
    {{0}},
};
