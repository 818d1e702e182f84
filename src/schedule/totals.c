/* The totals that blocks add to: which loops they last through, and where they are in scratch. */
#include "schedule/loop_list.h"

/* How many points or streams a loop visits at most. */
static int64_t reach(const kn_nest *n, int at) {
    const kn_loop *loop = &n->loops[at];
    if (loop->kind == KN_LOOP_STREAMS) return loop->streams;
    for (int i = at - 1; i >= 0; i--) {
        if (n->loops[i].axis == loop->axis) return n->loops[i].size;
    }
    return kn_round_up(kn_loop_axis(n, at)->most, loop->size);
}

static int first_reduced(const kn_nest *n, int end) {
    int at = 0;
    while (at < end && !kn_loop_axis(n, at)->reduced) at++;
    return at;
}

static int slots_per_point(const kn_nest *n) {
    const kn_schedule *schedule = &n->stage->schedule;
    return n->stage->axes[schedule->vector_axis].reduced ? kn_total_lanes(schedule) : 1;
}

void kn_bound_totals(kn_nest *n) {
    int tail = n->block_depth; /* the loops from the end that are settled */
    int front = first_reduced(n, n->count - tail);
    int outside = 0;
    int64_t room = KN_TOTAL_SLOTS / slots_per_point(n) / (int64_t)n->stage->results.count;
    for (int at = n->count - 1 - tail; at >= front + outside; at = n->count - 1 - tail) {
        kn_loop loop = n->loops[at];
        bool is_plain = loop.kind == KN_LOOP_POINTS && kn_find_loop(n, loop.axis) == at;
        bool is_vector = loop.axis == n->stage->schedule.vector_axis;
        if (kn_loop_axis(n, at)->reduced) {
            tail++;
        } else if (loop.kind == KN_LOOP_ROUNDS ||
                   (is_plain && !is_vector && (room < 2 || n->p->request->general))) {
            kn_move_loop(n, at, front);
            outside++;
        } else {
            if (is_plain && (reach(n, at) > room || n->p->request->general)) {
                int size = (int)KN_MAX(kn_power_of_two_below(room), loop.size);
                kn_insert_loop(n, front, (kn_loop){KN_LOOP_BLOCKS, loop.axis, size});
                outside++;
                at++;
            }
            room /= reach(n, at);
            tail++;
        }
    }
}

void kn_place_totals(kn_nest *n) {
    kn_stage *stage = n->stage;
    kn_schedule *schedule = &stage->schedule;
    schedule->block_at = n->count - n->block_depth;
    schedule->totals_at = first_reduced(n, schedule->block_at);
    stage->slot_strides = KN_NEW(n->p->arena, int64_t, n->count);
    if (schedule->totals_at == schedule->block_at) return;
    int64_t slots = slots_per_point(n);
    /* A vector's totals are neighbours, wherever its loop is. */
    for (const kn_loop *loop = n->loops; loop < n->loops + schedule->totals_at; loop++) {
        if (loop->axis == schedule->vector_axis && loop->kind == KN_LOOP_POINTS) slots *= loop->size;
    }
    for (int round = 0; round < 2; round++) {
        for (int at = schedule->block_at - 1; at >= schedule->totals_at; at--) {
            bool is_vector =
                n->loops[at].axis == schedule->vector_axis && n->loops[at].kind == KN_LOOP_POINTS;
            if (!kn_loop_axis(n, at)->reduced && is_vector == (round == 0)) {
                stage->slot_strides[at] = slots;
                slots *= reach(n, at);
            }
        }
    }
    stage->total_count = kn_round_up(slots, KN_LINE_BYTES / sizeof(int64_t));
    int64_t arrays = 2 * (int64_t)stage->results.count * schedule->copies;
    int64_t end = stage->kernel->totals_offset + arrays * stage->total_count * (int64_t)sizeof(int64_t);
    stage->kernel->scratch_bytes = KN_MAX(stage->kernel->scratch_bytes, end);
}
