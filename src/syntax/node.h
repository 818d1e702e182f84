/* The inside of a graph, and how the parser and the builder make one. Whatever adds to a graph raises.
 *
 * A node is a literal, an input, a group (a tuple, list or slice) or a call of a builtin. Operators, methods,
 * attributes and indexing are all calls. A node's id is its position in the graph, and its arguments come
 * before it. So `y = -x[1]; y` is
 *
 *     0: input x    1: number 1    2: call "[]" (0, 1)    3: call negative (2), named y
 *
 * with node 3 as the output. A program may have millions of nodes, so each takes only 32 bytes: it refers to
 * its builtin and its arguments by number, and the functions below read them. */
#pragma once

#include "ir/number.h"
#include "support/map.h"
#include "syntax/graph.h"

enum { KN_MAX_NESTING = 1000, KN_MAX_OPERATIONS = 4000000 };

/* Both count from 1, and columns count characters. What the builder makes is on line 0. */
typedef struct kn_place {
    uint32_t line, column;
} kn_place;

/* The kinds up to KN_EXPR_NUMBER are literals, and those from KN_EXPR_TUPLE on have arguments. */
typedef enum kn_expr_kind {
    KN_EXPR_NONE,
    KN_EXPR_ELLIPSIS,
    KN_EXPR_DTYPE,  /* `type` */
    KN_EXPR_STRING, /* `text` */
    KN_EXPR_NUMBER, /* kn_expr_number, of the weak `type` */
    KN_EXPR_INPUT,  /* `input` */
    KN_EXPR_TUPLE,
    KN_EXPR_LIST,
    KN_EXPR_SLICE, /* its arguments are the start, the stop and the step */
    KN_EXPR_CALL   /* kn_expr_builtin, with its arguments in the order of the builtin's parameters */
} kn_expr_kind;

/* A call's `type`: whether it calls the function itself, as in add(a, b), or its method, as in add.outer(a,
 * b). */
typedef enum kn_call_type { KN_CALL_FUNCTION, KN_CALL_OUTER } kn_call_type;

typedef struct kn_builtin kn_builtin;

enum { KN_INLINE_ARGUMENTS = 2 };

/* Each argument is a node's id plus 1, or 0 for one that is left out. */
typedef struct kn_argument_list {
    uint32_t count;
    uint32_t items[];
} kn_argument_list;

typedef struct kn_expr {
    unsigned kind : 4, type : 8;
    unsigned is_spilled : 1; /* its number or its arguments do not fit in the node, and lie in the arena */
    unsigned inline_count : 3;
    unsigned builtin_index : 16; /* in kn_graph.builtins */
    uint32_t id;
    kn_place place;
    const char *name; /* the first name that it was given, or NULL */
    union {
        const char *text;
        size_t input;
        double real;
        int64_t integer;
        const kn_integer *spilled_integer;
        uint32_t inline_arguments[KN_INLINE_ARGUMENTS]; /* numbered as in a kn_argument_list */
        const kn_argument_list *spilled_arguments;
    };
} kn_expr;

/* A node with a name beside it: an argument's keyword, or the name that an item or output goes by. Either may
 * be NULL, and a node that is left out stands for None. */
typedef struct kn_labelled {
    kn_expr *node;
    const char *label;
} kn_labelled;

/* Nodes lie in pages, so that they never move, and a growing graph leaves no old copies in its arena. */
enum { KN_PAGE_NODES = 16 };

struct kn_graph {
    kn_arena arena;
    KN_LIST(kn_expr *) pages;
    size_t node_count;
    KN_LIST(const kn_builtin *) builtins; /* each that it calls, once */
    KN_LIST(kn_expr *) inputs;
    KN_LIST(kn_labelled) outputs;
    KN_LIST(const char *) constant_names; /* those that the text reads, and that an input could replace */
    /* From a name to its index plus 1. An output that is called after its position is not in the map. */
    kn_map input_numbers, output_numbers;
    size_t operations; /* counted against KN_MAX_OPERATIONS */
    bool returns_tuple;
    const char *text, *summary;
    const kn_graph *source; /* that its nodes are copied from, and whose text their places are in; or NULL */
    const char **spellings; /* of the inputs in the text, or NULL if those are their names */
    char *string_space;     /* where kn_graph_keep_string puts the next one */
    size_t string_room;
};

