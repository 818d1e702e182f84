/* A reduction accumulates one *block* of points at a time, in registers. A sum's block is short, which bounds
 * its error. So is a block that goes down columns, so that it keeps few rows in flight. */
#include "schedule/rules.h"

int kn_block_axis(const kn_nest *nest) {
    for (int axis = nest->stage->rank - 1; axis >= 0; axis--) {
        if (nest->stage->axes[axis].reduced && kn_outer_loop(nest, axis) != KN_NONE) return axis;
    }
    return KN_NONE;
}

bool kn_goes_down_columns(const kn_nest *nest) {
    int axis = kn_block_axis(nest);
    return axis != KN_NONE && axis < kn_vector_axis(nest);
}

int64_t kn_bytes_inside(const kn_nest *nest, int axis) {
    const kn_access *main = kn_main_access(nest->stage);
    int64_t bytes = kn_size(main->dtype);
    for (int i = 0; i < nest->stage->rank; i++) {
        bool is_inside = i > axis || (i != axis && kn_is_unrolled(nest, i));
        if (is_inside && main->strides[i]) bytes *= kn_longest_tile(nest, i);
    }
    return bytes;
}

bool kn_reloads_its_rows(const kn_nest *nest) {
    if (!kn_goes_down_columns(nest)) return false;
    KN_EACH(access, nest->stage->accesses) {
        if (!access->buffer || !access->strides[kn_vector_axis(nest)] ||
            !access->strides[kn_block_axis(nest)])
            continue;
        if (kn_footprint(nest->stage, access) / kn_size(access->dtype) > nest->points / 2) return false;
    }
    return true;
}

int64_t kn_block_limit(const kn_nest *nest) {
    const kn_thresholds *thresholds = nest->schedule->thresholds;
    if (kn_goes_down_columns(nest) && !nest->is_irregular) {
        if (kn_reloads_its_rows(nest)) return KN_MAX_CHAIN;
        bool has_long_rows = kn_bytes_inside(nest, kn_block_axis(nest)) >= thresholds->run_bytes / 2;
        return has_long_rows ? thresholds->rows_at_once : KN_MAX_CHAIN / 2;
    }
    return kn_adds_up(nest->stage) ? KN_MAX_CHAIN : INT32_MAX / KN_VECTOR_POINTS;
}

static bool fits_in_one_block(const kn_nest *nest, int axis, int64_t block_points) {
    const kn_stage *stage = nest->stage;
    if (!kn_adds_up(stage) && !kn_goes_down_columns(nest)) return true;
    return (stage->axes[axis].role ? stage->segments->longest : kn_longest_tile(nest, axis)) <= block_points;
}

/* The block's loop goes inside all others, and leaves a loop over the blocks in its place. */
void kn_stage_block(kn_nest *nest) {
    if (!nest->reduces || nest->has_register_block) return;
    int axis = kn_block_axis(nest);
    if (axis == KN_NONE) {
        kn_add_staging(nest,
                       (kn_staging){KN_STAGING_BLOCK, nest->first_body, .has_chains = nest->has_chains});
        return;
    }
    int at = kn_outer_loop(nest, axis);
    int64_t points = kn_block_limit(nest) * nest->loops[at].size;
    kn_move_loop(nest, at, nest->first_body - 1);
    kn_add_staging(nest,
                   (kn_staging){KN_STAGING_BLOCK, nest->first_body - 1, .has_chains = nest->has_chains});
    if (fits_in_one_block(nest, axis, points)) return;
    kn_insert_loop(nest, at,
                   (kn_loop){KN_LOOP_SERIAL, axis, points, KN_TAIL_SHORT,
                             .reason = "a block adds up in registers, and then to a wider total"});
}

/* A packed vector holds several results in lanes that change from copy to copy, so it is hard to test. */
bool kn_stop_early(kn_nest *nest) {
    if (!kn_may_stop_early(nest->stage) || kn_block_axis(nest) == KN_NONE || kn_is_packed(nest)) return false;
    kn_find_staging(nest, KN_STAGING_BLOCK)->stops_early = true;
    return true;
}
