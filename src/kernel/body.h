/* Expands one stage. nest.c opens its stepping loops, and the other files write what goes inside them.
 *
 * The body computes all the points of its vector and unrolled loops at once. Its last unrolled loop gives the
 * *copies*, which loads and stores handle together, so that they can shuffle rows into lanes. Each point of
 * the other unrolled loops is a *group* of such copies. What groups have in common is computed once, since
 * the writer makes each pure node once. So two kept loops, unrolled inside a sum, are a register block. */
#pragma once

#include "kernel/access.h"
#include "kernel/reduction.h"

/* What the open loops have settled */
typedef struct kn_position {
    kn_points points;   /* of the first group */
    kn_ref first_fresh; /* in a tail, the first lane that reductions count; else 0 */
    kn_ref valid;       /* in an overrun, how many lanes reductions count; else 0 */
    kn_ref slot;        /* among the totals */
} kn_position;

typedef struct kn_body {
    kn_writer *w;
    const kn_stage_form *stage;
    const kn_ref *extents; /* of the tile, for each axis */
    kn_body_shape shape;
    int kept_groups, reduced_groups; /* the groups are all pairs of one of each */
    int kept_copies;                 /* 1 if the copies lie along a reduced axis */
    /* The running blocks, by result, kept group and kept copy. Those of plain stores stay zeroed. */
    kn_state *states;
    size_t state_count;
} kn_body;

/* One term's vector for each copy */
typedef kn_ref kn_copies[KN_MAX_UNROLL];

/* nest.c. `extents` has one value for each axis, and `bases` one for each access. */
void kn_write_stage(kn_writer *w, const kn_stage_form *stage, const kn_ref *extents, const kn_ref *bases);

/* body.c */

kn_body kn_body_new(kn_writer *w, const kn_stage_form *stage, const kn_ref *extents);
/* Moves the points of the first group to another. */
kn_points kn_points_of_group(const kn_body *body, kn_points points, int kept_group, int reduced_group);
/* Returns the values of each term. Without `checks`, a bad index is put in range and causes no fault. */
kn_copies *kn_write_terms(kn_writer *w, const kn_points *points, bool checks);
/* Computes the terms, stores those that are stored, and adds the others to their blocks. */
void kn_write_points(kn_body *body, const kn_position *place);

/* lookahead.c: prefetches rows that later indices pick */

void kn_prefetch_later_rows(const kn_body *body, const kn_points *points);
/* Before the loops: the rows that come too early for looking ahead, which in a small batch are most. */
void kn_prefetch_first_rows(const kn_body *body, const kn_points *points);

/* states.c: the blocks and totals of all the stage's reductions */

void kn_start_blocks(kn_body *body, const kn_position *place);
/* Adds to one result's blocks in a kept group. `values` has the terms' values for each reduced group. */
void kn_accumulate(kn_body *body, const kn_position *place, int result, int kept_group,
                   kn_copies *const *values);
/* Stores the blocks as results, where they cover all of the reduced axes. */
void kn_store_blocks(kn_body *body, const kn_position *place);
void kn_clear_totals(kn_body *body, const kn_position *place);
void kn_add_to_totals(kn_body *body, const kn_position *place);
void kn_store_totals(kn_body *body, const kn_position *place);
