/* Threads share a long scan in three steps. For `cumsum(x)`:
 *
 *     totals[p + 1] = sum of x[i], for the i in part p;  totals[0] = 0
 *     starts[p] = running sum of totals[p]
 *     out[i] = starts[p] + running sum of x[i], for the i in part p
 *
 * That computes each value twice, but stores nothing of the scan's size. The parts are short enough for a
 * later stage to find each in the cache. */
#include "fuse/accumulator.h"
#include "fuse/build.h"
#include "fuse/measure.h"
#include "fuse/statements.h"

typedef struct splitter {
    kn_fusion *fusion;
    kn_stage *scan;
    int axis;
    kn_cut parts;
    kn_stages *stages;
} splitter;

/* An access by the scan's points to a new temporary, which has a value for each part and each kept point. */
static kn_access values_for_parts(const splitter *s, int64_t count, kerna_dtype dtype) {
    const kn_stage *scan = s->scan;
    kn_access access = {.dtype = dtype,
                        .strides = KN_NEW(s->fusion->arena, int64_t, scan->rank),
                        .part_stride = kn_size(dtype)};
    for (int i = scan->rank - 1; i >= 0; i--) {
        if (i == s->axis) continue;
        access.strides[i] = access.part_stride;
        access.part_stride *= scan->axes[i].extent;
    }
    access.buffer = kn_temporary_new(s->fusion, count * access.part_stride / kn_size(dtype), dtype, "parts");
    kn_give_parts(access.buffer);
    return access;
}

/* The same elements, for a stage that has a point for each part. */
static kn_access by_parts(const splitter *s, kn_access access) {
    access.strides = KN_COPY(s->fusion->arena, access.strides, s->scan->rank);
    access.strides[s->axis] = access.part_stride;
    access.part_stride = 0;
    return access;
}

static kn_stage *start_with_extent(const splitter *s, int64_t extent) {
    kn_stage *stage = kn_start_stage(s->fusion, s->scan->axes, s->scan->rank);
    stage->axes[s->axis].extent = extent;
    stage->phase = s->scan->phase;
    stage->sources = s->scan->sources;
    return stage;
}

static void add_stage(const splitter *s, kn_stage *stage) {
    kn_finish_stage(s->fusion, stage);
    KN_PUSH(s->fusion->arena, *s->stages, stage);
}

static void store_first_totals(const splitter *s, kn_access totals) {
    kn_stage *stage = start_with_extent(s, 1);
    uint64_t identity = kn_identity_bits(s->scan->results.items[0].reduction, totals.dtype);
    kn_add_store(s->fusion, stage,
                 kn_add_term(s->fusion, stage, (kn_term){KN_TERM_CONSTANT, totals.dtype, .bits = identity}),
                 totals);
    kn_drop_unit_axes(stage);
    add_stage(s, stage);
}

static void reduce_parts(const splitter *s, kn_access totals) {
    kn_stage *stage = start_with_extent(s, s->scan->axes[s->axis].extent);
    kn_result *scanned = s->scan->results.items;
    int term = kn_copy_term(s->fusion, stage, s->scan, scanned->term,
                            KN_NEW(s->fusion->arena, int, s->scan->terms.count));
    totals.offset = totals.part_stride;
    kn_add_store(s->fusion, stage, term, totals);
    stage->results.items[0].reduces = true;
    stage->results.items[0].reduction = scanned->reduction;
    stage->split_axis = s->axis;
    stage->parts = s->scan->parts;
    add_stage(s, stage);
}

static void scan_totals(const splitter *s, kn_access totals, kn_access starts) {
    kn_stage *stage = start_with_extent(s, s->parts.count);
    kn_add_store(s->fusion, stage, kn_add_load(s->fusion, stage, by_parts(s, totals)), by_parts(s, starts));
    kn_make_scan(stage, s->scan->results.items[0].reduction);
    add_stage(s, stage);
}

void kn_make_scan(kn_stage *stage, kn_reduction reduction) {
    kn_result *result = stage->results.items;
    result->scans = true;
    result->reduction = reduction;
    result->keeps_dtype = reduction != KN_REDUCE_SUM || !kn_is_float(stage->terms.items[result->term].dtype);
}

bool kn_scans_singly(const kn_stage *scan) {
    const kn_result *result = scan->results.items;
    return result->reduction == KN_REDUCE_PROD && kn_is_float(scan->terms.items[result->term].dtype);
}

void kn_split_scan(kn_fusion *fusion, kn_stage *scan, kn_stages *stages) {
    const kn_thresholds *thresholds = fusion->thresholds;
    splitter s = {fusion, scan, .stages = stages};
    while (!scan->axes[s.axis].reduced) s.axis++;
    int64_t extent = scan->axes[s.axis].extent,
            point_bytes = kn_point_count(scan) / extent * kn_widest_size(scan);
    s.parts = kn_cut_axis(extent, KN_MAX(thresholds->l2_tile_bytes / 2 / point_bytes, KN_VECTOR_POINTS),
                          KN_VECTOR_POINTS);
    if (s.parts.count < thresholds->few_tasks || kn_scans_singly(scan)) return;
    scan->split_axis = s.axis;
    scan->parts = KN_COPY(fusion->arena, &s.parts, 1);
    scan->rules |= kn_rule_bit(KN_RULE_SPLIT_REDUCTION);

    kn_result *result = scan->results.items;
    kn_result reduction = {result->term, .reduces = true, .reduction = result->reduction};
    kn_access totals =
        values_for_parts(&s, s.parts.count + 1, kn_accumulator_of(&reduction, scan->terms.items).total_dtype);
    kn_access starts = values_for_parts(&s, s.parts.count, scan->terms.items[result->term].dtype);
    store_first_totals(&s, totals);
    reduce_parts(&s, totals);
    scan_totals(&s, totals, starts);
    result->position = kn_add_load(fusion, scan, starts);
}
