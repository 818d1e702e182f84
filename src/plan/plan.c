#include "plan/stage.h"

/* A kernel that can fault must not have overwritten an input when it does, and the parts of a join are
 * written in no order. */
static bool forbids_in_place(const kn_lowered *lowered) {
    for (size_t id = 0; id < lowered->tensor_count; id++) {
        const kn_tensor *tensor = lowered->tensors[id];
        if (tensor->kind == KN_TENSOR_JOIN ||
            (tensor->kind == KN_TENSOR_MAP && kn_can_fault(tensor->op, tensor->dtype)))
            return true;
    }
    return false;
}

static kn_planner fuse(const kn_plan_request *request, bool detours) {
    kn_planner p = {request, request->arena, detours};
    kn_make_statements(&p);
    if (!request->general) {
        kn_merge_stages(&p);
        kn_order_axes(&p);
        kn_split_reductions(&p);
        kn_add_panels(&p);
    }
    kn_group_kernels(&p);
    return p;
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
    kn_planner p =
        fuse(request, request->aliases && (request->general || forbids_in_place(request->lowered)));
    if (request->aliases && !p.detours && !kn_check_in_place(&p)) p = fuse(request, true);
    KN_EACH(kernel, p.kernels) schedule(&p, *kernel);
    int64_t temporary_bytes = kn_place_temporaries(&p);
    kn_plan plan = kn_make_steps(&p);
    plan.temporary_bytes = (size_t)temporary_bytes;
    if (request->description) kn_describe_plan(&p, &plan);
    return plan;
}
