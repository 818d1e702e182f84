/* A reduction accumulates one block of points at a time, in registers. */
#include "schedule/loop_list.h"

bool kn_adds_up(const kn_stage *stage) {
    KN_EACH(result, stage->results) {
        if (result->reduces && kn_counts_repeats(result->reduction)) return true;
    }
    return false;
}

int64_t kn_bytes_inside(const kn_nest *n, int axis) {
    const kn_access *main = kn_main_access(n->stage);
    int64_t bytes = kn_size(main->dtype);
    for (int i = 0; i < n->stage->rank; i++) {
        if (main->strides[i] && (i > axis || i == n->stage->schedule.unrolled_axis) && i != axis)
            bytes *= n->stage->axes[i].most;
    }
    return bytes;
}

bool kn_goes_down_columns(const kn_nest *n) {
    return n->block_axis != KN_NONE && n->block_axis < n->stage->schedule.vector_axis;
}

int64_t kn_block_limit(const kn_nest *n) {
    if (kn_goes_down_columns(n) && !kn_is_irregular(n->stage))
        return kn_bytes_inside(n, n->block_axis) >= KN_RUN_BYTES / 2 ? KN_ROWS_AT_ONCE : KN_CHAIN / 2;
    return kn_adds_up(n->stage) ? KN_CHAIN : INT32_MAX / KN_MAX_LANES;
}

void kn_make_block(kn_nest *n) {
    int at = kn_find_loop(n, n->block_axis);
    int64_t points = kn_block_limit(n) * n->loops[at].size;
    const kn_axis *axis = kn_loop_axis(n, at);
    bool is_one_block = (axis->role ? n->stage->segments->longest : axis->most) <= points ||
                        (!kn_adds_up(n->stage) && !kn_goes_down_columns(n));
    kn_move_loop(n, at, n->count - 1);
    n->block_depth = 1;
    if (!is_one_block || n->p->request->general)
        kn_insert_loop(
            n, at,
            (kn_loop){KN_LOOP_BLOCKS, n->block_axis, (int)(n->p->request->general ? KN_CHAIN : points)});
}
