/* The reductions that are one primitive, give or take casts and the handling of NaN. */
#include "numpy/reductions.h"

#include "ir/view.h"
#include "numpy/functions.h"
#include "numpy/integer_products.h"
#include "numpy/requirements.h"
#include "numpy/selections.h"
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

/* The argument where=, or None if it leaves nothing out. */
static kn_object read_where(kn_lowerer *lowerer, kn_object where, const kn_tensor *x) {
    if (!kn_given(where) || (where.kind == KN_OBJECT_WEAK && kn_as_flag(lowerer, where, "where")))
        return (kn_object){0};
    const kn_tensor *mask = kn_as_array(lowerer, where);
    if (mask->dtype != KERNA_BOOL)
        kn_reject(lowerer, KERNA_ERROR_TYPE, "the where of %s must hold bools, not %s", kn_callee(lowerer),
                  kn_type_name(mask->dtype));
    if (!kn_broadcasts_to(mask, x->shape, x->rank))
        kn_reject(lowerer, KERNA_ERROR_VALUE, "in %s, where has the shape %s, which does not broadcast to %s",
                  kn_callee(lowerer), kn_shape_text(lowerer, mask), kn_shape_text(lowerer, x));
    return kn_object_of(mask);
}

kn_reduced kn_read_reduced(kn_lowerer *lowerer, const kn_object *args) {
    bool is_selection = args[0].kind == KN_OBJECT_SELECTION;
    const kn_tensor *x = is_selection ? args[0].selection->values : kn_as_tensor(lowerer, args[0]);
    kn_object where = read_where(lowerer, kn_argument(lowerer, args, "where"), x);
    if (is_selection) {
        kn_object mask = kn_object_of(kn_aligned_mask(lowerer, args[0].selection));
        where = kn_given(where) ? kn_apply2(lowerer, KN_OP_AND, where, mask) : mask;
    }
    if (kn_given(where))
        where = kn_object_of(kn_tensor_broadcast(&lowerer->builder, where.tensor, x->shape, x->rank));
    return (kn_reduced){kn_object_of(x), where};
}

/* An infinity stands for an integer dtype's lowest or highest value. */
kn_object kn_replace_others(kn_lowerer *lowerer, kn_object x, kn_object kept, double value) {
    if (!kn_given(kept)) return x;
    kn_number number = kn_is_float(x.type) ? kn_real(value)
                       : isinf(value)      ? (kn_number){value < 0 ? kn_lowest(x.type) : kn_highest(x.type)}
                                           : (kn_number){(int64_t)value};
    return kn_choose(lowerer, kept, x, kn_object_of(kn_tensor_number(&lowerer->builder, x.type, number)));
}

/* The argument initial= as a tensor of this dtype, or None. */
static kn_object read_initial(kn_lowerer *lowerer, const kn_object *args, kerna_dtype dtype) {
    kn_object initial = kn_argument(lowerer, args, "initial");
    if (!kn_given(initial)) return initial;
    if (initial.kind != KN_OBJECT_TENSOR || initial.tensor->rank > 0) kn_as_weak(lowerer, initial, "initial");
    return kn_convert_as_element(lowerer, initial, dtype);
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
    kn_reduced given = kn_read_reduced(lowerer, args);
    kn_object x = kn_replace_others(lowerer, given.x, given.where, sums ? 0 : 1);
    uint64_t axes = reduced_axes(lowerer, x, args[1]);
    kerna_dtype dtype = kn_as_dtype(lowerer, args[2]);
    if (!dtype) dtype = kn_total_dtype(x.type);
    if (skips_nan(lowerer, x)) x = kn_replace_nan(lowerer, kn_widen(lowerer, x, x.type), sums ? 0 : 1);
    kn_object total =
        sums ? kn_sum(lowerer, x, axes, dtype) : multiply_along(lowerer, kn_widen(lowerer, x, dtype), axes);
    kn_object initial = read_initial(lowerer, args, dtype);
    if (kn_given(initial)) {
        kn_op on_bools = sums ? KN_OP_OR : KN_OP_AND, on_numbers = sums ? KN_OP_ADD : KN_OP_MULTIPLY;
        total = kn_apply_in(lowerer, total.type, dtype == KERNA_BOOL ? on_bools : on_numbers, initial, total);
    }
    return kn_finish_reduction(lowerer, args, total, axes, dtype);
}

/* In a dtype that the primitives can compare. */
static kn_object ordered(kn_lowerer *lowerer, kn_object x) {
    return kn_widen(lowerer, x, x.type == KERNA_BOOL ? KERNA_UINT8 : x.type);
}

