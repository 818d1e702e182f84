#include "fuse/build.h"

#include "fuse/measure.h"

kn_stage *kn_start_stage(kn_fusion *fusion, const kn_axis *axes, int rank) {
    kn_stage *stage = KN_NEW(fusion->arena, kn_stage, 1);
    stage->rank = rank;
    stage->split_axis = KN_NONE;
    stage->axes = KN_COPY(fusion->arena, axes, rank);
    for (int i = 0; i < rank; i++) stage->axes[i].shared = KN_NONE;
    stage->terms = fusion->draft.terms;
    stage->accesses = fusion->draft.accesses;
    stage->results = fusion->draft.results;
    return stage;
}

/* Gives a list's memory back to the draft, and the list an exact copy. */
#define HAND_BACK(arena, list, draft)                                                                        \
    do {                                                                                                     \
        (draft) = (list);                                                                                    \
        (draft).count = 0;                                                                                   \
        (list).items = KN_COPY(arena, (list).items, (list).count);                                           \
        (list).capacity = (list).count;                                                                      \
    } while (0)

void kn_finish_stage(kn_fusion *fusion, kn_stage *stage) {
    HAND_BACK(fusion->arena, stage->terms, fusion->draft.terms);
    HAND_BACK(fusion->arena, stage->accesses, fusion->draft.accesses);
    HAND_BACK(fusion->arena, stage->results, fusion->draft.results);
}

kn_buffer *kn_temporary_new(kn_fusion *fusion, int64_t points, kerna_dtype dtype, const char *name) {
    kn_buffer *buffer = KN_NEW(fusion->arena, kn_buffer, 1);
    *buffer = (kn_buffer){KN_HOME_TEMPORARY, .index = fusion->temporaries.count,
                          .bytes = points * kn_size(dtype), .name = name};
    KN_PUSH(fusion->arena, fusion->temporaries, buffer);
    return buffer;
}

int kn_add_access(kn_fusion *fusion, kn_stage *stage, kn_access access) {
    KN_EACH(known, stage->accesses) {
        if (known->buffer == access.buffer && known->use == access.use && known->dtype == access.dtype &&
            known->stores == access.stores && known->part_stride == access.part_stride &&
            memcmp(known->index_counts, access.index_counts, sizeof access.index_counts) == 0 &&
            kn_same_places(known, &access, stage->rank))
            return (int)(known - stage->accesses.items);
    }
    access.strides = KN_COPY(fusion->arena, access.strides, stage->rank);
    if (access.stores) access.buffer->writer = stage;
    KN_PUSH(fusion->arena, stage->accesses, access);
    return (int)stage->accesses.count - 1;
}

int kn_add_term(kn_fusion *fusion, kn_stage *stage, kn_term term) {
    KN_EACH(known, stage->terms) {
        if (known->args[0] == term.args[0] && known->access == term.access && known->kind == term.kind &&
            known->dtype == term.dtype && known->op == term.op && known->bits == term.bits &&
            known->args[1] == term.args[1] && known->args[2] == term.args[2])
            return (int)(known - stage->terms.items);
    }
    KN_PUSH(fusion->arena, stage->terms, term);
    return (int)stage->terms.count - 1;
}

int kn_add_indexed_load(kn_fusion *fusion, kn_stage *stage, kn_access access, const int *indices) {
    access.stores = false;
    kn_term term = {access.buffer ? KN_TERM_LOAD : KN_TERM_POSITION, access.dtype,
                    .access = kn_add_access(fusion, stage, access)};
    for (int i = 0; indices && i < access.index_count; i++) term.args[i] = indices[i];
    return kn_add_term(fusion, stage, term);
}

int kn_add_load(kn_fusion *fusion, kn_stage *stage, kn_access access) {
    return kn_add_indexed_load(fusion, stage, access, NULL);
}

int kn_copy_term(kn_fusion *fusion, kn_stage *into, const kn_stage *from, int index, int *copies) {
    if (copies[index]) return copies[index] - 1;
    kn_term term = from->terms.items[index];
    for (int k = 0; k < kn_argument_count(from, &term); k++)
        term.args[k] = kn_copy_term(fusion, into, from, term.args[k], copies);
    if (kn_has_access(&term)) term.access = kn_add_access(fusion, into, from->accesses.items[term.access]);
    copies[index] = kn_add_term(fusion, into, term) + 1;
    return copies[index] - 1;
}

void kn_add_store(kn_fusion *fusion, kn_stage *stage, int term, kn_access access) {
    access.stores = true;
    kn_result result = {term, kn_add_access(fusion, stage, access), .position = KN_NONE,
                        .best_access = KN_NONE};
    KN_PUSH(fusion->arena, stage->results, result);
}

void kn_select_axes(kn_stage *stage, const int *order, int rank) {
    kn_axis axes[KN_MAX_RANK];
    int split_axis = KN_NONE;
    for (int i = 0; i < rank; i++) {
        axes[i] = stage->axes[order[i]];
        if (order[i] == stage->split_axis) split_axis = i;
    }
    for (int i = 0; i < rank; i++) stage->axes[i] = axes[i];
    KN_EACH(access, stage->accesses) {
        int64_t strides[KN_MAX_RANK];
        for (int i = 0; i < rank; i++) strides[i] = access->strides[order[i]];
        for (int i = 0; i < rank; i++) access->strides[i] = strides[i];
    }
    stage->rank = rank;
    stage->split_axis = split_axis;
}

void kn_drop_unit_axes(kn_stage *stage) {
    int kept[KN_MAX_RANK], rank = 0;
    for (int axis = 0; axis < stage->rank; axis++) {
        if (stage->axes[axis].extent > 1) kept[rank++] = axis;
    }
    kn_select_axes(stage, kept, rank);
}

void kn_abandon_stage(kn_fusion *fusion, const kn_stage *stage) {
    fusion->draft.terms = stage->terms;
    fusion->draft.accesses = stage->accesses;
    fusion->draft.terms.count = fusion->draft.accesses.count = 0;
}
