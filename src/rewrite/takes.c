/* A take *sinks* through the work that makes its source, so that only the fetched elements are computed:
 *
 *     (exp(t) + u.sum(2))[i]   becomes   exp(t[i]) + u[i].sum(2)
 *
 * It passes through maps, reductions, joins and other gathers. Where it stops, it becomes a gather; on a
 * sparse matrix, a selection of rows or columns. The tensor in hand is always opened as a view of a source
 * that is no view, and that view is applied to the source's arguments on the way down.
 *
 * Sinking copies the work, and the original may be needed too. So each tensor has a budget: all of its copies
 * together have at most half of its elements. Copies of copies then sum to no more than the tensor itself,
 * and no program does more than twice the work of computing each value whole. */
#include "rewrite/takes.h"

#include "ir/view.h"
#include "rewrite/sparse/recipes.h"

enum { DEEPEST = 256 }; /* sinking recurses */

/* One take, on its way down */
typedef struct taker {
    kn_takes *takes;
    kn_builder *builder;
    int axis; /* of the tensor in hand, along which the index picks */
    /* Beneath a sparse matrix: the other axes of the tensor in hand that run along that matrix. */
    uint64_t sparse_axes;
    bool is_partial; /* see kn_tensor */
    int depth;
    bool has_read_index; /* so a kernel will check it */
} taker;

typedef struct finished_take {
    const kn_tensor *taken;
    bool has_read_index;
} finished_take;

/* The result may have extent 1 wherever it turns out not to depend on the index. */
static const kn_tensor *take(taker *t, const kn_tensor *x, const kn_tensor *index);

static bool has_support(const taker *t, const kn_tensor *tensor) {
    return kn_support_of(t->takes->analysis, tensor) != NULL;
}

static bool varies_along(const kn_tensor *x, int axis) {
    return x->shape[axis] != 1 && (!x->is_view || kn_step_along(*x->map, axis) != 0);
}

static const int64_t *taken_shape(const taker *t, const kn_tensor *x, const kn_tensor *index) {
    int64_t *shape = KN_NEW(t->builder->scratch, int64_t, x->rank);
    for (int axis = 0; axis < x->rank; axis++)
        shape[axis] = axis == t->axis || x->shape[axis] == 1 ? index->shape[axis] : x->shape[axis];
    return shape;
}

/* Adds axes of extent 1 at the end. */
static const kn_tensor *with_rank(kn_builder *builder, const kn_tensor *x, int rank) {
    kn_view view = kn_view_start(builder, x);
    for (int axis = 0; axis < x->rank; axis++) kn_view_keep_axis(&view, axis);
    while (view.rank < rank) kn_view_add_new_axis(&view, 1);
    return kn_view_finish(&view);
}

/* Where a take stops */

