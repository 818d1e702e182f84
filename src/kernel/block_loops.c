/* Writes the loops that only narrow an axis's range, and leave its points to another loop: those over blocks,
 * rounds and streams. src/proof/loops.c follows what is written here. */
#include "kernel/cursor.h"

/* A block of one point may have no further loop, so it sets the point too. */
static void narrow_to_block(kn_open_nest_loop *loop, const kn_loop_form *form, kn_ref start, kn_ref size) {
    kn_writer *w = loop->inside.body->w;
    kn_loop_range *range = &loop->inside.ranges[form->axis];
    range->low = start;
    range->high = kn_int64_minimum(w, kn_int64_add(w, start, size), range->high);
    if (form->size == 1) loop->inside.iteration.points.first[form->axis] = start;
}

/* If each block is a run of one row's vectors, which may repeat points, and fills lines: its staging. */
static const kn_staging_form *run_along_row(const kn_cursor *at) {
    const kn_stage_form *stage = at->body->stage;
    const kn_staging_form *run = kn_staging_of_kind(stage, KN_STAGING_RUN);
    const kn_loop_form *blocks = kn_next_loop(at), *vectors = blocks + 1;
    bool are_runs = run && run->loop == at->loop + 1 && vectors->axis == blocks->axis &&
                    blocks->axis == at->body->shape.vector_axis;
    if (!are_runs || vectors->narrow_lanes ||
        (vectors->tail != KN_TAIL_OVERLAP && vectors->tail != KN_TAIL_OVERRUN))
        return NULL;
    const kn_access_form *store = &stage->accesses[run->access];
    int size = kn_size(store->dtype);
    return kn_is_fixed(store->strides[blocks->axis], size) && blocks->size * size >= KN_LINE_BYTES ? run
                                                                                                   : NULL;
}

/* Stores that use the cache need no buffer, which is what keeps a run short. Unrolled copies may need one in
 * any case. */
static kn_ref points_in_run(const kn_cursor *at) {
    enum { CACHED_RUN_BLOCKS = 16 };
    kn_writer *w = at->body->w;
    int64_t size = kn_next_loop(at)->size;
    if (at->body->shape.copies > 1) return kn_int64(w, size);
    return kn_where(w, kn_cast(w, w->tactics[KN_TACTIC_STORES], KERNA_BOOL), kn_int64(w, size),
                    kn_int64(w, CACHED_RUN_BLOCKS * size));
}

/* A run that starts at a line needs no buffer either. So the loop starts before its range, by as much as
 * makes the first block a short one that ends at a line. That block's last vector goes on into the next. */
static void write_runs_along_row(const kn_cursor *at, const kn_staging_form *run) {
    kn_writer *w = at->body->w;
    const kn_loop_form *loop = kn_next_loop(at);
    kn_loop_range range = at->ranges[loop->axis];
    kn_ref size = points_in_run(at);
    kn_ref first_size = kn_int64_subtract(w, kn_int64(w, loop->size), kn_points_past_line(at, run->access));
    kn_ref from = kn_int64_subtract(w, kn_int64_add(w, range.low, first_size), size);
    kn_open_nest_loop *blocks = kn_open_next_loop(at, from, range.high, size, true);
    narrow_to_block(blocks, loop, blocks->variable, size);
    blocks->inside.ranges[loop->axis].low = kn_operate(w, KN_OP_MAXIMUM, blocks->variable, range.low);
    kn_fill_loop(at, blocks, kn_int64(w, 0));
}

/* Inside the block, each step accumulates from nothing, and then adds to what the loop carries. Those carries
 * are used too seldom to keep their registers, so LLVM leaves them on the stack. */
static void fill_with_short_sums(const kn_cursor *at, kn_open_nest_loop *blocks) {
    kn_start_blocks(at->body, &at->iteration);
    kn_descend(&blocks->inside);
    kn_add_earlier_blocks(at->body, blocks->carries);
    kn_close_nest_loop(at, blocks);
}

