/* For operands that are too large for the cache: which loads are prefetched, and how far ahead. A prefetch
 * never faults, so it may point outside its operand. Into which cache it fetches, if any, is a tactic. */
#include "schedule/rules.h"

static kn_prefetch *prefetch_of(const kn_nest *nest, const kn_access *access) {
    return &nest->prefetches[access - nest->stage->accesses.items];
}

/* Rows that indices pick */

/* Looks along the innermost of the axes that move the indices, if it is long enough for the distance. */
static void choose_distance(const kn_nest *nest, uint64_t index_axes, int64_t rows_ahead,
                            kn_prefetch *prefetch) {
    for (int axis = nest->stage->rank - 1; axis >= 0; axis--) {
        if (!(index_axes >> axis & 1)) continue;
        int64_t extent = kn_longest_tile(nest, axis);
        bool is_outermost = axis == __builtin_ctzll(index_axes);
        if (!kn_is_unrolled(nest, axis) && (extent >= 4 * rows_ahead || is_outermost)) {
            prefetch->distance = rows_ahead;
            prefetch->axis = axis;
            return;
        }
        rows_ahead = kn_ceiling_divide(rows_ahead, extent);
    }
}

/* Loads of single values overlap each other anyway, but few stores can wait for their lines at once. */
static bool prefetch_scattered_values(kn_nest *nest, const kn_access *store) {
    const kn_stage *stage = nest->stage;
    bool is_result = false;
    KN_EACH(result, stage->results) is_result |= store == &stage->accesses.items[result->access];
    if (!is_result || !store->index_count || stage->segments) return false;
    kn_prefetch prefetch = {KN_PREFETCH_PICKED, .row_axis = KN_NONE, .bytes = 1};
    choose_distance(nest, kn_index_axes(stage, store),
                    kn_ceiling_divide(nest->schedule->thresholds->table_prefetch_bytes, KN_LINE_BYTES),
                    &prefetch);
    if (prefetch.distance) *prefetch_of(nest, store) = prefetch;
    return prefetch.distance != 0;
}

/* Rows picked from a large table defeat the hardware's prefetcher, but the coming indices are at hand. A
 * short row is fetched all at once, and a long one vector by vector, in step with the present row. */
bool kn_prefetch_picked_rows(kn_nest *nest) {
    const kn_thresholds *thresholds = nest->schedule->thresholds;
    const kn_stage *stage = nest->stage;
    bool has_any = false;
    KN_EACH(access, stage->accesses) {
        if (access->index_reach < thresholds->far_table_bytes) continue;
        int row = kn_row_axis(stage, access);
        if (row == KN_NONE) {
            has_any |= prefetch_scattered_values(nest, access);
            continue;
        }
        int64_t size = kn_size(access->dtype), row_bytes = kn_longest_tile(nest, row) * size;
        int64_t at_once = kn_round_up(KN_MIN(row_bytes, thresholds->whole_row_bytes + 1), KN_CHUNK_BYTES);
        bool keeps_step = row_bytes > thresholds->whole_row_bytes && row == kn_vector_axis(nest);
        kn_prefetch prefetch = {KN_PREFETCH_PICKED, .row_axis = keeps_step ? KN_NONE : row,
                                .bytes = (int)(keeps_step ? kn_lane_count(nest) * size : at_once)};
        int64_t rows_ahead =
            kn_ceiling_divide(thresholds->table_prefetch_bytes, KN_MAX(prefetch.bytes, KN_LINE_BYTES));
        choose_distance(nest, kn_index_axes(stage, access), rows_ahead, &prefetch);
        if (!prefetch.distance) continue;
        *prefetch_of(nest, access) = prefetch;
        has_any = true;
    }
    return has_any;
}

/* Strided loads */

