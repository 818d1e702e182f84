/* Takes from tensors that have a support. A *line* is a row or a column. An index that picks whole lines
 * sinks down to each sparse operand, whatever that costs, so that the result stays sparse: `(s * d)[i]`
 * becomes `s[i] * d[i]`, where `s[i]` is a SELECT. Any other index gathers from the dense values. */
#include "rewrite/sparse/recipes.h"
#include "rewrite/taker.h"

/* An index picks whole rows or columns if it runs along just one axis, along which nothing else varies.
 * Returns that axis, or KN_NO_AXIS. */
static int selecting_axis(const kn_taker *t, const kn_tensor *x, const kn_tensor *index) {
    int found = t->axis, count = 0;
    for (int axis = 0; axis < x->rank; axis++) {
        if (index->shape[axis] == 1) continue;
        found = axis;
        count++;
    }
    return count <= 1 && (found == t->axis || x->shape[found] == 1) ? found : KN_NO_AXIS;
}

/* Selects from the view's source. The selected lines then run along the view's axis `along`, as the index
 * does. */
static const kn_tensor *select_lines(kn_taker *t, kn_view *view, const kn_tensor *index, int along) {
    int source_axis = kn_source_axis(view->map, t->axis);
    const kn_tensor *list = kn_tensor_squeeze(t->builder, index, kn_all_axes(index) & ~kn_axis_bit(along));
    view->shape[t->axis] = 1;
    kn_view_redirect_axis(view, t->axis, KN_NO_AXIS, 0);
    view->shape[along] = list->shape[0];
    kn_view_redirect_axis(view, along, source_axis, 1);
    t->has_read_index = true;
    return kn_view_apply(view, kn_select_lines(t->takes->analysis, view->source, source_axis, list));
}

/* For `s` of one row, `s[0][None]` hides that row's axis and adds a new one of extent 1. Picking along the
 * new axis is picking rows. If the view hides no axis of extent 1, one that it shows serves as well. */
void kn_reveal_single_line(const kn_taker *t, kn_view *view) {
    int line = KN_NO_AXIS;
    for (int axis = view->source->rank - 1; axis >= 0; axis--) {
        bool is_hidden = kn_followed_axis(view->map.subscripts[axis]) == KN_NO_AXIS;
        if (view->source->shape[axis] == 1 && (is_hidden || line == KN_NO_AXIS)) line = axis;
    }
    if (line != KN_NO_AXIS) view->map.subscripts[line] = kn_subscript_along(t->axis);
}

const kn_tensor *kn_take_lines(kn_taker *t, const kn_tensor *x, kn_view *view, const kn_tensor *index) {
    int along = selecting_axis(t, x, index);
    if (along == KN_NO_AXIS) return kn_stop_take(t, x, index);
    if (t->depth == KN_DEEPEST_TAKE)
        kn_builder_reject(t->builder, KERNA_ERROR_LIMIT,
                          "an indexed sparse value passes the limit of %d operations in a row",
                          KN_DEEPEST_TAKE);
    t->sparse_axes = kn_other_moving_axes(t, view);
    if (view->source->kind == KN_TENSOR_MAP) return kn_take_through_map(t, view, index);
    return select_lines(t, view, index, along);
}
