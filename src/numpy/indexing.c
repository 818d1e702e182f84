/* x[index], take and take_along_axis.
 *
 * Integers, slices, None and ... make a view. Each index array then becomes a take along one axis. For
 * `x[:, i, j]`, where i and j have one axis:
 *
 *     v = x[:, None, :, :]                 the arrays' axes go in with extent 1, and the indexed ones go last
 *     v = take of v by i along axis 2      which gives axis 1 the extent of i, and axis 2 the extent 1
 *     v = take of v by j along axis 3
 *     v[:, :, 0, 0]
 */
#include "numpy/functions.h"
#include "numpy/sequences.h"
#include "numpy/subscripts.h"

/* The view that the takes start from. The `added` axes have extent 1, and the indexed ones come last. */
static const kn_tensor *before_takes(const kn_subscripts *s, int added) {
    kn_view view = kn_view_with_picked_axes(s, s->place, NULL, added);
    for (int i = 0; i < s->array_count; i++) kn_view_keep_axis(&view, s->axes[i]);
    return kn_view_finish(&view);
}

kn_object kn_read_subscripted(kn_lowerer *lowerer, const kn_subscripts *s) {
    if (s->array_count == 0) return kn_object_of(kn_view_finish(&s->view));
    int added = kn_index_arrays_rank(lowerer, s), rank = s->view.rank + added;
    const kn_tensor *x = before_takes(s, added);
    for (int i = 0; i < s->array_count; i++) {
        int first = s->place + added - s->arrays[i]->rank;
        const kn_tensor *index = kn_tensor_lay_along(&lowerer->builder, s->arrays[i], first, x->rank);
        bool is_last = i == s->array_count - 1;
        x = is_last ? kn_take_along(&lowerer->takes, x, rank + i, index)
                    : kn_take_partly(&lowerer->takes, x, rank + i, index);
    }
    uint64_t indexed_axes = kn_axis_bit(x->rank) - kn_axis_bit(rank);
    return kn_object_of(kn_tensor_squeeze(&lowerer->builder, x, indexed_axes));
}

static kn_object lower_index(kn_lowerer *lowerer, const kn_object *args) {
    if (kn_is_sequence(args[0])) return kn_index_sequence(lowerer, args[0], args[1]);
    if (!kn_is_numeric(args[0]))
        kn_reject(lowerer, KERNA_ERROR_TYPE, "%s cannot be indexed", kn_describe(lowerer, args[0]));
    kn_subscripts s;
    kn_parse_subscripts(lowerer, &s, kn_as_tensor(lowerer, args[0]), args[1]);
    if (!s.mask) return kn_read_subscripted(lowerer, &s);
    kn_view view;
    return kn_object_of_selection(lowerer, kn_masked_part(&s, &view));
}

/* `op` of an integer tensor and a number that follows from shapes. */
static const kn_tensor *with_integer(kn_builder *builder, kn_op op, const kn_tensor *x, int64_t value) {
    return kn_tensor_binary(builder, op, x, kn_tensor_integer(builder, x->dtype, value));
}

static bool is_dense_input_in_c_order(const kn_lowerer *lowerer, const kn_tensor *x) {
    if (x->kind != KN_TENSOR_INPUT || lowerer->request->inputs[x->index].pattern) return false;
    int64_t stride = kn_size(x->dtype);
    for (int axis = x->rank - 1; axis >= 0; axis--) {
        if (x->shape[axis] > 1 && x->order[axis] != stride) return false;
        stride *= x->shape[axis];
    }
    return true;
}

/* Indexes the elements in C order. Flattening x would copy it, unless it lies in that order. So the index is
 * otherwise divided into one for each axis. */
static kn_object take_flat(kn_lowerer *lowerer, const kn_tensor *x, const kn_tensor *index) {
    kn_builder *builder = &lowerer->builder;
    int64_t count = kn_element_count(x);
    if (x->rank == 0 || count == 0 || is_dense_input_in_c_order(lowerer, x))
        x = kn_tensor_reshape(builder, kn_mark_dense(&lowerer->analysis, x), &count, 1);
    kn_subscripts s;
    kn_start_subscripts(lowerer, &s, x);
    s.array_count = x->rank;
    const kn_tensor *rest = kn_check_index(&lowerer->takes, index, count);
    for (int axis = x->rank - 1; axis >= 0; axis--) {
        s.axes[axis] = axis;
        s.arrays[axis] = axis > 0 ? with_integer(builder, KN_OP_REMAINDER, rest, x->shape[axis]) : rest;
        if (axis > 0) rest = with_integer(builder, KN_OP_FLOOR_DIVIDE, rest, x->shape[axis]);
    }
    return kn_read_subscripted(lowerer, &s);
}

