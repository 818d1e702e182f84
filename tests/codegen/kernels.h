/* Builds kernel descriptions by hand, and runs them. */
#pragma once

#include "codegen/code.h"
#include "runtime/compiler.h"
#include "runtime/cpu.h"
#include "support/arena.h"
#include "tests/support/suite.h"

enum { DRAFT_NODES = 4096 };

typedef struct draft {
    kn_node nodes[DRAFT_NODES];
    kn_code code;
    kn_ref *tail; /* where the next node is linked */
} draft;

/* Starts over. The one draft lasts until the next call. */
draft *new_draft(void);
kn_ref add_node(draft *d, kn_node node);
kn_ref add_constant(draft *d, kerna_dtype dtype, int lanes, int64_t bits);
kn_ref add_index(draft *d, int64_t number);
kn_ref add_parameter(draft *d, int number);
kn_ref add_buffer(draft *d, int number);
/* buffers[buffer] + index * size */
kn_ref add_element(draft *d, int buffer, kn_ref index, int64_t size);
/* An op other than a cast or WHERE. `b` is 0 if it takes one operand. */
kn_ref add_binary(draft *d, kn_op op, kn_ref a, kn_ref b);
kn_ref add_load(draft *d, kerna_dtype dtype, int lanes, kn_ref pointer);
void add_store(draft *d, kn_ref pointer, kn_ref value);
kn_ref begin_loop(draft *d, kn_ref start, kn_ref end, int64_t step);
kn_ref begin_task_loop(draft *d, int64_t step);
void end_loop(draft *d, kn_ref loop);
/* Set the accumulator's args[1] once that node exists. */
kn_ref add_carry(draft *d, kn_ref first);
kn_ref add_result(draft *d, kn_ref carry);

typedef struct launch {
    void *const *buffers;
    const int64_t *parameters;
    int64_t begin, end;
} launch;

/* Compiles the draft, and runs it if this CPU can. Returns its fault, or NOT_RUN. */
enum { NOT_RUN = -1 };
int run_draft(const draft *d, kn_target target, launch with);

/* Elements of any dtype, as their bits. */
uint64_t get_bits(const void *items, kerna_dtype dtype, size_t index);
void set_bits(void *items, kerna_dtype dtype, size_t index, uint64_t bits);
