/* Counts what a step moves and computes, for a profile. It reads only the step's form and arguments, so
 * planning does nothing for it. <kerna/inspect.h> says what counts. */
#pragma once

#include "plan/plan.h"

typedef struct kn_workload {
    uint64_t bytes, operations; /* which stop at UINT64_MAX */
} kn_workload;

/* `task_table` is the form's, if it has one. Raises if memory runs out. */
kn_workload kn_count_workload(kn_arena *arena, const kn_step *step, const int64_t *task_table);
