#include "api/call.h"

static bool is_in_bundles(const kerna_call *call) {
    kn_bundle_row row;
    for (size_t i = 0; i < call->plan.kernel_count; i++) {
        if (!kn_shelf_find(&call->program->context->bundles, call->plan.kernels[i]->key, &row)) return false;
    }
    return true;
}

/* Leaves `*call` NULL if the bundles serve the request on none of the targets. */
static kerna_status plan_for_bundles(kerna_program *program, const kn_call_request *request, unsigned targets,
                                     kerna_call **call) {
    *call = NULL;
    for (int target = KN_TARGET_COUNT; target-- > 0;) {
        if (!(targets >> target & 1)) continue;
        kerna_status status = kn_plan_call(program, request, (kn_target)target, call);
        if (!*call || is_in_bundles(*call)) return status;
        kn_call_release(*call);
        *call = NULL;
    }
    return KERNA_OK;
}

kerna_status kn_choose_plan(kerna_program *program, const kn_call_request *request, kerna_call **call) {
    const kerna_context *context = program->context;
    size_t bundle_count = kn_shelf_count(&context->bundles);
    unsigned targets = kn_shelf_targets(&context->bundles) & context->bundle_targets;
    kerna_status status = plan_for_bundles(program, request, targets, call);
    bool is_bundled = *call;
    if (status == KERNA_OK && !is_bundled) status = kn_plan_call(program, request, context->target, call);
    if (!*call) return status;
    (*call)->bundle_count = bundle_count;
    (*call)->can_fall_back = targets && !is_bundled && !request->general;
    return KERNA_OK;
}
