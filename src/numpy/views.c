/* Functions that rearrange an array's elements. */
#include "ir/view.h"
#include "numpy/functions.h"

/* `from` holds the source's axis for each of the result's. */
static kn_object permute(kn_lowerer *lowerer, const kn_tensor *x, const int *from) {
    kn_view view = kn_view_start(&lowerer->builder, x);
    for (int axis = 0; axis < x->rank; axis++) kn_view_keep_axis(&view, from[axis]);
    return kn_object_of(kn_view_finish(&view));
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
    for (int axis = 0; axis < x->rank; axis++) from[axis] = axis;
    from[first] = second;
    from[second] = first;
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
    int sources[KERNA_MAX_RANK], destinations[KERNA_MAX_RANK], from[KERNA_MAX_RANK] = {0};
    int count = kn_as_axes(lowerer, args[1], x->rank, sources);
    if (kn_as_axes(lowerer, args[2], x->rank, destinations) != count)
        kn_reject(lowerer, KERNA_ERROR_VALUE, "moveaxis needs as many destinations as sources");
    uint64_t moved = 0, filled = 0;
    for (int i = 0; i < count; i++) {
        from[destinations[i]] = sources[i];
        moved |= kn_axis_bit(sources[i]);
        filled |= kn_axis_bit(destinations[i]);
    }
    /* The other axes keep their order. */
    for (int axis = 0, next = 0; axis < x->rank; axis++) {
        if (filled & kn_axis_bit(axis)) continue;
        while (moved & kn_axis_bit(next)) next++;
        from[axis] = next++;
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
    if (!complete_shape(shape, rank, kn_element_count(x)))
        kn_reject(lowerer, KERNA_ERROR_VALUE, "cannot reshape %s into %s", kn_shape_text(lowerer, x),
                  kn_format_tuple(lowerer->scratch, shape, rank));
    return kn_object_of(kn_tensor_reshape(&lowerer->builder, x, shape, rank));
}

static kn_object lower_ravel(kn_lowerer *lowerer, const kn_object *args) {
    const kn_tensor *x = kn_as_tensor(lowerer, args[0]);
    int64_t count = kn_element_count(x);
    return kn_object_of(kn_tensor_reshape(&lowerer->builder, x, &count, 1));
}

static kn_object lower_broadcast_to(kn_lowerer *lowerer, const kn_object *args) {
    const kn_tensor *x = kn_as_tensor(lowerer, args[0]);
    int64_t shape[KERNA_MAX_RANK];
    int rank = kn_as_integers(lowerer, args[1], "an extent", shape);
    bool fits = kn_broadcasts_to(x, shape, rank);
    for (int axis = 0; axis < rank; axis++) fits &= shape[axis] >= 0;
    if (!fits)
        kn_reject(lowerer, KERNA_ERROR_VALUE, "cannot broadcast %s to %s", kn_shape_text(lowerer, x),
                  kn_format_tuple(lowerer->scratch, shape, rank));
    return kn_object_of(kn_tensor_broadcast(&lowerer->builder, x, shape, rank));
}

static kn_object lower_expand_dims(kn_lowerer *lowerer, const kn_object *args) {
    const kn_tensor *x = kn_as_tensor(lowerer, args[0]);
    int64_t given[KERNA_MAX_RANK];
    int added = kn_as_integers(lowerer, args[1], "an axis", given);
    int rank = x->rank + added;
    uint64_t new_axes = kn_as_axis_set(lowerer, args[1], rank);
    kn_view view = kn_view_start(&lowerer->builder, x);
    for (int axis = 0, next = 0; axis < rank; axis++) {
        if (new_axes & kn_axis_bit(axis))
            kn_view_add_new_axis(&view, 1);
        else
            kn_view_keep_axis(&view, next++);
    }
    return kn_object_of(kn_view_finish(&view));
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
    return kn_object_of(kn_tensor_squeeze(&lowerer->builder, x, axes));
}

static kn_object lower_ascontiguousarray(kn_lowerer *lowerer, const kn_object *args) {
    kerna_dtype dtype = kn_as_dtype(lowerer, args[1]);
    kn_object given = dtype ? kn_convert(lowerer, kn_as_numeric(lowerer, args[0]), dtype) : args[0];
    const kn_tensor *x = kn_as_tensor(lowerer, given);
    if (x->rank == 0) x = kn_tensor_expand(&lowerer->builder, x, 0);
    return kn_object_of(kn_tensor_in_c_order(&lowerer->builder, x));
}

const kn_builtin kn_view_builtins[] = {
    {{"transpose", "permute_dims"}, {"x", "axes"}, 1, lower_transpose},
    {{"matrix_transpose", "linalg.matrix_transpose"}, {"x"}, 1, lower_matrix_transpose},
    {{"swapaxes"}, {"x", "axis1", "axis2"}, 3, lower_swapaxes},
    {{"moveaxis"}, {"x", "source", "destination"}, 3, lower_moveaxis},
    {{"reshape"}, {"x", "shape"}, 2, lower_reshape},
    {{"ravel", "flatten"}, {"x"}, 1, lower_ravel},
    {{"broadcast_to"}, {"x", "shape"}, 2, lower_broadcast_to},
    {{"expand_dims"}, {"x", "axis"}, 2, lower_expand_dims},
    {{"squeeze"}, {"x", "axis"}, 1, lower_squeeze},
    {{"ascontiguousarray"}, {"x", "dtype"}, 1, lower_ascontiguousarray},
    {{0}},
};
