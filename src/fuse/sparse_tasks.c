/* Kernels over a sparse matrix. Their tasks are runs of rows, which a table gives at launch. So their stages
 * share nothing but the rows and the entries, and a stage can join one only if each task needs nothing that
 * another task computes. */
#include "fuse/build.h"
#include "fuse/measure.h"

/* A load's axis that moves in step with the rows or the entries of the stage that it reads. */
typedef struct lockstep {
    int axis; /* or KN_NONE */
    kn_role role;
} lockstep;

static lockstep find_lockstep(const kn_stage *stage, const kn_access *load) {
    const kn_stage *source = kn_source_of(load);
    const kn_access *store = kn_store_of(load->buffer);
    for (int from = 0; from < source->rank; from++) {
        const kn_axis *followed = &source->axes[from];
        for (int axis = 0; followed->role && axis < stage->rank; axis++) {
            if (kn_follows(stage, load, axis, store->strides[from], followed->extent))
                return (lockstep){axis, followed->role};
        }
    }
    return (lockstep){KN_NONE};
}

/* A dense stage whose first axis is the rows can take their tasks, if it is small beside the entries. */
static bool can_take_rows(const kn_kernel *kernel, const kn_stage *stage) {
    int64_t sparse_points = KN_MAX(kn_point_count(kernel->stages.items[0]), kernel->segments->count);
    return !stage->axes[0].reduced && !stage->fills_panel && !kn_keeps_order(stage) &&
           stage->split_axis == KN_NONE && kn_point_count(stage) <= 4 * sparse_points;
}

static bool stays_within_task(const kn_kernel *kernel, const kn_stage *stage, const kn_access *load) {
    lockstep step = find_lockstep(stage, load);
    if (step.axis == KN_NONE) return false;
    if (stage->segments) return stage->axes[step.axis].role == step.role;
    return step.role == KN_ROLE_ROWS && step.axis == 0 && can_take_rows(kernel, stage);
}

const char *kn_share_sparse_tasks(const kn_kernel *kernel, kn_stage *stage) {
    if (!kernel->segments || (stage->segments && stage->segments != kernel->segments))
        return "its tasks follow other rows";
    KN_EACH(load, stage->accesses) {
        const kn_stage *source = kn_source_of(load);
        if (source && source->kernel == kernel && !stays_within_task(kernel, stage, load))
            return "it needs more than one task's rows";
    }
    if (!stage->segments) stage->axes[0].role = KN_ROLE_ROWS;
    stage->segments = kernel->segments;
    return NULL;
}

void kn_add_row_pointers(kn_fusion *fusion) {
    KN_EACH(item, fusion->stages) {
        kn_stage *stage = *item;
        if (!kn_is_ragged(stage)) continue;
        const kn_segments *segments = stage->segments;
        int64_t strides[KN_MAX_RANK] = {kn_size(segments->pointer_dtype)};
        kn_buffer pointers = {KN_HOME_TABLE, .index = segments->pointers,
                              .bytes = (segments->count + 1) * strides[0], .name = "pointers"};
        kn_add_access(
            fusion, stage,
            (kn_access){KN_COPY(fusion->arena, &pointers, 1), segments->pointer_dtype, .strides = strides});
    }
}
