/* The one gather that all indexing comes down to. It sinks through the work that makes its source, so that
 * only the fetched elements are computed: exp(t)[i] becomes exp(t[i]).
 *
 * Sinking copies that work, and the original may be needed too. So each tensor has a budget: all of its
 * copies together have at most half of its elements. Copies of copies then sum to no more than the tensor
 * itself, and no program does more than twice the work of computing each value whole. */
#include "rewrite/recipes.h"
#include "rewrite/sparsity.h"

enum {
    DEEPEST = 256,
    /* Planning and compiling one more copy of an operation takes about as long as running it on this many
     * elements, so each copy uses up that much more of the budget. */
    COPY_ELEMENTS = 1 << 17
};

typedef struct taker {
    kn_lowerer *lowerer;
    int axis; /* of the tensor in hand, along which the index picks */
    /* Beneath a sparse matrix: the other axes of the tensor in hand that run along that matrix. */
    uint64_t sparse_axes;
    bool is_partial; /* see kn_tensor */
    int depth;
    bool has_checked; /* some tensor reads the index */
    kn_map *done;     /* from a tensor and an index, to a finished_take */
} taker;

typedef struct finished_take {
    const kn_tensor *taken;
    bool has_checked;
} finished_take;

static const kn_support *support_of(kn_lowerer *lowerer, const kn_tensor *tensor) {
    return kn_sparsity_of(lowerer, tensor)->support;
}

/* A tensor as a window on one that is no view. */
static kn_window *window_on(kn_lowerer *lowerer, const kn_tensor *x, const kn_tensor **source) {
    kn_window *window = KN_NEW(lowerer->arena, kn_window, 1);
    bool is_view = x->kind == KN_TENSOR_VIEW;
    *source = is_view ? x->args[0] : x;
    for (int axis = 0; axis < x->rank; axis++) {
        kn_view_axis along = is_view ? x->view.axes[axis] : (kn_view_axis){axis, 1};
        kn_window_add(lowerer, window, x->shape[axis], along.axis, along.step);
    }
    if (is_view) memcpy(window->start, x->view.start, (*source)->rank * sizeof *window->start);
    return window;
}

static bool varies_along(const kn_tensor *x, int axis) {
    return x->shape[axis] != 1 && (x->kind != KN_TENSOR_VIEW || x->view.axes[axis].step);
}

static int64_t *taken_shape(const taker *t, const kn_tensor *x, const kn_tensor *index) {
    int64_t *shape = KN_NEW(t->lowerer->arena, int64_t, x->rank);
    for (int axis = 0; axis < x->rank; axis++)
        shape[axis] = axis == t->axis || x->shape[axis] == 1 ? index->shape[axis] : x->shape[axis];
    return shape;
}

static const kn_tensor *gather(taker *t, const kn_tensor *x, const kn_tensor *index) {
    kn_lowerer *lowerer = t->lowerer;
    const int64_t *shape = taken_shape(t, x, index);
    kn_pick *picks = KN_NEW(lowerer->arena, kn_pick, x->rank);
    for (int axis = 0; axis < x->rank; axis++)
        picks[axis] = axis == t->axis ? (kn_pick){0, 1, KN_FROM_FIRST_INDEX}
                                      : (kn_pick){0, x->shape[axis] == shape[axis], axis};
    t->has_checked = true;
    return kn_tensor_new(lowerer, (kn_tensor){KN_TENSOR_GATHER, x->dtype, x->rank, 2, .shape = shape,
                                              .args = {kn_tensor_toarray(lowerer, x),
                                                       kn_tensor_broadcast(lowerer, index, shape, x->rank)},
                                              .is_partial = t->is_partial, .picks = picks});
}

static const kn_tensor *with_rank(kn_lowerer *lowerer, const kn_tensor *x, int rank) {
    kn_window *window = KN_NEW(lowerer->arena, kn_window, 1);
    for (int axis = 0; axis < rank; axis++)
        kn_window_add(lowerer, window, axis < x->rank ? x->shape[axis] : 1, axis, axis < x->rank);
    return kn_tensor_view(lowerer, x, window);
}

static const kn_tensor *take(taker *t, const kn_tensor *x, const kn_tensor *index);

static size_t source_id(const kn_tensor *x) {
    return (x->kind == KN_TENSOR_VIEW ? x->args[0] : x)->id;
}

