/* Chooses the axis that a stage's lanes run along, the axis that it unrolls, and the number of lanes. */
#include "fuse/stage.h"
#include "kernel/accumulator.h"

/* An index that is the same in every lane is a scalar, however wide. */
static int widest_in_lanes(const kn_stage *stage) {
    if (!kn_is_irregular(stage) || stage->rank == 0) return kn_widest_size(stage);
    uint64_t varies[stage->terms.count];
    kn_term_axes(stage, varies);
    int size = 1;
    KN_EACH(term, stage->terms) {
        if (varies[term - stage->terms.items] >> stage->schedule.vector_axis & 1)
            size = KN_MAX(size, kn_size(term->dtype));
    }
    KN_EACH(result, stage->results) size = KN_MAX(size, kn_size(stage->terms.items[result->term].dtype));
    return size;
}

static int native_lanes(const kn_planner *p, const kn_stage *stage) {
    return kn_machine_of(p->request->target)->vector_bytes /
           (p->request->general ? kn_widest_size(stage) : widest_in_lanes(stage));
}

static int narrowest_size(const kn_stage *stage) {
    int size = kn_widest_size(stage);
    KN_EACH(access, stage->accesses) {
        if (access->buffer && kn_footprint(stage, access) > kn_size(access->dtype))
            size = KN_MIN(size, kn_size(access->dtype));
    }
    return size;
}

static void unroll(kn_stage *stage, int axis, int64_t copies, const char *why) {
    stage->schedule.unrolled_axis = axis;
    stage->schedule.copies = (int)copies;
    stage->why_vector = why;
}

/* Tiles are chosen later, and leave room for an unrolled axis. But the parts of a split reduction are fixed
 * already, and they cut every stage of its kernel. This is the shortest part, or else the whole extent. */
static int64_t shortest_part(const kn_stage *stage, int axis) {
    const kn_axis *own = &stage->axes[axis];
    const kn_stage *last = stage->kernel->stages.items[stage->kernel->stages.count - 1];
    if (own->shared == KN_NONE) return own->extent;
    kn_cut parts = last->axes[kn_shared_axis(last, own->shared)].parts;
    return parts.count ? KN_MIN(parts.extent, parts.last_extent) : own->extent;
}

static bool can_unroll(const kn_stage *stage, int axis) {
    int64_t extent = stage->axes[axis].extent;
    return extent <= KN_MAX_COPIES && shortest_part(stage, axis) == extent &&
           extent * kn_cost(stage) <= KN_UNROLLED_COST;
}

/* Reads up to a line along the axis on which the operand is contiguous. */
static void unroll_into_panel(kn_stage *stage) {
    const kn_access *load = stage->accesses.items;
    int axis = kn_crossing_axis(stage, load);
    int64_t copies = KN_MIN(KN_MAX_COPIES, KN_LINE_BYTES / kn_size(load->dtype));
    unroll(stage, axis, KN_MIN(copies, kn_power_of_two_below(shortest_part(stage, axis))),
           "an operand is transposed, in registers, into a panel");
}

/* Whether lanes in memory order save more shuffles than they cost. */
static bool gains_from_packing(const kn_stage *stage, int outer, int inner) {
    if (stage->axes[inner].reduced || (kn_reduces(stage) && (!stage->axes[outer].reduced || stage->in_place)))
        return false;
    int gain = 0;
    KN_EACH(access, stage->accesses) {
        int64_t size = kn_size(access->dtype), along = access->strides[inner],
                across = access->strides[outer];
        if (access->buffer && along && across)
            gain += along == size && across == size * stage->axes[inner].extent ? 1 : -1;
    }
    return gain > 0;
}

/* Rows that are not one run of memory must be loaded one by one in any case. */
static bool rows_beat_shuffles(const kn_stage *stage, int outer, int inner) {
    int64_t extent = stage->axes[inner].extent;
    if (kn_reduces(stage) || kn_cost(stage) > KN_LIGHT_COST || extent < KN_MAX_STEP) return false;
    KN_EACH(access, stage->accesses) {
        int64_t size = kn_size(access->dtype), along = access->strides[inner],
                across = access->strides[outer];
        if (access->buffer && along && across && (along != size || across != size * extent)) return true;
    }
    return false;
}

static void vectorize_around_short_axis(const kn_planner *p, kn_stage *stage) {
    int inner = stage->rank - 1, outer = inner - 1;
    int64_t extent = stage->axes[inner].extent, lanes = native_lanes(p, stage);
    while (outer >= 0 && stage->axes[outer].extent < KN_MAX(KN_MIN(lanes, 8), extent / 2)) outer--;
    if (outer < 0) return;
    bool is_contiguous = true;
    KN_EACH(access, stage->accesses)
        is_contiguous &= !access->buffer || llabs(access->strides[inner]) <= kn_size(access->dtype);
    bool fills_vectors = extent % lanes == 0 && !stage->axes[inner].reduced && is_contiguous;
    if (fills_vectors || (is_contiguous && rows_beat_shuffles(stage, outer, inner))) return;
    if (can_unroll(stage, inner)) {
        stage->schedule.vector_axis = outer;
        stage->schedule.packed = gains_from_packing(stage, outer, inner);
        unroll(stage, inner, extent,
               stage->schedule.packed ? "the inner axis is short, so vectors run on across its rows"
                                      : "the inner axis is short, so it is unrolled and each lane has a row");
    } else if (extent < lanes) {
        stage->schedule.vector_axis = outer;
        stage->why_vector = "the inner axis is too short for a vector, and the work too costly to unroll";
    }
}

