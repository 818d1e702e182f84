/* The planner's optional rules. A plan is right with any of them switched off, and the plainest plan uses
 * none. fuse/fusion.c applies the first group and schedule/rules.c the second, each in about this order. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* ROW(enumerator, its name in a plan's text and in KERNA_TUNING) */
#define KN_RULE_TABLE(ROW)                                                                                   \
    ROW(FRUGAL_ORDER, "frugal_order")                                                                        \
    ROW(RECOMPUTE, "recompute")                                                                              \
    ROW(INTERIOR, "interior")                                                                                \
    ROW(MERGE_STAGES, "merge_stages")                                                                        \
    ROW(SORT_AXES, "sort_axes")                                                                              \
    ROW(PRODUCT_AXES, "product_axes")                                                                        \
    ROW(PACK_FACTORS, "pack_factors")                                                                        \
    ROW(KEPT_AXIS_INSIDE, "kept_axis_inside")                                                                \
    ROW(SPLIT_REDUCTION, "split_reduction")                                                                  \
    ROW(PANEL, "panel")                                                                                      \
    ROW(SHARE_TILES, "share_tiles")                                                                          \
    ROW(HALOS, "halos")                                                                                      \
    ROW(IN_PLACE, "in_place")                                                                                \
    ROW(JOIN_AXES, "join_axes")                                                                              \
                                                                                                             \
    ROW(REGISTER_BLOCK, "register_block")                                                                    \
    ROW(PRODUCT_TILES, "product_tiles")                                                                      \
    ROW(LANES_ACROSS_ROWS, "lanes_across_rows")                                                              \
    ROW(LANES_ACROSS_PICKS, "lanes_across_picks")                                                            \
    ROW(UNROLL_INNER_AXIS, "unroll_inner_axis")                                                              \
    ROW(PACK_LANES, "pack_lanes")                                                                            \
    ROW(UNROLL_INTERLEAVED, "unroll_interleaved")                                                            \
    ROW(TILES, "tiles")                                                                                      \
    ROW(VECTORS, "vectors")                                                                                  \
    ROW(OVERRUN_ROWS, "overrun_rows")                                                                        \
    ROW(REUSE_SHUFFLES, "reuse_shuffles")                                                                    \
    ROW(REUSE_ROW_VALUES, "reuse_row_values")                                                                \
    ROW(STOP_EARLY, "stop_early")                                                                            \
    ROW(READ_STREAMS, "read_streams")                                                                        \
    ROW(BOUND_TOTALS, "bound_totals")                                                                        \
    ROW(WRITE_RUNS, "write_runs")                                                                            \
    ROW(PREFETCH_PICKS, "prefetch_picks")                                                                    \
    ROW(PREFETCH_TILE, "prefetch_tile")                                                                      \
    ROW(PREFETCH_AHEAD, "prefetch_ahead")

#define KN_RULE_ENUMERATOR(id, name) KN_RULE_##id,
typedef enum kn_rule { KN_RULE_TABLE(KN_RULE_ENUMERATOR) KN_RULE_COUNT } kn_rule;

extern const char *const kn_rule_names[KN_RULE_COUNT];

/* One bit for each rule */
typedef uint64_t kn_rule_set;

static inline kn_rule_set kn_rule_bit(kn_rule rule) {
    return (kn_rule_set)1 << rule;
}
