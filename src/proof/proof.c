#include "proof/claims.h"

const char *kn_start_proof(kn_proof *proof, const kn_fusion *fusion) {
    *proof = (kn_proof){fusion, .first_storing_wave = UINT32_MAX};
    return kn_list_debts(proof);
}

static const char *prove_stage(kn_claim *claim) {
    const char *flaw = kn_prove_loops(claim);
    for (int i = 0; !flaw && i < claim->form->access_count; i++) {
        const kn_access *access = &claim->stage->accesses.items[i];
        if (!access->buffer) continue;
        if (access->stores) flaw = kn_prove_own_store(claim, i);
        if (!flaw) flaw = kn_prove_access(claim, i);
        bool fills_output = access->stores && access->buffer->home == KN_HOME_OUTPUT && !access->overwrites;
        if (!flaw && fills_output) flaw = kn_prove_output_store(claim, i);
    }
    return flaw ? flaw : kn_prove_stagings(claim);
}

static bool has_task_for_each_tile(const kn_kernel *kernel, const kn_binding *binding) {
    if (kernel->segments) return binding->task_count == kernel->segments->task_count;
    int64_t tiles = 1;
    for (int i = 0; i < binding->form.tile_count; i++) {
        int64_t count = kn_value_of(binding->form.tiles[i].count, binding->parameters.items);
        if (__builtin_mul_overflow(tiles, count, &tiles)) return false;
    }
    return binding->task_count == tiles;
}

const char *kn_prove_kernel(kn_proof *proof, const kn_kernel *kernel, const kn_binding *binding) {
    if (!has_task_for_each_tile(kernel, binding)) return "the tasks are not one for each tile";
    /* Not zeroed: it is large, and kn_prove_loops sets the axes that the stage has. */
    kn_claim claim;
    claim.proof = proof;
    claim.binding = binding;
    for (int i = 0; i < binding->form.stage_count; i++) {
        claim.stage = kernel->stages.items[i];
        claim.form = &binding->form.stages[i];
        claim.shape = kn_body_shape_of(claim.form);
        const char *flaw = prove_stage(&claim);
        if (flaw) return flaw;
    }
    const char *flaw = kn_prove_versions(proof, kernel);
    if (!flaw) flaw = kn_prove_overwrites(kernel, binding);
    return flaw ? flaw : kn_prove_scratch(proof, kernel, binding);
}

const char *kn_finish_proof(const kn_proof *proof) {
    return proof->debts_left ? "some elements of an output are never written" : NULL;
}
