/* Chooses the number of lanes. A vector may be several registers wide, which hides latency and the cost of
 * the loop, but takes longer to compile and leaves a longer tail.
 *
 * An exact schedule has the lanes that fit the extent best. A flexible one has lanes that suit the extent's
 * whole class, so that a new remainder needs no new kernel. */
#include "fuse/accumulator.h"
#include "fuse/fusion.h"
#include "schedule/rules.h"

/* Terms that only lead to indices do not count. They are few, and are scalars or soon taken apart. */
static int widest_size_in_lanes(const kn_nest *nest) {
    const kn_stage *stage = nest->stage;
    if (!nest->is_irregular || stage->segments) return kn_widest_size(stage);
    bool is_value[stage->terms.count];
    memset(is_value, 0, sizeof is_value);
    KN_EACH(result, stage->results) is_value[result->term] = true;
    int size = 1;
    for (size_t i = stage->terms.count; i-- > 0;) {
        const kn_term *term = &stage->terms.items[i];
        if (!is_value[i]) continue;
        size = KN_MAX(size, kn_size(term->dtype));
        for (int k = 0; term->kind == KN_TERM_OPERATION && k < kn_ops[term->op].arity; k++)
            is_value[term->args[k]] = true;
    }
    return size;
}

int kn_register_lanes(const kn_nest *nest) {
    return nest->schedule->machine->vector_bytes / widest_size_in_lanes(nest);
}

/* Narrows a vector until it fits in the extent, and its last step repeats few points. */
static int fit_to_extent(int lanes, int register_lanes, int64_t extent) {
    int64_t most_visited = kn_round_up(extent, register_lanes) + extent / 8;
    while (lanes > extent || (lanes > register_lanes && kn_round_up(extent, lanes) > most_visited))
        lanes /= 2;
    return lanes;
}

/* Dense stages */

/* Each lane stores for itself in any case. An index that comes out of a vector comes late, and holds up the
 * loads of the totals. */
static bool scatters_light_values(const kn_nest *nest) {
    const kn_stage *stage = nest->stage;
    const kn_access *store = &stage->accesses.items[stage->results.items[0].access];
    return stage->scatters && !stage->segments && kn_index_axes(stage, store) >> kn_vector_axis(nest) & 1 &&
           nest->cost <= nest->schedule->thresholds->light_cost;
}

/* Where each lane has an index of its own, many lanes only make more code. */
static int picking_lanes(const kn_nest *nest, int register_lanes) {
    enum { MOST_LANES = 16 };
    if (scatters_light_values(nest)) return MOST_LANES;
    bool is_costly = nest->cost * kn_copy_count(nest) > nest->schedule->thresholds->widened_cost / 4;
    return KN_MIN(register_lanes * (is_costly ? 1 : 2), MOST_LANES);
}

static int registers_at_once(const kn_nest *nest) {
    const kn_thresholds *thresholds = nest->schedule->thresholds;
    int axis = kn_vector_axis(nest), cost = nest->cost * kn_copy_count(nest);
    /* A whole row of results stays in registers while picked rows go by. With rows from the cache, fewer
     * registers would leave each addition waiting for the last. */
    bool keeps_row = nest->reduces && !nest->stage->axes[axis].reduced;
    if (keeps_row && (nest->is_irregular || kn_reloads_its_rows(nest)) && cost <= 2 * thresholds->light_cost)
        return 8;
    if (cost <= thresholds->light_cost) return 4;
    int64_t affordable = thresholds->widened_cost / (nest->points > thresholds->small_points ? 1 : 8);
    return (int)KN_MIN(kn_power_of_two_below(affordable / cost), 4);
}

