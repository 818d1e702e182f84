/* An output that is too large for the cache is written past it, which saves reading its lines first. Such
 * stores must fill whole lines in order. So the loops from some depth on store into scratch instead, and what
 * they have covered, a *run*, is then sent on (runtime/stream.h). A run must have no gaps in the output.
 * Whether that really happens is a tactic (tuning/tactics.h). */
#include "runtime/stream.h"
#include "schedule/rules.h"

static bool should_bypass_cache(const kn_schedule *schedule) {
    return schedule->machine->has_streaming_stores &&
           schedule->operand_bytes >= (double)schedule->thresholds->bypass_bytes;
}

/* Whether the loops finish the points one run after another. */
static bool writes_in_order(const kn_nest *nest) {
    const kn_stage *stage = nest->stage;
    bool is_along_reduced = stage->axes[kn_vector_axis(nest)].reduced;
    if (kn_scans(stage)) return is_along_reduced && !stage->in_place;
    if (kn_must_visit_once(stage) || kn_has_streams(nest) || is_along_reduced) return false;
    for (int at = nest->first_body; at < nest->loop_count - 1; at++) {
        bool has_steps = kn_outer_loop(nest, nest->loops[at].axis) != KN_NONE;
        if (has_steps) return false;
    }
    const kn_staging *block = kn_find_staging(nest, KN_STAGING_BLOCK);
    return !block || kn_first_reduced_loop(nest) >= block->loop;
}

static bool lacks_long_rows(const kn_nest *nest) {
    const kn_segments *segments = nest->stage->segments;
    return kn_is_ragged(nest->stage) &&
           segments->entries < nest->schedule->thresholds->long_row * segments->count;
}

static bool is_candidate(const kn_nest *nest, const kn_access *access) {
    return access->stores && kn_is_large(nest->schedule->thresholds, nest->stage, access) &&
           !access->buffer->is_read_by_its_kernel;
}

/* Handing on one point at a time would cost more than it saves. */
static int64_t least_run_points(const kn_loop *loop) {
    return KN_MAX(loop->size, 2);
}

/* How many streams a store needs for runs that start at a loop, or 0 if those would have gaps or not fit. */
static int64_t streams_for(const kn_nest *nest, const kn_access *store, int at) {
    const kn_stage *stage = nest->stage;
    const kn_loop *unrolled = kn_last_unrolled(nest);
    int64_t stride = store->strides[nest->loops[at].axis], streams = 1;
    /* For one point of the loop: how far the store ranges, and how much it writes. */
    int64_t span = kn_size(store->dtype), bytes = span;
    for (int axis = 0; axis < stage->rank; axis++) {
        /* A reduction's store stands still along the reduced axes. A plain store beside it does not. */
        bool stands_still = stage->axes[axis].reduced && store->strides[axis] == 0;
        bool is_outside = !kn_is_unrolled(nest, axis) && kn_outer_loop(nest, axis) <= at;
        if (stands_still || is_outside) continue;
        if (unrolled && axis == unrolled->axis && llabs(store->strides[axis]) > stride) {
            streams = unrolled->size;
            continue;
        }
        if (kn_task_loop(nest, axis) || store->strides[axis] < 0) return 0;
        span += store->strides[axis] * (stage->axes[axis].extent - 1);
        bytes *= stage->axes[axis].extent;
    }
    bool fits = stride * least_run_points(&nest->loops[at]) <= KN_STREAM_RUN_BYTES;
    return stride == span && stride == bytes && fits ? streams : 0;
}

/* The outermost loop whose points each write little enough, if all of it writes enough. Or KN_NONE. */
static int run_loop(const kn_nest *nest, const kn_access *store) {
    int64_t write_bytes = nest->schedule->thresholds->write_bytes;
    int last = kn_outer_loop(nest, kn_vector_axis(nest));
    for (int at = nest->first_stepping; at <= last; at++) {
        int axis = nest->loops[at].axis;
        if ((store->strides[axis] > write_bytes && at != last) || !streams_for(nest, store, at)) continue;
        return store->strides[axis] * kn_longest_tile(nest, axis) >= write_bytes / 2 ? at : KN_NONE;
    }
    return KN_NONE;
}

static const kn_access *widest_candidate(const kn_nest *nest) {
    const kn_access *widest = NULL;
    KN_EACH(store, nest->stage->accesses) {
        if (is_candidate(nest, store) && (!widest || kn_size(store->dtype) > kn_size(widest->dtype)))
            widest = store;
    }
    return widest;
}

/* Stages each candidate whose runs are no longer than those that move by `stride` along the loop. */
static void stage_runs(kn_nest *nest, int at, int64_t stride) {
    int64_t streams_left = nest->schedule->thresholds->max_write_streams;
    KN_EACH(store, nest->stage->accesses) {
        if (!is_candidate(nest, store) || store->strides[nest->loops[at].axis] > stride) continue;
        int64_t streams = streams_for(nest, store, at);
        if (streams == 0 || streams > streams_left) continue;
        streams_left -= streams;
        kn_add_staging(nest, (kn_staging){KN_STAGING_RUN, at, (int)(store - nest->stage->accesses.items),
                                          streams, .bytes = streams * (int64_t)sizeof(kn_stream),
                                          .reason = "so that it can bypass the cache"});
    }
}

bool kn_write_in_runs(kn_nest *nest) {
    if (!should_bypass_cache(nest->schedule) || !writes_in_order(nest) || lacks_long_rows(nest)) return false;
    const kn_access *widest = widest_candidate(nest);
    int at = widest ? run_loop(nest, widest) : KN_NONE;
    if (at == KN_NONE) return false;
    kn_loop loop = nest->loops[at];
    int64_t stride = widest->strides[loop.axis], write_bytes = nest->schedule->thresholds->write_bytes;
    stage_runs(nest, at, stride);
    if (!kn_find_staging(nest, KN_STAGING_RUN)) return false;

    if (stride * kn_longest_tile(nest, loop.axis) > 2 * write_bytes) {
        int64_t size = KN_MAX(kn_power_of_two_below(write_bytes * 3 / 2 / stride), least_run_points(&loop));
        kn_insert_loop(nest, at,
                       (kn_loop){KN_LOOP_SERIAL, loop.axis, size, KN_TAIL_SHORT,
                                 .reason = "a block goes to memory in one run"});
    }
    return true;
}
