/* A take *sinks* through the work that makes its source, so that only the fetched elements are computed:
 *
 *     (exp(t) + u.sum(2))[i]   becomes   exp(t[i]) + u[i].sum(2)
 *
 * It passes through maps, reductions, joins and other gathers. Where it stops, it becomes a gather; on a
 * sparse matrix, a selection of rows or columns. The tensor in hand is always opened as a view of a source
 * that is no view, and that view is applied to the source's arguments on the way down. This file starts a
 * take, and decides at each tensor whether it sinks or stops.
 *
 * Sinking copies the work, and the original may be needed too. So each tensor has a budget: all of its copies
 * together have at most half of its elements. Copies of copies then sum to no more than the tensor itself,
 * and no program does more than twice the work of computing each value whole. */
#include "rewrite/taker.h"

const int64_t *kn_taken_shape(const kn_taker *t, const kn_tensor *x, const kn_tensor *index) {
    int64_t *shape = KN_NEW(t->builder->scratch, int64_t, x->rank);
    for (int axis = 0; axis < x->rank; axis++)
        shape[axis] = axis == t->axis || x->shape[axis] == 1 ? index->shape[axis] : x->shape[axis];
    return shape;
}

uint64_t kn_other_moving_axes(const kn_taker *t, const kn_view *view) {
    uint64_t axes = 0;
    for (int axis = 0; axis < view->rank; axis++)
        if (axis != t->axis && kn_step_along(view->map, axis)) axes |= kn_axis_bit(axis);
    return axes;
}

const kn_tensor *kn_stop_take(kn_taker *t, const kn_tensor *x, const kn_tensor *index) {
    kn_builder *builder = t->builder;
    const int64_t *shape = kn_taken_shape(t, x, index);
    kn_index_map map = kn_index_map_new(builder->scratch, x->rank);
    for (int axis = 0; axis < x->rank; axis++) {
        if (axis == t->axis)
            kn_subscript_add(builder->scratch, &map.subscripts[axis], 1,
                             kn_index_coordinate(0, x->shape[axis]));
        else if (x->shape[axis] == shape[axis])
            map.subscripts[axis] = kn_subscript_along(axis);
    }
    t->has_read_index = true;
    const kn_tensor *args[2] = {kn_mark_dense(t->takes->analysis, x)};
    args[1] = kn_tensor_broadcast(builder, index, shape, x->rank);
    kn_tensor draft = {KN_TENSOR_READ, x->dtype,   x->rank, .arg_count = 2, .is_partial = t->is_partial,
                       .shape = shape, .map = &map};
    return kn_tensor_new(builder, &draft, args);
}

/* Whether to sink */

/* Whether a tensor or one of its arguments has a support, as in s.sum(1). */
static bool hides_sparse_work(const kn_taker *t, const kn_tensor *source) {
    bool found = kn_has_support(t, source);
    for (int i = 0; i < source->arg_count; i++) found |= kn_has_support(t, source->args[i]);
    return found;
}

/* Charges a copy to the source's budget, if its elements are within that. Each copy also pays a fixed number
 * of elements, for being planned and compiled. */
static bool can_afford_copy(const kn_taker *t, const kn_tensor *x, const kn_tensor *index) {
    const kn_tensor *source = kn_behind_view(x);
    const int64_t *shape = kn_taken_shape(t, x, index);
    double fetched = 1;
    for (int axis = 0; axis < x->rank; axis++) fetched *= (double)shape[axis];
    size_t *spent =
        kn_map_at(t->builder->scratch, &t->takes->copied_elements, &source->id, sizeof source->id);
    if (2 * ((double)*spent + fetched) > (double)kn_element_count(source)) return false;
    *spent += (size_t)fetched + (size_t)t->takes->thresholds->copy_elements;
    return true;
}