/* Narrows a vector until the blocks of the reductions take at most half of the registers, or one each. */
static int fit_to_registers(const kn_nest *nest, int lanes, int register_lanes) {
    const kn_machine *machine = nest->schedule->machine;
    const kn_stage *stage = nest->stage;
    int lane_bytes = 0, widest = machine->vector_bytes / register_lanes;
    KN_EACH(result, stage->results) {
        if (!result->reduces) continue;
        kn_accumulator a = kn_accumulator_of(result, stage->terms.items);
        lane_bytes += kn_size(a.block_dtype) + kn_size(a.has_exponent ? a.block_dtype : a.position_dtype);
        widest = KN_MAX(widest, kn_size(a.block_dtype));
    }
    for (int at = nest->first_body; at < nest->loop_count - 1; at++) {
        if (!kn_is_reduced_loop(nest, at)) lane_bytes *= (int)nest->loops[at].size;
    }
    int room = machine->vector_bytes * machine->vector_registers / 2;
    while (lanes * widest > machine->vector_bytes && lanes * lane_bytes > room) lanes /= 2;
    return lanes;
}

/* Of the dtypes of its operands that are not scalars. */
static int narrowest_size(const kn_stage *stage) {
    int size = kn_widest_size(stage);
    KN_EACH(access, stage->accesses) {
        if (access->buffer && kn_footprint(stage, access) > kn_size(access->dtype))
            size = KN_MIN(size, kn_size(access->dtype));
    }
    return size;
}

/* The lanes for an axis that is long. */
static int widest_lanes(const kn_nest *nest, int register_lanes) {
    int copies = kn_copy_count(nest);
    bool has_picking_lanes = nest->is_irregular && kn_has_indices_along(nest->stage, kn_vector_axis(nest));
    /* The copies of a window's row all add to the same registers. */
    bool unrolls_window = copies > 1 && kn_last_unrolled(nest)->axis == kn_window_axis(nest);
    int registers =
        unrolls_window ? KN_MIN(registers_at_once(nest), 4) : KN_MAX(registers_at_once(nest) / copies, 1);
    int lanes = has_picking_lanes ? picking_lanes(nest, register_lanes)
                                  : KN_MIN(register_lanes * registers, KN_VECTOR_POINTS);
    lanes = fit_to_registers(nest, lanes, register_lanes);
    /* Rows are transposed into lanes in squares of a chunk. */
    if (copies > 1 && !kn_is_packed(nest))
        lanes = KN_MAX(lanes, KN_CHUNK_BYTES / narrowest_size(nest->stage));
    return lanes;
}

typedef struct lane_choice {
    int lanes, narrow_lanes;
    bool takes_any_tile;
} lane_choice;

/* What the lanes of one stage are chosen from */
typedef struct lane_facts {
    int widest, in_register;
    int narrow;                /* a register, but enough for a total */
    bool is_cut;               /* into tiles, of which only the last has a remainder */
    int64_t shortest, longest; /* of the tiles along the vector axis */
} lane_facts;

/* From this many whole steps on, the widest lanes fit any extent well. */
enum { MANY_STEPS = 8 };

static lane_choice fitted_lanes(lane_facts f) {
    return (lane_choice){fit_to_extent(f.widest, f.in_register, f.shortest)};
}

static lane_choice wide_then_narrow(int lanes, int narrow_lanes) {
    return (lane_choice){lanes, narrow_lanes < lanes ? narrow_lanes : 0};
}

static lane_choice lanes_for_any_tile(int lanes) {
    lane_choice choice = wide_then_narrow(lanes, KN_TOTAL_LANES);
    choice.takes_any_tile = true;
    return choice;
}

/* The classes are long extents, those that fill a register, and a few kinds of short ones. */
static lane_choice lanes_for_class(lane_facts f) {
    if (f.shortest >= (f.is_cut ? 1 : MANY_STEPS) * (int64_t)f.widest) return (lane_choice){f.widest};
    if (f.shortest >= f.narrow) return wide_then_narrow(f.widest, f.narrow);
    int lanes = 1;
    while (4 * (int64_t)lanes <= f.shortest) lanes *= 4;
    return (lane_choice){lanes};
}

