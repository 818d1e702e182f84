/* The inside of a graph, and how the parser and the builder make one. What adds to a graph raises. */
#pragma once

#include "ir/number.h"
#include "support/map.h"
#include "syntax/graph.h"

enum { KN_MAX_NESTING = 1000, KN_MAX_OPERATIONS = 4000000 };

/* Both count from 1, and columns count characters. What the builder makes is on line 0. */
typedef struct kn_place {
    uint32_t line, column;
} kn_place;

typedef enum kn_expr_kind {
    KN_EXPR_NONE,
    KN_EXPR_ELLIPSIS,
    KN_EXPR_DTYPE,  /* `type` */
    KN_EXPR_STRING, /* `text` */
    KN_EXPR_NUMBER, /* `number`, of the weak `type` */
    KN_EXPR_TUPLE,  /* args */
    KN_EXPR_LIST,   /* args */
    KN_EXPR_SLICE,  /* args: start, stop and step */
    KN_EXPR_INPUT,  /* `input` */
    KN_EXPR_CALL    /* `builtin`, with one of args for each parameter */
} kn_expr_kind;

typedef struct kn_builtin kn_builtin;
typedef struct kn_expr kn_expr;

/* A node with a name beside it: an argument's keyword, or the name that an item or output goes by. Either may
 * be NULL, and a node that is left out stands for None. */
typedef struct kn_labelled {
    kn_expr *node;
    const char *label;
} kn_labelled;

struct kn_expr {
    uint8_t kind, type;
    uint32_t id; /* its place in kn_graph.nodes, which is after its arguments' */
    kn_place place;
    const char *name; /* the first name that it was given */
    const kn_builtin *builtin;
    union {
        kn_number number;
        const char *text;
        size_t input;
        struct {
            const kn_labelled *args;
            size_t arg_count;
        };
    };
};

struct kn_graph {
    kn_arena arena;
    KN_LIST(kn_expr *) nodes;
    KN_LIST(kn_expr *) inputs;
    KN_LIST(kn_labelled) outputs;
    KN_LIST(const char *) constant_names; /* those that the text reads, and that an input could replace */
    kn_map input_numbers, output_numbers; /* from a name to its index plus 1 */
    size_t operations;
    bool returns_tuple;
    const char *text, *summary;
    const char **spellings; /* of the inputs in the text, or NULL if those are their names */
};

/* Raises with the place in front of the message. */
_Noreturn void kn_raise_at(kn_place place, kerna_status status, const char *format, ...) KN_PRINTF(3);

kn_graph *kn_graph_new(void);
kn_expr *kn_graph_add(kn_graph *graph, kn_expr_kind kind, kn_place place);
kn_expr *kn_graph_add_dtype(kn_graph *graph, kerna_dtype dtype, kn_place place);
kn_expr *kn_graph_add_integer(kn_graph *graph, kn_type type, kn_integer value, kn_place place);
kn_expr *kn_graph_add_real(kn_graph *graph, double value, kn_place place);
/* A tuple, list or slice. Copies the items. */
kn_expr *kn_graph_add_group(kn_graph *graph, kn_expr_kind kind, const kn_labelled *items, size_t count,
                            kn_place place);
/* Matches the arguments to the builtin's parameters, by position and by keyword. */
kn_expr *kn_graph_add_call(kn_graph *graph, const kn_builtin *builtin, const kn_labelled *arguments,
                           size_t count, kn_place place);
/* The same name gives the same node. */
kn_expr *kn_graph_add_input(kn_graph *graph, const char *name, kn_place place);
void kn_graph_add_output(kn_graph *graph, kn_expr *node, const char *name);
/* Names the outputs that have no name. */
void kn_graph_finish(kn_graph *graph);
/* Takes the program's text, which is in the graph's arena. */
void kn_graph_keep_text(kn_graph *graph, const char *text);
/* Gives a graph that was not parsed its text. */
void kn_graph_print(kn_graph *graph);
