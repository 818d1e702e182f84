/* Runs a plan on one set of data: its waves in order, each on the threads unless it is small. */
#pragma once

#include "plan/plan.h"

/* One run's arrays. A pointer that is NULL overlaps nothing. */
typedef struct kn_data {
    const void *const *inputs;
    void *const *outputs;
    const void *const *tables; /* of sparse patterns */
} kn_data;

/* How a plan is run. This stays the same from run to run. */
typedef struct kn_engine {
    const kerna_executor *executor;
    const kn_function *functions; /* the target's outside functions */
} kn_engine;

/* The plan's kernels must be loaded, and the data must suit it. `memory` is aligned to 64 bytes, and holds
 * the temporaries and then each thread's scratch. */
kerna_status kn_launch(const kn_plan *plan, const kn_engine *engine, kn_data data, const uint64_t *scalars,
                       char *memory, int threads);