/* The argument that the program computes first, of those that have no copy yet. */
static int earliest_argument(const kn_tensor *map, const kn_tensor *const *copies) {
    int earliest = -1;
    for (int i = 0; i < map->arg_count; i++) {
        if (!copies[i] && (earliest < 0 || source_id(map->args[i]) < source_id(map->args[earliest])))
            earliest = i;
    }
    return earliest;
}

/* The copies keep the program's order, so that no more of them are live at once than of the originals. */
static const kn_tensor *through_map(taker *t, const kn_tensor *map, kn_window *window,
                                    const kn_tensor *index) {
    const kn_tensor *args[3] = {0};
    for (int copied = 0; copied < map->arg_count; copied++) {
        int i = earliest_argument(map, args);
        args[i] = map->args[i]->rank ? take(t, kn_tensor_view(t->lowerer, map->args[i], window), index)
                                     : map->args[i];
    }
    return kn_tensor_map(t->lowerer, map->op, map->dtype, args);
}

/* Takes from `inner` as the window sees it, but with some of its axes whole, at the end. */
static const kn_tensor *take_beside(taker *t, const kn_tensor *inner, kn_window *window, uint64_t whole,
                                    const kn_tensor *index) {
    for (int axis = 0; axis < window->rank; axis++) {
        if (whole & kn_axis_bit(window->axes[axis].axis)) window->axes[axis] = (kn_view_axis){0};
    }
    for (int axis = 0; axis < inner->rank; axis++) {
        if (!(whole & kn_axis_bit(axis))) continue;
        window->start[axis] = 0;
        kn_window_keep(t->lowerer, window, inner, axis);
    }
    return take(t, kn_tensor_view(t->lowerer, inner, window), with_rank(t->lowerer, index, window->rank));
}

static const kn_tensor *through_reduction(taker *t, const kn_tensor *reduce, kn_window *window,
                                          const kn_tensor *index) {
    const kn_tensor *values = take_beside(t, reduce->args[0], window, reduce->reduced, index);
    uint64_t added = kn_axis_bit(values->rank) - kn_axis_bit(index->rank);
    return kn_tensor_squeeze(
        t->lowerer, kn_tensor_reduce(t->lowerer, reduce->reduction, reduce->dtype, values, added), added);
}

static const kn_tensor *through_gather(taker *t, const kn_tensor *inner, kn_window *window,
                                       const kn_tensor *index) {
    kn_lowerer *lowerer = t->lowerer;
    bool is_partial = t->is_partial;
    t->is_partial = false;
    const kn_tensor *places = take(t, kn_tensor_view(lowerer, inner->args[1], window), index);
    int picked = 0;
    while (inner->picks[picked].from != KN_FROM_FIRST_INDEX) picked++;
    int64_t shape[KN_MAX_RANK];
    for (int axis = 0; axis < inner->rank; axis++)
        shape[axis] = (axis == picked ? inner->args[0] : inner)->shape[axis];
    t->is_partial = true;
    const kn_tensor *table = take_beside(t, kn_tensor_broadcast(lowerer, inner->args[0], shape, inner->rank),
                                         window, kn_axis_bit(picked), index);
    taker last = {lowerer, index->rank, .is_partial = is_partial};
    return kn_tensor_squeeze(lowerer, gather(&last, table, with_rank(lowerer, places, table->rank)),
                             kn_axis_bit(last.axis));
}

/* The window's axis that shows all of a join's own, if the index does not depend on it. Else KN_NO_AXIS. */
static int joined_axis(const taker *t, const kn_tensor *join, const kn_window *window,
                       const kn_tensor *index) {
    for (int axis = 0; axis < window->rank; axis++) {
        if (axis != t->axis && index->shape[axis] == 1 && window->axes[axis].step == 1 &&
            window->axes[axis].axis == join->axis && window->shape[axis] == join->shape[join->axis])
            return axis;
    }
    return KN_NO_AXIS;
}

static const kn_tensor *through_join(taker *t, const kn_tensor *join, kn_window *window,
                                     const kn_tensor *index) {
    int axis = joined_axis(t, join, window, index);
    const kn_tensor *parts[KN_COUNT(join->args)];
    for (int i = 0; i < join->arg_count; i++) {
        window->shape[axis] = join->args[i]->shape[join->axis];
        const kn_tensor *part = kn_tensor_view(t->lowerer, join->args[i], window);
        parts[i] =
            kn_tensor_broadcast(t->lowerer, take(t, part, index), taken_shape(t, part, index), part->rank);
    }
    return kn_tensor_join(t->lowerer, parts, join->arg_count, axis);
}

/* Whole rows or columns of a sparse matrix are picked if the index runs along one axis, which is its own.
 * Returns that, or KN_NO_AXIS. */
