/* Runs a call on data. A plan assumes certain overlaps, and certain facts about weak inputs. A run checks
 * those, and prepares another call if they fail. It then finds its memory: the caller's scratch, the stack or
 * the pool. */
#include "api/log.h"
#include "api/sparse.h"
#include "support/float_mode.h"

enum { ALIGNMENT = KN_MEMORY_ALIGNMENT, STACK_BYTES = 8192 };

/* While kernels compile, threads may cost a call of about a millisecond far more than they save: none can be
 * started while LLVM loads, and one of them may have to share its CPU with the compile. */
enum { LONE_INTERIM_CYCLES = 1 << 21 };

/* Keeps what few calls need out of the frame of the rest. */
#define RARE __attribute__((noinline, cold))

static inline kn_runner runner_of(const kerna_call *call) {
    return atomic_load_explicit(&call->runner, memory_order_acquire);
}

static inline kn_engine engine_for(const kerna_call *call) {
    const kerna_context *context = call->program->context;
    kn_engine engine = {&context->executor, kn_threads_for(call), call->functions, context->trials};
    kn_runner runner = runner_of(call);
    if (runner != KN_RUNNER_KERNELS) {
        engine.routines = &context->store.routines[call->target];
        engine.workspace_bytes = call->workspace_bytes;
        if (runner == KN_RUNNER_INTERIM && call->plan.cycles < LONE_INTERIM_CYCLES) engine.threads = 1;
    }
    return engine;
}

