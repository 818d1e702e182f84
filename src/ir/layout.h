/* The order of a tensor's axes in memory.
 *
 * NumPy lays a result out as its operands are: `-a.T` is in Fortran order if `a` is in C order. So each
 * tensor carries an `order`, which is the strides that NumPy would give it. Only their relative sizes matter,
 * and they decide the layout of results and temporaries. */
#pragma once

#include "ir/tensor.h"

/* These two fill in strides in elements. */
void kn_c_order(const int64_t *shape, int rank, int64_t *order);
/* The axis order that the operands share, each of which has this shape or rank 0. It is C order if they
 * disagree. */
void kn_common_order(const kn_tensor *const *operands, int count, const int64_t *shape, int rank,
                     int64_t *order);

/* Dense byte strides for a new array that holds `tensor` in NumPy's axis order. */
void kn_dense_strides(const kn_tensor *tensor, int64_t *strides);
