/* Memory serves several far-apart streams faster than one, so a large reduction reads them in turn. */
#include "plan/loop_list.h"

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

void kn_read_in_streams(kn_nest *n) {
    int streams = stream_count(n->stage), axis = streams > 1 ? stream_axis(n, streams) : KN_NONE;
    if (axis == KN_NONE) return;
    int last = n->count - 1, at = kn_find_loop(n, axis);
    int64_t inside = kn_bytes_inside(n, axis);
    bool has_long_columns = kn_goes_down_columns(n) && kn_bytes_inside(n, n->block_axis) >= KN_TURN_BYTES / 4;
    if (has_long_columns && axis != n->block_axis && kn_bytes_inside(n, n->block_axis) >= KN_RUN_BYTES / 2)
        return; /* the rows of a block are streams already */
    int width = axis == n->stage->schedule.vector_axis ? n->stage->schedule.lanes : 1;
    int64_t size = KN_MAX(kn_power_of_two_below(KN_TURN_BYTES / inside), width);
    if (axis == n->block_axis) size = has_long_columns ? 1 : KN_MIN(size, kn_block_limit(n) * width);
    kn_loop rounds = {KN_LOOP_ROUNDS, axis, (int)size, streams},
            turns = {KN_LOOP_STREAMS, axis, (int)size, streams};
    n->stage->why_streams = "memory serves several far-apart streams faster than one";

    if (axis == n->block_axis && size == 1) {
        n->loops[last] = turns;
        if (at == last) kn_insert_loop(n, at, rounds);
        n->loops[at] = rounds;
    } else if (size > 1) {
        if (n->loops[at].kind == KN_LOOP_BLOCKS)
            n->loops[at] = turns;
        else
            kn_insert_loop(n, at, turns);
        kn_insert_loop(n, at, rounds);
    } else if (n->block_axis != n->stage->schedule.vector_axis) {
        n->loops[at] = turns;
        kn_insert_loop(n, at, rounds);
    } else {
        n->loops[at] = rounds;
        int lanes = n->loops[last].size, first = kn_find_loop(n, n->block_axis);
        int64_t turn = kn_power_of_two_below(KN_TURN_BYTES / kn_bytes_inside(n, n->block_axis));
        turn = KN_MIN(KN_MAX(turn, lanes), kn_block_limit(n) * lanes);
        kn_insert_loop(n, last, turns);
        if (kn_loop_axis(n, last + 1)->most > 2 * turn) {
            if (first == last) kn_insert_loop(n, last, (kn_loop){KN_LOOP_BLOCKS, n->block_axis});
            n->loops[first].size = (int)turn;
        }
    }
}
