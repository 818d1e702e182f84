/* Chooses between a shape's two plans, which give the same bits. The *exact* plan is the fastest. The
 * *flexible* plan has kernels that also suit other extents. Often they are one and the same.
 *
 * Each plan follows from the shape alone, so a cache serves it whatever calls came before. The program's
 * history only says which of them is worth compiling. A flexible call that keeps coming is planned again,
 * exactly. */
#include "api/call.h"

/* Whether the call can run its own kernels with no compile. It loads those that are stored. */
static bool is_at_hand(const kerna_call *call) {
    kn_code_search search = kn_search_for(call, false);
    search.is_a_guess = true;
    return kn_load_kernels(&search, &call->plan) == KERNA_OK;
}

/* Keeps one of two calls, and releases the other, which may be NULL. */
static void trade_if(bool trades, kerna_call **call, kerna_call *other) {
    kn_call_release(trades ? *call : other);
    if (trades) *call = other;
}

static kerna_status plan_as(kerna_program *program, const kn_call_request *exact, bool is_flexible,
                            kerna_call **call) {
    kn_call_request request = *exact;
    request.is_flexible = is_flexible;
    return kn_choose_plan(program, &request, call);
}

typedef enum preference {
    PREFERS_FLEXIBLE,
    PREFERS_EXACT, /* but the flexible plan will do, if that saves a compile */
    INSISTS_ON_EXACT
} preference;

/* Unrolling gains so much that the unrolled extents alone decide, if there are any. */
static preference preference_for(const kerna_call *call) {
    const kerna_context *context = call->program->context;
    if (!context->store.jit) return PREFERS_EXACT;
    kn_extent_set steady;
    size_t shapes = kn_steady_extents(&call->program->history, &steady);
    bool unrolls = kn_has_any_extent(&call->plan.unrolled);
    if (shapes && kn_has_extent_beyond(unrolls ? &call->plan.unrolled : &call->plan.loosened, &steady))
        return PREFERS_FLEXIBLE;
    /* A program's first shape takes a flexible kernel from a file, but not from another program. */
    bool has_files = context->store.disk.folder || kn_shelf_count(&context->store.bundles) > 0;
    if (shapes == 0 && !has_files) return INSISTS_ON_EXACT;
    return unrolls && shapes == KN_REMEMBERED_SHAPES ? INSISTS_ON_EXACT : PREFERS_EXACT;
}

/* An exact plan will always do. */
static bool will_do(const kerna_call *call, preference preference) {
    return (!call->plan.is_flexible || preference != INSISTS_ON_EXACT) && is_at_hand(call);
}

/* Keeps the plan in hand if it will do. Else it takes the other one if that will do, or is the one to
 * compile. */
static kerna_status settle_plan(const kn_call_request *exact, kerna_call **call) {
    preference preference = preference_for(*call);
    bool is_flexible = (*call)->plan.is_flexible;
    if ((!is_flexible && preference == INSISTS_ON_EXACT) || will_do(*call, preference)) return KERNA_OK;
    kerna_call *other = NULL;
    kerna_status status = plan_as((*call)->program, exact, !is_flexible, &other);
    bool prefers_other = is_flexible != (preference == PREFERS_FLEXIBLE);
    trade_if(status == KERNA_OK && (prefers_other || will_do(other, preference)), call, other);
    return status;
}

kerna_status kn_plan_new_shape(kerna_program *program, const kn_call_request *exact, kerna_call **call) {
    const kerna_context *context = program->context;
    if (exact->sparse || context->always_evaluates) return kn_choose_plan(program, exact, call);
    if (program->flexibility != KN_FLEXIBLE_AS_SEEN)
        return plan_as(program, exact, program->flexibility == KN_FLEXIBLE_ALWAYS, call);
    /* Starting with the last choice mostly saves a second plan. But a bundle's exact kernels come first. */
    bool starts_flexible = program->was_flexible && kn_shelf_count(&context->store.bundles) == 0;
    kerna_status status = plan_as(program, exact, starts_flexible, call);
    if (status != KERNA_OK || !kn_has_any_extent(&(*call)->plan.loosened)) return status;
    status = settle_plan(exact, call);
    program->was_flexible = (*call)->plan.is_flexible;
    return status;
}

/* The flexible kernels serve better than the evaluator would, so the trade waits for the exact ones. */
static kerna_status trade_once_compiled(const kn_call_request *request, kerna_call **call) {
    kerna_call *flexible = *call, *exact = NULL;
    kn_progress progress = KN_PROGRESS_FAILED;
    kerna_status status = kn_choose_plan(flexible->program, request, &exact);
    if (status == KERNA_OK) {
        status = kn_load_or_queue(flexible->program->context->background, kn_search_for(exact, false),
                                  &exact->plan, &progress);
    }
    if (progress == KN_PROGRESS_PENDING) flexible->is_planned_again = false;
    trade_if(status == KERNA_OK && progress == KN_PROGRESS_LOADED, call, exact);
    return status;
}

kerna_status kn_plan_steady_shape(const kn_call_request *request, kerna_call **call) {
    kerna_call *flexible = *call;
    const kerna_context *context = flexible->program->context;
    if (flexible->program->flexibility == KN_FLEXIBLE_ALWAYS) return KERNA_OK;
    /* A caller who binds keeps the call that it gets, so that one cannot be traded later. */
    bool can_wait = context->background && !flexible->is_bound;
    if (flexible->is_planned_again || (can_wait && kn_count_jobs(context->background).pending))
        return KERNA_OK;
    /* One thread does this. Others go on with the flexible plan meanwhile. */
    if (atomic_exchange(&flexible->is_planned_again, true)) return KERNA_OK;
    if (can_wait) return trade_once_compiled(request, call);
    bool can_compile = context->background || kn_need_compiler(&context->store) == KERNA_OK;
    kerna_call *exact = NULL;
    kerna_status status = kn_choose_plan(flexible->program, request, &exact);
    trade_if(status == KERNA_OK && (can_compile || is_at_hand(exact)), call, exact);
    return status;
}