/* Two steps add up alike side by side or in turn, unless the second one's products go unrounded. */
static bool may_pair_steps(const kn_stage *stage) {
    KN_EACH(result, stage->results) {
        if (kn_sums_products(result, stage->terms.items)) return false;
    }
    return true;
}

/* Where the lanes decide the order of a reduction, both schedules must agree on it. So the exact one only
 * leaves out the steps that it would never take. Narrow steps are for rows of a few steps alone, since they
 * lengthen a chain of additions. */
static lane_choice lanes_that_keep_order(const kn_nest *nest, lane_facts f, bool is_flexible) {
    if (nest->points < f.in_register) return (lane_choice){1};
    if (f.shortest < f.narrow || f.is_cut || f.longest >= MANY_STEPS * (int64_t)f.widest)
        return fitted_lanes(f);
    if (is_flexible) return lanes_for_class(f);
    if (f.longest % f.widest == 0) return (lane_choice){f.widest};
    bool is_one_pair = f.longest == 2 * (int64_t)f.narrow && may_pair_steps(nest->stage);
    if (f.longest < f.widest) return (lane_choice){is_one_pair ? 2 * f.narrow : f.narrow};
    return lanes_for_class(f);
}

/* Whether the lanes run along an axis whose tiles are cut to suit other stages, as those of a value for each
 * row do. Such a tile may have any length, from one point on. */
static bool follows_other_stages(const kn_nest *nest) {
    const kn_axis *axis = &nest->stage->axes[kn_vector_axis(nest)];
    if (axis->shared == KN_NONE || axis->reduced) return false;
    const kn_nest *main = kn_main_nest(nest->schedule);
    return nest->points <= main->points / 2 && main->stage->axes[kn_vector_axis(main)].shared != axis->shared;
}

/* The lanes of a scan add up as a tree, so they decide its rounding. They follow from the dtype alone. */
static lane_choice lanes_along_scan(const kn_nest *nest, lane_facts f) {
    return kn_scans_singly(nest->stage) ? (lane_choice){1}
                                        : lanes_for_any_tile(KN_MIN(2 * f.in_register, KN_MAX_UNROLL));
}

static lane_choice dense_lanes(const kn_nest *nest, lane_facts f, bool is_flexible) {
    bool is_reduced = nest->stage->axes[kn_vector_axis(nest)].reduced;
    if (is_reduced && kn_scans(nest->stage)) return lanes_along_scan(nest, f);
    /* Narrow steps suit no unrolled body, and along a reduced axis they must be inside the block. */
    if (kn_copy_count(nest) > 1 || (is_reduced && kn_block_axis(nest) != kn_vector_axis(nest)))
        return fitted_lanes(f);
    if (is_reduced && kn_order_shows(nest->stage)) return lanes_that_keep_order(nest, f, is_flexible);
    bool is_tiny = nest->points < nest->schedule->thresholds->short_axis_points;
    if (follows_other_stages(nest)) return lanes_for_any_tile(f.widest);
    /* Fewer chains of additions would cost more than the points that the last step repeats. */
    bool waits_for_additions =
        kn_goes_down_columns(nest) && nest->cost <= nest->schedule->thresholds->light_cost / 2;
    if (!is_flexible && !nest->is_irregular && waits_for_additions)
        return (lane_choice){(int)KN_MIN(f.widest, kn_power_of_two_below(f.shortest))};
    if (!is_flexible) return fitted_lanes(f);
    if (is_tiny) return lanes_for_any_tile(f.in_register);
    if (!kn_may_leave_open(nest)) return f.shortest < f.narrow ? fitted_lanes(f) : lanes_for_class(f);
    /* Where each lane loads for itself, more than a register of them would gain nothing. */
    if (kn_crosses_short_rows(nest)) f.widest = f.narrow;
    return lanes_for_class(f);
}

