/* Writes a builder's graph, or a section's, as text that parses to the same operations in the same order, and
 * so to the same kernels. Each node but a literal is a statement, as in `_0 = x; _2 = add(_0, 1); _2`. */
#include "support/decimal.h"
#include "syntax/builtin.h"

#include <inttypes.h>

typedef struct printer {
    kn_graph *graph;
    kn_arena scratch; /* holds the text while it grows */
    kn_text text;
    const kn_builtin *indexing, *power_operator;
} printer;

#define PRINT(p, ...) kn_print(&(p)->scratch, &(p)->text, __VA_ARGS__)

/* Whether the text can call an input by this name. A builder's names may be any text, so the parser is asked.
 * A name with a leading underscore might be a node's, and "linalg" would hide the module. */
static bool can_be_spelled(const char *name) {
    if (name[0] == '_' || strcmp(name, "linalg") == 0) return false;
    kn_graph *alone = NULL;
    kerna_status status = kn_parse(name, strlen(name), &alone);
    if (status == KERNA_ERROR_MEMORY) kn_check(status);
    bool is_input = alone && alone->inputs.count == 1 && strcmp(alone->inputs.items[0]->name, name) == 0;
    kn_graph_free(alone);
    return is_input;
}

/* A section keeps the parsed program's literals, which may pass 64 bits. Those are written in hexadecimal. */
static void print_integer(printer *p, kn_integer value) {
    unsigned __int128 magnitude = value < 0 ? -(unsigned __int128)value : (unsigned __int128)value;
    uint64_t high = (uint64_t)(magnitude >> 64), low = (uint64_t)magnitude;
    if (value < 0) PRINT(p, "-");
    if (high)
        PRINT(p, "0x%" PRIx64 "%016" PRIx64, high, low);
    else
        PRINT(p, "%" PRIu64, low);
}

static void print_number(printer *p, const kn_expr *node) {
    kn_number number = kn_expr_number(node);
    kn_integer value = number.integer;
    if (node->type == KN_WEAK_FLOAT)
        PRINT(p, "%s", kn_format_real(&p->scratch, number.real));
    else if (node->type == KN_WEAK_BOOL)
        PRINT(p, "%s", value ? "True" : "False");
    else
        print_integer(p, value);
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
    else if (node->kind == KN_EXPR_STRING) /* It never has both kinds of quote. */
        PRINT(p, strchr(node->text, '"') ? "'%s'" : "\"%s\"", node->text);
    else if (node->kind == KN_EXPR_DTYPE)
        PRINT(p, "%s", kerna_dtype_name(node->type));
    else
        PRINT(p, "%s", node->kind == KN_EXPR_ELLIPSIS ? "..." : "None");
}

static void print_argument(printer *p, const kn_expr *node, size_t position) {
    print_value(p, kn_expr_argument(p->graph, node, position));
}

static void print_arguments(printer *p, const kn_expr *node, size_t first, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (i) PRINT(p, ", ");
        print_argument(p, node, first + i);
    }
}

/* The required and the variadic arguments go by position, and the others by keyword. */
static void print_function_call(printer *p, const kn_builtin *builtin, const kn_expr *node) {
    size_t printed = builtin->is_variadic ? kn_variadic_count(node) : (size_t)builtin->required;
    PRINT(p, "%s%s(", builtin->names[0], node->type == KN_CALL_OUTER ? ".outer" : "");
    print_arguments(p, node, builtin->is_variadic ? KN_FIRST_VARIADIC : 0, printed);
    for (size_t i = (size_t)builtin->required; i < KN_MAX_PARAMETERS; i++) {
        if (!kn_expr_argument(p->graph, node, i)) continue;
        PRINT(p, "%s%s=", printed++ ? ", " : "", builtin->parameters[i]);
        print_argument(p, node, i);
    }
    PRINT(p, ")");
}

/* Indexing has no function, and the operator ** differs from power() as it does in NumPy. */
static void print_call(printer *p, const kn_expr *node) {
    const kn_builtin *builtin = kn_expr_builtin(p->graph, node);
    if (node->type == KN_CALL_OUTER || (builtin != p->indexing && builtin != p->power_operator)) {
        print_function_call(p, builtin, node);
        return;
    }
    /* Both bind tighter than the sign of a negative number. */
    bool is_number = kn_expr_argument(p->graph, node, 0)->kind == KN_EXPR_NUMBER;
    if (is_number) PRINT(p, "(");
    print_argument(p, node, 0);
    PRINT(p, "%s%s", is_number ? ")" : "", builtin == p->indexing ? "[" : " ** ");
    print_argument(p, node, 1);
    if (builtin == p->indexing) PRINT(p, "]");
}

static void print_group(printer *p, const kn_expr *node) {
    size_t count = kn_expr_argument_count(node);
    if (node->kind == KN_EXPR_SLICE) PRINT(p, "slice");
    PRINT(p, node->kind == KN_EXPR_LIST ? "[" : "(");
    print_arguments(p, node, 0, count);
    if (node->kind == KN_EXPR_TUPLE && count == 1) PRINT(p, ",");
    PRINT(p, node->kind == KN_EXPR_LIST ? "]" : ")");
}

static void print_statement(printer *p, const kn_expr *node) {
    PRINT(p, "_%u = ", node->id);
    if (node->kind == KN_EXPR_INPUT)
        PRINT(p, "%s", p->graph->spellings[node->input]);
    else if (node->kind == KN_EXPR_CALL)
        print_call(p, node);
    else
        print_group(p, node);
    PRINT(p, "; ");
}

static void print_outputs(printer *p) {
    const kn_graph *graph = p->graph;
    for (size_t i = 0; i < graph->outputs.count; i++) {
        if (i) PRINT(p, ", ");
        print_value(p, graph->outputs.items[i].node);
    }
    if (graph->outputs.count > 1) return;
    /* Without the comma, a lone output that is a tuple would be taken for the list of outputs. */
    if (graph->returns_tuple || graph->outputs.items[0].node->kind == KN_EXPR_TUPLE) PRINT(p, ",");
}

static void print_graph(void *argument) {
    printer *p = argument;
    kn_graph *graph = p->graph;
    p->indexing = kn_builtin_find("[]", (kn_place){0});
    p->power_operator = kn_builtin_find("**", (kn_place){0});
    graph->spellings = KN_NEW(&graph->arena, const char *, graph->inputs.count);
    for (size_t i = 0; i < graph->inputs.count; i++) {
        const char *name = graph->inputs.items[i]->name;
        graph->spellings[i] = can_be_spelled(name) ? name : kn_arena_format(&graph->arena, "_input%zu", i);
    }
    for (size_t id = 0; id < graph->node_count; id++) {
        const kn_expr *node = kn_graph_node(graph, id);
        if (!is_literal(node)) print_statement(p, node);
    }
    print_outputs(p);
    kn_graph_keep_text(graph, kn_graph_keep_string(graph, p->text.items, p->text.count));
}

void kn_graph_print(kn_graph *graph) {
    printer p = {graph};
    kerna_status status = kn_try(print_graph, &p);
    kn_arena_free(&p.scratch);
    kn_check(status);
}
