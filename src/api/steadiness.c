/* Chooses between a call's two plans, which give the same bits. The *exact* plan takes every extent for
 * steady, and is the fastest. The *flexible* plan has kernels that also suit other values of the extents that
 * vary (history.h). Often they are one and the same.
 *
 * A new shape takes whichever has its kernels at hand, and else the flexible one. A shape that turns out to
 * be steady is planned again, exactly. */
#include "api/call.h"

/* Whether the call can run its own kernels with no compile. It loads those that are stored. */
static bool is_at_hand(const kerna_call *call) {
    kn_code_search search = kn_search_for(call, false);
    return kn_load_kernels(&search, &call->plan) == KERNA_OK;
}

/* Trades a call whose kernels are not at hand for the request's, if those are or if `is_preferred`. */
static kerna_status try_other_plan(const kn_call_request *request, bool is_preferred, kerna_call **call) {
    kerna_call *other = NULL;
    kerna_status status = kn_choose_plan((*call)->program, request, &other);
    bool trades = status == KERNA_OK && (is_preferred || is_at_hand(other));
    kn_call_release(trades ? *call : other);
    if (trades) *call = other;
    return status;
}

/* Adds the steady extents to an empty set. */
static bool may_be_flexible(kerna_program *program, kn_extent_set *steady) {
    kn_flexibility flexibility = program->context->tuning.flexibility;
    if (flexibility == KN_FLEXIBLE_AS_SEEN) return kn_steady_extents(&program->history, steady);
    return flexibility == KN_FLEXIBLE_ALWAYS;
}

static kn_call_request assuming(const kn_call_request *exact, const kn_extent_set *steady) {
    kn_call_request request = *exact;
    request.steady_extents = steady;
    return request;
}

/* A bundle has the exact plans' kernels, and those of the plans that take no extent for steady. */
static kerna_status plan_from_bundles(kerna_program *program, const kn_call_request *exact, kerna_call **call,
                                      bool *is_found) {
    kerna_status status = kn_choose_plan(program, exact, call);
    *is_found = status == KERNA_OK && is_at_hand(*call);
    if (status != KERNA_OK || *is_found) return status;
    const kerna_call *first = *call;
    kn_call_request loosest = assuming(exact, &(kn_extent_set){0});
    status = try_other_plan(&loosest, false, call);
    *is_found = *call != first;
    return status;
}

kerna_status kn_plan_new_shape(kerna_program *program, const kn_call_request *exact, kerna_call **call) {
    const kerna_context *context = program->context;
    if (exact->sparse || context->always_evaluates) return kn_choose_plan(program, exact, call);
    kn_extent_set steady = {0};
    kn_call_request flexible = assuming(exact, &steady);
    if (kn_shelf_count(&context->store.bundles) > 0) {
        bool is_found = false;
        kerna_status status = plan_from_bundles(program, exact, call, &is_found);
        if (status != KERNA_OK || is_found || !may_be_flexible(program, &steady)) return status;
        return try_other_plan(&flexible, context->store.jit, call);
    }
    kerna_status status =
        kn_choose_plan(program, may_be_flexible(program, &steady) ? &flexible : exact, call);
    if (status != KERNA_OK || !(*call)->plan.is_flexible || is_at_hand(*call)) return status;
    return try_other_plan(exact, false, call);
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
    bool trades = status == KERNA_OK && progress == KN_PROGRESS_LOADED;
    kn_call_release(trades ? flexible : exact);
    if (trades) *call = exact;
    return status;
}

kerna_status kn_plan_steady_shape(const kn_call_request *request, kerna_call **call) {
    kerna_call *flexible = *call;
    const kerna_context *context = flexible->program->context;
    /* A caller who binds keeps the call that it gets, so that one cannot be traded later. */
    bool can_wait = context->background && !flexible->is_bound;
    if (flexible->is_planned_again || (can_wait && kn_count_jobs(context->background).pending))
        return KERNA_OK;
    /* One thread does this. Others go on with the flexible plan meanwhile. */
    if (atomic_exchange(&flexible->is_planned_again, true)) return KERNA_OK;
    if (can_wait) return trade_once_compiled(request, call);
    bool can_compile = context->background || kn_need_compiler(&context->store) == KERNA_OK;
    return try_other_plan(request, can_compile, call);
}
