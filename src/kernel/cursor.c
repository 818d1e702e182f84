#include "kernel/cursor.h"

#include "kernel/polls.h"

static size_t state_count(const kn_cursor *at) {
    return at->pass == KN_PASS_BLOCK ? at->body->state_count : 0;
}

static const char *variable_name(const kn_loop_form *loop) {
    if (loop->kind == KN_LOOP_SERIAL) return loop->tail == KN_TAIL_SHORT ? "block" : "i";
    return loop->kind == KN_LOOP_ROUNDS ? "round" : "stream";
}

kn_open_nest_loop *kn_open_next_loop(const kn_cursor *at, kn_ref from, kn_ref to, kn_ref step,
                                     bool takes_a_step) {
    kn_writer *w = at->body->w;
    const char *name =
        kn_arena_format(w->arena, "%s%d", variable_name(kn_next_loop(at)), kn_next_loop(at)->axis);
    kn_open_nest_loop *loop = KN_NEW(w->arena, kn_open_nest_loop, 1);
    bool tests_at_end =
        (takes_a_step && !at->body->stage->may_be_empty) || kn_next_loop(at)->tail == KN_TAIL_PADDED;
    loop->variable = kn_open_loop(w, from, to, step, tests_at_end, name);
    for (size_t i = 0; i < state_count(at); i++) {
        kn_ref *parts = at->body->states[i].parts;
        for (int k = 0; k < 2 && parts[k]; k++) parts[k] = kn_carry(w, parts[k]);
    }
    loop->carries = KN_COPY(w->arena, at->body->states, state_count(at));
    loop->inside = *at;
    loop->inside.loop++;
    return loop;
}

void kn_close_nest_loop(const kn_cursor *at, const kn_open_nest_loop *loop) {
    kn_writer *w = at->body->w;
    if (at->pass == KN_PASS_BLOCK && at->body->stops_early)
        kn_leave_loop_if(w, kn_blocks_are_settled(at->body));
    kn_close_loop(w);
    for (size_t i = 0; i < state_count(at); i++) {
        kn_ref *parts = at->body->states[i].parts;
        for (int k = 0; k < 2 && parts[k]; k++)
            parts[k] = kn_carry_out(w, loop->carries[i].parts[k], parts[k]);
    }
}

void kn_fill_loop(const kn_cursor *at, kn_open_nest_loop *loop, kn_ref ordinal) {
    kn_writer *w = at->body->w;
    kn_ref stride = kn_quantity_value(w, kn_next_loop(at)->slot_stride);
    loop->inside.iteration.slot = kn_int64_add(w, at->iteration.slot, kn_int64_multiply(w, ordinal, stride));
    if (w->polls && !at->is_polled) kn_write_poll(w, kn_runs_per_poll(at->body->stage, at->loop));
    kn_descend(&loop->inside);
    kn_close_nest_loop(at, loop);
}

kn_ref kn_points_past_line(const kn_cursor *at, int store) {
    kn_writer *w = at->body->w;
    kn_points start = at->iteration.points;
    start.first[kn_next_loop(at)->axis] = at->ranges[kn_next_loop(at)->axis].low;
    return kn_int64_divide(w, kn_place_in_line(w, kn_first_address(w, &start, store)),
                           kn_int64(w, kn_size(start.stage->accesses[store].dtype)));
}
