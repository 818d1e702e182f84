/* Hints are the part of a manifest's line that says what a recorded call's plan depended on, beyond its
 * operands' specs. They are lists of numbers, as in "overlap=1,0,1 leaders=0,0 rows=...":
 *
 *   overlap  a kn_alias for each operand
 *   leaders  for each input, the first that has the same pattern
 *   rows     the words of a kn_pattern_facts for each recipe
 *
 * A line of the log may also have the word "flexible", for a call that had that plan. Hints only choose among
 * kernels, so any that do not fit the operands are ignored. */
#pragma once

#include "api/call.h"

#define KN_FLEXIBLE_HINT "flexible"

/* A part that is absent or unsound is NULL. */
typedef struct kn_hints {
    const kn_alias *aliases;
    const size_t *leaders;
    const kn_pattern_facts *facts;
    size_t fact_count;
    bool is_flexible;
} kn_hints;

/* Both raise when memory runs out. */
const char *kn_hints_write(kn_arena *arena, const kerna_call *call);
kn_hints kn_hints_read(kn_arena *arena, const char *text, const kn_operands *operands);

/* A manifest has no index arrays, so the facts about patterns are estimates, unless its hints recall them.
 * `estimated` is NULL for a dense call. Raises when memory runs out. */
const kn_sparse_lowering *kn_with_hinted_facts(kn_arena *arena, const kn_sparse_lowering *estimated,
                                               const kn_hints *hints);
