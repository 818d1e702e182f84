/* A sparse result is its values at a pattern's entries. A dense one is filled, and then its entries are put
 * in. */
#include "rewrite/rewrite.h"

#include "syntax/graph.h"

static bool is_given(const kn_lowering *request, size_t index) {
    return request->outputs && request->outputs[index].dtype;
}

static bool has_no_broadcast(const kn_rewriter *r, const kn_tensor *matrix, const kn_support *support) {
    if (support->kind != KN_RECIPE_INPUT)
        return has_no_broadcast(r, matrix, support->sides[0]) &&
               has_no_broadcast(r, matrix, support->sides[1]);
    return !kn_is_broadcast(r->lowerer, matrix, support);
}

/* One pattern that includes a dense result's support, merged from several if need be. Or NULL. */
static const kn_support *covering_pattern(kn_rewriter *r, const kn_tensor *result) {
    kn_sparsity sparsity = kn_sparsity_in(r, result);
    if (!sparsity.support || kn_count_along(result, kn_all_axes(result)) == 0) return NULL;
    const kn_support **pieces = KN_NEW(r->arena, const kn_support *, sparsity.support->pattern_count);
    if (kn_cover(sparsity.support, pieces, 0) == 1) return pieces[0];
    if (result->rank != 2 || !has_no_broadcast(r, result, sparsity.support)) return NULL;
    int row_axis = sparsity.row_axis == 1;
    return kn_pattern_support(r->lowerer, kn_result_pattern(r->lowerer, result, sparsity.support, row_axis),
                              row_axis);
}

void kn_choose_patterns(kn_rewriter *r, const kn_tensor *const *results) {
    const kn_lowering *request = r->lowerer->request;
    for (size_t i = 0; i < kn_graph_output_count(request->graph); i++) {
        kn_sparsity sparsity = kn_sparsity_in(r, results[i]);
        if (!sparsity.is_absent || results[i]->rank != 2 ||
            (is_given(request, i) && !request->outputs[i].pattern)) {
            covering_pattern(r, results[i]); /* for its recipes */
            continue;
        }
        int row_axis =
            is_given(request, i) ? request->outputs[i].pattern->format == KERNA_CSC : sparsity.row_axis == 1;
        size_t pattern = kn_result_pattern(r->lowerer, results[i], sparsity.support, row_axis);
        kn_recipe_at(r->lowerer, pattern)->is_visited = true;
        kn_recipe_at(r->lowerer, pattern)->needs_canonical |= !sparsity.is_linear;
        request->sparse->results[i] =
            (kn_sparse_result){row_axis ? KERNA_CSC : KERNA_CSR, pattern, sparsity.source};
    }
}

/* In the whole shape of the frame */
static const kn_tensor *stored_values(kn_rewriter *r, const kn_tensor *result, kn_placement at) {
    const kn_frame *frame = at.frame;
    const kn_tensor *values =
        frame->shape[0] ? kn_see(r, result, at) : kn_number_tensor(r, (kn_number){0}, result->dtype);
    return kn_tensor_broadcast(r->lowerer, values, frame->shape, frame->rank);
}

static const kn_tensor *fill_and_scatter(kn_rewriter *r, const kn_tensor *result, const kn_support *leaf) {
    kn_recipe_at(r->lowerer, leaf->pattern)->needs_canonical = true;
    const kn_tensor *rest = kn_see(r, result, kn_in_place(r, result, KN_FRAME_ABSENT));
    rest = kn_tensor_broadcast(r->lowerer, rest, result->shape, result->rank);
    kn_placement at = kn_at_entries(r, result, leaf->pattern, leaf->axes);
    if (at.frame->shape[0] == 0) return rest;
    const kn_tensor *values = stored_values(r, result, at), *indices[2];
    indices[0] = indices[1] = kn_tensor_constant(r->lowerer, KERNA_INT64, 0);
    kn_pick *picks = KN_COPY(r->arena, at.picks, result->rank);
    for (int i = kn_resolve_picks(r, at.frame, picks, result->rank, indices); i-- > 0;)
        indices[i] = kn_tensor_broadcast(r->lowerer, indices[i], values->shape, values->rank);
    return kn_tensor_new(r->lowerer,
                         (kn_tensor){KN_TENSOR_SCATTER, result->dtype, result->rank, 4,
                                     .shape = result->shape, .args = {rest, indices[0], indices[1], values},
                                     .segments = kn_segments_of(r, leaf->pattern, KN_SHARE_FINELY),
                                     .picks = picks});
}

const kn_tensor *kn_rewrite_output(kn_rewriter *r, size_t index, const kn_tensor *result) {
    const kn_sparse_lowering *sparse = r->lowerer->request->sparse;
    kn_sparse_result wanted = sparse->results[index];
    if (wanted.format) {
        int axes[] = {wanted.format == KERNA_CSC, wanted.format != KERNA_CSC};
        return stored_values(r, result, kn_at_entries(r, result, wanted.pattern, axes));
    }
    /* Filling an output that is also an input would need a copy of it. */
    const kn_support *cover = sparse->overlaps ? NULL : covering_pattern(r, result);
    return cover ? fill_and_scatter(r, result, cover) : kn_densify(r, result);
}

static const char *verdict_on(kn_rewriter *r, const kn_tensor *result, kn_sparse_result wanted) {
    kn_sparsity sparsity = kn_sparsity_in(r, result);
    if (wanted.format)
        return kn_arena_format(
            r->arena, "%s with the pattern of %s  # it is zero except where %s has an entry",
            wanted.format == KERNA_CSR ? "CSR" : "CSC", kn_pattern_name(r->lowerer, wanted.pattern),
            kn_support_text(r->lowerer, sparsity.support));
    const char *reason =
        sparsity.why_dense ? sparsity.why_dense : "no sparse operand decides where it is zero";
    if (sparsity.is_absent)
        reason = result->rank == 2 ? "its output is dense" : "only a matrix can be sparse";
    return kn_arena_format(r->arena, "dense  # %s", reason);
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
    const kn_lowering *request = r->lowerer->request;
    const kn_sparse_lowering *sparse = request->sparse;
    for (size_t i = 0; i < kn_graph_output_count(request->graph); i++)
        kn_print(r->arena, sparse->verdicts, "result %s: %s\n", kn_graph_output_name(request->graph, i),
                 verdict_on(r, results[i], sparse->results[i]));
    for (size_t i = 0; i < sparse->recipes.count; i++) {
        const kn_recipe *recipe = &sparse->recipes.items[i];
        kn_print(r->arena, sparse->verdicts,
                 "pattern of %s: %" PRId64 " entries in %" PRId64 " rows%s  # %s\n",
                 kn_pattern_name(r->lowerer, i), kn_facts_of(r, i)->entries, recipe->rows,
                 kn_has_cut_rows(r, i) ? ", the longest cut for the threads" : "", treatment_of(recipe));
    }
}
