/* A call is a program planned for one set of layouts. Every caller with those layouts shares it, and once it
 * is prepared, only its flags and its kernels' entries change.
 *
 *   operands  A call's inputs and then its outputs. Lists that cover both are in that order.
 *   weak      An input that is a number, such as Python's, whose dtype yields to those of arrays.
 *   aliases   How the operands share memory. A call for overlapping operands has a plan of its own.
 *   runner    What runs the plan's steps: their own kernels, or the evaluator (execute/evaluator.h).
 *   survey    A sparse call that has no plan, and only says which patterns are needed (sparse.h).
 *
 * A dense call is made in three steps. call.c looks for it among the program's recent ones. On a miss,
 * steadiness.c picks its exact or its flexible plan, choice.c picks a target, and planning.c plans it. At its
 * first run (run.c), choice.c loads its code. */
#pragma once

#include "api/operands.h"
#include "api/program.h"
#include "execute/launch.h"
#include "numpy/lower.h"
#include "numpy/scalars.h"

#include <stdlib.h>

typedef enum kn_runner {
    KN_RUNNER_UNDECIDED,
    KN_RUNNER_KERNELS,
    KN_RUNNER_EVALUATOR,
    /* The evaluator while the kernels compile in the background. It gives way to one of the two above. */
    KN_RUNNER_INTERIM
} kn_runner;

struct kerna_call {
    atomic_size_t references;
    /* A caller's reference to the call keeps the program alive, but the program's own does not. */
    kerna_program *program;
    kn_arena arena; /* holds all that the call points to, but other calls */

    /* The operands */
    const kerna_array *described;     /* as the caller sees them; only weak inputs have data */
    const kerna_array *operands;      /* as kernels see them: a sparse one is its stored values */
    const kn_sparse_lowering *sparse; /* NULL if no input is sparse */
    const bool *is_given;             /* for each output: the caller laid it out */
    const kn_span *spans;
    const kn_alias *aliases; /* or NULL */

    /* The numbers that kernels take, as in kn_lowered */
    const kn_scalars *scalars;
    const uint64_t *scalar_values;
    size_t scalar_bytes; /* 0 if scalar_values serves every run */

    kn_plan plan;
    atomic_bool is_steady, is_planned_again; /* for a flexible plan: it is due to be replaced, and has been */
    atomic_bool is_bound;                    /* kerna_bind has asked for that */
    kn_recent_entry entry;
    kn_target target;
    const kn_function *functions;  /* the target's */
    _Atomic kn_runner runner;      /* decided before the call is prepared */
    atomic_size_t workspace_bytes; /* that the evaluator needs, if it is the runner */
    /* The call to evaluate in place of this one, if the bundles have routines only for another target. */
    kerna_call *stand_in;
    size_t bundle_count; /* that the context had when it chose this plan */
    atomic_bool is_compiled, is_recorded;

    /* The survey of a program that is cut has sections. A call that is prepared from it has no plan of its
     * own, but a reference to the survey and to a call for each section. */
    struct kn_sections *sections;
    size_t section_bytes; /* of their programs */
    kerna_call *survey, **section_calls;
    size_t section_count;
};

typedef struct kn_call_request {
    kn_operands operands;
    kn_hash key; /* of all in the request that a plan depends on */
    const kn_alias *aliases;
    const kn_sparse_lowering *sparse; /* its leaders, its facts, and in `recipes` how many those are */
    bool is_flexible;                 /* it asks for the flexible plan (steadiness.c) */
} kn_call_request;

static inline bool kn_is_evaluated(const kerna_call *call) {
    return atomic_load_explicit(&call->runner, memory_order_acquire) == KN_RUNNER_EVALUATOR;
}

static inline int kn_threads_for(const kerna_call *call) {
    return call->plan.is_parallel ? kerna_context_threads(call->program->context) : 1;
}

static inline kerna_call *kn_call_retain(kerna_call *call) {
    atomic_fetch_add_explicit(&call->references, 1, memory_order_relaxed);
    return call;
}

/* A function that gives a call gives a reference with it, which the caller releases even after a failure. */

/* planning.c */

kerna_status kn_plan_call(kerna_program *program, const kn_call_request *request, kn_target target,
                          kerna_call **call);
/* A request for the call's exact plan, which borrows from it. Its key is not set. */
kn_call_request kn_request_of(const kerna_call *call);
/* Plans the call again, for the text of its plan or its tensors. The caller frees it. */
kerna_status kn_call_describe(const kerna_call *call, kerna_stage stage, char **text);
/* Takes NULL. */
void kn_call_release(kerna_call *call);