/* A run's memory holds the numbers that its weak inputs give, and then what the launch needs. */
static size_t slot_bytes(const kerna_call *call) {
    return (call->scalar_bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
}

static size_t memory_bytes(const kerna_call *call, const kn_engine *engine) {
    return slot_bytes(call) + kn_launch_bytes(&call->plan, engine);
}

/* It ignores a limit on OpenMP, which may be lifted before the run. */
size_t kerna_call_scratch_bytes(const kerna_call *call) {
    if (!call || call->sparse) return 0;
    kn_engine engine = engine_for(call);
    if (call->plan.is_parallel) engine.threads = call->program->context->threads;
    /* An interim runner works this out only when it is first needed. */
    if (engine.routines && !engine.workspace_bytes)
        engine.workspace_bytes = kn_plan_workspace_bytes(&call->plan);
    size_t bytes = memory_bytes(call, &engine);
    return bytes ? bytes + ALIGNMENT - 1 : 0;
}

/* Only an operand with no elements may have no data. */
RARE static kerna_status check_data(const kerna_call *call, kn_data data) {
    const kerna_program *program = call->program;
    for (size_t i = 0; i < program->input_count; i++) {
        if (!data.inputs[i] && (call->spans[i].high || call->operands[i].flags & KERNA_ARRAY_WEAK))
            return kn_fail(KERNA_ERROR_VALUE, "input '%s' has no data",
                           kn_graph_input_name(program->graph, i));
    }
    for (size_t i = 0; i < program->output_count; i++) {
        if (!data.outputs[i] && call->spans[program->input_count + i].high)
            return kn_fail(KERNA_ERROR_VALUE, "output '%s' has no data",
                           kn_graph_output_name(program->graph, i));
    }
    return KERNA_OK;
}

/* A plan that allows for overlap also serves operands that have none, unless it updates them in place. */
RARE static kerna_status check_aliases(const kerna_call *call, kn_data data, bool *suits) {
    size_t bytes = (call->program->input_count + call->program->output_count) * sizeof(kn_alias);
    kn_room room;
    kn_alias *aliases = kn_room_take(&room, bytes);
    bool any = false;
    kerna_status status = aliases ? kn_find_aliases(call, data, aliases, &any) : kn_fail_memory(bytes);
    *suits = (!any && !call->plan.updates_in_place) ||
             (call->aliases && memcmp(aliases, call->aliases, bytes) == 0);
    kn_room_leave(&room);
    return status;
}

/* For data that overlaps otherwise, or weak inputs that the plan does not hold for. */
RARE static kerna_status run_afresh(const kerna_call *call, kn_data data) {
    size_t inputs = call->program->input_count, outputs = call->program->output_count;
    size_t bytes = (inputs + outputs) * sizeof(kerna_array);
    kn_room room;
    kerna_array *operands = kn_room_take(&room, bytes);
    if (!operands) return kn_fail_memory(bytes);
    memcpy(operands, call->operands, bytes);
    for (size_t i = 0; i < inputs + outputs; i++)
        operands[i].data = i < inputs ? (void *)data.inputs[i] : data.outputs[i - inputs];
    kerna_call *fresh = NULL;
    kerna_status status = kerna_prepare(call->program, operands, inputs, operands + inputs, outputs, &fresh);
    kn_room_leave(&room);
    if (status == KERNA_OK) status = kerna_call_run(fresh, data.inputs, data.outputs, NULL, 0);
    kerna_call_free(fresh);
    return status;
}

/* A sparse call may run several plans: its preludes, and its sections with theirs. It is one fallback even if
 * the evaluator runs them all. This is the sparse call that the thread is in. */
static _Thread_local struct sparse_call {
    const kerna_program *program;
    bool has_fallen_back;
} within;

static kerna_status run_sparse(kerna_program *program, const kerna_array *inputs, kerna_array *outputs) {
    if (program->is_section) return kn_run_sparse(program, inputs, outputs);
    struct sparse_call outer = within; /* a host's function may call Kerna */
    within = (struct sparse_call){program};
    kerna_status status = kn_run_sparse(program, inputs, outputs);
    within = outer;
    return status;
}

__attribute__((noinline)) static void note_fallback(const kerna_call *call) {
    bool is_part = call->program->is_section || (call->sparse && call->program == within.program);
    if (!is_part || !within.has_fallen_back) kn_note_fallback(call);
    if (is_part) within.has_fallen_back = true;
}

static inline kerna_status run_in(const kerna_call *call, kn_data data, char *memory,
                                  const kn_engine *engine) {
    kn_float_mode mode = kn_float_mode_enter();
    bool holds = !call->scalars || kn_scalars_evaluate(call->scalars, data.inputs, (uint64_t *)memory);
    const uint64_t *scalars = call->scalars ? (uint64_t *)memory : call->scalar_values;
    if (holds && engine->routines) note_fallback(call);
    kerna_status status = holds ? kn_launch(&call->plan, engine, data, scalars, memory + slot_bytes(call))
                                : run_afresh(call, data);
    kn_float_mode_leave(mode);
    return status;
}

static kerna_status run_in_scratch(const kerna_call *call, kn_data data, char *scratch, size_t bytes) {
    size_t padding = -(uintptr_t)scratch % ALIGNMENT;
    kn_engine engine = engine_for(call);
    if (memory_bytes(call, &engine) && bytes < padding + memory_bytes(call, &engine)) {
        return kn_fail(KERNA_ERROR_VALUE, "the scratch has %zu bytes, but the call needs %zu", bytes,
                       kerna_call_scratch_bytes(call));
    }
    return run_in(call, data, scratch + KN_MIN(padding, bytes), &engine);
}

static kerna_status run_in_own_memory(const kerna_call *call, kn_data data) {
    kn_engine engine = engine_for(call);
    size_t bytes = memory_bytes(call, &engine);
    _Alignas(ALIGNMENT) char stack[STACK_BYTES];
    if (bytes <= sizeof stack) return run_in(call, data, stack, &engine);
    char *memory = kn_pool_take(call->program->context->pool, bytes);
    if (!memory) return kn_fail_memory(bytes);
    kerna_status status = run_in(call, data, memory, &engine);
    kn_pool_give(memory);
    return status;
}

kerna_status kn_run_prepared(kerna_call *call, kn_data data) {
    kerna_status status = check_data(call, data);
    if (status == KERNA_OK && runner_of(call) == KN_RUNNER_INTERIM) status = kn_catch_up(call);
    return status == KERNA_OK ? run_in_own_memory(call, data) : status;
}

kerna_status kerna_call_run(kerna_call *call, const void *const *inputs, void *const *outputs, void *scratch,
                            size_t scratch_bytes) {
    if (!call) return kn_fail(KERNA_ERROR_VALUE, "the call is NULL");
    if ((!inputs && call->program->input_count) || !outputs)
        return kn_fail(KERNA_ERROR_VALUE, "the list of inputs or of outputs is NULL");
    if (call->sparse) return kn_run_sparse_call(call, inputs, outputs);
    kn_data data = {inputs, outputs};
    kn_glance seen = kn_glance_at(call, data);
    bool suits = true;
    kerna_status status = seen.has_null ? check_data(call, data) : KERNA_OK;
    if (status == KERNA_OK && (seen.may_overlap || call->plan.updates_in_place))
        status = check_aliases(call, data, &suits);
    if (status == KERNA_OK && !suits) return run_afresh(call, data);
    if (status == KERNA_OK && !atomic_load_explicit(&call->is_compiled, memory_order_acquire))
        status = kn_call_compile(call);
    else if (status == KERNA_OK && runner_of(call) == KN_RUNNER_INTERIM)
        status = kn_catch_up(call);
    if (status != KERNA_OK) return status;
    return scratch ? run_in_scratch(call, data, scratch, scratch_bytes) : run_in_own_memory(call, data);
}

/* An array that kerna_run allocates is one buffer: its shape and strides, and then its elements. */
kerna_status kn_allocate_dense(const kerna_call *call, size_t index, kerna_array *array) {
    const kerna_array *layout = kerna_call_output(call, index);
    size_t axes = (size_t)layout->rank * sizeof(int64_t),
           header = (2 * axes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    size_t bytes = header + (size_t)call->spans[call->program->input_count + index].high;
    char *owner = kn_pool_take(call->program->context->pool, bytes);
    if (!owner) return kn_fail_memory(bytes);
    *array = (kerna_array){owner + header,
                           layout->dtype,
                           layout->rank,
                           memcpy(owner, layout->shape, axes),
                           memcpy(owner + axes, layout->strides, axes),
                           .owner = owner};
    return KERNA_OK;
}

void kerna_array_free(kerna_array *array) {
    if (!array || !array->owner) return;
    kn_pool_give(array->owner);
    *array = (kerna_array){0};
}

/* Allocates the outputs that have no dtype, and frees those again if the run fails. */
static kerna_status run_on_arrays(kerna_call *call, const kerna_array *inputs, kerna_array *outputs) {
    size_t input_count = call->program->input_count, output_count = call->program->output_count;
    size_t bytes = (input_count + output_count) * sizeof(void *) + output_count;
    kn_room room;
    void **data = (void **)kn_room_take(&room, bytes);
    if (!data) return kn_fail_memory(bytes);
    bool *is_new = (bool *)(data + input_count + output_count);
    kerna_status status = KERNA_OK;
    for (size_t i = 0; i < input_count; i++) data[i] = inputs[i].data;
    for (size_t i = 0; i < output_count; i++) {
        bool is_wanted = status == KERNA_OK && outputs[i].dtype == KERNA_DTYPE_NONE;
        if (is_wanted) status = kn_allocate_dense(call, i, &outputs[i]);
        is_new[i] = is_wanted && status == KERNA_OK;
        data[input_count + i] = outputs[i].data;
    }
    if (status == KERNA_OK)
        status = kerna_call_run(call, (const void *const *)data, data + input_count, NULL, 0);
    for (size_t i = 0; status != KERNA_OK && i < output_count; i++) {
        if (is_new[i]) kerna_array_free(&outputs[i]);
    }
    kn_room_leave(&room);
    return status;
}

kerna_status kerna_run(kerna_program *program, const kerna_array *inputs, size_t input_count,
                       kerna_array *outputs, size_t output_count) {
    if (!outputs) return kn_fail(KERNA_ERROR_VALUE, "the list of outputs is NULL");
    kn_operands operands = {.inputs = inputs, outputs, input_count, output_count};
    if (program && kn_check_counts(program, &operands) == KERNA_OK && kn_has_sparse_input(&operands))
        return run_sparse(program, inputs, outputs);
    kerna_call *call = NULL;
    kerna_status status = kerna_prepare(program, inputs, input_count, outputs, output_count, &call);
    if (status == KERNA_OK) status = run_on_arrays(call, inputs, outputs);
    kerna_call_free(call);
    return status;
}
