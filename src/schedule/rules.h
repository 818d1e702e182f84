/* The rules that rewrite a schedule, in the order in which rules.c applies them.
 *
 * An optional rule returns whether it has changed anything. It reads the stage, the nest as the earlier rules
 * have left it, the machine and the thresholds, and never a reason. */
#pragma once

#include "fuse/product.h"
#include "schedule/nest.h"

/* products.c: gives a product, or a stage that packs slivers, its lanes. The rules for other stages then
 * leave it alone. */
bool kn_claim_register_block(kn_nest *nest);
/* body.c: need one lane and no tiles yet. They choose the vector axis, and what is unrolled. */
bool kn_run_lanes_across_rows(kn_nest *nest);
bool kn_scan_across_rows(kn_nest *nest);
bool kn_run_lanes_across_picks(kn_nest *nest);
bool kn_unroll_inner_axis(kn_nest *nest);
bool kn_pack_lanes(kn_nest *nest);
bool kn_unroll_interleaved_axis(kn_nest *nest);
bool kn_unroll_window(kn_nest *nest);
/* body.c: the reduced axis within the sliding windows that the lanes run along, or KN_NONE. */
int kn_window_axis(const kn_nest *nest);
/* panels.c: the same, for a stage that fills a panel. */
bool kn_transpose_in_registers(kn_nest *nest);

/* product_tiles.c, tiles.c: need the bodies, and add loops over tasks to every nest. */
bool kn_cut_product_tiles(kn_schedule *schedule);
bool kn_cut_tiles(kn_schedule *schedule);
/* scratch.c: needs the tiles. Shrinks what the stage stores for its own kernel to one tile. */
void kn_stage_tiles(kn_nest *nest);
/* scratch.c: needs the tiles' strides. Gives the accesses to slivers the strides of their real layout. */
void kn_interleave_slivers(kn_nest *nest);
/* products.c: needs the tiles. Gives a claimed nest all of its loops, and its block. */
void kn_nest_register_block(kn_nest *nest);

/* lanes.c: needs the tiles, and sets the number of lanes. */
bool kn_widen_vectors(kn_nest *nest);
/* tails.c: need the sizes of the point loops, and set their tails. */
void kn_choose_tails(kn_nest *nest);
bool kn_overrun_rows(kn_nest *nest);

/* order.c: need no stagings but tiles. They move loops so that loaded values are used many times. */
bool kn_reuse_shuffles(kn_nest *nest);
bool kn_reuse_row_values(kn_nest *nest);

/* blocks.c: gives a stage that reduces its block. */
void kn_stage_block(kn_nest *nest);
/* Needs the block. Has `any` and `all` stop at the first step that settles them. */
bool kn_stop_early(kn_nest *nest);
/* reads.c: needs the block, and adds loops that take turns between far-apart runs of a large operand. */
bool kn_read_in_streams(kn_nest *nest);
/* totals.c: needs the block. Moves kept loops outside the totals until those fit in the cache. */
bool kn_bound_totals(kn_nest *nest);
/* writes.c: needs the final order of the loops, and stages large outputs in runs that bypass the cache. */
bool kn_write_in_runs(kn_nest *nest);

/* prefetches.c: need the final loops, and set the prefetches. */
bool kn_prefetch_picked_rows(kn_nest *nest);
bool kn_prefetch_next_tile(kn_nest *nest);
bool kn_prefetch_ahead(kn_nest *nest);

/* totals.c: needs the final loops. Stages totals if the block is not all of the reduction. */
void kn_stage_totals(kn_nest *nest);
/* tiles.c: needs the final loops. An axis that could have been cut becomes one tile, so that the kernel also
 * serves the shapes in which it is cut. */
void kn_give_whole_tiles(kn_schedule *schedule);
/* scratch.c: gives each staging its offset. */
void kn_lay_out_scratch(kn_schedule *schedule);

/* What several rules ask */

/* tiles.c: the nest whose order of axes the tiles follow: a split reduction's, or else the last of the
 * largest. */
kn_nest *kn_main_nest(const kn_schedule *schedule);
/* The size of all that one stage touches first and a later one touches again. */
double kn_reused_bytes(const kn_schedule *schedule);
/* The shortest tile along one of the main nest's axes that suits all nests. What they only want, and do not
 * need, is granted up to `room` points. */
int64_t kn_least_tile(const kn_nest *main, int main_axis, double room);

/* products.c: the axis of a register block's columns. */
int kn_column_axis(const kn_stage *stage);
/* The register block for long extents. */
kn_register_block kn_usual_block(const kn_nest *nest);
/* How many columns of the column factor stay in the cache. */
int64_t kn_block_columns(const kn_nest *nest);

/* lanes.c: the lanes that fill one register, along the present vector axis. */
int kn_register_lanes(const kn_nest *nest);

/* blocks.c: the innermost reduced axis that has a stepping loop, along which a block runs. Or KN_NONE. */
int kn_block_axis(const kn_nest *nest);
/* Whether a block takes one vector from each of several rows, as a sum down columns does. */
bool kn_goes_down_columns(const kn_nest *nest);
/* Whether it does so, and all that it loads in vectors is loaded many times over, and so comes from the
 * cache. */
bool kn_reloads_its_rows(const kn_nest *nest);
/* The most steps that a block may take along its axis. */
int64_t kn_block_limit(const kn_nest *nest);
/* The bytes of the main operand that one point along an axis covers, within a tile. */
int64_t kn_bytes_inside(const kn_nest *nest, int axis);

/* reads.c */
bool kn_has_streams(const kn_nest *nest);
