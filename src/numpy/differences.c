/* diff and gradient. Each takes NumPy's own steps, and so gives its bits. */
#include "ir/view.h"
#include "numpy/composition.h"
#include "numpy/edges.h"
#include "numpy/functions.h"
#include "numpy/joins.h"

/* Each order of diff adds tensors to the program. */
enum { HIGHEST_ORDER = 1000 };

static kn_object part_of(kn_lowerer *lowerer, const kn_tensor *x, int axis, int64_t start, int64_t count) {
    return kn_object_of(kn_slice_axis(lowerer, x, axis, (kn_sliced){start, 1, count}));
}

/* diff */

static const kn_tensor *difference(kn_lowerer *lowerer, const kn_tensor *x, int axis) {
    int64_t count = KN_MAX(x->shape[axis] - 1, 0);
    kn_object later = part_of(lowerer, x, axis, 1, count), earlier = part_of(lowerer, x, axis, 0, count);
    return kn_compose2(lowerer, x->dtype == KERNA_BOOL ? "not_equal" : "subtract", later, earlier).tensor;
}

/* A number is added by a pad, which fuses, and an array by a join. */
static const kn_tensor *attach(kn_lowerer *lowerer, const kn_tensor *x, int axis, const kn_tensor *end,
                               bool goes_first) {
    if (!end) return x;
    end = kn_tensor_cast(&lowerer->builder, end, x->dtype);
    if (end->rank == 0) return kn_surround(lowerer, x, axis, goes_first ? 1 : 0, goes_first ? 0 : 1, end);
    const kn_tensor *parts[] = {goes_first ? end : x, goes_first ? x : end};
    return kn_concatenate_parts(lowerer, parts, KN_COUNT(parts), axis);
}

static kn_object lower_diff(kn_lowerer *lowerer, const kn_object *args) {
    const kn_tensor *x = kn_as_dense(lowerer, args[0]);
    int64_t order = kn_given(args[1]) ? kn_as_count(lowerer, args[1], "the order") : 1;
    if (order == 0) return kn_object_of(x);
    if (x->rank == 0) kn_reject(lowerer, KERNA_ERROR_VALUE, "diff needs an array that has an axis");
    int axis = kn_given(args[2]) ? kn_as_axis(lowerer, args[2], x->rank) : x->rank - 1;
    const kn_tensor *first = kn_given(args[3]) ? kn_as_dense(lowerer, args[3]) : NULL;
    const kn_tensor *last = kn_given(args[4]) ? kn_as_dense(lowerer, args[4]) : NULL;
    kerna_dtype dtype = first ? kn_promote(first->dtype, x->dtype) : x->dtype;
    if (last) dtype = kn_promote(dtype, last->dtype);
    x = attach(lowerer, kn_tensor_cast(&lowerer->builder, x, dtype), axis, first, true);
    x = attach(lowerer, x, axis, last, false);
    if (order >= x->shape[axis]) return part_of(lowerer, x, axis, 0, 0);
    if (order > HIGHEST_ORDER)
        kn_reject(lowerer, KERNA_ERROR_LIMIT, "the order of diff passes the limit of %d", HIGHEST_ORDER);
    for (int64_t i = 0; i < order; i++) x = difference(lowerer, x, axis);
    return kn_object_of(x);
}

/* gradient */

/* One axis of a gradient */
typedef struct slope {
    kn_lowerer *lowerer;
    const kn_tensor *f;
    int axis;
    int64_t extent;
    kn_object spacing;     /* a number, or None for 1 */
    const kn_tensor *gaps; /* between coordinates, laid along the axis; NULL if the spacing is a number */
} slope;

/* Which of three neighbouring points a derivative is taken at */
typedef enum point { FIRST, MIDDLE, LAST } point;

static kn_object plus(const slope *s, kn_object a, kn_object b) {
    return kn_compose2(s->lowerer, "add", a, b);
}

static kn_object minus(const slope *s, kn_object a, kn_object b) {
    return kn_compose2(s->lowerer, "subtract", a, b);
}

static kn_object times(const slope *s, kn_object a, kn_object b) {
    return kn_compose2(s->lowerer, "multiply", a, b);
}

static kn_object over(const slope *s, kn_object a, kn_object b) {
    return kn_compose2(s->lowerer, "divide", a, b);
}

static kn_object negated(const slope *s, kn_object a) {
    return kn_compose1(s->lowerer, "negative", a);
}