void kn_write_block_loop(const kn_cursor *at) {
    const kn_staging_form *run = run_along_row(at);
    if (run) {
        write_runs_along_row(at, run);
        return;
    }
    kn_writer *w = at->body->w;
    const kn_loop_form *loop = kn_next_loop(at);
    kn_loop_range range = at->ranges[loop->axis];
    kn_ref size = kn_int64(w, loop->size);
    kn_open_nest_loop *blocks = kn_open_next_loop(at, range.low, range.high, size, true);
    narrow_to_block(blocks, loop, blocks->variable, size);
    if (at->pass == KN_PASS_BLOCK)
        fill_with_short_sums(at, blocks);
    else
        kn_fill_loop(at, blocks, kn_int64(w, 0));
}

static kn_ref ceiling_quotient(kn_writer *w, kn_ref value, int divisor) {
    return kn_int64_divide(w, kn_int64_add(w, value, kn_int64(w, divisor - 1)), kn_int64(w, divisor));
}

static kn_ref streams_at_once(const kn_cursor *at) {
    kn_writer *w = at->body->w;
    return kn_separate_streams(at->body->stage) ? w->tactics[KN_TACTIC_STREAMS]
                                                : kn_int64(w, kn_next_loop(at)->streams);
}

/* With 100 points, a size of 8 and 3 streams, the streams start at 0, 40 and 80, and the rounds at 0, 8, ...
 * 32. If two streams take turns, all rounds run for the first two, and then again for the third. */
void kn_write_rounds(const kn_cursor *at) {
    kn_writer *w = at->body->w;
    const kn_loop_form *loop = kn_next_loop(at);
    kn_loop_range range = at->ranges[loop->axis];
    kn_ref length = kn_int64_subtract(w, range.high, range.low);
    kn_ref spacing = kn_int64_multiply(w, ceiling_quotient(w, length, loop->size * loop->streams),
                                       kn_int64(w, loop->size));
    kn_ref first_stream =
        kn_open_loop(w, kn_int64(w, 0), kn_int64(w, loop->streams), streams_at_once(at), true, "group");
    kn_open_nest_loop *rounds = kn_open_next_loop(at, kn_int64(w, 0), spacing, kn_int64(w, loop->size), true);
    rounds->inside.ranges[loop->axis].round = rounds->variable;
    rounds->inside.ranges[loop->axis].spacing = spacing;
    rounds->inside.ranges[loop->axis].first_stream = first_stream;
    kn_fill_loop(at, rounds, kn_int64(w, 0));
    kn_close_loop(w);
}

/* The last streams may be shorter than the others, so a late round visits fewer. */
void kn_write_streams(const kn_cursor *at) {
    kn_writer *w = at->body->w;
    const kn_loop_form *loop = kn_next_loop(at);
    kn_loop_range range = at->ranges[loop->axis];
    kn_ref length = kn_int64_subtract(w, range.high, range.low);
    kn_ref full_streams = kn_int64_divide(w, length, range.spacing);
    kn_ref short_length = kn_int64_subtract(w, length, kn_int64_multiply(w, full_streams, range.spacing));
    kn_ref visits_short = kn_operate(w, KN_OP_LESS, range.round, short_length);
    kn_ref count = kn_int64_add(w, full_streams, kn_cast(w, visits_short, KERNA_INT64));
    kn_ref end = kn_int64_minimum(w, count, kn_int64_add(w, range.first_stream, streams_at_once(at)));
    kn_open_nest_loop *streams = kn_open_next_loop(at, range.first_stream, end, kn_int64(w, 1), false);
    narrow_to_block(streams, loop,
                    kn_int64_add(w, kn_int64_add(w, range.low, range.round),
                                 kn_int64_multiply(w, streams->variable, range.spacing)),
                    kn_int64(w, loop->size));
    kn_fill_loop(at, streams, streams->variable);
}

void kn_write_stream_totals(const kn_cursor *at) {
    kn_writer *w = at->body->w;
    const kn_loop_form *loop = kn_next_loop(at);
    kn_open_nest_loop *streams = kn_open_next_loop(at, kn_int64(w, at->pass == KN_PASS_MERGE),
                                                   kn_int64(w, loop->streams), kn_int64(w, 1), false);
    streams->inside.stream_slots =
        kn_int64_multiply(w, streams->variable, kn_quantity_value(w, loop->slot_stride));
    kn_fill_loop(at, streams, streams->variable);
}
