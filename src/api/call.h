/* A call is a program planned for one set of layouts. Apart from its kernels' entries it never changes, so
 * every caller with those layouts shares it. */
#pragma once

#include "api/operands.h"
#include "api/program.h"
#include "execute/launch.h"
#include "numpy/lower.h"
#include "numpy/scalars.h"

#include <stdlib.h>

struct kerna_call {
    atomic_size_t references;
    kerna_program *program; /* which the caller's references keep alive, but not the program's own */
    kn_arena arena;
    const kerna_array *described;     /* inputs and then outputs; only weak inputs have data */
    const kerna_array *operands;      /* the same as kernels see them: a sparse one is its stored values */
    const kn_sparse_lowering *sparse; /* NULL if no input is. A survey has no plan. */
    const bool *is_given;             /* for each output: the caller laid it out */
    const kn_span *spans;
    const kn_alias *aliases; /* or NULL */
    const kn_scalars *scalars;
    const uint64_t *scalar_values;
    size_t scalar_bytes; /* 0 if scalar_values serves every run */
    kn_plan plan;
    kn_target target;
    bool general;
    kn_engine engine;
    size_t bundle_count; /* that the context had when it chose this plan */
    bool can_fall_back;  /* the bundles lack its kernels, but may hold the general plan's */
    /* The survey of a program that is cut has sections. A call that is prepared from it has no plan of its
     * own, but a reference to the survey and to a call for each section. */
    struct kn_sections *sections;
    size_t section_bytes; /* of their programs */
    kerna_call *survey, **section_calls;
    size_t section_count;
    atomic_bool is_compiled, is_recorded, is_unserved;
};

typedef struct kn_call_request {
    kn_operands operands;
    kn_hash key;
    const kn_alias *aliases;
    const kn_sparse_lowering *sparse; /* its leaders, its facts, and in `recipes` how many those are */
    bool general;
} kn_call_request;

/* planning.c. Each call comes with a reference. */

kerna_status kn_plan_call(kerna_program *program, const kn_call_request *request, kn_target target,
                          kerna_call **call);
/* A request that plans the call again, and borrows from it. Its key is not set. */
kn_call_request kn_request_of(const kerna_call *call);
/* Plans the call again, for the text. The caller frees it. */
kerna_status kn_call_describe(const kerna_call *call, char **text);
void kn_call_release(kerna_call *call);

/* choice.c: plans for the best target whose kernels the bundles hold, and else for the context's. */
kerna_status kn_choose_plan(kerna_program *program, const kn_call_request *request, kerna_call **call);

/* kernels.c */

/* Opens the code generator, or says why there is none. */
kerna_status kn_need_compiler(const kerna_context *context);
/* Generates one kernel's image, and counts it. The caller frees image->bytes. */
kerna_status kn_generate(kerna_context *context, const kn_plan_kernel *kernel, kn_image *image);
/* Sets `is_unserved` if kn_call_compile would fail for want of a compiler. It compiles nothing, and fails
 * only when memory runs out. */
kerna_status kn_check_served(kerna_call *call);

/* Records the call, and gets its kernels from memory, a bundle, the disk cache or the compiler. */
kerna_status kn_call_compile(kerna_call *call);

/* call.c */

kerna_status kn_find_or_plan(kerna_program *program, const kn_call_request *request, kerna_call **call);
/* Trades the request's call, which assumes no overlap, for one that suits the data. */
kerna_status kn_allow_for_overlap(kn_call_request request, kn_data data, kerna_call **call);
kerna_status kn_check_counts(const kerna_program *program, const kn_operands *operands);
/* kerna_prepare with one plan, and no reference to the program. It may leave a call when it fails. */
kerna_status kn_prepare_dense(kerna_program *program, const kn_operands *operands, bool general,
                              kerna_call **call);
/* The same, with the general plan if only that can be served. */
kerna_status kn_prepare_dense_either_plan(kerna_program *program, const kn_operands *operands,
                                          kerna_call **call);
bool kn_call_holds_for(const kerna_call *call, const kerna_array *inputs);

/* run.c */

/* Runs a compiled call on the data that it was prepared for. */
kerna_status kn_run_prepared(const kerna_call *call, kn_data data);
kerna_status kn_allocate_dense(const kerna_call *call, size_t index, kerna_array *array);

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

/* Fills one alias for each operand, and sets `*any`. Refuses outputs that overlap each other. */
kerna_status kn_find_aliases(const kerna_call *call, kn_data data, kn_alias *aliases, bool *any);

/* Room for a run's bookkeeping: on the stack if it is small, and else on the heap. */
typedef struct kn_room {
    void *heap;
    _Alignas(64) char stack[2048];
} kn_room;

static inline void *kn_room_take(kn_room *room, size_t bytes) {
    room->heap = bytes > sizeof room->stack ? malloc(bytes) : NULL;
    return bytes > sizeof room->stack ? room->heap : room->stack;
}

static inline void kn_room_leave(kn_room *room) {
    if (room->heap) free(room->heap);
}
