/* Statistics that are made of other reductions: average, ptp and cov. */
#include "ir/view.h"
#include "numpy/composition.h"
#include "numpy/functions.h"
#include "numpy/joins.h"
#include "numpy/products.h"
#include "numpy/reductions.h"

static kn_object lower_ptp(kn_lowerer *lowerer, const kn_object *args) {
    kn_object x = kn_object_of(kn_as_array(lowerer, args[0]));
    kn_object highest = kn_compose_reduction(lowerer, "max", x, args[1]);
    kn_object range =
        kn_compose2(lowerer, "subtract", highest, kn_compose_reduction(lowerer, "min", x, args[1]));
    uint64_t axes = x.tensor->rank ? kn_as_axis_set(lowerer, args[1], x.tensor->rank) : 0;
    return kn_finish_reduction(lowerer, args, range, axes, x.type);
}

/* average */

/* Weights have the shape of `x`, or else its extents along the listed axes, in that order. */
static const kn_tensor *aligned_weights(kn_lowerer *lowerer, const kn_tensor *weights, const kn_tensor *x,
                                        kn_object axis) {
    if (kn_has_shape(weights, x->shape, x->rank)) return weights;
    int axes[KERNA_MAX_RANK], count = kn_given(axis) ? kn_as_axes(lowerer, axis, x->rank, axes) : 0;
    bool fits = kn_given(axis) && count == weights->rank;
    for (int i = 0; fits && i < count; i++) fits = weights->shape[i] == x->shape[axes[i]];
    if (!fits)
        kn_reject(lowerer, kn_given(axis) ? KERNA_ERROR_VALUE : KERNA_ERROR_TYPE,
                  "in average, weights of shape %s fit neither the shape %s nor the axes that are given",
                  kn_shape_text(lowerer, weights), kn_shape_text(lowerer, x));
    kn_view view = kn_view_start(&lowerer->builder, weights);
    while (view.rank < x->rank) kn_view_add_new_axis(&view, 1);
    for (int i = 0; i < count; i++) {
        view.shape[axes[i]] = weights->shape[i];
        view.map.subscripts[i] = kn_subscript_along(axes[i]);
    }
    return kn_view_finish(&view);
}

/* Both keep the reduced axes, with extent 1. */
typedef struct average {
    kn_object value, total_weight;
} average;

static average weighted_average(kn_lowerer *lowerer, kn_object x, kn_object weights, uint64_t axes) {
    kerna_dtype dtype = kn_promote(x.type, weights.type);
    if (!kn_is_float(x.type)) dtype = kn_promote(dtype, KERNA_FLOAT64);
    x = kn_widen(lowerer, x, dtype);
    weights = kn_widen(lowerer, weights, dtype);
    kn_object total = kn_sum(lowerer, kn_apply2(lowerer, KN_OP_MULTIPLY, x, weights), axes, x.type);
    kn_object total_weight = kn_sum(lowerer, weights, axes, x.type);
    return (average){kn_convert(lowerer, kn_apply2(lowerer, KN_OP_DIVIDE, total, total_weight), dtype),
                     total_weight};
}

static average plain_average(kn_lowerer *lowerer, kn_object x, kn_object axis) {
    int64_t count = kn_count_along(x.tensor, kn_as_axis_set(lowerer, axis, x.tensor->rank));
    return (average){kn_compose_reduction(lowerer, "mean", x, axis),
                     kn_weak_integer(lowerer, count, KN_FROM_SHAPES)};
}

static kn_object lower_average(kn_lowerer *lowerer, const kn_object *args) {
    kn_object x = kn_object_of(kn_as_array(lowerer, args[0]));
    uint64_t axes = kn_as_axis_set(lowerer, args[1], x.tensor->rank);
    const kn_tensor *weights =
        kn_given(args[2]) ? aligned_weights(lowerer, kn_as_array(lowerer, args[2]), x.tensor, args[1]) : NULL;
    average found = weights ? weighted_average(lowerer, x, kn_object_of(weights), axes)
                            : plain_average(lowerer, x, args[1]);
    kerna_dtype dtype = found.value.type;
    kn_object result = kn_finish_reduction(lowerer, args, found.value, axes, dtype);
    if (!kn_as_flag(lowerer, args[3], "returned")) return result;
    const kn_tensor *totals =
        kn_tensor_broadcast(&lowerer->builder, kn_convert(lowerer, found.total_weight, dtype).tensor,
                            found.value.tensor->shape, x.tensor->rank);
    const kn_object both[] = {result, kn_finish_reduction(lowerer, args, kn_object_of(totals), axes, dtype)};
    return kn_tuple_of(KN_COPY(lowerer->scratch, both, 2), 2);
}

/* cov */

