/* Walks the live tensors in order, and replaces each that has no support. Those that have one are rewritten
 * only when something sees them from a frame. */
#include "rewrite/sparse/rewrite.h"

#include "rewrite/sparse/rewriter.h"

#include <inttypes.h>

static const kn_tensor *with_arguments(kn_builder *builder, const kn_tensor *tensor,
                                       const kn_tensor *const *args) {
    if (tensor->is_view) {
        kn_view view = kn_view_open(builder, tensor);
        return kn_view_apply(&view, args[0]);
    }
    switch (tensor->kind) {
    case KN_TENSOR_MAP: return kn_tensor_map(builder, tensor->op, tensor->dtype, args);
    case KN_TENSOR_REDUCE:
        return kn_tensor_reduce(builder, tensor->reduction, tensor->dtype, args[0], tensor->reduced);
    case KN_TENSOR_RESHAPE: return kn_tensor_reshape(builder, args[0], tensor->shape, tensor->rank);
    default: return kn_tensor_new(builder, tensor, args);
    }
}

/* For a tensor that has no support, though its arguments may. */
static const kn_tensor *replacement_for(kn_rewriter *r, const kn_tensor *tensor) {
    if (tensor->kind == KN_TENSOR_REDUCE && kn_element_count(tensor) > 0) {
        const kn_tensor *reduced = kn_reduce_entries(r, tensor);
        if (reduced) return reduced;
    }
    const kn_tensor *args[KN_MAX_ARGUMENTS] = {0};
    bool changes = false;
    for (int i = 0; i < tensor->arg_count; i++) {
        args[i] = kn_densify(r, tensor->args[i]);
        changes |= args[i] != tensor->args[i];
    }
    return changes ? with_arguments(r->builder, tensor, args) : tensor;
}

static int64_t bytes_of_result(const kn_rewriter *r, const kn_tensor *result, kn_sparse_result stored) {
    if (!stored.format) return kn_element_count(result) * kn_size(result->dtype);
    const kn_pattern_facts *facts = kn_facts_of(r, stored.pattern);
    return facts->entries * (kn_size(result->dtype) + facts->index_size);
}

/* Copies that only save time may take a few times the memory of the largest result. */
static int64_t spare_bytes(const kn_rewriter *r, const kn_tensor *const *results, size_t count) {
    enum { SPARE_RESULTS = 3 };
    int64_t largest = 0;
    for (size_t i = 0; i < count; i++)
        largest = KN_MAX(largest, bytes_of_result(r, results[i], r->analysis->sparse->results[i]));
    return SPARE_RESULTS * KN_MIN(largest, INT64_MAX / SPARE_RESULTS);
}

/* The host checks a pattern's arrays, but a call that is only described has none. No index could be made safe
 * for an entry of a matrix that has no elements. */
static void refuse_impossible_entries(const kn_sparse_analysis *analysis) {
    const kn_sparse_lowering *sparse = analysis->sparse;
    for (size_t i = 0; i < kn_graph_input_count(analysis->graph); i++) {
        const kerna_array *input = &analysis->inputs[i];
        if (!input->pattern || (input->shape[0] > 0 && input->shape[1] > 0)) continue;
        size_t pattern = sparse->patterns[i];
        if (kn_has_facts(sparse, pattern) && sparse->facts[pattern].entries > 0)
            kn_raise(KERNA_ERROR_VALUE,
                     "input '%s' has %" PRId64 " entries, but its shape %s has no elements",
                     kn_graph_input_name(analysis->graph, i), sparse->facts[pattern].entries,
                     kn_format_tuple(analysis->builder->scratch, input->shape, input->rank));
    }
}

/* A prelude stores only the list of lines for a selection. Its other outputs are empty. */
static const kn_tensor *const *prelude_outputs(kn_rewriter *r, const kn_tensor *selection, size_t count) {
    const kn_tensor **outputs = KN_NEW(r->builder->arena, const kn_tensor *, count);
    outputs[0] = kn_densify(r, selection->args[1]);
    for (size_t i = 1; i < count; i++) outputs[i] = kn_tensor_range(r->builder, 0);
    return outputs;
}

const kn_tensor *const *kn_rewrite_sparse(kn_sparse_analysis *analysis, const kn_tensor *const *results) {
    kn_builder *builder = analysis->builder;
    kn_sparse_lowering *sparse = analysis->sparse;
    size_t count = kn_graph_output_count(analysis->graph);
    kn_analyze_sparsity(analysis);
    refuse_impossible_entries(analysis);
    kn_rewriter r = {analysis, builder, builder->scratch, builder->tensors.count,
                     KN_NEW(builder->scratch, const kn_tensor *, builder->tensors.count)};
    if (!sparse->prelude) kn_choose_patterns(&r, results);
    r.spare_bytes = spare_bytes(&r, results, count);
    /* A reduction may yet add the transpose of any pattern. */
    r.segments = KN_NEW(builder->arena, kn_segments, 2 * sparse->recipes.count * KN_SHARING_COUNT);

    kn_lowered original = kn_builder_program(builder, results, count);
    const bool *is_live = kn_find_live_tensors(r.scratch, &original);
    for (size_t id = 0; id < r.original_count; id++) {
        const kn_tensor *tensor = builder->tensors.items[id];
        if (!is_live[id]) continue;
        kn_builder_stand_for(builder, tensor);
        if (!kn_sparsity_in(&r, tensor).support) r.replacements[id] = replacement_for(&r, tensor);
        if (tensor->kind != KN_TENSOR_SELECT) continue;
        kn_recipe_at(analysis, tensor->index)->is_picked = true;
        if (tensor->index == sparse->prelude) return prelude_outputs(&r, tensor, count);
    }

    const kn_tensor **outputs = KN_NEW(builder->arena, const kn_tensor *, count);
    for (size_t i = 0; i < count; i++) {
        kn_builder_stand_for(builder, results[i]);
        outputs[i] = kn_rewrite_output(&r, i, results[i]);
    }
    if (sparse->verdicts) kn_write_verdicts(&r, results);
    return outputs;
}
