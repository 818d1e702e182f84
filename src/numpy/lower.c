/* Lowers a graph's nodes in order, and then fits its outputs to the caller's. */
#include "numpy/lower.h"

#include "ir/verify.h"
#include "ir/view.h"
#include "numpy/arguments.h"
#include "numpy/scalar_names.h"
#include "numpy/selections.h"
#include "rewrite/sparse/rewrite.h"

/* A graph that the C builder made has no lines, so its values are counted instead. */
static void raise_at_node(const kn_builder *builder, kerna_status status) {
    const kn_expr *node = ((const kn_lowerer *)builder)->node;
    if (node->place.line == 0) kn_raise(status, "value %u: %s", node->id + 1, kerna_last_error());
    kn_raise_at(node->place, status, "%s", kerna_last_error());
}

void kn_lowerer_start(kn_lowerer *lowerer, const kn_lowering *request) {
    const kn_graph *graph = request->graph;
    kn_arena *scratch = request->scratch ? request->scratch : request->arena;
    *lowerer = (kn_lowerer){
        .builder = {request->arena, scratch, raise_at_node, .notes_statements = request->keeps_provenance},
        .analysis = {&lowerer->builder, request->sparse, graph, request->inputs, request->outputs,
                     request->target, request->lasting},
        .takes = {&lowerer->builder, &lowerer->analysis, request->thresholds},
        .request = request,
        .scratch = scratch,
        .objects = KN_NEW(scratch, kn_object, graph->node_count),
    };
    if (request->keeps_provenance) lowerer->quotes = kn_quote_graph(request->arena, graph);
    /* Most nodes give one tensor at most. */
    enum { SPARE_TENSORS = 8 };
    kn_builder_reserve(&lowerer->builder, graph->node_count + SPARE_TENSORS);
}

/* Nodes */

static void turn_to(kn_lowerer *lowerer, const kn_expr *node) {
    lowerer->node = node;
    if (lowerer->quotes.statement_of) lowerer->builder.statement = lowerer->quotes.statement_of[node->id];
}

static bool is_swapped(const kerna_array *array) {
    return (array->flags & KERNA_ARRAY_BYTE_SWAPPED) && kn_size(array->dtype) > 1;
}

static kerna_dtype unsigned_dtype(kerna_dtype dtype) {
    return kn_dtype_of(KN_KIND_UNSIGNED, kn_size(dtype));
}

static const kn_tensor *bitcast(kn_lowerer *lowerer, const kn_tensor *tensor, kerna_dtype dtype) {
    return tensor->dtype == dtype ? tensor : kn_tensor_map(&lowerer->builder, KN_OP_BITCAST, dtype, &tensor);
}

static const kn_tensor *byteswap(kn_lowerer *lowerer, const kn_tensor *tensor) {
    return kn_tensor_map(&lowerer->builder, KN_OP_BYTESWAP, tensor->dtype, &tensor);
}

static kn_object lower_input(kn_lowerer *lowerer, size_t index) {
    const kerna_array *input = &lowerer->request->inputs[index];
    if (input->flags & KERNA_ARRAY_WEAK) return kn_weak_input(lowerer, index);
    kerna_dtype stored = is_swapped(input) ? unsigned_dtype(input->dtype) : input->dtype;
    const kn_tensor *tensor = kn_tensor_input(&lowerer->builder, index, input, stored, lowerer->node->name);
    if (is_swapped(input)) tensor = bitcast(lowerer, byteswap(lowerer, tensor), input->dtype);
    return kn_object_of(tensor);
}

/* Fills in the objects of the node's arguments. One that is left out stays zeroed, which is None. */
static void collect_arguments(const kn_lowerer *lowerer, kn_object *restrict arguments) {
    const kn_graph *graph = lowerer->request->graph;
    const kn_expr *node = lowerer->node;
    for (size_t i = 0, count = kn_expr_argument_count(node); i < count; i++) {
        const kn_expr *argument = kn_expr_argument(graph, node, i);
        if (argument) arguments[i] = lowerer->objects[argument->id];
    }
}

