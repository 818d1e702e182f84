/* An assignment acts as if it read everything first. So a stage that loads the buffer that it stores to
 * computes into a temporary, which is copied once all loads are done. The largest such stage needs less:
 *
 *     x[1:-1] *= 2            each point loads just what it stores, so it works in place
 *     x[:5] = x[10:15]        it stores nothing that it loads
 *     u[1:-1] = u[:-2] + u[2:]
 *
 * The last one reads a few rows on either side of the one that it stores. Its rows are cut into bands, with
 * *seams* of that many rows between them. The seams are computed first, into a temporary. Each band then
 * needs only rows that no other band stores, so a task computes it into scratch and copies it back. The seams
 * are copied last. */
#include "fuse/measure.h"
#include "fuse/statements.h"
#include "support/integers.h"

static kn_access *store_of(const kn_stage *stage) {
    return &stage->accesses.items[stage->results.items[0].access];
}

static bool loads_from(const kn_access *access, const kn_buffer *buffer) {
    return access->buffer == buffer && !access->stores;
}

static bool loads_own_buffer(const kn_stage *stage) {
    KN_EACH(access, stage->accesses) {
        if (loads_from(access, store_of(stage)->buffer)) return true;
    }
    return false;
}

/* Has the stage store to a new temporary, in the order of memory that its store had. Returns the stage that
 * copies from there. */
static kn_stage *store_elsewhere(kn_fusion *fusion, kn_stage *stage) {
    kn_access *store = store_of(stage), final = *store;
    int64_t *strides = KN_NEW(fusion->arena, int64_t, stage->rank);
    for (int axis = 0; axis < stage->rank; axis++) {
        strides[axis] = kn_size(store->dtype);
        for (int other = 0; other < stage->rank; other++) {
            if (llabs(final.strides[other]) < llabs(final.strides[axis]))
                strides[axis] *= stage->axes[other].extent;
        }
    }
    *store = (kn_access){kn_temporary_new(fusion, kn_point_count(stage), store->dtype, "aside"), store->dtype,
                         .stores = true, .strides = strides};
    store->buffer->writer = stage;
    kn_stage *copy = kn_start_stage(fusion, stage->axes, stage->rank);
    kn_add_store(fusion, copy, kn_add_load(fusion, copy, *store), final);
    kn_finish_stage(fusion, copy);
    copy->sources = stage->sources;
    copy->phase = stage->phase;
    return copy;
}

/* Rows */

typedef struct byte_range {
    int64_t low, high; /* the first and the last */
} byte_range;

/* What an access covers while `fixed_axis` stays at its first point. That may be KN_NONE. */
static byte_range bytes_of(const kn_stage *stage, const kn_access *access, int fixed_axis) {
    byte_range range = {access->offset, access->offset + kn_size(access->dtype) - 1};
    for (int axis = 0; axis < stage->rank; axis++) {
        int64_t move = axis == fixed_axis ? 0 : access->strides[axis] * (stage->axes[axis].extent - 1);
        range.low += KN_MIN(move, 0);
        range.high += KN_MAX(move, 0);
    }
    return range;
}

static bool lies_apart(const kn_stage *stage, const kn_access *load) {
    byte_range loaded = bytes_of(stage, load, KN_NONE), stored = bytes_of(stage, store_of(stage), KN_NONE);
    return !load->index_count && (loaded.high < stored.low || stored.high < loaded.low);
}

static int row_axis_of(const kn_stage *stage) {
    int outer = 0;
    for (int axis = 1; axis < stage->rank; axis++) {
        if (llabs(store_of(stage)->strides[axis]) > llabs(store_of(stage)->strides[outer])) outer = axis;
    }
    return outer;
}

enum { REACHES_NOTHING = -1 };

/* How many rows away the furthest store lies that overwrites what another point loads. */
static int64_t reach_in_rows(const kn_stage *stage) {
    const kn_access *store = store_of(stage);
    int rows = row_axis_of(stage);
    int64_t reach = REACHES_NOTHING;
    KN_EACH(load, stage->accesses) {
        if (!loads_from(load, store->buffer) || lies_apart(stage, load) ||
            kn_same_places(load, store, stage->rank))
            continue;
        if (stage->rank == 0 || load->index_count || load->strides[rows] != store->strides[rows])
            return INT64_MAX;
        byte_range loaded = bytes_of(stage, load, rows), stored = bytes_of(stage, store, rows);
        reach = KN_MAX(reach, KN_MAX(loaded.high - stored.low, stored.high - loaded.low) /
                                  llabs(store->strides[rows]));
    }
    return reach;
}

/* `count` rows from `first` on, in each of several periods */
typedef struct row_pattern {
    int64_t first, count, period, periods;
} row_pattern;

/* The stage at those rows. Tiles may cut only its axis of periods. */
static kn_stage *at_rows(kn_fusion *fusion, const kn_stage *stage, row_pattern pattern) {
    int rows = row_axis_of(stage);
    kn_axis *axes = KN_NEW(fusion->arena, kn_axis, stage->rank + 1);
    axes[0] = (kn_axis){pattern.periods, .shared = KN_NONE};
    memcpy(axes + 1, stage->axes, (size_t)stage->rank * sizeof *axes);
    axes[1 + rows].extent = pattern.count;
    kn_stage *part = KN_COPY(fusion->arena, stage, 1);
    part->axes = axes;
    part->rank++;
    part->terms.items = KN_COPY(fusion->arena, stage->terms.items, stage->terms.count);
    part->results.items = KN_COPY(fusion->arena, stage->results.items, stage->results.count);
    part->accesses.items = KN_COPY(fusion->arena, stage->accesses.items, stage->accesses.count);
    KN_EACH(access, part->accesses) {
        int64_t *strides = KN_NEW(fusion->arena, int64_t, part->rank);
        strides[0] = access->strides[rows] * pattern.period;
        memcpy(strides + 1, access->strides, (size_t)stage->rank * sizeof *strides);
        access->offset += access->strides[rows] * pattern.first;
        access->strides = strides;
    }
    kn_drop_unit_axes(part);
    return part;
}

