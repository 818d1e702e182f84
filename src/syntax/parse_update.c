/* Statements that change a part of an array. Each becomes calls that give the array's new value:
 *
 *     x[i] = v            x = assign(x, i, v)
 *     x[i] += v           t = x[i]; t += v; x = assign(x, i, t)
 *     add.at(x, i, v)     x = add.at(x, i, v)
 *     x[i].T[j] = v       x = assign(x, i, assign(x[i].T, j, v).T, through_view=True)
 *
 * A *target* is a name and the *steps* that follow it, each of which is an index or a transpose. */
#include "syntax/parser.h"

typedef struct step {
    const kn_builtin *transpose; /* which is its own inverse; NULL for an index */
    kn_expr *source, *index;
    kn_place place;
} step;

typedef struct target {
    const char *name;
    kn_expr *array;
    KN_LIST(step) steps;
} target;

/* Looking ahead */

static bool is_word(const kn_lexer *lexer, const char *word) {
    return lexer->token.length == strlen(word) && memcmp(lexer->token.start, word, strlen(word)) == 0;
}

static bool skip(kn_lexer *lexer, const char *symbol) {
    bool is_next = kn_lexer_at(lexer, symbol);
    if (is_next) kn_lexer_advance(lexer);
    return is_next;
}

/* Moves from an opening bracket to what follows its closer. */
static void skip_brackets(kn_lexer *lexer) {
    size_t depth = 0;
    do {
        depth += kn_lexer_at(lexer, "(") || kn_lexer_at(lexer, "[");
        depth -= kn_lexer_at(lexer, ")") || kn_lexer_at(lexer, "]");
        kn_lexer_advance(lexer);
    } while (depth > 0 && lexer->token.kind != KN_TOKEN_END);
}

/* Moves past a target, if one comes next. Returns whether its last step is an index. */
static bool skip_target(kn_lexer *lexer) {
    if (lexer->token.kind != KN_TOKEN_NAME) return false;
    kn_lexer_advance(lexer);
    for (bool ends_in_index = false;;) {
        if (!kn_lexer_at(lexer, "[") && !kn_lexer_at(lexer, ".")) return ends_in_index;
        ends_in_index = kn_lexer_at(lexer, "[");
        if (ends_in_index) {
            skip_brackets(lexer);
            continue;
        }
        kn_lexer_advance(lexer);
        if (!is_word(lexer, "T") && !is_word(lexer, "mT")) return false;
        kn_lexer_advance(lexer);
    }
}

static bool at_assigned_part(const kn_parser *parser) {
    kn_lexer ahead = parser->lexer;
    return skip_target(&ahead) && kn_lexer_at(&ahead, "=");
}

/* If the whole statement is a call such as add.at(...), moves into its brackets and returns its builtin. */
static const kn_builtin *accept_at_statement(kn_parser *parser) {
    kn_lexer start = parser->lexer, *lexer = &parser->lexer;
    if (is_word(lexer, "np") || is_word(lexer, "numpy")) {
        kn_lexer_advance(lexer);
        skip(lexer, ".");
    }
    kn_lexer ufunc = *lexer;
    if (lexer->token.kind == KN_TOKEN_NAME) kn_lexer_advance(lexer);
    const kn_builtin *builtin = NULL;
    if (ufunc.token.kind == KN_TOKEN_NAME && skip(lexer, ".") && is_word(lexer, "at")) {
        kn_lexer_advance(lexer);
        kn_lexer bracket = *lexer;
        if (kn_lexer_at(lexer, "(")) {
            skip_brackets(lexer);
            if (kn_parser_at_statement_end(parser)) builtin = kn_builtin_at(kn_lexer_name(&ufunc));
        }
        *lexer = bracket;
    }
    if (builtin)
        kn_lexer_advance(lexer);
    else
        *lexer = start;
    return builtin;
}

/* Targets */

static target parse_target(kn_parser *parser) {
    kn_place place = parser->lexer.token.place;
    target t = {kn_parse_name(parser)};
    kn_parser_push_variable(parser, t.name, place);
    t.array = kn_parser_pop(parser).node;
    for (;;) {
        step next = {.place = parser->lexer.token.place};
        if (kn_lexer_at(&parser->lexer, "[")) {
            kn_parse_index(parser);
            next.index = kn_parser_pop(parser).node;
        } else if (kn_parser_accept(parser, ".")) {
            bool is_whole = kn_parser_at_word(parser, "T");
            next.transpose = kn_builtin_find(is_whole ? "transpose" : "matrix_transpose", next.place);
            kn_lexer_advance(&parser->lexer);
        } else {
            return t;
        }
        KN_PUSH(&parser->scratch, t.steps, next);
    }
}

/* The arguments that are not NULL come first. */
static kn_expr *call(kn_parser *parser, const kn_builtin *builtin, kn_place place, kn_expr *a, kn_expr *b,
                     kn_expr *c) {
    kn_labelled arguments[] = {{a}, {b}, {c}};
    return kn_graph_add_call(parser->graph, builtin, arguments, 1 + (b != NULL) + (c != NULL), place);
}

