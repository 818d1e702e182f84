/* Operands: literals, names, brackets and calls, and the attributes, methods and indices that follow them. */
#include "syntax/parser.h"

#include <math.h>
#include <stdio.h>

/* As in sum(x), np.sum(x), x.sum() and add.outer(x, y). */
typedef enum call_form { BARE, PREFIXED, METHOD, OUTER } call_form;

static const struct {
    const char *name;
    double value;
    bool needs_prefix; /* np.e is a constant, but a bare e is a variable */
} constants[] = {{"pi", M_PI}, {"inf", INFINITY}, {"nan", NAN}, {"e", M_E, true}};

/* Each attribute is a call of a builtin. */
static const struct {
    const char *name, *builtin;
} attributes[] = {
    {"T", "transpose"}, {"mT", "matrix_transpose"}, {"shape", "shape"}, {"ndim", "ndim"},
    {"size", "size"},   {"dtype", "result_type"},   {"real", "real"},   {"imag", "imag"},
};

static bool equals(const char *a, const char *b) {
    return a[0] == b[0] && strcmp(a, b) == 0;
}

static kn_labelled *top(kn_parser *parser) {
    return &parser->operands.items[parser->operands.count - 1];
}

/* Python's keywords, which no variable can be called. */
static kn_expr *add_keyword(kn_graph *graph, const char *name, kn_place place) {
    if (equals(name, "True") || equals(name, "False"))
        return kn_graph_add_integer(graph, KN_WEAK_BOOL, name[0] == 'T', place);
    return equals(name, "None") ? kn_graph_add(graph, KN_EXPR_NONE, place) : NULL;
}

/* Returns NULL if the name is no constant's or dtype's. */
static kn_expr *add_constant(kn_graph *graph, const char *name, bool prefixed, kn_place place) {
    if (equals(name, "newaxis")) return kn_graph_add(graph, KN_EXPR_NONE, place);
    for (size_t i = 0; i < KN_COUNT(constants); i++)
        if (equals(name, constants[i].name) && (prefixed || !constants[i].needs_prefix))
            return kn_graph_add_real(graph, constants[i].value, place);
    kerna_dtype dtype = kn_dtype_named(name);
    return dtype ? kn_graph_add_dtype(graph, dtype, place) : NULL;
}

/* The latest value assigned to the name, else the input of that name, else NULL. */
static kn_expr *find_variable(const kn_parser *parser, const char *name) {
    const kn_graph *graph = parser->graph;
    size_t length = strlen(name), number = kn_map_get(&parser->variables, name, length);
    if (number) return kn_graph_node(graph, number - 1);
    number = kn_map_get(&graph->input_numbers, name, length);
    return number ? graph->inputs.items[number - 1] : NULL;
}

/* Returns NULL if the name is no constant's, or if the caller has a value for it. */
static kn_expr *read_constant(kn_parser *parser, const char *name, kn_place place) {
    kn_graph *graph = parser->graph;
    kn_expr *constant = add_constant(graph, name, false, place);
    if (!constant) return NULL;
    size_t length = strlen(name);
    if (kn_map_get(&parser->given_names, name, length)) {
        *kn_map_at(&parser->scratch, &parser->replaced_constants, name, length) = true;
        return NULL;
    }
    size_t *is_listed = kn_map_at(&parser->scratch, &parser->listed_constants, name, length);
    if (!*is_listed) KN_PUSH(&graph->arena, graph->constant_names, kn_graph_keep_string(graph, name, length));
    *is_listed = true;
    parser->latest_constant.id = constant->id;
    parser->latest_constant.name = name;
    return constant;
}

void kn_parser_push_variable(kn_parser *parser, const char *name, kn_place place) {
    kn_expr *node = find_variable(parser, name);
    kn_expr *constant = node ? NULL : add_keyword(parser->graph, name, place);
    if (!node && !constant) constant = read_constant(parser, name, place);
    if (constant)
        kn_parser_push(parser, constant, NULL);
    else
        kn_parser_push(parser, node ? node : kn_graph_add_input(parser->graph, name, place), name);
}

