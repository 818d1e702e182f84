#include "fuse/measure.h"

int kn_argument_count(const kn_stage *stage, const kn_term *term) {
    switch (term->kind) {
    case KN_TERM_OPERATION: return kn_ops[term->op].arity;
    case KN_TERM_CONSTANT: return 0;
    case KN_TERM_CALL: return 2;
    default: return stage->accesses.items[term->access].index_count;
    }
}

static uint64_t strided_axes(const kn_stage *stage, const kn_access *access) {
    uint64_t axes = 0;
    for (int i = 0; i < stage->rank; i++) axes |= (uint64_t)(access->strides[i] != 0) << i;
    return axes;
}

void kn_term_axes(const kn_stage *stage, uint64_t *varies) {
    KN_EACH(term, stage->terms) {
        uint64_t own = kn_has_access(term) ? strided_axes(stage, &stage->accesses.items[term->access]) : 0;
        for (int i = kn_argument_count(stage, term); i-- > 0;) own |= varies[term->args[i]];
        varies[term - stage->terms.items] = own;
    }
}

bool kn_reduces(const kn_stage *stage) {
    KN_EACH(result, stage->results) {
        if (result->reduces) return true;
    }
    return false;
}

bool kn_stores_output(const kn_stage *stage) {
    KN_EACH(access, stage->accesses) {
        if (access->stores && access->buffer->home == KN_HOME_OUTPUT) return true;
    }
    return false;
}

bool kn_adds_up(const kn_stage *stage) {
    KN_EACH(result, stage->results) {
        if (result->reduces && kn_counts_repeats(result->reduction)) return true;
    }
    return false;
}

bool kn_order_shows(const kn_stage *stage) {
    KN_EACH(result, stage->results) {
        if (result->reduces && !kn_finds_position(result) &&
            kn_is_float(stage->terms.items[result->term].dtype))
            return true;
    }
    return false;
}

bool kn_stage_can_fault(const kn_stage *stage) {
    KN_EACH(term, stage->terms) {
        if (term->kind == KN_TERM_OPERATION && kn_can_fault(term->op, term->dtype)) return true;
    }
    return false;
}

static bool has_computed_addresses(const kn_stage *stage) {
    KN_EACH(term, stage->terms) {
        if (kn_has_access(term) && kn_argument_count(stage, term)) return true;
    }
    return false;
}

bool kn_takes_any_values(const kn_stage *stage) {
    return !kn_stage_can_fault(stage) && !has_computed_addresses(stage) && !stage->scatters;
}

bool kn_may_stop_early(const kn_stage *stage) {
    KN_EACH(result, stage->results) {
        if (!result->reduces || (result->reduction != KN_REDUCE_ANY && result->reduction != KN_REDUCE_ALL))
            return false;
    }
    return !kn_stage_can_fault(stage);
}

bool kn_is_irregular(const kn_stage *stage) {
    return stage->segments || stage->scatters || has_computed_addresses(stage);
}

bool kn_has_short_rows(const kn_thresholds *thresholds, const kn_segments *segments) {
    return segments->entries < thresholds->short_row * segments->count;
}

bool kn_has_even_short_rows(const kn_thresholds *thresholds, const kn_segments *segments) {
    const double least_fullness = 0.95;
    return kn_has_short_rows(thresholds, segments) &&
           (double)segments->entries >= least_fullness * (double)segments->longest * (double)segments->count;
}

int kn_shared_axis(const kn_stage *stage, int shared) {
    for (int axis = 0; axis < stage->rank; axis++) {
        if (stage->axes[axis].shared == shared) return axis;
    }
    return KN_NONE;
}

bool kn_same_places(const kn_access *a, const kn_access *b, int rank) {
    if (a->offset != b->offset || kn_size(a->dtype) != kn_size(b->dtype) || a->index_count != b->index_count)
        return false;
    for (int i = 0; i < a->index_count; i++) {
        if (a->index_strides[i] != b->index_strides[i]) return false;
    }
    for (int i = 0; i < rank; i++) {
        if (a->strides[i] != b->strides[i]) return false;
    }
    return true;
}

bool kn_touches(const kn_stage *stage, const kn_buffer *buffer) {
    KN_EACH(access, stage->accesses) {
        if (access->buffer == buffer) return true;
    }
    return false;
}

