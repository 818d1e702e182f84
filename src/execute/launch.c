#include "execute/launch.h"

#include "execute/evaluator.h"
#include "runtime/fault.h"
#include "runtime/interrupt.h"
#include "runtime/threads.h"
#include "support/clock.h"

#include <inttypes.h>
#include <math.h>
#include <sched.h>

/* What the threads of one launch share. */
typedef struct launch {
    char *const *bases[KN_HOME_SCRATCH]; /* by home, and then by index */
    const kn_plan *plan;
    const kn_engine *engine;
    char *scratch; /* the first thread's */
    const kn_wave *wave;
    int64_t *tactics;                    /* for that wave */
    const kn_step *_Atomic settled_step; /* the last to have taken its shortcut */
    atomic_int fault;
    atomic_flag is_noting; /* guards `bad_index` */
    kn_bad_index bad_index;
} launch;

/* A wave numbers the tasks of all its steps in one sequence. */
static const kn_step *step_with(const kn_wave *wave, int64_t task) {
    size_t low = 0, high = wave->step_count;
    while (high - low > 1) {
        size_t middle = low + (high - low) / 2;
        if (wave->steps[middle].first_task <= task)
            low = middle;
        else
            high = middle;
    }
    return &wave->steps[low];
}

/* Keeps the same fault whichever thread meets which, so that the error does not depend on the threads. */
__attribute__((noinline, cold)) static void note_fault(launch *l, int fault) {
    while (atomic_flag_test_and_set(&l->is_noting)) sched_yield();
    l->bad_index = kn_first_bad_index(l->bad_index, kn_take_bad_index());
    l->fault = KN_MAX((int)l->fault, fault);
    atomic_flag_clear(&l->is_noting);
}

static kerna_status report(kn_fault fault, kn_bad_index bad) {
    bool is_negative = bad.is_signed && bad.value < 0;
    if (bad.bound)
        return kn_fail(KERNA_ERROR_INDEX, "index %s%" PRIu64 " is out of bounds for an axis of size %" PRId64,
                       is_negative ? "-" : "", is_negative ? -(uint64_t)bad.value : (uint64_t)bad.value,
                       bad.bound);
    switch (fault) {
    case KN_FAULT_INDEX: return kn_fail(KERNA_ERROR_INDEX, "an index is out of range");
    case KN_FAULT_KEY:
        return kn_fail(KERNA_ERROR_INDEX,
                       "a key of bincount is out of bounds: negative, or not below minlength");
    case KN_FAULT_BIN_EDGES:
        return kn_fail(KERNA_ERROR_VALUE, "the edges of the bins are out of order, or their range is not "
                                          "finite or is too narrow for so many");
    case KN_FAULT_SELECTED_COUNT:
        return kn_fail(KERNA_ERROR_VALUE, "the number of values is not the number that the mask selects");
    case KN_FAULT_EMPTY_SELECTION:
        return kn_fail(KERNA_ERROR_VALUE,
                       "the mask selects nothing, so there is no minimum or maximum; give initial=");
    default: return kn_fail(KERNA_ERROR_VALUE, "integers to negative integer powers are not allowed");
    }
}

static inline char *address_of(const launch *l, const kn_pointer *pointer) {
    return l->bases[pointer->home][pointer->index] + pointer->offset;
}

static inline void run_kernel(launch *l, const kn_step *step, int thread, int64_t begin, int64_t end) {
    char *buffers[KN_MAX_BUFFERS];
    for (int i = 0; i < step->buffer_count; i++) buffers[i] = address_of(l, &step->buffers[i]);
    const kn_engine *engine = l->engine;
    char *scratch = l->scratch + (size_t)thread * (l->plan->scratch_bytes + engine->workspace_bytes);
    int32_t fault;
    if (engine->routines) {
        kn_evaluated_step evaluated = {&step->kernel->form,   step->parameters,  buffers,
                                       engine->routines,      engine->functions, scratch,
                                       l->plan->scratch_bytes};
        fault = kn_evaluate_tasks(&evaluated, begin, end);
    } else {
        kn_kernel_entry entry = atomic_load_explicit(&step->kernel->entry, memory_order_relaxed);
        fault = entry(step->parameters, buffers, scratch, begin, end, engine->functions);
    }
    if (fault != KN_FAULT_NONE) note_fault(l, fault);
}

