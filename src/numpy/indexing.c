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
#include "ir/view.h"
#include "numpy/functions.h"
#include "numpy/sequences.h"
#include "rewrite/sparse/recipes.h"

/* An empty one may have any dtype, since an empty Python list comes as floats. */
static const kn_tensor *as_index_array(kn_lowerer *lowerer, kn_object index) {
    const kn_tensor *array =
        kn_is_numeric(index) || kn_is_sequence(index) ? kn_as_array(lowerer, index) : NULL;
    if (array && array->dtype == KERNA_BOOL)
        kn_reject(lowerer, KERNA_ERROR_UNSUPPORTED,
                  "boolean masks are not supported as indices: pass numpy.flatnonzero(mask), or write "
                  "where(mask, x, 0)");
    if (array && kn_element_count(array) == 0) return kn_tensor_cast(&lowerer->builder, array, KERNA_INT64);
    if (!array || kn_is_float(array->dtype))
        kn_reject(lowerer, KERNA_ERROR_INDEX,
                  "an index must be an integer, an integer array, a slice, None or ..., not %s",
                  kn_describe(lowerer, array && kn_is_sequence(index) ? kn_object_of(array) : index));
    return array;
}

static bool is_integer(kn_object index) {
    return index.kind == KN_OBJECT_WEAK && index.type == KN_WEAK_INT;
}

static bool takes_axis(kn_object index) {
    return index.kind != KN_OBJECT_NONE && index.kind != KN_OBJECT_ELLIPSIS;
}

/* How many axes an ellipsis stands for, written or not. */
static int axes_left_over(const kn_lowerer *lowerer, const kn_tensor *x, const kn_object *indices,
                          uint32_t count) {
    int64_t taken = 0, ellipses = 0;
    for (uint32_t i = 0; i < count; i++) {
        taken += takes_axis(indices[i]);
        ellipses += indices[i].kind == KN_OBJECT_ELLIPSIS;
    }
    if (ellipses > 1) kn_reject(lowerer, KERNA_ERROR_INDEX, "an index can have only one ellipsis");
    if (taken > x->rank)
        kn_reject(lowerer, KERNA_ERROR_INDEX, "too many indices, %" PRId64 ", for the shape %s", taken,
                  kn_shape_text(lowerer, x));
    return x->rank - (int)taken;
}

static int64_t position(kn_lowerer *lowerer, const kn_tensor *x, int axis, kn_object index) {
    int64_t value = kn_as_integer(lowerer, index, "an index"), extent = x->shape[axis];
    if (value < -extent || value >= extent)
        kn_reject(lowerer, KERNA_ERROR_INDEX,
                  "index %" PRId64 " is out of bounds for axis %d, of size %" PRId64 ", in the shape %s",
                  value, axis, extent, kn_shape_text(lowerer, x));
    return value < 0 ? value + extent : value;
}

/* What the items between the brackets say so far */
typedef struct selection {
    kn_view view; /* of the indexed tensor, less the axes that arrays index */
    const kn_tensor *arrays[KERNA_MAX_RANK];
    int axes[KERNA_MAX_RANK]; /* of the view's source, for each array */
    int array_count;
    int place; /* where the arrays' own axes go among the view's */
} selection;

static void start_selection(kn_lowerer *lowerer, selection *s, const kn_tensor *x) {
    s->view = kn_view_start(&lowerer->builder, x);
    s->array_count = s->place = 0;
}

static void add_array(kn_lowerer *lowerer, selection *s, int axis, const kn_tensor *array) {
    s->arrays[s->array_count] = kn_check_index(&lowerer->takes, array, s->view.source->shape[axis]);
    s->axes[s->array_count++] = axis;
}

/* A sparse matrix has no views of a part, so its rows or columns are taken instead. That also keeps
 * exp(s)[1:] at its entries. Returns what is left for the view to do. */
static kn_sliced take_if_sparse(kn_lowerer *lowerer, selection *s, int axis, kn_sliced range) {
    const kn_tensor *x = s->view.source;
    const kn_sparsity *sparsity = kn_sparsity_of(&lowerer->analysis, x);
    bool is_whole = range.count == x->shape[axis] && range.step == 1;
    if (!sparsity->support || !sparsity->is_known || is_whole) return range;
    const kn_tensor *places =
        kn_slice_places(&lowerer->analysis, (kn_slice){range.start, range.step}, range.count);
    places = kn_tensor_lay_along(&lowerer->builder, places, axis, x->rank);
    s->view.source = kn_take_along(&lowerer->takes, x, axis, places);
    return (kn_sliced){0, 1, range.count};
}

static void add_slice(kn_lowerer *lowerer, selection *s, int axis, kn_object slice) {
    kn_sliced range = kn_as_slice(lowerer, slice, s->view.source->shape[axis]);
    range = take_if_sparse(lowerer, s, axis, range);
    s->view.map.subscripts[axis].start = range.start;
    kn_view_add_axis(&s->view, range.count, axis, range.step);
}

static void add_integer(kn_lowerer *lowerer, selection *s, int axis, kn_object index) {
    kn_sliced range = {position(lowerer, s->view.source, axis, index), 1, 1};
    s->view.map.subscripts[axis].start = take_if_sparse(lowerer, s, axis, range).start;
}

