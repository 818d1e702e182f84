/* Finds, for each tensor, where sparse operands show through and what it is everywhere else.
 *
 * A *pattern* is the set of places at which a sparse matrix stores entries. A tensor's *support* is a formula
 * over patterns. Outside it, every sparse operand that matters is absent, and the tensor has its *rest*
 * value. If that is known to be zero, the tensor is itself sparse. With sparse s and t, and a dense d:
 *
 *     tensor       support     rest
 *     s * d        s           0, so it is sparse
 *     s + t        s or t      0
 *     s * t        s and t     0
 *     exp(s)       s           1
 *     s + d        s           unknown
 *     s.sum(1)     none
 *
 * The analysis runs while the program is lowered, as some of NumPy's functions ask about their operands. */
#pragma once

#include "ir/builder.h"
#include "rewrite/sparse/patterns.h"
#include "syntax/graph.h"

typedef enum kn_support_kind {
    KN_SUPPORT_PATTERN,
    KN_SUPPORT_UNION,
    KN_SUPPORT_INTERSECTION
} kn_support_kind;

/* A set of a tensor's elements. Equal ones are one object. A support of one pattern is called a *leaf*. */
typedef struct kn_support {
    kn_support_kind kind;
    int pattern_count;
    size_t pattern; /* of a leaf: its place among the recipes */
    /* Of a leaf: the tensor's axes for the pattern's rows and columns, or KN_NO_AXIS for a single one. */
    int axes[2];
    const struct kn_support *sides[2]; /* of a union or an intersection */
} kn_support;

typedef struct kn_sparsity {
    const kn_support *support; /* NULL if no sparse operand matters */
    bool is_known;             /* outside the support, each element is `rest` */
    kn_number rest;
    bool is_sparse; /* it has a support, and `rest` is known to be zero */
    bool is_linear; /* in one pattern's values, so duplicate entries may stay apart */
    int row_axis;   /* the compressed axis of its first sparse operand */
    size_t source;  /* which input that is */
    const char *why_dense;
} kn_sparsity;

/* Set the members up to `lasting`, and zero the rest. */
typedef struct kn_sparse_analysis {
    kn_builder *builder;
    kn_sparse_lowering *sparse;          /* NULL if all inputs are dense, and then nothing has a support */
    const kn_graph *graph;               /* for the operands' names */
    const kerna_array *inputs, *outputs; /* `outputs` may be NULL */
    kn_target target;                    /* whose maths functions give the rest values */
    kn_arena *lasting;                   /* for the recipes */
    KN_LIST(kn_sparsity) sparsities;     /* by id, for the tensors that have been analyzed */
    kn_map supports;                     /* from a support's fields to its one object */
    kn_map recipe_numbers;               /* from a recipe's fields to its place + 1 */
    kn_map slices; /* from the id of a list of lines to the kn_slice that it spells out */
} kn_sparse_analysis;

/* analysis.c */

/* Catches up with the tensors made so far. Raises on what sparse operands do not allow. */
void kn_analyze_sparsity(kn_sparse_analysis *analysis);
/* Valid until the next analysis. */
const kn_sparsity *kn_sparsity_of(kn_sparse_analysis *analysis, const kn_tensor *tensor);
/* toarray(): from here on, absent entries are plain zeros. The mark is a cast that changes nothing. */
const kn_tensor *kn_mark_dense(kn_sparse_analysis *analysis, const kn_tensor *x);

static inline const kn_support *kn_support_of(kn_sparse_analysis *analysis, const kn_tensor *tensor) {
    return kn_sparsity_of(analysis, tensor)->support;
}

static inline bool kn_is_sparse(kn_sparse_analysis *analysis, const kn_tensor *tensor) {
    return kn_sparsity_of(analysis, tensor)->is_sparse;
}

/* supports.c */

static inline bool kn_is_leaf(const kn_support *support) {
    return support->kind == KN_SUPPORT_PATTERN;
}

/* A matrix's other axis. */
static inline int kn_other_axis(int axis) {
    return 1 - axis;
}

/* The support of a matrix that has a pattern's rows along `row_axis`. */
const kn_support *kn_pattern_support(kn_sparse_analysis *analysis, size_t pattern, int row_axis);
/* A union or an intersection. Either side may be NULL, which gives the other. */
const kn_support *kn_join_supports(kn_sparse_analysis *analysis, kn_support_kind kind, const kn_support *a,
                                   const kn_support *b);
/* The support of a view's source as the view sees it, or NULL if the view cuts into a pattern. */
const kn_support *kn_view_support(kn_sparse_analysis *analysis, const kn_tensor *view,
                                  const kn_support *support);

/* Leaves whose entries, together, include a support: both sides of a union, and one of an intersection. */
typedef struct kn_cover {
    const kn_support **leaves;
    int count;
} kn_cover;

kn_cover kn_cover_of(kn_sparse_analysis *analysis, const kn_support *support);
/* Such as "s and (t or u)". */
const char *kn_support_text(kn_sparse_analysis *analysis, const kn_support *support);
