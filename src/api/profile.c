/* Runs a call with an observer on its launches, of which a sparse call may have several. */
#include "api/call.h"
#include "execute/workload.h"

#include <kerna/inspect.h>

typedef struct profile {
    kn_arena arena;
    kn_arena fleeting; /* for counting one step */
    KN_LIST(kerna_step) steps;
    const kn_timed_step *latest;
} profile;

/* The step's plan may be gone by the end of the run, so nothing of it is kept. */
static void add_latest(void *argument) {
    profile *p = argument;
    const kn_timed_step *timed = p->latest;
    const kn_plan_kernel *kernel = timed->step->kernel;
    kn_arena_reset(&p->fleeting);
    kn_workload work = kn_count_workload(&p->fleeting, timed->step, timed->task_table);
    KN_PUSH(&p->arena, p->steps,
            (kerna_step){kn_arena_format(&p->arena, "%s", kernel->name), kernel->key.low, timed->is_evaluated,
                         timed->nanoseconds, work.bytes, work.operations});
}

static kerna_status note_step(void *user, const kn_timed_step *timed) {
    profile *p = user;
    p->latest = timed;
    return kn_try(add_latest, p);
}

kerna_status kerna_call_profile(kerna_call *call, const void *const *inputs, void *const *outputs,
                                kerna_step_visitor visit, void *user) {
    if (!visit) return kn_fail(KERNA_ERROR_VALUE, "the visitor is NULL");
    profile p = {0};
    kn_step_observer observer = {note_step, &p};
    kn_start_observing(&observer);
    kerna_status status = kerna_call_run(call, inputs, outputs, NULL, 0);
    kn_stop_observing(&observer);
    for (size_t i = 0; status == KERNA_OK && i < p.steps.count; i++) visit(user, &p.steps.items[i]);
    kn_arena_free(&p.fleeting);
    kn_arena_free(&p.arena);
    return status;
}