static lane_choice choose_dense_lanes(kn_nest *nest, int register_lanes) {
    int axis = kn_vector_axis(nest);
    int widest = widest_lanes(nest, register_lanes);
    lane_facts facts = {.widest = widest,
                        .in_register = register_lanes,
                        .narrow = KN_MIN(KN_MAX(register_lanes, KN_TOTAL_LANES), widest),
                        .is_cut = kn_task_loop(nest, axis) != NULL,
                        .shortest = kn_shortest_tile(nest, axis),
                        .longest = kn_longest_tile(nest, axis)};
    lane_choice exact = dense_lanes(nest, facts, false), flexible = dense_lanes(nest, facts, true);
    if (exact.lanes != flexible.lanes || exact.narrow_lanes != flexible.narrow_lanes ||
        exact.takes_any_tile != flexible.takes_any_tile)
        kn_note_loosened(nest, axis);
    return nest->schedule->is_flexible ? flexible : exact;
}

/* Stages over a sparse matrix */

static int lanes_along_entries(const kn_nest *nest, int register_lanes) {
    const kn_thresholds *thresholds = nest->schedule->thresholds;
    const kn_stage *stage = nest->stage;
    bool is_light = nest->cost <= thresholds->light_cost;
    if (stage->scatters && is_light) return 1; /* it stores lane by lane in any case */
    bool has_picking_lanes = kn_has_indices_along(stage, kn_vector_axis(nest));
    if (has_picking_lanes && !kn_is_ragged(stage)) return picking_lanes(nest, register_lanes);
    if (has_picking_lanes && is_light && kn_has_even_short_rows(thresholds, stage->segments)) return 1;
    int registers = is_light && !nest->reduces ? 4 : 2;
    if (has_picking_lanes || nest->cost > thresholds->widened_cost / 4) registers = 1;
    int lanes = register_lanes * registers;
    if (!kn_is_ragged(stage)) return lanes;
    /* Each row ends with a partial vector. Several registers need long rows, and one may be half empty. */
    int64_t mean = stage->segments->entries / stage->segments->count;
    while (lanes > KN_TOTAL_LANES && lanes > (lanes > register_lanes ? mean / 8 : 2 * mean)) lanes /= 2;
    return lanes;
}

static int lanes_along_dense_rows(const kn_nest *nest, int register_lanes) {
    const kn_axis *axis = &nest->stage->axes[kn_vector_axis(nest)];
    int registers = nest->cost <= nest->schedule->thresholds->light_cost ? 4 : 1;
    /* A whole row of results stays in registers while the entries go by. */
    if (nest->reduces && !axis->reduced && nest->stage->results.count == 1) registers = 8;
    return fit_to_extent(KN_MIN(register_lanes * registers, KN_VECTOR_POINTS), register_lanes, axis->extent);
}

static int sparse_lanes(kn_nest *nest, int register_lanes) {
    kn_loop *vector = &nest->loops[nest->loop_count - 1];
    switch (nest->stage->axes[vector->axis].role) {
    case KN_ROLE_ROWS: vector->reason = "one value for each row"; return register_lanes;
    case KN_ROLE_ENTRIES:
        vector->reason = kn_is_ragged(nest->stage) ? "as wide as the rows' mean length allows"
                                                   : "it needs no rows, so vectors run on across them";
        return lanes_along_entries(nest, register_lanes);
    default:
        vector->reason = "each entry has a whole row of a dense operand";
        return lanes_along_dense_rows(nest, register_lanes);
    }
}

bool kn_widen_vectors(kn_nest *nest) {
    int register_lanes = kn_register_lanes(nest);
    lane_choice choice = nest->stage->segments
                             ? (lane_choice){KN_MIN(sparse_lanes(nest, register_lanes), KN_VECTOR_POINTS)}
                             : choose_dense_lanes(nest, register_lanes);
    kn_set_lanes(nest, choice.lanes, choice.narrow_lanes);
    nest->takes_any_tile = choice.takes_any_tile;
    nest->takes_lanes_singly = scatters_light_values(nest);
    return choice.lanes > 1;
}
