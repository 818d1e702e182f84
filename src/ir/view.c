#include "ir/view.h"

#include "ir/layout.h"

/* Most of a view's shape is never used, so that is not cleared. */
static void start_with_map(kn_view *view, kn_builder *builder, const kn_tensor *source, kn_index_map map) {
    view->builder = builder;
    view->source = source;
    view->map = map;
    view->is_in_c_order = false;
    view->rank = 0;
}

kn_view kn_view_start(kn_builder *builder, const kn_tensor *source) {
    kn_view view;
    start_with_map(&view, builder, source, kn_index_map_new(builder->scratch, source->rank));
    return view;
}

kn_view kn_view_open(kn_builder *builder, const kn_tensor *x) {
    kn_view view = kn_view_start(builder, kn_behind_view(x));
    for (int axis = 0; axis < view.map.rank; axis++)
        view.map.subscripts[axis] = x->is_view ? x->map->subscripts[axis] : kn_subscript_along(axis);
    view.rank = x->rank;
    memcpy(view.shape, x->shape, x->rank * sizeof *x->shape);
    return view;
}

static void move_along(kn_view *view, int axis, int source_axis, int64_t step) {
    if (step)
        kn_subscript_add(view->builder->scratch, &view->map.subscripts[source_axis], step,
                         kn_axis_coordinate(axis));
}

void kn_view_add_axis(kn_view *view, int64_t extent, int source_axis, int64_t step) {
    if (view->rank == KN_MAX_RANK)
        kn_builder_reject(view->builder, KERNA_ERROR_LIMIT, "the result passes the limit of %d axes",
                          KERNA_MAX_RANK);
    move_along(view, view->rank, source_axis, step);
    view->shape[view->rank++] = extent;
}

void kn_view_redirect_axis(kn_view *view, int axis, int source_axis, int64_t step) {
    view->map = kn_index_map_without_axes(view->builder->scratch, view->map, kn_axis_bit(axis));
    move_along(view, axis, source_axis, step);
}

static void find_order(const kn_view *view, const kn_tensor *source, int64_t *order) {
    if (view->is_in_c_order) {
        kn_c_order(view->shape, view->rank, order);
        return;
    }
    memset(order, 0, view->rank * sizeof *order);
    kn_index_map_onto_strides(view->builder->scratch, view->map, source->order, order);
}

static bool orders_alike(const kn_tensor *a, const kn_tensor *b) {
    int64_t first[KN_MAX_RANK], second[KN_MAX_RANK];
    kn_dense_strides(a, first);
    kn_dense_strides(b, second);
    for (int axis = 0; axis < a->rank; axis++)
        if (a->shape[axis] > 1 && first[axis] != second[axis]) return false;
    return true;
}

static bool changes_nothing(const kn_tensor *draft, const kn_tensor *source) {
    if (!kn_has_shape(source, draft->shape, draft->rank)) return false;
    for (int axis = 0; axis < draft->rank; axis++) {
        kn_subscript subscript = draft->map->subscripts[axis];
        if (draft->shape[axis] > 1 && !kn_is_shifted_axis(subscript, axis, 0)) return false;
    }
    return orders_alike(draft, source);
}

const kn_tensor *kn_view_apply(const kn_view *view, const kn_tensor *source) {
    kn_builder *builder = view->builder;
    int64_t order[KN_MAX_RANK];
    kn_builder_check_size(builder, view->shape, view->rank);
    find_order(view, source, order);
    kn_index_map map = view->map;
    if (source->is_view) {
        map = kn_index_map_compose(builder->scratch, *source->map, map);
        source = source->args[0];
    }
    kn_tensor draft = {KN_TENSOR_READ,  source->dtype,        view->rank,     .arg_count = 1,
                       .is_view = true, .shape = view->shape, .order = order, .map = &map};
    if (changes_nothing(&draft, source)) return source;
    return kn_tensor_new(builder, &draft, &source);
}

