#pragma once

#include "numpy/lowerer.h"

/* The elements whose index along `column_axis` is that along `row_axis` plus `offset`. The result has the
 * other axes of `x`, and then one along the diagonal. */
const kn_tensor *kn_diagonal(kn_lowerer *lowerer, const kn_tensor *x, int row_axis, int column_axis,
                             int64_t offset);