static kn_object twice(const slope *s, kn_object a) {
    return times(s, kn_weak_real(s->lowerer, 2), a);
}

static kn_object even_spacing(const slope *s) {
    return kn_given(s->spacing) ? s->spacing : kn_weak_real(s->lowerer, 1);
}

/* The usual case is one expression: with clamped neighbours, only the divisor differs at the two ends. */
static kn_object even_first_order(const slope *s) {
    kn_lowerer *lowerer = s->lowerer;
    const kn_tensor *next = kn_extend(lowerer, s->f, s->axis, (kn_padding){1, s->extent, KN_EDGE_CLAMP});
    const kn_tensor *previous = kn_extend(lowerer, s->f, s->axis, (kn_padding){-1, s->extent, KN_EDGE_CLAMP});
    kn_object rise = minus(s, kn_object_of(next), kn_object_of(previous)), step = even_spacing(s);
    /* Without a spacing it multiplies by a half, which is faster than dividing and has the same bits. */
    kn_object inner = kn_given(s->spacing) ? twice(s, step) : kn_weak_real(lowerer, 0.5);
    kerna_dtype dtype = kn_promote(rise.type, step.type);
    int64_t count = s->extent - 2;
    const kn_tensor *inner_points = kn_uniform(lowerer, KERNA_BOOL, 1, &count, 1);
    const kn_tensor *is_inner =
        kn_extend(lowerer, inner_points, 0, (kn_padding){-1, s->extent, KN_EDGE_FILL});
    is_inner = kn_tensor_lay_along(&lowerer->builder, is_inner, s->axis, s->f->rank);
    kn_object scale = kn_choose(lowerer, kn_object_of(is_inner), kn_convert(lowerer, inner, dtype),
                                kn_convert(lowerer, step, dtype));
    return kn_given(s->spacing) ? over(s, rise, scale) : times(s, rise, scale);
}

/* The weights of three points that are `near` and `far` apart, from the parabola through them. */
static void uneven_weights(const slope *s, point at, kn_object near, kn_object far, kn_object *weights) {
    kn_object both = plus(s, near, far);
    kn_object numerators[][3] = {
        [FIRST] = {negated(s, plus(s, twice(s, near), far)), both, negated(s, near)},
        [MIDDLE] = {negated(s, far), minus(s, far, near), near},
        [LAST] = {far, negated(s, both), plus(s, twice(s, far), near)},
    };
    weights[0] = over(s, numerators[at][0], times(s, near, both));
    weights[1] = over(s, numerators[at][1], times(s, near, far));
    weights[2] = over(s, numerators[at][2], times(s, far, both));
}

/* The derivative from three points, at one end or at all the inner points. */
static kn_object second_order(const slope *s, point at) {
    static const double even_weights[][3] = {[FIRST] = {-1.5, 2, -0.5}, [LAST] = {0.5, -2, 1.5}};
    kn_lowerer *lowerer = s->lowerer;
    int64_t start = at == LAST ? s->extent - 3 : 0, count = at == MIDDLE ? s->extent - 2 : 1;
    kn_object values[3], weights[3];
    for (int i = 0; i < 3; i++) values[i] = part_of(lowerer, s->f, s->axis, start + i, count);
    if (s->gaps) {
        kn_object near = part_of(lowerer, s->gaps, s->axis, start, count);
        uneven_weights(s, at, near, part_of(lowerer, s->gaps, s->axis, start + 1, count), weights);
    } else if (at == MIDDLE) {
        kn_object rise = minus(s, values[2], values[0]);
        return over(s, rise, twice(s, even_spacing(s)));
    } else {
        for (int i = 0; i < 3; i++)
            weights[i] = over(s, kn_weak_real(lowerer, even_weights[at][i]), even_spacing(s));
    }
    kn_object total = times(s, weights[0], values[0]);
    for (int i = 1; i < 3; i++) total = plus(s, total, times(s, weights[i], values[i]));
    return total;
}

/* The derivative at one end, from the two coordinates that are nearest to it. */
static kn_object uneven_first_order(const slope *s, point at) {
    int64_t start = at == LAST ? s->extent - 2 : 0;
    kn_object later = part_of(s->lowerer, s->f, s->axis, start + 1, 1);
    kn_object rise = minus(s, later, part_of(s->lowerer, s->f, s->axis, start, 1));
    return over(s, rise, part_of(s->lowerer, s->gaps, s->axis, start, 1));
}

