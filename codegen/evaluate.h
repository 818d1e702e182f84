/* The maths functions on plain numbers. This is part of the library, and needs no LLVM. */
#pragma once

#include "ir/op.h"
#include "runtime/abi.h"

/* What the target's kernels give for an op that is KN_INEXACT, in float32 or float64. */
double kn_evaluate_maths(kn_target target, kn_op op, kerna_dtype dtype, double a, double b);
