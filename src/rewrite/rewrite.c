#include "rewrite/rewrite.h"

#include "syntax/graph.h"

static bool *find_live(const kn_rewriter *r, const kn_tensor *const *results, size_t count) {
    bool *live = KN_NEW(r->arena, bool, r->original_count);
    for (size_t i = 0; i < count; i++) live[results[i]->id] = true;
    for (size_t id = r->original_count; id-- > 0;) {
        const kn_tensor *tensor = r->lowerer->tensors.items[id];
        for (int i = 0; live[id] && i < tensor->arg_count; i++) live[tensor->args[i]->id] = true;
    }
    return live;
}

static const kn_tensor *with_arguments(kn_lowerer *lowerer, const kn_tensor *tensor,
                                       const kn_tensor *const *args) {
    switch (tensor->kind) {
    case KN_TENSOR_MAP: return kn_tensor_map(lowerer, tensor->op, tensor->dtype, args);
    case KN_TENSOR_REDUCE:
        return kn_tensor_reduce(lowerer, tensor->reduction, tensor->dtype, args[0], tensor->reduced);
    case KN_TENSOR_RESHAPE: return kn_tensor_reshape(lowerer, args[0], tensor->shape, tensor->rank);
    case KN_TENSOR_JOIN:
    case KN_TENSOR_GATHER: {
        kn_tensor draft = *tensor;
        memcpy((void *)draft.args, (const void *)args, tensor->arg_count * sizeof *args);
        return kn_tensor_new(lowerer, draft);
    }
    default: {
        kn_window window = {tensor->rank};
        memcpy(window.shape, tensor->shape, tensor->rank * sizeof *window.shape);
        memcpy(window.axes, tensor->view.axes, tensor->rank * sizeof *window.axes);
        memcpy(window.start, tensor->view.start, args[0]->rank * sizeof *window.start);
        return kn_tensor_view(lowerer, args[0], &window);
    }
    }
}

/* For a tensor that has no support. */
static const kn_tensor *replace(kn_rewriter *r, const kn_tensor *tensor) {
    if (tensor->kind == KN_TENSOR_REDUCE && kn_count_along(tensor, kn_all_axes(tensor)) > 0) {
        const kn_tensor *reduced = kn_reduce_entries(r, tensor);
        if (reduced) return reduced;
    }
    const kn_tensor *args[KN_COUNT(tensor->args)];
    bool changes = false;
    for (int i = 0; i < tensor->arg_count; i++) {
        args[i] = kn_densify(r, tensor->args[i]);
        changes |= args[i] != tensor->args[i];
    }
    return changes ? with_arguments(r->lowerer, tensor, args) : tensor;
}

/* Three times the largest result. */
static int64_t spare_bytes(const kn_rewriter *r, const kn_tensor *const *results, size_t count) {
    int64_t bytes = 0;
    for (size_t i = 0; i < count; i++) {
        kn_sparse_result own = r->lowerer->request->sparse->results[i];
        const kn_pattern_facts *facts = own.format ? kn_facts_of(r, own.pattern) : NULL;
        int64_t size = kn_size(results[i]->dtype);
        bytes = KN_MAX(bytes, facts ? facts->entries * (size + facts->index_size)
                                    : kn_count_along(results[i], kn_all_axes(results[i])) * size);
    }
    return 3 * KN_MIN(bytes, INT64_MAX / 3);
}

const kn_tensor *const *kn_rewrite_sparse(kn_lowerer *lowerer, const kn_tensor *const *results) {
    kn_sparse_lowering *sparse = lowerer->request->sparse;
    size_t count = kn_graph_output_count(lowerer->request->graph);
    kn_analyze_sparsity(lowerer);
    kn_rewriter r = {lowerer, lowerer->arena, lowerer->tensors.count,
                     KN_NEW(lowerer->arena, const kn_tensor *, lowerer->tensors.count)};
    if (!sparse->prelude) kn_choose_patterns(&r, results);
    r.spare_bytes = spare_bytes(&r, results, count);
    r.segments = KN_NEW(r.arena, kn_segments, sparse->recipes.count * KN_SHARING_COUNT);
    const bool *live = find_live(&r, results, count);
    const kn_tensor **outputs = KN_NEW(r.arena, const kn_tensor *, count);
    for (size_t id = 0; id < r.original_count; id++) {
        const kn_tensor *tensor = lowerer->tensors.items[id];
        if (live[id] && !kn_sparsity_in(&r, tensor).support) r.dense[id] = replace(&r, tensor);
        if (!live[id] || tensor->kind != KN_TENSOR_SELECT) continue;
        kn_recipe_at(lowerer, tensor->index)->is_picked = true;
        if (tensor->index != sparse->prelude) continue;
        for (size_t i = 0; i < count; i++)
            outputs[i] = i ? kn_tensor_range(lowerer, 0) : r.dense[tensor->args[1]->id];
        return outputs;
    }
    for (size_t i = 0; i < count; i++) outputs[i] = kn_rewrite_output(&r, i, results[i]);
    if (sparse->verdicts) kn_write_verdicts(&r, results);
    return outputs;
}
