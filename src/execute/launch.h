/* Runs a plan on one set of data: its waves in order, each on the threads unless it is small. */
#pragma once

#include "execute/routines.h"
#include "execute/trials.h"
#include "plan/plan.h"

/* One run's arrays. A pointer that is NULL overlaps nothing. */
typedef struct kn_data {
    const void *const *inputs;
    void *const *outputs;
    const void *const *tables; /* of sparse patterns */
} kn_data;

/* How a plan is run. */
typedef struct kn_engine {
    const kerna_executor *executor;
    int threads;
    const kn_function *functions; /* the target's outside functions */
    kn_trials *trials;
    /* If this is set, the evaluator runs the steps. Otherwise their kernels do, which must be loaded. */
    const kn_routine_table *routines;
    size_t workspace_bytes; /* for each thread: kn_plan_workspace_bytes for the evaluator, and else 0 */
} kn_engine;

/* What the evaluator adds to each thread's scratch. */
size_t kn_plan_workspace_bytes(const kn_plan *plan);

enum { KN_MEMORY_ALIGNMENT = 64 };

/* The memory that a launch needs: the temporaries, room to align what follows, and each thread's scratch. */
static inline size_t kn_launch_bytes(const kn_plan *plan, const kn_engine *engine) {
    return plan->temporary_bytes + (plan->scratch_alignment - KN_MEMORY_ALIGNMENT) +
           (size_t)engine->threads * (plan->scratch_bytes + engine->workspace_bytes);
}

/* The data must suit the plan. `memory` has kn_launch_bytes, at a multiple of KN_MEMORY_ALIGNMENT. */
kerna_status kn_launch(const kn_plan *plan, const kn_engine *engine, kn_data data, const uint64_t *scalars,
                       char *memory);

/* The tactics that a wave's next launches on this many threads will mostly use. */
kn_verdict kn_verdict_on_wave(kn_trials *trials, const kn_wave *wave, int threads);

/* A step that has just run, for a profile. */
typedef struct kn_timed_step {
    const kn_step *step;
    const int64_t *task_table; /* if its form has one */
    bool is_evaluated;
    uint64_t nanoseconds;
} kn_timed_step;

typedef struct kn_step_observer {
    kerna_status (*note)(void *user, const kn_timed_step *timed); /* a failure ends the launch */
    void *user;
    struct kn_step_observer *outer; /* that it has displaced */
} kn_step_observer;

/* Between these, the launches that this thread makes run one step at a time, and tell the observer of each.
 */
void kn_start_observing(kn_step_observer *observer);
void kn_stop_observing(kn_step_observer *observer);
