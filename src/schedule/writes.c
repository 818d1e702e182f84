/* A large output is written run by run, through a stream that bypasses the cache. A run is what the loops
 * from some depth on cover, and must have no gaps. */
#include "runtime/stream.h"
#include "schedule/loop_list.h"

static bool is_candidate(const kn_stage *stage, const kn_access *access) {
    return access->stores && kn_is_large(stage, access) && !access->buffer->is_read_by_its_kernel;
}

/* A block of one point would stand for a whole loop, so a run has at least two. */
static int least_run_points(kn_loop loop) {
    return KN_MAX(loop.size, 2);
}

/* How many streams the store needs for runs that start at this loop, or 0 if they would have gaps. */
static int streams_for(const kn_nest *n, const kn_access *store, int at) {
    const kn_stage *stage = n->stage;
    int unrolled = stage->schedule.unrolled_axis, streams = 1;
    int64_t stride = store->strides[n->loops[at].axis], span = kn_size(store->dtype), bytes = span;
    for (int axis = 0; axis < stage->rank; axis++) {
        const kn_axis *a = &stage->axes[axis];
        /* A reduction's store stands still along the reduced axes. A plain store beside it does not. */
        bool stands_still = a->reduced && store->strides[axis] == 0;
        if (stands_still || (axis != unrolled && kn_find_loop(n, axis) <= at)) continue;
        if (axis == unrolled && llabs(store->strides[axis]) > stride) {
            streams = stage->schedule.copies;
            continue;
        }
        if (a->tile != KN_NONE || store->strides[axis] < 0) return 0;
        span += store->strides[axis] * (a->extent - 1);
        bytes *= a->extent;
    }
    bool fits = stride * least_run_points(n->loops[at]) <= KN_STREAM_RUN_BYTES;
    return stride == span && stride == bytes && fits ? streams : 0;
}

/* The outermost loop whose iterations each write little enough, or KN_NONE. */
static int run_loop(const kn_nest *n, const kn_access *store) {
    for (int at = 0; at <= kn_find_loop(n, n->stage->schedule.vector_axis); at++) {
        int64_t stride = store->strides[n->loops[at].axis];
        bool is_small = stride <= KN_WRITE_BYTES || n->loops[at].axis == n->stage->schedule.vector_axis;
        if (is_small && streams_for(n, store, at))
            return stride * kn_loop_axis(n, at)->most >= KN_WRITE_BYTES / 2 ? at : KN_NONE;
    }
    return KN_NONE;
}

int kn_write_in_runs(kn_nest *n) {
    kn_stage *stage = n->stage;
    if (stage->in_place || stage->fills_panel || stage->why_streams || n->p->request->target == KN_AARCH64)
        return KN_NONE;
    if (stage->background ||
        (kn_is_ragged(stage) && stage->segments->entries < KN_LONG_ROW * stage->segments->count))
        return KN_NONE;
    for (int i = 0; i < n->count - n->block_depth; i++) {
        if (kn_loop_axis(n, i)->reduced) return KN_NONE;
    }
    const kn_access *widest = NULL;
    KN_EACH(store, stage->accesses) {
        if (is_candidate(stage, store) && (!widest || kn_size(store->dtype) > kn_size(widest->dtype)))
            widest = store;
    }
    bool has_points = widest && !stage->axes[stage->schedule.vector_axis].reduced;
    int at = has_points ? run_loop(n, widest) : KN_NONE;
    if (at == KN_NONE) return KN_NONE;

    kn_loop loop = n->loops[at];
    int64_t stride = widest->strides[loop.axis];
    int total = 0;
    KN_EACH(store, stage->accesses) {
        if (!is_candidate(stage, store) || store->strides[loop.axis] > stride) continue;
        int count = streams_for(n, store, at);
        total += store->stream_count = total + count <= KN_MAX_WRITE_STREAMS ? count : 0;
    }
    if (stride * kn_loop_axis(n, at)->most <= KN_WRITE_BYTES * 2) return at;
    int size = (int)KN_MAX(kn_power_of_two_below(KN_WRITE_BYTES * 3 / 2 / stride), least_run_points(loop));
    kn_insert_loop(n, at, (kn_loop){KN_LOOP_BLOCKS, loop.axis, size});
    return at + 1;
}
