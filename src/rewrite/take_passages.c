/* How a take passes through each kind of dense tensor:
 *
 *     (a + b)[i]                       becomes   a[i] + b[i]
 *     a.sum(2)[i]                      becomes   a[i].sum(2)
 *     table[places][i]                 becomes   table[places[i]]
 *     concatenate([a, b], axis=1)[i]   becomes   concatenate([a[i], b[i]], axis=1)
 */
#include "rewrite/taker.h"

/* The argument that the program computes first, of those that have no copy yet. */
static int earliest_argument(const kn_tensor *map, const kn_tensor *const *copies) {
    int earliest = -1;
    for (int i = 0; i < map->arg_count; i++) {
        if (copies[i]) continue;
        if (earliest < 0 || kn_behind_view(map->args[i])->id < kn_behind_view(map->args[earliest])->id)
            earliest = i;
    }
    return earliest;
}

/* The copies keep the program's order, so that no more of them are live at once than of the originals. */
const kn_tensor *kn_take_through_map(kn_taker *t, kn_view *view, const kn_tensor *index) {
    const kn_tensor *map = view->source, *copies[KN_MAX_ARGUMENTS] = {0};
    for (int copied = 0; copied < map->arg_count; copied++) {
        int i = earliest_argument(map, copies);
        const kn_tensor *arg = map->args[i];
        copies[i] = arg->rank ? kn_take(t, kn_view_apply(view, arg), index) : arg;
    }
    return kn_tensor_map(t->builder, map->op, map->dtype, copies);
}

/* Takes from `inner`, which replaces the view's source. The axes of `inner` that are in `whole` are not seen
 * through the view: they are added in full, after the view's own. */
static const kn_tensor *take_with_whole_axes(kn_taker *t, const kn_tensor *inner, kn_view *view,
                                             uint64_t whole, const kn_tensor *index) {
    view->source = inner;
    for (int axis = 0; axis < inner->rank; axis++) {
        if (!(whole & kn_axis_bit(axis))) continue;
        view->map.subscripts[axis] = (kn_subscript){0};
        kn_view_keep_axis(view, axis);
    }
    const kn_tensor *x = kn_view_finish(view);
    return kn_take(t, x, kn_tensor_lay_along(t->builder, index, 0, view->rank));
}

static const kn_tensor *through_reduction(kn_taker *t, kn_view *view, const kn_tensor *index) {
    const kn_tensor *reduce = view->source;
    const kn_tensor *values = take_with_whole_axes(t, reduce->args[0], view, reduce->reduced, index);
    uint64_t added = kn_all_axes(values) & ~kn_all_axes(index);
    const kn_tensor *reduced = kn_tensor_reduce(t->builder, reduce->reduction, reduce->dtype, values, added);
    return kn_tensor_squeeze(t->builder, reduced, added);
}

/* The axis of a gather's source along which its index picks. */
static int picked_axis(const kn_tensor *gather) {
    int axis = 0;
    while (kn_sole_summand(gather->map->subscripts[axis]).coordinate.kind != KN_COORDINATE_INDEX) axis++;
    return axis;
}

/* The new index is applied to both the places and the table. Usually only one of them varies along its axis:
 *
 *     table[places][i]      becomes   table[places[i]]
 *     table[places][:, j]   becomes   table[:, j][places]
 *
 * There table[:, j] keeps all of the table's rows, however few are picked. So it is marked as partial. */
static const kn_tensor *through_gather(kn_taker *t, kn_view *view, const kn_tensor *index) {
    kn_builder *builder = t->builder;
    const kn_tensor *inner = view->source, *table = inner->args[0];
    kn_taker by_places = {t->takes, builder, index->rank, .is_partial = t->is_partial};
    t->is_partial = false;
    const kn_tensor *places = kn_take(t, kn_view_apply(view, inner->args[1]), index);

    int picked = picked_axis(inner);
    int64_t *shape = KN_COPY(builder->scratch, inner->shape, inner->rank);
    shape[picked] = table->shape[picked];
    table = kn_tensor_broadcast(builder, table, shape, inner->rank);
    t->is_partial = true;
    table = take_with_whole_axes(t, table, view, kn_axis_bit(picked), index);
    const kn_tensor *taken =
        kn_stop_take(&by_places, table, kn_tensor_lay_along(builder, places, 0, table->rank));
    return kn_tensor_squeeze(builder, taken, kn_axis_bit(by_places.axis));
}

/* The view's axis along which the parts of a join follow each other. It is KN_NO_AXIS if the view cuts into
 * them or crosses them diagonally, or if the index picks or varies along that axis. */
static int axis_of_parts(const kn_taker *t, const kn_view *view, const kn_tensor *index) {
    int joined = kn_joined_axis(view->source);
    if (joined == KN_NO_AXIS || view->map.subscripts[joined].summand_count > 1) return KN_NO_AXIS;
    int axis = kn_followed_axis(view->map.subscripts[joined]);
    if (axis == KN_NO_AXIS || axis == t->axis || index->shape[axis] != 1) return KN_NO_AXIS;
    if (kn_runs_along_diagonal(view->map, axis)) return KN_NO_AXIS;
    bool is_whole = kn_step_along(view->map, axis) == 1 && view->shape[axis] == view->source->shape[joined];
    return is_whole ? axis : KN_NO_AXIS;
}

static const kn_tensor *through_join(kn_taker *t, kn_view *view, const kn_tensor *index) {
    const kn_tensor *join = view->source, *parts[KN_MAX_ARGUMENTS];
    int axis = axis_of_parts(t, view, index);
    for (int i = 0; i < join->arg_count; i++) {
        view->shape[axis] = join->args[i]->shape[kn_joined_axis(join)];
        const kn_tensor *part = kn_view_apply(view, join->args[i]);
        parts[i] = kn_tensor_broadcast(t->builder, kn_take(t, part, index), kn_taken_shape(t, part, index),
                                       part->rank);
    }
    return kn_tensor_join(t->builder, parts, join->arg_count, axis);
}

kn_passage *kn_passage_through(const kn_taker *t, const kn_view *view, const kn_tensor *index) {
    const kn_tensor *source = view->source;
    switch (source->kind) {
    case KN_TENSOR_MAP: return kn_take_through_map;
    case KN_TENSOR_REDUCE:
        return view->rank + __builtin_popcountll(source->reduced) <= KN_MAX_RANK ? through_reduction : NULL;
    case KN_TENSOR_READ: return view->rank < KN_MAX_RANK ? through_gather : NULL;
    case KN_TENSOR_JOIN: return axis_of_parts(t, view, index) != KN_NO_AXIS ? through_join : NULL;
    default: return NULL;
    }
}
