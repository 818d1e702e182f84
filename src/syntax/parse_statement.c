/* Statements: assignments, and the outputs that the last one lists. */
#include "support/stack.h"
#include "syntax/parser.h"

#include <unistr.h>

static kn_place here(const kn_parser *parser) {
    return parser->lexer.token.place;
}

void kn_parse_values(kn_parser *parser) {
    kn_place place = here(parser);
    size_t base = parser->operands.count;
    kn_parse_expression(parser);
    if (!kn_lexer_at(&parser->lexer, ",")) return;
    while (kn_parser_accept(parser, ",") && !kn_parser_at_statement_end(parser)) kn_parse_expression(parser);
    kn_parser_group(parser, KN_EXPR_TUPLE, base, place);
}

/* Whether `name =` or `name, name =` comes next. */
static bool at_targets(const kn_parser *parser) {
    kn_lexer ahead = parser->lexer;
    if (ahead.token.kind != KN_TOKEN_NAME) return false;
    while (ahead.token.kind == KN_TOKEN_NAME) {
        kn_lexer_advance(&ahead);
        if (!kn_lexer_at(&ahead, ",")) break;
        kn_lexer_advance(&ahead);
    }
    return kn_lexer_at(&ahead, "=");
}

static const char *parse_target(kn_parser *parser) {
    kn_place place = here(parser);
    const char *name = kn_parse_name(parser);
    if (strcmp(name, "True") == 0 || strcmp(name, "False") == 0 || strcmp(name, "None") == 0)
        kn_raise_at(place, KERNA_ERROR_SYNTAX, "cannot assign to %s", name);
    return name;
}

kn_labelled kn_parser_assign(kn_parser *parser, const char *name, kn_expr *node) {
    size_t length = strlen(name);
    *kn_map_at(&parser->scratch, &parser->variables, name, length) = (size_t)node->id + 1;
    if (!node->name) node->name = kn_graph_keep_string(parser->graph, name, length);
    return (kn_labelled){node, name};
}

static kn_expr *add_call(kn_parser *parser, const kn_builtin *builtin, kn_expr *a, kn_expr *b,
                         kn_place place) {
    return kn_graph_add_call(parser->graph, builtin, (kn_labelled[]){{a}, {b}}, 2, place);
}

static kn_expr *add_count(kn_parser *parser, size_t count, kn_place place) {
    return kn_graph_add_integer(parser->graph, KN_WEAK_INT, count, place);
}

/* For `a, b = value`: assigns an item of the value to each of the names that are stacked from `base` up, and
 * leaves their tuple. Unless the items are spelled out, a call of ",=" checks their number later. */
static void unpack(kn_parser *parser, size_t base, kn_expr *value, kn_place place) {
    size_t count = parser->operands.count - base;
    bool spelled_out = value->kind == KN_EXPR_TUPLE && kn_expr_argument_count(value) == count;
    if (!spelled_out)
        value = add_call(parser, kn_builtin_find(",=", place), value, add_count(parser, count, place), place);
    for (size_t i = 0; i < count; i++) {
        kn_expr *item = spelled_out ? kn_expr_argument(parser->graph, value, i)
                                    : add_call(parser, kn_builtin_find("[]", place), value,
                                               add_count(parser, i, place), place);
        kn_labelled *target = &parser->operands.items[base + i];
        *target = kn_parser_assign(parser, target->label, item);
    }
    kn_parser_group(parser, KN_EXPR_TUPLE, base, place);
}

/* Reads `a =` or `a, b =`. Pushes each name as a label without a node. If there is a comma, an operand with
 * neither follows them, to say that the value is to be unpacked. */
static void push_targets(kn_parser *parser) {
    bool unpacks = false;
    do {
        kn_parser_push(parser, NULL, parse_target(parser));
        unpacks |= kn_parser_accept(parser, ",");
    } while (!kn_parser_accept(parser, "="));
    if (unpacks) kn_parser_push(parser, NULL, NULL);
}

