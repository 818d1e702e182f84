/* Opens a stage's stepping loops, one inside another, and brings in the stagings where they belong. A loop
 * with a tail is written as two, so all that is inside it is written twice. src/proof/loops.c follows what is
 * written here for each kind of loop and tail. The example of schedule/schedule.h,
 * `sum(x, axis=1)`, becomes
 *
 *     for i0 < rows:
 *         clear the total                                        PASS_CLEAR
 *         for block1 < columns, in steps of 1024:                PASS_TOTAL
 *             start the block
 *             for i1 in the block's whole vectors: the body      PASS_BLOCK
 *             for i1 in what is left: the body, masked           PASS_BLOCK
 *             add the block to the total
 *         store the total                                        PASS_STORE
 */
#include "kernel/body.h"

#include "kernel/polls.h"
#include "kernel/streams.h"

/* What the loops so far have left of an axis */
typedef struct range {
    kn_ref low, high;
    kn_ref round, spacing; /* inside a ROUNDS loop: its place in each stream, and a stream's length */
} range;

/* The loops inside a staging of totals are written three times, once for each of the middle three passes. */
typedef enum pass {
    PASS_OUTER, /* outside the totals and the block */
    PASS_CLEAR, /* only the kept loops, to clear the totals */
    PASS_TOTAL, /* all loops, to add blocks to the totals */
    PASS_STORE, /* only the kept loops, to store the totals as results */
    PASS_BLOCK  /* inside the block, whose loops carry its states */
} pass;

/* A place in the nest. Each loop works on a copy of its own. */
typedef struct cursor {
    kn_body *body;
    pass pass;
    int loop;       /* the next to open */
    bool is_polled; /* the loops inside need no poll */
    kn_iteration iteration;
    range ranges[KN_MAX_RANK];
} cursor;

static void descend(const cursor *at);

static const kn_loop_form *loop_at(const cursor *at) {
    return &at->body->stage->loops[at->loop];
}

static size_t state_count(const cursor *at) {
    return at->pass == PASS_BLOCK ? at->body->state_count : 0;
}

/* Opening and closing a loop */

/* An open loop, with the blocks that it carries */
typedef struct open_loop {
    kn_ref variable;
    kn_state *carries;
    cursor inside;
} open_loop;

static const char *variable_name(const kn_loop_form *loop) {
    if (loop->kind == KN_LOOP_SERIAL) return loop->tail == KN_TAIL_SHORT ? "block" : "i";
    return loop->kind == KN_LOOP_ROUNDS ? "round" : "stream";
}

/* In a stage that may be empty, the promise `takes_a_step` is dropped. */
static open_loop *open_from(const cursor *at, kn_ref from, kn_ref to, int step, bool takes_a_step) {
    kn_writer *w = at->body->w;
    const char *name = kn_arena_format(w->arena, "%s%d", variable_name(loop_at(at)), loop_at(at)->axis);
    open_loop *loop = KN_NEW(w->arena, open_loop, 1);
    loop->variable =
        kn_open_loop(w, from, to, kn_int64(w, step), takes_a_step && !at->body->stage->may_be_empty, name);
    for (size_t i = 0; i < state_count(at); i++) {
        kn_ref *parts = at->body->states[i].parts;
        for (int k = 0; k < 2 && parts[k]; k++) parts[k] = kn_carry(w, parts[k]);
    }
    loop->carries = KN_COPY(w->arena, at->body->states, state_count(at));
    loop->inside = *at;
    loop->inside.loop++;
    return loop;
}

static void close_loop(const cursor *at, const open_loop *loop) {
    kn_writer *w = at->body->w;
    kn_close_loop(w);
    for (size_t i = 0; i < state_count(at); i++) {
        kn_ref *parts = at->body->states[i].parts;
        for (int k = 0; k < 2 && parts[k]; k++)
            parts[k] = kn_carry_out(w, loop->carries[i].parts[k], parts[k]);
    }
}

