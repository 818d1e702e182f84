/* Makes a call for one request and one target: it copies the operands' descriptions, lowers the program to
 * tensors, lays out the outputs that Kerna allocates, and has the plan made. */
#include "api/call.h"

#include "api/log.h"
#include "api/sections.h"
#include "ir/layout.h"
#include "ir/print.h"
#include "runtime/functions.h"
#include "runtime/interrupt.h"
#include "support/stack.h"

typedef struct making {
    kerna_call *call;
    kn_call_request request;
    kn_workbench *bench;
    kn_text *description; /* if not NULL, gets the plan as text */
    kn_text *tensors;     /* if not NULL, gets the IR as text, and no plan is made */
} making;

/* Gives each output that has no dtype its result's dtype and shape, and dense strides. */
static void lay_out_outputs(kerna_call *call, const kn_lowered *lowered, kerna_array *outputs) {
    bool *is_given = KN_NEW(&call->arena, bool, call->program->output_count);
    call->is_given = is_given;
    for (size_t i = 0; i < call->program->output_count; i++) {
        const kn_tensor *result = lowered->results[i];
        is_given[i] = outputs[i].dtype != KERNA_DTYPE_NONE;
        if (is_given[i]) continue;
        int64_t *strides = KN_NEW(&call->arena, int64_t, result->rank);
        kn_dense_strides(result, strides);
        outputs[i] = (kerna_array){NULL, result->dtype, result->rank,
                                   KN_COPY(&call->arena, result->shape, result->rank), strides};
    }
}

/* The call's own copy of what the request says about patterns, with room for what lowering finds. */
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
        .target = given->facts ? given->target : m->call->target,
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

static void describe_choices(making *m, kn_tactic_set tactics, kn_choices choices, const char *origin) {
    if (!tactics) return;
    kn_print(&m->bench->arena, m->description, "  ");
    kn_print_choices(&m->bench->arena, m->description, tactics, choices);
    kn_print(&m->bench->arena, m->description, "  # %s\n", origin);
}

/* Tactics belong to the context and not to the plan, so their lines come after the plan's own. */
static void describe_tactics(making *m) {
    const kn_plan *plan = &m->call->plan;
    for (size_t i = 0; i < plan->wave_count; i++) {
        const kn_wave *wave = &plan->waves[i];
        if (!wave->tactics) continue;
        kn_verdict verdict =
            kn_verdict_on_wave(m->call->program->context->trials, wave, kn_threads_for(m->call));
        kn_print(&m->bench->arena, m->description, "\ntactics of wave %zu:\n", i);
        describe_choices(m, wave->tactics & verdict.pinned, verdict.choices, "pinned by KERNA_TACTICS");
        describe_choices(m, verdict.measured, verdict.choices, "the fastest in timed calls on this CPU");
        describe_choices(m, wave->tactics & ~(verdict.pinned | verdict.measured), verdict.choices,
                         wave->is_worth_timing ? "until enough calls have been timed"
                                               : "too little work to time");
    }
}

