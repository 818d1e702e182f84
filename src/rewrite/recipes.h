/* Lists the patterns that a program needs. The list never depends on their facts. */
#pragma once

#include "rewrite/sparsity.h"

static inline kn_recipe *kn_recipe_at(const kn_lowerer *lowerer, size_t pattern) {
    return &lowerer->request->sparse->recipes.items[pattern];
}

/* An int64 vector of `count` places. Picking by it needs no list of them, however many they are. */
const kn_tensor *kn_slice_places(kn_lowerer *lowerer, kn_slice slice, int64_t count);
/* The rows or columns of a sparse input, or of an earlier selection, that a vector lists. */
const kn_tensor *kn_select_lines(kn_lowerer *lowerer, const kn_tensor *matrix, int axis,
                                 const kn_tensor *list);
/* A matrix like one that has a support, but with one new pattern. It serves to find cuts, and is never
 * rewritten. */
const kn_tensor *kn_stored_matrix(kn_lowerer *lowerer, const kn_tensor *matrix);
size_t kn_input_pattern(kn_lowerer *lowerer, size_t input);
/* Whether a support is a single pattern that the matrix repeats along an axis. */
bool kn_is_broadcast(const kn_lowerer *lowerer, const kn_tensor *matrix, const kn_support *support);
/* The pattern that holds a matrix's support, with its rows along `row_axis`. */
size_t kn_result_pattern(kn_lowerer *lowerer, const kn_tensor *matrix, const kn_support *support,
                         int row_axis);
const char *kn_pattern_name(kn_lowerer *lowerer, size_t pattern);
