/* Expands one stage: nest.c opens its loops, and body.c writes what goes inside them. */
#pragma once

#include "kernel/access.h"
#include "kernel/accumulator.h"

/* The loops around a place in a stage. Each loop works on its own copy. */
typedef struct kn_position {
    kn_points points;
    kn_ref first_fresh; /* in a tail, the first lane that reductions count; else 0 */
    kn_ref valid;       /* in an overrun, how many lanes reductions count; else 0 */
    kn_ref slot;        /* among the totals */
} kn_position;

typedef struct kn_body {
    kn_writer *w;
    const kn_stage_form *stage;
    const kn_ref *extents; /* of the tile, for each axis */
    /* The running blocks: for each result, one for each copy along a kept axis. Unused ones are zeroed. */
    kn_state *states;
    int states_each;
} kn_body;

kn_body kn_body_new(kn_writer *w, const kn_stage_form *stage, const kn_ref *extents);
/* Before the loops: the rows of tables that come too early for looking ahead, which in a small batch are
 * most. */
void kn_prefetch_first_rows(const kn_body *body, const kn_position *place);
/* Computes the terms, stores those that are stored, and adds the others to their blocks. */
void kn_write_points(kn_body *body, const kn_position *place);
void kn_start_blocks(kn_body *body, const kn_position *place);
/* Stores the blocks as results, where they cover all of the reduced axes. */
void kn_store_blocks(kn_body *body, const kn_position *place);
void kn_clear_totals(kn_body *body, const kn_position *place);
void kn_add_to_totals(kn_body *body, const kn_position *place);
void kn_store_totals(kn_body *body, const kn_position *place);

/* `extents` has one value for each axis, and `bases` one for each access. */
void kn_write_stage(kn_writer *w, const kn_stage_form *stage, const kn_ref *extents, const kn_ref *bases);
