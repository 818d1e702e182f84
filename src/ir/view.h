/* Makes views: READs whose subscripts follow only their own axes. A transposed matrix is
 *
 *     kn_view view = kn_view_start(builder, matrix);
 *     kn_view_keep_axis(&view, 1);
 *     kn_view_keep_axis(&view, 0);
 *     return kn_view_finish(&view);
 */
#pragma once

#include "ir/builder.h"

/* A view under construction: the shape and the index map that its READ will have. */
typedef struct kn_view {
    kn_builder *builder;
    const kn_tensor *source;
    kn_index_map map;
    bool is_in_c_order; /* in place of the order that follows from the source's */
    int rank;
    int64_t shape[KN_MAX_RANK];
} kn_view;

/* A view with no axes, of the source's first element. */
kn_view kn_view_start(kn_builder *builder, const kn_tensor *source);
/* `x` as a view, whose source is no view, for the caller to change. */
kn_view kn_view_open(kn_builder *builder, const kn_tensor *x);
/* Adds an axis that moves along one of the source's. With a step of 0 it repeats an element instead. */
void kn_view_add_axis(kn_view *view, int64_t extent, int source_axis, int64_t step);
/* Makes an axis that the view has already move in another way. */
void kn_view_redirect_axis(kn_view *view, int axis, int source_axis, int64_t step);

static inline void kn_view_keep_axis(kn_view *view, int source_axis) {
    kn_view_add_axis(view, view->source->shape[source_axis], source_axis, 1);
}

static inline void kn_view_add_new_axis(kn_view *view, int64_t extent) {
    kn_view_add_axis(view, extent, KN_NO_AXIS, 0);
}

/* The view, taken of any source that its map fits. A view of a view becomes one view, and a view that changes
 * nothing is its source. */
const kn_tensor *kn_view_apply(const kn_view *view, const kn_tensor *source);

static inline const kn_tensor *kn_view_finish(const kn_view *view) {
    return kn_view_apply(view, view->source);
}

/* Common views */

/* The source must broadcast to the shape. */
const kn_tensor *kn_tensor_broadcast(kn_builder *builder, const kn_tensor *source, const int64_t *shape,
                                     int rank);
/* Drops axes of extent 1. */
const kn_tensor *kn_tensor_squeeze(kn_builder *builder, const kn_tensor *source, uint64_t axes);
/* Inserts an axis of extent 1, which becomes the result's `axis`. */
const kn_tensor *kn_tensor_expand(kn_builder *builder, const kn_tensor *source, int axis);
/* The source in a higher rank, with its own axes from `first` on. The axes around them have extent 1. */
const kn_tensor *kn_tensor_lay_along(kn_builder *builder, const kn_tensor *source, int first, int rank);
/* The same elements, for a result that is laid out in C order. */
const kn_tensor *kn_tensor_in_c_order(kn_builder *builder, const kn_tensor *source);
/* The same, with the axes in the order in which those of `like` lie. That has the same rank. */
const kn_tensor *kn_tensor_in_order_of(kn_builder *builder, const kn_tensor *source, const kn_tensor *like);
/* The shape holds as many elements as the source. It is a view if only axes of extent 1 come or go. */
const kn_tensor *kn_tensor_reshape(kn_builder *builder, const kn_tensor *source, const int64_t *shape,
                                   int rank);
