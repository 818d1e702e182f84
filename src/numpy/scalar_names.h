/* Names the scalar slots that follow from weak inputs, for a dump. */
#pragma once

#include "numpy/scalars.h"
#include "syntax/graph.h"

/* For each of `slot_count` slots: how it is computed, as in "k" or "divide(1.0, k)", or NULL if it is the
 * same in every run. `scalars` may be NULL. Raises if memory runs out. */
const char *const *kn_name_scalars(kn_arena *arena, const kn_scalars *scalars, size_t slot_count,
                                   const kn_graph *graph);
