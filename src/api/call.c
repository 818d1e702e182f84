/* Makes calls: finds one among the program's recent ones, or lowers and plans the program. */
#include "api/sparse.h"

#include "runtime/float_mode.h"

#include <stdio.h>

typedef struct making {
    kerna_call *call;
    kn_call_request request;
    kn_arena arena, fleeting;
    kn_text *description;
} making;

static void lay_out_outputs(kerna_call *call, const kn_lowered *lowered, kerna_array *outputs) {
    for (size_t i = 0; i < call->program->output_count; i++) {
        const kn_tensor *result = lowered->results[i];
        if (outputs[i].dtype != KERNA_DTYPE_NONE) continue;
        int64_t *strides = KN_NEW(&call->arena, int64_t, result->rank);
        kn_dense_strides(result, strides);
        outputs[i] = (kerna_array){NULL, result->dtype, result->rank,
                                   KN_COPY(&call->arena, result->shape, result->rank), strides};
    }
}

static kn_sparse_lowering *start_sparse(making *m) {
    const kn_sparse_lowering *given = m->request.sparse;
    kn_arena *arena = &m->call->arena;
    size_t inputs = m->call->program->input_count;
    kn_sparse_lowering sparse = {
        KN_COPY(arena, given->leaders, inputs),
        given->facts ? KN_COPY(arena, given->facts, given->recipes.count) : NULL,
        m->request.aliases,
        m->description,
        given->prelude,
        .patterns = KN_NEW(arena, size_t, inputs),
        .results = KN_NEW(arena, kn_sparse_result, m->call->program->output_count),
    };
    return KN_COPY(arena, &sparse, 1);
}

/* Completes the descriptions of sparse operands, and returns the operands that kernels see. */
static kerna_array *count_entries(kerna_call *call, kerna_array *described) {
    const kn_sparse_lowering *sparse = call->sparse;
    size_t inputs = call->program->input_count, count = inputs + call->program->output_count;
    kerna_array *operands = KN_COPY(&call->arena, described, count);
    for (size_t i = 0; i < count; i++) {
        const kerna_pattern *given = described[i].pattern;
        kn_sparse_result own = i < inputs ? (kn_sparse_result){given ? given->format : 0, sparse->patterns[i]}
                                          : sparse->results[i - inputs];
        if (!own.format) continue;
        const kn_pattern_facts *facts = &sparse->facts[own.pattern];
        kerna_pattern pattern = {
            own.format, given ? given->index_dtype : kn_dtype_of(KN_KIND_SIGNED, (int)facts->index_size),
            facts->entries, .source = own.source};
        described[i].pattern = KN_COPY(&call->arena, &pattern, 1);
        described[i].strides = NULL;
        int64_t size = kn_size(described[i].dtype);
        operands[i] =
            (kerna_array){NULL, described[i].dtype, 1, &facts->entries, KN_COPY(&call->arena, &size, 1)};
    }
    return operands;
}

static void plan_call(void *argument) {
    making *m = argument;
    kerna_call *call = m->call;
    const kerna_program *program = call->program;
    size_t inputs = program->input_count, outputs = program->output_count;
    kerna_array *described = kn_operands_copy(&call->arena, &m->request.operands);
    kn_sparse_lowering *sparse = m->request.sparse ? start_sparse(m) : NULL;
    kn_lowered lowered = kn_lower(&(kn_lowering){program->graph, described, described + inputs,
                                                 program->context->general, &m->arena, &call->arena, sparse});
    lay_out_outputs(call, &lowered, described + inputs);
    for (size_t i = 0; i < inputs + outputs; i++) {
        if (!(described[i].flags & KERNA_ARRAY_WEAK)) described[i].data = NULL;
    }
    call->described = described;
    call->sparse = sparse;
    call->scalars = lowered.scalars;
    call->scalar_values = lowered.scalar_values;
    call->scalar_bytes = lowered.scalars ? kn_scalars_bytes(lowered.scalars) : 0;
    if (sparse && !sparse->facts) return;

    const kerna_array *operands = call->operands = sparse ? count_entries(call, described) : described;
    kn_span *spans = KN_NEW(&call->arena, kn_span, inputs + outputs);
    const char **names = KN_NEW(&m->arena, const char *, outputs);
    for (size_t i = 0; i < inputs + outputs; i++) spans[i] = kn_span_of(&operands[i]);
    for (size_t i = 0; i < outputs; i++) names[i] = kn_graph_output_name(program->graph, i);
    call->spans = spans;
    call->aliases = m->request.aliases ? KN_COPY(&call->arena, m->request.aliases, inputs + outputs) : NULL;
    call->plan =
        kn_make_plan(&(kn_plan_request){&lowered, operands, operands + inputs, names, inputs, outputs,
                                        call->aliases, program->context->target, program->context->general,
                                        &m->arena, &m->fleeting, &call->arena, m->description});
}

