/* Lowers a graph's nodes in order, and then fits its outputs to the caller's. */
#include "numpy/lower.h"

#include "rewrite/sparsity.h"

void kn_reject(const kn_lowerer *lowerer, kerna_status status, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    kn_vfail(status, format, arguments);
    va_end(arguments);
    const kn_expr *node = lowerer->node;
    if (node->place.line == 0) kn_raise(status, "value %u: %s", node->id + 1, kerna_last_error());
    kn_raise_at(node->place, status, "%s", kerna_last_error());
}

static bool is_swapped(const kerna_array *array) {
    return (array->flags & KERNA_ARRAY_BYTE_SWAPPED) && kn_size(array->dtype) > 1;
}

static kerna_dtype unsigned_dtype(kerna_dtype dtype) {
    return kn_dtype_of(KN_KIND_UNSIGNED, kn_size(dtype));
}

static const kn_tensor *bitcast(kn_lowerer *lowerer, const kn_tensor *tensor, kerna_dtype dtype) {
    return tensor->dtype == dtype ? tensor : kn_tensor_map(lowerer, KN_OP_BITCAST, dtype, &tensor);
}

static const kn_tensor *byteswap(kn_lowerer *lowerer, const kn_tensor *tensor) {
    return kn_tensor_map(lowerer, KN_OP_BYTESWAP, tensor->dtype, &tensor);
}

static kn_object lower_input(kn_lowerer *lowerer, size_t index) {
    const kerna_array *input = &lowerer->request->inputs[index];
    if (input->flags & KERNA_ARRAY_WEAK) return kn_weak_input(lowerer, index);
    if (!is_swapped(input)) return kn_object_of(kn_tensor_input(lowerer, index, input->dtype));
    const kn_tensor *stored = kn_tensor_input(lowerer, index, unsigned_dtype(input->dtype));
    return kn_object_of(bitcast(lowerer, byteswap(lowerer, stored), input->dtype));
}

static void gather_arguments(const kn_lowerer *lowerer, const kn_object *terms, kn_object *arguments) {
    for (size_t i = 0; i < kn_expr_argument_count(lowerer->node); i++) {
        const kn_expr *argument = kn_expr_argument(lowerer->request->graph, lowerer->node, i);
        if (argument) arguments[i] = terms[argument->id];
    }
}

static kn_object lower_group(kn_lowerer *lowerer, kn_object_kind kind, const kn_object *terms) {
    kn_object *items = KN_NEW(lowerer->arena, kn_object, kn_expr_argument_count(lowerer->node));
    gather_arguments(lowerer, terms, items);
    return (kn_object){kind, .count = (uint32_t)kn_expr_argument_count(lowerer->node), .items = items};
}

static kn_object lower_call(kn_lowerer *lowerer, const kn_object *terms) {
    kn_object arguments[KN_MAX_PARAMETERS] = {0};
    gather_arguments(lowerer, terms, arguments);
    lowerer->builtin = kn_expr_builtin(lowerer->request->graph, lowerer->node);
    kn_object result = lowerer->builtin->lower(lowerer, arguments);
    if (result.kind == KN_OBJECT_TENSOR && result.tensor->rank > KERNA_MAX_RANK)
        kn_reject(lowerer, KERNA_ERROR_LIMIT, "the result passes the limit of %d axes", KERNA_MAX_RANK);
    return result;
}

kn_object kn_lower_node(kn_lowerer *lowerer, const kn_object *terms) {
    const kn_expr *node = lowerer->node;
    switch (node->kind) {
    case KN_EXPR_NONE: return (kn_object){KN_OBJECT_NONE};
    case KN_EXPR_ELLIPSIS: return (kn_object){KN_OBJECT_ELLIPSIS};
    case KN_EXPR_DTYPE: return (kn_object){KN_OBJECT_DTYPE, node->type};
    case KN_EXPR_STRING: return (kn_object){KN_OBJECT_STRING, .text = node->text};
    case KN_EXPR_NUMBER: return kn_weak_new(lowerer, node->type, kn_expr_number(node), KN_FROM_TEXT);
    case KN_EXPR_TUPLE: return lower_group(lowerer, KN_OBJECT_TUPLE, terms);
    case KN_EXPR_LIST: return lower_group(lowerer, KN_OBJECT_LIST, terms);
    case KN_EXPR_SLICE: return lower_group(lowerer, KN_OBJECT_SLICE, terms);
    case KN_EXPR_INPUT: return lower_input(lowerer, node->input);
    default: return lower_call(lowerer, terms);
    }
}