static int selecting_axis(const taker *t, const kn_tensor *x, const kn_tensor *index) {
    int found = t->axis, count = 0;
    for (int axis = 0; axis < x->rank; axis++) {
        if (index->shape[axis] == 1) continue;
        found = axis;
        count++;
    }
    return count <= 1 && (found == t->axis || x->shape[found] == 1) ? found : KN_NO_AXIS;
}

static const kn_tensor *select_from(taker *t, const kn_tensor *matrix, kn_window *window,
                                    const kn_tensor *index, int along) {
    int axis = window->axes[t->axis].axis;
    const kn_tensor *list = kn_tensor_squeeze(t->lowerer, index, kn_all_axes(index) - kn_axis_bit(along));
    window->shape[t->axis] = 1;
    window->axes[t->axis] = (kn_view_axis){0};
    window->shape[along] = list->shape[0];
    window->axes[along] = (kn_view_axis){axis, 1};
    t->has_checked = true;
    return kn_tensor_view(t->lowerer, kn_select_lines(t->lowerer, matrix, axis, list), window);
}

/* A view may show a sparse matrix's only row as a new axis. Picking from that is picking from the row.
 * Axes of extent 1 can stand for each other, so one that shows elsewhere serves if none is hidden. */
static void reveal_line(const taker *t, const kn_tensor *view, const kn_tensor *source, kn_window *window) {
    int line = KN_NO_AXIS;
    for (int axis = source->rank - 1; axis >= 0; axis--) {
        bool is_hidden = kn_axis_in_view(view, axis) == KN_NO_AXIS;
        if (source->shape[axis] == 1 && (is_hidden || line == KN_NO_AXIS)) line = axis;
    }
    if (line == KN_NO_AXIS) return;
    int shown_at = kn_axis_in_view(view, line);
    if (shown_at != KN_NO_AXIS) window->axes[shown_at] = (kn_view_axis){0};
    window->axes[t->axis] = (kn_view_axis){line, 1};
}

static bool hides_sparse_work(kn_lowerer *lowerer, const kn_tensor *x, const kn_tensor *source) {
    bool found = support_of(lowerer, source);
    for (int i = 0; i < source->arg_count; i++) found |= support_of(lowerer, source->args[i]) != NULL;
    return found && !support_of(lowerer, x);
}

/* The axes, apart from the picked one, along which a window moves through its source. */
static uint64_t other_moving_axes(const taker *t, const kn_window *window) {
    uint64_t axes = 0;
    for (int axis = 0; axis < window->rank; axis++) axes |= window->axes[axis].step ? kn_axis_bit(axis) : 0;
    return axes & ~kn_axis_bit(t->axis);
}

/* Takes a copy's elements from the source's budget, if they are within it. */
static bool can_afford_copy(const taker *t, const kn_tensor *x, const kn_tensor *source,
                            const kn_tensor *index) {
    double fetched = 1;
    const int64_t *shape = taken_shape(t, x, index);
    for (int axis = 0; axis < x->rank; axis++) fetched *= (double)shape[axis];
    size_t *spent =
        kn_map_at(t->lowerer->arena, &t->lowerer->copied_elements, &source->id, sizeof source->id);
    if (2 * ((double)*spent + fetched) > (double)kn_count_along(source, kn_all_axes(source))) return false;
    *spent += (size_t)fetched + COPY_ELEMENTS;
    return true;
}

static bool is_worth_sinking(const taker *t, const kn_tensor *x, const kn_tensor *source,
                             const kn_window *window, const kn_tensor *index) {
    if (t->depth >= DEEPEST || hides_sparse_work(t->lowerer, x, source)) return false;
    /* Work that has a sparse matrix's shape is computed at its entries alone, unless a gather hides it. */
    if (t->sparse_axes & other_moving_axes(t, window)) return true;
    /* The general plan may not depend on extents, and computing a value whole never costs more than NumPy. */
    return !t->lowerer->request->general && can_afford_copy(t, x, source, index);
}

static const kn_tensor *sink_sparse(taker *t, const kn_tensor *x, const kn_tensor *source, kn_window *window,
                                    const kn_tensor *index) {
    int along = selecting_axis(t, x, index);
    if (along == KN_NO_AXIS) return gather(t, x, index);
    if (t->depth == DEEPEST)
        kn_reject(t->lowerer, KERNA_ERROR_LIMIT,
                  "an indexed sparse value passes the limit of %d operations in a row", DEEPEST);
    t->sparse_axes = other_moving_axes(t, window);
    return source->kind == KN_TENSOR_MAP ? through_map(t, source, window, index)
                                         : select_from(t, source, window, index, along);
}

