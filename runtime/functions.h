/* The outside functions that kernels call. */
#pragma once

#include "runtime/abi.h"

/* The table to pass to a target's kernels, or NULL for a target of another architecture. */
const kn_function *kn_functions(kn_target target);
