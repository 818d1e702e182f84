/* Finds the statement that each node of a graph comes from, so that a dump can quote it. A graph keeps only
 * its nodes' places, so this reads the text again. */
#pragma once

#include "support/arena.h"
#include "syntax/graph.h"

typedef struct kn_quotes {
    /* Each statement in order, as in "line 3: y = exp(x)". It is on one line, and a long one is cut short. */
    const char *const *statements;
    const uint32_t *statement_of; /* by the node's id */
} kn_quotes;

/* A section quotes the program that it is cut from. A builder's graph quotes the text that is recorded for
 * it. Takes time linear in the text, and raises if memory runs out. */
kn_quotes kn_quote_graph(kn_arena *arena, const kn_graph *graph);
