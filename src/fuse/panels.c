/* An operand that lies across a stage's order is first transposed into a temporary. Grouping then shrinks
 * that to a panel of one tile, so both the operand and the stage get long runs of memory. */
#include "fuse/stage.h"

/* A short axis on either side is unrolled instead, and needs no panel. */
static bool needs_panel(const kn_stage *stage, const kn_access *access) {
    int across = access->stores ? KN_NONE : kn_crossing_axis(stage, access);
    return across != KN_NONE && kn_point_count(stage) >= KN_SHORT_AXIS_POINTS &&
           stage->axes[across].extent > KN_MAX_COPIES && stage->axes[stage->rank - 1].extent > KN_MAX_COPIES;
}

static bool lie_alike(const kn_stage *stage, const kn_access *a, const kn_access *b) {
    for (int i = 0; i < stage->rank; i++) {
        if ((a->strides[i] == 0) != (b->strides[i] == 0)) return false;
    }
    return kn_crossing_axis(stage, a) == kn_crossing_axis(stage, b);
}

static void redirect(kn_planner *p, kn_stage *copy, kn_access *load) {
    int term = kn_add_load(p, copy, *load);
    int64_t points = 1;
    for (int i = copy->rank - 1; i >= 0; i--) {
        if (load->strides[i]) {
            load->strides[i] = points * kn_size(load->dtype);
            points *= copy->axes[i].extent;
        }
    }
    const char *name = load->buffer->name ? kn_arena_format(p->arena, "%s.panel", load->buffer->name) : NULL;
    load->buffer = kn_temporary_new(p, points, load->dtype, name);
    load->offset = 0;
    kn_add_store(p, copy, term, *load);
}

/* Takes `first` and the later loads that lie as it does. */
static kn_stage *panel_stage(kn_planner *p, kn_stage *stage, const kn_access *first) {
    kn_access model = *first;
    model.strides = KN_COPY(p->arena, first->strides, stage->rank);
    kn_stage *copy = kn_stage_new(p, stage->axes, stage->rank);
    copy->fills_panel = true;
    copy->phase = stage->phase;
    KN_EACH(access, stage->accesses) {
        if (needs_panel(stage, access) && lie_alike(stage, access, &model)) redirect(p, copy, access);
    }
    int moving[KN_MAX_RANK], rank = 0;
    for (int i = 0; i < stage->rank; i++) {
        copy->axes[i] = (kn_axis){stage->axes[i].extent, .shared = KN_NONE, .tile = KN_NONE};
        if (model.strides[i]) moving[rank++] = i;
    }
    kn_select_axes(copy, moving, rank);
    return copy;
}

void kn_add_panels(kn_planner *p) {
    kn_stages stages = {0};
    KN_EACH(stage, p->stages) {
        KN_EACH(access, (*stage)->accesses) {
            if (needs_panel(*stage, access)) KN_PUSH(p->arena, stages, panel_stage(p, *stage, access));
        }
        KN_PUSH(p->arena, stages, *stage);
    }
    p->stages = stages;
}