const kn_access *kn_store_of(const kn_buffer *buffer) {
    const kn_access *access = buffer->writer->accesses.items;
    while (access->buffer != buffer || !access->stores) access++;
    return access;
}

bool kn_follows_ahead(const kn_stage *stage, const kn_access *access, int axis, int64_t stride,
                      int64_t extent) {
    int64_t spare = extent - stage->axes[axis].extent;
    if (access->index_count || stride <= 0 || access->strides[axis] != stride || spare < 0) return false;
    /* Moving by whole periods leaves the coordinate alone. All other moves must stay within the spare points.
     */
    int64_t period = stride * extent, low = access->offset % period, high = low;
    for (int i = 0; i < stage->rank; i++) {
        if (i == axis || access->strides[i] % period == 0) continue;
        int64_t move = access->strides[i] * (stage->axes[i].extent - 1);
        low += KN_MIN(move, 0);
        high += KN_MAX(move, 0);
    }
    return low >= 0 && high < stride * (spare + 1);
}

bool kn_follows(const kn_stage *stage, const kn_access *access, int axis, int64_t stride, int64_t extent) {
    return stage->axes[axis].extent == extent && kn_follows_ahead(stage, access, axis, stride, extent);
}

int kn_crossing_axis(const kn_stage *stage, const kn_access *access) {
    int inner = stage->rank - 1, size = kn_size(access->dtype);
    if (inner < 1 || !access->buffer || access->index_count || stage->segments ||
        llabs(access->strides[inner]) <= size)
        return KN_NONE;
    for (int axis = inner - 1; axis >= 0; axis--) {
        if (access->strides[axis] == size) return axis;
    }
    return KN_NONE;
}

uint64_t kn_index_axes(const kn_stage *stage, const kn_access *access) {
    if (!access->index_count) return 0;
    int number = (int)(access - stage->accesses.items);
    uint64_t varies[stage->terms.count], axes = 0;
    kn_term_axes(stage, varies);
    for (int i = 0; i < access->index_count; i++) {
        KN_EACH(term, stage->terms) {
            if (kn_has_access(term) && term->access == number) axes |= varies[term->args[i]];
        }
        KN_EACH(result, stage->results) {
            if (result->access == number || result->best_access == number) axes |= varies[result->indices[i]];
        }
    }
    return axes;
}

bool kn_has_indices_along(const kn_stage *stage, int axis) {
    KN_EACH(access, stage->accesses) {
        if (kn_index_axes(stage, access) >> axis & 1) return true;
    }
    return false;
}

int kn_row_axis(const kn_stage *stage, const kn_access *access) {
    uint64_t indexed = kn_index_axes(stage, access);
    for (int axis = stage->rank - 1; indexed && axis >= 0; axis--) {
        if (access->strides[axis] == kn_size(access->dtype) && !(indexed >> axis & 1)) return axis;
    }
    return KN_NONE;
}

/* In a ragged stage, the extent of the entries counts those of all rows. */
int64_t kn_point_count(const kn_stage *stage) {
    int64_t points = 1;
    for (int i = kn_is_ragged(stage) ? 1 : 0; i < stage->rank; i++) points *= stage->axes[i].extent;
    return points;
}

bool kn_slides_along(const kn_access *access, int a, int b) {
    return access->strides[a] && llabs(access->strides[a]) == llabs(access->strides[b]);
}

int64_t kn_footprint(const kn_stage *stage, const kn_access *access) {
    const uint64_t rows = 1, entries = 2;
    int64_t bytes = access->buffer ? kn_size(access->dtype) : 0;
    uint64_t axes = strided_axes(stage, access) | kn_index_axes(stage, access);
    if (axes & entries && kn_is_ragged(stage)) axes &= ~rows;
    for (; axes; axes &= axes - 1) {
        int axis = __builtin_ctzll(axes);
        int64_t extent = stage->axes[axis].extent;
        for (int other = axis + 1; other < stage->rank; other++) {
            if (!kn_slides_along(access, axis, other)) continue;
            extent += stage->axes[other].extent - 1;
            axes &= ~(UINT64_C(1) << other);
        }
        bytes *= extent;
    }
    return bytes;
}

