#include "fuse/fusion.h"

static void apply(kn_fusion *fusion, kn_rule rule, void (*pass)(kn_fusion *)) {
    if (kn_allows(fusion->request->tuning, rule)) pass(fusion);
}

static kn_fusion run_passes(const kn_plan_request *request, bool has_detours, bool is_frugal) {
    kn_fusion fusion = {request, &request->tuning->thresholds, request->arena, has_detours, is_frugal};
    kn_make_statements(&fusion);
    if (is_frugal) kn_find_phases(&fusion);
    apply(&fusion, KN_RULE_MERGE_STAGES, kn_merge_stages);
    apply(&fusion, KN_RULE_SORT_AXES, kn_sort_axes);
    apply(&fusion, KN_RULE_JOIN_AXES, kn_join_reduced_axes);
    apply(&fusion, KN_RULE_SPLIT_REDUCTION, kn_split_reductions);
    apply(&fusion, KN_RULE_PANEL, kn_add_panels);
    kn_group_kernels(&fusion);
    kn_place_temporaries(&fusion);
    return fusion;
}

/* A kernel that can fault must not have overwritten an input when it does, and the parts of a join are
 * written in no order. Tensors that no output needs do not count. */
static bool forbids_in_place(const kn_plan_request *request) {
    const kn_lowered *lowered = request->lowered;
    const bool *is_live = kn_find_live_tensors(request->fleeting, lowered);
    for (size_t id = 0; id < lowered->tensor_count; id++) {
        const kn_tensor *tensor = lowered->tensors[id];
        bool can_fault = tensor->kind == KN_TENSOR_MAP && kn_can_fault(tensor->op, tensor->dtype);
        if (is_live[id] && (can_fault || tensor->kind == KN_TENSOR_JOIN)) return true;
    }
    return false;
}

/* Outputs that overlap inputs are written in place if that turns out to be safe, and else take a detour. */
static kn_fusion fuse_safely(const kn_plan_request *request, bool is_frugal) {
    if (!request->aliases) return run_passes(request, false, is_frugal);
    if (kn_allows(request->tuning, KN_RULE_IN_PLACE) && !forbids_in_place(request)) {
        kn_fusion in_place = run_passes(request, false, is_frugal);
        if (kn_check_in_place(&in_place)) return in_place;
    }
    return run_passes(request, true, is_frugal);
}

/* Whether it holds far more temporaries at once than a program that runs line by line usually does. */
static bool is_lavish(const kn_fusion *fusion) {
    if (fusion->temporary_bytes <= fusion->thresholds->lavish_bytes) return false;
    int64_t largest = 0;
    KN_EACH(item, fusion->temporaries) {
        const kn_buffer *buffer = *item;
        if (buffer->home == KN_HOME_TEMPORARY && buffer->writer) largest = KN_MAX(largest, buffer->bytes);
    }
    return fusion->temporary_bytes > fusion->thresholds->lavish_ratio * largest;
}

kn_fusion kn_fuse(const kn_plan_request *request) {
    kn_fusion fusion = fuse_safely(request, false);
    if (kn_allows(request->tuning, KN_RULE_FRUGAL_ORDER) && is_lavish(&fusion)) {
        /* A frugal plan makes more passes over memory, so it must save a third to be chosen. */
        kn_fusion frugal = fuse_safely(request, true);
        if (3 * frugal.temporary_bytes <= 2 * fusion.temporary_bytes) fusion = frugal;
    }
    apply(&fusion, KN_RULE_JOIN_AXES, kn_join_kept_axes);
    kn_add_row_pointers(&fusion);
    return fusion;
}