/* Literals are folded on the host, so planning too needs the standard floating-point mode. */
static kerna_status try_planning(making *m) {
    kn_float_mode mode = kn_float_mode_enter();
    kerna_status status = kn_try(plan_call, m);
    kn_float_mode_leave(mode);
    kn_arena_free(&m->fleeting);
    return status;
}

static kn_operands operands_of(const kerna_call *call) {
    const kerna_program *program = call->program;
    return (kn_operands){program->graph, call->described, call->described + program->input_count,
                         program->input_count, program->output_count};
}

kerna_status kn_call_describe(const kerna_call *call, char **text) {
    kerna_call again = {.program = call->program};
    kn_text description = {0};
    making m = {
        &again, {operands_of(call), .aliases = call->aliases, call->sparse}, .description = &description};
    kerna_status status = try_planning(&m);
    if (status == KERNA_OK) {
        *text = strdup(description.items);
        status = *text ? KERNA_OK : kn_fail_memory(description.count);
    }
    kn_arena_free(&m.arena);
    kn_arena_free(&again.arena);
    return status;
}

void kn_call_release(kerna_call *call) {
    if (atomic_fetch_sub_explicit(&call->references, 1, memory_order_acq_rel) != 1) return;
    kn_arena_free(&call->arena);
    free(call);
}

bool kn_call_holds_for(const kerna_call *call, const kerna_array *inputs) {
    if (!call->scalars) return true;
    size_t count = call->program->input_count, slot_bytes = (call->scalar_bytes + 7) / 8 * 8;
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

static void note_plan(const kerna_call *call) {
    kerna_context *context = call->program->context;
    atomic_fetch_add(&context->plans, 1);
    if (context->log) {
        (void)fprintf(stderr,
                      "kerna: plan: no recent call has these operands; kernels %zu, temporaries %zu bytes\n",
                      call->plan.kernel_count, call->plan.temporary_bytes);
    }
}

kerna_status kn_find_or_plan(kerna_program *program, const kn_call_request *request, kerna_call **found) {
    *found = kn_recent_find(&program->recent, request->key, request->operands.inputs);
    if (*found) return KERNA_OK;
    kerna_call *call = calloc(1, sizeof *call);
    if (!call) return kn_fail_memory(sizeof *call);
    call->references = 1;
    call->program = program;
    making m = {call, *request};
    kerna_status status = try_planning(&m);
    kn_arena_free(&m.arena);
    if (status != KERNA_OK) {
        kn_call_release(call);
        return status;
    }
    if (call->operands) note_plan(call);
    kn_recent_add(&program->recent, request->key, call);
    *found = call;
    return KERNA_OK;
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
        kn_hash both[] = {request.key, kn_hash_bytes(aliases, bytes)};
        request.key = kn_hash_bytes(both, sizeof both);
        request.aliases = aliases;
        status = kn_find_or_plan(apart->program, &request, call);
        kn_call_release(apart);
    }
    kn_room_leave(&room);
    return status;
}

static kerna_status prepare_dense(kerna_program *program, const kn_operands *operands, kerna_call **call) {
    kn_call_request request = {*operands};
    kerna_status status = kn_operands_key(operands, &request.key);
    if (status == KERNA_OK) status = kn_find_or_plan(program, &request, call);
    if (!*call || !operands->outputs) return status;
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
        status =
            (kn_has_sparse_input(&operands) ? kn_prepare_sparse : prepare_dense)(program, &operands, &found);
    if (status != KERNA_OK) {
        if (found) kn_call_release(found);
        return status;
    }
    atomic_fetch_add_explicit(&program->references, 1, memory_order_relaxed);
    *call = found;
    return KERNA_OK;
}

kerna_status kn_call_compile(kerna_call *call) {
    kerna_status status = kn_context_compile(call->program->context, &call->plan);
    if (status == KERNA_OK) atomic_store_explicit(&call->is_compiled, true, memory_order_release);
    return status;
}

kerna_status kerna_bind(kerna_program *program, const kerna_array *inputs, size_t input_count,
                        const kerna_array *outputs, size_t output_count, kerna_call **call) {
    kerna_status status = kerna_prepare(program, inputs, input_count, outputs, output_count, call);
    if (!call || !*call) return status;
    status = kn_call_compile(*call);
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
    enum { BRIEF_CYCLES = 100000 };
    return call && !call->sparse && call->is_compiled && call->plan.cycles < BRIEF_CYCLES;
}
