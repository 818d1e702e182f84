/* The maths functions on plain numbers. This is part of the library, and needs no LLVM. */
#pragma once

#include "ir/op.h"
#include "runtime/abi.h"

/* Computes a KN_INEXACT op in float32 or float64, with exactly the result that the target's kernels give. */
double kn_evaluate_maths(kn_target target, kn_op op, kerna_dtype dtype, double a, double b);
