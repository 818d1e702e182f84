#include "rewrite/rewrite.h"

#include "syntax/graph.h"

#include <stdlib.h>

const kn_pattern_facts *kn_facts_of(const kn_rewriter *r, size_t pattern) {
    static const kn_pattern_facts any = {2, 2, 2, 0, sizeof(int64_t), .tasks = {{1}, {1}, {1}, {1}}};
    const kn_sparse_lowering *sparse = r->lowerer->request->sparse;
    return sparse->facts && (!sparse->prelude || pattern < sparse->prelude) ? &sparse->facts[pattern] : &any;
}

bool kn_has_cut_rows(const kn_rewriter *r, size_t pattern) {
    return kn_facts_of(r, pattern)->longest_cut > 0;
}

static kerna_dtype index_dtype(const kn_pattern_facts *facts) {
    return kn_dtype_of(KN_KIND_SIGNED, (int)facts->index_size);
}

const kn_segments *kn_segments_of(kn_rewriter *r, size_t pattern, kn_sharing sharing) {
    const kn_pattern_facts *facts = kn_facts_of(r, pattern);
    int64_t rows = kn_recipe_at(r->lowerer, pattern)->rows,
            count = kn_has_cut_rows(r, pattern) ? facts->segments : rows;
    kn_recipe_at(r->lowerer, pattern)->is_visited = true;
    bool is_upper = sharing == KN_SHARE_CUT_ROWS;
    size_t first = pattern * KN_TABLE_COUNT;
    kn_segments *segments = &r->segments[pattern * KN_COUNT(facts->tasks) + sharing];
    *segments = (kn_segments){
        .pointers = first + (is_upper ? KN_TABLE_FIRSTS : KN_TABLE_STARTS),
        .pointer_dtype = index_dtype(facts),
        .count = is_upper ? rows : count,
        .entries = is_upper ? count : facts->entries,
        .longest = is_upper ? facts->longest_cut : facts->longest,
        .tasks = first + KN_TABLE_TASKS + sharing,
        .task_count = facts->tasks[sharing].count,
        .task_segments = facts->tasks[sharing].segments,
        .task_entries = facts->tasks[sharing].entries,
    };
    return segments;
}

const kn_tensor *kn_table_of(kn_rewriter *r, size_t pattern, kn_table table) {
    static const char *const names[] = {
        [KN_TABLE_PATTERN] = "pattern",     [KN_TABLE_POINTERS] = "pointers",
        [KN_TABLE_INDICES] = "indices",     [KN_TABLE_OWNERS] = "owners",
        [KN_TABLE_FIRST_ORIGINS] = "first", [KN_TABLE_SECOND_ORIGINS] = "second"};
    const kn_pattern_facts *facts = kn_facts_of(r, pattern);
    int64_t lengths[] = {[KN_TABLE_PATTERN] = 1,
                         [KN_TABLE_POINTERS] = kn_recipe_at(r->lowerer, pattern)->rows + 1,
                         [KN_TABLE_INDICES] = facts->entries,
                         [KN_TABLE_OWNERS] = facts->segments,
                         [KN_TABLE_FIRST_ORIGINS] = facts->entries,
                         [KN_TABLE_SECOND_ORIGINS] = facts->entries};
    kn_recipe_at(r->lowerer, pattern)->is_visited = true;
    const char *name = kn_arena_format(r->arena, "%s.%s", kn_pattern_name(r->lowerer, pattern), names[table]);
    const kn_segments *segments = table == KN_TABLE_INDICES || table >= KN_TABLE_FIRST_ORIGINS
                                      ? kn_segments_of(r, pattern, KN_SHARE_FINELY)
                                      : NULL;
    return kn_tensor_new(r->lowerer, (kn_tensor){KN_TENSOR_TABLE, index_dtype(facts), 1,
                                                 .shape = &lengths[table], .segments = segments, .name = name,
                                                 .index = pattern * KN_TABLE_COUNT + table});
}

