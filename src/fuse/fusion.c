#include "fuse/fusion.h"

static void apply(kn_fusion *fusion, kn_rule rule, void (*pass)(kn_fusion *)) {
    if (kn_allows(fusion->request->tuning, rule)) pass(fusion);
}

static kn_fusion run_passes(const kn_plan_request *request, kn_detours detours, kn_thrift thrift) {
    kn_fusion fusion = {request, &request->tuning->thresholds, request->arena, detours, thrift};
    kn_make_statements(&fusion);
    kn_keep_unused_checks(&fusion);
    if (!kn_check_before_storing(&fusion)) return run_passes(request, KN_DETOUR_ALL, thrift);
    if (thrift.is_frugal) kn_find_phases(&fusion);
    apply(&fusion, KN_RULE_MERGE_STAGES, kn_merge_stages);
    apply(&fusion, KN_RULE_SORT_AXES, kn_sort_axes);
    apply(&fusion, KN_RULE_JOIN_AXES, kn_join_reduced_axes);
    apply(&fusion, KN_RULE_PRODUCT_AXES, kn_plan_products);
    kn_pack_whole_factors(&fusion);
    apply(&fusion, KN_RULE_KEPT_AXIS_INSIDE, kn_move_kept_axes_inside);
    apply(&fusion, KN_RULE_SPLIT_REDUCTION, kn_split_reductions);
    apply(&fusion, KN_RULE_PANEL, kn_add_panels);
    kn_group_kernels(&fusion);
    kn_pack_factors_by_tile(&fusion);
    kn_store_through_tiles(&fusion);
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
static kn_fusion fuse_safely(const kn_plan_request *request, kn_thrift thrift) {
    if (!request->aliases) return run_passes(request, KN_DETOUR_NONE, thrift);
    if (kn_allows(request->tuning, KN_RULE_IN_PLACE) && !forbids_in_place(request)) {
        kn_fusion in_place = run_passes(request, KN_DETOUR_NONE, thrift);
        if (in_place.detours || kn_check_in_place(&in_place)) return in_place;
    }
    return run_passes(request, KN_DETOUR_OVERLAPS, thrift);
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

/* Whether a value stays within its kernel is known only after fusion. Returns a flag for each tensor, which
 * is set for the cheap ones that do not. Or NULL if there are none. */
static const bool *find_needless_temporaries(const kn_fusion *fusion) {
    bool *found = NULL;
    KN_EACH(item, fusion->temporaries) {
        const kn_buffer *buffer = *item;
        if (buffer->home != KN_HOME_TEMPORARY || !buffer->writer || !buffer->cheap_value) continue;
        if (!found) found = KN_NEW(fusion->arena, bool, fusion->request->lowered->tensor_count);
        found[buffer->cheap_value->id] = true;
    }
    return found;
}

static kn_fusion recompute_if_that_saves(kn_fusion first) {
    kn_thrift thrift = {.is_recomputed = find_needless_temporaries(&first)};
    if (!thrift.is_recomputed) return first;
    kn_fusion second = fuse_safely(first.request, thrift);
    return second.temporary_bytes < first.temporary_bytes ? second : first;
}

kn_fusion kn_fuse(const kn_plan_request *request) {
    kn_fusion fusion = fuse_safely(request, (kn_thrift){0});
    if (kn_allows(request->tuning, KN_RULE_RECOMPUTE)) fusion = recompute_if_that_saves(fusion);
    if (kn_allows(request->tuning, KN_RULE_FRUGAL_ORDER) && is_lavish(&fusion)) {
        /* A frugal plan makes more passes over memory, so it must save a third to be chosen. */
        kn_fusion frugal = fuse_safely(request, (kn_thrift){.is_frugal = true, fusion.thrift.is_recomputed});
        if (3 * frugal.temporary_bytes <= 2 * fusion.temporary_bytes) fusion = frugal;
    }
    KN_EACH(stage, fusion.stages) {
        if (fusion.thrift.is_recomputed) (*stage)->rules |= kn_rule_bit(KN_RULE_RECOMPUTE);
    }
    apply(&fusion, KN_RULE_JOIN_AXES, kn_join_kept_axes);
    kn_add_row_pointers(&fusion);
    return fusion;
}