/* Writes the loop's inside and closes it. `ordinal` counts its points or streams. */
static void fill(const cursor *at, open_loop *loop, kn_ref ordinal) {
    kn_writer *w = at->body->w;
    kn_ref stride = kn_quantity_value(w, loop_at(at)->slot_stride);
    loop->inside.iteration.slot = kn_int64_add(w, at->iteration.slot, kn_int64_multiply(w, ordinal, stride));
    if (w->polls && !at->is_polled) kn_write_poll(w, kn_runs_per_poll(at->body->stage, at->loop));
    descend(&loop->inside);
    close_loop(at, loop);
}

/* Point loops, and their tails */

static kn_ref round_down(kn_writer *w, kn_ref value, int multiple) {
    return kn_int64_multiply(w, kn_int64_divide(w, value, kn_int64(w, multiple)), kn_int64(w, multiple));
}

static kn_ref ceiling_quotient(kn_writer *w, kn_ref value, int divisor) {
    return kn_int64_divide(w, kn_int64_add(w, value, kn_int64(w, divisor - 1)), kn_int64(w, divisor));
}

/* The rest of the range, from `from` on: vectors of which the last moves back, or else one point at a time.
 */
static void write_tail(const cursor *at, kn_ref from) {
    kn_writer *w = at->body->w;
    const kn_loop_form *loop = loop_at(at);
    range range = at->ranges[loop->axis];
    bool single = loop->tail == KN_TAIL_SINGLE || loop->tail == KN_TAIL_OVERRUN;
    int lanes = single ? 1 : kn_last_step_lanes(loop);
    open_loop *tail = open_from(at, from, range.high, lanes, false);
    kn_iteration *iteration = &tail->inside.iteration;
    iteration->points.lanes = lanes;
    if (single) {
        iteration->points.first[loop->axis] = tail->variable;
        /* The point is repeated in all lanes of the block, and only the last counts. */
        if (at->body->stage->axes[loop->axis].reduced)
            iteration->first_fresh = kn_int64(w, kn_last_step_lanes(loop) - 1);
    } else {
        /* The variable stays in the address, so that these loads are made only if there is a tail. */
        kn_ref last = kn_int64_subtract(w, at->body->extents[loop->axis], kn_int64(w, lanes));
        iteration->points.first[loop->axis] = kn_int64_minimum(w, tail->variable, last);
        if (loop->tail == KN_TAIL_MASK) iteration->first_fresh = kn_int64_subtract(w, tail->variable, last);
    }
    fill(at, tail, kn_int64_subtract(w, tail->variable, range.low));
}

/* Whole narrow steps, from `from` on. Returns where they end. */
static kn_ref write_narrow_steps(const cursor *at, kn_ref from) {
    kn_writer *w = at->body->w;
    const kn_loop_form *loop = loop_at(at);
    range range = at->ranges[loop->axis];
    kn_ref end = round_down(w, range.high, loop->narrow_lanes);
    open_loop *steps = open_from(at, from, end, loop->narrow_lanes, false);
    steps->inside.iteration.points.first[loop->axis] = steps->variable;
    steps->inside.iteration.points.lanes = loop->narrow_lanes;
    fill(at, steps, kn_int64_subtract(w, steps->variable, range.low));
    return end;
}

/* The rest of the range in narrow steps, and their tail. A block along the lanes is first folded to fit them.
 */
static void write_narrow_rest(const cursor *at, kn_ref from) {
    const kn_loop_form *loop = loop_at(at);
    bool resizes_blocks = at->pass == PASS_BLOCK && at->body->stage->axes[loop->axis].reduced;
    if (resizes_blocks) kn_resize_blocks(at->body, &at->iteration, loop->narrow_lanes);
    write_tail(at, loop->tail == KN_TAIL_OVERLAP ? from : write_narrow_steps(at, from));
    /* A loop around this one that carries the block does so in its whole width. */
    if (resizes_blocks && kn_staging_of_kind(at->body->stage, KN_STAGING_BLOCK)->loop < at->loop)
        kn_resize_blocks(at->body, &at->iteration, loop->size);
}