/* Returns the rank of the shape that the arrays broadcast to. */
static int check_arrays(const kn_lowerer *lowerer, const selection *s) {
    int rank = 0;
    for (int i = 0; i < s->array_count; i++) {
        rank = KN_MAX(rank, s->arrays[i]->rank);
        for (int earlier = 0; earlier < i; earlier++)
            if (!kn_broadcast_together(s->arrays[earlier], s->arrays[i], 0))
                kn_reject(lowerer, KERNA_ERROR_INDEX,
                          "index arrays of the shapes %s and %s do not broadcast together",
                          kn_shape_text(lowerer, s->arrays[earlier]), kn_shape_text(lowerer, s->arrays[i]));
    }
    return rank;
}

/* The view that the takes start from. The `added` axes have extent 1, and the indexed ones come last. */
static const kn_tensor *before_takes(const selection *s, int added) {
    const kn_view *kept = &s->view;
    kn_view view = kn_view_start(kept->builder, kept->source);
    for (int axis = 0; axis < view.map.rank; axis++)
        view.map.subscripts[axis].start = kept->map.subscripts[axis].start;
    for (int axis = 0; axis <= kept->rank; axis++) {
        for (int i = 0; axis == s->place && i < added; i++) kn_view_add_new_axis(&view, 1);
        if (axis < kept->rank)
            kn_view_add_axis(&view, kept->shape[axis], kn_source_axis(kept->map, axis),
                             kn_step_along(kept->map, axis));
    }
    for (int i = 0; i < s->array_count; i++) kn_view_keep_axis(&view, s->axes[i]);
    return kn_view_finish(&view);
}

static kn_object finish_selection(kn_lowerer *lowerer, const selection *s) {
    if (s->array_count == 0) return kn_object_of(kn_view_finish(&s->view));
    int added = check_arrays(lowerer, s), rank = s->view.rank + added;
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

static void add_items(kn_lowerer *lowerer, selection *s, const kn_object *items, uint32_t count) {
    int left_over = axes_left_over(lowerer, s->view.source, items, count), axis = 0;
    const kn_object *last_picker = NULL; /* an integer or an array */
    for (const kn_object *item = items; item < items + count; item++) {
        if (item->kind == KN_OBJECT_NONE) {
            kn_view_add_new_axis(&s->view, 1);
        } else if (item->kind == KN_OBJECT_ELLIPSIS) {
            for (int i = 0; i < left_over; i++) kn_view_keep_axis(&s->view, axis++);
        } else if (item->kind == KN_OBJECT_SLICE) {
            add_slice(lowerer, s, axis++, *item);
        } else {
            if (is_integer(*item))
                add_integer(lowerer, s, axis++, *item);
            else
                add_array(lowerer, s, axis++, as_index_array(lowerer, *item));
            /* As in NumPy, the arrays' axes come first unless all arrays and integers stand together. */
            if (!last_picker) s->place = s->view.rank;
            if (last_picker && last_picker != item - 1) s->place = 0;
            last_picker = item;
        }
    }
    while (axis < s->view.source->rank) kn_view_keep_axis(&s->view, axis++);
}

static kn_object lower_index(kn_lowerer *lowerer, const kn_object *args) {
    if (kn_is_sequence(args[0])) return kn_index_sequence(lowerer, args[0], args[1]);
    if (!kn_is_numeric(args[0]))
        kn_reject(lowerer, KERNA_ERROR_TYPE, "%s cannot be indexed", kn_describe(lowerer, args[0]));
    selection s;
    start_selection(lowerer, &s, kn_as_tensor(lowerer, args[0]));
    if (args[1].kind == KN_OBJECT_TUPLE)
        add_items(lowerer, &s, args[1].items, args[1].count);
    else
        add_items(lowerer, &s, &args[1], 1);
    return finish_selection(lowerer, &s);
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
    selection s;
    start_selection(lowerer, &s, x);
    s.array_count = x->rank;
    const kn_tensor *rest = kn_check_index(&lowerer->takes, index, count);
    for (int axis = x->rank - 1; axis >= 0; axis--) {
        s.axes[axis] = axis;
        s.arrays[axis] = axis > 0 ? with_integer(builder, KN_OP_REMAINDER, rest, x->shape[axis]) : rest;
        if (axis > 0) rest = with_integer(builder, KN_OP_FLOOR_DIVIDE, rest, x->shape[axis]);
    }
    return finish_selection(lowerer, &s);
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
    const kn_tensor *x = kn_as_tensor(lowerer, args[0]), *index = as_index_array(lowerer, args[1]);
    kn_object axis_argument = args[2], mode = kn_argument(lowerer, args, "mode");
    if (!kn_given(axis_argument))
        return take_flat(lowerer, x, fit_index(lowerer, index, mode, kn_element_count(x)));
    selection s;
    start_selection(lowerer, &s, x);
    s.place = kn_as_axis(lowerer, axis_argument, x->rank);
    add_array(lowerer, &s, s.place, fit_index(lowerer, index, mode, x->shape[s.place]));
    for (int axis = 0; axis < x->rank; axis++)
        if (axis != s.place) kn_view_keep_axis(&s.view, axis);
    return finish_selection(lowerer, &s);
}

static kn_object lower_take_along_axis(kn_lowerer *lowerer, const kn_object *args) {
    const kn_tensor *x = kn_as_tensor(lowerer, args[0]), *index = as_index_array(lowerer, args[1]);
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
