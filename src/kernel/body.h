/* Expands one stage. nest.c opens its stepping loops, and the other files write what goes inside them.
 *
 * The body computes all the points of its vector and unrolled loops at once. Its last unrolled loop gives the
 * *copies*, which loads and stores handle together, so that they can shuffle rows into lanes. Each point of
 * the other unrolled loops is a *group* of such copies. What groups have in common is computed once, since
 * the writer makes each pure node once. An axis is *kept* if it is not reduced.
 *
 * Take `a[i, k, None] * b[k, j]` summed along k, with i unrolled by 4, k unrolled by 2, and the lanes along
 * j. That body has 4 kept groups of 2 copies. It loads 2 vectors of b for all 4 groups, and keeps a block in
 * registers for each group. */
#pragma once

#include "kernel/access.h"
#include "kernel/reduction.h"

/* One iteration of the loops that are open. A reference of 0 is no node. */
typedef struct kn_iteration {
    kn_points points;    /* of the first group */
    kn_ref first_fresh;  /* in a reduced axis's tail: the first lane that no earlier step had */
    kn_ref lanes_in_row; /* in an overrun: how many lanes belong to the present row */
    kn_ref slot;         /* among the totals */
} kn_iteration;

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
    size_t chain_stride; /* 0, unless a loop gives each block KN_CHAINS states, which lie this far apart */
    bool uses_vnni;      /* in the version of the block that is being written */
    bool stops_early;    /* as in its block */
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
void kn_write_points(kn_body *body, const kn_iteration *iteration);

/* scans.c: a scan is its stage's only result, and its body has no copies. */

void kn_start_scan(const kn_body *body, const kn_iteration *iteration);
/* Stores the running values of one step, and adds the step to the totals. */
void kn_scan_step(const kn_body *body, const kn_iteration *iteration, kn_copies *values);

/* prefetch.c: for the strided loads that ask for it */
void kn_prefetch_later_lines(const kn_body *body, const kn_points *points);

/* lookahead.c: prefetches rows that later indices pick */

void kn_prefetch_later_rows(const kn_body *body, const kn_points *points);
/* Before the loops: the rows that come too early for looking ahead, which in a small batch are most. */
void kn_prefetch_first_rows(const kn_body *body, const kn_points *points);

/* states.c: the blocks and totals of all the stage's reductions */

void kn_start_blocks(kn_body *body, const kn_iteration *iteration);
/* Adds to one result's blocks in a kept group. `values` has the terms' values for each reduced group. */
void kn_accumulate(kn_body *body, const kn_iteration *iteration, int result, int kept_group,
                   kn_copies *const *values);
/* Combines each block with an earlier state of it. */
void kn_add_earlier_blocks(kn_body *body, const kn_state *earlier);
/* After their loops: leaves each block one state. */
void kn_end_blocks(kn_body *body, const kn_iteration *iteration);
/* Folds the blocks to fewer lanes, or fills them up to more. Their lanes must run along a reduced axis. */
void kn_resize_blocks(kn_body *body, const kn_iteration *iteration, int lanes);
/* Stores the blocks as results, where they cover all of the reduced axes. */
void kn_store_blocks(kn_body *body, const kn_iteration *iteration);
/* The iteration's slot, in one of the arrays that hold the totals. */
kn_ref kn_total_address(const kn_body *body, const kn_iteration *iteration, int64_t array_number,
                        kerna_dtype dtype);
void kn_clear_totals(kn_body *body, const kn_iteration *iteration);
void kn_add_to_totals(kn_body *body, const kn_iteration *iteration);
/* Adds the iteration's totals to those that lie some slots before them. */
void kn_merge_totals(kn_body *body, const kn_iteration *iteration, kn_ref slots_back);
void kn_store_totals(kn_body *body, const kn_iteration *iteration);
/* For a stage whose results are all `any` or `all`. These give a bool: whether no further point can change
 * the blocks, and whether one still can change the totals. */
kn_ref kn_blocks_are_settled(kn_body *body);
kn_ref kn_totals_are_open(kn_body *body, const kn_iteration *iteration);