static kn_ref load_pointer(kn_writer *w, const kn_iteration *iteration, kn_ref row) {
    const kn_stage_form *stage = iteration->points.stage;
    kerna_dtype dtype = stage->accesses[stage->pointers].dtype;
    kn_ref address = kn_address(w, iteration->points.bases[stage->pointers],
                                kn_int64_multiply(w, row, kn_int64(w, kn_size(dtype))));
    return kn_cast(w, kn_pure(w, (kn_node){KN_NODE_LOAD, dtype, 1, .args = {address}, .name = "pointer"}),
                   KERNA_INT64);
}

/* Leaves the axis of entries only those of one row. They count from the tile's first entry. */
static void narrow_to_row(cursor *at, kn_ref row) {
    kn_writer *w = at->body->w;
    kn_ref first = load_pointer(w, &at->iteration, kn_int64(w, 0));
    at->ranges[1].low = kn_int64_subtract(w, load_pointer(w, &at->iteration, row), first);
    at->ranges[1].high =
        kn_int64_subtract(w, load_pointer(w, &at->iteration, kn_int64_add(w, row, kn_int64(w, 1))), first);
}

/* Takes whole vectors until the row is covered, for as long as they stay in the tile. So only the tile's last
 * rows have a tail. */
static void write_overrun(const cursor *at) {
    kn_writer *w = at->body->w;
    const kn_loop_form *loop = loop_at(at);
    range range = at->ranges[loop->axis];
    kn_ref end = kn_int64_minimum(
        w, range.high, kn_int64_subtract(w, at->body->extents[loop->axis], kn_int64(w, loop->size - 1)));
    open_loop *vectors = open_from(at, range.low, end, loop->size, false);
    kn_ref first = vectors->inside.iteration.points.first[loop->axis] = vectors->variable;
    vectors->inside.iteration.lanes_in_row =
        kn_int64_minimum(w, kn_int64_subtract(w, range.high, first), kn_int64(w, loop->size));
    fill(at, vectors, kn_int64_subtract(w, first, range.low));
    kn_ref covered = kn_operate(w, KN_OP_MAXIMUM, kn_int64_subtract(w, end, range.low), kn_int64(w, 0));
    write_tail(
        at, kn_int64_add(w, range.low,
                         round_down(w, kn_int64_add(w, covered, kn_int64(w, loop->size - 1)), loop->size)));
}

/* The iterations of a point loop before its tail */
static void write_whole(const cursor *at, kn_ref from, kn_ref to, bool takes_a_step) {
    kn_writer *w = at->body->w;
    const kn_loop_form *loop = loop_at(at);
    open_loop *whole = open_from(at, from, to, loop->size, takes_a_step);
    kn_ref first = whole->variable;
    if (loop->tail == KN_TAIL_OVERLAP && !loop->narrow_lanes)
        first = kn_int64_minimum(
            w, first, kn_int64_subtract(w, at->body->extents[loop->axis], kn_int64(w, loop->size)));
    whole->inside.iteration.points.first[loop->axis] = first;
    if (at->body->stage->pointers != KN_NONE && loop->axis == 0) narrow_to_row(&whole->inside, first);
    fill(at, whole, kn_int64_subtract(w, whole->variable, at->ranges[loop->axis].low));
}

/* The same in strips that poll once each, since a poll in the innermost loop would slow it. */
static void write_strips(const cursor *at, kn_ref end, bool takes_a_step) {
    enum { STRIP_STEPS = 64 };
    kn_writer *w = at->body->w;
    const kn_loop_form *loop = loop_at(at);
    int points = STRIP_STEPS * loop->size;
    open_loop *strips = open_from(at, at->ranges[loop->axis].low, end, points, takes_a_step);
    kn_write_poll(w, STRIP_STEPS);
    strips->inside.loop = at->loop;
    strips->inside.is_polled = true;
    kn_ref strip_end = kn_int64_minimum(w, kn_int64_add(w, strips->variable, kn_int64(w, points)), end);
    write_whole(&strips->inside, strips->variable, strip_end, true);
    close_loop(at, strips);
}

