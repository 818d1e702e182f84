/* A call is a program planned for one set of layouts. Apart from its kernels' entries it never changes, so
 * every caller with those layouts shares it. */
#pragma once

#include "api/operands.h"
#include "api/program.h"

#include <stdlib.h>

struct kerna_call {
    atomic_size_t references;
    kerna_program *program; /* which the caller's references keep alive, but not the program's own */
    kn_arena arena;
    const kerna_array *operands; /* inputs and then outputs; only weak inputs have data */
    const kn_span *spans;
    const kn_alias *aliases; /* or NULL */
    const kn_scalars *scalars;
    const uint64_t *scalar_values;
    size_t scalar_bytes; /* 0 if scalar_values serves every run */
    kn_plan plan;
    atomic_bool is_compiled;
};

/* One run's data. A pointer that is NULL overlaps nothing. */
typedef struct kn_data {
    const void *const *inputs;
    void *const *outputs;
} kn_data;

void kn_call_release(kerna_call *call);
bool kn_call_holds_for(const kerna_call *call, const kerna_array *inputs);
kerna_status kn_call_compile(kerna_call *call);
/* Plans the call again, for the text. The caller frees it. */
kerna_status kn_call_describe(const kerna_call *call, char **text);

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

/* Runs a compiled call on data that suits it. `memory` is aligned to 64 bytes, with the temporaries first and
 * then each thread's scratch. */
kerna_status kn_launch(const kerna_call *call, kn_data data, const uint64_t *scalars, char *memory,
                       int threads);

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
