/* Proves that the tasks of one kernel cannot disturb each other, where they might touch the same memory: in a
 * scatter, in a halo, and in a kernel that overwrites what it loads. */
#include "fuse/measure.h"
#include "proof/claims.h"

#include <stdlib.h>

static bool is_cut(const kn_binding *binding, const kn_stage_form *form, int axis) {
    int tile = form->axes[axis].tile;
    if (tile == KN_NONE) return false;
    if (binding->form.task_table != KN_NONE) return binding->task_count > 1;
    return kn_value_of(binding->form.tiles[tile].count, binding->parameters.items) > 1;
}

/* The bytes that an access reaches while the axis `fixed` stays at its first point. That may be KN_NONE. */
static kn_reach reach_of(const kn_stage *stage, const kn_access *access, int fixed) {
    kn_reach reach = {access->offset, access->offset + kn_size(access->dtype) - 1};
    for (int i = 0; i < stage->rank + access->index_count; i++) {
        int index = i - stage->rank;
        __int128 move = index >= 0
                            ? (__int128)access->index_strides[index] * (access->index_counts[index] - 1)
                            : (__int128)access->strides[i] * (i == fixed ? 0 : stage->axes[i].extent - 1);
        reach.low += KN_MIN(move, 0);
        reach.high += KN_MAX(move, 0);
    }
    return reach;
}

/* Whether the two cannot meet once either has moved by a stride. */
static bool lie_within_a_stride(kn_reach a, kn_reach b, int64_t stride) {
    return a.high - b.low < llabs(stride) && b.high - a.low < llabs(stride);
}

/* Scatters */

/* Two points can meet only if they differ just along axes that do not move the store. */
static const char *prove_scatter(const kn_claim *claim, int number) {
    const kn_stage *stage = claim->stage;
    const kn_access *store = &stage->accesses.items[number];
    kn_reach reach = reach_of(stage, store, KN_NONE);
    int last_loop = KN_NONE;
    bool has_lanes = false;
    for (int axis = 0; axis < stage->rank; axis++) {
        if (store->strides[axis]) continue;
        int64_t tile_stride = kn_claimed_tile_stride(claim, &claim->form->accesses[number], axis);
        bool is_cut_between_keys = stage->sorted_keys && stage->axes[axis].role == KN_ROLE_ENTRIES;
        if (is_cut(claim->binding, claim->form, axis) && !is_cut_between_keys &&
            !lie_within_a_stride(reach, reach, tile_stride))
            return "two tasks of a scatter may store to one element";
        const kn_proved_axis *proved = &claim->axes[axis];
        if (has_lanes || (proved->outer_loop != KN_NONE && proved->outer_loop < last_loop))
            return "a scatter takes the values that meet out of order";
        last_loop = KN_MAX(last_loop, proved->inner_loop);
        has_lanes = proved->width > 1;
    }
    return NULL;
}

const char *kn_prove_own_store(const kn_claim *claim, int number) {
    const kn_stage *stage = claim->stage;
    const kn_access *store = &stage->accesses.items[number];
    if (kn_is_in_scratch(store)) return NULL;
    for (int axis = 0; axis < stage->rank; axis++) {
        if (claim->form->axes[axis].halo) return "two tasks store the values of a halo to one place";
    }
    bool has_pattern = stage->segments && !stage->sorted_keys;
    return store->index_count && !has_pattern ? prove_scatter(claim, number) : NULL;
}

/* Loads of what the kernel overwrites */

typedef struct site {
    const kn_stage *stage;
    const kn_stage_form *form;
    const kn_access *access;
} site;

/* A stage that comes first loads its whole tile before the other stores any of it. */
static bool keeps_to_its_tile(const kn_binding *binding, site load, site store) {
    int cut_count = 0;
    for (int axis = 0; axis < store.stage->rank; axis++) {
        if (!is_cut(binding, store.form, axis)) continue;
        int load_axis = kn_shared_axis(load.stage, store.stage->axes[axis].shared);
        int64_t stride = store.access->strides[axis];
        if (++cut_count > 1 || load.access->strides[load_axis] != stride ||
            !lie_within_a_stride(reach_of(load.stage, load.access, load_axis),
                                 reach_of(store.stage, store.access, axis), stride))
            return false;
    }
    return true;
}

static bool is_loaded_in_time(const kn_binding *binding, site load, site store) {
    kn_reach loaded = reach_of(load.stage, load.access, KN_NONE);
    kn_reach stored = reach_of(store.stage, store.access, KN_NONE);
    if (loaded.high < stored.low || stored.high < loaded.low) return true;
    bool coincides = load.stage->rank == store.stage->rank && !load.access->index_count &&
                     kn_same_places(load.access, store.access, load.stage->rank);
    if (load.stage == store.stage) return coincides && load.stage->in_place;
    return load.form < store.form && (coincides || keeps_to_its_tile(binding, load, store));
}

static bool loads_are_in_time(const kn_kernel *kernel, const kn_binding *binding, site store) {
    for (size_t i = 0; i < kernel->stages.count; i++) {
        const kn_stage *stage = kernel->stages.items[i];
        KN_EACH(term, stage->terms) {
            if (term->kind != KN_TERM_LOAD) continue;
            site load = {stage, &binding->form.stages[i], &stage->accesses.items[term->access]};
            if (load.access->buffer == store.access->buffer && !is_loaded_in_time(binding, load, store))
                return false;
        }
    }
    return true;
}

const char *kn_prove_overwrites(const kn_kernel *kernel, const kn_binding *binding) {
    for (size_t i = 0; i < kernel->stages.count; i++) {
        const kn_stage *stage = kernel->stages.items[i];
        KN_EACH(store, stage->accesses) {
            if (store->stores && store->buffer->has_parts &&
                !loads_are_in_time(kernel, binding, (site){stage, &binding->form.stages[i], store}))
                return "a kernel overwrites an element that it has yet to load";
        }
    }
    return NULL;
}