const kn_tensor *kn_tensor_broadcast(kn_builder *builder, const kn_tensor *source, const int64_t *shape,
                                     int rank) {
    if (kn_has_shape(source, shape, rank)) return source;
    /* A long program repeats its broadcasts, so this takes no memory unless the view is new. */
    kn_subscript subscripts[KN_MAX_RANK];
    memset(subscripts, 0, source->rank * sizeof *subscripts);
    kn_view view;
    start_with_map(&view, builder, source, (kn_index_map){subscripts, source->rank});
    for (int axis = 0; axis < rank; axis++) {
        int own = axis - (rank - source->rank);
        if (own >= 0 && source->shape[own] == shape[axis])
            kn_view_keep_axis(&view, own);
        else
            kn_view_add_new_axis(&view, shape[axis]);
    }
    return kn_view_finish(&view);
}

const kn_tensor *kn_tensor_squeeze(kn_builder *builder, const kn_tensor *source, uint64_t axes) {
    if (!axes) return source;
    kn_view view = kn_view_start(builder, source);
    for (int axis = 0; axis < source->rank; axis++)
        if (!(axes & kn_axis_bit(axis))) kn_view_keep_axis(&view, axis);
    return kn_view_finish(&view);
}

const kn_tensor *kn_tensor_expand(kn_builder *builder, const kn_tensor *source, int axis) {
    kn_view view = kn_view_start(builder, source);
    for (int before = 0; before < axis; before++) kn_view_keep_axis(&view, before);
    kn_view_add_new_axis(&view, 1);
    for (int after = axis; after < source->rank; after++) kn_view_keep_axis(&view, after);
    return kn_view_finish(&view);
}

const kn_tensor *kn_tensor_lay_along(kn_builder *builder, const kn_tensor *source, int first, int rank) {
    kn_view view = kn_view_start(builder, source);
    while (view.rank < first) kn_view_add_new_axis(&view, 1);
    for (int axis = 0; axis < source->rank; axis++) kn_view_keep_axis(&view, axis);
    while (view.rank < rank) kn_view_add_new_axis(&view, 1);
    return kn_view_finish(&view);
}

const kn_tensor *kn_tensor_in_c_order(kn_builder *builder, const kn_tensor *source) {
    kn_view view = kn_view_open(builder, source);
    view.is_in_c_order = true;
    return kn_view_finish(&view);
}

const kn_tensor *kn_tensor_in_order_of(kn_builder *builder, const kn_tensor *source, const kn_tensor *like) {
    if (source->rank == 0) return source;
    kn_view view = kn_view_open(builder, source);
    int64_t order[KN_MAX_RANK];
    kn_common_order(&like, 1, view.shape, view.rank, order);
    kn_tensor draft = {KN_TENSOR_READ,  source->dtype,       view.rank,      .arg_count = 1,
                       .is_view = true, .shape = view.shape, .order = order, .map = &view.map};
    return changes_nothing(&draft, view.source) ? view.source : kn_tensor_new(builder, &draft, &view.source);
}

/* Gives a view this shape, if that differs from its source's only by axes of extent 1. */
static bool match_long_axes(kn_view *view, const int64_t *shape, int rank) {
    const kn_tensor *source = view->source;
    int next = 0;
    for (int axis = 0; axis < rank; axis++) {
        while (next < source->rank && source->shape[next] == 1) next++;
        if (shape[axis] == 1)
            kn_view_add_new_axis(view, 1);
        else if (next < source->rank && source->shape[next] == shape[axis])
            kn_view_keep_axis(view, next++);
        else
            return false;
    }
    return kn_element_count(source) > 0;
}

const kn_tensor *kn_tensor_reshape(kn_builder *builder, const kn_tensor *source, const int64_t *shape,
                                   int rank) {
    kn_builder_check_size(builder, shape, rank);
    kn_view view = kn_view_start(builder, source);
    if (match_long_axes(&view, shape, rank)) return kn_view_finish(&view);
    kn_tensor draft = {KN_TENSOR_RESHAPE, source->dtype, rank, .arg_count = 1, .shape = shape};
    if (source->kind == KN_TENSOR_RESHAPE) source = source->args[0];
    return kn_tensor_new(builder, &draft, &source);
}
