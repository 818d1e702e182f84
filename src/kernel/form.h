/* A kernel's compact description. It holds all that shapes the code and nothing else, so its hash is the
 * cache key. It is expanded to a kn_code only when no cache has the kernel.
 *
 * A task is one tile. It runs the stages in order, each a loop nest around a list of terms. */
#pragma once

#include "codegen/code.h"
#include "ir/tensor.h"
#include "support/map.h"

enum {
    KN_NONE = -1,        /* in place of an index */
    KN_MAX_COPIES = 16,  /* of a body along an unrolled axis */
    KN_CHUNK_BYTES = 16, /* every target shuffles freely within this many bytes */
    KN_MAX_STEP = 4,     /* in elements: up to here, whole loads and shuffles beat a load for each lane */
    KN_TOTAL_LANES = 4
};

/* A number that is compiled in, or the index of the parameter that holds it. */
typedef struct kn_quantity {
    int64_t value;
    bool is_parameter;
} kn_quantity;

typedef enum kn_term_kind {
    KN_TERM_LOAD,
    KN_TERM_POSITION, /* an access's offset itself, as a number */
    KN_TERM_CONSTANT,
    KN_TERM_FIND, /* the entry at a row and a column, in the kn_pattern at an access */
    KN_TERM_OPERATION
} kn_term_kind;

/* A value at each point of a stage. Its arguments are earlier terms; a load's are its access's indices. */
typedef struct kn_term {
    kn_term_kind kind;
    kerna_dtype dtype;
    kn_op op;
    int args[3];
    int access;
    uint64_t bits;
} kn_term;

/* What a stage does with a term: stores it at each point, or stores its reduction. */
typedef struct kn_result {
    int term;
    int access;
    bool reduces;
    kn_reduction reduction;
    /* For argmin and argmax, the term that numbers the points. For a product that merges parts, the term of
     * their exponents. Else KN_NONE. */
    int position;
    /* In a part of a split reduction, `access` gets the position or the exponent, and this the value. */
    int best_access;
    int indices[2]; /* the terms for its access's indices */
    /* Each point combines its value with what is stored, by `reduction`. A sum of float64 keeps its rounding
     * errors at `best_access`. */
    bool accumulates;
} kn_result;

/* Each loop narrows the range of its axis, which at first is the whole tile. */
typedef enum kn_loop_kind {
    KN_LOOP_POINTS, /* to `size` points, which the body handles at once */
    KN_LOOP_BLOCKS, /* to a block of `size` points */
    /* A pair of loops that sees the range as `streams` equal parts. ROUNDS picks a block of `size` points
     * within a part, and STREAMS visits that block in each part. A block of one point needs no further loop.
     */
    KN_LOOP_ROUNDS,
    KN_LOOP_STREAMS
} kn_loop_kind;

/* How a POINTS loop ends when its range is no multiple of its size. */
typedef enum kn_tail {
    KN_TAIL_NONE,
    KN_TAIL_OVERLAP, /* the last iteration moves back, and repeats some points */
    KN_TAIL_MASK,    /* the same, but reductions leave out the repeated points */
    KN_TAIL_SINGLE,  /* the rest goes one point at a time */
    /* A row's last vector runs on into the next rows, which overwrite what it stores, and reductions leave
     * those points out. At the tile's end, the rest goes one point at a time. */
    KN_TAIL_OVERRUN
} kn_tail;

typedef struct kn_loop {
    kn_loop_kind kind;
    int axis;
    int size, streams;
    kn_tail tail;
} kn_loop;

/* Reductions accumulate in registers over the loops from `block_at` on. Where that is not all of the reduced
 * loops, blocks add to wider totals in scratch, which live from the loop at `totals_at`. */
typedef struct kn_schedule {
    kn_loop *loops; /* outermost first */
    int loop_count;
    int totals_at, block_at;
    int run_at; /* the loops from here on fill one run of each streamed store; or KN_NONE */
    int vector_axis, lanes;
    int unrolled_axis, copies;
    bool packed;  /* lanes run over both of those axes in memory order, so dense operands need no shuffles */
    bool ordered; /* a block meets its points in rising position, so ties need no comparison */
} kn_schedule;

