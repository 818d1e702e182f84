/* Writes the loops that step through an axis's points, with their tails. A loop with a tail is written as
 * two, so all that is inside it is written twice. src/proof/loops.c follows what is written here. */
#include "kernel/cursor.h"
#include "kernel/polls.h"

static kn_ref round_down(kn_writer *w, kn_ref value, int multiple) {
    return kn_int64_multiply(w, kn_int64_divide(w, value, kn_int64(w, multiple)), kn_int64(w, multiple));
}

/* The rest of the range, from `from` on: vectors of which the last moves back, or else one point at a time.
 */
static void write_tail(const kn_cursor *at, kn_ref from) {
    kn_writer *w = at->body->w;
    const kn_loop_form *loop = kn_next_loop(at);
    kn_loop_range range = at->ranges[loop->axis];
    bool single = loop->tail == KN_TAIL_SINGLE || loop->tail == KN_TAIL_OVERRUN;
    int lanes = single ? 1 : kn_last_step_lanes(loop);
    kn_open_nest_loop *tail = kn_open_next_loop(at, from, range.high, kn_int64(w, lanes), false);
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
    kn_fill_loop(at, tail, kn_int64_subtract(w, tail->variable, range.low));
}

/* Whole narrow steps, from `from` on. Returns where they end. */
static kn_ref write_narrow_steps(const kn_cursor *at, kn_ref from) {
    kn_writer *w = at->body->w;
    const kn_loop_form *loop = kn_next_loop(at);
    kn_loop_range range = at->ranges[loop->axis];
    kn_ref end = round_down(w, range.high, loop->narrow_lanes);
    kn_open_nest_loop *steps = kn_open_next_loop(at, from, end, kn_int64(w, loop->narrow_lanes), false);
    steps->inside.iteration.points.first[loop->axis] = steps->variable;
    steps->inside.iteration.points.lanes = loop->narrow_lanes;
    kn_fill_loop(at, steps, kn_int64_subtract(w, steps->variable, range.low));
    return end;
}

/* The rest of the range in narrow steps, and their tail. A block along the lanes is first folded to fit them.
 */
