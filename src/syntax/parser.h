/* What the parsers of statements, operators and operands share.
 *
 * Each parsing function reads tokens, adds nodes to the graph, and pushes its result on the stack of
 * operands. A `base` is the height of that stack before a construct began, so its parts are the operands from
 * `base` up. For `f(a, axis=1)` the parser pushes a, pushes 1 with the label "axis", and replaces both with
 * the call.
 *
 * A label means a keyword among a call's arguments. Anywhere else it is the name of the variable or input
 * that was read, which becomes an output's name or the target of `+=`.
 *
 * The parser recurses only into brackets, whose depth is limited. */
#pragma once

#include "syntax/builtin.h"
#include "syntax/lexer.h"

/* Keeps a function's variables out of the stack frames that nested brackets repeat. */
#define KN_OWN_FRAME __attribute__((noinline))

enum { KN_OPERATOR_COUNT = 22 };

typedef struct kn_operator kn_operator;

typedef struct kn_pending_operator {
    const kn_operator *row;
    kn_place place;
} kn_pending_operator;

typedef struct kn_parser {
    kn_lexer lexer;
    kn_graph *graph;
    kn_arena scratch;          /* for all that the graph does not keep */
    kn_map variables;          /* from an assigned name to its node's id plus 1 */
    kn_map given_names;        /* those that the caller has values for */
    kn_map listed_constants;   /* the names in kn_graph.constant_names */
    kn_map replaced_constants; /* the names of the inputs that take a constant's place */
    /* The constant that was read last. It has no label, but `pi += 1` must know the name to assign to. */
    struct {
        uint32_t id;
        const char *name;
    } latest_constant;
    /* The labels of tuples' items, which name the outputs if the program ends with that tuple. The map goes
     * from a tuple's id to the position of its first label plus 1. */
    KN_LIST(const char *) item_labels;
    kn_map labelled_tuples;
    /* Stacks that every level of nesting shares. */
    KN_LIST(kn_labelled) operands;
    KN_LIST(kn_pending_operator) operators;
    KN_LIST(size_t) target_bases; /* of each list of targets in the present assignment */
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

/* The labels that a tuple's items had, or NULL if none had one. */
const char *const *kn_parser_item_labels(const kn_parser *parser, const kn_expr *tuple);

static inline kn_labelled kn_parser_pop(kn_parser *parser) {
    return parser->operands.items[--parser->operands.count];
}

/* Each pushes one operand, which is labelled if it is a variable or an input. */
void kn_parse_expression(kn_parser *parser);
void kn_parse_operand(kn_parser *parser);
/* Pushes an expression, or a tuple of those that commas separate. */
void kn_parse_values(kn_parser *parser);
/* Reads an index with its brackets, and pushes it without a label. */
void kn_parse_index(kn_parser *parser);
/* A name that is no variable, keyword or constant is a new input. */
void kn_parser_push_variable(kn_parser *parser, const char *name, kn_place place);
/* Makes `name` stand for the node from here on. */
kn_labelled kn_parser_assign(kn_parser *parser, const char *name, kn_expr *node);

/* Reads a statement that changes a part of an array, such as `x[i] = v` or `add.at(x, i, v)`, and returns the
 * array's name and new value. If no such statement comes next, it reads nothing and returns no node. */
kn_labelled kn_parse_array_update(kn_parser *parser);

/* The function of the present token if it is one such as `+=`, or NULL. */
const kn_builtin *kn_parser_update_operator(kn_parser *parser);
