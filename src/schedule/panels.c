/* The loops of a stage that fills a panel (fuse/panels.c). Its lanes run along the panel's rows. It unrolls
 * the axis along which the operand is contiguous, so each lane reads up to a cache line, and the lines are
 * transposed in registers. */
#include "schedule/rules.h"

bool kn_transpose_in_registers(kn_nest *nest) {
    const kn_stage *stage = nest->stage;
    if (!stage->fills_panel) return false;
    const kn_access *load = &stage->accesses.items[0];
    while (kn_crossing_axis(stage, load) == KN_NONE) load++;
    int axis = kn_crossing_axis(stage, load);
    int64_t line_points = KN_MIN(KN_MAX_UNROLL, KN_LINE_BYTES / kn_size(load->dtype));
    /* The part of a split reduction may be shorter than that. */
    int64_t copies = KN_MIN(line_points, kn_power_of_two_below(kn_shortest_tile(nest, axis)));
    kn_unroll(nest, axis, (int)copies, "an operand is transposed, in registers, into a panel");
    int steps = kn_outer_loop(nest, axis);
    if (steps != KN_NONE) kn_move_loop(nest, steps, nest->first_body - 1);

    const kn_thresholds *thresholds = nest->schedule->thresholds;
    int size = kn_widest_size(stage);
    nest->tile_wishes[kn_vector_axis(nest)].least =
        KN_MIN(thresholds->panel_write_bytes / size, thresholds->panel_points);
    nest->tile_wishes[axis].wanted = KN_MIN(thresholds->panel_read_bytes / size, thresholds->panel_points);
    return true;
}