static bool is_worth_sinking(const kn_taker *t, const kn_tensor *x, const kn_view *view,
                             const kn_tensor *index) {
    if (t->depth >= KN_DEEPEST_TAKE || hides_sparse_work(t, view->source)) return false;
    /* Work that has a sparse matrix's shape is computed at its entries alone, unless a gather hides it. */
    if (t->sparse_axes & kn_other_moving_axes(t, view)) return true;
    return can_afford_copy(t, x, index);
}

const kn_tensor *kn_sink_take(kn_taker *t, const kn_tensor *x, kn_view *view, const kn_tensor *index) {
    bool is_sparse = kn_has_support(t, x);
    if (is_sparse && !kn_step_along(view->map, t->axis) && x->shape[t->axis] == 1)
        kn_reveal_single_line(t, view);
    if (!kn_step_along(view->map, t->axis)) { /* a broadcast, so every index picks the same */
        view->shape[t->axis] = 1;
        return kn_view_finish(view);
    }
    if (is_sparse) return kn_take_lines(t, x, view, index);
    kn_passage *pass = kn_passage_through(t, view, index);
    return pass && is_worth_sinking(t, x, view, index) ? pass(t, view, index) : kn_stop_take(t, x, index);
}

/* Starting a take */

static const kn_tensor *checked(kn_takes *takes, kn_op check, const kn_tensor *index, int64_t extent) {
    kn_builder *builder = takes->builder;
    bool is_narrow = kn_size(index->dtype) < 8 && extent <= INT32_MAX;
    kn_kind kind = kn_is_signed(index->dtype) ? KN_KIND_SIGNED : KN_KIND_UNSIGNED;
    kerna_dtype dtype = kn_dtype_of(kind, is_narrow ? 4 : 8);
    index = kn_tensor_cast(builder, kn_mark_dense(takes->analysis, index), dtype);
    return kn_tensor_binary(builder, check, index, kn_tensor_integer(builder, dtype, extent));
}

const kn_tensor *kn_check_index(kn_takes *takes, const kn_tensor *index, int64_t extent) {
    return checked(takes, KN_OP_INDEX, index, extent);
}

const kn_tensor *kn_check_key(kn_takes *takes, const kn_tensor *key, int64_t extent) {
    return checked(takes, KN_OP_KEY, key, extent);
}

static const kn_tensor *take_along(kn_taker t, const kn_tensor *x, const kn_tensor *index) {
    const int64_t *shape = kn_taken_shape(&t, x, index);
    bool is_empty = false, has_nothing_to_pick = x->shape[t.axis] == 0;
    for (int axis = 0; axis < x->rank; axis++) is_empty |= shape[axis] == 0;
    if (!is_empty && has_nothing_to_pick)
        kn_builder_reject(t.builder, KERNA_ERROR_INDEX, "every index is out of bounds for an axis of size 0");
    /* An empty selection from a sparse matrix is sparse too, provided that its indices can be in range. */
    bool stays_sparse = kn_has_support(&t, x) && !(has_nothing_to_pick && kn_element_count(index) > 0);
    if (is_empty && !stays_sparse) return kn_tensor_empty(t.builder, x->dtype, shape, x->rank);

    const kn_tensor *taken = kn_take(&t, x, index);
    /* A bad index is an error even where the result does not depend on it. */
    if (!t.has_read_index) taken = kn_stop_take(&t, x, index);
    kn_view view = kn_view_start(t.builder, taken);
    view.is_in_c_order = true;
    for (int axis = 0; axis < x->rank; axis++)
        kn_view_add_axis(&view, shape[axis], axis, taken->shape[axis] == shape[axis] ? 1 : 0);
    return kn_view_finish(&view);
}

const kn_tensor *kn_take_along(kn_takes *takes, const kn_tensor *x, int axis, const kn_tensor *index) {
    return take_along((kn_taker){takes, takes->builder, axis}, x, index);
}

const kn_tensor *kn_take_partly(kn_takes *takes, const kn_tensor *x, int axis, const kn_tensor *index) {
    return take_along((kn_taker){takes, takes->builder, axis, .is_partial = true}, x, index);
}
