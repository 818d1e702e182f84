/* Stages over a sparse matrix's entries. Their tasks are runs of rows, which a table gives at launch. */
#include "fuse/stage.h"

/* The stage's axis along which a load reads just what the same task has stored, or KN_NONE. */
static int axis_in_step(const kn_stage *stage, const kn_access *load, kn_role *role) {
    const kn_stage *source = kn_source_of(load);
    const kn_access *store = kn_store_of(load->buffer);
    for (int from = 0; from < source->rank; from++) {
        *role = source->axes[from].role;
        for (int axis = 0; *role && axis < stage->rank; axis++) {
            if (kn_follows(stage, load, axis, store->strides[from], source->axes[from].extent)) return axis;
        }
    }
    return KN_NONE;
}

/* A dense stage over the rows can take their tiles, if it is small beside the entries. */
static bool can_take_rows(const kn_kernel *kernel, const kn_stage *stage, int axis) {
    return axis == 0 && !stage->axes[axis].reduced && !stage->fills_panel && !stage->is_background &&
           !kn_is_split(stage) &&
           kn_point_count(stage) <=
               4 * KN_MAX(kn_point_count(kernel->stages.items[0]), kernel->segments->count);
}

const char *kn_join_segments(const kn_kernel *kernel, kn_stage *stage) {
    if (kernel->stages.items[0]->background) return "it needs every entry to be in place";
    if (stage->background) return "it puts entries into an array that is filled first";
    if (!kernel->segments || (stage->segments && stage->segments != kernel->segments))
        return "its tasks follow other rows";
    KN_EACH(load, stage->accesses) {
        if (!kn_source_of(load) || kn_source_of(load)->kernel != kernel) continue;
        kn_role role = KN_ROLE_DENSE;
        int axis = axis_in_step(stage, load, &role);
        bool fits =
            axis != KN_NONE && (stage->segments ? stage->axes[axis].role == role
                                                : role == KN_ROLE_ROWS && can_take_rows(kernel, stage, axis));
        if (!fits) return "it needs more than one task's rows";
    }
    if (!stage->segments) stage->axes[0].role = KN_ROLE_ROWS;
    stage->segments = kernel->segments;
    return NULL;
}

static void add_pointers(kn_planner *p, kn_stage *stage) {
    const kn_segments *segments = stage->segments;
    kn_buffer buffer = {KN_HOME_TABLE, segments->pointers, .name = "pointers"};
    int64_t strides[KN_MAX_RANK] = {kn_size(segments->pointer_dtype)};
    kn_add_access(p, stage,
                  (kn_access){KN_COPY(p->arena, &buffer, 1), segments->pointer_dtype, .strides = strides});
}

void kn_tile_segments(kn_planner *p, kn_kernel *kernel) {
    const kn_segments *segments = kernel->segments;
    kernel->task_count = segments->task_count;
    kernel->tile_count = KN_SPARSE_TILE_COUNT;
    kernel->tiles = KN_NEW(p->arena, kn_cut, kernel->tile_count);
    for (int i = 0; i < kernel->tile_count; i++) kernel->tiles[i].extent = 1;
    KN_EACH(item, kernel->stages) {
        kn_stage *stage = *item;
        for (kn_axis *axis = stage->axes; axis < stage->axes + stage->rank; axis++) {
            int64_t most = axis->role == KN_ROLE_ROWS ? segments->task_segments : segments->task_entries;
            axis->tile = axis->shared;
            axis->most = axis->role ? KN_MIN(most, axis->extent) : axis->extent;
            axis->least = axis->role ? 0 : axis->extent;
        }
        if (!kn_is_ragged(stage)) continue;
        add_pointers(p, stage); /* as its last access */
        kernel->cycles += (double)segments->count * KN_ROW_CYCLES;
    }
    kn_measure(p, kernel);
}

/* Several registers at once, if most vectors will be full. */
static int lanes_along_entries(const kn_stage *stage, int axis, int native) {
    int cost = kn_cost(stage);
    if (stage->background && cost <= KN_LIGHT_COST) return 1; /* it stores lane by lane in any case */
    int lanes = native * (kn_has_indices_along(stage, axis) || cost > KN_WIDENED_COST / 4 ? 1
                          : kn_reduces(stage) || cost > KN_LIGHT_COST                     ? 2
                                                                                          : 4);
    int64_t mean = stage->segments->entries / stage->segments->count;
    while (kn_is_ragged(stage) && lanes > KN_TOTAL_LANES && lanes > (lanes > native ? mean / 8 : 2 * mean))
        lanes /= 2;
    return lanes;
}

void kn_vectorize_segments(const kn_planner *p, kn_stage *stage) {
    int native = kn_machine_of(p->request->target)->vector_bytes / kn_widest_size(stage),
        axis = stage->rank - 1;
    bool general = p->request->general;
    while (!stage->axes[axis].role && stage->axes[axis].extent < KN_TOTAL_LANES && !general) axis--;
    int64_t extent = stage->axes[axis].extent;
    int lanes = native;
    if (general) {
        lanes = KN_MIN(native, 8);
    } else if (stage->axes[axis].role == KN_ROLE_ENTRIES) {
        lanes = lanes_along_entries(stage, axis, native);
    } else if (!stage->axes[axis].role) {
        /* A whole row of results stays in registers while the entries go by. */
        bool holds_row = kn_reduces(stage) && !stage->axes[axis].reduced && stage->results.count == 1;
        lanes = KN_MIN(native * (holds_row ? 8 : kn_cost(stage) <= KN_LIGHT_COST ? 4 : 1), KN_MAX_LANES);
        while (lanes > extent ||
               (lanes > native && kn_round_up(extent, lanes) > kn_round_up(extent, native) + extent / 8))
            lanes /= 2;
    }
    stage->schedule = (kn_schedule){
        .vector_axis = axis, .lanes = KN_MIN(lanes, KN_MAX_LANES), .unrolled_axis = KN_NONE, .copies = 1};
    stage->why_vector = stage->axes[axis].role == KN_ROLE_DENSE
                            ? "each entry has a whole row of a dense operand"
                        : stage->axes[axis].role == KN_ROLE_ROWS ? "one value for each row"
                        : kn_is_ragged(stage)                    ? "as wide as the rows' mean length allows"
                                              : "it needs no rows, so vectors run on across them";
}
