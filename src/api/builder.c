#include "api/context.h"
#include "api/program.h"
#include "syntax/builtin.h"

#include <stdlib.h>
#include <unistr.h>

struct kerna_builder {
    kerna_context *context;
    kn_graph *graph;     /* NULL once it is finished */
    kerna_status status; /* of the first failure */
    char *message;
};

typedef struct request request;

/* One call of the public interface, which runs under kn_try. */
struct request {
    kn_expr *(*add)(kn_graph *graph, const request *request);
    kn_expr_kind kind;
    kn_type type;
    kn_number number;
    const char *name;
    const kerna_value *values;
    const char *const *keywords;
    size_t count;
    kn_graph *graph;
    kn_expr *added;
};

static const kn_place nowhere;

static void run(void *argument) {
    request *call = argument;
    call->added = call->add(call->graph, call);
}

static kerna_value build(kerna_builder *builder, request call) {
    if (!builder || !builder->graph || builder->status != KERNA_OK) return (kerna_value){0};
    call.graph = builder->graph;
    builder->status = kn_try(run, &call);
    if (builder->status != KERNA_OK) builder->message = strdup(kerna_last_error());
    return (kerna_value){call.added ? call.added->id + 1 : 0};
}

static void make_graph(void *builder) {
    ((kerna_builder *)builder)->graph = kn_graph_new();
}

kerna_status kerna_builder_new(kerna_context *context, kerna_builder **builder) {
    if (builder) *builder = NULL;
    if (!context || !builder) return kn_fail(KERNA_ERROR_VALUE, "kerna_builder_new is given a NULL pointer");
    kerna_builder *made = calloc(1, sizeof *made);
    if (!made) return kn_fail_memory(sizeof *made);
    kerna_status status = kn_try(make_graph, made);
    if (status != KERNA_OK) {
        free(made);
        return status;
    }
    kn_context_retain(context);
    made->context = context;
    *builder = made;
    return KERNA_OK;
}

void kerna_builder_free(kerna_builder *builder) {
    if (!builder) return;
    kn_graph_free(builder->graph);
    kerna_context_free(builder->context);
    free(builder->message);
    free(builder);
}

static const char *checked_name(const char *name, const char *role) {
    if (!name || !name[0]) kn_raise(KERNA_ERROR_VALUE, "%s is NULL or empty", role);
    if (u8_check((const uint8_t *)name, strlen(name))) kn_raise(KERNA_ERROR_VALUE, "%s is not UTF-8", role);
    return name;
}

static kn_expr *node_of(const kn_graph *graph, kerna_value value) {
    if (value.id == 0 || value.id > graph->nodes.count)
        kn_raise(KERNA_ERROR_VALUE, "value %u is not one of this builder's", value.id);
    return graph->nodes.items[value.id - 1];
}

static const kn_labelled *nodes_of(kn_graph *graph, const request *call) {
    if (call->count > KN_MAX_OPERATIONS)
        kn_raise(KERNA_ERROR_LIMIT, "%zu values pass the limit of 4,000,000", call->count);
    if (call->count > 0 && !call->values)
        kn_raise(KERNA_ERROR_VALUE, "the array of %zu values is NULL", call->count);
    kn_labelled *nodes = KN_NEW(&graph->arena, kn_labelled, call->count);
    for (size_t i = 0; i < call->count; i++) {
        nodes[i].node = node_of(graph, call->values[i]);
        if (call->keywords && call->keywords[i])
            nodes[i].label = checked_name(call->keywords[i], "a keyword");
    }
    return nodes;
}

static kn_expr *add_input(kn_graph *graph, const request *call) {
    return kn_graph_add_input(graph, checked_name(call->name, "an input's name"), nowhere);
}

static kn_expr *add_leaf(kn_graph *graph, const request *call) {
    if (call->kind == KN_EXPR_DTYPE && !kerna_dtype_name(call->type))
        kn_raise(KERNA_ERROR_TYPE, "%d is not a dtype", call->type);
    kn_expr *node = kn_graph_add(graph, call->kind, nowhere);
    node->type = (uint8_t)call->type;
    node->number = call->number;
    return node;
}

static kn_expr *add_group(kn_graph *graph, const request *call) {
    return kn_graph_add_group(graph, call->kind, nodes_of(graph, call), call->count, nowhere);
}

