/* Operators, by Python's precedence. They wait on a stack, so a chain of any length needs no recursion. */
#include "syntax/parser.h"

enum precedence { COMPARISON = 1, BIT_OR, BIT_XOR, BIT_AND, SHIFT, SUM, PRODUCT, PREFIX, POWER };

struct kn_operator {
    const char *symbol, *function;
    enum precedence precedence;
};

static const kn_operator operators[KN_OPERATOR_COUNT] = {
    {"+", "add", SUM},
    {"-", "subtract", SUM},
    {"*", "multiply", PRODUCT},
    {"/", "divide", PRODUCT},
    {"//", "floor_divide", PRODUCT},
    {"%", "remainder", PRODUCT},
    {"@", "matmul", PRODUCT},
    {"**", "**", POWER},
    {"<<", "left_shift", SHIFT},
    {">>", "right_shift", SHIFT},
    {"&", "bitwise_and", BIT_AND},
    {"^", "bitwise_xor", BIT_XOR},
    {"|", "bitwise_or", BIT_OR},
    {"==", "equal", COMPARISON},
    {"!=", "not_equal", COMPARISON},
    {"<", "less", COMPARISON},
    {"<=", "less_equal", COMPARISON},
    {">", "greater", COMPARISON},
    {">=", "greater_equal", COMPARISON},
    {"+", "positive", PREFIX},
    {"-", "negative", PREFIX},
    {"~", "invert", PREFIX},
};

static const kn_operator *find_operator(const char *symbol, bool prefix) {
    for (const kn_operator *row = operators; symbol[0] && row < operators + KN_OPERATOR_COUNT; row++)
        if (row->symbol[0] == symbol[0] && (row->precedence == PREFIX) == prefix &&
            strcmp(row->symbol, symbol) == 0)
            return row;
    return NULL;
}

static const kn_builtin *builtin_of(kn_parser *parser, const kn_operator *row) {
    const kn_builtin **builtin = &parser->operator_builtins[row - operators];
    if (!*builtin) *builtin = kn_builtin_find(row->function, parser->lexer.token.place);
    return *builtin;
}

const kn_builtin *kn_parser_update_operator(kn_parser *parser) {
    kn_token token = parser->lexer.token;
    if (token.kind != KN_TOKEN_SYMBOL || token.symbol[token.length - 1] != '=') return NULL;
    token.symbol[token.length - 1] = '\0';
    const kn_operator *row = find_operator(token.symbol, false);
    return row && row->precedence != COMPARISON ? builtin_of(parser, row) : NULL;
}

/* Replaces the top operator, and its operands, with their call. */
static KN_OWN_FRAME void apply_top(kn_parser *parser) {
    kn_pending_operator top = parser->operators.items[--parser->operators.count];
    size_t base = parser->operands.count - (top.row->precedence == PREFIX ? 1 : 2);
    for (size_t i = base; i < parser->operands.count; i++) parser->operands.items[i].label = NULL;
    kn_parser_call(parser, builtin_of(parser, top.row), base, top.place);
}

/* Before a binary operator of precedence `next` is pushed, applies those above `base` that bind at least as
 * tightly. Nothing is applied before **, which groups from the right and binds tighter than a prefix. */
static void apply_before(kn_parser *parser, size_t base, enum precedence next) {
    while (parser->operators.count > base && next != POWER) {
        enum precedence top = parser->operators.items[parser->operators.count - 1].row->precedence;
        if (top < next) return;
        if (top == COMPARISON)
            kn_raise_at(parser->lexer.token.place, KERNA_ERROR_SYNTAX,
                        "comparisons cannot be chained: write (a < b) & (b < c), with the brackets");
        apply_top(parser);
    }
}

/* Pushes the present token if it is a prefix or a binary operator, as asked. */
static KN_OWN_FRAME bool accept_operator(kn_parser *parser, size_t base, bool prefix) {
    const kn_token *token = &parser->lexer.token;
    const kn_operator *row = find_operator(token->symbol, prefix);
    if (!row) return false;
    if (!prefix) apply_before(parser, base, row->precedence);
    /* Only prefixes and powers can pile up without bound, and they lie above all other operators. So if the
     * operator 1,000 from the top is one of them, all that follow it are too. */
    size_t count = parser->operators.count;
    if (count - base >= KN_MAX_NESTING &&
        parser->operators.items[count - KN_MAX_NESTING].row->precedence >= PREFIX)
        kn_raise_at(token->place, KERNA_ERROR_LIMIT, "operators pass the nesting limit of 1,000");
    KN_PUSH(&parser->scratch, parser->operators, (kn_pending_operator){row, token->place});
    kn_lexer_advance(&parser->lexer);
    return true;
}

void kn_parse_expression(kn_parser *parser) {
    size_t base = parser->operators.count;
    do {
        while (accept_operator(parser, base, true)) continue;
        kn_parse_operand(parser);
    } while (accept_operator(parser, base, false));
    while (parser->operators.count > base) apply_top(parser);
}
