/* On many CPUs, memory serves several far-apart *streams* faster than one. So a large reduction cuts an axis
 * of its tile into a few equal parts, and takes a short *turn* from each in a *round*:
 *
 *     reduce i0 in rounds of 64 from each stream
 *       reduce i0 across 8 streams
 *         reduce i0 in vectors of 32
 *
 * How many of the streams really take turns is a tactic, and the others wait until those are done. Each
 * stream has totals of its own, so the results do not depend on that number. */
#include "schedule/rules.h"

bool kn_has_streams(const kn_nest *nest) {
    for (int at = nest->first_stepping; at < nest->first_body; at++) {
        if (nest->loops[at].kind == KN_LOOP_STREAMS) return true;
    }
    return false;
}

/* An operand that is stored, or is in the cache already, gains nothing from streams. */
static bool only_loads_much(const kn_stage *stage) {
    int64_t main_bytes = kn_footprint(stage, kn_main_access(stage));
    KN_EACH(access, stage->accesses) {
        bool is_large = access->buffer && kn_footprint(stage, access) >= main_bytes / 2;
        if (is_large && (access->stores || kn_is_in_scratch(access))) return false;
    }
    return true;
}

static bool is_long_run(const kn_nest *nest, int64_t bytes) {
    return bytes >= nest->schedule->thresholds->run_bytes / 2;
}

/* The outermost axis along which each stream would be a long run of memory, or KN_NONE. */
static int stream_axis(const kn_nest *nest, int64_t streams) {
    const kn_access *main = kn_main_access(nest->stage);
    for (int at = nest->first_stepping; at < nest->first_body; at++) {
        int axis = nest->loops[at].axis;
        if (!main->strides[axis]) continue;
        if (is_long_run(nest, kn_shortest_tile(nest, axis) / streams * kn_bytes_inside(nest, axis)))
            return axis;
    }
    return KN_NONE;
}

/* The points along an axis that one turn takes. Costly work takes longer turns, to update totals less often.
 */
static int64_t turn_points(const kn_nest *nest, int axis) {
    const kn_thresholds *thresholds = nest->schedule->thresholds;
    int64_t bytes = thresholds->turn_bytes * (nest->cost > thresholds->light_cost ? 2 : 1);
    int64_t points = kn_power_of_two_below(bytes / kn_bytes_inside(nest, axis));
    int64_t step = axis == kn_vector_axis(nest) ? kn_lane_count(nest) : 1;
    points = KN_MAX(points, step);
    return axis == kn_block_axis(nest) ? KN_MIN(points, kn_block_limit(nest) * step) : points;
}

static kn_loop rounds_loop(int axis, int64_t size, int64_t streams) {
    return (kn_loop){KN_LOOP_ROUNDS, axis, size, KN_TAIL_SHORT, streams};
}

static kn_loop streams_loop(int axis, int64_t size, int64_t streams) {
    return (kn_loop){
        KN_LOOP_STREAMS, axis,    size,
        KN_TAIL_SHORT,   streams, .reason = "memory serves several far-apart streams faster than one"};
}

/* Puts the loop over streams outside the point loop at `at`, which a turn of one point makes needless. */
static void insert_streams(kn_nest *nest, int at, int64_t size, int64_t streams) {
    kn_insert_loop(nest, at, streams_loop(nest->loops[at].axis, size, streams));
    if (size == 1) kn_remove_loop(nest, at + 1);
}

/* The streams run along the block's axis, and each turn is a block. */
static void stream_blocks(kn_nest *nest, int axis, int64_t size, int64_t streams) {
    int outer = kn_outer_loop(nest, axis);
    if (kn_is_block_loop(&nest->loops[outer])) kn_remove_loop(nest, outer);
    kn_insert_loop(nest, outer, streams_loop(axis, size, streams));
    kn_insert_loop(nest, outer, rounds_loop(axis, size, streams));
}

/* Each stream is a run of rows that are longer than a turn. So the rows take turns block by block. */
static void stream_across_rows(kn_nest *nest, int axis, int64_t streams) {
    int block_axis = kn_block_axis(nest), streams_at = nest->first_body - 1;
    int64_t turn = turn_points(nest, block_axis);
    nest->loops[kn_outer_loop(nest, axis)] = rounds_loop(axis, 1, streams);
    kn_insert_loop(nest, streams_at, streams_loop(axis, 1, streams));
    if (kn_longest_tile(nest, block_axis) <= 2 * turn) return;
    kn_loop *outer = &nest->loops[kn_outer_loop(nest, block_axis)];
    if (kn_is_block_loop(outer))
        outer->size = turn;
    else
        kn_insert_loop(
            nest, streams_at,
            (kn_loop){KN_LOOP_SERIAL, block_axis, turn, KN_TAIL_SHORT, .reason = "a turn from each row"});
}

/* Rounds have no slots among the totals, so those of a kept axis must be outside them. */
static void lift_rounds(kn_nest *nest, int axis) {
    int rounds_at = kn_outer_loop(nest, axis), totals_at = kn_first_reduced_loop(nest);
    if (!nest->stage->axes[axis].reduced && rounds_at > totals_at) kn_move_loop(nest, rounds_at, totals_at);
}

/* A block that goes down columns reads its rows side by side. Long rows are streams already. Short ones share
 * their pages, which misleads the hardware's prefetcher, so the block takes its rows from far apart instead.
 */
static bool draw_rows_from_streams(kn_nest *nest) {
    int axis = kn_block_axis(nest), outer = kn_outer_loop(nest, axis), block_at = nest->first_body - 1;
    int64_t streams = nest->schedule->thresholds->rows_at_once, row_bytes = kn_bytes_inside(nest, axis);
    if (!kn_is_block_loop(&nest->loops[outer]) || is_long_run(nest, row_bytes) ||
        !is_long_run(nest, kn_shortest_tile(nest, axis) / streams * row_bytes))
        return false;
    int64_t size = KN_MIN(turn_points(nest, axis), kn_power_of_two_below(KN_MAX_CHAIN / streams));
    nest->loops[outer] = rounds_loop(axis, size, streams);
    insert_streams(nest, block_at, size, streams);
    kn_find_staging(nest, KN_STAGING_BLOCK)->loop = block_at;
    return true;
}

/* A block that may stop early does so sooner in a single stream. */
bool kn_read_in_streams(kn_nest *nest) {
    const kn_schedule *schedule = nest->schedule;
    if (!kn_reads_from_memory(schedule) || schedule->rereads_tiles || !nest->reduces || nest->is_irregular ||
        kn_find_staging(nest, KN_STAGING_BLOCK)->stops_early || !only_loads_much(nest->stage))
        return false;
    if (kn_goes_down_columns(nest)) return draw_rows_from_streams(nest);
    int64_t streams = schedule->thresholds->stream_count;
    int axis = streams > 1 ? stream_axis(nest, streams) : KN_NONE;
    if (axis == KN_NONE) return false;

    int64_t size = turn_points(nest, axis);
    if (axis == kn_block_axis(nest)) {
        stream_blocks(nest, axis, size, streams);
    } else if (size == 1 && kn_block_axis(nest) == kn_vector_axis(nest)) {
        stream_across_rows(nest, axis, streams);
    } else {
        int at = kn_outer_loop(nest, axis);
        kn_insert_loop(nest, at, rounds_loop(axis, size, streams));
        insert_streams(nest, at + 1, size, streams);
    }
    lift_rounds(nest, axis);
    return true;
}
