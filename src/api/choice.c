/* Chooses a call's target, and whether its kernels or the evaluator run it, and then loads that code.
 *
 * A target whose kernels are all in the bundles comes first, and then the context's own. If those kernels are
 * stored nowhere and cannot be compiled, the evaluator runs the call. Every bundle holds its routines.
 * It also runs a call whose kernels are compiling in the background, or have failed to. */
#include "api/call.h"

#include "api/line.h"
#include "api/log.h"
#include "runtime/cpu.h"

enum { NO_TARGET = -1 };

static unsigned usable_targets(const kn_code_store *store) {
    return kn_shelf_targets(&store->bundles) & store->bundle_targets;
}

/* The best target on which the bundles can run the evaluator, or NO_TARGET. */
static int evaluator_target(const kn_code_store *store) {
    unsigned targets = usable_targets(store);
    for (int target = KN_TARGET_COUNT - 1; target >= 0; target--) {
        if (targets & 1U << target && kn_bundles_have_routines(store, (kn_target)target)) return target;
    }
    return NO_TARGET;
}

/* Of several threads that decide at once, the first wins. */
static void decide(kerna_call *call, kn_runner runner) {
    kn_runner undecided = KN_RUNNER_UNDECIDED;
    if (runner == KN_RUNNER_EVALUATOR) call->workspace_bytes = kn_plan_workspace_bytes(&call->plan);
    atomic_compare_exchange_strong(&call->runner, &undecided, runner);
}

/* A request's plans, each made at most once. */
typedef struct candidates {
    kerna_program *program;
    const kn_call_request *request;
    kerna_call *plans[KN_TARGET_COUNT];
} candidates;

static kerna_status plan_for(candidates *c, int target) {
    return c->plans[target] ? KERNA_OK
                            : kn_plan_call(c->program, c->request, (kn_target)target, &c->plans[target]);
}

static kerna_status pick(candidates *c, int target, kerna_call **call) {
    kerna_status status = plan_for(c, target);
    *call = c->plans[target];
    c->plans[target] = NULL;
    return status;
}

static kerna_status pick_for_evaluator(candidates *c, int target, kerna_call **call) {
    kerna_status status = pick(c, target, call);
    if (*call) decide(*call, KN_RUNNER_EVALUATOR);
    return status;
}

static kerna_status pick_specialized(candidates *c, kerna_call **call) {
    const kerna_context *context = c->program->context;
    unsigned targets = usable_targets(&context->store);
    for (int target = KN_TARGET_COUNT - 1; target >= 0; target--) {
        if (!(targets & 1U << target)) continue;
        kerna_status status = plan_for(c, target);
        if (!c->plans[target]) return status;
        if (!kn_bundles_have_kernels(&context->store, &c->plans[target]->plan)) continue;
        decide(c->plans[target], KN_RUNNER_KERNELS);
        return pick(c, target, call);
    }
    kerna_status status = pick(c, context->target, call);
    if (!*call) return status;
    int fallback = evaluator_target(&context->store);
    if (context->background && kn_has_routines(&context->store, context->target))
        decide(*call, KN_RUNNER_INTERIM);
    else if (fallback == NO_TARGET)
        decide(*call, KN_RUNNER_KERNELS);
    else if (fallback != (int)context->target)
        status = pick_for_evaluator(c, fallback, &(*call)->stand_in);
    return status;
}

kerna_status kn_choose_plan(kerna_program *program, const kn_call_request *request, kerna_call **call) {
    const kerna_context *context = program->context;
    size_t bundle_count = kn_shelf_count(&context->store.bundles);
    candidates c = {program, request};
    kerna_status status;
    *call = NULL;
    if (context->always_evaluates) {
        int bundled = evaluator_target(&context->store);
        status = pick_for_evaluator(&c, bundled == NO_TARGET ? (int)context->target : bundled, call);
    } else {
        status = pick_specialized(&c, call);
    }
    for (int target = 0; target < KN_TARGET_COUNT; target++) kn_call_release(c.plans[target]);
    if (*call) (*call)->bundle_count = bundle_count;
    return status;
}

kn_code_search kn_search_for(const kerna_call *call, bool may_compile) {
    return (kn_code_search){&call->program->context->store, kn_graph_summary(call->program->graph),
                            may_compile, .subject = kn_subject_of(call)};
}

/* Keeps this thread's message for the log, unless an earlier one is kept. */
static kerna_status remember_why_no_compiler(kerna_context *context) {
    if (context->why_no_compiler) return KERNA_OK;
    char *reason = strdup(kerna_last_error()), *none = NULL;
    if (!reason) return kn_fail_memory(strlen(kerna_last_error()));
    if (!atomic_compare_exchange_strong(&context->why_no_compiler, &none, reason)) free(reason);
    return KERNA_OK;
}

