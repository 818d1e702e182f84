/* Chooses how each point loop ends. No tail needs a masked load or store, which some targets lack. */
#include "schedule/rules.h"

static kn_tail tail_for(const kn_nest *nest, const kn_loop *loop) {
    const kn_axis *axis = &nest->stage->axes[loop->axis];
    bool is_whole = kn_has_fixed_extent(nest, loop->axis) && axis->extent % loop->size == 0;
    if (loop->size == 1 || (is_whole && !loop->narrow_lanes)) return KN_TAIL_NONE;
    /* A sparse matrix's row or task may be shorter than a vector, so there may be no room to move back. */
    if (kn_must_visit_once(nest->stage) || axis->role) return KN_TAIL_SINGLE;
    if (loop->axis == kn_vector_axis(nest) && nest->takes_any_tile) return KN_TAIL_SINGLE;
    return axis->reduced && kn_adds_up(nest->stage) ? KN_TAIL_MASK : KN_TAIL_OVERLAP;
}

void kn_choose_tails(kn_nest *nest) {
    for (int at = nest->first_stepping; at < nest->first_body; at++) {
        kn_loop *loop = &nest->loops[at];
        if (kn_is_point_loop(loop)) loop->tail = tail_for(nest, loop);
    }
}

/* Lanes past a row's end pair the next rows' entries with this row's values, which must cause no fault. A
 * column's bound is the same in every row, so checking that does no harm. */
static bool could_fault_past_row(const kn_stage *stage) {
    KN_EACH(term, stage->terms) {
        if (term->kind == KN_TERM_OPERATION && term->op != KN_OP_BOUND && kn_can_fault(term->op, term->dtype))
            return true;
    }
    return false;
}

static bool can_run_past_tile(const kn_nest *nest, int axis) {
    KN_EACH(access, nest->stage->accesses) {
        if (access->buffer && access->strides[axis] && !kn_is_in_scratch(access)) return false;
    }
    return nest->stage->rank == axis + 1 && kn_takes_any_values(nest->stage);
}

bool kn_overrun_rows(kn_nest *nest) {
    const kn_stage *stage = nest->stage;
    int axis = kn_vector_axis(nest);
    if (!kn_is_ragged(stage) || stage->axes[axis].role != KN_ROLE_ENTRIES || kn_lane_count(nest) == 1 ||
        kn_must_visit_once(stage) || could_fault_past_row(stage))
        return false;
    nest->loops[kn_outer_loop(nest, axis)].tail =
        can_run_past_tile(nest, axis) ? KN_TAIL_PADDED : KN_TAIL_OVERRUN;
    return true;
}
