/* What a lowering with sparse operands and its caller tell each other.
 *
 * A program is lowered twice. A survey, which knows only the operands' kinds, lists the patterns that the
 * program needs. The caller makes those and measures them, and the second lowering is for their facts. In a
 * pattern, "row" means the compressed axis, whether the matrix is CSR or CSC. */
#pragma once

#include "ir/tensor.h"
#include "runtime/abi.h"

typedef enum kn_recipe_kind {
    KN_RECIPE_INPUT, /* that of the input `first` */
    KN_RECIPE_ROWS,  /* these two are picked from the pattern `first`, with values from the input `second` */
    KN_RECIPE_COLUMNS,
    KN_RECIPE_TRANSPOSE, /* these are made from the earlier patterns `first` and `second` */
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
    kn_slice slice;       /* of picked rows or columns */
    bool is_turned;       /* the rows of a mask's `second` run along the columns of its `first` */
    bool needs_canonical; /* some result would be wrong with duplicates, or with columns out of order */
    bool needs_origins[2];
    bool is_visited;    /* by a kernel or a merge, and not only picked from */
    bool is_picked;     /* some output needs these rows or columns */
    int64_t weight;     /* the most points of work for one entry */
    int64_t part_bytes; /* that each part of its reductions into columns needs; 0 if it has none */
} kn_recipe;

static inline bool kn_is_derived(const kn_recipe *recipe) {
    return recipe->kind >= KN_RECIPE_TRANSPOSE;
}

/* Whether kernels must first list the rows or columns to pick. */
static inline bool kn_needs_prelude(const kn_recipe *recipe) {
    return recipe->is_picked && !recipe->slice.step;
}

/* The arrays that kernels get for each pattern. */
typedef enum kn_table {
    KN_TABLE_PATTERN, /* the kn_pattern itself */
    KN_TABLE_POINTERS,
    KN_TABLE_INDICES,
    KN_TABLE_STARTS,        /* pointers, with long rows cut into several segments */
    KN_TABLE_OWNERS,        /* if any is cut: each segment's row */
    KN_TABLE_FIRSTS,        /* and pointers from rows to their segments */
    KN_TABLE_FIRST_ORIGINS, /* for each entry of a derived pattern: the same one in its `first`, or -1 */
    KN_TABLE_SECOND_ORIGINS,
    KN_TABLE_VALUES, /* of picked rows or columns */
    KN_TABLE_TASKS   /* one for each kn_sharing */
} kn_table;

typedef enum kn_sharing {
    KN_SHARE_FINELY,
    KN_SHARE_IN_PARTS, /* few tasks, each with column totals of its own */
    KN_SHARE_NOTHING,  /* one task */
    KN_SHARE_CUT_ROWS, /* the segments of each row are the entries */
    KN_SHARING_COUNT
} kn_sharing;

enum { KN_TABLE_COUNT = KN_TABLE_TASKS + KN_SHARING_COUNT };

/* All that a plan depends on. It has no padding, so its bytes are its key. */
typedef struct kn_pattern_facts {
    int64_t entries, segments, longest, longest_cut;
    int64_t index_size, is_canonical;
    struct kn_task_facts {
        int64_t count, segments, entries;
    } tasks[KN_SHARING_COUNT];
} kn_pattern_facts;

typedef struct kn_sparse_result {
    kerna_format format; /* 0 for a dense result */
    size_t pattern, source;
} kn_sparse_result;

typedef struct kn_sparse_lowering {
    const size_t *leaders;         /* for each sparse input, the first that has the same pattern */
    const kn_pattern_facts *facts; /* for each recipe; NULL in a survey */
    bool overlaps;                 /* an output shares memory with an input */
    kn_text *verdicts;             /* if not NULL, gets a line on each result and pattern */
    /* If not 0, a pattern of picked rows or columns. The first output is then the list of them, and the
     * others are empty. Only earlier patterns have facts. */
    size_t prelude;
    /* The survey's. Whether a function leaves entries absent may rest on its last bit, so every later
     * lowering of the call computes numbers as that target does. */
    kn_target target;
    /* Filled in, in the lasting arena: */
    KN_LIST(kn_recipe) recipes;
    size_t *patterns;          /* for each sparse input */
    kn_sparse_result *results; /* for each output */
} kn_sparse_lowering;
