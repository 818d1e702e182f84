/* A spec describes an array without its values: float32[1000,500], with :order=F or :strides=[4,4000] and
 * :bytes=swapped, or csr:float32[1000,500] with @0.01 or :entries=5000, and :index=int64. */
#pragma once

#include "array.h"

/* Whether the text is meant as a spec, well formed or not. */
bool spec_is_meant(const char *text);
/* A failure starts with `where`. */
void spec_parse(const char *text, const char *where, array *array);
/* Allocates the array and fills it. Floats are uniform in [0, 1), integers in [0, 100), and half of the bools
 * are true. A sparse matrix's entries are shared evenly among its lines. */
void spec_fill(array *array, kerna_context *context, const char *text, uint64_t seed);
