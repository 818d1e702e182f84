#pragma once

#include "support/arena.h"
#include "syntax/graph.h"

enum { KN_MAX_LINE_BYTES = 256 << 20 };

/* The line of a manifest that gives this call's kernels, without a line end. Raises. */
const char *kn_manifest_line(kn_arena *arena, const kerna_call *call);
/* The same with a hint if its plan is flexible, so that a dump of the line has the logged kernels. */
const char *kn_logged_line(kn_arena *arena, const kerna_call *call);

/* What a line says of an operand: its text, or else its array's spec. An output may have neither. */
typedef struct kn_line_operand {
    const char *text;
    const kerna_array *array;
} kn_line_operand;

/* The same from its parts. `operands` are the inputs and then the outputs, and `hints` may be NULL. */
const char *kn_write_line(kn_arena *arena, const kn_graph *graph, const kn_line_operand *operands,
                          const char *hints);
