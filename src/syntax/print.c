/* Writes a builder's graph, or a section's, as text that parses to the same operations in the same order, and
 * so to the same kernels. */
#include "syntax/builtin.h"

#include <inttypes.h>
#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct printer {
    kn_graph *graph;
    kn_text text;
} printer;

#define PRINT(p, ...) kn_print(&(p)->graph->arena, &(p)->text, __VA_ARGS__)

/* Values are called _1, _2, ..., and a builder's names may be any text. */
static bool can_be_spelled(const char *name) {
    if (name[0] == '_' || strcmp(name, "linalg") == 0) return false;
    kn_graph *alone = NULL;
    kerna_status status = kn_parse(name, strlen(name), &alone);
    if (status == KERNA_ERROR_MEMORY) kn_check(status);
    bool is_input = alone && alone->inputs.count == 1 && strcmp(alone->inputs.items[0]->name, name) == 0;
    kn_graph_free(alone);
    return is_input;
}

const char *kn_format_real(kn_arena *arena, double value) {
    if (isnan(value)) return "nan";
    if (isinf(value)) return value < 0 ? "-inf" : "inf";
    /* The process's own locale may have a decimal comma. */
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!plain) kn_raise(KERNA_ERROR_MEMORY, "cannot allocate a locale");
    locale_t own = uselocale(plain);
    char digits[32];
    (void)snprintf(digits, sizeof digits, "%.15g", value);
    if (strtod(digits, NULL) != value) (void)snprintf(digits, sizeof digits, "%.17g", value);
    uselocale(own);
    freelocale(plain);
    return kn_arena_format(arena, "%s%s", digits, strpbrk(digits, ".e") ? "" : ".0");
}

static void print_number(printer *p, const kn_expr *node) {
    kn_integer value = node->number.integer;
    if (node->type == KN_WEAK_FLOAT)
        PRINT(p, "%s", kn_format_real(&p->graph->arena, node->number.real));
    else if (node->type == KN_WEAK_BOOL)
        PRINT(p, "%s", value ? "True" : "False");
    else
        PRINT(p, "%s%" PRIu64, value < 0 ? "-" : "", (uint64_t)(value < 0 ? -value : value));
}

static bool is_literal(const kn_expr *node) {
    return node->kind <= KN_EXPR_NUMBER;
}

static void print_value(printer *p, const kn_expr *node) {
    if (!node)
        PRINT(p, "None");
    else if (!is_literal(node))
        PRINT(p, "_%u", node->id);
    else if (node->kind == KN_EXPR_NUMBER)
        print_number(p, node);
    else if (node->kind == KN_EXPR_STRING)
        PRINT(p, strchr(node->text, '"') ? "'%s'" : "\"%s\"", node->text); /* strings have no escapes */
    else if (node->kind == KN_EXPR_DTYPE)
        PRINT(p, "%s", kerna_dtype_name(node->type));
    else
        PRINT(p, "%s", node->kind == KN_EXPR_ELLIPSIS ? "..." : "None");
}

static void print_items(printer *p, const kn_labelled *items, size_t count) {
    for (size_t i = 0; i < count; i++) {
        PRINT(p, "%s", i ? ", " : "");
        print_value(p, items[i].node);
    }
}

static void print_call(printer *p, const kn_expr *node) {
    const kn_builtin *builtin = node->builtin;
    if (strcmp(builtin->names[0], "[]") == 0) {
        print_value(p, node->args[0].node);
        PRINT(p, "[");
        print_value(p, node->args[1].node);
        PRINT(p, "]");
        return;
    }
    PRINT(p, "%s(", builtin->names[0]);
    print_items(p, node->args, (size_t)builtin->required);
    for (size_t i = (size_t)builtin->required; i < node->arg_count; i++) {
        if (!node->args[i].node) continue;
        PRINT(p, "%s%s=", p->text.items[p->text.count - 1] == '(' ? "" : ", ", builtin->parameters[i]);
        print_value(p, node->args[i].node);
    }
    PRINT(p, ")");
}

static void print_statement(printer *p, const kn_expr *node) {
    PRINT(p, "_%u = ", node->id);
    if (node->kind == KN_EXPR_INPUT) {
        PRINT(p, "%s", p->graph->spellings[node->input]);
    } else if (node->kind == KN_EXPR_CALL) {
        print_call(p, node);
    } else if (node->kind == KN_EXPR_LIST) {
        PRINT(p, "[");
        print_items(p, node->args, node->arg_count);
        PRINT(p, "]");
    } else {
        PRINT(p, "%s(", node->kind == KN_EXPR_SLICE ? "slice" : "");
        print_items(p, node->args, node->arg_count);
        PRINT(p, "%s)", node->arg_count == 1 ? "," : "");
    }
    PRINT(p, "; ");
}

void kn_graph_print(kn_graph *graph) {
    printer p = {graph};
    graph->spellings = KN_NEW(&graph->arena, const char *, graph->inputs.count);
    for (size_t i = 0; i < graph->inputs.count; i++) {
        const char *name = graph->inputs.items[i]->name;
        graph->spellings[i] = can_be_spelled(name) ? name : kn_arena_format(&graph->arena, "_input%zu", i);
    }
    for (size_t i = 0; i < graph->nodes.count; i++) {
        if (!is_literal(graph->nodes.items[i])) print_statement(&p, graph->nodes.items[i]);
    }
    print_items(&p, graph->outputs.items, graph->outputs.count);
    /* Alone, a tuple would be taken for the list of outputs. */
    if (graph->outputs.count == 1 && graph->outputs.items[0].node->kind == KN_EXPR_TUPLE) PRINT(&p, ",");
    kn_graph_keep_text(graph, p.text.items);
}
