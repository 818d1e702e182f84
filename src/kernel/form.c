#include "kernel/form.h"

kn_body_shape kn_body_shape_of(const kn_stage_form *stage) {
    kn_body_shape shape = {stage->loop_count, KN_NONE, 1, KN_NONE, 1};
    while (shape.first_loop > 0 && stage->loops[shape.first_loop - 1].kind >= KN_LOOP_UNROLLED)
        shape.first_loop--;
    for (int at = shape.first_loop; at < stage->loop_count; at++) {
        const kn_loop_form *loop = &stage->loops[at];
        if (loop->kind == KN_LOOP_VECTOR) {
            shape.vector_axis = loop->axis;
            shape.lanes = loop->size;
        } else {
            shape.unrolled_axis = loop->axis;
            shape.copies = loop->size;
            shape.is_packed = loop->kind == KN_LOOP_PACKED;
        }
    }
    shape.is_packed &= shape.lanes > 1;
    return shape;
}

int kn_term_argument_count(const kn_stage_form *stage, const kn_term *term) {
    if (term->kind == KN_TERM_OPERATION) return kn_ops[term->op].arity;
    if (term->kind == KN_TERM_CALL) return 2;
    return term->kind == KN_TERM_LOAD ? stage->accesses[term->access].index_count : 0;
}

const kn_staging_form *kn_staging_of_kind(const kn_stage_form *stage, kn_staging_kind kind) {
    for (int i = 0; i < stage->staging_count; i++) {
        if (stage->stagings[i].kind == kind) return &stage->stagings[i];
    }
    return NULL;
}

const kn_loop_form *kn_separate_streams(const kn_stage_form *stage) {
    const kn_staging_form *block = kn_staging_of_kind(stage, KN_STAGING_BLOCK);
    for (int at = 0; at < (block ? block->loop : stage->loop_count); at++) {
        if (stage->loops[at].kind == KN_LOOP_STREAMS) return &stage->loops[at];
    }
    return NULL;
}

const kn_staging_form *kn_run_of(const kn_stage_form *stage, int access) {
    for (int i = 0; i < stage->staging_count; i++) {
        const kn_staging_form *staging = &stage->stagings[i];
        if (staging->kind == KN_STAGING_RUN && staging->access == access) return staging;
    }
    return NULL;
}

/* A member after a record's pointers would be left out of the hash. */
#define ENDS_WITH_POINTERS(type, first, count)                                                               \
    (sizeof(type) == offsetof(type, first) + (count) * sizeof(void *))
_Static_assert(ENDS_WITH_POINTERS(kn_form, tiles, 2), "hash and copy the new member");
_Static_assert(ENDS_WITH_POINTERS(kn_stage_form, axes, 6), "hash and copy the new member");
_Static_assert(ENDS_WITH_POINTERS(kn_access_form, strides, 3), "hash and copy the new member");

/* Collects the bytes to hash. If `bytes` is NULL, it only counts them. */
typedef struct sink {
    char *bytes;
    size_t length;
} sink;

static void put(sink *out, const void *bytes, size_t length) {
    if (out->bytes && length) memcpy(out->bytes + out->length, bytes, length);
    out->length += length;
}

#define PUT_ARRAY(out, items, count) put(out, items, (size_t)(count) * sizeof *(items))

static void put_stage(sink *out, const kn_stage_form *stage, int tile_count) {
    put(out, stage, offsetof(kn_stage_form, axes));
    PUT_ARRAY(out, stage->axes, stage->rank);
    PUT_ARRAY(out, stage->terms, stage->term_count);
    PUT_ARRAY(out, stage->results, stage->result_count);
    PUT_ARRAY(out, stage->loops, stage->loop_count);
    PUT_ARRAY(out, stage->stagings, stage->staging_count);
    for (int i = 0; i < stage->access_count; i++) {
        const kn_access_form *access = &stage->accesses[i];
        put(out, access, offsetof(kn_access_form, strides));
        PUT_ARRAY(out, access->strides, stage->rank);
        PUT_ARRAY(out, access->tile_strides, tile_count);
    }
}

static void put_form(sink *out, const kn_form *form) {
    put(out, form, offsetof(kn_form, tiles));
    PUT_ARRAY(out, form->tiles, form->tile_count);
    for (int i = 0; i < form->stage_count; i++) put_stage(out, &form->stages[i], form->tile_count);
}

kn_hash kn_form_hash(kn_arena *arena, const kn_form *form) {
    sink counter = {0};
    put_form(&counter, form);
    sink out = {KN_NEW(arena, char, counter.length)};
    put_form(&out, form);
    return kn_hash_bytes(out.bytes, out.length);
}

static void copy_stage(kn_arena *arena, kn_stage_form *stage, int tile_count) {
    stage->axes = KN_COPY(arena, stage->axes, stage->rank);
    stage->terms = KN_COPY(arena, stage->terms, stage->term_count);
    stage->accesses = KN_COPY(arena, stage->accesses, stage->access_count);
    stage->results = KN_COPY(arena, stage->results, stage->result_count);
    stage->loops = KN_COPY(arena, stage->loops, stage->loop_count);
    stage->stagings = KN_COPY(arena, stage->stagings, stage->staging_count);
    for (int i = 0; i < stage->access_count; i++) {
        kn_access_form *access = &stage->accesses[i];
        access->strides = KN_COPY(arena, access->strides, stage->rank);
        access->tile_strides = KN_COPY(arena, access->tile_strides, tile_count);
        if (access->name) access->name = KN_COPY(arena, access->name, strlen(access->name) + 1);
    }
}

kn_form kn_form_copy(kn_arena *arena, const kn_form *form) {
    kn_form copy = *form;
    copy.tiles = KN_COPY(arena, form->tiles, form->tile_count);
    copy.stages = KN_COPY(arena, form->stages, form->stage_count);
    for (int i = 0; i < copy.stage_count; i++) copy_stage(arena, &copy.stages[i], copy.tile_count);
    return copy;
}
