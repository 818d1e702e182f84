/* A program that updates an array finds every fault before it stores to any output, so that a bad index
 * changes nothing. A launch stops after a wave with a fault. So the stages that may fault *guard* the
 * outputs: they come first, with all that they need, and the stores wait for them. Where such a stage stores
 * an output itself, or has far more to do, a small stage that only computes the indices guards in its place.
 */
#include "fuse/build.h"
#include "fuse/measure.h"
#include "fuse/statements.h"
#include "support/map.h"

static bool is_check(const kn_term *term) {
    return term->kind == KN_TERM_OPERATION && kn_can_fault(term->op, term->dtype);
}

/* Computes one term of a stage, along the axes on which it varies. Its maximum keeps the work from being
 * dropped. */
static kn_stage *check_of(kn_fusion *fusion, const kn_stage *stage, int term, uint64_t axes) {
    kn_stage *check = kn_start_stage(fusion, stage->axes, stage->rank);
    term = kn_copy_term(fusion, check, stage, term, KN_NEW(fusion->arena, int, stage->terms.count));
    kerna_dtype dtype = check->terms.items[term].dtype;
    kn_access store = {kn_temporary_new(fusion, 1, dtype, "checked"), dtype,
                       .strides = (int64_t[KN_MAX_RANK]){0}};
    kn_give_parts(store.buffer);
    kn_add_store(fusion, check, term, store);
    for (int axis = 0; axis < stage->rank; axis++)
        check->axes[axis] =
            (kn_axis){axes >> axis & 1 ? stage->axes[axis].extent : 1, true, .shared = KN_NONE};
    kn_drop_unit_axes(check);
    check->results.items[0].reduces = check->rank > 0;
    check->results.items[0].reduction = KN_REDUCE_MAX;
    check->sources = stage->sources;
    kn_finish_stage(fusion, check);
    return check;
}

/* A stage over a sparse matrix's entries cannot. */
static bool can_have_check_stages(const kn_stage *stage) {
    return kn_stage_can_fault(stage) && (!stage->segments || stage->sorted_keys);
}

static void find_used_terms(const kn_stage *stage, bool *is_used) {
    memset(is_used, 0, stage->terms.count);
    KN_EACH(result, stage->results) {
        is_used[result->term] = true;
        for (int k = 0; k < stage->accesses.items[result->access].index_count; k++)
            is_used[result->indices[k]] = true;
    }
    for (size_t i = stage->terms.count; i-- > 0;) {
        const kn_term *term = &stage->terms.items[i];
        for (int k = 0; is_used[i] && k < kn_argument_count(stage, term); k++) is_used[term->args[k]] = true;
    }
}

static void add_unused_checks(kn_fusion *fusion, const kn_stage *stage, kn_stages *stages) {
    bool is_used[stage->terms.count];
    uint64_t varies[stage->terms.count];
    find_used_terms(stage, is_used);
    kn_term_axes(stage, varies);
    for (int i = 0; i < (int)stage->terms.count; i++) {
        if (!is_used[i] && is_check(&stage->terms.items[i]))
            KN_PUSH(fusion->arena, *stages, check_of(fusion, stage, i, varies[i]));
    }
}

void kn_keep_unused_checks(kn_fusion *fusion) {
    kn_stages stages = {0};
    KN_EACH(stage, fusion->stages) {
        if (can_have_check_stages(*stage)) add_unused_checks(fusion, *stage, &stages);
        KN_PUSH(fusion->arena, stages, *stage);
    }
    fusion->stages = stages;
}

static bool guards_well_itself(const kn_stage *stage, const uint64_t *varies) {
    uint64_t axes = 0;
    KN_EACH(term, stage->terms) axes |= is_check(term) ? varies[term - stage->terms.items] : 0;
    int64_t repeats = 1;
    for (int axis = 0; axis < stage->rank; axis++) repeats *= axes >> axis & 1 ? 1 : stage->axes[axis].extent;
    return !kn_stores_output(stage) && (repeats < 4 || stage->split_axis != KN_NONE);
}

/* Lists the stages, each after the checks that guard in its place. */
static kn_stages with_checks(kn_fusion *fusion, bool prefers_checks) {
    kn_stages stages = {0};
    KN_EACH(item, fusion->stages) {
        kn_stage *stage = *item;
        stage->guards_outputs = kn_stage_can_fault(stage);
        uint64_t varies[stage->terms.count];
        kn_term_axes(stage, varies);
        if (can_have_check_stages(stage) && (prefers_checks || !guards_well_itself(stage, varies))) {
            stage->guards_outputs = false;
            KN_EACH(term, stage->terms) {
                int index = (int)(term - stage->terms.items);
                if (!is_check(term)) continue;
                kn_stage *check = check_of(fusion, stage, index, varies[index]);
                check->guards_outputs = true;
                KN_PUSH(fusion->arena, stages, check);
            }
        }
        KN_PUSH(fusion->arena, stages, stage);
    }
    return stages;
}

/* What the guards and the stages that they need do with a buffer */
enum { IS_LOADED = 1, IS_STORED = 2 };

static size_t *uses_of(kn_arena *arena, kn_map *uses, const kn_buffer *buffer) {
    uintptr_t address = (uintptr_t)buffer;
    return kn_map_at(arena, uses, &address, sizeof address);
}

/* Marks the guards, and the stages that must come before them. Returns false if one of those stores an
 * output. */
static bool find_needed(kn_arena *arena, kn_stages stages, bool *is_needed) {
    kn_map uses = {0};
    for (size_t i = stages.count; i-- > 0;) {
        const kn_stage *stage = stages.items[i];
        is_needed[i] = stage->guards_outputs;
        KN_EACH(access, stage->accesses) {
            size_t later_uses = access->buffer ? *uses_of(arena, &uses, access->buffer) : 0;
            is_needed[i] |= access->stores ? later_uses != 0 : (later_uses & IS_STORED) != 0;
        }
        if (!is_needed[i]) continue;
        if (kn_stores_output(stage)) return false;
        KN_EACH(access, stage->accesses) {
            if (access->buffer)
                *uses_of(arena, &uses, access->buffer) |= access->stores ? IS_STORED : IS_LOADED;
        }
    }
    return true;
}

static bool try_guarding(kn_fusion *fusion, bool prefers_checks) {
    kn_stages stages = with_checks(fusion, prefers_checks);
    bool *is_needed = KN_NEW(fusion->arena, bool, stages.count);
    if (!find_needed(fusion->arena, stages, is_needed)) return false;
    fusion->stages.count = 0;
    for (int takes_needed = 1; takes_needed >= 0; takes_needed--) {
        for (size_t i = 0; i < stages.count; i++) {
            if (is_needed[i] == takes_needed) KN_PUSH(fusion->arena, fusion->stages, stages.items[i]);
        }
    }
    return true;
}

/* On a detour, every output is stored in the last wave in any case. */
bool kn_check_before_storing(kn_fusion *fusion) {
    if (!fusion->has_updates || fusion->detours == KN_DETOUR_ALL) return true;
    return try_guarding(fusion, false) || try_guarding(fusion, true);
}
