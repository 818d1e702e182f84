/* Functions that rearrange an array's elements, and arange. */
#include "numpy/lower.h"

#include <math.h>

/* `from` holds the source's axis for each of the result's. */
static kn_object permute(kn_lowerer *lowerer, const kn_tensor *x, const int *from) {
    kn_window window = {0};
    for (int axis = 0; axis < x->rank; axis++) kn_window_keep(lowerer, &window, x, from[axis]);
    return kn_object_of(kn_tensor_view(lowerer, x, &window));
}

static kn_object lower_transpose(kn_lowerer *lowerer, const kn_object *args) {
    const kn_tensor *x = kn_as_tensor(lowerer, args[0]);
    int from[KERNA_MAX_RANK];
    for (int axis = 0; axis < x->rank; axis++) from[axis] = x->rank - 1 - axis;
    int count = kn_given(args[1]) ? kn_as_axes(lowerer, args[1], x->rank, from) : x->rank;
    if (count != x->rank)
        kn_reject(lowerer, KERNA_ERROR_VALUE, "transpose needs all %d axes of the shape %s, not %d", x->rank,
                  kn_shape_text(lowerer, x), count);
    return permute(lowerer, x, from);
}

static kn_object swap(kn_lowerer *lowerer, const kn_tensor *x, int first, int second) {
    int from[KERNA_MAX_RANK];
    for (int axis = 0; axis < x->rank; axis++)
        from[axis] = axis == first ? second : axis == second ? first : axis;
    return permute(lowerer, x, from);
}

static kn_object lower_swapaxes(kn_lowerer *lowerer, const kn_object *args) {
    const kn_tensor *x = kn_as_tensor(lowerer, args[0]);
    int first = kn_as_axis(lowerer, args[1], x->rank);
    return swap(lowerer, x, first, kn_as_axis(lowerer, args[2], x->rank));
}

static kn_object lower_matrix_transpose(kn_lowerer *lowerer, const kn_object *args) {
    const kn_tensor *x = kn_as_tensor(lowerer, args[0]);
    if (x->rank < 2)
        kn_reject(lowerer, KERNA_ERROR_VALUE, "a matrix transpose needs two axes, not the shape %s",
                  kn_shape_text(lowerer, x));
    return swap(lowerer, x, x->rank - 2, x->rank - 1);
}

static kn_object lower_moveaxis(kn_lowerer *lowerer, const kn_object *args) {
    const kn_tensor *x = kn_as_tensor(lowerer, args[0]);
    int sources[KERNA_MAX_RANK], destinations[KERNA_MAX_RANK], from[KERNA_MAX_RANK];
    int count = kn_as_axes(lowerer, args[1], x->rank, sources);
    if (kn_as_axes(lowerer, args[2], x->rank, destinations) != count)
        kn_reject(lowerer, KERNA_ERROR_VALUE, "moveaxis needs as many destinations as sources");
    uint64_t unmoved = kn_all_axes(x);
    for (int axis = 0; axis < x->rank; axis++) from[axis] = -1;
    for (int i = 0; i < count; i++) {
        from[destinations[i]] = sources[i];
        unmoved &= ~kn_axis_bit(sources[i]);
    }
    for (int axis = 0; axis < x->rank; axis++) {
        if (from[axis] >= 0) continue;
        from[axis] = __builtin_ctzll(unmoved);
        unmoved &= unmoved - 1;
    }
    return permute(lowerer, x, from);
}

/* Works out an extent that is given as -1. Returns whether the shape then holds `count` elements. */
static bool complete_shape(int64_t *shape, int rank, int64_t count) {
    int unknown = -1;
    int64_t known = 1;
    for (int axis = 0; axis < rank; axis++) {
        if (shape[axis] < 0 && unknown < 0)
            unknown = axis;
        else if (shape[axis] < 0 || __builtin_mul_overflow(known, shape[axis], &known))
            return false;
    }
    if (unknown < 0) return known == count;
    if (known == 0 || count % known != 0) return false;
    shape[unknown] = count / known;
    return true;
}

static kn_object lower_reshape(kn_lowerer *lowerer, const kn_object *args) {
    const kn_tensor *x = kn_as_tensor(lowerer, args[0]);
    int64_t shape[KERNA_MAX_RANK];
    int rank = kn_as_integers(lowerer, args[1], "an extent", shape);
    if (!complete_shape(shape, rank, kn_count_along(x, kn_all_axes(x))))
        kn_reject(lowerer, KERNA_ERROR_VALUE, "cannot reshape %s into %s", kn_shape_text(lowerer, x),
                  kn_format_tuple(lowerer->arena, shape, rank));
    return kn_object_of(kn_tensor_reshape(lowerer, x, shape, rank));
}

static kn_object lower_ravel(kn_lowerer *lowerer, const kn_object *args) {
    const kn_tensor *x = kn_as_tensor(lowerer, args[0]);
    int64_t count = kn_count_along(x, kn_all_axes(x));
    return kn_object_of(kn_tensor_reshape(lowerer, x, &count, 1));
}

