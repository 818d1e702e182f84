/* What each op means, in plain C. Values are their bits, with zeros above. */
#pragma once

#include "ir/op.h"

/* Every value of every dtype is a long double. */
long double decode(kerna_dtype dtype, uint64_t bits);
/* What a cast to `dtype` makes of a float. */
uint64_t encode(kerna_dtype dtype, long double value);

/* Whether the op is allowed an error on floats. */
bool is_maths(kn_op op);
long double maths_reference(kn_op op, long double a, long double b);
/* The distance in units in the last place. A wrong NaN, infinity or sign of zero is infinitely far. */
double error_in_ulps(kerna_dtype dtype, uint64_t bits, long double wanted);

bool is_index_in_range(kerna_dtype dtype, uint64_t index, uint64_t bound);
uint64_t exact_reference(kn_op op, kerna_dtype from, kerna_dtype to, const uint64_t operands[3]);

/* Values at which conversions and ops go wrong. Any index is allowed. */
uint64_t edge_value(kerna_dtype dtype, uint64_t index);
enum { EDGE_VALUES = 48 };
/* Bits of any kind, but often a small number or one near a tie of a narrower float. */
uint64_t random_value(kerna_dtype dtype, uint64_t *state);
