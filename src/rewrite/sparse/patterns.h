/* What a lowering with sparse operands and its caller tell each other.
 *
 * A *pattern* is the set of places at which a matrix stores entries. In a pattern, "row" means the compressed
 * axis, whether the matrix is CSR or CSC. A program is lowered twice:
 *
 * 1. The *survey* knows only the operands' formats and shapes. It lists a *recipe* for each pattern that the
 *    program needs. For `s + t.T`, those are the two inputs', a transpose and a union.
 * 2. At each call the host makes those patterns, in src/pattern, and measures their *facts*.
 * 3. The second lowering is for those facts, and is planned. Its kernels read each pattern's *tables*.
 *
 * Where the program computes which rows to pick, as in s[argmax(d, axis=0)], step 2 must wait for that list.
 * A *prelude* is one more lowering, whose only result is the list. */
#pragma once

#include "ir/tensor.h"
#include "runtime/abi.h"

typedef enum kn_recipe_kind {
    KN_RECIPE_INPUT, /* that of the input `first` */
    /* Selections from the pattern `first`, with values that come from the input `second` */
    KN_RECIPE_ROWS,
    KN_RECIPE_COLUMNS,
    /* The rest are *derived* from the earlier patterns `first` and `second`. */
    KN_RECIPE_TRANSPOSE,
    KN_RECIPE_BROADCAST,
    KN_RECIPE_UNION,
    KN_RECIPE_INTERSECTION,
    /* The entries of `first` at which `second`, a single row or column that is broadcast, has one too */
    KN_RECIPE_MASK
} kn_recipe_kind;

/* Evenly spaced rows or columns. A step of 0 means that they are listed instead. */
typedef struct kn_slice {
    int64_t start, step;
} kn_slice;

typedef struct kn_recipe {
    kn_recipe_kind kind;
    size_t first, second;
    int64_t rows, columns;
    kn_slice slice;        /* of picked rows or columns */
    bool is_turned;        /* the rows of a mask's `second` run along the columns of its `first` */
    bool needs_canonical;  /* some result would be wrong with duplicates, or with columns out of order */
    bool needs_origins[2]; /* kernels read KN_TABLE_FIRST_ORIGINS, or KN_TABLE_SECOND_ORIGINS */
    bool is_visited;       /* by a kernel or a merge, and not only picked from */
    bool is_picked;        /* some output needs these rows or columns */
    int64_t weight;        /* the most points of work for one entry */
    int64_t part_bytes;    /* of one task's totals, in reductions into columns; 0 if there are none */
} kn_recipe;

static inline bool kn_is_derived(const kn_recipe *recipe) {
    return recipe->kind >= KN_RECIPE_TRANSPOSE;
}

/* Whether kernels must first list the rows or columns to pick. */
static inline bool kn_needs_prelude(const kn_recipe *recipe) {
    return recipe->is_picked && !recipe->slice.step;
}

/* The arrays that kernels get for each pattern. A row that is too long for one task is cut into several
 * *segments*; any other row is one segment. */
typedef enum kn_table {
    KN_TABLE_PATTERN, /* the kn_pattern itself */
    KN_TABLE_POINTERS,
    KN_TABLE_INDICES,
    KN_TABLE_STARTS,        /* like the pointers, but for segments */
    KN_TABLE_OWNERS,        /* if any row is cut: each segment's row */
    KN_TABLE_FIRSTS,        /* if any row is cut: each row's first segment */
    KN_TABLE_FIRST_ORIGINS, /* for each entry of a derived pattern: the same one in its `first`, or -1 */
    KN_TABLE_SECOND_ORIGINS,
    KN_TABLE_VALUES, /* of picked rows or columns */
    KN_TABLE_TASKS   /* one for each kn_sharing */
} kn_table;

/* The ways in which tasks share a pattern's segments */
typedef enum kn_sharing {
    KN_SHARE_FINELY,   /* many small tasks */
    KN_SHARE_IN_PARTS, /* few tasks, each with column totals of its own */
    KN_SHARE_NOTHING,  /* one task */
    KN_SHARE_CUT_ROWS, /* for joining the results of cut rows: tasks share rows, whose items are segments */
    KN_SHARING_COUNT
} kn_sharing;

enum { KN_TABLE_COUNT = KN_TABLE_TASKS + KN_SHARING_COUNT };

/* All that a plan depends on. It has no padding, so its bytes are its key. */
typedef struct kn_pattern_facts {
    int64_t entries, segments;
    int64_t longest;      /* the most entries in a segment */
    int64_t longest_cut;  /* the most segments in a row, or 0 if no row is cut */
    int64_t index_size;   /* in bytes */
    int64_t is_canonical; /* the host has seen that each row's columns are in range and rise */
    struct kn_task_facts {
        int64_t count;
        int64_t segments, entries; /* the most in one task */
    } tasks[KN_SHARING_COUNT];
} kn_pattern_facts;

typedef struct kn_sparse_result {
    kerna_format format; /* 0 for a dense result */
    size_t pattern;
    size_t source; /* the first sparse input that it comes from */
} kn_sparse_result;

typedef struct kn_sparse_lowering {
    const size_t *leaders;         /* for each sparse input, the first that has the same pattern */
    const kn_pattern_facts *facts; /* for each recipe; NULL in a survey */
    bool overlaps;                 /* an output shares memory with an input */
    kn_text *verdicts;             /* if not NULL, gets a line on each result and pattern */
    /* In a prelude, the selection that it serves; else 0. The first output is the list of rows or columns to
     * pick, and the others are empty. Only earlier patterns have facts. */
    size_t prelude;
    /* The target of the survey. Whether a function leaves entries absent may rest on its last bit, so every
     * later lowering of the call computes numbers as that target does. */
    kn_target target;
    /* The lowering fills these in, in the lasting arena. */
    KN_LIST(kn_recipe) recipes;
    size_t *patterns;          /* for each sparse input */
    kn_sparse_result *results; /* for each output */
} kn_sparse_lowering;

/* Whether the host has made and measured a pattern by the time of this lowering. */
static inline bool kn_has_facts(const kn_sparse_lowering *sparse, size_t pattern) {
    return sparse->facts && (!sparse->prelude || pattern < sparse->prelude);
}
