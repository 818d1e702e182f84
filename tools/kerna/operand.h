/* What follows NAME= on the command line: a number, a spec or a file. */
#pragma once

#include "array.h"

typedef struct operand {
    const char *name, *text;
    kerna_context *context;
    bool layout_only; /* a spec or a dense NumPy array gets no memory */
    /* For filling a spec. The last two may be 0; see spec.h. */
    uint64_t seed;
    int64_t index_bound, longest_line;
} operand;

void operand_load(const operand *operand, array *array);
