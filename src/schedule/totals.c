/* Where a block is not all of a reduction, blocks add to *totals* in scratch. Those last from the outermost
 * reduced loop on, so each kept point that the loops inside it visit needs a *slot* of its own. In
 *
 *     reduce i0 in blocks of 8
 *       for i1 < 5000 in vectors of 32
 *         reduce i0
 *
 * that is 5000 slots. If they are too many for the cache, a loop over blocks of i1 goes outside. */
#include "fuse/accumulator.h"
#include "schedule/rules.h"

/* How many points or streams a loop visits at most. */
static int64_t reach(const kn_nest *nest, int at) {
    const kn_loop *loop = &nest->loops[at];
    if (loop->kind == KN_LOOP_STREAMS) return loop->count;
    for (int outer = at - 1; outer >= nest->first_stepping; outer--) {
        if (nest->loops[outer].axis == loop->axis) return nest->loops[outer].size;
    }
    return kn_round_up(kn_longest_tile(nest, loop->axis), loop->size);
}

static int slots_per_point(const kn_nest *nest) {
    bool folds_lanes = nest->stage->axes[kn_vector_axis(nest)].reduced;
    return folds_lanes ? kn_total_lanes(kn_lane_count(nest), kn_is_packed(nest)) : 1;
}

/* Kept points have totals of their own, and so do streams. */
static bool has_slots(const kn_nest *nest, int at) {
    return !kn_is_reduced_loop(nest, at) || nest->loops[at].kind == KN_LOOP_STREAMS;
}

static bool steps_by_vectors(const kn_nest *nest, int at) {
    return nest->loops[at].axis == kn_vector_axis(nest) && kn_is_point_loop(&nest->loops[at]);
}

/* A scan has no block: each of its steps adds to the totals. */
static int block_start(const kn_nest *nest) {
    const kn_staging *block = kn_find_staging(nest, KN_STAGING_BLOCK);
    return block ? block->loop : nest->first_body;
}

/* Goes outward from the block, and gives each kept loop what room the inner ones have left. */
bool kn_bound_totals(kn_nest *nest) {
    if (!nest->reduces && !kn_scans(nest->stage)) return false;
    int front = kn_first_reduced_loop(nest), totals_at = front;
    int64_t room =
        nest->schedule->thresholds->total_slots / slots_per_point(nest) / (int64_t)nest->stage->results.count;
    /* Windows overlap, so a few of them are best finished before the next. */
    if (kn_window_axis(nest) != KN_NONE) room = KN_MIN(room, 4 * KN_VECTOR_POINTS);
    for (int at = block_start(nest) - 1; at > totals_at;) {
        kn_loop loop = nest->loops[at];
        bool has_whole_tile = kn_is_point_loop(&loop) && kn_outer_loop(nest, loop.axis) == at;
        if (!has_slots(nest, at)) {
            at--;
        } else if (has_whole_tile && room < 2 && !steps_by_vectors(nest, at)) {
            kn_move_loop(nest, at, front);
            totals_at++;
        } else if (has_whole_tile && reach(nest, at) > room) {
            int64_t size = KN_MAX(kn_power_of_two_below(room), loop.size);
            kn_insert_loop(nest, front,
                           (kn_loop){KN_LOOP_SERIAL, loop.axis, size, KN_TAIL_SHORT,
                                     .reason = "so the totals stay in the cache"});
            totals_at++;
            room /= size;
        } else {
            room /= reach(nest, at--);
        }
    }
    return totals_at > front;
}

/* Sets the loops' slot strides, and returns the number of slots. A vector's totals are neighbours, wherever
 * its loop is. */
static int64_t number_slots(kn_nest *nest, int totals_at, int block_at) {
    int64_t slots = slots_per_point(nest);
    for (int at = nest->first_stepping; at < block_at; at++) {
        if (!steps_by_vectors(nest, at) || kn_is_reduced_loop(nest, at)) continue;
        if (at >= totals_at) nest->loops[at].slot_stride = 1;
        slots = at >= totals_at ? reach(nest, at) : nest->loops[at].size;
    }
    for (int at = block_at - 1; at >= totals_at; at--) {
        if (steps_by_vectors(nest, at) || !has_slots(nest, at)) continue;
        nest->loops[at].slot_stride = slots;
        slots *= nest->loops[at].kind == KN_LOOP_STREAMS ? reach(nest, at)
                                                         : reach(nest, at) / nest->loops[at].size;
    }
    return slots;
}

/* Whether each lane of a block meets the positions of an argmin or argmax in rising order. */
static bool meets_positions_in_order(const kn_nest *nest) {
    const kn_stage *stage = nest->stage;
    const kn_loop *unrolled = kn_last_unrolled(nest);
    int block_axis = kn_block_axis(nest);
    KN_EACH(result, stage->results) {
        if (!kn_finds_position(result)) continue;
        const kn_term *position = &stage->terms.items[result->position];
        if (position->kind != KN_TERM_POSITION) return false;
        if (!unrolled) continue;
        if (unrolled != &nest->loops[nest->first_body]) return false;
        const int64_t *strides = stage->accesses.items[position->access].strides;
        if (block_axis != KN_NONE && strides[block_axis] < strides[unrolled->axis]) return false;
    }
    return true;
}

/* The steps that a loop takes at most, in the range that the loops around it leave. */
static int64_t most_steps(const kn_nest *nest, int at) {
    const kn_loop *loop = &nest->loops[at];
    return kn_ceiling_divide(KN_MIN(reach(nest, at), kn_longest_tile(nest, loop->axis)), loop->size);
}

/* Widening a block costs as much as several of its steps, so a sum of products keeps the totals narrow while
 * all of its roundings stay within the bound. Each loop in the block is one level of additions, and the loops
 * around it are one more. The last rounding is for merging the parts of a split reduction. */
static bool may_keep_totals_narrow(const kn_nest *nest, int totals_at, int block_at) {
    const kn_stage *stage = nest->stage;
    if (stage->results.count > 1 || !kn_sums_products(stage->results.items, stage->terms.items) ||
        nest->is_irregular || !kn_goes_down_columns(nest) || kn_has_streams(nest) ||
        (kn_copy_count(nest) > 1 && !nest->has_register_block))
        return false;
    double blocks = 1, roundings = 1;
    for (int at = totals_at; at < nest->first_body; at++) {
        if (at >= block_at)
            roundings += (double)most_steps(nest, at) - 1;
        else if (kn_is_reduced_loop(nest, at))
            blocks *= (double)most_steps(nest, at);
    }
    return roundings + blocks <= KN_MOST_ROUNDINGS;
}

void kn_stage_totals(kn_nest *nest) {
    kn_staging *block = kn_find_staging(nest, KN_STAGING_BLOCK);
    if (!block && !kn_scans(nest->stage)) return;
    if (block) block->is_ordered = meets_positions_in_order(nest);
    int totals_at = kn_first_reduced_loop(nest);
    if (totals_at >= block_start(nest)) return;
    const int64_t slot_bytes = sizeof(int64_t);
    int64_t slots = kn_round_up(number_slots(nest, totals_at, block_start(nest)), KN_LINE_BYTES / slot_bytes);
    /* An accumulator has up to two parts, such as a value and its position. */
    int64_t arrays = 2 * (int64_t)nest->stage->results.count * kn_copy_count(nest);
    kn_add_staging(nest, (kn_staging){KN_STAGING_TOTALS, totals_at, .count = slots,
                                      .is_narrow = may_keep_totals_narrow(nest, totals_at, block_start(nest)),
                                      .bytes = arrays * slots * slot_bytes});
}