__attribute__((noinline)) static void run_until_settled(launch *l, const kn_step *step, int thread,
                                                        int64_t begin, int64_t end) {
    kn_shortcut shortcut = step->shortcut;
    bool *outcomes = (bool *)address_of(l, &step->buffers[shortcut.buffer]);
    for (; begin < end && l->settled_step != step; begin++) {
        run_kernel(l, step, thread, begin, begin + 1);
        if (outcomes[begin] == shortcut.value) l->settled_step = step;
    }
    memset(outcomes + begin, shortcut.value, (size_t)(end - begin));
}

static inline void run_step(launch *l, const kn_step *step, int thread, int64_t begin, int64_t end) {
    if (step->shortcut.exists)
        run_until_settled(l, step, thread, begin, end);
    else
        run_kernel(l, step, thread, begin, end);
}

static void run_tasks(void *work, int thread, int64_t begin, int64_t end) {
    launch *l = work;
    for (const kn_step *step = step_with(l->wave, begin); begin < end; step++) {
        int64_t stop = KN_MIN(end, step->first_task + step->task_count);
        run_step(l, step, thread, begin - step->first_task, stop - step->first_task);
        begin = stop;
    }
}

/* Polls between ranges of tasks. A kernel whose single tasks are long polls within them. */
static void run_tasks_polling(void *work, int thread, int64_t begin, int64_t end) {
    launch *l = work;
    while (begin < end && !kn_should_stop()) {
        const kn_step *step = step_with(l->wave, begin);
        int64_t stop = KN_MIN(KN_MIN(end, step->first_task + step->task_count), begin + step->tasks_per_poll);
        run_step(l, step, thread, begin - step->first_task, stop - step->first_task);
        begin = stop;
    }
}

/* Only a long plan looks for an interrupt: within its long waves, and before its short ones. */
__attribute__((always_inline)) static inline kerna_status run_wave(launch *l) {
    const kn_wave *wave = l->wave;
    const kerna_executor *executor = l->engine->executor;
    int threads = l->engine->threads;
    if (l->plan->cycles > KN_POLL_CYCLES) {
        if (wave->cycles > KN_POLL_CYCLES)
            return kn_interruptible_for(*executor, threads, wave->task_count, wave->grain, run_tasks_polling,
                                        l);
        kerna_status status = kn_check_interrupt();
        if (status != KERNA_OK) return status;
    }
    if (threads > 1 && wave->grain < wave->task_count) {
        kn_parallel_for(*executor, threads, wave->task_count, wave->grain, run_tasks, l);
    } else {
        for (const kn_step *step = wave->steps; step < wave->steps + wave->step_count; step++)
            run_step(l, step, 0, 0, step->task_count);
    }
    return KERNA_OK;
}

/* Work counts as the same within a factor of two. */
static kn_contest contest_of(const kn_wave *wave, int threads) {
    uint64_t facts[] = {wave->kernels_key, (uint64_t)ilogb(wave->cycles), (uint64_t)threads};
    return (kn_contest){kn_hash_bytes(facts, sizeof facts).low, wave->tactics};
}

kn_verdict kn_verdict_on_wave(kn_trials *trials, const kn_wave *wave, int threads) {
    return wave->is_worth_timing ? kn_verdict_on(trials, contest_of(wave, threads))
                                 : kn_untried_verdict(trials);
}

static void set_tactics(launch *l, kn_choices choices) {
    for (int i = 0; i < KN_TACTIC_COUNT; i++) l->tactics[i] = kn_tactics[i].options[choices.options[i]].value;
}