/* What the target's first `count` steps read. Notes the source of each. */
static kn_expr *follow(kn_parser *parser, const target *t, size_t count) {
    kn_expr *node = t->array;
    for (size_t i = 0; i < count; i++) {
        step *s = &t->steps.items[i];
        s->source = node;
        node = call(parser, s->transpose ? s->transpose : kn_builtin_find("[]", s->place), s->place, node,
                    s->index, NULL);
    }
    return node;
}

/* Gives the name its new value, from the new value of what those steps read. */
static kn_labelled write_back(kn_parser *parser, const target *t, size_t count, kn_expr *node) {
    while (count > 0) {
        const step *s = &t->steps.items[--count];
        if (s->transpose) {
            node = call(parser, s->transpose, s->place, node, NULL, NULL);
            continue;
        }
        kn_expr *yes = kn_graph_add_integer(parser->graph, KN_WEAK_BOOL, true, s->place);
        kn_labelled arguments[] = {{s->source}, {s->index}, {node}, {yes}};
        node = kn_graph_add_call(parser->graph, kn_builtin_find("assign", s->place), arguments,
                                 KN_COUNT(arguments), s->place);
    }
    return kn_parser_assign(parser, t->name, node);
}

/* Statements */

/* `operation` is NULL for a plain assignment. The target's last step is an index. */
static kn_labelled assign_part(kn_parser *parser, const target *t, const kn_builtin *operation,
                               kn_expr *value) {
    size_t views = t->steps.count - 1;
    const step *last = &t->steps.items[views];
    kn_place place = last->place; /* NOLINT(clang-analyzer-core.NullDereference): there is a last step */
    kn_expr *array = follow(parser, t, views);
    if (operation) {
        kn_expr *old = call(parser, kn_builtin_find("[]", place), place, array, last->index, NULL);
        value = call(parser, operation, place, old, value, NULL);
        value = call(parser, kn_builtin_find("+=", place), place, old, value, NULL);
    }
    return write_back(parser, t, views,
                      call(parser, kn_builtin_find("assign", place), place, array, last->index, value));
}

static kn_expr *parse_value(kn_parser *parser) {
    kn_parse_values(parser);
    if (kn_lexer_at(&parser->lexer, "="))
        kn_raise_at(parser->lexer.token.place, KERNA_ERROR_SYNTAX,
                    "a statement cannot assign to both names and parts of arrays; write two statements");
    return kn_parser_pop(parser).node;
}

/* In `x[i] = y[j] = v`, Python evaluates j once x has changed. So each later target is read twice: first to
 * list its inputs in the order of the text, and again when its turn comes. */
static kn_labelled parse_assignment(kn_parser *parser) {
    target first = parse_target(parser);
    kn_lexer_advance(&parser->lexer);
    kn_lexer second = parser->lexer;
    while (at_assigned_part(parser)) {
        parse_target(parser);
        kn_lexer_advance(&parser->lexer);
    }
    kn_expr *value = parse_value(parser);
    kn_lexer end = parser->lexer;
    kn_labelled result = assign_part(parser, &first, NULL, value);
    for (parser->lexer = second; at_assigned_part(parser); kn_lexer_advance(&parser->lexer)) {
        target later = parse_target(parser);
        result = assign_part(parser, &later, NULL, value);
    }
    parser->lexer = end;
    return result;
}

static kn_labelled parse_compound_assignment(kn_parser *parser, const kn_builtin *operation) {
    target t = parse_target(parser);
    kn_lexer_advance(&parser->lexer);
    kn_parse_values(parser);
    return assign_part(parser, &t, operation, kn_parser_pop(parser).node);
}

static kn_expr *parse_next_argument(kn_parser *parser) {
    if (!kn_parser_accept(parser, ",")) kn_parser_unexpected(parser, "',' and then an index and the values");
    kn_parse_expression(parser);
    return kn_parser_pop(parser).node;
}

static kn_labelled parse_at(kn_parser *parser, const kn_builtin *builtin, kn_place place) {
    kn_lexer ahead = parser->lexer;
    skip_target(&ahead);
    if (parser->lexer.token.kind != KN_TOKEN_NAME || !kn_lexer_at(&ahead, ","))
        kn_raise_at(place, KERNA_ERROR_SYNTAX,
                    "%s takes the name of the array to change, an index and the values", builtin->names[0]);
    target t = parse_target(parser);
    kn_expr *index = parse_next_argument(parser);
    kn_expr *values = parse_next_argument(parser);
    kn_parser_accept(parser, ",");
    if (!kn_parser_accept(parser, ")")) kn_parser_unexpected(parser, "an operator or ')'");
    kn_expr *array = follow(parser, &t, t.steps.count);
    return write_back(parser, &t, t.steps.count, call(parser, builtin, place, array, index, values));
}

kn_labelled kn_parse_array_update(kn_parser *parser) {
    kn_lexer start = parser->lexer;
    const kn_builtin *at = accept_at_statement(parser);
    if (at) return parse_at(parser, at, start.token.place);
    bool is_part = skip_target(&parser->lexer), is_plain = kn_lexer_at(&parser->lexer, "=");
    const kn_builtin *operation = kn_parser_update_operator(parser);
    parser->lexer = start;
    if (is_part && is_plain) return parse_assignment(parser);
    return is_part && operation ? parse_compound_assignment(parser, operation) : (kn_labelled){0};
}
