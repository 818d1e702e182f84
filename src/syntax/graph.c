/* Adds nodes to a graph, and answers questions about a finished one. */
#include "syntax/builtin.h"
#include "syntax/lexer.h"

#include <stdio.h>
#include <stdlib.h>

_Static_assert(sizeof(kn_expr) <= 32, "the size of a node decides the memory of a long program");

void kn_raise_at(kn_place place, kerna_status status, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    kn_vfail(status, format, arguments);
    va_end(arguments);
    if (place.line == 0) kn_raise(status, "%s", kerna_last_error());
    kn_raise(status, "line %u, column %u: %s", place.line, place.column, kerna_last_error());
}

/* The graph lies in its own arena. */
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

/* Names are short, so they are packed: the arena would round each up to 16 bytes. */
const char *kn_graph_keep_string(kn_graph *graph, const char *string, size_t length) {
    enum { BLOCK_BYTES = 256 };
    if (length >= graph->string_room) {
        size_t bytes = KN_MAX(length + 1, (size_t)BLOCK_BYTES);
        graph->string_space = KN_NEW(&graph->arena, char, bytes);
        graph->string_room = bytes;
    }
    const char *copy = memcpy(graph->string_space, string, length);
    graph->string_space += length + 1;
    graph->string_room -= length + 1;
    return copy;
}

kn_expr *kn_graph_add(kn_graph *graph, kn_expr_kind kind, kn_place place) {
    if (graph->node_count == UINT32_MAX)
        kn_raise_at(place, KERNA_ERROR_LIMIT, "the program passes the limit of %u values", UINT32_MAX);
    if (graph->node_count % KN_PAGE_NODES == 0)
        KN_PUSH(&graph->arena, graph->pages, KN_NEW(&graph->arena, kn_expr, KN_PAGE_NODES));
    uint32_t id = (uint32_t)graph->node_count++;
    kn_expr *node = kn_graph_node(graph, id);
    *node = (kn_expr){.kind = kind, .id = id, .place = place};
    return node;
}

kn_expr *kn_graph_add_dtype(kn_graph *graph, kerna_dtype dtype, kn_place place) {
    kn_expr *node = kn_graph_add(graph, KN_EXPR_DTYPE, place);
    node->type = dtype;
    return node;
}

kn_expr *kn_graph_add_string(kn_graph *graph, const char *string, size_t length, kn_place place) {
    kn_expr *node = kn_graph_add(graph, KN_EXPR_STRING, place);
    node->text = kn_graph_keep_string(graph, string, length);
    return node;
}

kn_expr *kn_graph_add_integer(kn_graph *graph, kn_type type, kn_integer value, kn_place place) {
    kn_expr *node = kn_graph_add(graph, KN_EXPR_NUMBER, place);
    node->type = type;
    node->is_spilled = value < INT64_MIN || value > INT64_MAX;
    if (node->is_spilled)
        node->spilled_integer = KN_COPY(&graph->arena, &value, 1);
    else
        node->integer = (int64_t)value;
    return node;
}

kn_expr *kn_graph_add_real(kn_graph *graph, double value, kn_place place) {
    kn_expr *node = kn_graph_add(graph, KN_EXPR_NUMBER, place);
    node->type = KN_WEAK_FLOAT;
    node->real = value;
    return node;
}

/* Gives the node `count` arguments, and returns their numbers for the caller to fill in. */
static uint32_t *reserve_arguments(kn_graph *graph, kn_expr *node, size_t count) {
    node->is_spilled = count > KN_INLINE_ARGUMENTS;
    if (!node->is_spilled) {
        node->inline_count = count;
        return node->inline_arguments;
    }
    kn_argument_list *list = kn_arena_new(&graph->arena, 1, sizeof *list + count * sizeof *list->items);
    list->count = (uint32_t)count;
    node->spilled_arguments = list;
    return list->items;
}

static uint32_t argument_number(const kn_expr *argument) {
    return argument ? argument->id + 1 : 0;
}

kn_expr *kn_graph_add_group(kn_graph *graph, kn_expr_kind kind, const kn_labelled *items, size_t count,
                            kn_place place) {
    kn_expr *node = kn_graph_add(graph, kind, place);
    uint32_t *numbers = reserve_arguments(graph, node, count);
    for (size_t i = 0; i < count; i++) numbers[i] = argument_number(items[i].node);
    return node;
}

/* The search is short, since the language has only a few hundred builtins and most programs use a handful. */
static size_t index_of_builtin(kn_graph *graph, const kn_builtin *builtin) {
    size_t index = 0;
    while (index < graph->builtins.count && graph->builtins.items[index] != builtin) index++;
    if (index == graph->builtins.count) KN_PUSH(&graph->arena, graph->builtins, builtin);
    return index;
}

kn_expr *kn_graph_add_call(kn_graph *graph, const kn_builtin *builtin, const kn_labelled *arguments,
                           size_t count, kn_place place) {
    kn_labelled few[KN_MAX_PARAMETERS] = {0};
    kn_labelled *bound =
        builtin->is_variadic ? KN_NEW(&graph->arena, kn_labelled, KN_FIRST_VARIADIC + count) : few;
    size_t parameter_count = kn_builtin_bind(builtin, arguments, count, place, bound);
    count_operation(graph, place);
    kn_expr *node = kn_graph_add_group(graph, KN_EXPR_CALL, bound, parameter_count, place);
    node->builtin_index = index_of_builtin(graph, builtin);
    return node;
}

