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

/* Whether any output's span of addresses meets another operand's. It may also say so of many operands. */
bool kn_may_overlap(const kerna_call *call, kn_data data);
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
