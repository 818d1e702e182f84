/* In `a + b.T`, no order of the axes reads both operands in long runs. So a stage of its own first copies the
 * operand that lies across the order into a temporary, transposed. Once the two stages share a kernel, that
 * temporary shrinks to one tile in scratch, which is called a *panel*. schedule/panels.c has its loops. */
#include "fuse/build.h"
#include "fuse/measure.h"

/* A short axis on either side is unrolled instead, unless the axes were put in their order for a panel. */
static bool needs_panel(const kn_fusion *fusion, const kn_stage *stage, const kn_access *access) {
    if (stage->product || stage->packs || stage->scatters || stage->stores_by_tile) return false;
    int across = access->stores ? KN_NONE : kn_crossing_axis(stage, access);
    if (across != KN_NONE && stage->rules & kn_rule_bit(KN_RULE_KEPT_AXIS_INSIDE)) return true;
    return across != KN_NONE && kn_point_count(stage) >= fusion->thresholds->short_axis_points &&
           stage->axes[across].extent > KN_MAX_UNROLL && stage->axes[stage->rank - 1].extent > KN_MAX_UNROLL;
}

/* Whether one loop nest suits the copying of both. */
static bool lie_alike(const kn_stage *stage, const kn_access *a, const kn_access *b) {
    for (int i = 0; i < stage->rank; i++) {
        if ((a->strides[i] == 0) != (b->strides[i] == 0)) return false;
    }
    return kn_crossing_axis(stage, a) == kn_crossing_axis(stage, b);
}

/* Has `copy` store what a load reads in a new temporary, and points the load at that. */
static void redirect(kn_fusion *fusion, kn_stage *copy, kn_access *load) {
    int term = kn_add_load(fusion, copy, *load);
    int64_t points = 1;
    for (int i = copy->rank - 1; i >= 0; i--) {
        if (!load->strides[i]) continue;
        load->strides[i] = points * kn_size(load->dtype);
        points *= copy->axes[i].extent;
    }
    const char *name = load->buffer->name;
    if (name) name = kn_arena_format(fusion->arena, "%s.panel", name);
    load->buffer = kn_temporary_new(fusion, points, load->dtype, name);
    load->offset = 0;
    kn_add_store(fusion, copy, term, *load);
}

/* A stage that copies `first`, and the later loads that lie as it does. */
static kn_stage *panel_stage(kn_fusion *fusion, kn_stage *stage, const kn_access *first) {
    kn_access model = *first;
    model.strides = KN_COPY(fusion->arena, first->strides, stage->rank);
    kn_stage *copy = kn_start_stage(fusion, stage->axes, stage->rank);
    KN_EACH(access, stage->accesses) {
        if (needs_panel(fusion, stage, access) && lie_alike(stage, access, &model))
            redirect(fusion, copy, access);
    }
    kn_finish_stage(fusion, copy);

    int moving_axes[KN_MAX_RANK], rank = 0;
    for (int i = 0; i < stage->rank; i++) {
        copy->axes[i].reduced = copy->axes[i].is_whole = false;
        if (model.strides[i]) moving_axes[rank++] = i;
    }
    kn_select_axes(copy, moving_axes, rank);
    copy->fills_panel = true;
    copy->phase = stage->phase;
    copy->sources = stage->sources;
    copy->rules = kn_rule_bit(KN_RULE_PANEL);
    stage->rules |= kn_rule_bit(KN_RULE_PANEL);
    return copy;
}

void kn_add_panels(kn_fusion *fusion) {
    kn_stages stages = {0};
    KN_EACH(stage, fusion->stages) {
        KN_EACH(access, (*stage)->accesses) {
            if (needs_panel(fusion, *stage, access))
                KN_PUSH(fusion->arena, stages, panel_stage(fusion, *stage, access));
        }
        KN_PUSH(fusion->arena, stages, *stage);
    }
    fusion->stages = stages;
}
