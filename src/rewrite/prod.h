/* The product of floats that have a support, without overflow or underflow on the way.
 *
 * A dense product keeps an exponent beside its significand, but the folds and scatters over a matrix's
 * entries each give one value. So this is two reductions. A scaled product has the result's digits and sign.
 * The sum of the logarithms says by which power of two it is off, and brings any zero, infinity or NaN.
 */
#pragma once

#include "numpy/lower.h"

/* In float64, along axes that are not empty, which stay with extent 1. */
kn_object kn_sparse_prod(kn_lowerer *lowerer, kn_object x, uint64_t axes);

/* The significand of value ** count, for float64 tensors: what that many absent entries give. */
const kn_tensor *kn_significand_of_power(kn_lowerer *lowerer, const kn_tensor *value, const kn_tensor *count);
