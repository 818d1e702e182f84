/* Shapes the body. Lanes run along the inner axis at first, which suits a long, contiguous one. These rules
 * serve the other cases.
 *
 * Take `x * w` for x of shape (n, 3). Three points do not fill a vector, so the lanes run along the outer
 * axis, and each lane has a row. The inner axis is unrolled: three vector loads and some shuffles give one
 * vector for each column. If most operands are contiguous, the lanes are *packed* instead. They then run on
 * across the rows in the order of memory, and only the other operands are shuffled. */
#include "fuse/accumulator.h"
#include "fuse/fusion.h"
#include "schedule/rules.h"

static int inner_axis(const kn_nest *nest) {
    return nest->stage->rank - 1;
}

/* Code for one short extent is worth compiling only beneath enough work. A panel has rules of its own. */
static bool is_worth_shaping(const kn_nest *nest) {
    const kn_stage *stage = nest->stage;
    return stage->rank > 1 && !stage->segments && !stage->fills_panel &&
           nest->points >= nest->schedule->thresholds->short_axis_points;
}

/* Later tiles leave room for what is unrolled. But the parts of a split reduction are cut already. */
static bool can_unroll(const kn_nest *nest, int axis) {
    int64_t extent = nest->stage->axes[axis].extent;
    return extent <= KN_MAX_UNROLL && !kn_task_loop(nest, axis) &&
           extent * nest->cost <= nest->schedule->thresholds->unrolled_cost;
}

static bool moves_along_both(const kn_access *access, int outer, int inner) {
    return access->buffer && access->strides[outer] && access->strides[inner];
}

/* Whether the access's rows follow each other without a gap. */
static bool is_one_run(const kn_stage *stage, const kn_access *access, int outer, int inner) {
    int64_t size = kn_size(access->dtype);
    return access->strides[inner] == size && access->strides[outer] == size * stage->axes[inner].extent;
}

static bool has_contiguous_rows(const kn_stage *stage, int inner) {
    KN_EACH(access, stage->accesses) {
        if (access->buffer && llabs(access->strides[inner]) > kn_size(access->dtype)) return false;
    }
    return true;
}

/* Rows that are not one run of memory must be loaded one by one in any case. For light work, shuffling them
 * into lanes then costs more than it saves. */
static bool rows_beat_shuffles(const kn_nest *nest, int outer, int inner) {
    const kn_stage *stage = nest->stage;
    if (nest->reduces || nest->cost > nest->schedule->thresholds->light_cost ||
        stage->axes[inner].extent < KN_MAX_STEP)
        return false;
    KN_EACH(access, stage->accesses) {
        if (moves_along_both(access, outer, inner) && !is_one_run(stage, access, outer, inner)) return true;
    }
    return false;
}

/* For a sparse matrix with short rows of a dense operand, such as a product with a matrix of two columns. */
static bool run_lanes_across_entries(kn_nest *nest) {
    const kn_axis *axes = nest->stage->axes;
    int axis = inner_axis(nest);
    while (!axes[axis].role && axes[axis].extent < KN_TOTAL_LANES) axis--;
    if (axis == inner_axis(nest)) return false;
    kn_set_vector_axis(nest, axis, "the inner axis is too short for a vector");
    return true;
}

bool kn_run_lanes_across_rows(kn_nest *nest) {
    const kn_stage *stage = nest->stage;
    if (stage->segments) return run_lanes_across_entries(nest);
    int inner = inner_axis(nest), outer = inner - 1;
    int64_t extent = stage->axes[inner].extent;
    if (!is_worth_shaping(nest) || nest->is_irregular || extent > KN_MAX_UNROLL) return false;

    int lanes = kn_register_lanes(nest);
    while (outer >= 0 && stage->axes[outer].extent < KN_MAX(KN_MIN(lanes, 8), extent / 2)) outer--;
    if (outer < 0) return false;
    bool fills_vectors = extent % lanes == 0 && !stage->axes[inner].reduced;
    if (has_contiguous_rows(stage, inner) && (fills_vectors || rows_beat_shuffles(nest, outer, inner)))
        return false;
    if (extent >= lanes && !can_unroll(nest, inner)) return false;
    kn_set_vector_axis(nest, outer, "the inner axis is short");
    return true;
}

/* Each lane scans a row of its own, if the rows are short or must be taken point by point. */
bool kn_scan_across_rows(kn_nest *nest) {
    const kn_stage *stage = nest->stage;
    int inner = inner_axis(nest);
    if (!kn_scans(stage) || inner == 0 || !stage->axes[inner].reduced) return false;
    if (stage->axes[inner].extent >= 2 * KN_TOTAL_LANES && !kn_scans_singly(stage)) return false;
    kn_set_vector_axis(nest, inner - 1, "each lane scans a row");
    return true;
}

/* Lanes run along picked rows where they can, since across them each lane needs a load of its own. */
bool kn_run_lanes_across_picks(kn_nest *nest) {
    const kn_stage *stage = nest->stage;
    if (!is_worth_shaping(nest) || !nest->is_irregular) return false;
    int inner = inner_axis(nest), outer = inner - 1, lanes = kn_register_lanes(nest);
    int64_t extent = stage->axes[inner].extent;
    bool needs_full_vectors =
        stage->axes[inner].reduced || nest->cost > nest->schedule->thresholds->light_cost;
    bool has_ragged_gathers = extent < KN_MAX_UNROLL && extent % lanes && kn_has_indices_along(stage, inner);
    bool is_short = extent < KN_MAX_STEP || (extent < lanes && needs_full_vectors) || has_ragged_gathers;
    bool is_transposed = false;
    KN_EACH(access, stage->accesses) {
        if (!access->stores || nest->reduces || kn_crossing_axis(stage, access) == KN_NONE) continue;
        outer = kn_crossing_axis(stage, access);
        is_transposed = true;
    }
    if (!(is_short || is_transposed) || stage->axes[outer].extent < KN_MIN(lanes, extent)) return false;
    kn_set_vector_axis(nest, outer,
                       is_transposed ? "the result is transposed, so each lane fetches a row"
                                     : "the inner axis is short, so each lane has a row");
    return true;
}