/* It looks in the caches first, since to ask for the compiler is to load it. */
static kerna_status decide_by_caches(kerna_call *call) {
    kn_code_search search = kn_search_for(call, false);
    kerna_status status = kn_load_kernels(&search, &call->plan);
    if (status == KERNA_ERROR_MEMORY) return status;
    bool lacks_kernels = search.is_missing && kn_need_compiler(search.store) != KERNA_OK;
    status = lacks_kernels ? remember_why_no_compiler(call->program->context) : KERNA_OK;
    if (status == KERNA_OK) decide(call, lacks_kernels ? KN_RUNNER_EVALUATOR : KN_RUNNER_KERNELS);
    return status;
}

kerna_status kn_choose_runner(kerna_call **call) {
    kerna_call *own = *call;
    kerna_status status = own->runner == KN_RUNNER_UNDECIDED ? decide_by_caches(own) : KERNA_OK;
    if (own->stand_in && kn_is_evaluated(own)) {
        *call = kn_call_retain(own->stand_in);
        kn_call_release(own);
    }
    return status;
}

typedef struct complaint {
    const kerna_call *call;
    kn_arena arena;
} complaint;

/* The message so far says why there is no compiler. */
static void explain_miss(void *argument) {
    enum { ROOM_FOR_SENTENCES = 1024 };
    complaint *c = argument;
    const kn_code_store *store = &c->call->program->context->store;
    const char *unfit = kn_shelf_describe_unfit(&store->bundles, store->bundle_targets, &c->arena);
    const char *line = kn_manifest_line(&c->arena, c->call);
    if (strlen(line) + strlen(unfit) > KN_MESSAGE_BYTES - ROOM_FOR_SENTENCES)
        line = "(it is too long to show: set KERNA_RECORD to have it written)";
    kn_raise(
        KERNA_ERROR_COMPILE,
        "no bundle or cache has this call's kernels, and %.800s. %sTo precompile the call, add this line to "
        "the manifest:\n%s",
        kerna_last_error(), unfit, line);
}

static kerna_status report_miss(kerna_call *call) {
    kerna_status status = kn_record(call);
    complaint c = {call};
    if (status == KERNA_OK) status = kn_try(explain_miss, &c);
    kn_arena_free(&c.arena);
    return status;
}

/* Each thread readies a runner before it names it, so another that sees the change can run at once. */
kerna_status kn_catch_up(kerna_call *call) {
    kn_code_search search = kn_search_for(call, false);
    kn_progress progress;
    kerna_status status =
        kn_load_or_queue(call->program->context->background, search, &call->plan, &progress);
    if (status == KERNA_OK && progress != KN_PROGRESS_LOADED && !call->workspace_bytes) {
        status = kn_load_routines(&search, &call->plan, call->target);
        if (status == KERNA_OK) call->workspace_bytes = kn_plan_workspace_bytes(&call->plan);
    }
    if (status != KERNA_OK || progress == KN_PROGRESS_PENDING) return status;
    kn_runner interim = KN_RUNNER_INTERIM;
    atomic_compare_exchange_strong(&call->runner, &interim,
                                   progress == KN_PROGRESS_LOADED ? KN_RUNNER_KERNELS : KN_RUNNER_EVALUATOR);
    return KERNA_OK;
}

kerna_status kn_call_compile(kerna_call *call) {
    /* A prelude needs no line of its own, unless it misses and so keeps its call from being reached. */
    bool is_prelude = call->sparse && call->sparse->prelude;
    kerna_status status = is_prelude ? KERNA_OK : kn_record(call);
    if (status != KERNA_OK) return status;
    if (!call->program->context->runs_target) {
        return kn_fail(KERNA_ERROR_COMPILE,
                       "this CPU cannot run the target %s, whose code can only be dumped",
                       kn_target_name(call->target));
    }
    kn_history_add(&call->program->history, &call->plan.extents);
    kn_code_search search = kn_search_for(call, true);
    switch (atomic_load(&call->runner)) {
    case KN_RUNNER_INTERIM: status = kn_catch_up(call); break;
    case KN_RUNNER_EVALUATOR: status = kn_load_routines(&search, &call->plan, call->target); break;
    default: status = kn_load_kernels(&search, &call->plan);
    }
    if (status == KERNA_OK) atomic_store_explicit(&call->is_compiled, true, memory_order_release);
    return search.is_missing ? report_miss(call) : status;
}
