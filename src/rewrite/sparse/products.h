/* The product of floats that have a support, without overflow or underflow on the way.
 *
 * A dense product keeps an exponent beside its significand, but a FOLD or an UPDATE gives just one value. So
 * this is two reductions. A scaled product has the result's digits and sign. The sum of the logarithms says
 * by which power of two it is off, and brings any zero, infinity or NaN. */
#pragma once

#include "ir/builder.h"

/* In float64, along axes that are not empty, which stay with extent 1. */
const kn_tensor *kn_sparse_product(kn_builder *builder, const kn_tensor *x, uint64_t axes);

/* The significand of value ** count, for float64 tensors: what that many absent entries give. */
const kn_tensor *kn_significand_of_power(kn_builder *builder, const kn_tensor *value, const kn_tensor *count);