typedef enum kn_space { KN_SPACE_BUFFER, KN_SPACE_SCRATCH, KN_SPACE_NUMBERS } kn_space;

/* The streams that a store goes through: none, one, or one for each copy if the copies lie far apart. Then
 * the store's stride from copy to copy is that of its streams. */
typedef struct kn_streams_form {
    int count;
    kn_quantity offset;  /* of the first in scratch */
    kn_quantity mixes;   /* see kn_stream */
    kn_quantity spacing; /* of their runs in the buffer */
} kn_streams_form;

/* What to prefetch of a row that an index picks */
typedef struct kn_lookahead_form {
    int axis;     /* along which to look for a later index */
    int row_axis; /* along which to go back to the row's start, or KN_NONE */
    int bytes;
} kn_lookahead_form;

typedef struct kn_access_form {
    kn_space space;
    kerna_dtype dtype;
    kn_quantity start;         /* a buffer's index, or else an offset */
    kn_quantity *strides;      /* for each axis of the stage */
    kn_quantity *tile_strides; /* for each tiled axis of the kernel, from one tile to the next */
    int index_count;           /* terms that each add themselves, times a stride, to the address */
    kn_quantity index_strides[2];
    /* How far ahead: in bytes, or with indices in points along an axis. A fixed 0 for not at all. */
    kn_quantity prefetch;
    kn_lookahead_form lookahead;
    kn_streams_form streams;
    const char *name; /* no part of the hash */
} kn_access_form;

typedef struct kn_axis_form {
    int tile; /* the kernel's tiled axis that gives its extent, or KN_NONE */
    kn_quantity extent;
    bool reduced;
} kn_axis_form;

typedef struct kn_stage_form {
    int rank, term_count, access_count, result_count;
    kn_axis_form *axes;
    kn_term *terms;
    kn_access_form *accesses;
    kn_result *results;
    kn_schedule schedule;
    /* Totals are arrays of `total_count` slots of up to 8 bytes, one after another from `totals_offset`. */
    kn_quantity totals_offset, total_count;
    kn_quantity *slot_strides; /* for each loop, in slots */
    /* The access to a sparse matrix's row pointers, or KN_NONE. Each point along the first axis is then a
     * row, and narrows the second to its entries. */
    int pointers;
    bool may_be_empty; /* any of its loops may run no iteration */
} kn_stage_form;

typedef struct kn_tile_form {
    kn_quantity count, extent, last_extent;
} kn_tile_form;

enum kn_sparse_tile { KN_TILE_ROWS, KN_TILE_ENTRIES, KN_TILE_TASK, KN_SPARSE_TILE_COUNT };

typedef struct kn_form {
    kn_target target;
    int tile_count, stage_count;
    kn_tile_form *tiles; /* the last varies fastest from task to task */
    kn_stage_form *stages;
    /* The buffer with each task's first row and first entry, or KN_NONE. With one, `tiles` is not used, and
     * the tiled axes are those of kn_sparse_tile. */
    int task_table;
    bool polls; /* a task may be so long that its loops must look for an interrupt */
} kn_form;

static inline bool kn_has_access(const kn_term *term) {
    return term->kind != KN_TERM_OPERATION && term->kind != KN_TERM_CONSTANT;
}

static inline bool kn_finds_position(const kn_result *result) {
    return result->reduces &&
           (result->reduction == KN_REDUCE_ARGMIN || result->reduction == KN_REDUCE_ARGMAX);
}

/* What a block's lanes are folded to in a total, when they run along a reduced axis. */
static inline int kn_total_lanes(const kn_schedule *schedule) {
    return schedule->packed ? schedule->lanes : KN_MIN(schedule->lanes, KN_TOTAL_LANES);
}

kn_hash kn_form_hash(kn_arena *arena, const kn_form *form);
kn_form kn_form_copy(kn_arena *arena, const kn_form *form);
kn_code kn_form_expand(kn_arena *arena, const kn_form *form, const char *name);
