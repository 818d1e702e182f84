/* Conditions on values, which only a running program can test. */
#pragma once

#include "numpy/lowerer.h"
#include "runtime/abi.h"

/* The value, broadcast with the condition. A kernel that computes it gives the fault wherever the condition
 * is false. */
const kn_tensor *kn_require(kn_lowerer *lowerer, const kn_tensor *condition, kn_fault fault,
                            const kn_tensor *value);

/* Each reduces a whole tensor of bools to rank 0. */
const kn_tensor *kn_all_true(kn_lowerer *lowerer, const kn_tensor *truths);
const kn_tensor *kn_any_true(kn_lowerer *lowerer, const kn_tensor *truths);
const kn_tensor *kn_count_true(kn_lowerer *lowerer, const kn_tensor *truths);
