/* The parser's tools: matching tokens, explaining unexpected ones, and the stack of operands. */
#include "syntax/parser.h"

static const char not_a_formula[] = "a program holds only assignments and expressions";
static const char no_conditions[] = "write where(condition, a, b)";

/* Python's keywords, and the operators of other languages. */
static const struct foreign_token {
    const char *text, *advice;
} foreign_tokens[] = {
    {"and", "write (a) & (b), or logical_and(a, b)"},
    {"&&", "write (a) & (b), or logical_and(a, b)"},
    {"or", "write (a) | (b), or logical_or(a, b)"},
    {"||", "write (a) | (b), or logical_or(a, b)"},
    {"not", "write ~(a), or logical_not(a)"},
    {"!", "write ~(a), or logical_not(a)"},
    {"if", no_conditions},
    {"elif", no_conditions},
    {"else", no_conditions},
    {"is", "write == or !="},
    {"in", not_a_formula},
    {"for", not_a_formula},
    {"while", not_a_formula},
    {"def", not_a_formula},
    {"class", not_a_formula},
    {"lambda", not_a_formula},
    {"with", not_a_formula},
    {"del", not_a_formula},
    {"assert", not_a_formula},
    {"from", "functions need no import"},
    {"import", "functions need no import"},
    {"return", "the last statement lists the outputs"},
};

static bool spells(const kn_token *token, const char *text) {
    return token->length > 0 && token->start[0] == text[0] && strlen(text) == token->length &&
           memcmp(token->start, text, token->length) == 0;
}

bool kn_parser_at_word(const kn_parser *parser, const char *word) {
    return spells(&parser->lexer.token, word);
}

bool kn_parser_accept(kn_parser *parser, const char *symbol) {
    if (!kn_lexer_at(&parser->lexer, symbol)) return false;
    kn_lexer_advance(&parser->lexer);
    return true;
}

bool kn_parser_at_statement_end(const kn_parser *parser) {
    kn_token_kind kind = parser->lexer.token.kind;
    return kind == KN_TOKEN_END || kind == KN_TOKEN_NEWLINE || kn_lexer_at(&parser->lexer, ";");
}

static void refuse_foreign(const kn_token *token) {
    for (const struct foreign_token *row = foreign_tokens; row < foreign_tokens + KN_COUNT(foreign_tokens);
         row++)
        if (spells(token, row->text))
            kn_raise_at(token->place, KERNA_ERROR_SYNTAX, "'%s' is not supported: %s", row->text,
                        row->advice);
}

void kn_parser_unexpected(const kn_parser *parser, const char *expected) {
    const kn_token *token = &parser->lexer.token;
    refuse_foreign(token);
    if (token->kind == KN_TOKEN_END || token->kind == KN_TOKEN_NEWLINE)
        kn_raise_at(token->place, KERNA_ERROR_SYNTAX, "expected %s, but the %s ends", expected,
                    token->kind == KN_TOKEN_END ? "program" : "line");
    kn_raise_at(token->place, KERNA_ERROR_SYNTAX, "expected %s, but found '%.*s'", expected,
                (int)token->length, token->start);
}

const char *kn_parse_name(kn_parser *parser) {
    if (parser->lexer.token.kind != KN_TOKEN_NAME) kn_parser_unexpected(parser, "a name");
    refuse_foreign(&parser->lexer.token);
    const char *name = kn_lexer_name(&parser->lexer);
    kn_lexer_advance(&parser->lexer);
    return name;
}

void kn_parser_push(kn_parser *parser, kn_expr *node, const char *label) {
    if (parser->operands.count == KN_MAX_OPERATIONS)
        kn_raise_at(parser->lexer.token.place, KERNA_ERROR_LIMIT,
                    "the list passes the limit of 4,000,000 values");
    KN_PUSH(&parser->scratch, parser->operands, (kn_labelled){node, label});
}

/* The result is valid until the next push. */
static const kn_labelled *pop_from(kn_parser *parser, size_t base, size_t *count) {
    *count = parser->operands.count - base;
    parser->operands.count = base;
    return *count ? parser->operands.items + base : NULL;
}

void kn_parser_call(kn_parser *parser, const kn_builtin *builtin, size_t base, kn_place place) {
    size_t count;
    const kn_labelled *arguments = pop_from(parser, base, &count);
    kn_parser_push(parser, kn_graph_add_call(parser->graph, builtin, arguments, count, place), NULL);
}

static void keep_item_labels(kn_parser *parser, const kn_expr *tuple, const kn_labelled *items,
                             size_t count) {
    bool has_label = false;
    for (size_t i = 0; i < count; i++) has_label |= items[i].label != NULL;
    if (!has_label) return;
    size_t *first = kn_map_at(&parser->scratch, &parser->labelled_tuples, &tuple->id, sizeof tuple->id);
    *first = parser->item_labels.count + 1;
    for (size_t i = 0; i < count; i++) KN_PUSH(&parser->scratch, parser->item_labels, items[i].label);
}

const char *const *kn_parser_item_labels(const kn_parser *parser, const kn_expr *tuple) {
    size_t first = kn_map_get(&parser->labelled_tuples, &tuple->id, sizeof tuple->id);
    return first ? parser->item_labels.items + first - 1 : NULL;
}

void kn_parser_group(kn_parser *parser, kn_expr_kind kind, size_t base, kn_place place) {
    size_t count;
    const kn_labelled *items = pop_from(parser, base, &count);
    kn_expr *group = kn_graph_add_group(parser->graph, kind, items, count, place);
    if (kind == KN_EXPR_TUPLE) keep_item_labels(parser, group, items, count);
    kn_parser_push(parser, group, NULL);
}