static kn_object lower_group(kn_lowerer *lowerer, kn_object_kind kind) {
    kn_object *items = KN_NEW(lowerer->scratch, kn_object, kn_expr_argument_count(lowerer->node));
    collect_arguments(lowerer, items);
    return (kn_object){kind, .count = (uint32_t)kn_expr_argument_count(lowerer->node), .items = items};
}

/* A ufunc's outer is the ufunc itself, once its first operand has a new axis for each of the second's. As in
 * NumPy, numbers become arrays first, and so are not weak. */
static void spread_for_outer(kn_lowerer *lowerer, kn_object *operands) {
    const kn_tensor *a = kn_as_tensor(lowerer, operands[0]), *b = kn_as_tensor(lowerer, operands[1]);
    operands[0] = kn_object_of(kn_tensor_lay_along(&lowerer->builder, a, 0, a->rank + b->rank));
    operands[1] = kn_object_of(b);
}

static kn_object lower_call(kn_lowerer *lowerer) {
    size_t count = kn_expr_argument_count(lowerer->node);
    kn_object few[KN_MAX_PARAMETERS] = {0};
    kn_object *arguments = count > KN_MAX_PARAMETERS ? KN_NEW(lowerer->scratch, kn_object, count) : few;
    collect_arguments(lowerer, arguments);
    lowerer->builtin = kn_expr_builtin(lowerer->request->graph, lowerer->node);
    for (size_t i = 0; i < count; i++)
        if (arguments[i].kind == KN_OBJECT_SELECTION) return kn_call_on_selections(lowerer, arguments, count);
    if (lowerer->node->type == KN_CALL_OUTER) spread_for_outer(lowerer, arguments);
    kn_object result = lowerer->builtin->lower(lowerer, arguments);
    if (result.kind == KN_OBJECT_TENSOR && result.tensor->rank > KERNA_MAX_RANK)
        kn_reject(lowerer, KERNA_ERROR_LIMIT, "the result passes the limit of %d axes", KERNA_MAX_RANK);
    return result;
}

static kn_object object_of_node(kn_lowerer *lowerer) {
    const kn_expr *node = lowerer->node;
    switch (node->kind) {
    case KN_EXPR_NONE: return (kn_object){KN_OBJECT_NONE};
    case KN_EXPR_ELLIPSIS: return (kn_object){KN_OBJECT_ELLIPSIS};
    case KN_EXPR_DTYPE: return (kn_object){KN_OBJECT_DTYPE, node->type};
    case KN_EXPR_STRING: return (kn_object){KN_OBJECT_STRING, .text = node->text};
    case KN_EXPR_NUMBER: return kn_weak_new(lowerer, node->type, kn_expr_number(node), KN_FROM_TEXT);
    case KN_EXPR_TUPLE: return lower_group(lowerer, KN_OBJECT_TUPLE);
    case KN_EXPR_LIST: return lower_group(lowerer, KN_OBJECT_LIST);
    case KN_EXPR_SLICE: return lower_group(lowerer, KN_OBJECT_SLICE);
    case KN_EXPR_INPUT: return lower_input(lowerer, node->input);
    default: return lower_call(lowerer);
    }
}

void kn_lower_node(kn_lowerer *lowerer, const kn_expr *node) {
    turn_to(lowerer, node);
    kn_object object = object_of_node(lowerer);
    lowerer->objects[node->id] = object;
    /* The analysis keeps up with the nodes, so that its errors name the right one. */
    if (lowerer->request->sparse) kn_analyze_sparsity(&lowerer->analysis);
    if (object.kind != KN_OBJECT_TENSOR || !node->name || object.tensor->name) return;
    /* A view's source takes the name too, as a reduction hides behind the view that drops its axes. */
    kn_tensor_name(&lowerer->builder, object.tensor, node->name);
    kn_tensor_name(&lowerer->builder, kn_behind_view(object.tensor), node->name);
}

/* Outputs */