kn_expr *kn_graph_add_copy(kn_graph *graph, const kn_graph *source, const kn_expr *node,
                           kn_expr *const *copies) {
    kn_expr *copy = kn_graph_add(graph, node->kind, node->place);
    uint32_t id = copy->id;
    *copy = *node;
    copy->id = id;
    graph->source = source;
    if (node->kind == KN_EXPR_CALL)
        copy->builtin_index = index_of_builtin(graph, kn_expr_builtin(source, node));
    size_t count = kn_expr_argument_count(node);
    if (count == 0) return copy;
    uint32_t *numbers = reserve_arguments(graph, copy, count);
    for (size_t i = 0; i < count; i++) {
        const kn_expr *argument = kn_expr_argument(source, node, i);
        numbers[i] = argument_number(argument ? copies[argument->id] : NULL);
    }
    return copy;
}

kn_expr *kn_graph_add_input(kn_graph *graph, const char *name, kn_place place) {
    size_t *number = kn_map_at(&graph->arena, &graph->input_numbers, name, strlen(name));
    if (*number) return graph->inputs.items[*number - 1];
    if (strcmp(name, "out") == 0)
        kn_raise_at(place, KERNA_ERROR_SYNTAX,
                    "no input may be called 'out', which names a call's outputs; choose another name");
    count_operation(graph, place);
    kn_expr *node = kn_graph_add(graph, KN_EXPR_INPUT, place);
    node->name = kn_graph_keep_string(graph, name, strlen(name));
    node->input = graph->inputs.count;
    KN_PUSH(&graph->arena, graph->inputs, node);
    *number = graph->inputs.count;
    return node;
}

/* Followed by its position, this names an output that has no other name. */
#define OUTPUT_PREFIX "out"

void kn_graph_add_output(kn_graph *graph, kn_expr *node, const char *name) {
    count_operation(graph, node->place);
    size_t index = graph->outputs.count;
    char numbered[sizeof OUTPUT_PREFIX "18446744073709551615"];
    if (name) {
        /* A name that several outputs share finds the first. */
        size_t *number = kn_map_at(&graph->arena, &graph->output_numbers, name, strlen(name));
        if (!*number) *number = index + 1;
    } else {
        (void)snprintf(numbered, sizeof numbered, OUTPUT_PREFIX "%zu", index);
        name = numbered;
    }
    KN_PUSH(&graph->arena, graph->outputs,
            (kn_labelled){node, kn_graph_keep_string(graph, name, strlen(name))});
}

static bool continues_character(unsigned char byte) {
    return (byte & 0xC0) == 0x80;
}

/* The first 200 bytes or so, on one line: a run of blanks and control characters becomes one space, and a
 * line's end becomes a semicolon where it ends a statement. */
static const char *summarize(kn_arena *arena, const char *text) {
    enum { MOST_BYTES = 200, LONGEST_CHARACTER = 4, DELETE = 0x7F };
    char summary[MOST_BYTES + LONGEST_CHARACTER];
    size_t length = 0;
    const unsigned char *at = (const unsigned char *)text;
    for (; *at && length < sizeof summary; at++) {
        if (length >= MOST_BYTES && !continues_character(*at)) break;
        char last = length ? summary[length - 1] : ' ';
        if (*at == '\n' && at[1] && !strchr(" ,;([", last)) summary[length++] = ';';
        if (*at > ' ' && *at != DELETE)
            summary[length++] = (char)*at;
        else if (last != ' ')
            summary[length++] = ' ';
    }
    if (length && summary[length - 1] == ' ') length--;
    return kn_arena_format(arena, "%.*s%s", (int)length, summary, *at ? "..." : "");
}

void kn_graph_keep_text(kn_graph *graph, const char *text) {
    graph->text = text;
    graph->summary = summarize(&graph->arena, text);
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

/* Each finds the name of `length` bytes, which need not end in a NUL, and returns its index plus 1, or 0. */
typedef size_t name_finder(const kn_graph *graph, const char *name, size_t length);

static size_t find_input(const kn_graph *graph, const char *name, size_t length) {
    return kn_map_get(&graph->input_numbers, name, length);
}

static size_t find_output(const kn_graph *graph, const char *name, size_t length) {
    size_t number = kn_map_get(&graph->output_numbers, name, length), index = 0;
    if (number) return number;
    /* Reads the name as "out" and a position. Comparing it with that output's name checks the guess. */
    for (size_t i = strlen(OUTPUT_PREFIX); i < length; i++) index = 10 * index + (size_t)(name[i] - '0');
    const char *label = kn_graph_output_name(graph, index);
    return label && strlen(label) == length && memcmp(label, name, length) == 0 ? index + 1 : 0;
}

/* The lexer normalizes names, so a name as the program spelled it may need the same. */
static ptrdiff_t find_index(const kn_graph *graph, name_finder *find, const char *name) {
    if (!name) return -1;
    size_t length = strlen(name), number = find(graph, name, length);
    char *normal = number ? NULL : kn_normalize_name(name, &length);
    if (normal) number = find(graph, normal, length);
    free(normal);
    return (ptrdiff_t)number - 1;
}

ptrdiff_t kn_graph_input_index(const kn_graph *graph, const char *name) {
    return find_index(graph, find_input, name);
}

ptrdiff_t kn_graph_output_index(const kn_graph *graph, const char *name) {
    return find_index(graph, find_output, name);
}

bool kn_graph_returns_tuple(const kn_graph *graph) {
    return graph->returns_tuple;
}
