/* An output may overwrite an input only where nothing will read that input again. */
#include "fuse/stage.h"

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
        if (a->extent != b->extent || a->shared != b->shared ||
            (store.access->strides[i] == 0 && a->role != KN_ROLE_ROWS))
            return false;
    }
    return true;
}

static bool is_read_first(site load, site store) {
    if (load.stage->kernel != store.stage->kernel)
        return load.stage->kernel->wave < store.stage->kernel->wave;
    store.stage->in_place |= load.stage == store.stage;
    return load.stage->index <= store.stage->index && coincide(load, store);
}

bool kn_check_in_place(kn_planner *p) {
    site *stores = KN_NEW(p->arena, site, p->request->output_count);
    KN_EACH(stage, p->stages) {
        KN_EACH(access, (*stage)->accesses) {
            if (access->stores && access->buffer->home == KN_HOME_OUTPUT)
                stores[access->buffer->index] = (site){*stage, access};
        }
    }
    KN_EACH(stage, p->stages) {
        KN_EACH(access, (*stage)->accesses) {
            bool reads_input = access->buffer && access->buffer->home == KN_HOME_INPUT;
            kn_alias alias = reads_input ? p->request->aliases[access->buffer->index] : 0;
            if (alias == KN_ALIAS_TANGLED ||
                (alias && !is_read_first((site){*stage, access}, stores[alias - 1])))
                return false;
        }
    }
    return true;
}
