/* The one place where a sum of products becomes tensors. */
#pragma once

#include "numpy/lowerer.h"

/* Multiplies two tensors that broadcast together, and sums along `axes` of their common shape, which stay
 * with extent 1. The factors are first widened for `dtype` (kn_widen), and the result has that dtype. */
const kn_tensor *kn_contract(kn_lowerer *lowerer, const kn_tensor *left, const kn_tensor *right,
                             uint64_t axes, kerna_dtype dtype);
