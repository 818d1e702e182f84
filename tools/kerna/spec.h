/* A spec describes an array without its values: float32[1000,500], with :order=F or :strides=[4,4000]. */
#pragma once

#include "array.h"

/* Whether the text is meant as a spec, well formed or not. */
bool spec_is_meant(const char *text);
void spec_parse(const char *text, array *array);
/* Floats are uniform in [0, 1), integers in [0, 100), and half of the bools are true. */
void spec_fill(const array *array, uint64_t seed);