static void write_narrow_rest(const kn_cursor *at, kn_ref from) {
    const kn_loop_form *loop = kn_next_loop(at);
    bool resizes_blocks = at->pass == KN_PASS_BLOCK && at->body->stage->axes[loop->axis].reduced;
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
static void narrow_to_row(kn_cursor *at, kn_ref row) {
    kn_writer *w = at->body->w;
    kn_ref first = load_pointer(w, &at->iteration, kn_int64(w, 0));
    at->ranges[1].low = kn_int64_subtract(w, load_pointer(w, &at->iteration, row), first);
    at->ranges[1].high =
        kn_int64_subtract(w, load_pointer(w, &at->iteration, kn_int64_add(w, row, kn_int64(w, 1))), first);
}

/* Whole vectors of a row, from `from` while they start before `to`. None starts before the row. */
static void write_row_vectors(const kn_cursor *at, kn_ref from, kn_ref to) {
    kn_writer *w = at->body->w;
    const kn_loop_form *loop = kn_next_loop(at);
    kn_loop_range range = at->ranges[loop->axis];
    kn_open_nest_loop *vectors = kn_open_next_loop(at, from, to, kn_int64(w, loop->size), false);
    kn_ref first =
        from == range.low ? vectors->variable : kn_operate(w, KN_OP_MAXIMUM, vectors->variable, range.low);
    vectors->inside.iteration.points.first[loop->axis] = first;
    kn_ref left = kn_int64_subtract(w, range.high, first);
    bool fits_int32 = at->body->stage->accesses[at->body->stage->pointers].dtype == KERNA_INT32;
    vectors->inside.iteration.lanes_in_row =
        fits_int32 ? left : kn_int64_minimum(w, left, kn_int64(w, loop->size));
    kn_fill_loop(at, vectors, kn_int64_subtract(w, first, range.low));
}

/* A store that straddles two lines is slow. So in a long row that only stores, the steps start this many
 * points before the row, which puts all but the first at the start of a line. */
static kn_ref row_shift(const kn_cursor *at, kn_ref end) {
    kn_writer *w = at->body->w;
    const kn_stage_form *stage = at->body->stage;
    const kn_loop_form *loop = kn_next_loop(at);
    int store = stage->results[0].access, size = kn_size(stage->accesses[store].dtype);
    if (kn_staging_of_kind(stage, KN_STAGING_BLOCK) || kn_staging_of_kind(stage, KN_STAGING_RUN) ||
        stage->rank > 2 || loop->size * size < 2 * KN_LINE_BYTES)
        return kn_int64(w, 0);
    kn_ref has_vectors = kn_operate(w, KN_OP_LESS, at->ranges[loop->axis].low, end);
    return kn_where(w, has_vectors, kn_points_past_line(at, store), kn_int64(w, 0));
}

/* Takes whole vectors until the row is covered, for as long as they stay in the tile. So only the tile's last
 * rows have a tail. */
static void write_overrun(const kn_cursor *at) {
    kn_writer *w = at->body->w;
    const kn_loop_form *loop = kn_next_loop(at);
    kn_loop_range range = at->ranges[loop->axis];
    kn_ref end = kn_int64_minimum(
        w, range.high, kn_int64_subtract(w, at->body->extents[loop->axis], kn_int64(w, loop->size - 1)));
    kn_ref from = kn_int64_subtract(w, range.low, row_shift(at, end));
    write_row_vectors(at, from, end);
    kn_ref covered = kn_operate(w, KN_OP_MAXIMUM, kn_int64_subtract(w, end, from), kn_int64(w, 0));
    write_tail(
        at, kn_int64_add(w, from,
                         round_down(w, kn_int64_add(w, covered, kn_int64(w, loop->size - 1)), loop->size)));
}

/* The iterations of a point loop before its tail */
static void write_whole(const kn_cursor *at, kn_ref from, kn_ref to, bool takes_a_step) {
    kn_writer *w = at->body->w;
    const kn_loop_form *loop = kn_next_loop(at);
    kn_open_nest_loop *whole = kn_open_next_loop(at, from, to, kn_int64(w, loop->size), takes_a_step);
    kn_ref first = whole->variable;
    if (loop->tail == KN_TAIL_OVERLAP && !loop->narrow_lanes)
        first = kn_int64_minimum(
            w, first, kn_int64_subtract(w, at->body->extents[loop->axis], kn_int64(w, loop->size)));
    whole->inside.iteration.points.first[loop->axis] = first;
    if (at->body->stage->pointers != KN_NONE && loop->axis == 0) narrow_to_row(&whole->inside, first);
    /* Each lane has a slot among the totals, but unrolled copies have arrays of their own. */
    kn_ref passed = kn_int64_subtract(w, whole->variable, at->ranges[loop->axis].low);
    bool is_vector = loop->axis == at->body->shape.vector_axis;
    kn_fill_loop(at, whole, is_vector ? passed : kn_int64_divide(w, passed, kn_int64(w, loop->size)));
}

/* The same in strips that poll once each, since a poll in the innermost loop would slow it. */
static void write_strips(const kn_cursor *at, kn_ref end, bool takes_a_step) {
    enum { STRIP_STEPS = 64 };
    kn_writer *w = at->body->w;
    const kn_loop_form *loop = kn_next_loop(at);
    int points = STRIP_STEPS * loop->size;
    kn_open_nest_loop *strips =
        kn_open_next_loop(at, at->ranges[loop->axis].low, end, kn_int64(w, points), takes_a_step);
    kn_write_poll(w, STRIP_STEPS);
    strips->inside.loop = at->loop;
    strips->inside.is_polled = true;
    kn_ref strip_end = kn_int64_minimum(w, kn_int64_add(w, strips->variable, kn_int64(w, points)), end);
    write_whole(&strips->inside, strips->variable, strip_end, true);
    kn_close_nest_loop(at, strips);
}

void kn_write_point_loop(const kn_cursor *at) {
    kn_writer *w = at->body->w;
    const kn_loop_form *loop = kn_next_loop(at);
    kn_loop_range range = at->ranges[loop->axis];
    if (loop->tail == KN_TAIL_OVERRUN) {
        write_overrun(at);
        return;
    }
    if (loop->tail == KN_TAIL_PADDED) {
        write_row_vectors(at, range.low, range.high);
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
