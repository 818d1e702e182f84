/* Threads share a reduction's kept axes, where those give enough tasks. Else a reduced axis is cut into
 * *parts*, each with partial results of its own, and a second stage reduces those in a fixed order. So
 * `sum(x)` over a million elements becomes
 *
 *     parts[p] = sum of x[i], for the i in part p
 *     out = sum of parts[p]
 *
 * The parts follow from the shape, and not from the number of threads, so neither do the result's bits. */
#include "fuse/accumulator.h"
#include "fuse/build.h"
#include "fuse/measure.h"
#include "fuse/product.h"

/* How many tasks the kept axes give without cutting into runs of memory. */
static int64_t kept_tasks(const kn_thresholds *thresholds, const kn_stage *stage) {
    int64_t tasks = 1;
    for (int i = 0; i < stage->rank; i++) {
        if (stage->axes[i].reduced) continue;
        tasks *= KN_MAX(stage->axes[i].extent / kn_long_run_extent(thresholds, stage, i), 1);
    }
    return tasks;
}

static int64_t wanted_parts(const kn_thresholds *thresholds, const kn_stage *stage) {
    if (stage->product) return stage->product->parts;
    if (stage->segments || !kn_reduces(stage)) return 1;
    int64_t tasks = kept_tasks(thresholds, stage), length = 1;
    if (tasks >= 2 * thresholds->few_tasks) return 1;
    for (int i = 0; i < stage->rank; i++) {
        if (stage->axes[i].reduced) length *= stage->axes[i].extent;
    }
    double affordable_tasks = kn_cycles(stage) / (double)thresholds->part_cycles;
    int64_t wanted_tasks = (int64_t)KN_MIN(affordable_tasks, (double)thresholds->max_tasks);
    /* Parts may be short if that is the only way to have a few tasks. */
    int64_t long_parts = length / thresholds->part_points;
    int64_t short_parts = KN_MIN(length / KN_MAX_CHAIN, thresholds->few_tasks / tasks);
    return KN_MIN(wanted_tasks / tasks, KN_MAX(long_parts, short_parts));
}

/* The outermost reduced axis that is long enough, or else the longest. */
static int axis_to_split(const kn_stage *stage, int64_t parts) {
    int best = KN_NONE;
    int64_t longest = 0;
    for (int i = 0; i < stage->rank && longest < parts; i++) {
        if (!stage->axes[i].reduced || stage->axes[i].extent <= longest) continue;
        best = i;
        longest = stage->axes[i].extent;
    }
    return best;
}

/* Long parts hold whole vectors. Where an operand is transposed along the axis, each part holds what a panel
 * reads of it at once. */
static int64_t least_part(const kn_thresholds *thresholds, const kn_stage *stage, int axis, int64_t extent) {
    if (extent >= thresholds->part_points || stage->product) return KN_VECTOR_POINTS;
    KN_EACH(access, stage->accesses) {
        if (kn_crossing_axis(stage, access) == axis && stage->axes[axis].extent >= 2 * KN_MAX_UNROLL)
            return KN_MAX_UNROLL;
    }
    return 1;
}

typedef struct splitter {
    kn_fusion *fusion;
    kn_stage *stage, *merge; /* the merge has the parts as its first axis, and then the kept axes */
} splitter;

/* The strides of one of the stage's stores, along the axes of the merge. */
static int64_t *merge_strides(const splitter *s, const kn_access *store) {
    int64_t *strides = KN_NEW(s->fusion->arena, int64_t, s->merge->rank);
    strides[0] = store->part_stride;
    for (int i = 0, kept = 1; i < s->stage->rank; i++) {
        if (!s->stage->axes[i].reduced) strides[kept++] = store->strides[i];
    }
    return strides;
}

/* A store to a new temporary that has an element for each part and each kept point. */
static kn_access store_of_partials(const splitter *s, kerna_dtype dtype) {
    kn_access store = {kn_temporary_new(s->fusion, kn_point_count(s->merge), dtype, "parts"), dtype,
                       .stores = true, .strides = KN_NEW(s->fusion->arena, int64_t, s->stage->rank)};
    store.buffer->writer = s->stage;
    int64_t stride = kn_size(dtype);
    for (int i = s->stage->rank - 1; i >= 0; i--) {
        if (s->stage->axes[i].reduced) continue;
        store.strides[i] = stride;
        stride *= s->stage->axes[i].extent;
    }
    store.part_stride = stride;
    return store;
}

static int load_partials(const splitter *s, const kn_access *store) {
    return kn_add_load(s->fusion, s->merge,
                       (kn_access){store->buffer, store->dtype, .strides = merge_strides(s, store)});
}

/* The stage stores partial results where it stored the final one, which the merge now stores. */
static void split_result(const splitter *s, kn_result *result) {
    kn_accumulator accumulator = kn_accumulator_of(result, s->stage->terms.items);
    kn_access final = s->stage->accesses.items[result->access];
    kn_access values = store_of_partials(s, accumulator.total_dtype);
    kn_result merged = *result;
    merged.term = load_partials(s, &values);
    if (kn_companion_dtype(&accumulator)) {
        kn_access companions = store_of_partials(s, kn_companion_dtype(&accumulator));
        merged.position = load_partials(s, &companions);
        s->stage->accesses.items[result->access] = companions;
        result->best_access = kn_add_access(s->fusion, s->stage, values);
    } else {
        s->stage->accesses.items[result->access] = values;
    }
    final.strides = merge_strides(s, &final);
    merged.access = kn_add_access(s->fusion, s->merge, final);
    KN_PUSH(s->fusion->arena, s->merge->results, merged);
}

/* Appends the stage that merges the parts, unless the axis turns out to give only one. */
static void split(kn_fusion *fusion, kn_stage *stage, int64_t parts, kn_stages *stages) {
    int axis = axis_to_split(stage, parts);
    int64_t extent = stage->axes[axis].extent, wanted = kn_ceiling_divide(extent, parts);
    kn_cut cut = kn_cut_axis(extent, wanted, least_part(fusion->thresholds, stage, axis, wanted));
    if (cut.count == 1) return;
    stage->split_axis = axis;
    stage->parts = KN_COPY(fusion->arena, &cut, 1);
    stage->rules |= kn_rule_bit(KN_RULE_SPLIT_REDUCTION);

    kn_axis axes[KN_MAX_RANK] = {{cut.count, .reduced = true}};
    int rank = 1;
    for (int i = 0; i < stage->rank; i++) {
        if (!stage->axes[i].reduced) axes[rank++] = (kn_axis){stage->axes[i].extent};
    }
    splitter s = {fusion, stage, kn_start_stage(fusion, axes, rank)};
    KN_EACH(result, stage->results) {
        if (result->reduces) split_result(&s, result);
    }
    kn_finish_stage(fusion, s.merge);
    s.merge->sources = stage->sources;
    s.merge->phase = stage->phase;
    KN_PUSH(fusion->arena, *stages, s.merge);
}

void kn_split_reductions(kn_fusion *fusion) {
    kn_stages stages = {0};
    KN_EACH(stage, fusion->stages) {
        if (kn_scans(*stage) && kept_tasks(fusion->thresholds, *stage) < fusion->thresholds->few_tasks / 2)
            kn_split_scan(fusion, *stage, &stages);
        KN_PUSH(fusion->arena, stages, *stage);
        int64_t parts = wanted_parts(fusion->thresholds, *stage);
        if (parts > 1) split(fusion, *stage, parts, &stages);
    }
    fusion->stages = stages;
}
