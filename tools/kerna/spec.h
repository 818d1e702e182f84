/* Operands that are given as a number, or as a spec such as float32[1000,500]. The library reads their text,
 * apart from the setting :values=LOW..HIGH, which only matters for filling them. */
#pragma once

#include "array.h"

/* Whether the text is meant as a spec, well formed or not. */
bool spec_is_meant(const char *text);
/* Only a number gets memory. Returns false if the text is no number and has no '['. */
bool spec_parse(const char *text, kerna_context *context, array *array);

/* Returns false if the text is no integer. */
bool spec_read_integer(const char *text, __int128 *value);

/* Both ends are included. */
typedef struct value_range {
    __int128 low, high;
} value_range;

/* The integers that fill a spec: those of its setting, else those below `bound`, and if that is 0, below 100.
 */
value_range spec_values(const char *text, kerna_dtype dtype, int64_t bound);

typedef struct filling {
    uint64_t seed;
    value_range integers;
    int64_t longest_line; /* of a sparse matrix, or 0 if all are to be even */
} filling;

/* Allocates the array and fills it. Floats are uniform in [0, 1), and half of the bools are true. A sparse
 * matrix's entries are shared evenly among its lines, apart from the longest. A failure names `text`. */
void spec_fill(array *array, kerna_context *context, const char *text, filling filling);
