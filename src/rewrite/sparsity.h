/* Finds, for each tensor, where sparse operands show through and what it is everywhere else. */
#pragma once

#include "numpy/lower.h"
#include "rewrite/lowering.h"

enum { KN_NO_AXIS = -1 };

/* A set of a tensor's elements. Equal ones are one object. */
typedef struct kn_support {
    kn_recipe_kind kind; /* one pattern, as KN_RECIPE_INPUT; a union or an intersection */
    int pattern_count;
    size_t pattern;
    int axes[2]; /* the tensor's, for the pattern's rows and columns; one of extent 1 may have none */
    const struct kn_support *sides[2];
} kn_support;

typedef struct kn_sparsity {
    const kn_support *support; /* outside it, the sparse operands that matter are absent; NULL if none does */
    bool is_known;             /* outside the support, each element is `rest` */
    kn_number rest;
    bool is_absent; /* and that is zero, so the tensor is sparse */
    bool is_linear; /* in one pattern's values, so duplicate entries may stay apart */
    int row_axis;   /* the compressed axis of its first sparse operand */
    size_t source;  /* which input that is */
    const char *why_dense;
} kn_sparsity;

/* sparsity.c */

/* Catches up with the tensors made so far. Raises on what sparse operands do not allow. */
void kn_analyze_sparsity(kn_lowerer *lowerer);
/* Valid until the next analysis. */
const kn_sparsity *kn_sparsity_of(kn_lowerer *lowerer, const kn_tensor *tensor);

static inline bool kn_is_sparse(kn_lowerer *lowerer, const kn_tensor *tensor) {
    return kn_sparsity_of(lowerer, tensor)->is_absent;
}

static inline bool kn_is_sparse_matrix(kn_lowerer *lowerer, const kn_tensor *tensor) {
    return tensor->rank == 2 && kn_is_sparse(lowerer, tensor);
}

/* support.c */

const kn_support *kn_pattern_support(kn_lowerer *lowerer, size_t pattern, int row_axis);
/* Either may be NULL, which gives the other. */
const kn_support *kn_join_supports(kn_lowerer *lowerer, kn_recipe_kind kind, const kn_support *a,
                                   const kn_support *b);
/* The support of a view's source as the view sees it, or NULL if the view cuts into a pattern. */
const kn_support *kn_view_support(kn_lowerer *lowerer, const kn_tensor *view, const kn_support *support);
/* The view's axis that shows an axis of its source, or KN_NO_AXIS. */
int kn_axis_in_view(const kn_tensor *view, int axis);
/* Such as "s and (t or u)". */
const char *kn_support_text(kn_lowerer *lowerer, const kn_support *support);

/* constants.c: arithmetic in dtypes, on the host */

kn_number kn_decode(uint64_t bits, kerna_dtype dtype);
/* Returns false if the host cannot tell. */
bool kn_evaluate_map(kn_target target, const kn_tensor *map, const kn_number *operands, kn_number *result);

/* rewrite.c: replaces sparse tensors by tensors over their entries. Returns the outputs to store. */
const kn_tensor *const *kn_rewrite_sparse(kn_lowerer *lowerer, const kn_tensor *const *results);
