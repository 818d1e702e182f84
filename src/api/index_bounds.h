/* Finds out which values of an integer input are safe to make up. */
#pragma once

#include "api/program.h"

/* For each input: the shortest axis that its elements index with no arithmetic between, or 0 if there is
 * none. The inputs need no data, but for numbers. It is all zeros for a call that is refused. Raises if
 * memory runs out. */
const int64_t *kn_find_index_bounds(kn_arena *arena, const kerna_program *program, const kerna_array *inputs);
