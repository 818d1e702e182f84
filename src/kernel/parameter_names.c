#include "kernel/parameter_names.h"

typedef struct namer {
    kn_writer *w;
    kn_map nodes; /* from a parameter's number to its node */
} namer;

/* `axis` may be KN_NONE. */
static void name(namer *n, kn_quantity quantity, const char *owner, const char *role, int axis) {
    int64_t number = quantity.value;
    kn_ref node = quantity.is_parameter ? (kn_ref)kn_map_get(&n->nodes, &number, sizeof number) : 0;
    if (!node) return;
    kn_arena *arena = n->w->arena;
    kn_named(n->w, node,
             axis == KN_NONE ? kn_arena_format(arena, "%s.%s", owner, role)
                             : kn_arena_format(arena, "%s.%s%d", owner, role, axis));
}

static const char *owner_of(const kn_access_form *access) {
    if (access->name) return access->name;
    if (access->space == KN_SPACE_NUMBERS) return "position";
    return access->space == KN_SPACE_SCRATCH ? "scratch" : "temporary";
}

static void name_access(namer *n, const kn_access_form *access, int rank, int tile_count) {
    const char *owner = owner_of(access);
    name(n, access->start, owner, "offset", KN_NONE);
    name(n, access->prefetch.distance, owner, "prefetch_distance", KN_NONE);
    name(n, access->prefetch.next, owner, "next_run", KN_NONE);
    for (int i = 0; i < rank; i++) name(n, access->strides[i], owner, "stride", i);
    for (int i = 0; i < tile_count; i++) name(n, access->tile_strides[i], owner, "tile_stride", i);
    for (int i = 0; i < access->index_count; i++) name(n, access->index_strides[i], owner, "index_stride", i);
}

static void name_staging(namer *n, const kn_stage_form *stage, const kn_staging_form *staging) {
    bool is_run = staging->kind == KN_STAGING_RUN;
    const char *owner = is_run ? owner_of(&stage->accesses[staging->access]) : "totals";
    name(n, staging->offset, owner, is_run ? "run_offset" : "offset", KN_NONE);
    name(n, staging->count, owner, "slots", KN_NONE);
    name(n, staging->uses_vnni, "cpu", "has_vnni", KN_NONE);
}

static void name_stage(namer *n, const kn_stage_form *stage, int tile_count) {
    for (int i = 0; i < stage->access_count; i++)
        name_access(n, &stage->accesses[i], stage->rank, tile_count);
    for (int i = 0; i < stage->staging_count; i++) name_staging(n, stage, &stage->stagings[i]);
    for (int i = 0; i < stage->loop_count; i++)
        name(n, stage->loops[i].slot_stride, "totals", "stride", stage->loops[i].axis);
}

void kn_name_parameters(kn_writer *w, const kn_form *form) {
    namer n = {w};
    KN_EACH(node, w->nodes) {
        if (node->kind == KN_NODE_PARAMETER)
            *kn_map_at(w->arena, &n.nodes, &node->number, sizeof node->number) =
                (size_t)(node - w->nodes.items);
    }
    for (int i = 0; i < form->tile_count; i++) {
        name(&n, form->tiles[i].extent, "tile", "extent", i);
        name(&n, form->tiles[i].last_extent, "tile", "last_extent", i);
    }
    for (int i = 0; i < form->stage_count; i++) name_stage(&n, &form->stages[i], form->tile_count);
}