static KN_OWN_FRAME void close_bracket(kn_parser *parser, const char *closer, kn_place opened) {
    if (kn_parser_accept(parser, closer)) return;
    if (parser->lexer.token.kind == KN_TOKEN_END)
        kn_raise_at(opened, KERNA_ERROR_SYNTAX, "'%c' is never closed", closer[0] == ')' ? '(' : '[');
    kn_parser_unexpected(parser, closer[0] == ')' ? "an operator, ',' or ')'" : "an operator, ',' or ']'");
}

/* Pushes each item between an opening bracket and its closer. Returns whether Python would make a tuple of
 * them, as it does for (), (a,) and (a, b), but not for (a). */
static bool parse_items(kn_parser *parser, const char *closer, void (*parse_item)(kn_parser *)) {
    kn_place opened = parser->lexer.token.place;
    kn_lexer_advance(&parser->lexer);
    bool is_tuple = kn_lexer_at(&parser->lexer, closer);
    while (!kn_lexer_at(&parser->lexer, closer) && parser->lexer.token.kind != KN_TOKEN_END) {
        parse_item(parser);
        if (!kn_parser_accept(parser, ",")) break;
        is_tuple = true;
    }
    close_bracket(parser, closer, opened);
    return is_tuple;
}

/* Moves past `name=` and returns the name, or else returns NULL. */
static KN_OWN_FRAME const char *accept_keyword(kn_parser *parser) {
    if (parser->lexer.token.kind != KN_TOKEN_NAME) return NULL;
    kn_lexer ahead = parser->lexer;
    kn_lexer_advance(&ahead);
    if (!kn_lexer_at(&ahead, "=")) return NULL;
    const char *keyword = kn_parse_name(parser);
    kn_lexer_advance(&parser->lexer);
    return keyword;
}

static void parse_argument(kn_parser *parser) {
    const char *keyword = accept_keyword(parser);
    kn_parse_expression(parser);
    top(parser)->label = keyword;
}

static KN_OWN_FRAME void finish_call(kn_parser *parser, const kn_builtin *builtin, call_form form,
                                     size_t base, kn_place place) {
    const char *name = builtin->names[0];
    size_t count = parser->operands.count - base;
    bool positional = count > 0 && !top(parser)->label; /* if the last argument is, all are */
    /* Python's max(a, b) compares, and NumPy's takes b as the axis. */
    if (form == BARE && positional && count > 1 && (equals(name, "max") || equals(name, "min")))
        kn_raise_at(
            place, KERNA_ERROR_SYNTAX,
            "%s(a, b) is ambiguous: write %simum(a, b) to compare elements, or %s(a, axis=b) to reduce", name,
            name, name);
    /* x.reshape(2, 3) means x.reshape((2, 3)). */
    if (form == METHOD && positional && count > 2 && (equals(name, "reshape") || equals(name, "transpose")))
        kn_parser_group(parser, KN_EXPR_TUPLE, base + 1, place);
    kn_parser_call(parser, builtin, base, place);
    if (form == OUTER) top(parser)->node->type = KN_CALL_OUTER;
}

static void parse_call(kn_parser *parser, const char *name, call_form form, kn_place place) {
    const kn_builtin *builtin = kn_builtin_find(name, place);
    size_t base = parser->operands.count;
    if (form == METHOD) base--; /* The object, which is pushed already, is the first argument. */
    parse_items(parser, ")", parse_argument);
    finish_call(parser, builtin, form, base, place);
}

/* Moves past the dot if `name`, just read, is this module and no variable hides it. */
static bool accept_module(kn_parser *parser, const char *name, const char *module) {
    return equals(name, module) && !find_variable(parser, name) && kn_parser_accept(parser, ".");
}

/* If `name`, just read, is a ufunc's and the call of this method follows, moves to its bracket and returns
 * true. No variable hides the ufunc, since its name is called here. */
static KN_OWN_FRAME bool accept_method(kn_parser *parser, const char *name, const char *method) {
    if (!kn_lexer_at(&parser->lexer, ".")) return false;
    kn_lexer ahead = parser->lexer;
    kn_lexer_advance(&ahead);
    if (ahead.token.length != strlen(method) || memcmp(ahead.token.start, method, strlen(method)) != 0)
        return false;
    kn_lexer_advance(&ahead);
    if (!kn_lexer_at(&ahead, "(") || !kn_builtin_with_outer(name)) return false;
    parser->lexer = ahead;
    return true;
}

