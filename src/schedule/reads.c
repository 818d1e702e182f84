/* Memory serves several far-apart streams faster than one, so a large reduction reads them in turn. */
#include "schedule/loop_list.h"

static int stream_count(const kn_stage *stage) {
    int64_t main = kn_footprint(stage, kn_main_access(stage));
    int large = 0;
    KN_EACH(access, stage->accesses) {
        if (kn_footprint(stage, access) < main / 2) continue;
        if (access->stores || access->buffer->home == KN_HOME_SCRATCH) return 1;
        large++;
    }
    return KN_STREAMS / KN_MAX(large, 1);
}

/* The outermost axis that a tile has enough of to part it, or KN_NONE. */
static int stream_axis(const kn_nest *n, int streams) {
    const kn_access *main = kn_main_access(n->stage);
    for (int i = 0; i < n->count; i++) {
        int axis = n->loops[i].axis;
        int64_t part = kn_loop_axis(n, i)->least / streams;
        if (main->strides[axis] && part * kn_bytes_inside(n, axis) >= KN_RUN_BYTES / 2) return axis;
        if (main->strides[axis] && axis == n->block_axis && kn_goes_down_columns(n)) break;
    }
    return KN_NONE;
}

static int turn_points(const kn_nest *n, int axis) {
    const kn_schedule *schedule = &n->stage->schedule;
    /* Costly totals must be updated less often. */
    int64_t bytes = kn_cost(n->stage) > KN_LIGHT_COST ? 4 * KN_TURN_BYTES : KN_TURN_BYTES;
    int64_t points = kn_power_of_two_below(bytes / kn_bytes_inside(n, axis));
    return (int)KN_MAX(points, axis == schedule->vector_axis ? schedule->lanes : 1);
}

/* Replaces the loop over the axis's blocks, or else goes in before the axis's loop. */
static void put_outside(kn_nest *n, kn_loop loop) {
    int at = kn_find_loop(n, loop.axis);
    if (n->loops[at].kind == KN_LOOP_BLOCKS)
        n->loops[at] = loop;
    else
        kn_insert_loop(n, at, loop);
}

/* A block takes a turn from each stream. */
static void stream_within_blocks(kn_nest *n, int streams) {
    int width = n->loops[n->count - 1].size, axis = n->block_axis;
    int64_t size = KN_MIN(turn_points(n, axis), kn_power_of_two_below(KN_CHAIN / streams) * width);
    put_outside(n, (kn_loop){KN_LOOP_ROUNDS, axis, (int)size, streams});
    kn_insert_loop(n, n->count - 1, (kn_loop){KN_LOOP_STREAMS, axis, (int)size, streams});
    if (size == 1)
        n->count--;
    else
        n->block_depth++;
}

/* Rows that are longer than a turn take turns block by block. */
static void stream_across_rows(kn_nest *n, int axis, int streams) {
    int last = n->count - 1, lanes = n->loops[last].size, first = kn_find_loop(n, n->block_axis);
    int turn = (int)KN_MIN(turn_points(n, n->block_axis), kn_block_limit(n) * lanes);
    n->loops[kn_find_loop(n, axis)] = (kn_loop){KN_LOOP_ROUNDS, axis, 1, streams};
    kn_insert_loop(n, last, (kn_loop){KN_LOOP_STREAMS, axis, 1, streams});
    if (kn_loop_axis(n, last + 1)->most <= 2 * turn) return;
    if (first == last) kn_insert_loop(n, last, (kn_loop){KN_LOOP_BLOCKS, n->block_axis});
    n->loops[first].size = turn;
}

void kn_read_in_streams(kn_nest *n) {
    if (n->p->request->target == KN_X86_64_V4) return; /* Zen 5 reads one prefetched stream 1.5x faster */
    int streams = stream_count(n->stage), axis = streams > 1 ? stream_axis(n, streams) : KN_NONE;
    if (axis == KN_NONE) return;
    bool has_blocks = n->block_axis != KN_NONE && kn_find_loop(n, n->block_axis) < n->count - 1;
    if (kn_goes_down_columns(n) && (axis != n->block_axis || !has_blocks) &&
        kn_bytes_inside(n, n->block_axis) >= KN_RUN_BYTES / 2)
        return; /* the rows of a block are streams already */
    n->stage->why_streams = "memory serves several far-apart streams faster than one";
    int size = turn_points(n, axis);
    if (axis == n->block_axis) {
        stream_within_blocks(n, streams);
    } else if (size == 1 && n->block_axis == n->stage->schedule.vector_axis) {
        stream_across_rows(n, axis, streams);
    } else {
        int at = kn_find_loop(n, axis);
        kn_insert_loop(n, at, (kn_loop){KN_LOOP_ROUNDS, axis, size, streams});
        if (size > 1) kn_insert_loop(n, at + 1, (kn_loop){0});
        n->loops[at + 1] = (kn_loop){KN_LOOP_STREAMS, axis, size, streams};
    }
}