/* Reading */

static inline kn_expr *kn_graph_node(const kn_graph *graph, size_t id) {
    return &graph->pages.items[id / KN_PAGE_NODES][id % KN_PAGE_NODES];
}

/* Of a call. */
static inline const kn_builtin *kn_expr_builtin(const kn_graph *graph, const kn_expr *node) {
    return graph->builtins.items[node->builtin_index];
}

/* Zero for a literal or an input. A call's count ends at the last argument that is given. */
static inline size_t kn_expr_argument_count(const kn_expr *node) {
    if (node->kind < KN_EXPR_TUPLE) return 0;
    return node->is_spilled ? node->spilled_arguments->count : node->inline_count;
}

/* NULL for an argument that is left out, or past the last. */
static inline kn_expr *kn_expr_argument(const kn_graph *graph, const kn_expr *node, size_t position) {
    if (position >= kn_expr_argument_count(node)) return NULL;
    const uint32_t *numbers = node->is_spilled ? node->spilled_arguments->items : node->inline_arguments;
    return numbers[position] ? kn_graph_node(graph, numbers[position] - 1) : NULL;
}

static inline kn_number kn_expr_number(const kn_expr *node) {
    if (node->type == KN_WEAK_FLOAT) return kn_real(node->real);
    return (kn_number){node->is_spilled ? *node->spilled_integer : node->integer};
}

/* Raises with the place in front of the message. */
_Noreturn void kn_raise_at(kn_place place, kerna_status status, const char *format, ...) KN_PRINTF(3);

/* Making */

kn_graph *kn_graph_new(void);
/* A copy that ends in a NUL, and lives as long as the graph. */
const char *kn_graph_keep_string(kn_graph *graph, const char *string, size_t length);

/* None or an ellipsis. */
kn_expr *kn_graph_add(kn_graph *graph, kn_expr_kind kind, kn_place place);
kn_expr *kn_graph_add_dtype(kn_graph *graph, kerna_dtype dtype, kn_place place);
kn_expr *kn_graph_add_string(kn_graph *graph, const char *string, size_t length, kn_place place);
/* `type` is KN_WEAK_BOOL or KN_WEAK_INT. */
kn_expr *kn_graph_add_integer(kn_graph *graph, kn_type type, kn_integer value, kn_place place);
kn_expr *kn_graph_add_real(kn_graph *graph, double value, kn_place place);
/* A tuple, list or slice. The items' labels are not kept. */
kn_expr *kn_graph_add_group(kn_graph *graph, kn_expr_kind kind, const kn_labelled *items, size_t count,
                            kn_place place);
/* Matches the arguments to the builtin's parameters, by position and by keyword. */
kn_expr *kn_graph_add_call(kn_graph *graph, const kn_builtin *builtin, const kn_labelled *arguments,
                           size_t count, kn_place place);
/* The same name gives the same node. */
kn_expr *kn_graph_add_input(kn_graph *graph, const char *name, kn_place place);
/* Copies a node of `source` that is no input. `copies` gives, by id, what stands for each of its arguments.
 * The copy borrows names and literals from `source`, which must outlive it. */
kn_expr *kn_graph_add_copy(kn_graph *graph, const kn_graph *source, const kn_expr *node,
                           kn_expr *const *copies);
/* Without a name, it is called out0, out1, ... after its position. */
void kn_graph_add_output(kn_graph *graph, kn_expr *node, const char *name);

/* A graph is finished by one of these. The first takes the program's text, which is in the graph's arena. The
 * second writes the text of a graph that was not parsed. */
void kn_graph_keep_text(kn_graph *graph, const char *text);
void kn_graph_print(kn_graph *graph);
