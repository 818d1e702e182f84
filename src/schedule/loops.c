/* Starts from one loop for each axis, in the order of memory, and rewrites that list. */
#include "schedule/loop_list.h"

/* Lanes past a row's end pair the next rows' entries with this row's values, which must do no harm. */
static bool can_overrun(const kn_stage *stage) {
    KN_EACH(term, stage->terms) {
        if (term->kind == KN_TERM_OPERATION && term->op != KN_OP_BOUND && kn_can_fault(term->op, term->dtype))
            return false;
    }
    return kn_is_ragged(stage) && !stage->in_place && !stage->background;
}

static kn_tail tail_for(const kn_nest *n, int axis, int size) {
    const kn_axis *a = &n->stage->axes[axis];
    bool general = n->p->request->general;
    if (size == 1 || (!general && kn_has_fixed_extent(n->stage, axis) && a->extent % size == 0))
        return KN_TAIL_NONE;
    if (a->role == KN_ROLE_ENTRIES && can_overrun(n->stage)) return KN_TAIL_OVERRUN;
    if (general || n->stage->in_place || n->stage->background || a->role) return KN_TAIL_SINGLE;
    return a->reduced && kn_adds_up(n->stage) ? KN_TAIL_MASK : KN_TAIL_OVERLAP;
}

static void list_axes(kn_nest *n) {
    const kn_schedule *schedule = &n->stage->schedule;
    for (int axis = 0; axis < n->stage->rank; axis++) {
        if (axis == schedule->unrolled_axis && !n->stage->fills_panel) continue;
        int size = axis == schedule->vector_axis ? schedule->lanes : 1;
        size = axis == schedule->unrolled_axis ? schedule->copies : size;
        kn_insert_loop(n, n->count, (kn_loop){KN_LOOP_POINTS, axis, size, .tail = tail_for(n, axis, size)});
        n->block_axis = n->stage->axes[axis].reduced ? axis : n->block_axis;
    }
}

/* If rows are shuffled into lanes, a loop that they do not move with goes inside, to use them many times. */
static void reuse_shuffles(kn_nest *n) {
    const kn_schedule *schedule = &n->stage->schedule;
    int last = n->count - 1;
    if (schedule->copies == 1 || schedule->packed || n->block_axis != KN_NONE || last < 1 ||
        n->loops[last].axis != schedule->vector_axis)
        return;
    KN_EACH(access, n->stage->accesses) {
        bool is_shuffled = llabs(access->strides[schedule->vector_axis]) > kn_size(access->dtype);
        if (access->buffer && is_shuffled && access->strides[n->loops[last - 1].axis]) return;
    }
    kn_move_loop(n, last - 1, last);
}

/* A row's strided vector is loaded once, and then serves all of its entries. */
static void reuse_row_values(kn_nest *n) {
    const kn_stage *stage = n->stage;
    int axis = stage->schedule.vector_axis;
    if (n->p->request->general || !kn_is_ragged(stage) || stage->axes[axis].role || n->block_axis != KN_NONE)
        return;
    KN_EACH(access, stage->accesses) {
        if (!access->stores && !access->index_count && !access->strides[1] &&
            llabs(access->strides[axis]) > kn_size(access->dtype)) {
            kn_move_loop(n, kn_find_loop(n, axis), 1);
            return;
        }
    }
}

static bool meets_positions_in_order(const kn_nest *n) {
    const kn_stage *stage = n->stage;
    int unrolled = stage->schedule.unrolled_axis;
    KN_EACH(result, stage->results) {
        if (!kn_finds_position(result)) continue;
        const kn_term *position = &stage->terms.items[result->position];
        if (position->kind != KN_TERM_POSITION) return false;
        const int64_t *strides = stage->accesses.items[position->access].strides;
        if (n->block_axis != KN_NONE && unrolled != KN_NONE && strides[n->block_axis] < strides[unrolled])
            return false;
    }
    return true;
}

void kn_choose_loops(kn_planner *p, kn_stage *stage) {
    kn_schedule *schedule = &stage->schedule;
    kn_nest n = {p, stage, .block_axis = KN_NONE};
    list_axes(&n);
    if (stage->fills_panel)
        kn_move_loop(&n, kn_find_loop(&n, schedule->unrolled_axis), n.count - 1);
    else
        reuse_shuffles(&n);
    reuse_row_values(&n);
    if (n.block_axis != KN_NONE) kn_make_block(&n);
    if (stage->kernel->is_streaming && !stage->kernel->reuses && kn_reduces(stage) && stage->rank &&
        !kn_is_irregular(stage))
        kn_read_in_streams(&n);
    if (n.block_axis != KN_NONE) kn_bound_totals(&n);
    schedule->run_at = stage->kernel->bypasses_cache && stage->rank ? kn_write_in_runs(&n) : KN_NONE;
    schedule->loops = KN_COPY(p->arena, n.loops, n.count);
    schedule->loop_count = n.count;
    schedule->ordered = meets_positions_in_order(&n);
    kn_place_totals(&n);
}
