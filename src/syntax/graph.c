#include "syntax/builtin.h"
#include "syntax/lexer.h"

#include <stdlib.h>

void kn_raise_at(kn_place place, kerna_status status, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    kn_vfail(status, format, arguments);
    va_end(arguments);
    if (place.line == 0) kn_raise(status, "%s", kerna_last_error());
    kn_raise(status, "line %u, column %u: %s", place.line, place.column, kerna_last_error());
}

kn_graph *kn_graph_new(void) {
    kn_arena arena = {0};
    kn_graph *graph = KN_NEW(&arena, kn_graph, 1);
    graph->arena = arena;
    return graph;
}

void kn_graph_free(kn_graph *graph) {
    if (!graph) return;
    kn_arena arena = graph->arena;
    kn_arena_free(&arena);
}

static void count_operation(kn_graph *graph, kn_place place) {
    if (++graph->operations > KN_MAX_OPERATIONS)
        kn_raise_at(place, KERNA_ERROR_LIMIT,
                    "the program passes the limit of 4,000,000 operations, inputs and outputs");
}

kn_expr *kn_graph_add(kn_graph *graph, kn_expr_kind kind, kn_place place) {
    if (graph->nodes.count == UINT32_MAX)
        kn_raise_at(place, KERNA_ERROR_LIMIT, "the program passes the limit of %u values", UINT32_MAX);
    kn_expr *node = KN_NEW(&graph->arena, kn_expr, 1);
    node->kind = kind;
    node->id = (uint32_t)graph->nodes.count;
    node->place = place;
    KN_PUSH(&graph->arena, graph->nodes, node);
    return node;
}

kn_expr *kn_graph_add_dtype(kn_graph *graph, kerna_dtype dtype, kn_place place) {
    kn_expr *node = kn_graph_add(graph, KN_EXPR_DTYPE, place);
    node->type = dtype;
    return node;
}

kn_expr *kn_graph_add_integer(kn_graph *graph, kn_type type, kn_integer value, kn_place place) {
    kn_expr *node = kn_graph_add(graph, KN_EXPR_NUMBER, place);
    node->type = (uint8_t)type;
    node->number.integer = value;
    return node;
}

kn_expr *kn_graph_add_real(kn_graph *graph, double value, kn_place place) {
    kn_expr *node = kn_graph_add_integer(graph, KN_WEAK_FLOAT, 0, place);
    node->number = kn_real(value);
    return node;
}

kn_expr *kn_graph_add_group(kn_graph *graph, kn_expr_kind kind, const kn_labelled *items, size_t count,
                            kn_place place) {
    kn_expr *node = kn_graph_add(graph, kind, place);
    node->args = KN_COPY(&graph->arena, items, count);
    node->arg_count = count;
    return node;
}

kn_expr *kn_graph_add_call(kn_graph *graph, const kn_builtin *builtin, const kn_labelled *arguments,
                           size_t count, kn_place place) {
    kn_labelled bound[KN_MAX_PARAMETERS] = {0};
    size_t parameter_count = kn_builtin_bind(builtin, arguments, count, place, bound);
    count_operation(graph, place);
    kn_expr *node = kn_graph_add_group(graph, KN_EXPR_CALL, bound, parameter_count, place);
    node->builtin = builtin;
    return node;
}

static const char *copy_name(kn_graph *graph, const char *name) {
    return KN_COPY(&graph->arena, name, strlen(name) + 1);
}

kn_expr *kn_graph_add_input(kn_graph *graph, const char *name, kn_place place) {
    size_t *number = kn_map_at(&graph->arena, &graph->input_numbers, name, strlen(name));
    if (*number) return graph->inputs.items[*number - 1];
    if (strcmp(name, "out") == 0)
        kn_raise_at(place, KERNA_ERROR_SYNTAX,
                    "no input may be called 'out', which names a call's outputs; choose another name");
    count_operation(graph, place);
    kn_expr *node = kn_graph_add(graph, KN_EXPR_INPUT, place);
    node->name = copy_name(graph, name);
    node->input = graph->inputs.count;
    KN_PUSH(&graph->arena, graph->inputs, node);
    *number = graph->inputs.count;
    return node;
}

