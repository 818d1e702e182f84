/* Means, variances and norms. */
#include "ir/view.h"
#include "numpy/functions.h"
#include "numpy/reductions.h"

#include <math.h>

enum variant { VARIANCE, DEVIATION };

/* Shifting n values by one of them leaves a sum of squares at most n + 1 times the centred one. Up to this
 * n, float64's 29 bits beyond float32 absorb that cancellation, so the variance is accurate and not negative.
 */
enum { LONGEST_ONE_PASS = 1 << 25 };

/* The values that a statistic is taken over. */
typedef struct sample {
    kn_object x;       /* with 0 for each element that is skipped */
    kn_object present; /* the elements that are not skipped, or None for all */
    kn_object count;   /* float64, or weak */
    uint64_t axes;
    kerna_dtype dtype; /* of the result */
    bool skips_nan;
} sample;

static sample read_sample(kn_lowerer *lowerer, const kn_object *args) {
    kn_reduced given = kn_read_reduced(lowerer, args);
    const kn_tensor *x = given.x.tensor;
    sample s = {kn_widen(lowerer, given.x, x->dtype), given.where,
                .axes = kn_as_axis_set(lowerer, args[1], x->rank)};
    s.dtype = kn_as_dtype(lowerer, args[2]);
    if (!s.dtype) s.dtype = kn_promote(x->dtype, KN_WEAK_FLOAT);
    s.count = kn_weak_integer(lowerer, kn_count_along(x, s.axes), KN_FROM_SHAPES);
    s.skips_nan = lowerer->builtin->rule == KN_SKIPS_NAN && kn_is_float(x->dtype);
    if (s.skips_nan) {
        kn_object is_number = kn_apply2(lowerer, KN_OP_EQUAL, s.x, s.x);
        s.present = kn_given(s.present) ? kn_apply2(lowerer, KN_OP_AND, s.present, is_number) : is_number;
    }
    if (kn_given(s.present)) {
        s.x = kn_replace_others(lowerer, s.x, s.present, 0);
        s.count = kn_convert(lowerer, kn_sum(lowerer, s.present, s.axes, KERNA_INT64), KERNA_FLOAT64);
    }
    return s;
}

static kn_object to_float64(kn_lowerer *lowerer, kn_object object) {
    return kn_convert(lowerer, object, KERNA_FLOAT64);
}

static kn_object divide(kn_lowerer *lowerer, kn_object total, kn_object count) {
    return kn_apply2(lowerer, KN_OP_DIVIDE, total, to_float64(lowerer, count));
}

static kn_object square(kn_lowerer *lowerer, kn_object x) {
    return kn_apply2(lowerer, KN_OP_MULTIPLY, x, x);
}

/* A float64 sum, as accurate as `dtype` needs. */
static kn_object wide_sum(kn_lowerer *lowerer, kn_object x, uint64_t axes, kerna_dtype dtype) {
    if (x.type == KERNA_FLOAT32 && dtype != KERNA_FLOAT64 && kn_is_float(dtype))
        return kn_reduce(lowerer, KN_REDUCE_SUM, x, axes, KERNA_FLOAT64);
    /* Small integers add up exactly, and faster than floats. */
    if (kn_size(x.type) <= 2 && kn_is_float(dtype))
        dtype = kn_type_kind(x.type) == KN_KIND_UNSIGNED ? KERNA_UINT64 : KERNA_INT64;
    else if (kn_is_float(dtype))
        dtype = KERNA_FLOAT64;
    return to_float64(lowerer, kn_sum(lowerer, x, axes, dtype));
}

static kn_object lower_mean(kn_lowerer *lowerer, const kn_object *args) {
    sample s = read_sample(lowerer, args);
    kn_object mean = divide(lowerer, wide_sum(lowerer, s.x, s.axes, s.dtype), s.count);
    return kn_finish_reduction(lowerer, args, mean, s.axes, s.dtype);
}

