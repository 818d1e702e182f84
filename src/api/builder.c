/* The builder makes the same graph as the parser, from calls in place of text. */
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
    kn_arena scratch;               /* holds `arguments`, and parts of names */
    KN_LIST(kn_labelled) arguments; /* of the present call */
};

typedef struct request request;

/* One call of the public interface. Its `add` runs under kn_try, and reads the members that it needs. */
struct request {
    kn_expr *(*add)(kn_graph *graph, const request *request);
    kn_expr_kind kind;
    kn_type type;
    kn_number number;
    const char *name;
    const kerna_value *values;
    const char *const *keywords;
    size_t count;
    kerna_builder *builder;
    kn_expr *added;
};

static const kn_place nowhere;

static void run(void *argument) {
    request *call = argument;
    call->added = call->add(call->builder->graph, call);
}

/* A value's id is its node's plus 1, so that 0 is no value. */
static kerna_value build(kerna_builder *builder, request call) {
    if (!builder || !builder->graph || builder->status != KERNA_OK) return (kerna_value){0};
    call.builder = builder;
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
    kn_arena_free(&builder->scratch);
    free(builder->message);
    free(builder);
}

static const char *checked_name(const char *name, const char *role) {
    if (!name || !name[0]) kn_raise(KERNA_ERROR_VALUE, "%s is NULL or empty", role);
    if (u8_check((const uint8_t *)name, strlen(name))) kn_raise(KERNA_ERROR_VALUE, "%s is not UTF-8", role);
    return name;
}

static kn_expr *node_of(const kn_graph *graph, kerna_value value) {
    if (value.id == 0 || value.id > graph->node_count)
        kn_raise(KERNA_ERROR_VALUE, "value %u is not one of this builder's", value.id);
    return kn_graph_node(graph, value.id - 1);
}

static const kn_labelled *nodes_of(const kn_graph *graph, const request *call) {
    if (call->count > KN_MAX_OPERATIONS)
        kn_raise(KERNA_ERROR_LIMIT, "%zu values pass the limit of 4,000,000", call->count);
    if (call->count > 0 && !call->values)
        kn_raise(KERNA_ERROR_VALUE, "the array of %zu values is NULL", call->count);
    kerna_builder *builder = call->builder;
    builder->arguments.count = 0;
    for (size_t i = 0; i < call->count; i++) {
        kn_labelled argument = {node_of(graph, call->values[i])};
        if (call->keywords && call->keywords[i])
            argument.label = checked_name(call->keywords[i], "a keyword");
        KN_PUSH(&builder->scratch, builder->arguments, argument);
    }
    return builder->arguments.items;
}

static kn_expr *add_input(kn_graph *graph, const request *call) {
    return kn_graph_add_input(graph, checked_name(call->name, "an input's name"), nowhere);
}

/* None or an ellipsis */
static kn_expr *add_singleton(kn_graph *graph, const request *call) {
    return kn_graph_add(graph, call->kind, nowhere);
}

static kn_expr *add_number(kn_graph *graph, const request *call) {
    if (call->type == KN_WEAK_FLOAT) return kn_graph_add_real(graph, call->number.real, nowhere);
    return kn_graph_add_integer(graph, call->type, call->number.integer, nowhere);
}

static kn_expr *add_dtype(kn_graph *graph, const request *call) {
    if (!kerna_dtype_name(call->type)) kn_raise(KERNA_ERROR_TYPE, "%d is not a dtype", call->type);
    return kn_graph_add_dtype(graph, (kerna_dtype)call->type, nowhere);
}

/* The graph is printed as text, whose strings have no escapes. One that could end its own quotes, and so be
 * read back as code, is refused. */
static kn_expr *add_string(kn_graph *graph, const request *call) {
    const char *text = call->name;
    if (!text) kn_raise(KERNA_ERROR_VALUE, "a string is NULL");
    if (text[0]) checked_name(text, "a string");
    if (strpbrk(text, "\r\n") || (strchr(text, '"') && strchr(text, '\'')))
        kn_raise(KERNA_ERROR_VALUE, "a string cannot hold a line end, or both kinds of quote");
    return kn_graph_add_string(graph, text, strlen(text), nowhere);
}

static kn_expr *add_group(kn_graph *graph, const request *call) {
    return kn_graph_add_group(graph, call->kind, nodes_of(graph, call), call->count, nowhere);
}

/* The ufunc whose method a name such as "add.outer" stands for, or NULL. */
static const kn_builtin *ufunc_of_outer(kerna_builder *builder, const char *name) {
    const char *dot = strchr(name, '.');
    if (!dot || strcmp(dot, ".outer") != 0) return NULL;
    char *ufunc = kn_arena_format(&builder->scratch, "%s", name);
    ufunc[dot - name] = '\0';
    return kn_builtin_with_outer(ufunc);
}

static kn_expr *add_call(kn_graph *graph, const request *call) {
    const char *name = checked_name(call->name, "a function's name");
    /* The builtins behind `x += y` and `a, b = t` are parts of statements, which text could not call. */
    if (strchr(name, '=')) kn_raise(KERNA_ERROR_SYNTAX, "unknown function '%s'", name);
    const kn_builtin *ufunc = ufunc_of_outer(call->builder, name);
    const kn_builtin *builtin = ufunc ? ufunc : kn_builtin_find(name, nowhere);
    kn_expr *node = kn_graph_add_call(graph, builtin, nodes_of(graph, call), call->count, nowhere);
    if (ufunc) node->type = KN_CALL_OUTER;
    return node;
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
    graph->returns_tuple |= graph->outputs.count > 1;
    kn_graph_print(graph);
    return NULL;
}

kerna_value kerna_build_input(kerna_builder *builder, const char *name) {
    return build(builder, (request){add_input, .name = name});
}

kerna_value kerna_build_bool(kerna_builder *builder, bool value) {
    return build(builder, (request){add_number, .type = KN_WEAK_BOOL, .number = {value}});
}

kerna_value kerna_build_int(kerna_builder *builder, int64_t value) {
    return build(builder, (request){add_number, .type = KN_WEAK_INT, .number = {value}});
}

kerna_value kerna_build_uint(kerna_builder *builder, uint64_t value) {
    return build(builder, (request){add_number, .type = KN_WEAK_INT, .number = {value}});
}

kerna_value kerna_build_float(kerna_builder *builder, double value) {
    return build(builder, (request){add_number, .type = KN_WEAK_FLOAT, .number = kn_real(value)});
}

kerna_value kerna_build_dtype(kerna_builder *builder, kerna_dtype dtype) {
    return build(builder, (request){add_dtype, .type = (kn_type)dtype});
}

kerna_value kerna_build_string(kerna_builder *builder, const char *text) {
    return build(builder, (request){add_string, .name = text});
}

kerna_value kerna_build_none(kerna_builder *builder) {
    return build(builder, (request){add_singleton, KN_EXPR_NONE});
}

kerna_value kerna_build_ellipsis(kerna_builder *builder) {
    return build(builder, (request){add_singleton, KN_EXPR_ELLIPSIS});
}

kerna_value kerna_build_tuple(kerna_builder *builder, const kerna_value *items, size_t count) {
    return build(builder, (request){add_group, KN_EXPR_TUPLE, .values = items, .count = count});
}

kerna_value kerna_build_list(kerna_builder *builder, const kerna_value *items, size_t count) {
    return build(builder, (request){add_group, KN_EXPR_LIST, .values = items, .count = count});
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

void kerna_build_return_tuple(kerna_builder *builder) {
    if (builder && builder->graph) builder->graph->returns_tuple = true;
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