static const kn_tensor *sink(taker *t, const kn_tensor *x, const kn_tensor *source, kn_window *window,
                             const kn_tensor *index) {
    bool is_sparse = support_of(t->lowerer, x);
    if (is_sparse && !window->axes[t->axis].step && x->shape[t->axis] == 1) reveal_line(t, x, source, window);
    if (!window->axes[t->axis].step) {
        window->shape[t->axis] = 1;
        return kn_tensor_view(t->lowerer, source, window);
    }
    if (is_sparse) return sink_sparse(t, x, source, window, index);
    __typeof__(through_join) *through = NULL;
    if (source->kind == KN_TENSOR_MAP)
        through = through_map;
    else if (source->kind == KN_TENSOR_REDUCE &&
             x->rank + __builtin_popcountll(source->reduced) <= KN_MAX_RANK)
        through = through_reduction;
    else if (source->kind == KN_TENSOR_GATHER && x->rank < KN_MAX_RANK)
        through = through_gather;
    else if (source->kind == KN_TENSOR_JOIN && joined_axis(t, source, window, index) != KN_NO_AXIS)
        through = through_join;
    return through && is_worth_sinking(t, x, source, window, index) ? through(t, source, window, index)
                                                                    : gather(t, x, index);
}

/* Sinks the index into `x`, unless that has been done already. */
static const kn_tensor *take_once(taker *t, const kn_tensor *x, const kn_tensor *index) {
    const kn_tensor *source = NULL;
    kn_arena *arena = t->lowerer->arena;
    kn_window *window = window_on(t->lowerer, x, &source);
    int64_t *key = KN_NEW(arena, int64_t, 5 + source->rank + 3 * x->rank), *next = key;
    *next++ = (int64_t)source->id;
    *next++ = (int64_t)index->id;
    *next++ = t->axis;
    *next++ = t->is_partial;
    *next++ = (int64_t)t->sparse_axes;
    for (int axis = 0; axis < source->rank; axis++) *next++ = window->start[axis];
    for (int axis = 0; axis < x->rank; axis++, next += 3)
        memcpy(next, (int64_t[]){x->shape[axis], window->axes[axis].axis, window->axes[axis].step},
               3 * sizeof *next);
    size_t bytes = (size_t)(next - key) * sizeof *key;
    const finished_take *known = (const finished_take *)kn_map_get(t->done, key, bytes);
    if (!known) {
        taker deeper = *t;
        deeper.depth++;
        deeper.has_checked = false;
        finished_take finished = {sink(&deeper, x, source, window, index)};
        finished.has_checked = deeper.has_checked;
        known = KN_COPY(arena, &finished, 1);
        *kn_map_at(arena, t->done, key, bytes) = (uintptr_t)known;
    }
    t->has_checked |= known->has_checked;
    return known->taken;
}

/* Lists the axes along which a take's result varies, in the order of the source's. Those along which only
 * the index varies stand just before the picked one. Returns how many there are. */
static int list_varying_axes(const taker *t, const kn_tensor *x, const kn_tensor *index, int *listed) {
    int count = 0, source_rank = x->kind == KN_TENSOR_VIEW ? x->args[0]->rank : x->rank;
    for (int own = 0; own < source_rank; own++) {
        int axis = x->kind == KN_TENSOR_VIEW ? kn_axis_in_view(x, own) : own;
        if (axis != t->axis && (axis == KN_NO_AXIS || x->shape[axis] == 1)) continue;
        for (int other = 0; axis == t->axis && other < x->rank; other++) {
            if (other != axis && varies_along(index, other) && !varies_along(x, other))
                listed[count++] = other;
        }
        listed[count++] = axis;
    }
    return count;
}

/* A view of the listed axes, in which those that only repeat an element have extent 1. */
static const kn_tensor *show_axes(kn_lowerer *lowerer, const kn_tensor *x, const int *listed, int count) {
    kn_window *window = KN_NEW(lowerer->arena, kn_window, 1);
    for (const int *axis = listed; axis < listed + count; axis++)
        kn_window_add(lowerer, window, varies_along(x, *axis) ? x->shape[*axis] : 1, *axis,
                      varies_along(x, *axis));
    return kn_tensor_view(lowerer, x, window);
}

/* Takes from a dense tensor without the broadcasts and transpositions that `x` sees it through, and then
 * applies those to the result. So no element is computed once for each repeat of it, and all uses of a
 * value share one copy. */
