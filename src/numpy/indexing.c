/* x[index], take and take_along_axis. */
#include "rewrite/recipes.h"

static int64_t slice_bound(kn_lowerer *lowerer, kn_object bound, int64_t extent, int64_t lowest,
                           int64_t absent) {
    if (!kn_given(bound)) return absent;
    int64_t value = kn_as_integer(lowerer, bound, "a slice's bound");
    if (value < 0) value += extent;
    return KN_MIN(KN_MAX(value, lowest), lowest + extent);
}

int64_t kn_resolve_slice(kn_lowerer *lowerer, kn_object slice, int64_t extent, int64_t *start,
                         int64_t *step) {
    *step = kn_given(slice.items[2]) ? kn_as_integer(lowerer, slice.items[2], "a slice's step") : 1;
    if (*step == 0) kn_reject(lowerer, KERNA_ERROR_VALUE, "a slice's step cannot be zero");
    bool forward = *step > 0;
    int64_t lowest = forward ? 0 : -1;
    *start = slice_bound(lowerer, slice.items[0], extent, lowest, forward ? 0 : extent - 1);
    int64_t stop = slice_bound(lowerer, slice.items[1], extent, lowest, forward ? extent : -1);
    int64_t span = forward ? stop - *start : *start - stop;
    int64_t count = span > 0 ? (span - 1) / imaxabs(*step) + 1 : 0;
    /* Where they do not matter, they must not overflow or point outside. */
    if (count <= 1) *step = 1;
    if (count == 0) *start = 0;
    return count;
}

