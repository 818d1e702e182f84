#include "schedule/rules.h"

static void apply_to(kn_nest *nest, kn_rule rule, bool (*rewrite)(kn_nest *)) {
    if (nest->stage->rank > 0 && !nest->has_register_block && rewrite(nest))
        nest->stage->rules |= kn_rule_bit(rule);
}

/* Applies an optional rule to each nest, and notes where it has fired. */
static void try_rule(kn_schedule *schedule, kn_rule rule, bool (*rewrite)(kn_nest *)) {
    if (!kn_allows(schedule->tuning, rule)) return;
    KN_EACH(nest, schedule->nests) apply_to(nest, rule, rewrite);
}

/* The same for a rule that changes the order in which points are visited. */
static void try_reordering(kn_schedule *schedule, kn_rule rule, bool (*rewrite)(kn_nest *)) {
    if (!kn_allows(schedule->tuning, rule)) return;
    KN_EACH(nest, schedule->nests) {
        if (!kn_keeps_order(nest->stage)) apply_to(nest, rule, rewrite);
    }
}

static void try_kernel_rule(kn_schedule *schedule, kn_rule rule, bool (*rewrite)(kn_schedule *)) {
    if (!kn_allows(schedule->tuning, rule) || !rewrite(schedule)) return;
    KN_EACH(nest, schedule->nests) nest->stage->rules |= kn_rule_bit(rule);
}

static void always(kn_schedule *schedule, void (*rewrite)(kn_nest *)) {
    KN_EACH(nest, schedule->nests) rewrite(nest);
}

static void note_open_extents(kn_nest *nest) {
    if (!kn_may_leave_open(nest)) return;
    if (kn_crosses_short_rows(nest)) kn_note_loosened(nest, nest->stage->rank - 1);
    for (int axis = 0; axis < nest->stage->rank; axis++) {
        if (kn_is_worth_fixing(nest, axis)) kn_note_loosened(nest, axis);
    }
}

kn_schedule *kn_schedule_kernel(const kn_plan_request *request, const kn_kernel *kernel) {
    kn_schedule *schedule = kn_start_schedule(request, kernel);

    try_rule(schedule, KN_RULE_REGISTER_BLOCK, kn_claim_register_block);
    try_reordering(schedule, KN_RULE_LANES_ACROSS_ROWS, kn_run_lanes_across_rows);
    try_rule(schedule, KN_RULE_LANES_ACROSS_ROWS, kn_scan_across_rows);
    try_reordering(schedule, KN_RULE_LANES_ACROSS_PICKS, kn_run_lanes_across_picks);
    try_reordering(schedule, KN_RULE_UNROLL_INNER_AXIS, kn_unroll_inner_axis);
    try_reordering(schedule, KN_RULE_PACK_LANES, kn_pack_lanes);
    try_reordering(schedule, KN_RULE_UNROLL_INTERLEAVED, kn_unroll_interleaved_axis);
    try_reordering(schedule, KN_RULE_UNROLL_INNER_AXIS, kn_unroll_window);
    try_rule(schedule, KN_RULE_PANEL, kn_transpose_in_registers);

    try_kernel_rule(schedule, KN_RULE_PRODUCT_TILES, kn_cut_product_tiles);
    try_kernel_rule(schedule, KN_RULE_TILES, kn_cut_tiles);
    always(schedule, kn_stage_tiles);
    always(schedule, kn_nest_register_block);
    always(schedule, kn_interleave_slivers);

    try_rule(schedule, KN_RULE_VECTORS, kn_widen_vectors);
    always(schedule, kn_choose_tails);
    try_rule(schedule, KN_RULE_OVERRUN_ROWS, kn_overrun_rows);

    try_reordering(schedule, KN_RULE_REUSE_SHUFFLES, kn_reuse_shuffles);
    try_reordering(schedule, KN_RULE_REUSE_ROW_VALUES, kn_reuse_row_values);
    always(schedule, kn_stage_block);
    try_rule(schedule, KN_RULE_STOP_EARLY, kn_stop_early);
    try_rule(schedule, KN_RULE_READ_STREAMS, kn_read_in_streams);
    try_rule(schedule, KN_RULE_BOUND_TOTALS, kn_bound_totals);
    try_rule(schedule, KN_RULE_WRITE_RUNS, kn_write_in_runs);

    try_rule(schedule, KN_RULE_PREFETCH_PICKS, kn_prefetch_picked_rows);
    try_rule(schedule, KN_RULE_PREFETCH_TILE, kn_prefetch_next_tile);
    try_rule(schedule, KN_RULE_PREFETCH_AHEAD, kn_prefetch_ahead);

    if (schedule->tuning->trial_rule) always(schedule, schedule->tuning->trial_rule);
    always(schedule, kn_stage_totals);
    always(schedule, note_open_extents);
    kn_give_whole_tiles(schedule);
    kn_lay_out_scratch(schedule);
    return schedule;
}
