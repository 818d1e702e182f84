/* What the parsers of statements and of expressions share. They recurse only into brackets. */
#pragma once

#include "syntax/builtin.h"
#include "syntax/lexer.h"

enum { KN_OPERATOR_COUNT = 22 };

typedef struct kn_operator kn_operator;

typedef struct kn_pending_operator {
    const kn_operator *row;
    kn_place place;
} kn_pending_operator;

typedef struct kn_parser {
    kn_lexer lexer;
    kn_graph *graph;
    kn_arena scratch;
    kn_map variables;          /* from an assigned name to its node's id plus 1 */
    kn_map given_names;        /* those that the caller has values for */
    kn_map listed_constants;   /* the names in kn_graph.constant_names */
    kn_map replaced_constants; /* the names of the inputs that take a constant's place */
    struct {
        uint32_t id;
        const char *name;
    } latest_constant; /* which `pi += 1` assigns to */
    /* Stacks that every level of nesting shares. */
    KN_LIST(kn_labelled) operands;
    KN_LIST(kn_pending_operator) operators;
    const kn_builtin *operator_builtins[KN_OPERATOR_COUNT]; /* found at first use */
} kn_parser;

/* Moves past the symbol if it is next. */
bool kn_parser_accept(kn_parser *parser, const char *symbol);
bool kn_parser_at_word(const kn_parser *parser, const char *word);
bool kn_parser_at_statement_end(const kn_parser *parser);
/* Raises for the present token, where `expected` should have been. */
_Noreturn void kn_parser_unexpected(const kn_parser *parser, const char *expected);
/* Reads a name that is no keyword of Python. */
const char *kn_parse_name(kn_parser *parser);

void kn_parser_push(kn_parser *parser, kn_expr *node, const char *label);
/* Each replaces the operands from `base` up with one node. */
void kn_parser_call(kn_parser *parser, const kn_builtin *builtin, size_t base, kn_place place);
void kn_parser_group(kn_parser *parser, kn_expr_kind kind, size_t base, kn_place place);

static inline kn_labelled kn_parser_pop(kn_parser *parser) {
    return parser->operands.items[--parser->operands.count];
}

/* Each pushes one operand, which is labelled if it is a variable or an input. */
void kn_parse_expression(kn_parser *parser);
void kn_parse_operand(kn_parser *parser);
void kn_parser_push_variable(kn_parser *parser, const char *name, kn_place place);

/* The function of the present token if it is one such as `+=`, or NULL. */
const kn_builtin *kn_parser_update_operator(kn_parser *parser);
