/* How results are stored. A sparse result is its values at a pattern's entries. A dense result that has a
 * support is first filled as if all entries were absent, and then its entries are put in. */
#include "rewrite/sparse/rewriter.h"

#include <inttypes.h>

/* The caller's array for a result, or NULL if Kerna makes one. */
static const kerna_array *given_output(const kn_sparse_analysis *analysis, size_t index) {
    return analysis->outputs && analysis->outputs[index].dtype ? &analysis->outputs[index] : NULL;
}

static bool has_broadcast_leaf(const kn_rewriter *r, const kn_tensor *matrix, const kn_support *support) {
    if (kn_is_leaf(support)) return kn_is_broadcast(r->analysis, matrix, support);
    return has_broadcast_leaf(r, matrix, support->sides[0]) ||
           has_broadcast_leaf(r, matrix, support->sides[1]);
}

/* One leaf that includes a dense result's support, merged from several if need be. Or NULL. */
static const kn_support *covering_leaf(kn_rewriter *r, const kn_tensor *result) {
    kn_sparsity sparsity = kn_sparsity_in(r, result);
    if (!sparsity.support || kn_element_count(result) == 0) return NULL;
    kn_cover cover = kn_cover_of(r->analysis, sparsity.support);
    if (cover.count == 1) return cover.leaves[0];
    if (result->rank != 2 || has_broadcast_leaf(r, result, sparsity.support)) return NULL;
    int row_axis = kn_preferred_row_axis(&sparsity);
    size_t pattern = kn_result_pattern(r->analysis, result, sparsity.support, row_axis);
    return kn_pattern_support(r->analysis, pattern, row_axis);
}

static void choose_pattern(kn_rewriter *r, size_t index, const kn_tensor *result) {
    const kerna_array *given = given_output(r->analysis, index);
    kn_sparsity sparsity = kn_sparsity_in(r, result);
    if (!sparsity.is_sparse || result->rank != 2 || (given && !given->pattern)) {
        covering_leaf(r, result); /* only to add its recipes */
        return;
    }
    int row_axis = given ? kn_row_axis_of(given->pattern->format) : kn_preferred_row_axis(&sparsity);
    size_t pattern = kn_result_pattern(r->analysis, result, sparsity.support, row_axis);
    kn_recipe *recipe = kn_recipe_at(r->analysis, pattern);
    recipe->is_visited = true;
    recipe->needs_canonical |= !sparsity.is_linear;
    r->analysis->sparse->results[index] =
        (kn_sparse_result){row_axis == 0 ? KERNA_CSR : KERNA_CSC, pattern, sparsity.source};
}

void kn_choose_patterns(kn_rewriter *r, const kn_tensor *const *results) {
    for (size_t i = 0; i < kn_graph_output_count(r->analysis->graph); i++) choose_pattern(r, i, results[i]);
}

/* A result at the entries, in the whole shape of their frame. */
static const kn_tensor *stored_values(kn_rewriter *r, const kn_tensor *result, kn_viewpoint at) {
    const kn_tensor *values = kn_entry_count(at.frame) > 0
                                  ? kn_see(r, result, at)
                                  : kn_tensor_number(r->builder, result->dtype, (kn_number){0});
    return kn_tensor_broadcast(r->builder, values, at.frame->shape, at.frame->rank);
}