/* An empty one may have any dtype, since an empty Python list comes as floats. */
static const kn_tensor *as_index_array(kn_lowerer *lowerer, kn_object index) {
    bool is_numeric = index.kind == KN_OBJECT_WEAK || index.kind == KN_OBJECT_TENSOR || kn_is_sequence(index);
    const kn_tensor *array = is_numeric ? kn_as_array(lowerer, index) : NULL;
    if (array && array->dtype == KERNA_BOOL)
        kn_reject(lowerer, KERNA_ERROR_UNSUPPORTED,
                  "boolean masks are not supported as indices: pass numpy.flatnonzero(mask), or write "
                  "where(mask, x, 0)");
    if (array && kn_count_along(array, kn_all_axes(array)) == 0)
        return kn_tensor_cast(lowerer, array, KERNA_INT64);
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

/* What the items of a subscript say so far */
typedef struct subscript {
    const kn_tensor *x;
    kn_window window; /* less the axes that arrays index */
    const kn_tensor *arrays[KERNA_MAX_RANK];
    int axes[KERNA_MAX_RANK]; /* of x, for each array */
    int array_count;
    int place; /* among the window's axes, for those of the arrays */
} subscript;

static void add_array(kn_lowerer *lowerer, subscript *s, int axis, const kn_tensor *array) {
    s->arrays[s->array_count] = kn_check_index(lowerer, array, s->x->shape[axis]);
    s->axes[s->array_count++] = axis;
}

/* A sparse matrix has no views of a part, so that is picked. The same keeps exp(s)[1:] at its entries. */
static void add_range(kn_lowerer *lowerer, subscript *s, int axis, int64_t start, int64_t step,
                      int64_t extent, bool keeps_axis) {
    const kn_sparsity *sparsity = kn_sparsity_of(lowerer, s->x);
    if (sparsity->support && sparsity->is_known && (extent != s->x->shape[axis] || step != 1)) {
        kn_window along = {0};
        for (int i = 0; i < s->x->rank; i++)
            kn_window_add(lowerer, &along, i == axis ? extent : 1, 0, i == axis);
        const kn_tensor *index = kn_slice_places(lowerer, (kn_slice){start, step}, extent);
        s->x = kn_take_along(lowerer, s->x, axis, kn_tensor_view(lowerer, index, &along));
        start = 0;
        step = 1;
    }
    s->window.start[axis] = start;
    if (keeps_axis) kn_window_add(lowerer, &s->window, extent, axis, step);
}

/* Returns the rank of the shape that the arrays broadcast to. */
static int check_arrays(const kn_lowerer *lowerer, const subscript *s) {
    int rank = 0;
    for (int i = 0; i < s->array_count; i++) {
        const kn_tensor *a = s->arrays[i];
        rank = KN_MAX(rank, a->rank);
        for (const kn_tensor *const *b = s->arrays; b < s->arrays + i; b++) {
            for (int back = 1; back <= KN_MIN(a->rank, (*b)->rank); back++) {
                int64_t own = a->shape[a->rank - back], other = (*b)->shape[(*b)->rank - back];
                if (own != other && own != 1 && other != 1)
                    kn_reject(lowerer, KERNA_ERROR_INDEX,
                              "index arrays of the shapes %s and %s do not broadcast together",
                              kn_shape_text(lowerer, *b), kn_shape_text(lowerer, a));
            }
        }
    }
    return rank;
}

/* The arrays' axes go in with extent 1, and the indexed ones wait at the end for their turn. */
static kn_object apply(kn_lowerer *lowerer, const subscript *s) {
    int added = check_arrays(lowerer, s), rank = s->window.rank + added;
    kn_window window = s->window;
    window.rank = s->place;
    for (int i = 0; i < added; i++) kn_window_add(lowerer, &window, 1, 0, 0);
    for (int axis = s->place; axis < s->window.rank; axis++)
        kn_window_add(lowerer, &window, s->window.shape[axis], s->window.axes[axis].axis,
                      s->window.axes[axis].step);
    for (int i = 0; i < s->array_count; i++) kn_window_keep(lowerer, &window, s->x, s->axes[i]);
    const kn_tensor *x = kn_tensor_view(lowerer, s->x, &window);
    for (int i = 0; i < s->array_count; i++) {
        const kn_tensor *array = s->arrays[i];
        kn_window spread = {0};
        for (int axis = 0, own = array->rank - added - s->place; axis < x->rank; axis++, own++) {
            bool is_own = own >= 0 && own < array->rank;
            kn_window_add(lowerer, &spread, is_own ? array->shape[own] : 1, own, is_own);
        }
        bool is_last = i == s->array_count - 1;
        array = kn_tensor_view(lowerer, array, &spread);
        x = (is_last ? kn_take_along : kn_take_partly)(lowerer, x, rank + i, array);
    }
    return kn_object_of(kn_tensor_squeeze(lowerer, x, kn_all_axes(x) - (kn_axis_bit(rank) - 1)));
}

static kn_object lower_index(kn_lowerer *lowerer, const kn_object *args) {
    if (kn_is_sequence(args[0])) return kn_index_sequence(lowerer, args[0], args[1]);
    if (args[0].kind != KN_OBJECT_WEAK && args[0].kind != KN_OBJECT_TENSOR)
        kn_reject(lowerer, KERNA_ERROR_TYPE, "%s cannot be indexed", kn_describe(lowerer, args[0]));
    subscript s = {kn_as_tensor(lowerer, args[0])};
    const kn_object *indices = args[1].kind == KN_OBJECT_TUPLE ? args[1].items : &args[1],
                    *last_picker = NULL;
    uint32_t count = args[1].kind == KN_OBJECT_TUPLE ? args[1].count : 1;
    int left_over = axes_left_over(lowerer, s.x, indices, count), axis = 0;
    for (const kn_object *index = indices; index < indices + count; index++) {
        if (index->kind == KN_OBJECT_NONE) {
            kn_window_add(lowerer, &s.window, 1, 0, 0);
        } else if (index->kind == KN_OBJECT_ELLIPSIS) {
            for (int i = 0; i < left_over; i++) kn_window_keep(lowerer, &s.window, s.x, axis++);
        } else if (index->kind == KN_OBJECT_SLICE) {
            int64_t start, step, extent = kn_resolve_slice(lowerer, *index, s.x->shape[axis], &start, &step);
            add_range(lowerer, &s, axis++, start, step, extent, true);
        } else {
            if (is_integer(*index))
                add_range(lowerer, &s, axis, position(lowerer, s.x, axis, *index), 1, 1, false);
            else
                add_array(lowerer, &s, axis, as_index_array(lowerer, *index));
            axis++;
            /* As in NumPy, the arrays' axes come first unless all arrays and integers stand together. */
            s.place = !last_picker ? s.window.rank : last_picker == index - 1 ? s.place : 0;
            last_picker = index;
        }
    }
    while (axis < s.x->rank) kn_window_keep(lowerer, &s.window, s.x, axis++);
    return apply(lowerer, &s);
}

static kn_object number_like(kn_lowerer *lowerer, int64_t value, const kn_tensor *like) {
    return kn_convert(lowerer, kn_weak_integer(lowerer, value, KN_FROM_SHAPES), like->dtype);
}

static bool is_one_run(const kn_lowerer *lowerer, const kn_tensor *x) {
    int64_t stride = kn_size(x->dtype);
    for (int axis = x->rank - 1; axis >= 0; axis--) {
        if (x->shape[axis] > 1 && x->order[axis] != stride) return false;
        stride *= x->shape[axis];
    }
    return x->kind == KN_TENSOR_INPUT && !lowerer->request->inputs[x->index].pattern &&
           !lowerer->request->general;
}

/* Indexes the elements in C order. Flattening would copy any but an input in that order, so then the index is
 * taken apart. */
static kn_object take_flat(kn_lowerer *lowerer, const kn_tensor *x, const kn_tensor *index) {
    int64_t count = kn_count_along(x, kn_all_axes(x));
    subscript s = {x->rank == 0 || count == 0 || is_one_run(lowerer, x)
                       ? kn_tensor_reshape(lowerer, kn_tensor_toarray(lowerer, x), &count, 1)
                       : x};
    kn_object rest = kn_object_of(kn_check_index(lowerer, index, count));
    s.array_count = s.x->rank;
    for (int axis = s.x->rank - 1; axis > 0; axis--) {
        kn_object extent = number_like(lowerer, s.x->shape[axis], rest.tensor);
        s.axes[axis] = axis;
        s.arrays[axis] = kn_apply2(lowerer, KN_OP_REMAINDER, rest, extent).tensor;
        rest = kn_apply2(lowerer, KN_OP_FLOOR_DIVIDE, rest, extent);
    }
    s.arrays[0] = rest.tensor;
    return apply(lowerer, &s);
}

/* Applies take's mode. */
static const kn_tensor *fit_index(kn_lowerer *lowerer, const kn_tensor *index, kn_object mode,
                                  int64_t extent) {
    const char *name = mode.kind == KN_OBJECT_STRING ? mode.text : kn_given(mode) ? "" : "raise";
    if (strcmp(name, "raise") != 0 && strcmp(name, "wrap") != 0 && strcmp(name, "clip") != 0)
        kn_reject(lowerer, KERNA_ERROR_VALUE, "the mode of take must be 'raise', 'wrap' or 'clip', not %s",
                  kn_describe(lowerer, mode));
    if (name[0] == 'r' || extent == 0) return index;
    kn_object wide = kn_object_of(
        kn_tensor_cast(lowerer, index, index->dtype == KERNA_UINT64 ? KERNA_UINT64 : KERNA_INT64));
    if (name[0] == 'w')
        return kn_apply2(lowerer, KN_OP_REMAINDER, wide, number_like(lowerer, extent, wide.tensor)).tensor;
    wide = kn_apply2(lowerer, KN_OP_MAXIMUM, wide, kn_constant(lowerer, wide, 0));
    return kn_apply2(lowerer, KN_OP_MINIMUM, wide, number_like(lowerer, extent - 1, wide.tensor)).tensor;
}

static kn_object lower_take(kn_lowerer *lowerer, const kn_object *args) {
    subscript s = {kn_as_tensor(lowerer, args[0])};
    const kn_tensor *index = as_index_array(lowerer, args[1]);
    if (!kn_given(args[2]))
        return take_flat(lowerer, s.x,
                         fit_index(lowerer, index, args[4], kn_count_along(s.x, kn_all_axes(s.x))));
    s.place = kn_as_axis(lowerer, args[2], s.x->rank);
    add_array(lowerer, &s, s.place, fit_index(lowerer, index, args[4], s.x->shape[s.place]));
    for (int axis = 0; axis < s.x->rank; axis++) {
        if (axis != s.place) kn_window_keep(lowerer, &s.window, s.x, axis);
    }
    return apply(lowerer, &s);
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
    return kn_object_of(kn_take_along(lowerer, x, along, kn_check_index(lowerer, index, x->shape[along])));
}

const kn_builtin kn_index_builtins[] = {
    {{"[]"}, {"x", "index"}, 2, lower_index},
    {{"take"}, {"x", "indices", "axis", "out", "mode"}, 2, lower_take},
    {{"take_along_axis"}, {"arr", "indices", "axis"}, 2, lower_take_along_axis},
    {{0}},
};