/* A weak result adapts to the output's dtype, as it would to an operand's. */
static const kn_tensor *fit_output(kn_lowerer *lowerer, kn_object result, const char *name,
                                   const kerna_array *output) {
    bool adapts = kn_is_weak(result.type) && kn_promote(result.type, output->dtype) == (kn_type)output->dtype;
    const kn_tensor *tensor =
        adapts ? kn_convert(lowerer, result, output->dtype).tensor : kn_as_tensor(lowerer, result);
    if (!kn_has_shape(tensor, output->shape, output->rank))
        kn_reject(lowerer, KERNA_ERROR_VALUE, "the output '%s' has shape %s, but its result has shape %s",
                  name, kn_format_tuple(lowerer->scratch, output->shape, output->rank),
                  kn_shape_text(lowerer, tensor));
    if (!kn_casts_same_kind(tensor->dtype, output->dtype))
        kn_reject(lowerer, KERNA_ERROR_TYPE,
                  "the output '%s' is %s, and the same_kind rule does not cast its %s result to that", name,
                  kn_type_name(output->dtype), kn_type_name(tensor->dtype));
    tensor = kn_tensor_cast(&lowerer->builder, tensor, output->dtype);
    if (output->pattern && (tensor->rank != 2 || !kn_is_sparse(&lowerer->analysis, tensor)))
        kn_reject(lowerer, KERNA_ERROR_TYPE, "the output '%s' is sparse, but its result is dense", name);
    if (!is_swapped(output)) return tensor;
    return byteswap(lowerer, bitcast(lowerer, tensor, unsigned_dtype(output->dtype)));
}

const kn_tensor *kn_lower_output(kn_lowerer *lowerer, size_t index) {
    const kn_lowering *request = lowerer->request;
    kn_labelled output = request->graph->outputs.items[index];
    kn_object result = lowerer->objects[output.node->id];
    turn_to(lowerer, output.node);
    if (result.kind == KN_OBJECT_SELECTION) kn_refuse_selection(lowerer, "an output");
    if (!kn_is_numeric(result))
        kn_reject(lowerer, KERNA_ERROR_TYPE, "the output '%s' must be an array or a number, not %s",
                  output.label, kn_describe(lowerer, result));
    if (!request->outputs || !request->outputs[index].dtype) return kn_as_tensor(lowerer, result);
    return fit_output(lowerer, result, output.label, &request->outputs[index]);
}

/* The whole program */

static kn_lowered rewrite_sparse(kn_lowerer *lowerer, const kn_tensor *const *results, size_t count) {
    const kn_sparse_lowering *sparse = lowerer->request->sparse;
    const kn_tensor *const *stored = kn_rewrite_sparse(&lowerer->analysis, results);
    kn_lowered lowered = kn_builder_program(&lowerer->builder, stored, count);
    if (!sparse->prelude) lowered.results = results;
    /* A survey's tensors rest on made-up facts, and are never planned. */
    if (sparse->facts) kn_verify_tensors(lowerer->scratch, &lowered, (kn_pass){"the sparse rewrite"});
    return lowered;
}

static const kn_provenance *provenance_of(const kn_lowerer *lowerer, const kn_lowered *lowered) {
    const kn_lowering *request = lowerer->request;
    kn_provenance provenance = {
        lowerer->quotes.statements, lowerer->builder.statement_of.items,
        kn_name_scalars(request->arena, lowered->scalars, lowered->scalar_count, request->graph)};
    return KN_COPY(request->arena, &provenance, 1);
}

kn_lowered kn_lower(const kn_lowering *request) {
    const kn_graph *graph = request->graph;
    size_t count = graph->outputs.count;
    kn_lowerer lowerer;
    kn_lowerer_start(&lowerer, request);
    for (size_t id = 0; id < graph->node_count; id++) kn_lower_node(&lowerer, kn_graph_node(graph, id));
    const kn_tensor **results = KN_NEW(request->arena, const kn_tensor *, count);
    for (size_t i = 0; i < count; i++) results[i] = kn_lower_output(&lowerer, i);

    kn_lowered lowered = kn_builder_program(&lowerer.builder, results, count);
    kn_verify_tensors(lowerer.scratch, &lowered,
                      (kn_pass){"lowering", .leaves_selections = request->sparse != NULL});
    if (request->sparse) lowered = rewrite_sparse(&lowerer, results, count);
    kn_keep_scalars(&lowerer, request->lasting, &lowered);
    if (request->keeps_provenance) lowered.provenance = provenance_of(&lowerer, &lowered);
    return lowered;
}