/* A name that several outputs share finds the first. */
static void name_output(kn_graph *graph, size_t index, const char *name) {
    size_t *number = kn_map_at(&graph->arena, &graph->output_numbers, name, strlen(name));
    if (!*number) *number = index + 1;
    graph->outputs.items[index].label = name;
}

void kn_graph_add_output(kn_graph *graph, kn_expr *node, const char *name) {
    count_operation(graph, node->place);
    KN_PUSH(&graph->arena, graph->outputs, (kn_labelled){node, NULL});
    if (name) name_output(graph, graph->outputs.count - 1, copy_name(graph, name));
}

void kn_graph_finish(kn_graph *graph) {
    for (size_t i = 0; i < graph->outputs.count; i++)
        if (!graph->outputs.items[i].label)
            name_output(graph, i, kn_arena_format(&graph->arena, "out%zu", i));
}

void kn_graph_keep_text(kn_graph *graph, const char *text) {
    enum { MOST_BYTES = 200, LONGEST_CHARACTER = 4 };
    char summary[MOST_BYTES + LONGEST_CHARACTER];
    size_t length = 0;
    const unsigned char *at = (const unsigned char *)text;
    for (; *at && length < sizeof summary && (length < MOST_BYTES || (*at & 0xC0) == 0x80); at++) {
        if (*at == '\n' && at[1] && length && length < MOST_BYTES && !strchr(" ,;([", summary[length - 1]))
            summary[length++] = ';';
        bool is_blank = *at <= ' ' || *at == 0x7F;
        if (!is_blank || (length && summary[length - 1] != ' '))
            summary[length++] = is_blank ? ' ' : (char)*at;
    }
    if (length && summary[length - 1] == ' ') length--;
    graph->text = text;
    graph->summary = kn_arena_format(&graph->arena, "%.*s%s", (int)length, summary, *at ? "..." : "");
}

const char *kn_graph_text(const kn_graph *graph) {
    return graph->text;
}

const char *kn_graph_spelling(const kn_graph *graph, size_t input) {
    return graph->spellings ? graph->spellings[input] : kn_graph_input_name(graph, input);
}

const char *kn_graph_summary(const kn_graph *graph) {
    return graph->summary;
}

size_t kn_graph_input_count(const kn_graph *graph) {
    return graph->inputs.count;
}

size_t kn_graph_output_count(const kn_graph *graph) {
    return graph->outputs.count;
}

const char *kn_graph_input_name(const kn_graph *graph, size_t index) {
    return index < graph->inputs.count ? graph->inputs.items[index]->name : NULL;
}

const char *kn_graph_output_name(const kn_graph *graph, size_t index) {
    return index < graph->outputs.count ? graph->outputs.items[index].label : NULL;
}

const char *kn_graph_constant_name(const kn_graph *graph, size_t index) {
    return index < graph->constant_names.count ? graph->constant_names.items[index] : NULL;
}

/* The lexer normalizes names, so a name as the program spelled it may need the same. */
static ptrdiff_t find_index(const kn_map *numbers, const char *name) {
    if (!name) return -1;
    size_t length = strlen(name), number = kn_map_get(numbers, name, length);
    char *normal = number ? NULL : kn_normalize_name(name, &length);
    if (normal) number = kn_map_get(numbers, normal, length);
    free(normal);
    return (ptrdiff_t)number - 1;
}

ptrdiff_t kn_graph_input_index(const kn_graph *graph, const char *name) {
    return find_index(&graph->input_numbers, name);
}

ptrdiff_t kn_graph_output_index(const kn_graph *graph, const char *name) {
    return find_index(&graph->output_numbers, name);
}

bool kn_graph_returns_tuple(const kn_graph *graph) {
    return graph->returns_tuple;
}
