/* What follows NAME= on the command line: a number, a spec or a file. */
#pragma once

#include "array.h"

/* With `layout_only`, a spec or a .npy file gets no memory. */
void operand_load(const char *text, kerna_context *context, bool layout_only, uint64_t seed, array *array);
