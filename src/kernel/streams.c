/* A store that is staged in runs needs no code of its own. Its base is moved, so that the first element of
 * the run lands at the start of a stream's buffer. After the run's loops, that buffer is sent on to the
 * output. These are the streams of runtime/stream.h, and have nothing to do with KN_LOOP_STREAMS, which
 * orders reads. */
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
    kn_ref mixes = stream_at(w, staging, index, offsetof(kn_stream, mixes));
    kn_store_at(w, state, zeros);
    kn_store_at(w, mixes, kn_quantity_value(w, staging->is_half_cached));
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

const kn_ref *kn_bases_in_streams(kn_writer *w, kn_run run) {
    const kn_stage_form *stage = run.points->stage;
    kn_ref *bases = KN_COPY(w->arena, run.points->bases, stage->access_count);
    for (int i = 0; i < stage->access_count; i++) {
        const kn_staging_form *staging = kn_run_of(stage, i);
        if (!staging) continue;
        kn_ref back = kn_int64_subtract(w, kn_int64(w, 0), offset_of(w, run, &stage->accesses[i]));
        bases[i] = kn_address(w, stream_at(w, staging, 0, offsetof(kn_stream, run)), back);
    }
    return bases;
}

void kn_hand_on_run(kn_writer *w, kn_run run) {
    const kn_stage_form *stage = run.points->stage;
    for (int i = 0; i < stage->access_count; i++) {
        const kn_staging_form *staging = kn_run_of(stage, i);
        if (!staging) continue;
        const kn_access_form *access = &stage->accesses[i];
        kn_ref to = kn_address(w, run.points->bases[i], offset_of(w, run, access));
        kn_ref bytes = kn_int64_multiply(w, kn_int64_subtract(w, run.high, run.low),
                                         kn_quantity_value(w, access->strides[run.axis]));
        for (int k = 0; k < staging->count.value; k++) {
            if (k > 0)
                to = kn_address(w, to,
                                kn_quantity_value(w, access->strides[run.points->shape->unrolled_axis]));
            kn_effect(
                w, (kn_node){KN_NODE_STREAM, .lanes = 1, .args = {stream_at(w, staging, k, 0), to, bytes}});
        }
    }
}