/* A view's source takes the name too, as a reduction hides behind the view that drops its axes. */
static void give_name(kn_lowerer *lowerer, const kn_tensor *tensor, const char *name) {
    for (; tensor && !tensor->name; tensor = tensor->kind == KN_TENSOR_VIEW ? tensor->args[0] : NULL)
        lowerer->tensors.items[tensor->id]->name = name;
}

static const kn_tensor *fit_output(kn_lowerer *lowerer, kn_object result, const char *name,
                                   const kerna_array *output) {
    bool adapts = kn_is_weak(result.type) && kn_promote(result.type, output->dtype) == (kn_type)output->dtype;
    const kn_tensor *tensor =
        adapts ? kn_convert(lowerer, result, output->dtype).tensor : kn_as_tensor(lowerer, result);
    if (!kn_has_shape(tensor, output->shape, output->rank))
        kn_reject(lowerer, KERNA_ERROR_VALUE, "the output '%s' has shape %s, but its result has shape %s",
                  name, kn_format_tuple(lowerer->arena, output->shape, output->rank),
                  kn_shape_text(lowerer, tensor));
    if (!kn_casts_same_kind(tensor->dtype, output->dtype))
        kn_reject(lowerer, KERNA_ERROR_TYPE,
                  "the output '%s' is %s, and the same_kind rule does not cast its %s result to that", name,
                  kn_type_name(output->dtype), kn_type_name(tensor->dtype));
    tensor = kn_tensor_cast(lowerer, tensor, output->dtype);
    if (output->pattern && !kn_is_sparse_matrix(lowerer, tensor))
        kn_reject(lowerer, KERNA_ERROR_TYPE, "the output '%s' is sparse, but its result is dense", name);
    if (!is_swapped(output)) return tensor;
    return byteswap(lowerer, bitcast(lowerer, tensor, unsigned_dtype(output->dtype)));
}

const kn_tensor *kn_lower_output(kn_lowerer *lowerer, size_t index, const kn_object *terms) {
    const kn_lowering *request = lowerer->request;
    kn_labelled output = request->graph->outputs.items[index];
    kn_object result = terms[output.node->id];
    lowerer->node = output.node;
    if (result.kind != KN_OBJECT_WEAK && result.kind != KN_OBJECT_TENSOR)
        kn_reject(lowerer, KERNA_ERROR_TYPE, "the output '%s' must be an array or a number, not %s",
                  output.label, kn_describe(lowerer, result));
    if (!request->outputs || !request->outputs[index].dtype) return kn_as_tensor(lowerer, result);
    return fit_output(lowerer, result, output.label, &request->outputs[index]);
}

kn_lowered kn_lower(const kn_lowering *request) {
    const kn_graph *graph = request->graph;
    kn_lowerer lowerer = {request, request->arena};
    kn_object *terms = KN_NEW(request->arena, kn_object, graph->node_count);
    for (size_t i = 0; i < graph->node_count; i++) {
        lowerer.node = kn_graph_node(graph, i);
        terms[i] = kn_lower_node(&lowerer, terms);
        kn_analyze_sparsity(&lowerer);
        if (terms[i].kind == KN_OBJECT_TENSOR && lowerer.node->name)
            give_name(&lowerer, terms[i].tensor, lowerer.node->name);
    }
    const kn_tensor **outputs = KN_NEW(request->arena, const kn_tensor *, graph->outputs.count);
    for (size_t i = 0; i < graph->outputs.count; i++) outputs[i] = kn_lower_output(&lowerer, i, terms);
    const kn_tensor *const *stored = request->sparse ? kn_rewrite_sparse(&lowerer, outputs) : outputs;
    kn_lowered lowered = {(const kn_tensor *const *)lowerer.tensors.items, lowerer.tensors.count, stored,
                          request->sparse && request->sparse->prelude ? stored : outputs};
    kn_scalars_finish(&lowerer, &lowered);
    return lowered;
}