/* If `name`, just read, starts the call of a function with dots in its name, as in add.accumulate(x) or
 * scipy.special.erfc(x), moves to the bracket and returns that name. Else returns `name`. Without arguments,
 * `special.erf()` is a method of the variable `special`. */
static KN_OWN_FRAME const char *accept_dotted_function(kn_parser *parser, const char *name) {
    static const char package[] = "scipy.";
    char path[64];
    if (!kn_lexer_at(&parser->lexer, ".")) return name;
    size_t length = (size_t)snprintf(path, sizeof path, "%s", name);
    kn_lexer ahead = parser->lexer;
    while (kn_lexer_at(&ahead, ".")) {
        kn_lexer_advance(&ahead);
        const kn_token *part = &ahead.token;
        if (part->kind != KN_TOKEN_NAME || length + 1 + part->length >= sizeof path) return name;
        length +=
            (size_t)snprintf(path + length, sizeof path - length, ".%.*s", (int)part->length, part->start);
        kn_lexer_advance(&ahead);
    }
    const char *function = strncmp(path, package, strlen(package)) == 0 ? path + strlen(package) : path;
    if (!kn_lexer_at(&ahead, "(") || !strchr(function, '.') || !kn_builtin_exists(function)) return name;
    kn_lexer inside = ahead;
    kn_lexer_advance(&inside);
    if (equals(name, "special") && kn_lexer_at(&inside, ")")) return name;
    parser->lexer = ahead;
    return kn_arena_format(&parser->scratch, "%s", function);
}

static KN_OWN_FRAME const char *name_of_at(const char *ufunc, kn_place place) {
    const kn_builtin *builtin = kn_builtin_at(ufunc);
    if (!builtin)
        kn_raise_at(
            place, KERNA_ERROR_UNSUPPORTED,
            "%s.at is not supported: only add, subtract, multiply, minimum and maximum have that method",
            ufunc);
    return builtin->names[0];
}

static KN_OWN_FRAME void push_prefixed_constant(kn_parser *parser, const char *name, kn_place place) {
    kn_expr *constant = add_keyword(parser->graph, name, place);
    if (!constant) constant = add_constant(parser->graph, name, true, place);
    if (!constant) {
        kn_check_refusal(name, place);
        kn_raise_at(place, KERNA_ERROR_SYNTAX, "'%s' is not a known constant or dtype, and it is not called",
                    name);
    }
    kn_parser_push(parser, constant, NULL);
}

static void parse_named(kn_parser *parser) {
    kn_place place = parser->lexer.token.place;
    const char *name = kn_parse_name(parser);
    bool prefixed = accept_module(parser, name, "np") || accept_module(parser, name, "numpy");
    if (prefixed) name = kn_parse_name(parser);
    if (accept_module(parser, name, "linalg")) {
        name = kn_arena_format(&parser->scratch, "linalg.%s", kn_parse_name(parser));
        prefixed = true;
    } else if (!equals(name, "linalg")) {
        name = accept_dotted_function(parser, name);
    }
    if (accept_method(parser, name, "outer"))
        parse_call(parser, name, OUTER, place);
    else if (accept_method(parser, name, "at"))
        parse_call(parser, name_of_at(name, place), PREFIXED, place);
    else if (kn_lexer_at(&parser->lexer, "("))
        parse_call(parser, name, prefixed ? PREFIXED : BARE, place);
    else if (prefixed)
        push_prefixed_constant(parser, name, place);
    else
        kn_parser_push_variable(parser, name, place);
}

static KN_OWN_FRAME void parse_literal(kn_parser *parser) {
    const kn_token *token = &parser->lexer.token;
    kn_graph *graph = parser->graph;
    kn_expr *node;
    if (token->kind == KN_TOKEN_INTEGER) {
        node = kn_graph_add_integer(graph, KN_WEAK_INT, token->number.integer, token->place);
    } else if (token->kind == KN_TOKEN_REAL) {
        node = kn_graph_add_real(graph, token->number.real, token->place);
    } else if (token->kind == KN_TOKEN_STRING) {
        /* The token includes its quotes. */
        node = kn_graph_add_string(graph, token->start + 1, token->length - 2, token->place);
    } else if (kn_lexer_at(&parser->lexer, "...")) {
        node = kn_graph_add(graph, KN_EXPR_ELLIPSIS, token->place);
    } else {
        kn_parser_unexpected(parser, "a value");
    }
    kn_parser_push(parser, node, NULL);
    kn_lexer_advance(&parser->lexer);
}

