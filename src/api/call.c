/* Prepares calls: finds one among the program's recent ones, or has one planned.
 *
 * Overlap cannot be found without the operands' spans, which come with a plan. So a call is first found as if
 * nothing overlapped. If its data does overlap, it is traded for a call whose key includes the aliases. */
#include "api/sparse.h"

#include "api/log.h"
#include "support/float_mode.h"

bool kn_call_holds_for(const kerna_call *call, const kerna_array *inputs) {
    if (call->bundle_count != kn_shelf_count(&call->program->context->store.bundles)) return false;
    if (!call->scalars) return true;
    /* To work out the numbers shows whether the plan's assumptions about the weak inputs still hold. */
    size_t count = call->program->input_count;
    size_t slot_bytes = (call->scalar_bytes + sizeof(void *) - 1) / sizeof(void *) * sizeof(void *);
    kn_room room;
    char *slots = kn_room_take(&room, slot_bytes + count * sizeof(void *));
    if (!slots) return false;
    const void **data = (const void **)(slots + slot_bytes);
    for (size_t i = 0; i < count; i++) data[i] = inputs[i].data;
    kn_float_mode mode = kn_float_mode_enter();
    bool holds = kn_scalars_evaluate(call->scalars, data, (uint64_t *)slots);
    kn_float_mode_leave(mode);
    kn_room_leave(&room);
    return holds;
}

kerna_status kn_find_or_plan(kerna_program *program, const kn_call_request *request, kerna_call **found) {
    const kerna_call *known = *found =
        kn_recent_find(&program->recent, request->key, request->operands.inputs);
    if (known && !known->is_steady) return KERNA_OK;
    kerna_status status =
        known ? kn_plan_steady_shape(request, found) : kn_plan_new_shape(program, request, found);
    if (status != KERNA_OK || *found == known) return status;
    bool is_survey = !(*found)->operands;
    if (!is_survey) kn_note_plan(*found);
    return kn_recent_add(&program->recent, request->key, *found);
}

kerna_status kn_allow_for_overlap(kn_call_request request, kn_data data, kerna_call **call) {
    if (!kn_glance_at(*call, data).may_overlap) return KERNA_OK;
    size_t bytes = (request.operands.input_count + request.operands.output_count) * sizeof(kn_alias);
    kn_room room;
    kn_alias *aliases = kn_room_take(&room, bytes);
    bool any = false;
    kerna_status status = aliases ? kn_find_aliases(*call, data, aliases, &any) : kn_fail_memory(bytes);
    if (status == KERNA_OK && any) {
        kerna_call *apart = *call;
        request.key = kn_hash_extend(request.key, aliases, bytes);
        request.aliases = aliases;
        status = kn_find_or_plan(apart->program, &request, call);
        kn_call_release(apart);
    }
    kn_room_leave(&room);
    return status;
}

kerna_status kn_plan_dense(kerna_program *program, const kn_operands *operands, kerna_call **call) {
    kn_call_request request = {*operands};
    kerna_status status = kn_operands_key(operands, &request.key);
    if (status == KERNA_OK) status = kn_find_or_plan(program, &request, call);
    if (status != KERNA_OK || !*call || !operands->outputs) return status;
    size_t inputs = (*call)->program->input_count, count = inputs + (*call)->program->output_count;
    kn_room room;
    void **data = (void **)kn_room_take(&room, count * sizeof *data);
    if (!data) return kn_fail_memory(count * sizeof *data);
    for (size_t i = 0; i < inputs; i++) data[i] = operands->inputs[i].data;
    for (size_t i = 0; i < (*call)->program->output_count; i++)
        data[inputs + i] = operands->outputs[i].dtype == KERNA_DTYPE_NONE ? NULL : operands->outputs[i].data;
    status = kn_allow_for_overlap(request, (kn_data){(const void *const *)data, data + inputs}, call);
    kn_room_leave(&room);
    return status;
}

kerna_status kn_prepare_dense(kerna_program *program, const kn_operands *operands, kerna_call **call) {
    kerna_status status = kn_plan_dense(program, operands, call);
    return status == KERNA_OK && *call ? kn_choose_runner(call) : status;
}

kerna_status kn_check_counts(const kerna_program *program, const kn_operands *operands) {
    if (operands->input_count != program->input_count || (!operands->inputs && program->input_count)) {
        return kn_fail(KERNA_ERROR_VALUE, "the program has %zu inputs, but got %zu", program->input_count,
                       operands->inputs ? operands->input_count : 0);
    }
    if (operands->output_count != program->output_count) {
        return kn_fail(KERNA_ERROR_VALUE, "the program has %zu outputs, but got %zu", program->output_count,
                       operands->output_count);
    }
    return KERNA_OK;
}

kerna_status kerna_prepare(kerna_program *program, const kerna_array *inputs, size_t input_count,
                           const kerna_array *outputs, size_t output_count, kerna_call **call) {
    if (call) *call = NULL;
    if (!program || !call)
        return kn_fail(KERNA_ERROR_VALUE, "the program, or the place for the call, is NULL");
    kn_operands operands = {program->graph, inputs, outputs, input_count,
                            outputs ? output_count : program->output_count};
    kerna_call *found = NULL;
    kerna_status status = kn_check_counts(program, &operands);
    if (status == KERNA_OK)
        status = kn_has_sparse_input(&operands) ? kn_prepare_sparse(program, &operands, NULL, &found)
                                                : kn_prepare_dense(program, &operands, &found);
    if (status != KERNA_OK) {
        kn_call_release(found);
        return status;
    }
    atomic_fetch_add_explicit(&program->references, 1, memory_order_relaxed);
    *call = found;
    return KERNA_OK;
}

static kerna_status compile_all(kerna_call *call) {
    kerna_status status = call->section_count ? KERNA_OK : kn_call_compile(call);
    for (size_t i = 0; i < call->section_count && status == KERNA_OK; i++)
        status = kn_call_compile(call->section_calls[i]);
    return status;
}

kerna_status kerna_bind(kerna_program *program, const kerna_array *inputs, size_t input_count,
                        const kerna_array *outputs, size_t output_count, kerna_call **call) {
    kerna_status status = kerna_prepare(program, inputs, input_count, outputs, output_count, call);
    if (call && *call && (*call)->plan.is_flexible) {
        /* To bind a shape says that it is steady. */
        (*call)->is_steady = (*call)->is_bound = true;
        kerna_call_free(*call);
        status = kerna_prepare(program, inputs, input_count, outputs, output_count, call);
    }
    if (!call || !*call) return status;
    status = compile_all(*call);
    if (status != KERNA_OK) {
        kerna_call_free(*call);
        *call = NULL;
    }
    return status;
}

void kerna_call_free(kerna_call *call) {
    if (!call) return;
    kerna_program *program = call->program;
    kn_call_release(call);
    kerna_program_free(program);
}

const kerna_array *kerna_call_output(const kerna_call *call, size_t index) {
    return call && index < call->program->output_count ? &call->described[call->program->input_count + index]
                                                       : NULL;
}

bool kerna_call_is_brief(const kerna_call *call) {
    enum { BRIEF_CYCLES = 100000 }; /* some tens of microseconds */
    return call && !call->sparse && call->is_compiled && call->plan.cycles < BRIEF_CYCLES;
}