/* Whether another load goes through the same memory a little earlier, as the last row of a stencil does. */
static bool trails_another(const kn_nest *nest, const kn_access *load) {
    KN_EACH(other, nest->stage->accesses) {
        kn_access moved = *load;
        moved.offset = other->offset;
        if (other->stores || other->buffer != load->buffer ||
            !kn_same_places(&moved, other, nest->stage->rank))
            continue;
        int64_t lead = other->offset - load->offset;
        if (lead > 0 && lead <= nest->schedule->thresholds->l2_tile_bytes / 2) return true;
    }
    return false;
}

static bool is_large_load(const kn_nest *nest, const kn_access *access) {
    return !access->stores && !access->index_count &&
           kn_is_large(nest->schedule->thresholds, nest->stage, access) && !trails_another(nest, access);
}

/* What the inner axes of a tile cover without a gap */
typedef struct run {
    int64_t bytes;
    int axis; /* that leads to the next run, or KN_NONE */
    bool runs_backward;
} run;

/* It stays inside the axis `outer`, which may be KN_NONE. */
static run run_of(const kn_nest *nest, const kn_access *load, int outer) {
    run own = {kn_size(load->dtype), outer};
    int64_t previous = 0;
    for (int axis = nest->stage->rank - 1; axis > outer; axis--) {
        int64_t stride = load->strides[axis], extent = kn_longest_tile(nest, axis);
        if (!stride || extent == 1) continue;
        bool turns_round = previous && (previous < 0) != (stride < 0);
        if (llabs(stride) != own.bytes || turns_round) return (run){own.bytes, axis, own.runs_backward};
        previous = stride;
        own.runs_backward = stride < 0;
        own.bytes *= extent;
    }
    return own;
}

/* The loop over the bands of a load that is read down columns, or NULL. */
static const kn_loop *band_loop(const kn_nest *nest, const kn_access *load) {
    for (int at = nest->first_stepping; at < nest->first_body; at++) {
        const kn_loop *loop = &nest->loops[at];
        if (kn_is_block_loop(loop) && kn_is_reduced_loop(nest, at) && loop->axis < kn_vector_axis(nest) &&
            load->strides[loop->axis])
            return loop;
    }
    return NULL;
}

/* Prefetches whole rows ahead along an axis. The next tile may lie beside this one, and not beyond it. Then
 * the last rows of this one fetch the first of that. */
static kn_prefetch rows_ahead_across_tiles(const kn_nest *nest, const kn_access *load, int axis,
                                           int64_t ahead) {
    kn_prefetch plain = {KN_PREFETCH_AHEAD, ahead};
    if (nest->first_stepping == 0 || ahead <= 0) return plain;
    const kn_loop *tasks = &nest->loops[nest->first_stepping - 1];
    if (tasks->axis == axis) return plain;
    for (int outer = 0; outer < axis && !nest->stage->fills_panel; outer++) {
        if (kn_longest_tile(nest, outer) > 1) return plain;
    }
    return (kn_prefetch){KN_PREFETCH_WRAPPED,
                         KN_MIN(ahead, load->strides[axis] * kn_longest_tile(nest, axis)), axis - 1,
                         .next = kn_tile_stride(nest, load, tasks)};
}

