#include "numpy/subscripts.h"

#include "numpy/arguments.h"
#include "rewrite/sparse/recipes.h"

const kn_tensor *kn_as_index_array(kn_lowerer *lowerer, kn_object index) {
    const kn_tensor *array =
        kn_is_numeric(index) || kn_is_sequence(index) ? kn_as_array(lowerer, index) : NULL;
    if (array && array->dtype == KERNA_BOOL)
        kn_reject(lowerer, KERNA_ERROR_UNSUPPORTED,
                  "%s takes no boolean mask as its indices: write x[mask], or cast the mask to integers",
                  kn_callee(lowerer));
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

/* The item as an array of bools, or NULL if it is none. */
static const kn_tensor *as_mask(kn_lowerer *lowerer, kn_object item) {
    bool may_be = kn_is_sequence(item) || (kn_is_numeric(item) && kn_type_is_bool(item.type));
    const kn_tensor *array = may_be ? kn_as_array(lowerer, item) : NULL;
    return array && array->dtype == KERNA_BOOL ? array : NULL;
}

static int axes_taken(kn_lowerer *lowerer, kn_object item) {
    const kn_tensor *mask = as_mask(lowerer, item);
    if (mask) return mask->rank;
    return item.kind != KN_OBJECT_NONE && item.kind != KN_OBJECT_ELLIPSIS;
}

/* How many axes an ellipsis stands for, written or not. */
static int axes_left_over(kn_lowerer *lowerer, const kn_tensor *x, const kn_object *indices, uint32_t count) {
    int64_t taken = 0, ellipses = 0;
    for (uint32_t i = 0; i < count; i++) {
        taken += axes_taken(lowerer, indices[i]);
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

void kn_start_subscripts(kn_lowerer *lowerer, kn_subscripts *s, const kn_tensor *x) {
    s->view = kn_view_start(&lowerer->builder, x);
    s->array_count = s->place = s->mask_axis = 0;
    s->mask = NULL;
}

void kn_add_index_array(kn_lowerer *lowerer, kn_subscripts *s, int axis, const kn_tensor *array) {
    s->arrays[s->array_count] = kn_check_index(&lowerer->takes, array, s->view.source->shape[axis]);
    s->axes[s->array_count++] = axis;
}

/* A sparse matrix has no views of a part, so its rows or columns are taken instead. That also keeps
 * exp(s)[1:] at its entries. Returns what is left for the view to do. */
static kn_sliced take_if_sparse(kn_lowerer *lowerer, kn_subscripts *s, int axis, kn_sliced range) {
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

static void add_slice(kn_lowerer *lowerer, kn_subscripts *s, int axis, kn_object slice) {
    kn_sliced range = kn_as_slice(lowerer, slice, s->view.source->shape[axis]);
    range = take_if_sparse(lowerer, s, axis, range);
    s->view.map.subscripts[axis].start = range.start;
    kn_view_add_axis(&s->view, range.count, axis, range.step);
}

static void add_integer(kn_lowerer *lowerer, kn_subscripts *s, int axis, kn_object index) {
    kn_sliced range = {position(lowerer, s->view.source, axis, index), 1, 1};
    s->view.map.subscripts[axis].start = take_if_sparse(lowerer, s, axis, range).start;
}

int kn_index_arrays_rank(const kn_lowerer *lowerer, const kn_subscripts *s) {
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

static _Noreturn void refuse_beside_mask(const kn_lowerer *lowerer) {
    kn_reject(
        lowerer, KERNA_ERROR_UNSUPPORTED,
        "a mask beside an index array or another mask is not supported: pass numpy.flatnonzero(mask) in "
        "its place");
}

static void add_mask(kn_lowerer *lowerer, kn_subscripts *s, int axis, const kn_tensor *mask) {
    const kn_tensor *x = s->view.source;
    if (s->mask) refuse_beside_mask(lowerer);
    for (int own = 0; own < mask->rank; own++)
        if (mask->shape[own] != x->shape[axis + own])
            kn_reject(lowerer, KERNA_ERROR_INDEX,
                      "a mask of the shape %s does not match the shape %s along axis %d",
                      kn_shape_text(lowerer, mask), kn_shape_text(lowerer, x), axis + own);
    s->mask = mask;
    s->mask_axis = axis;
}

/* An integer, an index array or a mask. Returns how many axes it takes. */
static int add_picker(kn_lowerer *lowerer, kn_subscripts *s, int axis, kn_object item) {
    const kn_tensor *mask = as_mask(lowerer, item);
    if (mask)
        add_mask(lowerer, s, axis, mask);
    else if (is_integer(item))
        add_integer(lowerer, s, axis, item);
    else
        kn_add_index_array(lowerer, s, axis, kn_as_index_array(lowerer, item));
    return mask ? mask->rank : 1;
}

static void add_items(kn_lowerer *lowerer, kn_subscripts *s, const kn_object *items, uint32_t count) {
    int left_over = axes_left_over(lowerer, s->view.source, items, count), axis = 0;
    const kn_object *last_picker = NULL;
    for (const kn_object *item = items; item < items + count; item++) {
        if (item->kind == KN_OBJECT_NONE) {
            kn_view_add_new_axis(&s->view, 1);
        } else if (item->kind == KN_OBJECT_ELLIPSIS) {
            for (int i = 0; i < left_over; i++) kn_view_keep_axis(&s->view, axis++);
        } else if (item->kind == KN_OBJECT_SLICE) {
            add_slice(lowerer, s, axis++, *item);
        } else {
            axis += add_picker(lowerer, s, axis, *item);
            /* As in NumPy, the arrays' axes come first unless all arrays and integers stand together. */
            if (!last_picker) s->place = s->view.rank;
            if (last_picker && last_picker != item - 1) s->place = 0;
            last_picker = item;
        }
    }
    while (axis < s->view.source->rank) kn_view_keep_axis(&s->view, axis++);
}

void kn_parse_subscripts(kn_lowerer *lowerer, kn_subscripts *s, const kn_tensor *x, kn_object index) {
    kn_start_subscripts(lowerer, s, x);
    if (index.kind == KN_OBJECT_TUPLE)
        add_items(lowerer, s, index.items, index.count);
    else
        add_items(lowerer, s, &index, 1);
    if (s->mask && s->array_count) refuse_beside_mask(lowerer);
}

/* Views of what is picked */

static void add_picked_axes(const kn_subscripts *s, kn_view *view, const int64_t *shape, int rank) {
    for (int i = 0; i < rank; i++) {
        if (s->mask && s->mask->rank)
            kn_view_keep_axis(view, s->mask_axis + i);
        else
            kn_view_add_new_axis(view, shape ? shape[i] : 1);
    }
}

kn_view kn_view_with_picked_axes(const kn_subscripts *s, int place, const int64_t *shape, int rank) {
    const kn_view *kept = &s->view;
    kn_view view = kn_view_start(kept->builder, kept->source);
    for (int axis = 0; axis < view.map.rank; axis++)
        view.map.subscripts[axis].start = kept->map.subscripts[axis].start;
    for (int axis = 0; axis <= kept->rank; axis++) {
        if (axis == place) add_picked_axes(s, &view, shape, rank);
        if (axis < kept->rank)
            kn_view_add_axis(&view, kept->shape[axis], kn_source_axis(kept->map, axis),
                             kn_step_along(kept->map, axis));
    }
    return view;
}

/* A mask without axes selects along a new one. */
kn_selection kn_masked_part(const kn_subscripts *s, kn_view *view) {
    const kn_tensor *mask = s->mask->rank ? s->mask : kn_tensor_expand(s->view.builder, s->mask, 0);
    *view = kn_view_with_picked_axes(s, s->place, NULL, mask->rank);
    return (kn_selection){kn_view_finish(view), mask, s->view.rank - s->place};
}