static void plan_call(void *argument) {
    making *m = argument;
    kerna_call *call = m->call;
    const kerna_program *program = call->program;
    size_t inputs = program->input_count, outputs = program->output_count;
    kn_arena_reset(&m->bench->arena);
    kn_arena_reset(&m->bench->fleeting);
    kerna_array *described = kn_operands_copy(&call->arena, &m->request.operands);
    kn_sparse_lowering *sparse = m->request.sparse ? start_sparse(m) : NULL;
    kn_lowering lowering = {.graph = program->graph,
                            .inputs = described,
                            .outputs = described + inputs,
                            .arena = &m->bench->arena,
                            .lasting = &call->arena,
                            .sparse = sparse,
                            .target = sparse ? sparse->target : call->target,
                            .scratch = &m->bench->fleeting,
                            .thresholds = &program->context->tuning.thresholds,
                            .keeps_provenance = m->description != NULL};
    kn_lowered lowered = {0};
    bool may_cut = sparse && !sparse->facts && !program->is_section;
    if (!may_cut || !kn_cut_program(call, &lowering, &lowered)) lowered = kn_lower(&lowering);
    kn_arena_reset(&m->bench->fleeting);
    if (m->tensors) {
        kn_print_tensors(&m->bench->arena, m->tensors, &lowered);
        return;
    }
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
    const char **names = KN_NEW(&m->bench->arena, const char *, outputs);
    for (size_t i = 0; i < inputs + outputs; i++) spans[i] = kn_span_of(&operands[i]);
    for (size_t i = 0; i < outputs; i++) names[i] = kn_graph_output_name(program->graph, i);
    call->spans = spans;
    call->aliases = m->request.aliases ? KN_COPY(&call->arena, m->request.aliases, inputs + outputs) : NULL;
    call->plan = kn_make_plan(&(kn_plan_request){.lowered = &lowered,
                                                 .inputs = operands,
                                                 .outputs = operands + inputs,
                                                 .output_names = names,
                                                 .input_count = inputs,
                                                 .output_count = outputs,
                                                 .aliases = call->aliases,
                                                 .is_flexible = m->request.is_flexible,
                                                 .machine = kn_machine_of(call->target),
                                                 .tuning = &program->context->tuning,
                                                 .known_forms = &program->forms,
                                                 .arena = &m->bench->arena,
                                                 .fleeting = &m->bench->fleeting,
                                                 .lasting = &call->arena,
                                                 .description = m->description,
                                                 .title = kn_is_evaluated(call) ? "general" : "specialized"});
    if (!m->description) return;
    if (!kn_is_evaluated(call))
        describe_tactics(m);
    else
        kn_print(
            &m->bench->arena, m->description,
            "\nthe evaluator runs these stages a block at a time, and ignores their loops and vectors\n");
}

/* The caller gives the workbench back, even after a failure. */
static kerna_status try_planning(making *m) {
    m->bench = kn_take_workbench(&m->call->program->context->spare_workbench);
    if (m->bench) return kn_try_on_large_stack(plan_call, m);
    kn_fail_memory(sizeof *m->bench);
    return KERNA_ERROR_MEMORY;
}

kn_call_request kn_request_of(const kerna_call *call) {
    const kerna_program *program = call->program;
    kn_operands operands = {program->graph, call->described, call->described + program->input_count,
                            program->input_count, program->output_count};
    if (call->sparse && call->sparse->prelude) operands.outputs = NULL;
    return (kn_call_request){operands, .aliases = call->aliases, call->sparse};
}

kerna_status kn_call_describe(const kerna_call *call, kerna_stage stage, char **text) {
    kerna_call again = {.program = call->program, .target = call->target, .runner = call->runner};
    kn_text description = {0};
    making m = {&again, kn_request_of(call)};
    m.request.is_flexible = call->plan.is_flexible;
    if (stage == KERNA_STAGE_TENSORS)
        m.tensors = &description;
    else
        m.description = &description;
    kerna_status status = try_planning(&m);
    if (status == KERNA_OK) {
        *text = strdup(description.items);
        status = *text ? KERNA_OK : kn_fail_memory(description.count);
    }
    kn_return_workbench(&call->program->context->spare_workbench, m.bench);
    kn_arena_free(&again.arena);
    return status;
}

void kn_call_release(kerna_call *call) {
    if (!call || atomic_fetch_sub_explicit(&call->references, 1, memory_order_acq_rel) != 1) return;
    kn_release_kernels(&call->program->context->store, &call->plan);
    for (size_t i = 0; i < call->section_count; i++) kn_call_release(call->section_calls[i]);
    kn_call_release(call->survey);
    kn_call_release(call->stand_in);
    if (call->sections) kn_sections_free(call->sections);
    kn_arena_free(&call->arena);
    free(call);
}

kerna_status kn_plan_call(kerna_program *program, const kn_call_request *request, kn_target target,
                          kerna_call **planned) {
    *planned = NULL;
    kerna_call *call = calloc(1, sizeof *call);
    if (!call) return kn_fail_memory(sizeof *call);
    call->references = 1;
    call->program = program;
    call->target = target;
    call->functions = kn_functions(target);
    making m = {call, *request};
    kerna_status status = try_planning(&m);
    kn_return_workbench(&call->program->context->spare_workbench, m.bench);
    if (status == KERNA_OK) status = kn_learn_forms(&program->forms, &call->plan);
    if (call->plan.flaw) kn_note_flaw(call);
    if (status == KERNA_OK)
        *planned = call;
    else
        kn_call_release(call);
    return status;
}