static const kn_tensor *gather(taker *t, const kn_tensor *x, const kn_tensor *index) {
    kn_builder *builder = t->builder;
    const int64_t *shape = taken_shape(t, x, index);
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

/* How a take passes through each kind of source */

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
static const kn_tensor *through_map(taker *t, kn_view *view, const kn_tensor *index) {
    const kn_tensor *map = view->source, *copies[KN_MAX_ARGUMENTS] = {0};
    for (int copied = 0; copied < map->arg_count; copied++) {
        int i = earliest_argument(map, copies);
        const kn_tensor *arg = map->args[i];
        copies[i] = arg->rank ? take(t, kn_view_apply(view, arg), index) : arg;
    }
    return kn_tensor_map(t->builder, map->op, map->dtype, copies);
}

/* Takes from `inner` as the view sees it, except that the axes in `whole` are kept whole, and come last. */
static const kn_tensor *take_with_whole_axes(taker *t, const kn_tensor *inner, kn_view *view, uint64_t whole,
                                             const kn_tensor *index) {
    view->source = inner;
    for (int axis = 0; axis < inner->rank; axis++) {
        if (!(whole & kn_axis_bit(axis))) continue;
        view->map.subscripts[axis] = (kn_subscript){0};
        kn_view_keep_axis(view, axis);
    }
    const kn_tensor *x = kn_view_finish(view);
    return take(t, x, with_rank(t->builder, index, view->rank));
}

static const kn_tensor *through_reduction(taker *t, kn_view *view, const kn_tensor *index) {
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

/* table[places][i] becomes table[places[i]]. If the new index picks along another axis of the table, it is
 * applied to the table too, and what that gives is partial. */
static const kn_tensor *through_gather(taker *t, kn_view *view, const kn_tensor *index) {
    kn_builder *builder = t->builder;
    const kn_tensor *inner = view->source, *table = inner->args[0];
    taker last = {t->takes, builder, index->rank, .is_partial = t->is_partial};
    t->is_partial = false;
    const kn_tensor *places = take(t, kn_view_apply(view, inner->args[1]), index);

    int picked = picked_axis(inner);
    int64_t *shape = KN_COPY(builder->scratch, inner->shape, inner->rank);
    shape[picked] = table->shape[picked];
    table = kn_tensor_broadcast(builder, table, shape, inner->rank);
    t->is_partial = true;
    table = take_with_whole_axes(t, table, view, kn_axis_bit(picked), index);
    const kn_tensor *taken = gather(&last, table, with_rank(builder, places, table->rank));
    return kn_tensor_squeeze(builder, taken, kn_axis_bit(last.axis));
}

/* The view's axis that shows all of its source's joined axis, if the take leaves that alone. Else
 * KN_NO_AXIS. */
static int axis_of_parts(const taker *t, const kn_view *view, const kn_tensor *index) {
    int joined = kn_joined_axis(view->source);
    if (joined == KN_NO_AXIS) return KN_NO_AXIS;
    int axis = kn_followed_axis(view->map.subscripts[joined]);
    if (axis == KN_NO_AXIS || axis == t->axis || index->shape[axis] != 1) return KN_NO_AXIS;
    bool is_whole = kn_step_along(view->map, axis) == 1 && view->shape[axis] == view->source->shape[joined];
    return is_whole ? axis : KN_NO_AXIS;
}

static const kn_tensor *through_join(taker *t, kn_view *view, const kn_tensor *index) {
    const kn_tensor *join = view->source, *parts[KN_MAX_ARGUMENTS];
    int axis = axis_of_parts(t, view, index);
    for (int i = 0; i < join->arg_count; i++) {
        view->shape[axis] = join->args[i]->shape[kn_joined_axis(join)];
        const kn_tensor *part = kn_view_apply(view, join->args[i]);
        parts[i] =
            kn_tensor_broadcast(t->builder, take(t, part, index), taken_shape(t, part, index), part->rank);
    }
    return kn_tensor_join(t->builder, parts, join->arg_count, axis);
}

/* Takes from sparse matrices */

/* The axes, apart from the picked one, along which a view moves through its source. */
static uint64_t other_moving_axes(const taker *t, const kn_view *view) {
    uint64_t axes = 0;
    for (int axis = 0; axis < view->rank; axis++)
        if (axis != t->axis && kn_step_along(view->map, axis)) axes |= kn_axis_bit(axis);
    return axes;
}

/* An index picks whole rows or columns if it runs along just one axis, along which nothing else varies.
 * Returns that axis, or KN_NO_AXIS. */
static int selecting_axis(const taker *t, const kn_tensor *x, const kn_tensor *index) {
    int found = t->axis, count = 0;
    for (int axis = 0; axis < x->rank; axis++) {
        if (index->shape[axis] == 1) continue;
        found = axis;
        count++;
    }
    return count <= 1 && (found == t->axis || x->shape[found] == 1) ? found : KN_NO_AXIS;
}

static const kn_tensor *select_lines(taker *t, kn_view *view, const kn_tensor *index, int along) {
    int source_axis = kn_source_axis(view->map, t->axis);
    const kn_tensor *list = kn_tensor_squeeze(t->builder, index, kn_all_axes(index) & ~kn_axis_bit(along));
    view->shape[t->axis] = 1;
    kn_view_redirect_axis(view, t->axis, KN_NO_AXIS, 0);
    view->shape[along] = list->shape[0];
    kn_view_redirect_axis(view, along, source_axis, 1);
    t->has_read_index = true;
    return kn_view_apply(view, kn_select_lines(t->takes->analysis, view->source, source_axis, list));
}

/* A view may hide a sparse matrix's only row, and have a new axis of extent 1 in its place. Picking along
 * that axis is picking from the rows, so this makes the view say so. Axes of extent 1 can stand for each
 * other, so one that shows elsewhere serves if none is hidden. */
static void reveal_single_line(const taker *t, kn_view *view) {
    int line = KN_NO_AXIS;
    for (int axis = view->source->rank - 1; axis >= 0; axis--) {
        bool is_hidden = kn_followed_axis(view->map.subscripts[axis]) == KN_NO_AXIS;
        if (view->source->shape[axis] == 1 && (is_hidden || line == KN_NO_AXIS)) line = axis;
    }
    if (line != KN_NO_AXIS) view->map.subscripts[line] = kn_subscript_along(t->axis);
}

/* Whole lines are picked from each sparse operand, whatever that costs, so that the result stays sparse. */
static const kn_tensor *sink_sparse(taker *t, const kn_tensor *x, kn_view *view, const kn_tensor *index) {
    int along = selecting_axis(t, x, index);
    if (along == KN_NO_AXIS) return gather(t, x, index);
    if (t->depth == DEEPEST)
        kn_builder_reject(t->builder, KERNA_ERROR_LIMIT,
                          "an indexed sparse value passes the limit of %d operations in a row", DEEPEST);
    t->sparse_axes = other_moving_axes(t, view);
    if (view->source->kind == KN_TENSOR_MAP) return through_map(t, view, index);
    return select_lines(t, view, index, along);
}

/* Whether to sink */

typedef const kn_tensor *passage(taker *t, kn_view *view, const kn_tensor *index);

/* How the take can pass through the view's source, or NULL. */
static passage *passage_through(const taker *t, const kn_view *view, const kn_tensor *index) {
    const kn_tensor *source = view->source;
    switch (source->kind) {
    case KN_TENSOR_MAP: return through_map;
    case KN_TENSOR_REDUCE:
        return view->rank + __builtin_popcountll(source->reduced) <= KN_MAX_RANK ? through_reduction : NULL;
    case KN_TENSOR_READ: return view->rank < KN_MAX_RANK ? through_gather : NULL;
    case KN_TENSOR_JOIN: return axis_of_parts(t, view, index) != KN_NO_AXIS ? through_join : NULL;
    default: return NULL;
    }
}

/* For a dense `x`: whether its source is made right from something sparse, as s.sum(1) is. */
static bool hides_sparse_work(const taker *t, const kn_tensor *source) {
    bool found = has_support(t, source);
    for (int i = 0; i < source->arg_count; i++) found |= has_support(t, source->args[i]);
    return found;
}

/* Takes a copy's elements from the source's budget, if they are within it. */
static bool can_afford_copy(const taker *t, const kn_tensor *x, const kn_tensor *index) {
    const kn_tensor *source = kn_behind_view(x);
    const int64_t *shape = taken_shape(t, x, index);
    double fetched = 1;
    for (int axis = 0; axis < x->rank; axis++) fetched *= (double)shape[axis];
    size_t *spent =
        kn_map_at(t->builder->scratch, &t->takes->copied_elements, &source->id, sizeof source->id);
    if (2 * ((double)*spent + fetched) > (double)kn_element_count(source)) return false;
    *spent += (size_t)fetched + (size_t)t->takes->thresholds->copy_elements;
    return true;
}

static bool is_worth_sinking(const taker *t, const kn_tensor *x, const kn_view *view,
                             const kn_tensor *index) {
    if (t->depth >= DEEPEST || hides_sparse_work(t, view->source)) return false;
    /* Work that has a sparse matrix's shape is computed at its entries alone, unless a gather hides it. */
    if (t->sparse_axes & other_moving_axes(t, view)) return true;
    return can_afford_copy(t, x, index);
}

static const kn_tensor *sink(taker *t, const kn_tensor *x, kn_view *view, const kn_tensor *index) {
    bool is_sparse = has_support(t, x);
    if (is_sparse && !kn_step_along(view->map, t->axis) && x->shape[t->axis] == 1)
        reveal_single_line(t, view);
    if (!kn_step_along(view->map, t->axis)) { /* a broadcast, so every index picks the same */
        view->shape[t->axis] = 1;
        return kn_view_finish(view);
    }
    if (is_sparse) return sink_sparse(t, x, view, index);
    passage *pass = passage_through(t, view, index);
    return pass && is_worth_sinking(t, x, view, index) ? pass(t, view, index) : gather(t, x, index);
}

/* Sharing takes */

/* Sinks the index into `x`, unless that has been done already. */
static const kn_tensor *take_once(taker *t, const kn_tensor *x, const kn_tensor *index) {
    kn_arena *scratch = t->builder->scratch;
    kn_view view = kn_view_open(t->builder, x);
    kn_hash map = kn_index_map_hash(view.map), shape = kn_hash_bytes(x->shape, x->rank * sizeof *x->shape);
    uint64_t key[] = {view.source->id, map.low,           map.high,      shape.low,     shape.high,
                      index->id,       (uint64_t)t->axis, t->is_partial, t->sparse_axes};
    const finished_take *known = (const finished_take *)kn_map_get(&t->takes->finished, key, sizeof key);
    if (!known) {
        taker deeper = *t;
        deeper.depth++;
        deeper.has_read_index = false;
        const kn_tensor *taken = sink(&deeper, x, &view, index);
        finished_take finished = {taken, deeper.has_read_index};
        known = KN_COPY(scratch, &finished, 1);
        *kn_map_at(scratch, &t->takes->finished, key, sizeof key) = (uintptr_t)known;
    }
    t->has_read_index |= known->has_read_index;
    return known->taken;
}

/* Lists the axes along which a take's result varies, in the order of the source's. Those along which only
 * the index varies stand just before the picked one. Returns how many there are. */
static int list_varying_axes(const taker *t, const kn_tensor *x, const kn_tensor *index, int *listed) {
    int count = 0;
    for (int source_axis = 0; source_axis < kn_behind_view(x)->rank; source_axis++) {
        int axis = x->is_view ? kn_followed_axis(x->map->subscripts[source_axis]) : source_axis;
        if (axis == t->axis) {
            for (int other = 0; other < x->rank; other++)
                if (other != axis && varies_along(index, other) && !varies_along(x, other))
                    listed[count++] = other;
            listed[count++] = axis;
        } else if (axis != KN_NO_AXIS && x->shape[axis] != 1) {
            listed[count++] = axis;
        }
    }
    return count;
}

/* A view of the listed axes, in which those that only repeat an element have extent 1. */
static const kn_tensor *show_axes(kn_builder *builder, const kn_tensor *x, const int *listed, int count) {
    kn_view view = kn_view_start(builder, x);
    for (int i = 0; i < count; i++) {
        if (varies_along(x, listed[i]))
            kn_view_keep_axis(&view, listed[i]);
        else
            kn_view_add_new_axis(&view, 1);
    }
    return kn_view_finish(&view);
}

/* Undoes show_axes: the result has `shape`, and repeats its elements along the axes that are not listed. */
static const kn_tensor *restore_axes(kn_builder *builder, const kn_tensor *shown, const int *listed,
                                     const int64_t *shape, int rank) {
    kn_view view = kn_view_start(builder, shown);
    for (int axis = 0; axis < rank; axis++) kn_view_add_new_axis(&view, shape[axis]);
    for (int i = 0; i < shown->rank; i++)
        if (shown->shape[i] != 1) view.map.subscripts[i] = kn_subscript_along(listed[i]);
    return kn_view_finish(&view);
}

/* Takes from a dense tensor without the broadcasts and transpositions that `x` sees it through, and then
 * applies those to the result. So no element is computed once for each repeat of it, and all uses of a
 * value share one copy. */
static const kn_tensor *take_varying_axes(taker *t, const kn_tensor *x, const kn_tensor *index) {
    int listed[KN_MAX_RANK] = {0}, count = list_varying_axes(t, x, index, listed);
    taker plain = *t;
    plain.sparse_axes = 0;
    for (int i = 0; i < count; i++) {
        if (listed[i] == t->axis) plain.axis = i;
        if (t->sparse_axes & kn_axis_bit(listed[i])) plain.sparse_axes |= kn_axis_bit(i);
    }
    const kn_tensor *plain_x = show_axes(t->builder, x, listed, count);
    const kn_tensor *taken = take_once(&plain, plain_x, show_axes(t->builder, index, listed, count));
    t->has_read_index = plain.has_read_index;
    return restore_axes(t->builder, taken, listed, taken_shape(t, x, index), x->rank);
}

static const kn_tensor *take(taker *t, const kn_tensor *x, const kn_tensor *index) {
    bool is_dense = !has_support(t, x) && !has_support(t, kn_behind_view(x));
    return is_dense && varies_along(x, t->axis) ? take_varying_axes(t, x, index) : take_once(t, x, index);
}

/* Starting a take */

const kn_tensor *kn_check_index(kn_takes *takes, const kn_tensor *index, int64_t extent) {
    kn_builder *builder = takes->builder;
    bool is_narrow = kn_size(index->dtype) < 8 && extent <= INT32_MAX;
    kn_kind kind = kn_is_signed(index->dtype) ? KN_KIND_SIGNED : KN_KIND_UNSIGNED;
    kerna_dtype dtype = kn_dtype_of(kind, is_narrow ? 4 : 8);
    index = kn_tensor_cast(builder, kn_mark_dense(takes->analysis, index), dtype);
    return kn_tensor_binary(builder, KN_OP_INDEX, index, kn_tensor_integer(builder, dtype, extent));
}

static const kn_tensor *take_along(taker t, const kn_tensor *x, const kn_tensor *index) {
    const int64_t *shape = taken_shape(&t, x, index);
    bool is_empty = false, has_nothing_to_pick = x->shape[t.axis] == 0;
    for (int axis = 0; axis < x->rank; axis++) is_empty |= shape[axis] == 0;
    if (!is_empty && has_nothing_to_pick)
        kn_builder_reject(t.builder, KERNA_ERROR_INDEX, "every index is out of bounds for an axis of size 0");
    /* An empty selection from a sparse matrix is sparse too, provided that its indices can be in range. */
    bool stays_sparse = has_support(&t, x) && !(has_nothing_to_pick && kn_element_count(index) > 0);
    if (is_empty && !stays_sparse) return kn_tensor_empty(t.builder, x->dtype, shape, x->rank);

    const kn_tensor *taken = take(&t, x, index);
    /* A bad index is an error even where the result does not depend on it. */
    if (!t.has_read_index) taken = gather(&t, x, index);
    kn_view view = kn_view_start(t.builder, taken);
    view.is_in_c_order = true;
    for (int axis = 0; axis < x->rank; axis++)
        kn_view_add_axis(&view, shape[axis], axis, taken->shape[axis] == shape[axis] ? 1 : 0);
    return kn_view_finish(&view);
}

const kn_tensor *kn_take_along(kn_takes *takes, const kn_tensor *x, int axis, const kn_tensor *index) {
    return take_along((taker){takes, takes->builder, axis}, x, index);
}

const kn_tensor *kn_take_partly(kn_takes *takes, const kn_tensor *x, int axis, const kn_tensor *index) {
    return take_along((taker){takes, takes->builder, axis, .is_partial = true}, x, index);
}
