/* A program before it meets its operands: named inputs and outputs, and the untyped operations between them.
 * A finished graph is immutable, so any number of threads may read and lower it. */
#pragma once

#include <kerna/kerna.h>

typedef struct kn_graph kn_graph;

/* The text need not end in a NUL, nor outlive the call. Sets `*graph` to NULL on failure. */
kerna_status kn_parse(const char *text, size_t length, kn_graph **graph);
/* As kerna_parse_with_names. */
kerna_status kn_parse_with_names(const char *text, size_t length, const char *const *names, size_t name_count,
                                 kn_graph **graph);
void kn_graph_free(kn_graph *graph);

/* Each takes constant time. An index or a name that is not there gives NULL or -1. */
size_t kn_graph_input_count(const kn_graph *graph);
size_t kn_graph_output_count(const kn_graph *graph);
const char *kn_graph_input_name(const kn_graph *graph, size_t index);
const char *kn_graph_output_name(const kn_graph *graph, size_t index);
const char *kn_graph_constant_name(const kn_graph *graph, size_t index);
ptrdiff_t kn_graph_input_index(const kn_graph *graph, const char *name);
ptrdiff_t kn_graph_output_index(const kn_graph *graph, const char *name);
bool kn_graph_returns_tuple(const kn_graph *graph);

/* Text that parses to this graph, and an input's name in that text. */
const char *kn_graph_text(const kn_graph *graph);
const char *kn_graph_spelling(const kn_graph *graph, size_t input);
/* The start of the text on one line, without control characters, to name the program to people. */
const char *kn_graph_summary(const kn_graph *graph);
