/* An entry is one line of a manifest, read from its JSON. It stands for one call, or if it has ranges, for a
 * call at each of their points. api/line.c writes such lines. */
#pragma once

#include "deploy/ranges.h"

/* At most one of these is set. An output with none is Kerna's to lay out. */
typedef struct kn_entry_operand {
    kerna_array fixed;
    const kn_ranged_spec *ranged;
    size_t replaced; /* one more than the input that this output replaces in place */
} kn_entry_operand;

typedef struct kn_entry {
    kn_arena arena;
    const char *where; /* borrowed */
    kerna_program *program;
    size_t input_count, output_count;
    kn_entry_operand *operands; /* the inputs and then the outputs */
    const char *hints;          /* or NULL */
    kn_ranges ranges;
    int64_t point_count; /* 1 if there are no ranges */
} kn_entry;

/* A failure's message starts with `where`. The caller frees the entry even then. */
kerna_status kn_entry_read(kerna_context *context, const char *line, const char *where, kn_entry *entry);
void kn_entry_free(kn_entry *entry);

/* Both raise, and return what lies in the arena. */

/* The inputs and then the outputs of the call at a point. Only numbers have data, except that an output
 * shares a made-up address with the input that it replaces. */
kerna_array *kn_entry_operands_at(kn_arena *arena, const kn_entry *entry, const kn_point *point);
/* The line, written as api/line.c writes a call's, but with its ranges. */
const char *kn_entry_line(kn_arena *arena, const kn_entry *entry);