/* The evaluator has no tactics, so its times say nothing about them. */
__attribute__((noinline)) static kerna_status run_wave_with_tactics(launch *l) {
    kn_trials *trials = l->engine->trials;
    if (!l->wave->is_worth_timing || l->engine->routines) {
        set_tactics(l, kn_untried_verdict(trials).choices);
        return run_wave(l);
    }
    kn_contest contest = contest_of(l->wave, l->engine->threads);
    kn_turn turn = kn_take_turn(trials, contest);
    set_tactics(l, turn.choices);
    uint64_t start = kn_nanoseconds();
    kerna_status status = run_wave(l);
    if (turn.is_timed && status == KERNA_OK)
        kn_end_turn(trials, contest, turn, (double)(kn_nanoseconds() - start) / l->wave->cycles);
    return status;
}

/* In a shared library, to find a thread's own variable takes a call. So a launch first looks at the count. */
static _Thread_local kn_step_observer *own_observer;
static atomic_int observer_count;

void kn_start_observing(kn_step_observer *observer) {
    observer->outer = own_observer;
    own_observer = observer;
    observer_count++;
}

void kn_stop_observing(kn_step_observer *observer) {
    observer_count--;
    own_observer = observer->outer;
}

/* Runs one of a wave's steps as a wave of its own. */
static kerna_status run_timed_step(launch *l, kn_wave wave, kn_step step) {
    set_tactics(l, kn_verdict_on_wave(l->engine->trials, &wave, l->engine->threads).choices);
    step.first_task = 0;
    wave.steps = &step;
    wave.step_count = 1;
    wave.task_count = step.task_count;
    l->wave = &wave;
    uint64_t start = kn_nanoseconds();
    kerna_status status = run_wave(l);
    kn_timed_step timed = {&step, NULL, l->engine->routines != NULL, kn_nanoseconds() - start};
    l->wave = NULL;
    int table = step.kernel->form.task_table;
    if (table != KN_NONE) timed.task_table = (const int64_t *)address_of(l, &step.buffers[table]);
    return status == KERNA_OK ? own_observer->note(own_observer->user, &timed) : status;
}

__attribute__((noinline, cold)) static kerna_status run_observed(launch *l) {
    for (const kn_wave *wave = l->plan->waves; wave < l->plan->waves + l->plan->wave_count; wave++) {
        for (size_t i = 0; i < wave->step_count; i++) {
            kerna_status status = run_timed_step(l, *wave, wave->steps[i]);
            if (status != KERNA_OK) return status;
        }
        if (l->fault) return report(l->fault, l->bad_index);
    }
    return KERNA_OK;
}

size_t kn_plan_workspace_bytes(const kn_plan *plan) {
    size_t most = 0;
    for (size_t i = 0; i < plan->kernel_count; i++) {
        size_t bytes = kn_workspace_bytes(&plan->kernels[i]->form);
        most = KN_MAX(most, bytes);
    }
    return most ? (most + plan->scratch_alignment - 1) / plan->scratch_alignment * plan->scratch_alignment
                : 0;
}

kerna_status kn_launch(const kn_plan *plan, const kn_engine *engine, kn_data data, const uint64_t *scalars,
                       char *memory) {
    int64_t tactics[KN_TACTIC_COUNT];
    char *slots = (char *)scalars, *tactic_bytes = (char *)tactics, *spare = memory + plan->temporary_bytes;
    launch l = {
        .bases = {[KN_HOME_INPUT] = (char *const *)data.inputs,
                  [KN_HOME_OUTPUT] = (char *const *)data.outputs,
                  [KN_HOME_SCALARS] = &slots,
                  [KN_HOME_TABLE] = (char *const *)data.tables,
                  [KN_HOME_TACTICS] = &tactic_bytes,
                  [KN_HOME_TEMPORARY] = &memory},
        .plan = plan,
        .engine = engine,
        .tactics = tactics,
        .scratch = spare + (-(uintptr_t)spare & (plan->scratch_alignment - 1)),
    };
    if (atomic_load_explicit(&observer_count, memory_order_relaxed) && own_observer) return run_observed(&l);
    for (size_t i = 0; i < plan->wave_count; i++) {
        l.wave = &plan->waves[i];
        kerna_status status = l.wave->tactics ? run_wave_with_tactics(&l) : run_wave(&l);
        if (status != KERNA_OK) return status;
        int fault = atomic_load_explicit(&l.fault, memory_order_relaxed);
        if (fault) return report(fault, l.bad_index);
    }
    return KERNA_OK;
}
