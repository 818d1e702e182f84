/* Makes each take once. A value is often used through several views, so a take from a dense one is first put
 * in a *plain form*, without the view's broadcasts and transpositions. Those are applied to its result. So
 *
 *     e = exp(v); (e[:, None] * a)[i], e[i]
 *
 * computes exp(v[i]) once, and not once for each use and for each column of `a`. */
#include "rewrite/taker.h"

typedef struct finished_take {
    const kn_tensor *taken;
    bool has_read_index;
} finished_take;

static bool varies_along(const kn_tensor *x, int axis) {
    return x->shape[axis] != 1 && (!x->is_view || kn_step_along(*x->map, axis) != 0);
}

/* Sinks the index into `x`, unless that has been done already. */
static const kn_tensor *take_once(kn_taker *t, const kn_tensor *x, const kn_tensor *index) {
    kn_arena *scratch = t->builder->scratch;
    kn_view view = kn_view_open(t->builder, x);
    kn_hash map = kn_index_map_hash(view.map), shape = kn_hash_bytes(x->shape, x->rank * sizeof *x->shape);
    uint64_t key[] = {view.source->id, map.low,           map.high,      shape.low,     shape.high,
                      index->id,       (uint64_t)t->axis, t->is_partial, t->sparse_axes};
    const finished_take *known = (const finished_take *)kn_map_get(&t->takes->finished, key, sizeof key);
    if (!known) {
        kn_taker deeper = *t;
        deeper.depth++;
        deeper.has_read_index = false;
        const kn_tensor *taken = kn_sink_take(&deeper, x, &view, index);
        finished_take finished = {taken, deeper.has_read_index};
        known = KN_COPY(scratch, &finished, 1);
        *kn_map_at(scratch, &t->takes->finished, key, sizeof key) = (uintptr_t)known;
    }
    t->has_read_index |= known->has_read_index;
    return known->taken;
}

/* Lists the axes along which a take's result varies, in the order of the source's. Those along which only
 * the index varies stand just before the picked one. Returns how many there are. */
static int list_varying_axes(const kn_taker *t, const kn_tensor *x, const kn_tensor *index, int *listed) {
    int count = 0;
    for (int source_axis = 0; source_axis < kn_behind_view(x)->rank; source_axis++) {
        kn_subscript subscript =
            x->is_view ? x->map->subscripts[source_axis] : kn_subscript_along(source_axis);
        KN_EACH_SUMMAND(summand, subscript) {
            int axis = summand->coordinate.number;
            /* Several of the source's axes follow that of a diagonal, which is listed only once. */
            if (x->is_view && kn_source_axis(*x->map, axis) != source_axis) continue;
            for (int other = 0; axis == t->axis && other < x->rank; other++)
                if (other != axis && varies_along(index, other) && !varies_along(x, other))
                    listed[count++] = other;
            if (axis == t->axis || x->shape[axis] != 1) listed[count++] = axis;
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

/* Takes from a dense `x` in its plain form, and gives the result the axes of `x`. */
static const kn_tensor *take_varying_axes(kn_taker *t, const kn_tensor *x, const kn_tensor *index) {
    int listed[KN_MAX_RANK] = {0}, count = list_varying_axes(t, x, index, listed);
    kn_taker plain = *t;
    plain.sparse_axes = 0;
    for (int i = 0; i < count; i++) {
        if (listed[i] == t->axis) plain.axis = i;
        if (t->sparse_axes & kn_axis_bit(listed[i])) plain.sparse_axes |= kn_axis_bit(i);
    }
    const kn_tensor *plain_x = show_axes(t->builder, x, listed, count);
    const kn_tensor *taken = take_once(&plain, plain_x, show_axes(t->builder, index, listed, count));
    t->has_read_index = plain.has_read_index;
    return restore_axes(t->builder, taken, listed, kn_taken_shape(t, x, index), x->rank);
}

const kn_tensor *kn_take(kn_taker *t, const kn_tensor *x, const kn_tensor *index) {
    bool is_dense = !kn_has_support(t, x) && !kn_has_support(t, kn_behind_view(x));
    return is_dense && varies_along(x, t->axis) ? take_varying_axes(t, x, index) : take_once(t, x, index);
}
