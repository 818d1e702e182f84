/* Chooses the axis that a stage's lanes run along, the axis that it unrolls, and the number of lanes. */
#include "kernel/accumulator.h"
#include "plan/stage.h"

static int native_lanes(const kn_planner *p, const kn_stage *stage) {
    return kn_vector_bytes(p->request->target) / kn_widest_size(stage);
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

static bool can_unroll(const kn_stage *stage, int axis) {
    const kn_axis *a = &stage->axes[axis];
    return a->extent <= KN_MAX_COPIES && !a->parts.count && a->extent * kn_cost(stage) <= KN_UNROLLED_COST;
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

static void vectorize_around_short_axis(const kn_planner *p, kn_stage *stage) {
    int inner = stage->rank - 1, outer = inner - 1;
    int64_t extent = stage->axes[inner].extent, lanes = native_lanes(p, stage);
    while (outer >= 0 && stage->axes[outer].extent < KN_MAX(KN_MIN(lanes, 8), extent / 2)) outer--;
    if (outer < 0) return;
    bool is_contiguous = true;
    KN_EACH(access, stage->accesses)
        is_contiguous &= !access->buffer || llabs(access->strides[inner]) <= kn_size(access->dtype);
    bool fills_vectors = extent % lanes == 0 && !stage->axes[inner].reduced && is_contiguous;
    if (fills_vectors) return;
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

void kn_choose_vector_axis(const kn_planner *p, kn_stage *stage) {
    stage->schedule = (kn_schedule){.vector_axis = stage->rank - 1, .unrolled_axis = KN_NONE, .copies = 1};
    stage->why_vector =
        p->request->general ? "the general plan takes the last axis" : "its strides are the shortest";
    if (p->request->general || stage->rank < 2 || kn_point_count(stage) < KN_SHORT_AXIS_POINTS) return;
    if (stage->fills_panel) {
        const kn_access *load = stage->accesses.items;
        unroll(stage, kn_crossing_axis(stage, load),
               KN_MIN(KN_MAX_COPIES, KN_LINE_BYTES / kn_size(load->dtype)),
               "an operand is transposed, in registers, into a panel");
    } else if (stage->axes[stage->rank - 1].extent <= KN_MAX_COPIES) {
        vectorize_around_short_axis(p, stage);
    } else {
        unroll_crossing_axis(stage);
    }
}

static int state_bytes(const kn_stage *stage) {
    int bytes = 0;
    KN_EACH(result, stage->results) {
        kn_accumulator a = kn_accumulator_of(result, stage->terms.items);
        bytes += result->reduces ? kn_size(a.block_dtype) + kn_size(a.position_dtype) : 0;
    }
    return bytes;
}

/* Several registers at once hide latency and the cost of the loop, until the registers run out. */
static int preferred_lanes(const kn_planner *p, const kn_stage *stage) {
    enum { LIGHT_COST = 8, HEAVY_COST = 100 };
    const kn_schedule *schedule = &stage->schedule;
    kn_target target = p->request->target;
    int native = native_lanes(p, stage), cost = kn_cost(stage) * schedule->copies;
    if (p->request->general) return KN_MIN(native, 8);
    int registers = cost <= LIGHT_COST ? 4 : cost <= HEAVY_COST ? 2 : 1;
    int lanes = KN_MIN(native * KN_MAX(registers / schedule->copies, 1), KN_MAX_LANES);
    while (lanes > native &&
           lanes * state_bytes(stage) > kn_vector_bytes(target) * kn_vector_registers(target) / 3)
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