/* The stages that take the place of those of one version */
typedef struct rewriter {
    kn_fusion *fusion;
    kn_stages aside; /* they load the buffer, and store to temporaries */
    kn_stage
        *direct;     /* it loads the buffer and stores to it, after those and before the rest. May be NULL. */
    kn_stages later; /* they store to the buffer, and do not load it */
} rewriter;

static void set_aside(rewriter *r, kn_stage *stage) {
    KN_PUSH(r->fusion->arena, r->aside, stage);
    KN_PUSH(r->fusion->arena, r->later, store_elsewhere(r->fusion, stage));
}

static void store_by_tile(rewriter *r, kn_stage *stage, int tiled_axis) {
    for (int axis = 0; axis < stage->rank; axis++) stage->axes[axis].is_whole = axis != tiled_axis;
    stage->stores_by_tile = true;
    r->direct = stage;
}

/* Returns whether the stage can do without a temporary of its own size. */
static bool try_storing_directly(rewriter *r, kn_stage *stage) {
    enum { LEAST_BAND = 8 }; /* seams, in a period */
    int64_t reach = reach_in_rows(stage);
    if (reach == REACHES_NOTHING) {
        stage->in_place = true;
        r->direct = stage;
        return true;
    }
    if (reach == INT64_MAX || stage->rank == KN_MAX_RANK) return false;
    if (reach == 0) {
        store_by_tile(r, stage, row_axis_of(stage));
        return true;
    }
    int64_t extent = stage->axes[row_axis_of(stage)].extent;
    int64_t row_bytes = kn_point_count(stage) / extent * kn_size(store_of(stage)->dtype);
    int64_t period =
        KN_MAX(r->fusion->thresholds->l2_tile_bytes / row_bytes, LEAST_BAND * KN_MIN(reach, extent));
    int64_t periods = extent / period, band = period - reach;
    if (periods < 2) return false;
    set_aside(r, at_rows(r->fusion, stage, (row_pattern){band, reach, period, periods}));
    if (extent % period)
        set_aside(r, at_rows(r->fusion, stage, (row_pattern){periods * period, extent % period, 0, 1}));
    store_by_tile(r, at_rows(r->fusion, stage, (row_pattern){0, band, period, periods}), 0);
    return true;
}

static const kn_stage *largest_loader(kn_stage *const *stages, size_t count) {
    const kn_stage *largest = NULL;
    for (size_t i = 0; i < count; i++) {
        if (loads_own_buffer(stages[i]) && (!largest || kn_point_count(stages[i]) > kn_point_count(largest)))
            largest = stages[i];
    }
    return largest;
}

static void append_version(kn_fusion *fusion, kn_buffer *buffer, kn_stage *const *stages, size_t count) {
    size_t first = fusion->stages.count;
    for (size_t i = 0; i < count; i++) KN_PUSH(fusion->arena, fusion->stages, stages[i]);
    kn_close_version(fusion, buffer, first);
}

void kn_read_before_overwriting(kn_fusion *fusion, kn_buffer *buffer, size_t first, const size_t *ends,
                                size_t group_count) {
    kn_stage **stages = KN_COPY(fusion->arena, fusion->stages.items + first, fusion->stages.count - first);
    const kn_stage *largest =
        kn_allows(fusion->request->tuning, KN_RULE_IN_PLACE) ? largest_loader(stages, ends[0] - first) : NULL;
    size_t *later_ends = KN_NEW(fusion->arena, size_t, group_count + 1);
    rewriter r = {fusion};
    for (size_t group = 0, i = 0; group < group_count; group++) {
        for (; i < ends[group] - first; i++) {
            if (!loads_own_buffer(stages[i]))
                KN_PUSH(fusion->arena, r.later, stages[i]);
            else if (stages[i] != largest || !try_storing_directly(&r, stages[i]))
                set_aside(&r, stages[i]);
        }
        later_ends[group + 1] = r.later.count;
    }
    fusion->stages.count = first;
    KN_EACH(stage, r.aside) KN_PUSH(fusion->arena, fusion->stages, *stage);
    if (r.direct) {
        r.direct->rules |= kn_rule_bit(KN_RULE_IN_PLACE);
        append_version(fusion, buffer, &r.direct, 1);
    }
    for (size_t group = 0; group < group_count; group++) {
        if (later_ends[group + 1] > later_ends[group])
            append_version(fusion, buffer, r.later.items + later_ends[group],
                           later_ends[group + 1] - later_ends[group]);
    }
}

void kn_store_through_tiles(kn_fusion *fusion) {
    KN_EACH(item, fusion->kernels) {
        kn_kernel *kernel = *item;
        kn_stage *stage = kernel->stages.items[0];
        if (!stage->stores_by_tile) continue;
        kn_stage *copy = store_elsewhere(fusion, stage);
        store_of(stage)->buffer->home = KN_HOME_SCRATCH;
        for (int axis = 0; axis < stage->rank; axis++) copy->axes[axis].shared = stage->axes[axis].shared;
        copy->kernel = kernel;
        copy->index = 1;
        KN_PUSH(fusion->arena, kernel->stages, copy);
        KN_PUSH(fusion->arena, fusion->stages, copy);
    }
}