/* Whether a loop over the axis rounds as its unrolled copies would. Both deal the points among chains, if the
 * inner axis is the only reduced one. */
static bool loop_rounds_alike(const kn_nest *nest, int axis) {
    return !kn_order_shows(nest->stage) ||
           (axis == inner_axis(nest) && kn_first_reduced_loop(nest) == kn_outer_loop(nest, axis));
}

/* A flexible schedule keeps the axis's loop, and its lanes then load one by one. It has the same tiles as the
 * exact one, since other stages' sums follow those. */
static bool unroll_unless_flexible(kn_nest *nest, int axis, const char *reason) {
    int64_t extent = nest->stage->axes[axis].extent;
    if (kn_may_leave_open(nest) && loop_rounds_alike(nest, axis)) {
        kn_note_loosened(nest, axis);
        kn_add_extent(&nest->schedule->unrolled, extent);
        nest->tile_wishes[axis].least = KN_MAX_UNROLL;
        nest->has_chains = kn_order_shows(nest->stage);
        if (nest->schedule->is_flexible) return false;
    }
    kn_unroll(nest, axis, (int)extent, reason);
    return true;
}

/* Picked rows that are too long to unroll still come a chunk at a time, and are transposed in registers. */
static bool unroll_by_chunks(kn_nest *nest, int inner) {
    const kn_stage *stage = nest->stage;
    if (nest->reduces || kn_must_visit_once(stage) || stage->axes[inner].extent <= KN_MAX_UNROLL)
        return false;
    KN_EACH(load, stage->accesses) {
        int chunk = KN_CHUNK_BYTES / kn_size(load->dtype);
        if (kn_row_axis(stage, load) != inner ||
            chunk * nest->cost > nest->schedule->thresholds->unrolled_cost)
            continue;
        kn_unroll(nest, inner, chunk, "each lane loads a chunk of its row");
        return true;
    }
    return false;
}

bool kn_unroll_inner_axis(kn_nest *nest) {
    int inner = inner_axis(nest);
    if (!is_worth_shaping(nest) || kn_vector_axis(nest) == inner) return false;
    if (!can_unroll(nest, inner)) return unroll_by_chunks(nest, inner);
    return unroll_unless_flexible(nest, inner, "each lane has a row");
}

/* A packed vector holds parts of several rows, so it cannot be reduced along a row. Nor can it be reduced
 * where the tail goes point by point. */
static bool can_pack(const kn_nest *nest, int outer, int inner) {
    const kn_stage *stage = nest->stage;
    if (nest->is_irregular || stage->axes[inner].reduced) return false;
    return !nest->reduces || (stage->axes[outer].reduced && !kn_must_visit_once(stage));
}

bool kn_pack_lanes(kn_nest *nest) {
    kn_loop *unrolled = kn_last_unrolled(nest);
    int outer = kn_vector_axis(nest), inner = inner_axis(nest);
    if (!unrolled || !can_pack(nest, outer, inner)) return false;
    int saved_shuffles = 0;
    KN_EACH(access, nest->stage->accesses) {
        if (moves_along_both(access, outer, inner))
            saved_shuffles += is_one_run(nest->stage, access, outer, inner) ? 1 : -1;
    }
    if (saved_shuffles <= 0) return false;
    unrolled->kind = KN_LOOP_PACKED;
    unrolled->reason = "vectors run on across the rows";
    return true;
}

/* For a long inner axis, with an operand that has a short one beneath it, as in `a + b.T` for b of (n, 3). */
bool kn_unroll_interleaved_axis(kn_nest *nest) {
    const kn_stage *stage = nest->stage;
    if (!is_worth_shaping(nest) || nest->is_irregular ||
        stage->axes[inner_axis(nest)].extent <= KN_MAX_UNROLL)
        return false;
    KN_EACH(access, stage->accesses) {
        int axis = kn_crossing_axis(stage, access);
        if (axis == KN_NONE || !can_unroll(nest, axis)) continue;
        return unroll_unless_flexible(nest, axis, "an operand is interleaved, and sorted in registers");
    }
    return false;
}

int kn_window_axis(const kn_nest *nest) {
    const kn_stage *stage = nest->stage;
    int along = kn_vector_axis(nest);
    for (int axis = along - 1; nest->reduces && !stage->axes[along].reduced && axis >= 0; axis--) {
        KN_EACH(access, stage->accesses) {
            if (access->buffer && stage->axes[axis].reduced && kn_slides_along(access, axis, along))
                return axis;
        }
    }
    return KN_NONE;
}

/* With its rows unrolled, all of a small window of two axes adds up in one block. A sum of products gains
 * more from fused multiply-adds. */
bool kn_unroll_window(kn_nest *nest) {
    const kn_stage *stage = nest->stage;
    if (!is_worth_shaping(nest) || nest->is_irregular || kn_copy_count(nest) > 1 ||
        kn_sums_products(stage->results.items, stage->terms.items))
        return false;
    int axis = kn_window_axis(nest);
    if (axis == KN_NONE || !can_unroll(nest, axis) ||
        kn_first_reduced_loop(nest) == kn_outer_loop(nest, axis))
        return false;
    kn_unroll(nest, axis, (int)stage->axes[axis].extent, "a row of a window");
    return true;
}
