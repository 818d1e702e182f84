#pragma once

#include "numpy/lowerer.h"

/* NumPy's dot, for any ranks. */
const kn_tensor *kn_dot(kn_lowerer *lowerer, const kn_tensor *a, const kn_tensor *b);
