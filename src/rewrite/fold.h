/* Constant folding: the primitive operations, computed on the host. Each one that is not flagged KN_UNFOLDED
 * needs a case here, and tests/codegen/folding.c fails if it has none. */
#pragma once

#include "ir/number.h"
#include "ir/tensor.h"
#include "runtime/abi.h"

/* `op` of operands of a type, with the range and precision of the weak type of its kind. Returns false if an
 * integer overflows. A maths function gives what the target's kernels give: those for float32 if that is the
 * type and holds the operands, and else those for float64. */
bool kn_number_apply(kn_target target, kn_op op, kn_type type, const kn_number *operands, kn_number *result);
/* What a kernel gives for one element of a MAP, in its dtype. Returns false if the host cannot tell. */
bool kn_evaluate_map(kn_target target, const kn_tensor *map, const kn_number *operands, kn_number *result);