static kn_object lower_broadcast_to(kn_lowerer *lowerer, const kn_object *args) {
    const kn_tensor *x = kn_as_tensor(lowerer, args[0]);
    int64_t shape[KERNA_MAX_RANK];
    int rank = kn_as_integers(lowerer, args[1], "an extent", shape);
    bool fits = kn_broadcasts_to(x, shape, rank);
    for (int axis = 0; axis < rank; axis++) fits &= shape[axis] >= 0;
    if (!fits)
        kn_reject(lowerer, KERNA_ERROR_VALUE, "cannot broadcast %s to %s", kn_shape_text(lowerer, x),
                  kn_format_tuple(lowerer->arena, shape, rank));
    return kn_object_of(kn_tensor_broadcast(lowerer, x, shape, rank));
}

static kn_object lower_expand_dims(kn_lowerer *lowerer, const kn_object *args) {
    const kn_tensor *x = kn_as_tensor(lowerer, args[0]);
    int64_t given[KERNA_MAX_RANK];
    int added = kn_as_integers(lowerer, args[1], "an axis", given);
    int rank = x->rank + added;
    uint64_t new_axes = kn_as_axis_set(lowerer, args[1], rank);
    kn_window window = {0};
    for (int axis = 0, next = 0; axis < rank; axis++) {
        if (new_axes & kn_axis_bit(axis))
            kn_window_add(lowerer, &window, 1, 0, 0);
        else
            kn_window_keep(lowerer, &window, x, next++);
    }
    return kn_object_of(kn_tensor_view(lowerer, x, &window));
}

static kn_object lower_squeeze(kn_lowerer *lowerer, const kn_object *args) {
    const kn_tensor *x = kn_as_tensor(lowerer, args[0]);
    uint64_t axes = kn_as_axis_set(lowerer, args[1], x->rank);
    for (int axis = 0; axis < x->rank; axis++) {
        if (x->shape[axis] == 1 || !(axes & kn_axis_bit(axis))) continue;
        if (kn_given(args[1]))
            kn_reject(lowerer, KERNA_ERROR_VALUE, "cannot squeeze axis %d of %s, as its extent is not 1",
                      axis, kn_shape_text(lowerer, x));
        axes &= ~kn_axis_bit(axis);
    }
    return kn_object_of(kn_tensor_squeeze(lowerer, x, axes));
}

static kn_object lower_ascontiguousarray(kn_lowerer *lowerer, const kn_object *args) {
    kerna_dtype dtype = kn_as_dtype(lowerer, args[1]);
    kn_object given = dtype ? kn_convert(lowerer, kn_as_numeric(lowerer, args[0]), dtype) : args[0];
    const kn_tensor *x = kn_as_tensor(lowerer, given);
    kn_window window = {.c_order = true};
    for (int axis = 0; axis < x->rank; axis++) kn_window_keep(lowerer, &window, x, axis);
    if (x->rank == 0) kn_window_add(lowerer, &window, 1, 0, 0);
    return kn_object_of(kn_tensor_view(lowerer, x, &window));
}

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
    } else {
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
    bool counts = !kn_given(args[1]) || !kn_given(args[0]);
    kn_object bounds[] = {counts ? kn_weak_integer(lowerer, 0, KN_FROM_TEXT) : args[0],
                          kn_given(args[1]) ? args[1] : args[0],
                          kn_given(args[2]) ? args[2] : kn_weak_integer(lowerer, 1, KN_FROM_TEXT)};
    kn_type type = KN_WEAK_INT;
    for (int i = 0; i < 3; i++)
        type = kn_promote(type, kn_as_weak(lowerer, bounds[i], "a bound of arange").type);
    for (int i = 0; i < 3; i++) bounds[i] = kn_convert(lowerer, bounds[i], type);
    kerna_dtype dtype = kn_given(args[3]) ? kn_as_dtype(lowerer, args[3]) : kn_strong_type(type);
    if (dtype == KERNA_BOOL) kn_reject(lowerer, KERNA_ERROR_TYPE, "arange does not make bools");
    const kn_tensor *range = kn_tensor_range(lowerer, range_length(lowerer, bounds));
    if (counts && !kn_given(args[2])) return kn_convert(lowerer, kn_object_of(range), dtype);
    return kn_convert(lowerer, spaced(lowerer, range, bounds[0], bounds[2], dtype), dtype);
}

const kn_builtin kn_view_builtins[] = {
    {{"transpose", "permute_dims"}, {"x", "axes"}, 1, lower_transpose},
    {{"matrix_transpose"}, {"x"}, 1, lower_matrix_transpose},
    {{"swapaxes"}, {"x", "axis1", "axis2"}, 3, lower_swapaxes},
    {{"moveaxis"}, {"x", "source", "destination"}, 3, lower_moveaxis},
    {{"reshape"}, {"x", "shape"}, 2, lower_reshape},
    {{"ravel", "flatten"}, {"x"}, 1, lower_ravel},
    {{"broadcast_to"}, {"x", "shape"}, 2, lower_broadcast_to},
    {{"expand_dims"}, {"x", "axis"}, 2, lower_expand_dims},
    {{"squeeze"}, {"x", "axis"}, 1, lower_squeeze},
    {{"ascontiguousarray"}, {"x", "dtype"}, 1, lower_ascontiguousarray},
    {{"arange"}, {"start", "stop", "step", "dtype"}, 0, lower_arange},
    {{0}},
};