/* Without initial=, a minimum or maximum needs an element. Only a selection's are counted at run time. */
static kn_object require_elements(kn_lowerer *lowerer, const kn_object *args, kn_object best) {
    if (kn_given(read_where(lowerer, kn_argument(lowerer, args, "where"),
                            kn_read_reduced(lowerer, args).x.tensor)))
        kn_reject(lowerer, KERNA_ERROR_VALUE,
                  "%s has no identity, so with where= it needs initial=", kn_callee(lowerer));
    if (args[0].kind != KN_OBJECT_SELECTION) return best;
    const kn_tensor *any = kn_any_true(lowerer, args[0].selection->mask);
    return kn_object_of(kn_require(lowerer, any, KN_FAULT_EMPTY_SELECTION, best.tensor));
}

/* min and max. Those that skip NaN still give it where there is nothing else. */
static kn_object lower_extreme(kn_lowerer *lowerer, const kn_object *args) {
    kn_reduction reduction = lowerer->builtin->variant;
    double worst = reduction == KN_REDUCE_MIN ? INFINITY : -INFINITY;
    kn_reduced given = kn_read_reduced(lowerer, args);
    kn_object x = ordered(lowerer, given.x), initial = read_initial(lowerer, args, given.x.type);
    uint64_t axes = reduced_axes(lowerer, x, args[1]);
    if (kn_given(initial)) initial = ordered(lowerer, initial);
    if (kn_given(initial) && kn_count_along(x.tensor, axes) == 0) {
        kn_object everywhere = filled(lowerer, x.tensor, axes, KERNA_BOOL, true);
        return kn_finish_reduction(lowerer, args, kn_choose(lowerer, everywhere, initial, initial), axes,
                                   given.x.type);
    }
    bool skips = skips_nan(lowerer, x);
    x = kn_replace_others(lowerer, x, given.where, skips ? NAN : worst);
    kn_object best =
        kn_reduce(lowerer, reduction, skips ? kn_replace_nan(lowerer, x, worst) : x, axes, x.type);
    if (kn_given(initial))
        best = kn_apply2(lowerer, kn_combining_ops[reduction], best,
                         skips ? kn_replace_nan(lowerer, initial, worst) : initial);
    else
        best = require_elements(lowerer, args, best);
    if (skips) {
        kn_object found =
            kn_reduce(lowerer, KN_REDUCE_ANY, kn_apply2(lowerer, KN_OP_EQUAL, x, x), axes, KERNA_BOOL);
        if (kn_given(initial))
            found = kn_apply2(lowerer, KN_OP_OR, found, kn_apply2(lowerer, KN_OP_EQUAL, initial, initial));
        best = kn_choose(lowerer, found, best, kn_constant(lowerer, x, NAN));
    }
    return kn_finish_reduction(lowerer, args, best, axes, given.x.type);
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
    kn_object truths[KN_MAX_PARAMETERS];
    memcpy(truths, args, sizeof truths);
    /* A weak integer may be too large for any dtype. */
    if (args[0].kind == KN_OBJECT_WEAK) truths[0] = kn_convert(lowerer, args[0], KERNA_BOOL);
    kn_reduced given = kn_read_reduced(lowerer, truths);
    kn_object x = kn_replace_others(lowerer, kn_convert(lowerer, given.x, KERNA_BOOL), given.where,
                                    reduction == KN_REDUCE_ALL);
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

#define TOTAL {"x", "axis", "dtype", "out", "keepdims", "initial", "where"}, 1, lower_total
#define EXTREME {"x", "axis", "out", "keepdims", "initial", "where"}, 1, lower_extreme
#define POSITION {"x", "axis", "out", "keepdims"}, 1, lower_position
#define TRUTHS {"x", "axis", "out", "keepdims", "where"}, 1, lower_truths

const kn_builtin kn_reduction_builtins[] = {
    {{"sum"}, TOTAL, KN_REDUCE_SUM},
    {{"nansum"}, TOTAL, KN_REDUCE_SUM, KN_SKIPS_NAN},
    {{"prod"}, TOTAL, KN_REDUCE_PROD},
    {{"nanprod"}, TOTAL, KN_REDUCE_PROD, KN_SKIPS_NAN},
    {{"min", "amin"}, EXTREME, KN_REDUCE_MIN},
    {{"max", "amax"}, EXTREME, KN_REDUCE_MAX},
    {{"nanmin"}, EXTREME, KN_REDUCE_MIN, KN_SKIPS_NAN},
    {{"nanmax"}, EXTREME, KN_REDUCE_MAX, KN_SKIPS_NAN},
    {{"argmin"}, POSITION, KN_REDUCE_ARGMIN},
    {{"argmax"}, POSITION, KN_REDUCE_ARGMAX},
    {{"any"}, TRUTHS, KN_REDUCE_ANY},
    {{"all"}, TRUTHS, KN_REDUCE_ALL},
    {{"count_nonzero"}, {"x", "axis", "keepdims"}, 1, lower_truths, KN_REDUCE_SUM},
    {{"sum_to"}, {"x", "like"}, 2, lower_sum_to},
    {{0}},
};
