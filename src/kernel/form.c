#include "kernel/form.h"

typedef struct serializer {
    kn_arena *arena;
    KN_LIST(int64_t) words;
} serializer;

static void put_words(serializer *s, const int64_t *words, size_t count) {
    s->words.items =
        kn_arena_reserve(s->arena, s->words.items, &s->words.capacity, s->words.count + count, sizeof *words);
    memcpy(s->words.items + s->words.count, words, count * sizeof *words);
    s->words.count += count;
}

#define PUT(s, ...) put_words(s, (int64_t[]){__VA_ARGS__}, KN_COUNT(((int64_t[]){__VA_ARGS__})))

static void put_quantities(serializer *s, const kn_quantity *quantities, int count) {
    for (int i = 0; i < count; i++) PUT(s, quantities[i].value, quantities[i].is_parameter);
}

static void put_schedule(serializer *s, const kn_schedule *schedule) {
    PUT(s, schedule->loop_count, schedule->totals_at, schedule->block_at, schedule->run_at,
        schedule->vector_axis, schedule->lanes, schedule->unrolled_axis, schedule->copies, schedule->packed,
        schedule->ordered);
    for (int i = 0; i < schedule->loop_count; i++) {
        const kn_loop *loop = &schedule->loops[i];
        PUT(s, loop->kind, loop->axis, loop->size, loop->streams, loop->tail);
    }
}

static void put_stage(serializer *s, const kn_stage_form *stage, int tile_count) {
    PUT(s, stage->rank, stage->term_count, stage->access_count, stage->result_count, stage->pointers,
        stage->may_be_empty);
    for (int i = 0; i < stage->rank; i++) {
        PUT(s, stage->axes[i].tile, stage->axes[i].reduced);
        put_quantities(s, &stage->axes[i].extent, 1);
    }
    for (int i = 0; i < stage->term_count; i++) {
        const kn_term *term = &stage->terms[i];
        PUT(s, term->kind, term->dtype, term->op, term->args[0], term->args[1], term->args[2], term->access,
            (int64_t)term->bits);
    }
    for (int i = 0; i < stage->access_count; i++) {
        const kn_access_form *access = &stage->accesses[i];
        PUT(s, access->space, access->dtype, access->streams.count, access->index_count,
            access->lookahead.axis, access->lookahead.row_axis, access->lookahead.bytes);
        put_quantities(s, access->index_strides, access->index_count);
        put_quantities(s,
                       (kn_quantity[]){access->start, access->prefetch, access->streams.offset,
                                       access->streams.mixes, access->streams.spacing},
                       5);
        put_quantities(s, access->strides, stage->rank);
        put_quantities(s, access->tile_strides, tile_count);
    }
    for (int i = 0; i < stage->result_count; i++) {
        const kn_result *result = &stage->results[i];
        PUT(s, result->term, result->access, result->reduces, result->reduction, result->position,
            result->best_access, result->indices[0], result->indices[1], result->accumulates);
    }
    put_schedule(s, &stage->schedule);
    put_quantities(s, (kn_quantity[]){stage->totals_offset, stage->total_count}, 2);
    put_quantities(s, stage->slot_strides, stage->schedule.loop_count);
}

kn_hash kn_form_hash(kn_arena *arena, const kn_form *form) {
    serializer s = {.arena = arena};
    PUT(&s, form->target, form->tile_count, form->stage_count, form->task_table, form->polls);
    for (int i = 0; i < form->tile_count; i++) {
        const kn_tile_form *tile = &form->tiles[i];
        put_quantities(&s, (kn_quantity[]){tile->count, tile->extent, tile->last_extent}, 3);
    }
    for (int i = 0; i < form->stage_count; i++) put_stage(&s, &form->stages[i], form->tile_count);
    return kn_hash_bytes(s.words.items, s.words.count * sizeof *s.words.items);
}

static void copy_stage(kn_arena *arena, kn_stage_form *stage, int tile_count) {
    stage->axes = KN_COPY(arena, stage->axes, stage->rank);
    stage->terms = KN_COPY(arena, stage->terms, stage->term_count);
    stage->accesses = KN_COPY(arena, stage->accesses, stage->access_count);
    stage->results = KN_COPY(arena, stage->results, stage->result_count);
    stage->schedule.loops = KN_COPY(arena, stage->schedule.loops, stage->schedule.loop_count);
    stage->slot_strides = KN_COPY(arena, stage->slot_strides, stage->schedule.loop_count);
    for (int i = 0; i < stage->access_count; i++) {
        kn_access_form *access = &stage->accesses[i];
        access->strides = KN_COPY(arena, access->strides, stage->rank);
        access->tile_strides = KN_COPY(arena, access->tile_strides, tile_count);
        access->name = access->name ? kn_arena_format(arena, "%s", access->name) : NULL;
    }
}

kn_form kn_form_copy(kn_arena *arena, const kn_form *form) {
    kn_form copy = *form;
    copy.tiles = KN_COPY(arena, form->tiles, form->tile_count);
    copy.stages = KN_COPY(arena, form->stages, form->stage_count);
    for (int i = 0; i < copy.stage_count; i++) copy_stage(arena, &copy.stages[i], copy.tile_count);
    return copy;
}