static void unroll_crossing_axis(kn_stage *stage) {
    KN_EACH(access, stage->accesses) {
        int axis = kn_crossing_axis(stage, access);
        if (axis != KN_NONE && can_unroll(stage, axis)) {
            unroll(stage, axis, stage->axes[axis].extent,
                   "an operand is interleaved, and sorted in registers");
            return;
        }
    }
}

/* Lanes run along picked rows where they can, since across them each lane needs a load of its own. */
static void vectorize_gather(const kn_planner *p, kn_stage *stage) {
    int inner = stage->rank - 1, lanes = native_lanes(p, stage), outer = inner - 1;
    int64_t extent = stage->axes[inner].extent;
    const char *why = NULL;
    bool wastes_lanes = extent < lanes && (stage->axes[inner].reduced || kn_cost(stage) > KN_LIGHT_COST);
    if (extent < KN_MAX_STEP || wastes_lanes ||
        (extent < KN_MAX_COPIES && extent % lanes && kn_has_indices_along(stage, inner)))
        why = "the inner axis is short, so each lane has a row";
    KN_EACH(access, stage->accesses) {
        if (!access->stores || kn_reduces(stage) || kn_crossing_axis(stage, access) == KN_NONE) continue;
        outer = kn_crossing_axis(stage, access);
        why = "the result is transposed, so each lane fetches a row";
    }
    if (!why || stage->axes[outer].extent < KN_MIN(lanes, extent)) return;
    stage->schedule.vector_axis = outer;
    stage->why_vector = why;
    if (can_unroll(stage, inner)) unroll(stage, inner, extent, why);
}

void kn_choose_vector_axis(const kn_planner *p, kn_stage *stage) {
    stage->schedule = (kn_schedule){.vector_axis = stage->rank - 1, .unrolled_axis = KN_NONE, .copies = 1};
    stage->why_vector =
        p->request->general ? "the general plan takes the last axis" : "its strides are the shortest";
    /* A panel of a broadcast operand may be far smaller than the stage that it serves. */
    bool is_small = kn_point_count(stage) < KN_SHORT_AXIS_POINTS && !stage->fills_panel;
    if (p->request->general || stage->rank < 2 || is_small) return;
    if (kn_is_irregular(stage)) {
        vectorize_gather(p, stage);
    } else if (stage->fills_panel) {
        unroll_into_panel(stage);
    } else if (stage->axes[stage->rank - 1].extent <= KN_MAX_COPIES) {
        vectorize_around_short_axis(p, stage);
    } else {
        unroll_crossing_axis(stage);
    }
}

/* The accumulators' bytes for one lane. `widest` gets the size of the widest. */
static int state_bytes(const kn_stage *stage, int *widest) {
    int bytes = 0, unrolled = stage->schedule.unrolled_axis;
    KN_EACH(result, stage->results) {
        kn_accumulator a = kn_accumulator_of(result, stage->terms.items);
        if (!result->reduces) continue;
        bytes += kn_size(a.block_dtype) + kn_size(a.has_exponent ? a.block_dtype : a.position_dtype);
        *widest = KN_MAX(*widest, kn_size(a.block_dtype));
    }
    return unrolled == KN_NONE || stage->axes[unrolled].reduced ? bytes : bytes * stage->schedule.copies;
}

/* Several registers at once hide latency and the cost of the loop, but take longer to compile. */
static int registers_at_once(const kn_stage *stage) {
    int cost = kn_cost(stage) * stage->schedule.copies;
    int axis = stage->schedule.vector_axis;
    if (kn_has_indices_along(stage, axis)) return cost > KN_WIDENED_COST / 4 ? 1 : 2;
    /* A whole row of results stays in registers while the picked rows go by. */
    if (kn_is_irregular(stage) && kn_reduces(stage) && !stage->axes[axis].reduced &&
        cost <= 2 * KN_LIGHT_COST)
        return 8;
    if (cost <= KN_LIGHT_COST) return 4;
    int affordable = kn_point_count(stage) > KN_SMALL_POINTS ? KN_WIDENED_COST : KN_WIDENED_COST / 8;
    return (int)KN_MIN(kn_power_of_two_below(affordable / cost), 4);
}

static int preferred_lanes(const kn_planner *p, const kn_stage *stage) {
    const kn_schedule *schedule = &stage->schedule;
    int vector_bytes = kn_machine_of(p->request->target)->vector_bytes, native = native_lanes(p, stage);
    if (p->request->general) return KN_MIN(native, 8);
    int lanes = KN_MIN(native * KN_MAX(registers_at_once(stage) / schedule->copies, 1), KN_MAX_LANES);
    int widest = vector_bytes / native, state = state_bytes(stage, &widest);
    while (lanes * widest > vector_bytes &&
           lanes * state > vector_bytes * kn_machine_of(p->request->target)->vector_registers / 2)
        lanes /= 2;
    if (schedule->copies > 1 && !schedule->packed)
        lanes = KN_MAX(lanes, KN_CHUNK_BYTES / narrowest_size(stage));
    return lanes;
}

void kn_choose_lanes(const kn_planner *p, kn_stage *stage) {
    kn_schedule *schedule = &stage->schedule;
    schedule->lanes = stage->rank ? preferred_lanes(p, stage) : 1;
    if (!stage->rank || p->request->general) return;
    /* The last vector repeats points, which should be few. */
    int64_t extent = stage->axes[schedule->vector_axis].least;
    int native = native_lanes(p, stage);
    while (schedule->lanes > extent ||
           (schedule->lanes > native &&
            kn_round_up(extent, schedule->lanes) > kn_round_up(extent, native) + extent / 8))
        schedule->lanes /= 2;
    schedule->packed &= schedule->lanes > 1;
}
