#pragma once

#include "numpy/lowerer.h"

/* NumPy's concatenate, for dense parts of one dtype. It may change the list. */
const kn_tensor *kn_concatenate_parts(kn_lowerer *lowerer, const kn_tensor **parts, size_t count, int axis);