/* steadiness.c. Both take the request for the exact plan. */

kerna_status kn_plan_new_shape(kerna_program *program, const kn_call_request *exact, kerna_call **call);
/* May trade a flexible call that has become steady for the exact one. */
kerna_status kn_plan_steady_shape(const kn_call_request *request, kerna_call **call);

/* choice.c */

/* Plans for the best target whose kernels the bundles hold, and else for the context's. */
kerna_status kn_choose_plan(kerna_program *program, const kn_call_request *request, kerna_call **call);
/* Decides the runner of a call that is going to be used, and may trade the call for its stand-in. It compiles
 * nothing, and fails only when memory runs out. */
kerna_status kn_choose_runner(kerna_call **call);
/* Records the call, and loads or compiles its runner's code. */
kerna_status kn_call_compile(kerna_call *call);
/* For an interim runner: switches to the kernels if they have come, and else has the evaluator ready. */
kerna_status kn_catch_up(kerna_call *call);
kn_code_search kn_search_for(const kerna_call *call, bool may_compile);

/* call.c */

/* Looks among the program's recent calls by the request's key, and else plans one and adds it to them. */
kerna_status kn_find_or_plan(kerna_program *program, const kn_call_request *request, kerna_call **call);
/* Trades the request's call, which assumes no overlap, for one that suits the data. */
kerna_status kn_allow_for_overlap(kn_call_request request, kn_data data, kerna_call **call);
kerna_status kn_check_counts(const kerna_program *program, const kn_operands *operands);
/* Finds or plans the call for dense operands, as they overlap. Its runner may be undecided. */
kerna_status kn_plan_dense(kerna_program *program, const kn_operands *operands, kerna_call **call);
/* The same with its runner chosen. This is kerna_prepare, but takes no reference to the program. */
kerna_status kn_prepare_dense(kerna_program *program, const kn_operands *operands, kerna_call **call);
/* Whether a call with the right key is still good: no bundle has come since, and the weak inputs suit it. */
bool kn_call_holds_for(const kerna_call *call, const kerna_array *inputs);

/* run.c */

/* Runs a compiled call on the data that it was prepared for. */
kerna_status kn_run_prepared(kerna_call *call, kn_data data);
/* Makes the array for a dense output, from the context's pool. */
kerna_status kn_allocate_dense(const kerna_call *call, size_t index, kerna_array *array);

/* What a quick look at a run's pointers shows. If either is set, a thorough check is needed. */
typedef struct kn_glance {
    bool has_null;
    bool may_overlap; /* an output's span of addresses meets another operand's, or the operands are many */
} kn_glance;

/* Inline, since it is a good part of a small call's time. */
static inline kn_glance kn_glance_at(const kerna_call *call, kn_data data) {
    size_t inputs = call->program->input_count, outputs = call->program->output_count;
    if (outputs > KN_FEW_OPERANDS) return (kn_glance){true, true};
    kn_glance seen = {0};
    for (size_t output = 0; output < outputs; output++) {
        uintptr_t start = (uintptr_t)data.outputs[output];
        uintptr_t low = start + call->spans[inputs + output].low,
                  high = start + call->spans[inputs + output].high;
        seen.has_null |= !start;
        for (size_t i = 0; start && i < inputs + output; i++) {
            uintptr_t other = (uintptr_t)(i < inputs ? data.inputs[i] : data.outputs[i - inputs]);
            if (!other)
                seen.has_null = true;
            else if (low < other + call->spans[i].high && other + call->spans[i].low < high)
                seen.may_overlap = true;
        }
    }
    return seen;
}

/* aliases.c: fills one alias for each operand, and sets `*any`. Refuses outputs that overlap each other. */
kerna_status kn_find_aliases(const kerna_call *call, kn_data data, kn_alias *aliases, bool *any);

/* Room for a run's bookkeeping: on the stack if it is small, and else on the heap. */
typedef struct kn_room {
    void *heap;
    _Alignas(64) char stack[2048];
} kn_room;

/* NULL if memory runs out. */
static inline void *kn_room_take(kn_room *room, size_t bytes) {
    room->heap = bytes > sizeof room->stack ? malloc(bytes) : NULL;
    return bytes > sizeof room->stack ? room->heap : room->stack;
}

static inline void kn_room_leave(kn_room *room) {
    if (room->heap) free(room->heap);
}
