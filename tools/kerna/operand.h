/* What follows NAME= on the command line: a number, a spec or a .npy file. */
#pragma once

#include "array.h"

/* With `layout_only`, only a number gets memory and a value. */
void operand_load(const char *text, kerna_context *context, bool layout_only, uint64_t seed, array *array);