static _Noreturn void refuse_target(const kn_parser *parser) {
    kn_raise_at(
        here(parser), KERNA_ERROR_SYNTAX,
        "only names can be assigned to, or one part of a named array such as x[i], x[i][j] or x.T[i]; "
        "to compare, write ==");
}

/* An assignment may have several lists of targets, as `t = a, b = value` has. The last is assigned first. */
static kn_labelled parse_assignment(kn_parser *parser) {
    kn_place place = here(parser);
    do {
        KN_PUSH(&parser->scratch, parser->target_bases, parser->operands.count);
        push_targets(parser);
    } while (at_targets(parser));
    kn_parse_values(parser);
    if (kn_lexer_at(&parser->lexer, "=")) refuse_target(parser);
    kn_expr *value = kn_parser_pop(parser).node;
    kn_labelled result;
    do {
        size_t base = parser->target_bases.items[--parser->target_bases.count];
        const char *name = kn_parser_pop(parser).label;
        if (name) {
            result = kn_parser_assign(parser, name, value);
        } else {
            unpack(parser, base, value, place);
            result = kn_parser_pop(parser);
        }
    } while (parser->target_bases.count > 0);
    return result;
}

/* `x += y` is two calls: the operation, and "+=", which casts its result to the dtype of x. */
static kn_labelled parse_update(kn_parser *parser, kn_labelled target, const kn_builtin *operation) {
    kn_place place = here(parser);
    kn_lexer_advance(&parser->lexer);
    kn_parse_values(parser);
    kn_expr *result = add_call(parser, operation, target.node, kn_parser_pop(parser).node, place);
    parser->graph->operations--; /* The two calls are one operation as written. */
    return kn_parser_assign(parser, target.label,
                            add_call(parser, kn_builtin_find("+=", place), target.node, result, place));
}

/* Returns the statement's value, and tells whether the statement gives it a name. */
static kn_labelled parse_statement(kn_parser *parser, bool *assigns) {
    *assigns = at_targets(parser);
    if (*assigns) return parse_assignment(parser);
    kn_labelled updated = kn_parse_array_update(parser);
    *assigns = updated.node != NULL;
    if (*assigns) return updated;
    if (kn_parser_at_word(parser, "return")) kn_lexer_advance(&parser->lexer);
    kn_parse_values(parser);
    kn_labelled value = kn_parser_pop(parser);
    const kn_builtin *update = kn_parser_update_operator(parser);
    if (update && !value.label && value.node->id == parser->latest_constant.id)
        value.label = parser->latest_constant.name;
    if (kn_lexer_at(&parser->lexer, "=") || (update && !value.label)) refuse_target(parser);
    *assigns = update != NULL;
    return update ? parse_update(parser, value, update) : value;
}

static void expect_word(kn_parser *parser, const char *word) {
    if (!kn_parser_at_word(parser, word)) kn_parser_unexpected(parser, "'import numpy as np' or no import");
    kn_lexer_advance(&parser->lexer);
}

/* Skips empty statements and imports of NumPy. Returns whether another statement follows. */
static bool find_statement(kn_parser *parser) {
    while (parser->lexer.token.kind != KN_TOKEN_END) {
        bool imports = kn_parser_at_word(parser, "import");
        if (!imports && !kn_parser_at_statement_end(parser)) return true;
        kn_lexer_advance(&parser->lexer);
        if (!imports) continue;
        expect_word(parser, "numpy");
        if (kn_parser_at_statement_end(parser)) continue;
        expect_word(parser, "as");
        expect_word(parser, "np");
    }
    return false;
}

/* The last statement's value is the output, or the list of them if it is a tuple. */
static void add_outputs(kn_parser *parser, kn_labelled value, kn_place place) {
    kn_graph *graph = parser->graph;
    graph->returns_tuple = value.node->kind == KN_EXPR_TUPLE;
    if (!graph->returns_tuple) {
        kn_graph_add_output(graph, value.node, value.label);
        return;
    }
    size_t count = kn_expr_argument_count(value.node);
    if (count == 0) kn_raise_at(place, KERNA_ERROR_SYNTAX, "the program has no outputs");
    const char *const *labels = kn_parser_item_labels(parser, value.node);
    for (size_t i = 0; i < count; i++)
        kn_graph_add_output(graph, kn_expr_argument(graph, value.node, i), labels ? labels[i] : NULL);
}

