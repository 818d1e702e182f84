/* Matrix products of integers, in fewer bits than their dtype has. */
#pragma once

#include "numpy/lowerer.h"

/* If the sum of `terms` along `axes` is a matrix product that 32 bits can compute: that sum, converted to the
 * integer `dtype`. Else NULL. */
const kn_tensor *kn_sum_integer_products(kn_lowerer *lowerer, const kn_tensor *terms, uint64_t axes,
                                         kerna_dtype dtype);
