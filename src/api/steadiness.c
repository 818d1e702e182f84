/* Chooses between a call's two plans, which give the same bits. The *exact* plan takes every extent for
 * steady, and is the fastest. The *flexible* plan has kernels that also suit other values of the extents that
 * vary (history.h). Often they are one and the same.
 *
 * A new shape takes whichever has its kernels at hand, and else the flexible one. A shape that turns out to
 * be steady is planned again, exactly. Bundles hold exact plans' kernels. */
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

kerna_status kn_plan_new_shape(kerna_program *program, const kn_call_request *exact, kerna_call **call) {
    const kerna_context *context = program->context;
    kn_extent_set steady = {0};
    if (exact->sparse || context->always_evaluates || !may_be_flexible(program, &steady))
        return kn_choose_plan(program, exact, call);
    kn_call_request flexible = *exact;
    flexible.steady_extents = &steady;

    bool has_bundles = kn_shelf_count(&context->store.bundles) > 0;
    kerna_status status = kn_choose_plan(program, has_bundles ? exact : &flexible, call);
    if (status != KERNA_OK || !(has_bundles || (*call)->plan.is_flexible) || is_at_hand(*call)) return status;
    return has_bundles ? try_other_plan(&flexible, context->store.jit, call)
                       : try_other_plan(exact, false, call);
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
