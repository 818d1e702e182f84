/* A stage's loops, outermost first, while they are being rewritten. */
#pragma once

#include "fuse/stage.h"

typedef struct kn_nest {
    kn_planner *p;
    kn_stage *stage;
    kn_loop loops[2 * KN_MAX_RANK + 4];
    int count;
    int block_axis;  /* the reduced axis whose loop is innermost, or KN_NONE */
    int block_depth; /* how many of the last loops accumulate in registers */
} kn_nest;

static inline void kn_insert_loop(kn_nest *n, int at, kn_loop loop) {
    memmove(n->loops + at + 1, n->loops + at, (size_t)(n->count++ - at) * sizeof loop);
    n->loops[at] = loop;
}

static inline void kn_move_loop(kn_nest *n, int from, int to) {
    kn_loop loop = n->loops[from];
    memmove(n->loops + from, n->loops + from + 1, (size_t)(--n->count - from) * sizeof loop);
    kn_insert_loop(n, to, loop);
}

/* The outermost loop over an axis, or KN_NONE. */
static inline int kn_find_loop(const kn_nest *n, int axis) {
    for (int i = 0; i < n->count; i++) {
        if (n->loops[i].axis == axis) return i;
    }
    return KN_NONE;
}

static inline const kn_axis *kn_loop_axis(const kn_nest *n, int loop) {
    return &n->stage->axes[n->loops[loop].axis];
}

/* blocks.c */
bool kn_adds_up(const kn_stage *stage);
bool kn_goes_down_columns(const kn_nest *n);
/* The bytes of the main operand that one point of an axis covers, within a tile. */
int64_t kn_bytes_inside(const kn_nest *n, int axis);
/* The most iterations of the innermost loop. */
int64_t kn_block_limit(const kn_nest *n);
/* Moves the innermost reduced loop inside all others, and leaves a loop over its blocks in its place. */
void kn_make_block(kn_nest *n);

/* reads.c: takes turns between far-apart runs of a large operand. */
void kn_read_in_streams(kn_nest *n);

/* writes.c: picks the stores that bypass the cache, and returns the loop at which their runs start. */
int kn_write_in_runs(kn_nest *n);

/* totals.c */
/* Moves kept loops, or blocks of them, outside the totals until those fit in the cache. */
void kn_bound_totals(kn_nest *n);
/* Finds where blocks and totals start, and gives the totals their slots. */
void kn_place_totals(kn_nest *n);
