/* What follows NAME= on the command line: a number, a spec or a file. */
#pragma once

#include "array.h"

typedef struct operand {
    const char *name, *text;
    kerna_context *context;
    bool layout_only; /* a spec or a dense NumPy array gets no memory */
    uint64_t seed;
} operand;

void operand_load(const operand *operand, array *array);
