/* The dtypes in which a reduction works. A *block* of points accumulates in a narrow dtype, in registers.
 * Blocks then add to a *total* that is wide or compensated, so the error of a sum does not grow with its
 * length. kernel/reduction.c has the arithmetic. */
#pragma once

#include "fuse/stage.h"

typedef struct kn_accumulator {
    kn_reduction reduction;
    kerna_dtype block_dtype, total_dtype;
    kerna_dtype position_dtype; /* for argmin and argmax; else KERNA_DTYPE_NONE */
    bool is_compensated;        /* a total has its rounding errors beside it */
    bool has_exponent;          /* a product of floats has one beside its value, in the same dtype */
} kn_accumulator;

kn_accumulator kn_accumulator_of(const kn_result *result, const kn_term *terms);
/* Whether a result is a sum of floats that are each a product, which a fused multiply-add can take in. */
bool kn_sums_products(const kn_result *result, const kn_term *terms);

/* The dtype of the second value that a part of a split reduction hands on, or KERNA_DTYPE_NONE. */
kerna_dtype kn_companion_dtype(const kn_accumulator *a);
