/* Operands that are given as a number, or as a spec such as float32[1000,500]. The library reads their text.
 */
#pragma once

#include "array.h"

/* Whether the text is meant as a spec, well formed or not. */
bool spec_is_meant(const char *text);
/* Only a number gets memory. Returns false if the text is no number and has no '['. */
bool spec_parse(const char *text, kerna_context *context, array *array);
/* Allocates the array and fills it. Floats are uniform in [0, 1), integers in [0, 100), and half of the bools
 * are true. A sparse matrix's entries are shared evenly among its lines. */
void spec_fill(array *array, kerna_context *context, const char *text, uint64_t seed);