/* sum((x - mean) ** 2) */
static kn_object centred_squares_in_two_passes(kn_lowerer *lowerer, const sample *s) {
    kn_object mean = divide(lowerer, wide_sum(lowerer, s->x, s->axes, KERNA_FLOAT64), s->count);
    kn_object deviation = kn_apply2(lowerer, KN_OP_SUBTRACT, to_float64(lowerer, s->x), mean);
    if (kn_given(s->present))
        deviation = kn_choose(lowerer, s->present, deviation, kn_constant(lowerer, mean, 0));
    return kn_sum(lowerer, square(lowerer, deviation), s->axes, KERNA_FLOAT64);
}

/* The same as sum(d ** 2) - sum(d) ** 2 / n, where d is x less its first value. */
static kn_object centred_squares_in_one_pass(kn_lowerer *lowerer, const sample *s) {
    const kn_tensor *x = s->x.tensor;
    kn_view view = kn_view_start(&lowerer->builder, x);
    for (int axis = 0; axis < x->rank; axis++)
        kn_view_add_axis(&view, s->axes & kn_axis_bit(axis) ? 1 : x->shape[axis], axis, 1);
    kn_object first = to_float64(lowerer, kn_object_of(kn_view_finish(&view)));
    kn_object shifted = kn_apply2(lowerer, KN_OP_SUBTRACT, to_float64(lowerer, s->x), first);
    kn_object total = kn_sum(lowerer, shifted, s->axes, KERNA_FLOAT64);
    kn_object squares = kn_sum(lowerer, square(lowerer, shifted), s->axes, KERNA_FLOAT64);
    return kn_apply2(lowerer, KN_OP_SUBTRACT, squares, divide(lowerer, square(lowerer, total), s->count));
}

static bool suits_one_pass(kn_lowerer *lowerer, const sample *s) {
    int64_t count = kn_count_along(s->x.tensor, s->axes);
    return s->x.type == KERNA_FLOAT32 && s->dtype != KERNA_FLOAT64 && !kn_given(s->present) &&
           !kn_support_of(&lowerer->analysis, s->x.tensor) && count > 0 && count <= LONGEST_ONE_PASS;
}

/* With no degrees of freedom left, NumPy divides by zero, and gives NaN if it skips NaN. */
static kn_object degrees_of_freedom(kn_lowerer *lowerer, const sample *s, kn_object ddof) {
    kn_type type = kn_given(s->present) || ddof.kind == KN_OBJECT_TENSOR ? KERNA_FLOAT64 : KN_WEAK_FLOAT;
    kn_object left = kn_convert(lowerer, s->count, type);
    if (!kn_given(ddof)) return left;
    left = kn_apply2(lowerer, KN_OP_SUBTRACT, left, kn_convert(lowerer, ddof, type));
    kn_object any_left = kn_apply2(lowerer, KN_OP_LESS, kn_constant(lowerer, left, 0), left);
    return kn_choose(lowerer, any_left, left, kn_constant(lowerer, left, s->skips_nan ? NAN : 0));
}

static kn_object lower_variance(kn_lowerer *lowerer, const kn_object *args) {
    sample s = read_sample(lowerer, args);
    if (!kn_is_float(s.dtype))
        kn_reject(lowerer, KERNA_ERROR_TYPE, "the dtype of %s must be a float, not %s", kn_callee(lowerer),
                  kn_type_name(s.dtype));
    kn_object ddof = kn_argument(lowerer, args, "ddof");
    if (kn_given(ddof) && (ddof.kind != KN_OBJECT_TENSOR || ddof.tensor->rank > 0))
        kn_as_weak(lowerer, ddof, "ddof");
    kn_object squares = suits_one_pass(lowerer, &s) ? centred_squares_in_one_pass(lowerer, &s)
                                                    : centred_squares_in_two_passes(lowerer, &s);
    kn_object result = divide(lowerer, squares, degrees_of_freedom(lowerer, &s, ddof));
    if (lowerer->builtin->variant == DEVIATION) result = kn_apply1(lowerer, KN_OP_SQRT, result);
    return kn_finish_reduction(lowerer, args, result, s.axes, s.dtype);
}

