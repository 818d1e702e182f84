/* A store that is staged in runs takes one of three ways, run by run. If the tactic is to use the cache, it
 * is a plain store. Else, if the run is whole lines and whole vectors, it bypasses the cache by itself. Else
 * its base is moved, so that the first element of the run lands at the start of a stream's buffer, and after
 * the run's loops that buffer is sent on to the output.
 *
 * These are the streams of runtime/stream.h, and have nothing to do with KN_LOOP_STREAMS, which orders reads.
 */
#include "kernel/streams.h"

#include "runtime/stream.h"

/* The address of a member of one of a staging's streams. */
static kn_ref stream_at(kn_writer *w, const kn_staging_form *staging, int index, size_t member) {
    kn_ref scratch = kn_pure(w, (kn_node){KN_NODE_SCRATCH, .lanes = 1});
    kn_ref first = kn_named(w, kn_address(w, scratch, kn_quantity_value(w, staging->offset)), "stream");
    return kn_address(w, first, kn_int64(w, (int64_t)(index * sizeof(kn_stream) + member)));
}

static void for_each_stream(kn_writer *w, const kn_form *form,
                            void visit(kn_writer *w, const kn_staging_form *staging, int index)) {
    for (const kn_stage_form *stage = form->stages; stage < form->stages + form->stage_count; stage++) {
        for (int i = 0; i < stage->staging_count; i++) {
            const kn_staging_form *staging = &stage->stagings[i];
            for (int k = 0; staging->kind == KN_STAGING_RUN && k < staging->count.value; k++)
                visit(w, staging, k);
        }
    }
}

static void open_stream(kn_writer *w, const kn_staging_form *staging, int index) {
    kn_ref zeros = kn_literal(w, KERNA_INT64, KN_STREAM_STATE_WORDS, 0);
    kn_ref state = stream_at(w, staging, index, 0);
    kn_store_at(w, state, zeros);
    kn_store_at(w, stream_at(w, staging, index, offsetof(kn_stream, bypasses)), w->tactics[KN_TACTIC_STORES]);
}

/* A run of no bytes ends a stream. */
static void close_stream(kn_writer *w, const kn_staging_form *staging, int index) {
    kn_ref stream = stream_at(w, staging, index, 0);
    kn_effect(w, (kn_node){KN_NODE_STREAM, .lanes = 1, .args = {stream, stream, kn_int64(w, 0)}});
}

void kn_open_streams(kn_writer *w, const kn_form *form) {
    for_each_stream(w, form, open_stream);
}

void kn_close_streams(kn_writer *w, const kn_form *form) {
    for_each_stream(w, form, close_stream);
}

/* The bytes from the tile's first element to the run's. */
static kn_ref offset_of(kn_writer *w, kn_run run, const kn_access_form *access) {
    kn_ref offset = kn_int64(w, 0);
    for (int axis = 0; axis < run.points->stage->rank; axis++) {
        kn_ref first = axis == run.axis ? run.low : run.points->first[axis];
        if (!first) continue;
        offset =
            kn_int64_add(w, offset, kn_int64_multiply(w, first, kn_quantity_value(w, access->strides[axis])));
    }
    return offset;
}

static kn_ref start_of(kn_writer *w, kn_run run, int access) {
    return kn_address(w, run.points->bases[access], offset_of(w, run, &run.points->stage->accesses[access]));
}

static kn_ref bytes_of(kn_writer *w, kn_run run, int access) {
    return kn_int64_multiply(w, kn_int64_subtract(w, run.high, run.low),
                             kn_quantity_value(w, run.points->stage->accesses[access].strides[run.axis]));
}

static kn_ref is_multiple(kn_writer *w, kn_ref number, int64_t power_of_two) {
    return kn_operate(w, KN_OP_EQUAL, kn_operate(w, KN_OP_AND, number, kn_int64(w, power_of_two - 1)),
                      kn_int64(w, 0));
}

/* How a store goes in one run. Both are bools, and `bypasses` is no node if it is never true. */
typedef struct way {
    kn_ref is_buffered, bypasses;
} way;

/* A run has no gaps. So if it starts at a line and no vector moves back, each vector is aligned too. Copies
 * that have a stream each lie at the streams' distance, so they are always buffered. */
static way way_of(kn_writer *w, kn_run run, int access) {
    const kn_points *points = run.points;
    if (kn_run_of(points->stage, access)->count.value > 1) return (way){kn_literal(w, KERNA_BOOL, 1, true)};
    kn_ref streams = kn_cast(w, w->tactics[KN_TACTIC_STORES], KERNA_BOOL);
    if (!kn_stores_whole_vectors(points, access)) return (way){streams};
    kn_ref starts_at_line =
        kn_operate(w, KN_OP_EQUAL, kn_place_in_line(w, start_of(w, run, access)), kn_int64(w, 0));
    kn_ref is_whole_lines =
        kn_operate(w, KN_OP_AND, starts_at_line, is_multiple(w, bytes_of(w, run, access), KN_LINE_BYTES));
    kn_ref fits =
        kn_operate(w, KN_OP_AND, is_whole_lines, is_multiple(w, run.vector_range, points->shape->lanes));
    kn_ref bypasses = kn_operate(w, KN_OP_AND, streams, fits);
    return (way){kn_operate(w, KN_OP_XOR, streams, bypasses), bypasses};
}

kn_points kn_points_in_run(kn_writer *w, kn_run run) {
    kn_points points = *run.points;
    const kn_stage_form *stage = points.stage;
    kn_ref *bases = KN_COPY(w->arena, points.bases, stage->access_count);
    kn_ref *bypasses = KN_NEW(w->arena, kn_ref, stage->access_count);
    for (int i = 0; i < stage->access_count; i++) {
        const kn_staging_form *staging = kn_run_of(stage, i);
        if (!staging) continue;
        way way = way_of(w, run, i);
        kn_ref back = kn_int64_subtract(w, kn_int64(w, 0), offset_of(w, run, &stage->accesses[i]));
        kn_ref in_stream = kn_address(w, stream_at(w, staging, 0, offsetof(kn_stream, run)), back);
        bases[i] = kn_where(w, way.is_buffered, in_stream, bases[i]);
        bypasses[i] = way.bypasses;
    }
    points.bases = bases;
    points.bypasses = bypasses;
    return points;
}

void kn_hand_on_run(kn_writer *w, kn_run run) {
    const kn_stage_form *stage = run.points->stage;
    for (int i = 0; i < stage->access_count; i++) {
        const kn_staging_form *staging = kn_run_of(stage, i);
        if (!staging) continue;
        kn_ref to = start_of(w, run, i), bytes = bytes_of(w, run, i);
        kn_open_if(w, way_of(w, run, i).is_buffered, "buffered");
        for (int k = 0; k < staging->count.value; k++) {
            if (k > 0)
                to = kn_address(
                    w, to,
                    kn_quantity_value(w, stage->accesses[i].strides[run.points->shape->unrolled_axis]));
            kn_effect(
                w, (kn_node){KN_NODE_STREAM, .lanes = 1, .args = {stream_at(w, staging, k, 0), to, bytes}});
        }
        kn_close_loop(w);
    }
}