static void write_points(const cursor *at) {
    kn_writer *w = at->body->w;
    const kn_loop_form *loop = loop_at(at);
    range range = at->ranges[loop->axis];
    if (loop->tail == KN_TAIL_OVERRUN) {
        write_overrun(at);
        return;
    }
    bool has_tail = loop->tail == KN_TAIL_MASK || loop->tail == KN_TAIL_SINGLE || loop->narrow_lanes;
    /* A dense range starts at a multiple of the step, but a sparse matrix's row may start anywhere. */
    bool has_rows = at->body->stage->pointers != KN_NONE;
    kn_ref origin = has_rows ? range.low : kn_int64(w, 0);
    kn_ref end = has_tail ? kn_int64_add(w, origin,
                                         round_down(w, kn_int64_subtract(w, range.high, origin), loop->size))
                          : range.high;
    if (w->polls && at->loop == at->body->shape.first_loop - 1 && kn_runs_per_poll(at->body->stage, at->loop))
        write_strips(at, end, !has_tail);
    else
        write_whole(at, range.low, end, !has_tail);
    if (loop->narrow_lanes)
        write_narrow_rest(at, end);
    else if (has_tail)
        write_tail(at, end);
}

/* Loops that leave their steps to another loop */

/* A block of one point may have no further loop, so it sets the point too. */
static void narrow_to_block(open_loop *loop, const kn_loop_form *form, kn_ref start) {
    kn_writer *w = loop->inside.body->w;
    range *range = &loop->inside.ranges[form->axis];
    range->low = start;
    range->high = kn_int64_minimum(w, kn_int64_add(w, start, kn_int64(w, form->size)), range->high);
    if (form->size == 1) loop->inside.iteration.points.first[form->axis] = start;
}

static void write_blocks(const cursor *at) {
    const kn_loop_form *loop = loop_at(at);
    range range = at->ranges[loop->axis];
    open_loop *blocks = open_from(at, range.low, range.high, loop->size, true);
    narrow_to_block(blocks, loop, blocks->variable);
    fill(at, blocks, kn_int64(at->body->w, 0));
}

/* With 100 points, a size of 8 and 3 streams, the streams start at 0, 40 and 80, and the rounds at 0, 8, ...
 * 32. */
static void write_rounds(const cursor *at) {
    kn_writer *w = at->body->w;
    const kn_loop_form *loop = loop_at(at);
    range range = at->ranges[loop->axis];
    kn_ref length = kn_int64_subtract(w, range.high, range.low);
    kn_ref spacing = kn_int64_multiply(w, ceiling_quotient(w, length, loop->size * loop->streams),
                                       kn_int64(w, loop->size));
    open_loop *rounds = open_from(at, kn_int64(w, 0), spacing, loop->size, true);
    rounds->inside.ranges[loop->axis].round = rounds->variable;
    rounds->inside.ranges[loop->axis].spacing = spacing;
    fill(at, rounds, kn_int64(w, 0));
}

/* The last streams may be shorter than the others, so a late round visits fewer. */
static void write_streams(const cursor *at) {
    kn_writer *w = at->body->w;
    const kn_loop_form *loop = loop_at(at);
    range range = at->ranges[loop->axis];
    kn_ref length = kn_int64_subtract(w, range.high, range.low);
    kn_ref full_streams = kn_int64_divide(w, length, range.spacing);
    kn_ref short_length = kn_int64_subtract(w, length, kn_int64_multiply(w, full_streams, range.spacing));
    kn_ref visits_short = kn_operate(w, KN_OP_LESS, range.round, short_length);
    kn_ref count = kn_int64_add(w, full_streams, kn_cast(w, visits_short, KERNA_INT64));
    open_loop *streams = open_from(at, kn_int64(w, 0), count, 1, true);
    narrow_to_block(streams, loop,
                    kn_int64_add(w, kn_int64_add(w, range.low, range.round),
                                 kn_int64_multiply(w, streams->variable, range.spacing)));
    fill(at, streams, streams->variable);
}

