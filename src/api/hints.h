/* What a recorded call's plan depended on, beyond its operands' specs: how they overlapped, which shared a
 * pattern, and how long the rows were. Hints only choose among kernels, so any that do not fit are ignored.
 */
#pragma once

#include "api/call.h"

/* A part that is absent or unsound is NULL. */
typedef struct kn_hints {
    const kn_alias *aliases;
    const size_t *leaders;
    const kn_pattern_facts *facts;
    size_t fact_count;
} kn_hints;

/* Both raise when memory runs out. */
const char *kn_hints_write(kn_arena *arena, const kerna_call *call);
kn_hints kn_hints_read(kn_arena *arena, const char *text, const kn_operands *operands);

/* A pattern's facts with what a hint says of its rows, within what the planner counts on. */
kn_pattern_facts kn_with_hint(kn_pattern_facts facts, kn_pattern_facts hint, const kn_recipe *recipe);
/* Whether two inputs could have one pattern, for all that their descriptions show. */
bool kn_could_share_pattern(const kerna_array *a, const kerna_array *b);