const kn_tensor *kn_values_of(kn_rewriter *r, const kn_tensor *input) {
    if (r->dense[input->id]) return r->dense[input->id];
    size_t pattern = r->lowerer->sparsities.items[input->id].support->pattern;
    kn_tensor values = {KN_TENSOR_INPUT,
                        input->dtype,
                        1,
                        .shape = &kn_facts_of(r, pattern)->entries,
                        .segments = kn_segments_of(r, pattern, KN_SHARE_FINELY),
                        .name = input->name,
                        .index = input->index};
    if (input->kind == KN_TENSOR_SELECT) {
        values.kind = KN_TENSOR_TABLE;
        values.name = kn_pattern_name(r->lowerer, pattern);
        values.index = pattern * KN_TABLE_COUNT + KN_TABLE_VALUES;
    }
    return r->dense[input->id] = kn_tensor_new(r->lowerer, values);
}

const kn_tensor *kn_lay_along(kn_rewriter *r, const kn_tensor *vector, const kn_frame *frame, int axis) {
    kn_window window = {0};
    for (int i = 0; i < frame->rank; i++)
        kn_window_add(r->lowerer, &window, i == axis ? frame->shape[i] : 1, 0, i == axis);
    return kn_tensor_view(r->lowerer, vector, &window);
}

const kn_tensor *kn_number_tensor(kn_rewriter *r, kn_number number, kerna_dtype dtype) {
    kerna_dtype wide = kn_is_half(dtype) ? KERNA_FLOAT32 : dtype;
    uint64_t bits = 0;
    kn_number_encode(number, wide, &bits);
    return kn_tensor_cast(r->lowerer, kn_tensor_constant(r->lowerer, wide, bits), dtype);
}

const kn_tensor *kn_count_tensor(kn_rewriter *r, int64_t count, kerna_dtype dtype) {
    return kn_weak_slot(r->lowerer,
                        kn_weak_integer(r->lowerer, KN_MIN(count, kn_highest(dtype)), KN_FROM_SHAPES), dtype);
}

const kn_tensor *kn_compute(kn_rewriter *r, kn_op op, const kn_tensor *a, const kn_tensor *b,
                            const kn_tensor *c) {
    kerna_dtype dtype = kn_ops[op].flags & KN_GIVES_BOOL ? KERNA_BOOL : (op == KN_OP_WHERE ? b : a)->dtype;
    return kn_tensor_map(r->lowerer, op, dtype, (const kn_tensor *[]){a, b, c});
}

/* Kernels check the columns, unless the host has. */
static const kn_tensor *columns_of(kn_rewriter *r, const kn_frame *frame) {
    const kn_tensor *columns = kn_table_of(r, frame->pattern, KN_TABLE_INDICES);
    if (!kn_facts_of(r, frame->pattern)->is_canonical) {
        int64_t last = KN_MAX(kn_recipe_at(r->lowerer, frame->pattern)->columns - 1, 0);
        columns = kn_compute(r, KN_OP_BOUND, columns, kn_count_tensor(r, last, columns->dtype), NULL);
    }
    return kn_lay_along(r, columns, frame, 0);
}

static const kn_tensor *gather_resolved(kn_rewriter *r, const kn_frame *frame, const kn_tensor *source,
                                        const kn_pick *picks, const kn_tensor *const *indices,
                                        int index_count) {
    int64_t shape[KN_MAX_RANK];
    for (int axis = 0; axis < frame->rank; axis++) shape[axis] = axis == 0 ? frame->shape[0] : 1;
    kn_tensor draft = {KN_TENSOR_GATHER,
                       source->dtype,
                       frame->rank,
                       1 + index_count,
                       .shape = shape,
                       .args = {source},
                       .segments = kn_segments_of(r, frame->pattern, KN_SHARE_FINELY),
                       .picks = picks};
    for (const kn_pick *pick = picks; pick < picks + source->rank; pick++) {
        if (pick->step && pick->from >= 0) shape[pick->from] = frame->shape[pick->from];
        draft.needs_segment |= pick->step && pick->from == KN_FROM_SEGMENT;
    }
    for (int i = 0; i < index_count; i++) {
        draft.args[1 + i] = kn_tensor_broadcast(r->lowerer, indices[i], shape, frame->rank);
        draft.needs_segment |= indices[i]->needs_segment;
    }
    return kn_tensor_new(r->lowerer, draft);
}