/* The walk inward, and the stagings */

static void descend_in(const cursor *at, pass pass) {
    cursor *next = KN_COPY(at->body->w->arena, at, 1);
    next->pass = pass;
    descend(next);
}

static void write_loop(const cursor *at) {
    const kn_loop_form *loop = loop_at(at);
    if (loop->kind == KN_LOOP_ROUNDS)
        write_rounds(at);
    else if (loop->kind == KN_LOOP_STREAMS)
        write_streams(at);
    else if (loop->tail == KN_TAIL_SHORT)
        write_blocks(at);
    else
        write_points(at);
}

static void write_run(const cursor *at) {
    kn_writer *w = at->body->w;
    int axis = loop_at(at)->axis;
    kn_run run = {&at->iteration.points, axis, at->ranges[axis].low, at->ranges[axis].high};
    cursor *inside = KN_COPY(w->arena, at, 1);
    inside->iteration.points.bases = kn_bases_in_streams(w, run);
    write_loop(inside);
    kn_hand_on_run(w, run);
}

static void write_totals(const cursor *at) {
    descend_in(at, PASS_CLEAR);
    descend_in(at, PASS_TOTAL);
    descend_in(at, PASS_STORE);
}

static void write_block(const cursor *at) {
    if (at->pass == PASS_CLEAR) {
        kn_clear_totals(at->body, &at->iteration);
    } else if (at->pass == PASS_STORE) {
        kn_store_totals(at->body, &at->iteration);
    } else {
        kn_start_blocks(at->body, &at->iteration);
        descend_in(at, PASS_BLOCK);
        kn_end_blocks(at->body, &at->iteration);
        if (at->pass == PASS_TOTAL)
            kn_add_to_totals(at->body, &at->iteration);
        else
            kn_store_blocks(at->body, &at->iteration);
    }
}

static bool starts_here(const cursor *at, kn_staging_kind kind) {
    const kn_staging_form *staging = kn_staging_of_kind(at->body->stage, kind);
    return staging && staging->loop == at->loop;
}

static void skip_loop(const cursor *at) {
    cursor *next = KN_COPY(at->body->w->arena, at, 1);
    next->loop++;
    descend(next);
}

/* Writes all that is inside the loops which are open. */
static void descend(const cursor *at) {
    bool skips_reduced_loops = at->pass == PASS_CLEAR || at->pass == PASS_STORE;
    if (at->pass == PASS_OUTER && starts_here(at, KN_STAGING_TOTALS))
        write_totals(at);
    else if (at->pass != PASS_BLOCK && starts_here(at, KN_STAGING_BLOCK))
        write_block(at);
    else if (at->loop == at->body->shape.first_loop)
        kn_write_points(at->body, &at->iteration);
    else if (skips_reduced_loops && at->body->stage->axes[loop_at(at)->axis].reduced)
        skip_loop(at);
    else if (starts_here(at, KN_STAGING_RUN))
        write_run(at);
    else
        write_loop(at);
}

void kn_write_stage(kn_writer *w, const kn_stage_form *stage, const kn_ref *extents, const kn_ref *bases) {
    kn_body body = kn_body_new(w, stage, extents);
    kn_points points = {stage, &body.shape, bases, .lanes = body.shape.lanes, .copies = body.shape.copies};
    cursor top = {&body, .iteration = {points, .slot = kn_int64(w, 0)}};
    for (int axis = 0; axis < stage->rank; axis++) top.ranges[axis] = (range){kn_int64(w, 0), extents[axis]};
    kn_order_loads(w);
    kn_prefetch_first_rows(&body, &top.iteration.points);
    descend(&top);
}
