/* Reading past the ends of an axis. Every tensor here is dense. */
#pragma once

#include "numpy/lowerer.h"

/* As kn_tensor_pad, but the result may be empty, and so may the source if the edge is KN_EDGE_FILL. */
const kn_tensor *kn_extend(kn_lowerer *lowerer, const kn_tensor *x, int axis, kn_padding padding);
/* Adds `before` and `after` places along an axis. They hold `value`, which has the dtype of `x` and
 * broadcasts to the result. */
const kn_tensor *kn_surround(kn_lowerer *lowerer, const kn_tensor *x, int axis, int64_t before, int64_t after,
                             const kn_tensor *value);
