#include "api/index_bounds.h"

#include "api/operands.h"
#include "ir/number.h"
#include "numpy/lower.h"
#include "support/stack.h"

typedef struct search {
    kn_arena arena;
    const kerna_program *program;
    const kerna_array *inputs;
    int64_t *bounds;
} search;

/* Whether each of its elements is one of its first argument's, as far as they are valid indices. */
static bool passes_values_on(const kn_tensor *tensor) {
    if (tensor->kind == KN_TENSOR_MAP)
        return tensor->op == KN_OP_CAST || tensor->op == KN_OP_BITCAST || tensor->op == KN_OP_BYTESWAP;
    return tensor->kind == KN_TENSOR_READ || tensor->kind == KN_TENSOR_RESHAPE;
}

static void tighten(int64_t *bound, int64_t other) {
    if (other > 0 && (!*bound || other < *bound)) *bound = other;
}

static int64_t bound_of(const kn_lowered *lowered, const kn_tensor *index) {
    const kn_tensor *count = kn_behind_view(index->args[1]);
    if (count->kind != KN_TENSOR_SCALAR && count->kind != KN_TENSOR_CONSTANT) return 0;
    uint64_t bits = count->kind == KN_TENSOR_SCALAR ? lowered->scalar_values[count->index] : count->bits;
    return (int64_t)kn_number_decode(bits, count->dtype).integer;
}

/* Indices mean the same to a sparse matrix as to a dense one, which needs no patterns. */
static kn_lowered lower_as_dense(search *s) {
    const kerna_program *program = s->program;
    kerna_array *inputs = KN_COPY(&s->arena, s->inputs, program->input_count);
    for (size_t i = 0; i < program->input_count; i++) inputs[i].pattern = NULL;
    kn_operands operands = {program->graph, inputs, NULL, program->input_count, program->output_count};
    kn_hash unused;
    kn_check(kn_operands_key(&operands, &unused)); /* which checks that they can be read */
    return kn_lower(&(kn_lowering){.graph = program->graph,
                                   .inputs = kn_operands_copy(&s->arena, &operands),
                                   .arena = &s->arena,
                                   .lasting = &s->arena,
                                   .target = program->context->target,
                                   .thresholds = &program->context->tuning.thresholds});
}

/* A tensor comes after its arguments, so one pass from the end hands each bound down to the inputs. */
static void find_bounds(void *argument) {
    search *s = argument;
    kn_lowered lowered = lower_as_dense(s);
    int64_t *bounds = KN_NEW(&s->arena, int64_t, lowered.tensor_count);
    for (size_t id = lowered.tensor_count; id-- > 0;) {
        const kn_tensor *tensor = lowered.tensors[id];
        if (tensor->kind == KN_TENSOR_INPUT) s->bounds[tensor->index] = bounds[id];
        if (tensor->kind == KN_TENSOR_MAP && kn_checks_index(tensor->op))
            tighten(&bounds[tensor->args[0]->id], bound_of(&lowered, tensor));
        if (passes_values_on(tensor)) tighten(&bounds[tensor->args[0]->id], bounds[id]);
        for (int i = 0; tensor->kind == KN_TENSOR_JOIN && i < tensor->arg_count; i++)
            tighten(&bounds[tensor->args[i]->id], bounds[id]);
    }
}

const int64_t *kn_find_index_bounds(kn_arena *arena, const kerna_program *program,
                                    const kerna_array *inputs) {
    search s = {.program = program, inputs, KN_NEW(arena, int64_t, program->input_count)};
    kerna_status status = kn_try_on_large_stack(find_bounds, &s);
    kn_arena_free(&s.arena);
    if (status == KERNA_ERROR_MEMORY) kn_check(status);
    return s.bounds;
}