static const kn_tensor *fill_and_update(kn_rewriter *r, const kn_tensor *result, const kn_support *leaf) {
    kn_recipe_at(r->analysis, leaf->pattern)->needs_canonical = true;
    const kn_tensor *rest = kn_see(r, result, kn_at_elements(r, result, KN_FRAME_ABSENT));
    rest = kn_tensor_broadcast(r->builder, rest, result->shape, result->rank);
    kn_viewpoint at = kn_at_entries(r, result, leaf->pattern, leaf->axes);
    if (kn_entry_count(at.frame) == 0) return rest;

    const kn_tensor *values = stored_values(r, result, at);
    const kn_tensor *args[KN_MAX_ARGUMENTS] = {rest, values}, **indices = args + 2;
    int index_count = kn_resolve_entry_indices(r, at.frame, &at.map, indices);
    for (int i = 0; i < index_count; i++)
        indices[i] = kn_tensor_broadcast(r->builder, indices[i], values->shape, values->rank);
    kn_tensor draft = {
        KN_TENSOR_UPDATE,       result->dtype,
        result->rank,           .arg_count = 2 + index_count,
        .shape = result->shape, .segments = kn_segments_of(r, leaf->pattern, KN_SHARE_FINELY),
        .map = &at.map,
    };
    return kn_tensor_new(r->builder, &draft, args);
}

const kn_tensor *kn_rewrite_output(kn_rewriter *r, size_t index, const kn_tensor *result) {
    const kn_sparse_lowering *sparse = r->analysis->sparse;
    kn_sparse_result wanted = sparse->results[index];
    if (wanted.format) {
        int row_axis = kn_row_axis_of(wanted.format), axes[] = {row_axis, kn_other_axis(row_axis)};
        return stored_values(r, result, kn_at_entries(r, result, wanted.pattern, axes));
    }
    /* Filling an output that is also an input would need a copy of it. */
    const kn_support *leaf = sparse->overlaps ? NULL : covering_leaf(r, result);
    return leaf ? fill_and_update(r, result, leaf) : kn_densify(r, result);
}

/* Verdicts: the lines of `kerna dump` that say why each result is sparse or dense */

static const char *verdict_on(kn_rewriter *r, const kn_tensor *result, kn_sparse_result wanted) {
    kn_sparsity sparsity = kn_sparsity_in(r, result);
    if (wanted.format)
        return kn_arena_format(
            r->scratch, "%s with the pattern of %s  # it is zero except where %s has an entry",
            wanted.format == KERNA_CSR ? "CSR" : "CSC", kn_pattern_name(r->analysis, wanted.pattern),
            kn_support_text(r->analysis, sparsity.support));
    const char *reason =
        sparsity.why_dense ? sparsity.why_dense : "no sparse operand decides where it is zero";
    if (sparsity.is_sparse)
        reason = result->rank == 2 ? "its output is dense" : "only a matrix can be sparse";
    return kn_arena_format(r->scratch, "dense  # %s", reason);
}

static const char *treatment_of(const kn_recipe *recipe) {
    if (recipe->kind == KN_RECIPE_INPUT && !recipe->is_visited) return "only what is picked from it is read";
    if (kn_is_derived(recipe)) return "made before the kernels run";
    if (recipe->kind != KN_RECIPE_INPUT) return "picked before the kernels run, so this size is an estimate";
    return recipe->needs_canonical
               ? "checked first, and sorted in a copy if need be"
               : "used as it is: the program is linear in it, so order and duplicates do not matter";
}

void kn_write_verdicts(kn_rewriter *r, const kn_tensor *const *results) {
    const kn_graph *graph = r->analysis->graph;
    const kn_sparse_lowering *sparse = r->analysis->sparse;
    for (size_t i = 0; i < kn_graph_output_count(graph); i++)
        kn_print(r->builder->arena, sparse->verdicts, "result %s: %s\n", kn_graph_output_name(graph, i),
                 verdict_on(r, results[i], sparse->results[i]));
    for (size_t i = 0; i < sparse->recipes.count; i++) {
        const kn_recipe *recipe = &sparse->recipes.items[i];
        kn_print(r->builder->arena, sparse->verdicts,
                 "pattern of %s: %" PRId64 " entries in %" PRId64 " rows%s  # %s\n",
                 kn_pattern_name(r->analysis, i), kn_facts_of(r, i)->entries, recipe->rows,
                 kn_has_cut_rows(r, i) ? ", the longest cut for the threads" : "", treatment_of(recipe));
    }
}
