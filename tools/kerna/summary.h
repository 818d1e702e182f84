/* Shows arrays to people. */
#pragma once

#include "array.h"

/* A line such as "name: float32[1000,3]". */
void print_heading(const char *name, const array *array);
/* The heading and the values: all of a small array, and the edges of a large one. */
void print_summary(const char *name, const array *array);
