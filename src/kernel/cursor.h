/* What the writers of a stage's stepping loops share. nest.c walks inward through the loops, and has
 * point_loops.c or block_loops.c write each one. Those call back for what is inside it. */
#pragma once

#include "kernel/body.h"

/* What the loops so far have left of an axis */
typedef struct kn_loop_range {
    kn_ref low, high;
    /* Inside a ROUNDS loop: its place in each stream, a stream's length, and the first stream that takes
     * turns */
    kn_ref round, spacing, first_stream;
} kn_loop_range;

/* The loops inside a staging of totals are written once for each of the middle passes. */
typedef enum kn_nest_pass {
    KN_PASS_OUTER, /* outside the totals and the block */
    KN_PASS_CLEAR, /* only the kept loops and the streams, to clear the totals */
    KN_PASS_TOTAL, /* all loops, to add blocks to the totals */
    KN_PASS_MERGE, /* the same loops as to clear, to add later streams' totals to those of the first */
    KN_PASS_STORE, /* only the kept loops, to store the totals as results */
    KN_PASS_BLOCK  /* inside the block, whose loops carry its states */
} kn_nest_pass;

/* A place in the nest. Each loop works on a copy of its own. */
typedef struct kn_cursor {
    kn_body *body;
    kn_nest_pass pass;
    int loop;       /* the next to open */
    bool is_polled; /* the loops inside need no poll */
    kn_iteration iteration;
    kn_ref stream_slots; /* in KN_PASS_MERGE: how far its totals lie from the first stream's */
    kn_loop_range ranges[KN_MAX_RANK];
} kn_cursor;

static inline const kn_loop_form *kn_next_loop(const kn_cursor *at) {
    return &at->body->stage->loops[at->loop];
}

/* cursor.c */

/* An open loop, with the blocks that it carries */
typedef struct kn_open_nest_loop {
    kn_ref variable;
    kn_state *carries;
    kn_cursor inside;
} kn_open_nest_loop;

/* A stage that may be empty drops the promise `takes_a_step`. A padded loop takes one in any case. */
kn_open_nest_loop *kn_open_next_loop(const kn_cursor *at, kn_ref from, kn_ref to, kn_ref step,
                                     bool takes_a_step);
void kn_close_nest_loop(const kn_cursor *at, const kn_open_nest_loop *loop);
/* Writes the loop's inside and closes it. `ordinal` counts its points or streams. */
void kn_fill_loop(const kn_cursor *at, kn_open_nest_loop *loop, kn_ref ordinal);
/* How far into a cache line a store is, in its elements, at the start of the next loop's range. */
kn_ref kn_points_past_line(const kn_cursor *at, int store);

/* nest.c: writes all that is inside the loops which are open. */
void kn_descend(const kn_cursor *at);

/* point_loops.c */
void kn_write_point_loop(const kn_cursor *at);

/* block_loops.c */
void kn_write_block_loop(const kn_cursor *at);
void kn_write_rounds(const kn_cursor *at);
void kn_write_streams(const kn_cursor *at);
/* For the passes that visit no points, but only the totals of each stream along a reduced axis. */
void kn_write_stream_totals(const kn_cursor *at);
