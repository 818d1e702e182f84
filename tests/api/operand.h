/* Arrays whose first or last byte touches a page that faults. Sanitizers cannot see into generated code. */
#pragma once

#include "tests/api/naive.h"

typedef enum { GUARD_BEFORE, GUARD_AFTER } guard_side;

typedef struct {
    uint8_t *pages, *bytes; /* the accessible pages, and the bytes that were asked for */
    size_t page_bytes, size;
} guarded_memory;

guarded_memory guarded_new(size_t size, guard_side side);
void guarded_free(guarded_memory *memory);

typedef struct {
    int64_t strides[KERNA_MAX_RANK];
    bool is_swapped;
} layout;

typedef enum {
    LAYOUT_PLAIN,    /* C order */
    LAYOUT_PERMUTED, /* dense, with its axes in any order */
    LAYOUT_ANY       /* and reversed, stepped, padded, misaligned or byte-swapped */
} layout_kind;

void random_order(uint64_t *seed, int rank, int *order);
layout random_layout(uint64_t *seed, const tensor *values, layout_kind kind);

typedef struct {
    guarded_memory memory;
    kerna_array array; /* borrows the tensor's shape and the layout's strides */
} operand;

/* A read-only copy of the values. */
operand place_input(const tensor *values, const layout *how, guard_side side);
operand place_output(const tensor *expected, const layout *how, guard_side side);

/* These describe what is wrong with an output, or give NULL. Each wipes the output, ready for another run.
 * A written byte that is part of no element is wrong too. */
const char *find_mistake(operand *output, const tensor *expected);
const char *find_difference(operand *output, const operand *twin);
