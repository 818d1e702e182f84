/* Rewrites a program that has sparse operands as dense work on their entries.
 *
 * Work that involves a sparse operand moves onto an axis of entries. Dense operands become gathers by each
 * entry's row or column. A reduction into rows becomes a FOLD, and one into columns an UPDATE. For a CSR
 * matrix s, `s @ v` is sum(s * v, axis=1), and becomes
 *
 *     columns = bound(s.indices, last column)     one element for each entry
 *     products = s.values * v[columns]
 *     result = fold sum of products               one element for each row
 */
#pragma once

#include "rewrite/sparse/analysis.h"

/* Needs the program's results, one for each output. Adds the recipes of their patterns, sets
 * kn_sparse_lowering.results, and returns the tensors to store, in which nothing is sparse. */
const kn_tensor *const *kn_rewrite_sparse(kn_sparse_analysis *analysis, const kn_tensor *const *results);