static kn_expr *add_call(kn_graph *graph, const request *call) {
    const kn_builtin *builtin = kn_builtin_find(checked_name(call->name, "a function's name"), nowhere);
    return kn_graph_add_call(graph, builtin, nodes_of(graph, call), call->count, nowhere);
}

static kn_expr *add_output(kn_graph *graph, const request *call) {
    const char *name = call->name ? checked_name(call->name, "an output's name") : NULL;
    kn_expr *node = node_of(graph, *call->values);
    kn_graph_add_output(graph, node, name);
    if (!node->name) node->name = graph->outputs.items[graph->outputs.count - 1].label;
    return node;
}

static kn_expr *finish_graph(kn_graph *graph, const request *call) {
    (void)call;
    if (graph->outputs.count == 0)
        kn_raise(KERNA_ERROR_VALUE, "the program has no outputs: call kerna_build_output");
    graph->returns_tuple = graph->outputs.count > 1;
    kn_graph_finish(graph);
    kn_graph_print(graph);
    return NULL;
}

kerna_value kerna_build_input(kerna_builder *builder, const char *name) {
    return build(builder, (request){add_input, .name = name});
}

kerna_value kerna_build_bool(kerna_builder *builder, bool value) {
    return build(builder, (request){add_leaf, KN_EXPR_NUMBER, KN_WEAK_BOOL, {value}});
}

kerna_value kerna_build_int(kerna_builder *builder, int64_t value) {
    return build(builder, (request){add_leaf, KN_EXPR_NUMBER, KN_WEAK_INT, {value}});
}

kerna_value kerna_build_uint(kerna_builder *builder, uint64_t value) {
    return build(builder, (request){add_leaf, KN_EXPR_NUMBER, KN_WEAK_INT, {value}});
}

kerna_value kerna_build_float(kerna_builder *builder, double value) {
    return build(builder, (request){add_leaf, KN_EXPR_NUMBER, KN_WEAK_FLOAT, kn_real(value)});
}

kerna_value kerna_build_dtype(kerna_builder *builder, kerna_dtype dtype) {
    return build(builder, (request){add_leaf, KN_EXPR_DTYPE, (kn_type)dtype});
}

kerna_value kerna_build_none(kerna_builder *builder) {
    return build(builder, (request){add_leaf, KN_EXPR_NONE});
}

kerna_value kerna_build_ellipsis(kerna_builder *builder) {
    return build(builder, (request){add_leaf, KN_EXPR_ELLIPSIS});
}

kerna_value kerna_build_tuple(kerna_builder *builder, const kerna_value *items, size_t count) {
    return build(builder, (request){add_group, KN_EXPR_TUPLE, .values = items, .count = count});
}

kerna_value kerna_build_slice(kerna_builder *builder, kerna_value start, kerna_value stop, kerna_value step) {
    const kerna_value parts[] = {start, stop, step};
    return build(builder, (request){add_group, KN_EXPR_SLICE, .values = parts, .count = KN_COUNT(parts)});
}

kerna_value kerna_build_index(kerna_builder *builder, kerna_value array, kerna_value index) {
    return kerna_build_call(builder, "[]", (kerna_value[]){array, index}, NULL, 2);
}

kerna_value kerna_build_call(kerna_builder *builder, const char *function, const kerna_value *arguments,
                             const char *const *keywords, size_t count) {
    return build(builder, (request){add_call, .name = function, .values = arguments, .keywords = keywords,
                                    .count = count});
}

void kerna_build_output(kerna_builder *builder, const char *name, kerna_value value) {
    build(builder, (request){add_output, .name = name, .values = &value});
}

kerna_status kerna_builder_finish(kerna_builder *builder, kerna_program **program) {
    if (program) *program = NULL;
    if (!builder || !program)
        return kn_fail(KERNA_ERROR_VALUE, "kerna_builder_finish is given a NULL pointer");
    if (!builder->graph) return kn_fail(KERNA_ERROR_VALUE, "the builder has made its program already");
    build(builder, (request){finish_graph});
    if (builder->status != KERNA_OK)
        return kn_fail(builder->status, "%s",
                       builder->message ? builder->message : "the builder ran out of memory");
    kn_graph *graph = builder->graph;
    builder->graph = NULL;
    return kn_program_new(builder->context, graph, program);
}