static void parse_atom(kn_parser *parser) {
    kn_place place = parser->lexer.token.place;
    size_t base = parser->operands.count;
    if (parser->lexer.token.kind == KN_TOKEN_NAME) {
        parse_named(parser);
    } else if (kn_lexer_at(&parser->lexer, "(")) {
        if (parse_items(parser, ")", kn_parse_expression))
            kn_parser_group(parser, KN_EXPR_TUPLE, base, place);
    } else if (kn_lexer_at(&parser->lexer, "[")) {
        parse_items(parser, "]", kn_parse_expression);
        kn_parser_group(parser, KN_EXPR_LIST, base, place);
    } else {
        parse_literal(parser);
    }
}

static void parse_slice_part(kn_parser *parser) {
    const kn_lexer *lexer = &parser->lexer;
    if (kn_lexer_at(lexer, ":") || kn_lexer_at(lexer, ",") || kn_lexer_at(lexer, "]") ||
        lexer->token.kind == KN_TOKEN_END)
        kn_parser_push(parser, NULL, NULL);
    else
        kn_parse_expression(parser);
}

/* One item of an index: an expression, or a slice whose missing parts are left out. */
static void parse_subscript(kn_parser *parser) {
    kn_place place = parser->lexer.token.place;
    size_t base = parser->operands.count;
    if (kn_lexer_at(&parser->lexer, ":"))
        kn_parser_push(parser, NULL, NULL);
    else
        kn_parse_expression(parser);
    if (!kn_parser_accept(parser, ":")) return;
    parse_slice_part(parser);
    if (kn_parser_accept(parser, ":"))
        parse_slice_part(parser);
    else
        kn_parser_push(parser, NULL, NULL);
    kn_parser_group(parser, KN_EXPR_SLICE, base, place);
}

void kn_parse_index(kn_parser *parser) {
    kn_place place = parser->lexer.token.place;
    size_t base = parser->operands.count;
    bool is_tuple = parse_items(parser, "]", parse_subscript);
    if (parser->operands.count == base) kn_raise_at(place, KERNA_ERROR_SYNTAX, "the index is empty");
    if (is_tuple) kn_parser_group(parser, KN_EXPR_TUPLE, base, place);
    top(parser)->label = NULL;
}

/* Replaces the array on top of the stack with the call of "[]". Labels must go, or they would be keywords. */
static void apply_index(kn_parser *parser) {
    kn_place place = parser->lexer.token.place;
    top(parser)->label = NULL;
    kn_parse_index(parser);
    kn_parser_call(parser, kn_builtin_find("[]", place), parser->operands.count - 2, place);
}

static KN_OWN_FRAME void apply_attribute(kn_parser *parser, const char *name, kn_place place) {
    for (size_t i = 0; i < KN_COUNT(attributes); i++) {
        if (!equals(name, attributes[i].name)) continue;
        kn_parser_call(parser, kn_builtin_find(attributes[i].builtin, place), parser->operands.count - 1,
                       place);
        return;
    }
    kn_check_refusal(name, place);
    kn_raise_at(place, KERNA_ERROR_SYNTAX, "unknown attribute '%s'", name);
}

static void parse_member(kn_parser *parser) {
    kn_place place = parser->lexer.token.place;
    const char *name = kn_parse_name(parser);
    top(parser)->label = NULL;
    if (kn_lexer_at(&parser->lexer, "("))
        parse_call(parser, name, METHOD, place);
    else
        apply_attribute(parser, name, place);
}

void kn_parse_operand(kn_parser *parser) {
    parse_atom(parser);
    for (;;) {
        if (kn_lexer_at(&parser->lexer, "["))
            apply_index(parser);
        else if (kn_parser_accept(parser, "."))
            parse_member(parser);
        else
            return;
    }
}