int kn_resolve_picks(kn_rewriter *r, const kn_frame *frame, kn_pick *picks, int count,
                     const kn_tensor **indices) {
    static const kn_pick by_segment = {0, 1, KN_FROM_SEGMENT};
    int index_count = 0;
    for (kn_pick *pick = picks; pick < picks + count; pick++) {
        if (!pick->step) continue;
        if (pick->from == KN_FROM_COLUMN) {
            indices[index_count] = columns_of(r, frame);
        } else if (pick->from == KN_FROM_ROW && kn_has_cut_rows(r, frame->pattern)) {
            indices[index_count] = gather_resolved(r, frame, kn_table_of(r, frame->pattern, KN_TABLE_OWNERS),
                                                   &by_segment, NULL, 0);
        } else {
            continue;
        }
        pick->from = KN_FROM_FIRST_INDEX - index_count++;
    }
    return index_count;
}

/* A table whose rows are picked by column, but lie scattered in memory, is copied with each row in one run.
 * That needs each to be used a few times, and the copy to be small. */
static const kn_tensor *pack_rows(kn_rewriter *r, const kn_tensor *table, kn_pick *picks,
                                  const kn_frame *frame) {
    enum { LEAST_WIDTH = 4, LEAST_USES = 2 };
    if (table->rank != 2 || r->lowerer->request->general || frame->kind != KN_FRAME_ENTRIES) return table;
    int outer = picks[1].step && picks[1].from == KN_FROM_COLUMN, inner = !outer;
    int64_t bytes = table->shape[0] * table->shape[1] * kn_size(table->dtype);
    bool picks_rows = picks[outer].step && picks[outer].from == KN_FROM_COLUMN && picks[inner].step &&
                      picks[inner].from > 0;
    if (!picks_rows || llabs(table->order[inner]) <= llabs(table->order[outer]) ||
        table->shape[inner] < LEAST_WIDTH || table->shape[outer] * LEAST_USES > frame->shape[0] ||
        bytes > r->spare_bytes)
        return table;
    r->spare_bytes -= bytes;
    kn_window window = {0};
    kn_window_keep(r->lowerer, &window, table, outer);
    kn_window_keep(r->lowerer, &window, table, inner);
    memcpy(picks, (kn_pick[]){picks[outer], picks[inner]}, 2 * sizeof *picks);
    return kn_tensor_new(r->lowerer, (kn_tensor){KN_TENSOR_MAP, table->dtype, 2, 1, .shape = window.shape,
                                                 .args = {kn_tensor_view(r->lowerer, table, &window)},
                                                 .name = table->name, .op = KN_OP_CAST});
}

const kn_tensor *kn_gather(kn_rewriter *r, const kn_tensor *source, kn_placement at) {
    if (source->rank == 0) return source;
    kn_window window = {.rank = at.frame->rank};
    bool is_view = true;
    for (int axis = 0; axis < window.rank; axis++) window.shape[axis] = 1;
    for (int axis = 0; axis < source->rank; axis++) {
        kn_pick pick = at.picks[axis];
        window.start[axis] = pick.start;
        is_view &= !pick.step || pick.from >= 0;
        if (!pick.step || pick.from < 0) continue;
        window.shape[pick.from] = at.frame->shape[pick.from];
        window.axes[pick.from] = (kn_view_axis){axis, pick.step};
    }
    if (is_view) return kn_tensor_view(r->lowerer, source, &window);
    kn_pick *picks = KN_COPY(r->arena, at.picks, source->rank);
    source = pack_rows(r, source, picks, at.frame);
    const kn_tensor *indices[2];
    int index_count = kn_resolve_picks(r, at.frame, picks, source->rank, indices);
    return gather_resolved(r, at.frame, source, picks, indices, index_count);
}

const kn_tensor *kn_index_of(kn_rewriter *r, const kn_frame *frame, kn_pick pick) {
    if (!pick.step) return kn_tensor_constant(r->lowerer, KERNA_INT64, 0);
    if (pick.from == KN_FROM_COLUMN) return kn_tensor_cast(r->lowerer, columns_of(r, frame), KERNA_INT64);
    int64_t extent =
        pick.from == KN_FROM_ROW ? kn_recipe_at(r->lowerer, frame->pattern)->rows : frame->shape[pick.from];
    return kn_gather(r, kn_tensor_range(r->lowerer, extent),
                     (kn_placement){frame, KN_COPY(r->arena, &pick, 1)});
}
