/* Walks through a stage's stepping loops, one inside another, and brings in the stagings where they belong.
 * The example of schedule/schedule.h, `sum(x, axis=1)`, becomes
 *
 *     for i0 < rows:
 *         clear the total                                        KN_PASS_CLEAR
 *         for block1 < columns, in steps of 1024:                KN_PASS_TOTAL
 *             start the block
 *             for i1 in the block's whole vectors: the body      KN_PASS_BLOCK
 *             for i1 in what is left: the body, masked           KN_PASS_BLOCK
 *             add the block to the total
 *         store the total                                        KN_PASS_STORE
 */
#include "kernel/cursor.h"
#include "kernel/streams.h"

static void descend_in(const kn_cursor *at, kn_nest_pass pass) {
    kn_cursor *next = KN_COPY(at->body->w->arena, at, 1);
    next->pass = pass;
    kn_descend(next);
}

static void write_loop(const kn_cursor *at) {
    const kn_loop_form *loop = kn_next_loop(at);
    if (loop->kind == KN_LOOP_ROUNDS)
        kn_write_rounds(at);
    else if (loop->kind == KN_LOOP_STREAMS)
        kn_write_streams(at);
    else if (loop->tail == KN_TAIL_SHORT)
        kn_write_block_loop(at);
    else
        kn_write_point_loop(at);
}

static void write_run(const kn_cursor *at) {
    kn_writer *w = at->body->w;
    int axis = kn_next_loop(at)->axis;
    kn_loop_range along_lanes = at->ranges[at->body->shape.vector_axis];
    kn_run run = {&at->iteration.points, axis, at->ranges[axis].low, at->ranges[axis].high,
                  kn_int64_subtract(w, along_lanes.high, along_lanes.low)};
    kn_cursor *inside = KN_COPY(w->arena, at, 1);
    inside->iteration.points = kn_points_in_run(w, run);
    write_loop(inside);
    kn_hand_on_run(w, run);
}

static void write_totals(const kn_cursor *at) {
    const kn_loop_form *streams = kn_separate_streams(at->body->stage);
    descend_in(at, KN_PASS_CLEAR);
    descend_in(at, KN_PASS_TOTAL);
    if (streams && at->body->stage->axes[streams->axis].reduced) descend_in(at, KN_PASS_MERGE);
    if (kn_staging_of_kind(at->body->stage, KN_STAGING_BLOCK)) descend_in(at, KN_PASS_STORE);
}

/* A block that may stop early does not even start if its totals are settled. */
static void compute_block(const kn_cursor *at) {
    kn_body *body = at->body;
    bool may_skip = body->stops_early && at->pass == KN_PASS_TOTAL;
    if (may_skip) kn_open_if(body->w, kn_totals_are_open(body, &at->iteration), "unsettled");
    kn_start_blocks(body, &at->iteration);
    descend_in(at, KN_PASS_BLOCK);
    kn_end_blocks(body, &at->iteration);
    if (at->pass == KN_PASS_TOTAL)
        kn_add_to_totals(body, &at->iteration);
    else
        kn_store_blocks(body, &at->iteration);
    if (may_skip) kn_close_loop(body->w);
}

static void compute_block_for_either_cpu(const kn_cursor *at) {
    kn_body *body = at->body;
    kn_writer *w = body->w;
    kn_quantity uses_vnni = kn_staging_of_kind(body->stage, KN_STAGING_BLOCK)->uses_vnni;
    if (!uses_vnni.is_parameter) {
        compute_block(at);
        return;
    }
    for (int version = 1; version >= 0; version--) {
        body->uses_vnni = version;
        kn_open_if(w, kn_operate(w, KN_OP_EQUAL, kn_quantity_value(w, uses_vnni), kn_int64(w, version)),
                   version ? "vnni" : "plain");
        compute_block(at);
        kn_close_loop(w);
    }
}

static void write_block(const kn_cursor *at) {
    switch (at->pass) {
    case KN_PASS_CLEAR: kn_clear_totals(at->body, &at->iteration); break;
    case KN_PASS_MERGE: kn_merge_totals(at->body, &at->iteration, at->stream_slots); break;
    case KN_PASS_STORE: kn_store_totals(at->body, &at->iteration); break;
    default: compute_block_for_either_cpu(at);
    }
}

static bool starts_here(const kn_cursor *at, kn_staging_kind kind) {
    const kn_staging_form *staging = kn_staging_of_kind(at->body->stage, kind);
    return staging && staging->loop == at->loop;
}

/* For the passes that visit only totals. */
static void pass_reduced_loop(const kn_cursor *at) {
    if (kn_next_loop(at)->kind == KN_LOOP_STREAMS && at->pass != KN_PASS_STORE) {
        kn_write_stream_totals(at);
        return;
    }
    kn_cursor *next = KN_COPY(at->body->w->arena, at, 1);
    next->loop++;
    kn_descend(next);
}

void kn_descend(const kn_cursor *at) {
    bool skips_reduced_loops =
        at->pass == KN_PASS_CLEAR || at->pass == KN_PASS_MERGE || at->pass == KN_PASS_STORE;
    if (at->pass == KN_PASS_OUTER && starts_here(at, KN_STAGING_TOTALS))
        write_totals(at);
    else if (at->pass != KN_PASS_BLOCK && starts_here(at, KN_STAGING_BLOCK))
        write_block(at);
    else if (at->loop == at->body->shape.first_loop && at->pass == KN_PASS_CLEAR)
        kn_start_scan(at->body, &at->iteration);
    else if (at->loop == at->body->shape.first_loop)
        kn_write_points(at->body, &at->iteration);
    else if (skips_reduced_loops && at->body->stage->axes[kn_next_loop(at)->axis].reduced)
        pass_reduced_loop(at);
    else if (starts_here(at, KN_STAGING_RUN))
        write_run(at);
    else
        write_loop(at);
}

void kn_write_stage(kn_writer *w, const kn_stage_form *stage, const kn_ref *extents, const kn_ref *bases) {
    kn_body body = kn_body_new(w, stage, extents);
    kn_points points = {stage, &body.shape, bases, .lanes = body.shape.lanes, .copies = body.shape.copies};
    const kn_staging_form *block = kn_staging_of_kind(stage, KN_STAGING_BLOCK);
    points.pins_rows = block && block->pins_rows;
    kn_cursor top = {&body, .iteration = {points, .slot = kn_int64(w, 0)}};
    for (int axis = 0; axis < stage->rank; axis++)
        top.ranges[axis] = (kn_loop_range){kn_int64(w, 0), extents[axis]};
    kn_order_loads(w);
    kn_prefetch_first_rows(&body, &top.iteration.points);
    kn_descend(&top);
}