static const kn_tensor *take_varying_axes(taker *t, const kn_tensor *x, const kn_tensor *index) {
    kn_lowerer *lowerer = t->lowerer;
    int *listed = KN_NEW(lowerer->arena, int, x->rank), count = list_varying_axes(t, x, index, listed);
    taker plain = *t;
    plain.sparse_axes = 0;
    for (int i = 0; i < count; i++) {
        if (listed[i] == t->axis) plain.axis = i;
        if (t->sparse_axes & kn_axis_bit(listed[i])) plain.sparse_axes |= kn_axis_bit(i);
    }
    const kn_tensor *taken =
        take_once(&plain, show_axes(lowerer, x, listed, count), show_axes(lowerer, index, listed, count));
    t->has_checked = plain.has_checked;

    kn_window *window = KN_NEW(lowerer->arena, kn_window, 1);
    const int64_t *shape = taken_shape(t, x, index);
    for (int axis = 0; axis < x->rank; axis++) kn_window_add(lowerer, window, shape[axis], 0, 0);
    for (int i = 0; i < count; i++) {
        if (taken->shape[i] != 1) window->axes[listed[i]] = (kn_view_axis){i, 1};
    }
    return kn_tensor_view(lowerer, taken, window);
}

/* The result may have extent 1 wherever it turns out not to depend on the index. */
static const kn_tensor *take(taker *t, const kn_tensor *x, const kn_tensor *index) {
    bool is_plain = !t->lowerer->request->general && varies_along(x, t->axis) && !support_of(t->lowerer, x) &&
                    !support_of(t->lowerer, x->kind == KN_TENSOR_VIEW ? x->args[0] : x);
    return is_plain ? take_varying_axes(t, x, index) : take_once(t, x, index);
}

const kn_tensor *kn_check_index(kn_lowerer *lowerer, const kn_tensor *index, int64_t extent) {
    bool is_narrow = kn_size(index->dtype) < 8 && extent <= INT32_MAX && !lowerer->request->general;
    kerna_dtype dtype =
        kn_dtype_of(kn_is_signed(index->dtype) ? KN_KIND_SIGNED : KN_KIND_UNSIGNED, is_narrow ? 4 : 8);
    const kn_tensor *args[] = {
        kn_tensor_cast(lowerer, kn_tensor_toarray(lowerer, index), dtype),
        kn_weak_slot(lowerer, kn_weak_integer(lowerer, extent, KN_FROM_SHAPES), dtype)};
    return kn_tensor_map(lowerer, KN_OP_INDEX, dtype, args);
}

static const kn_tensor *take_along(taker t, const kn_tensor *x, const kn_tensor *index) {
    kn_lowerer *lowerer = t.lowerer;
    /* In a general lowering, what two takes share must not depend on extents that happen to be equal. */
    kn_map own_takes = {0};
    t.done = lowerer->request->general ? &own_takes : &lowerer->takes;
    int axis = t.axis;
    const int64_t *shape = taken_shape(&t, x, index);
    bool is_empty = false;
    for (int i = 0; i < x->rank; i++) is_empty |= shape[i] == 0;
    if (!is_empty && x->shape[axis] == 0)
        kn_reject(lowerer, KERNA_ERROR_INDEX, "every index is out of bounds for an axis of size 0");
    if (is_empty &&
        (!support_of(lowerer, x) || (x->shape[axis] == 0 && kn_count_along(index, kn_all_axes(index)))))
        return kn_tensor_new(lowerer, (kn_tensor){KN_TENSOR_JOIN, x->dtype, x->rank, .shape = shape});
    const kn_tensor *taken = take(&t, x, index);
    kn_window *window = KN_NEW(lowerer->arena, kn_window, 1);
    if (!t.has_checked) taken = gather(&t, x, index);
    window->c_order = true;
    for (int i = 0; i < x->rank; i++)
        kn_window_add(lowerer, window, shape[i], i, taken->shape[i] == shape[i]);
    return kn_tensor_view(lowerer, taken, window);
}

const kn_tensor *kn_take_along(kn_lowerer *lowerer, const kn_tensor *x, int axis, const kn_tensor *index) {
    return take_along((taker){lowerer, axis}, x, index);
}

const kn_tensor *kn_take_partly(kn_lowerer *lowerer, const kn_tensor *x, int axis, const kn_tensor *index) {
    return take_along((taker){lowerer, axis, .is_partial = true}, x, index);
}
