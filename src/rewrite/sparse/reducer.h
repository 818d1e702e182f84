/* What the files that rewrite a reduction share.
 *
 * A reduction of a tensor x that has a support is one over the stored entries, joined with what the absent
 * ones give. For example, max(s, axis=1) is the greatest entry of each row, or 0 if that is greater and the
 * row is not full. This needs the absent elements to be alike along the reduced axes of the pattern.
 *
 * If the support is a union, its patterns are visited in turn. Each is a *piece*, and leaves out the entries
 * that an earlier piece had. */
#pragma once

#include "rewrite/sparse/rewriter.h"

typedef struct kn_piece {
    size_t pattern;
    int axes[2];               /* of x, for the pattern's rows and columns; KN_NO_AXIS for an extent of 1 */
    kn_viewpoint at;           /* on x, from the pattern's entries */
    const kn_tensor *is_fresh; /* whether no earlier piece had the entry; NULL in the first piece */
    int64_t column_limit; /* if not 0, only so many columns get totals, and the last stands for the rest */
} kn_piece;

typedef struct kn_reducer {
    kn_rewriter *r;
    kn_builder *builder;
    const kn_tensor *x;
    const kn_tensor *rest; /* x as if all entries were absent */
    uint64_t pattern_axes; /* of x, along which every piece lies */
    kn_piece *pieces;
    int piece_count;
} kn_reducer;

/* A reduction to compute */
typedef struct kn_total {
    kn_reduction reduction;
    kerna_dtype dtype;
    uint64_t axes;
} kn_total;

/* The same reduction, for a result that is yet to be joined with others. Float sums are then float64. */
static inline kn_total kn_partial_total(kn_total total) {
    if (total.reduction == KN_REDUCE_SUM && kn_is_float(total.dtype)) total.dtype = KERNA_FLOAT64;
    return total;
}

static inline const kn_tensor *kn_identity_tensor(kn_builder *builder, kn_reduction reduction,
                                                  kerna_dtype dtype) {
    return kn_tensor_constant(builder, dtype, kn_identity_bits(reduction, dtype));
}

/* The set of one axis, or the empty set for KN_NO_AXIS. */
static inline uint64_t kn_axis_or_none(int axis) {
    return axis == KN_NO_AXIS ? 0 : kn_axis_bit(axis);
}

/* In these, a total's axes are those of x. The result has the rank of x, or rank 0. */

/* pieces.c: reduces values that were seen at a piece's entries. */
const kn_tensor *kn_reduce_piece(const kn_reducer *d, const kn_piece *piece, kn_total total,
                                 const kn_tensor *values);
/* reductions.c: reduces x, with its stored and its absent elements. */
const kn_tensor *kn_reduce_all_elements(const kn_reducer *d, kn_total total);
/* positions.c: argmin or argmax of x, which has one piece. */
const kn_tensor *kn_find_best_position(const kn_reducer *d, kn_total total);
