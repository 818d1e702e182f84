/* Lists the patterns that a program needs, each as a *recipe* by which the host makes it from the inputs or
 * from earlier patterns. A pattern is named by its place in the list. The list never depends on the patterns'
 * facts, so the survey and the later lowering arrive at the same one. */
#pragma once

#include "rewrite/sparse/analysis.h"

/* Valid until another recipe is added. */
static inline kn_recipe *kn_recipe_at(const kn_sparse_analysis *analysis, size_t pattern) {
    return &analysis->sparse->recipes.items[pattern];
}

/* The axis that a format compresses. */
static inline int kn_row_axis_of(kerna_format format) {
    return format == KERNA_CSC ? 1 : 0;
}

/* The same for a computed matrix, which follows its first sparse operand if that still has the axis. */
static inline int kn_preferred_row_axis(const kn_sparsity *sparsity) {
    return sparsity->row_axis == 1 ? 1 : 0;
}

size_t kn_input_pattern(kn_sparse_analysis *analysis, size_t input);
/* The pattern that holds a matrix's support, with its rows along `row_axis`. */
size_t kn_result_pattern(kn_sparse_analysis *analysis, const kn_tensor *matrix, const kn_support *support,
                         int row_axis);
size_t kn_transposed_pattern(kn_sparse_analysis *analysis, size_t pattern);
/* Whether a support is a single pattern that the matrix repeats along an axis. */
bool kn_is_broadcast(const kn_sparse_analysis *analysis, const kn_tensor *matrix, const kn_support *support);
/* Such as "s" or "union2". It lasts as long as the tensors. */
const char *kn_pattern_name(kn_sparse_analysis *analysis, size_t pattern);

/* Selections. A *line* is a row or a column. */

/* An int64 vector of `count` places. A selection by it needs no list of them, however many they are. */
const kn_tensor *kn_slice_places(kn_sparse_analysis *analysis, kn_slice slice, int64_t count);
/* The lines of a sparse input, or of an earlier selection, that a vector lists. */
const kn_tensor *kn_select_lines(kn_sparse_analysis *analysis, const kn_tensor *matrix, int axis,
                                 const kn_tensor *list);

/* A stand-in for a matrix that has a support, as it would be once stored: with one new pattern. It serves to
 * find where a program is cut, and is never rewritten. */
const kn_tensor *kn_stored_matrix(kn_sparse_analysis *analysis, const kn_tensor *matrix);
