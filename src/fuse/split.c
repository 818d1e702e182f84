/* Threads share a reduction's kept axes where those give enough tasks. Else a reduced axis is cut into parts,
 * each with results of its own, which a second stage reduces in a fixed order. */
#include "fuse/stage.h"
#include "kernel/accumulator.h"

static int64_t kept_tasks(const kn_stage *stage) {
    int64_t tasks = 1;
    for (int i = 0; i < stage->rank; i++) {
        if (!stage->axes[i].reduced) tasks *= KN_MAX(stage->axes[i].extent / kn_long_run_extent(stage, i), 1);
    }
    return tasks;
}

static int64_t wanted_parts(const kn_stage *stage) {
    int64_t tasks = kept_tasks(stage), length = 1;
    for (int i = 0; i < stage->rank; i++) length *= stage->axes[i].reduced ? stage->axes[i].extent : 1;
    int64_t wanted = (int64_t)KN_MIN(kn_cycles(stage) / KN_PART_CYCLES, (double)KN_MAX_TASKS);
    if (tasks >= INT64_C(2) * KN_FEW_TASKS) return 1;
    int64_t worthwhile = KN_MAX(length / KN_PART_POINTS, KN_MIN(length / KN_CHAIN, KN_FEW_TASKS / tasks));
    return KN_MIN(wanted / tasks, worthwhile);
}

/* The outermost reduced axis that is long enough, or else the longest. */
static int axis_to_split(const kn_stage *stage, int64_t parts) {
    int best = KN_NONE;
    for (int i = 0; i < stage->rank; i++) {
        int64_t so_far = best == KN_NONE ? 0 : stage->axes[best].extent;
        if (stage->axes[i].reduced && stage->axes[i].extent > so_far && so_far < parts) best = i;
    }
    return best;
}

/* Long parts hold whole vectors. Where an operand is transposed along the axis, each part holds what a panel
 * reads of it at once. */
static int64_t least_part(const kn_stage *stage, int axis, int64_t extent) {
    if (extent >= KN_PART_POINTS) return KN_MAX_LANES;
    KN_EACH(access, stage->accesses) {
        if (kn_crossing_axis(stage, access) == axis && stage->axes[axis].extent >= INT64_C(2) * KN_MAX_COPIES)
            return KN_MAX_COPIES;
    }
    return 1;
}

typedef struct splitter {
    kn_planner *p;
    kn_stage *stage, *merge; /* the merge has the parts as its first axis, and then the kept axes */
} splitter;

static int64_t *merge_strides(const splitter *s, const kn_access *store) {
    int64_t *strides = KN_NEW(s->p->arena, int64_t, s->merge->rank);
    strides[0] = store->part_stride;
    for (int i = 0, kept = 1; i < s->stage->rank; i++) {
        if (!s->stage->axes[i].reduced) strides[kept++] = store->strides[i];
    }
    return strides;
}

static kn_access partials(const splitter *s, kerna_dtype dtype) {
    kn_access store = {kn_temporary_new(s->p, kn_point_count(s->merge), dtype, "parts"), dtype,
                       .stores = true, .strides = KN_NEW(s->p->arena, int64_t, s->stage->rank),
                       .part_stride = kn_size(dtype)};
    store.buffer->writer = s->stage;
    for (int i = s->stage->rank - 1; i >= 0; i--) {
        if (!s->stage->axes[i].reduced) {
            store.strides[i] = store.part_stride;
            store.part_stride *= s->stage->axes[i].extent;
        }
    }
    return store;
}

static int load_partials(const splitter *s, const kn_access *store) {
    return kn_add_load(s->p, s->merge,
                       (kn_access){store->buffer, store->dtype, .strides = merge_strides(s, store)});
}

static void split_result(const splitter *s, kn_result *result) {
    kn_accumulator accumulator = kn_accumulator_of(result, s->stage->terms.items);
    kn_access final = s->stage->accesses.items[result->access];
    kn_access values = partials(s, accumulator.total_dtype);
    kn_result merged = *result;
    merged.term = load_partials(s, &values);
    if (kn_companion_dtype(&accumulator)) {
        kn_access companions = partials(s, kn_companion_dtype(&accumulator));
        merged.position = load_partials(s, &companions);
        s->stage->accesses.items[result->access] = companions;
        result->best_access = kn_add_access(s->p, s->stage, values);
    } else {
        s->stage->accesses.items[result->access] = values;
    }
    final.strides = merge_strides(s, &final);
    merged.access = kn_add_access(s->p, s->merge, final);
    KN_PUSH(s->p->arena, s->merge->results, merged);
}

/* Returns the stage that merges the parts, or NULL. */
static kn_stage *split(kn_planner *p, kn_stage *stage) {
    int64_t parts = stage->segments ? 1 : wanted_parts(stage);
    if (parts < 2) return NULL;
    int chosen = axis_to_split(stage, parts);
    kn_axis *axis = &stage->axes[chosen];
    int64_t extent = kn_ceiling_divide(axis->extent, parts);
    kn_cut cut = kn_cut_axis(axis->extent, extent, least_part(stage, chosen, extent));
    axis->parts = cut;

    kn_axis axes[KN_MAX_RANK] = {{cut.count, true, .shared = KN_NONE, .tile = KN_NONE}};
    int rank = 1;
    for (int i = 0; i < stage->rank; i++) {
        if (!stage->axes[i].reduced) axes[rank++] = stage->axes[i];
    }
    splitter s = {p, stage, kn_stage_new(p, axes, rank)};
    KN_EACH(result, stage->results) {
        if (result->reduces) split_result(&s, result);
    }
    return s.merge;
}

void kn_split_reductions(kn_planner *p) {
    kn_stages stages = {0};
    KN_EACH(stage, p->stages) {
        KN_PUSH(p->arena, stages, *stage);
        kn_stage *merge = split(p, *stage);
        if (merge) KN_PUSH(p->arena, stages, merge);
    }
    p->stages = stages;
}