static kn_object raise_to(kn_lowerer *lowerer, kn_object x, double exponent) {
    kn_object weak = kn_weak_real(lowerer, exponent);
    return kn_apply2(lowerer, KN_OP_POWER, x, kn_convert(lowerer, weak, x.type));
}

static kn_object norm(kn_lowerer *lowerer, kn_object x, uint64_t axes, double order) {
    if (order == 2) return kn_apply1(lowerer, KN_OP_SQRT, kn_sum(lowerer, square(lowerer, x), axes, x.type));
    if (order == 0) return kn_sum(lowerer, kn_convert(lowerer, x, KERNA_BOOL), axes, KERNA_INT64);
    kn_object size = kn_apply1(lowerer, KN_OP_ABS, x);
    if (order == 1 || (order == INFINITY && kn_count_along(x.tensor, axes) == 0))
        return kn_sum(lowerer, size, axes, x.type);
    if (isinf(order))
        return kn_reduce(lowerer, order > 0 ? KN_REDUCE_MAX : KN_REDUCE_MIN, size, axes, x.type);
    return raise_to(lowerer, kn_sum(lowerer, raise_to(lowerer, size, order), axes, x.type), 1 / order);
}

static kn_object lower_vector_norm(kn_lowerer *lowerer, const kn_object *args) {
    kn_object x = kn_object_of(kn_as_tensor(lowerer, args[0])), ord = kn_argument(lowerer, args, "ord");
    uint64_t axes = kn_as_axis_set(lowerer, kn_argument(lowerer, args, "axis"), x.tensor->rank);
    double order = 2;
    if (kn_given(ord))
        order =
            kn_weak_pin(lowerer, kn_weak_cast(lowerer, kn_as_weak(lowerer, ord, "ord"), KN_WEAK_FLOAT)).real;
    kerna_dtype dtype = kn_promote(x.type, KN_WEAK_FLOAT);
    return kn_finish_reduction(lowerer, args, norm(lowerer, kn_widen(lowerer, x, dtype), axes, order), axes,
                               dtype);
}

/* Along two axes it is a matrix norm, of which only Frobenius's is also a vector norm. */
static kn_object lower_norm(kn_lowerer *lowerer, const kn_object *args) {
    kn_object ord = args[1], axis = args[2];
    const kn_tensor *x = kn_as_tensor(lowerer, args[0]);
    int count = __builtin_popcountll(kn_as_axis_set(lowerer, axis, x->rank));
    if (count == 2 && ord.kind == KN_OBJECT_STRING && strcmp(ord.text, "fro") == 0) ord = (kn_object){0};
    if (count == 2 && kn_given(ord))
        kn_reject(lowerer, KERNA_ERROR_UNSUPPORTED,
                  "matrix norms other than 'fro' are not supported: give linalg.norm one axis, or use "
                  "linalg.vector_norm");
    if (count != 1 && count != 2 && (kn_given(ord) || kn_given(axis)))
        kn_reject(lowerer, KERNA_ERROR_VALUE, "linalg.norm takes one or two axes, not %d of the shape %s",
                  count, kn_shape_text(lowerer, x));
    return lower_vector_norm(lowerer, (kn_object[KN_MAX_PARAMETERS]){kn_object_of(x), ord, axis, args[3]});
}

#define MEAN {"x", "axis", "dtype", "out", "keepdims", "where"}, 1, lower_mean
#define SPREAD {"x", "axis", "dtype", "out", "ddof", "keepdims", "where"}, 1, lower_variance

const kn_builtin kn_statistics_builtins[] = {
    {{"mean"}, MEAN},
    {{"nanmean"}, MEAN, .rule = KN_SKIPS_NAN},
    {{"var"}, SPREAD, VARIANCE},
    {{"std"}, SPREAD, DEVIATION},
    {{"nanvar"}, SPREAD, VARIANCE, KN_SKIPS_NAN},
    {{"nanstd"}, SPREAD, DEVIATION, KN_SKIPS_NAN},
    {{"linalg.norm"}, {"x", "ord", "axis", "keepdims"}, 1, lower_norm},
    {{"linalg.vector_norm"}, {"x", "axis", "keepdims", "ord"}, 1, lower_vector_norm},
    {{0}},
};