static kn_object derivative(const slope *s, int64_t edge_order) {
    kn_lowerer *lowerer = s->lowerer;
    if (!s->gaps && edge_order == 1) return kn_convert(lowerer, even_first_order(s), s->f->dtype);
    const kn_tensor *parts[3];
    for (point at = FIRST; at <= LAST; at++) {
        kn_object part = at == MIDDLE || edge_order == 2 ? second_order(s, at) : uneven_first_order(s, at);
        parts[at] = kn_convert(lowerer, part, s->f->dtype).tensor;
    }
    const kn_tensor *all_but_last = kn_surround(lowerer, parts[MIDDLE], s->axis, 1, 0, parts[FIRST]);
    return kn_object_of(kn_surround(lowerer, all_but_last, s->axis, 0, 1, parts[LAST]));
}

static const kn_tensor *integers_as_float64(kn_lowerer *lowerer, const kn_tensor *x) {
    if (x->dtype == KERNA_BOOL)
        kn_reject(lowerer, KERNA_ERROR_TYPE, "gradient does not take bools: cast them with astype");
    return kn_is_float(x->dtype) ? x : kn_tensor_cast(&lowerer->builder, x, KERNA_FLOAT64);
}

static bool is_number(kn_object object) {
    return object.kind == KN_OBJECT_WEAK || (object.kind == KN_OBJECT_TENSOR && object.tensor->rank == 0);
}

static void read_spacing(slope *s, kn_object given) {
    kn_lowerer *lowerer = s->lowerer;
    if (is_number(given)) {
        s->spacing = given;
        return;
    }
    const kn_tensor *coordinates = integers_as_float64(lowerer, kn_as_dense(lowerer, given));
    if (!kn_has_shape(coordinates, &s->extent, 1))
        kn_reject(lowerer, KERNA_ERROR_VALUE,
                  "in gradient, axis %d needs a spacing or %" PRId64 " coordinates, not the shape %s",
                  s->axis, s->extent, kn_shape_text(lowerer, coordinates));
    s->gaps =
        kn_tensor_lay_along(&lowerer->builder, difference(lowerer, coordinates, 0), s->axis, s->f->rank);
}

static kn_object lower_gradient(kn_lowerer *lowerer, const kn_object *args) {
    size_t positional_count = kn_variadic_count(lowerer->node);
    if (positional_count == 0) kn_reject(lowerer, KERNA_ERROR_TYPE, "gradient lacks its array");
    const kn_tensor *f = integers_as_float64(lowerer, kn_as_dense(lowerer, args[KN_FIRST_VARIADIC]));
    int axes[KERNA_MAX_RANK], count = f->rank;
    for (int axis = 0; axis < f->rank; axis++) axes[axis] = axis;
    if (kn_given(args[0])) count = kn_as_axes(lowerer, args[0], f->rank, axes);
    int64_t edge_order = kn_given(args[1]) ? kn_as_integer(lowerer, args[1], "edge_order") : 1;
    if (edge_order != 1 && edge_order != 2)
        kn_reject(lowerer, KERNA_ERROR_VALUE, "the edge_order of gradient must be 1 or 2, not %" PRId64,
                  edge_order);
    const kn_object *spacings = args + KN_FIRST_VARIADIC + 1;
    size_t spacing_count = positional_count - 1;
    bool is_shared = spacing_count == 1 && is_number(spacings[0]);
    if (spacing_count != 0 && spacing_count != (size_t)count && !is_shared)
        kn_reject(lowerer, KERNA_ERROR_TYPE, "gradient is given %zu spacings for %d axes", spacing_count,
                  count);

    kn_object *results = KN_NEW(lowerer->scratch, kn_object, count);
    for (int i = 0; i < count; i++) {
        slope s = {lowerer, f, axes[i], f->shape[axes[i]]};
        if (s.extent <= edge_order)
            kn_reject(lowerer, KERNA_ERROR_VALUE, "gradient needs %" PRId64 " elements along axis %d of %s",
                      edge_order + 1, s.axis, kn_shape_text(lowerer, f));
        if (spacing_count > 0) read_spacing(&s, spacings[is_shared ? 0 : i]);
        results[i] = derivative(&s, edge_order);
    }
    return count == 1 ? results[0] : kn_tuple_of(results, count);
}

const kn_builtin kn_difference_builtins[] = {
    {{"diff"}, {"x", "n", "axis", "prepend", "append"}, 1, lower_diff},
    {{"gradient"}, {"axis", "edge_order"}, 0, lower_gradient, .is_variadic = true},
    {{0}},
};
