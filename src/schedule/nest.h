/* Questions about a nest, and the edits that rules are made of. */
#pragma once

#include "fuse/measure.h"
#include "schedule/schedule.h"

/* The plainest schedule: a serial loop over each axis, in the stage's order, around a vector of one lane. It
 * has only the tasks that a split reduction or a sparse matrix calls for. */
kn_schedule *kn_start_schedule(const kn_plan_request *request, const kn_kernel *kernel);

/* Whether the kernel's operands are large enough to come from memory. */
static inline bool kn_reads_from_memory(const kn_schedule *schedule) {
    return schedule->operand_bytes >= (double)schedule->thresholds->streaming_bytes;
}

/* Tiles */

/* The loop that cuts an axis into tiles, or NULL. */
const kn_loop *kn_task_loop(const kn_nest *nest, int axis);
/* The points of the last step of a loop over tasks whose tail is KN_TAIL_REST. */
int64_t kn_last_tile(const kn_nest *nest, const kn_loop *tasks);
/* The fewest and the most points that a tile has along an axis. */
int64_t kn_shortest_tile(const kn_nest *nest, int axis);
int64_t kn_longest_tile(const kn_nest *nest, int axis);
/* The bytes by which an access moves from one step of a loop over tasks to the next. For a sparse matrix's
 * rows or entries, from one of those to the next. */
int64_t kn_tile_stride(const kn_nest *nest, const kn_access *access, const kn_loop *tasks);
/* Cuts an axis of `nest` into tiles, and with it the same shared axis of the other nests. */
void kn_cut_into_tasks(kn_nest *nest, int axis, kn_cut cut, const char *reason);

/* Extents */

/* Whether the stage is so small that a flexible schedule leaves its short extents open. For a larger one,
 * code of its own soon repays the compiling. */
bool kn_may_leave_open(const kn_nest *nest);
/* Whether an axis is short and uncut, beneath enough work for its extent to be worth compiling in. */
bool kn_is_worth_fixing(const kn_nest *nest, int axis);
/* Whether the lanes run across short rows that are not unrolled, so that their stride follows the rows'
 * length. */
bool kn_crosses_short_rows(const kn_nest *nest);
/* Notes that the exact and the flexible schedule differ over an axis. */
void kn_note_loosened(kn_nest *nest, int axis);

static inline bool kn_leaves_open(const kn_nest *nest) {
    return nest->schedule->is_flexible && kn_may_leave_open(nest);
}

static inline bool kn_has_fixed_extent(const kn_nest *nest, int axis) {
    return kn_is_worth_fixing(nest, axis) && !kn_leaves_open(nest);
}

/* Stepping loops. Positions are indices into the nest's loops. */

/* The outermost one over an axis, or KN_NONE if the body has the whole axis. */
int kn_outer_loop(const kn_nest *nest, int axis);
/* The outermost one over a reduced axis, or else `first_body`. */
int kn_first_reduced_loop(const kn_nest *nest);

static inline bool kn_is_reduced_loop(const kn_nest *nest, int at) {
    return nest->stage->axes[nest->loops[at].axis].reduced;
}

/* Stagings stay with their loops, so a loop that is inserted at a staging's position goes outside it. */
void kn_insert_loop(kn_nest *nest, int at, kn_loop loop);
void kn_remove_loop(kn_nest *nest, int at);
/* No staging may be at either position, or between them. */
void kn_move_loop(kn_nest *nest, int from, int to);

/* The body. These need a stage that has an axis. */

static inline int kn_vector_axis(const kn_nest *nest) {
    return nest->loops[nest->loop_count - 1].axis;
}

static inline int kn_lane_count(const kn_nest *nest) {
    return (int)nest->loops[nest->loop_count - 1].size;
}

/* The last unrolled or packed loop, or NULL. */
static inline kn_loop *kn_last_unrolled(const kn_nest *nest) {
    return nest->first_body < nest->loop_count - 1 ? &nest->loops[nest->loop_count - 2] : NULL;
}

bool kn_is_packed(const kn_nest *nest);
bool kn_is_unrolled(const kn_nest *nest, int axis);
/* Of the body, over all of its unrolled loops. */
int kn_copy_count(const kn_nest *nest);

/* Has the lanes run along another axis. There must be only one lane so far. */
void kn_set_vector_axis(kn_nest *nest, int axis, const char *reason);
/* `narrow_lanes` is 0 for a loop with no narrow steps. */
void kn_set_lanes(kn_nest *nest, int lanes, int narrow_lanes);
/* Gives the body `copies` points along an axis that it does not have yet, outside its other unrolled loops.
 * The axis's point loop then takes steps of that size, or goes away if that is the whole axis. */
void kn_unroll(kn_nest *nest, int axis, int copies, const char *reason);

/* Stagings */

/* The pointer is valid until the next staging is added. */
kn_staging *kn_add_staging(kn_nest *nest, kn_staging staging);
/* The first one of a kind, or NULL. */
kn_staging *kn_find_staging(const kn_nest *nest, kn_staging_kind kind);
