/* An output may overwrite an input only where nothing will read that input again. `x * 2` may overwrite `x`,
 * since each point reads just the element that it stores. `x[::-1] * 2` may not. */
#include "fuse/fusion.h"
#include "fuse/measure.h"

/* An access, and the stage that makes it */
typedef struct site {
    kn_stage *stage;
    const kn_access *access;
} site;

/* Whether each tile of the load lies within the same tile of the store, point for point. */
static bool coincide(site load, site store) {
    if (load.stage->rank != store.stage->rank || !kn_same_places(load.access, store.access, load.stage->rank))
        return false;
    for (int i = 0; i < load.stage->rank; i++) {
        const kn_axis *a = &load.stage->axes[i], *b = &store.stage->axes[i];
        /* The rows of a ragged stage each have entries of their own, so they need no stride. */
        bool revisits = store.access->strides[i] == 0 && a->role != KN_ROLE_ROWS;
        if (a->extent != b->extent || a->shared != b->shared || revisits) return false;
    }
    return true;
}

static bool is_read_first(site load, site store) {
    if (load.stage->kernel != store.stage->kernel)
        return load.stage->kernel->wave < store.stage->kernel->wave;
    return load.stage->index <= store.stage->index && coincide(load, store);
}

/* For each output, its store. */
static site *find_stores(const kn_fusion *fusion) {
    site *stores = KN_NEW(fusion->arena, site, fusion->request->output_count);
    KN_EACH(stage, fusion->stages) {
        KN_EACH(access, (*stage)->accesses) {
            if (access->stores && access->buffer->home == KN_HOME_OUTPUT)
                stores[access->buffer->index] = (site){*stage, access};
        }
    }
    return stores;
}

bool kn_check_in_place(kn_fusion *fusion) {
    const site *stores = find_stores(fusion);
    KN_EACH(stage, fusion->stages) {
        KN_EACH(access, (*stage)->accesses) {
            bool reads_input = access->buffer && access->buffer->home == KN_HOME_INPUT;
            kn_alias alias = reads_input ? fusion->request->aliases[access->buffer->index] : 0;
            if (!alias) continue;
            if (alias == KN_ALIAS_TANGLED) return false;
            site store = stores[alias - 1];
            if (store.access->buffer->has_parts || store.stage->kernel->has_halos) return false;
            if (!is_read_first((site){*stage, access}, store)) return false;
            store.stage->in_place |= store.stage == *stage;
            store.stage->rules |= kn_rule_bit(KN_RULE_IN_PLACE);
        }
    }
    return true;
}
