#include "fuse/stage.h"

/* A kernel that can fault must not have overwritten an input when it does, and the parts of a join are
 * written in no order. Tensors that no output needs do not count. */
static bool forbids_in_place(const kn_plan_request *request) {
    const kn_lowered *lowered = request->lowered;
    bool *is_live = KN_NEW(request->arena, bool, lowered->tensor_count);
    for (size_t i = 0; i < request->output_count; i++) is_live[lowered->outputs[i]->id] = true;
    for (size_t id = lowered->tensor_count; id-- > 0;) {
        const kn_tensor *tensor = lowered->tensors[id];
        if (!is_live[id]) continue;
        if (tensor->kind == KN_TENSOR_JOIN ||
            (tensor->kind == KN_TENSOR_MAP && kn_can_fault(tensor->op, tensor->dtype)))
            return true;
        for (int i = 0; i < tensor->arg_count; i++) is_live[tensor->args[i]->id] = true;
    }
    return false;
}

static kn_planner fuse(const kn_plan_request *request, bool detours, bool is_frugal) {
    kn_planner p = {request, request->arena, detours, is_frugal};
    kn_make_statements(&p);
    if (is_frugal) kn_find_phases(&p);
    if (!request->general) {
        kn_merge_stages(&p);
        kn_order_axes(&p);
        kn_split_reductions(&p);
        kn_add_panels(&p);
    }
    kn_group_kernels(&p);
    kn_place_temporaries(&p);
    return p;
}

/* Outputs that overlap inputs are written in place if that proves safe, and else through temporaries. */
static kn_planner fuse_safely(const kn_plan_request *request, bool is_frugal) {
    if (!request->aliases) return fuse(request, false, is_frugal);
    if (!request->general && !forbids_in_place(request)) {
        kn_planner in_place = fuse(request, false, is_frugal);
        if (kn_check_in_place(&in_place)) return in_place;
    }
    return fuse(request, true, is_frugal);
}

static bool is_lavish(const kn_planner *p) {
    int64_t largest = 0;
    KN_EACH(buffer, p->temporaries) largest = KN_MAX(largest, (*buffer)->is_placed ? (*buffer)->bytes : 0);
    return p->temporary_bytes > KN_LAVISH_BYTES && p->temporary_bytes > KN_LAVISH_RATIO * largest;
}

static void schedule(kn_planner *p, kn_kernel *kernel) {
    if (!p->request->general) kn_merge_axes(kernel);
    if (kernel->segments) {
        kn_tile_segments(p, kernel);
    } else {
        KN_EACH(stage, kernel->stages) kn_choose_vector_axis(p, *stage);
        kn_choose_tiles(p, kernel);
    }
    kn_lay_out_tiles(p, kernel);
    KN_EACH(stage, kernel->stages) {
        (kernel->segments ? kn_vectorize_segments : kn_choose_lanes)(p, *stage);
        kn_choose_loops(p, *stage);
    }
    kn_choose_prefetches(p, kernel);
    kn_place_streams(kernel);
}

kn_plan kn_make_plan(const kn_plan_request *request) {
    kn_planner p = fuse_safely(request, false);
    if (is_lavish(&p)) {
        /* A frugal plan makes more passes over memory, so it must save a third to be chosen. */
        kn_planner frugal = fuse_safely(request, true);
        if (3 * frugal.temporary_bytes <= 2 * p.temporary_bytes) p = frugal;
    }
    KN_EACH(kernel, p.kernels) schedule(&p, *kernel);
    kn_plan plan = kn_make_steps(&p);
    plan.temporary_bytes = (size_t)p.temporary_bytes;
    if (request->description) kn_describe_plan(&p, &plan);
    return plan;
}