static bool is_string(kn_object object, const char *text) {
    return object.kind == KN_OBJECT_STRING && strcmp(object.text, text) == 0;
}

/* Applies take's mode to an index along an axis of this extent. */
static const kn_tensor *fit_index(kn_lowerer *lowerer, const kn_tensor *index, kn_object mode,
                                  int64_t extent) {
    kn_builder *builder = &lowerer->builder;
    bool wraps = is_string(mode, "wrap"), raises = !kn_given(mode) || is_string(mode, "raise");
    if (!wraps && !raises && !is_string(mode, "clip"))
        kn_reject(lowerer, KERNA_ERROR_VALUE, "the mode of take must be 'raise', 'wrap' or 'clip', not %s",
                  kn_describe(lowerer, mode));
    if (raises || extent == 0) return index;
    if (index->dtype != KERNA_UINT64) index = kn_tensor_cast(builder, index, KERNA_INT64);
    if (wraps) return with_integer(builder, KN_OP_REMAINDER, index, extent);
    index = kn_tensor_binary(builder, KN_OP_MAXIMUM, index, kn_tensor_constant(builder, index->dtype, 0));
    return with_integer(builder, KN_OP_MINIMUM, index, extent - 1);
}

static kn_object lower_take(kn_lowerer *lowerer, const kn_object *args) {
    const kn_tensor *x = kn_as_tensor(lowerer, args[0]), *index = kn_as_index_array(lowerer, args[1]);
    kn_object axis_argument = args[2], mode = kn_argument(lowerer, args, "mode");
    if (!kn_given(axis_argument))
        return take_flat(lowerer, x, fit_index(lowerer, index, mode, kn_element_count(x)));
    kn_subscripts s;
    kn_start_subscripts(lowerer, &s, x);
    s.place = kn_as_axis(lowerer, axis_argument, x->rank);
    kn_add_index_array(lowerer, &s, s.place, fit_index(lowerer, index, mode, x->shape[s.place]));
    for (int axis = 0; axis < x->rank; axis++)
        if (axis != s.place) kn_view_keep_axis(&s.view, axis);
    return kn_read_subscripted(lowerer, &s);
}

static kn_object lower_take_along_axis(kn_lowerer *lowerer, const kn_object *args) {
    const kn_tensor *x = kn_as_tensor(lowerer, args[0]), *index = kn_as_index_array(lowerer, args[1]);
    bool flattens = !kn_given(args[2]) && kn_is_passed(lowerer, 2);
    if (index->rank != (flattens ? 1 : x->rank) || index->rank == 0)
        kn_reject(lowerer, KERNA_ERROR_VALUE, "take_along_axis needs indices of rank %d, not the shape %s",
                  flattens ? 1 : KN_MAX(x->rank, 1), kn_shape_text(lowerer, index));
    if (flattens) return take_flat(lowerer, x, index);
    int along = kn_given(args[2]) ? kn_as_axis(lowerer, args[2], x->rank) : x->rank - 1;
    for (int axis = 0; axis < x->rank; axis++) {
        if (axis != along && x->shape[axis] != index->shape[axis] && x->shape[axis] != 1 &&
            index->shape[axis] != 1)
            kn_reject(lowerer, KERNA_ERROR_INDEX,
                      "in take_along_axis, the shapes %s and %s do not broadcast along axis %d",
                      kn_shape_text(lowerer, x), kn_shape_text(lowerer, index), axis);
    }
    return kn_object_of(
        kn_take_along(&lowerer->takes, x, along, kn_check_index(&lowerer->takes, index, x->shape[along])));
}

const kn_builtin kn_index_builtins[] = {
    {{"[]"}, {"x", "index"}, 2, lower_index},
    {{"take"}, {"x", "indices", "axis", "out", "mode"}, 2, lower_take},
    {{"take_along_axis"}, {"arr", "indices", "axis"}, 2, lower_take_along_axis},
    {{0}},
};