static void parse_program(kn_parser *parser) {
    if (!find_statement(parser)) kn_raise_at(here(parser), KERNA_ERROR_SYNTAX, "the program is empty");
    for (;;) {
        kn_place place = here(parser);
        bool assigns;
        kn_labelled value = parse_statement(parser, &assigns);
        if (!kn_parser_at_statement_end(parser))
            kn_parser_unexpected(parser, "an operator or the end of the statement");
        if (!find_statement(parser)) {
            add_outputs(parser, value, place);
            return;
        }
        if (!assigns)
            kn_raise_at(place, KERNA_ERROR_SYNTAX,
                        "this value is not used: assign it to a name, list it in the last statement, or put "
                        "brackets around an expression that spans lines");
    }
}

/* Moves the inputs that replace constants to the end, so that the others keep their positions. */
static void order_inputs(kn_parser *parser) {
    kn_graph *graph = parser->graph;
    size_t kept = 0, moved = graph->inputs.count - parser->replaced_constants.count;
    kn_expr **as_read = KN_COPY(&parser->scratch, graph->inputs.items, graph->inputs.count);
    for (size_t i = 0; i < graph->inputs.count; i++) {
        kn_expr *node = as_read[i];
        size_t length = strlen(node->name);
        node->input = kn_map_get(&parser->replaced_constants, node->name, length) ? moved++ : kept++;
        graph->inputs.items[node->input] = node;
        *kn_map_at(&graph->arena, &graph->input_numbers, node->name, length) = node->input + 1;
    }
}

typedef struct parsing {
    const char *text;
    size_t length;
    const char *const *names;
    size_t name_count;
    kn_parser parser;
} parsing;

/* A comment may hold any bytes, but the kept text goes into JSON. So a NUL, and each byte that is not UTF-8,
 * becomes a question mark. */
static const char *clean_copy(kn_arena *arena, const char *text, size_t length) {
    uint8_t *copy = memcpy(KN_NEW(arena, uint8_t, length + 1), text, length), *end = copy + length;
    for (uint8_t *at = copy; (at = memchr(at, '\0', (size_t)(end - at)));) *at = '?';
    for (uint8_t *at = copy; (at = (uint8_t *)u8_check(at, (size_t)(end - at)));) *at = '?';
    return (const char *)copy;
}

static void parse_text(void *argument) {
    parsing *job = argument;
    if (job->length > KERNA_MAX_TEXT_BYTES)
        kn_raise(KERNA_ERROR_LIMIT, "the program's text passes the limit of 64 MiB");
    for (size_t i = 0; i < job->name_count; i++) {
        const char *name = job->names[i];
        if (!name) kn_raise(KERNA_ERROR_VALUE, "one of the names is NULL");
        *kn_map_at(&job->parser.scratch, &job->parser.given_names, name, strlen(name)) = true;
    }
    job->parser.graph = kn_graph_new();
    kn_lexer_start(&job->parser.lexer, job->length ? job->text : "", job->length, &job->parser.scratch);
    parse_program(&job->parser);
    if (job->parser.replaced_constants.count) order_inputs(&job->parser);
    kn_graph_keep_text(job->parser.graph, clean_copy(&job->parser.graph->arena, job->text, job->length));
}

kerna_status kn_parse_with_names(const char *text, size_t length, const char *const *names, size_t name_count,
                                 kn_graph **graph) {
    parsing job = {text, length, names, name_count};
    kerna_status status = kn_try_on_large_stack(parse_text, &job);
    kn_arena_free(&job.parser.scratch);
    if (status != KERNA_OK) kn_graph_free(job.parser.graph);
    *graph = status == KERNA_OK ? job.parser.graph : NULL;
    return status;
}

kerna_status kn_parse(const char *text, size_t length, kn_graph **graph) {
    return kn_parse_with_names(text, length, NULL, 0, graph);
}
