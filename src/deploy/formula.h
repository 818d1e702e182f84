/* A formula is a whole number that depends on a line's ranges (ranges.h).
 *
 *     formula  =  NAME "=" bounds  |  NUMBER ".." NUMBER  |  sum
 *     bounds   =  NUMBER  |  NUMBER ".." NUMBER
 *     sum      =  product, and more of them after "+" or "-"
 *     product  =  factor, and more of them after "*"
 *     factor   =  NUMBER  |  NAME  |  "-" factor  |  "(" formula ")"
 *
 * Blanks may come between tokens. */
#pragma once

#include "deploy/ranges.h"

#define KN_BLANKS " \t\n\v\f\r"

typedef struct kn_formula kn_formula;

/* Whether the text has a name or a range, and so is meant as a formula, well formed or not. */
bool kn_is_formula(const char *text, size_t length);
/* Adds the names that are new to `ranges`. Raises, with `where` at the start of the message. */
const kn_formula *kn_read_formula(kn_arena *arena, kn_ranges *ranges, const char *text, size_t length,
                                  const char *where);
/* False if it overflows 64 bits. */
bool kn_formula_at(const kn_formula *formula, const kn_point *point, int64_t *value);