/* For a load whose lanes lie close together. */
static kn_prefetch prefetch_in_order(const kn_nest *nest, const kn_access *load) {
    const kn_thresholds *thresholds = nest->schedule->thresholds;
    int64_t ahead = thresholds->prefetch_bytes;
    const kn_loop *bands = band_loop(nest, load);
    run own = run_of(nest, load, bands ? bands->axis : KN_NONE);
    kn_prefetch plain = {KN_PREFETCH_AHEAD, load->strides[kn_vector_axis(nest)] > 0 ? ahead : -ahead};
    if (own.axis == KN_NONE || (!bands && own.bytes < KN_LINE_BYTES)) return plain;

    int rows = bands && own.axis == bands->axis ? (int)bands->size : 1;
    int64_t stride = load->strides[own.axis];
    bool is_simple = !own.runs_backward && !nest->is_irregular && own.axis < kn_vector_axis(nest);
    if (own.bytes >= KN_MAX(thresholds->run_bytes / 2, 2 * ahead))
        return is_simple ? (kn_prefetch){KN_PREFETCH_WRAPPED, ahead, own.axis, .next = rows * stride} : plain;
    int64_t whole_bands = rows * stride * kn_ceiling_divide(ahead, rows * own.bytes);
    bool is_one_band = is_simple && rows > 1 && rows == kn_power_of_two_below(rows) && stride == own.bytes &&
                       kn_copy_count(nest) == 1;
    if (is_one_band) return (kn_prefetch){KN_PREFETCH_BAND, whole_bands, own.axis};
    return rows == 1 && is_simple ? rows_ahead_across_tiles(nest, load, own.axis, whole_bands)
                                  : (kn_prefetch){KN_PREFETCH_AHEAD, whole_bands};
}

/* None for a load whose lanes stand still or lie far apart. */
static kn_prefetch prefetch_for(const kn_nest *nest, const kn_access *load) {
    int64_t along = load->strides[kn_vector_axis(nest)];
    /* Each lane reads a row of its own, so this is the rows that come two vectors later. */
    if (nest->stage->fills_panel)
        return rows_ahead_across_tiles(nest, load, kn_vector_axis(nest), along * kn_lane_count(nest) * 2);
    /* A prefetch for each single element would cost more than it saves. */
    if (kn_lane_count(nest) == 1 && nest->is_irregular) return (kn_prefetch){0};
    if (!along || llabs(along) > (int64_t)kn_size(load->dtype) * KN_MAX(kn_copy_count(nest), KN_MAX_STEP))
        return (kn_prefetch){0};
    return prefetch_in_order(nest, load);
}

/* Where stages read a tile again and again, one of them fetches the whole next tile. From a panel on, tiles
 * are no runs of memory, so that does not pay. */
static bool goes_tile_by_tile(const kn_nest *nest) {
    if (!nest->schedule->rereads_tiles || nest->first_stepping == 0) return false;
    for (const kn_nest *earlier = nest->schedule->nests.items; earlier <= nest; earlier++) {
        if (earlier->stage->fills_panel) return false;
    }
    return true;
}

/* Of the stages that touch a buffer, the slowest has the most time to wait for it. */
static bool is_slowest_user(const kn_nest *nest, const kn_buffer *buffer) {
    KN_EACH(other, nest->schedule->nests) {
        bool is_slower = other->cycles > nest->cycles || (other->cycles == nest->cycles && other > nest);
        if (is_slower && kn_touches(other->stage, buffer)) return false;
    }
    return true;
}

bool kn_prefetch_next_tile(kn_nest *nest) {
    if (!kn_reads_from_memory(nest->schedule) || !goes_tile_by_tile(nest)) return false;
    bool has_any = false;
    KN_EACH(load, nest->stage->accesses) {
        if (!is_large_load(nest, load) || !is_slowest_user(nest, load->buffer) ||
            !prefetch_for(nest, load).distance)
            continue;
        *prefetch_of(nest, load) = (kn_prefetch){
            KN_PREFETCH_AHEAD, kn_tile_stride(nest, load, &nest->loops[nest->first_stepping - 1])};
        has_any |= prefetch_of(nest, load)->distance != 0;
    }
    return has_any;
}

bool kn_prefetch_ahead(kn_nest *nest) {
    if (!kn_reads_from_memory(nest->schedule) || goes_tile_by_tile(nest)) return false;
    bool has_any = false;
    KN_EACH(load, nest->stage->accesses) {
        if (!is_large_load(nest, load)) continue;
        *prefetch_of(nest, load) = prefetch_for(nest, load);
        has_any |= prefetch_of(nest, load)->distance != 0;
    }
    return has_any;
}