const kn_access *kn_main_access(const kn_stage *stage) {
    const kn_access *main = stage->accesses.items;
    int64_t largest = 0;
    KN_EACH(access, stage->accesses) {
        int64_t bytes = kn_footprint(stage, access);
        if (bytes <= largest) continue;
        main = access;
        largest = bytes;
    }
    return main;
}

bool kn_is_large(const kn_thresholds *thresholds, const kn_stage *stage, const kn_access *access) {
    return access->buffer && !kn_is_in_scratch(access) &&
           kn_footprint(stage, access) >= thresholds->streaming_bytes / 4;
}

/* Runs are as long as they can be while the tiles, and the parts that the reduction may be cut into, still
 * give the threads enough tasks. */
static int64_t run_in_memory(const kn_thresholds *thresholds, const kn_stage *stage, const kn_access *main) {
    int64_t length = 1;
    for (int i = 0; i < stage->rank; i++) {
        if (stage->axes[i].reduced) length *= stage->axes[i].extent;
    }
    int64_t task_bytes = kn_footprint(stage, main) / (2 * thresholds->few_tasks);
    int64_t run = task_bytes / KN_MAX(KN_MIN(length, thresholds->part_points), 1);
    return KN_MAX(KN_MIN(run, thresholds->long_run_bytes), thresholds->run_bytes);
}

int64_t kn_long_run_extent(const kn_thresholds *thresholds, const kn_stage *stage, int axis) {
    bool is_inside_reduced = false;
    for (int i = 0; i < axis; i++) is_inside_reduced |= stage->axes[i].reduced;
    if (!is_inside_reduced || stage->axes[axis].reduced) return 1;
    const kn_access *main = kn_main_access(stage);
    int64_t run = kn_is_large(thresholds, stage, main) ? run_in_memory(thresholds, stage, main)
                                                       : thresholds->cached_run_bytes;
    return main->strides[axis] ? kn_ceiling_divide(run, llabs(main->strides[axis])) : 1;
}

int kn_cost(const kn_stage *stage) {
    enum { POSITION_COST = 6 }; /* of keeping a best value and its position */
    int cost = 0;
    KN_EACH(term, stage->terms) {
        if (term->kind == KN_TERM_OPERATION) cost += kn_ops[term->op].cost;
        if (term->kind == KN_TERM_CALL) cost += KN_FIND_COST;
    }
    KN_EACH(result, stage->results) cost += kn_finds_position(result) ? POSITION_COST : 1;
    return cost;
}

int kn_widest_size(const kn_stage *stage) {
    int size = 1;
    KN_EACH(term, stage->terms) size = KN_MAX(size, kn_size(term->dtype));
    return size;
}

double kn_cycles(const kn_stage *stage) {
    const double computed_bytes_per_cycle = 64, moved_bytes_per_cycle = 16;
    double cycles =
        (double)kn_point_count(stage) * kn_cost(stage) * kn_widest_size(stage) / computed_bytes_per_cycle;
    KN_EACH(access, stage->accesses) cycles += (double)kn_footprint(stage, access) / moved_bytes_per_cycle;
    return cycles + stage->outside_cycles;
}

kn_cut kn_cut_axis(int64_t extent, int64_t wanted, int64_t least) {
    int64_t count = KN_MIN(kn_ceiling_divide(extent, wanted), KN_MAX(extent / least, 1));
    /* Whole vectors in each piece keep the next one aligned, and leave one tail in all. */
    int64_t quantum = KN_MIN(kn_power_of_two_below(least), KN_VECTOR_POINTS);
    int64_t piece = kn_round_up(kn_ceiling_divide(extent, count), quantum);
    count = kn_ceiling_divide(extent, piece);
    /* A remainder that is too short joins the piece before it. */
    if (count > 1 && extent - (count - 1) * piece < quantum) count--;
    return (kn_cut){count, count > 1 ? piece : extent, extent - (count - 1) * piece};
}

/* The limit leaves room to multiply by a count of threads without overflow. */
int64_t kn_add_bytes(int64_t offset, int64_t bytes) {
    if (bytes >= (INT64_C(1) << 43) - offset)
        kn_raise(KERNA_ERROR_LIMIT, "the temporary arrays of this call pass the limit of 8 TiB");
    return offset + kn_round_up(bytes, KN_LINE_BYTES);
}