/* A row for each variable, and a column for each observation. */
static const kn_tensor *as_variables(kn_lowerer *lowerer, const kn_tensor *x, bool transposes,
                                     kerna_dtype dtype) {
    if (x->rank > 2)
        kn_reject(lowerer, KERNA_ERROR_VALUE, "cov takes vectors and matrices, not the shape %s",
                  kn_shape_text(lowerer, x));
    kn_object rows = kn_object_of(kn_tensor_lay_along(&lowerer->builder, x, 2 - x->rank, 2));
    return kn_convert(lowerer, transposes ? kn_compose1(lowerer, "transpose", rows) : rows, dtype).tensor;
}

static const kn_tensor *read_variables(kn_lowerer *lowerer, const kn_object *args) {
    const kn_tensor *x = kn_as_dense(lowerer, args[0]),
                    *y = kn_given(args[1]) ? kn_as_dense(lowerer, args[1]) : NULL;
    bool are_columns = kn_given(args[2]) && !kn_as_flag(lowerer, args[2], "rowvar");
    kerna_dtype dtype = kn_as_dtype(lowerer, kn_argument(lowerer, args, "dtype"));
    if (!dtype) dtype = KERNA_FLOAT64;
    if (!kn_is_float(dtype))
        kn_reject(lowerer, KERNA_ERROR_TYPE, "the dtype of cov must be a float, not %s", kn_type_name(dtype));
    const kn_tensor *parts[2] = {as_variables(lowerer, x, are_columns && x->rank == 2, dtype)};
    if (!y) return parts[0];
    parts[1] = as_variables(lowerer, y, are_columns && y->rank == 2 && y->shape[0] != 1, dtype);
    return kn_concatenate_parts(lowerer, parts, KN_COUNT(parts), 0);
}

/* A row of float64, or None. */
static kn_object read_weights(kn_lowerer *lowerer, kn_object given, const kn_tensor *variables) {
    if (!kn_given(given)) return given;
    const kn_tensor *weights = kn_as_dense(lowerer, given);
    if (!kn_has_shape(weights, &variables->shape[1], 1))
        kn_reject(lowerer, KERNA_ERROR_VALUE,
                  "cov needs a weight for each of %" PRId64 " observations, not the shape %s",
                  variables->shape[1], kn_shape_text(lowerer, weights));
    return kn_convert(lowerer, kn_object_of(kn_tensor_expand(&lowerer->builder, weights, 0)), KERNA_FLOAT64);
}

/* Either may be None, which stands for 1. */
static kn_object weigh(kn_lowerer *lowerer, kn_object a, kn_object b) {
    if (!kn_given(a) || !kn_given(b)) return kn_given(a) ? a : b;
    return kn_compose2(lowerer, "multiply", a, b);
}

static kn_object lower_cov(kn_lowerer *lowerer, const kn_object *args) {
    kn_object x = kn_object_of(read_variables(lowerer, args));
    bool is_biased = kn_as_flag(lowerer, args[3], "bias");
    kn_object ddof = kn_given(args[4]) ? kn_as_weak(lowerer, args[4], "ddof")
                                       : kn_weak_integer(lowerer, is_biased ? 0 : 1, KN_FROM_TEXT);
    kn_object importances = read_weights(lowerer, args[6], x.tensor);
    kn_object weights = weigh(lowerer, read_weights(lowerer, args[5], x.tensor), importances);
    uint64_t observations = kn_axis_bit(1);
    average mean = kn_given(weights) ? weighted_average(lowerer, x, weights, observations)
                                     : plain_average(lowerer, x, kn_weak_integer(lowerer, 1, KN_FROM_TEXT));
    /* The degrees of freedom that the mean has used up count for as much as a typical observation. */
    if (kn_given(importances))
        ddof = weigh(lowerer, ddof, weighted_average(lowerer, importances, weights, observations).value);
    kn_object freedom = kn_compose2(lowerer, "subtract", mean.total_weight, ddof);
    freedom = kn_compose2(lowerer, "maximum", freedom, kn_weak_real(lowerer, 0));

    kn_object centred = kn_convert(lowerer, kn_compose2(lowerer, "subtract", x, mean.value), x.type);
    kn_object columns = kn_compose1(lowerer, "transpose", weigh(lowerer, centred, weights));
    kn_object products = kn_object_of(kn_dot(lowerer, centred.tensor, columns.tensor));
    return kn_compose1(lowerer, "squeeze",
                       weigh(lowerer, products, kn_compose1(lowerer, "reciprocal", freedom)));
}

const kn_builtin kn_average_builtins[] = {
    {{"ptp"}, {"x", "axis", "out", "keepdims"}, 1, lower_ptp},
    {{"average"}, {"x", "axis", "weights", "returned", "keepdims"}, 1, lower_average},
    {{"cov"}, {"x", "y", "rowvar", "bias", "ddof", "fweights", "aweights", "dtype"}, 1, lower_cov},
    {{0}},
};
